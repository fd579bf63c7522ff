//! Cuts a nest into blocks that suit the caches, and builds their tables.

use smallvec::SmallVec;

use super::group::{MAX_ROWS, READ_BYTES};
use super::locality::{crowding, prefetch, reuse_lines_soon, sort_by_source};
use super::nest::{Loops, Nest};
use super::share::Share;
use super::strategy::Strategy;
use super::transpose::rows_join;
use crate::kernel::{
    Backend, BlockLoop, Cut, Extent, Geometry, LINE, Loop, Mover, Output, Prefetch, Schedule,
};

/// The partial lines at the ends of a shorter stretch cost more than streaming the rest saves.
pub(super) const MIN_STREAMED_BYTES: usize = 8 * LINE;
/// Memory takes writes of this length from each row nearly as fast as longer ones.
const MIN_WIDTH: usize = 4 * LINE;
/// A block and the one being fetched should both sit in the second-level cache.
const BLOCK_BYTES: usize = 128 << 10;
/// A block can grow to many times that, to hold whole squares. Past this size a copy of it would
/// not stay in the cache either.
const MAX_PACKED_BYTES: usize = 8 * BLOCK_BYTES;
/// A smaller tile spends too long on starting, and a larger one leaves memory idle while it is made.
pub(super) const TILE_BYTES: usize = 6144;
/// A longer row is cut, and its ends then fall within lines too seldom to matter.
const MAX_JOINED_BYTES: usize = 2 * TILE_BYTES;
/// In a shorter piece, the two ends cost more than streaming the rest directly saves.
const MIN_BYPASS_BYTES: usize = 2048;

/// How the copy should treat memory.
#[derive(Clone, Copy)]
pub(super) struct Traffic {
    pub streams: bool,
    pub prefetches: bool,
    /// How many columns may want the same sets of the cache before they are packed.
    pub max_crowding: usize,
}

/// A nest, cut into blocks.
struct Blocks {
    source_start: isize,
    destination_start: isize,
    cell_bytes: usize,
    cells: Share,
    columns: Share,
    rows: Share,
    /// Every loop within a usual block, and those over the blocks.
    inside: Loops,
    outside: Vec<BlockLoop>,
}

