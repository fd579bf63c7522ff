//! Joins of many small parts that differ, such as images with a crop, a flip and a border each.
//!
//! Pulling one part through its nodes takes longer than copying a few kilobytes. But slices, flips,
//! borders and rolls each work along one axis, so such a part is known by a few *runs* of indices
//! for each axis. One run from each axis makes a box, and a box is a plain copy.

use std::ops::Range;

use smallvec::SmallVec;

use super::graph::{Input, last_operation};
use crate::chain::{Chain, Link, Numbers, Operation, PadMode, Shape, Survey, roll_shifts};
use crate::error::Result;
use crate::item::{Dtype, Factor};
use crate::kernel::Loop;
use crate::layout::{Axis, Layout, PerAxis, Pick, resolve_axis, resolve_slices};

/// With fewer parts, or larger ones, tracing each costs less than a temporary array would.
const MIN_PARTS: usize = 16;
const MAX_PART_BYTES: usize = 32 << 10;
/// If so many parts at the start are alike, the rest are taken to be. They then share their nodes.
const COMPARED_PARTS: usize = 12;
const MAX_PART_STEPS: usize = 12;
const MAX_PART_BOXES: usize = 27;

/// Neighbouring indices of an axis, whose items lie `step` bytes apart from `start`. A run with no
/// start lies in a constant border.
#[derive(Clone, Copy, PartialEq)]
struct Run {
    len: usize,
    start: Option<isize>,
    step: isize,
}

type Runs = SmallVec<[Run; 3]>;

impl Run {
    /// The runs of an axis that is one run, or is empty.
    fn alone(len: usize, start: Option<isize>, step: isize) -> Runs {
        Runs::from_slice(&[Self { len, start, step }][..len.min(1)])
    }
}

#[derive(Default)]
struct Part {
    buffer: usize,
    base: isize,
    /// Its first index along the axis that joins the parts.
    first: usize,
    axes: SmallVec<[Runs; 4]>,
    /// Whether it was picked out of a stack, and so could share no nodes with its neighbours.
    is_in_stack: bool,
}

/// A join whose parts are all known by their runs.
pub(crate) struct Batch {
    pub shape: Shape,
    pub item_size: usize,
    /// The bytes of the one constant of all its borders, or none for zeros.
    pub constant: Option<Vec<u8>>,
    /// A part that ends with the conversion that all of them end with. The batch leaves that out.
    pub conversion: Option<Chain>,
    parts: Vec<Part>,
    axis: usize,
    is_stack: bool,
}

impl Batch {
    /// The batch that `join` is, if it is one and is worth taking as one.
    pub fn of(join: &Chain, survey: &Survey<'_>, inputs: &[Input]) -> Option<Self> {
        let (chains, axis, is_stack) = match join.link() {
            Link::Stack(parts, axis) if parts.len() >= MIN_PARTS => (parts, axis, true),
            Link::Concatenate(parts, axis) if parts.len() >= MIN_PARTS => (parts, axis, false),
            _ => return None,
        };
        let conversion = shared_conversion(chains, (!is_stack).then_some(axis));
        let item_size = conversion.map_or(join.dtype(), |(from, _)| from).size();
        let bytes = join.shape().iter().fold(item_size, |bytes, &size| bytes.saturating_mul(size));
        if bytes == 0 || bytes / chains.len() > MAX_PART_BYTES {
            return None;
        }
        let mut batch = Self {
            shape: Shape::from_slice(join.shape()),
            item_size,
            constant: None,
            conversion: conversion.map(|_| chains[0].clone()),
            parts: Vec::with_capacity(COMPARED_PARTS),
            axis,
            is_stack,
        };
        let mut first = 0;
        for chain in chains {
            let chain = match chain.link() {
                Link::Then(input, _) if conversion.is_some() => input,
                _ => chain,
            };
            batch.parts.push(Part::default());
            let part = batch.parts.last_mut()?;
            Tracer { survey, inputs, constant: &mut batch.constant }.trace(
                chain,
                part,
                MAX_PART_STEPS,
            )?;
            part.first = first;
            first += if is_stack { 1 } else { chain.shape()[axis] };
            let boxes =
                part.axes.iter().fold(1_usize, |boxes, runs| boxes.saturating_mul(runs.len()));
            (boxes <= MAX_PART_BOXES).then_some(())?;
            if batch.parts.len() == COMPARED_PARTS {
                let unlike = batch.parts.iter().any(|part| !part.is_like(&batch.parts[0]));
                unlike.then(|| batch.parts.reserve_exact(chains.len() - COMPARED_PARTS))?;
            }
        }
        Some(batch)
    }

