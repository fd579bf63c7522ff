//! Giving the same sequence of positions another shape.

use super::{Axis, Layout, PerAxis, check_shape, count_items};
use crate::error::{Result, ensure, fault};

/// Adds an inner axis, joined to the last of `axes[start..]` where one step can walk both.
#[inline]
pub(crate) fn push_merged(axes: &mut PerAxis<Axis>, start: usize, (size, step): Axis) {
    match axes[start..].last_mut() {
        _ if size == 1 => {}
        Some(outer) if step.checked_mul(size as isize) == Some(outer.1) => {
            *outer = (outer.0 * size, step);
        }
        _ => axes.push((size, step)),
    }
}

/// The fewest axes that visit the same positions in the same order.
pub(crate) fn merge_axes(axes: impl IntoIterator<Item = Axis>) -> PerAxis<Axis> {
    let mut merged = PerAxis::new();
    axes.into_iter().for_each(|axis| push_merged(&mut merged, 0, axis));
    merged
}

/// Moves axes whose sizes multiply to `size` from the end of `unused` to `keep`, innermost first,
/// and splits the last of them if need be. It returns `false` if that split is uneven.
#[inline]
pub(crate) fn take_innermost(
    unused: &mut PerAxis<Axis>,
    size: usize,
    mut keep: impl FnMut(Axis),
) -> bool {
    let mut missing = size;
    while missing > 1 {
        let (length, step) = unused.pop().expect("the item counts are equal");
        let taken = length.min(missing);
        if !length.max(missing).is_multiple_of(taken) {
            return false;
        }
        if length > taken {
            unused.push((length / taken, step * taken as isize));
        }
        keep((taken, step));
        missing /= taken;
    }
    true
}

/// Splits the axes of `layout` until each size in `shape` is the product of a run of them.
///
/// The result has no axis of size 1, and is the single axis `(0, 0)` if there are no items.
pub(crate) fn regroup(layout: &Layout, shape: &[usize]) -> Result<PerAxis<Axis>> {
    check_shape("reshape", shape)?;
    let (count, room) = (count_items("reshape", layout.shape())?, count_items("reshape", shape)?);
    ensure!(
        count == room,
        "reshape",
        Shape,
        "{count} items do not fit shape {shape:?}, which holds {room}"
    );
    if count == 0 {
        return Ok(PerAxis::from_slice(&[(0, 0)]));
    }
    let mut unused = merge_axes(layout.axes());
    let mut parts = PerAxis::new();
    if !shape.iter().rev().all(|&size| take_innermost(&mut unused, size, |part| parts.push(part))) {
        return Err(needs_copy(layout, shape));
    }
    parts.reverse();
    Ok(parts)
}

fn needs_copy(layout: &Layout, shape: &[usize]) -> crate::Error {
    let (old, steps) = (layout.shape(), layout.steps());
    fault!(
        "reshape",
        NeedsCopy,
        "sizes {old:?} with steps {steps:?} cannot be viewed as {shape:?} without a copy"
    )
}

impl Layout {
    /// The same items in the same C order under another shape.
    ///
    /// Where steps cannot express that, as after a transpose, the error is
    /// [`NeedsCopy`](crate::ErrorKind::NeedsCopy).
    ///
    /// ```
    /// # use restride::Layout;
    /// assert_eq!(Layout::c_order([6])?.flip(0)?.reshape([2, 3])?.steps(), [-3, -1]);
    /// assert!(Layout::c_order([2, 3])?.transpose().reshape([6]).is_err());
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn reshape(&self, shape: impl AsRef<[usize]>) -> Result<Self> {
        let shape = shape.as_ref();
        let parts = regroup(self, shape)?;
        self.with_one_part_each(&parts, shape).ok_or_else(|| needs_copy(self, shape))
    }

    /// The layout of `shape` whose axes, but for those of size 1, are `parts`, if they match.
    pub(crate) fn with_one_part_each(&self, parts: &[Axis], shape: &[usize]) -> Option<Self> {
        let mut parts = parts.iter();
        let is_empty = self.is_empty();
        let step_of = |&size: &usize| match size == 1 || is_empty {
            true => Some(0),
            false => parts.next().filter(|part| part.0 == size).map(|part| part.1),
        };
        let steps = shape.iter().map(step_of).collect::<Option<_>>()?;
        Some(Self { shape: PerAxis::from_slice(shape), steps, base: self.base })
    }
}
