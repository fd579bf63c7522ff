//! Passing a request through a node, to its inputs.

use std::mem::take;

use super::along::{digit_of, not_held};
use super::graph::{AxisPlace, Conversion, Group, Kind, Node, NodeId};
use super::pieces::{MAX_PIECES, Pieces};
use super::request::{DIGIT, FACTORS, FROM, Flow, Loop, NUMBER, PART, Request, Stop};
use crate::layout::{Axis, PerAxis};

/// What a piece asks for next.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Next {
    /// The items of this node.
    Node(NodeId),
    /// The bytes at `FROM` in the buffers of the source just pulled from.
    Bytes,
    /// The constant of the border just pulled from.
    Constant,
}

/// Cuts `request` into pieces that are each one request to an input of `node`. It does not convert.
pub(crate) fn pull(
    node: &Node,
    request: Request,
    pieces: &mut Pieces,
    mut emit: impl FnMut(Next, Request),
) -> Flow {
    pieces.start_merged(request);
    match &node.kind {
        Kind::Nothing => return Err(Stop::Failed(not_held())),
        Kind::Source(source) => {
            pieces.weigh_digits(&source.digits, 0)?;
            pieces.list.drain(..).for_each(|piece| emit(Next::Bytes, piece));
        }
        Kind::View { input, digits, base } => {
            pieces.weigh_digits(digits, *base)?;
            pieces.rewrite(|slots| slots[NUMBER] = take(&mut slots[FROM]));
            pieces.list.drain(..).for_each(|piece| emit(Next::Node(*input), piece));
        }
        Kind::Along { input, axis, input_size, map } => {
            let size = *input_size as isize;
            take_apart(pieces, *axis)?;
            pieces.rewrite(|slots| slots[FROM] += take(&mut slots[NUMBER]) * size * inner(*axis));
            map.apply(pieces, size)?;
            for mut piece in pieces.list.drain(..) {
                if (0..size).contains(&digit_of(&piece)) {
                    put_together(&mut piece, *axis);
                    emit(Next::Node(*input), piece);
                } else {
                    emit(Next::Constant, blank(piece));
                }
            }
        }
        Kind::Join { axis, groups } => pull_join(*axis, groups, pieces, emit)?,
        Kind::Convert { input, .. } => {
            pieces.list.drain(..).for_each(|piece| emit(Next::Node(*input), piece));
        }
    }
    Ok(())
}

/// A request that writes the same places, but reads one place for all of them, as a fill does.
pub(crate) fn blank(mut request: Request) -> Request {
    request.rewrite(|slots| *slots = Default::default());
    request.loops.iter_mut().for_each(|along| along.picks = None);
    request
}

/// Cuts a request to a conversion until its [`FACTORS`] say which scale and bias each item takes.
pub(crate) fn find_factors(conversion: &Conversion, request: Request, pieces: &mut Pieces) -> Flow {
    pieces.start_merged(request);
    let Conversion::Numbers { axes, .. } = conversion else { return Ok(()) };
    for (slot, axis) in FACTORS.into_iter().zip(axes) {
        let Some(axis) = *axis else { continue };
        if slot == FACTORS[1] && axes[0] == axes[1] {
            pieces.rewrite(|slots| slots[slot] = slots[FACTORS[0]]);
            continue;
        }
        pieces.rewrite(|slots| slots[slot] = slots[NUMBER]);
        take_apart(pieces, axis)?;
        pieces.rewrite(|slots| {
            (slots[NUMBER], slots[slot]) = (slots[slot], slots[DIGIT]);
            (slots[DIGIT], slots[FROM]) = (0, 0);
        });
    }
    Ok(())
}

fn inner(axis: AxisPlace) -> isize {
    axis.inner as isize
}

/// Splits each item's number in three. `DIGIT` gets its index along `axis`, `FROM` its number
/// within the axes after that, and `NUMBER` its number within the axes before.
fn take_apart(pieces: &mut Pieces, axis: AxisPlace) -> Flow {
    pieces.peel(axis.inner)?;
    pieces.rewrite(|slots| slots[FROM] = slots[DIGIT]);
    pieces.peel(axis.size)
}

