//! `convert`, from file to file.

use std::io;
use std::ops::ControlFlow;
use std::path::PathBuf;

use numpy::{PyArrayDescr, PyArrayDescrMethods};
use pyo3::exceptions::{PyOSError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString, PyTuple};
use restride_file::{Conversion, Description, ErrorKind, ItemType, Operation, RawFormat, parse};

use crate::arguments::{self, Integers};
use crate::array::check_plain;
use crate::errors::{self, ensure};
use crate::pattern::{self, Pattern};

const NAME: &str = "convert";

/// Rearrange a `.npy` or raw file of any size into another, or into itself, in bounded memory.
///
/// The operations apply from left to right. Each is a pattern, as `rearrange` takes, or a pair:
/// ("slice", np.s_[...]), ("permute", axes), ("flip", axis), ("reshape", shape), ("tile", counts),
/// ("stretch", factors) or ("rebin", shape). It returns the shape of the result.
///
/// `order` is the result's, "C" or "F". `to` is "npy" or "raw"; by default it follows the target's
/// extension, or else the source. `memory` is the budget for all buffers, in bytes or as text such
/// as "1.5GiB"; the default is 256 MiB. `dtype` and `shape`, in which one size may be -1, say that
/// the source is raw, and `offset` and `input_order` go with them. `temp_dir` takes any temporary
/// files. `progress` is called with the bytes written and their total, or None while that is
/// unknown. With `explain=True` nothing is written, and it returns the plan as text.
///
/// Other Python threads run meanwhile. After an error or Ctrl-C the target is as it was.
///
/// >>> np.save("pixels.npy", np.zeros((1080, 1920, 3), np.uint8))
/// >>> restride.convert("pixels.npy", "planes.npy", ("flip", -1), "h w c -> c h w", memory="4M")
/// (3, 1080, 1920)
#[pyfunction]
#[pyo3(signature = (
    source, target, *operations, order="C", to=None, memory=None, threads=None, temp_dir=None,
    dtype=None, shape=None, offset=None, input_order=None, progress=None, explain=false,
))]
#[expect(clippy::too_many_arguments, reason = "they are Python's keywords")]
pub fn convert<'py>(
    source: &Bound<'py, PyAny>,
    target: &Bound<'py, PyAny>,
    operations: &Bound<'py, PyTuple>,
    order: &str,
    to: Option<&str>,
    memory: Option<&Bound<'py, PyAny>>,
    threads: Option<isize>,
    temp_dir: Option<&Bound<'py, PyAny>>,
    dtype: Option<&Bound<'py, PyAny>>,
    shape: Option<Integers>,
    offset: Option<&Bound<'py, PyAny>>,
    input_order: Option<&str>,
    progress: Option<Py<PyAny>>,
    explain: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let py = source.py();
    let mut conversion =
        Conversion::new(path(source)?, path(target)?).order(arguments::order(NAME, order)?);
    for entry in operations {
        conversion = conversion.then(operation(&entry)?);
    }
    if let Some(format) = to {
        conversion = conversion.format(format.parse().map_err(exception)?);
    }
    if let Some(budget) = memory {
        conversion = conversion.memory(bytes("memory", budget)?);
    }
    if let Some(count) = arguments::threads(NAME, threads)? {
        conversion = conversion.threads(count);
    }
    if let Some(folder) = temp_dir {
        conversion = conversion.temp_dir(path(folder)?);
    }
    if let (Some(dtype), Some(shape)) = (dtype, &shape) {
        let raw = RawFormat::new(item_type(dtype)?, shape.values())
            .offset(offset.map_or(Ok(0), |offset| bytes("offset", offset))?)
            .order(arguments::order(NAME, input_order.unwrap_or("C"))?);
        conversion = conversion.raw(raw);
    } else {
        ensure!(
            dtype.is_none() && shape.is_none() && offset.is_none() && input_order.is_none(),
            PyTypeError,
            "{NAME}: a raw source needs both dtype and shape"
        );
    }

    if explain {
        let text = py.detach(|| conversion.explain()).map_err(exception)?;
        return Ok(PyString::new(py, &text).into_any());
    }
    let result = py.detach(|| run(&conversion, progress.as_ref()))?;
    Ok(PyTuple::new(py, result.shape())?.into_any())
}

/// Python handles a signal only when asked to. An exception, from a handler or from `progress`,
/// cancels the conversion and is raised once that has cleaned up.
fn run(conversion: &Conversion, progress: Option<&Py<PyAny>>) -> PyResult<Description> {
    let mut raised = None;
    let outcome = conversion.run_with(|state| {
        let asked = Python::attach(|py| {
            progress.map(|report| report.call1(py, (state.done(), state.total()))).transpose()?;
            py.check_signals()
        });
        asked.map_or_else(ControlFlow::Break, ControlFlow::Continue).map_break(|error| {
            raised = Some(error);
        })
    });
    outcome.map_err(|error| raised.unwrap_or_else(|| exception(error)))
}

