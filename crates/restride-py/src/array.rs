//! Reading and making NumPy arrays, as layouts whose positions count bytes.

#![allow(unsafe_code)]

use std::ffi::c_int;
use std::ops::Range;
use std::ptr::null_mut;

use numpy::npyffi::{
    self, NPY_ARRAY_CARRAY, NPY_ARRAY_DEFAULT, NPY_ARRAY_ENSUREARRAY, NPY_ARRAY_FARRAY,
    NPY_ARRAY_OWNDATA, NPY_ARRAY_WRITEABLE, NPY_NEEDS_INIT, NpyTypes, PY_ARRAY_API,
};
use numpy::{PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use restride::{Layout, Order};

use crate::dtype::{Dtype, are_same, check_plain, name_of};
use crate::errors::{During, ensure};
use crate::reuse;

pub type NdArray<'py> = Bound<'py, PyUntypedArray>;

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
        Ok(Self {
            origin: Address(first_item(array).wrapping_sub(layout.base())),
            is_writeable: is_writeable(array),
            item_size: dtype.itemsize(),
            array,
            dtype,
            layout,
        })
    }

    /// The array `out`, if it can take a result of this type and shape.
    #[inline]
    pub fn destination(
        function: &str,
        dtype: &Dtype<'py>,
        shape: &[usize],
        out: &'a NdArray<'py>,
    ) -> PyResult<Self> {
        let out = Self::of(function, out)?;
        ensure!(
            are_same(&out.dtype, dtype),
            PyTypeError,
            "{function}: out has dtype {}, but the result has {}; only astype converts values",
            name_of(&out.dtype)?,
            name_of(dtype)?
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

    /// Whether the two may share a byte, going by their first and last.
    pub fn may_overlap(&self, other: &Strided<'_, '_>) -> bool {
        let (one, other) = (self.addresses(), other.addresses());
        one.start < other.end && other.start < one.end
    }

    fn addresses(&self) -> Range<usize> {
        let start = self.origin.0.addr();
        start..self.layout.max_position().map_or(start, |last| start + last + self.item_size)
    }
}

#[inline]
pub fn is_writeable(array: &NdArray<'_>) -> bool {
    // SAFETY: it is a live array, and we hold the GIL.
    unsafe { (*array.as_array_ptr()).fields.flags & NPY_ARRAY_WRITEABLE != 0 }
}

/// The array that allocated the memory of `array`, if NumPy did.
#[inline]
pub fn owner_of<'py>(array: &NdArray<'py>) -> Option<NdArray<'py>> {
    // SAFETY: it is a live array, and we hold the GIL.
    let owns =
        |it: &NdArray<'_>| unsafe { (*it.as_array_ptr()).fields.flags & NPY_ARRAY_OWNDATA != 0 };
    if owns(array) {
        return Some(array.clone());
    }
    array.getattr(intern!(array.py(), "base")).ok()?.cast_into().ok().filter(owns)
}

/// Whether `layout` is the one of this shape with these steps, of `unit` bytes each.
#[inline]
pub fn lies_as(layout: &Layout, shape: &[usize], steps: &[isize], unit: isize) -> bool {
    let same = |((&size, &step), &expected): ((&usize, &isize), &isize)| {
        size == 1 || step.checked_mul(unit) == Some(expected)
    };
    layout.shape().iter().eq(shape)
        && (layout.is_empty() || shape.iter().zip(steps).zip(layout.steps()).all(same))
}

/// The address of the item whose indices are all 0.
#[inline]
pub fn first_item(array: &NdArray<'_>) -> *mut u8 {
    // SAFETY: it is a live array, and we hold the GIL.
    unsafe { (*array.as_array_ptr()).fields.data.cast() }
}

