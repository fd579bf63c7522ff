//! From a mover's description to its loop.

use super::address::Address;
use super::register::Register;
use super::schedule::{Method, Mover};
use super::tile::Tile;
use super::vector::{Vector, Vectorised, dispatch};
use super::{fill, shuffle, transpose, units};

/// Copies the tile whose first item is at `from` and `to`. `sources` and `destinations` are the
/// schedule's tables, and `ahead` and `lines` are as in [`Tile`].
///
/// # Safety
///
/// The tile is sound for `mover`, as [`Tile`] defines that. If the mover streams, `to` has the
/// schedule's alignment.
#[inline]
pub(super) unsafe fn move_tile(
    mover: &Mover,
    (sources, destinations): (&[isize], &[isize]),
    from: Address,
    to: Address,
    (ahead, lines): (isize, &[isize]),
) {
    let sources = &sources[mover.sources.clone()];
    let destinations = &destinations[mover.destinations.clone()];
    let (sources, repeat_sources) = sources.split_at(sources.len() - mover.repeats);
    let (destinations, repeat_destinations) =
        destinations.split_at(destinations.len() - mover.repeats);
    let tile =
        Tile { from, to, ahead, lines, sources, destinations, repeat_sources, repeat_destinations };
    // SAFETY: the CPU has the register by invariant 1, and `Move` has this function's conditions.
    unsafe { dispatch(mover.register, Move { mover, tile: &tile }) }
}

/// It has the conditions of [`move_tile`], and runs with the mover's register.
struct Move<'a> {
    mover: &'a Mover,
    tile: &'a Tile<'a>,
}

impl Vectorised for Move<'_> {
    const TAKES_NARROW: bool = true;

    #[inline]
    unsafe fn run<V: Vector>(self) {
        let Self { mover: &Mover { ref method, streams, .. }, tile } = self;
        // SAFETY: `V` is the mover's register, and the tile is sound for this method.
        unsafe {
            match method {
                Method::Units(plan) if const { !matches!(V::REGISTER, Register::Sse) } => {
                    units::move_tile::<V>(tile, plan, streams)
                }
                Method::Units(_) => unreachable!("units are moved with the widest register"),
                Method::Fill(plan) => fill::move_tile::<V>(tile, plan),
                Method::Shuffle(plan) => shuffle::move_tile::<V>(tile, plan, streams),
                Method::Transpose(plan) => transpose::move_tile::<V>(tile, plan, streams),
            }
        }
    }
}
