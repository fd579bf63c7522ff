//! Carrying out a program on buffers, tile by tile.
//!
//! A program was *checked* when it was compiled: from every point of its walks, in every tile, each
//! step reads only bytes of a source node, a constant or a stage, and writes only bytes of a
//! destination or a stage. A step never writes the stage that it reads.

use super::cursor::{Buffers, Cursor, Place, Tiles};
use super::memory::{CopyMemory, ProgramMemory, StepState};
use super::rows::{Streamer, convert_bands, convert_row};
use crate::error::Result;
use crate::item::{Chunks, Factors};
use crate::kernel::{self, Address, Backend, Gather, prefetch};
use crate::plan::{Action, Bytes, Move, Origin, Program, Step, Target, Work};
use crate::trace::{
    Conversion, FROM, Kind, Lists, Loop, Node, NodeId, PART, Point, for_each_point,
};

/// A tile's source is fetched about this many lines of the result before it is needed.
const AHEAD_LINES: usize = 256;

/// How the result is written. For all but the first, the CPU has a back end on which an outlet exists.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stores {
    Cached,
    Streamed,
    /// Through an outlet, to memory that has never been written.
    Untouched,
}

/// Runs programs on one thread. All their bytes are written once it is dropped.
pub(super) struct Executor<'a> {
    pub nodes: &'a [Node],
    pub buffers: Buffers<'a>,
    pub stores: Stores,
    /// The CPU has it.
    pub backend: Backend,
    pub memory: &'a mut ProgramMemory,
    /// For the copies among the steps.
    pub copies: &'a mut CopyMemory,
}

impl Executor<'_> {
    /// # Safety
    ///
    /// The program was compiled from these nodes, to stream only if the executor does. The buffers
    /// hold the items of their layouts, as [`Plan::run_raw`](crate::Plan::run_raw) asks,
    /// and the destination shares no byte with a source. Nothing else touches the program's items
    /// of it while the executor lives.
    #[inline]
    pub unsafe fn run(&mut self, program: &Program) -> Result<()> {
        // SAFETY: the conditions are the same.
        let Some(moves) = &program.moves else { return unsafe { self.run_tiles(program) } };
        let (scratch, chunks) = (self.memory.fit_stages(program)?, &mut Chunks::new());
        for Move { from, to, work } in moves {
            let origin = match &from.0 {
                Bytes::Scratch => scratch.cast_const(),
                Bytes::Buffer(buffer) => self.buffers.sources[*buffer],
                Bytes::Constant(value) => value.as_ptr(),
            };
            let (from, to) =
                (origin.wrapping_offset(from.1), self.buffers.target(to.0, to.1, scratch));
            // SAFETY: this is a point of a step's walk, which the check covers. In this order each
            // stage is written before it is read.
            unsafe {
                match work {
                    Work::Copy(pass) => pass.run(from, to, self.copies)?,
                    Work::Convert(converter, items, [scale, bias]) => {
                        let factors =
                            Factors { scale: scale.as_ptr(), bias: bias.as_ptr(), vary: false };
                        converter.run(from, to, *items, factors, chunks);
                    }
                }
            }
        }
        Ok(())
    }

    /// # Safety
    ///
    /// As [`run`](Self::run).
    #[inline(never)]
    unsafe fn run_tiles(&mut self, program: &Program) -> Result<()> {
        self.memory.fit(program)?;
        let ProgramMemory {
            scratch, steps, reads, firsts: [firsts, later_firsts], streamer, ..
        } = &mut *self.memory;
        let mut run = Run {
            nodes: self.nodes,
            buffers: self.buffers,
            picks: &program.picks,
            scratch: scratch.as_mut_ptr().cast(),
            streamer: (self.stores != Stores::Cached).then(|| {
                let streamer = &mut **streamer.get_or_insert_default();
                streamer.outlet.start(self.backend, self.stores == Stores::Untouched);
                streamer
            }),
            copies: self.copies,
            backend: self.backend,
            chunks: &mut Chunks::new(),
        };
        let mut tiles = Tiles::new(program, firsts);
        let mut later = (!program.reads.is_empty()).then(|| Tiles::new(program, later_firsts));
        if let Some(ahead) = &mut later {
            let count = (AHEAD_LINES / program.tile_lines).clamp(2, 4);
            match (0..count).all(|_| ahead.advance()) {
                true => ahead.moved = usize::MAX,
                false => later = None,
            }
        }
        loop {
            if let Some(Streamer { outlet, .. }) = run.streamer.as_deref_mut()
                && tiles.moved >= program.sweep
            {
                outlet.start_sweep();
            }
            if let Some(ahead) = &mut later {
                let sources = (self.nodes, self.buffers);
                match run.streamer.as_deref_mut() {
                    Some(Streamer { outlet, .. }) => outlet.fetch_soon(program.tile_lines, |all| {
                        each_read(program, sources, reads, ahead, |origin, lines| {
                            list_lines(origin, lines, all)
                        })
                    }),
                    None => each_read(program, sources, reads, ahead, |origin, lines| {
                        lines.iter().for_each(|&line| prefetch(origin.wrapping_offset(line)))
                    }),
                }
                if !ahead.advance() {
                    later = None;
                }
            }
            for (step, state) in program.steps.iter().zip(steps.iter_mut()).rev() {
                if tiles.moved == usize::MAX {
                    state.tables.forget();
                    state.first_part = None;
                } else if matches!((step.from, step.to), (Origin::Constant(_), Target::Scratch)) {
                    // A stage keeps its constants from tile to tile.
                    continue;
                }
                if tiles.moved > 0 {
                    state.cursor.turn(&step.walk, &run.place(step.from), &tiles, run.picks);
                }
                // SAFETY: the scratch memory has room for the stages, and in this order each of
                // those is written before it is read.
                unsafe { run.step(step, state, &tiles)? };
            }
            if !tiles.advance() {
                return Ok(());
            }
        }
    }
}