pub(super) fn schedule(
    nest: &Nest,
    strategy: Strategy,
    backend: Backend,
    traffic: Traffic,
) -> Schedule {
    let joined = are_rows_joined(nest, &strategy);
    let Blocks {
        source_start,
        destination_start,
        cell_bytes,
        cells,
        columns,
        rows,
        inside,
        mut outside,
    } = Blocks::new(nest, &strategy, joined, traffic);
    let row_bytes = columns.most() * cells.most() * cell_bytes;
    let is_contiguous = strategy.grouping.columns.end <= nest.contiguous_depth();
    let streams = traffic.streams
        && is_contiguous
        && strategy.grouping.stretch(nest, joined) >= MIN_STREAMED_BYTES;
    let Strategy { mover, side, needs_stage, .. } = strategy;
    let output = match streams || needs_stage {
        true => Output::Staged { pitch: stage_pitch(&mover, row_bytes, joined), joined, streams },
        false => Output::Direct,
    };

    // A plain transpose reads one stretch for each column, and its tiles take whole lines of it.
    let is_plain = matches!(&mover, Mover::Transpose(transpose) if transpose.spread.is_none());
    let tile_multiple = if is_plain { LINE / cell_bytes } else { side };
    let tile_rows = match output == Output::Direct && !traffic.prefetches {
        true => rows.most(),
        false => (TILE_BYTES / row_bytes).max(1).next_multiple_of(tile_multiple),
    };
    let mut column_sources = columns.offsets(|axis| axis.source);
    let mut column_destinations = columns.offsets(|axis| axis.destination);
    // Short pieces can be taken in any order, unless some block has only the first of them.
    let is_any_order = !matches!(mover, Mover::Transpose(_)) && columns.usual == columns.last;
    if traffic.prefetches && is_contiguous && is_any_order && cells.most() * cell_bytes < LINE {
        sort_by_source(&mut column_sources, &mut column_destinations);
    }
    column_sources.resize(column_sources.len().max(side), 0);
    let packs = is_plain
        && traffic.prefetches
        && rows.most() * row_bytes <= MAX_PACKED_BYTES
        && crowding(&column_sources, rows.usual * cell_bytes) > traffic.max_crowding;
    let aligns_tiles = is_plain
        && !packs
        && tile_rows < rows.usual
        && column_sources.iter().all(|&column| column % LINE as isize == 0);
    if traffic.prefetches {
        let rows = if joined { rows.usual } else { 1 };
        reuse_lines_soon(&mut outside, &inside, rows * columns.usual * cells.usual * cell_bytes);
    }
    let prefetches = traffic.prefetches && !packs;
    let shortest_piece = cells.usual.min(cells.last) * cell_bytes;
    let bypass_alignment = bypass_alignment(nest, &mover, backend, cell_bytes)
        .filter(|_| streams && shortest_piece >= MIN_BYPASS_BYTES);

    Schedule {
        backend,
        mover,
        source_start,
        destination_start,
        source_span: nest.source_span(),
        loops: outside,
        extent: Extent { rows: rows.usual, columns: columns.usual, cells: cells.usual },
        cell_bytes,
        row_sources: rows.offsets(|axis| axis.source),
        row_destinations: rows.offsets(|axis| axis.destination),
        column_sources,
        column_destinations,
        tile_rows,
        min_tile_rows: side,
        aligns_tiles,
        packs,
        bypass_alignment,
        output,
        prefetch: if prefetches { prefetch(&inside, streams) } else { Prefetch::default() },
    }
}

/// Whether blocks take whole rows, each of which continues the last in the destination.
fn are_rows_joined(nest: &Nest, Strategy { mover, grouping, .. }: &Strategy) -> bool {
    match mover {
        Mover::Transpose(_) => rows_join(nest, grouping),
        Mover::Pieces | Mover::Shuffle(_) => {
            grouping.columns.end <= nest.contiguous_depth()
                && grouping.joined_depth(nest) == grouping.rows.len()
                && nest.bytes_within(grouping.columns.end) <= MAX_JOINED_BYTES
        }
    }
}

/// The alignment with which `mover` can make every whole line of its pieces, if there is one.
fn bypass_alignment(
    nest: &Nest,
    mover: &Mover,
    backend: Backend,
    cell_bytes: usize,
) -> Option<usize> {
    let shuffle = match mover {
        Mover::Pieces => return Some(1),
        Mover::Shuffle(shuffle) => shuffle,
        Mover::Transpose(_) => return None,
    };
    let Geometry { bytes, masks_loads, .. } = backend.geometry(false);
    // A line's vectors must be streamed one after another, so in a single pass.
    let makes_lines = match shuffle.step_cells * cell_bytes {
        step if bytes == LINE && masks_loads => step.is_multiple_of(LINE),
        step => step == bytes,
    };
    let alignment = 1 << cell_bytes.trailing_zeros().min(LINE.ilog2());
    let mut steps = nest.loops.iter().map(|axis| axis.destination as usize);
    let are_aligned = steps.all(|step| step < cell_bytes || step.is_multiple_of(alignment));
    (makes_lines && are_aligned).then_some(alignment)
}

/// From one row to the next in the stage.
fn stage_pitch(mover: &Mover, row_bytes: usize, joined: bool) -> usize {
    match mover {
        // Its stores overshoot, in any order.
        Mover::Transpose(transpose) if transpose.squeeze.is_some() => {
            row_bytes.next_multiple_of(LINE) + LINE
        }
        _ if joined => row_bytes,
        _ => row_bytes.next_multiple_of(LINE),
    }
}

