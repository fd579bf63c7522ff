//! What the caches make of a block: the lines that it touches, and when they are next wanted.

use super::blocks::TILE_BYTES;
use super::group::READ_BYTES;
use super::nest::Loops;
use super::offsets::offsets;
use crate::kernel::{BlockLoop, LINE, Loop, Prefetch};

/// Far enough ahead to hide the latency of memory.
const PREFETCH_BYTES: usize = 32 << 10;
/// So many lines fill the second-level cache, and any more that were fetched would push them out.
const MAX_LINES: usize = 32 << 10;
/// Addresses this far apart share a set of the second-level cache.
const CACHE_WAY_BYTES: usize = 128 << 10;
/// A few times the ways of that cache: up to here, the last level makes up for what it loses.
pub(super) const MAX_CROWDING: usize = 32;

/// One side of a loop.
type Step = fn(&Loop) -> isize;

/// The length of the stretches that `loops` touch on one side, and the loops over the stretches.
/// A stretch skips no whole line.
fn stretches(loops: impl Iterator<Item = Loop>, step: Step) -> (usize, Loops) {
    let mut loops: Loops = loops.filter(|axis| step(axis) != 0).collect();
    loops.sort_unstable_by_key(|axis| step(axis).unsigned_abs());
    let (mut stretch, mut apart) = (1, Loops::new());
    for axis in loops {
        match apart.is_empty() && step(&axis).unsigned_abs() <= stretch + LINE {
            true => stretch += (axis.len - 1) * step(&axis).unsigned_abs(),
            false => apart.push(axis),
        }
    }
    (stretch, apart)
}

/// An offset in each line that `loops` touch on one side, up to [`MAX_LINES`] of them.
fn lines(loops: &[Loop], step: Step) -> Vec<isize> {
    let lowest: isize = loops.iter().map(|axis| (axis.len as isize - 1) * step(axis).min(0)).sum();
    let (stretch, apart) = stretches(loops.iter().copied(), step);
    let count = apart.iter().map(|axis| axis.len).product::<usize>().min(MAX_LINES);
    let within = (0..stretch - 1).step_by(LINE).chain([stretch - 1]);
    let mut lines = Vec::with_capacity((count * (stretch / LINE + 2)).min(MAX_LINES));
    for start in offsets(&apart, count, |axis| step(axis).abs()) {
        let room = MAX_LINES - lines.len();
        lines.extend(within.clone().take(room).map(|at| lowest + start + at as isize));
    }
    lines
}

/// What to fetch ahead of blocks with the loops `inside`. Lines that are streamed need no fetching.
pub(super) fn prefetch(inside: &[Loop], streams: bool) -> Prefetch {
    let source_lines = lines(inside, |axis| axis.source);
    let destination_lines =
        if streams { Vec::new() } else { lines(inside, |axis| axis.destination) };
    let read = source_lines.len() * LINE;
    let written: usize = inside.iter().map(|axis| axis.len).product();
    Prefetch {
        blocks_ahead: PREFETCH_BYTES.div_ceil(read.max(destination_lines.len() * LINE)),
        per_line: ((read + written / 2) / written).max(1),
        source_lines,
        destination_lines,
    }
}

/// Moves inwards the loops over blocks that finish a short stretch of source, so that its lines
/// are still cached. Those that continue a row's `written` bytes stay first, up to a tile's worth.
pub(super) fn reuse_lines_soon(outer: &mut [BlockLoop], inside: &[Loop], mut written: usize) {
    let mut placed = 0;
    while let Some(BlockLoop { axis, .. }) = outer.get(placed)
        && axis.destination as usize == written
        && (placed == 0 || written < TILE_BYTES)
    {
        (written, placed) = (written * axis.len, placed + 1);
    }
    loop {
        let taken = outer[..placed].iter().map(|block_loop| &block_loop.axis).chain(inside);
        let (read, _) = stretches(taken.copied(), |axis| axis.source);
        let continues = |next: &BlockLoop| (1..=read).contains(&next.axis.source.unsigned_abs());
        match outer[placed..].iter().position(continues) {
            Some(nth) if read < READ_BYTES => outer[placed..=placed + nth].rotate_right(1),
            _ => return,
        }
        placed += 1;
    }
}

/// Puts columns in the source's order, so that each line of it is used up at once. A row's stretch
/// of destination stays in the first-level cache, in whatever order it is written.
pub(super) fn sort_by_source(sources: &mut Vec<isize>, destinations: &mut Vec<isize>) {
    let mut columns = Vec::from_iter(sources.iter().copied().zip(destinations.iter().copied()));
    columns.sort_unstable();
    (*sources, *destinations) = columns.into_iter().unzip();
}

/// How many of these columns want the same sets of the second-level cache, on average.
pub(super) fn crowding(columns: &[isize], column_bytes: usize) -> usize {
    let width = column_bytes.max(LINE);
    let distinct = |mask: usize| {
        let place = |&column: &isize| (column as usize & mask) / width;
        let mut places = Vec::from_iter(columns.iter().map(place));
        places.sort_unstable();
        places.dedup();
        places.len()
    };
    distinct(usize::MAX) / distinct(CACHE_WAY_BYTES - 1)
}
