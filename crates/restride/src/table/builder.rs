//! Sizing and filling a pointer table.
//!
//! The levels lie one after another, outermost first. Level `k` has a pointer for each index tuple
//! of axes `0..=k`, in C order. The last level points at rows of items, and each other one into the
//! next. A lower bound is taken off every pointer that its axis indexes.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::mem::MaybeUninit;

use smallvec::smallvec;

use super::PointerTable;
use crate::allocate::reserve;
use crate::array::{View, ViewMut};
use crate::error::{Result, ensure, fault};
use crate::layout::{Layout, PerAxis};

const OPERATION: &str = "pointer_table";
const MAX_POINTERS: usize = isize::MAX as usize / size_of::<*mut c_void>();

/// A [`PointerTable`] that is checked but not yet built: it can report its size, take lower
/// bounds, and be built in the caller's memory.
///
/// ```
/// use std::mem::MaybeUninit;
/// use restride::{TableBuilder, View};
///
/// let matrix = View::new(&[1, 2, 3, 4, 5, 6], [2, 3])?;
/// let builder = TableBuilder::new(&matrix)?.lower_bounds([1, 1])?;
/// assert_eq!(builder.pointer_count(), 2);
/// let mut memory = [MaybeUninit::uninit(); 2];
/// let table = builder.build_in(&mut memory)?;
/// let a = table.as_ptr().cast::<*const i32>();
/// assert_eq!(unsafe { *(*a.wrapping_add(2)).wrapping_add(3) }, 6); // a[2][3]
/// # Ok::<(), restride::Error>(())
/// ```
#[derive(Debug)]
pub struct TableBuilder<'a, P> {
    origin: *mut c_void,
    /// Counts bytes.
    layout: Layout,
    item_size: usize,
    lower_bounds: PerAxis<isize>,
    pointer_count: usize,
    borrow: PhantomData<(&'a (), P)>,
}

impl<'a, T> TableBuilder<'a, *const T> {
    /// For reading the items of `view`. Its last axis must have step 1, or fewer than two items.
    pub fn new(view: &View<'a, T>) -> Result<Self> {
        Self::of_items(view.origin().cast_mut(), view.layout())
    }
}

impl<'a, T> TableBuilder<'a, *mut T> {
    /// As [`new`](TableBuilder::new), for reading and writing.
    pub fn new_mut(view: &'a mut ViewMut<'_, T>) -> Result<Self> {
        Self::of_items(view.origin_mut(), view.layout())
    }
}

impl TableBuilder<'static, *mut u8> {
    /// For items of `item_size` bytes that something else owns, under a layout whose positions
    /// count bytes from `origin`. Building only computes addresses; whoever follows them must see
    /// that the items are still there.
    ///
    /// ```
    /// use restride::{Layout, TableBuilder};
    ///
    /// let mut padded_rows = [0_u8; 9];
    /// let origin = padded_rows.as_mut_ptr();
    /// let layout = Layout::new([2, 2], [5, 2], 0)?;
    /// let table = TableBuilder::with_byte_steps(origin, &layout, 2)?.build()?;
    /// assert_eq!(unsafe { *table.as_ptr().cast::<*mut u8>().add(1) }, origin.wrapping_add(5));
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn with_byte_steps(origin: *mut u8, layout: &Layout, item_size: usize) -> Result<Self> {
        check_rows(layout, item_size)?;
        Self::of_bytes(origin.cast(), layout.clone(), item_size)
    }
}

/// Checks that each item of the last axis lies `item_len` positions after the one before.
fn check_rows(layout: &Layout, item_len: usize) -> Result<()> {
    if let Some((size, step)) = layout.axes().next_back() {
        let axis = layout.rank() - 1;
        ensure!(
            size < 2 || layout.is_empty() || usize::try_from(step) == Ok(item_len),
            OPERATION,
            NeedsCopy on axis,
            "the last axis must be contiguous, with step {item_len}, but axis {axis} has step {step}"
        );
    }
    Ok(())
}

/// The number of pointers in each level. It saturates.
fn level_lengths(shape: &[usize]) -> impl Iterator<Item = usize> {
    shape[..shape.len().saturating_sub(1)].iter().scan(1_usize, |length, &size| {
        *length = length.saturating_mul(size);
        Some(*length)
    })
}

impl<'a, P> TableBuilder<'a, P> {
    fn of_items<T>(origin: *mut T, layout: &Layout) -> Result<Self> {
        check_rows(layout, 1)?;
        Self::of_bytes(origin.cast(), layout.in_bytes(size_of::<T>())?, size_of::<T>())
    }

    fn of_bytes(origin: *mut c_void, layout: Layout, item_size: usize) -> Result<Self> {
        let pointer_count = level_lengths(layout.shape()).fold(0, usize::saturating_add);
        ensure!(
            pointer_count <= MAX_POINTERS,
            OPERATION,
            Overflow,
            "the pointers for shape {:?} overflow the address space",
            layout.shape()
        );
        let lower_bounds = smallvec![0; layout.rank()];
        Ok(Self { origin, layout, item_size, lower_bounds, pointer_count, borrow: PhantomData })
    }

