//! The loop that moves units from places that a list gives.

#![allow(unsafe_code)]

use std::ptr::copy_nonoverlapping;

/// An inner loop shorter than this costs more to start than to run.
const SHORT: usize = 8;

/// A loop's steps in bytes.
#[derive(Clone, Copy)]
pub(super) struct Steps {
    pub from: isize,
    pub to: isize,
}

/// For each `row` below `rows`, and each `picks[k]`, moves `unit` bytes from
/// `row * across.from + picks[k] * along.from` to `row * across.to + k * along.to`.
pub(super) struct Gather<'a> {
    pub picks: &'a [isize],
    pub along: Steps,
    pub rows: usize,
    pub across: Steps,
    pub unit: usize,
}

impl Gather<'_> {
    /// # Safety
    ///
    /// Each unit can be read from `from` and written to `to`, and the two sides share no byte.
    pub unsafe fn run(&self, from: *const u8, to: *mut u8) {
        // SAFETY: each arm's way of moving suits its lengths, and the units can be read and
        // written.
        unsafe {
            match self.unit {
                1 => self.exactly::<1>(from, to),
                2 => self.exactly::<2>(from, to),
                4 => self.exactly::<4>(from, to),
                8 => self.exactly::<8>(from, to),
                3 => self.by_ends::<2>(from, to),
                5..8 => self.by_ends::<4>(from, to),
                9..=16 => self.by_ends::<8>(from, to),
                17..=32 => self.by_ends::<16>(from, to),
                33..=64 => self.by_ends::<32>(from, to),
                65..=128 => self.by_ends::<64>(from, to),
                unit => self.each(from, to, |from, to| copy_nonoverlapping(from, to, unit)),
            }
        }
    }

    /// # Safety
    ///
    /// As [`run`](Self::run), and `unit` is `N`.
    #[inline(never)]
    unsafe fn exactly<const N: usize>(&self, from: *const u8, to: *mut u8) {
        // SAFETY: this moves one unit.
        let copy = |from: *const u8, to: *mut u8| unsafe { copy_nonoverlapping(from, to, N) };
        if (self.along.from, self.along.to) != (N as isize, N as isize) || self.picks.len() < SHORT
        {
            return self.each(from, to, copy);
        }
        // With steps that are known, an item takes three instructions.
        let (blocks, rest) = self.picks.as_chunks::<SHORT>();
        for row in 0..self.rows as isize {
            let from = from.wrapping_offset(row * self.across.from);
            let mut to = to.wrapping_offset(row * self.across.to);
            let mut next = |&pick: &isize| {
                copy(from.wrapping_offset(pick * N as isize), to);
                to = to.wrapping_add(N);
            };
            blocks.iter().for_each(|block| block.iter().for_each(&mut next));
            rest.iter().for_each(next);
        }
    }

    /// # Safety
    ///
    /// As [`run`](Self::run), and `unit` is from `N` to `2 * N`.
    unsafe fn by_ends<const N: usize>(&self, from: *const u8, to: *mut u8) {
        let last = self.unit - N;
        // SAFETY: the two moves lie within the unit, and together cover it.
        let both_ends = |from: *const u8, to: *mut u8| unsafe {
            copy_nonoverlapping(from, to, N);
            copy_nonoverlapping(from.add(last), to.add(last), N);
        };
        self.each(from, to, both_ends);
    }

    #[inline(never)]
    fn each(&self, from: *const u8, to: *mut u8, copy: impl Fn(*const u8, *mut u8)) {
        let Self { picks, along, rows, across, .. } = *self;
        let copy = |row: usize, nth: usize, pick: isize| {
            let from = from.wrapping_offset(row as isize * across.from + pick * along.from);
            copy(from, to.wrapping_offset(row as isize * across.to + nth as isize * along.to));
        };
        if picks.len() < SHORT && picks.len() < rows {
            for (nth, &pick) in picks.iter().enumerate() {
                (0..rows).for_each(|row| copy(row, nth, pick));
            }
        } else {
            for row in 0..rows {
                picks.iter().enumerate().for_each(|(nth, &pick)| copy(row, nth, pick));
            }
        }
    }
}
