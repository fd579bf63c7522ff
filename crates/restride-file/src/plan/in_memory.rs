//! An awkward job that fits the budget whole, which the core then does as it would in memory.

use restride::Operation;
use restride::internal::PlanExt;

use super::leg::{Crew, Leg, Limits};
use super::pass::Pass;
use super::route::{Goal, Origin, Route};
use crate::boxes::Grid;
use crate::error::Result;

/// Finding what a block needs takes little time for a list of up to so many indices.
const SHORT_LIST: usize = 1024;
/// A job whose sources have more than this many times the result's items may need few of them.
const MAX_SHRINKAGE: usize = 4;

/// One pass of one block, if the route `shatters` or picks items all over its sources, and it fits.
pub(super) fn in_memory(
    route: &Route,
    goal: &Goal,
    shatters: bool,
    limits: &Limits,
) -> Result<Option<Pass>> {
    let items = |shape: &[usize]| shape.iter().product::<usize>();
    let bytes = |origin: &Origin| items(&origin.shape).saturating_mul(origin.dtype.size());
    let list = |operation: &Operation| match operation {
        Operation::Take { indices, .. } if indices.len() > SHORT_LIST => indices.len(),
        _ => 0,
    };
    let picks = route.operations.iter().map(list).max().unwrap_or(0);
    let stored = route.origins.iter().map(bytes).fold(0, usize::saturating_add);
    if !shatters && picks == 0
        || stored > limits.memory
        || route.origins.iter().any(|it| bytes(it) == 0)
    {
        return Ok(None);
    }
    let leg = Leg { is_in_memory: true, ..Leg::new(route.clone(), goal.clone(), limits.rates)? };
    let (whole, shape) = (leg.whole(), leg.chain.shape());
    let stored_items: usize = route.origins.iter().map(|it| items(&it.shape)).sum();
    let reads_much = shatters && stored_items / MAX_SHRINKAGE <= items(shape)
        || stored <= picks.min(items(shape)).saturating_mul(limits.rates.max_gap);
    if !reads_much {
        return Ok(None);
    }
    let (crew, held, copies) = (Crew::choices(&leg, limits)[2], leg.hold(&whole)?, leg.copies());
    let temporary = leg.copy(&whole, &held, &leg.result, crew)?.temporary_bytes();
    let buffers =
        [held.bytes.saturating_mul(copies[0]), leg.bytes_of(&whole).saturating_mul(copies[1])];
    let memory = buffers.into_iter().chain([temporary]).fold(crew.bytes(), usize::saturating_add);
    let (grid, writes) = (Grid::new(shape, shape), leg.writes(&whole)?);
    let (room, reads) = (held.bytes, held.traffic);
    let pass =
        Pass { leg, grid, crew, room, memory, reads, writes, detour: None, tripwires: Vec::new() };
    Ok((memory <= limits.memory).then_some(pass))
}
