//! The operations of `convert`, which are given as tuples.

use numpy::{PyArrayDyn, PyArrayMethods, PyUntypedArrayMethods};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString, PyTuple};
use restride::{Astype, Factor, Number, Operation};
use restride_file::{PerAxis, Step};

use super::values::{NAME, item_type};
use crate::arguments::{self, Integers};
use crate::array::to_dense;
use crate::errors::{During, ensure};
use crate::pattern::{self, Pattern};
use crate::python::function;

/// Each operation and its parameters, of which only the first is required.
const PARAMETERS: [(&str, &[&str]); 14] = [
    ("slice", &["key"]),
    ("permute", &["axes"]),
    ("flip", &["axis"]),
    ("reshape", &["shape"]),
    ("tile", &["reps"]),
    ("stretch", &["factors"]),
    ("rebin", &["shape"]),
    ("pattern", &["pattern"]),
    ("astype", &["dtype", "scale", "bias", "saturate"]),
    ("pad", &["pad_width", "mode", "constant_values"]),
    ("roll", &["shift", "axis"]),
    ("take", &["indices", "axis"]),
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
            return Ok(Self { name: "pattern", first: entry.clone(), others: Vec::new() });
        }
        let is_sequence = entry.is_instance_of::<PyTuple>() || entry.is_instance_of::<PyList>();
        ensure!(
            is_sequence && entry.len()? >= 2 && entry.get_item(0)?.is_instance_of::<PyString>(),
            PyTypeError,
            "{NAME}: an operation is a pattern, or a pair such as ('permute', (2, 0, 1)), not {}",
            entry.repr()?
        );
        let mut given: Vec<Bound<'py, PyAny>> = entry.extract()?;
        let (asked, first): (String, _) = (given.remove(0).extract()?, given.remove(0));
        let Some(&(name, parameters)) = PARAMETERS.iter().find(|known| known.0 == asked) else {
            let known = PARAMETERS.map(|known| known.0).join(", ");
            return Err(PyValueError::new_err(format!(
                "{NAME}: an operation is one of {known}, not {asked:?}"
            )));
        };
        let misfit =
            || PyTypeError::new_err(format!("{NAME}: {name} takes {}", parameters.join(", ")));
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

    fn integer(&self, place: usize) -> PyResult<Option<isize>> {
        self.others[place]
            .as_ref()
            .map(|axis| arguments::integer(self.name, "the axis", axis))
            .transpose()
    }

    pub(super) fn step(&self) -> PyResult<Step> {
        let Self { name, first, others } = self;
        let integers =
            |value: &Bound<'_, PyAny>| PyResult::Ok(value.extract::<Integers>()?.values().to_vec());
        let sizes = |noun| PyResult::Ok(first.extract::<Integers>()?.sizes(name, noun)?.to_vec());
        let scalar = || PyResult::Ok(first.extract::<Integers>()?.scalar());
        Ok(Step::Operation(match *name {
            "slice" => Operation::Slice(arguments::subscript(first)?),
            "permute" => Operation::Permute(integers(first)?),
            "flip" => Operation::Flip(arguments::integer(name, "the axis", first)?),
            "reshape" => Operation::Reshape(integers(first)?),
            "tile" => Operation::Tile(sizes("count")?),
            "stretch" => match scalar()? {
                Some(factor) => {
                    return Ok(Step::Stretch(PerAxis::Every(arguments::size(
                        name, "factor", factor,
                    )?)));
                }
                None => Operation::Stretch(sizes("factor")?),
            },
            "rebin" => Operation::Rebin(sizes("size")?),
            "pattern" => Operation::Pattern(pattern::resolve(NAME, first, None, None)?),
            "roll" if others[0].is_none() && scalar()?.is_none() => {
                let cause = "several shifts need their axes, as in ('roll', (1, 2), (0, 1))";
                return Err(PyValueError::new_err(format!("roll: {cause}")));
            }
            "roll" => Operation::Roll {
                shifts: integers(first)?,
                axes: others[0].as_ref().map(integers).transpose()?,
            },
            "take" => {
                let indices = function!(first.py(), "_files", "indices")?.call1((first,))?;
                Operation::Take {
                    indices: indices.extract::<Vec<isize>>()?.into(),
                    axis: self.integer(0)?,
                }
            }
            "pad" => return self.pad(),
            "astype" => return self.astype(),
            _ => {
                return Err(PyValueError::new_err(format!(
                    "{NAME}: {name} comes first, and joins a list of sources"
                )));
            }
        }))
    }

    fn pad(&self) -> PyResult<Step> {
        let mode = self.others[0].as_ref().map_or(Ok("constant"), |mode| mode.extract())?;
        let arguments = (&self.first, mode, &self.others[1]);
        let (widths, value): (Vec<_>, _) =
            function!(self.first.py(), "_files", "border")?.call1(arguments)?.extract()?;
        Ok(Step::Pad { widths: widths.into(), mode: mode.parse().during(self.name)?, value })
    }

    fn astype(&self) -> PyResult<Step> {
        let saturate = self.others[2].as_ref().map_or(Ok(false), |flag| flag.is_truthy())?;
        let mut factors = Astype::new(Number::F64).saturate(saturate);
        let factor = |place: usize| self.others[place].as_ref().map(factor).transpose();
        (factors.scale, factors.bias) = (factor(0)?, factor(1)?);
        Ok(Step::Astype { to: item_type(&self.first)?, how: factors, channels: None })
    }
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
