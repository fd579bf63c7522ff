//! The quick way for plain tensors, which takes no frame of Python.
//!
//! A tensor is *plain* if it is of no subclass, has a common dtype, lies in the CPU's memory and
//! needs no gradient, and if nothing is watching PyTorch's operations. Each function here declines
//! any other, and `_tensor.py` then finds out what it is. So it does for every tensor of a PyTorch
//! that lacks DLPack's C interface, through which one call tells where a tensor's items lie.

#![allow(unsafe_code)]

use std::ffi::c_void;
use std::slice::from_raw_parts;

use dlpark::ffi::{
    DLDataTypeCode, DLDeviceType, DLPACK_MAJOR_VERSION, DLPackExchangeAPI, DLTensor,
};
use numpy::{PyArrayDescr, PyArrayDescrMethods};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyCapsule, PyTuple, PyType};
use pyo3::{ffi, intern};
use restride::Layout;

use crate::arguments::PerAxis;
use crate::array::{Address, NdArray, borrow_memory, lies_as};
use crate::dtype::{Dtype, Items};
use crate::reuse::renew_tensor;
use crate::tensor::{new_memory, tracks_gradients};

type Object<'py> = Bound<'py, PyAny>;

/// The parts of PyTorch that this module uses, which it must not import.
#[derive(FromPyObject)]
pub struct Torch {
    tensor: Py<PyType>,
    /// The compiled function that makes a tensor of a shape, steps and dtype, with no dispatch.
    empty: Py<PyAny>,
    /// Each common dtype, with NumPy's for it.
    dtypes: Vec<(Py<PyAny>, Py<PyArrayDescr>)>,
    /// Functions that give something true while PyTorch's operations are watched or changed.
    watchers: Vec<Py<PyAny>>,
    forward_ad: Py<PyAny>,
}

/// The methods that each source is asked, which are quicker to call than to look up.
struct Methods {
    look: unsafe extern "C" fn(*mut c_void, *mut DLTensor) -> i32,
    is_neg: Py<PyAny>,
    is_conj: Py<PyAny>,
    untyped_storage: Py<PyAny>,
    storage_offset: Py<PyAny>,
    storage_bytes: Py<PyAny>,
}

static TORCH: PyOnceLock<Torch> = PyOnceLock::new();
static METHODS: PyOnceLock<Methods> = PyOnceLock::new();

/// Until this has run, no tensor is plain. `storage` is the class of untyped storages.
#[pyfunction]
#[pyo3(signature = (torch, storage, /))]
pub fn know_plain_tensors(torch: Torch, storage: &Object<'_>) -> PyResult<()> {
    let py = storage.py();
    let class = torch.tensor.bind(py);
    let capsule = class.getattr("__dlpack_c_exchange_api__")?.cast_into::<PyCapsule>()?;
    let table =
        capsule.pointer_checked(Some(c"dlpack_exchange_api"))?.cast::<DLPackExchangeAPI>().as_ptr();
    // SAFETY: a capsule of that name holds a table that starts with its version, and never changes.
    let look = unsafe {
        ((*table).header.version.major == DLPACK_MAJOR_VERSION)
            .then(|| (*table).dltensor_from_py_object_no_sync)
    };
    if let Some(Some(look)) = look.filter(|_| usize::BITS == i64::BITS) {
        let method = |name: &str| class.getattr(name).map(Bound::unbind);
        let methods = Methods {
            look,
            is_neg: method("is_neg")?,
            is_conj: method("is_conj")?,
            untyped_storage: method("untyped_storage")?,
            storage_offset: method("storage_offset")?,
            storage_bytes: storage.getattr("nbytes")?.unbind(),
        };
        METHODS.get_or_init(py, || methods);
    }
    TORCH.get_or_init(py, || torch);
    Ok(())
}

/// `method(x)`. PyO3 would first make a tuple of the argument.
#[inline]
fn call<'py>(method: &Py<PyAny>, x: &Object<'py>) -> Option<Object<'py>> {
    let end = std::ptr::null_mut::<ffi::PyObject>();
    // SAFETY: the list of live objects ends with null, and the call gives a new reference or an error.
    unsafe {
        Bound::from_owned_ptr_or_err(
            x.py(),
            ffi::PyObject_CallFunctionObjArgs(method.as_ptr(), x.as_ptr(), end),
        )
    }
    .ok()
}

