//! Reordering the axes of an array within its own memory.

#![allow(unsafe_code)]

use numpy::PyUntypedArrayMethods;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use restride::internal::transpose_in_place_raw;
use restride::{Layout, Order};

use crate::arguments::{self, Integers};
use crate::array::{NdArray, Strided};
use crate::errors::{During, ensure};
use crate::gil::detach_if_large;

/// Moves the items of `x`, and returns a C-order array over them.
#[pyfunction]
pub fn permute_memory<'py>(
    x: &NdArray<'py>,
    axes: Option<Integers>,
    threads: Option<isize>,
) -> PyResult<NdArray<'py>> {
    const NAME: &str = "transpose_in_place";
    let (items, options) =
        (Strided::of(NAME, x)?, arguments::options(arguments::threads(NAME, threads)?));
    let (shape, strides, size) = (x.shape(), x.strides(), items.item_size);
    ensure!(items.is_writeable, PyValueError, "{NAME}: the array is read-only");
    ensure!(
        x.is_contiguous(),
        PyValueError,
        "{NAME}: shape {shape:?} with strides {strides:?} is dense in neither C nor Fortran order"
    );
    let order = if x.is_c_contiguous() { Order::C } else { Order::Fortran };
    let layout = Layout::dense(shape, order).during(NAME)?;
    let axes = match axes {
        Some(axes) => axes.axes(NAME, shape.len())?,
        None => (0..shape.len()).rev().collect(),
    };
    let origin = items.origin;
    // SAFETY: the array is writable and dense in this order, and keeps its memory alive. As with
    // NumPy's own copies, other threads must leave it alone.
    let permute = || unsafe { transpose_in_place_raw(origin.get(), &layout, size, &axes, options) };
    let result = detach_if_large(x.py(), x.len() * size, permute);
    let result = result.and_then(|items| items.in_bytes(size)).during(NAME)?;
    // SAFETY: a dense layout of as many items reaches the same positions.
    unsafe { items.alias(&result, true) }
}
