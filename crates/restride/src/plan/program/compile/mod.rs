//! From a tiled request to its program.
//!
//! Pieces are copied straight to their place, unless they are to be converted or streamed. Then
//! they first meet in a *stage*: a dense array in a thread's scratch memory, in the cache.

mod border;
mod convert;
mod reads;

use super::check::check_program;
use super::steps::{Action, Origin, Program, Step, Target, Walk};
use super::tiles::Tiling;
use crate::kernel::{self, LINE, Side};
use crate::plan::bounds::Destinations;
use crate::plan::copy::{ChannelPass, CopyPass, Nest};
use crate::plan::options::Options;
use crate::trace::{
    FROM, Flow, Kind, Lists, Loop, Loops, MAX_PIECES, Next, Node, NodeId, PART, Pieces, Point,
    Request, Stop, blank, for_each_point, pull,
};

/// The most bytes that the stages of one tile take together.
const MAX_SCRATCH_BYTES: usize = 256 << 10;
/// A call of a conversion loop costs about as much as converting this many items.
const SHORT_ROW_ITEMS: usize = 48;
/// A row shorter than this has too few whole lines to be worth streaming.
const STREAMED_ROW_BYTES: usize = 2 * LINE;
/// Rows this long are streamed one by one as they are converted, and shorter ones all together.
const LONG_ROW_BYTES: usize = 8 * LINE;

/// A request on its way to becoming steps.
struct Task {
    next: Next,
    /// The node that it asks, or the one that it came out of if it asks for no other.
    node: NodeId,
    to: Target,
    request: Request,
}

impl Task {
    fn asking(node: NodeId, to: Target, request: Request) -> Self {
        Self { next: Next::Node(node), node, to, request }
    }
}

pub(super) struct Compiler<'a> {
    nodes: &'a [Node],
    /// For the copies of pieces.
    options: Options,
    streams: bool,
    /// Whether picked items are fetched early, even if nothing is streamed.
    fetches_picks: bool,
    destinations: Destinations,
    tasks: Vec<Task>,
    pieces: Pieces,
    program: Program,
}

impl<'a> Compiler<'a> {
    pub fn new(
        nodes: &'a [Node],
        destinations: Destinations,
        options: Options,
        (streams, fetches_picks): (bool, bool),
    ) -> Self {
        let (tasks, pieces, program) = Default::default();
        Self { nodes, options, streams, fetches_picks, destinations, tasks, pieces, program }
    }

    /// The program that writes the items of `root` that `tiling` asks for.
    pub fn compile(&mut self, root: NodeId, tiling: &Tiling) -> Flow<Program> {
        let Tiling { request, order, sweep } = tiling;
        self.program = Program {
            tiled: order.iter().map(|&id| request.loops[id]).collect(),
            sweep: *sweep,
            tile_shape: request.loops.iter().rev().map(|along| along.len).collect(),
            tile_lines: (request.item_count() * self.nodes[root].item_size).div_ceil(LINE),
            ..Program::default()
        };
        self.pieces.picks.clear();
        self.tasks.clear();
        self.tasks.push(Task::asking(root, Target::Destination, request.clone()));
        while let Some(task) = self.tasks.pop() {
            self.advance(task)?;
            let is_crowded = self.tasks.len().max(self.program.steps.len()) > MAX_PIECES
                || self.program.scratch_bytes > MAX_SCRATCH_BYTES;
            if is_crowded && request.item_count() > 1 {
                return Err(Stop::Crowded);
            }
        }
        self.program.picks = std::mem::take(&mut self.pieces.picks);
        check_program(&self.program, self.nodes, &self.destinations)?;
        Ok(std::mem::take(&mut self.program))
    }

    /// The start of a new stage in the scratch memory.
    fn allocate(&mut self, bytes: usize) -> usize {
        let start = self.program.scratch_bytes.max(LINE);
        self.program.scratch_bytes = start + bytes.next_multiple_of(LINE) + LINE;
        start
    }

    /// Separates what a request does from tile to tile from what it does within one.
    fn walk(&self, request: &Request, to: Target) -> Walk {
        let from_tile_to_tile = |tiled: &Loop| {
            let along = request.loops.iter().find(|along| along.tiled == tiled.tiled);
            let along = *along.expect("no tiled loop is ever cut or dropped");
            let to = if to == Target::Scratch { 0 } else { along.to };
            // A loop that is still there within the tile finds its own picks.
            let moving = if along.picks.is_some() && along.len > 1 { Loop::ONCE } else { along };
            Loop { len: along.rounds(), to, tiled: None, ..moving }
        };
        Walk {
            start: request.start,
            tiled: self.program.tiled.iter().map(from_tile_to_tile).collect(),
            loops: request.loops.iter().filter(|along| along.len > 1).copied().collect(),
        }
    }

