//! What can be asked of the arrays in a file, with axes given by number or by name.

use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

use restride::{Astype, Operation, PadMode, Slice};

use crate::item_type::ItemType;
use crate::text::quote;

/// An axis by its number, or by the name of its dimension.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Axis {
    /// Negative numbers count from the last.
    Number(isize),
    /// Such as `lat`.
    Name(String),
}

impl From<isize> for Axis {
    fn from(number: isize) -> Self {
        Self::Number(number)
    }
}

impl From<&str> for Axis {
    fn from(name: &str) -> Self {
        Self::Name(name.to_owned())
    }
}

impl From<String> for Axis {
    fn from(name: String) -> Self {
        Self::Name(name)
    }
}

impl fmt::Display for Axis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => write!(f, "axis {number}"),
            Self::Name(name) => f.write_str(&quote(name)),
        }
    }
}

/// A value for each axis, or for some. It converts from a list of values, such as `[-1, 32, 32]`,
/// and from a list of names with values, such as `[("time", -1)]`.
#[derive(Clone, Debug, PartialEq)]
pub enum PerAxis<T> {
    /// From the first axis on.
    InOrder(Vec<T>),
    /// The other axes stay as they are.
    Named(Vec<(Axis, T)>),
    /// The same for all, however many there are.
    Every(T),
}

impl<T> From<Vec<T>> for PerAxis<T> {
    fn from(values: Vec<T>) -> Self {
        Self::InOrder(values)
    }
}

impl<T, const N: usize> From<[T; N]> for PerAxis<T> {
    fn from(values: [T; N]) -> Self {
        Self::InOrder(values.into())
    }
}

impl<T: Clone> From<&[T]> for PerAxis<T> {
    fn from(values: &[T]) -> Self {
        Self::InOrder(values.into())
    }
}

impl<T: Clone> From<&Vec<T>> for PerAxis<T> {
    fn from(values: &Vec<T>) -> Self {
        Self::InOrder(values.clone())
    }
}

impl<T: Clone, const N: usize> From<&[T; N]> for PerAxis<T> {
    fn from(values: &[T; N]) -> Self {
        Self::InOrder(values.into())
    }
}

impl<T, const N: usize> From<[(&str, T); N]> for PerAxis<T> {
    fn from(values: [(&str, T); N]) -> Self {
        Self::Named(values.map(|(name, value)| (name.into(), value)).into())
    }
}

/// Some values of a coordinate. Each is a number, a date or a label, as text.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Selection {
    /// One value, whose dimension goes. A date that spans several steps, such as `2023-03`, gives
    /// them all, and so does a range as it is typed, such as `20:80`.
    One(String),
    /// These values, in this order.
    Several(Vec<String>),
    /// All from one end to the other, with both, in the coordinate's own order. `None` is no limit.
    Between(Option<String>, Option<String>),
}

impl Selection {
    /// All from `first` to `last`, with both.
    pub fn between(first: impl ToString, last: impl ToString) -> Self {
        Self::Between(Some(first.to_string()), Some(last.to_string()))
    }
}

/// One change to the arrays of a file. Every [`Operation`] is one. The others take the names of
/// dimensions, or go by the values of coordinates.
///
/// A change along a dimension applies to every array that has it, so coordinates follow the data.
///
/// ```
/// use restride_file::{Conversion, RawFormat, Step};
///
/// # let folder = tempfile::tempdir()?;
/// # let (source, target) = (folder.path().join("in.raw"), folder.path().join("out.raw"));
/// std::fs::write(&source, b"abcdef")?;
/// Conversion::new(&source, &target)
///     .raw(RawFormat::new("S1".parse()?, [2, 3]))
///     .dims(["y", "x"])
///     .then(Step::Flip("y".into()))
///     .then(Step::Roll([("x", 1)].into()))
///     .run()?;
/// assert_eq!(std::fs::read(&target)?, b"fdecab");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Step {
    /// With axes by number. In an array with names, a number stands for its dimension.
    Operation(Operation),
    /// Takes a part, by Python's rules.
    Slice(PerAxis<Slice>),
    /// Puts the axes in this order. Dimensions that are not named keep their places, unless the
    /// name `...` stands for them.
    Permute(Vec<Axis>),
    /// Reverses one axis.
    Flip(Axis),
    /// Shifts items towards higher indices and round to the start.
    Roll(PerAxis<isize>),
    /// Picks indices of an axis, in any order.
    Take(Axis, Vec<isize>),
    /// Repeats the whole array.
    Tile(PerAxis<usize>),
    /// Repeats each item.
    Stretch(PerAxis<usize>),
    /// Resizes by nearest sample, by whole factors.
    Rebin(PerAxis<usize>),
    /// Adds a border.
    Pad {
        /// The width before and after.
        widths: PerAxis<(usize, usize)>,
        /// What the border holds.
        mode: PadMode,
        /// The constant as a reader would see it, such as `-1`, `nan` or a date. The default is 0,
        /// or a gap in packed data.
        value: Option<String>,
    },
    /// Converts the items to any type that a file can have.
    Astype {
        /// The new type.
        to: ItemType,
        /// The scale, the bias and whether to saturate. Its own type is not used.
        how: Astype,
        /// The axis that a list of scales or biases runs along, in place of its own.
        channels: Option<Axis>,
    },
    /// Takes a part by the values of a coordinate.
    Select(Axis, Selection),
    /// Puts a dimension in the rising order of its coordinate.
    Sort(Axis),
    /// Brings longitudes within 360 degrees from this one, and sorts them.
    Wrap(Axis, f64),
    /// Turns and flips the axes of a scan to point the ways that letters such as `RAS` spell.
    Orient(String),
    /// Turns packed numbers into floats, with NaN for the gaps.
    Unpack,
    /// For a front end: what a method does to each array.
    #[doc(hidden)]
    Method(Method),
    /// For a front end: what one does to each of these dimensions, as to an array of one axis.
    #[doc(hidden)]
    MethodAlong(Vec<(Axis, Method)>),
}

type Call = dyn Fn(&[usize], &str) -> Option<Vec<Operation>> + Send + Sync;

/// A front end's way to make operations, which needs the shape that they are for.
#[derive(Clone)]
pub struct Method {
    pub(crate) name: String,
    /// That of a border, as in [`Step::Pad`]. Without it, a border's own bytes are those of an `f64`.
    pub(crate) constant: Option<String>,
    pub(crate) call: Arc<Call>,
}

impl Method {
    /// `call` is given a shape, and words for what has it. If it returns `None`, the conversion is
    /// cancelled, and its owner reports why.
    pub fn new(
        name: &str,
        constant: Option<String>,
        call: impl Fn(&[usize], &str) -> Option<Vec<Operation>> + Send + Sync + 'static,
    ) -> Self {
        Self { name: name.to_owned(), constant, call: Arc::new(call) }
    }
}

// Only our own front end gives one, and it passes a panic on.
impl UnwindSafe for Method {}
impl RefUnwindSafe for Method {}

impl fmt::Debug for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

impl PartialEq for Method {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.call, &other.call) && self.constant == other.constant
    }
}

impl From<Operation> for Step {
    fn from(operation: Operation) -> Self {
        Self::Operation(operation)
    }
}
