//! Writing a dense result: shares for threads, and a stage for a source that is not dense.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::Mutex;
use std::{panic, slice, thread};

use super::counts::counts_changed;
use super::expand::{expand, replicate_start};
use super::{OPERATION, RepeatPlan};
use crate::allocate::reserve;
use crate::error::Result;
use crate::layout::Layout;
use crate::run::Plan;

/// The most bytes of a strided source that a thread makes dense at a time.
const STAGE_BYTES: usize = 512 << 10;

/// The bytes read or written that make another thread worth starting.
const BYTES_PER_THREAD: usize = 2 << 20;

/// Counts may be uneven, so a thread that finishes early takes another share.
const SHARES_PER_THREAD: usize = 4;

/// One run of a plan whose result is dense and has some bytes.
struct Run<'a> {
    plan: &'a RepeatPlan<'a>,
    /// Position 0 of the plan's source, which can be read as [`Plan::run_raw`] asks.
    source: *const u8,
    slab_bytes: usize,
}

// SAFETY: the pointer is only read from, and nothing writes there during the run.
unsafe impl Sync for Run<'_> {}

impl RepeatPlan<'_> {
    /// # Safety
    ///
    /// As [`run_raw`](Self::run_raw). `destination` is the start of a dense result that has some
    /// bytes and is apart from the source.
    pub(super) unsafe fn write_dense(&self, source: *const u8, destination: *mut u8) -> Result<()> {
        let (outer, slab) = self.source.shape().split_at(self.source.rank() - self.slab_rank);
        let slabs = outer.iter().product::<usize>();
        let slab_bytes = slab.iter().product::<usize>() * self.item_size;
        let bytes = self.shape.iter().product::<usize>() * self.item_size;
        // SAFETY: the caller's promise.
        let result = unsafe { slice::from_raw_parts_mut(destination.cast(), bytes) };
        let run = Run { plan: self, source, slab_bytes };
        let threads = match bytes.max(slabs * slab_bytes) / BYTES_PER_THREAD {
            0 | 1 => 1,
            paying => paying.min(slabs).min(self.options.max_threads()?),
        };
        match threads {
            1 => run.write(0..slabs, result),
            _ => run.write_on_threads(slabs, result, threads),
        }
    }
}

impl Run<'_> {
    fn write_on_threads(
        &self,
        slabs: usize,
        mut result: &mut [MaybeUninit<u8>],
        threads: usize,
    ) -> Result<()> {
        let share_len = slabs.div_ceil(threads * SHARES_PER_THREAD);
        let (mut shares, mut end) = (Vec::new(), slabs);
        for start in (0..slabs).step_by(share_len).rev() {
            let before = self.plan.counts.written_before(start).saturating_mul(self.slab_bytes);
            shares.push((start..end, result.split_off_mut(before..).ok_or_else(counts_changed)?));
            end = start;
        }
        let shares = Mutex::new(shares);
        let next_share = || shares.lock().expect("popping cannot panic").pop();
        let work =
            || std::iter::from_fn(next_share).try_for_each(|(from, to)| self.write(from, to));
        thread::scope(|scope| {
            // If the system refuses a thread, the others take its shares.
            let spawn = |_| thread::Builder::new().spawn_scoped(scope, work).ok();
            let others: Vec<_> = (1..threads).map_while(spawn).collect();
            work()?;
            others.into_iter().try_for_each(|other| {
                other.join().unwrap_or_else(|payload| panic::resume_unwind(payload))
            })
        })
    }

    /// Fills all of `to` from these slabs.
    fn write(&self, mut slabs: Range<usize>, mut to: &mut [MaybeUninit<u8>]) -> Result<()> {
        let (plan, width) = (self.plan, self.slab_bytes);
        let is_dense = plan.is_dense(&plan.source);
        let stage_len = if is_dense { 0 } else { slabs.len().min(STAGE_BYTES / width) };
        let mut stage = reserve::<u8>(OPERATION, stage_len * width)?;
        let mut cycle = plan.counts.cycle_from(slabs.start);
        while !slabs.is_empty() {
            let (start, taken) = if is_dense {
                (self.source.wrapping_add(plan.source.base() + slabs.start * width), slabs.len())
            } else if stage_len > 0 {
                let room = &mut stage.spare_capacity_mut()[..stage_len.min(slabs.len()) * width];
                let taken = self.gather(slabs.start, room)?;
                (stage.as_ptr(), taken)
            } else {
                // A slab too large for the stage is gathered where its first copy belongs.
                let bytes = cycle.take(1)[0].saturating_mul(width);
                let copies = to.split_off_mut(..bytes).ok_or_else(counts_changed)?;
                if bytes > 0 {
                    self.gather(slabs.start, &mut copies[..width])?;
                    replicate_start(copies, width);
                }
                slabs.start += 1;
                continue;
            };
            slabs.start += taken;
            // SAFETY: these slabs are dense in the source, or have just been written to the stage.
            let mut from = unsafe { slice::from_raw_parts(start, taken * width) };
            let mut remaining = taken;
            while remaining > 0 {
                let counts = cycle.take(remaining);
                let written = expand(from, width, counts, to).ok_or_else(counts_changed)?;
                (from, to) = (&from[counts.len() * width..], &mut to[written..]);
                remaining -= counts.len();
            }
        }
        if to.is_empty() { Ok(()) } else { Err(counts_changed()) }
    }

    /// Copies slabs from number `first` to the start of `room`, as many as fit and make one box of
    /// the source. Returns their number, which is at least 1.
    fn gather(&self, first: usize, room: &mut [MaybeUninit<u8>]) -> Result<usize> {
        let plan = self.plan;
        let mut piece = plan.source.clone();
        let (mut index, mut fitting, mut taken) = (first, room.len() / self.slab_bytes, 1);
        for axis in (0..piece.rank() - plan.slab_rank).rev() {
            let size = piece.shape()[axis];
            let keep = fitting.min(size - index % size);
            piece = piece.crop(axis, index % size, keep)?;
            // The box can only grow along the next axis if it spans this one.
            fitting = if keep == size { fitting / size } else { 1 };
            (index, taken) = (index / size, taken * keep);
        }
        let dense = Layout::c_order(piece.shape())?.in_bytes(plan.item_size)?;
        let options = plan.options.threads(1).streaming(false);
        let copy = Plan::with_byte_steps(&piece, &dense, plan.item_size, options)?;
        let room = &mut room[..copy.destination_bytes()];
        // SAFETY: the piece is part of the source, and `room` holds all of the dense copy.
        unsafe { copy.run_raw(self.source, room.as_mut_ptr().cast())? };
        Ok(taken)
    }
}
