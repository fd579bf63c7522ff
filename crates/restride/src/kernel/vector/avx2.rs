//! 32-byte vectors, whose byte shuffle stays within each lane.

use std::arch::x86_64::*;

use super::operations::{Vector, head_mask};
use super::sse::Sse;
use crate::kernel::address::Address;
use crate::kernel::register::Register;

#[derive(Clone, Copy)]
pub(in crate::kernel) struct Avx2(__m256i);

impl Vector for Avx2 {
    const REGISTER: Register = Register::Avx2;
    type Lane = Sse;

    #[target_feature(enable = "avx2")]
    #[inline(never)]
    unsafe fn enter(work: impl FnOnce()) {
        work();
    }

    #[inline(always)]
    unsafe fn splat(low: u64, high: u64) -> Self {
        // SAFETY: condition 1 of `Vector`.
        unsafe { Self(_mm256_broadcastsi128_si256(_mm_set_epi64x(high as i64, low as i64))) }
    }

    #[inline(always)]
    unsafe fn load(from: Address) -> Self {
        // SAFETY: conditions 1 and 2 of `Vector`.
        unsafe { Self(_mm256_loadu_si256(from.pointer())) }
    }

    #[inline(always)]
    unsafe fn store(self, to: Address) {
        // SAFETY: conditions 1 and 2 of `Vector`.
        unsafe { _mm256_storeu_si256(to.pointer(), self.0) }
    }

    #[inline(always)]
    unsafe fn stream(self, to: Address) {
        // SAFETY: conditions 1 and 2 of `Vector`.
        unsafe { _mm256_stream_si256(to.pointer(), self.0) }
    }

    #[inline(always)]
    unsafe fn load_groups(first: Address, second: Address) -> Self {
        // SAFETY: conditions 1 and 2 of `Vector`.
        unsafe { Self(_mm256_loadu2_m128i(second.pointer(), first.pointer())) }
    }

    #[inline(always)]
    unsafe fn store_halves(self, low: Address, high: Address) {
        // SAFETY: conditions 1 and 2 of `Vector`.
        unsafe {
            _mm_storeu_si128(low.pointer(), _mm256_castsi256_si128(self.0));
            _mm_storeu_si128(high.pointer(), _mm256_extracti128_si256::<1>(self.0));
        }
    }

    #[inline(always)]
    unsafe fn stream_groups(self, first: Address, second: Address) {
        // SAFETY: conditions 1 and 2 of `Vector`.
        unsafe {
            _mm_stream_si128(first.pointer(), _mm256_castsi256_si128(self.0));
            _mm_stream_si128(second.pointer(), _mm256_extracti128_si256::<1>(self.0));
        }
    }

    #[inline(always)]
    unsafe fn with_head(self, head: Self, start: usize, count: usize) -> Self {
        // SAFETY: condition 1 of `Vector`, and the mask lies within its table.
        unsafe { Self(_mm256_blendv_epi8(self.0, head.0, Self::load(head_mask(start, count)).0)) }
    }

    #[inline(always)]
    unsafe fn interleave<const SLOT: usize>(self, other: Self) -> (Self, Self) {
        // SAFETY: condition 1 of `Vector`.
        unsafe {
            let (a, b) = (self.0, other.0);
            let (low, high) = match SLOT {
                1 => (_mm256_unpacklo_epi8(a, b), _mm256_unpackhi_epi8(a, b)),
                2 => (_mm256_unpacklo_epi16(a, b), _mm256_unpackhi_epi16(a, b)),
                4 => (_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b)),
                _ => (_mm256_unpacklo_epi64(a, b), _mm256_unpackhi_epi64(a, b)),
            };
            (Self(low), Self(high))
        }
    }

    #[inline(always)]
    unsafe fn transpose_lanes([a, b, c, d]: [Self; 4]) -> [Self; 4] {
        // SAFETY: condition 1 of `Vector`.
        unsafe {
            let low = _mm256_permute2x128_si256::<0x20>(a.0, b.0);
            let high = _mm256_permute2x128_si256::<0x31>(a.0, b.0);
            [Self(low), Self(high), c, d]
        }
    }

    #[inline(always)]
    unsafe fn shuffle(self, indices: Self) -> Self {
        // SAFETY: condition 1 of `Vector`.
        unsafe { Self(_mm256_shuffle_epi8(self.0, indices.0)) }
    }

    #[inline(always)]
    unsafe fn pick(self, input: Self, indices: Self) -> Self {
        // SAFETY: condition 1 of `Vector`.
        unsafe { Self(_mm256_or_si256(self.0, input.shuffle(indices).0)) }
    }

    #[inline(always)]
    unsafe fn permute_words(self, indices: Self) -> Self {
        // SAFETY: condition 1 of `Vector`.
        unsafe { Self(_mm256_permutevar8x32_epi32(self.0, indices.0)) }
    }
}
