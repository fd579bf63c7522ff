//! A chain as the user built it: a tree of shared links, each checked when it is added.

use std::fmt;
use std::sync::Arc;

use super::index_list::LONG_LIST;
use super::operation::{Operation, PadMode, Shape};
use crate::error::{Result, ensure};
use crate::item::Dtype;
use crate::layout::{Layout, check_shape, count_items, per_axis, resolve_axis};

/// The most sources, operations and joins in a chain. A part that is used twice counts twice.
const MAX_LINKS: usize = 1 << 24;

/// Making so many items twice takes far longer than noticing that a link is used twice.
const HEAVY_ITEMS: usize = 1 << 16;
/// Freeing so few links by recursion takes little of the stack.
const SHALLOW_LINKS: usize = 32;

/// Arrays and the operations to apply to them, with no data. Its items have a type that is known
/// only at run time; [`Lazy`](crate::Lazy) is the typed form, with data.
///
/// A chain starts from the layout of one *source*. Joining chains gives one of several sources,
/// which are numbered from left to right. Each step is checked as it is added, and takes the same
/// short time however long the chain is. Clones share their steps.
///
/// ```
/// use restride::{Astype, Chain, Number, Operation, Options};
///
/// let frame = Chain::dense([2], Number::U8)?.then(Operation::Flip(0))?;
/// let batch = Chain::stack([frame.clone(), frame], 1)?
///     .then(Operation::Astype(Astype::new(Number::F32).scale(0.5)))?;
/// let mut result = [0.0_f32; 4];
/// batch.plan(Options::new())?.run_lists(&[&[2_u8, 4], &[6, 8]], &mut [&mut result])?;
/// assert_eq!(result, [2.0, 4.0, 1.0, 3.0]);
/// # Ok::<(), restride::Error>(())
/// ```
#[derive(Clone)]
#[must_use = "an operation returns its result, and changes nothing in place"]
pub struct Chain {
    last: Arc<Last>,
    dtype: Dtype,
}

struct Last {
    kind: Kind,
    /// Holds at most `isize::MAX` items.
    shape: Shape,
    sources: usize,
    links: usize,
    /// Whether it, or any link before it, has a long list of indices or counts, or a large result.
    is_heavy: bool,
}

enum Kind {
    /// With the address of position 0, if the chain is that of a [`Lazy`](crate::Lazy).
    Source(Layout, usize),
    Then(Chain, Operation),
    Join {
        parts: Vec<Chain>,
        axis: usize,
        is_stack: bool,
    },
}

