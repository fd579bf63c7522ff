//! Temporary arrays, for chains that would otherwise shatter into tiny pieces.
//!
//! One pass is a means and not the aim. Each operation can multiply the pieces of the one after it:
//! twelve padded axes make 3^12, and a shuffle of a join makes one for each index. So the whole
//! result is first *sketched* through the nodes, from the last to the first, and each node may cut
//! its requests into only as many pieces as their bytes repay. A node that would make more is
//! written to a temporary array by a pass of its own. Its readers then find it dense, and its own
//! inputs are asked for one plain box.
//!
//! A job that is run once also stores a node that would merely be *slow* to read: where the loops do
//! not line up with its axes, as after an uneven reshape, where picks would waste most of each line, or
//! where they would have the same items narrowed over and over.

use std::mem::take;
use std::ops::Range;

use super::along::Map;
use super::graph::{Kind, Node, NodeId};
use super::lower::Lowering;
use super::pieces::Pieces;
use super::pull::{Next, find_factors, pull, refined};
use super::request::{DIGIT, FROM, Flow, Loop, NUMBER, PART, Request, Stop};
use crate::chain::Shape;
use crate::error::Result;
use crate::kernel::LINE;
use crate::layout::{Layout, PerAxis};

/// A sketch follows no more pieces than this through one node. A larger request is sampled.
const MAX_SKETCHED_PIECES: usize = 1024;
/// A temporary array may have this many times the items that are asked of it.
const MAX_GROWTH: usize = 4;
/// One of up to so many bytes may have more, since a piece costs as much as dozens of items.
const MODEST_BYTES: usize = 64 << 20;
const MAX_MODEST_GROWTH: usize = 64;
/// Alike parts of a join are traced all at once. Each gets passes of its own only if it is this large.
const MIN_SEPARATE_BYTES: usize = 64 << 10;
/// A node is slow if it makes more ragged pieces than these, and one for each so many bytes.
const FREE_RAGGED_PIECES: usize = 6;
const RAGGED_BYTES: usize = 1 << 20;
/// A conversion that narrows is slow if it is asked for more pieces than this, all with short rows.
const MAX_NARROWED_PIECES: usize = 9;
const SHORT_ROW_ITEMS: usize = 512;
/// Planning another pass takes longer than any way to move fewer bytes than this.
const MIN_SLOW_BYTES: usize = 32 << 10;

/// How many pieces a node may make of what it is asked for.
#[derive(Clone, Copy)]
pub(crate) struct Budget {
    /// However little that is.
    pub free_pieces: usize,
    /// One more for every so many bytes.
    pub piece_bytes: usize,
    /// Whether speed alone is worth temporary arrays: to give a [thin list](Node::is_thin_list) a pass
    /// of its own, or to spare a pass ragged pieces and scattered reads.
    pub is_for_speed: bool,
}

/// A box of a node's items that is to be written to a temporary array.
pub(crate) struct Stored {
    pub node: NodeId,
    /// A shape for the node's items, and the indices of the box along each axis of it.
    shape: Shape,
    ranges: Vec<Range<usize>>,
    /// The stored node whose pass is the last to read this one. The result's pass is `NodeId::MAX`.
    pub last_reader: NodeId,
    /// Whether the node stands for several alike parts, which one array cannot hold.
    pub is_grouped: bool,
}

/// All that a node's readers ask of it.
#[derive(Clone, Default)]
struct Demand {
    requests: Vec<Request>,
    /// Whether other items are asked for too, which the sketch did not follow.
    is_sample: bool,
    last_reader: NodeId,
    /// Whether a thin list that is a pass of its own reads much of the node.
    is_under_list: bool,
    /// How many alike parts the node stands for. It is 0 if nothing reads the node.
    parts: usize,
}

