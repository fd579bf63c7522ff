//! Conversions that copy no item.

#![allow(unsafe_code)]

use std::ptr::NonNull;

use ndarray::{ArrayBase, ArrayView, ArrayViewMut, Axis, Dimension, RawData, ShapeBuilder};

use crate::array::{Array, View, ViewMut};
use crate::error::{Error, Result, ensure};
use crate::layout::{Layout, Order, PerAxis, count_items};

const FROM: &str = "from_ndarray";
const TO: &str = "to_ndarray";

/// The layout of an array whose first item is at `first`, and the address of its position 0.
fn origin_and_layout<T>(
    first: *const T,
    shape: &[usize],
    steps: &[isize],
) -> Result<(NonNull<T>, Layout)> {
    let layout = Layout::from_steps(shape, steps).map_err(|error| error.during(FROM))?;
    let lowest = first.wrapping_sub(layout.base()).cast_mut();
    Ok((NonNull::new(lowest).expect("ndarray's items are never at address 0"), layout))
}

/// `shape` as ndarray's type, if ndarray can have such an array.
pub(super) fn dimension<D: Dimension>(shape: &[usize]) -> Result<D> {
    let (rank, wanted) = (shape.len(), D::NDIM.unwrap_or(shape.len()));
    ensure!(
        rank == wanted,
        TO,
        Shape,
        "shape {shape:?} has rank {rank}, but the type has {wanted}"
    );
    let others: PerAxis<usize> = shape.iter().copied().filter(|&size| size > 0).collect();
    ensure!(
        count_items(TO, &others).is_ok(),
        TO,
        Overflow,
        "the sizes in shape {shape:?} that are not 0 overflow ndarray's limit on their product"
    );
    Ok(collect(shape.iter().copied()))
}

fn collect<D: Dimension>(values: impl ExactSizeIterator<Item = usize>) -> D {
    let mut collected = D::zeros(values.len());
    values.enumerate().for_each(|(axis, value)| collected[axis] = value);
    collected
}

/// Builds an array of this layout. ndarray takes no negative steps, so `build` gets the lowest
/// position and steps that all go forwards, and the reversed axes are flipped afterwards.
fn with_layout<S: RawData, D: Dimension>(
    layout: &Layout,
    build: impl FnOnce(ndarray::StrideShape<D>, usize) -> ArrayBase<S, D>,
) -> Result<ArrayBase<S, D>> {
    let shape = dimension::<D>(layout.shape())?;
    let forward = collect(layout.steps().iter().map(|step| step.unsigned_abs()));
    // ndarray's debug builds take the zero steps of an empty layout for an overlap.
    let shape = if layout.is_empty() { shape.into() } else { shape.strides(forward) };
    let mut array = build(shape, layout.min_position().unwrap_or(0));
    for axis in (0..layout.rank()).filter(|&axis| layout.steps()[axis] < 0) {
        array.invert_axis(Axis(axis));
    }
    Ok(array)
}

/// It fails only above [`MAX_RANK`](crate::MAX_RANK) axes.
///
/// ```
/// use ndarray::{array, s};
///
/// let items = array![1, 2, 3];
/// let view = restride::View::try_from(items.slice(s![..;-2]))?;
/// assert!(view.iter().eq(&[3, 1]));
/// # Ok::<(), restride::Error>(())
/// ```
impl<'a, T, D: Dimension> TryFrom<ArrayView<'a, T, D>> for View<'a, T> {
    type Error = Error;

    fn try_from(view: ArrayView<'a, T, D>) -> Result<Self> {
        let (origin, layout) = origin_and_layout(view.as_ptr(), view.shape(), view.strides())?;
        // SAFETY: the layout reaches the very items that `view` borrows for `'a`.
        unsafe { Self::from_raw_parts(origin, layout) }
    }
}

/// It fails only above [`MAX_RANK`](crate::MAX_RANK) axes.
impl<'a, T, D: Dimension> TryFrom<ArrayViewMut<'a, T, D>> for ViewMut<'a, T> {
    type Error = Error;

    fn try_from(mut view: ArrayViewMut<'a, T, D>) -> Result<Self> {
        let (origin, layout) = origin_and_layout(view.as_mut_ptr(), view.shape(), view.strides())?;
        // SAFETY: the layout reaches the very items that `view`, now consumed, had to itself.
        unsafe { Self::from_raw_parts(origin, layout) }
    }
}

/// It fails if `D` has another rank.
///
/// ```
/// let mirrored = restride::View::new(&[1, 2, 3], [1, 3])?.flip(1)?;
/// assert_eq!(ndarray::ArrayView2::try_from(mirrored)?, ndarray::array![[3, 2, 1]]);
/// # Ok::<(), restride::Error>(())
/// ```
impl<'a, T, D: Dimension> TryFrom<View<'a, T>> for ArrayView<'a, T, D> {
    type Error = Error;

    fn try_from(view: View<'a, T>) -> Result<Self> {
        // SAFETY: forward steps from the lowest position reach the very items that `view` borrows
        // for `'a`, in one allocation. An empty view has an aligned origin, and no step moves it.
        with_layout(view.layout(), |shape, lowest| unsafe {
            Self::from_shape_ptr(shape, view.origin().wrapping_add(lowest))
        })
    }
}

/// It fails if `D` has another rank, or if axes interleave as sizes 3, 2 with steps 2, 3 do, which
/// ndarray does not allow for writing.
impl<'a, T, D: Dimension> TryFrom<ViewMut<'a, T>> for ArrayViewMut<'a, T, D> {
    type Error = Error;

    fn try_from(mut view: ViewMut<'a, T>) -> Result<Self> {
        let (origin, layout) = (view.origin_mut(), view.layout());
        ensure!(
            layout.has_nested_steps(),
            TO,
            NeedsCopy,
            "the axes of shape {:?} with steps {:?} interleave, so ndarray cannot write to them",
            layout.shape(),
            layout.steps()
        );
        // SAFETY: as for a `View`, and `view`, now consumed, had its items to itself.
        with_layout(layout, |shape, lowest| unsafe {
            Self::from_shape_ptr(shape, origin.wrapping_add(lowest))
        })
    }
}

/// It keeps the memory and its order, and fails if `D` has another rank.
impl<T, D: Dimension> TryFrom<Array<T>> for ndarray::Array<T, D> {
    type Error = Error;

    fn try_from(array: Array<T>) -> Result<Self> {
        let shape = dimension::<D>(array.shape())?.set_f(array.order() == Order::Fortran);
        Ok(Self::from_shape_vec(shape, array.into_vec()).expect("the shape holds just these items"))
    }
}