    /// If `request` is to be streamed, makes it write a stage, and adds the step that streams that.
    /// Returns where it now writes.
    fn stream(&mut self, request: &mut Request, to: Target, item_size: usize) -> Target {
        let bytes = row(&request.loops, item_size, |_, _| true).1 * item_size;
        let fits = bytes >= STREAMED_ROW_BYTES && item_size <= MAX_SCRATCH_BYTES / 4;
        if !self.streams || to == Target::Scratch || !fits {
            return to;
        }
        let (mut walk, mut rows) = (self.walk(&blank(request.clone()), to), Vec::new());
        take_row(&mut walk.loops, item_size, |_, _| true);
        for_each_point(Point::default(), &walk.loops, Lists::default(), &mut |at| rows.push(at.to));
        walk.loops.clear();
        request.write_densely(self.allocate(rows.len() * bytes), item_size);
        walk.start.slots[FROM] = request.start.to;
        self.add(Origin::Scratch, to, walk, Action::Stream { rows, bytes });
        Target::Scratch
    }

    fn add(&mut self, from: Origin, to: Target, walk: Walk, action: Action) {
        self.program.steps.push(Step { from, to, walk, action });
    }

    fn advance(&mut self, mut task: Task) -> Flow {
        let (id, node) = (task.node, &self.nodes[task.node]);
        match (task.next, &node.kind) {
            (Next::Constant, _) => return self.copy(Origin::Constant(id), task),
            (Next::Bytes, _) => return self.copy(Origin::Source(id), task),
            (_, Kind::Convert { input, conversion }) => {
                return self.convert(task, *input, conversion);
            }
            _ => {}
        }
        let first = self.tasks.len();
        self.pull(&task)?;
        if self.tasks.len() > first + 1 && self.join_border(&task, first)? {
            return Ok(());
        }
        // Several pieces may share lines, so they meet in one stage that is then streamed. A single
        // piece arranges its own streaming later.
        if self.tasks.len() > first + 1 && self.streams && task.to == Target::Destination {
            self.tasks.truncate(first);
            task.to = self.stream(&mut task.request, task.to, node.item_size);
            self.pull(&task)?;
            if self.join_border(&task, first)? {
                return Ok(());
            }
        }
        let row_bytes =
            |request: &Request| row(&request.loops, node.item_size, |_, _| true).1 * node.item_size;
        let new = &self.tasks[first..];
        if task.to == Target::Destination
            && new.iter().any(|piece| piece.next == Next::Constant)
            && new.iter().all(|piece| row_bytes(&piece.request) < LINE / 2)
            && row_bytes(&task.request) >= 4 * LINE
        {
            // The border is many thin gaps. It is faster to fill the whole tile with the constant
            // first, and write the other pieces over that.
            let mut nth = 0..;
            self.tasks.retain(|it| nth.next() < Some(first) || it.next != Next::Constant);
            let request = blank(task.request);
            self.tasks.insert(first, Task { next: Next::Constant, request, ..task });
        }
        Ok(())
    }

    /// Adds a task for each piece of `task` below the node that it asks.
    fn pull(&mut self, task: &Task) -> Flow {
        pull(&self.nodes[task.node], task.request.clone(), &mut self.pieces, |next, request| {
            let node = if let Next::Node(input) = next { input } else { task.node };
            self.tasks.push(Task { next, node, to: task.to, request });
        })
    }

    /// Adds the step that copies one piece.
    fn copy(&mut self, from: Origin, mut task: Task) -> Flow {
        let size = self.nodes[task.node].item_size;

        if let Origin::Source(node) = from {
            self.note_read(node, &task.request);
        }
        let is_dense = |along: &Loop, items: usize| {
            !along.is_listed() && along.steps[FROM] == (items * size) as isize
        };
        let is_streamed_row = self.streams
            && task.to == Target::Destination
            && matches!(from, Origin::Source(_))
            && row(&task.request.loops, size, is_dense).1 * size >= 2 * LONG_ROW_BYTES;
        if !is_streamed_row {
            task.to = self.stream(&mut task.request, task.to, size);
        }
        let mut walk = self.walk(&task.request, task.to);
        let unit = take_row(&mut walk.loops, size, is_dense) * size;
        if is_streamed_row {
            self.add(from, task.to, walk, Action::StreamRow(unit));
            return Ok(());
        }
        self.add_copy(from, task.to, walk, unit)
    }