/// The nodes to store so that no pass on the way to `whole` exceeds its budget, from the first to
/// be written. Each node comes after its inputs, and the last is the result.
pub(crate) fn nodes_to_store(
    nodes: &[Node],
    whole: &Request,
    budget: Budget,
) -> Result<Vec<Stored>> {
    let (mut demands, mut stored) = (vec![Demand::default(); nodes.len() - 1], Vec::new());
    demands.push(Demand {
        requests: vec![refined(nodes, nodes.len() - 1, whole.clone())],
        is_sample: false,
        is_under_list: false,
        last_reader: NodeId::MAX,
        parts: 1,
    });
    let mut sketch = Sketch {
        pieces: Pieces::sketch(budget.piece_bytes),
        budget,
        asked: Vec::new(),
        scattered: 0,
    };
    for (id, node) in nodes.iter().enumerate().rev() {
        let mut demand = take(&mut demands[id]);
        if demand.parts == 0 {
            continue;
        }
        let is_modest = count_of(node).saturating_mul(node.item_size) <= MODEST_BYTES;
        let may_isolate = budget.is_for_speed && is_modest && demand.parts == 1;
        let is_list = may_isolate
            && node.is_thin_list()
            && items_of(&demand.requests) > count_of(node) / 5 * 2;
        let is_isolated = match &node.kind {
            // Without its gaps, more of a source stays in the caches.
            Kind::Source(source) => {
                let has_gaps = source.span(node.item_size).len() / 3 * 2
                    > count_of(node).saturating_mul(node.item_size);
                may_isolate
                    && demand.is_under_list
                    && has_gaps
                    && count_of(node) * node.item_size >= MIN_SLOW_BYTES
            }
            _ => may_isolate && demand.is_under_list || is_list && id + 1 < nodes.len(),
        };
        // Such a pass works only on a whole node.
        demand.is_sample |= is_isolated;
        let is_worth_speed = budget.is_for_speed
            && demand.parts == 1
            && items_of(&demand.requests) >= count_of(node) / MAX_GROWTH;
        if is_isolated
            || !sketch.follow(node, &demand.requests)?
            || is_worth_speed && sketch.is_slow(nodes, node, &demand.requests)
        {
            if let Some(store) = sketch.box_to_store(id, node, &demand, whole.item_count())
                && sketch.follow(node, &[refined(nodes, id, store.request(node.item_size)?)])?
            {
                (demand.is_sample, demand.last_reader) = (false, id);
                stored.push(store);
            } else {
                // The pass is left to halve its tiles until their pieces fit.
                sketch.asked.clear();
                demand.is_sample = true;
            }
        }
        for (input, parts) in node.inputs() {
            let below = &mut demands[input];
            below.is_sample |= demand.is_sample || sketch.pieces.is_sample;
            below.last_reader = below.last_reader.max(demand.last_reader);
            below.is_under_list |= is_list && count_of(&nodes[input]) / 2 <= count_of(node);
            below.parts = demand.parts * parts;
        }
        for (input, request) in sketch.asked.drain(..) {
            demands[input].requests.push(request);
        }
    }
    stored.reverse();
    Ok(stored)
}

struct Sketch {
    pieces: Pieces,
    budget: Budget,
    /// What the node that was followed last asks of its inputs.
    asked: Vec<(NodeId, Request)>,
    /// The items of that node which are picked out of lines that hold others.
    scattered: usize,
}

fn count_of(node: &Node) -> usize {
    node.shape.iter().product()
}

fn items_of(requests: &[Request]) -> usize {
    requests.iter().map(Request::item_count).fold(0, usize::saturating_add)
}

impl Sketch {
    /// Pulls `requests` through `node`, and says whether their pieces keep to the budget.
    fn follow(&mut self, node: &Node, requests: &[Request]) -> Result<bool> {
        let earned = items_of(requests).saturating_mul(node.item_size) / self.budget.piece_bytes;
        self.pieces.is_sample = false;
        let mut pulled = self.pull_all(node, requests, earned.min(MAX_SKETCHED_PIECES));
        if pulled.is_err() && earned > MAX_SKETCHED_PIECES {
            let divisor = earned.div_ceil(MAX_SKETCHED_PIECES);
            let samples = Vec::from_iter(requests.iter().map(|it| sample(it, divisor)));
            self.pieces.is_sample = true;
            pulled = self.pull_all(node, &samples, MAX_SKETCHED_PIECES);
        }
        match pulled {
            Err(Stop::Failed(error)) => Err(error),
            pulled => Ok(pulled.is_ok()),
        }
    }

