//! Cache lines, and the instructions that steer them.

use super::LINE;

/// The bytes of one line, aligned as one.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(super) struct Line(pub [u8; LINE]);

/// A level of cache.
#[derive(Clone, Copy)]
pub(super) enum Cache {
    First,
    Second,
}

/// Asks for a line to be brought into a cache. Any address will do.
#[inline(always)]
pub(super) fn prefetch(address: *const u8, cache: Cache) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has the instruction, which never faults.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _MM_HINT_T1, _mm_prefetch};
        match cache {
            Cache::First => _mm_prefetch::<_MM_HINT_T0>(address.cast()),
            Cache::Second => _mm_prefetch::<_MM_HINT_T1>(address.cast()),
        }
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: the instruction never faults, and changes nothing.
    unsafe {
        use std::arch::asm;
        match cache {
            Cache::First => asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack)),
            Cache::Second => asm!("prfm pldl2keep, [{}]", in(reg) address, options(nostack)),
        }
    }
    let _ = (address, cache);
}

/// Orders this thread's streaming stores before whatever it does next.
pub(super) fn fence() {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has the instruction.
    unsafe {
        std::arch::x86_64::_mm_sfence();
    }
}