/// A new dense array, whose memory is not cleared. The caller writes every byte of it, or drops it.
#[inline]
pub fn allocate<'py>(
    function: &str,
    dtype: &Dtype<'py>,
    shape: &[usize],
    order: Order,
) -> PyResult<NdArray<'py>> {
    let (py, item_size) = (dtype.py(), dtype.itemsize());
    let bytes = shape.iter().fold(item_size, |bytes, &size| bytes.saturating_mul(size));
    ensure!(
        bytes <= isize::MAX as usize,
        crate::errors::SizeOverflowError,
        "{function}: shape {shape:?} with items of {item_size} bytes overflows the address space"
    );
    let is_fortran = c_int::from(order == Order::Fortran);
    if item_size > 0 {
        // SAFETY: NumPy allocates the memory, and then takes any flag to mean Fortran order.
        let make = || unsafe { new_array(dtype, shape, null_mut(), null_mut(), is_fortran) };
        // NumPy asks for cleared memory for some types, such as text.
        let may_reuse = bytes >= reuse::LEAST_BYTES && dtype.flags() & NPY_NEEDS_INIT == 0;
        return match if may_reuse { reuse::new_array(py, bytes, &make) } else { make() } {
            Err(_) if reuse::free_kept_memory(py) => make(),
            outcome => outcome,
        };
    }
    // NumPy widens an empty string to one character, which no copy would then write.
    let (rank, sizes) = (shape.len() as c_int, shape.as_ptr().cast_mut().cast());
    // SAFETY: the sizes are only read, the call takes a reference to the type, and it returns a
    // new array or null.
    unsafe {
        let dtype = dtype.clone().into_dtype_ptr();
        let array = PY_ARRAY_API.PyArray_Zeros(py, rank, sizes, dtype, is_fortran);
        Ok(Bound::from_owned_ptr_or_err(py, array)?.cast_into_unchecked())
    }
}

/// `object` as a dense array of this type, by NumPy's rule that an array is cast only safely.
pub fn to_dense<'py>(object: &Bound<'py, PyAny>, dtype: Dtype<'py>) -> PyResult<NdArray<'py>> {
    let (py, flags) = (object.py(), NPY_ARRAY_DEFAULT | NPY_ARRAY_ENSUREARRAY);
    // SAFETY: the call takes a reference to the type, and returns an array or null.
    unsafe {
        let (from, dtype) = (object.as_ptr(), dtype.into_dtype_ptr());
        let array = PY_ARRAY_API.PyArray_FromAny(py, from, dtype, 0, 0, flags, null_mut());
        Ok(Bound::from_owned_ptr_or_err(py, array)?.cast_into_unchecked())
    }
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
    let flags = if is_writeable { NPY_ARRAY_WRITEABLE } else { 0 };
    // SAFETY: by this function's condition, the steps describe memory that the owner keeps alive.
    owned_by(
        unsafe { new_array(dtype, layout.shape(), layout.steps().as_ptr(), first, flags)? },
        owner,
    )
}

/// A writable array over dense memory that `owner` keeps alive.
///
/// # Safety
///
/// From `first`, which is not null, this shape of items can be written as long as `owner` lives.
pub unsafe fn borrow_dense<'py>(
    owner: &Bound<'py, PyAny>,
    dtype: &Dtype<'py>,
    first: *mut u8,
    shape: &[usize],
    order: Order,
) -> PyResult<NdArray<'py>> {
    let flags = if order == Order::C { NPY_ARRAY_CARRAY } else { NPY_ARRAY_FARRAY };
    // SAFETY: with no steps, NumPy makes dense ones in the order of the flags, which the memory holds.
    owned_by(unsafe { new_array(dtype, shape, null_mut(), first, flags)? }, owner)
}

fn owned_by<'py>(array: NdArray<'py>, owner: &Bound<'py, PyAny>) -> PyResult<NdArray<'py>> {
    let (py, owner) = (owner.py(), owner.clone().into_ptr());
    // SAFETY: both are live objects. Setting the base takes a reference, also if it fails.
    match unsafe { PY_ARRAY_API.PyArray_SetBaseObject(py, array.as_array_ptr(), owner) } {
        0 => Ok(array),
        _ => Err(PyErr::fetch(py)),
    }
}

/// # Safety
///
/// `first` is null, or has valid memory of this shape: at `steps`, or dense if that is null.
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
