//! Puts a schedule together: the tile, its movers, its stage and its order.

use super::ahead::prefetch;
use super::bands::bands;
use super::candidate::{Among, Request};
use super::machine::Machine;
use super::nest::{Nest, stretches, tuples};
use super::order::{Order, order};
use super::stage::StageRows;
use super::strategy::cheapest;
use super::tile::{replicates, tile};
use crate::allocate::reserve;
use crate::error::Result;
use crate::kernel::{
    Axis, LANE, LINE, Loop, Method, Mover, Prefetch, Schedule, Side, Staging, Tables, Tiles,
};

/// The partial lines at the ends of a shorter stretch cost more than streaming the rest saves.
const MIN_STREAMED_BYTES: usize = 8 * LINE;
/// A mover that streams lane by lane leaves a partial line at each end of a tile's stretch, so it
/// needs longer ones.
const MIN_LANE_STREAMED_BYTES: usize = 16 * LINE;
/// The CPU's own prefetching follows this many stretches side by side.
const MAX_STRETCHES: usize = 16;
/// Cycles for a line to pass through the stage.
const STAGE_COST: f32 = 4.0;

/// The schedule for the loops of `nest`, which copies something. Its starts play no part.
pub(crate) fn schedule(nest: &Nest, machine: Machine) -> Result<Schedule> {
    if let Some(bands) = bands(nest, None, machine) {
        return Ok(Schedule::Bands(bands));
    }
    let usual = tiles(nest, machine, false)?;
    if machine.streams && machine.forced.is_none() && wants_halving(&usual) {
        let halved = tiles(nest, machine, true)?;
        if halved.direct.is_some() || usual.direct.is_none() {
            return Ok(Schedule::Tiles(halved));
        }
    }
    Ok(Schedule::Tiles(usual))
}

/// Whether a streamed tile reads too many stretches, or its stage stores in bursts that are too long.
/// Those do no harm if there is little to read between them, or a single stretch that the CPU fetches.
fn wants_halving(Tiles { tile, direct, .. }: &Tiles) -> bool {
    let count = |side, gap| tuples(&stretches(tile, side, gap).1);
    let is_one_stretch = count(Side::Source, 0) == 1 && count(Side::Destination, 0) == 1;
    count(Side::Source, LINE) > MAX_STRETCHES
        || direct.is_none() && !replicates(tile) && !is_one_stretch
}

pub(super) fn tiles(nest: &Nest, machine: Machine, is_halved: bool) -> Result<Tiles> {
    let loops = nest.byte_loops();
    let streams =
        machine.streams && nest.bytes_within(nest.contiguous_depth()) >= MIN_STREAMED_BYTES;
    let tile = tile(&loops, machine, streams, is_halved);
    let rows = StageRows::new(&loops, &tile);
    let has_line_vectors = streams && machine.register.geometry().group == LINE;
    let Order { mut axes, levels, slots, continues, runs_are_long } =
        order(&loops, &tile, tuples(&rows.loops), has_line_vectors)?;

    let mut tables = Tables::default();
    let mut mover = |tile: &[Loop], streams: bool, among: Among, limit: f32| {
        let tile = &Nest::from_loops(tile[1..].iter().copied(), tile[0].len);
        cheapest(Request { tile, machine, streams, among }, limit, &mut tables)
    };
    let is_staged = streams || rows.crowd_the_cache(&tile);
    let cached = if is_staged { &rows.staged_tile } else { &tile };
    let (cached, cost) =
        mover(cached, false, Among::All, f32::INFINITY)?.expect("units can always be moved");
    let (direct, alignment, staging) = if is_staged {
        let (on_lines, takes_turns) = (start_on_lines(&axes), streams && rows.can_take_turns());
        let shuffles = matches!(cached.method, Method::Shuffle(_));
        let choices = [
            // Whole lines suit memory however far apart the rows lie.
            (Among::LineShuffles, has_line_vectors && on_lines && shuffles),
            // A transpose could not start on lines, and a replica is as easy for any other mover.
            (Among::Lanes, takes_turns && !on_lines && replicates(&tile)),
            (Among::All, takes_turns),
        ];
        let mut direct = None;
        for (among, is_tried) in choices {
            if is_tried && direct.is_none() {
                direct = mover(&tile, true, among, cost + STAGE_COST)?;
            }
        }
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
    let prefetch = match axes.is_empty() || !machine.prefetches && !streams {
        true => Prefetch::default(),
        false => prefetch(&tile, streams, continues.filter(|_| runs_are_long), &mut tables)?,
    };

    let mut tile_loops = reserve("copy", tile.len())?;
    tile_loops.extend(tile);
    let (register, tile) = (machine.register, tile_loops);
    let schedule =
        Tiles { register, tile, axes, levels, direct, alignment, staging, prefetch, tables };
    if cfg!(debug_assertions) {
        schedule.check(nest.unit, &nest.loops);
    }
    Ok(schedule)
}

/// Whether the usual tiles start on lines, if the destination starts on a lane.
fn start_on_lines(axes: &[Axis]) -> bool {
    let keeps_them = |axis: &Axis| axis.whole.destination % LINE as isize == 0;
    axes.split_first().is_some_and(|(first, others)| {
        first.aligns == Some(Side::Destination)
            && first.whole.destination.trailing_zeros() <= LANE.ilog2()
            && others.iter().all(keeps_them)
    })
}

/// The alignment that a mover which streams needs of a tile, if the usual tiles can all have it.
fn alignment(mover: &Mover, axes: &[Axis], row_bytes: usize) -> Option<usize> {
    let alignment = match mover.method {
        Method::Transpose(_) => LINE,
        Method::Shuffle(_) if mover.register.geometry().group == LINE => LINE,
        _ => (row_bytes >= MIN_LANE_STREAMED_BYTES).then_some(LANE)?,
    };
    let keeps_it =
        |axis: &Axis| (axis.chunk * axis.whole.destination as usize).is_multiple_of(alignment);
    axes.iter().all(keeps_it).then_some(alignment)
}
