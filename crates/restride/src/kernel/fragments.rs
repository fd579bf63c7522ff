//! Parts of lines, which cannot be streamed.
//!
//! An ordinary store waits for its line to come from memory, and all later stores wait behind it.
//! So a fragment's line is fetched at once, and the fragment is stored some fragments later.

use std::ops::Range;

use super::LINE;
use super::cache::{Cache, Line, prefetch};
use super::vector::Vector;

/// Enough to cover the latency of memory when every row ends in a fragment.
const WAITING: usize = 32;

pub(super) struct Fragments {
    bytes: [Line; WAITING],
    /// The line that each is for, and the part of it, which is empty where none waits.
    places: [(*mut u8, Range<usize>); WAITING],
    oldest: usize,
}

impl Fragments {
    pub fn new() -> Self {
        let places = [const { (std::ptr::null_mut(), 0..0) }; WAITING];
        Self { bytes: [Line([0; LINE]); WAITING], places, oldest: 0 }
    }

    /// Copies `part` of a line, at some time up to [`finish`](Self::finish).
    ///
    /// # Safety
    ///
    /// The CPU has `V`, and a whole line can be read at `from`. Until then that part of `line` can
    /// be written, and nothing else writes it.
    #[inline(always)]
    pub unsafe fn push<V: Vector>(&mut self, from: *const u8, line: *mut u8, part: Range<usize>) {
        prefetch(line, Cache::First);
        let nth = self.oldest % WAITING;
        // SAFETY: the caller's promise, now and when the oldest was pushed.
        unsafe {
            self.store::<V>(nth);
            from.copy_to_nonoverlapping(self.bytes[nth].0.as_mut_ptr(), LINE);
        }
        (self.places[nth], self.oldest) = ((line, part), nth + 1);
    }

    /// # Safety
    ///
    /// The CPU has `V`.
    #[inline(always)]
    pub unsafe fn finish<V: Vector>(&self) {
        for nth in 0..WAITING {
            // SAFETY: the promise of whoever pushed it.
            unsafe { self.store::<V>(nth) };
        }
    }

    #[inline(always)]
    unsafe fn store<V: Vector>(&self, nth: usize) {
        let (line, part) = self.places[nth].clone();
        if !part.is_empty() {
            // SAFETY: the promise of whoever pushed it.
            unsafe { V::copy_part(self.bytes[nth].0.as_ptr(), line, part) };
        }
    }
}
