//! Reading and making NumPy arrays, as layouts whose positions count bytes.

#![allow(unsafe_code)]

use std::ffi::c_int;
use std::ops::Range;
use std::ptr::null_mut;

use numpy::npyffi::{self, NPY_ARRAY_WRITEABLE, NpyTypes, PY_ARRAY_API};
use numpy::{PyArrayDescr, PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use restride::{Layout, Order};

use crate::errors::{During, ensure};

pub type NdArray<'py> = Bound<'py, PyUntypedArray>;
pub type Dtype<'py> = Bound<'py, PyArrayDescr>;

/// An address that a copy takes along when it lets go of the GIL.
#[derive(Clone, Copy)]
pub struct Address(pub *mut u8);

// SAFETY: an address alone does nothing. Whoever follows it answers for that.
unsafe impl Send for Address {}
// SAFETY: as above.
unsafe impl Sync for Address {}

impl Address {
    #[inline]
    pub fn get(self) -> *mut u8 {
        self.0
    }
}

/// A NumPy array whose items are plain bytes, and where they lie.
pub struct Strided<'a, 'py> {
    pub array: &'a NdArray<'py>,
    pub dtype: Dtype<'py>,
    pub item_size: usize,
    /// The array keeps all the bytes from the first position to the last alive.
    pub layout: Layout,
    /// Position 0.
    pub origin: Address,
    pub is_writeable: bool,
}

impl<'a, 'py> Strided<'a, 'py> {
    #[inline]
    pub fn of(function: &str, array: &'a NdArray<'py>) -> PyResult<Self> {
        let dtype = array.dtype();
        check_plain(function, &dtype)?;
        let layout = Layout::from_steps(array.shape(), array.strides()).during(function)?;
        // SAFETY: it is a live array, and we hold the GIL.
        let flags = unsafe { (*array.as_array_ptr()).fields.flags };
        Ok(Self {
            origin: Address(first_item(array).wrapping_sub(layout.base())),
            is_writeable: flags & NPY_ARRAY_WRITEABLE != 0,
            item_size: dtype.itemsize(),
            array,
            dtype,
            layout,
        })
    }

    /// The array `out`, if it can take a result of this shape with this array's type of item.
    #[inline]
    pub fn destination<'b>(
        &self,
        function: &str,
        shape: &[usize],
        out: &'b NdArray<'py>,
    ) -> PyResult<Strided<'b, 'py>> {
        let out = Strided::of(function, out)?;
        ensure!(
            out.item_size == self.item_size && out.dtype.is_equiv_to(&self.dtype),
            PyTypeError,
            "{function}: out has dtype {}, but the result has {}; values are never cast",
            out.dtype,
            self.dtype
        );
        ensure!(
            out.layout.shape() == shape,
            PyValueError,
            "{function}: out has shape {:?}, but the result has {shape:?}",
            out.layout.shape()
        );
        ensure!(out.is_writeable, PyValueError, "{function}: out is read-only");
        Ok(out)
    }

    /// A new array with this one's type of item.
    #[inline]
    pub fn allocate(
        &self,
        function: &str,
        shape: &[usize],
        order: Order,
    ) -> PyResult<NdArray<'py>> {
        let bytes = shape.iter().fold(self.item_size, |bytes, &size| bytes.saturating_mul(size));
        ensure!(
            bytes <= isize::MAX as usize,
            crate::errors::SizeOverflowError,
            "{function}: shape {shape:?} with items of {} bytes overflows the address space",
            self.item_size
        );
        if self.item_size > 0 {
            return uninitialised(&self.dtype, shape, order);
        }
        let (py, is_fortran) = (self.array.py(), c_int::from(order == Order::Fortran));
        // NumPy widens an empty string to one character, which no copy would then write.
        let (rank, sizes) = (shape.len() as c_int, shape.as_ptr().cast_mut().cast());
        // SAFETY: the sizes are only read, the call takes a reference to the type, and it returns
        // a new array or null.
        unsafe {
            let dtype = self.dtype.clone().into_dtype_ptr();
            let array = PY_ARRAY_API.PyArray_Zeros(py, rank, sizes, dtype, is_fortran);
            Ok(Bound::from_owned_ptr_or_err(py, array)?.cast_into_unchecked())
        }
    }

    /// Another array over the same memory, which it keeps alive.
    ///
    /// # Safety
    ///
    /// `layout` reaches only positions that this array's does.
    pub unsafe fn alias(&self, layout: &Layout, is_writeable: bool) -> PyResult<NdArray<'py>> {
        let first = self.origin.0.wrapping_add(layout.base());
        // SAFETY: the array keeps those positions alive.
        unsafe { borrow_memory(self.array.as_any(), &self.dtype, first, layout, is_writeable) }
    }

    /// The addresses from the first byte to the last.
    pub fn addresses(&self) -> Range<usize> {
        let start = self.origin.0.addr();
        start..self.layout.max_position().map_or(start, |last| start + last + self.item_size)
    }
}

