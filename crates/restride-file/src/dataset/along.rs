//! A change of the indices along one axis, and how operations are made of those.

use restride::internal::resolve_axis;
use restride::{Chain, Dtype, IndexList, Layout, Operation, PadMode, Slice};

use crate::error::Result;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Along {
    /// A range, or an index, which removes the axis.
    Slice(Slice),
    Roll(isize),
    Take(IndexList),
    Repeat(IndexList),
    Tile(usize),
    Stretch(usize),
    Rebin(usize),
    Pad((usize, usize), PadMode),
}

const ALL: Slice = Slice::every(1);

impl Along {
    pub(super) const FLIP: Self = Self::Slice(Slice::every(-1));

    /// The simplest change that picks these `indices` of an axis, which is the one that plans best.
    pub(super) fn picking(indices: &[usize], size: usize) -> Self {
        let signed = || indices.iter().map(|&index| index as isize);
        let (first, count) = (signed().next().unwrap_or(0), indices.len() as isize);
        let step = signed().nth(1).map_or(1, |second| second - first);
        if step == 1 && indices.iter().copied().eq(0..size) {
            Self::Slice(ALL)
        } else if step != 0 && signed().eq((0..count).map(|nth| first + nth * step)) {
            let stop = Some(first + count * step).filter(|&stop| stop >= 0);
            Self::Slice(Slice::Range { start: Some(first), stop, step })
        } else if signed().eq((first..size as isize).chain(0..first)) {
            Self::Roll(-first)
        } else {
            Self::Take(signed().collect())
        }
    }

    /// Whether it leaves an axis of this size as it is, by the look of it.
    pub(super) fn is_nothing(&self, size: usize) -> bool {
        matches!(self, Self::Slice(ALL) | Self::Roll(0) | Self::Pad((0, 0), _))
            || matches!(self, Self::Tile(1) | Self::Stretch(1))
            || *self == Self::Rebin(size)
    }

    /// Whether it makes places that the source does not have.
    pub(super) fn adds_places(&self) -> Option<(usize, usize)> {
        if let Self::Pad(widths, PadMode::Constant) = self { Some(*widths) } else { None }
    }

    /// The size that an axis gets, unless it is removed.
    pub(super) fn resized(&self, size: usize) -> Result<Option<usize>> {
        let mut chain = Chain::dense([size], Dtype::opaque(1))?;
        for operation in operations(&[size], &[(0, self)], &[]) {
            chain = chain.then(operation)?;
        }
        Ok(chain.shape().first().copied())
    }
}

/// The fewest operations that make these changes, each to an axis of its own, to an array of `shape`.
/// A constant border holds `constant`.
pub(super) fn operations(
    shape: &[usize],
    changes: &[(usize, &Along)],
    constant: &[u8],
) -> Vec<Operation> {
    let (rank, mut result, mut slices) = (shape.len(), Vec::new(), None);
    let (mut tiles, mut stretches, mut bins, mut borders) = (None, None, None, None);
    for &(axis, along) in changes {
        let number = Some(axis as isize);
        match *along {
            Along::Slice(slice) => slices.get_or_insert(vec![ALL; rank])[axis] = slice,
            Along::Tile(count) => tiles.get_or_insert(vec![1; rank])[axis] = count,
            Along::Stretch(factor) => stretches.get_or_insert(vec![1; rank])[axis] = factor,
            Along::Rebin(size) => bins.get_or_insert(shape.to_vec())[axis] = size,
            Along::Pad(widths, mode) => {
                borders.get_or_insert((vec![(0, 0); rank], mode)).0[axis] = widths;
            }
            Along::Roll(shift) => {
                result
                    .push(Operation::Roll { shifts: vec![shift], axes: Some(vec![axis as isize]) });
            }
            Along::Take(ref indices) => {
                result.push(Operation::Take { indices: indices.clone(), axis: number });
            }
            Along::Repeat(ref counts) => {
                result.push(Operation::Repeat { counts: counts.clone(), axis: number });
            }
        }
    }
    let pad = |(widths, mode)| Operation::Pad { widths, mode, value: constant.to_vec() };
    let merged = [bins.map(Operation::Rebin), tiles.map(Operation::Tile), borders.map(pad)];
    // The slices come last, since they may remove axes.
    let last = [stretches.map(Operation::Stretch), slices.map(Operation::Slice)];
    result.into_iter().chain(merged.into_iter().chain(last).flatten()).collect()
}

