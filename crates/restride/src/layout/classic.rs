//! The operations of the classic array descriptors, and PV-WAVE's replication modes.
//!
//! In the formulas, `new[…]` is an index of the result and `old[…]` the index it had before.
//! Steps are multiplied with wrapping: a product can only overflow on an axis that ends up with
//! at most one item, and normalising then clears its step.

use smallvec::smallvec;

use super::{Layout, PerAxis, check_axis, check_shape, count_items, stepped};
use crate::error::{Result, ensure};

impl Layout {
    /// Keeps `keep` indices of `axis`, after the first `skip`: `new[i] = old[skip + i]`.
    pub fn crop(&self, axis: usize, skip: usize, keep: usize) -> Result<Self> {
        let size = self.size_of("crop", axis)?;
        ensure!(
            skip <= size && keep <= size - skip,
            "crop",
            Index on axis,
            "cannot skip {skip} and keep {keep} of axis {axis}, which has size {size}"
        );
        Ok(self.clone().picked(axis, skip, keep, 1))
    }

    /// Keeps every `stride`th index of `axis`, from the first: `new[i] = old[i * stride]`.
    pub fn subsample(&self, axis: usize, stride: usize) -> Result<Self> {
        let size = self.size_of("subsample", axis)?;
        ensure!(stride > 0, "subsample", Argument on axis, "the stride of axis {axis} is 0");
        Ok(self.clone().picked(axis, 0, size.div_ceil(stride), stride as isize))
    }

    /// Reverses `axis`: `new[i] = old[size - 1 - i]`.
    pub fn flip(&self, axis: usize) -> Result<Self> {
        let size = self.size_of("flip", axis)?;
        Ok(self.clone().picked(axis, size.saturating_sub(1), size, -1))
    }

    /// Gives an axis of size 1 the new `size`, at least 1, with every index on the same item.
    pub fn replicate(&self, axis: usize, size: usize) -> Result<Self> {
        self.check_unit_axis("replicate", axis)?;
        ensure!(size > 0, "replicate", Argument on axis, "the new size of axis {axis} is 0");
        let mut result = self.clone();
        result.shape[axis] = size;
        check_shape("replicate", &result.shape)?;
        Ok(result)
    }

    /// Exchanges the `count` axes from `first` with the `count` axes from `second`. The two blocks
    /// must be the same or apart.
    pub fn swap_indices(&self, first: usize, second: usize, count: usize) -> Result<Self> {
        let (rank, later) = (self.rank(), first.max(second));
        ensure!(
            later.saturating_add(count) <= rank,
            "swap_indices",
            Axis on later,
            "{count} axes from axis {later} are out of range for rank {rank}"
        );
        ensure!(
            first == second || first.abs_diff(second) >= count,
            "swap_indices",
            Argument,
            "the blocks of {count} axes from axis {first} and from axis {second} overlap"
        );
        let mut result = self.clone();
        for offset in 0..count {
            result.shape.swap(first + offset, second + offset);
            result.steps.swap(first + offset, second + offset);
        }
        Ok(result)
    }

    /// Puts the axes `first..=last` in reverse order. Nothing changes if `first >= last`.
    pub fn flip_indices(&self, first: usize, last: usize) -> Result<Self> {
        check_axis("flip_indices", first.max(last), self.rank())?;
        let mut result = self.clone();
        if first < last {
            result.shape[first..=last].reverse();
            result.steps[first..=last].reverse();
        }
        Ok(result)
    }

    /// Fixes each of `axes`, which must increase, at its value in `indices`, and drops those axes.
    pub fn select(&self, axes: impl AsRef<[usize]>, indices: impl AsRef<[usize]>) -> Result<Self> {
        let (axes, indices) = (axes.as_ref(), indices.as_ref());
        ensure!(
            axes.len() == indices.len(),
            "select",
            Argument,
            "axes {axes:?} need one index each, not {indices:?}"
        );
        ensure!(axes.is_sorted_by(|a, b| a < b), "select", Argument, "axes {axes:?} must increase");
        let mut result = self.clone();
        for (&axis, &index) in axes.iter().zip(indices).rev() {
            let size = self.size_of("select", axis)?;
            ensure!(
                index < size,
                "select",
                Index on axis,
                "index {index} is out of range for axis {axis} of size {size}"
            );
            result.shape.remove(axis);
            result.base = stepped(result.base, index, result.steps.remove(axis));
        }
        Ok(result)
    }

