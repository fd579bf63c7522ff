//! Handing a call on xarray's arrays to `_xarray.py`, which makes their labels follow the items.

use numpy::PyUntypedArray;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyDict;

use crate::python::function;
use crate::tensor::is_tensor;

/// Whether `x` has labels, or is a list with an entry that has.
#[inline]
pub fn has_labels(x: &Bound<'_, PyAny>) -> PyResult<bool> {
    static MODULES: PyOnceLock<Py<PyDict>> = PyOnceLock::new();
    let py = x.py();
    if x.is_exact_instance_of::<PyUntypedArray>()
        || !MODULES.import(py, "sys", "modules")?.contains(intern!(py, "xarray"))?
        || is_tensor(x)
    {
        return Ok(false);
    }
    function!(py, "_kinds", "has_labels")?.call1((x,))?.extract()
}

/// If `$x` has labels, returns the result of the method of `LabelledLazy` with this name. The
/// arguments are passed by their names.
macro_rules! try_with_labels {
    ($job:expr, $x:expr, $out:expr, $method:ident($($argument:ident),*)) => {
        if $crate::labelled::has_labels($x)? {
            let arguments = pyo3::types::PyDict::new($x.py());
            $(arguments.set_item(stringify!($argument), &$argument)?;)*
            let run = $crate::python::function!($x.py(), "_xarray", "run")?;
            return run.call1(($job, $x, $out, stringify!($method), arguments));
        }
    };
}

pub(crate) use try_with_labels;
