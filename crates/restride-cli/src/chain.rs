//! The operations of a conversion, in the order in which they were typed.

use std::collections::BTreeMap;

use clap::error::ErrorKind::ValueValidation;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use restride::{Astype, Factor, PadMode};
use restride_file::internal::{Step, parse};
use restride_file::{ItemType, Operation};

use crate::values::{Parsed, numbers, sizes, widths};

struct Flag {
    name: &'static str,
    value: &'static str,
    help: &'static str,
    parse: fn(&str) -> Parsed<Step>,
}

const FLAGS: [Flag; 12] = [
    Flag {
        name: "slice",
        value: "SLICES",
        help: "Take a part, as a Python subscript does: '10:20,::2,::-1,3'",
        parse: |text| Ok(Step::Operation(Operation::Slice(parse::slices(text)?))),
    },
    Flag {
        name: "permute",
        value: "AXES",
        help: "Reorder the axes, as NumPy's transpose does: 2,0,1 puts the last of three first",
        parse: |text| Ok(Step::Operation(Operation::Permute(parse::integers(text)?))),
    },
    Flag {
        name: "flip",
        value: "AXIS",
        help: "Reverse one axis. -1 is the last",
        parse: |text| Ok(Step::Operation(Operation::Flip(parse::integer(text)?))),
    },
    Flag {
        name: "reshape",
        value: "SIZES",
        help: "Give the items, taken in C order, another shape. One size may be -1",
        parse: |text| Ok(Step::Operation(Operation::Reshape(parse::integers(text)?))),
    },
    Flag {
        name: "tile",
        value: "COUNTS",
        help: "Repeat the whole array along each axis",
        parse: |text| Ok(Step::Operation(Operation::Tile(parse::counts(text)?))),
    },
    Flag {
        name: "stretch",
        value: "FACTORS",
        help: "Repeat each item, by a factor for each axis: 2,2,1 doubles an image",
        parse: |text| Ok(Step::Operation(Operation::Stretch(parse::counts(text)?))),
    },
    Flag {
        name: "rebin",
        value: "SIZES",
        help: "Resize by nearest sample. Each size is a multiple or a divisor of the old one",
        parse: |text| Ok(Step::Operation(Operation::Rebin(parse::counts(text)?))),
    },
    Flag {
        name: "pattern",
        value: "PATTERN",
        help: "Split, reorder, merge and repeat axes by name: 'h w c -> c h w'",
        parse: |text| Ok(Step::Operation(Operation::Pattern(text.parse()?))),
    },
    Flag {
        name: "astype",
        value: "TYPE",
        help: "Convert the items, as to float32, bfloat16 or '<i2'",
        parse: |text| {
            let to: ItemType = text.parse()?;
            Ok(Step::Astype(to, Astype::new(restride::Number::F64)))
        },
    },
    Flag {
        name: "pad",
        value: "WIDTHS",
        help: "Add a border, BEFORE:AFTER for each axis: 0:0,4:4. One entry is for all axes",
        parse: |text| Ok(Step::Pad { widths: widths(text)?, mode: PadMode::Constant, value: None }),
    },
    Flag {
        name: "roll",
        value: "SHIFTS",
        help: "Shift along each axis, wrapping round: 0,180",
        parse: |text| Ok(Step::Roll(parse::integers(text)?)),
    },
    Flag {
        name: "take",
        value: "AXIS=INDICES",
        help: "Pick indices along an axis: 0=3,1,2",
        parse: |text| {
            let (axis, indices) =
                text.split_once('=').ok_or("write an axis and indices, as in 0=3,1,2")?;
            let (axis, indices) = (Some(parse::integer(axis)?), parse::integers(indices)?.into());
            Ok(Step::Operation(Operation::Take { indices, axis }))
        },
    },
];

/// An option that belongs to the nearest operation of some kind before it.
#[derive(Clone)]
enum Detail {
    Sizes(Vec<(String, usize)>),
    Scale(Vec<f64>),
    Bias(Vec<f64>),
    ChannelAxis(isize),
    Saturate,
    PadMode(PadMode),
    PadValue(String),
}

struct DetailFlag {
    name: &'static str,
    /// Empty if it takes none.
    value: &'static str,
    owner: &'static str,
    help: &'static str,
    parse: fn(&str) -> Parsed<Detail>,
}

