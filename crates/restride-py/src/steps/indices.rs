//! `take` and `repeat`, whose arguments are lists of integers of any length.

use numpy::PyUntypedArrayMethods;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyMapping};
use restride::Operation;

use crate::arguments::{self, Given, axis_or_flat};
use crate::array::NdArray;
use crate::errors::ensure;
use crate::integer_array::{Reading, count_array, index_list, integer_array};
use crate::lazy::Lazy;
use crate::pattern;
use crate::python::function;

impl Lazy {
    pub fn taken<'py>(
        slf: &Bound<'py, Self>,
        indices: &Bound<'py, PyAny>,
        axis: Option<isize>,
        mode: &str,
        reading: Reading<'_, 'py>,
    ) -> PyResult<Self> {
        const NAME: &str = "take";
        let (mut array, mut operand) = integer_array(NAME, indices)?;
        let axis = axis_or_flat(NAME, axis, slf.get().ndim())?;
        if mode != "raise" {
            let bring_within = function!(slf.py(), "_arguments", "bring_within")?;
            let given = operand.unwrap_or(array.into_any().unbind());
            (array, operand) = integer_array(NAME, &bring_within.call1((given, slf, axis, mode))?)?;
        }
        let indices = index_list(NAME, &array, reading)?;
        let take = Operation::Take { indices, axis: axis.map(|axis| axis as isize) };
        let taken = Self::then(slf, NAME, take)?.with_operands(operand);
        if array.ndim() == 1 {
            return Ok(taken);
        }
        // The axes of the indices replace the one that was taken from.
        let (before, from_axis) = taken.chain.shape().split_at(axis.unwrap_or(0));
        let shape = [before, array.shape(), &from_axis[1..]].concat();
        let reshape = Operation::Reshape(shape.into_iter().map(|size| size as isize).collect());
        Self::then(&Bound::new(slf.py(), taken)?, NAME, reshape)
    }

    pub fn repeated<'py>(
        slf: &Bound<'py, Self>,
        counts: &NdArray<'py>,
        axis: Option<isize>,
        reading: Reading<'_, 'py>,
    ) -> PyResult<Self> {
        const NAME: &str = "repeat";
        let axis = axis_or_flat(NAME, axis, slf.get().ndim())?.map(|axis| axis as isize);
        Self::then(
            slf,
            NAME,
            Operation::Repeat { counts: index_list(NAME, counts, reading)?, axis },
        )
    }
}

#[pymethods]
impl Lazy {
    /// As `restride.take`. The indices are read now.
    ///
    /// >>> restride.copy(restride.lazy([5, 6, 7]).take([2, 0, -1]))
    /// array([7, 5, 7])
    #[pyo3(signature = (indices, axis=None, *, mode="raise"))]
    fn take<'py>(
        slf: &Bound<'py, Self>,
        indices: &Bound<'py, PyAny>,
        axis: Option<isize>,
        mode: &str,
    ) -> PyResult<Self> {
        Self::taken(slf, indices, axis, mode, Reading::Now)
    }

    /// As `restride.repeat`, with counts or with a pattern. The counts are read now. On a tensor, a
    /// call that PyTorch's own `repeat` would take, and tile by, must give `axis` as a keyword.
    ///
    /// >>> restride.copy(restride.lazy([5, 6]).repeat([1, 2]).repeat("w -> h w", h=2))
    /// array([[5, 6, 6],
    ///        [5, 6, 6]])
    #[pyo3(
        signature = (repeats=None, second=Given(None), /, *, axis=Given(None), sizes=None, **named_sizes),
        text_signature = "($self, repeats, axis=None, *, sizes=None, **named_sizes)"
    )]
    fn repeat<'py>(
        slf: &Bound<'py, Self>,
        repeats: Option<Bound<'py, PyAny>>,
        second: Given<'py>,
        axis: Given<'py>,
        sizes: Option<&Bound<'py, PyMapping>>,
        named_sizes: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Self> {
        let repeats = pattern::argument("repeat", &["repeats", "pattern"], repeats, named_sizes)?;
        let is_named = axis.0.is_some();
        ensure!(!is_named || second.0.is_none(), PyTypeError, "repeat: `axis` is given twice");
        let is_none = second.0.as_ref().is_some_and(|second| second.is_none());
        let axis = axis.0.or(second.0).filter(|axis| !axis.is_none());
        let axis = axis.map(|axis| arguments::axis("repeat", &axis)).transpose()?;
        if let Some(pattern) = pattern::of_repeat(&repeats, axis, sizes, named_sizes)? {
            return Self::then(slf, "repeat", Operation::Pattern(pattern));
        }
        let (counts, lazy) = (count_array(&repeats)?, slf.get());
        ensure!(
            !lazy.is_like_tensor() || is_named || is_none || !tiles(&counts, axis, lazy.ndim()),
            PyValueError,
            "repeat: on a tensor this call is ambiguous, since PyTorch repeats the whole and NumPy \
             each item; use tile, or give axis= as a keyword"
        );
        Self::repeated(slf, &counts, axis, Reading::Now)
    }
}

/// Whether PyTorch's `repeat` takes these arguments too, as a count for each axis.
fn tiles(counts: &NdArray<'_>, second: Option<isize>, rank: usize) -> bool {
    match second {
        None => counts.len() >= rank,
        Some(second) => counts.ndim() == 0 && second >= 0 && rank <= 2,
    }
}
