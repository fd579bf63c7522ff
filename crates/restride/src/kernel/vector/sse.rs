//! One lane on x86-64, for tiles too small for a whole AVX vector.

use std::arch::x86_64::*;

use super::{Geometry, Vector, Window, head_mask};

#[derive(Clone, Copy)]
pub(super) struct Sse(__m128i);

impl Vector for Sse {
    const GEOMETRY: Geometry = Geometry::LANE;
    type Lane = Self;
    type Selector = (Self, isize);

    #[target_feature(enable = "avx2")]
    #[inline(never)]
    unsafe fn enter(work: impl FnOnce()) {
        work();
    }

    #[inline(always)]
    unsafe fn zero() -> Self {
        // SAFETY: the caller's promise.
        unsafe { Self(_mm_setzero_si128()) }
    }

    #[inline(always)]
    unsafe fn load(from: *const u8) -> Self {
        // SAFETY: the caller's promise.
        unsafe { Self(_mm_loadu_si128(from.cast())) }
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut u8) {
        // SAFETY: the caller's promise.
        unsafe { _mm_storeu_si128(to.cast(), self.0) }
    }

    #[inline(always)]
    unsafe fn with_head(self, head: Self, start: usize, count: usize) -> Self {
        // SAFETY: the caller's promise.
        unsafe { Self(_mm_blendv_epi8(self.0, head.0, Self::load(head_mask(start, count)).0)) }
    }

    #[inline(always)]
    unsafe fn interleave<const SLOT: usize>(self, other: Self) -> (Self, Self) {
        let (a, b) = (self.0, other.0);
        // SAFETY: the caller's promise.
        let (low, high) = unsafe {
            match SLOT {
                1 => (_mm_unpacklo_epi8(a, b), _mm_unpackhi_epi8(a, b)),
                2 => (_mm_unpacklo_epi16(a, b), _mm_unpackhi_epi16(a, b)),
                4 => (_mm_unpacklo_epi32(a, b), _mm_unpackhi_epi32(a, b)),
                _ => (_mm_unpacklo_epi64(a, b), _mm_unpackhi_epi64(a, b)),
            }
        };
        (Self(low), Self(high))
    }

    #[inline(always)]
    unsafe fn selector(window: &Window) -> Self::Selector {
        // SAFETY: the caller's promise.
        unsafe { (Self::load(window.indices.as_ptr()), window.offsets[0]) }
    }

    #[inline(always)]
    unsafe fn select(self, (indices, offset): Self::Selector, source: *const u8) -> Self {
        // SAFETY: the caller's promise.
        unsafe {
            let loaded = Self::load(source.wrapping_offset(offset));
            Self(_mm_or_si128(self.0, _mm_shuffle_epi8(loaded.0, indices.0)))
        }
    }

    #[inline(always)]
    unsafe fn store_squeezed(self, indices: Self, to: *mut u8, _kept: usize) {
        // SAFETY: the caller's promise.
        unsafe { Self(_mm_shuffle_epi8(self.0, indices.0)).store(to) }
    }
}
