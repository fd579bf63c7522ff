//! From the core's errors to the exceptions that NumPy raises for the same faults.

use std::fmt::Display;

use pyo3::exceptions::{PyIndexError, PyMemoryError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use restride::ErrorKind;

pyo3::import_exception!(numpy.exceptions, AxisError);
pyo3::import_exception!(restride._errors, SizeOverflowError);

#[cold]
pub fn exception(kind: ErrorKind, message: String) -> PyErr {
    match kind {
        ErrorKind::Axis => AxisError::new_err(message),
        ErrorKind::Index => PyIndexError::new_err(message),
        ErrorKind::Overflow => SizeOverflowError::new_err(message),
        ErrorKind::Allocation => {
            Python::try_attach(crate::reuse::free_kept_memory);
            PyMemoryError::new_err(message)
        }
        ErrorKind::Type => PyTypeError::new_err(message),
        _ => PyValueError::new_err(message),
    }
}

/// For an index that does not fit an `isize`, which the core therefore never sees.
#[cold]
pub fn huge_index(function: &str, index: impl Display) -> PyErr {
    PyIndexError::new_err(format!("{function}: index {index} is out of range for any axis"))
}

/// As [`huge_index`], for a count of `repeat`.
#[cold]
pub fn huge_count(count: impl Display) -> PyErr {
    let limit = isize::MAX;
    SizeOverflowError::new_err(format!("repeat: count {count} overflows the limit of {limit}"))
}

pub trait During<T> {
    /// Raises an error in the name of the function that the user called.
    fn during(self, function: &str) -> PyResult<T>;
}

impl<T> During<T> for restride::Result<T> {
    #[inline]
    fn during(self, function: &str) -> PyResult<T> {
        self.map_err(|error| exception(error.kind(), format!("{function}: {}", error.message())))
    }
}

/// Returns an exception of this type, with a formatted message, unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $exception:ty, $($message:tt)+) => {
        if !$condition {
            return Err(<$exception>::new_err(format!($($message)+)));
        }
    };
}

pub(crate) use ensure;
