//! Any object that can be sliced, as a source or a target of `convert`.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use restride::{Layout, Options, Plan};
use restride_file::ItemType;
use restride_file::internal::Sliceable;

use super::values::{NAME, item_type};
use crate::errors::During;
use crate::python::function;

/// The exception that has cancelled a conversion, to be raised once that has cleaned up.
#[derive(Clone, Debug, Default)]
pub(super) struct Raised(Arc<Mutex<Option<PyErr>>>);

impl Raised {
    /// Runs Python code in the middle of a conversion.
    pub(super) fn catch<T>(&self, call: impl FnOnce(Python<'_>) -> PyResult<T>) -> Option<T> {
        let keep =
            |error| drop(self.0.lock().unwrap_or_else(PoisonError::into_inner).replace(error));
        Python::attach(call).map_err(keep).ok()
    }

    pub(super) fn take(&self) -> Option<PyErr> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).take()
    }
}

#[derive(Debug)]
pub(super) struct Sliced {
    /// A `_files.Sliced`.
    object: Py<PyAny>,
    shape: Vec<usize>,
    item_type: ItemType,
    chunks: Option<Vec<usize>>,
    raised: Raised,
}

impl Sliced {
    pub(super) fn new(array: &Bound<'_, PyAny>, raised: &Raised) -> PyResult<Arc<Self>> {
        let object = function!(array.py(), "_files", "Sliced")?.call1((array,))?;
        Ok(Arc::new(Self {
            shape: object.getattr("shape")?.extract()?,
            item_type: item_type(&object.getattr("dtype")?)?,
            chunks: object.getattr("chunks")?.extract()?,
            object: object.unbind(),
            raised: raised.clone(),
        }))
    }
}

impl Sliceable for Sliced {
    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn item_type(&self) -> &ItemType {
        &self.item_type
    }

    fn chunks(&self) -> Option<&[usize]> {
        self.chunks.as_deref()
    }

    fn read(&self, slice: &[(Range<usize>, usize)], buffer: &mut [u8], to: &Layout) -> Option<()> {
        self.raised.catch(|py| {
            let key: Vec<_> =
                slice.iter().map(|(range, step)| (range.start, range.end, step)).collect();
            let items: PyReadonlyArray1<'_, u8> =
                self.object.bind(py).call_method1("read", (key,))?.extract()?;
            let from = Layout::c_order(to.shape()).during(NAME)?;
            let plan = Plan::new(&from, to, self.item_type.size(), Options::new().threads(1))
                .during(NAME)?;
            plan.run_bytes(items.as_slice()?, buffer).during(NAME)
        })
    }

    fn write(&self, ranges: &[Range<usize>], items: &[u8]) -> Option<()> {
        self.raised.catch(|py| {
            let key: Vec<_> = ranges.iter().map(|range| (range.start, range.end, 1)).collect();
            // A copy, since the object may keep what it is given.
            self.object
                .bind(py)
                .call_method1("write", (key, PyArray1::from_slice(py, items)))
                .map(drop)
        })
    }
}
