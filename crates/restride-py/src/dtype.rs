//! NumPy's types of item, and the core's names for them.

use numpy::npyffi::NPY_TYPES;
use numpy::{PyArrayDescr, PyArrayDescrMethods};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use restride::{ByteOrder, Number};

use crate::python::function;

pub type Dtype<'py> = Bound<'py, PyArrayDescr>;

/// The type of a result. Python passes it as a pair.
#[derive(FromPyObject)]
pub struct Items {
    #[pyo3(item(0))]
    pub numpy: Py<PyArrayDescr>,
    /// PyTorch's dtype, if the result is a tensor.
    #[pyo3(item(1))]
    pub tensor: Option<Py<PyAny>>,
}

impl Items {
    /// The type of a result that is no tensor.
    pub fn of_array(dtype: Dtype<'_>) -> Self {
        Self { numpy: dtype.unbind(), tensor: None }
    }

    pub fn clone_ref(&self, py: Python<'_>) -> Self {
        let tensor = self.tensor.as_ref().map(|dtype| dtype.clone_ref(py));
        Self { numpy: self.numpy.clone_ref(py), tensor }
    }
}

/// The core's type for these items. One that the core cannot convert is opaque: it is only moved.
pub fn to_core(dtype: &Dtype<'_>) -> restride::Dtype {
    let is_numpys = dtype.num() < NPY_TYPES::NPY_USERDEF as i32;
    let number = match (dtype.kind(), dtype.itemsize()) {
        (b'V', 2) if is_small_float(dtype, "bfloat16", "bfloat16") => Number::Bf16,
        (b'V', 1) if is_small_float(dtype, "float8_e4m3fn", "dlpack_10_8x1") => Number::F8E4m3fn,
        (b'V' | b'f', 1) if is_small_float(dtype, "float8_e5m2", "dlpack_12_8x1") => Number::F8E5m2,
        (_, size) if !is_numpys => return restride::Dtype::opaque(size),
        (b'b', 1) => Number::Bool,
        (b'i', 1) => Number::I8,
        (b'i', 2) => Number::I16,
        (b'i', 4) => Number::I32,
        (b'i', 8) => Number::I64,
        (b'u', 1) => Number::U8,
        (b'u', 2) => Number::U16,
        (b'u', 4) => Number::U32,
        (b'u', 8) => Number::U64,
        (b'f', 2) => Number::F16,
        (b'f', 4) => Number::F32,
        (b'f', 8) => Number::F64,
        (b'c', 8) => Number::Complex64,
        (b'c', 16) => Number::Complex128,
        (_, size) => return restride::Dtype::opaque(size),
    };
    match dtype.byteorder() {
        b'<' => restride::Dtype::new(number, ByteOrder::Little),
        b'>' => restride::Dtype::new(number, ByteOrder::Big),
        _ => number.into(),
    }
}

/// Whether these are the items that ml_dtypes calls `name`, or the record with one `field` that
/// stands in for PyTorch's.
fn is_small_float(dtype: &Dtype<'_>, name: &str, field: &str) -> bool {
    match dtype.names() {
        Some(names) => {
            names == [field] && dtype.get_field(field).is_ok_and(|(it, _)| it.kind() == b'V')
        }
        None => {
            dtype.is_native_byteorder() != Some(false)
                && dtype.typeobj().name().is_ok_and(|it| it == name)
        }
    }
}

/// Whether the two mean the same bytes. PyTorch's bfloat16 and that of ml_dtypes do.
#[inline]
pub fn are_same(one: &Dtype<'_>, other: &Dtype<'_>) -> bool {
    let are_one_number = || to_core(one).number().is_some() && to_core(one) == to_core(other);
    one.is(other)
        || one.itemsize() == other.itemsize() && (one.is_equiv_to(other) || are_one_number())
}

/// The name that users know, also where a record stands for a type that NumPy lacks.
pub fn name_of(dtype: &Dtype<'_>) -> PyResult<String> {
    function!(dtype.py(), "_dtypes", "name_of")?.call1((dtype,))?.extract()
}

/// Refuses items that hold references, which a copy of their bytes would not count.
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
