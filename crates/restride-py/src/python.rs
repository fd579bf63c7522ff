//! Calling the package's Python modules, which know every kind of array but NumPy's own.

/// A function of one of those modules, which is looked up once.
macro_rules! function {
    ($py:expr, $module:literal, $name:literal) => {{
        static FUNCTION: pyo3::sync::PyOnceLock<Py<PyAny>> = pyo3::sync::PyOnceLock::new();
        FUNCTION.import($py, concat!("restride.", $module), $name)
    }};
}

pub(crate) use function;