impl Drop for Executor<'_> {
    #[inline]
    fn drop(&mut self) {
        if let (Stores::Streamed | Stores::Untouched, Some(streamer)) =
            (self.stores, &mut self.memory.streamer)
        {
            // SAFETY: each run was promised its items of the destination while the executor lives.
            unsafe { streamer.outlet.finish() };
        }
    }
}

/// What all the steps of a program share during one run.
struct Run<'a> {
    nodes: &'a [Node],
    buffers: Buffers<'a>,
    picks: &'a [isize],
    scratch: *mut u8,
    backend: Backend,
    /// Only a result that is streamed has one.
    streamer: Option<&'a mut Streamer>,
    copies: &'a mut CopyMemory,
    chunks: &'a mut Chunks,
}

impl<'a> Run<'a> {
    #[inline]
    fn place(&self, origin: Origin) -> Place<'a> {
        Place::new(self.nodes, self.buffers, origin, self.scratch)
    }

    /// # Safety
    ///
    /// As [`Executor::run`], for a step of the present tile, with its own state. Any stage that it
    /// reads has been written.
    #[inline(always)]
    unsafe fn step(&mut self, step: &Step, state: &mut StepState, tiles: &Tiles<'_>) -> Result<()> {
        let point = state
            .cursor
            .only_point(tiles)
            .map(|(from, to)| (from, self.buffers.target(step.to, to, self.scratch)));
        // SAFETY: the point is the walk's only one, so the check covers what is done there. A stage
        // has a spare line at each end, and tiles that overlap agree on the items that they share.
        unsafe {
            match (&step.action, point, &mut self.streamer) {
                (Action::Copy(pass), Some((from, to)), _) => pass.run(from, to, self.copies),
                (Action::Border(border), Some((from, to)), _) => {
                    border.run(Address::of(from), Address::of(to));
                    Ok(())
                }
                (Action::Stream { rows, bytes }, Some((from, to)), Some(streamer)) => {
                    streamer.outlet.write::<true>((from, *bytes), to, rows);
                    Ok(())
                }
                _ => self.walk(step, state, tiles),
            }
        }
    }

    /// Does the step's action at each point of its walk.
    ///
    /// # Safety
    ///
    /// As [`step`](Self::step).
    #[inline(never)]
    unsafe fn walk(&mut self, step: &Step, state: &mut StepState, tiles: &Tiles<'_>) -> Result<()> {
        let StepState { cursor, tables, addresses, first_part } = state;
        let (from, start) = (self.place(step.from), cursor.start(&step.walk, tiles, self.picks));
        let (loops, lists) =
            (&step.walk.loops[..], Lists { picks: self.picks, firsts: tiles.firsts });
        let (buffers, scratch) = (self.buffers, self.scratch);
        let to = |point: &Point| buffers.target(step.to, point.to, scratch);
        let (copies, chunks, mut outcome) = (&mut *self.copies, &mut *self.chunks, Ok(()));
        let mut note = |ran: Result<()>| ran.unwrap_or_else(|error| outcome = Err(error));
        match &step.action {
            Action::Copy(pass) => for_each_point(start, loops, lists, &mut |point| {
                // SAFETY: the check covers the span of the copy on each side, from this point.
                note(unsafe { pass.run(from.at(point), to(point), copies) });
            }),
            Action::Interleave { along, pass } => {
                for_each_point(start, loops, lists, &mut |point| {
                    if *first_part != Some(point.slots[PART]) {
                        let mut first = *point;
                        first.slots[FROM] = 0;
                        addresses.clear();
                        from.for_each_round(&first, along, lists, |address| {
                            addresses.push(Address::of(address))
                        });
                        *first_part = along.picks.is_none().then_some(point.slots[PART]);
                    }
                    let channel = |nth: usize| addresses[nth] + point.slots[FROM];
                    // SAFETY: each channel is one round of `along` from this point. The check
                    // covers its span in every round, and the span of the whole in the target.
                    note(unsafe { pass.run(Address::of(to(point)), channel, copies) });
                })
            }
            Action::Split { along, pass } => for_each_point(start, loops, lists, &mut |point| {
                let channel = |nth: usize| {
                    Address::of(buffers.destination(point.to + nth as isize * along.to))
                };
                // SAFETY: each channel is one round of `along`, in a destination of its own. The
                // check covers its span there, and the span of the whole in the source.
                note(unsafe { pass.run(Address::of(from.at(point)), channel, copies) });
            }),
            Action::Gather { along, across, unit } => {
                let picks = lists.picks_of(along).expect("a gather has picks");
                let [along, across] = [along, across].map(|it| kernel::Loop {
                    len: it.len,
                    source: it.steps[FROM],
                    destination: it.to,
                });
                for_each_point(start, loops, lists, &mut |point| {
                    let (from, to) = (Address::of(from.at(point)), Address::of(to(point)));
                    // SAFETY: the check covers both loops from this point, up to the highest pick.
                    // The picks are the program's own copy, so they cannot have changed since.
                    unsafe {
                        Gather { picks, along, across, unit: *unit, from, to }.run_on(self.backend)
                    }
                });
            }
            Action::Border(border) => for_each_point(start, loops, lists, &mut |point| {
                // SAFETY: the check covers the row on each side. Its register is the back end's.
                unsafe { border.run(Address::of(from.at(point)), Address::of(to(point))) };
            }),
            Action::Convert(row) => {
                let conversion = conversion_of(self.nodes, row.node);
                let mut staged = from.at(&start);
                let mut streamer = self.streamer.as_deref_mut().filter(|_| row.streams);
                for_each_point(start, loops, lists, &mut |point| {
                    let ends = (
                        if step.from == Origin::Scratch { staged } else { from.at(point) },
                        to(point),
                    );
                    staged = staged.wrapping_add(row.items * row.from_size);
                    // SAFETY: the check covers the row at this point, or in a stage all the rows in
                    // turn, and the factors that it takes. The tables are this step's own.
                    unsafe {
                        convert_row(
                            (row, conversion),
                            ends,
                            (point, lists),
                            (tables, chunks),
                            streamer.as_deref_mut(),
                        )
                    };
                });
            }
            Action::ConvertBands { node, nest, bands } => {
                let conversion = conversion_of(self.nodes, *node);
                for_each_point(start, loops, lists, &mut |point| {
                    let from = Address::of(from.at(point)) + nest.source_start;
                    let firsts = (from, Address::of(to(point)) + nest.destination_start);
                    let memory = (&mut copies.scratch, &mut *chunks);
                    // SAFETY: the check covers the nest's span on each side, and the point's factors.
                    note(unsafe { convert_bands((bands, conversion), firsts, point, memory) });
                });
            }
            Action::StreamRow(bytes) => {
                let streamer =
                    self.streamer.as_deref_mut().expect("only an executor that streams gets this");
                for_each_point(start, loops, lists, &mut |point| {
                    // SAFETY: the check covers the row at this point, and nothing beside it is
                    // loaded. Tiles that overlap agree on the items that they share.
                    unsafe {
                        streamer.outlet.write::<false>((from.at(point), *bytes), to(point), &[0])
                    };
                });
            }
            Action::Stream { .. } => {
                unreachable!("a stage is streamed from one point, by an outlet")
            }
        }
        outcome
    }
}

