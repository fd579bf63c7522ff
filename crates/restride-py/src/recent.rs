//! The plans of each thread's last small copies to new arrays. Making such a plan can take longer
//! than running it, and a program that makes enough small copies to care makes them in a loop.

#![allow(unsafe_code)]

use std::cell::Cell;

use numpy::{PyArrayDescrMethods, PyUntypedArrayMethods};
use pyo3::prelude::*;
use restride::Plan;

use crate::arguments::PerAxis;
use crate::array::{Address, NdArray, Strided, first_item, uninitialised};
use crate::errors::During;
use crate::job::{Job, Operation, detach_if_large};

const MAX_PLANS: usize = 8;
/// From here on, planning is under a hundredth of a copy.
const MAX_BYTES: usize = 2 << 20;

#[derive(Default)]
struct Recent {
    plans: [Option<Planned>; MAX_PLANS],
    oldest: usize,
}

thread_local! {
    // Taken out while in use, in case NumPy's allocator runs Python code that calls us again.
    static RECENT: Cell<Option<Box<Recent>>> = const { Cell::new(None) };
}

/// A plan, and all that it depends on. It is too small for the number of threads to matter.
struct Planned {
    operation: Operation,
    shape: PerAxis<usize>,
    strides: PerAxis<isize>,
    item_size: usize,
    /// The position of the source's first item.
    base: usize,
    result_shape: PerAxis<usize>,
    plan: Plan,
}

/// Keeps the plan that copied `source` to `result`, a new array, if it is small.
#[inline]
pub fn keep(job: &Job, source: &Strided<'_, '_>, result: &NdArray<'_>, plan: Plan) {
    let is_small = (1..MAX_BYTES).contains(&plan.destination_bytes());
    let Some(operation) = job.operation.clone_if_plain().filter(|_| is_small) else { return };
    let mut recent = RECENT.take().unwrap_or_default();
    recent.plans[recent.oldest] = Some(Planned {
        operation,
        shape: PerAxis::from_slice(source.layout.shape()),
        strides: PerAxis::from_slice(source.layout.steps()),
        item_size: source.item_size,
        base: source.layout.base(),
        result_shape: PerAxis::from_slice(result.shape()),
        plan,
    });
    recent.oldest = (recent.oldest + 1) % MAX_PLANS;
    RECENT.set(Some(recent));
}

/// The job's result for `x`, if a plan for it was kept.
#[inline]
pub fn run<'py>(job: &Job, x: &NdArray<'py>) -> Option<PyResult<NdArray<'py>>> {
    let recent = RECENT.take()?;
    let dtype = x.dtype();
    let (shape, strides, item_size) = (x.shape(), x.strides(), dtype.itemsize());
    let found = recent.plans.iter().flatten().find(|planned| {
        planned.item_size == item_size
            && planned.shape.iter().eq(shape)
            // The stride of an axis of size 1 means nothing, and a layout has 0 for it.
            && (0..shape.len()).all(|axis| planned.strides[axis] == strides[axis] || shape[axis] == 1)
            && planned.operation.is_same(&job.operation)
    });
    let result = found.filter(|_| !dtype.has_object()).map(|planned| {
        let (plan, from) = (&planned.plan, Address(first_item(x).wrapping_sub(planned.base)));
        let result = uninitialised(&dtype, &planned.result_shape, job.order())?;
        let to = Address(first_item(&result));
        // SAFETY: the plan is for this layout and size of item, and for a new array made in just
        // this way. Both arrays keep their memory alive, gaps included.
        let copy = || unsafe { plan.run_raw(from.get(), to.get()) };
        detach_if_large(x.py(), plan.destination_bytes(), copy).during(job.name())?;
        Ok(result)
    });
    RECENT.set(Some(recent));
    result
}
