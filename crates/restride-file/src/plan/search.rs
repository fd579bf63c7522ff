//! Choosing the blocks of a pass.
//!
//! A block starts as one item, or one chunk of the goal. It doubles along whichever axis lowers the
//! cost of an item most, until that stops paying or memory is full. The cost comes from asking the
//! chain what sample blocks need, so the search knows no operation and no format.

use std::collections::HashMap;
use std::ops::Range;

use super::leg::{Leg, Traffic};
use super::route::Goal;
use crate::boxes::Grid;
use crate::error::Result;

/// A block grows only if the logarithm of its cost falls by this much for each doubling.
pub(super) const LEAST_GAIN: f64 = 0.004;
/// Trying each pair of axes takes too long for more than this many.
const MAX_TRADING_AXES: usize = 12;
/// With more sources than this, sampling is slow enough to matter.
const MANY_SOURCES: usize = 64;

/// The sizes that a block may have along one axis.
#[derive(Clone, Copy)]
pub(super) struct Ladder {
    size: usize,
    /// A block is made of whole chunks of the goal.
    unit: usize,
    /// A block whose size is a multiple of this also ends where the source's chunks do, provided
    /// that the first block is `shift` items short.
    period: usize,
    shift: usize,
    /// Whether the block may grow here only once it spans all later axes, as a pipe needs.
    waits: bool,
}

impl Ladder {
    fn below(self, extent: usize) -> usize {
        let step = if extent >= self.period { self.period } else { self.unit };
        if extent >= self.size { self.size } else { extent / step * step }
    }

    fn next(self, extent: usize) -> usize {
        self.below(extent.saturating_mul(2))
    }
}

/// What sample blocks of one shape come to.
#[derive(Clone, Copy, Default)]
pub(super) struct Sample {
    /// Both are scaled to the whole pass.
    pub(super) reads: Traffic,
    pub(super) writes: Traffic,
    pub(super) held_bytes: usize,
}

/// Answers what a shape of block would cost a leg.
pub(super) struct Probe<'a> {
    pub(super) leg: &'a Leg,
    pub(super) ladders: Vec<Ladder>,
    known: HashMap<Vec<usize>, Sample>,
}

impl<'a> Probe<'a> {
    pub(super) fn new(leg: &'a Leg) -> Result<Self> {
        let ladder = |(axis, &size): (usize, &usize)| {
            let chunk = leg.goal_chunks().map(|chunks| (chunks.shape[axis], chunks.is_divisible));
            let unit =
                chunk.filter(|(_, is_divisible)| !is_divisible).map_or(1, |it| it.0.min(size));
            let (mut period, mut shift) = source_period(leg, axis)?;
            if unit > 1 {
                let common =
                    (1..=64).map(|times| period * times).find(|it| it.is_multiple_of(unit));
                (period, shift) = (common.unwrap_or(unit), 0);
            }
            Ok(Ladder { size, unit, period, shift, waits: matches!(leg.goal, Goal::Stream) })
        };
        let ladders = leg.chain.shape().iter().enumerate().map(ladder).collect::<Result<_>>()?;
        Ok(Self { leg, ladders, known: HashMap::new() })
    }

    pub(super) fn smallest(&self) -> Vec<usize> {
        self.ladders.iter().map(|ladder| ladder.unit).collect()
    }

    pub(super) fn grid(&self, block: &[usize]) -> Grid {
        let shift = |(ladder, &extent): (&Ladder, &usize)| {
            if extent < ladder.size && extent.is_multiple_of(ladder.period) {
                ladder.shift
            } else {
                0
            }
        };
        let shift = self.ladders.iter().zip(block).map(shift).collect();
        Grid { shift, ..Grid::new(self.leg.chain.shape(), block) }
    }

    /// A quick estimate.
    pub(super) fn sample(&mut self, block: &[usize]) -> Result<Sample> {
        if let Some(&known) = self.known.get(block) {
            return Ok(known);
        }
        let count = if self.leg.origins.len() > MANY_SOURCES { 1 } else { 3 };
        let sample = self.measure(block, count)?;
        self.known.insert(block.to_vec(), sample);
        Ok(sample)
    }

    /// An estimate from `count` blocks that are spread over the array.
    pub(super) fn measure(&self, block: &[usize], count: usize) -> Result<Sample> {
        let grid = self.grid(block);
        // Samples that are the golden ratio apart do not follow any period of the grid. The first
        // lies in the middle.
        let spread = |number: usize| -> Vec<Range<usize>> {
            let place = |axis: usize| {
                let fraction = (0.499 + (number * (axis + 1)) as f64 * 0.618_034).fract();
                let index = (fraction * grid.shape[axis] as f64) as usize;
                grid.range_at(axis, index.min(grid.shape[axis] - 1))
            };
            (0..block.len()).map(place).collect()
        };
        let blocks: Vec<_> = match grid.count() <= count {
            true => grid.blocks().collect(),
            false => (0..count).map(spread).collect(),
        };
        let (mut sample, mut bytes) = (Sample::default(), 0.0);
        for block in &blocks {
            let holding = self.leg.hold(block)?;
            sample.reads = [sample.reads, holding.traffic].into_iter().sum();
            sample.writes = [sample.writes, self.leg.writes(block)?].into_iter().sum();
            sample.held_bytes = sample.held_bytes.max(holding.bytes);
            bytes += self.leg.bytes_of(block) as f64;
        }
        let factor = self.leg.bytes_of(&self.leg.whole()) as f64 / bytes;
        Ok(Sample {
            reads: sample.reads.times(factor),
            writes: sample.writes.times(factor),
            ..sample
        })
    }
}

