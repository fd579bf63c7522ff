//! Two sides that are contiguous along different axes.
//!
//! A square of cells is loaded one column to a vector, turned in registers, and stored one row to a
//! vector. Cells whose size is no power of two, or which lie apart or in another order, are spread
//! over slots as they are loaded and squeezed together as they are stored. The last square of a
//! tile is moved back to end with it, so no square is partial unless the whole tile is smaller.

use std::mem::MaybeUninit;

use super::driver::Tile;
use super::vector::Vector;
use super::{LANE, Transpose};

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
                || plain_squares::<V, SLOT>(tile),
            ),
            Some(_) => V::enter(
                #[inline(always)]
                || spread_squares::<V, SLOT>(tile, transpose, cell_bytes),
            ),
        }
    }
}

/// Where each square starts, along a side of `len` cells.
#[inline(always)]
fn square_starts(len: usize, side: usize) -> impl Iterator<Item = usize> {
    let last = len.saturating_sub(side);
    (0..len.div_ceil(side)).map(move |nth| (nth * side).min(last))
}

#[inline(always)]
unsafe fn plain_squares<V: Vector, const SLOT: usize>(tile: &Tile<'_>) {
    let side = V::BYTES / SLOT;
    for row in square_starts(tile.row_sources.len(), side) {
        for column in square_starts(tile.column_sources.len(), side) {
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

#[inline(always)]
unsafe fn spread_squares<V: Vector, const SLOT: usize>(
    tile: &Tile<'_>,
    transpose: &Transpose,
    cell_bytes: usize,
) {
    let Some(spread) = &transpose.spread else { return };
    let side = V::BYTES / SLOT;
    let kept = V::GEOMETRY.group / SLOT * cell_bytes;
    let reach =
        match V::GEOMETRY.masks_loads {
            true => None,
            false => tile.column_sources.iter().max().map(|farthest| {
                farthest + spread.offsets[0].max(spread.offsets[1]) + LANE as isize
            }),
        };
    for row in square_starts(tile.row_sources.len(), side) {
        let from = tile.source.wrapping_offset(tile.row_sources[row]);
        // SAFETY: the window starts at an item, and is masked or ends within the span that was
        // lent. Tables are padded to a square, and the stage takes any excess of the stores.
        unsafe {
            if reach.is_some_and(|reach| from.wrapping_offset(reach) > tile.source_end) {
                move_bytes(tile, row..row + side, &transpose.cell_sources[..cell_bytes]);
                continue;
            }
            let selector = V::selector(spread);
            let squeeze = match &transpose.squeeze {
                Some(indices) => V::load(indices.as_ptr()),
                None => V::zero(),
            };
            for column in square_starts(tile.column_sources.len(), side) {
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

/// Moves those of `rows` that the tile has, reading nothing but their items.
#[cold]
#[inline(never)]
unsafe fn move_bytes(tile: &Tile<'_>, rows: std::ops::Range<usize>, cell_sources: &[isize]) {
    for (from, to) in tile.rows().skip(rows.start).take(rows.len()) {
        for (&source, &target) in tile.column_sources.iter().zip(tile.column_targets) {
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
