//! What each way of moving a tile is asked, and what it answers.

use super::machine::Machine;
use super::nest::{Loops, Nest};
use crate::error::Result;
use crate::kernel::{LINE, Method, Register, Tables};

/// A tile that needs a mover.
#[derive(Clone, Copy)]
pub(super) struct Request<'a> {
    /// Its destination steps are those of the stage, if it is written there.
    pub tile: &'a Nest,
    pub machine: Machine,
    /// Whether the mover must stream.
    pub streams: bool,
    pub among: Among,
}

/// The movers that may answer a request.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Among {
    All,
    /// Those that need a tile to start only on a lane, if they stream.
    Lanes,
    /// Shuffles whose every store is a whole line.
    LineShuffles,
}

impl Request<'_> {
    /// The cost of a method that takes `cycles` to move this many units.
    pub fn cost(&self, cycles: f32, units: usize) -> f32 {
        cycles * LINE as f32 / (units * self.tile.unit) as f32
    }

    /// The tile's loops apart from those that a method takes, by their numbers.
    pub fn loops_without(&self, is_taken: impl Fn(usize) -> bool) -> Loops {
        let numbered = self.tile.loops.iter().enumerate();
        numbered.filter(|&(nth, _)| !is_taken(nth)).map(|(_, &axis)| axis).collect()
    }
}

/// A way to move a tile, whose tables are yet to be built.
pub(super) trait Candidate {
    /// The estimated cycles for each line written.
    fn cost(&self) -> f32;

    /// Appends the method's own offsets to `tables`.
    fn build(&self, request: Request<'_>, tables: &mut Tables) -> Result<Built>;
}

pub(super) struct Built {
    pub register: Register,
    pub method: Method,
    /// The loops along which the method is repeated.
    pub repeats: Loops,
}

/// Keeps in `best` whichever is cheaper.
pub(super) fn keep_cheaper<C: Candidate>(best: &mut Option<C>, other: C) {
    if best.as_ref().is_none_or(|best| other.cost() < best.cost()) {
        *best = Some(other);
    }
}