/// How many indices along `axis` of the result one chunk of the source gives, and how many fewer the
/// first chunk gives.
fn source_period(leg: &Leg, axis: usize) -> Result<(usize, usize)> {
    if leg.source_chunks().next().is_none() {
        return Ok((1, 0));
    }
    let shape = leg.chain.shape();
    let mut line: Vec<_> = shape.iter().map(|size| size / 2..size / 2 + 1).collect();
    // The longest start of the axis that touches at most so many chunks.
    let mut longest = |chunks: f64| -> Result<usize> {
        let (mut within, mut beyond) = (1, shape[axis] + 1);
        while beyond - within > 1 {
            let tried = within.saturating_mul(2).min(within.midpoint(beyond));
            line[axis] = 0..tried;
            *if leg.hold(&line)?.traffic.transfers <= chunks { &mut within } else { &mut beyond } =
                tried;
        }
        Ok(within)
    };
    let (first, two) = (longest(1.0)?, longest(2.0)?);
    let period = first.max(two - first);
    Ok((period, period - first))
}

type Cost<'a> = &'a mut dyn FnMut(&[usize]) -> Result<Option<f64>>;

/// The best change to a block that has been found so far.
struct Search<'a> {
    cost: Cost<'a>,
    block: Vec<usize>,
    least: f64,
    /// Its gain, the changed block, and that block's cost.
    best: Option<(f64, Vec<usize>, f64)>,
}

impl Search<'_> {
    /// Tries new extents on some axes, of which the first grows. Returns whether the block fits.
    fn offer(&mut self, changes: &[(usize, usize)]) -> Result<bool> {
        let mut block = self.block.clone();
        changes.iter().for_each(|&(axis, extent)| block[axis] = extent);
        let Some(cost) = (self.cost)(&block)? else { return Ok(false) };
        let doublings = (changes[0].1 as f64 / self.block[changes[0].0] as f64).log2();
        let gain = (self.least / cost).ln() / doublings;
        if doublings > 0.0 && gain > self.best.as_ref().map_or(LEAST_GAIN, |best| best.0) {
            self.best = Some((gain, block, cost));
        }
        Ok(true)
    }

    /// Tries what is left where an axis cannot grow to `next`: to grow less, or at another's expense.
    fn squeeze(&mut self, axis: usize, next: usize, ladders: &[Ladder]) -> Result<()> {
        let before = self.block[axis];
        let (mut fits, mut too_long) = (before, next);
        while too_long - fits > 1.max(before / 32) {
            let tried = fits.midpoint(too_long);
            let extent = ladders[axis].below(tried).max(before);
            *if self.offer(&[(axis, extent)])? { &mut fits } else { &mut too_long } = tried;
        }
        for (other, ladder) in
            ladders.iter().enumerate().filter(|_| ladders.len() <= MAX_TRADING_AXES)
        {
            let half = ladder.below(self.block[other] / 2);
            if other != axis && half > 0 && !ladder.waits {
                self.offer(&[(axis, next), (other, half)])?;
            }
        }
        Ok(())
    }
}

/// Grows `block` for as long as that lowers `cost`, which is `None` for a block that does not fit.
pub(super) fn grow(block: &mut [usize], ladders: &[Ladder], cost: Cost<'_>) -> Result<Option<f64>> {
    let Some(least) = cost(block)? else { return Ok(None) };
    let (mut search, mut is_stuck) =
        (Search { cost, block: block.to_vec(), least, best: None }, false);
    loop {
        for (axis, ladder) in ladders.iter().enumerate() {
            let (before, mut later) =
                (search.block[axis], search.block.iter().zip(ladders).skip(axis + 1));
            if before == ladder.size || ladder.waits && later.any(|(&extent, it)| extent < it.size)
            {
                continue;
            }
            let next = ladder.next(before).max(before.saturating_add(ladder.unit).min(ladder.size));
            match (search.offer(&[(axis, next)])?, is_stuck) {
                // Some costs, such as those of scattered indices, fall only much further on.
                (true, true) => drop(search.offer(&[(axis, ladder.size)])?),
                (false, true) => search.squeeze(axis, next, ladders)?,
                _ => {}
            }
        }
        match search.best.take() {
            Some((_, block, cost)) => (search.block, search.least, is_stuck) = (block, cost, false),
            None if is_stuck => break,
            None => is_stuck = true,
        }
    }
    // Shrink the block as far as it takes no more blocks, so that the last is no sliver.
    for ((extent, found), ladder) in block.iter_mut().zip(search.block).zip(ladders) {
        *extent = if ladder.period == 1 {
            ladder.size.div_ceil(ladder.size.div_ceil(found))
        } else {
            found
        };
    }
    Ok(Some(search.least))
}
