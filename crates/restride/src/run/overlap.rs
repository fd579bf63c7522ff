//! Sources and a destination that lie in the same memory.

use smallvec::SmallVec;

use super::cursor::Buffers;
use super::memory::CopyMemory;
use super::passes::Memory;
use crate::allocate::reserve;
use crate::error::Result;
use crate::kernel::{Address, Side, move_in_order};
use crate::layout::{Layout, PerAxis, can_sum_to};
use crate::plan::{CopyPass, Destinations, Job, Nest, ONE_BUFFER, Options, Pass, Passes};
use crate::trace::Input;

/// The items of an array: the address of position 0, a layout in bytes, and the size of an item.
pub(super) type Items<'a> = (*const u8, &'a Layout, usize);

/// The bytes of one side: the address of one, and the size and the step of each axis from there.
type Bytes<Axes> = (Address, Axes);

/// Whether each array has an item that starts before the other's last one ends.
pub(super) fn spans_meet(one: Items<'_>, other: Items<'_>) -> bool {
    let span = |(origin, layout, size): Items<'_>| {
        let (low, high) = layout.min_position().zip(layout.max_position())?;
        Some(origin.addr().wrapping_add(low)..origin.addr().wrapping_add(high + size))
    };
    span(one)
        .zip(span(other))
        .is_some_and(|(one, other)| one.start < other.end && other.start < one.end)
}

/// Whether some byte is part of an item of both. Where that would take long to find out, it says yes.
pub(super) fn share_a_byte(one: Items<'_>, other: Items<'_>) -> bool {
    fn bytes<'a>((origin, layout, size): Items<'a>) -> Bytes<impl Iterator<Item = (usize, isize)>> {
        (Address(origin.addr()).plus(layout.base()), layout.axes().chain([(size, 1)]))
    }
    one.2 > 0 && other.2 > 0 && spans_meet(one, other) && meet(bytes(one), bytes(other))
}

fn meet(
    one: Bytes<impl Iterator<Item = (usize, isize)>>,
    other: Bytes<impl Iterator<Item = (usize, isize)>>,
) -> bool {
    let axes: SmallVec<[_; 16]> = one.1.chain(other.1.map(|(size, step)| (size, -step))).collect();
    can_sum_to(&axes, other.0 - one.0).unwrap_or(true)
}

/// Runs a copy, as if the whole source were read first.
///
/// # Safety
///
/// As [`CopyPass::run`], except that the two sides may share bytes. `options` are the pass's own.
#[inline]
pub(super) unsafe fn run_copy(
    pass: &CopyPass,
    options: Options,
    source: *const u8,
    destination: *mut u8,
    memory: &mut CopyMemory,
) -> Result<()> {
    // SAFETY: both sides are as `CopyPass::run` needs them, which gets only spans that are apart.
    unsafe {
        match pass.may_overlap(source, destination) {
            false => pass.run(source, destination, memory),
            true => run_overlapping_copy(pass, options, source, destination, memory),
        }
    }
}

/// # Safety
///
/// As [`run_copy`].
#[inline(never)]
unsafe fn run_overlapping_copy(
    pass: &CopyPass,
    options: Options,
    source: *const u8,
    destination: *mut u8,
    memory: &mut CopyMemory,
) -> Result<()> {
    let nest = &pass.nest;
    let (from, to) = pass.first_units((Address::of(source), Address::of(destination)));
    let bytes = |side: Side| {
        nest.loops.iter().map(move |axis| (axis.len, axis.step(side))).chain([(nest.unit, 1)])
    };
    let is_shift = nest.loops.iter().all(|axis| axis.source == axis.destination);
    if is_shift && from == to {
        return Ok(());
    }
    if !meet((from, bytes(Side::Source)), (to, bytes(Side::Destination))) {
        // SAFETY: the items share no byte. The destination may lie in the source's gaps, but one
        // thread may load and discard what it writes itself, and several are told to load no gaps.
        return unsafe {
            match pass.threads {
                1 => pass.run(source, destination, memory),
                _ => CopyPass::new(nest.clone(), options.load_gaps(false))?.run(
                    source,
                    destination,
                    memory,
                ),
            }
        };
    }
    if is_shift && writes_in_order(nest) {
        // SAFETY: both sides have the same positive steps, each at least the span of the loops
        // inside it.
        unsafe { move_in_order(&nest.loops, nest.unit, from, to) };
        return Ok(());
    }

    let (save, restore) = nest.through_temporary();
    let mut held = reserve::<u8>("copy", save.bytes())?;
    let (save, restore) = (CopyPass::new(save, options)?, CopyPass::new(restore, options)?);
    // SAFETY: `held` is apart from both sides. The first pass fills all of it, and the second reads it.
    unsafe {
        save.run(source, held.as_mut_ptr(), memory)?;
        restore.run(held.as_ptr(), destination, memory)
    }
}

/// Whether the loops visit the destination by rising address.
fn writes_in_order(nest: &Nest) -> bool {
    let mut span = nest.unit as isize;
    nest.loops.iter().all(|axis| {
        let clears = axis.destination >= span;
        span += axis.reach(Side::Destination);
        clears
    })
}