    /// Turns axis `along` into a diagonal of the two axes: `new[r, s] = old[r, r + s]`. Axis
    /// `across`, which must be at least as long, then counts the whole diagonals.
    ///
    /// ```
    /// # use restride::Layout;
    /// assert!(Layout::c_order([3, 3])?.diagonal(0, 1)?.positions().eq([0, 4, 8]));
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn diagonal(&self, along: usize, across: usize) -> Result<Self> {
        let (length, width) = (self.size_of("diagonal", along)?, self.size_of("diagonal", across)?);
        ensure!(along != across, "diagonal", Argument on along, "both axes are {along}");
        ensure!(
            (1..=width).contains(&length),
            "diagonal",
            Shape on along,
            "size {length} of axis {along} must be from 1 to {width}, the size of axis {across}"
        );
        let mut result = self.clone();
        result.shape[across] = width - (length - 1);
        result.steps[along] += self.steps[across];
        Ok(result.normalised())
    }

    /// Cuts `axis` into pieces of `length` and stacks them along `onto`, an axis of size 1:
    /// `new[i, j] = old[i + j * length, 0]`.
    ///
    /// ```
    /// # use restride::Layout;
    /// assert!(Layout::c_order([4, 1])?.chop(0, 2, 1)?.positions().eq([0, 2, 1, 3]));
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn chop(&self, axis: usize, length: usize, onto: usize) -> Result<Self> {
        let size = self.size_of("chop", axis)?;
        ensure!(axis != onto, "chop", Argument on axis, "both axes are {axis}");
        self.check_unit_axis("chop", onto)?;
        ensure!(length > 0, "chop", Argument on axis, "the pieces of axis {axis} have length 0");
        ensure!(
            size.is_multiple_of(length),
            "chop",
            Shape on axis,
            "size {size} of axis {axis} is no multiple of {length}"
        );
        let mut result = self.clone();
        result.shape[axis] = length;
        result.shape[onto] = size / length;
        result.steps[onto] = self.steps[axis].wrapping_mul(length as isize);
        Self::checked("chop", result.as_raw())
    }

    /// The source that PV-WAVE's `alibRepArray` copies from, over a dense array `p`.
    ///
    /// | `d` | Length of `p` | Shape | Item |
    /// |---|---|---|---|
    /// | 0 | `m` | `[n, m]` | `new[r, i] = p[i]` |
    /// | 1 or more | `m` | `[d, m, n]` | `new[r, i, k] = p[i]` |
    /// | negative | `m * n` | `[m, -d, n]` | `new[i, r, k] = p[i * n + k]` |
    ///
    /// ```
    /// # use restride::{Layout, View};
    /// let twice = View::with_layout(b"abc", Layout::rep_array(1, 3, 2)?)?;
    /// assert_eq!(twice.to_array()?.as_slice(), b"aabbcc");
    /// # Ok::<(), restride::Error>(())
    /// ```
    #[inline]
    pub fn rep_array(d: isize, m: usize, n: usize) -> Result<Self> {
        let copies = d.unsigned_abs();
        let (shape, steps): (PerAxis<_>, _) = match d {
            0 => (smallvec![n, m], smallvec![0, 1]),
            1.. => (smallvec![copies, m, n], smallvec![0, 1, 0]),
            _ => (smallvec![m, copies, n], smallvec![n as isize, 0, 1]),
        };
        // These two keep the positions in range, since none is above the number of items.
        check_shape("rep_array", &shape)?;
        count_items("rep_array", &shape)?;
        Ok(Self { shape, steps, base: 0 }.normalised())
    }

    /// Keeps `count` indices of `axis`, `stride` apart from `start`. They must be in range.
    fn picked(mut self, axis: usize, start: usize, count: usize, stride: isize) -> Self {
        self.base = stepped(self.base, start, self.steps[axis]);
        self.shape[axis] = count;
        self.steps[axis] = self.steps[axis].wrapping_mul(stride);
        self.normalised()
    }

    pub(super) fn size_of(&self, operation: &'static str, axis: usize) -> Result<usize> {
        check_axis(operation, axis, self.rank())?;
        Ok(self.shape[axis])
    }

    pub(super) fn check_unit_axis(&self, operation: &'static str, axis: usize) -> Result<()> {
        let size = self.size_of(operation, axis)?;
        ensure!(size == 1, operation, Shape on axis, "axis {axis} must have size 1, not {size}");
        Ok(())
    }
}
