//! Which mover suits a nest.
//!
//! Each strategy says whether it applies, and guesses its cost in cycles for each line written.
//! The cheapest wins.

use super::group::{Grouping, Rows};
use super::nest::Nest;
use super::{Kernel, shuffle, transpose};
use crate::kernel::{Backend, LINE, Mover};

/// Pieces at least this long are runs, and shorter ones are gathered.
pub(super) const RUN_BYTES: usize = 32;
/// The bytes that a row of pieces should have, so that starting one does not show.
pub(super) const MIN_WIDTH: usize = 2 * LINE;

/// What a strategy may count on.
#[derive(Clone, Copy)]
pub(super) struct Machine {
    pub backend: Backend,
    /// Whether every byte in the source's span can be read.
    pub reads_span: bool,
}

/// A way to copy a nest, yet to be cut into blocks.
pub(super) struct Strategy {
    pub cost: f32,
    pub mover: Mover,
    pub grouping: Grouping,
    /// The side of the mover's square. Rows and columns are best in multiples of it.
    pub side: usize,
    /// Whether the mover stores past its pieces.
    pub needs_stage: bool,
}

pub(super) fn piece_kernel(unit: usize) -> Kernel {
    if unit >= RUN_BYTES { Kernel::Runs } else { Kernel::Gather }
}

/// The cheapest strategy, or the one of the `preferred` family if that applies.
pub(super) fn choose(nest: &Nest, machine: Machine, preferred: Option<Kernel>) -> Strategy {
    type Candidate = fn(&Nest, Machine, f32) -> Option<Strategy>;
    const CANDIDATES: [(Kernel, Candidate); 2] =
        [(Kernel::Transpose, transpose::strategy), (Kernel::Shuffle, shuffle::strategy)];

    let mut best = pieces(nest);
    for (kernel, candidate) in CANDIDATES {
        let to_beat = match preferred {
            None => best.cost,
            Some(preferred) if preferred == kernel => f32::INFINITY,
            Some(_) => continue,
        };
        best = candidate(nest, machine, to_beat).unwrap_or(best);
    }
    best
}

/// The loops that columns of pieces may take: only the contiguous ones, if those can be streamed.
pub(super) fn column_limit(nest: &Nest) -> usize {
    let depth = nest.contiguous_depth();
    if nest.bytes_within(depth) >= super::blocks::MIN_STREAMED_BYTES {
        depth
    } else {
        nest.loops.len()
    }
}

/// Moves each unit by itself. It always applies.
fn pieces(nest: &Nest) -> Strategy {
    let moves = if nest.unit.is_power_of_two() { 1.0 } else { 1.6 };
    let candidates = 0..column_limit(nest);
    Strategy {
        cost: 1.2 * moves * LINE as f32 / nest.unit as f32,
        mover: Mover::Pieces,
        grouping: Grouping::new(nest, candidates, Rows::Nearby { min_width: MIN_WIDTH }),
        side: 1,
        needs_stage: false,
    }
}
