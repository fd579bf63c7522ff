//! 64-byte vectors, with a byte shuffle across the whole of one or two, and masked stores.

use std::arch::x86_64::*;

use super::operations::Vector;
use super::sse::Sse;
use crate::kernel::address::Address;
use crate::kernel::register::Register;

#[derive(Clone, Copy)]
pub(in crate::kernel) struct Avx512(__m512i);

impl Vector for Avx512 {
    const REGISTER: Register = Register::Avx512;
    type Lane = Sse;

    #[target_feature(enable = "avx512f,avx512bw,avx512vl,avx512vbmi")]
    #[inline(never)]
    unsafe fn enter(work: impl FnOnce()) {
        work();
    }

    #[inline(always)]
    unsafe fn splat(low: u64, high: u64) -> Self {
        // SAFETY: condition 1 of `Vector`.
        unsafe { Self(_mm512_broadcast_i32x4(_mm_set_epi64x(high as i64, low as i64))) }
    }

    #[inline(always)]
    unsafe fn load(from: Address) -> Self {
        // SAFETY: conditions 1 and 2 of `Vector`.
        unsafe { Self(_mm512_loadu_si512(from.pointer())) }
    }

    #[inline(always)]
    unsafe fn store(self, to: Address) {
        // SAFETY: conditions 1 and 2 of `Vector`.
        unsafe { _mm512_storeu_si512(to.pointer(), self.0) }
    }

    #[inline(always)]
    unsafe fn stream(self, to: Address) {
        // SAFETY: conditions 1 and 2 of `Vector`.
        unsafe { _mm512_stream_si512(to.pointer(), self.0) }
    }

    #[inline(always)]
    unsafe fn store_halves(self, low: Address, high: Address) {
        // SAFETY: conditions 1 and 2 of `Vector`.
        unsafe {
            _mm256_storeu_si256(low.pointer(), _mm512_castsi512_si256(self.0));
            _mm256_storeu_si256(high.pointer(), _mm512_extracti64x4_epi64::<1>(self.0));
        }
    }

    #[inline(always)]
    unsafe fn store_masked(self, to: Address, mask: u64) {
        // SAFETY: conditions 1 and 2 of `Vector`. Bytes that are left out cannot fault.
        unsafe { _mm512_mask_storeu_epi8(to.pointer(), mask, self.0) }
    }

    #[inline(always)]
    unsafe fn with_head(self, head: Self, _start: usize, count: usize) -> Self {
        // SAFETY: condition 1 of `Vector`.
        unsafe { Self(_mm512_mask_blend_epi8((1 << count) - 1, self.0, head.0)) }
    }

    #[inline(always)]
    unsafe fn interleave<const SLOT: usize>(self, other: Self) -> (Self, Self) {
        // SAFETY: condition 1 of `Vector`.
        unsafe {
            let (a, b) = (self.0, other.0);
            let (low, high) = match SLOT {
                1 => (_mm512_unpacklo_epi8(a, b), _mm512_unpackhi_epi8(a, b)),
                2 => (_mm512_unpacklo_epi16(a, b), _mm512_unpackhi_epi16(a, b)),
                4 => (_mm512_unpacklo_epi32(a, b), _mm512_unpackhi_epi32(a, b)),
                _ => (_mm512_unpacklo_epi64(a, b), _mm512_unpackhi_epi64(a, b)),
            };
            (Self(low), Self(high))
        }
    }

    #[inline(always)]
    unsafe fn transpose_lanes([a, b, c, d]: [Self; 4]) -> [Self; 4] {
        // SAFETY: condition 1 of `Vector`.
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
    unsafe fn shuffle(self, indices: Self) -> Self {
        // SAFETY: condition 1 of `Vector`.
        unsafe { Self(_mm512_permutexvar_epi8(indices.0, self.0)) }
    }

    #[inline(always)]
    unsafe fn pick(self, input: Self, indices: Self) -> Self {
        // SAFETY: condition 1 of `Vector`.
        unsafe { Self(_mm512_permutex2var_epi8(input.0, indices.0, self.0)) }
    }

    #[inline(always)]
    unsafe fn shuffle_and_pick(self, input: Self, first: Self, _second: Self) -> Self {
        // SAFETY: condition 1 of `Vector`.
        unsafe { Self(_mm512_permutex2var_epi8(self.0, first.0, input.0)) }
    }
}
