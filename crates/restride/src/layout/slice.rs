//! Slices by Python's rules.

use std::ops::{Range, RangeFrom, RangeFull, RangeTo};

use super::shape::count_from_either_end;
use super::{Layout, PerAxis, stepped};
use crate::error::{Result, ensure, fault};

/// One entry of a Python subscript such as `x[1:-1, ::2, 3, None, ...]`.
///
/// Integers and Rust's ranges convert into it. Negative numbers count from the end.
///
/// ```
/// # use restride::{Layout, Slice};
/// // x[1:, ..., -1, None]
/// let slices = [(1..).into(), Slice::Ellipsis, Slice::Index(-1), Slice::NewAxis];
/// assert_eq!(Layout::c_order([4, 5, 6])?.slice(slices)?.shape(), [3, 5, 1]);
/// # Ok::<(), restride::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Slice {
    /// `start:stop:step`. Bounds outside the axis are clamped.
    Range {
        /// The first index, or the end that the step leads away from.
        start: Option<isize>,
        /// The index to stop before, or the end that the step leads to.
        stop: Option<isize>,
        /// The distance between kept indices. It is negative to go backwards, and never 0.
        step: isize,
    },
    /// One index, which must be in range. Its axis is dropped.
    Index(isize),
    /// `None`: a new axis of size 1.
    NewAxis,
    /// `...`: all of the axes that no other entry takes.
    Ellipsis,
}

impl Slice {
    /// `::step`.
    pub const fn every(step: isize) -> Self {
        Self::Range { start: None, stop: None, step }
    }
}

impl From<isize> for Slice {
    fn from(index: isize) -> Self {
        Self::Index(index)
    }
}

impl From<Range<isize>> for Slice {
    fn from(range: Range<isize>) -> Self {
        Self::Range { start: Some(range.start), stop: Some(range.end), step: 1 }
    }
}

impl From<RangeFrom<isize>> for Slice {
    fn from(range: RangeFrom<isize>) -> Self {
        Self::Range { start: Some(range.start), stop: None, step: 1 }
    }
}

impl From<RangeTo<isize>> for Slice {
    fn from(range: RangeTo<isize>) -> Self {
        Self::Range { start: None, stop: Some(range.end), step: 1 }
    }
}

impl From<RangeFull> for Slice {
    fn from(_: RangeFull) -> Self {
        Self::every(1)
    }
}

/// An entry of a subscript once the shape is known. Its indices are in range.
#[derive(Clone, Copy)]
pub(crate) enum Pick {
    Range { axis: usize, start: usize, count: usize, stride: isize },
    Index { axis: usize, index: usize },
    NewAxis,
}

/// One pick for each axis of `shape`, and one for each new axis.
#[inline(always)]
pub(crate) fn resolve_slices(slices: &[Slice], shape: &[usize]) -> Result<PerAxis<Pick>> {
    // `==` may load a variant's unused payload, which Valgrind reports in a user's C program.
    let ellipses = slices.iter().filter(|slice| matches!(slice, Slice::Ellipsis)).count();
    let new_axes = slices.iter().filter(|slice| matches!(slice, Slice::NewAxis)).count();
    let (rank, taken) = (shape.len(), slices.len() - ellipses - new_axes);
    ensure!(ellipses <= 1, "slice", Argument, "only one `...` is allowed, not {ellipses}");
    ensure!(taken <= rank, "slice", Index, "{taken} indices are too many for rank {rank}");

    let mut picks = PerAxis::new();
    let mut axis = 0;
    for &slice in slices.iter().chain((ellipses == 0).then_some(&Slice::Ellipsis)) {
        match slice {
            Slice::NewAxis => picks.push(Pick::NewAxis),
            Slice::Ellipsis => {
                for _ in taken..rank {
                    picks.push(Pick::Range { axis, start: 0, count: shape[axis], stride: 1 });
                    axis += 1;
                }
            }
            Slice::Index(asked) => {
                let size = shape[axis];
                let index = count_from_either_end(asked, size).ok_or_else(|| {
                    fault!("slice", Index on axis, "index {asked} is out of range for axis {axis} of size {size}")
                })?;
                picks.push(Pick::Index { axis, index });
                axis += 1;
            }
            Slice::Range { start, stop, step } => {
                ensure!(step != 0, "slice", Argument on axis, "the step of axis {axis} is 0");
                let (start, count) = clamp_range(start, stop, step, shape[axis] as isize);
                picks.push(Pick::Range { axis, start, count, stride: step });
                axis += 1;
            }
        }
    }
    Ok(picks)
}

/// The first index and the number of indices.
fn clamp_range(
    start: Option<isize>,
    stop: Option<isize>,
    step: isize,
    size: isize,
) -> (usize, usize) {
    let (low, high) = if step > 0 { (0, size) } else { (-1, size - 1) };
    let clamp = |bound: isize| (if bound < 0 { bound + size } else { bound }).clamp(low, high);
    let (from, to) = if step > 0 { (low, high) } else { (high, low) };
    let (start, stop) = (start.map_or(from, clamp), stop.map_or(to, clamp));
    match (stop - start) * step.signum() {
        ..=0 => (0, 0),
        distance => (start as usize, (distance as usize).div_ceil(step.unsigned_abs())),
    }
}

impl Layout {
    /// Applies a subscript as Python does. Axes past its end are kept whole.
    ///
    /// ```
    /// use restride::{Layout, Slice};
    ///
    /// // x[-1, ::-2]
    /// let row = Layout::c_order([2, 5])?.slice([Slice::Index(-1), Slice::every(-2)])?;
    /// assert!(row.positions().eq([9, 7, 5]));
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn slice(&self, slices: impl AsRef<[Slice]>) -> Result<Self> {
        let mut base = self.base;
        let mut axes = PerAxis::new();
        for pick in resolve_slices(slices.as_ref(), &self.shape)? {
            match pick {
                Pick::NewAxis => axes.push((1, 0)),
                Pick::Index { axis, index } => base = stepped(base, index, self.steps[axis]),
                Pick::Range { axis, start, count, stride } => {
                    base = stepped(base, start, self.steps[axis]);
                    // The product can only wrap where at most one index is kept.
                    axes.push((count, self.steps[axis].wrapping_mul(stride)));
                }
            }
        }
        Self::from_axes("slice", axes, base)
    }
}
