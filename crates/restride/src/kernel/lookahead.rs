//! Fetching the lines of a later tile.
//!
//! A burst of streaming stores holds up every instruction behind it, and so does a burst of
//! prefetches. Memory reads and writes at once only if the two alternate line by line, so the
//! [`stage`](super::stage) takes a step here for each line that it streams.

use super::address::Address;
use super::cache::prefetch;

/// The lines that are yet to be fetched.
pub(super) struct Lookahead<'a> {
    tile: Address,
    lines: std::slice::Iter<'a, isize>,
    per_step: usize,
}

impl<'a> Lookahead<'a> {
    /// `lines` are offsets from `tile`, and each step takes `per_step` of them. Any addresses will do.
    #[inline(always)]
    pub fn new(tile: Address, lines: &'a [isize], per_step: usize) -> Self {
        Self { tile, lines: lines.iter(), per_step }
    }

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
        self.lines.for_each(|&line| prefetch((self.tile + line).pointer()));
    }

    #[inline(always)]
    fn fetch_one(&mut self) {
        if let Some(&line) = self.lines.next() {
            prefetch((self.tile + line).pointer());
        }
    }
}
