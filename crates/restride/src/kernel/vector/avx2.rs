//! 32-byte vectors, whose byte shuffle stays within each lane.

use std::arch::x86_64::*;

use super::sse::Sse;
use super::{Geometry, LANE, Vector, Window, head_mask};

#[derive(Clone, Copy)]
pub(super) struct Avx2(__m256i);

impl Vector for Avx2 {
    const GEOMETRY: Geometry = Geometry { bytes: 32, group: LANE, masks_loads: false };
    type Lane = Sse;
    type Selector = (Self, [isize; 2]);

    #[target_feature(enable = "avx2")]
    #[inline(never)]
    unsafe fn enter(work: impl FnOnce()) {
        work();
    }

    #[inline(always)]
    unsafe fn zero() -> Self {
        // SAFETY: the caller's promise.
        unsafe { Self(_mm256_setzero_si256()) }
    }

    #[inline(always)]
    unsafe fn load(from: *const u8) -> Self {
        // SAFETY: the caller's promise.
        unsafe { Self(_mm256_loadu_si256(from.cast())) }
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut u8) {
        // SAFETY: the caller's promise.
        unsafe { _mm256_storeu_si256(to.cast(), self.0) }
    }

    #[inline(always)]
    unsafe fn stream(self, to: *mut u8) {
        // SAFETY: the caller's promise.
        unsafe { _mm256_stream_si256(to.cast(), self.0) }
    }

    #[inline(always)]
    unsafe fn with_head(self, head: Self, start: usize, count: usize) -> Self {
        // SAFETY: the caller's promise.
        unsafe { Self(_mm256_blendv_epi8(self.0, head.0, Self::load(head_mask(start, count)).0)) }
    }

    #[inline(always)]
    unsafe fn interleave<const SLOT: usize>(self, other: Self) -> (Self, Self) {
        let (a, b) = (self.0, other.0);
        // SAFETY: the caller's promise.
        let (low, high) = unsafe {
            match SLOT {
                1 => (_mm256_unpacklo_epi8(a, b), _mm256_unpackhi_epi8(a, b)),
                2 => (_mm256_unpacklo_epi16(a, b), _mm256_unpackhi_epi16(a, b)),
                4 => (_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b)),
                _ => (_mm256_unpacklo_epi64(a, b), _mm256_unpackhi_epi64(a, b)),
            }
        };
        (Self(low), Self(high))
    }

    #[inline(always)]
    unsafe fn transpose_lanes([a, b, c, d]: [Self; 4]) -> [Self; 4] {
        // SAFETY: the caller's promise.
        unsafe {
            let low = _mm256_permute2x128_si256::<0x20>(a.0, b.0);
            let high = _mm256_permute2x128_si256::<0x31>(a.0, b.0);
            [Self(low), Self(high), c, d]
        }
    }

    #[inline(always)]
    unsafe fn selector(window: &Window) -> Self::Selector {
        // SAFETY: the caller's promise.
        unsafe { (Self::load(window.indices.as_ptr()), window.offsets) }
    }

    #[inline(always)]
    unsafe fn select(self, (indices, [low, high]): Self::Selector, source: *const u8) -> Self {
        // SAFETY: the caller's promise.
        unsafe {
            let (low, high) = (source.wrapping_offset(low), source.wrapping_offset(high));
            let loaded = _mm256_loadu2_m128i(high.cast(), low.cast());
            Self(_mm256_or_si256(self.0, _mm256_shuffle_epi8(loaded, indices.0)))
        }
    }

    #[inline(always)]
    unsafe fn store_squeezed(self, indices: Self, to: *mut u8, kept: usize) {
        // SAFETY: the caller's promise.
        unsafe {
            let squeezed = _mm256_shuffle_epi8(self.0, indices.0);
            _mm_storeu_si128(to.cast(), _mm256_castsi256_si128(squeezed));
            _mm_storeu_si128(to.add(kept).cast(), _mm256_extracti128_si256::<1>(squeezed));
        }
    }
}
