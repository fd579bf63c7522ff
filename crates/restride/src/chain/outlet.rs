//! Streaming the rows of a stage past the caches, while the source of a later tile is fetched.

#![allow(unsafe_code)]

use std::ptr::{self, copy_nonoverlapping};

use crate::allocate::grow;
use crate::error::Result;
use crate::kernel::{Backend, LINE, Line, fence, prefetch};

/// The most rows that keep an unfinished line.
const MAX_CARRIES: usize = 2048;
/// How many lines can be on their way from memory, to be written in part.
const FRAGMENTS: usize = 32;
/// So many rows can each have the page that was just cleared for it still in the caches.
const MAX_CACHED_ROWS: usize = 8;

/// Bytes of the destination, and the contents of the line in which they end.
#[derive(Clone, Copy)]
struct Stretch {
    line: Line,
    start: *mut u8,
    end: *mut u8,
}

const NO_STRETCH: Stretch =
    Stretch { line: Line::ZERO, start: ptr::null_mut(), end: ptr::null_mut() };

/// Writes rows with streaming stores. All of their bytes are written once it is [finished](Self::finish).
pub(super) struct Outlet {
    /// Whether the destination is new memory, each page of which the system will clear into this
    /// core's cache when it is first written. Ordinary stores then beat streaming ones, as
    /// long as only a few rows are written side by side.
    pub is_untouched: bool,
    /// What each row has written without a break. The part of a line at its end is still waiting,
    /// for the row of a later tile to finish it.
    carries: Vec<Stretch>,
    /// How many of them have been used in this sweep, and where the last row ended.
    used: (usize, *mut u8),
    /// Parts of lines that nothing will finish. They need ordinary stores, which would hold up all
    /// others if the line had not been fetched first.
    fragments: [Stretch; FRAGMENTS],
    oldest_fragment: usize,
    /// Lines to fetch, a few with each that is written. In bursts, the two would wait for each other.
    ahead: Vec<*const u8>,
    /// How many of those have been fetched, and how many are to be with each line.
    fetched: usize,
    per_line: usize,
}

