//! `info` and `show`.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use restride::Order;
use restride_file::{Description, Inspection, RawFormat};

use super::hints;
use super::values::{exception, path, raw_format, warn};
use crate::arguments::{self, Integers};

fn inspection(
    file: &Bound<'_, PyAny>,
    array: Option<String>,
    is_unscaled: bool,
    raw: Option<RawFormat>,
) -> PyResult<Inspection> {
    let inspection = array.into_iter().fold(Inspection::new(path(file)?), Inspection::array);
    Ok(raw.into_iter().fold(inspection, Inspection::raw).unscaled(is_unscaled))
}

/// Describe each array in a file or a Zarr store, or the one that `array` names.
///
/// It returns a list with a dict for each. That of an array which cannot be read has only its
/// "name" and the "error". The keywords are those of `convert`.
///
/// >>> np.savez("pair.npz", x=np.zeros((2, 3), "f4"), y=np.arange(5))
/// >>> [(array["name"], array["shape"]) for array in restride.info("pair.npz")]
/// [('x', (2, 3)), ('y', (5,))]
#[pyfunction]
#[pyo3(signature = (
    file, *, array=None, unscaled=false, dtype=None, shape=None, offset=None, input_order=None,
    ignore_rest=false,
))]
#[expect(clippy::too_many_arguments, reason = "they are Python's keywords")]
pub fn info<'py>(
    file: &Bound<'py, PyAny>,
    array: Option<String>,
    unscaled: bool,
    dtype: Option<&Bound<'py, PyAny>>,
    shape: Option<Integers>,
    offset: Option<&Bound<'py, PyAny>>,
    input_order: Option<&str>,
    ignore_rest: bool,
) -> PyResult<Vec<Bound<'py, PyDict>>> {
    let (py, raw) = (file.py(), raw_format(dtype, shape, offset, input_order)?);
    let inspection = inspection(file, array, unscaled, raw)?.ignore_rest(ignore_rest);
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
/// With `picture`, write them to that path as a PNG instead, and return None. They must then be a
/// plane, or one with 3 or 4 colours. The other keywords are those of `convert`.
///
/// >>> np.save("table.npy", np.arange(6).reshape(2, 3))
/// >>> restride.show("table.npy", np.s_[1, ::-1])
/// '[5 4 3]'
/// >>> restride.show("table.npy", picture="table.png")
#[pyfunction]
#[pyo3(signature = (
    file, key=None, *, picture=None,
    array=None, unscaled=false, dtype=None, shape=None, offset=None, input_order=None,
    ignore_rest=false,
))]
#[expect(clippy::too_many_arguments, reason = "they are Python's keywords")]
pub fn show<'py>(
    file: &Bound<'py, PyAny>,
    key: Option<&Bound<'py, PyAny>>,
    picture: Option<&Bound<'py, PyAny>>,
    array: Option<String>,
    unscaled: bool,
    dtype: Option<&Bound<'py, PyAny>>,
    shape: Option<Integers>,
    offset: Option<&Bound<'py, PyAny>>,
    input_order: Option<&str>,
    ignore_rest: bool,
) -> PyResult<Option<String>> {
    let inspection =
        inspection(file, array, unscaled, raw_format(dtype, shape, offset, input_order)?)?
            .ignore_rest(ignore_rest);
    let slices = key.map(arguments::subscript).transpose()?.unwrap_or_default();
    let picture = picture.map(path).transpose()?;
    let look = || match picture {
        Some(target) => inspection.picture(&slices, target).map(|()| None),
        None => inspection.show(&slices).map(Some),
    };
    file.py().detach(look).map_err(exception)
}
