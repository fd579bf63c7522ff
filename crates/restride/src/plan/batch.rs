//! A pass that writes a batch of small parts, as a list of copies.

use super::bounds::Span;
use super::copy::{CopyPass, Nest};
use super::options::Options;
use super::threads::thread_count;
use crate::allocate::filled;
use crate::error::Result;
use crate::kernel::Side;
use crate::trace::{Batch, BatchCopy};

/// Parts differ, so a schedule would seldom serve twice. Up to this many units, plain loops finish
/// before one could be planned.
const UNPLANNED_UNITS: usize = 4096;

pub(crate) struct BatchPass {
    /// Each copy with the buffer that it reads. With none, it reads the constant.
    pub copies: Vec<(Option<usize>, CopyPass)>,
    /// The place in `copies` at which each part starts, and at which the last one ends.
    pub part_starts: Vec<usize>,
    pub constant: Vec<u8>,
    pub threads: usize,
}

impl BatchPass {
    /// `buffer_bytes` has the length of each buffer. The result is dense, and takes `bytes`.
    pub fn new(
        batch: &Batch,
        buffer_bytes: &[usize],
        bytes: usize,
        options: Options,
    ) -> Result<Self> {
        let mut constant = filled(0, batch.item_size)?;
        let value = batch.constant.as_deref().unwrap_or_default();
        constant[..value.len()].copy_from_slice(value);
        let (mut copies, mut part_starts) =
            (Vec::with_capacity(2 * batch.part_count()), Vec::new());
        let each = options.threads(1).streaming(false);
        batch.try_for_copies(|BatchCopy { part, buffer, from, to, loops }| {
            let mut nest = Nest::from_loops(loops.iter().rev().copied(), batch.item_size);
            if nest.unit == 0 {
                return Ok(());
            }
            nest.source_start += from;
            nest.destination_start += to;
            let readable = buffer.map_or(constant.len(), |buffer| buffer_bytes[buffer]);
            Span::of(nest.span(Side::Source)).check(0..readable as isize, "a source")?;
            Span::of(nest.span(Side::Destination)).check(0..bytes as isize, "a destination")?;
            part_starts.resize(part + 1, copies.len());
            copies.push((
                buffer,
                match nest.units() <= UNPLANNED_UNITS {
                    true => CopyPass::unplanned(nest, each),
                    false => CopyPass::new(nest, each)?,
                },
            ));
            Ok(())
        })?;
        part_starts.push(copies.len());
        let threads = thread_count(bytes, options).min(part_starts.len() - 1);
        Ok(Self { copies, part_starts, constant, threads })
    }
}
