//! What each operation means, as a map from new indices to old ones. Nothing here uses steps but
//! `position`, and nothing wraps.

use restride::{Layout, MAX_RANK, NestedLayout, Slice};

use crate::dice::{Dice, MAX};

#[derive(Clone, Debug)]
pub enum Operation {
    Crop(usize, usize, usize),
    Subsample(usize, usize),
    Flip(usize),
    SwapIndices(usize, usize, usize),
    FlipIndices(usize, usize),
    Select(Vec<usize>, Vec<usize>),
    Diagonal(usize, usize),
    Chop(usize, usize, usize),
    Permute(Vec<usize>),
    Transpose,
    InsertAxis(usize),
    RemoveAxis(usize),
    Slice(Vec<Slice>),
    Reshape(Vec<usize>),
    Replicate(usize, usize),
    Broadcast(Vec<usize>),
    Windows(usize, usize, usize),
    Tile(Vec<usize>),
    Stretch(Vec<usize>),
    Rebin(Vec<usize>),
}

/// Applies a one-to-one operation to a layout or a view. The caller adds arms for the rest.
macro_rules! apply_one_to_one {
    ($target:expr, $operation:expr, $($other_arms:tt)*) => {{
        use crate::model::Operation::*;
        match $operation.clone() {
            Crop(axis, skip, keep) => $target.crop(axis, skip, keep),
            Subsample(axis, stride) => $target.subsample(axis, stride),
            Flip(axis) => $target.flip(axis),
            SwapIndices(first, second, count) => $target.swap_indices(first, second, count),
            FlipIndices(first, last) => $target.flip_indices(first, last),
            Select(axes, indices) => $target.select(axes, indices),
            Diagonal(along, across) => $target.diagonal(along, across),
            Chop(axis, length, onto) => $target.chop(axis, length, onto),
            Permute(axes) => $target.permute(axes),
            Transpose => Ok($target.transpose()),
            InsertAxis(axis) => $target.insert_axis(axis),
            RemoveAxis(axis) => $target.remove_axis(axis),
            Slice(slices) => $target.slice(slices),
            Reshape(shape) => $target.reshape(shape),
            $($other_arms)*
        }
    }};
}

/// Applies an operation to a layout or a read-only view.
macro_rules! apply {
    ($target:expr, $operation:expr) => {
        crate::model::apply_one_to_one!($target, $operation,
            Replicate(axis, size) => $target.replicate(axis, size),
            Broadcast(shape) => $target.broadcast(shape),
            Windows(axis, length, stride) => $target.windows(axis, length, stride),
            other => unreachable!("{other:?} gives no plain layout"),
        )
    };
}

pub(crate) use {apply, apply_one_to_one};

/// The number of index tuples, which saturates.
pub fn count(shape: &[usize]) -> usize {
    shape.iter().fold(1, |count, &size| count.saturating_mul(size))
}

pub fn flatten(index: &[usize], shape: &[usize]) -> usize {
    index.iter().zip(shape).fold(0, |flat, (at, size)| flat * size + at)
}

pub fn unflatten(mut flat: usize, shape: &[usize]) -> Vec<usize> {
    let mut index = vec![0; shape.len()];
    for (at, size) in index.iter_mut().zip(shape).rev() {
        (*at, flat) = (flat % size, flat / size);
    }
    index
}

/// Every index tuple, in C order.
pub fn indices(shape: &[usize]) -> Vec<Vec<usize>> {
    (0..count(shape)).map(|flat| unflatten(flat, shape)).collect()
}

/// Every index tuple of a small shape. Of a large one: both ends, and each axis's ends and middle.
pub fn samples(shape: &[usize]) -> Vec<Vec<usize>> {
    if count(shape) <= 2000 {
        return indices(shape);
    }
    let mut samples = vec![shape.iter().map(|size| size - 1).collect()];
    for (axis, &size) in shape.iter().enumerate() {
        for at in [0, 1 % size, size / 2, size - 1] {
            samples.push(with(&vec![0; shape.len()], axis, at));
        }
    }
    samples
}

pub fn position(layout: &Layout, index: &[usize]) -> usize {
    assert_eq!(index.len(), layout.rank());
    assert!(index.iter().zip(layout.shape()).all(|(at, size)| at < size));
    let terms = index.iter().zip(layout.steps()).map(|(&at, &step)| at as i128 * step as i128);
    (layout.base() as i128 + terms.sum::<i128>()).try_into().unwrap()
}

pub fn nested_position(layout: &NestedLayout, index: &[usize]) -> usize {
    position(layout.parts(), &unflatten(flatten(index, layout.shape()), layout.parts().shape()))
}

