//! Parts of lines, which cannot be streamed.
//!
//! An ordinary store waits for its line to come from memory, and all later stores wait behind it.
//! So a fragment waits in a short queue while its line is fetched, and is stored only then.

use std::ops::Range;

use super::address::Address;
use super::bytes::copy_bytes;
use super::cache::{LINE, Line, prefetch};
use super::vector::Vector;

/// Enough to cover the latency of memory when every row ends in a fragment.
const WAITING: usize = 32;

pub(super) struct Fragments {
    bytes: [Line; WAITING],
    /// The line that each fragment belongs to, and its range of that line. An empty range marks a
    /// free place in the queue.
    places: [(Address, Range<usize>); WAITING],
    oldest: usize,
}

impl Fragments {
    pub fn new() -> Self {
        Self {
            bytes: [Line::ZERO; WAITING],
            places: [const { (Address(0), 0..0) }; WAITING],
            oldest: 0,
        }
    }

    /// Copies `part` of a line, at some time up to [`finish`](Self::finish).
    ///
    /// # Safety
    ///
    /// The CPU has `V`, and a whole line can be read at `from`. `line` is aligned, and that part of
    /// it can be written until the finish.
    #[inline(always)]
    pub unsafe fn push<V: Vector>(&mut self, from: Address, line: Address, part: Range<usize>) {
        prefetch(line.pointer());
        let nth = self.oldest % WAITING;
        // SAFETY: the oldest fragment can still be written, and `from` has a line.
        unsafe {
            self.store::<V>(nth);
            self.bytes[nth].0 = from.pointer::<[u8; LINE]>().read();
        }
        (self.places[nth], self.oldest) = ((line, part), nth + 1);
    }

    /// # Safety
    ///
    /// The CPU has `V`.
    #[inline(always)]
    pub unsafe fn finish<V: Vector>(&self) {
        for nth in 0..WAITING {
            // SAFETY: a fragment can be written until now, by the conditions of `push`.
            unsafe { self.store::<V>(nth) };
        }
    }

    /// # Safety
    ///
    /// The CPU has `V`, and the fragment with this number can still be written.
    #[inline(always)]
    unsafe fn store<V: Vector>(&self, nth: usize) {
        let ((line, part), from) = (self.places[nth].clone(), Address::of(&self.bytes[nth]));
        if part.is_empty() {
            return;
        }
        // SAFETY: only the fragment's bytes are written, from our own copy of its line.
        unsafe {
            if V::GEOMETRY.masks_stores {
                // A store that reached into a streamed neighbour would stall, even if masked.
                V::load(from).store_masked(line, u64::MAX >> (LINE - part.len()) << part.start);
            } else {
                copy_bytes::<V>(from.plus(part.start), line.plus(part.start), part.len());
            }
        }
    }
}
