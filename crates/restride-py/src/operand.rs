//! Arguments that are arrays themselves: indices, counts, factors and the constants of a border.
//!
//! Such an argument may be a tensor whose values we cannot read, because it is on another device or
//! needs gradients, for example. That tensor is an *operand*. The core checks the step with zeros
//! of the same shape in its place, and PyTorch's own operations later run the step with the tensor.

use numpy::PyUntypedArray;
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyInt, PyList, PyTuple};

use crate::python::function;

/// The tensor that an argument's zeros stand in for, if there is one.
pub type Operand = Option<Py<PyAny>>;

/// An argument in a form that NumPy reads, and its operand.
pub fn readable<'py>(
    function: &str,
    value: &Bound<'py, PyAny>,
) -> PyResult<(Bound<'py, PyAny>, Operand)> {
    if is_plain(value, 3) {
        return Ok((value.clone(), None));
    }
    function!(value.py(), "_arguments", "readable")?.call1((function, value))?.extract()
}

/// Whether `value` is only numbers, in at most `depth` levels of lists. Anything else may have
/// gradients, a mask or a unit.
fn is_plain(value: &Bound<'_, PyAny>, depth: usize) -> bool {
    if value.is_exact_instance_of::<PyInt>()
        || value.is_instance_of::<PyFloat>()
        || value.is_exact_instance_of::<PyUntypedArray>()
    {
        return true;
    }
    let is_plain_entry = |entry: Bound<'_, PyAny>| depth > 0 && is_plain(&entry, depth - 1);
    match value.cast_exact::<PyList>() {
        Ok(list) => list.iter().all(is_plain_entry),
        Err(_) => value.cast_exact::<PyTuple>().is_ok_and(|tuple| tuple.iter().all(is_plain_entry)),
    }
}
