//! Carrying out a program on buffers, tile by tile.

#![allow(unsafe_code)]

use smallvec::SmallVec;

use super::along::Map;
use super::gather::{Gather, Steps};
use super::graph::{Kind, Node};
use super::outlet::Outlet;
use super::program::{Action, Origin, Program, Step, Target, Walk};
use super::request::{FROM, Lists, Loop, PART, Point, for_each_point};
use super::rows::{Tables, convert_row};
use crate::allocate::reserve;
use crate::error::Result;
use crate::item::Chunks;
use crate::kernel::{LINE, Line};
use crate::layout::PerAxis;
use crate::run::Workspace;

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
    outlet: Option<Box<Outlet>>,
    scratch: Vec<Line>,
    workspace: Workspace,
    ahead: usize,
}

/// Counts through the tiles of a program.
struct Tiles<'a> {
    /// The fastest first.
    loops: &'a [Loop],
    /// The first round that the present tile takes of each loop, by its id.
    firsts: PerAxis<usize>,
    /// The same for the fastest loop alone.
    first: usize,
}

impl<'a> Tiles<'a> {
    fn new(program: &'a Program) -> Self {
        let firsts = PerAxis::from_elem(0, program.tile_shape.len());
        Self { loops: &program.tiled, firsts, first: 0 }
    }

    /// Goes to the next tile, if there is one, and gives the place of the slowest loop that moved.
    #[inline]
    fn advance(&mut self) -> Option<usize> {
        let firsts = &mut self.firsts[..];
        let moved = self.loops.iter().position(|along| {
            let (first, last) = (&mut firsts[id_of(along)], along.rounds() - along.len);
            *first = if *first < last { last.min(*first + along.len) } else { 0 };
            *first > 0
        })?;
        self.first = firsts[id_of(&self.loops[0])];
        Some(moved)
    }

    /// Where a walk starts, leaving out the fastest loop.
    fn corner(&self, walk: &Walk, picks: &[isize]) -> Point {
        let slower = walk.tiled.iter().zip(self.loops).skip(1);
        slower.fold(walk.start, |at, (by, along)| {
            at.after(by, self.firsts[id_of(along)], Lists::of(picks))
        })
    }

    /// Where a walk starts, given its [`corner`](Self::corner).
    #[inline]
    fn start(&self, walk: &Walk, corner: &Point, picks: &[isize]) -> Point {
        walk.tiled.first().map_or(*corner, |by| corner.after(by, self.first, Lists::of(picks)))
    }
}

#[inline]
fn id_of(along: &Loop) -> usize {
    along.tiled.map_or(0, |tiled| tiled.id)
}

/// A step during one run of its program.
struct Bound<'a> {
    step: &'a Step,
    from: Place<'a>,
    to: *mut u8,
    corner: Point,
    tables: Tables,
    /// The addresses that an interleave reads, and the part of the first if they can be used again.
    addresses: (Vec<*const u8>, Option<isize>),
}

