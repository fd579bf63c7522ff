//! The quick way for plain tensors, which takes no frame of Python.
//!
//! A tensor is *plain* if it is of no subclass, has a common dtype, lies in the CPU's memory and
//! needs no gradient, and if nothing is watching PyTorch's operations. Each function here declines
//! any other, and `_tensor.py` then finds out what it is.

#![allow(unsafe_code)]

use std::ptr::with_exposed_provenance_mut;

use numpy::{PyArrayDescr, PyArrayDescrMethods};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyString, PyTuple, PyType};
use restride::Layout;

use crate::arguments::PerAxis;
use crate::array::{Address, NdArray, borrow_memory};
use crate::dtype::{Dtype, Items};
use crate::tensor::{over_new_tensor, tracks_gradients};

type Object<'py> = Bound<'py, PyAny>;

/// The parts of PyTorch that this module uses, which it must not import.
#[derive(FromPyObject)]
pub struct Torch {
    tensor: Py<PyType>,
    strided: Py<PyAny>,
    cpu: Py<PyAny>,
    /// The compiled function, which no library can have replaced.
    empty: Py<PyAny>,
    /// Each common dtype, with NumPy's for it.
    dtypes: Vec<(Py<PyAny>, Py<PyArrayDescr>)>,
    /// Functions that give something true while PyTorch's operations are watched or changed.
    watchers: Vec<Py<PyAny>>,
    forward_ad: Py<PyAny>,
}

static TORCH: PyOnceLock<Torch> = PyOnceLock::new();

/// Until this has run, no tensor is plain.
#[pyfunction]
#[pyo3(signature = (torch, /))]
pub fn know_plain_tensors(py: Python<'_>, torch: Torch) {
    TORCH.get_or_init(py, || torch);
}

/// The type of a result that has this dtype of PyTorch's, if that is a common one.
pub fn items_of(dtype: &Object<'_>) -> Option<Items> {
    let py = dtype.py();
    let (tensor, numpy) = TORCH.get(py)?.dtypes.iter().find(|(known, _)| known.is(dtype))?;
    Some(Items { numpy: numpy.clone_ref(py), tensor: Some(tensor.clone_ref(py)) })
}

fn is_of_no_subclass(x: &Object<'_>) -> bool {
    TORCH.get(x.py()).is_some_and(|torch| x.get_type_ptr().cast() == torch.tensor.as_ptr())
}

/// The items of a tensor and their layout in bytes, if it is a strided one of no subclass.
pub fn describe(x: &Object<'_>) -> Option<(Items, Layout)> {
    let (py, torch) = (x.py(), TORCH.get(x.py()).filter(|_| is_of_no_subclass(x))?);
    let items = items_of(&x.getattr(intern!(py, "dtype")).ok()?)?;
    x.getattr(intern!(py, "layout")).ok().filter(|layout| layout.is(&torch.strided))?;
    let size = items.numpy.bind(py).itemsize() as isize;
    let shape = x.getattr(intern!(py, "shape")).ok()?.cast_into::<PyTuple>().ok()?;
    let steps = x.call_method0(intern!(py, "stride")).ok()?.cast_into::<PyTuple>().ok()?;
    let shape = shape.iter_borrowed().map(|size| size.extract::<usize>().ok());
    let steps = steps.iter_borrowed().map(|step| step.extract::<isize>().ok()?.checked_mul(size));
    let (shape, steps) =
        (shape.collect::<Option<PerAxis<_>>>()?, steps.collect::<Option<PerAxis<_>>>()?);
    // PyTorch has no negative steps, so position 0 is the first item.
    Some((items, Layout::new(shape, steps, 0).ok()?))
}

/// Whether a use of memory is the same as PyTorch's own operations now.
pub fn is_unwatched(py: Python<'_>) -> bool {
    let is_quiet = |torch: &Torch| {
        for watcher in &torch.watchers {
            if watcher.bind(py).call0()?.is_truthy()? {
                return Ok(false);
            }
        }
        PyResult::Ok(
            torch.forward_ad.bind(py).getattr(intern!(py, "_current_level"))?.extract::<isize>()?
                < 0,
        )
    };
    TORCH.get(py).is_some_and(|torch| is_quiet(torch).unwrap_or(false))
}

