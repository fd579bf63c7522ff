//! The steps of a conversion.

use super::{Compiler, LONG_ROW_BYTES, SHORT_ROW_ITEMS, Task, plain, row};
use crate::plan::copy::{Nest, converting_bands};
use crate::plan::program::steps::{Action, Origin, Row, Target};
use crate::trace::{
    Conversion, FACTORS, FROM, Flow, Kind, Loop, Node, NodeId, Request, Stop, blank, find_factors,
    pull,
};

/// Each run of bands starts with empty caches, and ends with a fence.
const MIN_BANDS_BYTES: usize = 256 << 10;

impl Compiler<'_> {
    /// Finds which factors apply to the items of a request, then converts them.
    pub(super) fn convert(&mut self, task: Task, input: NodeId, conversion: &Conversion) -> Flow {
        find_factors(conversion, task.request, &mut self.pieces)?;
        let pieces = std::mem::take(&mut self.pieces.list);
        pieces
            .into_iter()
            .try_for_each(|it| self.convert_piece(task.node, Task::asking(input, task.to, it)))
    }

    /// Adds the steps by which `node` converts the items that `task` asks for. Unless they can be
    /// read in place, it also adds a task that first writes them to a stage.
    fn convert_piece(&mut self, node: NodeId, mut task: Task) -> Flow {
        let (from_size, to_size) = (self.nodes[task.node].item_size, self.nodes[node].item_size);
        if self.options.streaming == Some(true) {
            return self.convert_in_bands(node, &task);
        }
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
        rows.start.slots[FROM] = stage as isize;
        self.convert_rows(node, (Origin::Scratch, task.to), rows, from_size, &|_, _| true);
        task.request.write_densely(stage, from_size);
        task.request.rewrite(|slots| FACTORS.into_iter().for_each(|slot| slots[slot] = 0));
        self.tasks.push(Task { to: Target::Scratch, ..task });
        Ok(())
    }

    /// Adds the one step of a region that streams by itself, if that is a transpose.
    fn convert_in_bands(&mut self, node: NodeId, task: &Task) -> Flow {
        let piece = self.single_piece(task)?.ok_or(Stop::Crowded)?;
        let Node { kind, item_size: to_size, .. } = &self.nodes[node];
        let (mut walk, from_size) = (self.walk(&piece, task.to), self.nodes[task.node].item_size);
        let is_regular = |along: &Loop| !along.is_listed() && !along.moves_factors();
        let nest =
            Nest::from_loops(walk.loops.iter().filter(|it| is_regular(it)).map(plain), from_size);
        walk.loops.retain(|along| !is_regular(along));
        let applies = has_numbers(kind)
            && nest.unit == from_size
            && (nest.units() * to_size >= MIN_BANDS_BYTES || self.options.stress.is_some());
        let bands = applies.then(|| converting_bands(&nest, *to_size, self.options)).flatten();
        let bands = Box::new(bands.ok_or(Stop::Crowded)?);
        self.add(
            Origin::Source(task.node),
            task.to,
            walk,
            Action::ConvertBands { node, nest, bands },
        );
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
            && has_numbers(kind)
            && split(self, &rows, to).1 * to_size >= LONG_ROW_BYTES;
        if !streams {
            to = self.stream(&mut rows, to, *to_size);
        }
        let (walk, items, period) = split(self, &rows, to);
        let row = Row { node, items, from_size, to_size: *to_size, period, streams };
        self.add(from, to, walk, Action::Convert(row));
    }

    /// The bytes that `task` reads, if it asks a source and is one piece there.
    pub(super) fn single_piece(&mut self, task: &Task) -> Flow<Option<Request>> {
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
        walk.start.slots[FROM] = request.start.to;
        let dense = request.loops.iter().filter(|along| along.len > 1);
        walk.loops.iter_mut().zip(dense).for_each(|(along, dense)| along.steps[FROM] = dense.to);
        self.add_copy(Origin::Scratch, to, walk, item_size)?;
        Ok(Target::Scratch)
    }
}

fn has_numbers(kind: &Kind) -> bool {
    matches!(kind, Kind::Convert { conversion, .. } if matches!(**conversion, Conversion::Numbers { .. }))
}

/// How many of these dense loops make one row to convert, and after how many of them the row's
/// scales and biases repeat.
fn depth_and_period(loops: &[Loop]) -> (usize, usize) {
    let items = |depth: usize| loops[..depth].iter().map(|along| along.len).product::<usize>();
    let next_moving = |from: usize| {
        (from..loops.len()).find(|&nth| loops[nth].moves_factors()).unwrap_or(loops.len())
    };
    let (mut depth, mut period) = (next_moving(0), 0);
    while depth < loops.len() && items(depth) < SHORT_ROW_ITEMS {
        period = depth + 1;
        depth = next_moving(period);
    }
    (depth, period)
}
