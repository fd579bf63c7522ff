//! Writing the result on threads, through a stage on each side that is not dense.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::slice;

use super::counts::{Counts, counts_changed};
use super::expand::{expand, replicate_start};
use super::slabs::Slabs;
use crate::allocate::reserve;
use crate::error::Result;
use crate::plan::Options;
use crate::run::{share_out, thread_count};

/// The most bytes of a strided source that a thread makes dense at a time.
const SOURCE_STAGE_BYTES: usize = 512 << 10;
/// The same for a strided destination, which is written only once its stage is full.
const RESULT_STAGE_BYTES: usize = 128 << 10;
/// A slab this wide is worth a copy of its own, and needs no stage.
const WIDE_BYTES: usize = 16 << 10;
/// Counts may be uneven, so a thread that finishes early takes another share.
const SHARES_PER_THREAD: usize = 4;

/// One run whose result has some bytes.
pub(super) struct Run<'a> {
    pub counts: &'a Counts<'a>,
    /// Position 0 of each side, and its slabs. The source can be read and the result written, as
    /// [`Plan::run_raw`](crate::Plan::run_raw) asks, and the two share no byte.
    pub source: (*const u8, Slabs),
    pub result: (*mut u8, Slabs),
    pub options: Options,
}

// SAFETY: nothing writes the source during the run, and each thread writes slabs of its own.
unsafe impl Sync for Run<'_> {}

impl Run<'_> {
    /// # Safety
    ///
    /// The fields are as they say.
    pub unsafe fn write_all(mut self) -> Result<()> {
        let (slabs, total, width) =
            (self.source.1.count(), self.result.1.count(), self.result.1.width);
        // Of a dense source, only the slabs that are wanted are read, but every count is.
        let read =
            slabs.saturating_mul(if self.source.1.is_dense() { size_of::<usize>() } else { width });
        let threads = thread_count(read.saturating_add(total * width), self.options).min(slabs);
        self.options = self.options.threads(1).streaming(false);
        if threads == 1 {
            return self.write(0..slabs, 0..total);
        }
        let starts = (0..slabs).step_by(slabs.div_ceil(threads * SHARES_PER_THREAD));
        let starts = starts.map(|start| (start, self.counts.written_before(start)));
        let bounds: Vec<_> = starts.chain([(slabs, total)]).collect();
        if !bounds.is_sorted_by_key(|&(_, written)| written) {
            return Err(counts_changed());
        }
        let mut outcomes = vec![Ok(()); threads];
        share_out(&mut outcomes, bounds.len() - 1, |outcome, share| {
            let (start, end) = (bounds[share], bounds[share + 1]);
            if outcome.is_ok() {
                *outcome = self.write(start.0..end.0, start.1..end.1);
            }
        });
        outcomes.into_iter().collect()
    }

    /// Fills these `places` of the result, which no other thread has, from these slabs.
    fn write(&self, mut slabs: Range<usize>, places: Range<usize>) -> Result<()> {
        let (origin, source) = &self.source;
        let (width, is_dense) = (source.width, source.is_dense());
        if width >= WIDE_BYTES && !(is_dense && self.result.1.is_dense()) {
            return self.write_wide(slabs, places);
        }
        let stage_len = if is_dense { 0 } else { slabs.len().min(SOURCE_STAGE_BYTES / width) };
        let mut stage = reserve::<u8>(super::OPERATION, stage_len * width)?;
        let (mut cycle, mut sink) = (self.counts.cycle_from(slabs.start), Sink::new(self, places)?);
        while !slabs.is_empty() {
            let (mut start, mut remaining) =
                (origin.wrapping_offset(source.position(slabs.start)), slabs.len());
            if !is_dense {
                let pass;
                (pass, remaining) =
                    source.copy_box(slabs.start, stage_len.min(remaining), false, self.options)?;
                // SAFETY: the box is some of the source, and the stage has room for its dense copy.
                unsafe { pass.run_once(start, stage.as_mut_ptr())? };
                start = stage.as_ptr();
            }
            slabs.start += remaining;
            // SAFETY: these slabs are dense in the source, or have just been written to the stage.
            let mut from = unsafe { slice::from_raw_parts(start, remaining * width) };
            while remaining > 0 {
                let counts = cycle.take(remaining);
                sink.add(from, counts)?;
                (from, remaining) = (&from[counts.len() * width..], remaining - counts.len());
            }
        }
        sink.flush()?;
        if sink.places.is_empty() { Ok(()) } else { Err(counts_changed()) }
    }

    /// As [`write`](Self::write), slab by slab.
    fn write_wide(&self, slabs: Range<usize>, mut places: Range<usize>) -> Result<()> {
        let ((from, source), (to, result)) = (&self.source, &self.result);
        let first = source.copy_one(result, self.options)?;
        let again = result.copy_one(result, self.options.load_gaps(false))?;
        let mut cycle = self.counts.cycle_from(slabs.start);
        for slab in slabs {
            let mut copy = (&first, from.wrapping_offset(source.position(slab)));
            for _ in 0..cycle.take(1)[0] {
                let to =
                    to.wrapping_offset(result.position(places.next().ok_or_else(counts_changed)?));
                // SAFETY: this writes one of the places, from the source or from the place before.
                unsafe { copy.0.run_once(copy.1, to)? };
                copy = (&again, to);
            }
        }
        if places.is_empty() { Ok(()) } else { Err(counts_changed()) }
    }
}

