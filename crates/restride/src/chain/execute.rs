//! Carrying out a program on buffers, tile by tile.

#![allow(unsafe_code)]

use super::along::Map;
use super::gather::{Gather, Steps};
use super::graph::{Kind, Node};
use super::program::{Action, Origin, Program, Step, Target, Walk};
use super::request::{FROM, Lists, Loop, PART, Point, for_each_point};
use super::rows::{Streamer, Tables, convert_row};
use crate::allocate::reserve;
use crate::error::Result;
use crate::item::Chunks;
use crate::kernel::{LINE, Line};
use crate::layout::PerAxis;
use crate::run::Workspace;

/// A tile's source is fetched about this many lines of the result before it is needed.
const AHEAD_LINES: usize = 256;

/// The addresses of position 0 of the buffers of one run.
#[derive(Clone, Copy)]
pub(super) struct Buffers<'a> {
    pub sources: &'a [*const u8],
    pub destination: *mut u8,
}

// SAFETY: they are only addresses. Whoever runs a program on them vouches for the memory.
unsafe impl Send for Buffers<'_> {}
// SAFETY: as above.
unsafe impl Sync for Buffers<'_> {}

/// What one thread needs to run programs. All their bytes are written once it is dropped.
pub(super) struct Executor<'a> {
    nodes: &'a [Node],
    buffers: Buffers<'a>,
    /// Only a result that is streamed has one.
    streamer: Option<Box<Streamer>>,
    scratch: Vec<Line>,
    workspace: Workspace,
}

/// Counts through the tiles of a program.
struct Tiles<'a> {
    /// The fastest first.
    loops: &'a [Loop],
    /// The first round that the present tile takes of each loop, by its id.
    firsts: PerAxis<usize>,
    /// The same for the fastest loop alone.
    first: usize,
    /// The place of the slowest loop that moved to reach this tile. At first all of them have.
    moved: usize,
}

impl<'a> Tiles<'a> {
    fn new(program: &'a Program) -> Self {
        let firsts = PerAxis::from_elem(0, program.tile_shape.len());
        Self { loops: &program.tiled, firsts, first: 0, moved: usize::MAX }
    }

    /// Goes to the next tile, and says whether there is one.
    #[inline]
    fn advance(&mut self) -> bool {
        let firsts = &mut self.firsts[..];
        let moved = self.loops.iter().position(|along| {
            let (first, last) = (&mut firsts[id_of(along)], along.rounds() - along.len);
            *first = if *first < last { last.min(*first + along.len) } else { 0 };
            *first > 0
        });
        let Some(moved) = moved else { return false };
        (self.first, self.moved) = (firsts[id_of(&self.loops[0])], moved);
        true
    }
}

#[inline]
fn id_of(along: &Loop) -> usize {
    along.tiled.map_or(0, |tiled| tiled.id)
}

/// A walk during one run of its program.
struct Cursor<'a> {
    walk: &'a Walk,
    from: Place<'a>,
    /// Where the walk starts, leaving out the fastest tiled loop, and the address read there.
    corner: (Point, *const u8),
    /// What that loop adds to the two addresses, unless it has a list.
    steps: Option<(isize, isize)>,
}

impl<'a> Cursor<'a> {
    fn new(walk: &'a Walk, from: Place<'a>) -> Self {
        let fastest = walk.tiled.first().unwrap_or(&Loop::ONCE);
        let steps = (!fastest.is_listed()).then_some((fastest.steps[FROM], fastest.to));
        Self { walk, from, corner: (walk.start, std::ptr::null()), steps }
    }

    /// Follows `tiles` after some loop other than the fastest has moved.
    fn turn(&mut self, tiles: &Tiles<'_>, picks: &[isize]) {
        let slower = self.walk.tiled.iter().zip(tiles.loops).skip(1);
        let corner = slower.fold(self.walk.start, |at, (by, along)| {
            at.after(by, tiles.firsts[id_of(along)], Lists::of(picks))
        });
        self.corner = (corner, self.from.at(&corner));
    }

