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

/// An array over a tensor's storage, which `owner` keeps alive. `place` has the storage's address
/// and bytes, and the items before the tensor's first. `steps` count items.
#[pyfunction]
pub fn from_storage<'py>(
    function: &str,
    owner: &Bound<'py, PyAny>,
    place: (usize, usize, usize),
    shape: Integers,
    steps: Integers,
    dtype: &Dtype<'py>,
) -> PyResult<NdArray<'py>> {
    let (start, length, offset) = place;
    let layout = Layout::new(shape.sizes(function, "size")?, steps.values(), offset);
    let layout = layout.and_then(|items| items.in_bytes(dtype.itemsize())).during(function)?;
    // A storage can shrink under its tensors, as when a sharded model frees its parameters.
    let fits = |last: usize| start != 0 && last + dtype.itemsize() <= length;
    ensure!(
        layout.max_position().is_none_or(fits),
        PyBufferError,
        "{function}: the tensor has no memory that holds its values"
    );
    let first = pointer(start.wrapping_add(layout.base()), layout.is_empty());
    // SAFETY: the layout lies within the storage, as just checked, and the owner holds that.
    unsafe { borrow_memory(owner, dtype, first, &layout, true) }
}

/// An array over a dense tensor of this shape that nothing has written yet. Its base is the tensor.
/// The tensor starts where its storage does, and `storage` has the address and bytes of that.
#[pyfunction]
pub fn from_new_tensor<'py>(
    tensor: &Bound<'py, PyAny>,
    storage: (usize, usize),
    shape: Integers,
    dtype: &Dtype<'py>,
    is_fortran: bool,
) -> PyResult<NdArray<'py>> {
    let shape = shape.sizes("copy", "size")?;
    let bytes = shape.iter().fold(dtype.itemsize(), |bytes, &size| bytes.saturating_mul(size));
    let (start, length) = storage;
    ensure!(
        bytes == 0 || start != 0 && bytes <= length,
        PyBufferError,
        "PyTorch gave {length} bytes for a new tensor that needs {bytes}"
    );
    let order = if is_fortran { Order::Fortran } else { Order::C };
    // SAFETY: the storage holds the items, as just checked, and nobody has it yet to resize it.
    unsafe { borrow_dense(tensor, dtype, new_memory(start, bytes), &shape, order) }
}

/// The memory of a new tensor, which has so many `bytes` from `start`.
pub fn new_memory(start: usize, bytes: usize) -> *mut u8 {
    let first = pointer(start, bytes == 0);
    // NumPy asks for huge pages and PyTorch does not.
    #[cfg(target_os = "linux")]
    prefer_huge_pages(first, bytes);
    first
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
