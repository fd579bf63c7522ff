//! The keywords of `convert`, and the method of a conversion that each stands for.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use restride_file::internal::parse;
use restride_file::{Compression, Conversion, PerAxis};

use super::values::{NAME, by_axis, bytes, exception, path, raw_format};
use crate::arguments::{self, Integers};
use crate::errors::ensure;

type Object<'py> = Bound<'py, PyAny>;

/// All that say what a conversion is. As a dict they go to an executor's workers, so none of them is
/// an iterator any more.
#[derive(IntoPyObjectRef)]
pub(super) struct Keywords<'py> {
    pub(super) array: Option<String>,
    pub(super) dims: Vec<String>,
    pub(super) unscaled: bool,
    pub(super) dtype: Option<Object<'py>>,
    pub(super) shape: Option<Vec<isize>>,
    pub(super) offset: Option<Object<'py>>,
    pub(super) input_order: Option<String>,
    pub(super) ignore_rest: bool,
    pub(super) as_listed: bool,

    pub(super) each: Option<Vec<String>>,
    pub(super) keep: Option<Vec<String>>,
    pub(super) drop: Vec<String>,
    pub(super) rename: Option<Bound<'py, PyDict>>,

    pub(super) to: Option<String>,
    pub(super) order: Option<String>,
    pub(super) chunks: Option<Object<'py>>,
    pub(super) shards: Option<Object<'py>>,
    pub(super) max_shard_size: Option<Object<'py>>,
    pub(super) compress: Option<Object<'py>>,
    pub(super) zarr_version: Option<u8>,
    pub(super) spacing: Option<Bound<'py, PyDict>>,
    pub(super) pyramid: bool,
    pub(super) overwrite: bool,

    pub(super) memory: Option<Object<'py>>,
    pub(super) threads: Option<isize>,
    pub(super) temp_dir: Option<Object<'py>>,
}

impl Keywords<'_> {
    /// Call it before adding the operations, since `each` is for those that come first.
    pub(super) fn add_to(&self, conversion: Conversion) -> PyResult<Conversion> {
        let conversion = self.how_to_read(conversion)?;
        let conversion = self.which_arrays(conversion)?;
        let conversion = self.how_to_write(conversion)?;
        self.how_to_run(conversion)
    }

    fn how_to_read(&self, mut conversion: Conversion) -> PyResult<Conversion> {
        let (dtype, offset) = (self.dtype.as_ref(), self.offset.as_ref());
        if let Some(raw) =
            raw_format(dtype, self.shape.as_deref(), offset, self.input_order.as_deref())?
        {
            conversion = conversion.raw(raw);
        }
        if let Some(name) = &self.array {
            conversion = conversion.array(name);
        }
        let conversion = conversion.dims(&self.dims).unscaled(self.unscaled);
        Ok(conversion.ignore_rest(self.ignore_rest).as_listed(self.as_listed))
    }

    fn which_arrays(&self, mut conversion: Conversion) -> PyResult<Conversion> {
        for (keyword, globs) in [("each", &self.each), ("keep", &self.keep)] {
            let is_empty = globs.as_ref().is_some_and(Vec::is_empty);
            ensure!(!is_empty, PyValueError, "{NAME}: {keyword} lists no array");
        }
        conversion = self.each.iter().flatten().fold(conversion, Conversion::each);
        conversion = self.keep.iter().flatten().fold(conversion, Conversion::keep);
        conversion = self.drop.iter().fold(conversion, Conversion::drop);
        for (old, new) in self.rename.iter().flatten() {
            conversion = conversion.rename(old.extract::<String>()?, new.extract::<String>()?);
        }
        Ok(conversion)
    }

    fn how_to_write(&self, mut conversion: Conversion) -> PyResult<Conversion> {
        if let Some(format) = &self.to {
            conversion = conversion.format(format.parse().map_err(exception)?);
        }
        if let Some(order) = &self.order {
            conversion = conversion.order(arguments::order(NAME, order)?);
        }
        if let Some(chunks) = &self.chunks {
            conversion = conversion.chunks(sizes("chunks", chunks)?);
        }
        if let Some(shards) = &self.shards {
            conversion = conversion.shards(sizes("shards", shards)?);
        }
        if let Some(size) = &self.max_shard_size {
            conversion = conversion.max_shard_size(bytes("max_shard_size", size)?);
        }
        if let Some(asked) = &self.compress {
            conversion = conversion.compress(compression(asked)?);
        }
        if let Some(version) = self.zarr_version {
            conversion = conversion.zarr_version(version);
        }
        let spacings = self.spacing.as_ref().map(|it| it.copy()).transpose()?;
        for (name, step) in spacings.into_iter().flatten() {
            let text = step.str()?.to_string();
            let (step, unit) = parse::step(&text).map_err(exception)?;
            conversion = conversion.spacing(name.extract::<String>()?, step, unit);
        }
        Ok(conversion.pyramid(self.pyramid).overwrite(self.overwrite))
    }

    fn how_to_run(&self, mut conversion: Conversion) -> PyResult<Conversion> {
        if let Some(budget) = &self.memory {
            conversion = conversion.memory(bytes("memory", budget)?);
        }
        if let Some(count) = arguments::threads(NAME, self.threads)? {
            conversion = conversion.threads(count);
        }
        if let Some(folder) = &self.temp_dir {
            conversion = conversion.temp_dir(path(folder)?);
        }
        Ok(conversion)
    }
}

/// The sizes of chunks or of shards, as a dict or a tuple.
pub(super) fn listed<'py>(sizes: Object<'py>) -> PyResult<Object<'py>> {
    match sizes.is_instance_of::<PyDict>() {
        true => Ok(sizes),
        false => Ok(PyTuple::new(sizes.py(), sizes.extract::<Integers>()?.values())?.into_any()),
    }
}

fn sizes(noun: &str, given: &Object<'_>) -> PyResult<PerAxis<isize>> {
    Ok(match by_axis(noun, given, |it| arguments::integer(noun, "a size", it))? {
        Some(named) => PerAxis::Named(named),
        None => given.extract::<Integers>()?.values().into(),
    })
}

fn compression(asked: &Object<'_>) -> PyResult<Compression> {
    let text = match asked.extract::<bool>() {
        Ok(true) => "default",
        Ok(false) => "none",
        Err(_) => asked.extract()?,
    };
    text.parse().map_err(exception)
}
