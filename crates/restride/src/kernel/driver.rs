//! Walks the blocks of a schedule, and fetches the source of later ones meanwhile.

use std::ops::Range;

use super::cursor::BlockCursor;
use super::lookahead::Lookahead;
use super::pack::Pack;
use super::stage::Stage;
use super::vector::{Vector, Vectorised, dispatch};
use super::{Extent, LANE, LINE, Mover, Output, Prefetch, Schedule, pieces, shuffle, transpose};
use crate::error::Result;

/// A source this short is read from a copy with a margin, if loads are not masked. Otherwise too
/// many of its windows would pass its end and go byte by byte.
const SHORT_SOURCE: usize = 1024;

/// Some rows of a block, for a mover.
#[derive(Clone, Copy)]
pub(super) struct Tile<'a> {
    pub source: *const u8,
    /// Where the source's highest item ends.
    pub source_end: *const u8,
    /// In the destination or in the stage.
    pub target: *mut u8,
    pub row_sources: &'a [isize],
    pub column_sources: &'a [isize],
    pub column_targets: &'a [isize],
    pub cells: usize,
    /// Each row's offset from `target`, and the column sources again. A transpose may read a
    /// square's worth of either.
    pub padded_rows: *const isize,
    pub padded_columns: *const isize,
}

impl Tile<'_> {
    /// Where each row starts on the two sides.
    #[inline(always)]
    pub fn rows(&self) -> impl Iterator<Item = (*const u8, *mut u8)> {
        let (source, target) = (self.source, self.target);
        // SAFETY: `padded_rows` has an entry for each row, and lives as long as the tile.
        let targets =
            unsafe { std::slice::from_raw_parts(self.padded_rows, self.row_sources.len()) };
        let offsets = self.row_sources.iter().zip(targets);
        offsets.map(move |(&from, &to)| (source.wrapping_offset(from), target.wrapping_offset(to)))
    }

    /// Calls `visit` with the start of each piece on the two sides.
    #[inline(always)]
    pub fn for_each_piece(&self, mut visit: impl FnMut(*const u8, *mut u8)) {
        let (sources, targets) = (self.column_sources, self.column_targets);
        for (from, to) in self.rows() {
            for (&source, &target) in sources.iter().zip(targets) {
                visit(from.wrapping_offset(source), to.wrapping_offset(target));
            }
        }
    }
}

/// Copies the blocks numbered `blocks`. It fails only if the stage cannot be allocated.
///
/// # Safety
///
/// `from` and `to` are position 0 of buffers that hold the layouts that `schedule` was planned
/// for, and share no item. Nothing else touches the destination of these blocks.
pub(crate) unsafe fn run_blocks(
    schedule: &Schedule,
    blocks: Range<usize>,
    from: *const u8,
    to: *mut u8,
) -> Result<()> {
    // SAFETY: the caller's promise, and a schedule's back end is available.
    unsafe { dispatch(schedule.backend, Blocks { schedule, blocks, from, to }) }
}

struct Blocks<'a> {
    schedule: &'a Schedule,
    blocks: Range<usize>,
    from: *const u8,
    to: *mut u8,
}

impl Vectorised for Blocks<'_> {
    type Output = Result<()>;

    unsafe fn run<V: Vector>(self) -> Result<()> {
        let Self { schedule, blocks, mut from, to } = self;
        let span = schedule.source_span.clone();
        let mut source_end = from.wrapping_add(span.end);
        let mut with_margin;
        if matches!(schedule.mover, Mover::Shuffle(_))
            && !V::GEOMETRY.masks_loads
            && span.len() <= SHORT_SOURCE
        {
            with_margin = [0; SHORT_SOURCE + LANE];
            // SAFETY: a shuffle without masks is only planned if the whole span can be read.
            unsafe {
                from.add(span.start).copy_to_nonoverlapping(with_margin.as_mut_ptr(), span.len())
            };
            (from, source_end) =
                (with_margin.as_ptr().wrapping_sub(span.start), with_margin.as_ptr_range().end);
        }
        let mut stage = match schedule.output {
            Output::Direct => None,
            Output::Staged { pitch, joined, streams } => {
                Some(Stage::new(schedule, pitch, joined, streams)?)
            }
        };
        let cell_bytes = schedule.cell_bytes;
        let (columns, rows) = (schedule.column_sources.len(), schedule.row_sources.len());
        let pack = schedule.packs.then(|| Pack::new(columns, rows * cell_bytes)).transpose()?;
        let walk = Walk { schedule, blocks, from, source_end, to, pack, stage: stage.as_mut() };
        // SAFETY: each tile is part of a block of the schedule, whose mover is for `V`.
        unsafe {
            match &schedule.mover {
                Mover::Pieces => walk.run::<V>(
                    #[inline(always)]
                    |tile| pieces::move_tile::<V>(tile, tile.cells * cell_bytes),
                ),
                Mover::Shuffle(plan) => walk.run::<V>(
                    #[inline(always)]
                    |tile| shuffle::move_tile::<V>(tile, plan, cell_bytes),
                ),
                Mover::Transpose(plan) => walk.run::<V>(
                    #[inline(always)]
                    |tile| transpose::move_tile::<V>(tile, plan, cell_bytes),
                ),
            }
            if let Some(stage) = &mut stage {
                stage.finish::<V>();
            }
        }
        Ok(())
    }
}

