//! The one list of what can be done to an array, and the checks on each entry.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use smallvec::{SmallVec, smallvec};

use super::index_list::IndexList;
use crate::error::{Error, Result, ensure, fault};
use crate::item::{Astype, Dtype};
use crate::layout::{
    Layout, PerAxis, Pick, Slice, check_shape, count_items, resolve_axis, resolve_shape,
    resolve_slices,
};
use crate::nested::NestedLayout;
use crate::pattern::Pattern;

/// The size of each axis.
pub type Shape = SmallVec<[usize; 6]>;

/// What [`Operation::Pad`] puts in the border. These are NumPy's modes, and print and parse as its
/// names for them. Each is shown padding `abc` by two on each side.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PadMode {
    /// `..abc..`: one given value.
    #[default]
    Constant,
    /// `aaabccc`: the nearest item.
    Edge,
    /// `cbabcba`: a mirror image about the last item.
    Reflect,
    /// `baabccb`: a mirror image about the edge.
    Symmetric,
    /// `bcabcab`: the items of the other end.
    Wrap,
}

impl fmt::Display for PadMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Constant => "constant",
            Self::Edge => "edge",
            Self::Reflect => "reflect",
            Self::Symmetric => "symmetric",
            Self::Wrap => "wrap",
        })
    }
}

impl FromStr for PadMode {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Ok(match text {
            "constant" => Self::Constant,
            "edge" => Self::Edge,
            "reflect" => Self::Reflect,
            "symmetric" => Self::Symmetric,
            "wrap" => Self::Wrap,
            _ => {
                let modes = "constant, edge, reflect, symmetric or wrap";
                return Err(fault!("pad", Argument, "the mode must be {modes}, not {text:?}"));
            }
        })
    }
}

/// One change to an array. Negative axes count from the last.
///
/// ```
/// use restride::{Chain, Number, Operation};
///
/// let quarter_turn = Chain::dense([480, 640, 3], Number::U8)?
///     .then(Operation::Flip(1))?
///     .then(Operation::Pattern("h w c -> w h c".parse()?))?;
/// assert_eq!(quarter_turn.shape(), [640, 480, 3]);
/// # Ok::<(), restride::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Operation {
    /// A subscript, by Python's rules.
    Slice(Vec<Slice>),
    /// Axis `k` of the result is the axis named in place `k`.
    Permute(Vec<isize>),
    /// Reverses one axis.
    Flip(isize),
    /// The same items in C order under another shape, in which one size may be -1.
    Reshape(Vec<isize>),
    /// Repeats the whole array along each axis, as NumPy's `tile`.
    Tile(Vec<usize>),
    /// Repeats each item, by a factor for each axis.
    Stretch(Vec<usize>),
    /// Resizes to a shape by nearest sample, by whole factors.
    Rebin(Vec<usize>),
    /// Splits, reorders, merges and repeats axes by name.
    Pattern(Pattern),
    /// Any other operation of a [`Layout`]. Its positions number the array's items in C order.
    View(Layout),
    /// Adds a border, as NumPy's `pad`. It may be wider than the array.
    Pad {
        /// The width before and after each axis, or one pair for all axes.
        widths: Vec<(usize, usize)>,
        /// What the border holds.
        mode: PadMode,
        /// The bytes of the one item that fills a constant border, or none for zeros.
        value: Vec<u8>,
    },
    /// Shifts items towards higher indices and round to the start, as NumPy's `roll`.
    Roll {
        /// A shift for each of `axes`, or one for all of them.
        shifts: Vec<isize>,
        /// An axis for each shift, or one for all of them. `None` rolls the items in C order.
        axes: Option<Vec<isize>>,
    },
    /// Picks indices of an axis in any order, as NumPy's `take`.
    Take {
        /// The indices, of which negative ones count from the end.
        indices: IndexList,
        /// `None` picks from the items in C order, which gives one axis.
        axis: Option<isize>,
    },
    /// Repeats each index of an axis by a count of its own, as NumPy's `repeat`.
    Repeat {
        /// A count for each index, or one for all of them.
        counts: IndexList,
        /// `None` repeats the items in C order, which gives one axis.
        axis: Option<isize>,
    },
    /// Converts the items to another type.
    Astype(Astype),
    /// Reverses these ranges of each item's bytes, which must rise and not overlap. That changes
    /// the byte order of a record or a string.
    SwapBytes(Vec<Range<usize>>),
}

/// A rearrangement of an array, as the C-order numbers of the items that make up its result.
pub(crate) enum Numbers {
    Plain(Layout),
    Nested(NestedLayout),
}

impl Numbers {
    fn shape(&self) -> &[usize] {
        match self {
            Self::Plain(layout) => layout.shape(),
            Self::Nested(layout) => layout.shape(),
        }
    }