/// The address of the item whose indices are all 0.
#[inline]
pub fn first_item(array: &NdArray<'_>) -> *mut u8 {
    // SAFETY: it is a live array, and we hold the GIL.
    unsafe { (*array.as_array_ptr()).fields.data.cast() }
}

/// A new dense array. NumPy's allocator asks for huge pages and does not clear them.
#[inline]
pub fn uninitialised<'py>(
    dtype: &Dtype<'py>,
    shape: &[usize],
    order: Order,
) -> PyResult<NdArray<'py>> {
    // SAFETY: NumPy allocates the memory, and then takes any flag to mean Fortran order.
    unsafe { new_array(dtype, shape, null_mut(), null_mut(), c_int::from(order == Order::Fortran)) }
}

/// Refuses items that are more than their bytes.
#[inline]
pub fn check_plain(function: &str, dtype: &Dtype<'_>) -> PyResult<()> {
    if dtype.has_object() { Err(holds_references(function, dtype)) } else { Ok(()) }
}

#[cold]
fn holds_references(function: &str, dtype: &Dtype<'_>) -> PyErr {
    let cause = match dtype.kind() {
        b'T' => "point to text stored elsewhere; convert them to a fixed width such as 'U20' first",
        _ => "refer to Python objects, which cannot be moved as bytes",
    };
    PyTypeError::new_err(format!("{function}: items of dtype {dtype} {cause}"))
}

/// An array over memory that `owner` keeps alive.
///
/// # Safety
///
/// With its index 0 at `first`, which is not null, `layout` reaches only items of `dtype` that
/// live as long as `owner`.
pub unsafe fn borrow_memory<'py>(
    owner: &Bound<'py, PyAny>,
    dtype: &Dtype<'py>,
    first: *mut u8,
    layout: &Layout,
    is_writeable: bool,
) -> PyResult<NdArray<'py>> {
    let (py, flags) = (owner.py(), if is_writeable { NPY_ARRAY_WRITEABLE } else { 0 });
    // SAFETY: the caller's promise. Setting the base takes a reference, also if it fails.
    unsafe {
        let array = new_array(dtype, layout.shape(), layout.steps().as_ptr(), first, flags)?;
        let owner = owner.clone().into_ptr();
        match PY_ARRAY_API.PyArray_SetBaseObject(py, array.as_array_ptr(), owner) {
            0 => Ok(array),
            _ => Err(PyErr::fetch(py)),
        }
    }
}

/// # Safety
///
/// `steps` and `first` are both null, or describe valid memory of this shape.
#[inline]
unsafe fn new_array<'py>(
    dtype: &Dtype<'py>,
    shape: &[usize],
    steps: *const isize,
    first: *mut u8,
    flags: c_int,
) -> PyResult<NdArray<'py>> {
    let py = dtype.py();
    // SAFETY: the sizes and steps are only read, the call takes a reference to the type, and it
    // returns a new array or null.
    unsafe {
        let array = PY_ARRAY_API.PyArray_NewFromDescr(
            py,
            npyffi::get_type_object(py, NpyTypes::PyArray_Type),
            dtype.clone().into_dtype_ptr(),
            shape.len() as c_int,
            shape.as_ptr().cast_mut().cast(),
            steps.cast_mut(),
            first.cast(),
            flags,
            null_mut(),
        );
        Ok(Bound::from_owned_ptr_or_err(py, array)?.cast_into_unchecked())
    }
}
