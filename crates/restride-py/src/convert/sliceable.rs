//! Any object that can be sliced, as a source or a target of `convert`.

use std::ops::{ControlFlow, Range};
use std::sync::{Arc, Mutex, PoisonError};

use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use restride::{Layout, Options, Plan};
use restride_file::ItemType;
use restride_file::internal::{Collection, Incoming, Member, Sliceable, Traits};

use super::values::{NAME, exception_in, item_type};
use crate::errors::During;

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

    /// Python handles a signal only when asked to.
    pub(super) fn check_signals(&self) -> ControlFlow<()> {
        self.catch(|py| py.check_signals()).map_or(ControlFlow::Break(()), ControlFlow::Continue)
    }

    /// The exception behind an `error` of the conversion, or else one for the error itself.
    pub(super) fn or(&self, error: restride_file::Error) -> PyErr {
        self.or_in(NAME, error)
    }

    /// The same for another `function` than `convert`.
    pub(super) fn or_in(&self, function: &str, error: restride_file::Error) -> PyErr {
        let raised = self.0.lock().unwrap_or_else(PoisonError::into_inner).take();
        raised.unwrap_or_else(|| exception_in(function, error))
    }
}

#[derive(Debug)]
pub(super) struct Sliced {
    /// A `Source` or a `Target` of the package `_convert`.
    object: Py<PyAny>,
    shape: Vec<usize>,
    item_type: ItemType,
    traits: Traits,
    raised: Raised,
}

impl Sliced {
    fn new(object: &Bound<'_, PyAny>, traits: Traits, raised: &Raised) -> PyResult<Arc<Self>> {
        Ok(Arc::new(Self {
            shape: object.getattr("shape")?.extract()?,
            item_type: item_type(&object.getattr("dtype")?)?,
            traits: Traits { chunks: object.getattr("chunks")?.extract()?, ..traits },
            object: object.clone().unbind(),
            raised: raised.clone(),
        }))
    }

    pub(super) fn source(object: &Bound<'_, PyAny>, raised: &Raised) -> PyResult<Arc<Self>> {
        let traits = Traits {
            shards: object.getattr("shards")?.extract()?,
            dimensions: object.getattr("dimensions")?.extract()?,
            attributes: object.getattr("attribute_text")?.extract()?,
            fill: object.getattr("fill_bytes")?.extract()?,
            marker: object.getattr("marker_bytes")?.extract()?,
            has_mask: object.getattr("has_mask")?.extract()?,
            is_text: object.getattr("is_text")?.extract()?,
            loaded_bytes: object.getattr("loaded_bytes")?.extract()?,
            zarr_version: object.getattr("zarr_version")?.extract()?,
            ..Traits::default()
        };
        Self::new(object, traits, raised)
    }

    pub(super) fn target(object: &Bound<'_, PyAny>, raised: &Raised) -> PyResult<Arc<Self>> {
        let packs = object.getattr("packs")?.extract()?;
        Self::new(object, Traits { packs, ..Traits::default() }, raised)
    }
}

impl Sliceable for Sliced {
    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn item_type(&self) -> &ItemType {
        &self.item_type
    }

    fn traits(&self) -> &Traits {
        &self.traits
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

    fn expect(&self, incoming: &Incoming<'_>) -> Option<()> {
        let Incoming { item_type, dimensions, markers, units, calendar } = incoming;
        let told = (item_type.to_string(), dimensions, *markers, units, calendar);
        self.raised.catch(|py| self.object.call_method1(py, "expect", told).map(drop))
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

/// From a `_convert.model.Contents`.
pub(super) fn collection(contents: &Bound<'_, PyAny>, raised: &Raised) -> PyResult<Collection> {
    let py = contents.py();
    let is_one_array: bool = contents.getattr("is_taken_out")?.extract()?;
    let mut arrays = Vec::<(String, Member)>::new();
    for entry in contents.getattr("arrays")?.call_method0("items")?.try_iter()? {
        let (name, array): (String, Bound<'_, PyAny>) = entry?.extract()?;
        let is_needed = is_one_array && arrays.is_empty();
        let member = match array.extract::<String>() {
            Ok(cause) => Err(cause),
            Err(_) => match Sliced::source(&array, raised) {
                Ok(sliced) => Ok(sliced as _),
                // An array of a type that we lack can still be dropped.
                Err(error) if error.is_instance_of::<PyTypeError>(py) && !is_needed => {
                    Err(error.value(py).to_string().trim_start_matches("convert: ").to_owned())
                }
                Err(error) => return Err(error),
            },
        };
        arrays.push((name, member));
    }
    Ok(Collection {
        arrays,
        groups: contents.getattr("groups")?.extract()?,
        is_one_array,
        zarr_version: contents.getattr("zarr_version")?.extract()?,
        is_consolidated: contents.getattr("is_consolidated")?.extract()?,
    })
}
