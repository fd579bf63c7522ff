//! Stacking and concatenating, with the parts converted to their common type.

use numpy::PyArrayDescrMethods;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyInt, PyList};
use restride::{Astype, Chain, Operation};

use super::pad::pad_to_longest;
use crate::arguments::{self, Given};
use crate::dtype::{self, Items, are_same};
use crate::errors::{During, ensure};
use crate::labelled::has_labels;
use crate::lazy::{Inputs, Lazy};
use crate::python::function;

type Parts<'py> = Vec<Bound<'py, Lazy>>;

/// The `dtype` and `casting` of NumPy's joins.
#[derive(Clone, Copy)]
pub struct Cast<'a, 'py> {
    pub dtype: Option<&'a Bound<'py, PyAny>>,
    pub casting: &'a str,
}

#[pymethods]
impl Lazy {
    /// As `restride.stack`, but nothing moves yet.
    ///
    /// >>> restride.copy(restride.Lazy.stack([[1, 2], [3, 4]], axis=1).reshape(-1))
    /// array([1, 3, 2, 4])
    #[staticmethod]
    #[pyo3(
        signature = (arrays, axis=Given(None), *, dtype=None, casting="same_kind", pad=None),
        text_signature = "(arrays, axis=0, *, dtype=None, casting='same_kind', pad=None)"
    )]
    fn stack<'py>(
        arrays: &Bound<'py, PyAny>,
        axis: Given<'py>,
        dtype: Option<&Bound<'py, PyAny>>,
        casting: &str,
        pad: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        Join::Stack { pad }.of("Lazy.stack", arrays, axis, Cast { dtype, casting })
    }

    /// As `restride.concatenate`, but nothing moves yet.
    ///
    /// >>> restride.copy(restride.Lazy.concatenate([[1, 2], [3]]).flip(0))
    /// array([3, 2, 1])
    #[staticmethod]
    #[pyo3(
        signature = (arrays, axis=Given(None), *, dtype=None, casting="same_kind"),
        text_signature = "(arrays, axis=0, *, dtype=None, casting='same_kind')"
    )]
    fn concatenate<'py>(
        arrays: &Bound<'py, PyAny>,
        axis: Given<'py>,
        dtype: Option<&Bound<'py, PyAny>>,
        casting: &str,
    ) -> PyResult<Bound<'py, PyAny>> {
        Join::Concatenate.of("Lazy.concatenate", arrays, axis, Cast { dtype, casting })
    }
}

#[derive(Clone, Copy)]
pub enum Join<'a, 'py> {
    /// With the constant that pads the parts to one shape, if they may differ.
    Stack {
        pad: Option<&'a Bound<'py, PyAny>>,
    },
    Concatenate,
}

impl<'py> Join<'_, 'py> {
    /// A `Lazy`, or a `LabelledLazy` if the parts have labels.
    pub fn of(
        self,
        name: &str,
        arrays: &Bound<'py, PyAny>,
        axis: Given<'py>,
        cast: Cast<'_, 'py>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let py = arrays.py();
        let axis = axis.0.unwrap_or_else(|| PyInt::new(py, 0).into_any());
        // The parts are read twice, which an iterator does not allow.
        let arrays = &match arrays.is_exact_instance_of::<PyList>() {
            true => arrays.clone(),
            false => py.get_type::<PyList>().call1((arrays,))?,
        };
        if has_labels(arrays)? {
            ensure!(
                !matches!(self, Self::Stack { pad: Some(_) }),
                PyTypeError,
                "{name}: parts with labels cannot be padded, since their coordinates would differ; align them first"
            );
            let arguments =
                (name, arrays, axis, matches!(self, Self::Stack { .. }), cast.dtype, cast.casting);
            return function!(py, "_xarray", "join")?.call1(arguments);
        }
        let joined = match self {
            Self::Stack { pad } => {
                Lazy::stacked(name, arrays, arguments::axis(name, &axis)?, cast, pad)?
            }
            Self::Concatenate => {
                let axis = (!axis.is_none()).then(|| arguments::axis(name, &axis)).transpose()?;
                Lazy::concatenated(name, arrays, axis, cast)?
            }
        };
        Ok(Bound::new(py, joined)?.into_any())
    }
}

impl Lazy {
    fn stacked<'py>(
        name: &str,
        arrays: &Bound<'py, PyAny>,
        axis: isize,
        cast: Cast<'_, 'py>,
        pad: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<Self> {
        let (mut parts, items) = unified(name, parts_of(name, arrays)?, cast)?;
        if let Some(constant) = pad {
            pad_to_longest(name, &mut parts, constant)?;
        }
        joined(parts, items, |chains| Chain::stack(chains, axis).during(name))
    }

