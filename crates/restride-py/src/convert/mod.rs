//! `convert`, and the other functions on files.
//!
//! | Module | Job |
//! |---|---|
//! | `keywords`, `operations`, `places` | Each gives one kind of argument to a `Conversion` of the file crate |
//! | `sliceable`, `opened` | Sources that are no paths: objects of other libraries, and our own lazy arrays |
//! | `executor` | Hands the work to other processes |
//! | `inspect` | `info` and `show` |
//! | `values`, `hints` | The arguments and the errors that all of them share |

mod executor;
mod hints;
mod inspect;
mod keywords;
mod opened;
mod operations;
mod places;
mod sliceable;
mod values;

use std::ops::ControlFlow;

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use restride_file::internal::{Executor, FrontEnd, Outcome};
use restride_file::{Conversion, Progress};

use crate::arguments::Integers;
use crate::python::function;
use executor::{Submitter, ticket_in};
pub use inspect::{info, show};
use keywords::{Keywords, listed};
pub use opened::{FileArray, OpenFile};
use operations::Operations;
use places::Places;
use sliceable::Raised;
use values::strings;

/// Rearrange an array of any size from one file into another, or into itself, in bounded memory.
///
/// `source` is a `.npy`, `.npz`, safetensors, netCDF, HDF5, TIFF, NIfTI or raw file, a Zarr store or
/// a checkpoint. It may also be a dataset or a group of xarray, zarr-python, h5py or netCDF4, any
/// object with `shape`, `dtype` and slicing, a `Lazy`, a `Dataset` from `open`, or a dict of arrays.
/// A list of sources stands for their stack. `target` is a file, a store, or an array of the
/// result's shape and dtype. It returns the shape of the result, or a dict of shapes for a source of
/// several arrays.
///
/// The operations apply from left to right. Each is a pattern, as `rearrange` takes, or a tuple with
/// the name of a method of `Lazy`, its arguments, and perhaps a dict of its keywords: ("flip", 0),
/// ("pad", 2, "edge") or ("astype", "f4", {"scale": 0.5}). ("slice", np.s_[...]) is a subscript. The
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
    order: Option<String>,
    to: Option<String>,
    memory: Option<Bound<'py, PyAny>>,
    threads: Option<isize>,
    temp_dir: Option<Bound<'py, PyAny>>,
    array: Option<String>,
    unscaled: bool,
    dtype: Option<Bound<'py, PyAny>>,
    shape: Option<Integers>,
    offset: Option<Bound<'py, PyAny>>,
    input_order: Option<String>,
    ignore_rest: bool,
    dims: Option<&Bound<'py, PyAny>>,
    each: Option<&Bound<'py, PyAny>>,
    keep: Option<&Bound<'py, PyAny>>,
    drop: Option<&Bound<'py, PyAny>>,
    rename: Option<Bound<'py, PyDict>>,
    chunks: Option<Bound<'py, PyAny>>,
    shards: Option<Bound<'py, PyAny>>,
    max_shard_size: Option<Bound<'py, PyAny>>,
    compress: Option<Bound<'py, PyAny>>,
    zarr_version: Option<u8>,
    spacing: Option<Bound<'py, PyDict>>,
    pyramid: bool,
    overwrite: bool,
    as_listed: bool,
    executor: Option<&Bound<'py, PyAny>>,
    progress: Option<Py<PyAny>>,
    explain: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let keywords = Keywords {
        array,
        dims: strings(dims)?,
        unscaled,
        dtype,
        shape: shape.map(|it| it.values().to_vec()),
        offset,
        input_order,
        ignore_rest,
        as_listed,
        each: each.map(|it| strings(Some(it))).transpose()?,
        keep: keep.map(|it| strings(Some(it))).transpose()?,
        drop: strings(drop)?,
        rename,
        to,
        order,
        chunks: chunks.map(listed).transpose()?,
        shards: shards.map(listed).transpose()?,
        max_shard_size,
        compress,
        zarr_version,
        spacing,
        pyramid,
        overwrite,
        memory,
        // A plan depends on its threads, so they cannot be left to each worker's machine.
        threads: threads.or(executor.map(|_| 1)),
        temp_dir,
    };
    let (py, raised) = (source.py(), &Raised::default());
    let operations = function!(py, "_executor", "reusable")?.call1((operations,))?;
    let steps = Operations::read(&operations, raised)?;
    let places = Places::new(source, target)?;
    let conversion = steps.add_to(keywords.add_to(places.conversion(steps.join.as_ref())?)?);
    let (conversion, objects) = places.attach(conversion, &keywords, raised)?;

    if explain {
        let text = py.detach(|| conversion.explain());
        return text.map_err(|error| raised.or(error))?.into_bound_py_any(py);
    }
    // A worker calls this function too, with its ticket in place of the executor.
    if let Some(ticket) = executor.map(ticket_in).transpose()?.flatten() {
        let is_done = py.detach(|| conversion.run_ticket(ticket));
        return is_done.map_err(|error| raised.or(error))?.into_bound_py_any(py);
    }
    let call = (source, target, &operations, &keywords);
    let submitter = executor.map(|it| Submitter::new(it, call, raised)).transpose()?;
    let outcome = py.detach(|| run(&conversion, submitter.as_ref(), progress.as_ref(), raised));
    submitter.map(|it| it.cancel(py)).transpose()?;
    objects.target.map(|it| it.call_method1("finish", (outcome.is_ok(),))).transpose()?;
    let outcome = outcome.map_err(|error| raised.or(error))?;

    let has_globs = keywords.each.is_some() || steps.has_globs();
    let is_dataset = objects.is_dataset && keywords.array.is_none();
    let is_of_several = outcome.is_of_several || is_dataset && outcome.arrays[0].name().is_some();
    shapes(py, &outcome, has_globs || is_of_several && !objects.is_array)
}

fn run(
    conversion: &Conversion,
    submitter: Option<&Submitter>,
    progress: Option<&Py<PyAny>>,
    raised: &Raised,
) -> restride_file::Result<Outcome> {
    let report = |state: Progress| {
        let tell = |py: Python<'_>| {
            progress.map(|it| it.call1(py, (state.done(), state.total()))).transpose().map(drop)
        };
        raised.catch(tell).map_or(ControlFlow::Break(()), |()| raised.check_signals())
    };
    conversion.run_each(submitter.map(|it| it as &dyn Executor), report)
}

/// The shape of the result, or a dict of them `by_name`.
fn shapes<'py>(py: Python<'py>, outcome: &Outcome, by_name: bool) -> PyResult<Bound<'py, PyAny>> {
    if !by_name {
        return Ok(PyTuple::new(py, outcome.arrays[0].shape())?.into_any());
    }
    let shapes = PyDict::new(py);
    for array in &outcome.arrays {
        shapes.set_item(array.name(), PyTuple::new(py, array.shape())?)?;
    }
    Ok(shapes.into_any())
}
