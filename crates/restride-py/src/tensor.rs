//! The memory of PyTorch tensors as NumPy arrays, from the addresses that `_tensor.py` reads.

#![allow(unsafe_code)]

use std::ptr::{dangling_mut, with_exposed_provenance_mut};

use numpy::PyArrayDescrMethods;
use pyo3::exceptions::PyBufferError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyInt, PyList, PyTuple, PyType};
use restride::{Layout, Order};

use crate::arguments::Integers;
use crate::array::{NdArray, borrow_dense, borrow_memory};
use crate::dtype::Dtype;
use crate::errors::{During, ensure};

static TENSOR: PyOnceLock<Py<PyType>> = PyOnceLock::new();

/// Tells [`is_tensor`] PyTorch's class, which this module must not import.
#[pyfunction]
#[pyo3(signature = (class, /))]
pub fn know_tensors(class: Bound<'_, PyType>) {
    TENSOR.get_or_init(class.py(), || class.unbind());
}

/// Whether `x` is a tensor. It is false until [`know_tensors`] has run, so the first call with a
/// tensor in a process builds a chain, which is slower but gives the same result.
#[inline]
pub fn is_tensor(x: &Bound<'_, PyAny>) -> bool {
    TENSOR.get(x.py()).is_some_and(|class| x.is_instance(class.bind(x.py())).unwrap_or(false))
}

/// Whether `x` is a list or a tuple that has a tensor among its entries.
#[inline]
pub fn holds_tensor(x: &Bound<'_, PyAny>) -> bool {
    (x.is_exact_instance_of::<PyList>() || x.is_exact_instance_of::<PyTuple>())
        && TENSOR.get(x.py()).is_some()
        && x.try_iter().into_iter().flatten().flatten().any(|entry| {
            // A long list of indices should pass quickly.
            !entry.is_exact_instance_of::<PyInt>() && is_tensor(&entry)
        })
}

/// Whether autograd must see what is done to the tensor. That is the commonest reason not to use
/// its memory, so it is checked here, before any call of Python.
pub fn tracks_gradients(tensor: &Bound<'_, PyAny>) -> PyResult<bool> {
    static IS_ENABLED: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let py = tensor.py();
    Ok(tensor.getattr(intern!(py, "requires_grad"))?.is_truthy()?
        && IS_ENABLED.import(py, "torch", "is_grad_enabled")?.call0()?.is_truthy()?)
}

/// An array over a tensor's storage, which `owner` keeps alive. `place` has the address of the
/// first item, the bytes of the storage, and the items before the first. `steps` count items.
#[pyfunction]
pub fn from_storage<'py>(
    function: &str,
    owner: &Bound<'py, PyAny>,
    place: (usize, usize, usize),
    shape: Integers,
    steps: Integers,
    dtype: &Dtype<'py>,
) -> PyResult<NdArray<'py>> {
    let (first, length, offset) = place;
    let layout = Layout::new(shape.sizes(function, "size")?, steps.values(), offset);
    let layout = layout.and_then(|items| items.in_bytes(dtype.itemsize())).during(function)?;
    // A storage can shrink under its tensors, as when a sharded model frees its parameters.
    let fits = |last: usize| first != 0 && last + dtype.itemsize() <= length;
    ensure!(
        layout.max_position().is_none_or(fits),
        PyBufferError,
        "{function}: the tensor has no memory that holds its values"
    );
    // SAFETY: the layout lies within the storage, as just checked, and the owner holds that.
    unsafe { borrow_memory(owner, dtype, pointer(first, layout.is_empty()), &layout, true) }
}

/// An array over a dense tensor of this shape that nothing has written yet. Its base is the tensor.
#[pyfunction]
pub fn from_new_tensor<'py>(
    tensor: &Bound<'py, PyAny>,
    shape: Integers,
    dtype: &Dtype<'py>,
    is_fortran: bool,
) -> PyResult<NdArray<'py>> {
    let shape = shape.sizes("copy", "size")?;
    let bytes = shape.iter().fold(dtype.itemsize(), |bytes, &size| bytes.wrapping_mul(size));
    let first =
        pointer(tensor.call_method0(intern!(tensor.py(), "data_ptr"))?.extract()?, bytes == 0);
    // NumPy asks for huge pages and PyTorch does not.
    #[cfg(target_os = "linux")]
    prefer_huge_pages(first, bytes);
    let order = if is_fortran { Order::Fortran } else { Order::C };
    // SAFETY: the tensor is dense in this order, and nobody else has it yet to resize it.
    unsafe { borrow_dense(tensor, dtype, first, &shape, order) }
}

/// An empty tensor has a null address, which NumPy would take as a request to allocate.
fn pointer(address: usize, is_empty: bool) -> *mut u8 {
    match is_empty {
        true => dangling_mut::<u128>().cast(),
        false => with_exposed_provenance_mut(address),
    }
}

/// Faults on small pages would take longer than the copy that fills them.
#[cfg(target_os = "linux")]
fn prefer_huge_pages(first: *mut u8, bytes: usize) {
    const PAGE: usize = 4096;
    if bytes >= 4 << 20 {
        let page = first.wrapping_add(first.align_offset(PAGE));
        // SAFETY: the advice changes no byte, and the range lies within the tensor.
        unsafe { libc::madvise(page.cast(), bytes - PAGE, libc::MADV_HUGEPAGE) };
    }
}
