//! One lane on x86-64, for tiles too small for a whole AVX vector.

use std::arch::x86_64::*;

use super::operations::{Vector, head_mask};
use crate::kernel::address::Address;
use crate::kernel::register::Register;

#[derive(Clone, Copy)]
pub(in crate::kernel) struct Sse(__m128i);

impl Vector for Sse {
    const REGISTER: Register = Register::Sse;
    type Lane = Self;

    #[target_feature(enable = "avx2")]
    #[inline(never)]
    unsafe fn enter(work: impl FnOnce()) {
        work();
    }

    #[inline(always)]
    unsafe fn splat(low: u64, high: u64) -> Self {
        // SAFETY: condition 1 of `Vector`.
        unsafe { Self(_mm_set_epi64x(high as i64, low as i64)) }
    }

    #[inline(always)]
    unsafe fn load(from: Address) -> Self {
        // SAFETY: conditions 1 and 2 of `Vector`.
        unsafe { Self(_mm_loadu_si128(from.pointer())) }
    }

    #[inline(always)]
    unsafe fn store(self, to: Address) {
        // SAFETY: conditions 1 and 2 of `Vector`.
        unsafe { _mm_storeu_si128(to.pointer(), self.0) }
    }

    #[inline(always)]
    unsafe fn stream(self, to: Address) {
        // SAFETY: conditions 1 and 2 of `Vector`.
        unsafe { _mm_stream_si128(to.pointer(), self.0) }
    }

    #[inline(always)]
    unsafe fn store_halves(self, low: Address, high: Address) {
        // SAFETY: conditions 1 and 2 of `Vector`.
        unsafe {
            _mm_storeu_si64(low.pointer(), self.0);
            _mm_storeu_si64(high.pointer(), _mm_unpackhi_epi64(self.0, self.0));
        }
    }

    #[inline(always)]
    unsafe fn with_head(self, head: Self, start: usize, count: usize) -> Self {
        // SAFETY: condition 1 of `Vector`, and the mask lies within its table.
        unsafe { Self(_mm_blendv_epi8(self.0, head.0, Self::load(head_mask(start, count)).0)) }
    }

    #[inline(always)]
    unsafe fn interleave<const SLOT: usize>(self, other: Self) -> (Self, Self) {
        // SAFETY: condition 1 of `Vector`.
        unsafe {
            let (a, b) = (self.0, other.0);
            let (low, high) = match SLOT {
                1 => (_mm_unpacklo_epi8(a, b), _mm_unpackhi_epi8(a, b)),
                2 => (_mm_unpacklo_epi16(a, b), _mm_unpackhi_epi16(a, b)),
                4 => (_mm_unpacklo_epi32(a, b), _mm_unpackhi_epi32(a, b)),
                _ => (_mm_unpacklo_epi64(a, b), _mm_unpackhi_epi64(a, b)),
            };
            (Self(low), Self(high))
        }
    }

    #[inline(always)]
    unsafe fn shuffle(self, indices: Self) -> Self {
        // SAFETY: condition 1 of `Vector`.
        unsafe { Self(_mm_shuffle_epi8(self.0, indices.0)) }
    }

    #[inline(always)]
    unsafe fn pick(self, input: Self, indices: Self) -> Self {
        // SAFETY: condition 1 of `Vector`.
        unsafe { Self(_mm_or_si128(self.0, input.shuffle(indices).0)) }
    }
}
