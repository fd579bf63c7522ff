//! `convert`, between files and objects that can be sliced.

mod executor;
mod hints;
mod inspect;
mod opened;
mod operations;
mod places;
mod sliceable;
mod values;

use std::ops::ControlFlow;

use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple};
use restride_file::internal::Executor;
use restride_file::internal::FrontEnd;
use restride_file::{Compression, Conversion, PerAxis};

use crate::arguments::{self, Integers};
use crate::errors::ensure;
use crate::python::function;
use executor::Submitter;
pub use inspect::{info, show};
pub use opened::{FileArray, OpenFile};
use operations::Call;
use places::Places;
use sliceable::Raised;
use values::{NAME, by_axis, bytes, exception, path, raw_format, strings};

/// Rearrange an array of any size from one file into another, or into itself, in bounded memory.
///
/// `source` is a `.npy`, `.npz`, safetensors, netCDF, HDF5, NIfTI or raw file, or a Zarr store. It
/// may also be a dataset or a group of xarray, zarr-python, h5py or netCDF4, or any object with
/// `shape`, `dtype` and slicing. A list of sources stands for their stack. `target` is a file, a
/// store, or an array of the result's shape and dtype. It returns the shape of the result, or a dict
/// of shapes for a source of several arrays.
///
/// The operations apply from left to right. Each is a pattern, as `rearrange` takes, or a tuple:
/// ("slice", np.s_[...]), ("permute", axes), ("flip", axis), ("reshape", shape), ("tile", counts),
/// ("stretch", factors), ("rebin", shape), ("pad", widths, mode, constant), ("roll", shift, axis),
/// ("take", indices, axis) or ("astype", dtype, {"scale": ..., "bias": ..., "saturate": ...}). The
/// first may be ("stack", axis) or ("concatenate", axis), to say how a list is joined.
///
/// An axis may be the name of a dimension, and a value for each axis may be a dict, as in
/// ("slice", {"time": slice(0, 24)}). Coordinates follow the data. ("select", {"lat": slice(20, 80)}),
/// ("sort", "lat") and ("wrap", {"lon": -180}) go by their values. "unpack" turns packed numbers into
/// floats, with NaN for gaps. `dims` names the axes of a source that has no names for them.
///
/// `array` takes one array out of a source that has several. `keep` and `drop` choose the arrays of
/// the result, by a glob or a list of them. `rename` is a dict from old names to new ones. With
/// `each`, only the arrays that match are changed, and the others are carried over. ("each", globs)
/// does the same for the operations after it. A glob that starts with "!" leaves arrays out.
///
/// `dtype` and `shape`, in which one size may be -1, say that the source is raw, and `offset` and
/// `input_order` go with them. `ignore_rest` ignores what follows the items, such as more arrays in a
/// `.npy` file. `unscaled` keeps the stored numbers where they would be unpacked. `as_listed` joins
/// a list of names even in the order z1, z10, z2.
///
/// `to` is "npy", "raw", "npz", "safetensors", "checkpoint", "zarr" or "nifti"; by default it follows the target's
/// extension, or else the source. `order` is the result's, "C" or "F". `chunks`, `shards` and
/// `zarr_version` shape a Zarr store. `compress` is "zstd", "blosc", "gzip", "zstd:9" and so on, or
/// a bool. `overwrite` allows replacing a store, or a file that holds more than the result.
///
/// A checkpoint is a model's folder, or the index of its safetensors shards. It becomes a folder with
/// the same sharding and the other files. `max_shard_size`, such as "2GB", shards any source anew.
///
/// A target whose name ends in ".ome.zarr" is an image, and `pyramid` gives it coarser levels. For that
/// or NIfTI, `spacing` is a dict such as {"z": "2um"}. ("orient", "RAS") turns a scan.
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
    source, target, *operations, order=None, to=None, memory=None, threads=None, temp_dir=None,
    array=None, unscaled=false, dtype=None, shape=None, offset=None, input_order=None,
    ignore_rest=false, dims=None, each=None, keep=None, drop=None, rename=None, chunks=None,
    shards=None, max_shard_size=None, compress=None, zarr_version=None, spacing=None, pyramid=false, overwrite=false,
    as_listed=false, executor=None, progress=None, explain=false,
))]
#[expect(clippy::too_many_arguments, reason = "they are Python's keywords")]
pub fn convert<'py>(
    source: &Bound<'py, PyAny>,
    target: &Bound<'py, PyAny>,
    operations: &Bound<'py, PyTuple>,
    order: Option<&str>,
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
    dims: Option<&Bound<'py, PyAny>>,
    each: Option<&Bound<'py, PyAny>>,
    keep: Option<&Bound<'py, PyAny>>,
    drop: Option<&Bound<'py, PyAny>>,
    rename: Option<&Bound<'py, PyDict>>,
    chunks: Option<&Bound<'py, PyAny>>,
    shards: Option<&Bound<'py, PyAny>>,
    max_shard_size: Option<&Bound<'py, PyAny>>,
    compress: Option<&Bound<'py, PyAny>>,
    zarr_version: Option<u8>,
    spacing: Option<&Bound<'py, PyDict>>,
    pyramid: bool,
    overwrite: bool,
    as_listed: bool,
    executor: Option<&Bound<'py, PyAny>>,
    progress: Option<Py<PyAny>>,
    explain: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let (py, raised) = (source.py(), Raised::default());
    // A plan depends on its threads, so they cannot be left to each worker's machine.
    let threads = threads.or(executor.map(|_| 1));
    let operations = &match executor {
        Some(_) => function!(py, "_executor", "reusable")?.call1((operations,))?.cast_into()?,
        None => operations.clone(),
    };
    let (globs, dims) = (strings(each)?, strings(dims)?);
    let (kept, dropped) = (strings(keep)?, strings(drop)?);
    ensure!(keep.is_none() || !kept.is_empty(), PyValueError, "{NAME}: keep lists no array");
    let renames: Vec<(String, String)> =
        rename.map_or(Ok(Vec::new()), |it| it.items().extract())?;
    let chunks = chunks.map(|it| Cut::read("chunks", it)).transpose()?;
    let shards = shards.map(|it| Cut::read("shards", it)).transpose()?;
    // All that a worker needs, by the names in `_executor.KEYWORDS`.
    let sizes = shape.as_ref().map(|it| it.values().to_vec());
    let of_source = (array.clone(), unscaled, dtype, sizes, offset, input_order, ignore_rest);
    let of_arrays = (&globs, keep.map(|_| &kept), &dropped, rename, &dims);
    let cuts = [&chunks, &shards].map(|cut| cut.as_ref().map(|it| &it.given));
    let of_target = (order, cuts[0], cuts[1], compress, zarr_version, spacing, pyramid);
    let keywords = (of_source, of_arrays, of_target, (memory, threads));

    let calls = operations.iter().map(|entry| Call::read(&entry)).collect::<PyResult<Vec<_>>>()?;
    let places = Places::new(source, target)?;
    let (mut it, steps) = places.conversion(&calls)?;
    // The keyword is for the operations before any that starts a rule of its own.
    it = steps
        .iter()
        .try_fold(globs.iter().fold(it, Conversion::each), |it, call| call.add_to(it))?;
    let order = order.map(|order| arguments::order(NAME, order)).transpose()?;
    it = order.into_iter().fold(it, Conversion::order);
    it = raw_format(dtype, shape, offset, input_order)?.into_iter().fold(it, Conversion::raw);
    it = array.iter().fold(it, Conversion::array).unscaled(unscaled).overwrite(overwrite);
    it = it.ignore_rest(ignore_rest).as_listed(as_listed).dims(&dims);
    it = dropped.iter().fold(kept.iter().fold(it, Conversion::keep), Conversion::drop);
    it = renames.into_iter().fold(it, |it, (old, new)| it.rename(old, new));
    it =
        to.map(str::parse).transpose().map_err(exception)?.into_iter().fold(it, Conversion::format);
    it = chunks.iter().map(|cut| cut.sizes.clone()).fold(it, Conversion::chunks);
    it = shards.iter().map(|cut| cut.sizes.clone()).fold(it, Conversion::shards);
    let max_shard_size = max_shard_size.map(|it| bytes("max_shard_size", it)).transpose()?;
    it = max_shard_size.into_iter().fold(it, Conversion::max_shard_size);
    it = compress.map(compression).transpose()?.into_iter().fold(it, Conversion::compress);
    it = zarr_version.into_iter().fold(it, Conversion::zarr_version).pyramid(pyramid);
    for (name, step) in spacing.into_iter().flatten() {
        let text = step.str()?.to_string();
        let (step, unit) = restride_file::internal::parse::step(&text).map_err(exception)?;
        it = it.spacing(name.extract::<String>()?, step, unit);
    }
    it = memory
        .map(|budget| bytes("memory", budget))
        .transpose()?
        .into_iter()
        .fold(it, Conversion::memory);
    it = arguments::threads(NAME, threads)?.into_iter().fold(it, Conversion::threads);
    it = temp_dir.map(path).transpose()?.into_iter().fold(it, Conversion::temp_dir);
    let (it, objects) = places.attach(it, (array.as_deref(), unscaled, temp_dir), &raised)?;

    if explain {
        let text = py.detach(|| it.explain()).map_err(|error| raised.or(error))?;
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
    let results =
        py.detach(|| it.run_each(submitter.as_ref().map(|it| it as &dyn Executor), report));
    submitter.map(|it| it.object.call_method0(py, "cancel")).transpose()?;
    objects.target.map(|it| it.call_method1("finish", (results.is_ok(),))).transpose()?;
    let results = results.map_err(|error| raised.or(error))?;
    let has_globs = !globs.is_empty() || steps.iter().any(|call| call.name == "each");
    let is_of_several = results.is_of_several
        || objects.is_dataset && array.is_none() && results.arrays[0].name().is_some();
    if !has_globs && (objects.is_array || !is_of_several) {
        return Ok(PyTuple::new(py, results.arrays[0].shape())?.into_any());
    }
    let shapes = PyDict::new(py);
    for result in &results.arrays {
        shapes.set_item(result.name(), PyTuple::new(py, result.shape())?)?;
    }
    Ok(shapes.into_any())
}

/// The shape of chunks or of shards.
struct Cut<'py> {
    sizes: PerAxis<isize>,
    /// The same for a worker, since the argument may have been an iterator.
    given: Bound<'py, PyAny>,
}

impl<'py> Cut<'py> {
    fn read(noun: &str, given: &Bound<'py, PyAny>) -> PyResult<Self> {
        if let Some(named) = by_axis(noun, given, |it| arguments::integer(noun, "a size", it))? {
            return Ok(Self { sizes: PerAxis::Named(named), given: given.clone() });
        }
        let sizes = given.extract::<Integers>()?.values().to_vec();
        Ok(Self { given: (&sizes).into_bound_py_any(given.py())?, sizes: sizes.into() })
    }
}

fn compression(asked: &Bound<'_, PyAny>) -> PyResult<Compression> {
    let text = match asked.extract::<bool>() {
        Ok(true) => "default",
        Ok(false) => "none",
        Err(_) => asked.extract()?,
    };
    text.parse().map_err(exception)
}
