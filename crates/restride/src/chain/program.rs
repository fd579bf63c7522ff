//! From a tiled request to the list of copies and conversions that each of its tiles takes.
//!
//! Pieces are copied straight to their place, unless they are to be converted or streamed. Then
//! they first meet in a *stage*: a dense array in a thread's scratch memory, in the cache.

use super::graph::{Conversion, Kind, Node, NodeId};
use super::pull::{Next, blank, pull, take_apart};
use super::request::{
    DIGIT, FACTORS, FROM, Flow, Lists, Loop, Loops, MAX_PIECES, NUMBER, PART, Pieces, Point,
    Request, Stop, for_each_point,
};
use super::tiles::Tiling;
use crate::kernel::{self, LINE};
use crate::layout::PerAxis;
use crate::plan::{Nest, Options};
use crate::run::{ChannelPass, Pass};

/// The most bytes that the stages of one tile take together.
const MAX_SCRATCH_BYTES: usize = 256 << 10;
/// A call of a conversion loop costs about as much as converting this many items.
const SHORT_ROW_ITEMS: usize = 48;
/// A row shorter than this has too few whole lines to be worth streaming.
const STREAMED_ROW_BYTES: usize = 2 * LINE;
/// Rows this long are streamed one by one as they are converted, and shorter ones all together.
const LONG_ROW_BYTES: usize = 8 * LINE;
/// A piece that reads more lines than this in one tile is not fetched early.
const MAX_FETCHED_LINES: usize = 1024;

/// Where a step reads.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Origin {
    Scratch,
    Source(NodeId),
    /// The constant of this node's border.
    Constant(NodeId),
}

/// Where a step writes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Target {
    Destination,
    Scratch,
}

/// Some points in each tile.
pub(super) struct Walk {
    pub start: Point,
    /// What each tiled loop adds to `start`, in the program's order. These run over all rounds.
    pub tiled: Vec<Loop>,
    /// The loops within a tile.
    pub loops: Vec<Loop>,
}

/// An action, to be done at each point of `walk`.
pub(super) struct Step {
    pub from: Origin,
    pub to: Target,
    pub walk: Walk,
    pub action: Action,
}

pub(super) enum Action {
    Copy(Pass),
    /// A copy that reads from another address in each round of `along`.
    Interleave {
        along: Loop,
        pass: ChannelPass,
    },
    /// Moves `unit` bytes in each round of two loops, of which `along` has picks.
    Gather {
        along: Loop,
        across: Loop,
        unit: usize,
    },
    Convert(Row),
    /// Streams rows of `bytes`, which follow one another in a stage, to these offsets.
    Stream {
        rows: Vec<isize>,
        bytes: usize,
    },
}

/// Dense items to convert. Rows in the scratch memory follow one another in the walk's order.
pub(super) struct Row {
    pub node: NodeId,
    pub items: usize,
    pub from_size: usize,
    pub to_size: usize,
    /// The innermost loops, after which the factors repeat. With none, one pair serves the row.
    pub period: Vec<Loop>,
    /// Whether each chunk is streamed as soon as it is converted.
    pub streams: bool,
}

/// The lines of a source that a piece reads: those at these offsets from each point of `walk`.
pub(super) struct Read {
    pub node: NodeId,
    pub walk: Walk,
    pub lines: Vec<isize>,
}

/// Holds no addresses, so it can run on any buffers.
#[derive(Default)]
pub(super) struct Program {
    /// They run from the last to the first.
    pub steps: Vec<Step>,
    /// The tiled loops, the fastest first. The last tile of each steps back to end with the loop,
    /// so some items are written twice.
    pub tiled: Vec<Loop>,
    /// As [`Tiling::sweep`].
    pub sweep: usize,
    pub tile_shape: PerAxis<usize>,
    /// The lines that a tile writes, and at least 1.
    pub tile_lines: usize,
    pub picks: Vec<isize>,
    /// There is a spare line before and after each stage.
    pub scratch_bytes: usize,
    /// Listed only for a result that is streamed.
    pub reads: Vec<Read>,
}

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
    tasks: Vec<Task>,
    pieces: Pieces,
    program: Program,
}