pub fn positions(layout: &Layout) -> Vec<usize> {
    indices(layout.shape()).iter().map(|index| position(layout, index)).collect()
}

/// Whether some steps give these positions, in C order, to `shape`.
pub fn has_steps(positions: &[usize], shape: &[usize]) -> bool {
    let at = |index: &[usize]| positions[flatten(index, shape)] as i128 - positions[0] as i128;
    let step = |axis: usize| at(&with(&vec![0; shape.len()], axis, 1 % shape[axis]));
    indices(shape).iter().all(|index| {
        at(index) == (0..shape.len()).map(|axis| index[axis] as i128 * step(axis)).sum()
    })
}

fn with(values: &[usize], axis: usize, value: usize) -> Vec<usize> {
    let mut values = values.to_vec();
    values[axis] = value;
    values
}

type IndexMap = Box<dyn Fn(&[usize]) -> Vec<usize>>;

pub struct Meaning {
    pub shape: Vec<usize>,
    pub old_index: IndexMap,
}

fn meaning(
    shape: Vec<usize>,
    old_index: impl Fn(&[usize]) -> Vec<usize> + 'static,
) -> Option<Meaning> {
    require(shape.len() <= MAX_RANK && shape.iter().all(|&size| size <= MAX))?;
    Some(Meaning { shape, old_index: Box::new(old_index) })
}

fn require(condition: bool) -> Option<()> {
    condition.then_some(())
}

fn reordered(old: &[usize], axes: Vec<usize>) -> Option<Meaning> {
    let places = (0..old.len()).map(|axis| axes.iter().position(|&named| named == axis));
    let places: Vec<usize> = places.collect::<Option<_>>()?;
    require(axes.len() == old.len())?;
    let shape = axes.iter().map(|&axis| old[axis]).collect();
    meaning(shape, move |new| places.iter().map(|&place| new[place]).collect())
}

/// The first index and the length of Python's `range(size)[start:stop:step]`.
fn python_range(start: Option<isize>, stop: Option<isize>, step: i128, size: i128) -> (i128, i128) {
    let from_start = |bound: isize| bound as i128 + if bound < 0 { size } else { 0 };
    let (start, stop) = (start.map(from_start), stop.map(from_start));
    let (first, last) = match step > 0 {
        true => (start.unwrap_or(0).max(0), stop.unwrap_or(size).min(size) - 1),
        false => (start.unwrap_or(size).min(size - 1), stop.unwrap_or(-1).max(-1) + 1),
    };
    (first, if (last - first) * step < 0 { 0 } else { (last - first) / step + 1 })
}

fn sliced(old: &[usize], mut slices: Vec<Slice>) -> Option<Meaning> {
    let takes_axis = |slice: &&Slice| !matches!(slice, Slice::NewAxis | Slice::Ellipsis);
    let left_over = old.len().checked_sub(slices.iter().filter(takes_axis).count())?;
    let whole = vec![Slice::every(1); left_over];
    match slices.iter().position(|&slice| slice == Slice::Ellipsis) {
        Some(place) => drop(slices.splice(place..=place, whole)),
        None => slices.extend(whole),
    }
    // For each old axis: its first index, and the new axis that moves it, with its step.
    let (mut shape, mut sources) = (vec![], vec![]);
    for slice in slices {
        let size = old.get(sources.len()).map_or(0, |&size| size as i128);
        match slice {
            Slice::NewAxis => shape.push(1),
            Slice::Index(at) => {
                require((-size..size).contains(&(at as i128)))?;
                sources.push(((at as i128).rem_euclid(size), None));
            }
            Slice::Range { start, stop, step } => {
                require(step != 0)?;
                let (first, len) = python_range(start, stop, step as i128, size);
                sources.push((first, Some((shape.len(), step as i128))));
                shape.push(len as usize);
            }
            _ => return None,
        }
    }
    meaning(shape, move |new| {
        let moved = |(axis, step): (usize, i128)| new[axis] as i128 * step;
        sources.iter().map(|&(first, by)| (first + by.map_or(0, moved)) as usize).collect()
    })
}

/// The old axes are the last of the new ones, and `old_at` maps (new index, old size, new size).
fn resized(
    old: Vec<usize>,
    shape: Vec<usize>,
    old_at: fn(usize, usize, usize) -> usize,
) -> Option<Meaning> {
    let added = shape.len().checked_sub(old.len())?;
    meaning(shape.clone(), move |new| {
        let axes = old.iter().zip(&new[added..]).zip(&shape[added..]);
        axes.map(|((&old_size, &at), &size)| old_at(at, old_size, size)).collect()
    })
}

fn nearest(at: usize, old_size: usize, size: usize) -> usize {
    (at as u128 * old_size as u128 / size as u128) as usize
}

