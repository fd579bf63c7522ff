//! The two ends of a pass, whatever their format.

use std::ops::Range;
use std::sync::Arc;

use super::{BlockFiles, Sink, Source};
use crate::codec::Workspace;
use crate::error::Result;
use crate::io::{Region, Stream};
use crate::progress::Watch;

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
    Stream(&'a Stream),
    Chunks(&'a dyn Sink),
}

/// Fills the array of the given number, through the writer that a format gives it.
pub(crate) type Fill<'a> = &'a mut dyn FnMut(usize, Writer<'_>, &mut Watch<'_>) -> Result<()>;

/// The box of a sink that starts at `corner`, as a sink of its own.
pub(crate) struct Shifted<'a> {
    pub(crate) sink: &'a dyn Sink,
    pub(crate) corner: &'a [usize],
}

impl Shifted<'_> {
    pub(crate) fn moved(ranges: &[Range<usize>], corner: &[usize]) -> Vec<Range<usize>> {
        ranges.iter().zip(corner).map(|(range, by)| range.start + by..range.end + by).collect()
    }
}

impl Sink for Shifted<'_> {
    fn write(
        &self,
        ranges: &[Range<usize>],
        buffer: &[u8],
        workspaces: &mut [Workspace],
        watch: &mut Watch<'_>,
    ) -> Result<()> {
        self.sink.write(&Self::moved(ranges, self.corner), buffer, workspaces, watch)
    }
}
