//! A copy in tiles: their shape, their order and their stage.

use std::ops::Range;

use super::loops::{Loop, Side};
use super::movers::Mover;
use crate::kernel::register::Register;

/// The most tiles that lie between the one being moved and the one being fetched.
pub(crate) const MAX_TILES_AHEAD: usize = 8;

/// A whole copy, as tiles.
#[derive(Debug)]
pub(crate) struct Tiles {
    /// The CPU's widest register, with which the stage is copied.
    pub register: Register,
    /// The loops of one tile, the innermost first. The first runs over the bytes of a unit.
    pub tile: Vec<Loop>,
    /// The loops of the copy that are too long for one tile, and so are cut into several.
    pub axes: Vec<Axis>,
    /// The order of the tiles, the innermost level first.
    pub levels: Vec<Level>,
    /// The mover that writes straight to the destination. If there is none, every tile goes through
    /// the stage.
    pub direct: Option<Mover>,
    /// `direct` takes only the tiles whose destination address is a multiple of this. The others go
    /// through the stage.
    pub alignment: usize,
    pub staging: Option<Staging>,
    pub prefetch: Prefetch,
    pub tables: Tables,
}

impl Tiles {
    /// The mover that takes most of the tiles, if the buffers are aligned as usual.
    pub fn main_mover(&self) -> &Mover {
        let staged = self.staging.as_ref().map(|staging| &staging.mover);
        self.direct.as_ref().or(staged).expect("a schedule has a mover")
    }
}

/// All the offsets of a schedule, in one list for each side. Its other fields refer to them by
/// ranges. With a buffer for each channel, one loop can then redirect them all.
#[derive(Debug, Default)]
pub(crate) struct Tables {
    pub sources: Vec<isize>,
    pub destinations: Vec<isize>,
}

/// A loop that is cut into tiles.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Axis {
    pub whole: Loop,
    /// How many of the loop's indices one tile takes.
    pub chunk: usize,
    /// The side on which each tile but the first is made to start on a line, if the buffer's
    /// address allows that.
    pub aligns: Option<Side>,
    pub trim: Trim,
}

/// How much of the stage one index of an [`Axis`] fills. Where two tiles overlap, this tells which
/// bytes one of them must leave out, so that none is streamed twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Trim {
    Nothing,
    /// This many bytes of each row.
    Bytes(usize),
    /// This many rows.
    Rows(usize),
}

/// One loop over tiles, along the axis with the number `axis`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Level {
    /// Over the tiles of the current block, or of the whole axis if it has no blocks. Each tile
    /// keeps its unfinished lines in a slot of the stage, whose number is `slots` more than that of
    /// the tile before.
    Tiles { axis: usize, slots: usize },
    /// Over *blocks* of at most `tiles` tiles.
    Blocks { axis: usize, tiles: usize },
}

impl Level {
    pub fn axis(&self) -> usize {
        let (Self::Tiles { axis, .. } | Self::Blocks { axis, .. }) = *self;
        axis
    }
}

/// A small buffer that a tile is written to, as rows that are contiguous in the destination.
#[derive(Debug)]
pub(crate) struct Staging {
    pub mover: Mover,
    /// Whether rows leave by streaming stores. If not, the stage only keeps rows that would crowd
    /// one another out of the first-level cache from being written side by side.
    pub streams: bool,
    /// The range of [`Tables::destinations`] that says where each row goes.
    pub rows: Range<usize>,
    pub row_bytes: usize,
    /// The distance from one row to the next in the stage.
    pub pitch: usize,
    /// How many tiles can have unfinished lines at once. Each keeps them in a *slot*.
    pub slots: usize,
}

/// The lines of a later tile that are fetched while the present one is moved.
#[derive(Debug, Default)]
pub(crate) struct Prefetch {
    /// How many tiles later that one comes. With 0, nothing is fetched.
    pub tiles_ahead: usize,
    /// Ranges of [`Tables`], with an offset in each line that a tile reads, and in each that it
    /// writes through the caches.
    pub sources: Range<usize>,
    pub destinations: Range<usize>,
}
