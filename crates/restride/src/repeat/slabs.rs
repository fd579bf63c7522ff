//! One side of a repeat, as a sequence of slabs in C order.

use crate::error::Result;
use crate::kernel::Loop;
use crate::layout::{Axis, Layout, PerAxis, merge_axes};
use crate::plan::{Nest, Options};
use crate::run::Pass;

/// Everything counts bytes.
pub(super) struct Slabs {
    /// The axes along which slabs follow one another, and those within one.
    outer: PerAxis<Axis>,
    inner: PerAxis<Axis>,
    base: isize,
    item_size: usize,
    pub width: usize,
}

impl Slabs {
    /// The last `slab_rank` axes of `layout`, which has items, make up a slab.
    pub fn new(layout: &Layout, slab_rank: usize, item_size: usize) -> Self {
        let outer_rank = layout.rank() - slab_rank;
        let inner: PerAxis<_> = layout.axes().skip(outer_rank).collect();
        let width = inner.iter().fold(item_size, |width, (size, _)| width * size);
        let outer = merge_axes(layout.axes().take(outer_rank));
        Self { outer, inner, base: layout.base() as isize, item_size, width }
    }

    pub fn count(&self) -> usize {
        self.outer.iter().map(|(size, _)| size).product()
    }

    pub fn is_dense(&self) -> bool {
        self.against_dense(&self.outer).all(|axis| axis.len == 1 || axis.source == axis.destination)
    }

    /// The position of the first item of slab number `slab`.
    pub fn position(&self, mut slab: usize) -> isize {
        self.outer.iter().rev().fold(self.base, |position, &(size, step)| {
            let index = slab % size;
            slab /= size;
            position + index as isize * step
        })
    }

    /// The loops that copy a box of slabs with these `outer` axes to a dense array.
    fn against_dense<'a>(&'a self, outer: &'a [Axis]) -> impl Iterator<Item = Loop> {
        outer.iter().chain(&self.inner).rev().scan(self.item_size, |covered, &(len, source)| {
            let destination = std::mem::replace(covered, *covered * len) as isize;
            Some(Loop { len, source, destination })
        })
    }

    /// The copy of one slab of this side to one of `other`.
    pub fn copy_one(&self, other: &Self, options: Options) -> Result<Pass> {
        let pair =
            |(&(len, source), &(_, destination)): (&Axis, &Axis)| Loop { len, source, destination };
        Pass::new(
            Nest::from_loops(self.inner.iter().zip(&other.inner).map(pair), self.item_size),
            options,
        )
    }

    /// The copy to a dense array, or with `inward` from one, of slabs from number `first`: as many
    /// as make one box, up to `most`. Also gives their number, which is at least 1.
    pub fn copy_box(
        &self,
        first: usize,
        most: usize,
        inward: bool,
        options: Options,
    ) -> Result<(Pass, usize)> {
        let mut outer = self.outer.clone();
        let (mut index, mut fitting, mut taken) = (first, most, 1);
        for (size, _) in outer.iter_mut().rev() {
            let keep = fitting.min(*size - index % *size);
            // The box can only grow along the next axis if it spans this one.
            fitting = if keep == *size { fitting / *size } else { 1 };
            (index, taken, *size) = (index / *size, taken * keep, keep);
        }
        let turn = |axis: Loop| match inward {
            true => Loop { source: axis.destination, destination: axis.source, ..axis },
            false => axis,
        };
        let nest = Nest::from_loops(self.against_dense(&outer).map(turn), self.item_size);
        Ok((Pass::new(nest, options)?, taken))
    }
}