    /// Whether the node that was followed last is sooner written in its own order, and read from there.
    fn is_slow(&self, nodes: &[Node], node: &Node, requests: &[Request]) -> bool {
        let items = items_of(requests);
        let bytes = items.saturating_mul(node.item_size);
        let narrows = matches!(node.kind, Kind::Convert { input, .. } if nodes[input].item_size >= node.item_size);
        let is_short = |it: &Request| it.loops.first().is_none_or(|row| row.len < SHORT_ROW_ITEMS);
        let has_picks = |it: &Request| it.loops.iter().any(|along| along.picks.is_some());
        bytes >= MIN_SLOW_BYTES
            && (narrows && items / 3 * 2 > count_of(node) && requests.iter().any(has_picks)
                || self.pieces.ragged > FREE_RAGGED_PIECES + bytes / RAGGED_BYTES
                || self.scattered > items / 2
                || narrows && requests.len() > MAX_NARROWED_PIECES && requests.iter().all(is_short))
    }

    fn pull_all(&mut self, node: &Node, requests: &[Request], earned: usize) -> Flow {
        // A node is not to blame for the pieces that it is given, nor a join for having parts.
        let limit = (self.budget.free_pieces + earned).max(requests.len()) + node.inputs().count();
        let (Self { pieces, asked, scattered, .. }, mut count, mut is_thin) = (self, 0, false);
        asked.clear();
        (pieces.ragged, *scattered) = (0, 0);
        for request in requests {
            pieces.limit = limit - count + 1;
            if let Kind::Convert { conversion, .. } = &node.kind {
                find_factors(conversion, request.clone(), pieces)?;
                count += pieces.list.len() - 1;
            }
            pull(node, request.clone(), pieces, |next, piece| {
                count += 1;
                is_thin |= piece.loops.iter().any(picks_short_parts);
                if piece.loops.iter().any(|along| picks_across_rows(node, along)) {
                    *scattered += piece.item_count();
                }
                if let Next::Node(input) = next {
                    asked.push((input, piece));
                }
            })?;
            if count > limit || is_thin {
                return Err(Stop::Crowded);
            }
        }
        Ok(())
    }

    /// The smallest box that has all that is asked of a node, unless it is too large to store.
    fn box_to_store(
        &mut self,
        id: NodeId,
        node: &Node,
        demand: &Demand,
        result_items: usize,
    ) -> Option<Stored> {
        let (count, requests) = (count_of(node), &demand.requests[..]);
        let items = |ranges: &[Range<usize>]| ranges.iter().map(Range::len).product::<usize>();
        let mut best = (node.shape.clone(), Vec::from_iter(node.shape.iter().map(|&size| 0..size)));
        for shape in [Shape::from_slice(&[count]), node.shape.clone()] {
            // A part of a node is slower to read than all of it, so it must save a quarter.
            if !demand.is_sample
                && let Ok(ranges) = self.bounds(&shape, requests)
                && items(&ranges) < items(&best.1) / 4 * 3
            {
                best = (shape, ranges);
            }
        }
        let (shape, ranges) = best;
        let asked = if demand.is_sample { result_items } else { items_of(requests) };
        let (held, is_grouped) = (items(&ranges).saturating_mul(demand.parts), demand.parts > 1);
        let is_modest = held.saturating_mul(node.item_size) <= MODEST_BYTES;
        let fits = held / if is_modest { MAX_MODEST_GROWTH } else { MAX_GROWTH } <= asked
            && (!is_grouped || items(&ranges).saturating_mul(node.item_size) >= MIN_SEPARATE_BYTES);
        fits.then_some(Stored {
            node: id,
            shape,
            ranges,
            last_reader: demand.last_reader,
            is_grouped,
        })
    }

