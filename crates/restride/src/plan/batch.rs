//! A pass that writes a batch of small parts.
//!
//! Each copy is so small that keeping it in a list would take as long as doing it. So they are made,
//! and checked against their buffers, as the pass runs.

use std::ops::Range;

use super::bounds::Span;
use super::copy::{CopyPass, Nest};
use super::options::Options;
use super::threads::thread_count;
use crate::allocate::filled;
use crate::error::Result;
use crate::kernel::Side;
use crate::trace::Batch;

/// Parts differ, so a schedule would seldom serve twice. Up to this many units, plain loops finish
/// before one could be planned.
const UNPLANNED_UNITS: usize = 4096;

pub(crate) struct BatchPass {
    pub batch: Batch,
    pub constant: Vec<u8>,
    pub threads: usize,
    /// The length of each buffer that it may read, and that of its dense result.
    lengths: (Vec<usize>, usize),
    options: Options,
}

impl BatchPass {
    pub fn new(batch: Batch, lengths: (Vec<usize>, usize), options: Options) -> Result<Self> {
        let mut constant = filled(0, batch.item_size)?;
        let value = batch.constant.as_deref().unwrap_or_default();
        constant[..value.len()].copy_from_slice(value);
        let threads = thread_count(lengths.1, options).min(batch.part_count());
        Ok(Self { batch, constant, threads, lengths, options: options.threads(1).streaming(false) })
    }

    /// Visits each copy of these parts in turn, with the buffer that it reads. With none, it reads
    /// the constant.
    #[inline]
    pub fn try_for_copies(
        &self,
        parts: Range<usize>,
        mut visit: impl FnMut(Option<usize>, &CopyPass) -> Result<()>,
    ) -> Result<()> {
        self.batch.try_for_boxes(parts, |buffer, (from, to), loops| {
            let nest = Nest::from_loops(loops.iter().rev().copied(), self.batch.item_size);
            let mut pass = CopyPass::unplanned(nest, self.options);
            let nest = &mut pass.nest;
            if nest.unit == 0 {
                return Ok(());
            }
            nest.source_start += from;
            nest.destination_start += to;
            let readable = buffer.map_or(self.constant.len(), |buffer| self.lengths.0[buffer]);
            Span::of(nest.span(Side::Source)).check(0..readable as isize, "a source")?;
            Span::of(nest.span(Side::Destination))
                .check(0..self.lengths.1 as isize, "a destination")?;
            if nest.units() > UNPLANNED_UNITS {
                pass.plan(self.options)?;
            }
            visit(buffer, &pass)
        })
    }
}
