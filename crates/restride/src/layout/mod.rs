//! Sizes, steps and a base: where each item of an array lies.

mod axes;
mod classic;
mod order;
mod overlap;
mod positions;
mod queries;
mod raw;
mod reshape;
mod shape;
mod slice;
mod text;
mod walk;

use smallvec::SmallVec;

use crate::error::{Result, ensure};
pub(crate) use axes::check_permutation;
pub use order::Order;
pub(crate) use overlap::can_sum_to;
pub use positions::Positions;
pub use raw::RawLayout;
pub(crate) use raw::stepped;
pub(crate) use reshape::{merge_axes, push_merged, regroup, take_innermost};
pub use shape::{MAX_RANK, resolve_axis, resolve_shape};
pub(crate) use shape::{check_axis, check_shape, count_items};
pub use slice::Slice;
pub(crate) use slice::{Pick, resolve_slices};
pub use walk::{Cursor, Direction, enumerate};

/// One value for each axis, inline for the usual ranks.
pub(crate) type PerAxis<T> = SmallVec<[T; 6]>;

/// The value for each of `rank` axes. Copying a slice would take a call, which a tiny job notices.
#[inline(always)]
pub(crate) fn per_axis<T: Copy + Default>(rank: usize, value: impl Fn(usize) -> T) -> PerAxis<T> {
    let inline = |axis| if axis < rank { value(axis) } else { T::default() };
    match rank {
        ..=6 => PerAxis::from_buf_and_len(std::array::from_fn(inline), rank),
        _ => (0..rank).map(value).collect(),
    }
}

/// The size and step of an axis.
pub(crate) type Axis = (usize, isize);

/// Where the items of an array lie: index `ix` is at `base + ix[0] * steps[0] + ix[1] * steps[1] + …`.
///
/// A layout holds no data. Its operations return a new layout over the same positions, and each
/// keeps these invariants:
///
/// 1. There are at most [`MAX_RANK`] axes, and no size is above `isize::MAX`.
/// 2. Every position is in `0..=isize::MAX`.
/// 3. An axis of size 1 has step 0.
/// 4. An empty layout has base 0 and all steps 0.
///
/// The last two make the form unique, so layouts are equal when they have the same shape and map
/// each index to the same position. Replicated axes can make the number of items overflow;
/// views and copies refuse such a layout.
///
/// ```
/// use restride::Layout;
///
/// let mirrored = Layout::c_order([2, 3])?.flip(1)?;
/// assert_eq!(mirrored, Layout::new([2, 3], [3, -1], 2)?);
/// assert_eq!(mirrored.position([1, 2])?, 3);
/// # Ok::<(), restride::Error>(())
/// ```
#[derive(Debug, PartialEq, Eq, Hash)]
#[must_use = "an operation returns its result, and changes nothing in place"]
pub struct Layout {
    shape: PerAxis<usize>,
    steps: PerAxis<isize>,
    base: usize,
}

impl Clone for Layout {
    // The derived form copies element by element, which shows in the time of a tiny copy.
    #[inline]
    fn clone(&self) -> Self {
        Self {
            shape: PerAxis::from_slice(&self.shape),
            steps: PerAxis::from_slice(&self.steps),
            base: self.base,
        }
    }
}

impl Layout {
    /// Checks a layout and brings it to the normal form.
    ///
    /// ```
    /// # use restride::Layout;
    /// assert!(Layout::new([3], [-2], 5)?.positions().eq([5, 3, 1]));
    /// assert!(Layout::new([3], [-2], 3).is_err()); // It would reach position -1.
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn new(
        shape: impl AsRef<[usize]>,
        steps: impl AsRef<[isize]>,
        base: usize,
    ) -> Result<Self> {
        Self::checked("layout", RawLayout::new(shape.as_ref(), steps.as_ref(), base)?)
    }

    /// The layout with these steps whose lowest position is 0.
    ///
    /// NumPy and ndarray point at the item with index 0, which negative steps put in the middle of
    /// the memory. That item lies [`base`](Self::base) positions into this layout.
    ///
    /// ```
    /// # use restride::Layout;
    /// assert_eq!(Layout::from_steps([3], [-2])?.base(), 4);
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn from_steps(shape: impl AsRef<[usize]>, steps: impl AsRef<[isize]>) -> Result<Self> {
        let raw = RawLayout::new(shape.as_ref(), steps.as_ref(), 0)?;
        let (behind, _) = raw.reach();
        Self::new(raw.shape(), raw.steps(), behind)
    }

