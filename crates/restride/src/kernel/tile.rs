//! One tile, as a mover gets it.

use super::address::Address;

/// A tile's place, and its mover's tables.
///
/// # Safety
///
/// A tile is *sound* for a mover if the tables are that mover's, its source items and lent gaps can
/// be read from `from`, and its bytes can be written from `to` and are none of those. Invariants 3
/// to 6 of the [`schedule`](super::schedule) then cover every access.
#[derive(Clone, Copy)]
pub(super) struct Tile<'a> {
    pub from: Address,
    pub to: Address,
    /// The distance from this tile's source to that of a later tile, which a mover fetches while it
    /// streams.
    pub ahead: isize,
    /// An offset in each line of that later source. A transpose fetches by this list, and other
    /// movers by the offsets of their own loads.
    pub lines: &'a [isize],
    /// The method's own offsets.
    pub sources: &'a [isize],
    pub destinations: &'a [isize],
    pub repeat_sources: &'a [isize],
    pub repeat_destinations: &'a [isize],
}

impl Tile<'_> {
    /// Where each repeat of the method starts on the two sides.
    #[inline(always)]
    pub fn repeats(self) -> impl Iterator<Item = (Address, Address)> {
        let offsets = self.repeat_sources.iter().zip(self.repeat_destinations);
        offsets.map(move |(&source, &destination)| (self.from + source, self.to + destination))
    }
}
