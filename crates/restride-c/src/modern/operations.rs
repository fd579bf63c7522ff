//! The operations that rewrite a layout.

use std::iter;

use restride::{Layout, Slice};

use super::arguments::{per_axis, required};
use super::layout::LayoutHandle;
use super::status::{Failure, Result, Status, guard};

/// Replaces the layout by the operation's result, if it has one.
pub(super) fn rewrite<New: Into<LayoutHandle>>(
    function: &str,
    layout: Option<&mut LayoutHandle>,
    operation: impl FnOnce(&LayoutHandle) -> Result<New>,
) -> Status {
    guard(function, || {
        let layout = required("layout", layout)?;
        *layout = operation(layout)?.into();
        Ok(())
    })
}

fn rewrite_plain(
    function: &str,
    layout: Option<&mut LayoutHandle>,
    operation: impl FnOnce(&Layout) -> restride::Result<Layout>,
) -> Status {
    rewrite(function, layout, |old| Ok(operation(old.plain()?)?))
}

/// Calls a method that both kinds of layout have.
macro_rules! either {
    ($handle:expr, $method:ident($argument:expr)) => {
        Ok(match $handle {
            LayoutHandle::Plain(layout) => LayoutHandle::from(layout.$method($argument)?),
            LayoutHandle::Nested(layout) => LayoutHandle::from(layout.$method($argument)?),
        })
    };
}

/// Keeps `keep` indices of `axis`, after the first `skip`.
#[unsafe(no_mangle)]
pub extern "C" fn restride_layout_crop(
    layout: Option<&mut LayoutHandle>,
    axis: usize,
    skip: usize,
    keep: usize,
) -> Status {
    rewrite_plain("restride_layout_crop", layout, |old| old.crop(axis, skip, keep))
}

/// Keeps every `stride`th index of `axis`, from the first.
#[unsafe(no_mangle)]
pub extern "C" fn restride_layout_subsample(
    layout: Option<&mut LayoutHandle>,
    axis: usize,
    stride: usize,
) -> Status {
    rewrite_plain("restride_layout_subsample", layout, |old| old.subsample(axis, stride))
}

/// Reverses `axis`.
#[unsafe(no_mangle)]
pub extern "C" fn restride_layout_flip(layout: Option<&mut LayoutHandle>, axis: usize) -> Status {
    rewrite("restride_layout_flip", layout, |old| either!(old, flip(axis)))
}

/// Keeps start:stop:step of `axis`, by Python's rules. Negative bounds count from the end. Bounds
/// are clamped, so PTRDIFF_MIN and PTRDIFF_MAX stand for open ends.
#[unsafe(no_mangle)]
pub extern "C" fn restride_layout_slice(
    layout: Option<&mut LayoutHandle>,
    axis: usize,
    start: isize,
    stop: isize,
    step: isize,
) -> Status {
    rewrite("restride_layout_slice", layout, |old| {
        let rank = old.shape().len();
        if axis >= rank {
            let cause = format!("axis {axis} is out of range for rank {rank}");
            return Err(Failure(Status::RESTRIDE_ERROR_AXIS, cause));
        }
        let range = Slice::Range { start: Some(start), stop: Some(stop), step };
        let slices: Vec<_> = iter::repeat_n(Slice::every(1), axis).chain([range]).collect();
        either!(old, slice(slices))
    })
}

/// Fixes `count` axes, which must increase, at their `indices`, and drops them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn restride_layout_select(
    layout: Option<&mut LayoutHandle>,
    count: usize,
    axes: *const usize,
    indices: *const usize,
) -> Status {
    rewrite("restride_layout_select", layout, |old| {
        // SAFETY: the header asks for `count` axes and `count` indices.
        let (axes, indices) =
            unsafe { (per_axis("axes", axes, count)?, per_axis("indices", indices, count)?) };
        Ok(old.plain()?.select(axes, indices)?)
    })
}

/// Reorders the axes: axis k of the result is axis axes[k].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn restride_layout_permute(
    layout: Option<&mut LayoutHandle>,
    rank: usize,
    axes: *const usize,
) -> Status {
    rewrite("restride_layout_permute", layout, |old| {
        // SAFETY: the header asks for `rank` values at `axes`.
        let axes = unsafe { per_axis("axes", axes, rank) }?;
        either!(old, permute(axes))
    })
}

/// Puts all the axes in reverse order.
#[unsafe(no_mangle)]
pub extern "C" fn restride_layout_transpose(layout: Option<&mut LayoutHandle>) -> Status {
    rewrite("restride_layout_transpose", layout, |old| {
        Ok(match old {
            LayoutHandle::Plain(layout) => LayoutHandle::from(layout.transpose()),
            LayoutHandle::Nested(layout) => LayoutHandle::from(layout.transpose()),
        })
    })
}

/// Exchanges the `count` axes from `first` with the `count` axes from `second`. The two blocks
/// must be the same or apart.
#[unsafe(no_mangle)]
pub extern "C" fn restride_layout_swap_indices(
    layout: Option<&mut LayoutHandle>,
    first: usize,
    second: usize,
    count: usize,
) -> Status {
    rewrite_plain("restride_layout_swap_indices", layout, |old| {
        old.swap_indices(first, second, count)
    })
}

/// Puts the axes from `first` to `last`, both included, in reverse order.
#[unsafe(no_mangle)]
pub extern "C" fn restride_layout_flip_indices(
    layout: Option<&mut LayoutHandle>,
    first: usize,
    last: usize,
) -> Status {
    rewrite_plain("restride_layout_flip_indices", layout, |old| old.flip_indices(first, last))
}

