//! The last link of a chain as Python values, from which `_replay.py` runs it on another library.

use numpy::PyArray1;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyNotImplementedError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PySlice};
use restride::internal::{ChainExt, Link, OperationExt, PatternExt, RecipeFactor};
use restride::{Factor, Operation, Slice};

use crate::errors::During;
use crate::lazy::Lazy;

#[pymethods]
impl Lazy {
    /// The name of the last link, and then its arguments.
    #[getter]
    fn _link<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        match self.chain.link() {
            Link::Source(_) => ("source",).into_bound_py_any(py),
            Link::Stack(_, axis) => ("stack", axis).into_bound_py_any(py),
            Link::Concatenate(_, axis) => ("concatenate", axis).into_bound_py_any(py),
            Link::Then(input, operation) => describe(py, operation, input.shape()),
        }
    }
}

fn describe<'py>(
    py: Python<'py>,
    operation: &Operation,
    shape: &[usize],
) -> PyResult<Bound<'py, PyAny>> {
    match operation {
        Operation::Slice(slices) => {
            let key: PyResult<Vec<_>> = slices.iter().map(|&slice| subscript(py, slice)).collect();
            ("slice", key?).into_bound_py_any(py)
        }
        Operation::Permute(axes) => ("permute", axes).into_bound_py_any(py),
        Operation::Flip(axis) => ("flip", axis).into_bound_py_any(py),
        Operation::Reshape(shape) => ("reshape", shape).into_bound_py_any(py),
        Operation::Tile(counts) => ("tile", counts).into_bound_py_any(py),
        Operation::Stretch(factors) => ("stretch", factors).into_bound_py_any(py),
        Operation::Rebin(shape) => ("rebin", shape).into_bound_py_any(py),
        Operation::Pattern(pattern) => {
            let recipe = pattern.recipe(shape).during("rearrange")?;
            // A factor of the input is given by its place, and a new one as `-1 - size`.
            let code = |factor: &RecipeFactor| match *factor {
                RecipeFactor::Old(place) => place as isize,
                RecipeFactor::New(size) => !(size as isize),
            };
            let group = |factors: &Vec<_>| factors.iter().map(code).collect::<Vec<_>>();
            let outputs: Vec<_> = recipe.outputs.iter().map(group).collect();
            ("pattern", recipe.inputs, outputs).into_bound_py_any(py)
        }
        Operation::View(layout) => {
            ("view", layout.shape(), layout.steps(), layout.base()).into_bound_py_any(py)
        }
        Operation::Pad { widths, mode, value } => {
            ("pad", widths, mode.to_string(), PyBytes::new(py, value)).into_bound_py_any(py)
        }
        Operation::Roll { shifts, axes } => ("roll", shifts, axes).into_bound_py_any(py),
        Operation::Take { indices, axis } => {
            ("take", PyArray1::from_iter(py, indices.iter()), axis).into_bound_py_any(py)
        }
        Operation::Repeat { counts, axis } => {
            ("repeat", PyArray1::from_iter(py, counts.iter()), axis).into_bound_py_any(py)
        }
        Operation::Astype(astype) => {
            let (scale, bias) = (factor(py, &astype.scale)?, factor(py, &astype.bias)?);
            ("astype", scale, bias, astype.saturate).into_bound_py_any(py)
        }
        Operation::SwapBytes(_) => ("astype", py.None(), py.None(), false).into_bound_py_any(py),
        other => Err(PyNotImplementedError::new_err(other.name())),
    }
}

fn subscript(py: Python<'_>, slice: Slice) -> PyResult<Bound<'_, PyAny>> {
    match slice {
        Slice::Range { start, stop, step } => py.get_type::<PySlice>().call1((start, stop, step)),
        Slice::Index(index) => index.into_bound_py_any(py),
        Slice::Ellipsis => py.Ellipsis().into_bound_py_any(py),
        _ => py.None().into_bound_py_any(py),
    }
}

/// None, a number, or an array that broadcasts against the input. Axes here count from the end.
fn factor<'py>(py: Python<'py>, factor: &Option<Factor>) -> PyResult<Bound<'py, PyAny>> {
    let Some(factor) = factor else { return py.None().into_bound_py_any(py) };
    let Some(axis) = factor.axis() else { return factor.values().next().into_bound_py_any(py) };
    let mut shape = vec![1; axis.unsigned_abs()];
    shape[0] = -1;
    PyArray1::from_iter(py, factor.values()).call_method1("reshape", (shape,))
}
