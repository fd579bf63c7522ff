//! Temporary arrays, for chains that would otherwise shatter into tiny pieces.
//!
//! Each operation can multiply the pieces of the one after it: twelve padded axes make 3^12. Where
//! a typical box takes too many, the nodes at some depth are first written to temporary arrays,
//! from which any request is a single piece again.

use super::graph::{Kind, Node, NodeId};
use super::lower::Lowering;
use super::needs::{IndexSet, Reading, find_needs};
use super::operation::Shape;
use super::pieces::{MAX_PIECES, Pieces};
use super::pull::{Next, trace};
use super::request::{Halves, NUMBER, Request, Stop};
use super::tiles::Tiler;
use crate::error::Result;
use crate::layout::{Layout, PerAxis};

/// The items of the box by which a chain is judged.
const SAMPLE_ITEMS: usize = 256 << 10;
/// Following one more piece through one node takes about as long as moving this many items.
const ITEMS_PER_VISIT: usize = 64;
/// A temporary array has at most this many times the items of the result.
const MAX_GROWTH: usize = 4;

/// A temporary array that is to be written before the pass that asked for it.
pub(super) struct Intermediate {
    pub root: NodeId,
    /// Its items' positions, in bytes.
    pub layout: Layout,
    pub buffer: usize,
}

/// Whether `sample` takes at most `limit` visits to the nodes that are less than `depth` deep.
fn is_smooth(
    nodes: &[Node],
    root: NodeId,
    sample: &Request,
    depth: usize,
    limit: usize,
) -> Result<bool> {
    let (mut halves, mut pieces, mut visits) = (Halves(vec![sample.clone()]), Pieces::default(), 0);
    let mut attempt = |part: &Request| {
        let before = visits;
        let traced = trace(nodes, root, part, &mut pieces, |visit| {
            visits += 1;
            Ok(visit.depth < depth && visits <= limit)
        });
        if let Err(Stop::Crowded) = traced {
            // Halving will come to an end, and its failures count for little beside the successes.
            visits = visits.min(before + MAX_PIECES / 8);
        }
        traced.map(|()| visits)
    };
    loop {
        match halves.next(&mut attempt)? {
            Some(visits) if visits > limit => return Ok(false),
            Some(_) => {}
            None => return Ok(true),
        }
    }
}

/// The depth of the nodes that should be written to temporary arrays, if any should.
pub(super) fn depth_to_store(
    nodes: &[Node],
    root: NodeId,
    whole: &Request,
) -> Result<Option<usize>> {
    let sample = Tiler::new(nodes, root).sample(whole, SAMPLE_ITEMS);
    let spare = 4 * MAX_PIECES + sample.item_count() / ITEMS_PER_VISIT;
    let is_smooth = |depth, spare| is_smooth(nodes, root, &sample, depth, spare + 4 * nodes.len());
    if is_smooth(usize::MAX, spare)? || !is_smooth(1, spare)? {
        return Ok(None);
    }
    // Since there is to be a temporary array, it is put where the rest has pieces to spare.
    let (mut smooth, mut rough) = (1, nodes.len() + 1);
    while rough - smooth > 1 {
        let depth = smooth.midpoint(rough);
        *(if is_smooth(depth, spare / 4)? { &mut smooth } else { &mut rough }) = depth;
    }
    Ok(Some(smooth))
}

/// Makes each node at `depth` read a temporary array that holds what `whole` needs of it. Their
/// buffers are numbered from `first_buffer`. No parts of a join may be grouped.
pub(super) fn add_temporaries(
    lowering: &mut Lowering,
    root: NodeId,
    whole: &Request,
    depth: usize,
    first_buffer: usize,
    result_items: usize,
) -> Result<Vec<Intermediate>> {
    let nodes = &lowering.nodes;
    let needs = find_needs(nodes, root, whole.clone(), false, |visit| {
        let is_stored = visit.depth == depth && matches!(visit.next, Next::Node(_));
        let shape = &nodes[visit.node].shape;
        is_stored.then_some(Reading { array: visit.node, shape, slot: NUMBER, base: 0 })
    })?;
    let mut temporaries = Vec::new();
    for (id, sets) in needs {
        let node = lowering.nodes[id].clone();
        let len_of = |set: &IndexSet| set.bounds().len().div_ceil(set.step());
        let held: Shape = sets.iter().map(len_of).collect();
        let is_dense = matches!(&node.kind, Kind::Source(source) if source.digits.len() <= 1);
        if is_dense || held.iter().product::<usize>() / MAX_GROWTH > result_items {
            continue;
        }
        let (shape, item_size) = (node.shape.clone(), node.item_size);
        let dense = Layout::c_order(&shape)?;
        let corner =
            dense.position(sets.iter().map(|it| it.bounds().start).collect::<PerAxis<_>>())?;
        let steps = dense.steps().iter().zip(&sets).map(|(step, set)| step * set.step() as isize);
        lowering.nodes.push(node);
        lowering.add_view(&held, &Layout::new(&held, steps.collect::<PerAxis<_>>(), corner)?);

        let (root, buffer) = (lowering.root(), first_buffer + temporaries.len());
        let layout = Layout::c_order(&held)?.in_bytes(item_size)?;
        lowering.add_source(buffer, &layout, item_size);
        for (axis, set) in sets.iter().enumerate() {
            lowering.widen(axis, shape[axis], &[set.bounds()], set.step());
        }
        lowering.nodes[id] = lowering.nodes.pop().expect("a node was just added");
        temporaries.push(Intermediate { root, layout, buffer });
    }
    Ok(temporaries)
}
