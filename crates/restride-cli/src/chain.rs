//! The operations of `convert`, in the order in which they were typed.

use std::collections::BTreeMap;
use std::error::Error;

use clap::error::ErrorKind::ValueValidation;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use restride_file::{Operation, parse};

type Parsed<T> = Result<T, Box<dyn Error + Send + Sync>>;

struct Flag {
    name: &'static str,
    value: &'static str,
    help: &'static str,
    parse: fn(&str) -> Parsed<Operation>,
}

const FLAGS: [Flag; 8] = [
    Flag {
        name: "slice",
        value: "SLICES",
        help: "Take a part, as a Python subscript does: '10:20,::2,::-1,3'",
        parse: |text| Ok(Operation::Slice(parse::slices(text)?)),
    },
    Flag {
        name: "permute",
        value: "AXES",
        help: "Reorder the axes, as NumPy's transpose does: 2,0,1 puts the last of three first",
        parse: |text| Ok(Operation::Permute(parse::integers(text)?)),
    },
    Flag {
        name: "flip",
        value: "AXIS",
        help: "Reverse one axis. -1 is the last",
        parse: |text| Ok(Operation::Flip(parse::integer(text)?)),
    },
    Flag {
        name: "reshape",
        value: "SIZES",
        help: "Give the items, taken in C order, another shape. One size may be -1",
        parse: |text| Ok(Operation::Reshape(parse::integers(text)?)),
    },
    Flag {
        name: "tile",
        value: "COUNTS",
        help: "Repeat the whole array along each axis",
        parse: |text| Ok(Operation::Tile(parse::counts(text)?)),
    },
    Flag {
        name: "stretch",
        value: "FACTORS",
        help: "Repeat each item, by a factor for each axis: 2,2,1 doubles an image",
        parse: |text| Ok(Operation::Stretch(parse::counts(text)?)),
    },
    Flag {
        name: "rebin",
        value: "SIZES",
        help: "Resize by nearest sample. Each size is a multiple or a divisor of the old one",
        parse: |text| Ok(Operation::Rebin(parse::counts(text)?)),
    },
    Flag {
        name: "pattern",
        value: "PATTERN",
        help: "Split, reorder, merge and repeat axes by name: 'h w c -> c h w'",
        parse: |text| Ok(Operation::Pattern(text.parse()?)),
    },
];

const SIZE: &str = "size";

type Sizes = Vec<(String, usize)>;

pub(crate) struct Chain(pub(crate) Vec<Operation>);

impl Args for Chain {
    fn augment_args(command: Command) -> Command {
        let option = |name| {
            let option = Arg::new(name).long(name).help_heading("Operations, from left to right");
            option.action(ArgAction::Append).allow_hyphen_values(true)
        };
        let operations = FLAGS.map(|flag| {
            option(flag.name).value_name(flag.value).help(flag.help).value_parser(flag.parse)
        });
        let size = option(SIZE).value_name("NAME=SIZE").requires("pattern").value_parser(sizes);
        command.args(operations).arg(size.help("Fix the size of an axis of the pattern before it"))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Chain {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut operations: BTreeMap<usize, Operation> =
            FLAGS.iter().flat_map(|flag| with_places(matches, flag.name)).collect();
        for (size_place, sizes) in with_places::<Sizes>(matches, SIZE) {
            let patterns =
                operations.iter_mut().filter_map(|(&place, operation)| match operation {
                    Operation::Pattern(pattern) => Some((place, pattern)),
                    _ => None,
                });
            // The nearest pattern before the size, or else the first after it.
            let owner = patterns.reduce(|kept, next| if next.0 < size_place { next } else { kept });
            let (_, pattern) = owner.expect("--size requires --pattern");
            for (name, size) in sizes {
                let sized = pattern.with_size(&name, size);
                *pattern = sized.map_err(|error| clap::Error::raw(ValueValidation, error))?;
            }
        }
        Ok(Self(operations.into_values().collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|chain| *self = chain)
    }
}

/// Each value of an option, after its place on the command line.
fn with_places<T: Clone + Send + Sync + 'static>(
    matches: &ArgMatches,
    name: &str,
) -> impl Iterator<Item = (usize, T)> {
    let values = matches.get_many::<T>(name).into_iter().flatten().cloned();
    matches.indices_of(name).into_iter().flatten().zip(values)
}

/// `p=16`, or several with commas between.
fn sizes(text: &str) -> Parsed<Sizes> {
    let size = |entry: &str| -> Parsed<_> {
        let (name, size) = entry.split_once('=').ok_or("write a name and a size, as in p=16")?;
        let size = usize::try_from(parse::integer(size)?).map_err(|_| "the size is negative")?;
        Ok((name.trim().to_owned(), size))
    };
    text.trim().trim_end_matches(',').split(',').map(size).collect()
}