/// The type of a result that has this dtype of PyTorch's, if that is a common one.
pub fn items_of(dtype: &Object<'_>) -> Option<Items> {
    let py = dtype.py();
    let (tensor, numpy) = TORCH.get(py)?.dtypes.iter().find(|(known, _)| known.is(dtype))?;
    Some(Items { numpy: numpy.clone_ref(py), tensor: Some(tensor.clone_ref(py)) })
}

/// What `read` makes of a strided tensor of no subclass in the CPU's memory, with its shape and its
/// steps in items.
#[inline]
fn look_at<R>(
    x: &Object<'_>,
    read: impl FnOnce(&DLTensor, &[usize], &[isize]) -> Option<R>,
) -> Option<R> {
    let (py, mut tensor) = (x.py(), DLTensor::default());
    let methods = METHODS.get(py).filter(|_| is_of_no_subclass(x))?;
    // SAFETY: it is a tensor, and we hold the GIL.
    if unsafe { (methods.look)(x.as_ptr().cast(), &mut tensor) } != 0 {
        drop(PyErr::take(py));
        return None;
    }
    let (shape, steps) = match tensor.ndim as usize {
        _ if tensor.device.device_type != DLDeviceType::CPU => return None,
        0 => (&[][..], &[][..]),
        // SAFETY: with this interface, DLPack has a size and a step for each axis, which are words
        // here. They are the tensor's own, and `read` runs no Python code that could change them.
        rank => unsafe {
            (from_raw_parts(tensor.shape.cast(), rank), from_raw_parts(tensor.strides.cast(), rank))
        },
    };
    read(&tensor, shape, steps)
}

fn is_of_no_subclass(x: &Object<'_>) -> bool {
    TORCH.get(x.py()).is_some_and(|torch| x.get_type_ptr().cast() == torch.tensor.as_ptr())
}

/// Whether DLPack would give the items of `dtype`, which is a common one, the type of this tensor's.
#[inline]
fn has_type(tensor: &DLTensor, dtype: &Dtype<'_>) -> bool {
    let code = match dtype.kind() {
        b'b' => DLDataTypeCode::BOOL,
        b'i' => DLDataTypeCode::INT,
        b'u' => DLDataTypeCode::UINT,
        b'f' => DLDataTypeCode::FLOAT,
        b'c' => DLDataTypeCode::COMPLEX,
        _ => DLDataTypeCode::BFLOAT,
    };
    tensor.dtype.code == code && usize::from(tensor.dtype.bits) == 8 * dtype.itemsize()
}

/// The address of a tensor's first item, if it has items of `dtype` under `layout`.
#[inline]
fn first_item(x: &Object<'_>, dtype: &Dtype<'_>, layout: &Layout) -> Option<*mut u8> {
    look_at(x, |tensor, shape, steps| {
        let fits =
            has_type(tensor, dtype) && lies_as(layout, shape, steps, dtype.itemsize() as isize);
        fits.then(|| tensor.data.cast::<u8>().wrapping_add(tensor.byte_offset as usize))
    })
}