    /// Makes the indices of each axis start at its bound, as in Numerical Recipes and PETSc.
    ///
    /// The pointers then lie outside the blocks that they index. Rust must step them with
    /// `wrapping_offset`. ISO C leaves such pointers undefined; they work on every flat address
    /// space, but not with tools that check a pointer's bounds before it is followed.
    ///
    /// ```
    /// # use restride::{TableBuilder, View};
    /// let row = View::new(&[10, 20, 30], [3])?;
    /// let table = TableBuilder::new(&row)?.lower_bounds([-1])?.build()?;
    /// assert_eq!(unsafe { *table.as_ptr().cast::<i32>().wrapping_offset(-1) }, 10); // a[-1]
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn lower_bounds(mut self, bounds: impl AsRef<[isize]>) -> Result<Self> {
        let (bounds, rank) = (bounds.as_ref(), self.layout.rank());
        ensure!(
            bounds.len() == rank,
            OPERATION,
            Shape,
            "{bounds:?} must have a lower bound for each of the {rank} axes"
        );
        for (axis, (&bound, &size)) in bounds.iter().zip(self.layout.shape()).enumerate() {
            bound.checked_add_unsigned(size.saturating_sub(1)).ok_or_else(|| {
                fault!(OPERATION, Overflow on axis, "the {size} indices of axis {axis} from {bound} overflow")
            })?;
        }
        self.lower_bounds = PerAxis::from_slice(bounds);
        Ok(self)
    }

    /// The number of pointers in all the levels. Ranks 0 and 1 need none.
    pub fn pointer_count(&self) -> usize {
        self.pointer_count
    }

    /// Builds the table in one new allocation.
    pub fn build(self) -> Result<PointerTable<'a, P>> {
        let mut allocation = reserve(OPERATION, self.pointer_count)?;
        // SAFETY: there is room for every pointer, and it stays in place when the vector moves.
        Ok(unsafe { self.fill(allocation.as_mut_ptr(), allocation) })
    }

    /// Builds the table at the start of `memory`, which needs room for
    /// [`pointer_count`](Self::pointer_count) pointers. The table cannot outlive it:
    ///
    /// ```compile_fail,E0505
    /// let matrix = restride::View::new(&[1, 2, 3, 4], [2, 2])?;
    /// let mut memory = Box::new_uninit_slice(2);
    /// let table = restride::TableBuilder::new(&matrix)?.build_in(&mut memory)?;
    /// drop(memory);
    /// table.as_ptr();
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn build_in(
        self,
        memory: &'a mut [MaybeUninit<*mut c_void>],
    ) -> Result<PointerTable<'a, P>> {
        let (needed, given) = (self.pointer_count, memory.len());
        ensure!(
            needed <= given,
            OPERATION,
            OutOfBounds,
            "the table needs room for {needed} pointers, but its memory has {given}"
        );
        // SAFETY: there is room for every pointer.
        Ok(unsafe { self.fill(memory.as_mut_ptr(), Vec::new()) })
    }

    /// # Safety
    ///
    /// `pointer_count` pointers can be written at `memory`.
    unsafe fn fill(
        self,
        memory: *mut MaybeUninit<*mut c_void>,
        allocation: Vec<MaybeUninit<*mut c_void>>,
    ) -> PointerTable<'a, P> {
        let (shape, steps) = (self.layout.shape(), self.layout.steps());
        let data = self.origin.wrapping_byte_add(self.layout.base());
        let row_bound = self.lower_bounds.last().copied().unwrap_or(0);
        let first_row = data.wrapping_byte_sub((row_bound as usize).wrapping_mul(self.item_size));

        // The pointers of a level are found from those of the level before, as if that one pointed
        // at items. Only then is it redirected into the new level.
        let mut root = first_row;
        let (mut parents, mut level) = (&raw mut root, memory.cast::<*mut c_void>());
        let mut parent_count = 1;
        for (axis, length) in level_lengths(shape).enumerate() {
            for nth in 0..parent_count {
                // SAFETY: the level before is filled. This one has `shape[axis]` pointers for each
                // of its pointers, and `pointer_count` is the sum of the levels.
                unsafe {
                    let (parent, children) = (parents.add(nth), level.add(nth * shape[axis]));
                    let mut row = *parent;
                    for index in 0..shape[axis] {
                        children.add(index).write(row);
                        row = row.wrapping_byte_offset(steps[axis]);
                    }
                    *parent = children.wrapping_sub(self.lower_bounds[axis] as usize).cast();
                }
            }
            (parents, parent_count, level) = (level, length, level.wrapping_add(length));
        }
        PointerTable { root, data, _allocation: allocation, borrow: PhantomData }
    }
}

impl<'a, T> View<'a, T> {
    /// A [`PointerTable`] for reading the items. The last axis must be contiguous.
    pub fn pointer_table(&self) -> Result<PointerTable<'a, *const T>> {
        TableBuilder::new(self)?.build()
    }
}

impl<T> ViewMut<'_, T> {
    /// A [`PointerTable`] for reading and writing the items. The last axis must be contiguous.
    pub fn pointer_table_mut(&mut self) -> Result<PointerTable<'_, *mut T>> {
        TableBuilder::new_mut(self)?.build()
    }
}
