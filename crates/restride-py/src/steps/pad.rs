//! Padding, with widths and constants in the forms that NumPy takes.

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFloat, PyInt, PyList, PyTuple};
use restride::internal::{AstypeExt, paddings_to_longest, resolve_axis};
use restride::{Astype, Number, Operation, PadMode};

use crate::arguments::{self, Given};
use crate::errors::{During, ensure};
use crate::lazy::Lazy;
use crate::operand::readable;
use crate::python::function;

const NAME: &str = "pad";

type Widths = (usize, usize);

#[pymethods]
impl Lazy {
    /// As `restride.pad`.
    ///
    /// >>> restride.copy(restride.lazy([1, 2, 3]).pad((2, 0), "reflect")[:4])
    /// array([3, 2, 1, 2])
    #[pyo3(
        signature = (pad_width, mode="constant", *, constant_values=Given(None), reflect_type="even", fill=None),
        text_signature = "($self, pad_width, mode='constant', *, constant_values=0, reflect_type='even', fill=None)"
    )]
    pub fn pad(
        slf: &Bound<'_, Self>,
        pad_width: &Bound<'_, PyAny>,
        mode: &str,
        constant_values: Given<'_>,
        reflect_type: &str,
        fill: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Self> {
        let (py, lazy, constant_values) = (slf.py(), slf.get(), constant_values.0.as_ref());
        ensure!(
            reflect_type == "even",
            PyValueError,
            "{NAME}: reflect_type can only be 'even', not '{reflect_type}', since restride copies \
             items and computes no new ones"
        );
        let mode: PadMode = mode.parse().during(NAME)?;
        let widths = read_widths(pad_width, lazy.ndim())?;
        if let Some(fill) = fill {
            ensure!(
                mode == PadMode::Constant
                    && constant_values.is_none_or(|value| value.eq(0).unwrap_or(false)),
                PyValueError,
                "{NAME}: fill goes with the mode 'constant', in place of constant_values"
            );
            let padded =
                function!(py, "_arguments", "pad_with_channels")?.call1((slf, widths, fill))?;
            return Self::then(padded.cast_exact()?, NAME, Operation::Slice(Vec::new()));
        }
        if mode != PadMode::Constant {
            ensure!(
                constant_values.is_none_or(|value| value.eq(0).unwrap_or(false)),
                PyValueError,
                "{NAME}: constant_values goes with the mode 'constant', not '{mode}'"
            );
            return Self::then(slf, NAME, Operation::Pad { widths, mode, value: Vec::new() });
        }
        if let Some(value) = plain_constant(lazy.chain.dtype(), constant_values) {
            return Self::then(slf, NAME, Operation::Pad { widths, mode, value });
        }
        let zero = PyInt::new(py, 0).into_any();
        let (constants, operand) = readable(NAME, constant_values.unwrap_or(&zero))?;
        let arguments = (constants, lazy.numpy_dtype(py), lazy.ndim());
        let values = function!(py, "_arguments", "pad_constants")?.call1(arguments)?;
        let mut values: Vec<Vec<u8>> = values.extract()?;
        if values.iter().all(|value| *value == values[0]) {
            let pad = Operation::Pad { widths, mode, value: values.pop().unwrap_or_default() };
            return Ok(Self::then(slf, NAME, pad)?.with_operands(operand));
        }
        // The core pads with one constant, so each side becomes a step of its own. As in NumPy, the
        // corners get the constant of the later axis.
        let mut padded = None;
        for (side, value) in values.into_iter().enumerate() {
            let (axis, mut one_side) = (side / 2, vec![(0, 0); widths.len()]);
            one_side[axis] = if side % 2 == 0 { (widths[axis].0, 0) } else { (0, widths[axis].1) };
            let input = padded.map_or(Ok(slf.clone()), |earlier| Bound::new(py, earlier))?;
            let pad = Operation::Pad { widths: one_side, mode, value };
            padded = Some(Self::then(&input, NAME, pad)?);
        }
        Ok(padded.expect("two of the values differ"))
    }
}

