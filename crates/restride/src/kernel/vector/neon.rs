//! 16-byte vectors on 64-bit Arm. Its cores notice a stream of ordinary stores for themselves.

use std::arch::aarch64::*;

use super::operations::{Vector, head_mask};
use crate::kernel::address::Address;
use crate::kernel::register::Register;

#[derive(Clone, Copy)]
pub(in crate::kernel) struct Neon(uint8x16_t);

impl Vector for Neon {
    const REGISTER: Register = Register::Neon;
    type Lane = Self;

    #[inline(never)]
    unsafe fn enter(work: impl FnOnce()) {
        work();
    }

    #[inline(always)]
    unsafe fn splat(low: u64, high: u64) -> Self {
        // SAFETY: condition 1 of `Vector`.
        unsafe { Self(vcombine_u8(vcreate_u8(low), vcreate_u8(high))) }
    }

    #[inline(always)]
    unsafe fn load(from: Address) -> Self {
        // SAFETY: conditions 1 and 2 of `Vector`.
        unsafe { Self(vld1q_u8(from.pointer())) }
    }

    #[inline(always)]
    unsafe fn store(self, to: Address) {
        // SAFETY: conditions 1 and 2 of `Vector`.
        unsafe { vst1q_u8(to.pointer(), self.0) }
    }

    #[inline(always)]
    unsafe fn stream(self, to: Address) {
        // SAFETY: conditions 1 and 2 of `Vector`.
        unsafe { self.store(to) }
    }

    #[inline(always)]
    unsafe fn store_halves(self, low: Address, high: Address) {
        // SAFETY: conditions 1 and 2 of `Vector`.
        unsafe {
            vst1_u8(low.pointer(), vget_low_u8(self.0));
            vst1_u8(high.pointer(), vget_high_u8(self.0));
        }
    }

    #[inline(always)]
    unsafe fn with_head(self, head: Self, start: usize, count: usize) -> Self {
        // SAFETY: condition 1 of `Vector`, and the mask lies within its table.
        unsafe { Self(vbslq_u8(Self::load(head_mask(start, count)).0, head.0, self.0)) }
    }

    #[inline(always)]
    unsafe fn interleave<const SLOT: usize>(self, other: Self) -> (Self, Self) {
        // SAFETY: condition 1 of `Vector`.
        unsafe {
            let (a, b) = (self.0, other.0);
            let (low, high) = match SLOT {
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
            };
            (Self(low), Self(high))
        }
    }

    #[inline(always)]
    unsafe fn shuffle(self, indices: Self) -> Self {
        // SAFETY: condition 1 of `Vector`.
        unsafe { Self(vqtbl1q_u8(self.0, indices.0)) }
    }

    #[inline(always)]
    unsafe fn pick(self, input: Self, indices: Self) -> Self {
        // SAFETY: condition 1 of `Vector`.
        unsafe { Self(vqtbx1q_u8(self.0, input.0, indices.0)) }
    }
}