    #[inline]
    fn start(&self, tiles: &Tiles<'_>, picks: &[isize]) -> Point {
        let fastest = self.walk.tiled.first().unwrap_or(&Loop::ONCE);
        self.corner.0.after(fastest, tiles.first, Lists::of(picks))
    }

    /// The address read and the offset written, if the walk is one point that is quick to find.
    #[inline]
    fn only_point(&self, tiles: &Tiles<'_>) -> Option<(*const u8, isize)> {
        let ((from, to), first) =
            (self.steps.filter(|_| self.walk.loops.is_empty())?, tiles.first as isize);
        Some((self.corner.1.wrapping_offset(first * from), self.corner.0.to + first * to))
    }
}

/// A step during one run of its program.
struct Bound<'a> {
    step: &'a Step,
    cursor: Cursor<'a>,
    to: *mut u8,
    tables: Tables,
    /// The addresses that an interleave reads, and the part of the first if they can be used again.
    addresses: (Vec<*const u8>, Option<isize>),
}

impl<'a> Executor<'a> {
    /// If it `streams`, the CPU has a back end on which an outlet exists.
    pub fn new(nodes: &'a [Node], buffers: Buffers<'a>, streams: bool) -> Self {
        let streamer = streams.then(|| Box::new(Streamer::new()));
        Self { nodes, buffers, streamer, scratch: Vec::new(), workspace: Workspace::new() }
    }

    /// # Safety
    ///
    /// The program was compiled from these nodes, to stream only if the executor does. The buffers
    /// hold the items of their layouts, as [`ChainPlan::run_raw`](super::ChainPlan::run_raw) asks,
    /// and the destination shares no byte with a source. Nothing else touches the program's items
    /// of it while the executor lives.
    pub unsafe fn run(&mut self, program: &Program) -> Result<()> {
        let lines = program.scratch_bytes / LINE;
        if self.scratch.capacity() < lines {
            self.scratch = reserve("copy", lines)?;
        }
        if self.streamer.is_some() {
            // The outlet reads past the ends of a stage.
            self.scratch.resize(lines, Line::ZERO);
        }
        let (scratch, picks) = (self.scratch.as_mut_ptr().cast::<u8>(), &program.picks[..]);
        let (nodes, buffers) = (self.nodes, self.buffers);
        let cursor = |walk, from| Cursor::new(walk, Place::new(nodes, buffers, from, scratch));
        let steps = program.steps.iter().rev().map(|step @ Step { from, to, walk, .. }| {
            let to = if *to == Target::Scratch { scratch } else { buffers.destination };
            let (tables, addresses) = Default::default();
            Bound { step, cursor: cursor(walk, *from), to, tables, addresses }
        });
        let mut steps: Vec<_> = steps.collect();
        let reads = program.reads.iter().map(|read| cursor(&read.walk, Origin::Source(read.node)));
        let mut reads: Vec<_> = reads.collect();
        let (mut tiles, mut later) = (Tiles::new(program), Tiles::new(program));
        let ahead = (AHEAD_LINES / program.tile_lines).clamp(2, 4);
        let mut fetches = !reads.is_empty() && (0..ahead).all(|_| later.advance());
        later.moved = usize::MAX;
        let mut chunks = Chunks::new();
        loop {
            if let Some(Streamer { outlet, .. }) = self.streamer.as_deref_mut() {
                if tiles.moved >= program.sweep {
                    outlet.start_sweep();
                }
                if fetches {
                    outlet.fetch_soon(program.tile_lines, |all| {
                        list_lines(program, &mut reads, &later, all)
                    });
                    fetches = later.advance();
                }
            }
            for bound in &mut steps {
                if tiles.moved > 0 {
                    bound.cursor.turn(&tiles, picks);
                }
                // SAFETY: the scratch memory has room for the stages, and in this order each of
                // those is written before it is read.
                unsafe { self.run_step(bound, &tiles, picks, &mut chunks)? };
            }
            if tiles.moved == usize::MAX {
                // A stage keeps its constants from tile to tile.
                steps.retain(|Bound { step, .. }| {
                    !matches!((step.from, step.to), (Origin::Constant(_), Target::Scratch))
                });
            }
            if !tiles.advance() {
                return Ok(());
            }
        }
    }

