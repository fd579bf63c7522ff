//! The two ends of a pass, whatever their format.

use std::sync::Arc;

use super::{BlockFiles, Sink, Source};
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