impl Blocks {
    fn new(nest: &Nest, strategy: &Strategy, joined: bool, traffic: Traffic) -> Self {
        let Strategy { ref mover, ref grouping, side, needs_stage } = *strategy;
        let is_transpose = matches!(mover, Mover::Transpose(_));
        // Loop 0 runs over the bytes of the unit, so that a long run can be cut like any other loop.
        let mut loops = nest.loops.clone();
        loops.insert(0, Loop::bytes(nest.unit));
        let row_numbers = || grouping.rows.iter().map(|nth| nth + 1);
        let (mut source_start, mut destination_start) = (nest.source_start, nest.destination_start);
        for nth in row_numbers() {
            if is_transpose && !joined && loops[nth].source < 0 {
                source_start += (loops[nth].len as isize - 1) * loops[nth].source;
                destination_start += (loops[nth].len as isize - 1) * loops[nth].destination;
                loops[nth] = loops[nth].reversed();
            }
        }
        // The loops before `cell_end` make a cell, and those up to `piece_end` step along a piece.
        let first_column = grouping.columns.start + 1;
        let (cell_end, piece_end, min_cells) = match mover {
            Mover::Pieces => (0, 1, 1),
            Mover::Shuffle(shuffle) => (first_column, first_column + 1, shuffle.step_cells),
            Mover::Transpose(_) => (first_column, first_column, 1),
        };
        let cell_bytes: usize = loops[..cell_end].iter().map(|axis| axis.len).product();

        let joined_width = joined.then(|| nest.bytes_within(grouping.columns.end));
        let row_loops: Loops = row_numbers().map(|nth| loops[nth]).collect();
        let rows = Share::new(&row_loops, wanted_rows(&row_loops, joined_width), side);
        let widest = if is_transpose { 2 * MIN_WIDTH } else { TILE_BYTES };
        // The stage holds a square's worth of rows or more, so they must be short.
        let stages_squares = needs_stage || is_transpose && traffic.streams;
        let width = match joined_width {
            Some(width) => width,
            // In the caches, a wide block spends least on its edges.
            None if !traffic.prefetches && !stages_squares => TILE_BYTES,
            None => (BLOCK_BYTES / rows.usual).clamp(MIN_WIDTH, widest),
        };
        // A unit is cut only if that leaves long runs.
        let piece_width = if cell_end == 0 { TILE_BYTES } else { width };
        let cells =
            Share::new(&loops[cell_end..piece_end], piece_width.div_ceil(cell_bytes), min_cells);
        let column_loops =
            if cells.chunks.is_some() { &[][..] } else { &loops[piece_end..=grouping.columns.end] };
        let columns = Share::new(column_loops, width.div_ceil(cells.usual * cell_bytes), side);

        let mut outside: SmallVec<[_; 8]> =
            loops.iter().map(|&axis| Some(BlockLoop { axis, last: Cut::None })).collect();
        outside[..cell_end].fill(None);
        cells.remove_from(&mut outside, cell_end..piece_end, Cut::Cells);
        columns.remove_from(&mut outside, piece_end.., Cut::Columns);
        rows.remove_from(&mut outside, row_numbers(), Cut::Rows);
        let outside = outside.into_iter().flatten().collect();
        let mut inside = Loops::from_slice(&loops[..cell_end]);
        [&cells, &columns, &rows].iter().for_each(|share| inside.extend_from_slice(&share.inside));
        Self { source_start, destination_start, cell_bytes, cells, columns, rows, inside, outside }
    }
}

/// Enough rows to read a long stretch, unless rows of `joined_width` would make the block too big.
fn wanted_rows(row_loops: &[Loop], joined_width: Option<usize>) -> usize {
    let Some((last, inner)) = row_loops.split_last() else { return 1 };
    let inner: usize = inner.iter().map(|axis| axis.len).product();
    let to_read_enough = inner.saturating_mul(READ_BYTES.div_ceil(last.source.unsigned_abs()));
    to_read_enough.min(MAX_ROWS).min(BLOCK_BYTES / joined_width.unwrap_or(1))
}
