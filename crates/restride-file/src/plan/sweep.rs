//! One copy between two files, block by block.

use restride::{Layout, Options, Plan};

use super::Limits;
use super::side::{Runs, Side};
use crate::error::Result;

/// Runs longer than this are no faster.
const LONG_RUN_BYTES: usize = 1 << 20;
/// Blocks larger than this are no faster, once their runs are long.
const LARGE_BLOCK_BYTES: usize = 4 << 20;

/// A grid of equal blocks over an array that is not empty, cut short at its far edges.
#[derive(Clone, Debug)]
pub(crate) struct Sweep {
    pub(crate) source: Side,
    pub(crate) destination: Side,
    pub(crate) block: Vec<usize>,
    pub(crate) item_size: usize,
}

pub(crate) struct Block {
    pub(crate) corner: Vec<usize>,
    pub(crate) shape: Vec<usize>,
}

/// The transfers in one direction, over a whole sweep.
#[derive(Clone, Copy, Default)]
pub(crate) struct Traffic {
    pub(crate) transfers: u64,
    pub(crate) bytes: u64,
}

impl std::iter::Sum for Traffic {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |sum, part| Self {
            transfers: sum.transfers.saturating_add(part.transfers),
            bytes: sum.bytes.saturating_add(part.bytes),
        })
    }
}

impl Sweep {
    /// A sweep whose reads and writes are both as long as the buffers allow.
    pub(crate) fn new(source: Layout, destination: Layout, limits: &Limits) -> Self {
        let mut sweep = Self::of_single_items(source, destination, limits);
        let long = LONG_RUN_BYTES / limits.item_size;
        loop {
            let mut sides = [&sweep.source, &sweep.destination].map(|side| {
                let runs = side.runs(&sweep.block);
                (runs.count, side.lengthening_axis(&sweep.block).filter(|_| runs.length < long))
            });
            // The side with more transfers has more to gain.
            sides.sort_by_key(|&(count, _)| std::cmp::Reverse(count));
            if !sides.iter().filter_map(|side| side.1).any(|axis| sweep.grow(axis, limits)) {
                break;
            }
        }
        while sweep.block_bytes() < LARGE_BLOCK_BYTES
            && sweep.cut_axis().is_some_and(|axis| sweep.grow(axis, limits))
        {}
        sweep.evened()
    }

    /// A sweep that writes its destination from start to end, as a pipe needs.
    pub(crate) fn in_order(source: Layout, destination: Layout, limits: &Limits) -> Self {
        let mut sweep = Self::of_single_items(source, destination, limits);
        let long = LONG_RUN_BYTES / limits.item_size;
        let has_short_runs = |sweep: &Self| {
            sweep.source.lengthening_axis(&sweep.block).is_some()
                && sweep.source.runs(&sweep.block).length < long
        };
        while (sweep.block_bytes() < LARGE_BLOCK_BYTES || has_short_runs(&sweep))
            && sweep.cut_axis().is_some_and(|axis| sweep.grow(axis, limits))
        {}
        sweep.evened()
    }

    fn of_single_items(source: Layout, destination: Layout, limits: &Limits) -> Self {
        Self {
            block: vec![1; source.rank()],
            source: Side::new(source, limits.max_gap_bytes / limits.item_size),
            destination: Side::new(destination, 0),
            item_size: limits.item_size,
        }
    }

    fn shape(&self) -> &[usize] {
        self.source.layout().shape()
    }

    /// The destination's fastest axis that a block does not span.
    fn cut_axis(&self) -> Option<usize> {
        self.destination.axes().iter().copied().find(|&axis| self.block[axis] < self.shape()[axis])
    }

    /// Doubles the block along `axis`, or as nearly as fits. Returns whether it grew at all.
    fn grow(&mut self, axis: usize, limits: &Limits) -> bool {
        let before = self.block[axis];
        let (mut fits, mut too_long) = (before, self.shape()[axis].min(2 * before) + 1);
        while too_long - fits > 1 {
            self.block[axis] = fits.midpoint(too_long);
            match self.buffer_bytes() <= limits.buffer_bytes {
                true => fits = self.block[axis],
                false => too_long = self.block[axis],
            }
        }
        self.block[axis] = fits;
        fits > before
    }

    /// Shrinks the block as far as it takes no more blocks, so that the last is no sliver.
    fn evened(mut self) -> Self {
        for (extent, size) in self.block.iter_mut().zip(self.source.layout().shape()) {
            *extent = size.div_ceil(size.div_ceil(*extent));
        }
        self
    }

    pub(crate) fn block_bytes(&self) -> usize {
        self.block.iter().product::<usize>() * self.item_size
    }

    /// The bytes of one buffer for `side`.
    pub(crate) fn bytes_of(&self, side: &Side) -> usize {
        side.runs(&self.block).items() * self.item_size
    }

    /// Each side has two buffers, so that one can be copied while the other is in transfer.
    pub(crate) fn buffer_bytes(&self) -> usize {
        (self.bytes_of(&self.source) + self.bytes_of(&self.destination)).saturating_mul(2)
    }

    pub(crate) fn block_count(&self) -> usize {
        self.shape().iter().zip(&self.block).map(|(size, &extent)| size.div_ceil(extent)).product()
    }

    /// The blocks, in the destination's order.
    pub(crate) fn blocks(&self) -> impl Iterator<Item = Block> {
        (0..self.block_count()).map(|mut number| {
            let mut block = Block { corner: vec![0; self.block.len()], shape: self.block.clone() };
            for &axis in self.destination.axes() {
                let (size, extent) = (self.shape()[axis], self.block[axis]);
                block.corner[axis] = number % size.div_ceil(extent) * extent;
                block.shape[axis] = extent.min(size - block.corner[axis]);
                number /= size.div_ceil(extent);
            }
            block
        })
    }

    pub(crate) fn traffic(&self, side: &Side) -> Traffic {
        // Only the few axes that were last grown can end in a short block.
        let mut kinds = vec![(1, Vec::new())];
        for (&size, &extent) in self.shape().iter().zip(&self.block) {
            let along = [(size / extent, extent), (1, size % extent)];
            let along = along.iter().filter(|(_, extent)| *extent > 0);
            let extend = |&(times, extent): &(usize, usize)| {
                kinds
                    .iter()
                    .map(move |(count, shape)| (count * times, [shape, &[extent][..]].concat()))
            };
            kinds = along.flat_map(extend).collect();
        }
        let traffic = |(blocks, shape): (usize, Vec<usize>)| {
            let Runs { count, length } = side.runs(&shape);
            let transfers = (blocks * count) as u64;
            Traffic { transfers, bytes: transfers.saturating_mul((length * self.item_size) as u64) }
        };
        kinds.into_iter().map(traffic).sum()
    }

    /// The copy of one block from the source's buffer to the destination's.
    pub(crate) fn copy(&self, block: &[usize], options: Options) -> Result<Plan> {
        let (from, to) = (self.source.in_buffer(block)?, self.destination.in_buffer(block)?);
        Ok(Plan::new(&from, &to, self.item_size, options)?)
    }
}