#[inline]
fn conversion_of(nodes: &[Node], node: NodeId) -> &Conversion {
    let Kind::Convert { conversion, .. } = &nodes[node].kind else {
        unreachable!("a step names only a node that converts");
    };
    conversion
}

#[inline(always)]
fn list_lines(origin: *const u8, lines: &[isize], all: &mut Vec<isize>) {
    let address = |line: &isize| origin.wrapping_offset(*line).addr() as isize;
    match lines {
        [line] => all.push(address(line)),
        _ => all.extend(lines.iter().map(address)),
    }
}

/// Shows the lines of the sources that the present one of `tiles` reads, as offsets from some origins.
#[inline]
fn each_read(
    program: &Program,
    (nodes, buffers): (&[Node], Buffers<'_>),
    cursors: &mut [Cursor],
    tiles: &Tiles<'_>,
    mut visit: impl FnMut(*const u8, &[isize]),
) {
    let picks = &program.picks[..];
    for (cursor, read) in cursors.iter_mut().zip(&program.reads) {
        let place = || Place::new(nodes, buffers, Origin::Source(read.node), std::ptr::null());
        if tiles.moved > 0 {
            cursor.turn(&read.walk, &place(), tiles, picks);
        }
        let mut add = |origin: *const u8| visit(origin, &read.lines);
        if let Some((origin, _)) = cursor.only_point(tiles) {
            add(origin);
            continue;
        }
        let (from, lists) = (place(), Lists { picks, firsts: tiles.firsts });
        let (inner, outer) = read.walk.loops.split_first().unwrap_or((&Loop::ONCE, &[]));
        for_each_point(cursor.start(&read.walk, tiles, picks), outer, lists, &mut |point| {
            from.for_each_round(point, inner, lists, &mut add);
        });
    }
}
