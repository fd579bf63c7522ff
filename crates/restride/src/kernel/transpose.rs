//! Two sides that are contiguous along different axes.
//!
//! A square of cells is loaded one column to a vector, turned in registers, and stored one row to a
//! vector. Cells whose size is no power of two, or which lie apart or in another order, are spread
//! over slots as they are loaded and squeezed together as they are stored. The last square of a
//! tile is moved back to end with it, so no square is partial.

use std::mem::MaybeUninit;

use super::address::Address;
use super::bytes::opaque;
use super::cache::LINE;
use super::lookahead::Lookahead;
use super::register::LANE;
use super::schedule::{Spread, Transpose};
use super::tile::Tile;
use super::vector::Vector;

/// Aligning the stores takes one more square, which is worthwhile in a row of at least this many.
const ALIGNED_SQUARES: usize = 5;

/// # Safety
///
/// The CPU has `V`, and `tile` is sound for `plan`, which is for `V`. If it `streams`, the tile
/// starts on a line.
#[inline]
pub(super) unsafe fn move_tile<V: Vector>(tile: &Tile<'_>, plan: &Transpose, streams: bool) {
    // SAFETY: each arm has the plan's slot.
    unsafe {
        match plan.slot {
            1 => with_slot::<V, 1>(tile, plan, streams),
            2 => with_slot::<V, 2>(tile, plan, streams),
            4 => with_slot::<V, 4>(tile, plan, streams),
            8 => with_slot::<V, 8>(tile, plan, streams),
            _ => with_slot::<V, 16>(tile, plan, streams),
        }
    }
}

/// # Safety
///
/// As [`move_tile`], and `SLOT` is the plan's.
unsafe fn with_slot<V: Vector, const SLOT: usize>(
    tile: &Tile<'_>,
    plan: &Transpose,
    streams: bool,
) {
    // The constant conditions keep loops that no plan asks for from being compiled.
    // SAFETY: each loop gets the kind of plan that it names.
    unsafe {
        if const { V::BYTES > LANE } && streams {
            V::enter(
                #[inline(always)]
                || stream_squares::<V, SLOT>(*tile),
            );
        } else if const { 1 < SLOT && SLOT < LANE }
            && let Some(spread) = &plan.spread
        {
            V::enter(
                #[inline(always)]
                || spread_squares::<V, SLOT>(*tile, spread, plan.cell_bytes),
            );
        } else if let Some((columns, rows)) = plan.steps {
            let offsets = (Even(tile.sources[0], columns), Even(tile.destinations[0], rows));
            V::enter(
                #[inline(always)]
                move || plain_squares::<V, SLOT>(*tile, offsets, plan.stores_in_step),
            );
        } else {
            V::enter(
                #[inline(always)]
                || {
                    plain_squares::<V, SLOT>(
                        *tile,
                        (tile.sources, tile.destinations),
                        plan.stores_in_step,
                    )
                },
            );
        }
    }
}

/// The offsets of a tile's columns or rows.
pub(super) trait Offsets: Copy {
    /// A function from `nth` to the address at offset number `first + nth` from `origin`.
    ///
    /// # Safety
    ///
    /// The result is asked only for offsets that there are.
    unsafe fn starting(self, origin: Address, first: usize) -> impl Fn(usize) -> Address;
}

impl Offsets for &[isize] {
    #[inline(always)]
    unsafe fn starting(self, origin: Address, first: usize) -> impl Fn(usize) -> Address {
        // SAFETY: the table has that entry.
        move |nth| origin + unsafe { *self.get_unchecked(first + nth) }
    }
}

/// The first offset, and the step to each next one.
#[derive(Clone, Copy)]
pub(super) struct Even(pub isize, pub isize);

impl Offsets for Even {
    #[inline(always)]
    unsafe fn starting(self, origin: Address, first: usize) -> impl Fn(usize) -> Address {
        // Left to itself, the compiler keeps an address for each offset, and runs out of registers.
        let start = Address(opaque((origin + self.0 + first as isize * self.1).0));
        move |nth| {
            Address(opaque((start + (nth / 4 * 4) as isize * self.1).0))
                + (nth % 4) as isize * self.1
        }
    }
}

