//! What every format offers: reading a box, writing a box, and saying which boxes are cheap.
//!
//! A *box* is a range of indices on each axis. A *selection* may also skip indices, and have several
//! ranges on an axis. A format is *flat* if its items lie in a file as one layout, and then it needs
//! no code here at all. Any other is a [`Source`] or a [`Sink`].

mod block_files;
mod cells;
mod chunks;
mod grid;
mod runs;

use std::ops::Range;
use std::sync::Arc;

use restride::{AxisNeed, Layout, Options, Plan};

use crate::codec::Workspace;
use crate::error::Result;
use crate::io::Region;
use crate::progress::Watch;
pub(crate) use block_files::BlockFiles;
pub(crate) use cells::{Cells, Storage};
pub(crate) use chunks::{Chunks, Segment, segments};
pub(crate) use grid::{Grid, combinations, whole};
pub(crate) use runs::Runs;

/// Which boxes of an array are cheap. It is all that the planner knows of a format.
#[derive(Clone, Debug)]
pub(crate) enum Grain {
    /// Where the items lie in a file, in bytes.
    Flat(Layout),
    Chunks(Chunks),
}

/// An array that is not flat, to be read.
pub(crate) trait Source: Send + Sync {
    /// Fills `buffer` with the selection, in C order, on one thread for each workspace.
    fn read(
        &self,
        selection: &[AxisNeed],
        buffer: &mut [u8],
        workspaces: &mut [Workspace],
        watch: &mut Watch<'_>,
    ) -> Result<()>;

    /// The bytes that all its chunks take, if that can be found out.
    fn stored_bytes(&self) -> Result<Option<u64>> {
        Ok(None)
    }
}

/// An array that is not flat, to be written.
pub(crate) trait Sink: Sync {
    /// Stores a box whose items are in C order in `buffer`. Each item is written once, and a box is
    /// made of whole chunks unless they are divisible.
    fn write(
        &self,
        ranges: &[Range<usize>],
        buffer: &[u8],
        workspaces: &mut [Workspace],
        watch: &mut Watch<'_>,
    ) -> Result<()>;
}

/// What a pass reads.
#[derive(Clone)]
pub(crate) enum Reader {
    Flat(Region),
    /// Stands for a flat file.
    Blocks(BlockFiles),
    Chunks(Arc<dyn Source>),
}

/// What a pass writes.
#[derive(Clone, Copy)]
pub(crate) enum Writer<'a> {
    Flat(&'a Region),
    /// Takes only a pass that writes in order.
    Stream(&'a crate::io::Stream),
    Chunks(&'a dyn Sink),
}

/// Fills the array of the given number, through the writer that a format gives it.
pub(crate) type Fill<'a> = &'a mut dyn FnMut(usize, Writer<'_>, &mut Watch<'_>) -> Result<()>;

pub(crate) fn shape_of(ranges: &[Range<usize>]) -> Vec<usize> {
    ranges.iter().map(Range::len).collect()
}

pub(crate) fn selection_of(ranges: &[Range<usize>]) -> Vec<AxisNeed> {
    ranges.iter().map(|range| AxisNeed { ranges: vec![range.clone()], step: 1 }).collect()
}

pub(crate) fn indices(need: &AxisNeed) -> impl Iterator<Item = usize> {
    need.ranges.iter().flat_map(|range| range.clone().step_by(need.step))
}

/// The last index of one of a need's ranges.
fn last_of(range: &Range<usize>, step: usize) -> usize {
    range.start + (range.len() - 1) / step * step
}

/// Joins each range to the one before if `is_near(its last index, the next)`. If their steps do not
/// line up, all indices between are taken.
fn join_ranges(need: &mut AxisNeed, is_near: impl Fn(usize, usize) -> bool) {
    let step = need.step;
    let is_out_of_step = |pair: &[Range<usize>]| {
        is_near(last_of(&pair[0], step), pair[1].start)
            && !(pair[1].start - pair[0].start).is_multiple_of(step)
    };
    if need.ranges.windows(2).any(is_out_of_step) {
        need.step = 1;
    }
    need.ranges.iter_mut().for_each(|range| range.end = last_of(range, step) + 1);
    need.ranges.dedup_by(|next, kept| {
        let joins = is_near(kept.end - 1, next.start);
        if joins {
            kept.end = next.end;
        }
        joins
    });
}

/// The part of `layout` that has `count` indices from `start`, `step` apart, on each axis.
pub(crate) fn window(
    layout: &Layout,
    axes: impl Iterator<Item = (usize, usize, usize)>,
) -> Result<Layout> {
    let (mut corner, mut shape, mut steps) = (Vec::new(), Vec::new(), Vec::new());
    for ((start, count, step), &old) in axes.zip(layout.steps()) {
        corner.push(start);
        shape.push(count);
        steps.push(if count > 1 { old * step as isize } else { old });
    }
    Ok(Layout::new(shape, steps, layout.position(corner)?)?)
}

/// Copies items between two buffers, on this thread. The layouts count items.
pub(crate) fn copy(
    (source, from): (&[u8], &Layout),
    (destination, to): (&mut [u8], &Layout),
    item_size: usize,
) -> Result<()> {
    Ok(Plan::new(from, to, item_size, Options::new().threads(1))?.run_bytes(source, destination)?)
}