    /// # Safety
    ///
    /// As [`run`](Self::run), for a step of the present tile. Any stage that it reads has been
    /// written.
    #[inline(always)]
    unsafe fn run_step(
        &mut self,
        bound: &mut Bound<'_>,
        tiles: &Tiles<'_>,
        picks: &[isize],
        chunks: &mut Chunks,
    ) -> Result<()> {
        // SAFETY: as in `run_walk`. A stage has a spare line at each end, and tiles that overlap
        // agree on the items that they share.
        unsafe {
            match (&bound.step.action, bound.cursor.only_point(tiles), &mut self.streamer) {
                (Action::Copy(pass), Some((from, to)), _) => {
                    pass.run(from, bound.to.wrapping_offset(to), &mut self.workspace)
                }
                (Action::Stream { rows, bytes }, Some((from, to)), Some(streamer)) => {
                    streamer.outlet.write::<true>(
                        (from, *bytes),
                        bound.to.wrapping_offset(to),
                        rows,
                    );
                    Ok(())
                }
                _ => self.run_walk(bound, tiles, picks, chunks),
            }
        }
    }

    /// # Safety
    ///
    /// As [`run_step`](Self::run_step).
    #[inline(never)]
    unsafe fn run_walk(
        &mut self,
        bound: &mut Bound<'_>,
        tiles: &Tiles<'_>,
        picks: &[isize],
        chunks: &mut Chunks,
    ) -> Result<()> {
        let Bound { step, cursor, to, tables, addresses: (addresses, part) } = bound;
        let (from, start, lists) =
            (&cursor.from, cursor.start(tiles, picks), Lists { picks, firsts: &tiles.firsts });
        let (loops, to) = (&step.walk.loops[..], |point: &Point| to.wrapping_offset(point.to));
        let (workspace, mut outcome) = (&mut self.workspace, Ok(()));
        // A piece only ever asks a node for items that it has, and the lists of picks were checked
        // as they were read. So each action reads items of the buffers or of one stage, and writes
        // items of the tile or of another stage.
        match &step.action {
            Action::Copy(pass) => for_each_point(start, loops, lists, &mut |point| {
                // SAFETY: see above.
                if let Err(error) = unsafe { pass.run(from.at(point), to(point), workspace) } {
                    outcome = Err(error);
                }
            }),
            Action::Interleave { along, pass } => {
                for_each_point(start, loops, lists, &mut |point| {
                    if *part != Some(point.lanes[PART]) {
                        let mut first = *point;
                        first.lanes[FROM] = 0;
                        addresses.clear();
                        from.for_each_round(&first, along, lists, |address| {
                            addresses.push(address)
                        });
                        *part = along.picks.is_none().then_some(point.lanes[PART]);
                    }
                    // SAFETY: see above.
                    let ran =
                        unsafe { pass.run(addresses, point.lanes[FROM], to(point), workspace) };
                    if let Err(error) = ran {
                        outcome = Err(error);
                    }
                })
            }
            Action::Gather { along, across, unit } => {
                let steps = |along: &Loop| Steps { from: along.steps[FROM], to: along.to };
                let gather = Gather {
                    picks: lists.picks_of(along).expect("a gather has picks"),
                    along: steps(along),
                    rows: across.len,
                    across: steps(across),
                    unit: *unit,
                };
                // SAFETY: see above.
                for_each_point(start, loops, lists, &mut |at| unsafe {
                    gather.run(from.at(at), to(at))
                });
            }
            Action::Convert(row) => {
                let Kind::Convert { conversion, .. } = &self.nodes[row.node].kind else {
                    unreachable!("a row names only a node that converts");
                };
                let mut staged = from.at(&start);
                let mut streamer = self.streamer.as_deref_mut().filter(|_| row.streams);
                for_each_point(start, loops, lists, &mut |point| {
                    let ends = (
                        if step.from == Origin::Scratch { staged } else { from.at(point) },
                        to(point),
                    );
                    staged = staged.wrapping_add(row.items * row.from_size);
                    // SAFETY: see above. The tables are this step's own.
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
            Action::StreamRow(bytes) => {
                let streamer =
                    self.streamer.as_mut().expect("only an executor that streams gets this");
                for_each_point(start, loops, lists, &mut |point| {
                    // SAFETY: see above. The row has several lines, and tiles that overlap agree.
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

/// Adds the lines of the sources that the present one of `tiles` reads.
#[inline]
fn list_lines(
    program: &Program,
    cursors: &mut [Cursor<'_>],
    tiles: &Tiles<'_>,
    all: &mut Vec<*const u8>,
) {
    let picks = &program.picks[..];
    for (cursor, read) in cursors.iter_mut().zip(&program.reads) {
        if tiles.moved > 0 {
            cursor.turn(tiles, picks);
        }
        let mut add = |origin: *const u8| match read.lines[..] {
            [line] => all.push(origin.wrapping_offset(line)),
            ref lines => all.extend(lines.iter().map(|&line| origin.wrapping_offset(line))),
        };
        if let Some((origin, _)) = cursor.only_point(tiles) {
            add(origin);
            continue;
        }
        let lists = Lists { picks, firsts: &tiles.firsts };
        let (inner, outer) = read.walk.loops.split_first().unwrap_or((&Loop::ONCE, &[]));
        for_each_point(cursor.start(tiles, picks), outer, lists, &mut |point| {
            cursor.from.for_each_round(point, inner, lists, &mut add);
        });
    }
}

/// The memory that an [`Origin`] means.
enum Place<'a> {
    One(*const u8),
    Parts { starts: &'a [(usize, isize)], sources: &'a [*const u8] },
}

impl<'a> Place<'a> {
    #[inline]
    fn new(nodes: &'a [Node], buffers: Buffers<'a>, of: Origin, scratch: *const u8) -> Self {
        let (Origin::Source(node) | Origin::Constant(node)) = of else { return Self::One(scratch) };
        match &nodes[node].kind {
            Kind::Source(source) => match source.starts[..] {
                [(buffer, base)] => Self::One(buffers.sources[buffer].wrapping_offset(base)),
                _ => Self::Parts { starts: &source.starts, sources: buffers.sources },
            },
            Kind::Along { map: Map::Constant { value, .. }, .. } => Self::One(value.as_ptr()),
            _ => unreachable!("no other node has bytes"),
        }
    }

    #[inline]
    fn origin(&self, part: isize) -> *const u8 {
        match *self {
            Self::One(origin) => origin,
            Self::Parts { starts, sources } => {
                let (buffer, base) = starts[part as usize];
                sources[buffer].wrapping_offset(base)
            }
        }
    }

    #[inline]
    fn at(&self, point: &Point) -> *const u8 {
        self.origin(point.lanes[PART]).wrapping_offset(point.lanes[FROM])
    }

    /// Visits the address of each round of a loop.
    #[inline]
    fn for_each_round(
        &self,
        start: &Point,
        along: &Loop,
        lists: Lists<'_>,
        mut visit: impl FnMut(*const u8),
    ) {
        let picks = lists.picks_of(along);
        for nth in 0..along.len {
            let multiple = picks.map_or(nth as isize, |picks| picks[nth]);
            let lane = |lane: usize| start.lanes[lane] + multiple * along.steps[lane];
            visit(self.origin(lane(PART)).wrapping_offset(lane(FROM)));
        }
    }
}