    fn concatenated<'py>(
        name: &str,
        arrays: &Bound<'py, PyAny>,
        axis: Option<isize>,
        cast: Cast<'_, 'py>,
    ) -> PyResult<Self> {
        let parts = match axis {
            Some(_) => parts_of(name, arrays)?,
            None => flat_parts_of(name, arrays, cast)?,
        };
        let ((parts, items), axis) = (unified(name, parts, cast)?, axis.unwrap_or(0));
        joined(parts, items, |chains| Chain::concatenate(chains, axis).during(name))
    }
}

/// The stack that a list of arrays stands for, with the type that `numpy.asarray` gives it.
#[pyfunction]
pub fn stack_list(function: &str, arrays: &Bound<'_, PyAny>) -> PyResult<Lazy> {
    let (py, parts) = (arrays.py(), parts_of(function, arrays)?);
    let (parts, items) = match shared_items(&parts) {
        Some(items) => (parts, Some(items)),
        None => {
            let unify = function!(py, "_promotion", "unify_list")?;
            converted(function, unify.call1((function, parts))?.extract()?)?
        }
    };
    joined(parts, items, |chains| Chain::stack(chains, 0).during(function))
}

fn parts_of<'py>(function: &str, arrays: &Bound<'py, PyAny>) -> PyResult<Parts<'py>> {
    let Ok(list) = arrays.cast_exact::<PyList>() else {
        return arrays.try_iter()?.map(|array| Lazy::of(function, &array?)).collect();
    };
    let mut parts = Vec::with_capacity(list.len());
    for array in list {
        parts.push(Lazy::of(function, &array)?);
    }
    Ok(parts)
}

/// Each part with one axis. Only here can a Python number be a part among arrays.
fn flat_parts_of<'py>(
    function: &str,
    arrays: &Bound<'py, PyAny>,
    cast: Cast<'_, 'py>,
) -> PyResult<Parts<'py>> {
    let py = arrays.py();
    let arguments = (function, parts_of(function, arrays)?, arrays, cast.dtype);
    let parts = function!(py, "_promotion", "with_typed_numbers")?.call1(arguments)?;
    let flat = |part| Bound::new(py, Lazy::then(part, function, Operation::Reshape(vec![-1]))?);
    parts.extract::<Parts<'py>>()?.iter().map(flat).collect()
}

/// The parts in their common type, or in the one that `cast` asks for. No parts have no type.
fn unified<'py>(
    function: &str,
    parts: Parts<'py>,
    cast: Cast<'_, 'py>,
) -> PyResult<(Parts<'py>, Option<Items>)> {
    let Some(py) = parts.first().map(Bound::py) else { return Ok((parts, None)) };
    if let (None, "same_kind", Some(items)) = (cast.dtype, cast.casting, shared_items(&parts)) {
        return Ok((parts, Some(items)));
    }
    let arguments = (function, parts, cast.dtype, cast.casting);
    converted(function, function!(py, "_promotion", "unify")?.call1(arguments)?.extract()?)
}

/// The type of every part, if they have the same one and NumPy would keep it.
fn shared_items(parts: &Parts<'_>) -> Option<Items> {
    let (py, first) = parts.first().map(|first| (first.py(), &first.get().items))?;
    let dtype = first.numpy.bind(py);
    let is_alike = |part: &Bound<'_, Lazy>| {
        let Items { numpy, tensor } = &part.get().items;
        are_same(numpy.bind(py), dtype)
            && tensor.as_ref().map(Py::as_ptr) == first.tensor.as_ref().map(Py::as_ptr)
    };
    // NumPy makes swapped bytes native and closes the gaps of a record, even for a single part.
    let is_kept = dtype.is_native_byteorder() != Some(false) && !dtype.has_fields();
    (is_kept && parts.iter().all(is_alike)).then(|| first.clone_ref(py))
}

/// Adds a conversion to each part that does not have the type of `items` yet.
fn converted<'py>(
    function: &str,
    (mut parts, items): (Parts<'py>, Items),
) -> PyResult<(Parts<'py>, Option<Items>)> {
    for part in &mut parts {
        let (py, common) = (part.py(), items.numpy.bind(part.py()));
        if !are_same(part.get().numpy_dtype(py), common) {
            let astype = Astype::new(dtype::to_core(common));
            *part = Bound::new(py, Lazy::converted(part, function, items.clone_ref(py), astype)?)?;
        }
    }
    Ok((parts, Some(items)))
}

fn joined(
    parts: Parts<'_>,
    items: Option<Items>,
    join: impl FnOnce(&mut dyn Iterator<Item = Chain>) -> PyResult<Chain>,
) -> PyResult<Lazy> {
    let chain = join(&mut parts.iter().map(|part| part.get().chain.clone()))?;
    Ok(Lazy {
        items: items.expect("the core refuses a join of no parts"),
        operands: None,
        has_weights: parts.iter().any(|part| part.get().has_weights),
        is_plain: parts.iter().all(|part| part.get().is_plain),
        has_operands: parts.iter().any(|part| part.get().has_operands),
        inputs: Inputs::of(&chain, parts.into_iter().map(|it| it.into_any().unbind()).collect()),
        chain,
    })
}
