//! Writing only the fields of records. In `table[["a", "c"]]`, the gap is the field `b`.

#![allow(unsafe_code)]

use std::ops::Range;

use numpy::PyArrayDescrMethods;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use restride::Layout;
use restride::internal::copy_fields;
use smallvec::SmallVec;

use crate::array::Address;
use crate::dtype::Dtype;

type Runs = SmallVec<[Range<usize>; 8]>;

/// The runs of bytes in a record that belong to fields.
pub struct Fields(Runs);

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
    pub fn with_gaps(dtype: &Dtype<'_>) -> PyResult<Option<Self>> {
        let (runs, item_size) = (runs_of(dtype)?, dtype.itemsize());
        let has_gaps = runs.first().is_some_and(|run| run.len() < item_size);
        Ok(has_gaps.then_some(Self(runs)))
    }

    /// Copies between two layouts of one shape, whose positions count bytes from these addresses.
    ///
    /// # Safety
    ///
    /// Both reach only whole records, those of `to` may be written, and the two share no byte.
    pub unsafe fn copy(&self, from: (Address, &Layout), to: (Address, &Layout)) {
        // SAFETY: no run is empty, each lies within a record, and a record with a gap has two bytes.
        unsafe { copy_fields((from.0.get(), from.1), (to.0.get(), to.1), &self.0) }
    }
}
