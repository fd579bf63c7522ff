//! The help, which shows the options in groups that each fit a screen.

use clap::builder::Resettable;
use clap::{Arg, Command};

struct Group {
    name: &'static str,
    about: &'static str,
    /// Their long names, with spaces between.
    options: &'static str,
    examples: &'static str,
}

const GROUPS: [Group; 9] = [
    Group {
        name: "axes",
        about: "Taking a part and moving axes. Operations apply from left to right",
        options: "slice take permute flip reshape pattern size",
        examples: r"
  # A quarter turn to the left
  restride convert image.npy turned.npy --flip 1 --permute 1,0,2
  # Patches of 16 by 16 pixels
  restride convert image.npy patches.npy \
    --pattern '(h p) (w q) c -> (h w) p q c' --size p=16,q=16",
    },
    Group {
        name: "resize",
        about: "Repeating, padding and rolling. Operations apply from left to right",
        options: "tile stretch rebin roll pad pad-mode pad-value",
        examples: r"
  # Twice the size
  restride convert image.npy large.npy --stretch 2,2,1
  # A mirrored border
  restride convert image.npy framed.npy --pad 2:2,2:2,0:0 --pad-mode reflect",
    },
    Group {
        name: "types",
        about: "Converting the items",
        options: "astype scale bias channel-axis saturate unpack",
        examples: r"
  # Pixels to floats from 0 to 1
  restride convert image.npy floats.npy --astype float32 --scale 1/255
  # Packed integers to their values
  restride convert weather.nc values.zarr --unpack --astype float32",
    },
    Group {
        name: "datasets",
        about: "Going by the names of dimensions and the values of coordinates",
        options: "select sort wrap dims unscaled",
        examples: r"
  # A region and two days, with their coordinates
  restride convert weather.nc region.zarr --sort lat --wrap lon=-180 \
    --select lat=45:90,lon=-80:80,time=2024-01-02:2024-01-03
  # Names for the axes of a bare array
  restride convert image.npy named.zarr --dims y,x,c --flip x",
    },
    Group {
        name: "arrays",
        about: "Files of several arrays. A glob goes by the names in IN",
        options: "array keep drop rename each max-shard-size",
        examples: r"
  # One variable and its coordinates
  restride convert weather.nc temp.zarr --keep temp
  # A model in bfloat16, with some matrices transposed, in shards of 2 GB
  restride convert model ported --each '*.c_attn.weight' --permute 1,0 \
    --each '*' --astype bfloat16 --max-shard-size 2GB",
    },
    Group {
        name: "images",
        about: "OME-Zarr images and NIfTI scans, whose places in space follow the data",
        options: "spacing pyramid orient",
        examples: r"
  # An OME-TIFF file for a viewer
  restride convert cells.ome.tif cells.ome.zarr --pyramid
  # A bare volume as a scan
  restride convert stack.npy scan.nii --dims z,y,x --spacing z=3mm,y=1mm,x=1mm
  # That scan, turned
  restride convert scan.nii turned.nii.gz --orient LPS",
    },
    Group {
        name: "zarr",
        about: "How a Zarr store is written",
        options: "chunks shards compress zarr-version",
        examples: r"
  # A chunk for each row
  restride convert image.npy rows.zarr --chunks 1,-1,-1
  # Maps as time series, for readers of Zarr 2
  restride convert weather.nc series.zarr --chunks time=-1,lat=2,lon=2 \
    --zarr-version 2",
    },
    Group {
        name: "raw",
        about: "Reading items that have no header",
        options: "dtype shape offset input-order ignore-rest",
        examples: r"
  # How many frames a camera has written
  restride info frames.raw --dtype uint16 --shape -1,48,64
  # A time series for each of its pixels
  restride convert frames.raw series.npy --dtype uint16 --shape -1,48,64 \
    --permute 1,2,0",
    },
    Group {
        name: "output",
        about: "The target, and what a conversion may use",
        options: "to order overwrite memory threads temp-dir explain",
        examples: r"
  # Bare items, to a pipe
  restride convert image.npy - --to raw --order f | wc -c
  # What a transpose in 1 GiB of memory would do
  restride convert stack.npy series.npy --permute 1,2,0 --memory 1G --explain",
    },
];

impl Group {
    /// Its options, if `command` has them all.
    fn options_of(&self, command: &Command) -> Option<Vec<Arg>> {
        let find = |name| command.get_arguments().find(|it| it.get_long() == Some(name)).cloned();
        self.options.split(' ').map(find).collect()
    }

    /// A hidden command, whose only use is that `restride help` describes it.
    fn page(&self, convert: &Command) -> Command {
        // An option may refer to those of other groups, so only what is shown is taken over.
        let shown = |(nth, option): (usize, &Arg)| {
            Arg::new(option.get_id().clone())
                .long(self.options.split(' ').nth(nth))
                .action(option.get_action().clone())
                .num_args(Resettable::from(option.get_num_args()))
                .value_names(option.get_value_names().into_iter().flatten().cloned())
                .default_values(option.get_default_values().iter().cloned())
                .help(option.get_help().cloned().unwrap_or_default())
        };
        let options = self.options_of(convert).expect("`convert` has every option");
        Command::new(self.name)
            .hide(true)
            .disable_help_flag(true)
            .about(self.about)
            .args(options.iter().enumerate().map(shown))
            .after_help(format!("Examples:{}", self.examples))
            .help_template("{about}\n\n{options}{after-help}")
    }
}

/// `root` with a page for each group, which its commands then list in one line.
pub(crate) fn with_groups(root: Command) -> Command {
    let convert = root.find_subcommand("convert").expect("it is a command");
    let pages = Vec::from_iter(GROUPS.iter().map(|group| group.page(convert)));
    root.mut_subcommands(folded).subcommands(pages)
}

fn folded(mut command: Command) -> Command {
    let mut lines = String::new();
    for group in &GROUPS {
        let Some(options) = group.options_of(&command) else { continue };
        lines += &format!("  {:9} --{}\n", group.name, group.options.replace(' ', " --"));
        for option in options {
            command = command.mut_arg(option.get_id(), |it| it.hide(true));
        }
    }
    if lines.is_empty() {
        return command;
    }
    let examples = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    let heading = "Groups of options, which `restride help GROUP` explains:";
    command.after_help(format!("{heading}\n{lines}\n{examples}"))
}
