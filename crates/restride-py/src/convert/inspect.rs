//! `info` and `show`.

use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict, PyTuple};
use restride::Order;
use restride_file::{Description, Inspection, RawFormat};

use super::hints;
use super::values::{self, exception, path, raw_format, strings, warn};
use crate::arguments::Integers;

fn inspection(
    file: &Bound<'_, PyAny>,
    (array, dims): (Option<String>, Option<&Bound<'_, PyAny>>),
    is_unscaled: bool,
    raw: Option<RawFormat>,
) -> PyResult<Inspection> {
    let inspection = array.into_iter().fold(Inspection::new(path(file)?), Inspection::array);
    Ok(raw.into_iter().fold(inspection, Inspection::raw).unscaled(is_unscaled).dims(strings(dims)?))
}

/// Describe each array in a file or a Zarr store, or the one that `array` names.
///
/// It returns a list with a dict for each. That of an array which cannot be read has only its
/// "name" and the "error". Entries that do not apply, such as "dims" or "spacing", are None. The
/// keywords are those of `convert`.
///
/// >>> np.savez("pair.npz", x=np.zeros((2, 3), "f4"), y=np.arange(5))
/// >>> [(array["name"], array["shape"]) for array in restride.info("pair.npz")]
/// [('x', (2, 3)), ('y', (5,))]
#[pyfunction]
#[pyo3(signature = (
    file, *, array=None, dims=None, unscaled=false, dtype=None, shape=None, offset=None,
    input_order=None, ignore_rest=false,
))]
#[expect(clippy::too_many_arguments, reason = "they are Python's keywords")]
pub fn info<'py>(
    file: &Bound<'py, PyAny>,
    array: Option<String>,
    dims: Option<&Bound<'py, PyAny>>,
    unscaled: bool,
    dtype: Option<&Bound<'py, PyAny>>,
    shape: Option<Integers>,
    offset: Option<&Bound<'py, PyAny>>,
    input_order: Option<&str>,
    ignore_rest: bool,
) -> PyResult<Vec<Bound<'py, PyDict>>> {
    let (py, raw) =
        (file.py(), raw_format(dtype, shape.as_ref().map(Integers::values), offset, input_order)?);
    let inspection = inspection(file, (array, dims), unscaled, raw)?.ignore_rest(ignore_rest);
    let entry = |(name, array): (Option<String>, restride_file::Result<Description>)| {
        let entry = PyDict::new(py);
        entry.set_item("name", name)?;
        match array {
            Ok(array) => describe(&array, &entry),
            Err(error) => entry.set_item("error", hints::message(&error)),
        }
        .map(|()| entry)
    };
    py.detach(|| inspection.arrays()).map_err(exception)?.into_iter().map(entry).collect()
}

fn describe(array: &Description, entry: &Bound<'_, PyDict>) -> PyResult<()> {
    let tuple = |sizes: Option<&[usize]>| sizes.map(|it| PyTuple::new(entry.py(), it)).transpose();
    entry.set_item("format", array.format().to_string())?;
    entry.set_item("shape", tuple(Some(array.shape()))?)?;
    let (py, names, markers) = (entry.py(), array.dims(), array.gap_markers());
    entry.set_item("dims", (!names.is_empty()).then(|| PyTuple::new(py, names)).transpose()?)?;
    entry.set_item("range", array.range())?;
    let coordinate = |it: &Description| {
        let found = PyDict::new(py);
        found.set_item("name", it.name())?;
        found.set_item("range", it.range())?;
        found.set_item("units", it.units()).map(|()| found)
    };
    let coordinates = array.coordinates().iter().map(coordinate).collect::<PyResult<Vec<_>>>()?;
    entry.set_item("coords", Some(coordinates).filter(|it| !it.is_empty()))?;
    let spacing =
        array.spacing().map(|(name, step, unit)| (name, (step, unit))).into_py_dict(py)?;
    entry.set_item("spacing", Some(spacing).filter(|it| !it.is_empty()))?;
    entry.set_item("orientation", array.orientation())?;
    entry.set_item("units", array.units())?;
    entry.set_item("scale_factor", array.packing().map(|it| it.0))?;
    entry.set_item("add_offset", array.packing().map(|it| it.1))?;
    entry.set_item("gap_markers", Some(markers).filter(|it| !it.is_empty()))?;
    entry.set_item("dtype", array.item_type().to_string())?;
    entry.set_item("order", if array.order() == Order::C { "C" } else { "F" })?;
    entry.set_item("chunks", tuple(array.chunks())?)?;
    entry.set_item("shards", tuple(array.shards())?)?;
    entry.set_item("codecs", array.codecs())?;
    entry.set_item("data_bytes", array.data_bytes())?;
    entry.set_item("stored_bytes", array.stored_bytes())?;
    warn(entry.py(), array.warnings())
}

/// Return the values that `key` selects from a file, as text that is abridged as NumPy's is.
///
/// `key` is a subscript, or a dict such as {"time": 0}. With `picture`, write the values to that
/// path as a PNG instead, and return None. They must then be a plane, or one with 3 or 4 colours.
/// The other keywords are those of `convert`.
///
/// >>> np.save("table.npy", np.arange(6).reshape(2, 3))
/// >>> restride.show("table.npy", np.s_[1, ::-1])
/// '[5 4 3]'
/// >>> restride.show("table.npy", picture="table.png")
#[pyfunction]
#[pyo3(signature = (
    file, key=None, *, picture=None,
    array=None, dims=None, unscaled=false, dtype=None, shape=None, offset=None, input_order=None,
    ignore_rest=false,
))]
#[expect(clippy::too_many_arguments, reason = "they are Python's keywords")]
pub fn show<'py>(
    file: &Bound<'py, PyAny>,
    key: Option<&Bound<'py, PyAny>>,
    picture: Option<&Bound<'py, PyAny>>,
    array: Option<String>,
    dims: Option<&Bound<'py, PyAny>>,
    unscaled: bool,
    dtype: Option<&Bound<'py, PyAny>>,
    shape: Option<Integers>,
    offset: Option<&Bound<'py, PyAny>>,
    input_order: Option<&str>,
    ignore_rest: bool,
) -> PyResult<Option<String>> {
    let inspection = inspection(
        file,
        (array, dims),
        unscaled,
        raw_format(dtype, shape.as_ref().map(Integers::values), offset, input_order)?,
    )?
    .ignore_rest(ignore_rest);
    let slices = key.map_or(Ok(Vec::new().into()), values::key)?;
    let picture = picture.map(path).transpose()?;
    let look = || match picture {
        Some(target) => inspection.picture(slices, target).map(|()| None),
        None => inspection.show(slices).map(Some),
    };
    file.py().detach(look).map_err(exception)
}