impl Default for Outlet {
    fn default() -> Self {
        Self {
            is_untouched: false,
            carries: Vec::new(),
            used: (0, ptr::null_mut()),
            fragments: [NO_STRETCH; FRAGMENTS],
            oldest_fragment: 0,
            ahead: Vec::new(),
            fetched: 0,
            per_line: 1,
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
        grow(&mut self.carries, MAX_CARRIES, NO_STRETCH)?;
        self.carries.clear();
        let grown = grow(&mut self.ahead, lines, ptr::null());
        self.ahead.clear();
        grown
    }

    /// Writes the bytes that are still waiting, and forgets the destination.
    pub fn finish(&mut self) {
        while let Some(carry) = self.carries.pop() {
            self.abandon(carry);
        }
        (0..FRAGMENTS).for_each(|_| self.replace_oldest(NO_STRETCH));
        fence();
        self.start_sweep();
        self.ahead.clear();
        self.fetched = 0;
    }

    /// Expects the rows since the last such call to be continued, in the same order.
    #[inline]
    pub fn start_sweep(&mut self) {
        self.used = (0, ptr::null_mut());
    }

    /// Fetches the lines that `list` adds, while about `written` lines are written.
    #[inline]
    pub fn fetch_soon(&mut self, written: usize, list: impl FnOnce(&mut Vec<*const u8>)) {
        self.ahead[self.fetched..].iter().for_each(|&address| prefetch(address));
        self.ahead.clear();
        list(&mut self.ahead);
        (self.fetched, self.per_line) = (0, ((self.ahead.len() + written / 2) / written).max(1));
    }

    /// Writes rows of `bytes`, which follow one another from `from`, to these offsets from `to`.
    ///
    /// # Safety
    ///
    /// The outlet [exists](Self::exists_on) on some available back end. A row has a line or more,
    /// unless it continues the last one. The rows can be read, and if they are `PADDED` so can a
    /// line before and after them. Their places can be written until the outlet is finished, and
    /// any place that is given twice is given the same byte.
    #[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2"))]
    pub unsafe fn write<const PADDED: bool>(
        &mut self,
        (from, bytes): (*const u8, usize),
        to: *mut u8,
        rows: &[isize],
    ) {
        for (nth, &offset) in rows.iter().enumerate() {
            let start = to.wrapping_offset(offset);
            let (end, row) = (start.wrapping_add(bytes), self.carry_for(start, bytes));
            let is_cached = self.is_untouched && self.carries.len() <= MAX_CACHED_ROWS;
            let carry = &mut self.carries[row];
            if end <= carry.end {
                continue;
            }
            let origin = from.wrapping_add(nth * bytes).wrapping_sub(start.addr());
            let source = |to: *mut u8| origin.wrapping_add(to.addr());
            // The line at `to`, as far as the row has it. Some of it is the row's.
            let load_edge = |to: *mut u8| {
                let (mut line, first) = (Line::ZERO, to.max(start));
                let part = &mut line.0[first.addr() - to.addr()..LINE.min(end.addr() - to.addr())];
                // SAFETY: `part` stands for bytes of the row, and padding has the line's others.
                unsafe {
                    match PADDED {
                        true => line = source(to).cast::<Line>().read_unaligned(),
                        false => copy_nonoverlapping(source(first), part.as_mut_ptr(), part.len()),
                    }
                }
                line
            };
            let (first, carried) = (carry.start, carry.end.addr() % LINE);
            let mut to = std::mem::replace(&mut carry.end, end).wrapping_sub(carried);
            if carried > 0 {
                let line = blend(&carry.line, load_edge(to), carried);
                let next = to.wrapping_add(LINE);
                if end < next {
                    carry.line = line;
                    continue;
                } else if to < first {
                    self.add_fragment(Stretch { line, start: first, end: next });
                } else {
                    // SAFETY: this row and those before it have the whole line.
                    unsafe {
                        match is_cached {
                            true => write_line::<false>(line, to),
                            false => write_line::<true>(line, to),
                        }
                    }
                }
                to = next;
            }
            let lines = (end.addr() - to.addr()) / LINE;
            // SAFETY: these lines lie within the row.
            unsafe {
                match is_cached {
                    true => self.write_lines::<false>(source(to), to, lines),
                    false => self.write_lines::<true>(source(to), to, lines),
                }
            }
            if !end.addr().is_multiple_of(LINE) {
                self.carries[row].line = load_edge(to.wrapping_add(lines * LINE));
            }
        }
    }

    /// # Safety
    ///
    /// That many lines can be read from `from`, and written to `to` by [`write_line`].
    #[inline(always)]
    unsafe fn write_lines<const STREAMS: bool>(
        &mut self,
        mut from: *const u8,
        mut to: *mut u8,
        lines: usize,
    ) {
        let mut write = || {
            // SAFETY: this is called once for each of the lines.
            unsafe { write_line::<STREAMS>(from.cast::<Line>().read_unaligned(), to) };
            (from, to) = (from.wrapping_add(LINE), to.wrapping_add(LINE));
        };
        let (waiting, per_line) = (&self.ahead[self.fetched..], self.per_line);
        let due = &waiting[..(lines * per_line).min(waiting.len())];
        let fetching = if per_line == 1 {
            for &address in due {
                write();
                prefetch(address);
            }
            due.len()
        } else {
            for addresses in due.chunks_exact(per_line) {
                write();
                addresses.iter().for_each(|&address| prefetch(address));
            }
            due.len() / per_line
        };
        (fetching..lines).for_each(|_| write());
        self.fetched += fetching * per_line;
    }

    /// The number of a carry that has reached the `start` of a row, if only by starting there.
    #[inline(always)]
    fn carry_for(&mut self, start: *mut u8, bytes: usize) -> usize {
        let used = self.used.0 + usize::from(start != self.used.1);
        self.used = (used, start.wrapping_add(bytes));
        let row = (used - 1) % MAX_CARRIES;
        if row == self.carries.len() {
            self.carries.push(NO_STRETCH);
        }
        if !(self.carries[row].start..=self.carries[row].end).contains(&start) {
            self.abandon(self.carries[row]);
            (self.carries[row].start, self.carries[row].end) = (start, start);
        }
        row
    }

    /// Gives up waiting for the rest of the line in which a carry ends.
    #[inline]
    fn abandon(&mut self, carry: Stretch) {
        self.add_fragment(Stretch {
            start: carry.end.wrapping_sub(carry.end.addr() % LINE),
            ..carry
        });
    }

    /// Has a stretch that lies within its `line` written soon.
    #[inline]
    fn add_fragment(&mut self, stretch: Stretch) {
        if stretch.start < stretch.end {
            prefetch(stretch.start);
            self.replace_oldest(stretch);
        }
    }

    fn replace_oldest(&mut self, stretch: Stretch) {
        let oldest = &mut self.fragments[self.oldest_fragment];
        let (place, len) = (oldest.start.addr() % LINE, oldest.end.addr() - oldest.start.addr());
        if len > 0 {
            // SAFETY: `write` was promised that these bytes can be written. They lie in one line.
            unsafe { copy_nonoverlapping(oldest.line.0[place..].as_ptr(), oldest.start, len) };
        }
        *oldest = stretch;
        self.oldest_fragment = (self.oldest_fragment + 1) % FRAGMENTS;
    }
}

/// The first `count` bytes of `head`, which are fewer than a line, and then those of `rest`.
#[inline(always)]
fn blend(head: &Line, rest: Line, count: usize) -> Line {
    static MASKS: [[u8; LINE]; 2] = [[0xFF; LINE], [0; LINE]];
    let mask = &MASKS.as_flattened()[LINE - count..][..LINE];
    Line(std::array::from_fn(|at| head.0[at] & mask[at] | rest.0[at] & !mask[at]))
}

/// # Safety
///
/// `to` is a line that can be written. On x86-64 the CPU has AVX2.
#[inline(always)]
unsafe fn write_line<const STREAMS: bool>(line: Line, to: *mut u8) {
    #[cfg(target_arch = "x86_64")]
    if STREAMS {
        use std::arch::x86_64::{__m256i, _mm256_stream_si256};
        // SAFETY: any bytes are two vectors, and each half of a line is aligned for one.
        return unsafe {
            let halves: [__m256i; 2] = std::mem::transmute(line);
            _mm256_stream_si256(to.cast(), halves[0]);
            _mm256_stream_si256(to.add(LINE / 2).cast(), halves[1]);
        };
    }
    // SAFETY: a line is aligned.
    unsafe { to.cast::<Line>().write(line) }
}