impl<'a> Executor<'a> {
    /// If it `streams`, the CPU has a back end on which an [`Outlet`] exists.
    pub fn new(nodes: &'a [Node], buffers: Buffers<'a>, streams: bool) -> Self {
        let outlet = streams.then(|| Box::new(Outlet::new()));
        let ahead = if streams { super::knob("A", 4) } else { 0 };
        Self { nodes, buffers, outlet, scratch: Vec::new(), workspace: Workspace::new(), ahead }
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
        if self.outlet.is_some() {
            // The outlet reads past the ends of a stage.
            self.scratch.resize(lines, Line::ZERO);
        }
        let (scratch, picks) = (self.scratch.as_mut_ptr().cast::<u8>(), &program.picks[..]);
        let (nodes, buffers) = (self.nodes, self.buffers);
        let mut steps = SmallVec::<[Bound<'_>; 4]>::new();
        steps.extend(program.steps.iter().rev().map(|step| Bound {
            step,
            from: Place::new(nodes, buffers, step.from, scratch),
            to: if step.to == Target::Scratch { scratch } else { buffers.destination },
            corner: step.walk.start,
            tables: Tables::default(),
            addresses: (Vec::new(), None),
        }));
        let (mut tiles, mut later) = (Tiles::new(program), Tiles::new(program));
        let mut fetches = self.ahead > 0 && (0..self.ahead).all(|_| later.advance().is_some());
        let (mut moved, mut first_row, mut chunks) = (usize::MAX, 0, Chunks::new());
        loop {
            if fetches {
                self.look_ahead(program, &later);
                fetches = later.advance().is_some();
            }
            let lists = Lists { picks, firsts: &tiles.firsts };
            for bound in &mut steps {
                if moved > 0 {
                    bound.corner = tiles.corner(&bound.step.walk, picks);
                }
                let start = tiles.start(&bound.step.walk, &bound.corner, picks);
                // SAFETY: the scratch memory has room for the stages, and in this order each of
                // those is written before it is read.
                unsafe { self.run_step(bound, start, lists, &mut first_row, &mut chunks)? };
            }
            if moved == usize::MAX {
                // A stage keeps its constants from tile to tile.
                steps.retain(|Bound { step, .. }| {
                    !matches!((step.from, step.to), (Origin::Constant(_), Target::Scratch))
                });
            }
            let Some(slowest) = tiles.advance() else { return Ok(()) };
            moved = slowest;
            if moved >= program.sweep {
                first_row = 0;
            }
        }
    }

    /// Has what the `later` tile reads fetched while the present one is streamed.
    #[inline]
    fn look_ahead(&mut self, program: &Program, later: &Tiles<'_>) {
        let Some(outlet) = &mut self.outlet else { return };
        let lists = Lists { picks: &program.picks, firsts: &later.firsts };
        outlet.ahead.clear();
        for read in &program.reads {
            let place =
                Place::new(self.nodes, self.buffers, Origin::Source(read.node), std::ptr::null());
            let start =
                later.start(&read.walk, &later.corner(&read.walk, lists.picks), lists.picks);
            let (inner, outer) = read.walk.loops.split_first().unwrap_or((&Loop::ONCE, &[]));
            for_each_point(start, outer, lists, &mut |point| {
                place.for_each_round(point, inner, lists, |origin| {
                    outlet
                        .ahead
                        .extend(read.lines.iter().map(|&line| origin.wrapping_offset(line)));
                });
            });
        }
    }

    /// # Safety
    ///
    /// As [`run`](Self::run). `start` and `lists` are those of a tile, and any stage that the step
    /// reads has been written.
    #[inline]
    unsafe fn run_step(
        &mut self,
        bound: &mut Bound<'_>,
        start: Point,
        lists: Lists<'_>,
        first_row: &mut usize,
        chunks: &mut Chunks,
    ) -> Result<()> {
        let Bound { step, from, to, tables, addresses: (addresses, part), .. } = bound;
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
                    if let Err(error) =
                        unsafe { pass.run(addresses, point.lanes[FROM], to(point), workspace) }
                    {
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
                for_each_point(start, loops, lists, &mut |point| {
                    let ends = (
                        if step.from == Origin::Scratch { staged } else { from.at(point) },
                        to(point),
                    );
                    staged = staged.wrapping_add(row.items * row.from_size);
                    // SAFETY: see above. The tables are this step's own.
                    unsafe {
                        convert_row((row, conversion), ends, (point, lists), (tables, chunks))
                    };
                });
            }
            Action::Stream { rows, bytes } => {
                let outlet = self.outlet.as_mut().expect("only an executor that streams gets this");
                // SAFETY: see above. The stage has a spare line at each end, and tiles that overlap
                // agree on the items that they share.
                unsafe { outlet.write((from.at(&start), *bytes), (to(&start), rows), *first_row) };
                *first_row += rows.len();
            }
        }
        outcome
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
