//! A permutation of axes, and the boxes that it is cut into.

use std::ops::Range;

use crate::layout::{Layout, MAX_RANK};

/// A dense array of bytes, and the order that its axes are to have.
///
/// The last axis runs along the bytes of a *run*: an item, with any trailing axes that stay where
/// they are. The other axes have two indices or more, and no two of them could be merged.
#[derive(Clone, Debug)]
pub(super) struct Permutation {
    /// The size of each axis, the slowest first.
    pub sizes: Vec<usize>,
    /// Axis `k` of the result is axis `axes[k]`.
    pub axes: Vec<usize>,
}

impl Permutation {
    /// What puts in C order a layout that is dense in some order of its axes.
    pub fn new(layout: &Layout, item_size: usize) -> Self {
        if layout.is_empty() || item_size == 0 {
            return Self { sizes: vec![0], axes: vec![0] };
        }
        let steps = layout.steps().iter().map(|&step| step as usize * item_size);
        let long = layout.shape().iter().copied().zip(steps).filter(|axis| axis.0 > 1);
        let mut merged: Vec<(usize, usize)> = Vec::new();
        for (size, step) in long.chain([(item_size, 1)]) {
            match merged.last_mut() {
                Some(outer) if outer.1 == size * step => *outer = (outer.0 * size, step),
                _ => merged.push((size, step)),
            }
        }
        // The sort is stable, so the bytes of a run stay last even if they share a step of 1.
        let mut by_step = Vec::from_iter(0..merged.len());
        by_step.sort_by_key(|&axis| std::cmp::Reverse(merged[axis].1));
        let mut axes = vec![0; merged.len()];
        for (place, &axis) in by_step.iter().enumerate() {
            axes[axis] = place;
        }
        Self { sizes: by_step.iter().map(|&axis| merged[axis].0).collect(), axes }
    }

    pub fn bytes(&self) -> usize {
        self.sizes.iter().product()
    }

    pub fn run_bytes(&self) -> usize {
        self.sizes[self.sizes.len() - 1]
    }

    /// The axes in the order that they have now.
    pub fn present_order(&self) -> Vec<usize> {
        Vec::from_iter(0..self.sizes.len())
    }

    /// The permutation of one *subarray*: all that follows the first axis if that stays first, and
    /// otherwise the whole array.
    pub fn subarray(&self) -> Self {
        let skipped = usize::from(self.axes[0] == 0);
        let axes = self.axes[skipped..].iter().map(|axis| axis - skipped).collect();
        Self { sizes: self.sizes[skipped..].into(), axes }
    }
}

/// The step of each axis of a dense box of this shape, whose axes lie in `order`, the slowest
/// first.
pub(super) fn dense_steps(
    shape: &[usize],
    order: impl DoubleEndedIterator<Item = usize>,
) -> Vec<isize> {
    let (mut steps, mut inside) = (vec![0; shape.len()], 1);
    for axis in order.rev() {
        steps[axis] = inside as isize;
        inside *= shape[axis];
    }
    steps
}

/// A dense array, cut into boxes that are contiguous in memory and numbered in its order.
///
/// A box has one index of each axis before the cut one, a range of that, and all of those after it.
/// The last box of each row may be *short*.
#[derive(Clone, Debug)]
pub(super) struct Cut {
    sizes: Vec<usize>,
    /// The axes as they lie in memory, the slowest first.
    order: Vec<usize>,
    /// The place of the cut axis in `order`.
    depth: usize,
    /// The indices of the cut axis in a box that is not short.
    pub step: usize,
    /// The bytes for each index of the cut axis.
    inner_bytes: usize,
}