/// Calls `visit` with the first cell of each square along `len` cells, on a grid that starts `skew`
/// cells before the tile. The first square and the last are moved inwards, to lie within the tile.
#[inline(always)]
fn each_square(len: usize, side: usize, skew: usize, mut visit: impl FnMut(usize)) {
    let (last, mut start, mut next) = (len - side, 0, side - skew);
    loop {
        visit(start);
        if start == last {
            return;
        }
        (start, next) = (next.min(last), next + side);
    }
}

/// The same for squares that need no aligning.
#[inline(always)]
fn squares(len: usize, side: usize) -> impl Iterator<Item = usize> {
    (0..len.div_ceil(side)).map(move |nth| (nth * side).min(len - side))
}

/// # Safety
///
/// As [`with_slot`], for plain cells.
#[inline(always)]
unsafe fn plain_squares<V: Vector, const SLOT: usize>(
    tile: Tile<'_>,
    offsets: (impl Offsets, impl Offsets),
    stores_in_step: bool,
) {
    let (side, columns, rows) = (V::BYTES / SLOT, tile.sources, tile.destinations);
    let aligns = stores_in_step && columns.len() >= ALIGNED_SQUARES * side;
    for (from, to) in tile.repeats() {
        let skew = if aligns { (to + rows[0]).0 / SLOT % side } else { 0 };
        // Squares that share source lines are taken together, before the lines leave the cache.
        let mut first_row = 0;
        while first_row < rows.len() {
            let row = first_row.min(rows.len() - side);
            let has_second = V::BYTES < LINE && first_row + side < rows.len();
            let second_row = (first_row + side).min(rows.len() - side);
            each_square(
                columns.len(),
                side,
                skew,
                #[inline(always)]
                |column| {
                    let (to, mut row) = (to.plus(column * SLOT), row);
                    loop {
                        let from = from.plus(row * SLOT);
                        // SAFETY: the square lies within the rows and the columns.
                        unsafe {
                            let (sources, targets) =
                                (offsets.0.starting(from, column), offsets.1.starting(to, row));
                            turn_square::<V, SLOT>(
                                #[inline(always)]
                                |nth| V::load(sources(nth)),
                                #[inline(always)]
                                |nth, vector| vector.store(targets(nth)),
                            );
                        }
                        if !has_second || row == second_row {
                            break;
                        }
                        row = second_row;
                    }
                },
            );
            first_row += if V::BYTES < LINE { 2 * side } else { side };
        }
    }
}

/// Streams each line of the destination whole, from the squares that lie side by side in it.
///
/// # Safety
///
/// As [`with_slot`], for a plan that streams. A line is one vector or two.
#[inline(always)]
unsafe fn stream_squares<V: Vector, const SLOT: usize>(tile: Tile<'_>) {
    let (side, columns, rows) = (V::BYTES / SLOT, tile.sources, tile.destinations);
    let mut lookahead = Lookahead::new(tile.from + tile.ahead, tile.lines);
    for (from, to) in tile.repeats() {
        for (line, columns) in columns.chunks_exact(LINE / SLOT).enumerate() {
            let to = to.plus(line * LINE);
            for row in squares(rows.len(), side) {
                let from = from.plus(row * SLOT);
                let mut left = [MaybeUninit::<V>::uninit(); LANE * 2];
                // SAFETY: the squares lie within the rows and the columns, and each row starts on a
                // line by invariant 6. `left` is read only where the first square wrote it.
                unsafe {
                    if V::BYTES < LINE {
                        turn_square::<V, SLOT>(
                            #[inline(always)]
                            |nth| V::load(from + columns[nth]),
                            #[inline(always)]
                            |nth, vector| left[nth] = MaybeUninit::new(vector),
                        );
                    }
                    turn_square::<V, SLOT>(
                        #[inline(always)]
                        |nth| V::load(from + columns[LINE / SLOT - side + nth]),
                        #[inline(always)]
                        |nth, vector| {
                            let to = to + *rows.get_unchecked(row + nth);
                            lookahead.step();
                            if V::BYTES < LINE {
                                left[nth].assume_init().stream(to);
                            }
                            vector.stream(to.plus(LINE - V::BYTES));
                        },
                    );
                }
            }
        }
    }
    lookahead.finish();
}

