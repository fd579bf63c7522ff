//! NumPy's `repeat` of a plain array, with one count or a count for each index.

#![allow(unsafe_code)]

use numpy::{PyArrayDescrMethods, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use restride::{NestedLayout, RawLayout, RepeatPlan, resolve_axis};
use smallvec::smallvec;

use crate::arguments::PerAxis;
use crate::array::{NdArray, Strided};
use crate::errors::{During, ensure};
use crate::job::{Job, detach_if_large};

const NAME: &str = "repeat";

/// Repeats a plain array by `counts`, an array of integers that is read in place.
pub fn run<'py>(
    job: &Job,
    source: &Strided<'_, 'py>,
    counts: &NdArray<'py>,
    axis: Option<isize>,
    out: Option<&NdArray<'py>>,
) -> PyResult<NdArray<'py>> {
    let rank = source.layout.rank();
    // NumPy gives a scalar one axis first, which is what flattening does.
    let axis = axis.map(|axis| resolve_axis(axis, rank.max(1))).transpose().during(NAME)?;
    let axis = axis.filter(|_| rank > 0);

    let mut counts = Strided::of(NAME, counts)?;
    let copied: NdArray<'_>;
    if let Some(out) = out
        && counts.may_overlap(&Strided::of(NAME, out)?)
    {
        copied = counts.array.call_method0("copy")?.cast_into()?;
        counts = Strided::of(NAME, &copied)?;
    }
    let call = Call { job, source, axis, out };
    match (counts.dtype.kind(), counts.item_size) {
        (b'b', 1) => call.run(&counts, |count: u8| i128::from(count != 0)),
        (b'i', 1) => call.run(&counts, |count: i8| count.into()),
        (b'i', 2) => call.run(&counts, |count: i16| count.into()),
        (b'i', 4) => call.run(&counts, |count: i32| count.into()),
        (b'i', 8) => call.run(&counts, |count: i64| count.into()),
        (b'u', 1) => call.run(&counts, |count: u8| count.into()),
        (b'u', 2) => call.run(&counts, |count: u16| count.into()),
        (b'u', 4) => call.run(&counts, |count: u32| count.into()),
        (b'u', 8) => call.run(&counts, |count: u64| count.into()),
        _ => Err(PyValueError::new_err(format!("{NAME}: counts cannot be {}", counts.dtype))),
    }
}

struct Call<'a, 'py> {
    job: &'a Job,
    source: &'a Strided<'a, 'py>,
    axis: Option<usize>,
    out: Option<&'a NdArray<'py>>,
}

impl<'py> Call<'_, 'py> {
    /// `T` is an integer of the size of the items of `counts`.
    fn run<T>(
        &self,
        counts: &Strided<'_, 'py>,
        widen: impl Fn(T) -> i128 + Copy + Sync,
    ) -> PyResult<NdArray<'py>> {
        let (source, py) = (self.source, counts.array.py());
        let (len, step) = match (counts.layout.shape(), counts.layout.steps()) {
            ([], _) => (1, 0),
            (&[len], &[step]) => (len, step),
            (shape, _) => {
                let cause = format!("{NAME}: the counts must have one axis, not shape {shape:?}");
                return Err(PyValueError::new_err(cause));
            }
        };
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
        // A negative count becomes one that overflows.
        let count_at =
            move |index: usize| usize::try_from(signed_at(index) as u64).unwrap_or(usize::MAX);

        if len == 1 {
            check_sign(0)?;
            let stretched = self.stretched(count_at(0)).during(NAME)?;
            return self.job.copy(source, &stretched, stretched.shape(), self.out);
        }
        let (layout, axis, size) = (&source.layout, self.axis, source.item_size);
        let options = self.job.options();
        let plan = RepeatPlan::with_byte_steps(layout, axis, len, count_at, size, options);
        if plan.as_ref().is_err_and(|error| error.kind() == restride::ErrorKind::Overflow) {
            (0..len).try_for_each(check_sign)?;
        }
        self.write(py, &plan.during(NAME)?)
    }

    fn stretched(&self, count: usize) -> restride::Result<NestedLayout> {
        let layout = &self.source.layout;
        let Some(axis) = self.axis else {
            return NestedLayout::new(layout)?.reshape([layout.item_count()?])?.stretch([count]);
        };
        let mut factors: PerAxis<usize> = smallvec![1; layout.rank()];
        factors[axis] = count;
        layout.stretch(factors)
    }

    fn write(&self, py: Python<'py>, plan: &RepeatPlan<'_>) -> PyResult<NdArray<'py>> {
        let source = self.source;
        let result = self.job.result(&source.dtype, plan.shape(), self.out)?;
        if self.out.is_none() && source.item_size == 0 {
            return Ok(result);
        }
        let target = Strided::destination(NAME, &source.dtype, plan.shape(), &result)?;
        let (from, to, layout) = (source.origin, target.origin, &target.layout);
        // SAFETY: the arrays keep their memory alive, gaps included, and the target may be written.
        // As with NumPy's own copies, other Python threads must leave them alone.
        let repeat = || unsafe { plan.run_raw(from.get(), to.get(), layout) };
        let items = result.len().max(source.array.len());
        detach_if_large(py, items * source.item_size, repeat).during(NAME)?;
        Ok(result)
    }
}
