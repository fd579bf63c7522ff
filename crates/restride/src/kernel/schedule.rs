//! What the planner tells the kernels. All offsets and steps are in bytes.
//!
//! A copy is cut into *tiles*: boxes of indices, all of one shape, so that one set of tables serves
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

use super::cache::Line;
use super::register::Register;

/// The most tiles that lie between the one being moved and the one being fetched.
pub(crate) const MAX_TILES_AHEAD: usize = 16;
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

/// A whole copy, as tiles.
#[derive(Debug)]
pub(crate) struct Schedule {
    /// The widest register, for the stage.
    pub register: Register,
    /// The loops of one tile, the innermost first. The first runs over the bytes of a unit.
    pub tile: Vec<Loop>,
    /// The loops that are longer than a tile.
    pub axes: Vec<Axis>,
    /// The order of the tiles, the innermost level first.
    pub levels: Vec<Level>,
    /// It writes to the destination. Without it, there is a stage.
    pub direct: Option<Mover>,
    /// `direct` takes only the tiles whose destination is a multiple of this. The others are staged.
    pub alignment: usize,
    pub staging: Option<Staging>,
    pub packing: Option<Packing>,
    pub prefetch: Prefetch,
    pub tables: Tables,
}

impl Schedule {
    /// Whether a run between two buffers needs memory of its own.
    #[inline]
    pub fn needs_scratch(&self) -> bool {
        self.staging.is_some() || self.packing.is_some()
    }

    /// The mover that takes most of the tiles, if the buffers are aligned as usual.
    pub fn main_mover(&self) -> &Mover {
        let staged = self.staging.as_ref().map(|staging| &staging.mover);
        self.direct.as_ref().or(staged).expect("a schedule has a mover")
    }
}

/// Every table of offsets, so that they can be redirected together to separate buffers. The rest of
/// a schedule holds ranges of these.
#[derive(Debug, Default)]
pub(crate) struct Tables {
    pub sources: Vec<isize>,
    pub destinations: Vec<isize>,
}

/// A loop that is cut into tiles.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Axis {
    pub whole: Loop,
    /// The indices in a tile.
    pub chunk: usize,
    /// Tiles after the first start on a line of this side, where some index does.
    pub aligns: Option<Side>,
    pub trim: Trim,
}

/// What an index of an [`Axis`] is in the stage, so that what two tiles share leaves it only once.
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
    /// Over the tiles of the current block, or of the whole axis if it has no blocks. From each
    /// tile to the next, the slot in the stage is `slots` further on.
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
    /// Where each row goes in the destination.
    pub rows: Range<usize>,
    pub row_bytes: usize,
    /// From one row to the next in the stage.
    pub pitch: usize,
    /// How many tiles can have unfinished lines at once. Each keeps them in a *slot*.
    pub slots: usize,
}

/// What to fetch early.
#[derive(Debug, Default)]
pub(crate) struct Prefetch {
    /// With 0, nothing is fetched.
    pub tiles_ahead: usize,
    /// An offset in each line that a tile reads, and in each that it writes through the caches. With
    /// a [`Packing`], the source lines are those of a whole group, and each of its tiles stands for some.
    pub sources: Range<usize>,
    pub destinations: Range<usize>,
}

/// A buffer to which the source of a *group* of tiles is copied, before the movers read it there.
///
/// A tile reads stretches of one length. The tiles of a group follow one another in the innermost
/// level, and each continues those stretches without a gap.
#[derive(Debug)]
pub(crate) struct Packing {
    /// The tiles in a group. The last of a level may have less than half as many again.
    pub together: usize,
    pub starts: Range<usize>,
    pub bytes: usize,
    /// From one stretch to the next in the buffer.
    pub pitch: usize,
    /// Where a tile's first item lies in its first stretch.
    pub first: isize,
}

/// How a tile is copied.
///
/// The method copies a part of the tile, and is *repeated* at each of a list of places. On each
/// side, the table holds the method's own offsets, and then one for each repeat.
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
    /// Whether it fetches a later tile's source by the offsets of its own loads.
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

/// Moves units one by one. Its own offsets are those of the units, if `along` is `None`.
#[derive(Debug)]
pub(crate) struct Units {
    /// Where the mover streams, this is a whole number of lanes.
    pub unit: usize,
    pub along: Option<Loop>,
}

/// Writes a cell of at most a lane again and again, over at least a vector. It has no own offsets.
#[derive(Debug)]
pub(crate) struct Fill {
    pub cell_bytes: usize,
    pub bytes: usize,
    /// The cell's source is `span` bytes, at most a lane, from `start` on.
    pub start: isize,
    pub span: usize,
    /// The shuffles that make the first vector and the last, from the lane of [`Self::place`].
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

/// Makes each output vector from the bytes of a few input vectors. Its own offsets are those of the
/// inputs, as many as one of [`SHUFFLE_INPUTS`], and of the outputs.
#[derive(Debug)]
pub(crate) struct Shuffle {
    /// One step loads every input and stores every output. The steps run along this loop, whose
    /// destination step is positive, and take `step` indices each. The last is moved back.
    pub along: Loop,
    pub step: usize,
    /// A register's second group does the work of the first, this many indices further on.
    pub second_group: usize,
    /// For each output, a vector of indices for each input, as `Vector::pick` takes them.
    pub indices: Vec<Line>,
    pub stores: Stores,
}

/// How a [`Shuffle`] stores an output.
#[derive(Debug)]
pub(crate) enum Stores {
    Whole,
    /// Each of its two groups by itself.
    Groups,
    /// Only the bytes whose bits are set in the output's mask.
    Masked(Vec<u64>),
}

/// Turns squares of cells in registers.
///
/// The *columns* are contiguous in the destination, and the *rows* lie evenly in the source. Its
/// own offsets are those of the columns in the source, and those of the rows in the destination.
/// There are at least a square's worth of each. Where it streams, cells are plain and the columns
/// fill whole lines.
#[derive(Debug)]
pub(crate) struct Transpose {
    pub cell_bytes: usize,
    /// The bytes that a cell takes in a register: a power of two, at most a lane.
    pub slot: usize,
    /// Without it, cells are *plain*: they fill their slots just as they lie in the source.
    pub spread: Option<Spread>,
    /// Whether all rows start at one place in a vector, so that squares can be aligned there.
    pub stores_in_step: bool,
    /// The distances between the columns and between the rows, if both tables rise evenly.
    pub steps: Option<(isize, isize)>,
}

/// How cells get into slots of 2, 4 or 8 bytes, and out again.
#[derive(Debug)]
pub(crate) struct Spread {
    /// From one row to the next in the source.
    pub spacing: usize,
    /// A group's load has this many bytes to spare. They lie after its cells, unless that would
    /// pass the last row, and then before them.
    pub slack: usize,
    /// The shuffles for those two cases.
    pub forward: Line,
    pub backward: Line,
    /// The shuffle and the permutation of words that put the first bytes of a row of a square in
    /// the low half of a register, and its last bytes in the high half.
    pub squeeze: [Line; 2],
}