/// The last step of a chain.
#[derive(Clone, Copy, Debug)]
pub enum Link<'a> {
    /// A source, whose positions count bytes.
    Source(&'a Layout),
    /// An operation on a shorter chain.
    Then(&'a Chain, &'a Operation),
    /// Parts along a new axis.
    Stack(&'a [Chain], usize),
    /// Parts along one of their axes.
    Concatenate(&'a [Chain], usize),
}

impl Chain {
    /// A chain of one source and no operations. The positions of `layout` count bytes.
    #[inline]
    pub fn new(layout: Layout, dtype: impl Into<Dtype>) -> Result<Self> {
        Self::at_address(0, layout, dtype.into())
    }

    /// A source that remembers where its buffer is.
    #[inline]
    pub(crate) fn at_address(address: usize, layout: Layout, dtype: Dtype) -> Result<Self> {
        let shape = per_axis(layout.rank(), |axis| layout.shape()[axis]);
        count_items("chain", &shape)?;
        buffer_bytes("chain", &layout, dtype.size())?;
        let last = Last {
            kind: Kind::Source(layout, address),
            shape,
            sources: 1,
            links: 1,
            is_heavy: false,
        };
        Ok(Self { last: Arc::new(last), dtype })
    }

    /// A chain of one source that is dense and in C order.
    pub fn dense(shape: impl AsRef<[usize]>, dtype: impl Into<Dtype>) -> Result<Self> {
        let dtype = dtype.into();
        Self::new(Layout::c_order(shape)?.in_bytes(dtype.size())?, dtype)
    }

    /// This chain with one more operation.
    pub fn then(&self, operation: Operation) -> Result<Self> {
        let (shape, dtype) = operation.result(self.shape(), self.dtype)?;
        check_links(operation.name(), self.last.links + 1)?;
        Ok(self.with_link(operation, shape, dtype))
    }

    #[inline]
    fn with_link(&self, operation: Operation, shape: Shape, dtype: Dtype) -> Self {
        let is_heavy = self.last.is_heavy
            || shape.iter().fold(1_usize, |items, &size| items.saturating_mul(size)) > HEAVY_ITEMS
            || matches!(&operation, Operation::Take { indices: list, .. } | Operation::Repeat { counts: list, .. } if list.len() > LONG_LIST);
        let (kind, Last { sources, links, .. }) =
            (Kind::Then(self.clone(), operation), &*self.last);
        let last = Last { kind, shape, sources: *sources, links: links + 1, is_heavy };
        Self { last: Arc::new(last), dtype }
    }

    /// Reverses the order of the axes. It cannot fail, so the limit on links is left to the next
    /// step that can.
    pub(crate) fn transpose(&self) -> Self {
        let axes = (0..self.shape().len() as isize).rev().collect();
        let shape = self.shape().iter().rev().copied().collect();
        self.with_link(Operation::Permute(axes), shape, self.dtype)
    }

    /// This chain with any operation of a [`Layout`]. `operation` is given the layout that numbers
    /// the items in C order.
    ///
    /// ```
    /// # use restride::{Chain, Number};
    /// let samples = Chain::dense([100], Number::I16)?;
    /// assert_eq!(samples.view(|layout| layout.windows(0, 20, 10))?.shape(), [9, 20]);
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn view(&self, operation: impl FnOnce(&Layout) -> Result<Layout>) -> Result<Self> {
        self.then(Operation::View(operation(&Layout::c_order(self.shape())?)?))
    }

    /// Joins parts of one shape and type along a new axis, as NumPy's `stack`.
    pub fn stack(parts: impl IntoIterator<Item = Self>, axis: isize) -> Result<Self> {
        Self::join("stack", parts.into_iter().collect(), axis, true)
    }

    /// As [`stack`](Self::stack), for parts that need only have one rank. Each axis of each part is
    /// padded at its end to the longest size among them. `value` is the bytes of the item that fills
    /// the rest, or none for zeros.
    pub fn stack_padded(
        parts: impl IntoIterator<Item = Self>,
        axis: isize,
        value: &[u8],
    ) -> Result<Self> {
        let parts = Vec::from_iter(parts);
        let paddings = paddings_to_longest("stack", parts.iter().map(Self::shape))?;
        let pad = |(part, widths): (Self, Vec<_>)| match widths.iter().all(|&it| it == (0, 0)) {
            true => Ok(part),
            false => {
                part.then(Operation::Pad { widths, mode: PadMode::Constant, value: value.to_vec() })
            }
        };
        Self::stack(parts.into_iter().zip(paddings).map(pad).collect::<Result<Vec<_>>>()?, axis)
    }

    /// Adds a border of `widths[k]` items before and after each axis, with a constant for each
    /// channel. `values` has the bytes of one item for each index that `axis` has in the result.
    pub fn pad_channels(
        &self,
        widths: &[(usize, usize)],
        axis: isize,
        values: &[u8],
    ) -> Result<Self> {
        let pad = |widths: &[_], value: &[_]| Operation::Pad {
            widths: widths.to_vec(),
            mode: PadMode::Constant,
            value: value.to_vec(),
        };
        let (plain, size) = (self.then(pad(widths, &[]))?, self.dtype.size());
        let shape = plain.shape();
        let axis = resolve_axis(axis, shape.len()).map_err(|error| error.during("pad"))?;
        ensure!(
            shape[axis].checked_mul(size) == Some(values.len()),
            "pad",
            Shape on axis,
            "axis {axis} has size {}, so it needs as many constants, not {}",
            shape[axis],
            values.len() / size.max(1)
        );
        if size == 0 || shape.contains(&0) {
            return Ok(plain);
        }
        // Each constant is the border of a join of no parts, so it needs no source.
        let kind = Kind::Join { parts: Vec::new(), axis: 0, is_stack: false };
        let last =
            Last { kind, shape: Shape::from_slice(&[0]), sources: 0, links: 1, is_heavy: false };
        let nothing = Self { last: Arc::new(last), dtype: self.dtype };
        let constants = values.chunks(size).map(|value| nothing.then(pad(&[(0, 1)], value)));
        let mut steps = vec![0; shape.len()];
        steps[axis] = 1;
        let mut fill = Self::concatenate(constants.collect::<Result<Vec<_>>>()?, 0)?
            .then(Operation::View(Layout::new(shape, steps, 0)?))?;
        // Each axis's borders span the axes after it, and only the middle of those before it.
        let mut borders = Vec::new();
        for (axis, (&size, &(before, after))) in
            self.shape().iter().zip(widths.iter().cycle()).enumerate()
        {
            if before + after > 0 {
                let crop = |skip, keep| fill.view(|it| it.crop(axis, skip, keep));
                borders.push((axis, crop(0, before)?, crop(before + size, after)?));
                fill = crop(before, size)?;
            }
        }
        borders.into_iter().try_rfold(self.clone(), |middle, (axis, front, back)| {
            Self::concatenate([front, middle, back], axis as isize)
        })
    }

    /// Joins parts of one type along an axis, as NumPy's `concatenate`. Their other sizes must agree.
    pub fn concatenate(parts: impl IntoIterator<Item = Self>, axis: isize) -> Result<Self> {
        Self::join("concatenate", parts.into_iter().collect(), axis, false)
    }

    fn join(name: &'static str, parts: Vec<Self>, axis: isize, is_stack: bool) -> Result<Self> {
        ensure!(!parts.is_empty(), name, Argument, "there must be at least one part");
        let (first, dtype) = (parts[0].shape(), parts[0].dtype);
        let axis = resolve_axis(axis, first.len() + usize::from(is_stack))
            .map_err(|error| error.during(name))?;
        let (mut size, mut sources, mut links) = (0_usize, 0, 1);
        for (nth, part) in parts.iter().enumerate() {
            let (shape, other) = (part.shape(), part.dtype);
            let may_differ = |other_axis| !is_stack && other_axis == axis;
            ensure!(
                shape.len() == first.len()
                    && (0..shape.len()).all(|at| shape[at] == first[at] || may_differ(at)),
                name,
                Shape,
                "part {nth} has shape {shape:?}, which does not fit part 0's, {first:?}{}",
                if is_stack { String::new() } else { format!(", along axis {axis}") }
            );
            ensure!(other == dtype, name, Type, "part {nth} has {other}, but part 0 has {dtype}");
            size = size.saturating_add(if is_stack { 1 } else { shape[axis] });
            sources += part.last.sources;
            links = check_links(name, links + part.last.links)?;
        }
        let mut shape = Shape::from_slice(first);
        if is_stack {
            shape.insert(axis, 0);
        }
        shape[axis] = size;
        check_shape(name, &shape)?;
        count_items(name, &shape)?;
        let is_heavy = parts.iter().any(|part| part.last.is_heavy);
        let kind = Kind::Join { parts, axis, is_stack };
        Ok(Self { last: Arc::new(Last { kind, shape, sources, links, is_heavy }), dtype })
    }

    /// The shape of the result.
    pub fn shape(&self) -> &[usize] {
        &self.last.shape
    }

    /// The type of the result's items.
    pub fn dtype(&self) -> Dtype {
        self.dtype
    }

    /// The number of buffers that a run reads. A part that was joined twice counts twice.
    pub fn source_count(&self) -> usize {
        self.last.sources
    }

    /// The same bytes as items of another type of the same size.
    pub(crate) fn with_dtype(&self, dtype: Dtype) -> Result<Self> {
        let old = self.dtype;
        ensure!(dtype.size() == old.size(), "chain", Type, "{old} and {dtype} differ in size");
        Ok(Self { last: Arc::clone(&self.last), dtype })
    }

    /// The last step.
    pub(crate) fn link(&self) -> Link<'_> {
        match &self.last.kind {
            Kind::Source(layout, _) => Link::Source(layout),
            Kind::Then(input, operation) => Link::Then(input, operation),
            Kind::Join { parts, axis, is_stack: true } => Link::Stack(parts, *axis),
            Kind::Join { parts, axis, .. } => Link::Concatenate(parts, *axis),
        }
    }

    /// The address that a source was given.
    pub(crate) fn address(&self) -> usize {
        if let Kind::Source(_, address) = self.last.kind { address } else { 0 }
    }

    /// A number that only clones of this chain have, for as long as it lives.
    pub(crate) fn identity(&self) -> usize {
        Arc::as_ptr(&self.last).addr()
    }

    /// Whether it has so few links that they can be freed by recursion.
    pub(crate) fn is_shallow(&self) -> bool {
        self.last.links <= SHALLOW_LINKS
    }

    /// The number of sources, operations and joins.
    pub(super) fn link_count(&self) -> usize {
        self.last.links
    }

    /// Whether working through it takes longer than so many plain links would.
    pub(super) fn costs_more_than(&self, links: usize) -> bool {
        self.last.links > links || self.last.is_heavy
    }
}

/// For each shape, the widths that pad it at its ends to the longest size along each axis.
pub fn paddings_to_longest<'a>(
    name: &'static str,
    shapes: impl Iterator<Item = &'a [usize]> + Clone,
) -> Result<Vec<Vec<(usize, usize)>>> {
    let mut longest = Shape::from_slice(shapes.clone().next().unwrap_or_default());
    for (nth, shape) in shapes.clone().enumerate() {
        let (rank, first) = (shape.len(), longest.len());
        ensure!(rank == first, name, Shape, "part {nth} has {rank} axes, but part 0 has {first}");
        longest.iter_mut().zip(shape).for_each(|(longest, &size)| *longest = size.max(*longest));
    }
    let widths =
        |shape: &[usize]| longest.iter().zip(shape).map(|(to, from)| (0, to - from)).collect();
    Ok(shapes.map(widths).collect())
}

