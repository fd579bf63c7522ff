//! Memory for new results.

#![allow(unsafe_code)]

use crate::error::{Error, Result, fault};

#[cfg(target_os = "linux")]
const HUGE_PAGE: usize = 2 << 20;

/// An empty vector with room for `count` items, or an error where `Vec` would abort.
pub fn reserve<T>(operation: &'static str, count: usize) -> Result<Vec<T>> {
    let mut items = Vec::<T>::new();
    items.try_reserve_exact(count).map_err(|_| refusal::<T>(operation, count))?;
    #[cfg(target_os = "linux")]
    prefer_huge_pages(items.as_mut_ptr().cast(), count * size_of::<T>());
    Ok(items)
}

/// `count` copies of `value`, for a copy's own use.
pub(crate) fn filled<T: Copy>(value: T, count: usize) -> Result<Vec<T>> {
    let mut items = Vec::new();
    grow(&mut items, count, value)?;
    Ok(items)
}

/// Lengthens `items` with copies of `value`, if it is shorter than `len`.
#[inline]
pub(crate) fn grow<T: Copy>(items: &mut Vec<T>, len: usize, value: T) -> Result<()> {
    if items.len() < len {
        items.try_reserve_exact(len - items.len()).map_err(|_| refusal::<T>("copy", len))?;
        items.resize(len, value);
    }
    Ok(())
}

#[cold]
fn refusal<T>(operation: &'static str, count: usize) -> Error {
    let bytes = count as u128 * size_of::<T>() as u128;
    fault!(operation, Allocation, "cannot allocate {bytes} bytes")
}

/// Faulting in small pages takes several times as long as the copy that fills them.
#[cfg(target_os = "linux")]
fn prefer_huge_pages(start: *mut u8, len: usize) {
    if len >= 2 * HUGE_PAGE {
        let skipped = start.align_offset(HUGE_PAGE);
        let advised = (len - skipped) / HUGE_PAGE * HUGE_PAGE;
        // SAFETY: the range is inside our own allocation, and this advice changes no contents. A
        // kernel that refuses it only leaves the pages small.
        unsafe { libc::madvise(start.add(skipped).cast(), advised, libc::MADV_HUGEPAGE) };
    }
}

/// Whether the page at `address` will be in this core's cache once it is first written.
///
/// That holds in a new large array, whose huge pages the system clears one by one as they are
/// touched, provided that the second-level cache has room for one.
#[allow(unused_variables)]
pub(crate) fn will_be_cleared_into_cache(address: *mut u8) -> bool {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        const LARGEST_SMALL_PAGE: usize = 64 << 10;
        let (page, mut resident) = (address.map_addr(|it| it & !(LARGEST_SMALL_PAGE - 1)), 0);
        // SAFETY: the first call only returns a number. The second writes one byte for the one
        // page, and does not touch the page itself.
        unsafe {
            // The tests take this path on any CPU.
            (cfg!(test) || libc::sysconf(libc::_SC_LEVEL2_CACHE_SIZE) >= HUGE_PAGE as _)
                && libc::mincore(page.cast(), 1, &mut resident) == 0
                && resident & 1 == 0
        }
    }
    #[cfg(not(all(target_os = "linux", target_env = "gnu")))]
    false
}