/// Runs the passes of `job`, as if all its sources were read first. Each lies within the first of its
/// `source_bytes`.
///
/// # Safety
///
/// As [`Passes::run`], except that a lone destination may share bytes with the sources.
pub(super) unsafe fn run_chain(
    (job, passes, source_bytes): (&Job, &Passes, &[usize]),
    buffers: Buffers<'_>,
    memory: Memory<'_>,
) -> Result<()> {
    let (sources, &[destination], ONE_BUFFER) =
        (buffers.sources, buffers.destinations, buffers.shift)
    else {
        // SAFETY: channels are apart from all other buffers.
        return unsafe { passes.run(buffers, memory) };
    };
    if let (Pass::Copy(input, pass), []) = (&passes.last, &passes.temporaries[..]) {
        // SAFETY: the copy reaches only items of that input and of the destination.
        return unsafe { run_copy(pass, job.options, sources[*input], destination, memory.1) };
    }
    let written = (destination.cast_const(), &job.destination, job.chain.dtype().size());
    let read = |nth: usize| (sources[nth], &job.inputs[nth].layout, job.inputs[nth].item_size);
    let overlaps = |nth: &usize| share_a_byte(read(*nth), written);
    // One thread may not load a source's gaps while another writes the destination's items there.
    let is_near = |nth: usize| {
        let (from, to) = (sources[nth].addr(), destination.addr());
        from.wrapping_sub(to) < job.destinations.bytes || to.wrapping_sub(from) < source_bytes[nth]
    };
    let is_in_the_way = |nth| {
        is_near(nth) && spans_meet(read(nth), written) && (passes.threads() > 1 || overlaps(&nth))
    };
    if matches!(passes.last, Pass::Nothing) || !(0..sources.len()).any(is_in_the_way) {
        // SAFETY: no source shares a byte with the destination.
        return unsafe { passes.run(buffers, memory) };
    }
    let job = Job { options: job.options.load_gaps(false), ..job.clone() };
    let overlapped = Vec::from_iter((0..sources.len()).filter(overlaps));
    // SAFETY: all the sources that share a byte with the destination are listed.
    unsafe { run_overlapping_chain(job, &overlapped, sources, destination, memory) }
}

/// Saves the `overlapped` inputs first, or makes the result elsewhere, whichever takes less memory.
///
/// # Safety
///
/// As [`run_chain`]. The destination shares no byte with an input that is not `overlapped`.
#[cold]
unsafe fn run_overlapping_chain(
    mut job: Job,
    overlapped: &[usize],
    sources: &[*const u8],
    destination: *mut u8,
    (programs, copies): Memory<'_>,
) -> Result<()> {
    let (item_size, options) = (job.chain.dtype().size(), job.options);
    let dense = |layout: &Layout, size| Layout::c_order(layout.shape())?.in_bytes(size);
    let copy =
        |from: &Layout, to: &Layout, size| CopyPass::new(Nest::new(from, to, 1, size), options);
    let mut saved_bytes = 0_usize;
    for Input { layout, item_size } in overlapped.iter().map(|&nth| &job.inputs[nth]) {
        let bytes = distinct(layout)?.item_count()?.saturating_mul(*item_size);
        saved_bytes = saved_bytes.saturating_add(bytes);
    }

    let result_bytes = job.destination.item_count()? * item_size;
    if result_bytes < saved_bytes {
        let layout = dense(&job.destination, item_size)?;
        let restore = copy(&layout, &job.destination, item_size)?;
        let mut held = reserve::<u8>("copy", result_bytes)?;
        (job.destination, job.destinations) = (layout, Destinations::one(result_bytes));
        let buffers = Buffers { sources, destinations: &[held.as_mut_ptr()], shift: ONE_BUFFER };
        // SAFETY: the new memory holds the dense result, and is filled before it is read.
        return unsafe {
            job.plan()?.run(buffers, (programs, copies))?;
            restore.run(held.as_ptr(), destination, copies)
        };
    }

    let (mut sources, mut held) = (sources.to_vec(), Vec::new());
    for &nth in overlapped {
        let Input { layout, item_size } = &mut job.inputs[nth];
        let items = distinct(layout)?;
        let saved = dense(&items, *item_size)?;
        let mut array = reserve::<u8>("copy", items.item_count()? * *item_size)?;
        // SAFETY: these are the source's items, and the new memory has room for their dense copy.
        unsafe { copy(&items, &saved, *item_size)?.run(sources[nth], array.as_mut_ptr(), copies)? };
        (*layout, sources[nth]) = (saved.broadcast(layout.shape())?, array.as_ptr());
        held.push(array);
    }
    let buffers = Buffers { sources: &sources, destinations: &[destination], shift: ONE_BUFFER };
    // SAFETY: each source that overlapped has been replaced by its copy, which `held` keeps.
    unsafe { job.plan()?.run(buffers, (programs, copies)) }
}

/// The items of a layout, without their repeats along replicated axes.
fn distinct(layout: &Layout) -> Result<Layout> {
    let shape = layout.axes().map(|(size, step)| if step == 0 { 1 } else { size });
    Layout::new(shape.collect::<PerAxis<_>>(), layout.steps(), layout.base())
}
