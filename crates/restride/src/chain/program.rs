//! From one band to the list of copies and conversions that writes it.
//!
//! Pieces are copied straight to their place, unless they are to be converted or streamed. Then
//! they first meet in a *stage*: a dense array in a thread's scratch memory, in the cache.

use super::graph::{Conversion, Kind, Node, NodeId};
use super::pull::{Next, blank, pull, take_apart};
use super::request::{
    DIGIT, FACTORS, FROM, Flow, Loop, Loops, MAX_PIECES, NUMBER, PART, Pieces, Request, Stop,
};
use crate::kernel::{self, LINE};
use crate::plan::{Nest, Options};
use crate::run::{ChannelPass, Pass};

/// The most bytes that the stages of one band take together.
const MAX_SCRATCH_BYTES: usize = 640 << 10;
/// The most items after which the factors of a row repeat.
const MAX_PERIOD: usize = 8 << 10;
/// A call of a conversion loop costs about as much as converting this many items.
const SHORT_ROW_ITEMS: usize = 48;
/// A row shorter than this has too few whole lines to be worth streaming.
const STREAMED_ROW_BYTES: usize = 256;
/// Pieces with rows this long share so few lines that each can be streamed by itself.
const SEPARATE_ROW_BYTES: usize = 4 << 10;

/// Where a step reads.
#[derive(Clone, Copy)]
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

/// An action, to be done at each point of `walk`.
pub(super) struct Step {
    pub from: Origin,
    pub to: Target,
    pub walk: Request,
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
}

/// Dense items to convert. Rows in the scratch memory follow one another in the walk's order.
pub(super) struct Row {
    /// With `None` the items are only streamed.
    pub node: Option<NodeId>,
    pub items: usize,
    pub from_size: usize,
    pub to_size: usize,
    /// The innermost loops, after which the factors repeat. With none, one pair serves the row.
    pub period: Vec<Loop>,
}

/// Memory of a source that a band reads: `bytes` of it at each point of `walk`.
pub(super) struct Read {
    pub node: NodeId,
    pub walk: Request,
    pub bytes: usize,
}

/// Holds no addresses, so it can run on any buffers.
#[derive(Default)]
pub(super) struct Program {
    /// They run from the last to the first.
    pub steps: Vec<Step>,
    pub picks: Vec<isize>,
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

pub(super) struct Compiler<'a> {
    nodes: &'a [Node],
    /// For the copies of pieces.
    options: Options,
    streams: bool,
    tasks: Vec<Task>,
    pieces: Pieces,
}

impl<'a> Compiler<'a> {
    pub fn new(nodes: &'a [Node], options: Options, streams: bool) -> Self {
        Self { nodes, options, streams, tasks: Vec::new(), pieces: Pieces::default() }
    }

    /// Replaces `program` by the one that writes `band`, which is a request to `root`.
    pub fn compile(&mut self, root: NodeId, band: &Request, program: &mut Program) -> Flow {
        program.steps.clear();
        program.reads.clear();
        program.scratch_bytes = 0;
        self.pieces.picks.clear();
        self.tasks.clear();
        let (next, to) = (Next::Node(root), Target::Destination);
        self.tasks.push(Task { next, node: root, to, request: band.clone() });
        while let Some(task) = self.tasks.pop() {
            self.advance(task, program)?;
            let is_crowded = self.tasks.len().max(program.steps.len()) > MAX_PIECES
                || program.scratch_bytes > MAX_SCRATCH_BYTES;
            if is_crowded && !band.loops.is_empty() {
                return Err(Stop::Crowded);
            }
        }
        std::mem::swap(&mut program.picks, &mut self.pieces.picks);
        Ok(())
    }

