//! The list of copies and conversions that each tile of a region takes.

use std::sync::Arc;

use crate::item::Converter;
use crate::kernel::{Bands, Border};
use crate::layout::PerAxis;
use crate::plan::copy::{ChannelPass, CopyPass, Nest};
use crate::trace::{Loop, NodeId, Point};

/// Where a step reads.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Origin {
    Scratch,
    Source(NodeId),
    /// The constant of this node's border.
    Constant(NodeId),
}

/// Where a step writes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Target {
    Destination,
    Scratch,
}

/// Some points in each tile.
pub(crate) struct Walk {
    pub start: Point,
    /// What each tiled loop adds to `start`, in the program's order. These run over all rounds.
    pub tiled: Vec<Loop>,
    /// The loops within a tile.
    pub loops: Vec<Loop>,
}

/// An action, to be done at each point of `walk`.
pub(crate) struct Step {
    pub from: Origin,
    pub to: Target,
    pub walk: Walk,
    pub action: Action,
}

pub(crate) enum Action {
    Copy(CopyPass),
    /// A copy that reads from another address in each round of `along`.
    Interleave {
        along: Loop,
        pass: ChannelPass,
    },
    /// A copy that writes another destination in each round of `along`.
    Split {
        along: Loop,
        pass: ChannelPass,
    },
    /// Moves `unit` bytes in each round of two loops, of which `along` has picks.
    Gather {
        along: Loop,
        across: Loop,
        unit: usize,
    },
    Border(Box<Border>),
    Convert(Row),
    /// Transposes `nest` in bands, and has `node` convert each item on the way, by one scale and bias.
    ConvertBands {
        node: NodeId,
        nest: Nest,
        bands: Box<Bands>,
    },
    /// Streams rows of `bytes`, which follow one another in a stage, to these offsets.
    Stream {
        rows: Vec<isize>,
        bytes: usize,
    },
    /// Streams a row of this many bytes straight from a source.
    StreamRow(usize),
}

/// Dense items to convert. Rows in the scratch memory follow one another in the walk's order.
pub(crate) struct Row {
    pub node: NodeId,
    pub items: usize,
    pub from_size: usize,
    pub to_size: usize,
    /// The innermost loops, after which the factors repeat. With none, one pair serves the row.
    pub period: Vec<Loop>,
    /// Whether each chunk is streamed as soon as it is converted.
    pub streams: bool,
}

/// The lines of a source that a piece reads: those at these offsets from each point of `walk`.
pub(crate) struct Read {
    pub node: NodeId,
    pub walk: Walk,
    pub lines: Vec<isize>,
}

/// Holds no addresses, so it can run on any buffers.
#[derive(Default)]
pub(crate) struct Program {
    /// They run from the last to the first.
    pub steps: Vec<Step>,
    /// The tiled loops, the fastest first. The last tile of each steps back to end with the loop,
    /// so some items are written twice.
    pub tiled: Vec<Loop>,
    /// As [`Tiling::sweep`](super::tiles::Tiling::sweep).
    pub sweep: usize,
    pub tile_shape: PerAxis<usize>,
    /// The lines that a tile writes, and at least 1.
    pub tile_lines: usize,
    pub picks: Vec<isize>,
    /// There is a spare line before and after each stage.
    pub scratch_bytes: usize,
    /// Listed only for a result that is streamed.
    pub reads: Vec<Read>,
    /// All its moves, if it is kept and tiny.
    pub moves: Option<Vec<Move>>,
}

/// One point of a step's walk. Each side is some memory and a position in it.
pub(crate) struct Move {
    pub from: (Bytes, isize),
    pub to: (Target, isize),
    pub work: Work,
}

pub(crate) enum Bytes {
    Scratch,
    Buffer(usize),
    Constant(Arc<Vec<u8>>),
}

#[allow(clippy::large_enum_variant, reason = "following a pointer would show in the time")]
pub(crate) enum Work {
    Copy(CopyPass),
    /// So many items, within the converter's capacity, with this one scale and bias.
    Convert(Converter, usize, [[u8; 8]; 2]),
}
