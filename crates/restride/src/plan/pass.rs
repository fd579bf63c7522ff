//! One pass over the data: a nest, and the way it is run.

use std::fmt;
use std::ops::Range;

use super::blocks::{Traffic, schedule};
use super::locality::MAX_CROWDING;
use super::nest::Nest;
use super::options::Stress;
use super::strategy::{Machine, choose, piece_kernel};
use super::{Kernel, Options};
use crate::error::Result;
use crate::kernel::{Backend, Mover, Output, Schedule, Workspace, run_blocks, run_loops};

/// With no more units than this, plain loops finish before a schedule could be built.
const SMALL_UNITS: usize = 4096;
/// From this size on, even a few long units are worth a schedule.
const SMALL_BYTES: usize = 1 << 20;
/// From here on the source may well be in no cache. Fetching early from one only costs time.
const PREFETCH_BYTES: usize = 6 << 20;
/// From here on the result would push itself out of the last-level cache.
const STREAM_BYTES: usize = 8 << 20;
/// Starting a thread takes as long as copying a good part of this.
const THREAD_BYTES: usize = 4 << 20;

#[derive(Clone, Debug)]
pub(super) struct Pass {
    pub nest: Nest,
    backend: Backend,
    /// A small copy has none.
    pub schedule: Option<Box<Schedule>>,
    pub threads: usize,
}

impl Pass {
    /// The options have been checked.
    #[inline]
    pub fn new(nest: Nest, options: Options) -> Result<Self> {
        let backend = options.backend.unwrap_or_else(Backend::best);
        let mut pass = Self { nest, backend, schedule: None, threads: 1 };
        let (units, unit) = (pass.nest.units(), pass.nest.unit);
        let is_small =
            units <= SMALL_UNITS && units * unit < SMALL_BYTES && options.streaming != Some(true);
        if unit > 0 && (!is_small || options.stress.is_some()) {
            pass.add_schedule(options)?;
        }
        Ok(pass)
    }

    fn add_schedule(&mut self, options: Options) -> Result<()> {
        let (nest, backend, bytes) = (&self.nest, self.backend, self.nest.bytes());
        let can_stream = matches!(backend, Backend::Avx2 | Backend::Avx512);
        let mut traffic = Traffic {
            streams: options.streaming.unwrap_or(can_stream && bytes >= STREAM_BYTES),
            prefetches: bytes.max(nest.source_span().len()) >= PREFETCH_BYTES,
            max_crowding: MAX_CROWDING,
        };
        if let Some(Stress { prefetches, packs, .. }) = options.stress {
            let max_crowding = if packs { 0 } else { usize::MAX };
            traffic = Traffic { prefetches, max_crowding, ..traffic };
        }
        let reads_span = options.load_gaps && !options.by_pages || !nest.source_has_gaps();
        let machine = Machine { backend, reads_span, streams: traffic.streams };
        let strategy = choose(nest, machine, options.stress.and_then(|stress| stress.kernel));
        let schedule = schedule(nest, strategy, backend, traffic);
        let worthwhile = if options.stress.is_some() { usize::MAX } else { bytes / THREAD_BYTES };
        if worthwhile > 1 {
            self.threads = options.max_threads()?.min(worthwhile).min(schedule.block_count());
        }
        self.schedule = Some(Box::new(schedule));
        Ok(())
    }

    pub fn backend(&self) -> Backend {
        self.backend
    }

    pub fn kernel(&self) -> Kernel {
        match self.schedule.as_ref().map(|schedule| &schedule.mover) {
            None | Some(Mover::Pieces) => piece_kernel(self.nest.unit),
            Some(Mover::Shuffle(_)) => Kernel::Shuffle,
            Some(Mover::Transpose(_)) => Kernel::Transpose,
        }
    }

    /// At most `count` ranges of blocks that together are the pass. `count` is at least 1.
    pub fn shares(&self, count: usize) -> impl Iterator<Item = Range<usize>> + use<> {
        let blocks = self.schedule.as_ref().map_or(1, |schedule| schedule.block_count());
        let count = count.min(blocks);
        let start = move |nth: usize| nth * (blocks / count) + nth.min(blocks % count);
        (0..count).map(move |nth| start(nth)..start(nth + 1))
    }

    /// # Safety
    ///
    /// As [`run`](Self::run), for one of the [`shares`](Self::shares).
    pub unsafe fn run_share(&self, blocks: Range<usize>, ends: Ends) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            match &self.schedule {
                Some(schedule) => {
                    run_blocks(schedule, Workspace::new(schedule)?, blocks, ends.from, ends.to)
                }
                None => self.run_small(ends),
            }
        }
        Ok(())
    }

    /// It fails only before it writes.
    ///
    /// # Safety
    ///
    /// As [`Plan::run_raw`](super::Plan::run_raw), and no byte that may be read is written.
    #[inline]
    pub unsafe fn run(&self, ends: Ends) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            match &self.schedule {
                None => self.run_small(ends),
                Some(schedule) if self.threads == 1 => {
                    self.run_share(0..schedule.block_count(), ends)?
                }
                Some(schedule) => self.run_threads(schedule, ends)?,
            }
        }
        Ok(())
    }

    #[inline]
    unsafe fn run_small(&self, Ends { from, to }: Ends) {
        let Nest { ref loops, unit, source_start, destination_start } = self.nest;
        let (from, to) =
            (from.wrapping_offset(source_start), to.wrapping_offset(destination_start));
        if unit > 0 {
            // SAFETY: the caller's promise, and the back end was checked.
            unsafe { run_loops(self.backend, loops, unit, from, to) };
        }
    }
}

/// Position 0 of the source and of the destination.
#[derive(Clone, Copy, Debug)]
pub(super) struct Ends {
    pub from: *const u8,
    pub to: *mut u8,
}

// SAFETY: they are only addresses. Whoever runs a share on them vouches for the memory.
unsafe impl Send for Ends {}
// SAFETY: as above.
unsafe impl Sync for Ends {}

impl fmt::Display for Pass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "kernel: {} ({})", self.kernel(), self.backend)?;
        write!(f, "loops:")?;
        for axis in self.nest.loops.iter().rev() {
            write!(f, " {} ({:+}, {:+}) x", axis.len, axis.source, axis.destination)?;
        }
        writeln!(f, " {} B", self.nest.unit)?;
        if let Some(schedule) = &self.schedule {
            let Schedule { extent, cell_bytes, output, .. } = **schedule;
            let width = extent.columns * extent.cells * cell_bytes;
            let packed = if schedule.packs { ", packed" } else { "" };
            writeln!(
                f,
                "blocks: {} of {} x {width} B{packed}",
                schedule.block_count(),
                extent.rows
            )?;
            let streams = matches!(output, Output::Staged { streams: true, .. });
            writeln!(f, "stores: {}", if streams { "streaming" } else { "cached" })?;
        }
        write!(f, "threads: {}", self.threads)
    }
}
