//! NumPy's `repeat` of a plain array, which needs no chain.

#![allow(unsafe_code)]

use numpy::{PyArrayDescrMethods, PyUntypedArrayMethods};
use pyo3::prelude::*;
use restride::internal::{OperationExt, repeat_if_plain};
use restride::{Dtype, NestedLayout, Operation};
use smallvec::smallvec;

use crate::arguments::{self, PerAxis, axis_or_flat};
use crate::array::{NdArray, Strided};
use crate::direct::Direct;
use crate::errors::During;
use crate::gil::detach_if_large;
use crate::integer_array::{Reading, index_list};

const NAME: &str = "repeat";

pub fn by_one_count<'py>(
    direct: &Direct<'_, 'py>,
    count: isize,
    axis: Option<isize>,
) -> PyResult<Option<Bound<'py, PyAny>>> {
    direct.copy((axis.is_some().into(), &[count, axis.unwrap_or(0)]), None, |layout| {
        let axis = axis_or_flat(NAME, axis, layout.rank())?;
        let count = arguments::size(NAME, "count", count)?;
        let Some(axis) = axis else {
            let flat = || NestedLayout::new(layout)?.reshape([layout.item_count()?]);
            return flat().and_then(|flat| flat.stretch([count])).during(NAME);
        };
        let mut factors: PerAxis<usize> = smallvec![1; layout.rank()];
        factors[axis] = count;
        layout.stretch(factors).during(NAME)
    })
}

/// Repeats by a count for each index, from `count_array`. It leaves all that is unusual to a chain.
pub fn by_counts<'py>(
    direct: &Direct<'_, 'py>,
    counts: &NdArray<'py>,
    axis: Option<isize>,
) -> PyResult<Option<Bound<'py, PyAny>>> {
    if counts.len() == 1 || direct.out.is_some_and(|out| out.dtype().has_fields()) {
        return Ok(None);
    }
    let counts = index_list(NAME, counts, Reading::DuringCall(direct.out.map(Bound::as_any)))?;
    let source = Strided::of(NAME, &direct.x)?;
    let (size, axis) = (source.item_size, axis_or_flat(NAME, axis, source.layout.rank())?);
    let repeat = Operation::Repeat { counts: counts.clone(), axis: axis.map(|axis| axis as isize) };
    let (shape, _) = repeat.result(source.layout.shape(), Dtype::opaque(size)).during(NAME)?;
    if size == 0 {
        return Ok(None);
    }
    let result = direct.result(&source.dtype, &shape)?;
    let target = Strided::destination(NAME, &source.dtype, &shape, &result)?;
    let (from, to, options) =
        ((source.origin, &source.layout), (target.origin, &target.layout), direct.job.options());
    // SAFETY: the arrays keep their items alive, the options read no other page, and the target may
    // be written. As with NumPy's own copies, other Python threads must leave them alone.
    let repeat = || unsafe {
        repeat_if_plain((from.0.get(), from.1), (&counts, axis), (to.0.get(), to.1), size, options)
    };
    let bytes = result.len().max(source.array.len()) * size;
    let is_done = detach_if_large(result.py(), bytes, repeat).during(NAME)?;
    is_done.then(|| direct.hand_over(result)).transpose()
}
