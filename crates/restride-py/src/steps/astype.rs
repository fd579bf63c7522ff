//! Converting the items of a `Lazy`.

use numpy::{PyArrayDescr, PyArrayDyn, PyArrayMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyInt, PyList, PyTuple};
use restride::internal::reserve;
use restride::{Astype, Factor, Operation};
use smallvec::smallvec;

use crate::arguments::PerAxis;
use crate::array::to_dense;
use crate::dtype::{self, Items, name_of};
use crate::errors::{During, ensure};
use crate::lazy::Lazy;
use crate::operand::{Operand, readable};
use crate::plain_tensor;
use crate::python::function;

const NAME: &str = "astype";

#[pymethods]
impl Lazy {
    /// As `restride.astype`.
    ///
    /// >>> restride.copy(restride.lazy([[1, 2]]).astype("f4", scale=[10, 100]).transpose())
    /// array([[ 10.],
    ///        [200.]], dtype=float32)
    #[pyo3(signature = (dtype, *, scale=None, bias=None, saturate=false))]
    pub fn astype(
        slf: &Bound<'_, Self>,
        dtype: &Bound<'_, PyAny>,
        scale: Option<&Bound<'_, PyAny>>,
        bias: Option<&Bound<'_, PyAny>>,
        saturate: bool,
    ) -> PyResult<Self> {
        let (py, lazy) = (slf.py(), slf.get());
        let is_tensor = lazy.items.tensor.is_some();
        let of_numpy =
            || (!is_tensor && !dtype.is_none()).then(|| PyArrayDescr::new(py, dtype).ok())?;
        let items = match plain_tensor::items_of(dtype).or_else(|| of_numpy().map(Items::of_array))
        {
            Some(items) => items,
            _ => {
                let resolve = function!(py, "_arguments", "result_type")?;
                resolve.call1((NAME, dtype, is_tensor, slf))?.extract()?
            }
        };
        let mut astype = Astype::new(dtype::to_core(items.numpy.bind(py))).saturate(saturate);
        let mut operands = (None, None);
        if let Some(scale) = scale {
            let factor;
            (factor, operands.0) = read_factor("scale", scale, lazy.chain.shape())?;
            astype = astype.scale(factor);
        }
        if let Some(bias) = bias {
            let factor;
            (factor, operands.1) = read_factor("bias", bias, lazy.chain.shape())?;
            astype = astype.bias(factor);
        }
        let converted = Self::converted(slf, NAME, items, astype)?;
        Ok(match operands {
            (None, None) => converted,
            both => converted.with_operands(Some(both.into_pyobject(py)?.into_any().unbind())),
        })
    }
}

impl Lazy {
    /// Adds the conversion `astype`, which must be to the core's type for `items`. Items that are
    /// not numbers can only change their byte order.
    pub(super) fn converted(
        slf: &Bound<'_, Self>,
        name: &str,
        items: Items,
        astype: Astype,
    ) -> PyResult<Self> {
        let (py, lazy) = (slf.py(), slf.get());
        let operation = if lazy.chain.dtype().number().and(astype.dtype.number()).is_some() {
            Operation::Astype(astype)
        } else {
            let (from, to) = (lazy.numpy_dtype(py), items.numpy.bind(py));
            let ranges = function!(py, "_dtypes", "swapped_bytes")?.call1((name, from, to))?;
            ensure!(
                astype.scale.is_none() && astype.bias.is_none(),
                PyTypeError,
                "{name}: items of dtype {} take no scale or bias",
                name_of(from)?
            );
            let ranges: Vec<(usize, usize)> = ranges.extract()?;
            Operation::SwapBytes(ranges.into_iter().map(|(start, end)| start..end).collect())
        };
        Ok(Self { items, ..Self::then(slf, name, operation)? })
    }
}

/// The shape and values of a list of floats or a dense array of them, which are the usual factors.
/// Asking NumPy to convert them would take longer than the rest of the step.
fn read_without_numpy(factor: &Bound<'_, PyAny>) -> Option<(PerAxis<usize>, Vec<f64>)> {
    let Ok(array) = factor.cast_exact::<PyUntypedArray>() else {
        if !factor.is_exact_instance_of::<PyList>() && !factor.is_exact_instance_of::<PyTuple>() {
            return None;
        }
        let floats =
            factor.try_iter().ok()?.map(|it| Some(it.ok()?.cast::<PyFloat>().ok()?.value()));
        let values: Vec<f64> = floats.collect::<Option<_>>()?;
        return Some((smallvec![values.len()], values));
    };
    let values =
        array.is_c_contiguous().then(|| array.cast::<PyArrayDyn<f64>>().ok()?.to_vec().ok())??;
    Some((PerAxis::from_slice(array.shape()), values))
}

/// A scale or a bias, which is a number or an array that broadcasts against `shape`.
fn read_factor(
    noun: &str,
    factor: &Bound<'_, PyAny>,
    shape: &[usize],
) -> PyResult<(Factor, Operand)> {
    if factor.is_instance_of::<PyFloat>() || factor.is_instance_of::<PyInt>() {
        return Ok((Factor::All(factor.extract()?), None));
    }
    let (factor, operand) = readable(NAME, factor)?;
    let narrow = factor.cast_exact::<PyUntypedArray>().ok().filter(|it| it.is_c_contiguous());
    let narrow = narrow.and_then(|it| it.cast::<PyArrayDyn<f32>>().ok()?.try_readonly().ok());
    let narrow = narrow.as_ref().and_then(|it| Some((it.shape(), it.as_slice().ok()?)));
    let (sizes, values) = match narrow
        .map(|(sizes, _)| (sizes.into(), Vec::new()))
        .or_else(|| read_without_numpy(&factor))
    {
        Some(read) => read,
        None => {
            // Cast as an array, which refuses text and None.
            let array = factor.py().import("numpy")?.call_method1("asarray", (&factor,))?;
            let array = to_dense(&array, numpy::dtype::<f64>(factor.py()))?;
            (PerAxis::from_slice(array.shape()), array.cast::<PyArrayDyn<f64>>()?.to_vec()?)
        }
    };
    let mut long_axes = (0..sizes.len()).filter(|&axis| sizes[axis] != 1);
    let (along, another) = (long_axes.next(), long_axes.next());
    let fits = |axis: usize| shape[shape.len() - sizes.len() + axis] == sizes[axis];
    ensure!(
        sizes.len() <= shape.len() && another.is_none() && along.is_none_or(fits),
        PyValueError,
        "{NAME}: a {noun} of shape {sizes:?} does not fit shape {shape:?}; it must broadcast \
         against it, and vary along one axis at most"
    );
    let factor = match (along.map(|axis| axis as isize - sizes.len() as isize), narrow) {
        (Some(axis), Some((_, floats))) => {
            let mut values = reserve(NAME, floats.len()).during(NAME)?;
            values.extend_from_slice(floats);
            Factor::AlongF32 { axis, values: values.into() }
        }
        (Some(axis), None) => Factor::Along { axis, values },
        (None, Some((_, floats))) => Factor::All(floats[0].into()),
        (None, None) => Factor::All(values[0]),
    };
    Ok((factor, operand))
}
