//! Where the pages of a result lie, and the moves that take them to their own places.
//!
//! Memory is divided into *slots* of one page each. Page `n` belongs in slot `n`, and the slots
//! after the array's own are spare memory. Only the array's last page can be shorter than the
//! others.

use std::ops::Range;

use super::boxes::{Cut, Permutation};
use crate::allocate::{filled, reserve};
use crate::error::Result;
use crate::layout::Layout;

const UNPLACED: usize = usize::MAX;

#[derive(Debug)]
pub(super) struct Pages {
    pub page_bytes: usize,
    /// The slot that holds each page. No two are the same.
    pub slots: Vec<usize>,
    pub spare_slots: usize,
    /// The first slot of each *trail*. A slot gets its page, which frees the next slot of the
    /// trail, until a spare slot is freed or the trail closes. No two trails share a slot.
    pub trails: Vec<usize>,
    /// This many trails come first and start at an empty slot. The others are closed.
    pub open_trails: usize,
}

impl Pages {
    /// The runs of an array as its pages, where they lie now.
    pub fn of_runs(permutation: &Permutation) -> Result<Self> {
        let Permutation { sizes, axes } = permutation;
        let rank = sizes.len() - 1;
        let runs = Layout::c_order(&sizes[..rank])?;
        let mut slots = reserve("copy", runs.buffer_len())?;
        slots.extend(runs.permute(&axes[..rank])?.positions());
        Self::with_trails(permutation.run_bytes(), slots, 0)
    }

    fn with_trails(page_bytes: usize, slots: Vec<usize>, spare_slots: usize) -> Result<Self> {
        let count = slots.len();
        let mut is_waiting = filled(false, count)?;
        slots.iter().filter(|&&slot| slot < count).for_each(|&slot| is_waiting[slot] = true);
        // Each open trail ends at a spare slot, and each closed one has two slots or more.
        let mut trails = reserve("copy", spare_slots + count / 2)?;
        trails.extend((0..count).filter(|&slot| !is_waiting[slot]));
        let open_trails = trails.len();
        let follow = |is_waiting: &mut [bool], first: usize| {
            let mut slot = slots[first];
            while is_waiting.get_mut(slot).is_some_and(std::mem::take) {
                slot = slots[slot];
            }
        };
        trails.iter().for_each(|&first| follow(&mut is_waiting, first));
        for first in 0..count {
            if is_waiting[first] && slots[first] != first {
                trails.push(first);
                follow(&mut is_waiting, first);
            }
        }
        Ok(Self { page_bytes, slots, spare_slots, trails, open_trails })
    }
}

/// The first pass, which deals the parcels of each chunk out to the slabs.
///
/// A *share* is a range of chunks that one thread takes in order. What it appends to one slab is
/// contiguous there, and is called a *stream*.
#[derive(Debug)]
pub(super) struct Deal {
    pub chunks: Cut,
    pub slabs: Cut,
    pub shares: usize,
    /// For each share and then each slab, the byte of the result at which that stream starts.
    stream_starts: Vec<usize>,
}

impl Deal {
    pub fn new(chunks: Cut, slabs: Cut, shares: usize) -> Result<Self> {
        let mut ends = reserve("copy", slabs.count())?;
        ends.extend((0..slabs.count()).map(|slab| slabs.bytes(slab).start));
        let stream_starts = reserve("copy", shares * ends.len())?;
        let mut deal = Self { chunks, slabs, shares, stream_starts };
        for share in 0..shares {
            deal.stream_starts.extend(&ends);
            for chunk in deal.chunks_of(share) {
                deal.chunks.parcels(chunk, &deal.slabs, &mut |slab, bytes| ends[slab] += bytes);
            }
        }
        Ok(deal)
    }

    /// The most spare slots that a share needs: for each of its streams, the first page and the one
    /// being filled, and two more because chunks do not end where slots do.
    pub fn most_spare_slots(slabs: &Cut) -> usize {
        2 * slabs.count() + 2
    }

    pub fn chunks_of(&self, share: usize) -> Range<usize> {
        let count = self.chunks.count();
        share * count / self.shares..(share + 1) * count / self.shares
    }

    pub fn stream_starts(&self, share: usize) -> &[usize] {
        &self.stream_starts[share * self.slabs.count()..][..self.slabs.count()]
    }

    /// Gives each page a slot that nothing still needs by the time that the page is first written.
    /// That is a spare slot, or one that the page's only writer has already read.
    pub fn place_pages(&self, bytes: usize, page_bytes: usize) -> Result<Pages> {
        let count = bytes.div_ceil(page_bytes);
        let mut slots = filled(UNPLACED, count)?;
        let mut spare_slots = 0;
        let mut new_spare = || {
            spare_slots += 1;
            count + spare_slots - 1
        };
        // A page in which a stream starts can have two writers, and neither waits for the other.
        for start in self.stream_starts.iter().filter(|&&start| start < bytes) {
            if start % page_bytes != 0 && slots[start / page_bytes] == UNPLACED {
                slots[start / page_bytes] = new_spare();
            }
        }
        // Only the pages with spare slots can leave others unused.
        let most_free = self.chunks.largest_bytes() / page_bytes + 2;
        let most_free = most_free + self.shares * Self::most_spare_slots(&self.slabs);
        let (mut free, mut ends) = (reserve("copy", most_free)?, filled(0, self.slabs.count())?);
        for share in 0..self.shares {
            ends.copy_from_slice(self.stream_starts(share));
            free.clear();
            let mut unread =
                self.chunks.bytes(self.chunks_of(share).start).start.div_ceil(page_bytes);
            for chunk in self.chunks_of(share) {
                let read = unread.max(self.chunks.bytes(chunk).end / page_bytes);
                // The slots that were read last are taken first, since they are still in cache.
                free.extend((unread..read).rev());
                unread = read;
                self.chunks.parcels(chunk, &self.slabs, &mut |slab, bytes| {
                    let touched =
                        ends[slab] / page_bytes..(ends[slab] + bytes).div_ceil(page_bytes);
                    for slot in slots[touched].iter_mut().filter(|slot| **slot == UNPLACED) {
                        *slot = free.pop().unwrap_or_else(&mut new_spare);
                    }
                    ends[slab] += bytes;
                });
            }
        }
        Pages::with_trails(page_bytes, slots, spare_slots)
    }
}
