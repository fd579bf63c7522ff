//! Streaming rows to the destination, while the next band's source is fetched.

#![allow(unsafe_code)]

use std::ptr::{self, copy_nonoverlapping};

use crate::kernel::{Backend, LINE, fence, prefetch};

/// The most stretches of source that are fetched ahead of one band.
const MAX_STRETCHES: usize = 8 << 10;
/// One line to fetch, in the fixed-point numbers that pace the fetching.
const ONE_LINE: usize = 1 << 8;

/// Lines to fetch, a few for each line that is streamed. In bursts, reads and writes would wait
/// for each other.
#[derive(Default)]
pub(super) struct Lookahead {
    /// The addresses of the first line of each stretch, and of its end.
    stretches: Vec<(usize, usize)>,
    lines: usize,
    /// The number of the next stretch to start.
    next: usize,
    /// What is left of the one before.
    rest: (usize, usize),
    /// The lines to fetch for each one streamed, and those that are due.
    rate: usize,
    due: usize,
}

impl Lookahead {
    pub fn clear(&mut self) {
        self.stretches.clear();
        (self.lines, self.next, self.rest, self.rate) = (0, 0, (0, 0), 0);
    }

    #[inline]
    pub fn add(&mut self, start: *const u8, bytes: usize) {
        if self.stretches.len() < MAX_STRETCHES {
            let (first, end) = (start.addr() & !(LINE - 1), start.addr() + bytes);
            self.stretches.push((first, end));
            self.lines += (end - first).div_ceil(LINE);
        }
    }

    /// Spreads the fetches over the streaming of this many bytes.
    pub fn pace(&mut self, bytes: usize) {
        self.rate = (self.lines * ONE_LINE).div_ceil((bytes / LINE).max(1));
    }

    /// Calls `store` with the offset of each of `lines`, and fetches what falls due between.
    #[inline(always)]
    fn interleave(&mut self, lines: usize, store: impl Fn(usize)) {
        let ((mut at, mut end), mut due, mut rate) = (self.rest, self.due, self.rate);
        for line in 0..lines {
            store(line * LINE);
            due += rate;
            while due >= ONE_LINE {
                due -= ONE_LINE;
                if at >= end {
                    let Some(&stretch) = self.stretches.get(self.next) else {
                        (due, rate) = (0, 0);
                        break;
                    };
                    ((at, end), self.next) = (stretch, self.next + 1);
                }
                prefetch(ptr::without_provenance(at));
                at += LINE;
            }
        }
        (self.rest, self.due, self.rate) = ((at, end), due, rate);
    }
}

/// Writes rows past the caches. A row's unfinished line waits here, since the next row may well
/// finish it. Each byte must be written only once, and all are written when this is dropped.
pub(super) struct Outlet {
    backend: Backend,
    pub ahead: Lookahead,
    /// The bytes that wait, at their places within their line.
    line: [u8; LINE],
    /// The address of the first of them, and their number.
    waiting: (*mut u8, usize),
}

impl Outlet {
    /// `backend` is available.
    pub fn new(backend: Backend) -> Self {
        Self {
            backend,
            ahead: Lookahead::default(),
            line: [0; LINE],
            waiting: (ptr::null_mut(), 0),
        }
    }

    /// # Safety
    ///
    /// `len` bytes can be read from `from`. They can be written to `to`, which is apart from that,
    /// for as long as the outlet lives.
    #[inline]
    pub unsafe fn write(&mut self, mut from: *const u8, mut to: *mut u8, mut len: usize) {
        if self.waiting.0.wrapping_add(self.waiting.1) != to {
            self.flush();
            self.waiting = (to, 0);
        }
        // SAFETY: the head, the whole lines and the tail divide the `len` bytes. The head and the
        // tail each lie within one line, and whole lines are aligned.
        unsafe {
            let place = to.addr() % LINE;
            if place > 0 {
                let head = len.min(LINE - place);
                copy_nonoverlapping(from, self.line.as_mut_ptr().add(place), head);
                self.waiting.1 += head;
                if place + head < LINE {
                    return;
                }
                match self.waiting {
                    (start, LINE) => self.stream(self.line.as_ptr(), start, 1),
                    _ => self.flush(),
                }
                (from, to, len) = (from.add(head), to.add(head), len - head);
            }
            let (whole, tail) = (len / LINE * LINE, len % LINE);
            self.stream(from, to, len / LINE);
            if tail > 0 {
                copy_nonoverlapping(from.add(whole), self.line.as_mut_ptr(), tail);
            }
            self.waiting = (to.add(whole), tail);
        }
    }

    /// Writes the waiting bytes with ordinary stores.
    fn flush(&mut self) {
        let (start, len) = self.waiting;
        if len > 0 {
            // SAFETY: `write` was promised that these bytes can be written, and put them in `line`.
            unsafe { copy_nonoverlapping(self.line.as_ptr().add(start.addr() % LINE), start, len) };
        }
        self.waiting.1 = 0;
    }

    /// # Safety
    ///
    /// That many lines can be read from `from` and written to `to`, which is aligned and apart.
    #[inline]
    unsafe fn stream(&mut self, from: *const u8, to: *mut u8, lines: usize) {
        // SAFETY: the conditions are the same, and both of these back ends have AVX2.
        unsafe {
            match self.backend {
                #[cfg(target_arch = "x86_64")]
                Backend::Avx2 | Backend::Avx512 => stream_avx2(from, to, lines, &mut self.ahead),
                _ => (self.ahead)
                    .interleave(lines, |at| copy_nonoverlapping(from.add(at), to.add(at), LINE)),
            }
        }
    }
}

impl Drop for Outlet {
    fn drop(&mut self) {
        if !self.waiting.0.is_null() {
            self.flush();
            fence();
        }
    }
}

/// # Safety
///
/// As [`Outlet::stream`], on a CPU with AVX2.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
unsafe fn stream_avx2(from: *const u8, to: *mut u8, lines: usize, ahead: &mut Lookahead) {
    use std::arch::x86_64::{_mm256_loadu_si256, _mm256_stream_si256};
    // SAFETY: each half of a line is an aligned vector within the bytes promised.
    ahead.interleave(lines, |line| unsafe {
        for at in [line, line + LINE / 2] {
            _mm256_stream_si256(to.add(at).cast(), _mm256_loadu_si256(from.add(at).cast()));
        }
    });
}
