//! Fetching the source of a later block.
//!
//! A burst of streaming stores holds up every instruction behind it, and so does a burst of
//! prefetches. Memory reads and writes at once only if the two alternate line by line, so the
//! [`stage`](super::stage) and the [`bypass`](super::bypass) take a step here for each line that
//! they stream.

use super::cache::{Cache, prefetch};

/// The source lines that one tile is to fetch.
pub(super) struct Lookahead<'a> {
    block: *const u8,
    lines: std::slice::Iter<'a, isize>,
    per_step: usize,
}

impl<'a> Lookahead<'a> {
    /// `lines` are offsets from `block`. Any addresses will do.
    #[inline(always)]
    pub fn new(block: *const u8, lines: &'a [isize], per_step: usize) -> Self {
        Self { block, lines: lines.iter(), per_step }
    }

    /// Fetches the next few lines.
    #[inline(always)]
    pub fn step(&mut self) {
        self.fetch_one();
        for _ in 1..self.per_step {
            self.fetch_one();
        }
    }

    /// Fetches all that are left.
    #[inline(always)]
    pub fn finish(self) {
        self.lines.for_each(|&line| prefetch(self.block.wrapping_offset(line), Cache::Second));
    }

    #[inline(always)]
    fn fetch_one(&mut self) {
        if let Some(&line) = self.lines.next() {
            prefetch(self.block.wrapping_offset(line), Cache::Second);
        }
    }
}
