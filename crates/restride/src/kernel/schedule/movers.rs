//! The kinds of mover, which copy one tile.

use std::ops::Range;

use super::loops::Loop;
use crate::kernel::cache::Line;
use crate::kernel::register::Register;

/// The numbers of inputs that a [`Shuffle`] can have.
pub(crate) const SHUFFLE_INPUTS: [usize; 8] = [1, 2, 3, 4, 6, 8, 12, 16];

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
