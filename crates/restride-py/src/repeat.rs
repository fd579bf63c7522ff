//! NumPy's `repeat` of a plain array, with one count or a count for each index.

#![allow(unsafe_code)]

use numpy::{PyArrayDescrMethods, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use restride::internal::{OptionsExt, RepeatPlan};
use restride::{NestedLayout, RawLayout};
use smallvec::smallvec;

use crate::arguments::{self, PerAxis, axis_or_flat};
use crate::array::{NdArray, Strided};
use crate::direct::Direct;
use crate::errors::{During, ensure, huge_count};
use crate::gil::detach_if_large;
use crate::integer_array::for_its_type;

const NAME: &str = "repeat";

/// Repeats by `counts`, which are from `count_array` and are read in place. As [`Direct::copy`], it
/// may leave the call to a chain.
pub fn run<'py>(
    direct: &Direct<'_, 'py>,
    counts: &NdArray<'py>,
    axis: Option<isize>,
) -> PyResult<Option<Bound<'py, PyAny>>> {
    let out = direct.out;
    if out.is_some_and(|out| out.dtype().has_fields()) {
        return Ok(None);
    }
    let mut counts = Strided::of(NAME, counts)?;
    let copied: NdArray<'_>;
    if let Some(out) = out
        && counts.may_overlap(&Strided::of(NAME, out)?)
    {
        copied = counts.array.call_method0("copy")?.cast_into()?;
        counts = Strided::of(NAME, &copied)?;
    }
    let call = Call { direct, axis };
    for_its_type!(counts.array, |widen| call.run(&counts, widen))
}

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

struct Call<'a, 'py> {
    direct: &'a Direct<'a, 'py>,
    axis: Option<isize>,
}

impl<'py> Call<'_, 'py> {
    /// `T` is an integer of the size of the items of `counts`.
    fn run<T>(
        &self,
        counts: &Strided<'_, 'py>,
        widen: impl Fn(T) -> i128 + Copy + Sync,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        let (len, step) = (counts.array.len(), counts.layout.steps().first().copied().unwrap_or(0));
        let (origin, base) = (counts.origin, counts.layout.base());
        let signed_at = move |index: usize| {
            // Made here, so that the step stays in a register through the callers' loops.
            let (shape, steps) = ([len], [step]);
            let places = RawLayout::new(&shape, &steps, base).expect("one size and one step");
            let count = origin.get().wrapping_add(places.position(&[index])).cast::<T>();
            // SAFETY: every caller passes an index below `len`, and any bytes make an integer.
            widen(unsafe { count.read_unaligned() })
        };
        let check_sign = |index: usize| {
            let count = signed_at(index);
            ensure!(count >= 0, PyValueError, "{NAME}: count {count} is negative");
            Ok(())
        };
        // A negative count becomes a huge one here. Signs are checked only if the sum overflows.
        let count_at =
            move |index: usize| usize::try_from(signed_at(index) as u64).unwrap_or(usize::MAX);

        if len == 1 {
            let count = isize::try_from(signed_at(0)).map_err(|_| huge_count(signed_at(0)))?;
            return by_one_count(self.direct, count, self.axis);
        }
        let source = Strided::of(NAME, &self.direct.x)?;
        let (layout, size, options) =
            (&source.layout, source.item_size, self.direct.job.options().for_one_run());
        let axis = axis_or_flat(NAME, self.axis, layout.rank())?;
        let plan = RepeatPlan::with_byte_steps(layout, axis, len, count_at, size, options);
        if plan.as_ref().is_err_and(|error| error.kind() == restride::ErrorKind::Overflow) {
            (0..len).try_for_each(check_sign)?;
        }
        self.direct.hand_over(self.write(&source, &plan.during(NAME)?)?).map(Some)
    }

    fn write(&self, source: &Strided<'_, 'py>, plan: &RepeatPlan<'_>) -> PyResult<NdArray<'py>> {
        let result = self.direct.result(&source.dtype, plan.shape())?;
        if self.direct.out.is_none() && source.item_size == 0 {
            return Ok(result);
        }
        let target = Strided::destination(NAME, &source.dtype, plan.shape(), &result)?;
        let (from, to, layout) = (source.origin, target.origin, &target.layout);
        // SAFETY: the arrays keep their memory alive, gaps included, and the target may be written.
        // As with NumPy's own copies, other Python threads must leave them alone.
        let repeat = || unsafe { plan.run_raw(from.get(), to.get(), layout) };
        let items = result.len().max(source.array.len());
        detach_if_large(result.py(), items * source.item_size, repeat).during(NAME)?;
        Ok(result)
    }
}
