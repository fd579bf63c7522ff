//! From a chain to its nodes, with neighbours merged wherever one node can do the work of two.

use std::ops::Range;
use std::sync::Arc;

use smallvec::smallvec;

use super::along::{Held, Map};
use super::batch::Batch;
use super::graph::{
    AxisPlace, Conversion, Group, Input, Kind, Node, NodeId, Source, last_operation,
};
use super::pieces::Pieces;
use super::request::{FROM, Loop, NUMBER, Request};
use crate::allocate::filled;
use crate::chain::{
    ByIdentity, Chain, Link, Operation, PadMode, Shape, Survey, roll_shifts, shape_and_axis,
};
use crate::error::Result;
use crate::item::{Astype, Converter, Dtype, Factor};
use crate::kernel::Backend;
use crate::layout::{Axis, Layout, PerAxis, merge_axes, resolve_axis};

/// A list of nodes in the making. Each comes after its inputs, so the last is the result so far.
pub(crate) struct Lowering {
    pub nodes: Vec<Node>,
    /// The back end that conversions are compiled for. With `None` they are left out.
    backend: Option<Backend>,
    /// Whether alike parts of a join share their nodes.
    groups_parts: bool,
    /// The batches that are to be written to temporary arrays, which the nodes take for sources.
    /// Their buffers are numbered on from the inputs'.
    pub batches: Vec<Batch>,
    /// The nodes before this one may have several readers, so no join may merge or drop them.
    shared_end: NodeId,
    pieces: Pieces,
}