/// They are applied in this order, so the channel axis finds its factors.
const DETAILS: [DetailFlag; 7] = [
    DetailFlag {
        name: "size",
        value: "NAME=SIZE",
        owner: "pattern",
        help: "Fix the size of an axis of the pattern before it",
        parse: |text| Ok(Detail::Sizes(sizes(text)?)),
    },
    DetailFlag {
        name: "scale",
        value: "FACTORS",
        owner: "astype",
        help: "Multiply while converting, by one number such as 1/255, or one for each channel",
        parse: |text| Ok(Detail::Scale(numbers(text)?)),
    },
    DetailFlag {
        name: "bias",
        value: "TERMS",
        owner: "astype",
        help: "Add after --scale: one number, or one for each channel",
        parse: |text| Ok(Detail::Bias(numbers(text)?)),
    },
    DetailFlag {
        name: "channel-axis",
        value: "AXIS",
        owner: "astype",
        help: "The axis of the channels of --scale and --bias [default: -1]",
        parse: |text| Ok(Detail::ChannelAxis(parse::integer(text)?)),
    },
    DetailFlag {
        name: "saturate",
        value: "",
        owner: "astype",
        help: "Round to the nearest integer, and clamp to the type's range",
        parse: |_| Ok(Detail::Saturate),
    },
    DetailFlag {
        name: "pad-mode",
        value: "MODE",
        owner: "pad",
        help: "constant, edge, reflect, symmetric or wrap, as in NumPy [default: constant]",
        parse: |text| Ok(Detail::PadMode(text.trim().to_ascii_lowercase().parse()?)),
    },
    DetailFlag {
        name: "pad-value",
        value: "NUMBER",
        owner: "pad",
        help: "The constant [default: 0]",
        parse: |text| Ok(Detail::PadValue(text.to_owned())),
    },
];

impl Detail {
    fn add_to(self, step: &mut Step) -> Parsed<()> {
        let factor = |values: Vec<f64>| match values[..] {
            [value] => Some(Factor::All(value)),
            _ => Some(Factor::Along { axis: -1, values }),
        };
        match (self, step) {
            (Self::Sizes(sizes), Step::Operation(Operation::Pattern(pattern))) => {
                for (name, size) in sizes {
                    *pattern = pattern.with_size(&name, size)?;
                }
            }
            (Self::Scale(values), Step::Astype(_, Astype { scale: unset @ None, .. }))
            | (Self::Bias(values), Step::Astype(_, Astype { bias: unset @ None, .. })) => {
                *unset = factor(values)
            }
            (Self::ChannelAxis(_), Step::Astype(_, Astype { scale: None, bias: None, .. })) => {
                return Err("--channel-axis needs a --scale or a --bias for those channels".into());
            }
            (Self::ChannelAxis(channels), Step::Astype(_, astype)) => {
                for factor in [&mut astype.scale, &mut astype.bias] {
                    if let Some(Factor::Along { axis, .. }) = factor {
                        *axis = channels;
                    }
                }
            }
            (Self::Saturate, Step::Astype(_, astype)) => astype.saturate = true,
            (Self::PadMode(asked), Step::Pad { mode, .. }) => *mode = asked,
            (Self::PadValue(text), Step::Pad { mode: PadMode::Constant, value, .. }) => {
                *value = Some(text)
            }
            (Self::PadValue(_), _) => {
                return Err("--pad-value is only for --pad-mode constant".into());
            }
            _ => return Err("each --astype takes one --scale and one --bias".into()),
        }
        Ok(())
    }
}

pub(crate) struct Chain(pub(crate) Vec<Step>);

impl Args for Chain {
    fn augment_args(command: Command) -> Command {
        let option = |name, help| {
            let option = Arg::new(name).long(name).help_heading("Operations, from left to right");
            option.help(help).action(ArgAction::Append)
        };
        let with_value = |option: Arg, value| match value {
            "" => option.num_args(0).default_missing_value(""),
            _ => option.value_name(value).allow_hyphen_values(true),
        };
        FLAGS.iter().fold(command, |command, flag| {
            let details = DETAILS.iter().filter(|detail| detail.owner == flag.name).map(|it| {
                with_value(option(it.name, it.help), it.value)
                    .requires(it.owner)
                    .value_parser(it.parse)
            });
            command
                .arg(with_value(option(flag.name, flag.help), flag.value).value_parser(flag.parse))
                .args(details)
        })
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Chain {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut steps: BTreeMap<usize, Step> =
            FLAGS.iter().flat_map(|flag| with_places(matches, flag.name)).collect();
        for flag in &DETAILS {
            for (place, detail) in with_places::<Detail>(matches, flag.name) {
                // The nearest owner before it, or else the first after it.
                let owners = matches.indices_of(flag.owner).into_iter().flatten();
                let owner = owners.reduce(|kept, next| if next < place { next } else { kept });
                let step =
                    owner.and_then(|owner| steps.get_mut(&owner)).expect("it requires its owner");
                detail.add_to(step).map_err(|error| clap::Error::raw(ValueValidation, error))?;
            }
        }
        Ok(Self(steps.into_values().collect()))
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
