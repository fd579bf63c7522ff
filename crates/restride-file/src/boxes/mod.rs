//! What every format offers: reading a box, writing a box, and saying which boxes are cheap.
//!
//! A *box* is a range of indices on each axis. A *selection* may also skip indices, and have several
//! ranges on an axis. A format is *flat* if its items lie in a file as one layout, and then it needs
//! no code here at all. Any other is a [`Source`] or a [`Sink`].

mod block_files;
mod cells;
mod chunks;
mod copying;
mod ends;
mod grid;
mod runs;
mod selection;
mod slabs;

use std::ops::Range;

use restride::Layout;
use restride::internal::AxisNeed;

use crate::codec::Workspace;
use crate::error::Result;
use crate::progress::Watch;
pub(crate) use block_files::BlockFiles;
pub(crate) use cells::{Cells, Storage};
pub(crate) use chunks::{Chunks, Segment, segments};
pub(crate) use copying::{copy, window};
pub(crate) use ends::{Fill, Reader, Shifted, Writer};
pub(crate) use grid::{Grid, combinations, whole};
pub(crate) use runs::Runs;
pub(crate) use selection::selection_of;
pub(crate) use slabs::Slabs;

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

pub(crate) fn shape_of(ranges: &[Range<usize>]) -> Vec<usize> {
    ranges.iter().map(Range::len).collect()
}
