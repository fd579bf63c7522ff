//! A `concurrent.futures.Executor`, as the one that runs the tickets of a conversion.

use pyo3::prelude::*;
use pyo3::types::PyBytes;
use restride_file::internal::Executor;

use super::sliceable::Raised;

pub(super) struct Submitter {
    /// An `_executor.Submitter`.
    pub(super) object: Py<PyAny>,
    pub(super) capacity: usize,
    pub(super) raised: Raised,
}

impl Executor for Submitter {
    fn capacity(&self) -> usize {
        self.capacity
    }

    fn submit(&self, ticket: &[u8], bytes: usize) -> Option<()> {
        self.raised.catch(|py| {
            self.object.call_method1(py, "submit", (PyBytes::new(py, ticket), bytes)).map(drop)
        })
    }

    fn finished(&self) -> Option<Vec<usize>> {
        self.raised.catch(|py| self.object.call_method0(py, "finished")?.extract(py))
    }
}
