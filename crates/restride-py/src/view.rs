//! The layout operations, over memory that Python owns.

#![allow(unsafe_code)]

use numpy::{PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict, PyMapping, PyTuple};
use restride::Layout;
use restride::internal::{resolve_axis, resolve_shape};

use crate::arguments::{self, Integers};
use crate::array::{NdArray, Strided};
use crate::dtype::{Dtype, name_of};
use crate::errors::During;
use crate::pattern;
use crate::python::function;

/// Items of an array under another layout, from `restride.view`.
///
/// Each method returns a new view or raises; none copies, and none can reach outside the array.
/// Axes may be negative. `numpy.asarray` takes a view without a copy, and so does every function
/// of restride. It exports DLPack too. Indexing with integers, slices, `...` and None is as in
/// NumPy, but always gives a view.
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
        // SAFETY: `alias` needs what this function does: that the layout stays within `items`.
        let array = unsafe { items.alias(layout, is_writeable)? }.unbind();
        Ok(Self { array, memory_is_writeable, tensor })
    }

    /// The view under `operation`, which must be made of the core's operations on a layout.
    pub fn apply(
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

    /// The items, unless they are a tensor's. The caller must not hand the array out.
    pub fn plain_array<'py>(&self, py: Python<'py>) -> Option<NdArray<'py>> {
        self.tensor.is_none(py).then(|| self.array.bind(py).clone())
    }

    fn export<'py>(&self, py: Python<'py>) -> PyResult<NdArray<'py>> {
        let items = Strided::of("view", self.array.bind(py))?;
        // SAFETY: the layout is the array's own.
        unsafe { items.alias(&items.layout, items.is_writeable) }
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
    pub fn ndim(&self, py: Python<'_>) -> usize {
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
        let (shape, strides, dtype) =
            (self.shape(py)?, self.strides(py)?, name_of(&self.dtype(py))?);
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

    #[pyo3(signature = (*, stream=None, max_version=None, dl_device=None, copy=None))]
    fn __dlpack__<'py>(
        &self,
        py: Python<'py>,
        stream: Option<&Bound<'py, PyAny>>,
        max_version: Option<&Bound<'py, PyAny>>,
        dl_device: Option<&Bound<'py, PyAny>>,
        copy: Option<bool>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let arguments = (self.export(py)?, stream, max_version, dl_device, copy);
        function!(py, "_export", "to_dlpack")?.call1(arguments)
    }

    fn __dlpack_device__(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        self.array.call_method0(py, "__dlpack_device__")
    }

    fn __getitem__(&self, key: &Bound<'_, PyAny>) -> PyResult<Self> {
        let slices = arguments::subscript(key)?;
        self.apply(key.py(), "slice", |layout| layout.slice(slices))
    }

    /// Reverse `axis`.
    ///
    /// >>> np.asarray(restride.view(np.arange(3)).flip(-1))
    /// array([2, 1, 0])
    fn flip(&self, py: Python<'_>, axis: isize) -> PyResult<Self> {
        let axis = resolve_axis(axis, self.ndim(py)).during("flip")?;
        self.apply(py, "flip", |layout| layout.flip(axis))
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
        if !self.tensor.is_none(axes.py()) {
            arguments::refuse_tensor_swap(axes, self.ndim(axes.py()))?;
        }
        match axes.is_empty() {
            true => self.apply(axes.py(), "transpose", |layout| Ok(layout.transpose())),
            false => self.permute(axes),
        }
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
