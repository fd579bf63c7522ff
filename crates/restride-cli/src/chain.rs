//! The operations of a conversion, in the order in which they were typed.

use std::collections::BTreeMap;

use clap::error::ErrorKind::ValueValidation;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use restride::{Astype, Factor, PadMode};
use restride_file::internal::parse;
use restride_file::{Axis, Conversion, Operation, PerAxis, Step};

use crate::values::{Parsed, numbers, sizes, widths};

struct Flag {
    name: &'static str,
    value: &'static str,
    help: &'static str,
    parse: fn(&str) -> Parsed<Vec<Step>>,
}

const FLAGS: [Flag; 17] = [
    Flag {
        name: "slice",
        value: "SLICES",
        help: "Take a part, as a Python subscript does: '10:20,::2,3' or time=0:24,lat=::2",
        parse: |text| Ok(vec![Step::Slice(parse::per_axis(text, parse::slices)?)]),
    },
    Flag {
        name: "select",
        value: "NAME=VALUES",
        help: "Take a part by its coordinates, with both ends: lat=20:80,level=500,850,time=2023-03",
        parse: |text| {
            Ok(parse::selections(text)?
                .into_iter()
                .map(|(axis, it)| Step::Select(axis, it))
                .collect())
        },
    },
    Flag {
        name: "sort",
        value: "NAME",
        help: "Put a dimension in the rising order of its coordinate",
        parse: |text| Ok(parse::axes(text)?.into_iter().map(Step::Sort).collect()),
    },
    Flag {
        name: "wrap",
        value: "NAME=START",
        help: "Have longitudes rise from this one: lon=-180",
        parse: |text| match parse::per_axis(text, numbers)? {
            PerAxis::Named(all) => {
                Ok(all.into_iter().map(|(axis, it)| Step::Wrap(axis, it)).collect())
            }
            _ => Err("write a dimension and its first longitude, as in lon=-180".into()),
        },
    },
    Flag {
        name: "permute",
        value: "AXES",
        help: "Reorder the axes, as NumPy's transpose does: 2,0,1 or lat,lon,time",
        parse: |text| Ok(vec![Step::Permute(parse::axes(text)?)]),
    },
    Flag {
        name: "flip",
        value: "AXIS",
        help: "Reverse an axis, given by number or by name. -1 is the last",
        parse: |text| Ok(parse::axes(text)?.into_iter().map(Step::Flip).collect()),
    },
    Flag {
        name: "orient",
        value: "LETTERS",
        help: "Turn and flip a scan, so that its axes point these ways: RAS, LPS",
        parse: |text| Ok(vec![Step::Orient(text.to_owned())]),
    },
    Flag {
        name: "reshape",
        value: "SIZES",
        help: "Give the items, taken in C order, another shape. One size may be -1",
        parse: |text| Ok(vec![Operation::Reshape(parse::integers(text)?).into()]),
    },
    Flag {
        name: "tile",
        value: "COUNTS",
        help: "Repeat the whole array along each axis",
        parse: |text| Ok(vec![Step::Tile(parse::per_axis(text, parse::counts)?)]),
    },
    Flag {
        name: "stretch",
        value: "FACTORS",
        help: "Repeat each item, by a factor for each axis: 2,2,1 doubles an image",
        parse: |text| Ok(vec![Step::Stretch(parse::per_axis(text, parse::counts)?)]),
    },
    Flag {
        name: "rebin",
        value: "SIZES",
        help: "Resize by nearest sample. Each size is a multiple or a divisor of the old one",
        parse: |text| Ok(vec![Step::Rebin(parse::per_axis(text, parse::counts)?)]),
    },
    Flag {
        name: "pattern",
        value: "PATTERN",
        help: "Split, reorder, merge and repeat axes by name, as in 'h w c -> c h w'",
        parse: |text| Ok(vec![Operation::Pattern(text.parse()?).into()]),
    },
    Flag {
        name: "astype",
        value: "TYPE",
        help: "Convert the items, as to float32, bfloat16 or '<i2'",
        parse: |text| {
            let how = Astype::new(restride::Number::F64);
            Ok(vec![Step::Astype { to: text.parse()?, how, channels: None }])
        },
    },
    Flag {
        name: "unpack",
        value: "",
        help: "Turn packed numbers into the floats that they stand for, with NaN for gaps",
        parse: |_| Ok(vec![Step::Unpack]),
    },
    Flag {
        name: "pad",
        value: "WIDTHS",
        help: "Add a border, BEFORE:AFTER for each axis: 0:0,4:4 or x=4:4. A lone entry is for all",
        parse: |text| {
            let widths = parse::per_axis(text, widths)?;
            Ok(vec![Step::Pad { widths, mode: PadMode::Constant, value: None }])
        },
    },
    Flag {
        name: "roll",
        value: "SHIFTS",
        help: "Shift along each axis, wrapping round: 0,180 or lon=180",
        parse: |text| Ok(vec![Step::Roll(parse::per_axis(text, parse::integers)?)]),
    },
    Flag {
        name: "take",
        value: "AXIS=INDICES",
        help: "Pick indices along an axis: 0=3,1,2 or level=3,1",
        parse: |text| {
            text.split_once('=').ok_or("write an axis and indices, as in 0=3,1,2")?;
            let take = |(axis, indices): (_, Vec<&str>)| {
                Ok(Step::Take(axis, parse::integers(&indices.join(","))?))
            };
            parse::named(text)?.into_iter().map(take).collect()
        },
    },
];