/// What remains to be done for one link. A long chain would overflow the stack of a recursion.
enum Todo<'a> {
    Start(&'a Chain),
    Apply(&'a Chain, &'a Operation, &'a Chain),
    /// Keeps the node just made for the other uses of this link.
    Share(&'a Chain),
    /// Adds the part just lowered, whose nodes start at `first`, to its join. Then starts the next.
    Join {
        whole: &'a Chain,
        parts: Vec<&'a Chain>,
        nth: usize,
        first: NodeId,
        groups: Vec<Group>,
    },
}

impl Lowering {
    pub fn new(backend: Option<Backend>, groups_parts: bool) -> Self {
        let (nodes, batches, pieces) = Default::default();
        Self { nodes, backend, groups_parts, batches, shared_end: 0, pieces }
    }

    pub fn root(&self) -> NodeId {
        self.nodes.len() - 1
    }

    /// Adds the nodes of `chain`. `add_source` is given each source's number, layout and size of
    /// item in turn, and adds the nodes that read it. Batches are looked for only if there are
    /// `inputs`, which must then be the whole sources.
    pub fn add_chain(
        &mut self,
        (chain, survey): (&Chain, &Survey<'_>),
        inputs: Option<&[Input]>,
        mut add_source: impl FnMut(&mut Self, usize, &Layout, usize) -> Result<()>,
    ) -> Result<()> {
        let (mut todo, mut sources) = (Vec::with_capacity(8), 0);
        let mut shared = ByIdentity::<Node>::default();
        todo.push(Todo::Start(chain));
        while let Some(next) = todo.pop() {
            match next {
                Todo::Start(chain) => {
                    if survey.is_shared(chain) {
                        if let Some(node) = shared.get(&chain.identity()) {
                            self.add_shared(node.clone());
                            continue;
                        }
                        todo.push(Todo::Share(chain));
                    }
                    if let Some(inputs) = inputs
                        && let Some(batch) = Batch::of(chain, survey, inputs)
                    {
                        self.add_batch(batch, inputs.len())?;
                        continue;
                    }
                    match chain.link() {
                        Link::Source(layout) => {
                            let number = survey.buffer_of(chain).unwrap_or(sources);
                            add_source(self, number, layout, chain.dtype().size())?;
                            sources += 1;
                        }
                        Link::Then(input, operation) => {
                            todo.extend([Todo::Apply(input, operation, chain), Todo::Start(input)]);
                        }
                        Link::Stack(parts, _) => {
                            todo.extend(self.start_join(chain, Vec::from_iter(parts)))
                        }
                        Link::Concatenate([], _) => self.add_nothing(chain.dtype().size()),
                        Link::Concatenate(parts, axis) => {
                            let parts = innermost_parts(parts, axis, survey);
                            todo.extend(self.start_join(chain, parts));
                        }
                    }
                }
                Todo::Share(chain) => drop(shared.insert(chain.identity(), self.share_last())),
                Todo::Apply(input, operation, result) => self.apply(input, operation, result)?,
                Todo::Join { whole, parts, nth, first, mut groups } => {
                    let (axis, size) = match whole.link() {
                        Link::Concatenate(_, axis) => (axis, parts[nth].shape()[axis]),
                        Link::Stack(_, axis) => (axis, 1),
                        _ => unreachable!("only a join has parts"),
                    };
                    self.add_part(&mut groups, first, size);
                    match parts.get(nth + 1) {
                        Some(&part) => {
                            let (nth, first) = (nth + 1, self.nodes.len());
                            let join = Todo::Join { whole, parts, nth, first, groups };
                            todo.extend([join, Todo::Start(part)]);
                        }
                        None => self.add_join(whole, axis, groups),
                    }
                }
            }
        }
        Ok(())
    }

    /// A node with the items of the last one, of which each reader can have a copy to change.
    fn share_last(&mut self) -> Node {
        let (input, Node { kind, shape, item_size }) = (self.root(), &self.nodes[self.root()]);
        if !matches!(kind, Kind::Source(_) | Kind::Nothing) {
            let digits = merge_axes([(shape.iter().product(), 1)]);
            let kind = Kind::View { input, digits, base: 0 };
            self.add_shared(Node { kind, shape: shape.clone(), item_size: *item_size });
        }
        self.nodes[self.root()].clone()
    }

    fn add_shared(&mut self, node: Node) {
        let has_input = node.inputs().next().is_some();
        self.nodes.push(node);
        if has_input {
            self.shared_end = self.nodes.len();
        }
    }

    fn add_batch(&mut self, batch: Batch, inputs: usize) -> Result<()> {
        self.add_source(inputs + self.batches.len(), &batch.layout()?, batch.item_size);
        if let Some(link) = &batch.conversion
            && let Link::Then(_, Operation::Astype(astype)) = link.link()
        {
            self.add_astype(link, astype, &batch.shape, |axis| batch.whole_axis(axis));
        }
        self.batches.push(batch);
        Ok(())
    }

    fn start_join<'a>(&self, whole: &'a Chain, parts: Vec<&'a Chain>) -> [Todo<'a>; 2] {
        let (start, first) = (Todo::Start(parts[0]), self.nodes.len());
        [Todo::Join { whole, parts, nth: 0, first, groups: Vec::new() }, start]
    }

    fn push(&mut self, shape: &[usize], item_size: usize, kind: impl FnOnce() -> Kind) {
        let kind = if shape.contains(&0) { Kind::Nothing } else { kind() };
        self.nodes.push(Node { kind, shape: Shape::from_slice(shape), item_size });
    }

    pub fn add_nothing(&mut self, item_size: usize) {
        self.push(&[0], item_size, || Kind::Nothing);
    }

    /// Adds an array that lies in buffer number `buffer`.
    pub fn add_source(&mut self, buffer: usize, layout: &Layout, item_size: usize) {
        let starts = smallvec![(buffer, layout.base() as isize)];
        let source = || Kind::Source(Source { digits: merge_axes(layout.axes()), starts });
        self.push(layout.shape(), item_size, source);
    }

    /// Widens an axis of the last node, which holds only every `step`-th index of `ranges`, to the
    /// `size` that it has in the whole array.
    pub fn widen(&mut self, axis: usize, size: usize, ranges: &[Range<usize>], step: usize) {
        let mut shape = self.nodes[self.root()].shape.clone();
        if shape[axis] != size {
            self.add_along(&mut shape, axis, size, Map::Held(Arc::new(Held::new(ranges, step))));
        }
    }

    fn apply(&mut self, input: &Chain, operation: &Operation, result: &Chain) -> Result<()> {
        let (shape, dtype) = (input.shape(), input.dtype());
        if result.shape().contains(&0) {
            self.add_nothing(result.dtype().size());
            return Ok(());
        }
        match operation {
            Operation::Reshape(_) => {}
            Operation::Pad { widths, mode, value } => {
                self.pad(shape, widths, *mode, value, dtype)?
            }
            Operation::Roll { shifts, axes } => {
                let (mut shape, shifts) = roll_shifts(shape, shifts, axes.as_deref())?;
                for (axis, shift) in shifts.into_iter().enumerate().filter(|(_, by)| *by > 0) {
                    self.roll(&mut shape, axis, shift);
                }
            }
            Operation::Take { indices, axis } => {
                let (mut shape, axis) = shape_and_axis(shape, *axis)?;
                self.add_along(&mut shape, axis, indices.len(), Map::Take(indices.clone()));
            }
            Operation::Repeat { counts, axis } => {
                let (mut shape, axis) = shape_and_axis(shape, *axis)?;
                let size = result.shape()[axis];
                if counts.len() == 1 {
                    let mut factors: PerAxis<_> = smallvec![1; shape.len()];
                    factors[axis] = size / shape[axis];
                    self.add_view(
                        result.shape(),
                        Layout::c_order(shape)?.stretch(factors)?.parts(),
                    );
                } else {
                    self.add_along(&mut shape, axis, size, Map::Repeat(counts.clone()));
                }
            }
            Operation::Astype(astype) => self.add_astype(result, astype, shape, |axis| axis),
            Operation::SwapBytes(ranges) => {
                if self.backend.is_some() && ranges.iter().any(|range| range.len() > 1) {
                    self.convert(shape, dtype, Conversion::SwapBytes(ranges.clone()));
                }
            }
            _ => self.add_view(result.shape(), operation.numbers(shape)?.parts()),
        }
        Ok(())
    }

    /// Converts the last node, which has `shape`, by the `astype` that ends `link`. `axis_here`
    /// gives the axis of `shape` that an axis of `link` is.
    fn add_astype(
        &mut self,
        link: &Chain,
        astype: &Astype,
        shape: &[usize],
        axis_here: impl Fn(usize) -> usize,
    ) {
        let (from, _) = last_operation(link).expect("it ends with the conversion");
        let Some(backend) = self.backend.filter(|_| astype.changes(from)) else { return };
        let place = |factor: &Option<Factor>| {
            let axis = resolve_axis(factor.as_ref()?.axis()?, link.shape().len()).ok()?;
            Some(AxisPlace::new(shape, axis_here(axis)))
        };
        let axes = [place(&astype.scale), place(&astype.bias)];
        let converter = Box::new(Converter::new(from, astype, backend));
        self.convert(
            shape,
            astype.dtype,
            Conversion::Numbers { link: link.clone(), converter, axes },
        );
    }

    fn convert(&mut self, shape: &[usize], to: Dtype, conversion: Conversion) {
        let (input, conversion) = (self.root(), Arc::new(conversion));
        self.push(shape, to.size(), || Kind::Convert { input, conversion });
    }

    /// Adds the items of the last node that have the numbers in `parts`.
    pub fn add_view(&mut self, shape: &[usize], parts: &Layout) {
        let (outer, base, input) = (merge_axes(parts.axes()), parts.base() as isize, self.root());
        let Node { kind, shape: input_shape, item_size } = &mut self.nodes[input];
        let count = input_shape.iter().fold(1_usize, |count, &size| count.wrapping_mul(size));
        if outer[..] == [(count, 1)] {
            return;
        }
        let inner = match kind {
            Kind::Source(Source { digits, starts }) => Some((digits, &mut starts[0].1)),
            Kind::View { digits, base, .. } => Some((digits, base)),
            _ => None,
        };
        if let Some((digits, start)) = inner
            && let Some(composed) = compose(&mut self.pieces, (&outer, base), (digits, *start))
        {
            (*digits, *start) = composed;
            *input_shape = Shape::from_slice(shape);
            return;
        }
        let item_size = *item_size;
        self.push(shape, item_size, || Kind::View { input, digits: outer, base });
    }

    /// Gives an axis of the last node, which has `shape`, a new size.
    fn add_along(&mut self, shape: &mut Shape, axis: usize, size: usize, map: Map) {
        let (input, input_size) = (self.root(), std::mem::replace(&mut shape[axis], size));
        let along = || Kind::Along { input, axis: AxisPlace::new(shape, axis), input_size, map };
        self.push(shape, self.nodes[input].item_size, along);
    }

    fn pad(
        &mut self,
        shape: &[usize],
        widths: &[(usize, usize)],
        mode: PadMode,
        value: &[u8],
        dtype: Dtype,
    ) -> Result<()> {
        let mut shape = Shape::from_slice(shape);
        // The first axis comes last, so that a request is cut into long pieces before short ones.
        for axis in (0..shape.len()).rev() {
            let (before, after) = widths[axis % widths.len()];
            let (size, shift) = (shape[axis] as isize, before as isize);
            let map = match mode {
                _ if before + after == 0 => continue,
                PadMode::Constant => {
                    let mut item = filled(0, dtype.size())?;
                    item[..value.len()].copy_from_slice(value);
                    Map::Constant { shift, value: Arc::new(item) }
                }
                PadMode::Edge => Map::Edge { shift },
                _ if size == 1 => Map::Edge { shift },
                PadMode::Reflect => Map::Mirror { shift, period: 2 * size - 2 },
                PadMode::Symmetric => Map::Mirror { shift, period: 2 * size },
                PadMode::Wrap => Map::Wrap { shift },
            };
            self.add_along(&mut shape, axis, size as usize + before + after, map);
        }
        Ok(())
    }

    /// Adds to an earlier roll of the same axis, if only rolls of other axes came since.
    fn roll(&mut self, shape: &mut Shape, axis: usize, by: usize) {
        let place = AxisPlace::new(shape, axis);
        let is_inside =
            |one: AxisPlace, other: AxisPlace| other.inner.is_multiple_of(one.inner * one.size);
        let mut node = self.root();
        while let Kind::Along { input, axis, input_size, map: Map::Wrap { shift } } =
            &mut self.nodes[node].kind
            && axis.size == *input_size
        {
            if *axis == place {
                *shift = ((*shift as usize + by) % place.size) as isize;
                return;
            }
            if !is_inside(*axis, place) && !is_inside(place, *axis) {
                break;
            }
            node = *input;
        }
        self.add_along(shape, axis, place.size, Map::Wrap { shift: by as isize });
    }

    /// Adds a part of `size` indices, whose nodes are those from `first` on, to a join.
    fn add_part(&mut self, groups: &mut Vec<Group>, first: NodeId, size: usize) {
        let len = self.nodes.len() - first;
        if size == 0 {
            return self.nodes.truncate(first.max(self.shared_end));
        }
        let (earlier, new) = self.nodes.split_at_mut(first);
        if let Some(group) = groups.last_mut()
            && self.groups_parts
            && (group.size, group.nodes) == (size, len)
            && group.input + 1 == first
            && first - len >= self.shared_end
            && let old = &mut earlier[first - len..]
            && old.iter().zip(&*new).all(|(old, new)| old.is_like(new, len))
        {
            for (old, new) in old.iter_mut().zip(new) {
                if let (Kind::Source(old), Kind::Source(new)) = (&mut old.kind, &new.kind) {
                    old.starts.extend_from_slice(&new.starts);
                }
            }
            group.parts += 1;
            return self.nodes.truncate(first);
        }
        let start = groups.last().map_or(0, |group| group.start + group.size * group.parts);
        groups.push(Group { input: self.root(), nodes: len, start, size, parts: 1 });
    }

    fn add_join(&mut self, whole: &Chain, axis: usize, groups: Vec<Group>) {
        if !matches!(groups[..], [Group { parts: 1, input, .. }] if input == self.root()) {
            let join = || Kind::Join { axis: AxisPlace::new(whole.shape(), axis), groups };
            self.push(whole.shape(), whole.dtype().size(), join);
        }
    }
}

/// The parts of a concatenation, where each that is itself one along `axis` gives its own parts.
/// An array that grew by one part at a time is then one node, and no deeper than any other.
fn innermost_parts<'a>(parts: &'a [Chain], axis: usize, survey: &Survey<'_>) -> Vec<&'a Chain> {
    let (mut found, mut waiting) = (Vec::new(), Vec::from_iter(parts.iter().rev()));
    while let Some(chain) = waiting.pop() {
        match chain.link() {
            Link::Concatenate(parts, other) if other == axis && !survey.is_shared(chain) => {
                waiting.extend(parts.iter().rev())
            }
            _ => found.push(chain),
        }
    }
    found
}

/// The digits and base of one view that does the work of two, if there is such a view.
fn compose(
    pieces: &mut Pieces,
    (outer, outer_base): (&[Axis], isize),
    (inner, inner_base): (&[Axis], isize),
) -> Option<(PerAxis<Axis>, isize)> {
    if let [(_, scale)] = *inner {
        let digits = outer.iter().map(|&(size, step)| (size, step * scale));
        return Some((merge_axes(digits), inner_base + outer_base * scale));
    }
    let mut request = Request::default();
    request.start.slots[NUMBER] = outer_base;
    request.loops.extend(outer.iter().rev().map(|&(len, step)| Loop::new(len, NUMBER, step, 0)));
    pieces.start(request);
    pieces.weigh_digits(inner, inner_base).ok()?;
    let [piece] = &pieces.list[..] else { return None };
    let digits = piece.loops.iter().rev().map(|along| (along.len, along.steps[FROM]));
    Some((merge_axes(digits), piece.start.slots[FROM]))
}
