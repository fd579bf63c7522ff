//! What `restride.open` rests on: files as the sources of chains, and such chains for the file crate.

use numpy::PyReadwriteArray1;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use restride::Layout;
use restride_file::internal::{LazyExt, has_weights, open_with};
use restride_file::{Dataset, Inspection};

use super::sliceable::{Raised, collection};
use super::values::{exception_in, item_type, path, raw_format, strings};
use crate::arguments::Integers;
use crate::dtype::{Items, are_same};
use crate::errors::{During, ensure};
use crate::job::Job;
use crate::lazy::Lazy;
use crate::python::function;

const NAME: &str = "open";
/// What reading into memory may take of an array in memory at once.
const READING_BUDGET: u64 = 256 << 20;

/// A file whose headers have been read.
#[pyclass(frozen, module = "restride._native")]
pub struct OpenFile(pub(super) Dataset);

/// One of its arrays, as the source of a `Lazy`.
#[pyclass(frozen, module = "restride._native")]
pub struct FileArray(restride_file::Lazy);

#[pymethods]
impl OpenFile {
    #[new]
    #[expect(clippy::too_many_arguments, reason = "they are the keywords of `open`")]
    fn new(
        file: &Bound<'_, PyAny>,
        dims: Option<&Bound<'_, PyAny>>,
        unscaled: bool,
        dtype: Option<&Bound<'_, PyAny>>,
        shape: Option<Integers>,
        offset: Option<&Bound<'_, PyAny>>,
        input_order: Option<&str>,
        ignore_rest: bool,
    ) -> PyResult<Self> {
        let mut how = Inspection::new(path(file)?).dims(strings(dims)?);
        if let Some(raw) =
            raw_format(dtype, shape.as_ref().map(Integers::values), offset, input_order)?
        {
            how = how.raw(raw);
        }
        let (how, raised) = (how.unscaled(unscaled).ignore_rest(ignore_rest), Raised::default());
        let opened = file.py().detach(|| open_with(&how, |_| raised.check_signals()));
        opened.map(Self).map_err(|error| raised.or_in(NAME, error))
    }

    #[getter]
    fn names(&self) -> Vec<&str> {
        self.0.names()
    }

    /// A JSON object.
    #[getter]
    fn attributes(&self) -> &str {
        self.0.attributes()
    }

    fn array(&self, py: Python<'_>, name: &str) -> PyResult<Lazy> {
        let array = self.0.get(name).map_err(|error| exception_in(NAME, error))?;
        let items = array.item_type();
        let described = (items.to_string(), items.literal(), items.size());
        let dtype = function!(py, "_files", "dtype_of")?.call1(described)?.cast_into()?;
        let layout = Layout::c_order(array.shape()).and_then(|it| it.in_bytes(items.size()));
        let source = Bound::new(py, FileArray(array.clone()))?;
        let lazy = Lazy::source(NAME, &source, layout.during(NAME)?, Items::of_array(dtype))?;
        Ok(Lazy { has_weights: has_weights(&self.0), ..lazy })
    }
}

/// Makes the file crate's lazy arrays of Python's.
pub(super) struct Translator<'a> {
    /// The function that was called.
    pub(super) name: &'a str,
    pub(super) keeps_attributes: bool,
    pub(super) is_unscaled: bool,
    pub(super) budget: u64,
    pub(super) raised: &'a Raised,
}

impl Translator<'_> {
    /// A `Lazy`, or any array that `convert` takes.
    pub(super) fn any(&self, array: &Bound<'_, PyAny>) -> PyResult<restride_file::Lazy> {
        if let Ok(lazy) = array.cast_exact::<Lazy>() {
            return self.chain(lazy);
        } else if let Ok(stored) = array.cast_exact::<FileArray>() {
            return Ok(stored.get().0.clone());
        }
        let describe = function!(array.py(), "_convert.mappings", "describe")?;
        let contents = describe.call1((
            self.name,
            array,
            self.keeps_attributes,
            self.is_unscaled,
            self.budget,
        ))?;
        restride_file::Lazy::of_objects(
            collection(&contents, self.raised)?,
            self.budget,
            self.is_unscaled,
        )
        .map_err(|error| self.raised.or_in(self.name, error))
    }

    fn chain(&self, lazy: &Bound<'_, Lazy>) -> PyResult<restride_file::Lazy> {
        let (py, name, links) = (lazy.py(), self.name, lazy.get().sources(lazy.py())?);
        ensure!(
            !lazy.get().has_operands,
            PyValueError,
            "{name}: only PyTorch can read an argument of one of the steps; detach it, on the CPU"
        );
        let mut sources = Vec::with_capacity(links.len());
        for source in &links {
            let (given, dtype) = (source.array(py), source.numpy_dtype(py));
            let array = self.any(given)?;
            ensure!(
                given.is_exact_instance_of::<FileArray>()
                    || array.shape() == source.chain.shape()
                        && *array.item_type() == item_type(dtype)?,
                PyValueError,
                "{name}: a source has changed its shape or dtype since its Lazy was made"
            );
            sources.push((&source.chain, array));
        }
        let dtype = lazy.get().numpy_dtype(py);
        let items = match are_same(dtype, links[0].numpy_dtype(py)) {
            true => sources[0].1.item_type().clone(),
            false => item_type(dtype)?,
        };
        Ok(restride_file::Lazy::of_chain(lazy.get().chain.clone(), items, &sources))
    }
}

#[pymethods]
impl Job {
    /// Fills `buffer` with the items of `lazy`, some of whose sources are files, in C order. With no
    /// buffer, it returns the text of the plan.
    fn read_files(
        &self,
        lazy: &Bound<'_, Lazy>,
        buffer: Option<PyReadwriteArray1<'_, u8>>,
    ) -> PyResult<Option<String>> {
        let (name, options, raised) = (self.name, self.options(), &Raised::default());
        let translator = Translator {
            name,
            keeps_attributes: false,
            is_unscaled: false,
            budget: READING_BUDGET,
            raised,
        };
        let array = translator.chain(lazy)?;
        let outcome = match buffer {
            Some(mut buffer) => {
                let buffer = buffer.as_slice_mut()?;
                let read = || array.read_with(buffer, options, |_| raised.check_signals());
                lazy.py().detach(read).map(|()| None)
            }
            None => lazy.py().detach(|| array.explain(options)).map(Some),
        };
        outcome.map_err(|error| raised.or_in(name, error))
    }
}
