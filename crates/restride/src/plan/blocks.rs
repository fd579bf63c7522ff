//! Cuts a nest into blocks that suit the caches, and builds their tables.

use super::group::{MAX_ROWS, READ_BYTES};
use super::nest::{Loops, Nest, offsets};
use super::strategy::{MIN_WIDTH, Strategy};
use super::transpose::rows_join;
use crate::kernel::{
    Backend, BlockLoop, Cut, Extent, LINE, Loop, Mover, Output, Prefetch, Schedule,
};

/// A shorter stretch of destination is mostly partial lines, which cannot be streamed.
pub(super) const MIN_STREAMED_BYTES: usize = 4 * LINE;
/// A block and the one being fetched should both sit in the second-level cache.
const BLOCK_BYTES: usize = 128 << 10;
/// Reading and streaming overlap only if they alternate this often.
const TILE_BYTES: usize = 3072;
/// Far enough ahead to hide the latency of memory.
const PREFETCH_BYTES: usize = 16 << 10;

/// How the copy should treat memory.
#[derive(Clone, Copy)]
pub(super) struct Traffic {
    pub streams: bool,
    pub prefetches: bool,
}

/// The part of a list of loops that a block takes: whole ones, then a chunk of one more.
struct Share {
    /// The loops as a usual block has them.
    inside: Loops,
    /// The index tuples in a usual block, and in the last.
    usual: usize,
    last: usize,
    /// The loop over chunks, if the last of `inside` is cut.
    chunks: Option<Loop>,
}

impl Share {
    /// About `wanted` index tuples of `loops`, and no fewer than `side` if they have that many.
    fn new(loops: &[Loop], wanted: usize, side: usize) -> Self {
        let wanted = wanted.max(side);
        let mut share = Self { inside: Loops::new(), usual: 1, last: 1, chunks: None };
        for &axis in loops {
            let inner = share.usual;
            // A whole number of squares wastes nothing, so it is worth a block up to twice as big.
            let least = wanted.div_ceil(inner);
            let chunk = (least..=2 * least)
                .find(|chunk| (chunk * inner).is_multiple_of(side))
                .unwrap_or(least);
            let (mut count, mut last) = (axis.len / chunk, axis.len % chunk);
            if count > 0 && (last * inner < side || 2 * last < chunk) {
                last += chunk;
            } else {
                count += 1;
            }
            if count == 1 {
                share.inside.push(axis);
                (share.usual, share.last) = (inner * axis.len, inner * axis.len);
                if axis.len >= least {
                    break;
                }
                continue;
            }
            let scale = chunk as isize;
            share.inside.push(Loop { len: chunk, ..axis });
            share.chunks = Some(Loop {
                len: count,
                source: axis.source * scale,
                destination: axis.destination * scale,
            });
            (share.usual, share.last) = (inner * chunk, inner * last);
            break;
        }
        share
    }

    fn most(&self) -> usize {
        self.usual.max(self.last)
    }

    /// The offsets for the largest block, in which the cut loop may run past its usual length.
    fn offsets(&self, step: impl Fn(&Loop) -> isize) -> Vec<isize> {
        let mut loops = self.inside.clone();
        if let Some(cut) = loops.last_mut() {
            cut.len = self.most();
        }
        offsets(&loops, self.most(), step)
    }

    /// Takes this share's loops, which are `numbers`, out of the loops over blocks.
    fn remove_from(
        &self,
        outer: &mut [Option<BlockLoop>],
        numbers: impl Iterator<Item = usize>,
        cut: fn(usize) -> Cut,
    ) {
        for (depth, nth) in numbers.take(self.inside.len()).enumerate() {
            let chunks = self.chunks.filter(|_| depth + 1 == self.inside.len());
            outer[nth] = chunks.map(|axis| BlockLoop { axis, last: cut(self.last) });
        }
    }
}

