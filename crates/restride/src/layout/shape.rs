//! Checks on axes and shapes that need no steps.

use crate::error::{Result, ensure, fault};

/// The most axes that an array can have.
pub const MAX_RANK: usize = 64;

const MAX_SIZE: usize = isize::MAX as usize;

#[inline]
pub(crate) fn check_axis(operation: &'static str, axis: usize, rank: usize) -> Result<()> {
    ensure!(axis < rank, operation, Axis on axis, "axis {axis} is out of range for rank {rank}");
    Ok(())
}

/// Invariant 1 of [`Layout`](super::Layout).
#[inline]
pub(crate) fn check_shape(operation: &'static str, shape: &[usize]) -> Result<()> {
    let rank = shape.len();
    ensure!(rank <= MAX_RANK, operation, Rank, "{rank} axes are more than the limit of {MAX_RANK}");
    match shape.iter().position(|&size| size > MAX_SIZE) {
        Some(axis) => Err(fault!(
            operation,
            Overflow on axis,
            "size {} of axis {axis} overflows the limit of {MAX_SIZE}",
            shape[axis]
        )),
        None => Ok(()),
    }
}

/// The product of the sizes. A size of 0 makes it 0, however large the others are.
#[inline]
pub(crate) fn count_items(operation: &'static str, shape: &[usize]) -> Result<usize> {
    let count = shape.iter().fold(1_usize, |count, &size| count.saturating_mul(size));
    ensure!(
        count <= MAX_SIZE,
        operation,
        Overflow,
        "the number of items in shape {shape:?} overflows the limit of {MAX_SIZE}"
    );
    Ok(count)
}

/// The axis that a user means, where -1 is the last.
pub fn resolve_axis(axis: isize, rank: usize) -> Result<usize> {
    count_from_either_end(axis, rank)
        .ok_or_else(|| fault!("resolve_axis", Axis, "axis {axis} is out of range for rank {rank}"))
}

pub(super) fn count_from_either_end(index: isize, size: usize) -> Option<usize> {
    let start = if index < 0 { size } else { 0 };
    start.checked_add_signed(index).filter(|&index| index < size)
}

/// The shape of `item_count` items that a user means, where one size may be -1 for "the rest".
pub fn resolve_shape(shape: impl AsRef<[isize]>, item_count: usize) -> Result<Vec<usize>> {
    const OPERATION: &str = "reshape";
    let asked = shape.as_ref();
    let mut open_axis = None;
    for (axis, &size) in asked.iter().enumerate().filter(|(_, size)| size.is_negative()) {
        ensure!(size == -1, OPERATION, Argument on axis, "size {size} in {asked:?} is negative");
        ensure!(
            open_axis.replace(axis).is_none(),
            OPERATION,
            Argument on axis,
            "only one size in {asked:?} may be -1"
        );
    }
    let mut shape: Vec<usize> = asked.iter().map(|size| size.unsigned_abs()).collect();
    check_shape(OPERATION, &shape)?;
    let known = count_items(OPERATION, &shape)?;
    match open_axis {
        Some(axis) => {
            ensure!(known > 0, OPERATION, Shape on axis, "a size of 0 leaves the -1 in {asked:?} open");
            ensure!(
                item_count.is_multiple_of(known),
                OPERATION,
                Shape,
                "{item_count} items do not fit shape {asked:?}: they are no multiple of {known}"
            );
            shape[axis] = item_count / known;
        }
        None => ensure!(
            known == item_count,
            OPERATION,
            Shape,
            "{item_count} items do not fit shape {asked:?}, which holds {known}"
        ),
    }
    Ok(shape)
}
