//! Arguments in the forms that NumPy takes.

use std::fmt::Display;

use pyo3::exceptions::{PyOverflowError, PyTypeError, PyValueError};
use pyo3::ffi::PySlice_Unpack;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyEllipsis, PyInt, PySlice, PyString, PyTuple};
use restride::internal::{OptionsExt, resolve_axis};
use restride::{MAX_RANK, Options, Order, Slice};
use smallvec::{SmallVec, smallvec};

use crate::errors::{During, ensure, huge_index};

pub type PerAxis<T> = SmallVec<[T; 6]>;

/// An integer, or an iterable of at most [`MAX_RANK`] of them.
pub struct Integers {
    values: PerAxis<isize>,
    is_scalar: bool,
}

impl FromPyObject<'_, '_> for Integers {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        if let Ok(tuple) = object.cast::<PyTuple>()
            && tuple.len() <= MAX_RANK
        {
            let mut values = PerAxis::new();
            for entry in tuple.iter_borrowed() {
                values.push(entry.extract()?);
            }
            return Ok(Self { values, is_scalar: false });
        }
        let has_names = |dict: Borrowed<'_, '_, PyDict>| {
            dict.keys().iter().any(|key| key.is_instance_of::<PyString>())
        };
        ensure!(
            !object.cast::<PyDict>().is_ok_and(has_names),
            PyTypeError,
            "give an integer for each axis, in order, and not a dict of names"
        );
        // Asking an `int` for an iterator would only cost an exception.
        let is_int = object.is_exact_instance_of::<PyInt>();
        let entries = match (!is_int).then(|| object.try_iter()) {
            Some(Ok(entries)) => entries,
            Some(Err(error)) if !error.is_instance_of::<PyTypeError>(object.py()) => {
                return Err(error);
            }
            _ => return Ok(Self { values: smallvec![object.extract()?], is_scalar: true }),
        };
        let mut values = PerAxis::new();
        for entry in entries {
            ensure!(
                values.len() < MAX_RANK,
                PyValueError,
                "there are more values than the limit of {MAX_RANK} axes"
            );
            values.push(entry?.extract()?);
        }
        Ok(Self { values, is_scalar: false })
    }
}

impl Integers {
    /// From `f(2, 3)` or `f((2, 3))`.
    pub fn from_varargs(arguments: &Bound<'_, PyTuple>) -> PyResult<Self> {
        match arguments.len() {
            1 => arguments.get_item(0)?.extract(),
            _ => arguments.extract(),
        }
    }

    pub fn values(&self) -> &[isize] {
        &self.values
    }

    /// The key by which `memo` knows this argument: whether it was a lone integer, and its values.
    pub fn form(&self) -> (isize, &[isize]) {
        (self.is_scalar.into(), &self.values)
    }

    pub fn sizes(&self, function: &str, noun: &str) -> PyResult<PerAxis<usize>> {
        self.values.iter().map(|&value| size(function, noun, value)).collect()
    }

    /// As [`sizes`](Self::sizes), but a lone integer stands for every axis.
    pub fn size_per_axis(
        &self,
        function: &str,
        noun: &str,
        rank: usize,
    ) -> PyResult<PerAxis<usize>> {
        let sizes = self.sizes(function, noun)?;
        Ok(if self.is_scalar { smallvec![sizes[0]; rank] } else { sizes })
    }

    pub fn axes(&self, function: &str, rank: usize) -> PyResult<PerAxis<usize>> {
        self.values.iter().map(|&axis| resolve_axis(axis, rank).during(function)).collect()
    }
}

/// An optional argument for which `None` is a value, and does not mean that it was left out.
pub struct Given<'py>(pub Option<Bound<'py, PyAny>>);

impl<'py> FromPyObject<'_, 'py> for Given<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        Ok(Self(Some(object.to_owned())))
    }
}

/// An integer inside an argument. PyO3 would not say in its error which one was wrong.
#[inline]
pub fn integer(function: &str, noun: impl Display, value: &Bound<'_, PyAny>) -> PyResult<isize> {
    match value.extract::<isize>() {
        Err(error) if error.is_instance_of::<PyTypeError>(value.py()) => {
            let kind = value.get_type().name()?;
            Err(PyTypeError::new_err(format!("{function}: {noun} must be an integer, not {kind}")))
        }
        other => other,
    }
}

/// The number of an axis, in a place where a labelled array would also take its name.
#[inline]
pub fn axis(function: &str, value: &Bound<'_, PyAny>) -> PyResult<isize> {
    integer(function, "the axis of an array without labels", value)
}