/// Adds an axis of size 1, which becomes number `axis`.
#[unsafe(no_mangle)]
pub extern "C" fn restride_layout_insert_axis(
    layout: Option<&mut LayoutHandle>,
    axis: usize,
) -> Status {
    rewrite_plain("restride_layout_insert_axis", layout, |old| old.insert_axis(axis))
}

/// Drops an axis of size 1.
#[unsafe(no_mangle)]
pub extern "C" fn restride_layout_remove_axis(
    layout: Option<&mut LayoutHandle>,
    axis: usize,
) -> Status {
    rewrite_plain("restride_layout_remove_axis", layout, |old| old.remove_axis(axis))
}

/// Turns axis `along` into a diagonal: new[r, s] = old[r, r + s]. Axis `across`, which must be at
/// least as long, then counts the whole diagonals.
#[unsafe(no_mangle)]
pub extern "C" fn restride_layout_diagonal(
    layout: Option<&mut LayoutHandle>,
    along: usize,
    across: usize,
) -> Status {
    rewrite_plain("restride_layout_diagonal", layout, |old| old.diagonal(along, across))
}

/// A diagonal of two axes, as NumPy's diagonal. Both axes go, and a new last one runs along it:
/// new[..., i] = old[i, i + offset], or old[i - offset, i] if `offset` is negative.
#[unsafe(no_mangle)]
pub extern "C" fn restride_layout_offset_diagonal(
    layout: Option<&mut LayoutHandle>,
    offset: isize,
    first: usize,
    second: usize,
) -> Status {
    rewrite_plain("restride_layout_offset_diagonal", layout, |old| {
        old.offset_diagonal(offset, first, second)
    })
}

/// Cuts `axis` into pieces of `length` and stacks them along `onto`, an axis of size 1.
#[unsafe(no_mangle)]
pub extern "C" fn restride_layout_chop(
    layout: Option<&mut LayoutHandle>,
    axis: usize,
    length: usize,
    onto: usize,
) -> Status {
    rewrite_plain("restride_layout_chop", layout, |old| old.chop(axis, length, onto))
}

/// Takes windows of `length` along `axis`, one every `stride` indices. `axis` then counts the
/// whole windows, and a new last axis runs inside each.
#[unsafe(no_mangle)]
pub extern "C" fn restride_layout_windows(
    layout: Option<&mut LayoutHandle>,
    axis: usize,
    length: usize,
    stride: usize,
) -> Status {
    rewrite_plain("restride_layout_windows", layout, |old| old.windows(axis, length, stride))
}

/// Gives an axis of size 1 the new `size`, with every index on the same item.
#[unsafe(no_mangle)]
pub extern "C" fn restride_layout_replicate(
    layout: Option<&mut LayoutHandle>,
    axis: usize,
    size: usize,
) -> Status {
    rewrite_plain("restride_layout_replicate", layout, |old| old.replicate(axis, size))
}

/// Replicates to `shape`. Axes are matched from the last, and missing ones and those of size 1
/// take any size.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn restride_layout_broadcast(
    layout: Option<&mut LayoutHandle>,
    rank: usize,
    shape: *const usize,
) -> Status {
    rewrite("restride_layout_broadcast", layout, |old| {
        // SAFETY: the header asks for `rank` values at `shape`.
        let shape = unsafe { per_axis("shape", shape, rank) }?;
        Ok(old.plain()?.broadcast(shape)?)
    })
}

/// Gives the same items, in the same C order, another shape.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn restride_layout_reshape(
    layout: Option<&mut LayoutHandle>,
    rank: usize,
    shape: *const usize,
) -> Status {
    rewrite("restride_layout_reshape", layout, |old| {
        // SAFETY: the header asks for `rank` values at `shape`.
        let shape = unsafe { per_axis("shape", shape, rank) }?;
        Ok(old.nested()?.reshape(shape)?)
    })
}

/// Repeats the whole array counts[k] times along each axis. The shorter of the shape and `counts`
/// gains ones at the front.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn restride_layout_tile(
    layout: Option<&mut LayoutHandle>,
    rank: usize,
    counts: *const usize,
) -> Status {
    rewrite("restride_layout_tile", layout, |old| {
        // SAFETY: the header asks for `rank` values at `counts`.
        let counts = unsafe { per_axis("counts", counts, rank) }?;
        either!(old, tile(counts))
    })
}

/// Repeats each item factors[k] times along each axis.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn restride_layout_stretch(
    layout: Option<&mut LayoutHandle>,
    rank: usize,
    factors: *const usize,
) -> Status {
    rewrite("restride_layout_stretch", layout, |old| {
        // SAFETY: the header asks for `rank` values at `factors`.
        let factors = unsafe { per_axis("factors", factors, rank) }?;
        either!(old, stretch(factors))
    })
}

/// Resizes to `shape` by nearest sample. Each new size is a multiple or a divisor of the old one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn restride_layout_rebin(
    layout: Option<&mut LayoutHandle>,
    rank: usize,
    shape: *const usize,
) -> Status {
    rewrite("restride_layout_rebin", layout, |old| {
        // SAFETY: the header asks for `rank` values at `shape`.
        let shape = unsafe { per_axis("shape", shape, rank) }?;
        either!(old, rebin(shape))
    })
}