/// Whether a tensor's bytes are in reach, and are all there is to it.
pub fn holds_its_values(x: &Object<'_>, dtype: &Dtype<'_>) -> bool {
    let py = x.py();
    let says = |method: &Bound<'_, PyString>| x.call_method0(method)?.is_truthy();
    let ask = || {
        let is_lazy =
            says(intern!(py, "is_neg"))? || dtype.kind() == b'c' && says(intern!(py, "is_conj"))?;
        PyResult::Ok(
            x.getattr(intern!(py, "is_cpu"))?.is_truthy()? && !is_lazy && !tracks_gradients(x)?,
        )
    };
    is_of_no_subclass(x) && ask().unwrap_or(false)
}

/// The address of a tensor's first item, and its storage, if that holds the items of `layout`. A
/// storage can shrink under its tensors, as when a sharded model frees its parameters.
pub fn memory<'py>(
    x: &Object<'py>,
    layout: &Layout,
    item_size: usize,
) -> Option<(Address, Object<'py>)> {
    let py = x.py();
    let number = |of: &Object<'_>, method| of.call_method0(method).ok()?.extract::<usize>().ok();
    let storage = x.call_method0(intern!(py, "untyped_storage")).ok()?;
    let Some(last) = layout.max_position() else {
        return Some((Address(std::ptr::dangling_mut::<u128>().cast()), storage));
    };
    let skipped = number(x, intern!(py, "storage_offset"))?.checked_mul(item_size)?;
    let first = number(x, intern!(py, "data_ptr")).filter(|&first| first > skipped)?;
    let fits = skipped.checked_add(last + item_size)? <= number(&storage, intern!(py, "nbytes"))?;
    fits.then(|| (Address(with_exposed_provenance_mut(first)), storage))
}

/// An array over the memory of a plain tensor. It is good for one call.
pub fn array<'py>(x: &Object<'py>) -> PyResult<Option<NdArray<'py>>> {
    let Some((items, layout)) = describe(x) else { return Ok(None) };
    let dtype = items.numpy.bind(x.py());
    let is_plain = is_unwatched(x.py()) && holds_its_values(x, dtype);
    let Some((first, storage)) = is_plain.then(|| memory(x, &layout, dtype.itemsize())).flatten()
    else {
        return Ok(None);
    };
    // SAFETY: the storage holds the layout's items, as just checked.
    unsafe { borrow_memory(&storage, dtype, first.get(), &layout, true) }.map(Some)
}

/// As [`array`], for a tensor of integers.
pub fn integers<'py>(x: &Object<'py>) -> PyResult<Option<NdArray<'py>>> {
    Ok(array(x)?
        .filter(|array| matches!(numpy::PyUntypedArrayMethods::dtype(array).kind(), b'i' | b'u')))
}

/// An array in C order whose base is a new tensor. Nothing may be watching. If PyTorch refuses,
/// `_tensor.py` is left to say why.
pub fn allocate<'py>(dtype: &Object<'py>, shape: &[usize]) -> PyResult<Option<NdArray<'py>>> {
    let py = dtype.py();
    let (Some(torch), Some(items)) = (TORCH.get(py), items_of(dtype)) else { return Ok(None) };
    let keywords = PyDict::new(py);
    // As a keyword, the size is parsed in a third less time.
    keywords.set_item(intern!(py, "size"), PyTuple::new(py, shape)?)?;
    keywords.set_item(intern!(py, "dtype"), dtype)?;
    keywords.set_item(intern!(py, "device"), &torch.cpu)?;
    let Ok(tensor) = torch.empty.bind(py).call((), Some(&keywords)) else {
        return Ok(None);
    };
    let start = tensor.call_method0(intern!(py, "data_ptr"))?.extract()?;
    // SAFETY: with nothing watching, PyTorch's own function gave a dense tensor of this shape and type.
    unsafe { over_new_tensor(&tensor, start, shape, items.numpy.bind(py), false) }.map(Some)
}