    pub fn parts(&self) -> &Layout {
        match self {
            Self::Plain(layout) => layout,
            Self::Nested(layout) => layout.parts(),
        }
    }
}

impl Operation {
    /// The name that errors give to this operation.
    pub(crate) fn name(&self) -> &'static str {
        match self {
            Self::Slice(_) => "slice",
            Self::Permute(_) => "permute",
            Self::Flip(_) => "flip",
            Self::Reshape(_) => "reshape",
            Self::Tile(_) => "tile",
            Self::Stretch(_) => "stretch",
            Self::Rebin(_) => "rebin",
            Self::Pattern(_) => "rearrange",
            Self::View(_) => "view",
            Self::Pad { .. } => "pad",
            Self::Roll { .. } => "roll",
            Self::Take { .. } => "take",
            Self::Repeat { .. } => "repeat",
            Self::Astype(_) => "astype",
            Self::SwapBytes(_) => "swap_bytes",
        }
    }

    /// Checks the operation against an array, and gives the shape and type of its result.
    pub(crate) fn result(&self, shape: &[usize], dtype: Dtype) -> Result<(Shape, Dtype)> {
        let checked = self.result_shape(shape, dtype).and_then(|result| {
            check_shape(self.name(), &result)?;
            count_items(self.name(), &result)?;
            Ok(result)
        });
        let dtype = if let Self::Astype(astype) = self { astype.dtype } else { dtype };
        Ok((checked.map_err(|error| error.during(self.name()))?, dtype))
    }

    fn result_shape(&self, shape: &[usize], dtype: Dtype) -> Result<Shape> {
        match self {
            Self::Reshape(new) => {
                return Ok(Shape::from_slice(&resolve_shape(new, count_items("", shape)?)?));
            }
            Self::Pad { widths, mode, value } => return padded(shape, dtype, widths, *mode, value),
            Self::Take { indices, axis } => return taken(shape, indices, *axis),
            Self::Repeat { counts, axis } => return repeated(shape, counts, *axis),
            // Batches have many of these two, whose shapes are found sooner without a layout.
            Self::Slice(slices) => {
                let picks = resolve_slices(slices, shape)?;
                let size = |pick: &Pick| match *pick {
                    Pick::Range { count, .. } => Some(count),
                    Pick::NewAxis => Some(1),
                    Pick::Index { .. } => None,
                };
                return Ok(picks.iter().filter_map(size).collect());
            }
            Self::Flip(axis) => _ = resolve_axis(*axis, shape.len())?,
            Self::Roll { shifts, axes } => drop(roll_shifts(shape, shifts, axes.as_deref())?),
            Self::Astype(astype) => astype.check(shape, dtype)?,
            Self::SwapBytes(ranges) => check_ranges(ranges, dtype.size())?,
            _ => return Ok(Shape::from_slice(self.numbers(shape)?.shape())),
        }
        Ok(Shape::from_slice(shape))
    }

    /// What an operation of a layout does to an array of `shape`. Others keep the items in order.
    pub(crate) fn numbers(&self, shape: &[usize]) -> Result<Numbers> {
        let (dense, rank) = (Layout::c_order(shape)?, shape.len());
        Ok(match self {
            Self::Slice(slices) => Numbers::Plain(dense.slice(slices)?),
            Self::Permute(axes) => {
                let axes = axes.iter().map(|&axis| resolve_axis(axis, rank));
                Numbers::Plain(dense.permute(axes.collect::<Result<PerAxis<_>>>()?)?)
            }
            Self::Flip(axis) => Numbers::Plain(dense.flip(resolve_axis(*axis, rank)?)?),
            Self::Tile(counts) => Numbers::Nested(dense.tile(counts)?),
            Self::Stretch(factors) => Numbers::Nested(dense.stretch(factors)?),
            Self::Rebin(shape) => Numbers::Nested(dense.rebin(shape)?),
            Self::Pattern(pattern) => Numbers::Nested(dense.rearrange(pattern)?),
            Self::View(layout) => {
                let (needed, count) = (layout.buffer_len(), dense.buffer_len());
                ensure!(
                    needed <= count,
                    "view",
                    OutOfBounds,
                    "the layout needs {needed} items, but shape {shape:?} holds {count}"
                );
                Numbers::Plain(layout.clone())
            }
            // These are listed, so that a new operation cannot pass for one that does nothing.
            Self::Reshape(_) | Self::Astype(_) | Self::SwapBytes(_) => Numbers::Plain(dense),
            Self::Pad { .. } | Self::Roll { .. } | Self::Take { .. } | Self::Repeat { .. } => {
                Numbers::Plain(dense)
            }
        })
    }
}

