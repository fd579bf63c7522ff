//! `take` and `repeat`, whose arguments are lists of integers of any length.

#![allow(unsafe_code)]

use std::panic::AssertUnwindSafe;

use numpy::{PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyInt, PyList, PyMapping, PyTuple};
use restride::{IndexList, Operation};

use crate::arguments::axis_or_flat;
use crate::array::{Address, NdArray, Strided, first_item, to_dense};
use crate::errors::ensure;
use crate::lazy::Lazy;
use crate::pattern;
use crate::python::function;

/// A shorter list is copied, so that equal lists find one plan.
const IN_PLACE_FROM: usize = 1024;

/// When the integers of an array are read.
#[derive(Clone, Copy)]
pub enum Reading<'a, 'py> {
    /// Now, since the chain may run after they have changed.
    Now,
    /// While the chain runs, before this call returns, into this `out`.
    DuringCall(Option<&'a Bound<'py, PyAny>>),
}

/// An argument in a form that NumPy reads. If it is a tensor that only PyTorch can use, that comes
/// with a placeholder.
pub(super) fn readable<'py>(
    function: &str,
    value: &Bound<'py, PyAny>,
) -> PyResult<(Bound<'py, PyAny>, Option<Py<PyAny>>)> {
    let is_plain = value.is_exact_instance_of::<PyUntypedArray>()
        || value.is_exact_instance_of::<PyInt>()
        || value.is_exact_instance_of::<PyList>()
        || value.is_exact_instance_of::<PyTuple>();
    match is_plain {
        true => Ok((value.clone(), None)),
        false => {
            function!(value.py(), "_sources", "as_argument")?.call1((function, value))?.extract()
        }
    }
}

/// An array of integers is used in place. NumPy converts anything else, by the rules of its own
/// `repeat` and `take`.
pub fn integer_array<'py>(
    function: &str,
    integers: &Bound<'py, PyAny>,
) -> PyResult<(NdArray<'py>, Option<Py<PyAny>>)> {
    let (integers, operand) = readable(function, integers)?;
    if let Ok(array) = integers.cast_exact::<PyUntypedArray>()
        && let dtype = array.dtype()
        && matches!(dtype.kind(), b'b' | b'i' | b'u')
        && dtype.is_native_byteorder() != Some(false)
    {
        return Ok((array.clone(), operand));
    }
    Ok((to_dense(&integers, numpy::dtype::<isize>(integers.py()))?, operand))
}

/// The integers of an array from [`integer_array`], in C order.
fn index_list<'py>(
    function: &str,
    array: &NdArray<'py>,
    reading: Reading<'_, 'py>,
) -> PyResult<IndexList> {
    let may_change = match reading {
        _ if array.len() < IN_PLACE_FROM => false,
        Reading::Now => true,
        Reading::DuringCall(None) => false,
        Reading::DuringCall(Some(out)) => match out.cast_exact::<PyUntypedArray>() {
            Ok(out) => Strided::of(function, array)?.may_overlap(&Strided::of(function, out)?),
            Err(_) => true,
        },
    };
    let flat: NdArray<'_> = match (may_change, array.ndim()) {
        (false, 1) => array.clone(),
        (false, _) => array.call_method0("ravel")?.cast_into()?,
        (true, _) => array.call_method0("flatten")?.cast_into()?,
    };
    let dtype = flat.dtype();
    Ok(match (dtype.kind(), dtype.itemsize()) {
        (b'b', _) => read(flat, |value: u8| isize::from(value != 0)),
        (b'i', 1) => read(flat, saturated::<i8>),
        (b'i', 2) => read(flat, saturated::<i16>),
        (b'i', 4) => read(flat, saturated::<i32>),
        (b'i', _) => read(flat, saturated::<i64>),
        (_, 1) => read(flat, saturated::<u8>),
        (_, 2) => read(flat, saturated::<u16>),
        (_, 4) => read(flat, saturated::<u32>),
        _ => read(flat, saturated::<u64>),
    })
}

/// A value too large for an `isize` is out of range as an index or a count anyway.
fn saturated<T: TryInto<isize>>(value: T) -> isize {
    value.try_into().unwrap_or(isize::MAX)
}

/// `flat` has one axis, and `T` is an integer of the size of its items.
fn read<T>(
    flat: NdArray<'_>,
    widen: impl Fn(T) -> isize + Copy + Send + Sync + 'static,
) -> IndexList {
    let (len, step, first) = (flat.len(), flat.strides()[0], Address(first_item(&flat)));
    let held = AssertUnwindSafe((flat.unbind(), first, widen));
    let fill = move |start: usize, values: &mut [isize]| {
        let (_owner, first, widen) = &*held;
        assert!(start <= len && values.len() <= len - start);
        for (value, index) in values.iter_mut().zip(start..) {
            let item = first.get().wrapping_offset(index as isize * step).cast::<T>();
            // SAFETY: the index is below `len`, the closure holds the array, and any bytes make an
            // integer.
            *value = widen(unsafe { item.read_unaligned() });
        }
    };
    if len >= IN_PLACE_FROM {
        return IndexList::reading(len, fill);
    }
    let mut values = vec![0; len];
    fill(0, &mut values);
    values.into()
}

impl Lazy {
    pub fn taken<'py>(
        slf: &Bound<'py, Self>,
        indices: &Bound<'py, PyAny>,
        axis: Option<isize>,
        reading: Reading<'_, 'py>,
    ) -> PyResult<Self> {
        const NAME: &str = "take";
        let (array, operand) = integer_array(NAME, indices)?;
        let axis = axis_or_flat(NAME, axis, slf.get().ndim())?;
        let indices = index_list(NAME, &array, reading)?;
        let take = Operation::Take { indices, axis: axis.map(|axis| axis as isize) };
        let taken = Self::then(slf, NAME, take)?.with_operands(operand);
        if array.ndim() == 1 {
            return Ok(taken);
        }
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
        let shape = counts.shape();
        ensure!(
            shape.len() <= 1,
            PyValueError,
            "{NAME}: the counts must have one axis, not shape {shape:?}"
        );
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
    #[pyo3(signature = (indices, axis=None))]
    fn take<'py>(
        slf: &Bound<'py, Self>,
        indices: &Bound<'py, PyAny>,
        axis: Option<isize>,
    ) -> PyResult<Self> {
        Self::taken(slf, indices, axis, Reading::Now)
    }

    /// As `restride.repeat`, with counts or with a pattern. The counts are read now.
    ///
    /// >>> restride.copy(restride.lazy([5, 6]).repeat([1, 2]).repeat("w -> h w", h=2))
    /// array([[5, 6, 6],
    ///        [5, 6, 6]])
    #[pyo3(
        signature = (repeats=None, /, axis=None, *, sizes=None, **named_sizes),
        text_signature = "($self, repeats, axis=None, *, sizes=None, **named_sizes)"
    )]
    fn repeat<'py>(
        slf: &Bound<'py, Self>,
        repeats: Option<Bound<'py, PyAny>>,
        axis: Option<isize>,
        sizes: Option<&Bound<'py, PyMapping>>,
        named_sizes: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Self> {
        let repeats = pattern::argument("repeat", &["repeats", "pattern"], repeats, named_sizes)?;
        match pattern::of_repeat(&repeats, axis, sizes, named_sizes)? {
            Some(pattern) => Self::then(slf, "repeat", Operation::Pattern(pattern)),
            None => Self::repeated(slf, &integer_array("repeat", &repeats)?.0, axis, Reading::Now),
        }
    }
}
