//! The lines to fetch before a tile is moved.

use std::ops::Range;

use super::nest::{lowest, stretches, tuples};
use crate::error::Result;
use crate::kernel::{LINE, Loop, MAX_TILES_AHEAD, Prefetch, Side, Tables};

/// Far enough ahead to hide the latency of memory.
const AHEAD_BYTES: usize = 16 << 10;
/// Nothing is fetched for a tile with more lines than this. It has about one for each unit, and the
/// CPU overlaps such loads by itself.
const MAX_LINES: usize = 4096;
/// The CPU's own prefetcher follows a stretch of this length, unless streaming stores keep it busy.
const NOTICED_BYTES: usize = 2 << 10;

/// What to fetch for tiles with these loops. `continues` is the source step of the loop along which
/// tiles follow one another in the source, if they do.
pub(super) fn prefetch(
    tile: &[Loop],
    streams: bool,
    continues: Option<isize>,
    tables: &mut Tables,
) -> Result<Prefetch> {
    // Prefetches are spread among the streaming stores. If a stretch of source is over twice what
    // the tile writes, there are too few of those, and it is left to the CPU.
    let longest = if streams { NOTICED_BYTES.max(2 * tuples(tile) + 1) } else { NOTICED_BYTES };
    let sources = append_lines(tile, Side::Source, longest, continues, tables)?;
    let longest = if streams { 0 } else { NOTICED_BYTES };
    let destinations = append_lines(tile, Side::Destination, longest, None, tables)?;
    let tiles_ahead = match sources.len() + destinations.len() {
        0 => 0,
        lines => (AHEAD_BYTES / (lines * LINE)).clamp(1, MAX_TILES_AHEAD),
    };
    Ok(Prefetch { tiles_ahead, sources, destinations })
}

/// Appends an offset in each line of one side, unless its stretches are `longest` bytes or more.
fn append_lines(
    tile: &[Loop],
    side: Side,
    longest: usize,
    continues: Option<isize>,
    tables: &mut Tables,
) -> Result<Range<usize>> {
    let (stretch, mut loops) = stretches(tile, side, LINE - 1);
    // A stretch may reach into one more line, unless the tile before has fetched that one.
    let lines = if continues.is_some() { stretch } else { stretch + LINE - 1 }.div_ceil(LINE);
    if stretch >= longest || lines.saturating_mul(tuples(&loops)) > MAX_LINES {
        return Ok(0..0);
    }
    let low = lowest(tile, side) - lowest(&loops, side);
    let first = if continues.is_some_and(|step| step > 0) { (stretch - 1) % LINE } else { 0 };
    loops.insert(0, Loop { len: lines, source: LINE as isize, destination: LINE as isize });
    let place = tables.append(side, &loops, low + first as isize)?;
    for offsets in tables.side(side)[place.clone()].chunks_mut(lines) {
        offsets[lines - 1] = offsets[lines - 1].min(offsets[0] + (stretch - 1 - first) as isize);
    }
    Ok(place)
}
