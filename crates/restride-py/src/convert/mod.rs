//! `convert`, between files and objects that can be sliced.

mod executor;
mod hints;
mod inspect;
mod operations;
mod sliceable;
mod values;

use std::ops::ControlFlow;
use std::path::PathBuf;

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyList, PyString, PyTuple};
use restride_file::internal::Executor;
use restride_file::internal::FrontEnd;
use restride_file::{Compression, Conversion};

use crate::arguments::{self, Integers};
use crate::python::function;
use executor::Submitter;
pub use inspect::{info, show};
use operations::Call;
use sliceable::{Raised, Sliced};
use values::{NAME, bytes, exception, path, raw_format, warn};

/// Rearrange an array of any size from one file into another, or into itself, in bounded memory.
///
/// `source` is a `.npy`, `.npz`, safetensors, NIfTI or raw file, a Zarr store, or any object with
/// `shape`, `dtype` and slicing, such as a dataset of h5py. A list of them stands for their stack.
/// `target` is a file, a store, or such an object of the result's shape and dtype.
///
/// The operations apply from left to right. Each is a pattern, as `rearrange` takes, or a tuple:
/// ("slice", np.s_[...]), ("permute", axes), ("flip", axis), ("reshape", shape), ("tile", counts),
/// ("stretch", factors), ("rebin", shape), ("pad", widths, mode, constant), ("roll", shift, axis),
/// ("take", indices, axis) or ("astype", dtype, {"scale": ..., "bias": ..., "saturate": ...}). The
/// first may be ("stack", axis) or ("concatenate", axis), to say how a list is joined. It returns the
/// shape of the result.
///
/// `array` names one array of a file that has several. `each` is a glob, or a list of them: the
/// arrays that match are changed, the others are carried over, and a dict of shapes is returned. A
/// glob that starts with "!" leaves out the arrays that it matches.
/// `dtype` and `shape`, in which one size may be -1, say that the source is raw, and `offset` and
/// `input_order` go with them. `ignore_rest` ignores what follows the items, such as more arrays in a
/// `.npy` file. `unscaled` reads a NIfTI file's stored values. `as_listed` joins a list of names even
/// in the order z1, z10, z2.
///
/// `to` is "npy", "raw", "npz", "safetensors" or "zarr"; by default it follows the target's
/// extension, or else the source. `order` is the result's, "C" or "F". `chunks`, `shards` and
/// `zarr_version` shape a Zarr store. `compress` is "zstd", "blosc", "gzip", "zstd:9" and so on, or
/// a bool. `overwrite` allows replacing a store, or a file that holds more than the result.
///
/// `memory` is the budget for all buffers, in bytes or as text such as "1.5GiB"; the default is
/// 256 MiB. `temp_dir` takes any temporary files. `progress` is called with the bytes written and
/// their total, or None while that is unknown. With `explain=True` nothing is written, and it returns
/// the plan as text.
///
/// `executor` is a `concurrent.futures.Executor` whose workers are to write a Zarr target, such as
/// `client.get_executor()` of dask.distributed. They must see the files at the same paths. `memory`
/// and `threads`, which is then 1 by default, are for each task.
///
/// Other Python threads run meanwhile. After an error or Ctrl-C a file or a store is as it was.
///
/// >>> np.save("pixels.npy", np.zeros((1080, 1920, 3), np.uint8))
/// >>> restride.convert("pixels.npy", "planes.npy", ("flip", -1), "h w c -> c h w", memory="4M")
/// (3, 1080, 1920)
#[pyfunction]
#[pyo3(signature = (
    source, target, *operations, order="C", to=None, memory=None, threads=None, temp_dir=None,
    array=None, unscaled=false, dtype=None, shape=None, offset=None, input_order=None,
    ignore_rest=false, each=None, chunks=None, shards=None, compress=None, zarr_version=None,
    overwrite=false, as_listed=false, executor=None, progress=None, explain=false,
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
    array: Option<String>,
    unscaled: bool,
    dtype: Option<&Bound<'py, PyAny>>,
    shape: Option<Integers>,
    offset: Option<&Bound<'py, PyAny>>,
    input_order: Option<&str>,
    ignore_rest: bool,
    each: Option<&Bound<'py, PyAny>>,
    chunks: Option<Integers>,
    shards: Option<Integers>,
    compress: Option<&Bound<'py, PyAny>>,
    zarr_version: Option<u8>,
    overwrite: bool,
    as_listed: bool,
    executor: Option<&Bound<'py, PyAny>>,
    progress: Option<Py<PyAny>>,
    explain: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let (py, raised) = (source.py(), Raised::default());
    // A plan depends on its threads, so they cannot be left to each worker's machine.
    let threads = threads.or(executor.map(|_| 1));
    let values = |sizes: &Option<Integers>| sizes.as_ref().map(|it| it.values().to_vec());
    // All that a worker needs, by the names in `_executor.KEYWORDS`.
    let of_source =
        (array.clone(), unscaled, dtype, values(&shape), offset, input_order, ignore_rest);
    let of_target = (order, values(&chunks), values(&shards), compress, zarr_version);
    let keywords = (of_source, of_target, (memory, threads));
    let operations = &match executor {
        Some(_) => function!(py, "_executor", "reusable")?.call1((operations,))?.cast_into()?,
        None => operations.clone(),
    };
    let calls = operations.iter().map(|entry| Call::read(&entry)).collect::<PyResult<Vec<_>>>()?;
    let mut it = between(source, target, &calls, &raised)?.order(arguments::order(NAME, order)?);
    it = raw_format(dtype, shape, offset, input_order)?.into_iter().fold(it, Conversion::raw);
    it = array.into_iter().fold(it, Conversion::array).unscaled(unscaled).overwrite(overwrite);
    it = it.ignore_rest(ignore_rest).as_listed(as_listed);
    it = each.map_or(Ok(Vec::new()), globs)?.into_iter().fold(it, Conversion::each);
    it =
        to.map(str::parse).transpose().map_err(exception)?.into_iter().fold(it, Conversion::format);
    it = chunks.iter().map(Integers::values).fold(it, Conversion::chunks);
    it = shards.iter().map(Integers::values).fold(it, Conversion::shards);
    it = compress.map(compression).transpose()?.into_iter().fold(it, Conversion::compress);
    it = zarr_version.into_iter().fold(it, Conversion::zarr_version);
    it = memory
        .map(|budget| bytes("memory", budget))
        .transpose()?
        .into_iter()
        .fold(it, Conversion::memory);
    it = arguments::threads(NAME, threads)?.into_iter().fold(it, Conversion::threads);
    it = temp_dir.map(path).transpose()?.into_iter().fold(it, Conversion::temp_dir);

    if explain {
        let text = py.detach(|| it.explain()).map_err(exception)?;
        return Ok(PyString::new(py, &text).into_any());
    }
    let mut submitter = None;
    if let Some(executor) = executor {
        // A worker calls this function too, with its ticket in place of the executor.
        if executor.is_instance(function!(py, "_executor", "Ticket")?)? {
            let ticket: &[u8] = executor.extract()?;
            let is_done = py.detach(|| it.run_ticket(ticket)).map_err(exception)?;
            return is_done.into_bound_py_any(py);
        }
        let call = (executor, source, target, operations, keywords);
        let object = function!(py, "_executor", "Submitter")?.call1(call)?;
        let capacity = object.getattr("capacity")?.extract()?;
        submitter = Some(Submitter { object: object.unbind(), capacity, raised: raised.clone() });
    }
    // Python handles a signal only when asked to.
    let report = |state: restride_file::Progress| {
        let went_well = raised.catch(|py| {
            progress
                .as_ref()
                .map(|report| report.call1(py, (state.done(), state.total())))
                .transpose()?;
            py.check_signals()
        });
        went_well.map_or(ControlFlow::Break(()), ControlFlow::Continue)
    };
    // A filter may make a warning an exception, which must find the target as it was.
    let tell = |warning: &str| {
        let went_well = raised.catch(|py| warn(py, &[warning.to_owned()]));
        went_well.map_or(ControlFlow::Break(()), ControlFlow::Continue)
    };
    let results =
        py.detach(|| it.run_each(submitter.as_ref().map(|it| it as &dyn Executor), tell, report));
    submitter.map(|it| it.object.call_method0(py, "cancel")).transpose()?;
    let results = results.map_err(|error| raised.take().unwrap_or_else(|| exception(error)))?;
    if each.is_none() && !results.is_of_several {
        return Ok(PyTuple::new(py, results.arrays[0].shape())?.into_any());
    }
    let shapes = PyDict::new(py);
    for result in &results.arrays {
        shapes.set_item(result.name(), PyTuple::new(py, result.shape())?)?;
    }
    Ok(shapes.into_any())
}

