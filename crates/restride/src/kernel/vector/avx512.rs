//! 64-byte vectors, with a byte shuffle across the whole of one, and masked loads and stores.

use std::arch::x86_64::*;
use std::ops::Range;

use super::sse::Sse;
use super::{Geometry, Vector, Window};

#[derive(Clone, Copy)]
pub(super) struct Avx512(__m512i);

#[derive(Clone, Copy)]
pub(super) struct Selector {
    indices: __m512i,
    offset: isize,
    picked: __mmask64,
    filled: __mmask64,
}

/// A mask of the first `count` bytes, fewer than 64.
#[inline(always)]
fn prefix_mask(count: usize) -> __mmask64 {
    (1 << count) - 1
}

impl Vector for Avx512 {
    const GEOMETRY: Geometry = Geometry { bytes: 64, group: 64, masks_loads: true };
    type Lane = Sse;
    type Selector = Selector;

    #[target_feature(enable = "avx512f,avx512bw,avx512vl,avx512vbmi")]
    #[inline(never)]
    unsafe fn enter(work: impl FnOnce()) {
        work();
    }

    #[inline(always)]
    unsafe fn zero() -> Self {
        // SAFETY: the caller's promise.
        unsafe { Self(_mm512_setzero_si512()) }
    }

    #[inline(always)]
    unsafe fn load(from: *const u8) -> Self {
        // SAFETY: the caller's promise.
        unsafe { Self(_mm512_loadu_si512(from.cast())) }
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut u8) {
        // SAFETY: the caller's promise.
        unsafe { _mm512_storeu_si512(to.cast(), self.0) }
    }

    #[inline(always)]
    unsafe fn stream(self, to: *mut u8) {
        // SAFETY: the caller's promise.
        unsafe { _mm512_stream_si512(to.cast(), self.0) }
    }

    #[inline(always)]
    unsafe fn store_prefix(self, to: *mut u8, count: usize) {
        // SAFETY: the caller's promise.
        unsafe { _mm512_mask_storeu_epi8(to.cast(), prefix_mask(count), self.0) }
    }

    /// The store stays within the line. One that reached into a streamed neighbour would stall,
    /// even with those bytes masked off.
    #[inline(always)]
    unsafe fn copy_part(from: *const u8, line: *mut u8, part: Range<usize>) {
        let mask = u64::MAX >> (Self::BYTES - part.len()) << part.start;
        // SAFETY: the caller's promise.
        unsafe { _mm512_mask_storeu_epi8(line.cast(), mask, Self::load(from).0) }
    }

    #[inline(always)]
    unsafe fn with_head(self, head: Self, _start: usize, count: usize) -> Self {
        // SAFETY: the caller's promise.
        unsafe { Self(_mm512_mask_blend_epi8(prefix_mask(count), self.0, head.0)) }
    }

    #[inline(always)]
    unsafe fn interleave<const SLOT: usize>(self, other: Self) -> (Self, Self) {
        let (a, b) = (self.0, other.0);
        // SAFETY: the caller's promise.
        let (low, high) = unsafe {
            match SLOT {
                1 => (_mm512_unpacklo_epi8(a, b), _mm512_unpackhi_epi8(a, b)),
                2 => (_mm512_unpacklo_epi16(a, b), _mm512_unpackhi_epi16(a, b)),
                4 => (_mm512_unpacklo_epi32(a, b), _mm512_unpackhi_epi32(a, b)),
                _ => (_mm512_unpacklo_epi64(a, b), _mm512_unpackhi_epi64(a, b)),
            }
        };
        (Self(low), Self(high))
    }

    #[inline(always)]
    unsafe fn transpose_lanes([a, b, c, d]: [Self; 4]) -> [Self; 4] {
        // SAFETY: the caller's promise.
        unsafe {
            let ab_even = _mm512_shuffle_i64x2::<0x88>(a.0, b.0);
            let ab_odd = _mm512_shuffle_i64x2::<0xDD>(a.0, b.0);
            let cd_even = _mm512_shuffle_i64x2::<0x88>(c.0, d.0);
            let cd_odd = _mm512_shuffle_i64x2::<0xDD>(c.0, d.0);
            [
                Self(_mm512_shuffle_i64x2::<0x88>(ab_even, cd_even)),
                Self(_mm512_shuffle_i64x2::<0x88>(ab_odd, cd_odd)),
                Self(_mm512_shuffle_i64x2::<0xDD>(ab_even, cd_even)),
                Self(_mm512_shuffle_i64x2::<0xDD>(ab_odd, cd_odd)),
            ]
        }
    }

    #[inline(always)]
    unsafe fn selector(window: &Window) -> Self::Selector {
        // SAFETY: the caller's promise.
        unsafe {
            let indices = Self::load(window.indices.as_ptr()).0;
            Selector {
                indices,
                offset: window.offsets[0],
                picked: window.picked,
                filled: window.filled,
            }
        }
    }

    #[inline(always)]
    unsafe fn select(self, selector: Selector, source: *const u8) -> Self {
        // SAFETY: the caller's promise.
        unsafe {
            let from = source.wrapping_offset(selector.offset);
            let loaded = _mm512_maskz_loadu_epi8(selector.picked, from.cast());
            Self(_mm512_mask_permutexvar_epi8(self.0, selector.filled, selector.indices, loaded))
        }
    }

    #[inline(always)]
    unsafe fn store_squeezed(self, indices: Self, to: *mut u8, _kept: usize) {
        // SAFETY: the caller's promise.
        unsafe { Self(_mm512_permutexvar_epi8(indices.0, self.0)).store(to) }
    }
}