fn operation(entry: &Bound<'_, PyAny>) -> PyResult<Operation> {
    if entry.is_instance_of::<PyString>() || entry.is_instance_of::<Pattern>() {
        return pattern::resolve(NAME, entry, None, None).map(Operation::Pattern);
    }
    let is_sequence = entry.is_instance_of::<PyTuple>() || entry.is_instance_of::<PyList>();
    ensure!(
        is_sequence && entry.len()? == 2 && entry.get_item(0)?.is_instance_of::<PyString>(),
        PyTypeError,
        "{NAME}: an operation is a pattern, or a pair such as ('permute', (2, 0, 1)), not {}",
        entry.repr()?
    );
    let (name, argument): (String, _) = (entry.get_item(0)?.extract()?, entry.get_item(1)?);
    let integers = || PyResult::Ok(argument.extract::<Integers>()?.values().to_vec());
    let sizes = |noun| PyResult::Ok(argument.extract::<Integers>()?.sizes(&name, noun)?.to_vec());
    Ok(match name.as_str() {
        "slice" => Operation::Slice(arguments::subscript(&argument)?),
        "permute" => Operation::Permute(integers()?),
        "flip" => Operation::Flip(arguments::integer(&name, "the axis", &argument)?),
        "reshape" => Operation::Reshape(integers()?),
        "tile" => Operation::Tile(sizes("count")?),
        "stretch" => {
            let factors: Integers = argument.extract()?;
            match factors.scalar() {
                Some(factor) => Operation::StretchAll(arguments::size(&name, "factor", factor)?),
                None => Operation::Stretch(factors.sizes(&name, "factor")?.to_vec()),
            }
        }
        "rebin" => Operation::Rebin(sizes("size")?),
        "pattern" => Operation::Pattern(pattern::resolve(NAME, &argument, None, None)?),
        _ => {
            let known = "slice, permute, flip, reshape, tile, stretch, rebin or pattern";
            let cause = format!("{NAME}: an operation is {known}, not {name:?}");
            return Err(PyValueError::new_err(cause));
        }
    })
}

/// Whatever `open` takes for a name.
fn path(name: &Bound<'_, PyAny>) -> PyResult<PathBuf> {
    name.py().import("os")?.call_method1("fsdecode", (name,))?.extract()
}

fn bytes(noun: &str, amount: &Bound<'_, PyAny>) -> PyResult<u64> {
    match amount.cast::<PyString>() {
        Ok(text) => parse::bytes(text.to_str()?).map_err(exception),
        Err(_) => Ok(arguments::size(NAME, noun, arguments::integer(NAME, noun, amount)?)? as u64),
    }
}

/// NumPy reads the type, but for the codes that a Rust program's file may be labelled with. Those
/// are refused as on the command line, since a shape with a -1 would hide the wrong item size.
fn item_type(dtype: &Bound<'_, PyAny>) -> PyResult<ItemType> {
    if let Ok(code @ ("u8" | "i8" | "f16")) = dtype.extract::<&str>() {
        return code.parse().map_err(exception);
    }
    let dtype = PyArrayDescr::new(dtype.py(), dtype)?;
    check_plain(NAME, &dtype)?;
    ensure!(
        !dtype.has_subarray(),
        PyTypeError,
        "{NAME}: dtype {dtype} has axes of its own; put them in the shape"
    );
    let npy = dtype.py().import("numpy.lib.format")?;
    npy.call_method1("dtype_to_descr", (dtype,))?.repr()?.to_str()?.parse().map_err(exception)
}

fn exception(error: restride_file::Error) -> PyErr {
    let message = format!("{NAME}: {error}");
    match (error.layout_error(), error.io_error()) {
        (Some(cause), _) => errors::exception(cause.kind(), message),
        (_, Some(cause)) => match cause.raw_os_error() {
            // From the number, Python picks the subclass. It prints both the number and the path.
            Some(number) => {
                let text = error.message().replace(&format!(" (os error {number})"), "");
                let path = error.path().map(|path| path.as_os_str().to_owned());
                PyOSError::new_err((number, format!("{NAME}: {text}"), path))
            }
            None => io::Error::new(cause.kind(), message).into(),
        },
        _ if error.kind() == ErrorKind::ItemType => PyTypeError::new_err(message),
        _ => PyValueError::new_err(message),
    }
}
