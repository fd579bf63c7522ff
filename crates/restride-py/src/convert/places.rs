//! The sources and the target of `convert`, each a path or an object.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList, PyString, PyTuple};
use restride_file::internal::FrontEnd;
use restride_file::{Conversion, Dataset, Format};
use std::collections::HashSet;

use super::keywords::Keywords;
use super::opened::{OpenFile, Translator};
use super::operations::Join;
use super::sliceable::{Raised, Sliced, collection};
use super::values::{NAME, exception, path};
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

    /// The conversion between them. A list is stacked, unless another `join` is asked for.
    pub(super) fn conversion(&self, join: Option<&Join>) -> PyResult<Conversion> {
        // An object takes the place of an empty path later.
        let named = |place: &Bound<'_, PyAny>| match is_path(place)? {
            true => path(place),
            false => Ok(PathBuf::new()),
        };
        let paths = self.sources.iter().map(named).collect::<PyResult<Vec<_>>>()?;
        let target = named(&self.target)?;
        Ok(match join {
            None if !self.is_list => Conversion::new(&paths[0], target),
            None => Conversion::stack(paths, target, 0),
            Some(Join::Stack(axis)) => Conversion::stack(paths, target, axis.clone()),
            Some(Join::Concatenate(axis)) => Conversion::concatenate(paths, target, axis.clone()),
        })
    }

    /// Puts the objects into a `conversion` that has all its options.
    pub(super) fn attach(
        &self,
        conversion: Conversion,
        keywords: &Keywords<'py>,
        raised: &Raised,
    ) -> PyResult<(Conversion, Objects<'py>)> {
        let (py, Self { sources, target, .. }) = (self.target.py(), self);
        if is_path(target)? {
            let objects = function!(py, "_convert.mappings", "objects_in")?.call1((sources,))?;
            let may_replace = function!(py, "_convert.overlap", "may_replace")?;
            let conversion =
                conversion.may_replace_object(may_replace.call1((objects, target))?.extract()?);
            return self.attach_sources(conversion, keywords, raised);
        }
        let asked = (target, keywords.unscaled, &keywords.temp_dir);
        let made = function!(py, "_convert.targets", "Target")?.call1(asked)?;
        let may_overlap =
            function!(py, "_convert.overlap", "may_overlap")?.call1((sources, target))?;
        let conversion =
            conversion.sliceable_target(Sliced::target(&made, raised)?, may_overlap.extract()?);
        let (conversion, objects) = self.attach_sources(conversion, keywords, raised)?;
        Ok((conversion, Objects { target: Some(made), ..objects }))
    }

    fn attach_sources(
        &self,
        mut conversion: Conversion,
        keywords: &Keywords<'py>,
        raised: &Raised,
    ) -> PyResult<(Conversion, Objects<'py>)> {
        let (py, mut objects) = (self.target.py(), Objects::default());
        if self.sources.iter().all(|it| is_path(it).is_ok_and(|it| it)) {
            return Ok((conversion, objects));
        }
        let is_zarr = conversion.target_format().map_err(exception)?.map(|it| it == Format::Zarr);
        let (keeps_attributes, budget) = (is_zarr != Some(false), conversion.budget());
        let translator = Translator {
            name: NAME,
            keeps_attributes,
            is_unscaled: keywords.unscaled,
            budget,
            raised,
        };
        // The objects of other libraries are described together. A path stands in for our own.
        let (mut others, mut numbers) = (self.sources.clone(), Vec::new());
        for (number, source) in self.sources.iter().enumerate() {
            if is_path(source)? {
                continue;
            } else if let Some(arrays) = mapping(source, &translator)? {
                conversion = conversion.dataset_source(number, arrays);
                objects.is_dataset |= number == 0;
            } else if function!(py, "_files", "is_lazy_of_files")?.call1((source,))?.is_truthy()? {
                conversion = conversion.lazy_source(number, translator.any(source)?);
                objects.is_array |= number == 0;
            } else {
                numbers.push(number);
                continue;
            }
            others[number] = PyString::new(py, "").into_any();
        }
        if numbers.is_empty() {
            return Ok((conversion, objects));
        }
        let asked = (others, &keywords.array, is_zarr, keywords.unscaled, budget);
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

/// The arrays of `source`, if it is a `Dataset` or a dict.
fn mapping(source: &Bound<'_, PyAny>, translator: &Translator<'_>) -> PyResult<Option<Dataset>> {
    type Arrays<'py> = Vec<(String, Option<Bound<'py, PyAny>>)>;
    let contents = function!(source.py(), "_convert.mappings", "contents")?.call1((source,))?;
    let contents: Option<(Option<Bound<'_, OpenFile>>, Arrays<'_>, Option<String>)> =
        contents.extract()?;
    let Some((file, arrays, attributes)) = contents else { return Ok(None) };
    let opened = file.as_ref().map(|it| &it.get().0);
    let mut dataset = opened.cloned().unwrap_or_default();
    let kept = HashSet::<&str>::from_iter(arrays.iter().map(|it| &*it.0));
    for name in opened.into_iter().flat_map(Dataset::names).filter(|it| !kept.contains(it)) {
        dataset.remove(name);
    }
    for (name, array) in &arrays {
        if let Some(array) = array {
            dataset.insert(name, translator.any(array)?);
        }
    }
    attributes.map(|text| dataset.set_attributes(text)).transpose().map_err(exception)?;
    Ok(Some(dataset))
}
