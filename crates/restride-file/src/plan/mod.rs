//! From a chain of operations to passes over files.
//!
//! Each stage of the chain is one layout to be copied to a dense file. That takes one pass, a
//! [`Sweep`] of blocks, unless its transfers would be tiny. A plan holds only shapes and steps, so
//! its size does not depend on the array's.

mod explain;
mod side;
mod slabs;
mod sweep;

use restride::{Layout, NestedLayout, Options};

use crate::error::{Result, ensure};
pub(crate) use side::Side;
use slabs::Slabs;
use sweep::Traffic;
pub(crate) use sweep::{Block, Sweep};

/// What a copying thread may allocate. The first thread's is part of the process's own allowance.
const THREAD_BYTES: usize = 2 << 20;
/// A transfer takes about as long as moving this many more bytes would.
const TRANSFER_COST_BYTES: u64 = 8 << 10;
/// Transfers are tiny if they are shorter than this on average.
const TINY_BYTES: u64 = 4 << 10;
/// Reading through a gap this short is cheaper than a second read.
pub(crate) const MAX_GAP_BYTES: usize = 1 << 10;

/// What a sweep must keep to.
pub(crate) struct Limits {
    /// The size of what its layouts count.
    item_size: usize,
    buffer_bytes: usize,
    max_gap_bytes: usize,
}

/// Why a pass writes a temporary file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Detour {
    Stage,
    TinyTransfers,
    Pipe,
}

/// Reads the source, or the file of the pass before, and fills another.
#[derive(Debug)]
pub(crate) struct Pass {
    pub(crate) sweeps: Vec<Sweep>,
    /// `None` for the last pass, which writes the target.
    pub(crate) detour: Option<Detour>,
}

impl Pass {
    pub(crate) fn reads(&self) -> Traffic {
        self.sweeps.iter().map(|sweep| sweep.traffic(&sweep.source)).sum()
    }

    pub(crate) fn writes(&self) -> Traffic {
        self.sweeps.iter().map(|sweep| sweep.traffic(&sweep.destination)).sum()
    }

    /// The length of the file that it fills.
    pub(crate) fn output_bytes(&self) -> u64 {
        self.writes().bytes
    }

    fn traffic(&self) -> Traffic {
        [self.reads(), self.writes()].into_iter().sum()
    }

    fn has_tiny_transfers(&self) -> bool {
        let Traffic { transfers, bytes } = self.traffic();
        bytes / transfers < TINY_BYTES
    }
}

fn cost(passes: &[Pass]) -> u64 {
    let Traffic { transfers, bytes } = passes.iter().map(Pass::traffic).sum();
    transfers.saturating_mul(TRANSFER_COST_BYTES).saturating_add(bytes)
}

/// All the passes of a conversion.
pub(crate) struct Schedule {
    pub(crate) passes: Vec<Pass>,
    /// For the copies between buffers.
    pub(crate) options: Options,
    limits: Limits,
    /// How many of the layouts' items make one of the array's.
    pieces: usize,
}

impl Schedule {
    pub(crate) fn new(
        item_size: usize,
        memory: u64,
        max_gap_bytes: usize,
        options: Options,
    ) -> Result<Self> {
        ensure!(
            item_size as u64 <= memory,
            Limit,
            "an item of {item_size} bytes is larger than the memory budget of {memory}"
        );
        let memory = memory.min(isize::MAX as u64 / 4) as usize;
        let threads = options.max_threads()?.min(1 + memory / 8 / THREAD_BYTES);
        let buffer_bytes = memory - (threads - 1) * THREAD_BYTES;
        // Items too large for many to fit are moved as rows of bytes, which blocks may cut.
        let (item_size, pieces) =
            if item_size > buffer_bytes / 64 { (1, item_size) } else { (item_size, 1) };
        let limits = Limits { item_size, buffer_bytes, max_gap_bytes };
        Ok(Self { passes: Vec::new(), options: options.threads(threads), limits, pieces })
    }

    /// Adds the passes that write `stage` to a temporary file, for the next stage.
    pub(crate) fn add_stage(&mut self, stage: &NestedLayout) -> Result<()> {
        let passes = self.to_file(&self.parts(stage)?, Some(Detour::Stage))?;
        self.passes.extend(passes);
        Ok(())
    }

    /// Adds the passes that write `stage` to the target.
    pub(crate) fn add_last_stage(&mut self, stage: &NestedLayout, to_pipe: bool) -> Result<()> {
        let source = self.parts(stage)?;
        let passes = if to_pipe { self.to_pipe(&source)? } else { self.to_file(&source, None)? };
        self.passes.extend(passes);
        Ok(())
    }

    fn parts(&self, stage: &NestedLayout) -> Result<Layout> {
        let parts = stage.parts().in_bytes(self.pieces)?;
        let bytes = stage.item_count() as u128 * (self.pieces * self.limits.item_size) as u128;
        ensure!(
            bytes <= isize::MAX as u128,
            Limit,
            "a stage of {bytes} bytes overflows the limit of {}",
            isize::MAX
        );
        if self.pieces == 1 {
            return Ok(parts);
        }
        let shape = [parts.shape(), &[self.pieces]].concat();
        Ok(Layout::new(shape, [parts.steps(), &[1]].concat(), parts.base())?)
    }

    fn to_file(&self, source: &Layout, detour: Option<Detour>) -> Result<Vec<Pass>> {
        let direct = Sweep::new(source.clone(), Layout::c_order(source.shape())?, &self.limits);
        let mut best = vec![Pass { sweeps: vec![direct.clone()], detour }];
        if best[0].has_tiny_transfers() {
            for power in 0..=(self.limits.buffer_bytes / self.limits.item_size).ilog2() {
                let Slabs { first, second, .. } = Slabs::new(&direct, 1 << power, &self.limits)?;
                let first = Pass { sweeps: first, detour: Some(Detour::TinyTransfers) };
                let two = vec![first, Pass { sweeps: second, detour }];
                best = std::cmp::min_by_key(best, two, |passes| cost(passes));
            }
        }
        Ok(best)
    }

    fn to_pipe(&self, source: &Layout) -> Result<Vec<Pass>> {
        let dense = Layout::c_order(source.shape())?;
        let in_order = |source: &Layout| Pass {
            sweeps: vec![Sweep::in_order(source.clone(), dense.clone(), &self.limits)],
            detour: None,
        };
        let direct = vec![in_order(source)];
        if !direct[0].has_tiny_transfers() {
            return Ok(direct);
        }
        let mut indirect = self.to_file(source, Some(Detour::Pipe))?;
        indirect.push(in_order(&dense));
        Ok(std::cmp::min_by_key(direct, indirect, |passes| cost(passes)))
    }
}
