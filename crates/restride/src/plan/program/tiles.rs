//! Cutting a request into *tiles*: boxes that fit the first-level cache, and that read and write
//! whole lines. They are so small that memory has no time to fall idle while one is worked on.

use crate::kernel::LINE;
use crate::layout::PerAxis;
use crate::trace::{
    FROM, Flow, Lists, Loop, Next, Node, NodeId, Pieces, Point, Request, Stop, Tiled, trace,
};

/// A tile's rows should be this long, since each costs about as much again as a line or two.
const ROW_BYTES: usize = 4 * LINE;
/// Reading a longer stretch of source than this is no faster.
const SWEEP_BYTES: usize = 2 << 10;
/// A tile may be this many times its usual size, if its rows would otherwise be short.
const MAX_STRETCHING: usize = 4;
/// A request of this many items has its loops followed to the source afresh, which costs little
/// beside moving it.
const LARGE_ITEMS: usize = 1 << 20;

/// A request whose loops that go on from tile to tile are marked as [`Tiled`].
pub(super) struct Tiling {
    pub request: Request,
    /// The ids of those loops, the fastest first.
    pub order: PerAxis<usize>,
    /// How many of the first of them make a *sweep* along the source. Each sweep continues the rows
    /// that the one before it wrote.
    pub sweep: usize,
}

/// How a loop moves in the source.
#[derive(Clone, Copy)]
struct Read {
    step: usize,
    item_size: usize,
}

/// Makes the tilings of requests to one node.
pub(super) struct Tiler<'a> {
    nodes: &'a [Node],
    root: NodeId,
    /// How each loop that was followed moves in the source. A loop is known by its step in the
    /// destination.
    reads: PerAxis<(isize, Option<Read>)>,
    pieces: Pieces,
}

impl<'a> Tiler<'a> {
    pub fn new(nodes: &'a [Node], root: NodeId) -> Self {
        Self { nodes, root, reads: PerAxis::new(), pieces: Pieces::default() }
    }

    /// Tiles of about `capacity` items. Unless they `may_stretch`, they have no more than that.
    pub fn tile(&mut self, whole: &Request, capacity: usize, may_stretch: bool) -> Flow<Tiling> {
        let mut tiling = Tiling { request: whole.clone(), order: PerAxis::new(), sweep: 0 };
        if whole.item_count() <= capacity {
            return Ok(tiling);
        }
        let (loops, by_read) = (&whole.loops, self.by_read(whole));
        let limit = if may_stretch { capacity * MAX_STRETCHING } else { capacity };
        let extents = self.extents(loops, &by_read, capacity, limit);
        let is_cut = |id: &usize| extents[*id] < loops[*id].len;
        for id in (0..loops.len()).filter(is_cut) {
            let tiled = Some(Tiled { id, rounds: loops[id].len });
            tiling.request.loops[id] = Loop { len: extents[id], tiled, ..loops[id] };
        }

        // Tiles follow the source for a while, and only then go on along the destination.
        let writing = (0..loops.len()).find(is_cut);
        let mut stretch = by_read.first().map_or(0, |(_, read)| read.item_size);
        for &(id, Read { step, .. }) in by_read.iter().take_while(|(id, _)| Some(*id) != writing) {
            if step > stretch + LINE || stretch >= SWEEP_BYTES {
                break;
            }
            let period = SWEEP_BYTES.div_ceil(step).next_multiple_of(extents[id]);
            if is_cut(&id) && loops[id].len / period >= 2 && period > 1 {
                return Err(Stop::Fold { id, period });
            }
            stretch += (loops[id].len - 1) * step;
            tiling.order.extend(is_cut(&id).then_some(id));
        }
        tiling.sweep = tiling.order.len();
        for id in (0..loops.len()).filter(is_cut) {
            tiling.order.extend((!tiling.order.contains(&id)).then_some(id));
        }
        Ok(tiling)
    }