pub(super) fn schedule(
    nest: &Nest,
    strategy: Strategy,
    backend: Backend,
    traffic: Traffic,
) -> Schedule {
    let Strategy { mover, grouping, side, needs_stage, .. } = strategy;
    let is_transpose = matches!(mover, Mover::Transpose(_));
    let whole_width = nest.bytes_within(grouping.columns.end);
    let is_contiguous = grouping.columns.end <= nest.contiguous_depth();
    let joined = match is_transpose {
        true => rows_join(nest, &grouping),
        false => {
            is_contiguous
                && grouping.joined_depth(nest) == grouping.rows.len()
                && whole_width <= 4 * TILE_BYTES
        }
    };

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
    // The loops before `cell_end` make a cell, and those from it to `piece_end` step along a piece.
    let first_column = grouping.columns.start + 1;
    let (cell_end, piece_end, min_cells) = match &mover {
        Mover::Pieces => (0, 1, 1),
        Mover::Shuffle(shuffle) => (first_column, first_column + 1, shuffle.step_cells),
        Mover::Transpose(_) => (first_column, first_column, 1),
    };
    let cell_bytes: usize = loops[..cell_end].iter().map(|axis| axis.len).product();

    let row_loops: Loops = row_numbers().map(|nth| loops[nth]).collect();
    let rows =
        Share::new(&row_loops, wanted_rows(&row_loops, if joined { whole_width } else { 0 }), side);
    let width = match joined {
        true => whole_width,
        false => (BLOCK_BYTES / rows.usual)
            .clamp(2 * MIN_WIDTH, if is_transpose { 4 * MIN_WIDTH } else { TILE_BYTES }),
    };
    // A unit is cut only if that leaves long runs.
    let piece_width = if cell_end == 0 { TILE_BYTES } else { width };
    let cells =
        Share::new(&loops[cell_end..piece_end], piece_width.div_ceil(cell_bytes), min_cells);
    let piece_bytes = cells.usual * cell_bytes;
    let column_loops =
        if cells.chunks.is_some() { &[][..] } else { &loops[piece_end..=grouping.columns.end] };
    let columns = Share::new(column_loops, width.div_ceil(piece_bytes), side);

    let mut outer: Vec<_> =
        loops.iter().map(|&axis| Some(BlockLoop { axis, last: Cut::None })).collect();
    outer[..cell_end].fill(None);
    cells.remove_from(&mut outer, cell_end..piece_end, Cut::Cells);
    columns.remove_from(&mut outer, piece_end.., Cut::Columns);
    rows.remove_from(&mut outer, row_numbers(), Cut::Rows);

    let row_bytes = columns.most() * cells.most() * cell_bytes;
    let stretch = if joined {
        nest.bytes_within(grouping.columns.end + grouping.rows.len())
    } else {
        whole_width
    };
    let streams = traffic.streams && is_contiguous && stretch >= MIN_STREAMED_BYTES;
    let output = match &mover {
        _ if !streams && !needs_stage => Output::Direct,
        Mover::Transpose(transpose) if transpose.squeeze.is_some() => {
            Output::Staged { pitch: row_bytes.next_multiple_of(LINE) + LINE, joined, streams }
        }
        _ if joined => Output::Staged { pitch: row_bytes, joined, streams },
        _ => Output::Staged { pitch: row_bytes.next_multiple_of(LINE), joined, streams },
    };
    let tile_rows = match output == Output::Direct && !traffic.prefetches {
        true => rows.most(),
        false => (TILE_BYTES / row_bytes).max(1).next_multiple_of(side),
    };

    let mut column_sources = columns.offsets(|axis| axis.source);
    column_sources.resize(column_sources.len().max(side), 0);
    let inside =
        loops[..cell_end].iter().chain(&cells.inside).chain(&columns.inside).chain(&rows.inside);
    Schedule {
        backend,
        source_start,
        destination_start,
        source_span: nest.source_span(),
        loops: outer.into_iter().flatten().collect(),
        extent: Extent { rows: rows.usual, columns: columns.usual, cells: cells.usual },
        cell_bytes,
        row_sources: rows.offsets(|axis| axis.source),
        row_destinations: rows.offsets(|axis| axis.destination),
        column_sources,
        column_destinations: columns.offsets(|axis| axis.destination),
        tile_rows,
        min_tile_rows: side,
        output,
        prefetch: if traffic.prefetches {
            prefetch(inside.copied().collect(), rows.usual * columns.usual * piece_bytes)
        } else {
            Prefetch::default()
        },
        mover,
    }
}

/// Enough rows to read a long stretch, unless rows of `joined_width` would make the block too big.
fn wanted_rows(row_loops: &[Loop], joined_width: usize) -> usize {
    let Some((last, inner)) = row_loops.split_last() else { return 1 };
    let inner: usize = inner.iter().map(|axis| axis.len).product();
    let to_read_enough = inner.saturating_mul(READ_BYTES.div_ceil(last.source.unsigned_abs()));
    to_read_enough.min(MAX_ROWS).min(BLOCK_BYTES / joined_width.max(1))
}

/// The source lines of a block with these loops, in order of address.
fn prefetch(mut loops: Loops, block_bytes: usize) -> Prefetch {
    loops.retain(|axis| axis.source != 0);
    loops.sort_unstable_by_key(|axis| axis.source.unsigned_abs());
    let lowest: isize = loops.iter().map(|axis| (axis.len as isize - 1) * axis.source.min(0)).sum();
    // Loops that skip no whole line make one stretch.
    let (mut stretch, mut apart) = (1, Loops::new());
    for axis in loops {
        match apart.is_empty() && axis.source.unsigned_abs() <= stretch + LINE {
            true => stretch += (axis.len - 1) * axis.source.unsigned_abs(),
            false => apart.push(axis),
        }
    }
    let starts =
        offsets(&apart, apart.iter().map(|axis| axis.len).product(), |axis| axis.source.abs());
    let within = (0..stretch - 1).step_by(LINE).chain([stretch - 1]);
    let lines: Vec<isize> = starts
        .iter()
        .flat_map(|start| within.clone().map(move |at| lowest + start + at as isize))
        .collect();
    let read = lines.len() * LINE;
    Prefetch {
        blocks_ahead: PREFETCH_BYTES.div_ceil(read),
        per_line: ((read + block_bytes / 2) / block_bytes).max(1),
        lines,
    }
}
