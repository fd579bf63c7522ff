//! Two sides that are contiguous along different axes.
//!
//! A square of cells is loaded one column to a vector, turned in registers, and stored one row to a
//! vector. Cells whose size is no power of two, or which lie apart or in another order, are spread
//! over slots as they are loaded and squeezed together as they are stored. The last square of a
//! tile is moved back to end with it, so no square is partial unless the whole tile is smaller.

use std::mem::MaybeUninit;
use std::ops::Range;

use super::tile::Tile;
use super::vector::Vector;
use super::{LANE, LINE, Transpose};

/// Aligning a side costs one more square, which this many repay.
const ALIGNED_SQUARES: usize = 5;

/// # Safety
///
/// The CPU has `V`, and `transpose` was planned for `V` and this tile, with cells of `cell_bytes`.
pub(super) unsafe fn move_tile<V: Vector>(
    tile: &Tile<'_>,
    transpose: &Transpose,
    cell_bytes: usize,
) {
    // SAFETY: the caller's promise, and a lane needs no more of the CPU.
    unsafe {
        match transpose.narrow {
            true => with_slots::<V::Lane>(tile, transpose, cell_bytes),
            false => with_slots::<V>(tile, transpose, cell_bytes),
        }
    }
}

unsafe fn with_slots<V: Vector>(tile: &Tile<'_>, transpose: &Transpose, cell_bytes: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        match transpose.slot {
            1 => with_shuffles::<V, 1>(tile, transpose, cell_bytes),
            2 => with_shuffles::<V, 2>(tile, transpose, cell_bytes),
            4 => with_shuffles::<V, 4>(tile, transpose, cell_bytes),
            8 => with_shuffles::<V, 8>(tile, transpose, cell_bytes),
            _ => with_shuffles::<V, 16>(tile, transpose, cell_bytes),
        }
    }
}

unsafe fn with_shuffles<V: Vector, const SLOT: usize>(
    tile: &Tile<'_>,
    transpose: &Transpose,
    cell_bytes: usize,
) {
    // SAFETY: the caller's promise.
    unsafe {
        match transpose.spread {
            None => V::enter(
                #[inline(always)]
                || plain_squares::<V, SLOT>(tile, transpose),
            ),
            Some(_) => V::enter(
                #[inline(always)]
                || spread_squares::<V, SLOT>(tile, transpose, cell_bytes),
            ),
        }
    }
}

/// The squares along one side of a tile. The outer two are moved inwards, to lie within it.
#[derive(Clone, Copy)]
struct Side {
    count: usize,
    side: usize,
    /// How many cells before the tile the first square would start.
    skew: usize,
    last: usize,
}

impl Side {
    #[inline(always)]
    fn new(len: usize, side: usize, skew: usize) -> Self {
        Self { count: (len + skew).div_ceil(side), side, skew, last: len.saturating_sub(side) }
    }

    /// Aligns the inner squares in memory, if the side starts at `start` in every row or column.
    #[inline(always)]
    fn aligned<const SLOT: usize>(len: usize, side: usize, start: Option<*const u8>) -> Self {
        let start = start.filter(|_| len >= ALIGNED_SQUARES * side);
        Self::new(len, side, start.map_or(0, |start| start.addr() / SLOT % side))
    }

    #[inline(always)]
    fn start(self, nth: usize) -> usize {
        (nth * self.side).saturating_sub(self.skew).min(self.last)
    }

    #[inline(always)]
    fn starts(self) -> impl Iterator<Item = usize> {
        (0..self.count).map(move |nth| self.start(nth))
    }
}

#[inline(always)]
unsafe fn plain_squares<V: Vector, const SLOT: usize>(tile: &Tile<'_>, transpose: &Transpose) {
    let side = V::BYTES / SLOT;
    let Some((from, to)) = tile.rows().next() else { return };
    let (from, to) = (
        transpose.loads_in_step.then_some(from),
        transpose.stores_in_step.then_some(to.cast_const()),
    );
    let rows = Side::aligned::<SLOT>(tile.row_sources.len(), side, from);
    let columns = Side::aligned::<SLOT>(tile.column_sources.len(), side, to);
    // Squares that share source lines are taken together, before the lines leave the cache.
    let together = LINE / V::BYTES;
    for first in (0..rows.count).step_by(together) {
        for column in columns.starts() {
            for nth in first..rows.count.min(first + together) {
                let row = rows.start(nth);
                // SAFETY: the tile has a square's rows, contiguous in the source. If it lacks columns,
                // the table repeats one and the stage takes the excess.
                unsafe {
                    let (from, to) =
                        (tile.source.offset(tile.row_sources[row]), tile.target.add(column * SLOT));
                    let (sources, targets) =
                        (tile.padded_columns.add(column), tile.padded_rows.add(row));
                    turn_square::<V, SLOT>(
                        #[inline(always)]
                        |column| V::load(from.offset(*sources.add(column))),
                        #[inline(always)]
                        |row, vector| vector.store(to.offset(*targets.add(row))),
                    );
                }
            }
        }
    }
}

