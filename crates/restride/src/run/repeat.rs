//! Running a repeat on threads, through a stage on each side that is not dense.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::slice;

use super::threads::try_share_out;
use crate::allocate::reserve;
use crate::chain::{BLOCK, IndexList};
use crate::error::{Error, Result};
use crate::kernel::{Address, expand, replicate_start};
use crate::plan::{RepeatPass, SHARES_PER_THREAD};
use crate::trace::list_changed;

const OPERATION: &str = "repeat";
/// The most bytes of a strided source that a thread makes dense at a time.
const SOURCE_STAGE_BYTES: usize = 512 << 10;
/// The same for a strided destination, which is written only once its stage is full.
const RESULT_STAGE_BYTES: usize = 128 << 10;

fn counts_changed() -> Error {
    list_changed(OPERATION)
}

impl RepeatPass {
    /// # Safety
    ///
    /// From these addresses of position 0, the source can be read and the result written, as
    /// [`Plan::run_raw`](crate::Plan::run_raw) asks. The two share no byte.
    pub(super) unsafe fn run(&self, from: *const u8, to: *mut u8) -> Result<()> {
        let run = Run { pass: self, from: Address::of(from), to: Address::of(to) };
        let (slabs, total) = (self.source.count(), self.result.count());
        if self.threads == 1 {
            return run.write(0..slabs, 0..total);
        }
        let (len, sum) = (self.counts.len(), self.counts.sums().total);
        let written_before =
            |slab: usize| (slab / len * sum).saturating_add(self.counts.sum_before(slab % len));
        let starts = (0..slabs).step_by(slabs.div_ceil(self.threads * SHARES_PER_THREAD));
        let bounds = Vec::from_iter(
            starts.map(|start| (start, written_before(start))).chain([(slabs, total)]),
        );
        if !bounds.is_sorted_by_key(|&(_, written)| written) {
            return Err(counts_changed());
        }
        try_share_out(self.threads, bounds.len() - 1, |(), share| {
            let (start, end) = (bounds[share], bounds[share + 1]);
            run.write(start.0..end.0, start.1..end.1)
        })
    }
}

/// A pass and its two addresses, which are as [`RepeatPass::run`] asks.
struct Run<'a> {
    pass: &'a RepeatPass,
    from: Address,
    to: Address,
}

impl Run<'_> {
    /// Fills these `places` of the result, which no other thread has, from these slabs.
    fn write(&self, mut slabs: Range<usize>, places: Range<usize>) -> Result<()> {
        let (origin, source) = (self.from.pointer::<u8>().cast_const(), &self.pass.source);
        let (width, is_dense) = (source.width, source.is_dense());
        let stage_len = if is_dense { 0 } else { slabs.len().min(SOURCE_STAGE_BYTES / width) };
        let mut stage = reserve::<u8>(OPERATION, stage_len * width)?;
        let mut sink = Sink::new(self, places)?;
        let mut cycle = Cycle::new(&self.pass.counts, slabs.start);
        while !slabs.is_empty() {
            let (mut start, mut remaining) =
                (origin.wrapping_offset(source.position(slabs.start)), slabs.len());
            if !is_dense {
                let pass;
                (pass, remaining) = source.copy_box(
                    slabs.start,
                    stage_len.min(remaining),
                    false,
                    self.pass.options,
                )?;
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
        let result = &run.pass.result;
        let slabs =
            if result.is_dense() { 0 } else { places.len().min(RESULT_STAGE_BYTES / result.width) };
        Ok(Self { run, places, stage: reserve(OPERATION, slabs * result.width)?, filled: 0 })
    }

    /// What can be filled before the next flush.
    fn room(&mut self) -> &mut [MaybeUninit<u8>] {
        let (origin, result) = (self.run.to.pointer::<u8>(), &self.run.pass.result);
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
        let width = self.run.pass.result.width;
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
        let (origin, result) = (self.run.to.pointer::<u8>(), &self.run.pass.result);
        let end = self.places.start + std::mem::take(&mut self.filled) / result.width;
        let mut from = self.stage.as_ptr();
        while self.stage.capacity() > 0 && self.places.start < end {
            let first = self.places.start;
            let (pass, taken) = result.copy_box(first, end - first, true, self.run.pass.options)?;
            // SAFETY: the stage holds these slabs, and their places are this sink's.
            unsafe { pass.run_once(from, origin.wrapping_offset(result.position(first)))? };
            (from, self.places.start) = (from.wrapping_add(taken * result.width), first + taken);
        }
        self.places.start = end;
        Ok(())
    }
}

/// The count of each slab: the list, over and over. A negative one reads as too large to fit.
struct Cycle<'a> {
    counts: &'a IndexList,
    /// The index of the first count after those in `block`.
    next: usize,
    block: [usize; BLOCK],
    /// How often `block` holds all the counts. Few counts are read once and then kept.
    rounds: usize,
    unused: Range<usize>,
}

impl<'a> Cycle<'a> {
    #[inline(always)]
    fn new(counts: &'a IndexList, slab: usize) -> Self {
        Self { counts, next: slab % counts.len(), block: [0; BLOCK], rounds: 0, unused: 0..0 }
    }

    /// The next counts: at least one, and at most `wanted`.
    fn take(&mut self, wanted: usize) -> &[usize] {
        if self.unused.is_empty() {
            self.unused = 0..self.refill(wanted);
        }
        let start = self.unused.start;
        self.unused.start += wanted.min(self.unused.len());
        &self.block[start..self.unused.start]
    }

    fn refill(&mut self, wanted: usize) -> usize {
        let len = self.counts.len();
        if self.rounds == 0 {
            let taken = BLOCK.min(len - self.next);
            self.counts.read(self.next, bytemuck::cast_slice_mut(&mut self.block[..taken]));
            self.next = (self.next + taken) % len;
            if taken < len {
                return taken;
            }
            self.rounds = 1;
        }
        while self.rounds * len < wanted && (self.rounds + 1) * len <= BLOCK {
            self.block.copy_within(..len, self.rounds * len);
            self.rounds += 1;
        }
        self.rounds * len
    }
}