    pub fn part_count(&self) -> usize {
        self.parts.len()
    }

    /// The axis of the whole that an axis of a part becomes.
    pub fn whole_axis(&self, axis: usize) -> usize {
        axis + usize::from(self.is_stack && axis >= self.axis)
    }

    /// Where the items of the dense result lie, in bytes.
    pub fn layout(&self) -> Result<Layout> {
        Layout::c_order(&self.shape)?.in_bytes(self.item_size)
    }

    /// Visits the boxes that make these parts of the dense result, in the order in which they must be
    /// copied: the buffer that each reads, the positions of its first item, and its loops. A part with a
    /// constant border is first filled whole, from no buffer, which is quicker than filling each side.
    #[inline]
    pub fn try_for_boxes(
        &self,
        parts: Range<usize>,
        mut visit: impl FnMut(Option<usize>, (isize, isize), &[Loop]) -> Result<()>,
    ) -> Result<()> {
        let mut steps = PerAxis::from_slice(self.layout()?.steps());
        let across = if self.is_stack { steps.remove(self.axis) } else { steps[self.axis] };
        let mut loops = PerAxis::new();
        for part in &self.parts[parts] {
            let to = part.first as isize * across;
            if part.axes.iter().flatten().any(|run| run.start.is_none()) {
                for (runs, &destination) in part.axes.iter().zip(&steps) {
                    loops.push(Loop {
                        len: runs.iter().map(|run| run.len).sum(),
                        source: 0,
                        destination,
                    });
                }
                visit(None, (0, to), &loops)?;
                loops.clear();
            }
            each_box(&part.axes, &steps, (part.base, to), &mut loops, &mut |starts, loops| {
                visit(Some(part.buffer), starts, loops)
            })?;
        }
        Ok(())
    }
}

/// What all the parts of a batch are traced with.
struct Tracer<'a, 'chain> {
    survey: &'a Survey<'chain>,
    inputs: &'a [Input],
    constant: &'a mut Option<Vec<u8>>,
}