/// An operation that mixes no axes, as what it does to each.
pub(super) struct Parts {
    /// The axes of size 1 that come first, by their places among all.
    pub(super) new_axes: Vec<usize>,
    /// By the places of the axes once those are there.
    pub(super) changes: Vec<(usize, Along)>,
}

/// `None` if `operation` moves or mixes axes. It has been checked against an array of this `shape`.
pub(super) fn parts_of(operation: &Operation, shape: &[usize]) -> Result<Option<Parts>> {
    let rank = shape.len();
    fn each<T: Copy>(values: &[T], from: usize, make: impl Fn(T) -> Along) -> Vec<(usize, Along)> {
        (from..).zip(values.iter().copied().map(make)).collect()
    }
    let one = |axis: &Option<isize>, along: Along| -> Result<_> {
        let axis = axis.or((rank == 1).then_some(0)).map(|axis| resolve_axis(axis, rank));
        Ok(axis
            .transpose()?
            .map(|axis| Parts { new_axes: Vec::new(), changes: vec![(axis, along)] }))
    };
    let mut new_axes = Vec::new();
    let changes = match operation {
        Operation::Slice(slices) => {
            let takes_one = |slice: &&Slice| !matches!(slice, Slice::NewAxis | Slice::Ellipsis);
            let (mut axis, mut changes) = (0, Vec::new());
            for &slice in slices {
                match slice {
                    Slice::NewAxis => new_axes.push(axis),
                    Slice::Ellipsis => {
                        axis += rank - slices.iter().filter(takes_one).count();
                        continue;
                    }
                    _ => changes.push((axis, Along::Slice(slice))),
                }
                axis += 1;
            }
            changes
        }
        Operation::View(layout) => match ranges_of(layout, shape) {
            Some(ranges) => each(&ranges, 0, Along::Slice),
            None => return Ok(None),
        },
        Operation::Flip(axis) => return one(&Some(*axis), Along::FLIP),
        Operation::Take { indices, axis } => return one(axis, Along::Take(indices.clone())),
        Operation::Repeat { counts, axis } => return one(axis, Along::Repeat(counts.clone())),
        Operation::Roll { shifts, axes } if axes.is_some() || rank == 1 => {
            let (axes, mut totals) = (axes.as_deref().unwrap_or(&[0]), vec![0_isize; rank]);
            let pairs = shifts.iter().cycle().zip(axes.iter().cycle());
            for (&shift, &axis) in pairs.take(shifts.len().max(axes.len())) {
                let total = &mut totals[resolve_axis(axis, rank)?];
                let Some(sum) = total.checked_add(shift) else { return Ok(None) };
                *total = sum;
            }
            each(&totals, 0, Along::Roll)
        }
        Operation::Tile(counts) => {
            new_axes.extend(0..counts.len().saturating_sub(rank));
            each(counts, rank.saturating_sub(counts.len()), Along::Tile)
        }
        Operation::Stretch(factors) => each(factors, 0, Along::Stretch),
        Operation::Rebin(sizes) => each(sizes, 0, Along::Rebin),
        Operation::Pad { widths, mode, .. } => {
            let widths = Vec::from_iter(widths.iter().copied().cycle().take(rank));
            each(&widths, 0, |widths| Along::Pad(widths, *mode))
        }
        _ => return Ok(None),
    };
    Ok(Some(Parts { new_axes, changes }))
}

/// The range along each axis that gives this `view` of an array, if it is just that, as a crop is.
fn ranges_of(view: &Layout, shape: &[usize]) -> Option<Vec<Slice>> {
    let dense =
        Layout::c_order(shape).ok().filter(|it| it.rank() == view.rank() && !view.is_empty())?;
    let range = |axis: usize| {
        let (count, apart) = (view.shape()[axis] as isize, dense.steps()[axis].max(1));
        let start = view.base() as isize / apart % shape[axis] as isize;
        let step = if count > 1 { view.steps()[axis] / apart } else { 1 };
        let stop = Some(start + count * step).filter(|&stop| stop >= 0);
        let is_all = step == 1 && count == shape[axis] as isize;
        if is_all { ALL } else { Slice::Range { start: Some(start), stop, step } }
    };
    let ranges = Vec::from_iter((0..shape.len()).map(range));
    let sliced = dense.slice(&ranges).ok()?;
    let steps_agree =
        |axis: usize| view.shape()[axis] == 1 || sliced.steps()[axis] == view.steps()[axis];
    let is_same = (sliced.shape(), sliced.base()) == (view.shape(), view.base());
    (is_same && (0..shape.len()).all(steps_agree)).then_some(ranges)
}
