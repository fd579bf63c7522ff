//! The operations of `convert`, which are given as tuples.

use numpy::{PyArrayDyn, PyArrayMethods, PyUntypedArrayMethods};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyEllipsis, PyList, PyString, PyTuple};
use restride::{Astype, Factor, Number, Operation};
use restride_file::{Axis, Conversion, PerAxis, Selection, Step};

use super::values::{NAME, axis, by_axis, item_type, key, strings};
use crate::arguments::{self, Integers};
use crate::array::to_dense;
use crate::errors::{During, ensure};
use crate::pattern::{self, Pattern};
use crate::python::function;

/// Each operation and its parameters, of which only the first is required.
const PARAMETERS: [(&str, &[&str]); 20] = [
    ("slice", &["key"]),
    ("permute", &["axes"]),
    ("flip", &["axis"]),
    ("reshape", &["shape"]),
    ("tile", &["reps"]),
    ("stretch", &["factors"]),
    ("rebin", &["shape"]),
    ("pattern", &["pattern"]),
    ("astype", &["dtype", "scale", "bias", "saturate", "axis"]),
    ("pad", &["pad_width", "mode", "constant_values"]),
    ("roll", &["shift", "axis"]),
    ("take", &["indices", "axis"]),
    ("select", &["values"]),
    ("sort", &["axis"]),
    ("wrap", &["starts"]),
    ("orient", &["letters"]),
    ("unpack", &[]),
    ("each", &["globs"]),
    ("stack", &["axis"]),
    ("concatenate", &["axis"]),
];

/// An operation's name, with an argument or `None` for each of its parameters.
pub(super) struct Call<'py> {
    pub(super) name: &'static str,
    pub(super) first: Bound<'py, PyAny>,
    others: Vec<Option<Bound<'py, PyAny>>>,
}

impl<'py> Call<'py> {
    /// A pattern, or a name, its arguments in order, and perhaps a dict of more by name.
    pub(super) fn read(entry: &Bound<'py, PyAny>) -> PyResult<Self> {
        if entry.is_instance_of::<PyString>() || entry.is_instance_of::<Pattern>() {
            let is_word = entry.extract::<&str>().is_ok_and(|text| text == "unpack");
            let name = if is_word { "unpack" } else { "pattern" };
            return Ok(Self { name, first: entry.clone(), others: Vec::new() });
        }
        let is_sequence = entry.is_instance_of::<PyTuple>() || entry.is_instance_of::<PyList>();
        ensure!(
            is_sequence && entry.len()? >= 1 && entry.get_item(0)?.is_instance_of::<PyString>(),
            PyTypeError,
            "{NAME}: an operation is a pattern, or a pair such as ('permute', (2, 0, 1)), not {}",
            entry.repr()?
        );
        let mut given: Vec<Bound<'py, PyAny>> = entry.extract()?;
        let asked: String = given.remove(0).extract()?;
        let Some(&(name, parameters)) = PARAMETERS.iter().find(|known| known.0 == asked) else {
            let known = PARAMETERS.map(|known| known.0).join(", ");
            return Err(PyValueError::new_err(format!(
                "{NAME}: an operation is one of {known}, not {asked:?}"
            )));
        };
        if parameters.is_empty() {
            ensure!(given.is_empty(), PyTypeError, "{NAME}: {name} takes no argument");
            return Ok(Self { name, first: entry.clone(), others: Vec::new() });
        }
        let misfit =
            || PyTypeError::new_err(format!("{NAME}: {name} takes {}", parameters.join(", ")));
        let first = (!given.is_empty()).then(|| given.remove(0)).ok_or_else(misfit)?;
        let keywords = given.pop_if(|last| last.is_instance_of::<PyDict>());
        (given.len() < parameters.len()).then_some(()).ok_or_else(misfit)?;
        let mut others: Vec<_> = given.into_iter().map(Some).collect();
        others.resize(parameters.len() - 1, None);
        for (key, value) in keywords.iter().flat_map(|it| it.cast::<PyDict>()).flatten() {
            let key: String = key.extract()?;
            let place = parameters[1..].iter().position(|&known| known == key);
            let place = place.filter(|&place| others[place].is_none()).ok_or_else(misfit)?;
            others[place] = Some(value);
        }
        others.iter_mut().for_each(|other| drop(other.take_if(|value| value.is_none())));
        Ok(Self { name, first, others })
    }