fn is_path(place: &Bound<'_, PyAny>) -> PyResult<bool> {
    let is_text = place.is_instance_of::<PyString>() || place.is_instance_of::<PyBytes>();
    Ok(is_text || place.hasattr("__fspath__")?)
}

/// The conversion from `source` to `target` through `calls`, the first of which may be a join.
fn between(
    source: &Bound<'_, PyAny>,
    target: &Bound<'_, PyAny>,
    calls: &[Call<'_>],
    raised: &Raised,
) -> PyResult<Conversion> {
    let is_list = source.is_instance_of::<PyList>() || source.is_instance_of::<PyTuple>();
    let sources: Vec<Bound<'_, PyAny>> =
        if is_list { source.extract()? } else { vec![source.clone()] };
    // An object takes the place of an empty path below.
    let named =
        |place: &Bound<'_, PyAny>| if is_path(place)? { path(place) } else { Ok(PathBuf::new()) };
    let paths = sources.iter().map(named).collect::<PyResult<Vec<_>>>()?;
    let join = calls.first().filter(|call| matches!(call.name, "stack" | "concatenate"));
    let axis = join.map_or(Ok(0), |call| arguments::integer(call.name, "the axis", &call.first))?;
    let mut conversion = match join.map(|call| call.name) {
        None if !is_list => Conversion::new(&paths[0], named(target)?),
        Some("concatenate") => Conversion::concatenate(paths, named(target)?, axis),
        _ => Conversion::stack(paths, named(target)?, axis),
    };
    for (number, source) in sources.iter().enumerate() {
        if !is_path(source)? {
            conversion = conversion.sliceable_source(number, Sliced::new(source, raised)?);
        }
    }
    if !is_path(target)? {
        let sliced = Sliced::new(target, raised)?;
        function!(target.py(), "_files", "check_target")?.call1((target,))?;
        let may_overlap =
            function!(target.py(), "_files", "may_overlap")?.call1((sources, target))?;
        conversion = conversion.sliceable_target(sliced, may_overlap.extract()?);
    }
    let steps = &calls[usize::from(join.is_some())..];
    steps.iter().try_fold(conversion, |conversion, call| Ok(conversion.then(call.step()?)))
}

fn globs(each: &Bound<'_, PyAny>) -> PyResult<Vec<String>> {
    if each.is_instance_of::<PyString>() { Ok(vec![each.extract()?]) } else { each.extract() }
}

fn compression(asked: &Bound<'_, PyAny>) -> PyResult<Compression> {
    let text = match asked.extract::<bool>() {
        Ok(true) => "default",
        Ok(false) => "none",
        Err(_) => asked.extract()?,
    };
    text.parse().map_err(exception)
}
