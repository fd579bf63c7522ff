//! What the planner may count on, and how a copy should treat the caches.

use super::nest::Nest;
use crate::kernel::{Backend, Loop, Register, Side};
use crate::plan::family::Kernel;
use crate::plan::options::Options;

/// A copy of this many bytes probably reads from memory, so it fetches ahead. For a source that is
/// in a cache, that only costs time.
const PREFETCH_BYTES: usize = 6 << 20;
/// A result of this many bytes would not stay in the last-level cache, so it is streamed.
const STREAM_BYTES: usize = 8 << 20;
/// No system has smaller pages. A shorter gap therefore lies on pages that hold items.
const PAGE_BYTES: usize = 4096;

/// All that a schedule depends on, apart from the loops of its copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Machine {
    /// The widest register that the CPU has.
    pub register: Register,
    /// The longest gap between the source's items that may be loaded.
    pub max_gap: usize,
    /// Whether the result is streamed, where its stretches are long enough.
    pub streams: bool,
    /// Whether it has at least half the size for that.
    pub nearly_streams: bool,
    pub prefetches: bool,
    /// The side that is separate buffers, and the power of two that they are planned to lie apart.
    pub channels: Option<(Side, u32)>,
    /// What a test forces: a family of kernels, and a size of tile.
    pub forced: Option<(Option<Kernel>, usize)>,
}

/// Whether a job that writes this many bytes should store past the caches.
#[inline]
pub(crate) fn streams(bytes: usize, options: Options) -> bool {
    let can_stream = || matches!(options.chosen_backend(), Backend::Avx2 | Backend::Avx512);
    options.streaming.unwrap_or_else(|| bytes >= STREAM_BYTES && can_stream())
}

impl Machine {
    #[inline]
    pub fn new(nest: &Nest, options: Options, channels: Option<(Side, u32)>) -> Self {
        let (bytes, stress) = (nest.bytes(), options.stress);
        let lent_gap = match (options.load_gaps, options.by_pages) {
            (false, _) => 0,
            (true, true) => PAGE_BYTES - 1,
            (true, false) => usize::MAX,
        };
        let (max_gap, read) = match channels {
            Some((Side::Source, shift)) => (lent_gap.min(1 << (shift - 1)), bytes),
            _ => (lent_gap, nest.span(Side::Source).len()),
        };
        Self {
            register: stress
                .map_or(Register::widest_of(options.chosen_backend()), |it| it.register),
            max_gap,
            streams: streams(bytes, options),
            nearly_streams: streams(bytes.saturating_mul(2), options),
            prefetches: stress.map_or(bytes.max(read) >= PREFETCH_BYTES, |it| it.prefetches),
            channels,
            forced: stress.map(|stress| (stress.kernel, stress.tile_bytes)),
        }
    }

    /// Whether `axis` goes from one buffer to another. A kernel can follow it only through a table.
    pub(super) fn is_across_buffers(&self, axis: &Loop) -> bool {
        self.channels.is_some_and(|(side, shift)| axis.step(side).unsigned_abs() >= 1 << shift)
    }
}