    /// Adds it to a conversion, unless it is a join.
    pub(super) fn add_to(&self, conversion: Conversion) -> PyResult<Conversion> {
        if self.name != "each" {
            return Ok(self.steps()?.into_iter().fold(conversion, Conversion::then));
        }
        let globs = strings(Some(&self.first))?;
        ensure!(!globs.is_empty(), PyValueError, "each: the list of globs is empty");
        Ok(globs.into_iter().fold(conversion, Conversion::each))
    }

    fn steps(&self) -> PyResult<Vec<Step>> {
        let Self { name, first, .. } = self;
        let misfit = |example: &str| {
            PyTypeError::new_err(format!("{name}: write a dict, as in ('{name}', {example})"))
        };
        Ok(match *name {
            "flip" => self.axes(first)?.into_iter().map(Step::Flip).collect(),
            "sort" => self.axes(first)?.into_iter().map(Step::Sort).collect(),
            "select" => {
                let all = by_axis(name, first, selection)?;
                let all = all.ok_or_else(|| misfit("{'lat': slice(20, 80)}"))?;
                all.into_iter().map(|(axis, it)| Step::Select(axis, it)).collect()
            }
            "wrap" => {
                let all = by_axis(name, first, |start| start.extract())?;
                let all = all.ok_or_else(|| misfit("{'lon': -180}"))?;
                all.into_iter().map(|(axis, start)| Step::Wrap(axis, start)).collect()
            }
            _ => vec![self.step()?],
        })
    }

