//! What one block of a pass reads, writes and holds in memory, and what that costs.

use std::iter::Sum;
use std::ops::Range;
use std::sync::Arc;

use restride::internal::{ChainExt, Need, PlanExt};
use restride::{Chain, Layout, Options, Plan};

use super::route::{Goal, Origin, Route};
use crate::boxes::{Chunks, Grain, Runs, selection_of, shape_of, whole};
use crate::error::Result;

/// What a plan must keep to, and the figures by which plans are compared.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub(crate) memory: usize,
    /// The rest of the budget, which descriptions and metadata take.
    pub(crate) set_aside: usize,
    pub(crate) threads: usize,
    pub(crate) rates: Rates,
}

/// Only tests change these, to reach every path with small files.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rates {
    /// A transfer takes about as long as moving this many more bytes would.
    pub(crate) transfer_cost: u64,
    /// So does planning the copy of a block.
    pub(crate) block_cost: u64,
    /// Reading through a gap this short is cheaper than a second read.
    pub(crate) max_gap: usize,
    /// What a copying thread may allocate.
    pub(crate) thread_bytes: usize,
    /// How much of that, and of the codecs' tables, the process has room for beside the budget.
    pub(crate) allowance: usize,
}

impl Default for Rates {
    fn default() -> Self {
        Self {
            transfer_cost: 8 << 10,
            block_cost: 64 << 10,
            max_gap: 1 << 10,
            thread_bytes: 2 << 20,
            allowance: 5 << 20,
        }
    }
}

/// The transfers in one direction. The cost counts bytes of a flat file.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Traffic {
    pub(crate) transfers: f64,
    pub(crate) bytes: f64,
    pub(crate) cost: f64,
}

impl Traffic {
    pub(super) fn new(transfers: f64, bytes: f64, weight: u64, rates: Rates) -> Self {
        Self {
            transfers,
            bytes,
            cost: bytes * weight as f64 + transfers * rates.transfer_cost as f64,
        }
    }

    fn of_chunks(
        chunks: &Chunks,
        count: u64,
        [wanted, item_size]: [usize; 2],
        rates: Rates,
    ) -> Self {
        let chunk = chunks.shape.iter().fold(item_size as f64, |bytes, &size| bytes * size as f64);
        let bytes = if chunks.is_divisible { wanted as f64 } else { count as f64 * chunk };
        let traffic = Self::new(count as f64, bytes, chunks.weight, rates);
        Self { cost: traffic.cost + chunks.box_cost as f64, ..traffic }
    }

    pub(super) fn times(self, factor: f64) -> Self {
        Self {
            transfers: self.transfers * factor,
            bytes: self.bytes * factor,
            cost: self.cost * factor,
        }
    }
}

impl Sum for Traffic {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |sum, part| Self {
            transfers: sum.transfers + part.transfers,
            bytes: sum.bytes + part.bytes,
            cost: sum.cost + part.cost,
        })
    }
}

/// A route to a goal, as one pass takes it.
#[derive(Clone)]
pub(crate) struct Leg {
    pub(crate) chain: Chain,
    pub(crate) origins: Arc<[Origin]>,
    pub(crate) goal: Goal,
    pub(crate) is_plain: bool,
    /// Whether its one block holds the sources whole, so that the core may use temporary arrays.
    pub(crate) is_in_memory: bool,
    /// Where the items of the result lie in a flat goal, in bytes.
    pub(crate) result: Layout,
    pub(crate) rates: Rates,
}

/// What a block needs of its sources, as it lies in one buffer.
#[derive(Default)]
pub(crate) struct Holding {
    pub(crate) needs: Vec<(Need, Layout)>,
    /// For each need, its bytes of the buffer, and its runs if its source is flat.
    pub(crate) places: Vec<(Range<usize>, Option<Runs>)>,
    pub(crate) bytes: usize,
    pub(crate) traffic: Traffic,
}

impl Leg {
    pub(super) fn new(route: Route, goal: Goal, rates: Rates) -> Result<Self> {
        let (chain, is_plain) = (route.chain()?, route.is_plain());
        let result = Layout::c_order(chain.shape())?.in_bytes(chain.dtype().size())?;
        // What is written as it is read must have no gaps.
        let rates = Rates { max_gap: if is_plain { 0 } else { rates.max_gap }, ..rates };
        Ok(Self {
            chain,
            origins: route.origins,
            goal,
            is_plain,
            is_in_memory: false,
            result,
            rates,
        })
    }

    pub(crate) fn whole(&self) -> Vec<Range<usize>> {
        whole(self.chain.shape())
    }

    pub(crate) fn bytes_of(&self, block: &[Range<usize>]) -> usize {
        block.iter().map(Range::len).product::<usize>() * self.chain.dtype().size()
    }

    /// Where the items of a block lie in its own buffer, in bytes.
    pub(crate) fn in_buffer(&self, block: &[Range<usize>]) -> Result<Layout> {
        Ok(Layout::c_order(shape_of(block))?.in_bytes(self.chain.dtype().size())?)
    }

    fn holds_all(&self, block: &[Range<usize>]) -> bool {
        self.is_in_memory && block == self.whole()
    }

    /// The core's plan to make `block` under `to`, from what it [holds](Self::hold).
    pub(crate) fn copy(
        &self,
        block: &[Range<usize>],
        held: &Holding,
        to: &Layout,
        crew: Crew,
    ) -> Result<Plan> {
        let options = Options::new().threads(crew.threads);
        if !self.holds_all(block) {
            return Ok(Plan::for_region(&self.chain, block, &held.needs, to, options)?);
        }
        let sources = Vec::from_iter(held.needs.iter().map(|(_, layout)| layout.clone()));
        Ok(Plan::with_sources(&self.chain, &sources, to, options)?)
    }