/// Makes the number again from the digit and from `FROM`, which holds what all the other axes add
/// to it.
fn put_together(piece: &mut Request, axis: AxisPlace) {
    piece.rewrite(|slots| {
        slots[NUMBER] = take(&mut slots[FROM]) + take(&mut slots[DIGIT]) * inner(axis);
    });
}

fn pull_join(
    axis: AxisPlace,
    groups: &[Group],
    pieces: &mut Pieces,
    mut emit: impl FnMut(Next, Request),
) -> Flow {
    let group_of =
        |index: isize| &groups[groups.partition_point(|group| group.start as isize <= index) - 1];
    take_apart(pieces, axis)?;
    pieces.cut(|index| {
        let Group { start, size, parts, .. } = *group_of(index);
        start as isize..(start + size * parts) as isize
    })?;
    let mut by_group = take(&mut pieces.list);
    for mut piece in by_group.drain(..) {
        let group = group_of(digit_of(&piece));
        let (size, parts) = (group.size as isize, group.parts as isize);
        piece.start.slots[DIGIT] -= group.start as isize;
        piece.rewrite(|slots| slots[FROM] += take(&mut slots[NUMBER]) * size * inner(axis));
        if parts == 1 {
            put_together(&mut piece, axis);
            emit(Next::Node(group.input), piece);
            continue;
        }
        pieces.start(piece);
        pieces.reduce(size)?;
        for mut piece in pieces.list.drain(..) {
            piece.rewrite(|slots| slots[PART] = slots[PART] * parts + slots[NUMBER]);
            put_together(&mut piece, axis);
            emit(Next::Node(group.input), piece);
        }
    }
    pieces.list = by_group;
    Ok(())
}

/// Pulls a request through every node from `root` down, and shows `visit` each piece on the way.
/// A piece goes on through the node that it asks only if `visit` returns `true`.
pub(crate) fn trace(
    nodes: &[Node],
    root: NodeId,
    request: &Request,
    pieces: &mut Pieces,
    mut visit: impl FnMut(Visit<'_>) -> Flow<bool>,
) -> Flow {
    pieces.picks.clear();
    let mut waiting = vec![(Next::Node(root), root, request.clone())];
    while let Some((next, from, request)) = waiting.pop() {
        let node = if let Next::Node(node) = next { node } else { from };
        let goes_on = visit(Visit { next, node, request: &request, pieces })?;
        if goes_on && next == Next::Node(node) {
            let emit = |next, piece| waiting.push((next, node, piece));
            pull(&nodes[node], request, pieces, emit)?;
        }
        if waiting.len() > MAX_PIECES {
            return Err(Stop::Crowded);
        }
    }
    Ok(())
}

/// A piece on its way through the nodes.
pub(crate) struct Visit<'a> {
    pub next: Next,
    /// The node that it asks, or the one that it came out of if it asks for no other.
    pub node: NodeId,
    pub request: &'a Request,
    /// Holds the picks, and may be used to cut the request further.
    pub pieces: &'a mut Pieces,
}

/// The same request with its loops split where the first rearrangement under `root` has axes, so
/// that tiles can follow those even if the result has merged them.
pub(crate) fn refined(nodes: &[Node], mut root: NodeId, whole: Request) -> Request {
    const KEPT: usize = FACTORS[0];
    while let Kind::Convert { input, .. } = nodes[root].kind {
        root = input;
    }
    let digits: PerAxis<Axis> = match &nodes[root].kind {
        Kind::Source(source) => source.digits.clone(),
        Kind::View { digits, .. } => digits.clone(),
        _ => nodes[root].shape.iter().map(|&size| (size, 0)).collect(),
    };
    let (mut merged, mut pieces) = (whole.clone(), Pieces::default());
    merged.merge();
    for mut request in [merged, whole.clone()] {
        request.rewrite(|slots| slots[KEPT] = slots[NUMBER]);
        pieces.start(request);
        if pieces.weigh_digits(&digits, 0).is_ok()
            && let [piece] = &mut pieces.list[..]
        {
            piece.rewrite(|slots| *slots = Loop::new(0, NUMBER, slots[KEPT], 0).steps);
            return piece.clone();
        }
    }
    whole
}
