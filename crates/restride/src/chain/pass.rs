//! One pass over the data: the bands of one node, written to one buffer by some threads.

#![allow(unsafe_code)]

use std::mem::swap;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::bands::Bands;
use super::execute::{Buffers, Executor};
use super::graph::{Node, NodeId};
use super::program::{Compiler, Program};
use super::request::{Flow, Halves, MAX_PIECES, Request, Stop};
use crate::error::Result;
use crate::kernel::Backend;
use crate::plan::{Options, streams};
use crate::run::{share_out, thread_count};

/// The programs of so few bands are compiled once, and kept for every run.
const MAX_KEPT_BANDS: usize = 8;
/// Bands may differ in cost, so a thread that finishes early takes another share of them.
const SHARES_PER_THREAD: usize = 8;

pub(super) struct ChainPass {
    pub root: NodeId,
    pub bands: Bands,
    pub streams: bool,
    pub threads: usize,
    /// For the copies of pieces.
    options: Options,
    /// One for each band, or none.
    kept: Vec<Program>,
}

impl ChainPass {
    pub fn new(nodes: &[Node], root: NodeId, bands: Bands, options: Options) -> Self {
        let item_size = nodes.iter().map(|node| node.item_size).max().unwrap_or(0);
        let items = bands.whole().item_count();
        let streams = streams(items * nodes[root].item_size, options);
        let threads = thread_count(items.saturating_mul(item_size), options).min(bands.count());
        let options = options.threads(1).streaming(false);
        Self { root, bands, streams, threads, options, kept: Vec::new() }
    }

    /// Compiles the bands now, if they are few and none is crowded. Says whether it did.
    pub fn keep_programs(&mut self, nodes: &[Node]) -> Result<bool> {
        if self.bands.count() > MAX_KEPT_BANDS || self.threads > 1 {
            return Ok(false);
        }
        let (mut compiler, mut size) = (self.compiler(nodes), 0);
        let compile = |band| {
            let mut program = Program::default();
            compiler.compile(self.root, &self.bands.get(band), &mut program)?;
            size += program.steps.len() + program.picks.len() / 128;
            if size > MAX_PIECES { Err(Stop::Crowded) } else { Ok(program) }
        };
        match (0..self.bands.count()).map(compile).collect::<Flow<_>>() {
            Ok(programs) => self.kept = programs,
            Err(Stop::Failed(error)) => return Err(error),
            Err(Stop::Crowded) => {}
        }
        Ok(!self.kept.is_empty())
    }

    pub fn backend(&self) -> Backend {
        self.options.chosen_backend()
    }

    fn compiler<'a>(&self, nodes: &'a [Node]) -> Compiler<'a> {
        Compiler::new(nodes, self.options, self.streams)
    }

    /// The program of a band that stands for the others, or of part of one.
    pub fn typical_program(&self, nodes: &[Node]) -> Result<Program> {
        let (mut compiler, mut program) = (self.compiler(nodes), Program::default());
        Halves(vec![self.bands.typical()])
            .next(|band| compiler.compile(self.root, band, &mut program))?;
        Ok(program)
    }

    /// # Safety
    ///
    /// These are the nodes that the pass was made from. The buffers hold the items of their
    /// layouts, as [`ChainPlan::run_raw`](super::ChainPlan::run_raw) asks, and the destination
    /// shares no byte with a source.
    pub unsafe fn run(&self, nodes: &[Node], buffers: Buffers<'_>) -> Result<()> {
        let backend = self.streams.then(|| self.backend());
        let executor = || Executor::new(nodes, buffers, backend);
        if !self.kept.is_empty() {
            let mut executor = executor();
            // SAFETY: the programs came from these nodes, and the buffers are as they need.
            return self.kept.iter().try_for_each(|program| unsafe { executor.run(program) });
        }
        let count = self.bands.count();
        let share = if self.threads == 1 {
            count
        } else {
            count.div_ceil(self.threads * SHARES_PER_THREAD)
        };
        let taken = AtomicUsize::new(0);
        let shares = || {
            let next = || Some(taken.fetch_add(share, Ordering::Relaxed)).filter(|&at| at < count);
            std::iter::from_fn(next).map(|start| start..count.min(start + share))
        };
        let mut outcomes = vec![Ok(()); self.threads];
        share_out(&mut outcomes, self.threads, |outcome, _| {
            if outcome.is_ok() {
                // SAFETY: as above. Each band is in one share, which one thread takes.
                *outcome = unsafe { self.run_shares(nodes, executor(), shares()) };
            }
        });
        outcomes.into_iter().collect()
    }

    /// Compiles each band while the one before it waits, so that its source can be fetched early.
    ///
    /// # Safety
    ///
    /// As [`Executor::run`], for these bands.
    unsafe fn run_shares(
        &self,
        nodes: &[Node],
        mut executor: Executor<'_>,
        shares: impl Iterator<Item = Range<usize>>,
    ) -> Result<()> {
        let (mut compiler, mut halves) = (self.compiler(nodes), Halves::default());
        let mut bands = shares.flatten().map(|number| self.bands.get(number));
        let mut compile_next = |program: &mut Program| {
            if halves.0.is_empty() {
                halves.0.extend(bands.next());
            }
            halves.next(|band: &Request| {
                compiler.compile(self.root, band, program)?;
                Ok(band.item_count() * nodes[self.root].item_size)
            })
        };
        let [mut current, mut next] = <[Program; 2]>::default();
        let mut waiting = compile_next(&mut current)?;
        while let Some(bytes) = waiting {
            waiting = compile_next(&mut next)?;
            if waiting.is_some() {
                executor.look_ahead(&next, bytes);
            }
            // SAFETY: the program is that of one of these bands.
            unsafe { executor.run(&current)? };
            swap(&mut current, &mut next);
        }
        Ok(())
    }
}