    /// One axis, or a list in which `...` may stand for the others.
    fn axes(&self, given: &Bound<'_, PyAny>) -> PyResult<Vec<Axis>> {
        let one = |entry: &Bound<'_, PyAny>| match entry.is_exact_instance_of::<PyEllipsis>() {
            true => Ok("...".into()),
            false => axis(self.name, entry),
        };
        match given.try_iter() {
            Ok(all) if !given.is_instance_of::<PyString>() => all.map(|it| one(&it?)).collect(),
            _ => Ok(vec![one(given)?]),
        }
    }

    /// A `noun` for each axis, or a dict of them. A lone one is for all axes if `is_for_all`.
    fn sizes(&self, noun: &str, is_for_all: bool) -> PyResult<PerAxis<usize>> {
        let Self { name, first, .. } = self;
        let size = |value: isize| arguments::size(name, noun, value);
        let read =
            |it: &Bound<'_, PyAny>| size(arguments::integer(name, format_args!("a {noun}"), it)?);
        if let Some(named) = by_axis(name, first, read)? {
            return Ok(PerAxis::Named(named));
        }
        let all = first.extract::<Integers>()?;
        Ok(match all.scalar().filter(|_| is_for_all) {
            Some(only) => PerAxis::Every(size(only)?),
            None => all.sizes(name, noun)?.to_vec().into(),
        })
    }

    fn step(&self) -> PyResult<Step> {
        let Self { name, first, .. } = self;
        Ok(match *name {
            "slice" => Step::Slice(key(first)?),
            "permute" => Step::Permute(self.axes(first)?),
            "reshape" => Operation::Reshape(first.extract::<Integers>()?.values().to_vec()).into(),
            "tile" => Step::Tile(self.sizes("count", false)?),
            "stretch" => Step::Stretch(self.sizes("factor", true)?),
            "rebin" => Step::Rebin(self.sizes("size", false)?),
            "pattern" => Operation::Pattern(pattern::resolve(NAME, first, None, None)?).into(),
            "roll" => self.roll()?,
            "take" => self.take()?,
            "pad" => self.pad()?,
            "astype" => self.astype()?,
            "orient" => Step::Orient(first.extract()?),
            "unpack" => Step::Unpack,
            _ => {
                return Err(PyValueError::new_err(format!(
                    "{NAME}: {name} comes first, and joins a list of sources"
                )));
            }
        })
    }

    fn roll(&self) -> PyResult<Step> {
        let shift = |it: &Bound<'_, PyAny>| arguments::integer("roll", "a shift", it);
        let axes = self.others[0].as_ref().map(|it| self.axes(it)).transpose()?;
        if let Some(named) = by_axis("roll", &self.first, shift)? {
            ensure!(axes.is_none(), PyTypeError, "roll: a dict of shifts takes no axis");
            return Ok(Step::Roll(PerAxis::Named(named)));
        }
        let given = self.first.extract::<Integers>()?;
        let shifts = given.values().to_vec();
        let Some(axes) = axes else {
            ensure!(
                given.scalar().is_some(),
                PyValueError,
                "roll: several shifts need their axes, as in ('roll', (1, 2), (0, 1))"
            );
            return Ok(Operation::Roll { shifts, axes: None }.into());
        };
        let number = |it: &Axis| if let Axis::Number(number) = *it { Some(number) } else { None };
        if let axes @ Some(_) = axes.iter().map(number).collect() {
            return Ok(Operation::Roll { shifts, axes }.into());
        }
        let (count, wanted) = (shifts.len(), axes.len());
        ensure!(
            count == 1 || count == wanted,
            PyValueError,
            "roll: {count} shifts do not fit {wanted} axes"
        );
        Ok(Step::Roll(PerAxis::Named(axes.into_iter().zip(shifts.into_iter().cycle()).collect())))
    }

    fn take(&self) -> PyResult<Step> {
        let read = function!(self.first.py(), "_convert.arguments", "indices")?;
        let indices: Vec<isize> = read.call1((&self.first,))?.extract()?;
        let axis = match self.others[0].as_ref().map(|it| axis("take", it)).transpose()? {
            Some(name @ Axis::Name(_)) => return Ok(Step::Take(name, indices)),
            Some(Axis::Number(number)) => Some(number),
            None => None,
        };
        Ok(Operation::Take { indices: indices.into(), axis }.into())
    }

    fn pad(&self) -> PyResult<Step> {
        let py = self.first.py();
        let mode = self.others[0].as_ref().map_or(Ok("constant"), |mode| mode.extract())?;
        let pairs = |given: &Bound<'_, PyAny>| -> PyResult<Vec<(usize, usize)>> {
            function!(py, "_convert.arguments", "widths")?.call1((given,))?.extract()
        };
        let pair = |given: &Bound<'_, PyAny>| match pairs(given)?[..] {
            [only] => Ok(only),
            _ => Err(PyTypeError::new_err("pad: a dimension takes a width or a pair of them")),
        };
        let widths = match by_axis("pad", &self.first, pair)? {
            Some(named) => PerAxis::Named(named),
            None => pairs(&self.first)?.into(),
        };
        let constant = function!(py, "_convert.arguments", "constant")?;
        let value = constant.call1((mode, &self.others[1]))?.extract()?;
        Ok(Step::Pad { widths, mode: mode.parse().during(self.name)?, value })
    }

    fn astype(&self) -> PyResult<Step> {
        let saturate = self.others[2].as_ref().map_or(Ok(false), |flag| flag.is_truthy())?;
        let mut how = Astype::new(Number::F64).saturate(saturate);
        let factor = |place: usize| self.others[place].as_ref().map(factor).transpose();
        (how.scale, how.bias) = (factor(0)?, factor(1)?);
        let channels = self.others[3].as_ref().map(|it| axis("astype", it)).transpose()?;
        ensure!(
            channels.is_none() || how.scale.is_some() || how.bias.is_some(),
            PyTypeError,
            "astype: an axis needs a scale or a bias that runs along it"
        );
        Ok(Step::Astype { to: item_type(&self.first)?, how, channels })
    }
}

/// A slice of values, a list of them, or one.
fn selection(given: &Bound<'_, PyAny>) -> PyResult<Selection> {
    let read = function!(given.py(), "_convert.arguments", "selection")?;
    let labels = read.call1((given,))?;
    Ok(if labels.is_instance_of::<PyTuple>() {
        let (first, last) = labels.extract()?;
        Selection::Between(first, last)
    } else if labels.is_instance_of::<PyList>() {
        Selection::Several(labels.extract()?)
    } else {
        Selection::One(labels.extract()?)
    })
}

/// A number, or an array that varies along one axis and broadcasts against the items.
fn factor(value: &Bound<'_, PyAny>) -> PyResult<Factor> {
    let array = to_dense(value, numpy::dtype::<f64>(value.py()))?;
    let (sizes, values) = (array.shape(), array.cast::<PyArrayDyn<f64>>()?.to_vec()?);
    match (0..sizes.len()).filter(|&axis| sizes[axis] != 1).collect::<Vec<_>>()[..] {
        [] => Ok(Factor::All(values[0])),
        [long] => Ok(Factor::Along { axis: long as isize - sizes.len() as isize, values }),
        _ => Err(PyValueError::new_err(format!(
            "astype: a factor of shape {sizes:?} varies along several axes"
        ))),
    }
}
