//! Arguments and errors that `convert`, `info` and `show` share.

use std::io;
use std::path::PathBuf;

use numpy::{PyArrayDescr, PyArrayDescrMethods};
use pyo3::exceptions::{PyOSError, PyRuntimeWarning, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};
use restride::Slice;
use restride_file::internal::parse;
use restride_file::{Axis, ErrorKind, ItemType, PerAxis, RawFormat};

use super::hints;
use crate::arguments;
use crate::dtype::{check_plain, name_of};
use crate::errors::{self, ensure};
use crate::python::function;

pub(super) const NAME: &str = "convert";

/// Whatever `open` takes for a name.
pub(super) fn path(name: &Bound<'_, PyAny>) -> PyResult<PathBuf> {
    name.py().import("os")?.call_method1("fsdecode", (name,))?.extract()
}

/// One string, or a list of them.
pub(super) fn strings(given: Option<&Bound<'_, PyAny>>) -> PyResult<Vec<String>> {
    match given {
        None => Ok(Vec::new()),
        Some(one) if one.is_instance_of::<PyString>() => Ok(vec![one.extract()?]),
        Some(all) => all.try_iter()?.map(|it| it?.extract()).collect(),
    }
}

/// A number, or the name of a dimension.
pub(super) fn axis(function: &str, given: &Bound<'_, PyAny>) -> PyResult<Axis> {
    match given.cast::<PyString>() {
        Ok(name) => Ok(name.to_str()?.into()),
        Err(_) => arguments::integer(function, "an axis that is no name", given).map(Axis::Number),
    }
}

/// Each axis of a dict, with what `read` makes of its value. `None` if `given` is no dict.
pub(super) fn by_axis<'py, T>(
    function: &str,
    given: &Bound<'py, PyAny>,
    read: impl Fn(&Bound<'py, PyAny>) -> PyResult<T>,
) -> PyResult<Option<Vec<(Axis, T)>>> {
    let entry = |(key, value)| Ok((axis(function, &key)?, read(&value)?));
    // Reading a value runs Python code, which may change the caller's dict.
    given.cast::<PyDict>().ok().map(|dict| dict.copy()?.iter().map(entry).collect()).transpose()
}

/// A subscript, or a dict with a range or an index for some dimensions.
pub(super) fn key(given: &Bound<'_, PyAny>) -> PyResult<PerAxis<Slice>> {
    let one = |entry: &Bound<'_, PyAny>| match arguments::subscript(entry)?[..] {
        [only] => Ok(only),
        _ => Err(PyTypeError::new_err("slice: a dimension takes one range or one index")),
    };
    match by_axis("slice", given, one)? {
        Some(named) => Ok(PerAxis::Named(named)),
        None => Ok(arguments::subscript(given)?.into()),
    }
}

pub(super) fn bytes(noun: &str, amount: &Bound<'_, PyAny>) -> PyResult<u64> {
    match amount.cast::<PyString>() {
        Ok(text) => parse::bytes(text.to_str()?).map_err(exception),
        Err(_) => Ok(arguments::size(NAME, noun, arguments::integer(NAME, noun, amount)?)? as u64),
    }
}

/// As [`item_type`], but for the codes that a Rust program's file may be labelled with. Those are
/// refused as on the command line, since a shape with a -1 would hide the wrong item size.
fn raw_item_type(dtype: &Bound<'_, PyAny>) -> PyResult<ItemType> {
    match dtype.extract::<&str>() {
        Ok(code @ ("u8" | "i8" | "f16")) => code.parse().map_err(exception),
        _ => item_type(dtype),
    }
}

/// The type as NumPy reads it, or else as the command does.
pub(super) fn item_type(dtype: &Bound<'_, PyAny>) -> PyResult<ItemType> {
    ensure!(!dtype.is_none(), PyTypeError, "{NAME}: a dtype is needed, not None");
    // NumPy knows bfloat16 and its kin only once ml_dtypes is imported, and PyTorch's types never.
    let name = dtype.str()?;
    let name = name.to_str()?;
    if name.starts_with("torch.") || name == "bfloat16" || name.starts_with("float8_") {
        return name.parse().map_err(exception);
    }
    let dtype = match PyArrayDescr::new(dtype.py(), dtype) {
        Ok(dtype) => dtype,
        Err(unknown) if dtype.is_instance_of::<PyString>() => return name.parse().or(Err(unknown)),
        Err(unknown) => return Err(unknown),
    };
    check_plain(NAME, &dtype)?;
    if function!(dtype.py(), "_dtypes", "is_stand_in")?.call1((&dtype,))?.is_truthy()? {
        return name_of(&dtype)?.parse().map_err(exception);
    }
    ensure!(
        !dtype.has_subarray(),
        PyTypeError,
        "{NAME}: dtype {dtype} has axes of its own; put them in the shape"
    );
    let text = function!(dtype.py(), "_convert.arguments", "type_text")?.call1((dtype,))?;
    text.extract::<&str>()?.parse().map_err(exception)
}

pub(super) fn exception(error: restride_file::Error) -> PyErr {
    exception_in(NAME, error)
}

/// The exception that `function` raises for an error.
pub(super) fn exception_in(function: &str, error: restride_file::Error) -> PyErr {
    let text = hints::message(&error);
    let place = error.path().map(|path| format!("{}: ", path.to_string_lossy().escape_debug()));
    let message = format!("{function}: {}{text}", place.unwrap_or_default());
    match (error.layout_error(), error.io_error()) {
        (Some(cause), _) => errors::exception(cause.kind(), message),
        (_, Some(cause)) => match cause.raw_os_error() {
            // From the number, Python picks the subclass. It prints both the number and the path.
            Some(number) => {
                let path = error.path().map(|path| path.as_os_str().to_owned());
                let text = format!("{function}: {text}");
                match cfg!(windows) {
                    // There the number is no errno, which Python derives from the last argument.
                    true => PyOSError::new_err((0, text, path, number)),
                    false => PyOSError::new_err((number, text, path)),
                }
            }
            None => io::Error::new(cause.kind(), message).into(),
        },
        _ if error.kind() == ErrorKind::ItemType => PyTypeError::new_err(message),
        _ => PyValueError::new_err(message),
    }
}

pub(super) fn warn(py: Python<'_>, warnings: &[String]) -> PyResult<()> {
    warnings.iter().try_for_each(|warning| {
        py.import("warnings")?
            .call_method1("warn", (warning, py.get_type::<PyRuntimeWarning>()))
            .map(drop)
    })
}

/// How to read a raw source, from the keywords that describe one.
pub(super) fn raw_format(
    dtype: Option<&Bound<'_, PyAny>>,
    shape: Option<&[isize]>,
    offset: Option<&Bound<'_, PyAny>>,
    input_order: Option<&str>,
) -> PyResult<Option<RawFormat>> {
    let (Some(dtype), Some(shape)) = (dtype, shape) else {
        ensure!(
            dtype.is_none() && shape.is_none() && offset.is_none() && input_order.is_none(),
            PyTypeError,
            "{NAME}: a raw source needs both dtype and shape"
        );
        return Ok(None);
    };
    let raw = RawFormat::new(raw_item_type(dtype)?, shape)
        .offset(offset.map_or(Ok(0), |offset| bytes("offset", offset))?)
        .order(arguments::order(NAME, input_order.unwrap_or("C"))?);
    Ok(Some(raw))
}