    /// Adds the step that moves `unit` bytes at each point of `walk`. A kernel takes over as many of
    /// its loops as it can: those with constant steps, and one that has picks or changes buffers.
    fn add_copy(&mut self, from: Origin, to: Target, mut walk: Walk, unit: usize) -> Flow {
        let (options, destinations) = (self.options, self.destinations);
        let crosses =
            |along: &Loop| to == Target::Destination && destinations.is_crossed_by(along.to);
        let is_regular = |along: &Loop| !along.is_listed() && !crosses(along);
        let regular: Loops = walk.loops.iter().copied().filter(is_regular).collect();
        let nest = || Nest::from_loops(regular.iter().map(plain), unit);
        let units_inside = |place| regular_units(&walk.loops[..place], is_regular);
        let find = |test: &dyn Fn(&Loop) -> bool| walk.loops.iter().position(test);

        let listed = find(&|along| along.is_listed() && !crosses(along));
        let picked =
            find(&|along| along.picks.is_some() && along.steps[PART] == 0 && !crosses(along));
        let crossing = find(&|along| crosses(along) && !along.is_listed());
        let action = if let Some(place) =
            listed.filter(|&at| interleaves(&walk.loops[at], &regular))
        {
            let along = walk.loops.remove(place);
            let pass = ChannelPass::new(nest(), Side::Source, along.len, along.to, options)?;
            Action::Interleave { along, pass }
        } else if let Some(place) = picked.filter(|&at| units_inside(at) < SHORT_ROW_ITEMS) {
            let along = walk.loops.remove(place);
            // A short inner loop would leave most of the work to the walk.
            let is_long = |along: &Loop| is_regular(along) && along.len >= 8;
            let across =
                walk.loops.iter().position(is_long).or(walk.loops.iter().position(is_regular));
            let across = across.map_or(Loop::ONCE, |nth| walk.loops.remove(nth));
            self.add(from, to, walk, Action::Gather { along, across, unit });
            return Ok(());
        } else if let Some(place) = crossing.filter(|&at| shares_lines(&walk.loops[at], &regular)) {
            let along = walk.loops.remove(place);
            let pass =
                ChannelPass::new(nest(), Side::Destination, along.len, along.steps[FROM], options)?;
            Action::Split { along, pass }
        } else {
            Action::Copy(CopyPass::new(nest(), options)?)
        };
        walk.loops.retain(|along| !is_regular(along));
        self.add(from, to, walk, action);
        Ok(())
    }
}

fn regular_units(loops: &[Loop], is_regular: impl Fn(&Loop) -> bool) -> usize {
    loops.iter().filter(|along| is_regular(along)).map(|along| along.len).product()
}

/// Whether the rounds of `along` read the same lines of the source, and have enough to copy.
fn shares_lines(along: &Loop, regular: &[Loop]) -> bool {
    (1..LINE).contains(&along.steps[FROM].unsigned_abs()) && regular_units(regular, |_| true) >= 8
}

/// How many of the innermost loops pass `test` and write one unbroken row, and its items.
fn row(loops: &[Loop], item_size: usize, test: impl Fn(&Loop, usize) -> bool) -> (usize, usize) {
    let mut items = 1;
    let continues = |along: &&Loop| {
        let continues = along.to as usize == items * item_size && test(along, items);
        items *= if continues { along.len } else { 1 };
        continues || along.len == 1
    };
    (loops.iter().take_while(continues).count(), items)
}

/// Removes the loops of the [`row`], and returns its items.
fn take_row(loops: &mut Vec<Loop>, item_size: usize, test: impl Fn(&Loop, usize) -> bool) -> usize {
    let (depth, items) = row(loops, item_size, test);
    loops.drain(..depth);
    items
}

fn plain(along: &Loop) -> kernel::Loop {
    kernel::Loop { len: along.len, source: along.steps[FROM], destination: along.to }
}

/// Whether the rounds of `along` are far apart in the source and share lines of the result, while
/// some other loop reads along the source's lines.
fn interleaves(along: &Loop, regular: &[Loop]) -> bool {
    let are_apart = along.steps[PART] != 0 || along.steps[FROM].unsigned_abs() >= LINE;
    let reads_lines = |other: &Loop| other.len >= 8 && other.steps[FROM].unsigned_abs() < LINE;
    let has_work = regular_units(regular, |_| true) >= 8;
    are_apart
        && (along.to as usize) < 2 * LINE
        && (along.steps[PART] != 0 && has_work || regular.iter().any(reads_lines))
}