    pub(crate) fn hold(&self, block: &[Range<usize>]) -> Result<Holding> {
        let mut holding = Holding::default();
        let all = |(source, origin): (usize, &Origin)| Need {
            source,
            axes: selection_of(&whole(&origin.shape)),
        };
        let needs = match self.holds_all(block) {
            true => self.origins.iter().enumerate().map(all).collect(),
            false => self.chain.needs(block)?,
        };
        for mut need in needs {
            let Origin { grain, dtype, .. } = &self.origins[need.source];
            let (layout, bytes, runs, traffic) = match grain {
                Grain::Flat(file) => {
                    let runs = Runs::new(file, &mut need.axes, dtype.size(), self.rates.max_gap)?;
                    let traffic =
                        Traffic::new(runs.count as f64, runs.buffer_bytes as f64, 1, self.rates);
                    (runs.in_buffer.clone(), runs.buffer_bytes, Some(runs), traffic)
                }
                Grain::Chunks(chunks) => {
                    let count = chunks.touched(&mut need.axes);
                    let items = Layout::c_order(need.shape())?;
                    let bytes = items.buffer_len() * dtype.size();
                    let traffic =
                        Traffic::of_chunks(chunks, count, [bytes, dtype.size()], self.rates);
                    (items.in_bytes(dtype.size())?, bytes, None, traffic)
                }
            };
            let start = holding.bytes.checked_next_multiple_of(16).unwrap_or(usize::MAX);
            holding.bytes = start.saturating_add(bytes);
            holding.needs.push((need, layout));
            holding.places.push((start..holding.bytes, runs));
            holding.traffic = [holding.traffic, traffic].into_iter().sum();
        }
        Ok(holding)
    }

    pub(super) fn writes(&self, block: &[Range<usize>]) -> Result<Traffic> {
        let (mut selection, item_size) = (selection_of(block), self.chain.dtype().size());
        let bytes = self.bytes_of(block);
        Ok(match &self.goal {
            Goal::Chunks(chunks) => Traffic::of_chunks(
                chunks,
                chunks.touched(&mut selection),
                [bytes, item_size],
                self.rates,
            ),
            _ => {
                let count = Runs::new(&self.result, &mut selection, item_size, 0)?.count;
                Traffic::new(count as f64, bytes as f64, 1, self.rates)
            }
        })
    }

    pub(super) fn source_chunks(&self) -> impl Iterator<Item = &Chunks> {
        self.origins.iter().filter_map(|it| {
            if let Grain::Chunks(chunks) = &it.grain { Some(chunks) } else { None }
        })
    }

    pub(super) fn goal_chunks(&self) -> Option<&Chunks> {
        if let Goal::Chunks(chunks) = &self.goal { Some(chunks) } else { None }
    }

    /// The memory that each byte which is read takes, and each byte of a block.
    pub(super) fn copies(&self) -> [usize; 2] {
        let of_source = self.source_chunks().map(|chunks| chunks.copies).max().unwrap_or(0);
        let of_goal = self.goal_chunks().map_or(0, |chunks| chunks.copies);
        [1 + of_source, usize::from(!self.is_plain) + of_goal]
    }
}

/// The threads of a pass. Each *lane* takes one block at a time from its reading to its writing, so
/// one lane computes while another waits for the disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Crew {
    pub(crate) lanes: usize,
    /// The threads that share the chunks and the copy of one block.
    pub(crate) threads: usize,
    /// The sizes that the two buffers of each thread reach.
    pub(super) buffer_bytes: [usize; 2],
    /// What else all the threads take from the budget.
    other_bytes: usize,
}

impl Crew {
    /// Crews to try, from the fastest to the one that leaves most memory to a block.
    pub(super) fn choices(leg: &Leg, limits: &Limits) -> [Self; 4] {
        let all = || leg.source_chunks().chain(leg.goal_chunks());
        let buffer_bytes = [0, 1].map(|at| all().map(|it| it.buffer_bytes[at]).max().unwrap_or(0));
        let decoder = leg.source_chunks().map(|chunks| chunks.context_bytes).max().unwrap_or(0);
        let encoder = leg.goal_chunks().map_or(0, |chunks| chunks.context_bytes);
        let crew = |lanes: usize, threads: usize| {
            let each = decoder.saturating_add(encoder).saturating_add(leg.rates.thread_bytes);
            let all = each.saturating_mul(lanes * threads);
            let other_bytes = all.saturating_sub(leg.rates.allowance);
            Self { lanes, threads, buffer_bytes, other_bytes }
        };
        let has_chunks = all().next().is_some();
        let share = limits.memory / if has_chunks { 2 } else { 8 };
        let fits = |&count: &usize| crew(1, count).bytes() <= share;
        let count = (2..=limits.threads).take_while(fits).last().unwrap_or(1);
        let is_serial = matches!(leg.goal, Goal::Stream) || all().any(|chunks| chunks.is_serial);
        let in_lanes =
            |lanes: usize| if is_serial { crew(1, count) } else { crew(lanes, count / lanes) };
        let two = count.min(2);
        [in_lanes(if has_chunks { count } else { two }), in_lanes(two), crew(1, count), crew(1, 1)]
    }

    /// All that the threads take from the budget.
    pub(super) fn bytes(&self) -> usize {
        let each = self.buffer_bytes[0].saturating_add(self.buffer_bytes[1]);
        each.saturating_mul(self.lanes * self.threads).saturating_add(self.other_bytes)
    }
}