fn products(a: &[usize], b: &[usize]) -> Vec<usize> {
    let rank = a.len().max(b.len());
    let padded = |list: &[usize], axis: usize| {
        (axis + list.len()).checked_sub(rank).map_or(1, |nth| list[nth])
    };
    (0..rank).map(|axis| padded(a, axis).saturating_mul(padded(b, axis))).collect()
}

impl Operation {
    /// `None` if the operation must be refused.
    pub fn meaning(&self, old: &[usize]) -> Option<Meaning> {
        let old = old.to_vec();
        let mut axes: Vec<usize> = (0..old.len()).collect();
        match self.clone() {
            Self::Crop(axis, skip, keep) => {
                require(skip.checked_add(keep)? <= *old.get(axis)?)?;
                meaning(with(&old, axis, keep), move |new| with(new, axis, skip + new[axis]))
            }
            Self::Subsample(axis, stride) => {
                require(stride > 0)?;
                let size = old.get(axis)?.checked_sub(1).map_or(0, |last| last / stride + 1);
                meaning(with(&old, axis, size), move |new| with(new, axis, new[axis] * stride))
            }
            Self::Flip(axis) => {
                let size = *old.get(axis)?;
                meaning(old, move |new| with(new, axis, size - 1 - new[axis]))
            }
            Self::SwapIndices(first, second, count) => {
                require(first.max(second).checked_add(count)? <= old.len())?;
                for nth in 0..count {
                    (axes[first + nth], axes[second + nth]) = (second + nth, first + nth);
                }
                require(first == second || first.min(second) + count <= first.max(second))?;
                reordered(&old, axes)
            }
            Self::FlipIndices(first, last) => {
                old.get(first.max(last))?;
                (first..=last).for_each(|axis| axes[axis] = first + last - axis);
                reordered(&old, axes)
            }
            Self::Select(fixed, at) => {
                require(fixed.len() == at.len() && fixed.windows(2).all(|two| two[0] < two[1]))?;
                let mut slices = vec![Slice::every(1); old.len()];
                for (axis, at) in fixed.into_iter().zip(at) {
                    *slices.get_mut(axis)? = Slice::Index(at.try_into().ok()?);
                }
                sliced(&old, slices)
            }
            Self::Diagonal(along, across) => {
                let (length, width) = (*old.get(along)?, *old.get(across)?);
                require(along != across && 0 < length && length <= width)?;
                let shape = with(&old, across, width - length + 1);
                meaning(shape, move |new| with(new, across, new[across] + new[along]))
            }
            Self::Chop(axis, length, onto) => {
                require(axis != onto && *old.get(onto)? == 1)?;
                require(old.get(axis)?.checked_rem(length)? == 0)?;
                let shape = with(&with(&old, onto, old[axis] / length), axis, length);
                meaning(shape, move |new| {
                    with(&with(new, onto, 0), axis, new[axis] + length * new[onto])
                })
            }
            Self::Permute(axes) => reordered(&old, axes),
            Self::Transpose => reordered(&old, axes.into_iter().rev().collect()),
            Self::InsertAxis(axis) => {
                require(axis <= old.len())?;
                sliced(&old, [vec![Slice::every(1); axis], vec![Slice::NewAxis]].concat())
            }
            Self::RemoveAxis(axis) => {
                require(*old.get(axis)? == 1)?;
                Self::Select(vec![axis], vec![0]).meaning(&old)
            }
            Self::Slice(slices) => sliced(&old, slices),
            Self::Reshape(shape) => {
                require(count(&shape) == count(&old) && count(&old) <= MAX)?;
                meaning(shape.clone(), move |new| unflatten(flatten(new, &shape), &old))
            }
            Self::Replicate(axis, size) => {
                require(*old.get(axis)? == 1 && size > 0)?;
                meaning(with(&old, axis, size), move |new| with(new, axis, 0))
            }
            Self::Broadcast(shape) => {
                let mut pairs = old.iter().rev().zip(shape.iter().rev());
                require(pairs.all(|(old, new)| old == new || *old == 1))?;
                resized(old, shape, |at, old_size, _| at % old_size)
            }
            Self::Windows(axis, length, stride) => {
                let windows = old.get(axis)?.checked_sub(length)?.checked_div(stride)? + 1;
                meaning([with(&old, axis, windows), vec![length]].concat(), move |new| {
                    let (inside, outer) = new.split_last().unwrap();
                    with(outer, axis, outer[axis] * stride + inside)
                })
            }
            Self::Tile(counts) => {
                resized(old.clone(), products(&old, &counts), |at, old_size, _| at % old_size)
            }
            Self::Stretch(factors) => {
                require(factors.len() == old.len())?;
                resized(old.clone(), products(&old, &factors), nearest)
            }
            Self::Rebin(shape) => {
                let is_whole = |(&old, &new): (&usize, &usize)| {
                    new == 0 || old > 0 && old.max(new) % old.min(new) == 0
                };
                require(shape.len() == old.len() && old.iter().zip(&shape).all(is_whole))?;
                resized(old, shape, nearest)
            }
        }
    }
}

