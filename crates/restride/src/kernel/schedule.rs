//! What the planner tells the kernels. All offsets and steps are in bytes.
//!
//! A copy is cut into *blocks* of one shape, so one set of offset tables serves them all. A block
//! has *rows*, chosen to read long stretches of the source, and each row has *columns*, chosen to
//! write long stretches of the destination. Where a row and a column meet lies a *piece*: a number
//! of *cells*, contiguous in the destination. What a cell is depends on the [`Mover`].

use super::{Backend, LANE, LINE};

/// One axis of a copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Loop {
    pub len: usize,
    pub source: isize,
    pub destination: isize,
}

/// The size of a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Extent {
    pub rows: usize,
    pub columns: usize,
    pub cells: usize,
}

/// The size that a loop's last block has in place of the usual one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cut {
    None,
    Rows(usize),
    Columns(usize),
    Cells(usize),
}

/// A loop over blocks.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BlockLoop {
    pub axis: Loop,
    pub last: Cut,
}

/// A whole copy, as blocks.
#[derive(Clone, Debug)]
pub(crate) struct Schedule {
    /// The CPU has it.
    pub backend: Backend,
    pub mover: Mover,
    /// Where the first block starts, from position 0 of each side.
    pub source_start: isize,
    pub destination_start: isize,
    /// The bytes from the source's lowest item to the end of its highest. If the mover loads more
    /// than the items, all of these can be read.
    pub source_span: std::ops::Range<usize>,
    /// The innermost first.
    pub loops: Vec<BlockLoop>,
    pub extent: Extent,
    pub cell_bytes: usize,
    /// Offsets within a block. A block with fewer rows or columns takes the first ones.
    pub row_sources: Vec<isize>,
    pub row_destinations: Vec<isize>,
    pub column_sources: Vec<isize>,
    pub column_destinations: Vec<isize>,
    /// A mover takes a *tile* of this many rows at a time, and with it a rest too short to stand
    /// alone.
    pub tile_rows: usize,
    pub min_tile_rows: usize,
    /// Whether the first tile grows by less than a line's worth of rows, so that the others start
    /// on a line of the source. Rows are then one cell apart there.
    pub aligns_tiles: bool,
    /// Whether each block's source is first copied to a buffer. Rows are then one cell apart.
    pub packs: bool,
    /// The mover streams its pieces' whole lines itself, if the destination's start is a multiple
    /// of this. Every piece then has a cell that starts a line, and is several lines long. A
    /// shuffle's step is whole vectors: one, or any number if they are lines and loads are masked.
    pub bypass_alignment: Option<usize>,
    pub output: Output,
    pub prefetch: Prefetch,
}

impl Schedule {
    pub fn block_count(&self) -> usize {
        self.loops.iter().map(|block_loop| block_loop.axis.len).product()
    }

    /// The most rows that a tile can have.
    pub fn max_tile_rows(&self) -> usize {
        let growth = if self.aligns_tiles { LINE / self.cell_bytes } else { 0 };
        self.tile_rows + growth + self.min_tile_rows - 1
    }
}

/// Where a mover writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Output {
    Direct,
    /// To a small buffer first. Each row is then contiguous in the destination.
    Staged {
        /// From one row to the next in the stage.
        pitch: usize,
        /// Whether each row starts in the destination where the one before it ends. The pitch is
        /// then a row's length, or at least a line more.
        joined: bool,
        /// Whether whole lines leave the stage by streaming stores.
        streams: bool,
    },
}

/// What to fetch early. With no lines, nothing is.
#[derive(Clone, Debug, Default)]
pub(crate) struct Prefetch {
    /// An offset in each source line that a block reads, or in as many as a cache holds.
    pub source_lines: Vec<isize>,
    /// The same for the lines that it writes, unless they are streamed.
    pub destination_lines: Vec<isize>,
    pub blocks_ahead: usize,
    /// How many source lines to ask for with each line that is streamed.
    pub per_line: usize,
}

/// How a tile is moved.
#[derive(Clone, Debug)]
pub(crate) enum Mover {
    /// Each piece is contiguous in the source too.
    Pieces,
    Shuffle(Shuffle),
    Transpose(Box<Transpose>),
}

/// Makes a piece in steps of a few cells, each step a fixed selection of source bytes.
#[derive(Clone, Debug)]
pub(crate) struct Shuffle {
    /// From one cell to the next in the source.
    pub cell_step: isize,
    /// The cells in a step. No piece has fewer.
    pub step_cells: usize,
    /// Together they cover a step, and stay inside it unless it is shorter than one vector.
    pub vectors: Vec<ShuffledVector>,
    pub windows: Vec<Window>,
}

/// One vector of a [`Shuffle`]'s step.
#[derive(Clone, Debug)]
pub(crate) struct ShuffledVector {
    pub destination: usize,
    /// Which of the shuffle's windows fill it.
    pub windows: std::ops::Range<usize>,
    /// Where the last of those ends in the source.
    pub reach: isize,
}

/// One load of source bytes, and where they go in a vector.
///
/// A vector is one or two *groups*, as its [`Geometry`](super::Geometry) says. Each group is loaded
/// from its own offset, and picks among its own bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Window {
    /// For each byte of the vector, a byte of its group's load, or [`Self::UNUSED`].
    pub indices: [u8; 64],
    /// Each is the offset of a byte of some item.
    pub offsets: [isize; 2],
    /// A bit for each loaded byte that is picked.
    pub picked: u64,
    /// A bit for each byte of the vector that is filled.
    pub filled: u64,
}

impl Window {
    /// Byte shuffles give 0 for this index.
    pub const UNUSED: u8 = 0x80;
}

/// Turns square tiles of cells in registers. Each piece is one cell, and columns are contiguous in
/// the destination.
#[derive(Clone, Debug)]
pub(crate) struct Transpose {
    /// The bytes that a cell takes in a register: a power of two, at most a lane.
    pub slot: usize,
    /// Whether tiles are a single lane wide, and not a whole vector.
    pub narrow: bool,
    /// Spreads a column's cells over the slots. Without it they are loaded as they lie, and no
    /// block has fewer rows than a square has.
    pub spread: Option<Window>,
    /// Squeezes out the padding, where cells are smaller than slots. Such stores overshoot, so
    /// the output is staged. So it is if a block has fewer columns than a square has.
    pub squeeze: Option<[u8; 64]>,
    /// Whether all columns start at one place in a vector of the source, and all rows in one of
    /// the target. Squares can then be aligned on that side.
    pub loads_in_step: bool,
    pub stores_in_step: bool,
    /// The source offset of each byte of a cell.
    pub cell_sources: [isize; LANE],
}
