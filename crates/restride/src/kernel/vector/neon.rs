//! 16-byte vectors on 64-bit Arm. Its cores notice a stream of ordinary stores for themselves.

use std::arch::aarch64::*;

use super::{Geometry, Vector, Window, head_mask};

#[derive(Clone, Copy)]
pub(super) struct Neon(uint8x16_t);

impl Vector for Neon {
    const GEOMETRY: Geometry = Geometry::LANE;
    type Lane = Self;
    type Selector = (Self, isize);

    #[inline(never)]
    unsafe fn enter(work: impl FnOnce()) {
        work();
    }

    #[inline(always)]
    unsafe fn zero() -> Self {
        // SAFETY: the caller's promise.
        unsafe { Self(vdupq_n_u8(0)) }
    }

    #[inline(always)]
    unsafe fn load(from: *const u8) -> Self {
        // SAFETY: the caller's promise.
        unsafe { Self(vld1q_u8(from)) }
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut u8) {
        // SAFETY: the caller's promise.
        unsafe { vst1q_u8(to, self.0) }
    }

    #[inline(always)]
    unsafe fn with_head(self, head: Self, start: usize, count: usize) -> Self {
        // SAFETY: the caller's promise.
        unsafe { Self(vbslq_u8(vld1q_u8(head_mask(start, count)), head.0, self.0)) }
    }

    #[inline(always)]
    unsafe fn interleave<const SLOT: usize>(self, other: Self) -> (Self, Self) {
        let (a, b) = (self.0, other.0);
        // SAFETY: the caller's promise.
        let (low, high) = unsafe {
            match SLOT {
                1 => (vzip1q_u8(a, b), vzip2q_u8(a, b)),
                2 => {
                    let (a, b) = (vreinterpretq_u16_u8(a), vreinterpretq_u16_u8(b));
                    (vreinterpretq_u8_u16(vzip1q_u16(a, b)), vreinterpretq_u8_u16(vzip2q_u16(a, b)))
                }
                4 => {
                    let (a, b) = (vreinterpretq_u32_u8(a), vreinterpretq_u32_u8(b));
                    (vreinterpretq_u8_u32(vzip1q_u32(a, b)), vreinterpretq_u8_u32(vzip2q_u32(a, b)))
                }
                _ => {
                    let (a, b) = (vreinterpretq_u64_u8(a), vreinterpretq_u64_u8(b));
                    (vreinterpretq_u8_u64(vzip1q_u64(a, b)), vreinterpretq_u8_u64(vzip2q_u64(a, b)))
                }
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
        unsafe { Self(vqtbx1q_u8(self.0, vld1q_u8(source.wrapping_offset(offset)), indices.0)) }
    }

    #[inline(always)]
    unsafe fn store_squeezed(self, indices: Self, to: *mut u8, _kept: usize) {
        // SAFETY: the caller's promise.
        unsafe { vst1q_u8(to, vqtbl1q_u8(self.0, indices.0)) }
    }
}
