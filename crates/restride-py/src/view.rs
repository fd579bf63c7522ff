//! The layout operations, over memory that Python owns.

#![allow(unsafe_code)]

use numpy::{PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict, PyMapping, PyTuple};
use restride::{Layout, resolve_axis, resolve_shape};

use crate::arguments::{self, Integers, size};
use crate::array::{Dtype, NdArray, Strided};
use crate::errors::During;
use crate::pattern;

/// Items of an array under another layout, from `restride.view`.
///
/// Each method returns a new view or raises; none copies, and none can reach outside the array.
/// Axes may be negative. `numpy.asarray` takes a view without a copy, and so does every function
/// of restride. Indexing with integers, slices, `...` and None is as in NumPy, but always gives
/// a view.
///
/// >>> corners = restride.view(np.arange(6)).reshape(2, 3)[:, ::-2]
/// >>> np.asarray(corners)
/// array([[2, 0],
///        [5, 3]])
/// >>> corners.shape, corners.strides, corners.ndim, corners.size, corners.dtype, corners.writeable
/// ((2, 2), (24, -16), 2, 4, dtype('int64'), True)
#[pyclass(frozen, module = "restride")]
pub struct View {
    /// Never handed out, since an array's shape and flags can be changed in place.
    array: Py<PyUntypedArray>,
    /// The array is read-only where it overlaps itself, but a part of it may be writable again.
    memory_is_writeable: bool,
    /// The PyTorch tensor whose memory this is, or `None`.
    tensor: Py<PyAny>,
}

/// A view of all of `x`.
#[pyfunction]
pub fn new_view(x: &NdArray<'_>, tensor: Py<PyAny>) -> PyResult<View> {
    let items = Strided::of("view", x)?;
    // SAFETY: the layout is the array's own.
    unsafe { View::over(&items, &items.layout, items.is_writeable, tensor) }
}

/// The tensor that [`new_view`] was given.
#[pyfunction]
pub fn viewed_tensor(view: &View) -> &Py<PyAny> {
    &view.tensor
}

impl View {
    /// # Safety
    ///
    /// `layout` reaches only positions that `items` does.
    unsafe fn over(
        items: &Strided<'_, '_>,
        layout: &Layout,
        memory_is_writeable: bool,
        tensor: Py<PyAny>,
    ) -> PyResult<Self> {
        let is_writeable = memory_is_writeable && layout.check_writable(items.item_size).is_ok();
        // SAFETY: the caller's promise.
        let array = unsafe { items.alias(layout, is_writeable)? }.unbind();
        Ok(Self { array, memory_is_writeable, tensor })
    }

    /// The view under `operation`, which must be made of the core's operations on a layout.
    fn apply(
        &self,
        py: Python<'_>,
        name: &str,
        operation: impl FnOnce(&Layout) -> restride::Result<Layout>,
    ) -> PyResult<Self> {
        let items = Strided::of(name, self.array.bind(py))?;
        let layout = operation(&items.layout).during(name)?;
        layout.item_count().during(name)?;
        // SAFETY: those operations reach only positions that the old layout did.
        unsafe { Self::over(&items, &layout, self.memory_is_writeable, self.tensor.clone_ref(py)) }
    }

    fn export<'py>(&self, py: Python<'py>) -> PyResult<NdArray<'py>> {
        let items = Strided::of("view", self.array.bind(py))?;
        // SAFETY: the layout is the array's own.
        unsafe { items.alias(&items.layout, items.is_writeable) }
    }

    fn axis(&self, py: Python<'_>, name: &str, axis: isize) -> PyResult<usize> {
        resolve_axis(axis, self.ndim(py)).during(name)
    }
}

