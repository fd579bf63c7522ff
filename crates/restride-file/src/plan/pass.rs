//! The passes that take one route to its goal. That is one pass, or two where the source and the goal
//! are cheap along different axes.

use restride::internal::Alarm;

use super::leg::{Crew, Leg, Limits, Traffic};
use super::route::{Goal, Origin, Route};
use super::search::{LEAST_GAIN, Probe, grow};
use crate::boxes::{Chunks, Grain, Grid};
use crate::error::{Error, Result};

/// A plan that costs no more than this many times the least possible is good enough.
pub(super) const GOOD_ENOUGH: f64 = 1.4;
/// How much longer each of [`Crew::choices`] takes for the same cost, where it differs from the first.
const SLOWNESS: [f64; 4] = [1.0, 1.1, 1.3, 2.0];

/// Why a pass writes a temporary file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Detour {
    /// The result so far, as a flat file.
    Stage,
    /// The whole result, as cells for the blocks of the next pass.
    Cells,
    /// The whole result, as a flat file, since the target may share its memory with a source.
    Overlap,
}

/// Reads the sources, or the file of the pass before, and fills another.
#[derive(Clone)]
pub(crate) struct Pass {
    pub(crate) leg: Leg,
    pub(crate) grid: Grid,
    pub(crate) crew: Crew,
    /// The most that a lane may hold of the sources. A block that needs more is made in halves.
    pub(crate) room: usize,
    /// The memory that it is expected to take.
    pub(crate) memory: usize,
    pub(crate) reads: Traffic,
    pub(crate) writes: Traffic,
    /// `None` for the last pass, which writes the target.
    pub(crate) detour: Option<Detour>,
    /// A block that raises one of these alarms is not written, and gives the error beside it.
    pub(crate) tripwires: Vec<(Alarm, Error)>,
}

impl Pass {
    /// The size of the items that it writes.
    pub(crate) fn item_size(&self) -> usize {
        self.leg.chain.dtype().size()
    }

    /// The bytes of the items that it writes.
    pub(crate) fn output_bytes(&self) -> u64 {
        self.leg.bytes_of(&self.leg.whole()) as u64
    }
}

/// Passes, and what they cost.
pub(super) type Costed = Option<(f64, Vec<Pass>)>;

pub(super) fn cost_of(plan: &Costed) -> f64 {
    plan.as_ref().map_or(f64::INFINITY, |plan| plan.0)
}

pub(super) fn keep_cheaper(best: &mut Costed, other: Costed) {
    if cost_of(&other) < cost_of(best) {
        *best = other;
    }
}

/// A leg and its crew, with a block yet to be chosen.
struct Attempt<'a, 'leg> {
    probe: &'a mut Probe<'leg>,
    crew: Crew,
    memory: usize,
}

impl Attempt<'_, '_> {
    fn block_bytes(&self, block: &[usize]) -> usize {
        block.iter().product::<usize>() * self.probe.leg.chain.dtype().size()
    }

    /// All the memory but that for the items of the sources. The first buffer of each lane must
    /// also hold a `cell` of so many bytes.
    fn fixed_bytes(&self, block: &[usize], cell: usize) -> usize {
        let block = self.block_bytes(block).saturating_mul(self.probe.leg.copies()[1]);
        let lane = block.saturating_add(cell.saturating_sub(self.crew.buffer_bytes[0]));
        lane.saturating_mul(self.crew.lanes).saturating_add(self.crew.bytes())
    }

    fn memory(&mut self, block: &[usize], cell: usize) -> Result<usize> {
        let (fixed, copies) = (self.fixed_bytes(block, cell), self.probe.leg.copies()[0]);
        if fixed > self.memory && block != self.probe.smallest() {
            return Ok(fixed);
        }
        let held = self.probe.sample(block)?.held_bytes;
        Ok(held.saturating_mul(copies * self.crew.lanes).saturating_add(fixed))
    }

    /// The cost of reading and of writing, if the block fits.
    fn costs(&mut self, block: &[usize], cell: usize) -> Result<Option<[f64; 2]>> {
        if self.memory(block, cell)? > self.memory {
            return Ok(None);
        }
        let (sample, count) = (self.probe.sample(block)?, self.probe.grid(block).count());
        // At the end of each block, the threads that share it wait for half a chunk each.
        let idle = (self.crew.threads - 1) as f64 * self.crew.buffer_bytes[1] as f64 * 2.0;
        let overhead = count as f64 * (self.probe.leg.rates.block_cost as f64 + idle);
        Ok(Some([sample.reads.cost + overhead / 2.0, sample.writes.cost + overhead / 2.0]))
    }

    fn pass(&mut self, block: &[usize], cell: usize) -> Result<Pass> {
        let (leg, grid) = (self.probe.leg, self.probe.grid(block));
        self.crew.lanes = self.crew.lanes.min(grid.count());
        let room =
            (self.memory - self.fixed_bytes(block, cell)) / self.crew.lanes / leg.copies()[0];
        let sample = self.probe.measure(block, if leg.origins.len() > 64 { 2 } else { 16 })?;
        Ok(Pass {
            leg: leg.clone(),
            grid,
            crew: self.crew,
            room,
            // Blocks that need more are made in halves.
            memory: self.memory(block, cell)?.min(self.memory),
            reads: sample.reads,
            writes: sample.writes,
            detour: None,
            tripwires: Vec::new(),
        })
    }
}

/// Plans one route, and remembers the least memory that would have done where none fits.
pub(super) struct Planner<'a> {
    pub(super) limits: &'a Limits,
    pub(super) least_memory: usize,
}

