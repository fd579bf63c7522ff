//! Carrying out a schedule.

use super::boxes::Cut;
use super::pages::{Deal, Pages};
use super::schedule::{Schedule, Turns};
use crate::allocate::{filled, reserve};
use crate::error::Result;
use crate::kernel::{Line, prefetch};
use crate::run::share_out;
use crate::{Plan, Workspace};

/// Once this much of a page has been asked for, the CPU goes on fetching by itself.
const PAGE_HEAD_BYTES: usize = 512;

/// What a thread has to itself.
struct Worker {
    /// Only its capacity is used.
    stage: Vec<u8>,
    workspace: Workspace,
    /// The byte of the result that each slab's stream has reached.
    stream_ends: Vec<usize>,
}

/// One subarray of the array, and the spare slots.
#[derive(Clone, Copy)]
struct Memory {
    subarray: *mut u8,
    subarray_bytes: usize,
    spare: *mut u8,
}

// SAFETY: it only holds addresses. Each pass gives its threads bytes that no other of them uses.
unsafe impl Sync for Memory {}

/// Allocates all that the schedule needs, and then moves the array at `first`.
///
/// # Safety
///
/// The schedule's subarrays lie at `first` in one allocation, and can be read and written. Nothing
/// else uses them during the call.
pub(super) unsafe fn run(schedule: &Schedule, first: *mut u8) -> Result<()> {
    let Schedule { threads, stage_bytes, subarrays, subarray_bytes, deal, pages, slabs } = schedule;
    let mut workers = reserve("copy", *threads)?;
    for _ in 0..*threads {
        let mut workspace = Workspace::new();
        schedule.plans().try_for_each(|plan| plan.prepare(&mut workspace))?;
        let stream_ends = filled(0, deal.as_ref().map_or(0, |(deal, _)| deal.slabs.count()))?;
        workers.push(Worker { stage: reserve("copy", *stage_bytes)?, workspace, stream_ends });
    }
    let spare_bytes = pages.as_ref().map_or(0, |pages| pages.spare_slots * pages.page_bytes);
    let mut spare = reserve::<u8>("copy", spare_bytes)?;

    for subarray in (0..*subarrays).map(|nth| first.wrapping_add(nth * subarray_bytes)) {
        let memory =
            &Memory { subarray, subarray_bytes: *subarray_bytes, spare: spare.as_mut_ptr() };
        if let (Some((deal, turns)), Some(pages)) = (deal, pages) {
            // SAFETY: the subarray and the spare slots are this call's, and each share runs once.
            share_out(&mut workers, deal.shares, |worker, share| unsafe {
                worker.deal(*memory, deal, turns, pages, share);
            });
        }
        if let Some(pages) = pages {
            // SAFETY: the memory is this call's, each page is in its slot by now, and each trail
            // runs once.
            share_out(&mut workers, pages.trails.len(), |worker, trail| unsafe {
                worker.follow(*memory, pages, trail);
            });
        }
        if let Some((slabs, turns)) = slabs {
            // SAFETY: the memory is this call's, and each slab runs once.
            share_out(&mut workers, slabs.count(), |worker, slab| unsafe {
                worker.put_in_order(*memory, slabs, turns, slab);
            });
        }
    }
    Ok(())
}

fn fetch(start: *const u8, len: usize) {
    (0..len).step_by(size_of::<Line>()).for_each(|at| prefetch(start.wrapping_add(at)));
}

impl Memory {
    fn slot(self, pages: &Pages, slot: usize) -> *mut u8 {
        match slot.checked_sub(pages.slots.len()) {
            None => self.subarray.wrapping_add(slot * pages.page_bytes),
            Some(spare) => self.spare.wrapping_add(spare * pages.page_bytes),
        }
    }
}

impl Worker {
    /// # Safety
    ///
    /// The plans are among those that the workspace was prepared for. `from` and `to` each have a
    /// whole box of the plans' shape, which no other thread uses, and are apart.
    unsafe fn turn(&mut self, plans: &[Plan], from: *const u8, to: *mut u8) {
        for plan in plans {
            // SAFETY: both layouts stay within a box, so the bytes between items can be read too.
            unsafe { plan.run_raw_in(from, to, &mut self.workspace) }
                .expect("a prepared plan cannot fail between buffers that are apart");
        }
    }

