//! Two sides of a copy that lie in the same memory.

use smallvec::SmallVec;

use super::pass::Pass;
use super::workspace::Workspace;
use crate::allocate::reserve;
use crate::error::Result;
use crate::kernel::{Address, Side, move_in_order};
use crate::layout::{Layout, can_sum_to};
use crate::plan::{Nest, Options};

/// The items of an array: the address of position 0, a layout in bytes, and the size of an item.
pub(crate) type Items<'a> = (*const u8, &'a Layout, usize);

/// The bytes of one side: the address of one, and the size and the step of each axis from there.
type Bytes<Axes> = (Address, Axes);

/// Whether each array has an item that starts before the other's last one ends.
pub(crate) fn spans_meet(one: Items<'_>, other: Items<'_>) -> bool {
    let span = |(origin, layout, size): Items<'_>| {
        let (low, high) = layout.min_position().zip(layout.max_position())?;
        Some(origin.addr().wrapping_add(low)..origin.addr().wrapping_add(high + size))
    };
    span(one)
        .zip(span(other))
        .is_some_and(|(one, other)| one.start < other.end && other.start < one.end)
}

/// Whether some byte is part of an item of both. Where that would take long to find out, it says yes.
pub(crate) fn share_a_byte(one: Items<'_>, other: Items<'_>) -> bool {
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

/// Runs a pass whose two spans meet, as if the whole source were read first.
///
/// # Safety
///
/// As [`Pass::run`], except that the two sides may share bytes. `options` are the pass's own.
#[inline(never)]
pub(super) unsafe fn run_overlapping(
    pass: &Pass,
    options: Options,
    source: *const u8,
    destination: *mut u8,
    workspace: &mut Workspace,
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
                1 => pass.run(source, destination, workspace),
                _ => Pass::new(nest.clone(), options.load_gaps(false))?.run(
                    source,
                    destination,
                    workspace,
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
    let (save, restore) = (Pass::new(save, options)?, Pass::new(restore, options)?);
    // SAFETY: `held` is apart from both sides. The first pass fills all of it, and the second reads it.
    unsafe {
        save.run(source, held.as_mut_ptr(), workspace)?;
        restore.run(held.as_ptr(), destination, workspace)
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