pub fn size(function: &str, noun: &str, value: isize) -> PyResult<usize> {
    ensure!(value >= 0, PyValueError, "{function}: {noun} {value} is negative");
    Ok(value as usize)
}

/// The axis of `repeat` or `take`, or `None` to flatten the array first. As in NumPy, an array with
/// no axes counts as having one, so it is always flattened.
pub fn axis_or_flat(function: &str, axis: Option<isize>, rank: usize) -> PyResult<Option<usize>> {
    let axis = axis.map(|axis| resolve_axis(axis, rank.max(1))).transpose().during(function)?;
    Ok(axis.filter(|_| rank > 0))
}

#[inline]
pub fn order(function: &str, text: &str) -> PyResult<Order> {
    match text {
        "C" | "c" => Ok(Order::C),
        "F" | "f" => Ok(Order::Fortran),
        _ => Err(PyValueError::new_err(format!("{function}: order is 'C' or 'F', not {text:?}"))),
    }
}

#[inline]
pub fn threads(function: &str, count: Option<isize>) -> PyResult<Option<usize>> {
    let Some(count) = count else { return Ok(None) };
    ensure!(count > 0, PyValueError, "{function}: threads must be at least 1, not {count}");
    Ok(Some(count as usize))
}

/// NumPy and DLPack promise only that an array's items can be read. So a kernel may load the gap
/// between two items only where it lies in a page with one of them.
#[inline]
pub fn options(threads: Option<usize>) -> Options {
    let options = Options::new().load_gaps_within_pages();
    threads.map_or(options, |count| options.threads(count))
}

/// Refuses `transpose(0, 1)` of a matrix that is a tensor. PyTorch's method swaps the two axes that
/// it is given, and NumPy's leaves them in that order.
pub fn refuse_tensor_swap(axes: &Bound<'_, PyTuple>, rank: usize) -> PyResult<()> {
    let keeps_order = rank == 2
        && axes.len() == 2
        && matches!(Integers::from_varargs(axes)?.values(), [0 | -2, 1 | -1]);
    ensure!(
        !keeps_order,
        PyValueError,
        "transpose: on a tensor, {axes} is ambiguous, since PyTorch swaps those axes and NumPy \
         keeps their order; use swap_indices(0, 1) or permute(0, 1)"
    );
    Ok(())
}

/// What stands between the brackets of `x[...]`.
pub fn subscript(key: &Bound<'_, PyAny>) -> PyResult<Vec<Slice>> {
    match key.cast::<PyTuple>() {
        Ok(entries) => {
            let mut slices = Vec::with_capacity(entries.len());
            for entry in entries.iter_borrowed() {
                slices.push(subscript_entry(&entry)?);
            }
            Ok(slices)
        }
        Err(_) => Ok(vec![subscript_entry(key)?]),
    }
}

fn subscript_entry(entry: &Bound<'_, PyAny>) -> PyResult<Slice> {
    if entry.is_none() {
        return Ok(Slice::NewAxis);
    }
    if entry.is_exact_instance_of::<PyEllipsis>() {
        return Ok(Slice::Ellipsis);
    }
    if entry.is_exact_instance_of::<PySlice>() {
        let (mut start, mut stop, mut step) = (0, 0, 0);
        // SAFETY: the entry is a slice, and the call only writes the three integers.
        #[allow(unsafe_code)]
        if unsafe { PySlice_Unpack(entry.as_ptr(), &mut start, &mut stop, &mut step) } < 0 {
            return Err(PyErr::fetch(entry.py()));
        }
        // Python gives these for a bound that is left out, or is further out than any index.
        let (first, last) = if step > 0 { (0, isize::MAX) } else { (isize::MAX, isize::MIN) };
        let (start, stop) = ((start != first).then_some(start), (stop != last).then_some(stop));
        return Ok(Slice::Range { start, stop, step });
    }
    // NumPy takes `True` for a mask, not for index 1.
    match entry.extract::<isize>() {
        Ok(index) if !entry.is_exact_instance_of::<PyBool>() => Ok(Slice::Index(index)),
        Err(error) if error.is_instance_of::<PyOverflowError>(entry.py()) => {
            Err(huge_index("slice", entry))
        }
        Err(error) if !error.is_instance_of::<PyTypeError>(entry.py()) => Err(error),
        _ => Err(PyTypeError::new_err(format!(
            "slice: only integers, slices, `...` and None give a view, not {}; \
             to pick by a list of indices, use take",
            entry.get_type().name()?
        ))),
    }
}