impl Planner<'_> {
    /// The best passes, and the cost of moving everything just once.
    pub(super) fn passes(&mut self, route: &Route, goal: &Goal) -> Result<(Costed, f64)> {
        let (limits, rates) = (self.limits, self.limits.rates);
        let folded = route.folded(goal, limits.memory / 64)?;
        let leg = Leg::new(folded.clone(), goal.clone(), rates)?;
        let (whole, shape) = (leg.whole(), leg.chain.shape());
        let bytes = leg.bytes_of(&whole) as f64;
        let ideal =
            leg.hold(&whole)?.traffic.cost + leg.writes(&whole)?.cost + rates.block_cost as f64;
        let (mut best, mut probe) = (None, Probe::new(&leg)?);
        let crews = Crew::choices(&leg, limits);
        for choice in (0..crews.len()).filter(|&at| at == 0 || crews[at] != crews[at - 1]) {
            let (mut block, ladders) = (probe.smallest(), probe.ladders.clone());
            let mut only =
                Attempt { probe: &mut probe, crew: crews[choice], memory: limits.memory };
            self.least_memory = self.least_memory.min(only.memory(&block, 0)?);
            // For a small array every doubling pays, and a model may have thousands of those.
            let is_small = ideal * LEAST_GAIN < rates.block_cost as f64;
            if is_small && matches!(goal, Goal::File) && only.costs(shape, 0)?.is_some() {
                block = shape.to_vec();
            }
            let cost =
                &mut |block: &[usize]| Ok(only.costs(block, 0)?.map(|[read, write]| read + write));
            if let Some(cost) = grow(&mut block, &ladders, cost)? {
                keep_cheaper(
                    &mut best,
                    Some((cost * SLOWNESS[choice], vec![only.pass(&block, 0)?])),
                );
            }
            if cost_of(&best) <= ideal * SLOWNESS.get(choice + 1).unwrap_or(&0.0) {
                break;
            }
        }
        if cost_of(&best) <= ideal + 2.0 * bytes {
            return Ok((best, ideal));
        }
        let cells =
            Chunks { shape: shape.to_vec(), is_divisible: true, weight: 1, ..Chunks::default() };
        let middle =
            Origin { grain: Grain::Chunks(cells.clone()), ..Origin::result_of(&leg.chain)? };
        let legs = [
            Leg::new(folded, Goal::Chunks(cells), rates)?,
            Leg::new(Route::from_one(middle, &[]), goal.clone(), rates)?,
        ];
        keep_cheaper(&mut best, self.through_cells(&legs)?);
        Ok((best, ideal))
    }

    /// The blocks of the two passes grow together, since the cells are where they meet.
    fn through_cells(&mut self, legs: &[Leg; 2]) -> Result<Costed> {
        let (shape, limits) = (legs[0].chain.shape(), self.limits);
        let (item_size, bytes) = (legs[0].chain.dtype().size(), legs[0].bytes_of(&legs[0].whole()));
        let cell_bytes = |blocks: &[usize]| -> usize {
            let (first, second) = blocks.split_at(shape.len());
            first.iter().zip(second).map(|(one, other)| one.min(other)).product::<usize>()
                * item_size
        };
        let traffic = |blocks: &[usize]| {
            let cuts =
                |axis: usize| [axis, shape.len() + axis].map(|at| shape[axis].div_ceil(blocks[at]));
            let count =
                (0..shape.len()).map(cuts).map(|[one, other]| one as f64 + other as f64 - 1.0);
            Traffic::new(count.product(), bytes as f64, 1, limits.rates)
        };
        let (mut best, mut probes) = (None, [Probe::new(&legs[0])?, Probe::new(&legs[1])?]);
        let ladders = [&probes[0].ladders[..], &probes[1].ladders].concat();
        let smallest = [probes[0].smallest(), probes[1].smallest()].concat();
        let crews = legs.each_ref().map(|leg| Crew::choices(leg, limits));
        let is_new = |&at: &usize| at == 0 || crews.iter().any(|crews| crews[at] != crews[at - 1]);
        for choice in (0..SLOWNESS.len()).filter(is_new) {
            let ([one, other], memory, rank) = (&mut probes, limits.memory, shape.len());
            let mut first = Attempt { probe: one, crew: crews[0][choice], memory };
            let mut second = Attempt { probe: other, crew: crews[1][choice], memory };
            let mut blocks = smallest.clone();
            let least = first
                .memory(&blocks[..rank], item_size)?
                .max(second.memory(&blocks[rank..], item_size)?);
            self.least_memory = self.least_memory.min(least);
            let cost = &mut |blocks: &[usize]| {
                let cell = cell_bytes(blocks);
                let costs =
                    first.costs(&blocks[..rank], cell)?.zip(second.costs(&blocks[rank..], cell)?);
                Ok(costs.map(|([read, _], [_, write])| read + 2.0 * traffic(blocks).cost + write))
            };
            if let Some(cost) = grow(&mut blocks, &ladders, cost)? {
                let (cell, cells) = (cell_bytes(&blocks), traffic(&blocks));
                let first = Pass {
                    writes: cells,
                    detour: Some(Detour::Cells),
                    ..first.pass(&blocks[..rank], cell)?
                };
                let second = Pass { reads: cells, ..second.pass(&blocks[rank..], cell)? };
                keep_cheaper(&mut best, Some((cost * SLOWNESS[choice], vec![first, second])));
            }
        }
        Ok(best)
    }
}
