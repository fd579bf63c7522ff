//! A pass that repeats each index of one source by a count.
//!
//! A program would take the indices that the counts stand for. This needs no list of them, which
//! makes it several times as fast on short items. The source is read in C order as a sequence of
//! *slabs*, each being all that one index of the repeated axis holds, and every slab is written as
//! often as its count says.

use super::copy::{CopyPass, Nest};
use super::options::Options;
use super::threads::thread_count;
use crate::chain::IndexList;
use crate::error::Result;
use crate::kernel::Loop;
use crate::layout::{Axis, Layout, PerAxis, merge_axes, take_innermost};
use crate::trace::{Kind, Map, Node, NodeId};

/// A slab this wide is worth a copy of its own, which a program gives it.
const WIDE_BYTES: usize = 16 << 10;

pub(crate) struct RepeatPass {
    pub counts: IndexList,
    pub buffer: usize,
    pub source: Slabs,
    pub result: Slabs,
    pub threads: usize,
    /// For the copies to and from stages.
    pub options: Options,
}

impl RepeatPass {
    /// The pass that writes all of `root` under `destination`, if that is a repeat of a source and
    /// both sides are boxes of slabs.
    pub fn of(
        nodes: &[Node],
        root: NodeId,
        destination: &Layout,
        options: Options,
    ) -> Option<Self> {
        let Node {
            kind: Kind::Along { input, axis, map: Map::Repeat(counts), .. }, item_size, ..
        } = &nodes[root]
        else {
            return None;
        };
        let Kind::Source(items) = &nodes[*input].kind else { return None };
        let (buffer, base) = items.starts[0];
        let source = Slabs::new(items.digits.clone(), base, axis.inner, *item_size)?;
        Self::new(counts, (buffer, source), destination, options)
    }

    /// The pass that repeats `source`, which is in the buffer with that number, under `destination`.
    #[inline]
    pub fn new(
        counts: &IndexList,
        (buffer, source): (usize, Slabs),
        destination: &Layout,
        options: Options,
    ) -> Option<Self> {
        let (items, base) = (source.width / source.item_size, destination.base() as isize);
        let result = Slabs::new(merge_axes(destination.axes()), base, items, source.item_size)?;
        // Of a dense source, only the slabs that are wanted are read, but every count is.
        let read = source.count().saturating_mul(if source.is_dense() {
            size_of::<usize>()
        } else {
            source.width
        });
        let threads = thread_count(read.saturating_add(result.count() * result.width), options)
            .min(source.count());
        let (counts, options) = (counts.clone(), options.threads(1).streaming(false).for_one_run());
        Some(Self { counts, buffer, source, result, threads, options })
    }
}

/// One side of a repeat. Everything counts bytes.
pub(crate) struct Slabs {
    /// The axes along which slabs follow one another, and those within one.
    outer: PerAxis<Axis>,
    inner: PerAxis<Axis>,
    base: isize,
    item_size: usize,
    pub width: usize,
}

impl Slabs {
    /// The items along some axes, as narrow slabs of `items` each.
    #[inline]
    pub fn new(
        mut outer: PerAxis<Axis>,
        base: isize,
        items: usize,
        item_size: usize,
    ) -> Option<Self> {
        let (mut inner, width) = (PerAxis::new(), items.saturating_mul(item_size));
        let fits =
            width < WIDE_BYTES && take_innermost(&mut outer, items, |axis| inner.insert(0, axis));
        fits.then_some(Self { outer, inner, base, item_size, width })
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

    /// The copy to a dense array, or with `inward` from one, of slabs from number `first`: as many
    /// as make one box, up to `most`. Also gives their number, which is at least 1.
    pub fn copy_box(
        &self,
        first: usize,
        most: usize,
        inward: bool,
        options: Options,
    ) -> Result<(CopyPass, usize)> {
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
        Ok((CopyPass::new(nest, options)?, taken))
    }
}
