//! Small copies to a new array. Planning one takes longer than running it, and a program that makes
//! enough of them to care makes them in a loop, so each thread keeps its last plan.

#![allow(unsafe_code)]

use std::cell::Cell;

use numpy::{PyArrayDescrMethods, PyUntypedArrayMethods};
use pyo3::prelude::*;
use restride::{Layout, Options, Order, Plan};

use crate::arguments::PerAxis;
use crate::array::{NdArray, Strided, first_item, uninitialised};
use crate::errors::During;

const NAME: &str = "copy";

/// Far below the size at which threads or the GIL matter.
const MAX_BYTES: usize = 16 << 10;

thread_local! {
    static LAST: Cell<Option<Box<Planned>>> = const { Cell::new(None) };
}

/// A plan, and all that it depends on.
struct Planned {
    shape: PerAxis<usize>,
    strides: PerAxis<isize>,
    item_size: usize,
    order: Order,
    /// The position of the source's first item.
    base: usize,
    plan: Plan,
}

impl Planned {
    fn new(x: &NdArray<'_>, order: Order) -> PyResult<Box<Self>> {
        let Strided { layout, item_size, .. } = Strided::of(NAME, x)?;
        let plan = Layout::dense(x.shape(), order)
            .and_then(|dense| dense.in_bytes(item_size))
            .and_then(|dense| Plan::with_byte_steps(&layout, &dense, item_size, Options::new()))
            .during(NAME)?;
        let (shape, strides) = (PerAxis::from_slice(x.shape()), PerAxis::from_slice(x.strides()));
        Ok(Box::new(Self { shape, strides, item_size, order, base: layout.base(), plan }))
    }

    #[inline]
    fn fits(&self, x: &NdArray<'_>, item_size: usize, order: Order) -> bool {
        (self.item_size, self.order) == (item_size, order)
            && self.shape.iter().eq(x.shape())
            && self.strides.iter().eq(x.strides())
    }
}

/// A dense copy of `x`, if that is small and has some plain bytes.
#[inline]
pub fn copy<'py>(x: &NdArray<'py>, order: Order) -> PyResult<Option<NdArray<'py>>> {
    let dtype = x.dtype();
    let item_size = dtype.itemsize();
    let bytes = x.shape().iter().fold(item_size, |bytes, &size| bytes.saturating_mul(size));
    if !(1..=MAX_BYTES).contains(&bytes) || dtype.has_object() {
        return Ok(None);
    }
    let planned = match LAST.take() {
        Some(last) if last.fits(x, item_size, order) => last,
        _ => Planned::new(x, order)?,
    };
    let result = uninitialised(&dtype, &planned.shape, order)?;
    // SAFETY: the plan is for this shape, these strides and this size of item, and for a dense
    // result in this order. Both arrays keep their memory alive, and we hold the GIL.
    unsafe { planned.plan.run_raw(first_item(x).wrapping_sub(planned.base), first_item(&result)) }
        .during(NAME)?;
    LAST.set(Some(planned));
    Ok(Some(result))
}
