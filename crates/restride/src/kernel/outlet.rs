//! Streaming the rows of a program, while the source of a later tile is fetched.
//!
//! A program's rows come in no fixed pattern, so they are given their carries in the order in which
//! they are written. Each *sweep* of tiles continues the rows of the sweep before it, in that order.

use super::address::Address;
use super::backend::Backend;
use super::bytes::copy_bytes;
use super::cache::{LINE, Line, fence};
use super::fragments::Fragments;
use super::lookahead::Lookahead;
use super::register::Register;
use super::stream::{stream_row, write_carry};
use super::vector::{Vector, Vectorised, dispatch};
use crate::allocate::grow;
use crate::error::Result;

/// The most rows that keep an unfinished line.
const MAX_CARRIES: usize = 2048;
/// So many rows can each have the page that was just cleared for it still in the caches.
const MAX_CACHED_ROWS: usize = 8;

/// What one row has written without a break.
#[derive(Clone, Copy)]
struct Carry {
    /// The start of a line that is yet to be written, up to `line_end`.
    line: Line,
    line_end: Address,
    start: Address,
    end: Address,
}

const NO_CARRY: Carry =
    Carry { line: Line::ZERO, line_end: Address(0), start: Address(0), end: Address(0) };

/// Writes rows with streaming stores. All of their bytes are written once it is [finished](Self::finish).
pub(crate) struct Outlet {
    register: Register,
    is_untouched: bool,
    carries: Vec<Carry>,
    /// How many of them have been used in this sweep, and where the last row ended.
    used: (usize, Address),
    fragments: Fragments,
    /// The addresses of lines to fetch, a few with each that is written.
    ahead: Vec<isize>,
    /// How many of those have been fetched, and how many are to be with each line.
    fetched: usize,
    per_line: usize,
    /// How many lines are written while all of them are fetched.
    tile_lines: usize,
}

impl Default for Outlet {
    fn default() -> Self {
        Self {
            register: Register::Portable,
            is_untouched: false,
            carries: Vec::new(),
            used: (0, Address(0)),
            fragments: Fragments::new(),
            ahead: Vec::new(),
            fetched: 0,
            per_line: 1,
            tile_lines: 1,
        }
    }
}

impl Outlet {
    /// Whether this back end has streaming stores.
    pub fn exists_on(backend: Backend) -> bool {
        matches!(backend, Backend::Avx2 | Backend::Avx512)
    }

    /// Makes room for the most rows, and for this many lines to fetch for a tile.
    pub fn prepare(&mut self, lines: usize) -> Result<()> {
        grow(&mut self.carries, MAX_CARRIES, NO_CARRY)?;
        self.carries.clear();
        let grown = grow(&mut self.ahead, lines, 0);
        self.ahead.clear();
        grown
    }

    /// Says how the next rows are written. `is_untouched` means that they are new memory, each page
    /// of which the system will clear into this core's cache when it is first written. Ordinary
    /// stores then beat streaming ones, as long as only a few rows are written side by side.
    pub fn start(&mut self, backend: Backend, is_untouched: bool) {
        (self.register, self.is_untouched) = (Register::widest_of(backend), is_untouched);
    }

    /// Writes the bytes that are still waiting, and forgets the destination.
    ///
    /// # Safety
    ///
    /// The CPU has the back end, and the places of the rows can still be written.
    pub unsafe fn finish(&mut self) {
        // SAFETY: `Finish` has the same conditions.
        unsafe { dispatch(self.register, Finish(self)) };
        fence();
        self.start_sweep();
        self.carries.clear();
        self.ahead.clear();
        (self.fragments, self.fetched) = (Fragments::new(), 0);
    }

    /// Expects the rows since the last such call to be continued, in the same order.
    #[inline]
    pub fn start_sweep(&mut self) {
        self.used = (0, Address(0));
    }

    /// Fetches the lines whose addresses `list` adds, while about `written` lines are written.
    #[inline]
    pub fn fetch_soon(&mut self, written: usize, list: impl FnOnce(&mut Vec<isize>)) {
        Lookahead::new(Address(0), &self.ahead[self.fetched..]).finish();
        self.ahead.clear();
        list(&mut self.ahead);
        self.tile_lines = written;
        (self.fetched, self.per_line) = (0, ((self.ahead.len() + written / 2) / written).max(1));
    }

    /// Writes rows of `bytes`, which follow one another from `from`, to these offsets from `to`.
    ///
    /// # Safety
    ///
    /// The CPU has the back end. The rows can be read, and if they are `PADDED` so can a line before
    /// and after them. Their places can be written until the outlet is finished, and any place that
    /// is given twice is given the same byte.
    #[inline]
    pub unsafe fn write<const PADDED: bool>(
        &mut self,
        (from, bytes): (*const u8, usize),
        to: *mut u8,
        rows: &[isize],
    ) {
        let (from, to) = (Address::of(from), Address::of(to));
        // SAFETY: `Write` has the same conditions.
        unsafe { dispatch(self.register, Write::<PADDED> { outlet: self, from, bytes, to, rows }) }
    }

    /// Whether rows are written past the caches, however few they are.
    #[inline]
    pub fn always_streams(&self) -> bool {
        !self.is_untouched
    }

    /// Notes that the caller streams the next `bytes` of a row itself, and fetches as much as if they
    /// were written here.
    ///
    /// # Safety
    ///
    /// The CPU has the back end, and those bytes are whole lines.
    #[inline]
    pub unsafe fn pass_over(&mut self, to: *mut u8, bytes: usize) {
        let (row, end) = (self.carry_for(Address::of(to), bytes), Address::of(to).plus(bytes));
        let carry = &mut self.carries[row];
        if carry.end < end {
            if !carry.line_end.0.is_multiple_of(LINE) {
                // SAFETY: the carry is as `stream_row` left it.
                unsafe { dispatch(self.register, WriteCarry(carry, &mut self.fragments)) };
            }
            (carry.end, carry.line_end) = (end, end);
        }
        let due = self.ahead.len().min(self.fetched + self.listed_for(bytes));
        Lookahead::new(Address(0), &self.ahead[self.fetched..due]).finish();
        self.fetched = due;
    }