impl Cut {
    /// Boxes of at most `most_bytes`, and as nearly equal as can be.
    pub fn new(sizes: &[usize], order: &[usize], most_bytes: usize) -> Self {
        let (mut depth, mut inner_bytes) = (order.len() - 1, 1);
        while depth > 0 && inner_bytes * sizes[order[depth]] <= most_bytes {
            inner_bytes *= sizes[order[depth]];
            depth -= 1;
        }
        let size = sizes[order[depth]];
        let step = size.div_ceil(size.div_ceil(most_bytes / inner_bytes));
        Self { sizes: sizes.into(), order: order.into(), depth, step, inner_bytes }
    }

    /// Where both cut one axis, makes one step divide the other. Every slab of one shape then
    /// has parcels of the same shapes, and so the same plans.
    pub fn align_with(&mut self, other: &mut Self) {
        if self.axis() == other.axis() {
            let least = self.step.min(other.step);
            self.step -= self.step % least;
            other.step -= other.step % least;
        }
    }

    pub fn axis(&self) -> usize {
        self.order[self.depth]
    }

    fn row_len(&self) -> usize {
        self.sizes[self.axis()].div_ceil(self.step)
    }

    pub fn count(&self) -> usize {
        self.order[..self.depth].iter().map(|&axis| self.sizes[axis]).product::<usize>()
            * self.row_len()
    }

    pub fn largest_bytes(&self) -> usize {
        self.step * self.inner_bytes
    }

    /// The indices of the cut axis in a box.
    fn range(&self, number: usize) -> Range<usize> {
        let start = number % self.row_len() * self.step;
        start..(start + self.step).min(self.sizes[self.axis()])
    }

    pub fn bytes(&self, number: usize) -> Range<usize> {
        let (range, row) = (self.range(number), number / self.row_len());
        let start = (row * self.sizes[self.axis()] + range.start) * self.inner_bytes;
        start..start + range.len() * self.inner_bytes
    }

    /// The shapes of the first box and of the last, which are the only two.
    pub fn shapes(&self) -> [Vec<usize>; 2] {
        [0, self.count() - 1].map(|number| {
            let mut shape = self.sizes.clone();
            self.order[..self.depth].iter().for_each(|&axis| shape[axis] = 1);
            shape[self.axis()] = self.range(number).len();
            shape
        })
    }

    /// Which of [`Cut::shapes`] a box has.
    pub fn shape_number(&self, number: usize) -> usize {
        usize::from(self.range(number).len() < self.step)
    }

    /// Gives the slab and the bytes of each parcel of a chunk, in the result's order. It allocates
    /// nothing.
    pub fn parcels(&self, chunk: usize, slabs: &Self, visit: &mut impl FnMut(usize, usize)) {
        let mut ranges = [const { 0..0 }; MAX_RANK];
        ranges.iter_mut().zip(&self.sizes).for_each(|(range, &size)| *range = 0..size);
        ranges[self.axis()] = self.range(chunk);
        let mut row = chunk / self.row_len();
        for &axis in self.order[..self.depth].iter().rev() {
            let index = row % self.sizes[axis];
            (ranges[axis], row) = (index..index + 1, row / self.sizes[axis]);
        }
        let inner = slabs.order[slabs.depth + 1..].iter().map(|&axis| ranges[axis].len()).product();
        slabs.overlaps(&ranges, inner, (0, 0), visit);
    }

    /// Visits the boxes that meet `ranges`, among those whose first `depth` indices make this
    /// `row`.
    fn overlaps(
        &self,
        ranges: &[Range<usize>],
        inner_bytes: usize,
        (depth, row): (usize, usize),
        visit: &mut impl FnMut(usize, usize),
    ) {
        let axis = self.order[depth];
        let range = ranges[axis].clone();
        if depth < self.depth {
            for index in range {
                self.overlaps(
                    ranges,
                    inner_bytes,
                    (depth + 1, row * self.sizes[axis] + index),
                    visit,
                );
            }
            return;
        }
        let first = row * self.row_len();
        for nth in range.start / self.step..range.end.div_ceil(self.step) {
            let shared = range.end.min((nth + 1) * self.step) - range.start.max(nth * self.step);
            visit(first + nth, shared * inner_bytes);
        }
    }
}