impl<'a> Compiler<'a> {
    pub fn new(nodes: &'a [Node], options: Options, streams: bool) -> Self {
        let (tasks, pieces, program) = Default::default();
        Self { nodes, options, streams, tasks, pieces, program }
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
        walk.start.lanes[FROM] = request.start.to;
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
        // Pieces that share lines are streamed together. A single one is left to do that itself.
        if self.tasks.len() > first + 1 && self.streams && task.to == Target::Destination {
            self.tasks.truncate(first);
            task.to = self.stream(&mut task.request, task.to, node.item_size);
            self.pull(&task)?;
        }
        let row_bytes =
            |request: &Request| row(&request.loops, node.item_size, |_, _| true).1 * node.item_size;
        let new = &self.tasks[first..];
        if task.to == Target::Destination
            && new.iter().any(|piece| piece.next == Next::Constant)
            && new.iter().all(|piece| row_bytes(&piece.request) < LINE / 2)
            && row_bytes(&task.request) >= 4 * LINE
        {
            // Filling everything, before the rest is written over it, beats filling thin gaps.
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

    /// Finds which factors apply to the items of a request, then converts them.
    fn convert(&mut self, mut task: Task, input: NodeId, conversion: &Conversion) -> Flow {
        task.request.merge();
        self.pieces.start(task.request);
        let axes =
            if let Conversion::Numbers { axes, .. } = conversion { *axes } else { [None; 2] };
        for (lane, axis) in FACTORS.into_iter().zip(axes) {
            let Some(axis) = axis else { continue };
            if lane == FACTORS[1] && axes[0] == axes[1] {
                self.pieces.rewrite(|lanes| lanes[lane] = lanes[FACTORS[0]]);
                continue;
            }
            self.pieces.rewrite(|lanes| lanes[lane] = lanes[NUMBER]);
            take_apart(&mut self.pieces, axis)?;
            self.pieces.rewrite(|lanes| {
                (lanes[NUMBER], lanes[lane]) = (lanes[lane], lanes[DIGIT]);
                (lanes[DIGIT], lanes[FROM]) = (0, 0);
            });
        }
        let pieces = std::mem::take(&mut self.pieces.list);
        pieces
            .into_iter()
            .try_for_each(|it| self.convert_piece(task.node, Task::asking(input, task.to, it)))
    }

    /// Adds the steps by which `node` converts what `task` asks for, and a task to stage that.
    fn convert_piece(&mut self, node: NodeId, mut task: Task) -> Flow {
        let (from_size, to_size) = (self.nodes[task.node].item_size, self.nodes[node].item_size);
        let count = task.request.item_count();
        let is_long = |items: usize| items >= SHORT_ROW_ITEMS.min(count);
        let is_dense = |along: &Loop, items: usize| {
            !along.is_listed() && along.steps[FROM] == (items * from_size) as isize
        };

        // Rows that are dense in the source need no stage before the conversion. Narrowing them
        // first also leaves fewer bytes to rearrange.
        if let Some(mut piece) = self.single_piece(&task)? {
            let mut to = task.to;
            let in_source_order = |piece: &mut Request| {
                piece.loops.sort_by_key(|along| along.steps[FROM].unsigned_abs());
            };
            if !is_long(row(&piece.loops, to_size, is_dense).1) && to_size < from_size {
                let mut dense = piece.clone();
                in_source_order(&mut dense);
                dense.write_densely(0, to_size);
                if row(&dense.loops, to_size, is_dense).1 >= 4 * SHORT_ROW_ITEMS {
                    to = self.stream(&mut piece, to, to_size);
                    in_source_order(&mut piece);
                    to = self.scatter(&mut piece, to, to_size)?;
                }
            }
            if is_long(row(&piece.loops, to_size, is_dense).1) {
                self.note_read(task.node, &piece);
                self.convert_rows(
                    node,
                    (Origin::Source(task.node), to),
                    piece,
                    from_size,
                    &is_dense,
                );
                return Ok(());
            }
        }

        if !is_long(row(&task.request.loops, to_size, |_, _| true).1) {
            task.to = self.stream(&mut task.request, task.to, to_size);
            task.to = self.scatter(&mut task.request, task.to, to_size)?;
        }
        let (mut rows, stage) = (task.request.clone(), self.allocate(count * from_size));
        rows.start.lanes[FROM] = stage as isize;
        self.convert_rows(node, (Origin::Scratch, task.to), rows, from_size, &|_, _| true);
        task.request.write_densely(stage, from_size);
        task.request.rewrite(|lanes| FACTORS.into_iter().for_each(|lane| lanes[lane] = 0));
        self.tasks.push(Task { to: Target::Scratch, ..task });
        Ok(())
    }

    /// Adds the step that converts `rows`. `is_dense` says which loops can be part of one row.
    fn convert_rows(
        &mut self,
        node: NodeId,
        (from, mut to): (Origin, Target),
        mut rows: Request,
        from_size: usize,
        is_dense: &dyn Fn(&Loop, usize) -> bool,
    ) {
        let Node { kind, item_size: to_size, .. } = &self.nodes[node];
        let has_chunks = matches!(kind, Kind::Convert { conversion, .. } if matches!(**conversion, Conversion::Numbers { .. }));
        let split = |compiler: &Self, rows: &Request, to| {
            let mut walk = compiler.walk(rows, to);
            let (depth, period) =
                depth_and_period(&walk.loops[..row(&walk.loops, *to_size, is_dense).0]);
            let period = walk.loops[..period].to_vec();
            let items: usize = walk.loops.drain(..depth).map(|along| along.len).product();
            (walk, items, period)
        };
        let streams = self.streams
            && to == Target::Destination
            && has_chunks
            && split(self, &rows, to).1 * to_size >= LONG_ROW_BYTES;
        if !streams {
            to = self.stream(&mut rows, to, *to_size);
        }
        let (walk, items, period) = split(self, &rows, to);
        let row = Row { node, items, from_size, to_size: *to_size, period, streams };
        self.add(from, to, walk, Action::Convert(row));
    }

    /// The bytes that `task` reads, if it asks a source and is one piece there.
    fn single_piece(&mut self, task: &Task) -> Flow<Option<Request>> {
        let source @ Node { kind: Kind::Source(_), .. } = &self.nodes[task.node] else {
            return Ok(None);
        };
        let (mut last, mut pieces) = (None, 0);
        pull(source, task.request.clone(), &mut self.pieces, |_, piece| {
            (last, pieces) = (Some(piece), pieces + 1);
        })?;
        Ok(last.filter(|_| pieces == 1))
    }

    /// Makes `request` write a new stage, and adds the step that copies that to where it wrote.
    fn scatter(&mut self, request: &mut Request, to: Target, item_size: usize) -> Flow<Target> {
        let mut walk = self.walk(&blank(request.clone()), to);
        request.write_densely(self.allocate(request.item_count() * item_size), item_size);
        walk.start.lanes[FROM] = request.start.to;
        let dense = request.loops.iter().filter(|along| along.len > 1);
        walk.loops.iter_mut().zip(dense).for_each(|(along, dense)| along.steps[FROM] = dense.to);
        let pass = self.plan(&std::mem::take(&mut walk.loops), item_size)?;
        self.add(Origin::Scratch, to, walk, Action::Copy(pass));
        Ok(Target::Scratch)
    }

    fn plan(&self, loops: &[Loop], unit: usize) -> Flow<Pass> {
        Ok(Pass::new(Nest::from_loops(loops.iter().map(plain), unit), self.options)?)
    }

    /// Adds the step that copies one piece.
    fn copy(&mut self, from: Origin, mut task: Task) -> Flow {
        let size = self.nodes[task.node].item_size;
        task.to = self.stream(&mut task.request, task.to, size);
        let mut walk = self.walk(&task.request, task.to);
        if let Origin::Source(node) = from {
            self.note_read(node, &task.request);
        }
        let is_dense = |along: &Loop, items: usize| {
            !along.is_listed() && along.steps[FROM] == (items * size) as isize
        };
        let unit = take_row(&mut walk.loops, size, is_dense) * size;
        let regular: Loops =
            walk.loops.iter().filter(|along| !along.is_listed()).copied().collect();
        let listed = walk.loops.iter().position(Loop::is_listed);
        let units_inside =
            |place| walk.loops[..place].iter().map(|it: &Loop| it.len).product::<usize>();
        let action = match listed.map(|place| (place, walk.loops[place], units_inside(place))) {
            Some((place, along, _)) if interleaves(&along, &regular) => {
                let (loops, options) = (regular.iter().map(plain), self.options);
                let pass = ChannelPass::from_channels(loops, unit, along.len, along.to, options)?;
                walk.loops.remove(place);
                walk.loops.retain(Loop::is_listed);
                Action::Interleave { along, pass }
            }
            Some((place, along, ..SHORT_ROW_ITEMS)) if along.steps[PART] == 0 => {
                walk.loops.remove(place);
                let across = walk.loops.iter().position(|along| !along.is_listed());
                let across = across.map_or(Loop::ONCE, |nth| walk.loops.remove(nth));
                Action::Gather { along, across, unit }
            }
            _ => {
                walk.loops.retain(Loop::is_listed);
                Action::Copy(self.plan(&regular, unit)?)
            }
        };
        self.add(from, task.to, walk, action);
        Ok(())
    }

    /// Lists the lines that a piece reads in one tile, so that they can be fetched early.
    fn note_read(&mut self, node: NodeId, piece: &Request) {
        if !self.streams || self.program.tiled.is_empty() {
            return;
        }
        let (mut walk, mut bytes) = (self.walk(piece, Target::Scratch), self.nodes[node].item_size);
        let reach = |along: &Loop| Loop { tiled: None, ..*along }.reach(FROM);
        // Picks count as if they were spread evenly.
        let spacing = |along: &Loop| reach(along).unsigned_abs() / (along.len - 1);
        walk.loops.sort_unstable_by_key(spacing);
        walk.loops.retain(|along| {
            let gap = if along.picks.is_some() { LINE / 2 } else { bytes + LINE };
            let is_near = along.steps[PART] == 0 && spacing(along) <= gap;
            if is_near {
                bytes += reach(along).unsigned_abs();
                walk.start.lanes[FROM] += reach(along).min(0);
            }
            !is_near
        });
        let stretches = walk.loops.iter().map(|along| along.len).product::<usize>();
        if stretches.saturating_mul(bytes.div_ceil(LINE)) > MAX_FETCHED_LINES {
            return;
        }
        // A stretch that continues the last tile's starts in a line which that one has fetched.
        let (fastest, len) = (&walk.tiled[0], self.program.tiled[0].len);
        let advance = fastest.steps[FROM] * len as isize;
        let last = bytes as isize - 1;
        let (first, other_end) = match advance {
            1.. if advance <= bytes as isize => (last % LINE as isize, None),
            ..=0 if -advance <= bytes as isize => (0, None),
            _ => (0, Some(last)),
        };
        let stretch = (first..=last).step_by(LINE).chain(other_end);
        let (listed, regular): (Vec<_>, Vec<_>) = walk.loops.into_iter().partition(Loop::is_listed);
        let mut lines = Vec::new();
        for_each_point(Point::default(), &regular, Lists::default(), &mut |at| {
            lines.extend(stretch.clone().map(|offset| at.lanes[FROM] + offset));
        });
        self.program.reads.push(Read { node, walk: Walk { loops: listed, ..walk }, lines });
    }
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
    let has_work = regular.iter().map(|other| other.len).product::<usize>() >= 8;
    are_apart
        && (along.to as usize) < 2 * LINE
        && (along.steps[PART] != 0 && has_work || regular.iter().any(reads_lines))
}

/// How many of these dense loops make one row to convert, and how many of those its factors' period.
fn depth_and_period(loops: &[Loop]) -> (usize, usize) {
    let items = |depth: usize| loops[..depth].iter().map(|along| along.len).product::<usize>();
    let next_mover = |from: usize| {
        (from..loops.len()).find(|&nth| loops[nth].moves_factors()).unwrap_or(loops.len())
    };
    let (mut depth, mut period) = (next_mover(0), 0);
    while depth < loops.len() && items(depth) < SHORT_ROW_ITEMS {
        period = depth + 1;
        depth = next_mover(period);
    }
    (depth, period)
}
