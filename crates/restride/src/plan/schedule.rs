//! Puts a schedule together: the tile, its movers, its stage and its order.

use super::ahead::{prefetch, prefetch_group};
use super::candidate::Request;
use super::machine::Machine;
use super::nest::{Loops, Nest, tuples};
use super::order::{Order, order};
use super::pack::packing;
use super::strategy::cheapest;
use super::tile::tile;
use crate::allocate::reserve;
use crate::error::Result;
use crate::kernel::{
    Axis, LANE, LINE, Loop, Method, Mover, Prefetch, Schedule, Side, Staging, Tables, Trim,
};

/// The partial lines at the ends of a shorter stretch cost more than streaming the rest saves.
const MIN_STREAMED_BYTES: usize = 8 * LINE;
/// A mover that streams lanes leaves a partial line at each end of a tile's stretch.
const MIN_LANE_STREAMED_BYTES: usize = 16 * LINE;
/// Cycles for a line to pass through the stage.
const STAGE_COST: f32 = 4.0;

/// The schedule for the loops of `nest`, which copies something. Its starts play no part.
pub(crate) fn schedule(nest: &Nest, machine: Machine) -> Result<Schedule> {
    let loops = nest.byte_loops();
    let streams =
        machine.streams && nest.bytes_within(nest.contiguous_depth()) >= MIN_STREAMED_BYTES;
    let tile = tile(&loops, machine, streams);
    let row_count = tuples(&StageRows::new(&loops, &tile).loops);
    let Order { mut axes, levels, slots, continues, runs_are_long } =
        order(&loops, &tile, row_count)?;

    let mut tables = Tables::default();
    let (packing, packed_tile) = packing(&tile, continues, machine, &mut tables)?.unzip();
    let read_tile = packed_tile.as_ref().unwrap_or(&tile);
    let rows = StageRows::new(&loops, read_tile);
    let mut mover = |tile: &[Loop], streams: bool, limit: f32| {
        let tile = &Nest::from_loops(tile[1..].iter().copied(), tile[0].len);
        cheapest(Request { tile, machine, streams }, limit, &mut tables)
    };
    let cached = if streams { &rows.staged_tile } else { read_tile };
    let (cached, cost) = mover(cached, false, f32::INFINITY)?.expect("units can always be moved");
    let (direct, alignment, staging) = if streams {
        let direct = mover(read_tile, true, cost + STAGE_COST)?.map(|(mover, _)| mover);
        let alignment = direct.as_ref().and_then(|mover| alignment(mover, &axes, rows.row_bytes));
        rows.set_trims(&mut axes);
        let StageRows { row_bytes, pitch, .. } = rows;
        let rows = tables.append(Side::Destination, &rows.loops, 0)?;
        let staging = Staging { mover: cached, rows, row_bytes, pitch, slots };
        (direct.filter(|_| alignment.is_some()), alignment.unwrap_or(1), Some(staging))
    } else {
        (Some(cached), 1, None)
    };
    let prefetch = match (&packing, continues) {
        _ if axes.is_empty() || !machine.prefetches && !streams => Prefetch::default(),
        (Some(packing), Some(step)) => prefetch_group(packing, step.unsigned_abs(), &mut tables)?,
        _ => prefetch(&tile, streams, continues.filter(|_| runs_are_long), &mut tables)?,
    };

    let mut tile_loops = reserve("copy", tile.len())?;
    tile_loops.extend(tile);
    let (register, tile) = (machine.register, tile_loops);
    let schedule = Schedule {
        register,
        tile,
        axes,
        levels,
        direct,
        alignment,
        staging,
        packing,
        prefetch,
        tables,
    };
    if cfg!(debug_assertions) {
        schedule.check(nest.unit, &nest.loops);
    }
    Ok(schedule)
}

/// The alignment that a mover which streams needs of a tile, if the usual tiles can all have it.
fn alignment(mover: &Mover, axes: &[Axis], row_bytes: usize) -> Option<usize> {
    let alignment = match mover.method {
        Method::Transpose(_) => LINE,
        _ => (row_bytes >= MIN_LANE_STREAMED_BYTES).then_some(LANE)?,
    };
    let keeps_it =
        |axis: &Axis| (axis.chunk * axis.whole.destination as usize).is_multiple_of(alignment);
    axes.iter().all(keeps_it).then_some(alignment)
}

/// A tile as rows that are contiguous in the destination.
struct StageRows {
    row_bytes: usize,
    pitch: usize,
    /// The loops over the rows. If one of them is a chunk of a longer loop, the last one is.
    loops: Loops,
    /// The tile, with the steps that it has in the stage.
    staged_tile: Loops,
}

impl StageRows {
    fn new(loops: &[Loop], tile: &[Loop]) -> Self {
        let (mut row_bytes, mut depth) = (1, 0);
        while let Some(axis) = tile.get(depth)
            && axis.destination as usize == row_bytes
        {
            (row_bytes, depth) = (row_bytes * axis.len, depth + 1);
        }
        let outer = |is_cut: bool| {
            let outer = tile.iter().zip(loops).skip(depth).filter(|(taken, _)| taken.len > 1);
            outer
                .filter(move |(taken, whole)| (taken.len < whole.len) == is_cut)
                .map(|pair| *pair.0)
        };
        let loops: Loops = outer(false).chain(outer(true)).collect();
        let pitch = row_bytes.next_multiple_of(LINE);
        let mut staged_tile = Loops::from_slice(&tile[..depth]);
        for (nth, &axis) in loops.iter().enumerate() {
            staged_tile
                .push(Loop { destination: (pitch * tuples(&loops[..nth])) as isize, ..axis });
        }
        Self { row_bytes, pitch, loops, staged_tile }
    }

    /// Marks the axis that is outermost within a row, and the one that is outermost among the rows.
    fn set_trims(&self, axes: &mut [Axis]) {
        for axis in axes.iter_mut().filter(|axis| axis.chunk > 1) {
            let step = axis.whole.destination;
            if axis.chunk * step as usize == self.row_bytes {
                axis.trim = Trim::Bytes(step as usize);
            } else if self.loops.last().is_some_and(|last| last.destination == step) {
                axis.trim = Trim::Rows(tuples(&self.loops) / axis.chunk);
            }
        }
    }
}