impl Tracer<'_, '_> {
    /// Fills a new `part` with the runs of a chain that takes at most so many `steps` from a source.
    fn trace(&mut self, chain: &Chain, part: &mut Part, steps: usize) -> Option<()> {
        let (input, operation) = match chain.link() {
            Link::Then(input, operation) => (input, operation),
            Link::Stack(..) | Link::Concatenate(..) => return None,
            Link::Source(_) => {
                part.buffer = self.survey.buffer_of(chain)?;
                let layout = &self.inputs[part.buffer].layout;
                part.base = layout.base() as isize;
                part.axes.extend(layout.axes().map(|(len, step)| Run::alone(len, Some(0), step)));
                return Some(());
            }
        };
        let (shape, steps) = (input.shape(), steps.checked_sub(1)?);
        if let Link::Stack(parts, axis) = input.link() {
            // A view that stays within one part of a stack is a view of that part.
            let (numbers, stride) =
                (numbers_of(operation, shape, chain)?, shape[axis + 1..].iter().product::<usize>());
            let crosses = |(len, step): Axis| {
                len > 1 && (stride..stride * parts.len()).contains(&step.unsigned_abs())
            };
            (!numbers.axes().any(crosses)).then_some(())?;
            self.trace(&parts[numbers.base() / stride % parts.len()], part, steps)?;
            part.axes.insert(axis, Run::alone(parts.len(), Some(0), 0));
            part.is_in_stack = true;
            return part.view(shape, &numbers);
        }
        self.trace(input, part, steps)?;
        match operation {
            Operation::Pad { widths, mode, value } => {
                if *mode == PadMode::Constant
                    && self.constant.get_or_insert_with(|| value.clone()) != value
                {
                    return None;
                }
                for ((runs, &size), &widths) in
                    part.axes.iter_mut().zip(shape).zip(widths.iter().cycle())
                {
                    pad(runs, size, widths, *mode)?;
                }
            }
            Operation::Roll { shifts, axes: Some(axes) } => {
                let shifts = roll_shifts(shape, shifts, Some(axes)).ok()?.1;
                for ((runs, &size), shift) in part.axes.iter_mut().zip(shape).zip(shifts) {
                    let mut rolled = picked(runs, size - shift, shift, 1);
                    rolled.extend(picked(runs, 0, size - shift, 1));
                    *runs = rolled;
                }
            }
            Operation::Flip(axis) => {
                let axis = resolve_axis(*axis, shape.len()).ok()?;
                part.axes[axis] = picked(&part.axes[axis], shape[axis].max(1) - 1, shape[axis], -1);
            }
            Operation::Slice(slices) => part.slice(&resolve_slices(slices, shape).ok()?)?,
            _ => part.view(shape, &numbers_of(operation, shape, chain)?)?,
        }
        Some(())
    }
}

/// The numbers of the items that an operation of a layout keeps of an array of `shape`, if there are any.
fn numbers_of(operation: &Operation, shape: &[usize], result: &Chain) -> Option<Layout> {
    use Operation::{Flip, Pattern, Permute, Slice, View};
    let is_view = matches!(operation, Slice(_) | Permute(_) | Flip(_) | View(_) | Pattern(_));
    let numbers = match is_view.then(|| operation.numbers(shape))?.ok()? {
        Numbers::Plain(numbers) => numbers,
        Numbers::Nested(numbers) => numbers.to_layout()?,
    };
    (numbers.shape() == result.shape() && !numbers.is_empty()).then_some(numbers)
}

/// The conversion that every part ends with, unless its factors vary along the `joined` axis.
fn shared_conversion(parts: &[Chain], joined: Option<usize>) -> Option<(Dtype, &Operation)> {
    let first @ (_, Operation::Astype(astype)) = last_operation(&parts[0])? else { return None };
    let axis = |factor: &Factor| resolve_axis(factor.axis()?, parts[0].shape().len()).ok();
    let varies =
        joined.is_some() && astype.scale.iter().chain(&astype.bias).any(|it| axis(it) == joined);
    (!varies && parts.iter().all(|part| last_operation(part) == Some(first))).then_some(first)
}

impl Part {
    /// Whether the two differ only in where they start.
    fn is_like(&self, other: &Self) -> bool {
        let outline = |run: &Run| (run.len, run.step, run.start.is_some());
        !self.is_in_stack
            && self.axes.iter().flatten().map(outline).eq(other.axes.iter().flatten().map(outline))
    }

    /// Keeps what a subscript picks. It declines a single index in a constant border.
    fn slice(&mut self, picks: &[Pick]) -> Option<()> {
        let mut axis = 0;
        for pick in picks {
            match *pick {
                Pick::Range { start, count, stride, .. } => {
                    self.axes[axis] = picked(&self.axes[axis], start, count, stride)
                }
                Pick::NewAxis => self.axes.insert(axis, Run::alone(1, Some(0), 0)),
                Pick::Index { index, .. } => {
                    self.base += picked(&self.axes.remove(axis), index, 1, 0)[0].start?;
                    continue;
                }
            }
            axis += 1;
        }
        Some(())
    }