    fn advance(&mut self, task: Task, program: &mut Program) -> Flow {
        let (id, node) = (task.node, &self.nodes[task.node]);
        let row_bytes =
            |request: &Request| request.row(node.item_size, |_, _| true).1 * node.item_size;
        let is_streamed = self.streams
            && task.to == Target::Destination
            && row_bytes(&task.request) >= STREAMED_ROW_BYTES;
        match (task.next, &node.kind) {
            (Next::Node(_), Kind::Convert { input, conversion }) => {
                return self.convert(task, *input, conversion, program);
            }
            (Next::Constant, _) | (_, Kind::Source(_)) if is_streamed => {
                return self.write_rows(None, task, program);
            }
            (Next::Constant, _) => return self.copy(Origin::Constant(id), task, program),
            (Next::Bytes, _) => {
                self.note_read(id, &task.request, program);
                return self.copy(Origin::Source(id), task, program);
            }
            (Next::Node(_), _) => {}
        }

        let (first, to) = (self.tasks.len(), task.to);
        pull(node, task.request.clone(), &mut self.pieces, |next, request| {
            let node = if let Next::Node(input) = next { input } else { id };
            self.tasks.push(Task { next, node, to, request });
        })?;
        let new = &self.tasks[first..];
        let all_rows_are =
            |test: fn(usize) -> bool| new.iter().all(|it| test(row_bytes(&it.request)));
        if new.len() > 1 && is_streamed && !all_rows_are(|bytes| bytes >= SEPARATE_ROW_BYTES) {
            self.tasks.truncate(first);
            return self.write_rows(None, task, program);
        }
        if new.len() > 1
            && new.iter().any(|piece| piece.next == Next::Constant)
            && all_rows_are(|bytes| bytes < LINE)
            && row_bytes(&task.request) >= STREAMED_ROW_BYTES
        {
            // Filling everything, before the rest is written over it, beats filling thin gaps.
            let mut nth = 0..;
            self.tasks.retain(|it| nth.next() < Some(first) || it.next != Next::Constant);
            let request = blank(task.request);
            self.tasks.insert(first, Task { next: Next::Constant, request, ..task });
        }
        Ok(())
    }

