//! `restride convert`, `restride stack` and `restride concatenate`.

use std::io::{IsTerminal, stdout};
use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use clap::{Args, ValueHint};
use restride::Order;
use restride_file::internal::FrontEnd;
use restride_file::internal::parse;
use restride_file::{Axis, Compression, Conversion, Format, PerAxis};

use crate::chain::Chain;
use crate::failure::Failure;
use crate::output::print;
use crate::progress::Bar;
use crate::signals;
use crate::source::{List, SOURCE, SourceOptions};
use crate::values::renaming;
use crate::wildcards::{expand, expand_one};

// These two do without headings, to fit a screen.
const LAYOUT: &str = "{about}\n\n{usage-heading} {usage}\n\n{positionals}{after-help}";
const JOIN_LAYOUT: &str = "{about}\n\n{usage-heading} {usage}\n\n{options}{after-help}";

const EXAMPLES: &str = "\
Examples:
  restride convert image.npy planes.npy --permute 2,0,1 --astype float32
  restride convert weather.nc north.zarr --select lat=45:90 --chunks time=-1";

const JOIN_EXAMPLES: &str = "\
Examples:
  restride stack frames/*.npy --output history.npy --axis -1
  restride concatenate frames/*.npy --output strip.npy --astype float32";

/// Write a file's arrays, rearranged, to a new file or the same one
#[derive(Args)]
#[command(after_help = EXAMPLES, help_template = LAYOUT)]
#[command(override_usage = "restride convert <IN> <OUT> [OPTIONS]")]
pub(crate) struct Convert {
    #[arg(value_name = "IN", help = SOURCE)]
    source: PathBuf,

    /// The file or folder to write, whose extension gives its format, or -
    #[arg(value_name = "OUT")]
    target: PathBuf,

    #[command(flatten)]
    options: Options,
}

#[derive(Args)]
#[command(after_help = JOIN_EXAMPLES, help_template = JOIN_LAYOUT)]
pub(crate) struct Join {
    /// Any number of files, with the same arrays
    #[arg(value_name = "IN", required = true)]
    sources: Vec<PathBuf>,

    /// The file or folder to write, or - for standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,

    /// The axis to join along, by number or name
    #[arg(long, default_value = "0", allow_hyphen_values = true, value_parser = parse::axis)]
    axis: Axis,

    /// Join in the order given, even if that is z1, z10, z2
    #[arg(long)]
    as_listed: bool,

    #[command(flatten)]
    options: Options,
}

#[derive(Args)]
struct Options {
    /// Store the last axis fastest (c) or the first (f) [default: c, but Zarr from Zarr keeps its own]
    #[arg(long, value_name = "c|f", value_parser = parse::order)]
    order: Option<Order>,

    /// npy, raw, npz, safetensors, checkpoint, zarr or nifti [default: by the extension of OUT, or
    /// else as IN]
    #[arg(long, value_name = "FORMAT")]
    to: Option<Format>,

    /// The shape of a chunk: -1,32,32 or time=-1,lat=32. -1 is a whole axis [default: as IN, or at
    /// most 4 MiB]
    #[arg(long, value_name = "SIZES", allow_hyphen_values = true, value_parser = sizes)]
    chunks: Option<PerAxis<isize>>,

    /// The shape of a shard, which holds a box of chunks in one file
    #[arg(long, value_name = "SIZES", allow_hyphen_values = true, value_parser = sizes)]
    shards: Option<PerAxis<isize>>,

    /// Write a checkpoint with at most so many bytes of tensors in each file [default: as IN]
    #[arg(long, value_name = "BYTES", allow_hyphen_values = true, value_parser = parse::bytes)]
    max_shard_size: Option<u64>,

    /// zstd, blosc or gzip, each with :LEVEL if you like, or none. .npz and .nii.gz take gzip
    /// [default: as a Zarr source, or else zstd]
    #[arg(long, value_name = "CODEC", num_args = 0..=1, default_missing_value = "default")]
    compress: Option<Compression>,

    /// The version [default: as IN, or else 3]
    #[arg(long, value_name = "2|3")]
    zarr_version: Option<u8>,

    /// How far apart the items of IN lie, for OME-Zarr or NIfTI: z=2um,y=0.5um,x=0.5um
    #[arg(long, value_name = "NAME=STEP", value_parser = parse::spacings)]
    spacing: Vec<Vec<(String, f64, String)>>,

    /// Give an OME-Zarr image coarser levels, each of half the size, until one fits a chunk
    #[arg(long)]
    pyramid: bool,

    /// Replace a Zarr store, a checkpoint, an input of a join, or a file that holds more than the result
    #[arg(long)]
    overwrite: bool,

    /// The budget for all buffers, 1M at least
    #[arg(long, value_name = "BYTES", default_value = "256M")]
    #[arg(allow_hyphen_values = true, value_parser = parse::bytes)]
    memory: u64,

    /// The most threads that work [default: every core, or RESTRIDE_NUM_THREADS]
    #[arg(long, value_name = "N", allow_negative_numbers = true, value_parser = thread_count)]
    threads: Option<NonZeroUsize>,

    /// The folder for temporary files, if any are needed [default: that of OUT, or TMPDIR]
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    temp_dir: Option<PathBuf>,

    /// Print the plan, and write nothing
    #[arg(long)]
    explain: bool,

    #[command(flatten)]
    chain: Chain,

    /// Write only the arrays that match, and their coordinates
    #[arg(long, value_name = "GLOB", conflicts_with = "array")]
    keep: Vec<String>,

    /// Leave out the arrays that match
    #[arg(long, value_name = "GLOB")]
    drop: Vec<String>,

    /// Give an array or a dimension another name: t2m=temp, or 'h.*=layers.*'
    #[arg(long, value_name = "OLD=NEW", value_parser = renaming)]
    rename: Vec<List<(String, String)>>,

    #[command(flatten)]
    source: SourceOptions,
}

fn sizes(text: &str) -> restride_file::Result<PerAxis<isize>> {
    parse::per_axis(text, parse::integers)
}

fn thread_count(text: &str) -> Result<NonZeroUsize, &'static str> {
    text.trim().parse().map_err(|_| "the number of threads is a whole number from 1")
}

impl Convert {
    pub(crate) fn run(self) -> Result<(), Failure> {
        self.options.run(Conversion::new(expand_one(&self.source)?, &self.target), &self.target)
    }
}

impl Join {
    fn sources(&self) -> Result<Vec<PathBuf>, Failure> {
        let mut sources = Vec::with_capacity(self.sources.len());
        self.sources.iter().try_for_each(|name| expand(name).map(|it| sources.extend(it)))?;
        Ok(sources)
    }

    pub(crate) fn stack(self) -> Result<(), Failure> {
        let stack = Conversion::stack(self.sources()?, &self.output, self.axis);
        self.options.run(stack.as_listed(self.as_listed), &self.output)
    }

    pub(crate) fn concatenate(self) -> Result<(), Failure> {
        let joined = Conversion::concatenate(self.sources()?, &self.output, self.axis);
        self.options.run(joined.as_listed(self.as_listed), &self.output)
    }
}

impl Options {
    fn run(self, conversion: Conversion, target: &Path) -> Result<(), Failure> {
        let conversion = self.add_to(conversion);
        if self.explain {
            return print(&conversion.explain()?);
        }
        if target.as_os_str() == "-" && stdout().is_terminal() {
            let cause = "standard output is a terminal: redirect it, or use `restride show`";
            return Err(Failure::Usage(cause.to_owned()));
        }
        signals::defer_stops();
        let bar = Bar::new();
        let outcome = conversion.run_each(None, move |progress| {
            bar.show(progress);
            if signals::is_pending() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        signals::obey_pending();
        Ok(outcome.map(drop)?)
    }

    fn add_to(&self, conversion: Conversion) -> Conversion {
        let mut it = self.source.add_to(conversion).memory(self.memory);
        it = self.order.into_iter().fold(it, Conversion::order);
        it = self.keep.iter().fold(it, Conversion::keep);
        it = self.drop.iter().fold(it, Conversion::drop);
        it = self.rename.iter().flatten().fold(it, |it, (old, new)| it.rename(old, new));
        it = self.to.into_iter().fold(it, Conversion::format);
        it = self.chunks.clone().into_iter().fold(it, Conversion::chunks);
        it = self.shards.clone().into_iter().fold(it, Conversion::shards);
        it = self.max_shard_size.into_iter().fold(it, Conversion::max_shard_size);
        it = self.compress.into_iter().fold(it, Conversion::compress);
        it = self.zarr_version.into_iter().fold(it, Conversion::zarr_version);
        it = self.threads.map(NonZeroUsize::get).into_iter().fold(it, Conversion::threads);
        it = self.temp_dir.iter().fold(it, Conversion::temp_dir);
        it = self
            .spacing
            .iter()
            .flatten()
            .fold(it, |it, (name, step, unit)| it.spacing(name, *step, unit));
        self.chain.add_to(it).pyramid(self.pyramid).overwrite(self.overwrite)
    }
}
