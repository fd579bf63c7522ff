//! Repeating by a count for each index, as a job by itself.
//!
//! Within a chain, a repeat is a take of the indices that the counts stand for. Alone it needs no
//! list of them, which makes it several times as fast on short items. The source is read in C order
//! as a sequence of *slabs*, each being all that one index of the repeated axis holds, and every
//! slab is written as often as its count says.

#![allow(unsafe_code)]

mod counts;
mod expand;
mod slabs;
mod write;

use std::fmt;

use bytemuck::NoUninit;

use crate::allocate::reserve;
use crate::error::{Result, ensure};
use crate::layout::{Layout, PerAxis, check_axis, count_items};
use crate::plan::Options;
use crate::run::{save, share_a_byte, spans_meet};
use crate::view::{Array, View};
use counts::{Counts, OPERATION};
use slabs::Slabs;
use write::Run;

impl<T: NoUninit> View<'_, T> {
    /// A new array in C order that has index `i` of `axis` `counts[i]` times, as NumPy's `repeat`.
    ///
    /// Where all the counts are equal, [`stretch`](Self::stretch) does the same and chains with
    /// other operations.
    ///
    /// ```
    /// let letters = restride::View::new(b"abcABC", [2, 3])?;
    /// assert_eq!(letters.repeat([2, 0, 1], 1)?.as_slice(), b"aacAAC");
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn repeat(&self, counts: impl AsRef<[usize]>, axis: usize) -> Result<Array<T>> {
        let (counts, size) = (counts.as_ref(), size_of::<T>());
        let (source, options) = (self.layout().in_bytes(size)?, Options::new().load_gaps(false));
        let count_at = |index: usize| counts[index];
        let plan = RepeatPlan::with_byte_steps(
            &source,
            Some(axis),
            counts.len(),
            count_at,
            size,
            options,
        )?;
        let len = count_items(OPERATION, plan.shape())?;
        let mut items = reserve::<T>(OPERATION, len)?;
        // SAFETY: the view's items can be read, and the dense layout reaches each of the `len` new
        // places once, so a run that succeeds fills them.
        unsafe {
            plan.run_raw(self.origin().cast(), items.as_mut_ptr().cast(), &plan.dense_result()?)?;
            items.set_len(len);
        }
        Array::from_vec(items, plan.shape())
    }
}

/// A checked [`View::repeat`] for memory that something else owns.
///
/// ```
/// use restride::{Layout, Options, internal::RepeatPlan};
///
/// let columns = Layout::fortran_order([2, 2])?;
/// let plan = RepeatPlan::with_byte_steps(&columns, None, 4, |index| index, 1, Options::new())?;
/// assert_eq!(plan.shape(), [6]);
/// let mut result = [0_u8; 6];
/// unsafe { plan.run_raw(b"acbd".as_ptr(), result.as_mut_ptr(), &Layout::c_order([6])?)? };
/// assert_eq!(&result, b"bccddd");
/// # Ok::<(), restride::Error>(())
/// ```
pub struct RepeatPlan<'a> {
    source: Layout,
    /// The number of last axes that make up a slab, in the source and in the result.
    slab_rank: usize,
    counts: Counts<'a>,
    shape: PerAxis<usize>,
    item_size: usize,
    options: Options,
}