/// Pads each axis of each part at its end, to the longest size among them. They have one type.
pub(super) fn pad_to_longest<'py>(
    name: &str,
    parts: &mut [Bound<'py, Lazy>],
    constant: &Bound<'py, PyAny>,
) -> PyResult<()> {
    let (py, Some(first)) = (constant.py(), parts.first().map(Bound::get)) else { return Ok(()) };
    let value = match plain_constant(first.chain.dtype(), Some(constant)) {
        Some(value) => value,
        None => function!(py, "_arguments", "one_constant")?
            .call1((name, constant, first.numpy_dtype(py)))?
            .extract()?,
    };
    let paddings =
        paddings_to_longest("stack", parts.iter().map(|it| it.get().chain.shape())).during(name)?;
    for (part, widths) in parts.iter_mut().zip(paddings) {
        if widths.iter().any(|&(_, after)| after > 0) {
            let pad = Operation::Pad { widths, mode: PadMode::Constant, value: value.clone() };
            *part = Bound::new(py, Lazy::then(part, name, pad)?)?;
        }
    }
    Ok(())
}

/// The bytes of the constant, if it is one Python number that the core converts just as NumPy does.
/// That saves a call of Python. No bytes stand for zeros.
fn plain_constant(dtype: restride::Dtype, value: Option<&Bound<'_, PyAny>>) -> Option<Vec<u8>> {
    let number = dtype.number()?;
    let Some(value) = value else { return Some(Vec::new()) };
    let value: f64 = if value.is_exact_instance_of::<PyInt>() {
        value.extract::<i32>().ok()?.into()
    } else {
        value.cast::<PyFloat>().ok()?.value()
    };
    let bytes = value.to_ne_bytes();
    let item = Astype::new(dtype).apply_to_item(Number::F64.into(), &bytes).ok()?;
    let is_float = matches!(number, Number::F16 | Number::Bf16 | Number::F32 | Number::F64);
    let is_exact =
        || Astype::new(Number::F64).apply_to_item(dtype, &item).is_ok_and(|it| it == bytes);
    (is_float || is_exact()).then_some(item)
}

/// The widths before and after each axis, from anything that broadcasts to them, or from a dict of
/// axes.
fn read_widths(widths: &Bound<'_, PyAny>, rank: usize) -> PyResult<Vec<Widths>> {
    if let Ok(by_axis) = widths.cast::<PyDict>() {
        let mut all = vec![(0, 0); rank];
        for (axis, pair) in by_axis {
            let axis = resolve_axis(arguments::integer(NAME, "an axis", &axis)?, rank);
            all[axis.during(NAME)?] = read_pair(&pair)?;
        }
        return Ok(all);
    }
    let rows = match entries(widths)? {
        Some(rows) if !rows.is_empty() && entries(&rows.get_item(0)?)?.is_none() => None,
        other => other,
    };
    match rows {
        None => Ok(vec![read_pair(widths)?; rank]),
        Some(rows) if rows.len() == 1 => Ok(vec![read_pair(&rows.get_item(0)?)?; rank]),
        Some(rows) => {
            let count = rows.len();
            ensure!(count == rank, PyValueError, "{NAME}: {count} pairs of widths for {rank} axes");
            rows.iter().map(|row| read_pair(&row)).collect()
        }
    }
}

fn read_pair(pair: &Bound<'_, PyAny>) -> PyResult<Widths> {
    let width = |width: &Bound<'_, PyAny>| {
        arguments::size(NAME, "width", arguments::integer(NAME, "a width", width)?)
    };
    let Some(entries) = entries(pair)? else { return width(pair).map(|both| (both, both)) };
    let count = entries.len();
    ensure!(
        matches!(count, 1 | 2),
        PyValueError,
        "{NAME}: an axis takes a width before and one after, not {count} widths"
    );
    Ok((width(&entries.get_item(0)?)?, width(&entries.get_item(count - 1)?)?))
}

/// The entries of a sequence, or `None` for a scalar.
fn entries<'py>(object: &Bound<'py, PyAny>) -> PyResult<Option<Bound<'py, PyTuple>>> {
    if object.is_exact_instance_of::<PyInt>() {
        return Ok(None);
    }
    if let Ok(tuple) = object.cast::<PyTuple>() {
        return Ok(Some(tuple.clone()));
    }
    if let Ok(list) = object.cast::<PyList>() {
        return Ok(Some(list.to_tuple()));
    }
    match object.len() {
        Err(error) if error.is_instance_of::<PyTypeError>(object.py()) => Ok(None),
        _ => Ok(Some(object.py().get_type::<PyTuple>().call1((object,))?.cast_into()?)),
    }
}