#[pymethods]
impl View {
    /// The size of each axis.
    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.array.bind(py).shape())
    }

    /// The bytes from each item to the next along each axis. An axis of size 1 has 0.
    #[getter]
    fn strides<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.array.bind(py).strides())
    }

    /// The number of axes.
    #[getter]
    fn ndim(&self, py: Python<'_>) -> usize {
        self.array.bind(py).ndim()
    }

    /// The number of items.
    #[getter]
    fn size(&self, py: Python<'_>) -> PyResult<usize> {
        Strided::of("size", self.array.bind(py))?.layout.item_count().during("size")
    }

    /// The type of the items.
    #[getter]
    fn dtype<'py>(&self, py: Python<'py>) -> Dtype<'py> {
        self.array.bind(py).dtype()
    }

    /// Whether the array is writable and no two indices of the view share a byte.
    #[getter]
    fn writeable(&self, py: Python<'_>) -> PyResult<bool> {
        Ok(Strided::of("writeable", self.array.bind(py))?.is_writeable)
    }

    fn __len__(&self, py: Python<'_>) -> PyResult<usize> {
        let first = self.array.bind(py).shape().first().copied();
        first.ok_or_else(|| PyTypeError::new_err("a view with no axes has no length"))
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        let (shape, strides, dtype) = (self.shape(py)?, self.strides(py)?, self.dtype(py));
        Ok(format!("<restride.View shape={shape} strides={strides} dtype={dtype}>"))
    }

    #[pyo3(signature = (dtype=None, copy=None))]
    fn __array__<'py>(
        &self,
        py: Python<'py>,
        dtype: Option<&Bound<'py, PyAny>>,
        copy: Option<bool>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let keywords = [("copy", copy)].into_py_dict(py)?;
        py.import("numpy")?.call_method("array", (self.export(py)?, dtype), Some(&keywords))
    }

    fn __getitem__(&self, key: &Bound<'_, PyAny>) -> PyResult<Self> {
        let slices = arguments::subscript(key)?;
        self.apply(key.py(), "slice", |layout| layout.slice(slices))
    }

    /// Keep `keep` indices of `axis`, after the first `skip`. Unlike a slice, they must all exist.
    ///
    /// >>> np.asarray(restride.view(np.arange(5)).crop(0, 1, 3))
    /// array([1, 2, 3])
    fn crop(&self, py: Python<'_>, axis: isize, skip: isize, keep: isize) -> PyResult<Self> {
        const NAME: &str = "crop";
        let axis = self.axis(py, NAME, axis)?;
        let (skip, keep) = (size(NAME, "skip", skip)?, size(NAME, "keep", keep)?);
        self.apply(py, NAME, |layout| layout.crop(axis, skip, keep))
    }

    /// Keep every `stride`th index of `axis`, from the first.
    ///
    /// >>> np.asarray(restride.view(np.arange(5)).subsample(0, 2))
    /// array([0, 2, 4])
    fn subsample(&self, py: Python<'_>, axis: isize, stride: isize) -> PyResult<Self> {
        const NAME: &str = "subsample";
        let (axis, stride) = (self.axis(py, NAME, axis)?, size(NAME, "stride", stride)?);
        self.apply(py, NAME, |layout| layout.subsample(axis, stride))
    }

    /// Reverse `axis`.
    ///
    /// >>> np.asarray(restride.view(np.arange(3)).flip(-1))
    /// array([2, 1, 0])
    fn flip(&self, py: Python<'_>, axis: isize) -> PyResult<Self> {
        let axis = self.axis(py, "flip", axis)?;
        self.apply(py, "flip", |layout| layout.flip(axis))
    }

    /// Give an axis of size 1 the new `size`, with every index on the same item.
    ///
    /// >>> np.asarray(restride.view([7]).replicate(0, 3))
    /// array([7, 7, 7])
    fn replicate(&self, py: Python<'_>, axis: isize, size: isize) -> PyResult<Self> {
        const NAME: &str = "replicate";
        let (axis, size) = (self.axis(py, NAME, axis)?, arguments::size(NAME, "size", size)?);
        self.apply(py, NAME, |layout| layout.replicate(axis, size))
    }

    /// Exchange the `count` axes from `first` with the `count` axes from `second`.
    ///
    /// >>> restride.view(np.empty((2, 3, 4, 5))).swap_indices(0, 2, 2).shape
    /// (4, 5, 2, 3)
    #[pyo3(signature = (first, second, count=1))]
    fn swap_indices(
        &self,
        py: Python<'_>,
        first: isize,
        second: isize,
        count: isize,
    ) -> PyResult<Self> {
        const NAME: &str = "swap_indices";
        let (first, second) = (self.axis(py, NAME, first)?, self.axis(py, NAME, second)?);
        let count = size(NAME, "count", count)?;
        self.apply(py, NAME, |layout| layout.swap_indices(first, second, count))
    }

    /// Put the axes from `first` to `last`, both included, in reverse order.
    ///
    /// >>> restride.view(np.empty((2, 3, 4, 5))).flip_indices(1, 3).shape
    /// (2, 5, 4, 3)
    fn flip_indices(&self, py: Python<'_>, first: isize, last: isize) -> PyResult<Self> {
        const NAME: &str = "flip_indices";
        let (first, last) = (self.axis(py, NAME, first)?, self.axis(py, NAME, last)?);
        self.apply(py, NAME, |layout| layout.flip_indices(first, last))
    }

    /// Fix each of `axes`, which must increase, at its value in `indices`, and drop those axes.
    ///
    /// >>> np.asarray(restride.view([[1, 2], [3, 4]]).select([1], [0]))
    /// array([1, 3])
    fn select(&self, py: Python<'_>, axes: Integers, indices: Integers) -> PyResult<Self> {
        const NAME: &str = "select";
        let (axes, indices) = (axes.axes(NAME, self.ndim(py))?, indices.sizes(NAME, "index")?);
        self.apply(py, NAME, |layout| layout.select(axes, indices))
    }

    /// Turn axis `along` into a diagonal of two axes: `new[r, s] = old[r, r + s]`.
    ///
    /// Axis `across`, which must be at least as long, then counts the whole diagonals.
    ///
    /// >>> np.asarray(restride.view([[1, 2, 3], [4, 5, 6]]).diagonal(0, 1))
    /// array([[1, 2],
    ///        [5, 6]])
    fn diagonal(&self, py: Python<'_>, along: isize, across: isize) -> PyResult<Self> {
        const NAME: &str = "diagonal";
        let (along, across) = (self.axis(py, NAME, along)?, self.axis(py, NAME, across)?);
        self.apply(py, NAME, |layout| layout.diagonal(along, across))
    }

    /// Cut `axis` into pieces of `length`, and stack them along `onto`, an axis of size 1.
    ///
    /// >>> np.asarray(restride.view([[1, 2, 3, 4]]).chop(1, 2, 0))
    /// array([[1, 2],
    ///        [3, 4]])
    fn chop(&self, py: Python<'_>, axis: isize, length: isize, onto: isize) -> PyResult<Self> {
        const NAME: &str = "chop";
        let (axis, onto) = (self.axis(py, NAME, axis)?, self.axis(py, NAME, onto)?);
        let length = size(NAME, "length", length)?;
        self.apply(py, NAME, |layout| layout.chop(axis, length, onto))
    }

    /// Windows of `length` along `axis`, one every `stride` indices.
    ///
    /// `axis` then counts the whole windows, and a new last axis runs inside each.
    ///
    /// >>> np.asarray(restride.view(np.arange(5)).windows(0, 3, stride=2))
    /// array([[0, 1, 2],
    ///        [2, 3, 4]])
    #[pyo3(signature = (axis, length, stride=1))]
    fn windows(&self, py: Python<'_>, axis: isize, length: isize, stride: isize) -> PyResult<Self> {
        const NAME: &str = "windows";
        let axis = self.axis(py, NAME, axis)?;
        let (length, stride) = (size(NAME, "length", length)?, size(NAME, "stride", stride)?);
        self.apply(py, NAME, |layout| layout.windows(axis, length, stride))
    }

    /// Reorder the axes: axis `k` of the result is axis `axes[k]`.
    ///
    /// >>> restride.view(np.empty((2, 3, 4))).permute(2, 0, 1).shape
    /// (4, 2, 3)
    #[pyo3(signature = (*axes))]
    fn permute(&self, axes: &Bound<'_, PyTuple>) -> PyResult<Self> {
        let py = axes.py();
        let axes = Integers::from_varargs(axes)?.axes("permute", self.ndim(py))?;
        self.apply(py, "permute", |layout| layout.permute(axes))
    }

    /// Put all the axes in reverse order. As in NumPy, given `axes` it is `permute`.
    ///
    /// >>> restride.view(np.empty((2, 3, 4))).transpose().shape
    /// (4, 3, 2)
    #[pyo3(signature = (*axes))]
    fn transpose(&self, axes: &Bound<'_, PyTuple>) -> PyResult<Self> {
        match axes.is_empty() {
            true => self.apply(axes.py(), "transpose", |layout| Ok(layout.transpose())),
            false => self.permute(axes),
        }
    }

    /// Add an axis of size 1, which becomes number `axis`.
    ///
    /// >>> restride.view(np.empty((2, 3))).insert_axis(-1).shape
    /// (2, 3, 1)
    fn insert_axis(&self, py: Python<'_>, axis: isize) -> PyResult<Self> {
        self.apply(py, "insert_axis", |old| old.insert_axis(resolve_axis(axis, old.rank() + 1)?))
    }

    /// Drop an axis of size 1.
    ///
    /// >>> restride.view(np.empty((2, 1, 3))).remove_axis(1).shape
    /// (2, 3)
    fn remove_axis(&self, py: Python<'_>, axis: isize) -> PyResult<Self> {
        let axis = self.axis(py, "remove_axis", axis)?;
        self.apply(py, "remove_axis", |layout| layout.remove_axis(axis))
    }

    /// Replicate to `shape` by NumPy's rule of broadcasting.
    ///
    /// >>> np.asarray(restride.view([1, 2]).broadcast(2, 2))
    /// array([[1, 2],
    ///        [1, 2]])
    #[pyo3(signature = (*shape))]
    fn broadcast(&self, shape: &Bound<'_, PyTuple>) -> PyResult<Self> {
        let sizes = Integers::from_varargs(shape)?.sizes("broadcast", "size")?;
        self.apply(shape.py(), "broadcast", |layout| layout.broadcast(sizes))
    }

    /// The same items in the same C order under `shape`, in which one size may be -1.
    ///
    /// Where NumPy would copy, this raises `ValueError`.
    ///
    /// >>> restride.view(np.empty(6)).reshape(2, -1).shape
    /// (2, 3)
    #[pyo3(signature = (*shape))]
    fn reshape(&self, shape: &Bound<'_, PyTuple>) -> PyResult<Self> {
        let sizes = Integers::from_varargs(shape)?;
        self.apply(shape.py(), "reshape", |layout| {
            layout.reshape(resolve_shape(sizes.values(), layout.item_count()?)?)
        })
    }

    /// Apply an axis pattern, as `restride.rearrange` does. If that takes a copy: `ValueError`.
    ///
    /// >>> restride.view(np.empty((4, 5, 3))).rearrange("h w c -> c (h w)").shape
    /// (3, 20)
    #[pyo3(signature = (pattern, /, *, sizes=None, **named_sizes))]
    fn rearrange(
        &self,
        pattern: &Bound<'_, PyAny>,
        sizes: Option<&Bound<'_, PyMapping>>,
        named_sizes: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Self> {
        let resolved = pattern::resolve("rearrange", pattern, sizes, named_sizes)?;
        self.apply(pattern.py(), "rearrange", |layout| layout.rearrange_view(&resolved))
    }
}