    /// The first pass, for one share.
    ///
    /// # Safety
    ///
    /// The memory is that of the schedule that the rest came from, and this worker was made for it.
    /// Other threads only run other shares.
    unsafe fn deal(
        &mut self,
        memory: Memory,
        deal: &Deal,
        turns: &Turns,
        pages: &Pages,
        share: usize,
    ) {
        let (chunks, stage) = (&deal.chunks, self.stage.as_mut_ptr());
        self.stream_ends.copy_from_slice(deal.stream_starts(share));
        for chunk in deal.chunks_of(share) {
            let from = memory.subarray.wrapping_add(chunks.bytes(chunk).start);
            // SAFETY: any chunk fits the stage. No page is placed in a chunk before it has been
            // read.
            unsafe { self.turn(&turns[chunks.shape_number(chunk)], from, stage) };
            let (mut parcel, next) = (stage, memory.subarray.wrapping_add(chunks.bytes(chunk).end));
            chunks.parcels(chunk, &deal.slabs, &mut |slab, bytes| {
                let (at, end) = (&mut self.stream_ends[slab], parcel.wrapping_add(bytes));
                let (mut page, mut skipped) = (*at / pages.page_bytes, *at % pages.page_bytes);
                *at += bytes;
                while parcel < end {
                    let len = (pages.page_bytes - skipped).min(end.addr() - parcel.addr());
                    let to = memory.slot(pages, pages.slots[page]).wrapping_add(skipped);
                    // These copies stay in cache, so the next chunk can arrive meanwhile.
                    fetch(next.wrapping_add(parcel.addr() - stage.addr()), len);
                    // SAFETY: the parcels add up to the staged chunk. The slot is spare or has been
                    // read by this thread, and only this stream has these bytes of its page.
                    unsafe { to.copy_from_nonoverlapping(parcel, len) };
                    (parcel, page, skipped) = (parcel.wrapping_add(len), page + 1, 0);
                }
            });
        }
    }

    /// The second pass, for one trail. A page that is longer than the stage moves in strips.
    ///
    /// # Safety
    ///
    /// The memory is that of the schedule that the pages came from. Other threads only run other
    /// trails.
    unsafe fn follow(&mut self, memory: Memory, pages: &Pages, trail: usize) {
        let (first, is_closed) = (pages.trails[trail], trail >= pages.open_trails);
        let (stage, room) = (self.stage.as_mut_ptr(), self.stage.capacity());
        for skipped in (0..pages.page_bytes).step_by(room) {
            let strip = |slot| memory.slot(pages, slot).wrapping_add(skipped);
            let len = |page: usize| {
                let page_bytes =
                    pages.page_bytes.min(memory.subarray_bytes - page * pages.page_bytes);
                page_bytes.saturating_sub(skipped).min(room)
            };
            if is_closed {
                // SAFETY: a strip fits the stage, and lies within its slot.
                unsafe { stage.copy_from_nonoverlapping(strip(first), len(first)) };
            }
            let mut page = first;
            while let Some(&slot) = pages.slots.get(page) {
                let from = if slot == first { stage } else { strip(slot) };
                if let Some(&next) = pages.slots.get(slot) {
                    fetch(strip(next), PAGE_HEAD_BYTES);
                }
                // SAFETY: the two slots differ, only this trail has them, and each can hold the
                // page.
                unsafe { strip(page).copy_from_nonoverlapping(from, len(page)) };
                if slot == first {
                    break;
                }
                page = slot;
            }
        }
    }

    /// The third pass, for one slab.
    ///
    /// # Safety
    ///
    /// The memory is that of the schedule that the rest came from, and this worker was made for it.
    /// Other threads only run other slabs.
    unsafe fn put_in_order(&mut self, memory: Memory, slabs: &Cut, turns: &Turns, slab: usize) {
        let (bytes, stage) = (slabs.bytes(slab), self.stage.as_mut_ptr());
        let start = memory.subarray.wrapping_add(bytes.start);
        // SAFETY: any slab fits the stage. It lies in the subarray, and shares no byte with
        // another.
        unsafe {
            stage.copy_from_nonoverlapping(start, bytes.len());
            self.turn(&turns[slabs.shape_number(slab)], stage, start);
        }
    }
}