impl<'a> RepeatPlan<'a> {
    /// Plans to repeat each index of `axis`, or with `None` each item in C order, which gives one
    /// axis. The positions of `source` count bytes, and its items have `item_size` of them.
    ///
    /// There must be `count_len` such indices. `count_at` gives the count of each, now and again
    /// during a run, so counts of any type are read in place. If its answers change, the run fails
    /// or writes other items of the source, but stays within the destination.
    ///
    /// ```
    /// # use restride::{Layout, Options, internal::RepeatPlan};
    /// let (words, counts) = (Layout::c_order([2])?.in_bytes(4)?, [3_u8, 1]);
    /// let count_at = |index: usize| counts[index].into();
    /// let plan = RepeatPlan::with_byte_steps(&words, None, 2, count_at, 4, Options::new())?;
    /// assert_eq!(plan.shape(), [4]);
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn with_byte_steps(
        source: &Layout,
        axis: Option<usize>,
        count_len: usize,
        count_at: impl Fn(usize) -> usize + Sync + 'a,
        item_size: usize,
        options: Options,
    ) -> Result<Self> {
        let item_count = count_items(OPERATION, source.shape())?;
        let (mut shape, axis) = match axis {
            Some(axis) => (PerAxis::from_slice(source.shape()), axis),
            None => (PerAxis::from_slice(&[item_count]), 0),
        };
        check_axis(OPERATION, axis, shape.len())?;
        let size = shape[axis];
        ensure!(
            count_len == size,
            OPERATION,
            Shape on axis,
            "axis {axis} has size {size}, so it needs as many counts, not {count_len}"
        );
        let counts = Counts::new(count_len, count_at)?;
        shape[axis] = counts.total();
        let bytes = count_items(OPERATION, &shape)?.max(item_count).saturating_mul(item_size);
        ensure!(
            bytes <= isize::MAX as usize,
            OPERATION,
            Overflow,
            "shape {shape:?} with items of {item_size} bytes overflows the address space"
        );
        let slab_rank = shape.len() - axis - 1;
        Ok(Self { source: source.clone(), slab_rank, counts, shape, item_size, options })
    }

    /// The shape of the result.
    ///
    /// ```
    /// # use restride::{Layout, Options, internal::RepeatPlan};
    /// let rows = Layout::c_order([2, 3])?;
    /// let plan = RepeatPlan::with_byte_steps(&rows, Some(0), 2, |row| row + 1, 1, Options::new())?;
    /// assert_eq!(plan.shape(), [3, 3]);
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// Writes the result under `layout`, whose positions count bytes. Both pointers are addresses
    /// of position 0. If the two sides overlap, it is as if the whole source were read first.
    ///
    /// # Safety
    ///
    /// As [`Plan::run_raw`](crate::Plan::run_raw).
    ///
    /// ```
    /// # use restride::{Layout, Options, internal::RepeatPlan};
    /// let rows = Layout::c_order([2, 3])?;
    /// let plan = RepeatPlan::with_byte_steps(&rows, Some(0), 2, |row| row + 1, 1, Options::new())?;
    /// let (mut result, layout) = ([0; 9], Layout::c_order(plan.shape())?);
    /// // SAFETY: each buffer holds its layout.
    /// unsafe { plan.run_raw(b"abcdef".as_ptr(), result.as_mut_ptr(), &layout)? };
    /// assert_eq!(&result, b"abcdefdef");
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub unsafe fn run_raw(
        &self,
        source: *const u8,
        destination: *mut u8,
        layout: &Layout,
    ) -> Result<()> {
        ensure!(
            self.shape() == layout.shape(),
            OPERATION,
            Shape,
            "the result's shape {:?} differs from the destination's, {:?}",
            self.shape(),
            layout.shape()
        );
        layout.check_writable(self.item_size).map_err(|error| error.during(OPERATION))?;
        let (size, options) = (self.item_size, self.options);
        options.check(OPERATION)?;
        if layout.is_empty() || size == 0 {
            return Ok(());
        }
        let (read, written) =
            ((source, &self.source, size), (destination.cast_const(), layout, size));
        // One thread may not load the source's gaps while another writes the result's items there.
        let options = if spans_meet(read, written) { options.load_gaps(false) } else { options };
        let mut saved = None;
        if share_a_byte(read, written) {
            // SAFETY: the source's items can be read.
            saved = Some(unsafe { save(source, &self.source, size, options)? });
        }
        let (source, source_layout) = saved
            .as_ref()
            .map_or((source, &self.source), |(items, layout)| (items.as_ptr(), layout));
        let source = (source, Slabs::new(source_layout, self.slab_rank, size));
        let result = (destination, Slabs::new(layout, self.slab_rank, size));
        // SAFETY: the memory is as promised, and a source that overlapped was replaced by its copy.
        unsafe { Run { counts: &self.counts, source, result, options }.write_all() }
    }

    fn dense_result(&self) -> Result<Layout> {
        Layout::c_order(self.shape())?.in_bytes(self.item_size)
    }
}

impl fmt::Debug for RepeatPlan<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("RepeatPlan");
        fields.field("source", &self.source).field("shape", &self.shape).finish_non_exhaustive()
    }
}