    /// The numbers of the loops that move within one source, by rising step there.
    fn by_read(&mut self, whole: &Request) -> PerAxis<(usize, Read)> {
        if whole.item_count() >= LARGE_ITEMS {
            self.reads.clear();
        }
        let mut by_read = PerAxis::new();
        for (nth, along) in whole.loops.iter().enumerate() {
            let known = self.reads.iter().find(|(to, _)| *to == along.to).map(|(_, read)| *read);
            let read = known.unwrap_or_else(|| self.follow(whole, along));
            self.reads.extend(known.is_none().then_some((along.to, read)));
            by_read.extend(read.map(|read| (nth, read)));
        }
        by_read.sort_by_key(|(_, read): &(_, Read)| read.step);
        by_read
    }

    /// Follows two neighbours along a loop to their source, if they have the same one.
    fn follow(&mut self, whole: &Request, along: &Loop) -> Option<Read> {
        let inward = |at, by: &Loop| Point::after(at, by, inside(by.len), Lists::default());
        let start = whole.loops.iter().fold(whole.start, inward);
        let pair = Request { start, loops: [Loop { len: 2, ..*along }].into_iter().collect() };
        let mut read = None;
        let traced = trace(self.nodes, self.root, &pair, &mut self.pieces, |visit| {
            if let (Next::Bytes, [along]) = (visit.next, &visit.request.loops[..])
                && !along.is_listed()
            {
                let (step, item_size) =
                    (along.steps[FROM].unsigned_abs(), self.nodes[visit.node].item_size);
                read = Some(Read { step, item_size }).filter(|_| step > 0);
            }
            Ok(true)
        });
        traced.ok().and(read)
    }

    /// The rounds of each loop that one tile takes: first whole lines of the source, and then rows
    /// of the destination that are as long as they can be.
    fn extents(
        &self,
        loops: &[Loop],
        by_read: &[(usize, Read)],
        capacity: usize,
        limit: usize,
    ) -> PerAxis<usize> {
        let mut extents = PerAxis::from_elem(1, loops.len());
        let (mut stretch, mut items) = (by_read.first().map_or(0, |(_, read)| read.item_size), 1);
        for &(nth, Read { step, .. }) in by_read {
            if stretch >= LINE || step > stretch + LINE {
                break;
            }
            let wanted = LINE.div_ceil(step).min((limit.isqrt() * 2).min(limit) / items).max(1);
            extents[nth] = if loops[nth].len < 2 * wanted && loops[nth].len * items <= limit {
                loops[nth].len
            } else {
                wanted
            };
            stretch += (extents[nth] - 1) * step;
            items *= extents[nth];
        }
        let mut row = self.nodes[self.root].item_size;
        for (nth, (along, extent)) in loops.iter().zip(&mut extents).enumerate() {
            let others = items / *extent;
            let most = (limit / others).max(*extent);
            let mut fitting = capacity / others;
            // Several stretches of a wider type are read faster in short turns, as if side by side.
            if let Some(&(first, Read { step, item_size })) = by_read.first()
                && first == nth
                && others > 1
                && item_size > self.nodes[self.root].item_size
            {
                fitting = fitting.min(2 * SWEEP_BYTES / step);
            }
            let fitting = fitting.max(ROW_BYTES.div_ceil(row)).clamp(*extent, most);
            // One tile that is somewhat too large beats two that are small.
            if along.len > most.min(fitting + fitting / 2) {
                let even = along.len.div_ceil(along.len.div_ceil(fitting));
                *extent = even.next_multiple_of(if fitting < 32 { 1 } else { 16 }).min(most);
                break;
            }
            (*extent, items, row) = (along.len, others * along.len, row * along.len);
        }
        extents
    }
}

/// An index away from both ends, and from the middle, where a roll by half the axis cuts.
fn inside(len: usize) -> usize {
    (len - 1) / 7 * 3 + (len - 1) % 7 * 3 / 7
}
