//! A `concurrent.futures.Executor`, as the one that runs the tickets of a conversion.

use pyo3::prelude::*;
use pyo3::types::PyBytes;
use restride_file::internal::Executor;

use super::keywords::Keywords;
use super::sliceable::Raised;
use crate::python::function;

type Object<'py> = Bound<'py, PyAny>;

pub(super) struct Submitter {
    /// An `_executor.Submitter`.
    object: Py<PyAny>,
    capacity: usize,
    raised: Raised,
}

/// What a worker has been given in place of an executor.
pub(super) fn ticket_in<'a>(executor: &'a Object<'_>) -> PyResult<Option<&'a [u8]>> {
    let is_ticket = executor.is_instance(function!(executor.py(), "_executor", "Ticket")?)?;
    Ok(is_ticket.then(|| executor.extract()).transpose()?)
}

impl Submitter {
    /// Each worker calls `convert` with the same arguments.
    pub(super) fn new<'py>(
        executor: &Object<'py>,
        (source, target, operations, keywords): (
            &Object<'py>,
            &Object<'py>,
            &Object<'py>,
            &Keywords<'py>,
        ),
        raised: &Raised,
    ) -> PyResult<Self> {
        let call = (executor, source, target, operations, keywords);
        let object = function!(executor.py(), "_executor", "Submitter")?.call1(call)?;
        let capacity = object.getattr("capacity")?.extract()?;
        Ok(Self { object: object.unbind(), capacity, raised: raised.clone() })
    }

    /// Withdraws the tasks that have not started.
    pub(super) fn cancel(self, py: Python<'_>) -> PyResult<()> {
        self.object.call_method0(py, "cancel").map(drop)
    }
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