fn check_links(operation: &'static str, links: usize) -> Result<usize> {
    ensure!(
        links <= MAX_LINKS,
        operation,
        WorkLimit,
        "the chain would have more than the limit of {MAX_LINKS} sources and operations"
    );
    Ok(links)
}

/// The length of the shortest buffer under `layout`, whose positions count bytes.
pub(crate) fn buffer_bytes(name: &'static str, layout: &Layout, item_size: usize) -> Result<usize> {
    let Some(last) = layout.max_position() else { return Ok(0) };
    let end = last.saturating_add(item_size);
    ensure!(
        end <= isize::MAX as usize,
        name,
        Overflow,
        "an item of {item_size} bytes at position {last} overflows the address space"
    );
    Ok(end)
}

/// Links are freed in a loop, since recursion would overflow the stack on a long chain.
impl Drop for Last {
    fn drop(&mut self) {
        if self.links <= SHALLOW_LINKS {
            return;
        }
        let mut waiting = Vec::new();
        let mut next = self.detach(&mut waiting);
        while let Some(chain) = next.or_else(|| waiting.pop()) {
            let deep = Some(chain.last).filter(|last| last.links > SHALLOW_LINKS);
            next = deep.and_then(Arc::into_inner).and_then(|mut last| last.detach(&mut waiting));
        }
    }
}

impl Last {
    /// Gives up the input of an operation, or adds the parts of a join to `waiting`.
    fn detach(&mut self, waiting: &mut Vec<Chain>) -> Option<Chain> {
        let nothing = Kind::Join { parts: Vec::new(), axis: 0, is_stack: false };
        match std::mem::replace(&mut self.kind, nothing) {
            Kind::Then(input, _) => return Some(input),
            Kind::Join { parts, .. } => waiting.extend(parts),
            Kind::Source(..) => {}
        }
        None
    }
}

impl fmt::Debug for Chain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Chain");
        fields.field("shape", &self.shape()).field("dtype", &self.dtype).finish_non_exhaustive()
    }
}