/// Where the copies of slabs go: straight to a dense result, or else to a stage.
struct Sink<'a> {
    run: &'a Run<'a>,
    /// The places of the result that remain to be written.
    places: Range<usize>,
    /// Has no room if the result is dense.
    stage: Vec<u8>,
    /// The bytes of the stage or of the places that have been filled since the last flush.
    filled: usize,
}

impl<'a> Sink<'a> {
    fn new(run: &'a Run<'a>, places: Range<usize>) -> Result<Self> {
        let result = &run.result.1;
        let slabs =
            if result.is_dense() { 0 } else { places.len().min(RESULT_STAGE_BYTES / result.width) };
        Ok(Self { run, places, stage: reserve(super::OPERATION, slabs * result.width)?, filled: 0 })
    }

    /// What can be filled before the next flush.
    fn room(&mut self) -> &mut [MaybeUninit<u8>] {
        let (origin, result) = &self.run.result;
        let bytes = self.places.len() * result.width;
        let (start, len) = match self.stage.capacity() {
            0 => (
                origin
                    .wrapping_offset(result.position(0))
                    .wrapping_add(self.places.start * result.width),
                bytes,
            ),
            capacity => {
                (self.stage.as_mut_ptr(), bytes.min(capacity / result.width * result.width))
            }
        };
        // SAFETY: these are bytes of the stage, or dense places that only this sink writes. A
        // result with no stage is dense, or has no places left, and then `len` is 0.
        let all = unsafe { slice::from_raw_parts_mut(start.cast(), len) };
        &mut all[self.filled..]
    }

    /// Writes the first slabs of `from` as often as `counts` say.
    fn add(&mut self, mut from: &[u8], mut counts: &[usize]) -> Result<()> {
        let width = self.run.result.1.width;
        loop {
            if let Some(written) = expand(from, width, counts, self.room()) {
                self.filled += written;
                return Ok(());
            }
            // Those that fit go first. The next one's copies then fill the stage, again and again.
            let mut spare = self.room().len() / width;
            let fits =
                |count: &usize| spare.checked_sub(*count).inspect(|&left| spare = left).is_some();
            let fitting = counts.iter().copied().take_while(fits).count();
            self.filled +=
                expand(from, width, &counts[..fitting], self.room()).ok_or_else(counts_changed)?;
            let (slab, mut count) = (&from[fitting * width..][..width], counts[fitting]);
            while count > 0 {
                if self.room().is_empty() {
                    self.flush()?;
                }
                let copies = count.min(self.room().len() / width);
                let room = &mut self.room()[..copies * width];
                room.get_mut(..width).ok_or_else(counts_changed)?.write_copy_of_slice(slab);
                replicate_start(room, width);
                (self.filled, count) = (self.filled + copies * width, count - copies);
            }
            (from, counts) = (&from[(fitting + 1) * width..], &counts[fitting + 1..]);
        }
    }

    fn flush(&mut self) -> Result<()> {
        let (origin, result) = &self.run.result;
        let end = self.places.start + std::mem::take(&mut self.filled) / result.width;
        let mut from = self.stage.as_ptr();
        while self.stage.capacity() > 0 && self.places.start < end {
            let first = self.places.start;
            let (pass, taken) = result.copy_box(first, end - first, true, self.run.options)?;
            // SAFETY: the stage holds these slabs, and their places are this sink's.
            unsafe { pass.run_once(from, origin.wrapping_offset(result.position(first)))? };
            (from, self.places.start) = (from.wrapping_add(taken * result.width), first + taken);
        }
        self.places.start = end;
        Ok(())
    }
}
