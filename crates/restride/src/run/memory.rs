//! The memory in which one thread runs. A [`Workspace`](crate::Workspace) keeps it from run to run.

use super::cursor::Cursor;
use super::rows::{Streamer, Tables};
use crate::allocate::grow;
use crate::error::Result;
use crate::kernel::{Address, LINE, Line, Scratch};
use crate::plan::{Action, Program};

/// What copies need beside their two sides.
#[derive(Default)]
pub(super) struct CopyMemory {
    pub scratch: Scratch,
    /// The address of each channel's buffer.
    pub origins: Vec<Address>,
}

impl CopyMemory {
    pub const fn new() -> Self {
        Self { scratch: Scratch::new(), origins: Vec::new() }
    }
}

/// What a chain needs beside its copies.
#[derive(Default)]
pub(super) struct ChainMemory {
    pub programs: ProgramMemory,
    /// The addresses of a run's buffers.
    pub sources: Vec<*const u8>,
    pub destinations: Vec<*mut u8>,
}

// SAFETY: a run follows only the addresses that it has put here itself.
unsafe impl Send for ChainMemory {}
// SAFETY: nothing reads it through a shared reference.
unsafe impl Sync for ChainMemory {}

/// What a step remembers from tile to tile.
#[derive(Default)]
pub(super) struct StepState {
    pub cursor: Cursor,
    pub tables: Tables,
    /// The addresses that an interleave reads.
    pub addresses: Vec<Address>,
    /// The part that the first of those is in, if they can be used again.
    pub first_part: Option<isize>,
}

/// Its lists only ever grow, so it goes on suiting every program that it was prepared for.
#[derive(Default)]
pub(super) struct ProgramMemory {
    /// Holds the stages.
    pub scratch: Vec<Line>,
    pub steps: Vec<StepState>,
    pub reads: Vec<Cursor>,
    /// The counters of the present tile, and of the one that is being fetched.
    pub firsts: [Vec<usize>; 2],
    pub streamer: Option<Box<Streamer>>,
    /// Whether it was promised to runs that make no system call.
    pub is_real_time: bool,
}

impl ProgramMemory {
    /// Gives each of the program's steps and stages its place.
    #[inline]
    pub fn fit(&mut self, program: &Program) -> Result<()> {
        if self.steps.len() < program.steps.len() {
            self.steps.resize_with(program.steps.len(), StepState::default);
        }
        grow(&mut self.reads, program.reads.len(), Cursor::default())?;
        self.firsts.iter_mut().try_for_each(|it| grow(it, program.tile_shape.len(), 0))?;
        self.fit_stages(program).map(drop)
    }

    /// Makes room for the stages alone, and gives its address.
    #[inline]
    pub fn fit_stages(&mut self, program: &Program) -> Result<*mut u8> {
        grow(&mut self.scratch, program.scratch_bytes / LINE, Line::ZERO)?;
        Ok(self.scratch.as_mut_ptr().cast())
    }

    /// Also grows what the steps would grow as they ran, so that the program allocates nothing.
    pub fn prepare(
        &mut self,
        program: &Program,
        streams: bool,
        rest: &mut CopyMemory,
    ) -> Result<()> {
        self.is_real_time = true;
        self.fit(program)?;
        for (step, state) in program.steps.iter().zip(&mut self.steps) {
            match &step.action {
                Action::Copy(pass) => pass.prepare(rest)?,
                Action::Interleave { along, pass } => {
                    grow(&mut state.addresses, along.len, Address(0))?;
                    pass.prepare(rest)?;
                }
                Action::Split { pass, .. } => pass.prepare(rest)?,
                Action::Convert(row) => state.tables.prepare(row)?,
                Action::ConvertBands { bands, .. } => rest.scratch.prepare_bands(bands)?,
                Action::Gather { .. }
                | Action::Border(_)
                | Action::Stream { .. }
                | Action::StreamRow(_) => {}
            }
        }
        if streams {
            let lines = program.reads.iter().map(|read| {
                read.walk.loops.iter().fold(read.lines.len(), |lines, along| lines * along.len)
            });
            self.streamer.get_or_insert_default().outlet.prepare(lines.sum())?;
        }
        Ok(())
    }
}
