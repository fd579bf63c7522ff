//! Runs and gathers: units that are contiguous on both sides, moved one by one.

use super::address::Address;
use super::bytes::{UnitCopy, with_unit_copy};
use super::cache::{LINE, prefetch};
use super::register::LANE;
use super::schedule::Units;
use super::tile::Tile;
use super::vector::Vector;

/// # Safety
///
/// The CPU has `V`, and `tile` is sound for `plan`. If it `streams`, the tile starts on a lane.
#[inline]
pub(super) unsafe fn move_tile<V: Vector>(tile: &Tile<'_>, plan: &Units, streams: bool) {
    let Units { unit, along } = *plan;
    // SAFETY: `V::Lane` needs no more of the CPU. The copiers are for `V` and for this unit, and
    // get only the tile's units. Those of a mover that streams are whole, aligned lanes.
    unsafe {
        match (streams, along) {
            (true, _) => V::Lane::enter(
                #[inline(always)]
                || stream_units::<V::Lane>(*tile, plan),
            ),
            (false, Some(along)) => V::enter(
                #[inline(always)]
                move || {
                    with_unit_copy!(V, unit, |copier| for (from, to) in tile.repeats() {
                        copier.copy_along(along, from, to);
                    });
                },
            ),
            (false, None) => V::enter(
                #[inline(always)]
                move || with_unit_copy!(V, unit, |copier| copy_listed(*tile, copier)),
            ),
        }
    }
}

/// # Safety
///
/// `tile` is sound for a [`Units`] that lists its units, and `copier` is for those.
#[inline(always)]
unsafe fn copy_listed(tile: Tile<'_>, copier: impl UnitCopy) {
    let (sources, last_sources) = tile.sources.as_chunks::<4>();
    let (destinations, last_destinations) = tile.destinations.as_chunks::<4>();
    for (from, to) in tile.repeats() {
        // SAFETY: each pair of offsets is a unit of the tile.
        unsafe {
            for (sources, destinations) in sources.iter().zip(destinations) {
                (0..4).for_each(|nth| copier.copy(from + sources[nth], to + destinations[nth]));
            }
            for (&source, &destination) in last_sources.iter().zip(last_destinations) {
                copier.copy(from + source, to + destination);
            }
        }
    }
}

/// Streams in the destination's order, so that the CPU joins the lanes into whole lines.
///
/// # Safety
///
/// The CPU has `V`, which is one lane. `tile` is sound for `plan`, which has a loop, and each unit
/// is whole lanes that are aligned in the destination.
#[inline(always)]
unsafe fn stream_units<V: Vector>(tile: Tile<'_>, plan: &Units) {
    let Units { unit, along: Some(along) } = *plan else { unreachable!("streams need a loop") };
    // SAFETY: the loops below pass only the lanes of a unit.
    let stream = |from: Address, to: Address| unsafe { V::load(from).stream(to) };
    for (mut from, mut to) in tile.repeats() {
        for _ in 0..along.len {
            let mut at = 0;
            while at + LINE <= unit {
                prefetch((from.plus(at) + tile.ahead).pointer());
                for lane in 0..LINE / LANE {
                    stream(from.plus(at + lane * LANE), to.plus(at + lane * LANE));
                }
                at += LINE;
            }
            prefetch((from.plus(unit - 1) + tile.ahead).pointer());
            while at < unit {
                stream(from.plus(at), to.plus(at));
                at += LANE;
            }
            (from, to) = (from + along.source, to + along.destination);
        }
    }
}
