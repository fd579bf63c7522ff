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
        let flat = |layout: &Layout| layout.reshape([count]).ok();
        let flat = if to.1.rank() == 1 { None } else { flat(from.1).zip(flat(to.1)) };
        let (source, target) = flat.as_ref().map_or((from.1, to.1), |(from, to)| (from, to));
        let step = |axis: &usize| target.steps()[*axis].unsigned_abs().wrapping_sub(1);
        let axis = (0..target.rank()).min_by_key(step).expect("a lone item reshapes to one axis");
        let (len, steps) = (target.shape()[axis], (source.steps()[axis], target.steps()[axis]));
        let copy_row = |(source_row, target_row): (usize, usize)| {
            let (from, to) =
                (from.0.get().wrapping_add(source_row), to.0.get().wrapping_add(target_row));
            // SAFETY: a row of each layout starts there, and has this length and these steps.
            unsafe { self.copy_row(from, to, steps, len) }
        };
        if target.rank() == 1 {
            return copy_row((source.base(), target.base()));
        }
        let rows = |layout: &Layout| layout.select([axis], [0]).expect("it has items").positions();
        rows(source).zip(rows(target)).for_each(copy_row);
    }

    /// # Safety
    ///
    /// `len` records can be read and written at these steps, and the two sides share no byte.
    unsafe fn copy_row(&self, from: *const u8, to: *mut u8, steps: (isize, isize), len: usize) {
        let block = (BLOCK_BYTES / self.item_size).max(1);
        for start in (0..len).step_by(block) {
            let from = from.wrapping_offset(start as isize * steps.0);
            let (to, count) =
                (to.wrapping_offset(start as isize * steps.1), block.min(len - start));
            for run in &self.runs {
                let (from, to) = (from.wrapping_add(run.start), to.wrapping_add(run.start));
                // SAFETY: these are `count` records of the row, the run lies within a record, and
                // each arm moves no more at once than the run has.
                unsafe {
                    match run.len() {
                        1 => copy_runs::<1>(from, to, steps, count, 1),
                        bytes @ 2..4 => copy_runs::<2>(from, to, steps, count, bytes),
                        bytes @ 4..8 => copy_runs::<4>(from, to, steps, count, bytes),
                        bytes @ 8..16 => copy_runs::<8>(from, to, steps, count, bytes),
                        bytes @ 16..32 => copy_runs::<16>(from, to, steps, count, bytes),
                        bytes => copy_runs::<0>(from, to, steps, count, bytes),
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
