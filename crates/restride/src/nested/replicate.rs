//! Tile, stretch and rebin.

use std::iter;

use super::{NestedAxis, NestedLayout};
use crate::error::{Result, ensure, fault};
use crate::layout::{Layout, PerAxis};

impl NestedAxis {
    /// Adds a part of step 0, as part number `place`.
    fn repeated(
        mut self,
        operation: &'static str,
        axis: usize,
        times: usize,
        place: usize,
    ) -> Result<Self> {
        let size = self.size;
        self.size = size.checked_mul(times).filter(|&size| size <= isize::MAX as usize).ok_or_else(|| {
            fault!(operation, Overflow on axis, "size {size} of axis {axis}, taken {times} times, overflows")
        })?;
        self.parts.insert(place, (times, 0));
        Ok(self)
    }

    fn stretched(self, operation: &'static str, axis: usize, factor: usize) -> Result<Self> {
        let innermost = self.parts.len();
        self.repeated(operation, axis, factor, innermost)
    }
}

fn tile(
    axes: impl Iterator<Item = NestedAxis>,
    rank: usize,
    base: usize,
    counts: &[usize],
) -> Result<NestedLayout> {
    let axes = iter::repeat_n(NestedAxis::unit(), counts.len().saturating_sub(rank)).chain(axes);
    let counts = iter::repeat_n(&1, rank.saturating_sub(counts.len())).chain(counts);
    let tiled = axes
        .zip(counts)
        .enumerate()
        .map(|(nth, (axis, &count))| axis.repeated("tile", nth, count, 0));
    NestedLayout::assemble("tile", tiled.collect::<Result<PerAxis<_>>>()?, base)
}

fn stretch(
    axes: impl Iterator<Item = NestedAxis>,
    rank: usize,
    base: usize,
    factors: &[usize],
) -> Result<NestedLayout> {
    ensure!(
        factors.len() == rank,
        "stretch",
        Shape,
        "{factors:?} must have a factor for each of the {rank} axes"
    );
    let stretched = axes
        .zip(factors)
        .enumerate()
        .map(|(nth, (axis, &factor))| axis.stretched("stretch", nth, factor));
    NestedLayout::assemble("stretch", stretched.collect::<Result<PerAxis<_>>>()?, base)
}

impl NestedLayout {
    /// Repeats the whole array `counts[k]` times along each axis: `new[i] = old[i % size]`.
    ///
    /// As in NumPy's `tile`, the shorter of the shape and `counts` gains ones at the front.
    ///
    /// ```
    /// # use restride::Layout;
    /// let stretched = Layout::c_order([2])?.stretch([2])?;
    /// assert!(stretched.tile([2])?.parts().positions().eq([0, 0, 1, 1, 0, 0, 1, 1]));
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn tile(&self, counts: impl AsRef<[usize]>) -> Result<Self> {
        tile(self.nested_axes(), self.rank(), self.parts.base(), counts.as_ref())
    }

    /// Repeats each item `factors[k]` times along each axis: `new[i] = old[i / factor]`.
    ///
    /// ```
    /// # use restride::Layout;
    /// let tiled = Layout::c_order([2])?.tile([2])?;
    /// assert!(tiled.stretch([2])?.parts().positions().eq([0, 0, 1, 1, 0, 0, 1, 1]));
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn stretch(&self, factors: impl AsRef<[usize]>) -> Result<Self> {
        stretch(self.nested_axes(), self.rank(), self.parts.base(), factors.as_ref())
    }

    /// Resizes to `shape` by nearest sample. Each new size is `k` times the old one, which gives
    /// `new[i] = old[i / k]`, or the old one divided by `k`, which gives `new[i] = old[i * k]`.
    ///
    /// Shrinking an axis of several parts may fail with [`NeedsCopy`](crate::ErrorKind::NeedsCopy).
    pub fn rebin(&self, shape: impl AsRef<[usize]>) -> Result<Self> {
        let (old, new) = (self.shape(), shape.as_ref());
        ensure!(
            old.len() == new.len(),
            "rebin",
            Shape,
            "shapes {old:?} and {new:?} differ in rank"
        );
        let mut base = self.parts.base();
        let mut axes = PerAxis::new();
        for (nth, (axis, &wanted)) in self.nested_axes().zip(new).enumerate() {
            let size = axis.size;
            axes.push(if wanted.is_multiple_of(size) {
                axis.stretched("rebin", nth, wanted / size.max(1))?
            } else {
                ensure!(
                    size > 0 && size.is_multiple_of(wanted),
                    "rebin",
                    Shape on nth,
                    "{wanted} is neither a multiple nor a divisor of {size}, the size of axis {nth}"
                );
                let stride = (size / wanted) as isize;
                axis.picked(0, wanted, stride, &mut base, new.contains(&0))
                    .ok_or_else(|| super::rearrange::uneven_cut("rebin", nth))?
            });
        }
        Self::assemble("rebin", axes, base)
    }
}

impl Layout {
    /// See [`NestedLayout::tile`].
    ///
    /// ```
    /// # use restride::Layout;
    /// assert!(Layout::c_order([2])?.tile([2])?.parts().positions().eq([0, 1, 0, 1]));
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn tile(&self, counts: impl AsRef<[usize]>) -> Result<NestedLayout> {
        tile(self.nested_axes(), self.rank(), self.base(), counts.as_ref())
    }

    /// See [`NestedLayout::stretch`].
    ///
    /// ```
    /// # use restride::Layout;
    /// assert!(Layout::c_order([2])?.stretch([2])?.parts().positions().eq([0, 0, 1, 1]));
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn stretch(&self, factors: impl AsRef<[usize]>) -> Result<NestedLayout> {
        stretch(self.nested_axes(), self.rank(), self.base(), factors.as_ref())
    }

    /// See [`NestedLayout::rebin`]. A plain layout never needs a copy for it.
    pub fn rebin(&self, shape: impl AsRef<[usize]>) -> Result<NestedLayout> {
        NestedLayout::new(self).map_err(|error| error.during("rebin"))?.rebin(shape)
    }
}
