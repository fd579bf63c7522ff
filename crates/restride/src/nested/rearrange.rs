//! The operations of a plain layout that also apply to a nested one.

use super::{NestedAxis, NestedLayout};
use crate::error::{Error, Result, fault};
#[cfg(doc)]
use crate::layout::Layout;
use crate::layout::{
    PerAxis, Pick, Slice, check_axis, check_permutation, regroup, resolve_slices, stepped,
};

pub(super) fn uneven_cut(operation: &'static str, axis: usize) -> Error {
    fault!(
        operation,
        NeedsCopy on axis,
        "axis {axis} is tiled, stretched or merged, and these indices of it cannot be taken without a copy"
    )
}

impl NestedAxis {
    fn flip(&mut self, base: &mut usize) {
        for (size, step) in &mut self.parts {
            *base = stepped(*base, *size - 1, *step);
            *step = -*step;
        }
    }

    /// Moves `base` to the item at `index`.
    fn select(&self, mut index: usize, base: &mut usize) {
        for &(size, step) in self.parts.iter().rev() {
            *base = stepped(*base, index % size, step);
            index /= size;
        }
    }

    /// Keeps `count` indices, `stride` apart from `start`, if they fall evenly on the parts. That
    /// does not matter if the result `is_empty`.
    pub(super) fn picked(
        mut self,
        mut start: usize,
        count: usize,
        stride: isize,
        base: &mut usize,
        is_empty: bool,
    ) -> Option<Self> {
        let mut kept = Self { size: count, parts: PerAxis::new() };
        if is_empty {
            return Some(kept);
        }
        if stride < 0 {
            self.flip(base);
            start = self.size - 1 - start;
        }
        // From the inside out. The three numbers always count whole rounds of the parts done.
        let (mut count, mut stride) = (count, stride.unsigned_abs());
        for &(size, step) in self.parts.iter().rev() {
            let first = start % size;
            *base = stepped(*base, first, step);
            start /= size;
            if count == 1 {
                continue;
            }
            if stride.is_multiple_of(size) {
                stride /= size;
                continue;
            }
            let fitting = (size - first).div_ceil(stride);
            let rounds_are_alike = size.is_multiple_of(stride) && first < stride;
            if count > fitting && !(rounds_are_alike && count.is_multiple_of(fitting)) {
                return None;
            }
            let taken = count.min(fitting);
            kept.parts.insert(0, (taken, step * stride as isize));
            (count, stride) = (count / taken, 1);
        }
        Some(kept)
    }
}

impl NestedLayout {
    /// As [`Layout::permute`].
    pub fn permute(&self, axes: impl AsRef<[usize]>) -> Result<Self> {
        // Borrowed once, since a caller's `AsRef` may give other axes after the check.
        let axes = axes.as_ref();
        check_permutation(axes, self.rank())?;
        let old: PerAxis<_> = self.nested_axes().collect();
        let new = axes.iter().map(|&axis| old[axis].clone());
        Self::assemble("permute", new, self.parts.base())
    }

    /// As [`Layout::transpose`].
    pub fn transpose(&self) -> Self {
        let axes: PerAxis<_> = (0..self.rank()).rev().collect();
        self.permute(axes).expect("each axis is named once")
    }

    /// As [`Layout::flip`].
    pub fn flip(&self, axis: usize) -> Result<Self> {
        check_axis("flip", axis, self.rank())?;
        let mut axes: PerAxis<_> = self.nested_axes().collect();
        let mut base = self.parts.base();
        axes[axis].flip(&mut base);
        Self::assemble("flip", axes, base)
    }

    /// As [`Layout::reshape`], but any axes can be merged. Only a split that falls inside a part
    /// unevenly fails with [`NeedsCopy`](crate::ErrorKind::NeedsCopy).
    ///
    /// ```
    /// # use restride::Layout;
    /// let tiled = Layout::c_order([3])?.tile([2])?;
    /// assert!(tiled.reshape([2, 3]).is_ok() && tiled.reshape([3, 2]).is_err());
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn reshape(&self, shape: impl AsRef<[usize]>) -> Result<Self> {
        let shape = shape.as_ref();
        let parts = regroup(&self.parts, shape)?;
        Self::from_parts("reshape", PerAxis::from_slice(shape), parts, self.parts.base())
    }

    /// As [`Layout::slice`]. A range that falls unevenly on the parts of its axis fails with
    /// [`NeedsCopy`](crate::ErrorKind::NeedsCopy).
    ///
    /// ```
    /// # use restride::{Layout, Slice};
    /// let tiled = Layout::c_order([2])?.tile([2])?;
    /// assert!(tiled.slice([Slice::every(2)])?.parts().positions().eq([0, 0]));
    /// assert!(tiled.slice([(1..).into()]).is_err());
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn slice(&self, slices: impl AsRef<[Slice]>) -> Result<Self> {
        let picks = resolve_slices(slices.as_ref(), &self.shape)?;
        let is_empty = picks.iter().any(|pick| matches!(pick, Pick::Range { count: 0, .. }));
        let old: PerAxis<_> = self.nested_axes().collect();
        let (mut new, mut base) = (PerAxis::new(), self.parts.base());
        for pick in picks {
            match pick {
                Pick::NewAxis => new.push(NestedAxis::unit()),
                Pick::Index { axis, index } => old[axis].select(index, &mut base),
                Pick::Range { axis, start, count, stride } => {
                    let kept = old[axis].clone().picked(start, count, stride, &mut base, is_empty);
                    new.push(kept.ok_or_else(|| uneven_cut("slice", axis))?);
                }
            }
        }
        Self::assemble("slice", new, base)
    }
}
