//! How many cores the system lets this thread use.

#![allow(unsafe_code)]

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};

/// The cores that this thread may run on now, within its container's quota.
///
/// Finding the quota reads several files, so the answer is kept until the number of allowed cores
/// changes. An atomic holds both numbers, since a lock could be held across a `fork`.
pub(crate) fn available_cores() -> usize {
    static ALLOWED_AND_AVAILABLE: AtomicUsize = AtomicUsize::new(0);
    const HALF: u32 = usize::BITS / 2;
    let (allowed, kept) = (allowed_cores(), ALLOWED_AND_AVAILABLE.load(Ordering::Relaxed));
    if kept != 0 && kept >> HALF == allowed {
        return kept & ((1 << HALF) - 1);
    }
    let available = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
    ALLOWED_AND_AVAILABLE.store(allowed << HALF | available, Ordering::Relaxed);
    available
}

/// The cores in this thread's affinity mask, or 0 where the system does not say.
fn allowed_cores() -> usize {
    #[cfg(target_os = "linux")]
    // SAFETY: all zeros are an empty set, and the call writes at most the size that it is given.
    unsafe {
        let mut cores: libc::cpu_set_t = std::mem::zeroed();
        libc::sched_getaffinity(0, size_of_val(&cores), &mut cores);
        libc::CPU_COUNT(&cores) as usize
    }
    #[cfg(not(target_os = "linux"))]
    0
}
