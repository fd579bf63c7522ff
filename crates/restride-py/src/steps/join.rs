//! Stacking and concatenating, with the parts converted to their common type.

use numpy::PyArrayDescrMethods;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use restride::{Astype, Chain, Operation};

use crate::dtype::{self, are_same};
use crate::errors::During;
use crate::lazy::{Inputs, Items, Lazy};
use crate::python::function;

type Parts<'py> = Vec<Bound<'py, Lazy>>;

#[pymethods]
impl Lazy {
    /// As `restride.stack`, but nothing moves yet.
    ///
    /// >>> restride.copy(restride.Lazy.stack([[1, 2], [3, 4]], axis=1).reshape(-1))
    /// array([1, 3, 2, 4])
    #[staticmethod]
    #[pyo3(signature = (arrays, axis=0))]
    fn stack(arrays: &Bound<'_, PyAny>, axis: isize) -> PyResult<Self> {
        Self::stacked("Lazy.stack", arrays, axis)
    }

    /// As `restride.concatenate`, but nothing moves yet.
    ///
    /// >>> restride.copy(restride.Lazy.concatenate([[1, 2], [3]]).flip(0))
    /// array([3, 2, 1])
    #[staticmethod]
    #[pyo3(signature = (arrays, axis=Some(0)), text_signature = "(arrays, axis=0)")]
    fn concatenate(arrays: &Bound<'_, PyAny>, axis: Option<isize>) -> PyResult<Self> {
        Self::concatenated("Lazy.concatenate", arrays, axis)
    }
}

impl Lazy {
    pub fn stacked(name: &str, arrays: &Bound<'_, PyAny>, axis: isize) -> PyResult<Self> {
        let (parts, items) = unified(name, parts_of(name, arrays)?, None)?;
        joined(arrays.py(), parts, items, |chains| Chain::stack(chains, axis).during(name))
    }

    pub fn concatenated(
        name: &str,
        arrays: &Bound<'_, PyAny>,
        axis: Option<isize>,
    ) -> PyResult<Self> {
        let mut parts = parts_of(name, arrays)?;
        for part in parts.iter_mut().filter(|_| axis.is_none()) {
            *part = Bound::new(part.py(), Self::then(part, name, Operation::Reshape(vec![-1]))?)?;
        }
        let (parts, items) = unified(name, parts, None)?;
        let axis = axis.unwrap_or(0);
        joined(arrays.py(), parts, items, |chains| Chain::concatenate(chains, axis).during(name))
    }
}

/// The stack that a list of arrays stands for, with the type that `numpy.asarray` gives it.
#[pyfunction]
pub fn stack_list(function: &str, arrays: &Bound<'_, PyAny>, gives_tensor: bool) -> PyResult<Lazy> {
    let (parts, items) = unified(function, parts_of(function, arrays)?, Some(gives_tensor))?;
    joined(arrays.py(), parts, items, |chains| Chain::stack(chains, 0).during(function))
}

fn parts_of<'py>(function: &str, arrays: &Bound<'py, PyAny>) -> PyResult<Parts<'py>> {
    arrays.try_iter()?.map(|array| Lazy::of(function, &array?, true)).collect()
}

/// The parts in their common type. For a list, `as_list` says whether the result is a tensor.
fn unified<'py>(
    function: &str,
    parts: Parts<'py>,
    as_list: Option<bool>,
) -> PyResult<(Parts<'py>, Option<Items>)> {
    let Some(first) = parts.first() else { return Ok((parts, None)) };
    let (py, first) = (first.py(), first.get());
    let is_alike = |part: &Bound<'_, Lazy>| {
        let (Items(dtype, of_tensor), Items(first, of_first)) = (&part.get().items, &first.items);
        are_same(dtype.bind(py), first.bind(py))
            && of_tensor.as_ref().map(Py::as_ptr) == of_first.as_ref().map(Py::as_ptr)
    };
    // NumPy changes even a lone type if it is swapped, or is a record with gaps.
    let dtype = first.numpy_dtype(py);
    let stays = dtype.is_native_byteorder() != Some(false) && !dtype.has_fields();
    if stays && parts.iter().all(is_alike) {
        let Items(dtype, of_tensor) = first.items.clone_ref(py);
        return Ok((parts, Some(Items(dtype, of_tensor.filter(|_| as_list != Some(false))))));
    }
    let unify = function!(py, "_promotion", "unify")?;
    let (mut parts, items): (Parts<'_>, Items) =
        unify.call1((function, parts, as_list))?.extract()?;
    let common = items.0.bind(py);
    for part in parts.iter_mut().filter(|part| !are_same(part.get().numpy_dtype(py), common)) {
        let astype = Astype::new(dtype::to_core(common));
        *part = Bound::new(py, Lazy::converted(part, function, items.clone_ref(py), astype)?)?;
    }
    Ok((parts, Some(items)))
}

fn joined(
    py: Python<'_>,
    parts: Parts<'_>,
    items: Option<Items>,
    join: impl FnOnce(&mut dyn Iterator<Item = Chain>) -> PyResult<Chain>,
) -> PyResult<Lazy> {
    Ok(Lazy {
        chain: join(&mut parts.iter().map(|part| part.get().chain.clone()))?,
        items: items.expect("the core refuses a join of no parts"),
        operands: None,
        is_plain: parts.iter().all(|part| part.get().is_plain),
        has_operands: parts.iter().any(|part| part.get().has_operands),
        inputs: Inputs::new(PyTuple::new(py, parts)?),
    })
}