/// The items of a tensor and their layout in bytes, if it may be plain.
#[inline]
pub fn describe(x: &Object<'_>) -> Option<(Items, Layout)> {
    let (py, mut bytes) = (x.py(), PerAxis::new());
    let ((dtype, numpy), layout) = look_at(x, |tensor, shape, steps| {
        let known =
            TORCH.get(py)?.dtypes.iter().find(|(_, numpy)| has_type(tensor, numpy.bind(py)))?;
        for step in steps {
            bytes.push(step.checked_mul(isize::from(tensor.dtype.bits / 8))?);
        }
        // PyTorch has no negative steps, so position 0 is the first item.
        Some((known, Layout::new(shape, &bytes, 0).ok()?))
    })?;
    // Integers of under 8 bits pass for bytes.
    let is_so = numpy.bind(py).itemsize() > 1 || x.getattr(intern!(py, "dtype")).ok()?.is(dtype);
    is_so.then(|| (Items { numpy: numpy.clone_ref(py), tensor: Some(dtype.clone_ref(py)) }, layout))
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

/// The address of a tensor's first item, and its storage, if it has these `items` under `layout`
/// and its bytes are all there is to it.
pub fn memory<'py>(
    x: &Object<'py>,
    items: &Items,
    layout: &Layout,
) -> Option<(Address, Object<'py>)> {
    let (py, dtype) = (x.py(), items.numpy.bind(x.py()));
    let (methods, size, first) =
        (METHODS.get(py)?, dtype.itemsize(), first_item(x, dtype, layout)?);
    let says = |method| call(method, x)?.is_truthy().ok();
    if says(&methods.is_neg)?
        || dtype.kind() == b'c' && says(&methods.is_conj)?
        || !matches!(dtype.kind(), b'b' | b'i' | b'u') && tracks_gradients(x).ok()?
    {
        return None;
    }
    let storage = call(&methods.untyped_storage, x)?;
    let Some(last) = layout.max_position() else {
        return Some((Address(std::ptr::dangling_mut::<u128>().cast()), storage));
    };
    // A storage can shrink under its tensors, as when a sharded model frees its parameters.
    let number = |of: &Object<'_>, method| call(method, of)?.extract::<usize>().ok();
    let skipped = number(x, &methods.storage_offset)?.checked_mul(size)?;
    let fits = skipped.checked_add(last + size)? <= number(&storage, &methods.storage_bytes)?;
    (fits && first.addr() > skipped).then_some((Address(first), storage))
}

/// An array over the memory of a plain tensor. It is good for one call.
pub fn array<'py>(x: &Object<'py>) -> PyResult<Option<NdArray<'py>>> {
    let Some((items, layout)) = describe(x).filter(|_| is_unwatched(x.py())) else {
        return Ok(None);
    };
    let Some((first, storage)) = memory(x, &items, &layout) else { return Ok(None) };
    // SAFETY: the storage holds the layout's items, as just checked.
    unsafe { borrow_memory(&storage, items.numpy.bind(x.py()), first.get(), &layout, true) }
        .map(Some)
}

/// As [`array`], for a tensor of integers.
pub fn integers<'py>(x: &Object<'py>) -> PyResult<Option<NdArray<'py>>> {
    Ok(array(x)?
        .filter(|array| matches!(numpy::PyUntypedArrayMethods::dtype(array).kind(), b'i' | b'u')))
}

/// A new tensor in C order, with the address and the layout of its items. Nothing may be watching.
/// If PyTorch refuses, `_tensor.py` is left to say why.
pub fn allocate<'py>(
    dtype: &Object<'py>,
    shape: &[usize],
) -> PyResult<Option<(Object<'py>, Address, Layout)>> {
    let py = dtype.py();
    let (Some(torch), Some(items)) = (TORCH.get(py), items_of(dtype)) else { return Ok(None) };
    let size = items.numpy.bind(py).itemsize();
    let Ok(layout) = Layout::c_order(shape).and_then(|dense| dense.in_bytes(size)) else {
        return Ok(None);
    };
    // PyTorch gives axes of size 0 and 1 the steps that longer ones would have.
    let mut steps = PerAxis::from_elem(1_usize, shape.len());
    for axis in (1..shape.len()).rev() {
        steps[axis - 1] = steps[axis].saturating_mul(shape[axis].max(1));
    }
    let arguments = (PyTuple::new(py, shape)?, PyTuple::new(py, &steps[..])?, dtype);
    let Ok(tensor) = torch.empty.bind(py).call1(arguments) else { return Ok(None) };
    let bytes = layout.max_position().map_or(0, |last| last + size);
    renew_tensor(&tensor, bytes)?;
    let first = first_item(&tensor, items.numpy.bind(py), &layout);
    Ok(first.map(|first| (tensor, Address(new_memory(first.expose_provenance(), bytes)), layout)))
}