    /// The range of indices that `requests` reach along each axis of `shape`.
    fn bounds(&mut self, shape: &[usize], requests: &[Request]) -> Flow<Vec<Range<usize>>> {
        let (mut ranges, pieces) =
            (Vec::from_iter(shape.iter().map(|&size| size..0)), &mut self.pieces);
        (pieces.limit, pieces.is_sample) = (self.budget.free_pieces, false);
        for request in requests {
            pieces.start(request.clone());
            for (range, &size) in ranges.iter_mut().zip(shape).rev() {
                pieces.peel(size)?;
                for (low, high) in pieces.list.iter().map(|piece| piece.span(DIGIT)) {
                    *range = range.start.min(low as usize)..range.end.max(high as usize + 1);
                }
            }
        }
        if pieces.is_sample { Err(Stop::Crowded) } else { Ok(ranges) }
    }
}

/// Whether a long list picks among alike parts that are too short to repay a copy each.
fn picks_short_parts(along: &Loop) -> bool {
    along.has_unread_picks() && along.steps[PART] != 0 && (along.to as usize) < 4 * LINE
}

/// Whether a loop that comes out of `node` picks among near neighbours, each for another row of the result.
fn picks_across_rows(node: &Node, along: &Loop) -> bool {
    let step = match node.kind {
        Kind::Source(_) => along.steps[FROM].unsigned_abs(),
        Kind::Along { map: Map::Take(_) | Map::Repeat(_), .. } => {
            along.steps[NUMBER].unsigned_abs().saturating_mul(node.item_size)
        }
        _ => return false,
    };
    along.picks.is_some()
        && along.len > LINE
        && (1..LINE / 2).contains(&step)
        && along.to as usize >= LINE / 2
}

/// About one in `divisor` of the items of a request, from the start of its outermost loops.
fn sample(request: &Request, mut divisor: usize) -> Request {
    let mut sample = request.clone();
    for along in sample.loops.iter_mut().rev() {
        let len = (along.len / divisor).max(2);
        (divisor, along.len) = (divisor.div_ceil(along.len / len), len);
    }
    sample
}

impl Stored {
    /// The C-order numbers of the box's items within the node.
    fn numbers(&self) -> Result<Layout> {
        let dense = Layout::c_order(&self.shape)?;
        let corner = dense.position(PerAxis::from_iter(self.ranges.iter().map(|it| it.start)))?;
        Layout::new(Shape::from_iter(self.ranges.iter().map(Range::len)), dense.steps(), corner)
    }

    /// Where the items lie in the temporary array, in bytes.
    pub fn layout(&self, item_size: usize) -> Result<Layout> {
        Layout::c_order(self.numbers()?.shape())?.in_bytes(item_size)
    }

    fn request(&self, item_size: usize) -> Result<Request> {
        Ok(Request::new(&self.numbers()?, &self.layout(item_size)?))
    }

    /// Makes the node read `buffer`. Returns a new node for what is to be written there.
    pub fn replace_node(&self, lowering: &mut Lowering, buffer: usize) -> Result<NodeId> {
        let (node, numbers) = (lowering.nodes[self.node].clone(), self.numbers()?);
        let item_size = node.item_size;
        lowering.nodes.push(node);
        lowering.add_view(numbers.shape(), &numbers);
        let root = lowering.root();
        lowering.add_source(buffer, &self.layout(item_size)?, item_size);
        for (axis, range) in self.ranges.iter().enumerate() {
            lowering.widen(axis, self.shape[axis], std::slice::from_ref(range), 1);
        }
        lowering.nodes[self.node] = lowering.nodes.pop().expect("a node was just added");
        Ok(root)
    }
}
