//! The pool's blocks in PyTorch tensors.
//!
//! PyTorch cannot resize a storage over foreign memory, and takes no allocator from Python. But two
//! storages can swap their memory. So a block waits in a storage that only the pool has, and is
//! swapped into that of a new tensor, which stays an ordinary one. No storage is ever used twice.
//!
//! The block is swapped out again just as PyTorch would free it. A storage's Python object lives for
//! as long as anything holds the storage, be it a view, an array, a capsule or autograd, and the pool
//! holds it only weakly. The callback of that weak reference runs as the object is destroyed.

#![allow(unsafe_code)]

use std::ptr::with_exposed_provenance_mut;

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyWeakrefReference;
use pyo3::{ffi, intern};

use super::pool::{Block, LEAST_BYTES, keep, recurs, take};
use crate::array::Address;

type Object<'py> = Bound<'py, PyAny>;

/// The parts of PyTorch that this module uses, which it must not import. All are compiled.
#[derive(FromPyObject)]
pub struct Storages {
    /// The class of untyped storages.
    new: Py<PyAny>,
    swap: Py<PyAny>,
    /// How many hold the storage that a weak pointer of C++ names.
    use_count: Py<PyAny>,
    free_weak_pointer: Py<PyAny>,
}

static STORAGES: PyOnceLock<Storages> = PyOnceLock::new();

/// Until this has run, the memory of tensors is not reused.
#[pyfunction]
#[pyo3(signature = (storages, /))]
pub fn know_storages(py: Python<'_>, storages: Storages) {
    drop(STORAGES.set(py, storages));
}

/// Gives a new tensor, which nothing has written or points into, a block in place of its untouched
/// memory, and has its memory go to the pool in the end. Each only if it is large and its size recurs.
#[inline]
#[pyfunction]
pub fn renew_tensor(tensor: &Object<'_>, bytes: usize) -> PyResult<()> {
    if bytes < LEAST_BYTES { Ok(()) } else { renew_large(tensor, bytes) }
}

#[cold]
fn renew_large(tensor: &Object<'_>, bytes: usize) -> PyResult<()> {
    let py = tensor.py();
    let Some(torch) = STORAGES.get(py).filter(|_| recurs(py, bytes)) else { return Ok(()) };
    let storage = tensor.call_method0(intern!(py, "untyped_storage"))?;
    if own_memory(&storage, bytes)?.is_none() {
        return Ok(());
    }
    if let Some(kept) = take::<Py<PyAny>>(py, bytes) {
        torch.swap.call1(py, (&storage, kept))?;
    }
    let Some(first) = own_memory(&storage, bytes)? else { return Ok(()) };
    let weak_pointer = storage.call_method0(intern!(py, "_weak_ref"))?.unbind();
    let object = Address(storage.as_ptr().cast());
    let watch = Bound::new(py, Watch { object, weak_pointer, first, bytes, reference: None })?;
    let reference = PyWeakrefReference::new_with(&storage, &watch)?;
    watch.borrow_mut().reference = Some(reference.unbind());
    Ok(())
}

/// The address of a storage's memory, if that has so many bytes and is as a new tensor's. It no
/// longer is after `Tensor.numpy()`, which forbids resizing for good, or in shared memory.
fn own_memory(storage: &Object<'_>, bytes: usize) -> PyResult<Option<usize>> {
    let py = storage.py();
    let is_ordinary = storage.call_method0(intern!(py, "resizable"))?.is_truthy()?
        && !storage.call_method0(intern!(py, "is_shared"))?.is_truthy()?
        && storage.call_method0(intern!(py, "nbytes"))?.extract::<usize>()? == bytes;
    is_ordinary.then(|| storage.call_method0(intern!(py, "data_ptr"))?.extract()).transpose()
}

/// The callback that takes the memory of a storage as that is destroyed.
#[pyclass(module = "restride._native")]
struct Watch {
    /// The storage's Python object, of which this is no reference.
    object: Address,
    weak_pointer: Py<PyAny>,
    /// The memory that the storage had at first.
    first: usize,
    bytes: usize,
    /// The weak reference. It and its callback keep each other alive until the call.
    reference: Option<Py<PyWeakrefReference>>,
}

#[pymethods]
impl Watch {
    fn __call__(&mut self, reference: &Object<'_>) -> PyResult<()> {
        let py = reference.py();
        let (Some(_), Some(torch)) = (self.reference.take(), STORAGES.get(py)) else {
            return Ok(());
        };
        // If this fails, PyTorch frees the memory, as it would have without us.
        drop(self.recover(py, torch));
        torch.free_weak_pointer.call1(py, (&self.weak_pointer,)).map(drop)
    }
}

impl Watch {
    /// Moves the storage's memory to the pool, if nothing else can reach it. Only for the first call.
    fn recover(&self, py: Python<'_>, torch: &Storages) -> PyResult<()> {
        let (kept, object) = (torch.new.bind(py).call0()?, self.object.get().cast());
        // SAFETY: Python calls back before it frees an object, so the first call finds it there. The
        // count is not 0 if the collector of cycles calls, and a finalizer may then still use it.
        let is_dying = unsafe { ffi::Py_REFCNT(object) } == 0;
        // A count of 1 shows that the object still has its storage, and that nothing else does.
        if !is_dying || torch.use_count.call1(py, (&self.weak_pointer,))?.extract::<usize>(py)? != 1
        {
            return Ok(());
        }
        // SAFETY: as Python does for a finalizer, this counts one reference for the length of a
        // call, so that the object is not destroyed twice. In the stable ABI an object starts with
        // that count. The swap reads only the object's storage, and keeps no reference.
        unsafe {
            let (count, end) = (object.cast::<isize>(), std::ptr::null_mut::<ffi::PyObject>());
            *count += 1;
            let done =
                ffi::PyObject_CallFunctionObjArgs(torch.swap.as_ptr(), kept.as_ptr(), object, end);
            *count -= 1;
            Bound::from_owned_ptr_or_err(py, done)?;
        }
        if own_memory(&kept, self.bytes)? == Some(self.first) {
            let block = Block { bytes: self.bytes, owner: Box::new(kept.unbind()) };
            // SAFETY: the memory is private, as just checked, and its only storage is the block's.
            unsafe { keep(py, with_exposed_provenance_mut(self.first), block) };
        }
        Ok(())
    }
}