/// Operations that usually suit the shape, and sometimes do not.
impl Dice {
    pub fn one_to_one_operation(&mut self, shape: &[usize]) -> Operation {
        let rank = shape.len();
        let (axis, other, unit) = (self.axis(rank), self.axis(rank), self.unit_axis(shape));
        let size = shape.get(axis).copied().unwrap_or(0);
        match self.below(14) {
            0 => {
                let skip = self.below(size + 1);
                let keep = size - skip - self.below(2).min(size - skip);
                Operation::Crop(axis, self.mostly(skip), self.mostly(keep))
            }
            1 => Operation::Subsample(axis, self.size(4)),
            2 => Operation::Flip(axis),
            3 => Operation::SwapIndices(axis, other, self.size(2)),
            4 => Operation::FlipIndices(axis, other),
            5 => {
                let axes: Vec<usize> = (0..rank).filter(|_| self.one_in(3)).collect();
                let at: Vec<usize> = axes.iter().map(|&axis| self.below(shape[axis])).collect();
                Operation::Select(self.perturbed(axes), self.perturbed(at))
            }
            6 => Operation::Diagonal(axis, other),
            7 => {
                let length = self.divisor(size);
                Operation::Chop(axis, self.mostly(length), unit)
            }
            8 => self.permutation(rank),
            9 => Operation::Transpose,
            10 => Operation::InsertAxis(self.axis(rank + 1)),
            11 => Operation::RemoveAxis(unit),
            12 => Operation::Slice(self.slices(rank)),
            _ => self.reshaping(shape),
        }
    }

    pub fn operation(&mut self, shape: &[usize]) -> Operation {
        match self.below(16) {
            13 => Operation::Replicate(self.unit_axis(shape), self.size(3)),
            14 => {
                let added = vec![1; self.below(2)];
                let grown = |&size: &usize| if size == 1 { self.size(3) } else { size };
                let wider = added.iter().chain(shape).map(grown).collect();
                Operation::Broadcast(self.perturbed(wider))
            }
            15 => Operation::Windows(self.axis(shape.len()), self.size(3), self.size(3)),
            _ => self.one_to_one_operation(shape),
        }
    }

    pub fn replication(&mut self, shape: &[usize]) -> Operation {
        match self.below(3) {
            0 => {
                let len = self.within(0..=shape.len() + 1);
                Operation::Tile(self.list(len, |dice| dice.size(3)))
            }
            1 => {
                let factors = self.list(shape.len(), |dice| dice.size(4));
                Operation::Stretch(self.perturbed(factors))
            }
            _ => {
                let resized = |&size: &usize| match self.one_in(3) {
                    true => size.saturating_mul(self.size(3)),
                    false => self.divisor(size),
                };
                let shape = shape.iter().map(resized).collect();
                Operation::Rebin(self.perturbed(shape))
            }
        }
    }

    pub fn nested_operation(&mut self, shape: &[usize]) -> Operation {
        match self.below(8) {
            0 => Operation::Flip(self.axis(shape.len())),
            1 => self.permutation(shape.len()),
            2 | 3 => self.reshaping(shape),
            4 | 5 => Operation::Slice(self.slices(shape.len())),
            _ => self.replication(shape),
        }
    }

    fn permutation(&mut self, rank: usize) -> Operation {
        let axes = self.shuffled((0..rank).collect());
        Operation::Permute(self.perturbed(axes))
    }

    fn reshaping(&mut self, shape: &[usize]) -> Operation {
        let rank = self.below(5);
        let shape = self.factors(count(shape), rank);
        Operation::Reshape(self.perturbed(shape))
    }

    fn unit_axis(&mut self, shape: &[usize]) -> usize {
        let axis = self.axis(shape.len());
        let unit = shape.iter().position(|&size| size == 1);
        unit.filter(|_| !self.one_in(5)).unwrap_or(axis)
    }

    fn perturbed(&mut self, mut values: Vec<usize>) -> Vec<usize> {
        match self.below(20) {
            16 => drop(values.pop()),
            17 => values.push(self.size(3)),
            18 => values.reverse(),
            19 => values.iter_mut().take(1).for_each(|value| *value = self.size(3)),
            _ => {}
        }
        values
    }
}
