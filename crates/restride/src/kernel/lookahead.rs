//! Fetching the lines of a later tile.
//!
//! A burst of streaming stores holds up every instruction behind it, and so does a burst of
//! prefetches. Memory reads and writes at once only if the two alternate line by line, so a loop
//! that streams calls [`Lookahead::step`] once for each line that it writes.

use super::address::Address;
use super::cache::prefetch;

/// The lines that are yet to be fetched.
pub(super) struct Lookahead<'a> {
    tile: Address,
    lines: std::slice::Iter<'a, isize>,
}

impl<'a> Lookahead<'a> {
    /// `lines` are offsets from `tile`. Any addresses will do.
    #[inline(always)]
    pub fn new(tile: Address, lines: &'a [isize]) -> Self {
        Self { tile, lines: lines.iter() }
    }

    /// Fetches the next line, and says whether there was one.
    #[inline(always)]
    pub fn step(&mut self) -> bool {
        let Some(&line) = self.lines.next() else { return false };
        prefetch((self.tile + line).pointer());
        true
    }

    /// How many lines are left.
    #[inline(always)]
    pub fn remaining(&self) -> usize {
        self.lines.len()
    }

    /// Fetches all that are left.
    #[inline(always)]
    pub fn finish(self) {
        self.lines.for_each(|&line| prefetch((self.tile + line).pointer()));
    }
}
