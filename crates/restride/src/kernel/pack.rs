//! The *pack*: a buffer that the source of a few tiles is copied to, if the caches cannot hold its
//! stretches together.
//!
//! Stretches that lie a large power of two apart all want the same few sets of a cache, so they
//! push one another out before they are used. Here each is read once, and they are laid an odd
//! number of lines apart.

use super::address::Address;
use super::bytes::copy_bytes;
use super::cache::{LINE, prefetch};
use super::vector::{Vector, Vectorised};

/// How many stretches are fetched ahead. One set of a cache can hold this many, and they hide the
/// latency of memory.
const STRETCHES_AHEAD: usize = 6;

/// Copies `bytes` from each of `starts` after `from`, to places `pitch` apart from `to` on.
///
/// Its conditions: those bytes can be read and written, are apart, and `bytes` is not 0.
pub(super) struct Pack<'a> {
    pub from: Address,
    pub starts: &'a [isize],
    pub bytes: usize,
    pub to: Address,
    pub pitch: usize,
}

impl Vectorised for Pack<'_> {
    unsafe fn run<V: Vector>(self) {
        let Self { from, starts, bytes, to, pitch } = self;
        // SAFETY: each copy is one of the stretches.
        unsafe {
            V::enter(
                #[inline(always)]
                move || {
                    for (nth, &start) in starts.iter().enumerate() {
                        if let Some(&later) = starts.get(nth + STRETCHES_AHEAD) {
                            for at in (0..bytes + LINE - 1).step_by(LINE) {
                                prefetch((from + later).plus(at.min(bytes - 1)).pointer());
                            }
                        }
                        copy_bytes::<V>(from + start, to.plus(nth * pitch), bytes);
                    }
                },
            );
        }
    }
}