/// An option that belongs to the nearest operation of some kind before it.
#[derive(Clone)]
enum Detail {
    Sizes(Vec<(String, usize)>),
    Scale(Vec<f64>),
    Bias(Vec<f64>),
    ChannelAxis(Axis),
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

/// They are applied in this order, so the channel axis can tell if it has no factors.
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
        parse: |text| Ok(Detail::ChannelAxis(parse::axis(text)?)),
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
        help: "The constant [default: 0, or a gap in packed data]",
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
            (Self::Scale(values), Step::Astype { how: Astype { scale: unset @ None, .. }, .. })
            | (Self::Bias(values), Step::Astype { how: Astype { bias: unset @ None, .. }, .. }) => {
                *unset = factor(values)
            }
            (
                Self::ChannelAxis(_),
                Step::Astype { how: Astype { scale: None, bias: None, .. }, .. },
            ) => {
                return Err("--channel-axis needs a --scale or a --bias for those channels".into());
            }
            (Self::ChannelAxis(axis), Step::Astype { channels, .. }) => *channels = Some(axis),
            (Self::Saturate, Step::Astype { how, .. }) => how.saturate = true,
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

/// What each option says, by its place on the command line.
pub(crate) struct Chain(BTreeMap<usize, Link>);

enum Link {
    Each(String),
    Steps(Vec<Step>),
}

impl Chain {
    pub(crate) fn add_to(&self, conversion: Conversion) -> Conversion {
        self.0.values().fold(conversion, |conversion, link| match link {
            Link::Each(glob) => conversion.each(glob),
            Link::Steps(steps) => steps.iter().cloned().fold(conversion, Conversion::then),
        })
    }
}

impl Args for Chain {
    fn augment_args(command: Command) -> Command {
        let option = |name, help| Arg::new(name).long(name).help(help).action(ArgAction::Append);
        let with_value = |option: Arg, value| match value {
            "" => option.num_args(0).default_missing_value(""),
            _ => option.value_name(value).allow_hyphen_values(true),
        };
        let each = "Apply the operations that follow only to the arrays whose names match, such as \
            '*.weight'. '!*norm*' leaves out those that match";
        let each = option("each", each).value_name("GLOB").conflicts_with("array");
        FLAGS.iter().fold(command.arg(each), |command, flag| {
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
        let mut steps: BTreeMap<usize, Vec<Step>> =
            FLAGS.iter().flat_map(|flag| with_places(matches, flag.name)).collect();
        // A glob between two operations starts a rule, which is known by the operation before it.
        let places = Vec::from_iter(steps.keys().copied());
        let globs = Vec::from_iter(matches.indices_of("each").into_iter().flatten());
        let rule_of = |place: usize| {
            let glob = globs.iter().rfind(|&glob| *glob < place && places.last() > Some(glob))?;
            places.iter().rfind(|&step| step < glob)
        };
        for flag in &DETAILS {
            for (place, detail) in with_places::<Detail>(matches, flag.name) {
                // The nearest owner before it in its rule, or else the first after it.
                let owners = matches.indices_of(flag.owner).into_iter().flatten();
                let owners = owners.filter(|&owner| rule_of(owner) == rule_of(place));
                let owner = owners.reduce(|kept, next| if next < place { next } else { kept });
                let step = owner.and_then(|owner| steps.get_mut(&owner)?.first_mut()).ok_or_else(
                    || {
                        let cause =
                            format!("--{} needs --{} after the same --each", flag.name, flag.owner);
                        clap::Error::raw(ValueValidation, cause)
                    },
                )?;
                detail.add_to(step).map_err(|error| clap::Error::raw(ValueValidation, error))?;
            }
        }
        let globs = with_places(matches, "each").map(|(place, glob)| (place, Link::Each(glob)));
        Ok(Self(
            steps.into_iter().map(|(place, it)| (place, Link::Steps(it))).chain(globs).collect(),
        ))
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