    /// Finds which factors apply to the items of a request, then converts them.
    fn convert(
        &mut self,
        mut task: Task,
        input: NodeId,
        conversion: &Conversion,
        program: &mut Program,
    ) -> Flow {
        let asking = |request| Task { next: Next::Node(input), node: input, to: task.to, request };
        task.request.merge();
        let Conversion::Numbers { axes: axes @ ([Some(_), _] | [_, Some(_)]), .. } = conversion
        else {
            return self.write_rows(Some(task.node), asking(task.request), program);
        };
        self.pieces.start(task.request);
        for (lane, axis) in FACTORS.into_iter().zip(axes) {
            let Some(axis) = *axis else { continue };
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
        if let [_] = self.pieces.list[..] {
            let request = self.pieces.list.remove(0);
            return self.write_rows(Some(task.node), asking(request), program);
        }
        let pieces = std::mem::take(&mut self.pieces.list);
        pieces.into_iter().try_for_each(|it| self.write_rows(Some(task.node), asking(it), program))
    }

    /// Adds the step that converts or streams what `task` asks for, and a task to stage that.
    fn write_rows(&mut self, node: Option<NodeId>, mut task: Task, program: &mut Program) -> Flow {
        let from_size = self.nodes[task.node].item_size;
        let to_size = node.map_or(from_size, |node| self.nodes[node].item_size);
        let count = task.request.item_count();
        let is_long = |items: usize| items >= SHORT_ROW_ITEMS.min(count);
        if node.is_some() && !is_long(task.request.row(to_size, |_, _| true).1) {
            // The items are converted densely, and then scattered.
            let mut scatter = blank(task.request.clone());
            task.request.write_densely(program.allocate(count * to_size), to_size);
            scatter.start.lanes[FROM] = task.request.start.to;
            for (along, dense) in scatter.loops.iter_mut().zip(&task.request.loops) {
                along.steps[FROM] = dense.to;
            }
            let action = Action::Copy(self.plan(&scatter.loops, to_size)?);
            scatter.loops.clear();
            program.steps.push(Step { from: Origin::Scratch, to: task.to, walk: scatter, action });
            task.to = Target::Scratch;
        }

        let row_of = |request: &mut Request, test: &dyn Fn(&Loop, usize) -> bool| {
            let (depth, _) = request.row(to_size, test);
            let (depth, period) = depth_and_period(&request.loops[..depth])?;
            let period = request.loops[..period].to_vec();
            let items = request.loops.drain(..depth).map(|along| along.len).product();
            Flow::Ok(Row { node, items, from_size, to_size, period })
        };
        if let (Next::Node(_), source @ Node { kind: Kind::Source(_), .. }) =
            (task.next, &self.nodes[task.node])
        {
            let (mut last, mut pieces) = (None, 0);
            pull(source, task.request.clone(), &mut self.pieces, |_, piece| {
                (last, pieces) = (Some(piece), pieces + 1);
            })?;
            let is_dense = |along: &Loop, items: usize| {
                !along.is_listed() && along.steps[FROM] == (items * from_size) as isize
            };
            if let (Some(mut walk), 1) = (last, pieces)
                && let (_, items) = walk.row(to_size, is_dense)
                && (items * to_size >= 2 * STREAMED_ROW_BYTES || items == count)
            {
                self.note_read(task.node, &walk, program);
                let action = Action::Convert(row_of(&mut walk, &is_dense)?);
                program.steps.push(Step {
                    from: Origin::Source(task.node),
                    to: task.to,
                    walk,
                    action,
                });
                return Ok(());
            }
        }

        let (mut walk, stage) = (task.request.clone(), program.allocate(count * from_size));
        walk.start.lanes[FROM] = stage as isize;
        let action = Action::Convert(row_of(&mut walk, &|_, _| true)?);
        program.steps.push(Step { from: Origin::Scratch, to: task.to, walk, action });
        task.request.write_densely(stage, from_size);
        task.request.rewrite(|lanes| FACTORS.into_iter().for_each(|lane| lanes[lane] = 0));
        self.tasks.push(Task { to: Target::Scratch, ..task });
        Ok(())
    }

    fn plan(&self, loops: &[Loop], unit: usize) -> Flow<Pass> {
        Ok(Pass::new(Nest::from_loops(loops.iter().map(plain), unit), self.options)?)
    }

    /// Adds the step that copies one piece.
    fn copy(&mut self, from: Origin, task: Task, program: &mut Program) -> Flow {
        let Task { mut request, to, .. } = task;
        let size = self.nodes[task.node].item_size;
        let (depth, items) = request.row(size, |along, items| {
            !along.is_listed() && along.steps[FROM] == (items * size) as isize
        });
        let (unit, loops) = (items * size, &request.loops[depth..]);
        let regular: Loops = loops.iter().filter(|along| !along.is_listed()).copied().collect();
        let mut listed: Loops = loops.iter().filter(|along| along.is_listed()).copied().collect();
        let units = |loops: &[Loop]| loops.iter().map(|along| along.len).product::<usize>();
        let place = loops.iter().position(Loop::is_listed).unwrap_or(loops.len());

        let action = match listed.first().copied() {
            Some(along) if interleaves(&along, &regular) => {
                let loops = regular.iter().map(plain);
                let pass =
                    ChannelPass::from_channels(loops, unit, along.len, along.to, self.options)?;
                listed.remove(0);
                Action::Interleave { along, pass }
            }
            Some(along) if along.steps[PART] == 0 && units(&loops[..place]) < SHORT_ROW_ITEMS => {
                listed = Loops::from_slice(loops);
                listed.remove(place);
                let across = listed.iter().position(|along| !along.is_listed());
                let across = across.map_or(Loop::ONCE, |nth| listed.remove(nth));
                Action::Gather { along, across, unit }
            }
            _ => Action::Copy(self.plan(&regular, unit)?),
        };
        request.loops = listed;
        program.steps.push(Step { from, to, walk: request, action });
        Ok(())
    }

    /// Lists the stretches of memory that a piece reads, so that they can be fetched early.
    fn note_read(&self, node: NodeId, piece: &Request, program: &mut Program) {
        if !self.streams {
            return;
        }
        let (mut walk, mut bytes) = (piece.clone(), self.nodes[node].item_size);
        // Picks count as if they were spread evenly.
        let spacing = |along: &Loop| along.reach(FROM).unsigned_abs() / (along.len - 1);
        walk.loops.sort_unstable_by_key(spacing);
        walk.loops.retain(|along| {
            let is_near = along.steps[PART] == 0 && spacing(along) <= bytes + LINE;
            let is_near = is_near && (along.picks.is_none() || spacing(along) <= LINE);
            if is_near {
                bytes += along.reach(FROM).unsigned_abs();
                walk.start.lanes[FROM] += along.reach(FROM).min(0);
            }
            !is_near
        });
        program.reads.push(Read { node, walk, bytes });
    }
}

impl Program {
    /// The start of a new stage in the scratch memory.
    fn allocate(&mut self, bytes: usize) -> usize {
        let start = self.scratch_bytes;
        self.scratch_bytes += bytes.next_multiple_of(LINE);
        start
    }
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
fn depth_and_period(loops: &[Loop]) -> Flow<(usize, usize)> {
    let items = |depth: usize| loops[..depth].iter().map(|along| along.len).product::<usize>();
    let next_mover = |from: usize| {
        (from..loops.len()).find(|&nth| loops[nth].moves_factors()).unwrap_or(loops.len())
    };
    let (mut depth, mut period) = (next_mover(0), 0);
    while depth < loops.len() && items(depth) < SHORT_ROW_ITEMS {
        period = depth + 1;
        depth = next_mover(period);
    }
    if items(period) > MAX_PERIOD { Err(Stop::Crowded) } else { Ok((depth, period)) }
}
