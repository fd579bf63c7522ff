//! Puts a schedule together: the tile, its movers, its stage and its order.

use super::ahead::{prefetch, prefetch_group};
use super::candidate::Request;
use super::machine::Machine;
use super::nest::{Nest, tuples};
use super::order::{Order, order};
use super::pack::packing;
use super::stage::StageRows;
use super::strategy::cheapest;
use super::tile::tile;
use crate::allocate::reserve;
use crate::error::Result;
use crate::kernel::{
    Axis, LANE, LINE, Loop, Method, Mover, Prefetch, Schedule, Side, Staging, Tables,
};

/// The partial lines at the ends of a shorter stretch cost more than streaming the rest saves.
const MIN_STREAMED_BYTES: usize = 8 * LINE;
/// A mover that streams lane by lane leaves a partial line at each end of a tile's stretch, so it
/// needs longer ones.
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
    let is_staged = streams || rows.crowd_the_cache(read_tile);
    let cached = if is_staged { &rows.staged_tile } else { read_tile };
    let (cached, cost) = mover(cached, false, f32::INFINITY)?.expect("units can always be moved");
    let (direct, alignment, staging) = if is_staged {
        let direct = if streams { mover(read_tile, true, cost + STAGE_COST)? } else { None };
        let direct = direct.map(|(mover, _)| mover);
        let alignment = direct.as_ref().and_then(|mover| alignment(mover, &axes, rows.row_bytes));
        rows.set_trims(&mut axes);
        let StageRows { row_bytes, pitch, .. } = rows;
        let rows = tables.append(Side::Destination, &rows.loops, 0)?;
        let staging = Staging { mover: cached, streams, rows, row_bytes, pitch, slots };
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
