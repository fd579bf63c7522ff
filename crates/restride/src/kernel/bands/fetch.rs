//! Fetching the source, about a band ahead of the block that is being turned.
//!
//! It takes a few rows to their end before the next few, which memory serves faster than a whole
//! band side by side.

use super::walk::Walk;
use crate::kernel::address::Address;
use crate::kernel::cache::{LINE, prefetch};
use crate::kernel::schedule::{Bands, GROUP_ROWS};

/// It walks the same bands as the copy, and takes as many steps in each, so it keeps its lead.
pub(super) struct Fetcher<'a> {
    walk: Walk<'a>,
    rows: &'a mut [Address],
    /// The pack does its own fetching.
    is_idle: bool,
    group: usize,
    spacing: usize,
    block_bytes: usize,
    /// The band's rows, up to the end of a group, and the first that is not begun.
    row_count: usize,
    next_row: usize,
    /// Where the sweep starts in each row, where its first block ends, and where its last one does.
    start: usize,
    first: usize,
    last: usize,
    /// The rows that are being fetched, and the last byte of their next block.
    present: [Address; GROUP_ROWS],
    pub at: usize,
}

impl<'a> Fetcher<'a> {
    pub fn new(bands: &Bands, walk: Walk<'a>, rows: &'a mut [Address]) -> Self {
        let ((group, block), spacing) =
            (bands.turn.group_and_block(), bands.along[0].source as usize);
        let mut fetcher = Self {
            walk,
            rows,
            is_idle: bands.is_packed,
            group,
            spacing,
            block_bytes: block * spacing,
            row_count: 0,
            next_row: 0,
            start: 0,
            first: 0,
            last: 0,
            present: [Address(0); GROUP_ROWS],
            at: 0,
        };
        fetcher.go_on();
        let mut at = fetcher.at;
        (0..bands.lead).for_each(|_| fetcher.step(&mut at, block * spacing));
        fetcher.at = at;
        fetcher
    }

    /// Fetches one block of [`GROUP_ROWS`] rows. The caller holds `at` meanwhile, in a register.
    #[inline(always)]
    pub fn step(&mut self, at: &mut usize, block_bytes: usize) {
        if self.is_idle {
            return;
        }
        let (end, mut behind) = (self.last.min(*at), 0);
        while behind < block_bytes {
            self.present.iter().for_each(|row| prefetch(row.plus(end).minus(behind).pointer()));
            behind += LINE;
        }
        *at += block_bytes;
        if end == self.last {
            self.go_on();
            *at = self.first;
        }
    }

    /// Takes the next rows. After the last band, it fetches that one again.
    #[inline(always)]
    fn go_on(&mut self) {
        if self.next_row == self.row_count {
            self.start_band();
        }
        self.present.copy_from_slice(&self.rows[self.next_row..][..GROUP_ROWS]);
        self.next_row += GROUP_ROWS;
        // A row may start in a line in which no block ends.
        self.present.iter().for_each(|row| prefetch(row.plus(self.start).pointer()));
    }

    #[inline(never)]
    fn start_band(&mut self) {
        if let Some(band) = self.walk.next(self.rows) {
            self.start = band.columns.start * self.spacing;
            self.row_count = band.rows.next_multiple_of(self.group);
            self.first = self.start + self.block_bytes - band.skew * self.spacing - 1;
            self.last = band.columns.end * self.spacing - 1;
        }
        (self.next_row, self.at) = (0, self.first);
    }
}
