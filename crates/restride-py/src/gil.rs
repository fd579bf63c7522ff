//! When to let other Python threads run.

use pyo3::prelude::*;

/// A smaller copy ends sooner than another thread would hand the GIL back.
const DETACH_BYTES: usize = 128 << 10;

/// Runs `work`, and releases the GIL meanwhile if it moves many `bytes`.
#[inline]
pub fn detach_if_large<T: Send>(
    py: Python<'_>,
    bytes: usize,
    work: impl FnOnce() -> T + Send,
) -> T {
    if bytes < DETACH_BYTES { work() } else { py.detach(work) }
}
