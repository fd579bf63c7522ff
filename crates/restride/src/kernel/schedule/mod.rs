//! What the planner tells the kernels. All offsets and steps are in bytes.
//!
//! A large transpose goes in [`Bands`]. Any other copy is cut into *tiles*: boxes of indices, all of
//! one shape, so that one set of tables serves them all. Where a loop is not a whole number of tiles
//! long, its last tile is moved back to end with it, and copies some bytes a second time. Offsets
//! count from a tile's first item.
//!
//! # Invariants
//!
//! The kernels' safety rests on these, and [`check`](super::check) tests them in a debug build.
//!
//! 1. The CPU has every register that the schedule names.
//! 2. Each tile lies within the copy: no axis is shorter than its chunk.
//! 3. A mover's tables have the lengths that its [`Method`] states.
//! 4. A mover loads only between the lowest and the highest source byte of its tile, and there only
//!    items and such gaps as the caller lent.
//! 5. A mover stores exactly its tile's bytes: in the destination, or in the rows of the stage.
//! 6. Where a mover streams, each store is aligned if the tile's first item is.

mod bands;
mod loops;
mod movers;
mod tiles;

pub(super) use self::bands::group_of_squares;
pub(crate) use self::bands::{Bands, GROUP_ROWS, Turn};
pub(crate) use self::loops::{Loop, Side};
pub(crate) use self::movers::{
    Fill, Method, Mover, SHUFFLE_INPUTS, Shuffle, Spread, Stores, Transpose, Units, Weave,
};
pub(crate) use self::tiles::{
    Axis, Level, MAX_TILES_AHEAD, Prefetch, Staging, Tables, Tiles, Trim,
};

/// A whole copy.
#[derive(Debug)]
#[allow(clippy::large_enum_variant, reason = "a box would be one more allocation in each plan")]
pub(crate) enum Schedule {
    Tiles(Tiles),
    Bands(Bands),
}

impl Schedule {
    /// Whether a run between two buffers needs memory of its own.
    #[inline]
    pub fn needs_scratch(&self) -> bool {
        !matches!(self, Self::Tiles(Tiles { staging: None, .. }))
    }
}
