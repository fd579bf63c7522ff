//! Streaming the rows of a stage past the caches, while the source of a later tile is fetched.

#![allow(unsafe_code)]

use std::ptr::{self, copy_nonoverlapping};

use crate::kernel::{Backend, LINE, Line, fence, prefetch};

/// The most rows that keep an unfinished line.
const MAX_CARRIES: usize = 2048;
/// How many lines can be on their way from memory, to be written in part.
const FRAGMENTS: usize = 32;

/// Bytes of the destination, and the contents of the line in which they end.
#[derive(Clone, Copy)]
struct Stretch {
    line: Line,
    start: *mut u8,
    end: *mut u8,
}

const NO_STRETCH: Stretch =
    Stretch { line: Line::ZERO, start: ptr::null_mut(), end: ptr::null_mut() };

/// Writes rows with streaming stores. All of their bytes are written once it is dropped.
pub(super) struct Outlet {
    /// What each row has written without a break. The part of a line at its end is still waiting,
    /// for the row of a later tile to finish it.
    carries: Vec<Stretch>,
    /// Parts of lines that nothing will finish. They need ordinary stores, which would hold up all
    /// others if the line had not been fetched first.
    fragments: [Stretch; FRAGMENTS],
    oldest_fragment: usize,
    /// The lines to fetch during the next write. In bursts, reads and writes would wait for each other.
    pub ahead: Vec<*const u8>,
}

impl Outlet {
    /// Whether this back end has streaming stores.
    pub fn exists_on(backend: Backend) -> bool {
        matches!(backend, Backend::Avx2 | Backend::Avx512)
    }

    pub fn new() -> Self {
        let fragments = [NO_STRETCH; FRAGMENTS];
        Self { carries: Vec::new(), fragments, oldest_fragment: 0, ahead: Vec::new() }
    }

    /// Writes rows of `bytes`, which follow one another from `from`, to these offsets from `to`.
    /// Rows that continue one another should be given the same number, counted from `first_row`.
    ///
    /// # Safety
    ///
    /// The outlet [exists](Self::exists_on) on some available back end. The rows can be read, and so
    /// can a line before and after them. Their places can be written for as long as the outlet
    /// lives, and any place that is given twice is given the same byte.
    pub unsafe fn write(
        &mut self,
        (from, bytes): (*const u8, usize),
        (to, rows): (*mut u8, &[isize]),
        first_row: usize,
    ) {
        let wanted = (first_row + rows.len()).min(MAX_CARRIES);
        if self.carries.len() < wanted {
            self.carries.resize(wanted, NO_STRETCH);
        }
        // SAFETY: the conditions are the same, and each back end with an outlet has AVX2.
        unsafe { self.write_rows((from, bytes), (to, rows), first_row) }
    }

    /// # Safety
    ///
    /// As [`write`](Self::write).
    #[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2"))]
    unsafe fn write_rows(
        &mut self,
        (from, bytes): (*const u8, usize),
        (to, rows): (*mut u8, &[isize]),
        first_row: usize,
    ) {
        let ahead = std::mem::take(&mut self.ahead);
        let per_line = ahead.len().div_ceil(rows.len() * (bytes / LINE)).max(1);
        let mut fetches = ahead.chunks(per_line);
        let mut stream = |line: Line, to: *mut u8| {
            // SAFETY: `to` is always a whole line of some row's place.
            unsafe { stream_line(line, to) };
            fetches.next().unwrap_or_default().iter().for_each(|&address| prefetch(address));
        };
        for (nth, &offset) in rows.iter().enumerate() {
            let (start, row) = (to.wrapping_offset(offset), (first_row + nth) % MAX_CARRIES);
            let end = start.wrapping_add(bytes);
            if !(self.carries[row].start..=self.carries[row].end).contains(&start) {
                self.add_fragment(self.carries[row]);
                (self.carries[row].start, self.carries[row].end) = (start, start);
            }
            let written = self.carries[row].end;
            if end <= written {
                continue;
            }
            let carried = written.addr() % LINE;
            let mut to = written.wrapping_sub(carried);
            let origin = from.wrapping_add(nth * bytes).wrapping_sub(start.addr());
            // SAFETY: each line that is asked for has some byte of the row, or starts at its end.
            let load = |to: *mut u8| unsafe {
                origin.wrapping_add(to.addr()).cast::<Line>().read_unaligned()
            };
            let mut line = blend(&self.carries[row].line, load(to), carried);
            if to < self.carries[row].start && to.wrapping_add(LINE) <= end {
                to = to.wrapping_add(LINE);
                self.add_fragment(Stretch { line, start: self.carries[row].start, end: to });
                line = load(to);
            }
            while to.wrapping_add(LINE) <= end {
                stream(line, to);
                to = to.wrapping_add(LINE);
                line = load(to);
            }
            (self.carries[row].line, self.carries[row].end) = (line, end);
        }
        fetches.flatten().for_each(|&address| prefetch(address));
        self.ahead = ahead;
        self.ahead.clear();
    }

    /// Has the bytes of a stretch that lie in its `line` written soon. That line is the one that
    /// holds its end or, for a stretch within one line, the one that holds its start.
    #[inline]
    fn add_fragment(&mut self, mut stretch: Stretch) {
        if stretch.end.addr() - stretch.start.addr() >= LINE
            || !stretch.end.addr().is_multiple_of(LINE)
        {
            stretch.start = stretch.start.max(stretch.end.wrapping_sub(stretch.end.addr() % LINE));
        }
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

impl Drop for Outlet {
    fn drop(&mut self) {
        std::mem::take(&mut self.carries).into_iter().for_each(|carry| self.add_fragment(carry));
        (0..FRAGMENTS).for_each(|_| self.replace_oldest(NO_STRETCH));
        fence();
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
unsafe fn stream_line(line: Line, to: *mut u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: any bytes are two vectors, and each half of a line is aligned for one.
    unsafe {
        use std::arch::x86_64::{__m256i, _mm256_stream_si256};
        let halves: [__m256i; 2] = std::mem::transmute(line);
        _mm256_stream_si256(to.cast(), halves[0]);
        _mm256_stream_si256(to.add(LINE / 2).cast(), halves[1]);
    }
    #[cfg(not(target_arch = "x86_64"))]
    // SAFETY: a line is aligned.
    unsafe {
        to.cast::<Line>().write(line);
    }
}
