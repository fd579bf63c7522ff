//! Writing only the fields of records. In `table[["a", "c"]]`, the gap is the field `b`.

#![allow(unsafe_code)]

use std::ops::Range;
use std::ptr::copy_nonoverlapping;

use numpy::PyArrayDescrMethods;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use restride::Layout;
use smallvec::SmallVec;

use crate::array::Address;
use crate::dtype::Dtype;

/// Each field is copied for this many bytes of records at a time, so that they stay in the cache.
const BLOCK_BYTES: usize = 4096;

type Runs = SmallVec<[Range<usize>; 8]>;

/// The runs of bytes in a record that belong to fields.
pub struct Fields {
    runs: Runs,
    item_size: usize,
}

/// The runs of an item that belong to fields, in order and with no two touching.
fn runs_of(dtype: &Dtype<'_>) -> PyResult<Runs> {
    let (mut runs, size) = (Runs::new(), dtype.itemsize());
    if dtype.has_fields() {
        let fields = dtype.getattr(intern!(dtype.py(), "fields"))?;
        for name in dtype.getattr(intern!(dtype.py(), "names"))?.cast::<PyTuple>()? {
            let field = fields.get_item(name)?.cast_into::<PyTuple>()?;
            let at: usize = field.get_borrowed_item(1)?.extract()?;
            let inner = runs_of(field.get_item(0)?.cast()?)?;
            runs.extend(inner.into_iter().map(|run| at + run.start..at + run.end));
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
        Ok(has_gaps.then_some(Self { runs, item_size }))
    }

    /// Copies between two layouts of one shape, whose positions count bytes from these addresses.
    ///
    /// # Safety
    ///
    /// Both reach only whole records, those of `to` may be written, and the two share no byte.
    pub unsafe fn copy(&self, from: (Address, &Layout), to: (Address, &Layout)) {
        let Ok(count @ 1..) = to.1.item_count() else { return };
        // Rows run along the destination's shortest step, or over everything if that is even.
        let (source, target) = match (from.1.reshape([count]), to.1.reshape([count])) {
            (Ok(source), Ok(target)) => (source, target),
            _ => (from.1.clone(), to.1.clone()),
        };
        let step = |axis: &usize| target.steps()[*axis].unsigned_abs().wrapping_sub(1);
        let axis = (0..target.rank()).min_by_key(step).expect("a lone item reshapes to one axis");
        let (len, steps) = (target.shape()[axis], (source.steps()[axis], target.steps()[axis]));
        let rows = |layout: &Layout| layout.select([axis], [0]).expect("it has items").positions();
        let block = (BLOCK_BYTES / self.item_size).max(1);
        for (source_row, target_row) in rows(&source).zip(rows(&target)) {
            for start in (0..len).step_by(block) {
                let from = from.0.get().wrapping_add(source_row);
                let from = from.wrapping_offset(start as isize * steps.0);
                let to = to.0.get().wrapping_add(target_row);
                let to = to.wrapping_offset(start as isize * steps.1);
                let count = block.min(len - start);
                for run in &self.runs {
                    let (offset, bytes) = (run.start, run.len());
                    let (from, to) = (from.wrapping_add(offset), to.wrapping_add(offset));
                    // SAFETY: these are `count` records of a row on each side, and the run lies
                    // within a record.
                    unsafe {
                        match bytes {
                            1 => copy_runs::<1>(from, to, steps, count, 1),
                            2..4 => copy_runs::<2>(from, to, steps, count, bytes),
                            4..8 => copy_runs::<4>(from, to, steps, count, bytes),
                            8..16 => copy_runs::<8>(from, to, steps, count, bytes),
                            16..32 => copy_runs::<16>(from, to, steps, count, bytes),
                            _ => copy_runs::<0>(from, to, steps, count, bytes),
                        }
                    }
                }
            }
        }
    }
}

/// Copies each run as its first and its last `N` bytes, or with `memcpy` if `N` is 0.
///
/// # Safety
///
/// `count` runs of `bytes` can be read and written at these steps, the two sides share no byte,
/// and `bytes` is at least `N`.
#[inline(always)]
unsafe fn copy_runs<const N: usize>(
    mut from: *const u8,
    mut to: *mut u8,
    steps: (isize, isize),
    count: usize,
    bytes: usize,
) {
    for _ in 0..count {
        // SAFETY: each copy lies within the run, since `N` is at most `bytes`.
        unsafe {
            copy_nonoverlapping(from, to, if N == 0 { bytes } else { N });
            copy_nonoverlapping(from.add(bytes - N), to.add(bytes - N), N);
        }
        (from, to) = (from.wrapping_offset(steps.0), to.wrapping_offset(steps.1));
    }
}
