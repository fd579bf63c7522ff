//! The pool's blocks in NumPy arrays.
//!
//! NumPy lets a library supply the allocator of an array, which then owns its data as any other does.
//! Ours stands in front of NumPy's own, which makes, resizes and frees every block.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_void};
use std::mem::{ManuallyDrop, transmute};
use std::ptr::null_mut;

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyCapsule;

use super::pool::{Block, LEAST_BYTES, free_kept_memory, keep, recurs, take};

type Pointer = *mut c_void;
type SetHandler = unsafe extern "C" fn(*mut ffi::PyObject) -> *mut ffi::PyObject;

/// NumPy's `PyDataMem_Handler`, in version 1. The context of ours is the address of NumPy's own.
#[repr(C)]
struct Handler {
    name: [u8; 127],
    version: u8,
    context: Pointer,
    malloc: unsafe extern "C" fn(Pointer, usize) -> Pointer,
    calloc: unsafe extern "C" fn(Pointer, usize, usize) -> Pointer,
    realloc: unsafe extern "C" fn(Pointer, Pointer, usize) -> Pointer,
    free: unsafe extern "C" fn(Pointer, Pointer, usize),
}

const CAPSULE_NAME: &CStr = c"mem_handler";

/// The capsules of the two handlers, and the function that picks one for the current thread.
struct Handlers {
    ours: Py<PyAny>,
    usual: Py<PyAny>,
    set: SetHandler,
}

impl Handlers {
    fn new(py: Python<'_>) -> PyResult<Self> {
        // The places in NumPy's table of `PyDataMem_SetHandler` and `PyDataMem_DefaultHandler`.
        const SET: usize = 304;
        const USUAL: usize = 306;
        let table = py.import("numpy._core.multiarray")?.getattr("_ARRAY_API")?;
        let table = table.cast_into::<PyCapsule>()?.pointer_checked(None)?.cast::<Pointer>();
        // SAFETY: the table has had these entries since NumPy 1.22. The second points to a capsule.
        let (set, usual) = unsafe {
            let usual = *table.add(USUAL).read().cast::<*mut ffi::PyObject>();
            let set = transmute::<Pointer, SetHandler>(table.add(SET).read());
            (set, Bound::from_borrowed_ptr(py, usual))
        };
        let context = usual.cast::<PyCapsule>()?.pointer_checked(Some(CAPSULE_NAME))?.as_ptr();
        let mut name = [0; 127];
        name[..8].copy_from_slice(b"restride");
        let ours = Box::new(Handler { name, version: 1, context, malloc, calloc, realloc, free });
        // SAFETY: neither the handler nor the name is ever freed. The call gives a capsule or null.
        let ours = unsafe {
            let ours = ffi::PyCapsule_New(Box::into_raw(ours).cast(), CAPSULE_NAME.as_ptr(), None);
            Bound::from_owned_ptr_or_err(py, ours)?
        };
        Ok(Self { ours: ours.unbind(), usual: usual.unbind(), set })
    }

    /// Makes `capsule`, which holds a handler, the current one, and returns the one before.
    fn replace<'py>(&self, capsule: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        // SAFETY: the call takes its own reference, and gives a new one or null.
        unsafe { Bound::from_owned_ptr_or_err(capsule.py(), (self.set)(capsule.as_ptr())) }
    }
}

/// The array that `make` allocates, which has so many bytes, and at least [`LEAST_BYTES`].
#[cold]
pub fn new_array<Array>(
    py: Python<'_>,
    bytes: usize,
    make: &dyn Fn() -> PyResult<Array>,
) -> PyResult<Array> {
    static HANDLERS: PyOnceLock<Handlers> = PyOnceLock::new();
    if !recurs(py, bytes) {
        return make();
    }
    // `get_or_init` would let go of the GIL while it holds a lock, which a fork could then inherit.
    let handlers = match HANDLERS.get(py) {
        Some(handlers) => handlers,
        None => {
            drop(HANDLERS.set(py, Handlers::new(py)?));
            HANDLERS.get(py).expect("it was just set")
        }
    };
    let before = handlers.replace(handlers.ours.bind(py))?;
    // A program that has chosen an allocator of its own gets its memory from that.
    let array = before.is(&handlers.usual).then(make);
    handlers.replace(&before)?;
    array.unwrap_or_else(make)
}

/// Memory from NumPy's own handler, which gets it back when this is dropped.
struct Allocation {
    first: Pointer,
    bytes: usize,
    handler: Pointer,
}

// SAFETY: any thread may free NumPy's memory, and the handler never changes.
unsafe impl Send for Allocation {}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: that handler is static, and made this memory, which nothing else holds.
        unsafe {
            let usual = &*self.handler.cast::<Handler>();
            (usual.free)(usual.context, self.first, self.bytes);
        }
    }
}

// NumPy calls the four functions below as C's functions of those names are called, and with our
// context first. While the interpreter shuts down they may fail to attach, and then skip the pool.

unsafe extern "C" fn malloc(context: Pointer, bytes: usize) -> Pointer {
    if let Some(Some(allocation)) = Python::try_attach(|py| take::<Allocation>(py, bytes)) {
        return ManuallyDrop::new(allocation).first;
    }
    // SAFETY: the context is NumPy's handler, which takes the same arguments.
    unsafe { ask(context, |usual| (usual.malloc)(usual.context, bytes)) }
}

unsafe extern "C" fn calloc(context: Pointer, count: usize, size: usize) -> Pointer {
    // SAFETY: as in `malloc`.
    unsafe { ask(context, |usual| (usual.calloc)(usual.context, count, size)) }
}

unsafe extern "C" fn realloc(context: Pointer, first: Pointer, bytes: usize) -> Pointer {
    // SAFETY: as in `malloc`. That handler made the memory, and leaves it as it is if it fails.
    unsafe { ask(context, |usual| (usual.realloc)(usual.context, first, bytes)) }
}

unsafe extern "C" fn free(context: Pointer, first: Pointer, bytes: usize) {
    let allocation = Allocation { first, bytes, handler: context };
    if bytes >= LEAST_BYTES && !first.is_null() {
        let block = Block { bytes, owner: Box::new(allocation) };
        // SAFETY: NumPy has done with the memory. Its own cache of blocks also relies on `bytes`.
        Python::try_attach(|py| unsafe { keep(py, first.cast(), block) });
    }
}

/// What `request` gets of NumPy's handler, if need be after the pool has been freed.
///
/// # Safety
///
/// `context` is that of our handler.
unsafe fn ask(context: Pointer, request: impl Fn(&Handler) -> Pointer) -> Pointer {
    // SAFETY: so it is the address of NumPy's handler, which is static.
    let usual = unsafe { &*context.cast::<Handler>() };
    match request(usual) {
        first if !first.is_null() => first,
        _ if Python::try_attach(free_kept_memory) == Some(true) => request(usual),
        _ => null_mut(),
    }
}
