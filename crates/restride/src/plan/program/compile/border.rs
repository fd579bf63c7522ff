//! The step that gives each pixel a thin constant border, in place of a copy and a fill with gaps.

use super::{Compiler, LONG_ROW_BYTES, Task, row, take_row};
use crate::kernel::{Border, LANE, Register};
use crate::plan::program::steps::{Action, Origin, Target};
use crate::trace::{FROM, Flow, Kind, Loop, Map, Next, Request, blank};

/// Where the items of a pixel lie among its border's. All count bytes.
#[derive(Clone, Copy)]
struct Pixel {
    item: usize,
    before: usize,
    kept: usize,
    written: usize,
}

impl Pixel {
    /// How many of a piece's loops run within the pixel.
    fn depth(self) -> usize {
        usize::from(self.kept > self.item)
    }

    /// Whether the piece starts with the loop over a pixel's items, if that has several.
    fn leads(self, loops: &[Loop]) -> bool {
        let is_whole = |along: &Loop| {
            (along.to as usize, along.len * self.item) == (self.item, self.kept)
                && along.tiled.is_none()
        };
        self.depth() == 0 || loops.first().is_some_and(is_whole)
    }

    /// Whether `inner` is just these items of every pixel that `whole` writes.
    fn describes(self, whole: &Request, inner: &Request) -> bool {
        let outside = |loops: &[Loop], size: usize| {
            let (depth, items) = row(loops, size, |_, _| true);
            let rest = loops[depth..].iter().filter(|it| it.len > 1).map(|it| (it.len, it.to));
            (items * size, Vec::from_iter(rest))
        };
        self.before.saturating_add(self.kept) <= self.written
            && self.leads(&inner.loops)
            && outside(&whole.loops, self.item)
                == outside(&inner.loops[self.depth()..], self.written)
    }
}

impl Compiler<'_> {
    /// The tasks from number `first` on are the pieces of `task`. If they are pixels and their
    /// borders, it replaces them with one step, and says so.
    pub(super) fn join_border(&mut self, task: &Task, first: usize) -> Flow<bool> {
        let node = &self.nodes[task.node];
        let Kind::Along { axis, input_size, map: Map::Constant { value, .. }, .. } = &node.kind
        else {
            return Ok(false);
        };
        let mut asking = self.tasks[first..].iter().filter(|it| it.next != Next::Constant);
        let (Some(inner), None) = (asking.next(), asking.next()) else { return Ok(false) };
        let (item, mut inner) =
            (node.item_size, Task::asking(inner.node, inner.to, inner.request.clone()));
        let before = (inner.request.start.to - task.request.start.to) as usize;
        let pixel = Pixel { item, before, kept: input_size * item, written: axis.size * item };
        if pixel.written > LANE
            || value.len() != item
            || !pixel.describes(&task.request, &inner.request)
        {
            return Ok(false);
        }

        // Pixels that are dense in the source need no stage.
        if let Some(piece) = self.single_piece(&inner)?
            && self.add_border(Origin::Source(inner.node), task.to, &piece, (pixel, value))
        {
            // A border that streams does its own fetching.
            if task.to == Target::Scratch {
                self.note_read(inner.node, &piece);
            }
            self.tasks.truncate(first);
            return Ok(true);
        }
        let (mut staged, unused) = (blank(inner.request.clone()), self.program.scratch_bytes);
        inner.request.write_densely(self.allocate(staged.item_count() * item), item);
        staged.start.slots[FROM] = inner.request.start.to;
        for (along, dense) in staged.loops.iter_mut().zip(&inner.request.loops) {
            along.steps[FROM] = dense.to;
        }
        if !self.add_border(Origin::Scratch, task.to, &staged, (pixel, value)) {
            self.program.scratch_bytes = unused;
            return Ok(false);
        }
        self.tasks.truncate(first);
        self.tasks.push(Task { to: Target::Scratch, ..inner });
        Ok(true)
    }

    /// Adds the step, if `piece` reads long rows of dense pixels.
    fn add_border(
        &mut self,
        from: Origin,
        to: Target,
        piece: &Request,
        (pixel, constant): (Pixel, &[u8]),
    ) -> bool {
        let (mut walk, Pixel { item, before, kept, written }) = (self.walk(piece, to), pixel);
        if from == Origin::Scratch {
            // Every tile reads the same stage.
            walk.tiled.iter_mut().for_each(|along| along.steps[FROM] = 0);
        }
        if !pixel.leads(&walk.loops) {
            return false;
        }
        let within = walk.loops.drain(..pixel.depth()).next();
        if within.is_some_and(|it| it.is_listed() || it.steps[FROM].unsigned_abs() != item) {
            return false;
        }
        let is_flipped = within.is_some_and(|along| along.steps[FROM] < 0);
        let source = |at: usize| {
            let at = at.checked_sub(before).filter(|&at| at < kept)?;
            Some(if is_flipped { kept - item - at / item * item + at % item } else { at } as u8)
        };
        let pixels = take_row(&mut walk.loops, written, |along, pixels| {
            !along.is_listed() && along.steps[FROM] == (pixels * kept) as isize
        });
        let widest = self
            .options
            .stress
            .map_or(Register::widest_of(self.options.chosen_backend()), |it| it.register);
        let sources = Vec::from_iter((0..written).map(source));
        let Some(mut border) = Border::new(widest, &sources, constant, pixels) else {
            return false;
        };
        border.streams = self.streams && to == Target::Destination;
        // Rows that are short or uneven are streamed from a stage.
        let (bytes, is_even) = (pixels * written, |along: &Loop| along.to % LANE as isize == 0);
        if border.streams
            && !(bytes >= 2 * LONG_ROW_BYTES
                && bytes.is_multiple_of(LANE)
                && walk.loops.iter().all(is_even))
        {
            return false;
        }
        walk.start.to -= before as isize;
        walk.start.slots[FROM] -= if is_flipped { (kept - item) as isize } else { 0 };
        self.add(from, to, walk, Action::Border(Box::new(border)));
        true
    }
}
