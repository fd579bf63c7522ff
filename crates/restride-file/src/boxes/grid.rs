//! Cutting an array into equal blocks.

use std::ops::Range;

/// Equal blocks over an array that is not empty, cut short at its edges.
#[derive(Clone, Debug)]
pub(crate) struct Grid {
    pub(crate) shape: Vec<usize>,
    pub(crate) block: Vec<usize>,
    /// How far the first block starts before the array, on each axis. It is less than the block.
    pub(crate) shift: Vec<usize>,
}

impl Grid {
    pub(crate) fn new(shape: &[usize], block: &[usize]) -> Self {
        Self { shape: shape.to_vec(), block: block.to_vec(), shift: vec![0; shape.len()] }
    }

    pub(crate) fn count_along(&self, axis: usize) -> usize {
        (self.shape[axis] + self.shift[axis]).div_ceil(self.block[axis])
    }

    pub(crate) fn counts(&self) -> Vec<usize> {
        (0..self.shape.len()).map(|axis| self.count_along(axis)).collect()
    }

    pub(crate) fn count(&self) -> usize {
        self.counts().iter().product()
    }

    /// The indices of the block at `place` along `axis`.
    pub(crate) fn range(&self, axis: usize, place: usize) -> Range<usize> {
        let edge = |place: usize| {
            place
                .saturating_mul(self.block[axis])
                .saturating_sub(self.shift[axis])
                .min(self.shape[axis])
        };
        edge(place)..edge(place + 1)
    }

    /// The block that holds `index` along `axis`.
    pub(crate) fn range_at(&self, axis: usize, index: usize) -> Range<usize> {
        self.range(axis, (index + self.shift[axis]) / self.block[axis])
    }

    pub(crate) fn ranges(&self, places: &[usize]) -> Vec<Range<usize>> {
        places.iter().enumerate().map(|(axis, &place)| self.range(axis, place)).collect()
    }

    /// The block that holds the item at `index`.
    pub(crate) fn block_at(&self, index: impl Iterator<Item = usize>) -> Vec<Range<usize>> {
        index.enumerate().map(|(axis, index)| self.range_at(axis, index)).collect()
    }

    /// The blocks, in C order.
    pub(crate) fn blocks(&self) -> impl Iterator<Item = Vec<Range<usize>>> + Send {
        self.blocks_within(whole(&self.shape))
    }

    /// The blocks that reach into the box `part`, each cut down to it, in C order.
    pub(crate) fn blocks_within(
        &self,
        part: Vec<Range<usize>>,
    ) -> impl Iterator<Item = Vec<Range<usize>>> + Send {
        combinations(self.places_within(&part)).map(move |places| {
            let cut = |(block, part): (Range<usize>, &Range<usize>)| {
                block.start.max(part.start)..block.end.min(part.end)
            };
            self.ranges(&places).into_iter().zip(&part).map(cut).collect()
        })
    }

    /// On each axis, the places of the blocks that reach into the box `part`.
    pub(crate) fn places_within(&self, part: &[Range<usize>]) -> Vec<Range<usize>> {
        let along = |((range, block), shift): ((&Range<usize>, &usize), &usize)| {
            (range.start + shift) / block..(range.end + shift).div_ceil(*block)
        };
        part.iter().zip(&self.block).zip(&self.shift).map(along).collect()
    }
}

/// The box of all the items of an array.
pub(crate) fn whole(shape: &[usize]) -> Vec<Range<usize>> {
    shape.iter().map(|&size| 0..size).collect()
}

/// Every index tuple within `ranges`, in C order.
pub(crate) fn combinations(ranges: Vec<Range<usize>>) -> impl Iterator<Item = Vec<usize>> + Send {
    let count = ranges.iter().fold(1_usize, |count, range| count.saturating_mul(range.len()));
    (0..count).map(move |mut number| {
        let mut tuple = vec![0; ranges.len()];
        for (index, range) in tuple.iter_mut().zip(&ranges).rev() {
            *index = range.start + number % range.len();
            number /= range.len();
        }
        tuple
    })
}