    /// The dense layout whose last index varies fastest.
    pub fn c_order(shape: impl AsRef<[usize]>) -> Result<Self> {
        Self::dense(shape, Order::C)
    }

    /// The dense layout whose first index varies fastest.
    pub fn fortran_order(shape: impl AsRef<[usize]>) -> Result<Self> {
        Self::dense(shape, Order::Fortran)
    }

    /// The layout that fills positions from 0 with no gaps, in the given order.
    pub fn dense(shape: impl AsRef<[usize]>, order: Order) -> Result<Self> {
        let shape = shape.as_ref();
        check_shape("layout", shape)?;
        let mut steps: PerAxis<isize> = per_axis(shape.len(), |_| 0);
        if count_items("layout", shape)? > 0 {
            let mut step = 1;
            for axis in order.fastest_first(shape.len()).filter(|&axis| shape[axis] > 1) {
                steps[axis] = step;
                step *= shape[axis] as isize;
            }
        }
        Ok(Self { shape: per_axis(shape.len(), |axis| shape[axis]), steps, base: 0 })
    }

    /// Collects axes that may break invariants 1 and 2.
    pub(crate) fn from_axes(
        operation: &'static str,
        axes: impl IntoIterator<Item = Axis>,
        base: usize,
    ) -> Result<Self> {
        let (shape, steps): (PerAxis<_>, PerAxis<_>) = axes.into_iter().unzip();
        Self::checked(operation, RawLayout::of_equal_lengths(&shape, &steps, base))
    }

    /// Checks invariants 1 and 2, and restores 3 and 4.
    #[inline(always)]
    fn checked(operation: &'static str, raw: RawLayout<'_>) -> Result<Self> {
        check_shape(operation, raw.shape())?;
        if !raw.is_empty() {
            raw.check_positions(operation)?;
        }
        Ok(Self::normal(raw))
    }

    fn normalised(&self) -> Self {
        Self::normal(self.as_raw())
    }

    /// Restores invariants 3 and 4.
    #[inline(always)]
    fn normal(raw: RawLayout<'_>) -> Self {
        let (shape, steps, is_empty) = (raw.shape(), raw.steps(), raw.is_empty());
        let step = |axis: usize| if is_empty || shape[axis] == 1 { 0 } else { steps[axis] };
        let base = if is_empty { 0 } else { raw.base() };
        Self {
            shape: per_axis(shape.len(), |axis| shape[axis]),
            steps: per_axis(shape.len(), step),
            base,
        }
    }

    /// The same layout with positions that count bytes, for items of `item_size` bytes.
    pub fn in_bytes(&self, item_size: usize) -> Result<Self> {
        let end = self.buffer_len();
        ensure!(
            end.checked_mul(item_size).is_some_and(|bytes| bytes <= isize::MAX as usize),
            "in_bytes",
            Overflow,
            "{end} items of {item_size} bytes overflow the address space"
        );
        let steps = per_axis(self.rank(), |axis| self.steps[axis] * item_size as isize);
        Ok(Self {
            shape: per_axis(self.rank(), |axis| self.shape[axis]),
            steps,
            base: self.base * item_size,
        })
    }

    /// The number of axes.
    #[inline]
    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    /// The size of each axis.
    #[inline]
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// How far the position moves when each index grows by one.
    #[inline]
    pub fn steps(&self) -> &[isize] {
        &self.steps
    }

    /// The position of the item whose indices are all 0.
    #[inline]
    pub fn base(&self) -> usize {
        self.base
    }

    /// The fields, for the unchecked calls of [`RawLayout`].
    #[inline]
    pub fn as_raw(&self) -> RawLayout<'_> {
        RawLayout::of_equal_lengths(&self.shape, &self.steps, self.base)
    }

    #[inline]
    pub(crate) fn axes(&self) -> impl DoubleEndedIterator<Item = Axis> + ExactSizeIterator + Clone {
        self.shape.iter().copied().zip(self.steps.iter().copied())
    }
}
