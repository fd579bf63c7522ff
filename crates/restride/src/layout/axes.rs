//! Operations that reorder, add and remove axes.

use std::iter;

use super::{Layout, check_axis, check_shape, stepped};
use crate::error::{Result, ensure};

pub(crate) fn check_permutation(axes: &[usize], rank: usize) -> Result<()> {
    ensure!(axes.len() == rank, "permute", Shape, "{axes:?} must name each of the {rank} axes");
    let mut seen = 0_u64;
    for &axis in axes {
        check_axis("permute", axis, rank)?;
        ensure!(seen & (1 << axis) == 0, "permute", Argument on axis, "{axes:?} names axis {axis} twice");
        seen |= 1 << axis;
    }
    Ok(())
}

impl Layout {
    /// Reorders the axes: axis `k` of the result is axis `axes[k]`, as in NumPy's `transpose`.
    ///
    /// ```
    /// # use restride::Layout;
    /// assert_eq!(Layout::c_order([2, 3, 4])?.permute([2, 0, 1])?.shape(), [4, 2, 3]);
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn permute(&self, axes: impl AsRef<[usize]>) -> Result<Self> {
        let axes = axes.as_ref();
        check_permutation(axes, self.rank())?;
        let mut result = self.clone();
        for ((size, step), &axis) in result.shape.iter_mut().zip(&mut result.steps).zip(axes) {
            (*size, *step) = (self.shape[axis], self.steps[axis]);
        }
        Ok(result)
    }

    /// Puts all the axes in reverse order.
    pub fn transpose(&self) -> Self {
        let mut result = self.clone();
        result.shape.reverse();
        result.steps.reverse();
        result
    }

    /// Adds an axis of size 1, which becomes number `axis`.
    pub fn insert_axis(&self, axis: usize) -> Result<Self> {
        let rank = self.rank();
        ensure!(
            axis <= rank,
            "insert_axis",
            Axis on axis,
            "axis {axis} is out of range: at rank {rank}, a new axis is from 0 to {rank}"
        );
        let mut result = self.clone();
        result.shape.insert(axis, 1);
        result.steps.insert(axis, 0);
        check_shape("insert_axis", &result.shape)?;
        Ok(result)
    }

    /// Drops an axis of size 1.
    pub fn remove_axis(&self, axis: usize) -> Result<Self> {
        self.check_unit_axis("remove_axis", axis)?;
        self.select([axis], [0])
    }

    /// Replicates to `shape` by NumPy's rule: axes are matched from the last, and missing ones
    /// and those of size 1 take any size.
    ///
    /// ```
    /// # use restride::Layout;
    /// assert_eq!(Layout::c_order([3, 1])?.broadcast([2, 3, 4])?.steps(), [0, 1, 0]);
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn broadcast(&self, shape: impl AsRef<[usize]>) -> Result<Self> {
        let (old, new) = (self.shape(), shape.as_ref());
        ensure!(
            old.len() <= new.len(),
            "broadcast",
            Shape,
            "shape {old:?} has more axes than {new:?}"
        );
        let added = new.len() - old.len();
        for (axis, (&size, &wanted)) in old.iter().zip(&new[added..]).enumerate() {
            ensure!(
                size == wanted || size == 1,
                "broadcast",
                Shape on axis,
                "shape {old:?} cannot become {new:?}: axis {axis} has size {size}, not 1 or {wanted}"
            );
        }
        let steps = iter::repeat_n(0, added).chain(self.steps.iter().copied());
        Self::from_axes("broadcast", new.iter().copied().zip(steps), self.base)
    }

    /// Windows of `length` along `axis`, one every `stride` indices. `axis` then counts the whole
    /// windows, and a new last axis runs inside each: `new[w, …, k] = old[w * stride + k, …]`.
    ///
    /// ```
    /// # use restride::Layout;
    /// assert!(Layout::c_order([5])?.windows(0, 3, 2)?.positions().eq([0, 1, 2, 2, 3, 4]));
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn windows(&self, axis: usize, length: usize, stride: usize) -> Result<Self> {
        let size = self.size_of("windows", axis)?;
        ensure!(stride > 0, "windows", Argument on axis, "the stride of axis {axis} is 0");
        ensure!(
            length <= size,
            "windows",
            Shape on axis,
            "a window of {length} does not fit axis {axis} of size {size}"
        );
        let mut result = self.clone();
        result.shape[axis] = (size - length) / stride + 1;
        // The product can only wrap where there is one window, whose step is then cleared.
        result.steps[axis] = self.steps[axis].wrapping_mul(stride as isize);
        result.shape.push(length);
        result.steps.push(self.steps[axis]);
        Self::checked("windows", result.as_raw())
    }

    /// A diagonal of two axes, as NumPy's `diagonal`. Both axes go, and a new last one runs along
    /// the diagonal: `new[…, i] = old[i, i + offset]`, or `old[i - offset, i]` if `offset` is negative.
    ///
    /// ```
    /// # use restride::Layout;
    /// assert!(Layout::c_order([3, 3])?.offset_diagonal(-1, 0, 1)?.positions().eq([3, 7]));
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn offset_diagonal(&self, offset: isize, first: usize, second: usize) -> Result<Self> {
        const OPERATION: &str = "offset_diagonal";
        check_axis(OPERATION, first.max(second), self.rank())?;
        ensure!(first != second, OPERATION, Argument on first, "both axes are {first}");
        let (shifted, other) = if offset < 0 { (first, second) } else { (second, first) };
        let skip = offset.unsigned_abs();
        let len = self.shape[shifted].saturating_sub(skip).min(self.shape[other]);
        // The sum can only wrap where the diagonal has at most one item, and so no step.
        let diagonal = (len, self.steps[first].wrapping_add(self.steps[second]));
        let kept = self.axes().enumerate().filter(|&(axis, _)| axis != first && axis != second);
        let axes = kept.map(|(_, axis)| axis).chain([diagonal]);
        Self::from_axes(OPERATION, axes, stepped(self.base, skip, self.steps[shifted]))
    }
}
