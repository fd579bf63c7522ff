//! Plans to move a tile unit by unit: along one loop, or through a list of the innermost few.

use super::candidate::{Built, Candidate, Request, keep_cheaper};
use super::nest::tuples;
use crate::error::Result;
use crate::kernel::{LANE, LINE, Loop, Method, Side, Tables, Units};
use crate::plan::family::RUN_BYTES;

/// The most units in a list. A longer one would start fewer repeats, but crowd the cache.
const MAX_LISTED: usize = 128;
/// Cycles to start one repeat.
const START_COST: f32 = 4.0;
/// Cycles to load a listed unit's two offsets.
const LISTED_COST: f32 = 0.5;

pub(super) struct UnitsCandidate {
    cost: f32,
    inner: Inner,
}

#[derive(Clone, Copy)]
enum Inner {
    /// The loop with this number, or a single unit if the tile has no loops.
    Along(usize),
    /// This many of the innermost loops.
    Listed(usize),
}

/// Cycles to move one unit.
fn unit_cost(unit: usize) -> f32 {
    match unit {
        1 | 2 | 4 | 8 => 0.9,
        16 => 1.6,
        ..16 => 1.6,
        17..=32 => 2.2,
        33..=64 => 3.0,
        _ => 3.0 + unit as f32 / 32.0,
    }
}

/// More cycles for each unit along a loop that is not the destination's innermost.
fn scatter_cost(axis: &Loop) -> f32 {
    match axis.destination as usize {
        ..LINE => 0.2,
        // Such stores crowd into a few sets of the first-level cache.
        step if step.is_multiple_of(4 * LINE) => 5.0,
        _ => 0.7,
    }
}

pub(super) fn candidate(request: Request<'_>) -> Option<UnitsCandidate> {
    let (loops, unit) = (&request.tile.loops, request.tile.unit);
    let with = |inner, units: usize, extra: f32| {
        let cycles = START_COST + units as f32 * (unit_cost(unit) + extra);
        UnitsCandidate { cost: request.cost(cycles, units), inner }
    };
    if request.streams {
        let innermost = loops.first().unwrap_or(&Loop::ONCE);
        let is_aligned = |axis: &Loop| axis.destination % LANE as isize == 0;
        let applies = unit.is_multiple_of(LANE)
            && loops.iter().all(is_aligned)
            && !request.machine.is_across_buffers(innermost);
        return applies.then(|| with(Inner::Along(0), innermost.len, 1.0));
    }
    if loops.is_empty() {
        return Some(with(Inner::Along(0), 1, 0.0));
    }
    let depth =
        (1..loops.len()).take_while(|&nth| tuples(&loops[..=nth]) <= MAX_LISTED).count() + 1;
    let mut best = Some(with(Inner::Listed(depth), tuples(&loops[..depth]), LISTED_COST));
    // Runs are written in order. Shorter units may follow any loop, at some cost in scattered stores.
    for (nth, axis) in loops.iter().enumerate().take(if unit < RUN_BYTES { loops.len() } else { 1 })
    {
        if !request.machine.is_across_buffers(axis) {
            keep_cheaper(
                &mut best,
                with(Inner::Along(nth), axis.len, if nth > 0 { scatter_cost(axis) } else { 0.0 }),
            );
        }
    }
    best
}

impl Candidate for UnitsCandidate {
    fn cost(&self) -> f32 {
        self.cost
    }

    fn build(&self, request: Request<'_>, tables: &mut Tables) -> Result<Built> {
        let (loops, unit) = (&request.tile.loops, request.tile.unit);
        let (along, taken) = match self.inner {
            Inner::Along(nth) => (Some(*loops.get(nth).unwrap_or(&Loop::ONCE)), nth..nth + 1),
            Inner::Listed(depth) => {
                tables.append(Side::Source, &loops[..depth], 0)?;
                tables.append(Side::Destination, &loops[..depth], 0)?;
                (None, 0..depth)
            }
        };
        Ok(Built {
            register: request.machine.register,
            method: Method::Units(Units { unit, along }),
            repeats: request.loops_without(|nth| taken.contains(&nth)),
        })
    }
}