/// The loop over tiles.
///
/// Streaming keeps memory busy only if tiles are small and little happens between them. So the
/// loop is compiled once for each mover, with no call in it but for a transpose's squares.
struct Walk<'a> {
    schedule: &'a Schedule,
    blocks: Range<usize>,
    from: *const u8,
    source_end: *const u8,
    to: *mut u8,
    pack: Option<Pack>,
    stage: Option<&'a mut Stage>,
}

impl Walk<'_> {
    unsafe fn run<V: Vector>(self, move_tile: impl Fn(&Tile<'_>)) {
        // SAFETY: the caller's promise.
        unsafe {
            V::enter(
                #[inline(always)]
                move || self.run_inline::<V>(move_tile),
            );
        }
    }

    #[inline(always)]
    unsafe fn run_inline<V: Vector>(self, move_tile: impl Fn(&Tile<'_>)) {
        let Self { schedule, blocks, from, source_end, to, mut pack, mut stage } = self;
        let Prefetch { ref source_lines, ref destination_lines, blocks_ahead, per_line } =
            schedule.prefetch;
        let Schedule { tile_rows, min_tile_rows, cell_bytes, .. } = *schedule;
        let tiles = (schedule.extent.rows / tile_rows).max(1);
        let (reads_per_tile, writes_per_tile) =
            (source_lines.len().div_ceil(tiles), destination_lines.len().div_ceil(tiles));
        let mut block = BlockCursor::new(schedule, blocks.start);
        let mut ahead = BlockCursor::new(schedule, blocks.start + blocks_ahead);
        for _ in blocks {
            let Extent { rows, columns, cells } = block.extent;
            let destination = to.wrapping_offset(block.destination);
            let mut source = from.wrapping_offset(block.source);
            let mut column_sources = &schedule.column_sources[..];
            if let Some(pack) = &mut pack {
                // SAFETY: each column of such a block is contiguous in the source.
                source = unsafe {
                    pack.fill::<V>(source, &column_sources[..columns], rows * cell_bytes)
                };
                column_sources = &pack.column_offsets;
            }
            let (mut reads, mut writes) = (&source_lines[..], &destination_lines[..]);
            let (mut first, mut wanted_end) = (0, tile_rows);
            if schedule.aligns_tiles {
                wanted_end += source.addr().wrapping_neg() % LINE / cell_bytes;
            }
            while first < rows {
                let is_last = wanted_end + min_tile_rows > rows;
                let end = if is_last { rows } else { wanted_end };
                let due = take_share(&mut reads, reads_per_tile, is_last);
                let lookahead = Lookahead::new(from.wrapping_offset(ahead.source), due, per_line);
                if !writes.is_empty() {
                    let due = take_share(&mut writes, writes_per_tile, is_last);
                    Lookahead::new(to.wrapping_offset(ahead.destination), due, 1).finish();
                }
                let destinations = &schedule.row_destinations[first..end];
                let (target, padded_rows) = match &mut stage {
                    Some(stage) => (stage.start(), stage.row_offsets.as_ptr()),
                    None => (destination, destinations.as_ptr()),
                };
                move_tile(&Tile {
                    source,
                    source_end,
                    target,
                    row_sources: &schedule.row_sources[first..end],
                    column_sources: &column_sources[..columns],
                    column_targets: &schedule.column_destinations[..columns],
                    cells,
                    padded_rows,
                    padded_columns: column_sources.as_ptr(),
                });
                let row_bytes = columns * cells * cell_bytes;
                match &mut stage {
                    // SAFETY: the mover has filled the stage, and these rows are the caller's.
                    Some(stage) => unsafe {
                        stage.flush::<V>(first, destination, destinations, row_bytes, lookahead);
                    },
                    None => lookahead.finish(),
                }
                (first, wanted_end) = (end, end + tile_rows);
            }
            block.advance();
            ahead.advance();
        }
    }
}

/// Takes one tile's `share` from the front of `lines`. The last tile takes all that is left.
#[inline(always)]
fn take_share<'a>(lines: &mut &'a [isize], share: usize, is_last: bool) -> &'a [isize] {
    let due;
    (due, *lines) = lines.split_at(if is_last { lines.len() } else { share.min(lines.len()) });
    due
}
