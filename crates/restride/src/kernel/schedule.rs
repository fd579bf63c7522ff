//! What the planner tells the kernels. All offsets and steps are in bytes.
//!
//! A large transpose goes in [`Bands`]. Any other copy is cut into *tiles*: boxes of indices, all of one shape, so that one set of tables serves
//! them all. Where a loop is not a whole number of tiles long, its last tile is moved back to end
//! with it, and copies some bytes a second time. Offsets count from a tile's first item.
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

use std::ops::Range;

use super::bands::Bands;
use super::cache::Line;
use super::register::Register;

/// The most tiles that lie between the one being moved and the one being fetched.
pub(crate) const MAX_TILES_AHEAD: usize = 8;
/// The numbers of inputs that a [`Shuffle`] can have.
pub(crate) const SHUFFLE_INPUTS: [usize; 8] = [1, 2, 3, 4, 6, 8, 12, 16];

/// One axis of a copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Loop {
    pub len: usize,
    pub source: isize,
    pub destination: isize,
}

impl Loop {
    pub const ONCE: Self = Self { len: 1, source: 0, destination: 0 };

    /// A loop over `len` bytes that are contiguous on both sides.
    pub fn bytes(len: usize) -> Self {
        Self { len, source: 1, destination: 1 }
    }

    #[inline]
    pub fn step(&self, side: Side) -> isize {
        match side {
            Side::Source => self.source,
            Side::Destination => self.destination,
        }
    }

    /// From the first index to the last.
    #[inline]
    pub fn reach(&self, side: Side) -> isize {
        (self.len as isize - 1) * self.step(side)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Side {
    Source,
    Destination,
}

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

/// How a tile is copied.
///
/// The method copies a few of the tile's loops, and is *repeated* at each index of the others.
/// `sources` and `destinations` are ranges of [`Tables`]. Each starts with the offsets that the
/// method uses within one repeat, its *own* offsets, and ends with the offset of each repeat.
#[derive(Debug)]
pub(crate) struct Mover {
    pub register: Register,
    pub method: Method,
    /// Whether it stores past the caches. It then also fetches the source of a later tile.
    pub streams: bool,
    pub sources: Range<usize>,
    pub destinations: Range<usize>,
    pub repeats: usize,
}

impl Mover {
    /// Whether each of its loads also fetches the same place in a later tile, so that it needs no
    /// list of lines to fetch.
    #[inline]
    pub fn fetches_its_loads(&self) -> bool {
        self.streams && !matches!(self.method, Method::Transpose(_))
    }
}

#[derive(Debug)]
#[allow(clippy::large_enum_variant, reason = "a box would be one more allocation in each plan")]
pub(crate) enum Method {
    Units(Units),
    Fill(Fill),
    Shuffle(Shuffle),
    Transpose(Transpose),
}

/// Moves units one by one: along a loop, or if there is none, at each of its own offsets.
#[derive(Debug)]
pub(crate) struct Units {
    /// Where the mover streams, this is a whole number of lanes.
    pub unit: usize,
    pub along: Option<Loop>,
}

/// Fills `bytes` bytes with copies of one cell. The cell is at most a lane long, and the bytes are
/// at least a vector. It has no offsets of its own.
#[derive(Debug)]
pub(crate) struct Fill {
    pub cell_bytes: usize,
    pub bytes: usize,
    /// The cell's source is `span` bytes, at most a lane, from `start` on.
    pub start: isize,
    pub span: usize,
    /// The shuffle indices that make the first vector to store and the last, from the loaded lane
    /// that [`Self::place`] describes.
    pub first: Line,
    pub last: Line,
}

impl Fill {
    /// The size of the two loads that cover `span` bytes, one at each end.
    pub fn load_bytes(span: usize) -> usize {
        (1 << span.ilog2()).min(8)
    }

    /// Where a byte of the span lies in a lane that has one of those loads in each half.
    pub fn place(span: usize, at: usize) -> u8 {
        let loaded = Self::load_bytes(span);
        (if at < loaded { at } else { 8 + at - (span - loaded) }) as u8
    }
}

/// Makes each output vector from the bytes of a few input vectors. Its own offsets say where each
/// input is loaded and each output is stored. The number of inputs is one of [`SHUFFLE_INPUTS`].
#[derive(Debug)]
pub(crate) struct Shuffle {
    /// One step loads every input and stores every output. The steps run along this loop, whose
    /// destination step is positive, and take `step` indices each. The last step is moved back to
    /// end with the loop.
    pub along: Loop,
    pub step: usize,
    /// If the register has two groups, the second does the same as the first, this many indices
    /// further along the loop.
    pub second_group: usize,
    /// For each output, a vector of indices for each input, as `Vector::pick` takes them.
    pub indices: Vec<Line>,
    pub weave: Weave,
    pub stores: Stores,
}

/// Which inputs of a [`Shuffle`] an output needs. All but the first are for groups of one lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Weave {
    All,
    /// Each of three outputs needs two of four inputs: the one with its number, and the next.
    Sliding,
    /// Each of four outputs takes four bytes from each of four inputs. The first four vectors of
    /// indices gather those in a word of the input, and the next four put them in their places.
    Square,
}

/// How a [`Shuffle`] stores an output.
#[derive(Debug)]
pub(crate) enum Stores {
    Whole,
    /// Each of the vector's two groups goes to an address of its own.
    Groups,
    /// Only the bytes whose bits are set in the output's mask.
    Masked(Vec<u64>),
}

/// Turns squares of cells in registers.
///
/// The *columns* are contiguous in the destination, and the *rows* lie evenly in the source. Its
/// own offsets are those of the columns in the source, and those of the rows in the destination. A
/// tile has enough of both for one square. Where it streams, cells are plain and the columns fill
/// whole lines.
#[derive(Debug)]
pub(crate) struct Transpose {
    pub cell_bytes: usize,
    /// The bytes that a cell takes in a register: a power of two, at most a lane.
    pub slot: usize,
    /// Without it, cells are *plain*: they fill their slots just as they lie in the source.
    pub spread: Option<Spread>,
    /// Whether the rows lie a whole number of vectors apart in the destination, so that aligning
    /// the stores of one aligns them all.
    pub stores_in_step: bool,
    /// The distances between the columns and between the rows, if both tables rise evenly.
    pub steps: Option<(isize, isize)>,
}

/// How cells get into slots of 2, 4 or 8 bytes, and out again.
#[derive(Debug)]
pub(crate) struct Spread {
    /// The distance from one row to the next in the source.
    pub spacing: usize,
    /// A load of one group is this many bytes longer than the cells that it is for. The extra bytes
    /// lie after those cells, or before them if the load would otherwise pass the last row.
    pub slack: usize,
    /// The shuffle indices that put the cells in their slots, for each of those two cases.
    pub forward: Line,
    pub backward: Line,
    /// The indices of a byte shuffle and then of a permutation of words, which close the gaps
    /// between the cells of a turned row. They leave its first bytes in the low half of the
    /// register and its last bytes in the high half, so two stores that overlap write just the row.
    pub squeeze: [Line; 2],
}
