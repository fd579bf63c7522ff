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

/// What a strategy may count on.
#[derive(Clone, Copy)]
pub(super) struct Machine {
    pub backend: Backend,
    /// Whether every byte in the source's span can be read.
    pub reads_span: bool,
    /// Whether the result is streamed, where its stretches are long enough.
    pub streams: bool,
}

/// A way to copy a nest, yet to be cut into blocks.
pub(super) struct Strategy {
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
    let to_beat = |kernel, best: f32| match preferred {
        None => best,
        Some(preferred) if preferred == kernel => f32::INFINITY,
        Some(_) => 0.0,
    };
    let best = pieces_cost(nest.unit);
    let squares = transpose::cheapest(nest, machine, to_beat(Kernel::Transpose, best));
    let best = squares.as_ref().map_or(best, |squares| squares.cost);
    shuffle::strategy(nest, machine, to_beat(Kernel::Shuffle, best))
        .or_else(|| Some(squares?.strategy(nest, machine.backend)))
        .unwrap_or_else(|| pieces(nest))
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

fn pieces_cost(unit: usize) -> f32 {
    let moves = if unit.is_power_of_two() { 1.0 } else { 1.6 };
    1.2 * moves * LINE as f32 / unit as f32
}

/// Moves each unit by itself. It always applies.
fn pieces(nest: &Nest) -> Strategy {
    let candidates = 0..column_limit(nest);
    Strategy {
        mover: Mover::Pieces,
        grouping: Grouping::new(nest, candidates, Rows::Nearby),
        side: 1,
        needs_stage: false,
    }
}
