//! The sources and the target of `convert`, each a path or an object.

use std::path::PathBuf;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList, PyString, PyTuple};
use restride_file::internal::{Collection, FrontEnd, Member};
use restride_file::{Axis, Conversion, Format};

use super::operations::Call;
use super::sliceable::{Raised, Sliced};
use super::values::{axis, exception, path};
use crate::python::function;

pub(super) struct Places<'py> {
    sources: Vec<Bound<'py, PyAny>>,
    is_list: bool,
    target: Bound<'py, PyAny>,
}

/// What there is to know of the objects among the places.
#[derive(Default)]
pub(super) struct Objects<'py> {
    /// Whether the first source is an array, whatever coordinates come with it.
    pub(super) is_array: bool,
    /// Whether the first source is an object with named arrays.
    pub(super) is_dataset: bool,
    /// A `_convert.targets.Target`.
    pub(super) target: Option<Bound<'py, PyAny>>,
}

fn is_path(place: &Bound<'_, PyAny>) -> PyResult<bool> {
    let is_text = place.is_instance_of::<PyString>() || place.is_instance_of::<PyBytes>();
    Ok(is_text || place.get_type().hasattr("__fspath__")?)
}

impl<'py> Places<'py> {
    pub(super) fn new(source: &Bound<'py, PyAny>, target: &Bound<'py, PyAny>) -> PyResult<Self> {
        let is_list = source.is_instance_of::<PyList>() || source.is_instance_of::<PyTuple>();
        let sources = if is_list { source.extract()? } else { vec![source.clone()] };
        Ok(Self { sources, is_list, target: target.clone() })
    }

    /// The conversion between them, and the `calls` that are left once it has taken any join.
    pub(super) fn conversion<'a>(
        &self,
        calls: &'a [Call<'py>],
    ) -> PyResult<(Conversion, &'a [Call<'py>])> {
        // An object takes the place of an empty path later.
        let named = |place: &Bound<'_, PyAny>| match is_path(place)? {
            true => path(place),
            false => Ok(PathBuf::new()),
        };
        let paths = self.sources.iter().map(named).collect::<PyResult<Vec<_>>>()?;
        let target = named(&self.target)?;
        let join = calls.first().filter(|call| matches!(call.name, "stack" | "concatenate"));
        let axis = join.map_or(Ok(Axis::Number(0)), |call| axis(call.name, &call.first))?;
        let conversion = match join.map(|call| call.name) {
            None if !self.is_list => Conversion::new(&paths[0], target),
            Some("concatenate") => Conversion::concatenate(paths, target, axis),
            _ => Conversion::stack(paths, target, axis),
        };
        Ok((conversion, &calls[usize::from(join.is_some())..]))
    }

    /// Puts the objects into a `conversion` that has all its options.
    pub(super) fn attach(
        &self,
        mut conversion: Conversion,
        (array, is_unscaled, temp_dir): (Option<&str>, bool, Option<&Bound<'py, PyAny>>),
        raised: &Raised,
    ) -> PyResult<(Conversion, Objects<'py>)> {
        let (py, mut objects) = (self.target.py(), Objects::default());
        if !is_path(&self.target)? {
            let (target, sources) = (&self.target, &self.sources);
            let made = function!(py, "_convert.targets", "Target")?.call1((
                target,
                is_unscaled,
                temp_dir,
            ))?;
            let may_overlap =
                function!(py, "_convert.overlap", "may_overlap")?.call1((sources, target))?;
            conversion =
                conversion.sliceable_target(Sliced::target(&made, raised)?, may_overlap.extract()?);
            objects.target = Some(made);
        } else {
            let may_replace = function!(py, "_convert.overlap", "may_replace")?;
            let may_replace = may_replace.call1((&self.sources, &self.target))?.extract()?;
            conversion = conversion.may_replace_object(may_replace);
        }
        let mut numbers = Vec::new();
        for (number, source) in self.sources.iter().enumerate() {
            numbers.extend((!is_path(source)?).then_some(number));
        }
        if numbers.is_empty() {
            return Ok((conversion, objects));
        }
        let is_zarr = conversion.target_format().map_err(exception)?.map(|it| it == Format::Zarr);
        let asked = (&self.sources, array, is_zarr, is_unscaled, conversion.budget());
        let described = function!(py, "_convert.sources", "describe_all")?.call1(asked)?;
        for number in numbers {
            let contents = described.get_item(number)?;
            if number == 0 {
                objects.is_array = contents.getattr("is_array")?.extract()?;
                objects.is_dataset = !objects.is_array;
            }
            conversion = conversion.object_source(number, collection(&contents, raised)?);
        }
        Ok((conversion, objects))
    }
}

/// From a `_convert.model.Contents`.
fn collection(contents: &Bound<'_, PyAny>, raised: &Raised) -> PyResult<Collection> {
    let py = contents.py();
    let is_one_array: bool = contents.getattr("is_taken_out")?.extract()?;
    let mut arrays = Vec::<(String, Member)>::new();
    for entry in contents.getattr("arrays")?.call_method0("items")?.try_iter()? {
        let (name, array): (String, Bound<'_, PyAny>) = entry?.extract()?;
        let is_needed = is_one_array && arrays.is_empty();
        let member = match array.extract::<String>() {
            Ok(cause) => Err(cause),
            Err(_) => match Sliced::source(&array, raised) {
                Ok(sliced) => Ok(sliced as _),
                // An array of a type that we lack can still be dropped.
                Err(error) if error.is_instance_of::<PyTypeError>(py) && !is_needed => {
                    Err(error.value(py).to_string().trim_start_matches("convert: ").to_owned())
                }
                Err(error) => return Err(error),
            },
        };
        arrays.push((name, member));
    }
    Ok(Collection {
        arrays,
        groups: contents.getattr("groups")?.extract()?,
        is_one_array,
        zarr_version: contents.getattr("zarr_version")?.extract()?,
        is_consolidated: contents.getattr("is_consolidated")?.extract()?,
    })
}
