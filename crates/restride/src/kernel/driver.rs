//! Walks the blocks of a schedule, and fetches the source of later ones meanwhile.

use std::ops::Range;

use super::stage::Stage;
use super::vector::{Vector, Vectorised, dispatch, prefetch};
use super::{BlockLoop, Cut, Extent, LANE, Mover, Output, Schedule, pieces, shuffle, transpose};
use crate::error::Result;
use crate::layout::PerAxis;

/// A source this short is read from a copy with a margin, if loads are not masked. Otherwise too
/// many of its windows would pass its end and go byte by byte.
const SHORT_SOURCE: usize = 1024;

/// Some rows of a block, for a mover.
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

        let mut block = BlockCursor::new(schedule, blocks.start);
        let mut ahead = BlockCursor::new(schedule, blocks.start + schedule.prefetch.blocks_ahead);
        let lines_per_tile = schedule
            .prefetch
            .lines
            .len()
            .div_ceil((schedule.extent.rows / schedule.tile_rows).max(1));
        for _ in blocks {
            let Extent { rows, columns, cells } = block.extent;
            let (source, destination) =
                (from.wrapping_offset(block.source), to.wrapping_offset(block.destination));
            let mut lines = &schedule.prefetch.lines[..];
            let mut first = 0;
            while first < rows {
                let is_last = rows - first <= schedule.max_tile_rows();
                let end = if is_last { rows } else { first + schedule.tile_rows };
                let due;
                (due, lines) = lines.split_at(if is_last {
                    lines.len()
                } else {
                    lines_per_tile.min(lines.len())
                });
                due.iter().for_each(|&line| {
                    prefetch(from.wrapping_offset(ahead.source.wrapping_add(line)))
                });

                let destinations = &schedule.row_destinations[first..end];
                let (target, padded_rows) = match &mut stage {
                    Some(stage) => (stage.start(), stage.row_offsets.as_ptr()),
                    None => (destination, destinations.as_ptr()),
                };
                let tile = Tile {
                    source,
                    source_end,
                    target,
                    row_sources: &schedule.row_sources[first..end],
                    column_sources: &schedule.column_sources[..columns],
                    column_targets: &schedule.column_destinations[..columns],
                    cells,
                    padded_rows,
                    padded_columns: schedule.column_sources.as_ptr(),
                };
                let cell_bytes = schedule.cell_bytes;
                // SAFETY: the tile is part of a block of the schedule, whose mover is for `V`.
                unsafe {
                    match &schedule.mover {
                        Mover::Pieces => pieces::move_tile::<V>(&tile, cells * cell_bytes),
                        Mover::Shuffle(plan) => shuffle::move_tile::<V>(&tile, plan, cell_bytes),
                        Mover::Transpose(plan) => {
                            transpose::move_tile::<V>(&tile, plan, cell_bytes)
                        }
                    }
                    if let Some(stage) = &mut stage {
                        stage.flush::<V>(
                            first,
                            destination,
                            destinations,
                            columns * cells * cell_bytes,
                        );
                    }
                }
                first = end;
            }
            block.advance();
            ahead.advance();
        }
        if let Some(stage) = &stage {
            // SAFETY: the destination is still ours.
            unsafe { stage.finish::<V>() };
        }
        Ok(())
    }
}

/// A block's place and size. After the last block it comes back to the first.
struct BlockCursor<'a> {
    schedule: &'a Schedule,
    index: PerAxis<usize>,
    source: isize,
    destination: isize,
    extent: Extent,
}

impl<'a> BlockCursor<'a> {
    fn new(schedule: &'a Schedule, mut number: usize) -> Self {
        let (source, destination) = (schedule.source_start, schedule.destination_start);
        let mut cursor =
            Self { schedule, index: PerAxis::new(), source, destination, extent: schedule.extent };
        for block_loop in &schedule.loops {
            let index = number % block_loop.axis.len;
            number /= block_loop.axis.len;
            cursor.index.push(index);
            cursor.shift(block_loop, 0, index);
        }
        cursor
    }

    #[inline]
    fn advance(&mut self) {
        for (depth, block_loop) in self.schedule.loops.iter().enumerate() {
            let old = self.index[depth];
            let new = if old + 1 == block_loop.axis.len { 0 } else { old + 1 };
            self.index[depth] = new;
            self.shift(block_loop, old, new);
            if new > 0 {
                return;
            }
        }
    }

    #[inline]
    fn shift(&mut self, &BlockLoop { axis, last }: &BlockLoop, old: usize, new: usize) {
        let distance = new as isize - old as isize;
        self.source += distance * axis.source;
        self.destination += distance * axis.destination;
        let (usual, is_last) = (self.schedule.extent, new + 1 == axis.len);
        match last {
            Cut::None => {}
            Cut::Rows(rows) => self.extent.rows = if is_last { rows } else { usual.rows },
            Cut::Columns(columns) => {
                self.extent.columns = if is_last { columns } else { usual.columns }
            }
            Cut::Cells(cells) => self.extent.cells = if is_last { cells } else { usual.cells },
        }
    }
}
