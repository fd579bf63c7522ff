//! Walks the blocks of a schedule, and fetches the source of later ones meanwhile.

use std::ops::Range;

use super::bypass::Bypass;
use super::cursor::BlockCursor;
use super::lookahead::Lookahead;
use super::pack::Pack;
use super::stage::Stage;
use super::tile::Tile;
use super::vector::{Vector, Vectorised, dispatch};
use super::{Extent, LANE, LINE, Mover, Output, Prefetch, Schedule, pieces, shuffle, transpose};
use crate::error::Result;

/// A source this short is read from a copy with a margin, if loads are not masked. Otherwise too
/// many of its windows would pass its end and go byte by byte.
const SHORT_SOURCE: usize = 1024;

/// The buffers that one thread needs for a schedule.
pub(crate) struct Workspace {
    stage: Option<Stage>,
    pack: Option<Pack>,
}

// SAFETY: its pointers are null until `run_blocks` takes it, and that keeps it on one thread.
unsafe impl Send for Workspace {}

impl Workspace {
    pub fn new(schedule: &Schedule) -> Result<Self> {
        let stage = match schedule.output {
            Output::Direct => None,
            Output::Staged { pitch, joined, streams } => {
                Some(Stage::new(schedule, pitch, joined, streams)?)
            }
        };
        let (columns, rows) = (schedule.column_sources.len(), schedule.row_sources.len());
        let pack = schedule.packs.then(|| Pack::new(columns, rows * schedule.cell_bytes));
        Ok(Self { stage, pack: pack.transpose()? })
    }
}

/// Copies the blocks numbered `blocks`.
///
/// # Safety
///
/// `from` and `to` are position 0 of buffers that hold the layouts that `schedule` was planned
/// for, and share no item. Nothing else touches the destination of these blocks. The workspace
/// was made for `schedule`.
pub(crate) unsafe fn run_blocks(
    schedule: &Schedule,
    mut workspace: Workspace,
    blocks: Range<usize>,
    from: *const u8,
    to: *mut u8,
) {
    let workspace = &mut workspace;
    // SAFETY: the caller's promise, and a schedule's back end is available.
    unsafe { dispatch(schedule.backend, Blocks { schedule, workspace, blocks, from, to }) }
}

struct Blocks<'a> {
    schedule: &'a Schedule,
    workspace: &'a mut Workspace,
    blocks: Range<usize>,
    from: *const u8,
    to: *mut u8,
}

impl Vectorised for Blocks<'_> {
    type Output = ();

    unsafe fn run<V: Vector>(self) {
        let Self { schedule, workspace: Workspace { stage, pack }, blocks, mut from, to } = self;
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
        let cell_bytes = schedule.cell_bytes;
        let walk = Walk {
            schedule,
            blocks,
            from,
            source_end,
            to,
            pack: pack.as_mut(),
            stage: stage.as_mut(),
        };
        let start = to.wrapping_offset(schedule.destination_start).addr();
        let bypasses = schedule.bypass_alignment.is_some_and(|alignment| start % alignment == 0);
        // SAFETY: each tile is part of a block of the schedule, whose mover is for `V`.
        unsafe {
            match &schedule.mover {
                Mover::Pieces if bypasses => walk.streaming::<V>(
                    #[inline(always)]
                    |tile, bypass| pieces::stream_tile::<V>(tile, tile.cells * cell_bytes, bypass),
                ),
                Mover::Pieces => walk.moving::<V>(
                    #[inline(always)]
                    |tile| pieces::move_tile::<V>(tile, tile.cells * cell_bytes),
                ),
                Mover::Shuffle(plan) if bypasses => walk.streaming::<V>(
                    #[inline(always)]
                    |tile, bypass| shuffle::stream_tile::<V>(tile, plan, cell_bytes, bypass),
                ),
                Mover::Shuffle(plan) => walk.moving::<V>(
                    #[inline(always)]
                    |tile| shuffle::move_tile::<V>(tile, plan, cell_bytes),
                ),
                Mover::Transpose(plan) => walk.moving::<V>(
                    #[inline(always)]
                    |tile| transpose::move_tile::<V>(tile, plan, cell_bytes),
                ),
            }
            if let Some(stage) = stage {
                stage.finish::<V>();
            }
        }
    }
}

/// The loop over tiles.
///
/// Streaming keeps memory busy only if tiles are small and little happens between them. So the
/// loop is compiled once for each mover, and its usual path makes no call but for a
/// transpose's squares.
struct Walk<'a> {
    schedule: &'a Schedule,
    blocks: Range<usize>,
    from: *const u8,
    source_end: *const u8,
    to: *mut u8,
    pack: Option<&'a mut Pack>,
    stage: Option<&'a mut Stage>,
}

impl Walk<'_> {
    /// Has `move_tile` write to the stage, if there is one, and otherwise to the destination.
    unsafe fn moving<V: Vector>(mut self, move_tile: impl Fn(&Tile<'_>)) {
        let (mut stage, cell_bytes) = (self.stage.take(), self.schedule.cell_bytes);
        // SAFETY: the caller's promise. The mover fills the stage before it is flushed.
        unsafe {
            self.each_tile::<V>(
                #[inline(always)]
                move |tile, first_row, lookahead| {
                    let (target, padded_rows) = match &mut stage {
                        Some(stage) => (stage.start(), stage.row_offsets.as_ptr()),
                        None => (tile.target, tile.padded_rows),
                    };
                    move_tile(&Tile { target, padded_rows, ..tile });
                    let Some(stage) = &mut stage else { return lookahead.finish() };
                    let row_bytes = tile.column_sources.len() * tile.cells * cell_bytes;
                    stage.flush::<V>(
                        first_row,
                        tile.target,
                        tile.row_targets(),
                        row_bytes,
                        lookahead,
                    );
                },
            );
        }
    }

    /// Has `stream_tile` write to the destination, and use the stage for what it cannot stream.
    unsafe fn streaming<V: Vector>(mut self, stream_tile: impl Fn(&Tile<'_>, &mut Bypass<'_>)) {
        let stage = self.stage.take().expect("a schedule that streams has a stage");
        // SAFETY: the caller's promise.
        unsafe {
            self.each_tile::<V>(
                #[inline(always)]
                move |tile, first_row, lookahead| {
                    let mut bypass = Bypass { stage, first_row, lookahead };
                    stream_tile(&tile, &mut bypass);
                    bypass.lookahead.finish();
                },
            );
        }
    }

    /// Gives `visit` each tile, with the destination as its target, the number of its first row in
    /// its block, and the lines to fetch meanwhile.
    unsafe fn each_tile<V: Vector>(self, visit: impl FnMut(Tile<'_>, usize, Lookahead<'_>)) {
        // SAFETY: the caller's promise.
        unsafe {
            V::enter(
                #[inline(always)]
                move || self.each_tile_inline::<V>(visit),
            );
        }
    }

    #[inline(always)]
    unsafe fn each_tile_inline<V: Vector>(
        self,
        mut visit: impl FnMut(Tile<'_>, usize, Lookahead<'_>),
    ) {
        let Self { schedule, blocks, from, source_end, to, mut pack, .. } = self;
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
                let tile = Tile {
                    source,
                    source_end,
                    target: to.wrapping_offset(block.destination),
                    row_sources: &schedule.row_sources[first..end],
                    column_sources: &column_sources[..columns],
                    column_targets: &schedule.column_destinations[..columns],
                    cells,
                    padded_rows: schedule.row_destinations[first..end].as_ptr(),
                    padded_columns: column_sources.as_ptr(),
                };
                visit(tile, first, lookahead);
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