#[inline(always)]
unsafe fn spread_squares<V: Vector, const SLOT: usize>(
    tile: &Tile<'_>,
    transpose: &Transpose,
    cell_bytes: usize,
) {
    let Some(spread) = &transpose.spread else { return };
    let side = V::BYTES / SLOT;
    let kept = V::GEOMETRY.group / SLOT * cell_bytes;
    let reach = spread.offsets[0].max(spread.offsets[1]) + LANE as isize;
    let passes_end = |from: *const u8, columns: &[isize]| {
        let farthest = columns.iter().copied().fold(isize::MIN, isize::max);
        !V::GEOMETRY.masks_loads && from.wrapping_offset(farthest + reach) > tile.source_end
    };
    let columns = tile.column_sources.len();
    let highest_row = tile.row_sources[0].max(tile.row_sources[tile.row_sources.len() - 1]);
    let is_near_end = passes_end(tile.source.wrapping_offset(highest_row), tile.column_sources);
    // SAFETY: the window starts at an item, and is masked or ends within the span that was lent.
    // Tables are padded to a square, and the stage takes any excess of the stores.
    unsafe {
        let selector = V::selector(spread);
        let squeeze = match &transpose.squeeze {
            Some(indices) => V::load(indices.as_ptr()),
            None => V::zero(),
        };
        for row in Side::new(tile.row_sources.len(), side, 0).starts() {
            let from = tile.source.wrapping_offset(tile.row_sources[row]);
            for column in Side::new(columns, side, 0).starts() {
                let own = column..columns.min(column + side);
                if is_near_end && passes_end(from, &tile.column_sources[own.clone()]) {
                    move_bytes(tile, row..row + side, own, &transpose.cell_sources[..cell_bytes]);
                    continue;
                }
                let to = tile.target.add(column * cell_bytes);
                let (sources, targets) =
                    (tile.padded_columns.add(column), tile.padded_rows.add(row));
                turn_square::<V, SLOT>(
                    #[inline(always)]
                    |column| V::zero().select(selector, from.offset(*sources.add(column))),
                    #[inline(always)]
                    |row, vector| match cell_bytes == SLOT {
                        true => vector.store(to.offset(*targets.add(row))),
                        false => vector.store_squeezed(squeeze, to.offset(*targets.add(row)), kept),
                    },
                );
            }
        }
    }
}

/// Moves the cells of `columns` in those of `rows` that the tile has, reading nothing else.
#[cold]
#[inline(never)]
unsafe fn move_bytes(
    tile: &Tile<'_>,
    rows: Range<usize>,
    columns: Range<usize>,
    cell_sources: &[isize],
) {
    let (sources, targets) = (&tile.column_sources[columns.clone()], &tile.column_targets[columns]);
    for (from, to) in tile.rows().skip(rows.start).take(rows.len()) {
        for (&source, &target) in sources.iter().zip(targets) {
            for (at, &offset) in cell_sources.iter().enumerate() {
                // SAFETY: it is a byte of the cell where this row and column meet.
                unsafe { to.offset(target).add(at).write(from.offset(source + offset).read()) };
            }
        }
    }
}

/// Loads each column of a square and stores each row. With one lane, rows are stored in order.
#[inline(always)]
unsafe fn turn_square<V: Vector, const SLOT: usize>(
    load: impl Fn(usize) -> V,
    store: impl Fn(usize, V),
) {
    let (lanes, lane_slots) = (V::BYTES / LANE, LANE / SLOT);
    // SAFETY: the CPU has `V`, and the second loop reads only what the first one wrote.
    unsafe {
        let mut turned = [[MaybeUninit::<V>::uninit(); LANE]; 4];
        for (lane, turned) in turned.iter_mut().enumerate().take(lanes) {
            let mut vectors = [V::zero(); LANE];
            for (nth, vector) in vectors.iter_mut().enumerate().take(lane_slots) {
                *vector = load(lane * lane_slots + nth);
            }
            // A perfect shuffle, done once for each bit of the index, swaps the two indices.
            for _ in 0..lane_slots.ilog2() {
                let before = vectors;
                for nth in 0..lane_slots / 2 {
                    (vectors[2 * nth], vectors[2 * nth + 1]) =
                        before[nth].interleave::<SLOT>(before[nth + lane_slots / 2]);
                }
            }
            for nth in 0..lane_slots {
                turned[nth].write(vectors[nth]);
            }
        }
        #[allow(clippy::needless_range_loop)]
        for nth in 0..lane_slots {
            let mut square = [V::zero(); 4];
            for lane in 0..lanes {
                square[lane] = turned[lane][nth].assume_init();
            }
            let square = V::transpose_lanes(square);
            for lane in 0..lanes {
                store(lane * lane_slots + nth, square[lane]);
            }
        }
    }
}