    /// The share of the lines to fetch that goes with writing this many bytes.
    #[inline]
    fn listed_for(&self, bytes: usize) -> usize {
        (self.ahead.len() * (bytes / LINE)).div_ceil(self.tile_lines)
    }

    /// The number of a carry that has reached the `start` of a row, if only by starting there.
    #[inline(always)]
    fn carry_for(&mut self, start: Address, bytes: usize) -> usize {
        let used = self.used.0 + usize::from(start != self.used.1);
        self.used = (used, start.plus(bytes));
        let row = (used - 1) % MAX_CARRIES;
        if row == self.carries.len() {
            self.carries.push(NO_CARRY);
        }
        let carry = &mut self.carries[row];
        if !(carry.start..=carry.end).contains(&start) {
            (carry.start, carry.end) = (start, start);
        }
        row
    }

    /// Writes `len` more bytes of the row that has carry number `row`.
    ///
    /// # Safety
    ///
    /// As [`stream_row`], for the bytes from where that row has come to.
    #[inline(always)]
    unsafe fn extend<V: Vector>(&mut self, row: usize, from: Address, len: usize) {
        let is_cached = self.is_untouched && self.carries.len() <= MAX_CACHED_ROWS;
        let Self { carries, fragments, ahead, fetched, per_line, .. } = self;
        let Carry { line, line_end, end, .. } = &mut carries[row];
        let (to, carry) =
            (std::mem::replace(end, end.plus(len)), (Address::of(line.0.as_mut_ptr()), line_end));
        let (mut lookahead, per_line) = (Lookahead::new(Address(0), &ahead[*fetched..]), *per_line);
        let fetch = || lookahead.step() && (1..per_line).all(|_| lookahead.step());
        // SAFETY: the conditions are the same, and only `stream_row` has written the carry.
        unsafe {
            match is_cached {
                true => stream_row::<V, false>(from, to, len, carry, fragments, fetch),
                false => stream_row::<V, true>(from, to, len, carry, fragments, fetch),
            }
        }
        *fetched = ahead.len() - lookahead.remaining();
    }
}

/// It has the conditions of [`Outlet::write`].
struct Write<'a, const PADDED: bool> {
    outlet: &'a mut Outlet,
    from: Address,
    bytes: usize,
    to: Address,
    rows: &'a [isize],
}

impl<const PADDED: bool> Write<'_, PADDED> {
    /// # Safety
    ///
    /// As [`Vectorised::run`].
    #[inline(always)]
    unsafe fn each_row<V: Vector>(self) {
        let Self { outlet, from, bytes, to, rows } = self;
        for (nth, &offset) in rows.iter().enumerate() {
            let row = outlet.carry_for(to + offset, bytes);
            // Tiles may overlap, and what the row has already written is skipped.
            let reached = outlet.carries[row].end;
            let skipped = (reached - (to + offset)) as usize;
            let (mut from, Some(len @ 1..)) =
                (from.plus(nth * bytes + skipped), bytes.checked_sub(skipped))
            else {
                continue;
            };
            if PADDED {
                // SAFETY: this is the rest of the row, with a line to spare on each side.
                unsafe { outlet.extend::<V>(row, from, len) };
                continue;
            }
            let head = reached.distance_to(LINE).min(len);
            let mut padded = [Line::ZERO; 3];
            let middle = Address::of(padded.as_mut_ptr()).plus(LINE);
            for len in [head, (len - head) / LINE * LINE, (len - head) % LINE] {
                // SAFETY: these are the next bytes of the row. Whole lines are streamed without a
                // load beside them, and a part of a line is first given lines to spare.
                unsafe {
                    if (1..LINE).contains(&len) {
                        copy_bytes::<V>(from, middle, len);
                    }
                    if len > 0 {
                        outlet.extend::<V>(row, if len < LINE { middle } else { from }, len);
                    }
                }
                from = from.plus(len);
            }
        }
    }
}

impl<const PADDED: bool> Vectorised for Write<'_, PADDED> {
    unsafe fn run<V: Vector>(self) {
        // SAFETY: the CPU has `V`, and the conditions are the same.
        unsafe {
            V::enter(
                #[inline(always)]
                move || self.each_row::<V>(),
            )
        }
    }
}

/// It has the conditions of [`write_carry`].
struct WriteCarry<'a>(&'a Carry, &'a mut Fragments);

impl Vectorised for WriteCarry<'_> {
    unsafe fn run<V: Vector>(self) {
        let Self(carry, fragments) = self;
        // SAFETY: the conditions are the same.
        unsafe {
            V::enter(
                #[inline(always)]
                || write_carry::<V>(Address::of(&carry.line), carry.line_end, fragments),
            );
        }
    }
}

/// It has the conditions of [`Outlet::finish`].
struct Finish<'a>(&'a mut Outlet);

impl Vectorised for Finish<'_> {
    unsafe fn run<V: Vector>(self) {
        let Outlet { carries, fragments, .. } = self.0;
        // SAFETY: each carry is as `stream_row` left it, and its bytes can be written until now.
        unsafe {
            V::enter(
                #[inline(always)]
                || {
                    for carry in &*carries {
                        write_carry::<V>(Address::of(&carry.line), carry.line_end, fragments);
                    }
                    fragments.finish::<V>();
                },
            );
        }
    }
}