/// # Safety
///
/// As [`with_slot`], and `spread` and `cell_bytes` are the plan's.
#[inline(always)]
unsafe fn spread_squares<V: Vector, const SLOT: usize>(
    tile: Tile<'_>,
    spread: &Spread,
    cell_bytes: usize,
) {
    let (side, columns, rows) = (V::BYTES / SLOT, tile.sources, tile.destinations);
    for (from, to) in tile.repeats() {
        for row in squares(rows.len(), side) {
            let from = from.plus(row * spread.spacing);
            for column in squares(columns.len(), side) {
                let to = to.plus(column * cell_bytes);
                // SAFETY: the square lies within the rows and the columns, and has room for its
                // slack by invariant 4.
                unsafe {
                    spread_square::<V, SLOT>(
                        (spread, cell_bytes),
                        rows.len() - side - row,
                        #[inline(always)]
                        |nth| from + *columns.get_unchecked(column + nth),
                        #[inline(always)]
                        |nth| to + *rows.get_unchecked(row + nth),
                    );
                }
            }
        }
    }
}

/// Turns a square of cells that are not plain. In the source, `beyond` more cells follow it.
///
/// # Safety
///
/// The CPU has `V`, which `spread` is for. A square's cells can be read at each source and written
/// at each target. The spread's slack can be read after them, or if `beyond` is too few, before.
#[inline(always)]
pub(super) unsafe fn spread_square<V: Vector, const SLOT: usize>(
    (spread, cell_bytes): (&Spread, usize),
    beyond: usize,
    source: impl Fn(usize) -> Address,
    target: impl Fn(usize) -> Address,
) {
    let second_group = V::GEOMETRY.group / SLOT * spread.spacing;
    let high_half = V::BYTES / SLOT * cell_bytes - V::BYTES / 2;
    let (back, indices) = match beyond * spread.spacing >= spread.slack {
        true => (0, &spread.forward),
        false => (spread.slack, &spread.backward),
    };
    // SAFETY: a line holds a vector, and each load takes its slack on the side that has room.
    unsafe {
        let indices = V::load(Address::of(indices));
        let bytes = V::load(Address::of(&spread.squeeze[0]));
        let words = V::load(Address::of(&spread.squeeze[1]));
        turn_square::<V, SLOT>(
            #[inline(always)]
            |nth| {
                let from = source(nth).minus(back);
                V::load_groups(from, from.plus(second_group)).shuffle(indices)
            },
            #[inline(always)]
            |nth, vector| {
                let to = target(nth);
                vector.shuffle(bytes).permute_words(words).store_halves(to, to.plus(high_half));
            },
        );
    }
}

/// Loads each column of a square, and stores each row.
///
/// # Safety
///
/// The CPU has `V`.
#[inline(always)]
#[allow(clippy::needless_range_loop)]
pub(super) unsafe fn turn_square<V: Vector, const SLOT: usize>(
    load: impl Fn(usize) -> V,
    mut store: impl FnMut(usize, V),
) {
    let (lanes, lane_slots) = (V::BYTES / LANE, LANE / SLOT);
    // SAFETY: the CPU has `V`, and the second loop reads only what the first one wrote.
    unsafe {
        let mut turned = [[MaybeUninit::<V>::uninit(); LANE]; 4];
        for lane in 0..lanes {
            let vectors = turn_lanes::<V, SLOT>(
                #[inline(always)]
                |nth| load(lane * lane_slots + nth),
            );
            for nth in 0..lane_slots {
                turned[lane][nth].write(vectors[nth]);
            }
        }
        for nth in 0..lane_slots {
            let mut square = [V::splat(0, 0); 4];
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

/// Loads as many vectors as a lane has slots, and turns the square in each of their lanes.
///
/// # Safety
///
/// The CPU has `V`.
#[inline(always)]
#[allow(clippy::needless_range_loop)]
pub(super) unsafe fn turn_lanes<V: Vector, const SLOT: usize>(
    load: impl Fn(usize) -> V,
) -> [V; LANE] {
    let slots = LANE / SLOT;
    // SAFETY: the CPU has `V`.
    unsafe {
        let mut vectors = [V::splat(0, 0); LANE];
        for nth in 0..slots {
            vectors[nth] = load(nth);
        }
        // A perfect shuffle, done once for each bit of the index, swaps the two indices.
        for _ in 0..slots.ilog2() {
            let before = vectors;
            for nth in 0..slots / 2 {
                (vectors[2 * nth], vectors[2 * nth + 1]) =
                    before[nth].interleave::<SLOT>(before[nth + slots / 2]);
            }
        }
        vectors
    }
}
