//! The methods that `View` and `Lazy` share, each of which is one operation on a layout.

use pyo3::prelude::*;
use pyo3::types::PyTuple;
use restride::Layout;
use restride::internal::resolve_axis;

use crate::arguments::{self, Integers, size};
use crate::errors::During;
use crate::lazy::Lazy;
use crate::view::View;

trait Rearranged: Sized {
    fn rank(slf: &Bound<'_, Self>) -> usize;

    /// The result of `operation`, which must be made of the core's operations on a layout.
    fn under(
        slf: &Bound<'_, Self>,
        name: &str,
        operation: impl FnOnce(&Layout) -> restride::Result<Layout>,
    ) -> PyResult<Self>;
}

impl Rearranged for View {
    fn rank(slf: &Bound<'_, Self>) -> usize {
        slf.get().ndim(slf.py())
    }

    fn under(
        slf: &Bound<'_, Self>,
        name: &str,
        operation: impl FnOnce(&Layout) -> restride::Result<Layout>,
    ) -> PyResult<Self> {
        slf.get().apply(slf.py(), name, operation)
    }
}

impl Rearranged for Lazy {
    fn rank(slf: &Bound<'_, Self>) -> usize {
        slf.get().ndim()
    }

    fn under(
        slf: &Bound<'_, Self>,
        name: &str,
        operation: impl FnOnce(&Layout) -> restride::Result<Layout>,
    ) -> PyResult<Self> {
        Self::after(slf, slf.get().chain.view(operation).during(name)?)
    }
}

fn axis_of<T: Rearranged>(slf: &Bound<'_, T>, name: &str, axis: isize) -> PyResult<usize> {
    resolve_axis(axis, T::rank(slf)).during(name)
}

macro_rules! layout_methods {
    ($class:ty) => {
        #[pymethods]
        impl $class {
            /// Keep `keep` indices of `axis`, after the first `skip`. Unlike a slice, they must all exist.
            ///
            /// >>> np.asarray(restride.view(np.arange(5)).crop(0, 1, 3))
            /// array([1, 2, 3])
            fn crop(
                slf: &Bound<'_, Self>,
                axis: isize,
                skip: isize,
                keep: isize,
            ) -> PyResult<Self> {
                const NAME: &str = "crop";
                let axis = axis_of(slf, NAME, axis)?;
                let (skip, keep) = (size(NAME, "skip", skip)?, size(NAME, "keep", keep)?);
                Self::under(slf, NAME, |layout| layout.crop(axis, skip, keep))
            }

            /// Keep every `stride`th index of `axis`, from the first.
            ///
            /// >>> np.asarray(restride.view(np.arange(5)).subsample(0, 2))
            /// array([0, 2, 4])
            fn subsample(slf: &Bound<'_, Self>, axis: isize, stride: isize) -> PyResult<Self> {
                const NAME: &str = "subsample";
                let (axis, stride) = (axis_of(slf, NAME, axis)?, size(NAME, "stride", stride)?);
                Self::under(slf, NAME, |layout| layout.subsample(axis, stride))
            }

            /// Give an axis of size 1 the new `size`, with every index on the same item.
            ///
            /// >>> np.asarray(restride.view([7]).replicate(0, 3))
            /// array([7, 7, 7])
            fn replicate(slf: &Bound<'_, Self>, axis: isize, size: isize) -> PyResult<Self> {
                const NAME: &str = "replicate";
                let (axis, size) =
                    (axis_of(slf, NAME, axis)?, arguments::size(NAME, "size", size)?);
                Self::under(slf, NAME, |layout| layout.replicate(axis, size))
            }

            /// Exchange the `count` axes from `first` with the `count` axes from `second`.
            ///
            /// >>> restride.view(np.empty((2, 3, 4, 5))).swap_indices(0, 2, 2).shape
            /// (4, 5, 2, 3)
            #[pyo3(signature = (first, second, count=1))]
            fn swap_indices(
                slf: &Bound<'_, Self>,
                first: isize,
                second: isize,
                count: isize,
            ) -> PyResult<Self> {
                const NAME: &str = "swap_indices";
                let (first, second) = (axis_of(slf, NAME, first)?, axis_of(slf, NAME, second)?);
                let count = size(NAME, "count", count)?;
                Self::under(slf, NAME, |layout| layout.swap_indices(first, second, count))
            }

            /// Put the axes from `first` to `last`, both included, in reverse order.
            ///
            /// >>> restride.view(np.empty((2, 3, 4, 5))).flip_indices(1, 3).shape
            /// (2, 5, 4, 3)
            fn flip_indices(slf: &Bound<'_, Self>, first: isize, last: isize) -> PyResult<Self> {
                const NAME: &str = "flip_indices";
                let (first, last) = (axis_of(slf, NAME, first)?, axis_of(slf, NAME, last)?);
                Self::under(slf, NAME, |layout| layout.flip_indices(first, last))
            }

            /// Fix each of `axes`, which must increase, at its value in `indices`, and drop those axes.
            ///
            /// >>> np.asarray(restride.view([[1, 2], [3, 4]]).select([1], [0]))
            /// array([1, 3])
            fn select(slf: &Bound<'_, Self>, axes: Integers, indices: Integers) -> PyResult<Self> {
                const NAME: &str = "select";
                let (axes, indices) =
                    (axes.axes(NAME, Self::rank(slf))?, indices.sizes(NAME, "index")?);
                Self::under(slf, NAME, |layout| layout.select(axes, indices))
            }

            /// Turn axis `along` into a diagonal of two axes: `new[r, s] = old[r, r + s]`.
            ///
            /// Axis `across`, which must be at least as long, then counts the whole diagonals.
            ///
            /// >>> np.asarray(restride.view([[1, 2, 3], [4, 5, 6]]).diagonal(0, 1))
            /// array([[1, 2],
            ///        [5, 6]])
            fn diagonal(slf: &Bound<'_, Self>, along: isize, across: isize) -> PyResult<Self> {
                const NAME: &str = "diagonal";
                let (along, across) = (axis_of(slf, NAME, along)?, axis_of(slf, NAME, across)?);
                Self::under(slf, NAME, |layout| match layout.shape()[along] {
                    // The core refuses this, as the classic interface must.
                    0 if along != across => Ok(layout.clone()),
                    _ => layout.diagonal(along, across),
                })
            }

            /// NumPy's `diagonal`: a new last axis, in place of the two, along which the index of
            /// `axis2` is that of `axis1` plus `offset`.
            ///
            /// >>> np.asarray(restride.view([[1, 2, 3], [4, 5, 6]]).offset_diagonal(1))
            /// array([2, 6])
            #[pyo3(signature = (offset=0, axis1=0, axis2=1))]
            fn offset_diagonal(
                slf: &Bound<'_, Self>,
                offset: isize,
                axis1: isize,
                axis2: isize,
            ) -> PyResult<Self> {
                const NAME: &str = "offset_diagonal";
                let (axis1, axis2) = (axis_of(slf, NAME, axis1)?, axis_of(slf, NAME, axis2)?);
                Self::under(slf, NAME, |layout| layout.offset_diagonal(offset, axis1, axis2))
            }

            /// Cut `axis` into pieces of `length`, and stack them along `onto`, an axis of size 1.
            ///
            /// >>> np.asarray(restride.view([[1, 2, 3, 4]]).chop(1, 2, 0))
            /// array([[1, 2],
            ///        [3, 4]])
            fn chop(
                slf: &Bound<'_, Self>,
                axis: isize,
                length: isize,
                onto: isize,
            ) -> PyResult<Self> {
                const NAME: &str = "chop";
                let (axis, onto) = (axis_of(slf, NAME, axis)?, axis_of(slf, NAME, onto)?);
                let length = size(NAME, "length", length)?;
                Self::under(slf, NAME, |layout| layout.chop(axis, length, onto))
            }

            /// Windows of `length` along `axis`, one every `stride` indices.
            ///
            /// `axis` then counts the whole windows, and a new last axis runs inside each.
            ///
            /// >>> np.asarray(restride.view(np.arange(5)).windows(0, 3, stride=2))
            /// array([[0, 1, 2],
            ///        [2, 3, 4]])
            #[pyo3(signature = (axis, length, stride=1))]
            fn windows(
                slf: &Bound<'_, Self>,
                axis: isize,
                length: isize,
                stride: isize,
            ) -> PyResult<Self> {
                const NAME: &str = "windows";
                let axis = axis_of(slf, NAME, axis)?;
                let (length, stride) =
                    (size(NAME, "length", length)?, size(NAME, "stride", stride)?);
                Self::under(slf, NAME, |layout| layout.windows(axis, length, stride))
            }

            /// Add an axis of size 1, which becomes number `axis`.
            ///
            /// >>> restride.view(np.empty((2, 3))).insert_axis(-1).shape
            /// (2, 3, 1)
            fn insert_axis(slf: &Bound<'_, Self>, axis: isize) -> PyResult<Self> {
                Self::under(slf, "insert_axis", |old| {
                    old.insert_axis(resolve_axis(axis, old.rank() + 1)?)
                })
            }

            /// Drop an axis of size 1.
            ///
            /// >>> restride.view(np.empty((2, 1, 3))).remove_axis(1).shape
            /// (2, 3)
            fn remove_axis(slf: &Bound<'_, Self>, axis: isize) -> PyResult<Self> {
                let axis = axis_of(slf, "remove_axis", axis)?;
                Self::under(slf, "remove_axis", |layout| layout.remove_axis(axis))
            }

            /// Replicate to `shape` by NumPy's rule of broadcasting.
            ///
            /// >>> np.asarray(restride.view([1, 2]).broadcast(2, 2))
            /// array([[1, 2],
            ///        [1, 2]])
            #[pyo3(signature = (*shape))]
            fn broadcast(slf: &Bound<'_, Self>, shape: &Bound<'_, PyTuple>) -> PyResult<Self> {
                let sizes = Integers::from_varargs(shape)?.sizes("broadcast", "size")?;
                Self::under(slf, "broadcast", |layout| layout.broadcast(sizes))
            }
        }
    };
}

layout_methods!(View);
layout_methods!(Lazy);