/// The shape that an operation sees, and the number of its axis there. No axis flattens the array.
pub(crate) fn shape_and_axis(shape: &[usize], axis: Option<isize>) -> Result<(Shape, usize)> {
    Ok(match axis {
        Some(axis) => (Shape::from_slice(shape), resolve_axis(axis, shape.len())?),
        None => (smallvec![count_items("", shape)?], 0),
    })
}

fn padded(
    shape: &[usize],
    dtype: Dtype,
    widths: &[(usize, usize)],
    mode: PadMode,
    value: &[u8],
) -> Result<Shape> {
    /// A mirror's period is twice its axis, and that must not overflow.
    const MAX_SIZE: usize = isize::MAX as usize / 4;
    let (rank, given) = (shape.len(), widths.len());
    ensure!(
        given == rank || given == 1,
        "pad",
        Shape,
        "{rank} axes need as many pairs of widths, or one for all, not {given}"
    );
    ensure!(
        value.is_empty() || value.len() == dtype.size(),
        "pad",
        Argument,
        "the constant has {} bytes, but an item has {}",
        value.len(),
        dtype.size()
    );
    let pad_axis = |(axis, (&size, &(before, after))): (usize, (&usize, &(usize, usize)))| {
        let padded = size.saturating_add(before).saturating_add(after);
        ensure!(
            padded == size || padded <= MAX_SIZE,
            "pad",
            Overflow on axis,
            "size {size} of axis {axis}, padded by {before} and {after}, overflows"
        );
        ensure!(
            size > 0 || padded == 0 || mode == PadMode::Constant,
            "pad",
            Shape on axis,
            "axis {axis} is empty, so the mode {mode} has no items to pad it with"
        );
        Ok(padded)
    };
    shape.iter().zip(widths.iter().cycle()).enumerate().map(pad_axis).collect()
}

/// The shape that a roll sees, and how far it shifts each axis of that, from 0 to below its size.
pub(crate) fn roll_shifts(
    shape: &[usize],
    shifts: &[isize],
    axes: Option<&[isize]>,
) -> Result<(Shape, PerAxis<usize>)> {
    let (shape, axes) = match axes {
        Some(axes) => (Shape::from_slice(shape), axes),
        None => (shape_and_axis(shape, None)?.0, &[0][..]),
    };
    let lens = (shifts.len(), axes.len());
    ensure!(
        lens.0 == lens.1 || lens.0 == 1 || lens.1 == 1,
        "roll",
        Shape,
        "shifts {shifts:?} do not pair with axes {axes:?}"
    );
    let mut totals: PerAxis<usize> = smallvec![0; shape.len()];
    let pairs = shifts.iter().cycle().zip(axes.iter().cycle()).take(lens.0.max(lens.1));
    for (&shift, &axis) in pairs {
        let axis = resolve_axis(axis, shape.len())?;
        let size = shape[axis].max(1);
        totals[axis] = (totals[axis] + shift.rem_euclid(size as isize) as usize) % size;
    }
    Ok((shape, totals))
}

fn taken(shape: &[usize], indices: &IndexList, axis: Option<isize>) -> Result<Shape> {
    let (mut shape, axis) = shape_and_axis(shape, axis)?;
    let size = shape[axis];
    if let Some(index) = indices.first_outside(size) {
        return Err(
            fault!("take", Index on axis, "index {index} is out of range for axis {axis} of size {size}"),
        );
    }
    shape[axis] = indices.len();
    Ok(shape)
}

fn repeated(shape: &[usize], counts: &IndexList, axis: Option<isize>) -> Result<Shape> {
    let (mut shape, axis) = shape_and_axis(shape, axis)?;
    let (size, given) = (shape[axis], counts.len());
    ensure!(
        given == size || given == 1,
        "repeat",
        Shape on axis,
        "axis {axis} has size {size}, so it needs as many counts, or one for all, not {given}"
    );
    let sum = counts.sums().total;
    if sum == usize::MAX
        && let Some(count) = counts.iter().find(|&count| count < 0)
    {
        return Err(fault!("repeat", Argument on axis, "count {count} is negative"));
    }
    shape[axis] = if given == size { sum } else { sum.saturating_mul(size) };
    ensure!(
        shape[axis] <= isize::MAX as usize,
        "repeat",
        Overflow on axis,
        "the sum of the counts overflows the limit of {}",
        isize::MAX
    );
    Ok(shape)
}

fn check_ranges(ranges: &[Range<usize>], item_size: usize) -> Result<()> {
    let mut free = 0;
    for Range { start, end } in ranges.iter().cloned() {
        ensure!(
            free <= start && start <= end && end <= item_size,
            "swap_bytes",
            Argument,
            "bytes {start}..{end} are not within {free}..{item_size}, the rest of an item"
        );
        free = end;
    }
    Ok(())
}