    /// Keeps the items with these C-order `numbers`, if each of their axes runs along one of `shape`.
    fn view(&mut self, shape: &[usize], numbers: &Layout) -> Option<()> {
        let mut places = PerAxis::<(usize, usize)>::from_elem((0, 0), shape.len());
        let (mut number, mut stride) = (numbers.base(), 1);
        for (place, &size) in places.iter_mut().zip(shape).rev() {
            (*place, number, stride) = ((number % size, stride), number / size, stride * size);
        }
        let mut axes = SmallVec::new();
        for (len, step) in numbers.axes() {
            if len == 1 || step == 0 {
                axes.push(Run::alone(len, Some(0), 0));
                continue;
            }
            let axis = places.iter().position(|&(_, stride)| stride <= step.unsigned_abs())?;
            let ((first, stride), runs) = (places[axis], std::mem::take(&mut self.axes[axis]));
            let (by, rest) = (step / stride as isize, step % stride as isize);
            let last = first.checked_add_signed(by * (len as isize - 1))?;
            // An axis that was taken before has no runs left.
            axes.push(
                (rest == 0 && last < shape[axis] && !runs.is_empty())
                    .then(|| picked(&runs, first, len, by))?,
            );
        }
        for (runs, &(index, _)) in
            self.axes.iter().zip(&places).filter(|(runs, _)| !runs.is_empty())
        {
            self.base += picked(runs, index, 1, 0)[0].start?;
        }
        self.axes = axes;
        Some(())
    }
}

/// The runs of the `len` indices `first + k * by`, all of which `runs` has.
#[inline(always)]
fn picked(runs: &[Run], mut first: usize, mut len: usize, by: isize) -> Runs {
    let mut picked = Runs::new();
    while len > 0 {
        let (mut nth, mut index) = (0, first);
        while index >= runs[nth].len {
            (index, nth) = (index - runs[nth].len, nth + 1);
        }
        let Run { len: size, start, step } = runs[nth];
        let room = if by > 0 { size - 1 - index } else { index };
        let taken = match by.unsigned_abs() {
            0 => len,
            1 => len.min(room + 1),
            by => len.min(room / by + 1),
        };
        let start = start.map(|start| start + index as isize * step);
        picked.push(Run { len: taken, start, step: if taken > 1 { step * by } else { 0 } });
        (first, len) = (first.wrapping_add_signed(by.wrapping_mul(taken as isize)), len - taken);
    }
    picked
}

/// Adds a border to an axis of `size` indices. It declines one that would go round the axis twice.
fn pad(runs: &mut Runs, size: usize, (before, after): (usize, usize), mode: PadMode) -> Option<()> {
    let constant = |len| Run::alone(len, None, 0);
    let (front, back): (Runs, Runs) = match mode {
        _ if before + after == 0 => return Some(()),
        PadMode::Constant => (constant(before), constant(after)),
        PadMode::Edge => (picked(runs, 0, before, 0), picked(runs, size - 1, after, 0)),
        _ if before.max(after) >= size => return None,
        PadMode::Reflect => (picked(runs, before, before, -1), picked(runs, size - 2, after, -1)),
        PadMode::Symmetric => {
            (picked(runs, before.max(1) - 1, before, -1), picked(runs, size - 1, after, -1))
        }
        PadMode::Wrap => (picked(runs, size - before, before, 1), picked(runs, 0, after, 1)),
    };
    runs.insert_from_slice(0, &front);
    runs.extend_from_slice(&back);
    Some(())
}

/// Visits each box that one run of each axis makes, unless it lies in a constant border.
fn each_box(
    axes: &[Runs],
    steps: &[isize],
    (from, mut to): (isize, isize),
    loops: &mut PerAxis<Loop>,
    visit: &mut impl FnMut((isize, isize), &[Loop]) -> Result<()>,
) -> Result<()> {
    let Some((runs, inner)) = axes.split_first() else { return visit((from, to), loops) };
    for &Run { len, start, step } in runs {
        if let Some(start) = start {
            loops.push(Loop { len, source: step, destination: steps[0] });
            each_box(inner, &steps[1..], (from + start, to), loops, visit)?;
            loops.pop();
        }
        to += len as isize * steps[0];
    }
    Ok(())
}
