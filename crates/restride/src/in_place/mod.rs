//! Reordering the axes of a dense array within its own memory.
//!
//! Each thread has a *stage*, a buffer of about a megabyte. A *chunk* is a stretch of the array as
//! it is that fits the stage, and a *slab* is such a stretch of the result. Both are boxes of
//! indices, so the items that a chunk and a slab share are a box too, called a *parcel*. Any
//! permutation of any sizes then takes three passes:
//!
//! 1. A planned copy puts each chunk on the stage with its axes in the result's order, which makes
//!    each of its parcels contiguous. Each parcel is appended to its slab. The slab's own memory
//!    may not have been read yet, so its *pages* go wherever chunks have left room, or to a few
//!    spare ones.
//! 2. The pages move to their own places.
//! 3. Each slab, now a series of parcels, goes to the stage and comes back in order by a planned
//!    copy.
//!
//! Two kinds of array need less. If the leading axes stay where they are and what they index fits
//! the stage, the third pass is enough. If the trailing axes stay and make a long run, then the
//! runs are the pages, and the second is enough.
//!
//! [`boxes`] has the chunks, slabs and parcels, and [`pages`] says where pages go. [`schedule`]
//! chooses among these and plans the copies, and [`run`] alone touches memory.

#![allow(unsafe_code)]

mod boxes;
mod pages;
mod run;
mod schedule;
#[cfg(test)]
mod tests;

use bytemuck::NoUninit;

use crate::error::{Result, ensure};
use crate::layout::{Layout, Order};
use crate::plan::thread_count;
use crate::{Array, Options};
use boxes::Permutation;
use schedule::{Budget, OPERATION, Schedule};

/// Reorders the axes of a C-order array of this `shape` within its own memory. Axis `k` of the
/// result, which is in C order too, is axis `axes[k]`.
///
/// It takes at most a 32nd of the array's size, plus 2 MB a thread. All of that is allocated first,
/// so an error leaves the items as they were. Where there is room for a copy, that is faster.
///
/// ```
/// let mut letters = *b"abcdef";
/// restride::transpose_in_place(&mut letters, [2, 3], [1, 0])?;
/// assert_eq!(&letters, b"adbecf");
/// # Ok::<(), restride::Error>(())
/// ```
pub fn transpose_in_place<T: NoUninit>(
    items: &mut [T],
    shape: impl AsRef<[usize]>,
    axes: impl AsRef<[usize]>,
) -> Result<()> {
    transpose_in_place_with(items, shape, axes, Options::new())
}

/// [`transpose_in_place`], with a choice of threads and instruction set.
pub fn transpose_in_place_with<T: NoUninit>(
    items: &mut [T],
    shape: impl AsRef<[usize]>,
    axes: impl AsRef<[usize]>,
    options: Options,
) -> Result<()> {
    let layout = Layout::c_order(shape).map_err(|error| error.during(OPERATION))?;
    transpose_items(items, &layout, axes.as_ref(), options).map(drop)
}

impl<T: NoUninit> Array<T> {
    /// Reorders the axes as [`transpose_in_place`] does. The array may be in either order, and ends
    /// in C order.
    ///
    /// ```
    /// let mut table = restride::Array::from_vec(vec![1, 2, 3, 4, 5, 6], [2, 3])?;
    /// table.transpose_in_place([1, 0])?;
    /// assert_eq!((table.shape(), table.as_slice()), (&[3, 2][..], &[1, 4, 2, 5, 3, 6][..]));
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn transpose_in_place(&mut self, axes: impl AsRef<[usize]>) -> Result<()> {
        self.transpose_in_place_with(axes, Options::new())
    }

    /// [`Array::transpose_in_place`], with a choice of threads and instruction set.
    pub fn transpose_in_place_with(
        &mut self,
        axes: impl AsRef<[usize]>,
        options: Options,
    ) -> Result<()> {
        let (layout, empty) = (self.layout().clone(), Self::from_vec(Vec::new(), [0])?);
        let result = transpose_items(self.as_mut_slice(), &layout, axes.as_ref(), options)?;
        *self = Self::from_vec(std::mem::replace(self, empty).into_vec(), result.shape())?;
        Ok(())
    }
}

fn transpose_items<T: NoUninit>(
    items: &mut [T],
    layout: &Layout,
    axes: &[usize],
    options: Options,
) -> Result<Layout> {
    let (shape, needed, given) = (layout.shape(), layout.buffer_len(), items.len());
    ensure!(needed == given, OPERATION, Shape, "shape {shape:?} has {needed} items, not {given}");
    let origin = items.as_mut_ptr().cast();
    // SAFETY: the slice is ours alone and has the layout's length. It ends with the same items.
    unsafe { transpose_in_place_raw(origin, layout, size_of::<T>(), axes, options) }
}

/// [`transpose_in_place`] for items of any size, under a layout that counts items from `origin` and
/// is dense in C or Fortran order. It returns the layout of the result.
///
/// # Safety
///
/// The layout's items lie in one allocation and can be read and written. Nothing else uses them
/// during the call.
pub unsafe fn transpose_in_place_raw(
    origin: *mut u8,
    layout: &Layout,
    item_size: usize,
    axes: &[usize],
    options: Options,
) -> Result<Layout> {
    let plan = || -> Result<_> {
        let permuted = layout.permute(axes)?;
        let (shape, steps) = (layout.shape(), layout.steps());
        ensure!(
            layout.is_contiguous(Order::C) || layout.is_contiguous(Order::Fortran),
            OPERATION,
            NeedsCopy,
            "shape {shape:?} with steps {steps:?} is dense in neither C nor Fortran order"
        );
        let dense = Layout::c_order(permuted.shape())?;
        let result = Layout::new(dense.shape(), dense.steps(), layout.base())?;
        // This also proves that the array's size in bytes does not overflow.
        let first = layout.in_bytes(item_size)?.base();
        let permutation = Permutation::new(&permuted, item_size);
        let threads = thread_count(permutation.bytes(), options);
        let budget = Budget::new(permutation.bytes(), threads);
        Ok((Schedule::new(permutation, budget, options)?, first, result))
    };
    let (schedule, first, result) = plan().map_err(|error| error.during(OPERATION))?;
    // SAFETY: the layout is dense, so its items are the schedule's bytes from `first`, and the
    // caller gave those to this call alone.
    unsafe { run::run(&schedule, origin.wrapping_add(first)) }
        .map_err(|error| error.during(OPERATION))?;
    Ok(result)
}
