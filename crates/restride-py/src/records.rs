//! Writing only the fields of records. In `table[["a", "c"]]`, the gap is the field `b`.

#![allow(unsafe_code)]

use std::ops::Range;
use std::slice;
use std::sync::{Arc, OnceLock};

use numpy::{PyArrayDescr, PyArrayDescrMethods, PyUntypedArrayMethods};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use restride::Layout;
use restride::internal::{FieldMask, Recent, copy_fields};
use smallvec::SmallVec;

use crate::array::{Address, NdArray, first_item, is_writeable, owner_of};
use crate::dtype::{Dtype, are_same};
use crate::gil::detach_if_large;

type Runs = SmallVec<[Range<usize>; 8]>;

/// The bytes in a record that belong to fields.
pub struct Fields {
    runs: Runs,
    mask: OnceLock<Option<FieldMask>>,
}

/// A dtype, and what [`Fields::with_gaps`] gave for it.
struct Known {
    dtype: Py<PyArrayDescr>,
    item_size: usize,
    fields: Option<Arc<Fields>>,
}

thread_local! {
    /// Reading a dtype's fields takes longer than copying a few records.
    static KNOWN: Recent<Known, 4> = const { Recent::new() };
}

/// The runs of an item that belong to fields, in order and with no two touching.
fn runs_of(dtype: &Dtype<'_>) -> PyResult<Runs> {
    let (mut runs, size) = (Runs::new(), dtype.itemsize());
    if dtype.has_fields() {
        let fields = dtype.getattr(intern!(dtype.py(), "fields"))?;
        for name in dtype.getattr(intern!(dtype.py(), "names"))?.cast::<PyTuple>()? {
            let field = fields.get_item(name)?.cast_into::<PyTuple>()?;
            let (inner, at): (Dtype<'_>, usize) =
                (field.get_item(0)?.cast_into()?, field.get_item(1)?.extract()?);
            match inner.has_fields() || inner.has_subarray() {
                true => {
                    runs.extend(runs_of(&inner)?.iter().map(|run| at + run.start..at + run.end))
                }
                false if inner.itemsize() > 0 => runs.push(at..at + inner.itemsize()),
                false => {}
            }
        }
        runs.sort_unstable_by_key(|run| run.start);
    } else if size > 0 && dtype.has_subarray() && dtype.base().has_fields() {
        let (inner, step) = (runs_of(&dtype.base())?, dtype.base().itemsize());
        for at in (0..size).step_by(step) {
            runs.extend(inner.iter().map(|run| at + run.start..at + run.end));
        }
    } else if size > 0 {
        runs.push(0..size);
    }
    runs.dedup_by(|run, earlier| {
        let touches = run.start <= earlier.end;
        if touches {
            earlier.end = earlier.end.max(run.end);
        }
        touches
    });
    Ok(runs)
}

impl Fields {
    /// The fields of a record, if they leave gaps.
    pub fn with_gaps(dtype: &Dtype<'_>) -> PyResult<Option<Arc<Self>>> {
        let item_size = dtype.itemsize();
        let fits = |known: &Known| dtype.is(&known.dtype) && known.item_size == item_size;
        if let Some(fields) = Recent::find(&KNOWN, fits, |known| known.fields.clone()) {
            return Ok(fields);
        }
        let runs = runs_of(dtype)?;
        let has_gaps = runs.first().is_some_and(|run| run.len() < item_size);
        let fields = has_gaps.then(|| Arc::new(Self { runs, mask: OnceLock::new() }));
        let dtype = dtype.clone().unbind();
        Recent::keep(&KNOWN, Known { dtype, item_size, fields: fields.clone() });
        Ok(fields)
    }

    /// Copies between two layouts of one shape, whose positions count bytes from these addresses.
    ///
    /// # Safety
    ///
    /// Both reach only whole records, those of `to` may be written, and the two share no byte.
    pub unsafe fn copy(&self, from: (Address, &Layout), to: (Address, &Layout)) {
        // SAFETY: no run is empty, each lies within a record, and a record with a gap has two bytes.
        unsafe { copy_fields((from.0.get(), from.1), (to.0.get(), to.1), &self.runs) }
    }
}

/// Whether the gaps in the records of `array` are mere padding. In a view of other items they may
/// be fields that another thread is writing.
fn has_own_gaps(array: &NdArray<'_>, dtype: &Dtype<'_>) -> bool {
    owner_of(array).is_some_and(|owner| {
        let offset = first_item(array).addr().wrapping_sub(first_item(&owner).addr());
        are_same(&owner.dtype(), dtype) && offset.is_multiple_of(dtype.itemsize())
    })
}

/// Copies `x` to `out` in whole vectors, if both are dense arrays of the same padded records. It
/// returns whether it did.
#[inline]
pub fn copy_if_padded(x: &NdArray<'_>, out: &NdArray<'_>) -> PyResult<bool> {
    let dtype = out.dtype();
    if !dtype.has_fields() || dtype.has_object() || !are_same(&x.dtype(), &dtype) {
        return Ok(false);
    }
    let Some(fields) = Fields::with_gaps(&dtype)? else { return Ok(false) };
    let (from, to) = (Address(first_item(x)), Address(first_item(out)));
    let bytes = out.len() * dtype.itemsize();
    let applies = x.shape() == out.shape()
        && x.is_c_contiguous()
        && out.is_c_contiguous()
        && is_writeable(out)
        && from.get().addr().abs_diff(to.get().addr()) >= bytes
        && bytes > 0
        && has_own_gaps(out, &dtype);
    let mask = || fields.mask.get_or_init(|| FieldMask::new(dtype.itemsize(), &fields.runs));
    let Some(Some(mask)) = applies.then(mask) else { return Ok(false) };
    // SAFETY: two live arrays that are apart have so many bytes there, and `out` may be written.
    detach_if_large(out.py(), bytes, || unsafe {
        let from = slice::from_raw_parts(from.get(), bytes);
        mask.blend(from, slice::from_raw_parts_mut(to.get(), bytes));
    });
    Ok(true)
}
