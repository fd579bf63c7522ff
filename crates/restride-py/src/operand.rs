//! Arguments that are arrays themselves: indices, counts, factors and the constants of a border.
//!
//! Such an argument may be a tensor whose values we cannot read, because it is on another device or
//! needs gradients, for example. That tensor is an *operand*. The core checks the step with zeros
//! of the same shape in its place, and PyTorch's own operations later run the step with the tensor.

use numpy::PyUntypedArray;
use pyo3::prelude::*;
use pyo3::types::{PyInt, PyList, PyTuple};

use crate::python::function;
use crate::tensor::holds_tensor;

/// The tensor that an argument's zeros stand in for, if there is one.
pub type Operand = Option<Py<PyAny>>;

/// An argument in a form that NumPy reads, and its operand.
pub fn readable<'py>(
    function: &str,
    value: &Bound<'py, PyAny>,
) -> PyResult<(Bound<'py, PyAny>, Operand)> {
    let is_plain = value.is_exact_instance_of::<PyUntypedArray>()
        || value.is_exact_instance_of::<PyInt>()
        || value.is_exact_instance_of::<PyList>()
        || value.is_exact_instance_of::<PyTuple>();
    if is_plain && !holds_tensor(value) {
        return Ok((value.clone(), None));
    }
    function!(value.py(), "_arguments", "readable")?.call1((function, value))?.extract()
}
