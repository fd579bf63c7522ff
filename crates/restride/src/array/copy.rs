//! One-call copies between views.

use bytemuck::NoUninit;

use super::{Array, Lazy, Memory, View, ViewMut};
use crate::allocate::reserve;
use crate::error::Result;
use crate::layout::{Layout, Order};
use crate::plan::Options;
use crate::run::copy_once;

/// What can be copied from: a [`View`], a [`ViewMut`], an [`Array`] or a [`Lazy`].
pub trait AsSource<T>: sealed::Items<T> {}

mod sealed {
    use super::{Layout, NoUninit, Options, Result};

    pub trait Items<T> {
        /// Copies the items to the same indices of `layout`.
        ///
        /// # Safety
        ///
        /// `layout` reaches no position twice. Counted from `origin`, each one can be written, and
        /// is no part of what `self` borrows.
        unsafe fn write_to(&self, origin: *mut T, layout: &Layout, options: Options) -> Result<()>
        where
            T: NoUninit;
    }
}

impl<T> AsSource<T> for Lazy<'_, T> {}

impl<T> sealed::Items<T> for Lazy<'_, T> {
    unsafe fn write_to(&self, origin: *mut T, layout: &Layout, options: Options) -> Result<()>
    where
        T: NoUninit,
    {
        // SAFETY: the conditions are the same.
        unsafe { self.write(origin, layout, options) }
    }
}

macro_rules! as_source {
    ($($owner:ty => |$this:ident| $memory:expr;)*) => {$(
        impl<T> AsSource<T> for $owner {}

        impl<T> sealed::Items<T> for $owner {
            #[inline]
            unsafe fn write_to(&self, to: *mut T, layout: &Layout, options: Options) -> Result<()>
            where
                T: NoUninit,
            {
                let $this = self;
                let (memory, size): (Memory<T>, _) = ($memory, size_of::<T>());
                let options = options.load_gaps(memory.gaps_are_lent && options.loads_gaps());
                let from = (memory.at(0).cast_const().cast(), self.shape(), &self.layout, size);
                // SAFETY: the source's items can be read, and its gaps too if the options say so.
                // They have no uninitialised byte. The caller vouches for the destination.
                unsafe { copy_once(from, (to.cast(), layout), size, options) }
            }
        }
    )*};
}

as_source! {
    View<'_, T> => |view| view.memory;
    ViewMut<'_, T> => |view| view.memory;
    Array<T> => |array| Memory::of_slice(array.as_slice().into());
}

/// Copies each item of `source` to the same index of `destination`. The shapes must be equal.
///
/// ```
/// use restride::{View, ViewMut, copy};
///
/// let mut canvas = [0; 8];
/// let mut even_columns = ViewMut::new(&mut canvas, [2, 4])?.subsample(1, 2)?;
/// copy(&View::new(&[1, 2, 3, 4], [2, 2])?.transpose(), &mut even_columns)?;
/// assert_eq!(canvas, [1, 0, 3, 0, 2, 0, 4, 0]);
/// # Ok::<(), restride::Error>(())
/// ```
pub fn copy<T: NoUninit>(
    source: &impl AsSource<T>,
    destination: &mut ViewMut<'_, T>,
) -> Result<()> {
    copy_with(source, destination, Options::new())
}

/// [`copy`], with a choice of threads and kernels.
pub fn copy_with<T: NoUninit>(
    source: &impl AsSource<T>,
    destination: &mut ViewMut<'_, T>,
    options: Options,
) -> Result<()> {
    // SAFETY: a writable view has its items to itself, and reaches none of them twice.
    unsafe { source.write_to(destination.memory.at(0), &destination.layout, options) }
        .map_err(|error| error.during("copy"))
}

fn to_array<T: NoUninit>(
    (source, shape): (&impl AsSource<T>, &[usize]),
    order: Order,
    options: Options,
) -> Result<Array<T>> {
    let layout = Layout::dense(shape, order)?;
    let len = layout.buffer_len();
    let mut items = reserve::<T>("to_array", len)?;
    // SAFETY: the dense layout reaches each of the `len` new places once, so the copy fills them.
    unsafe {
        source.write_to(items.as_mut_ptr(), &layout, options)?;
        items.set_len(len);
    }
    Ok(Array { items, layout })
}

macro_rules! copy_to_array {
    ($($owner:ident),*) => {$(
        impl<T: NoUninit> $owner<'_, T> {
            /// Copies the items to a new array in C order.
            pub fn to_array(&self) -> Result<Array<T>> {
                to_array((self, self.shape()), Order::C, Options::new())
            }

            /// Copies the items to a new array, with a choice of order, threads and kernels.
            pub fn to_array_with(&self, order: Order, options: Options) -> Result<Array<T>> {
                to_array((self, self.shape()), order, options)
            }
        }
    )*};
}

copy_to_array!(View, Lazy);

impl<T: NoUninit> Lazy<'_, T> {
    /// Copies each item of the result to the same index of `destination`, which has its shape.
    pub fn copy_to(&self, destination: &mut ViewMut<'_, T>) -> Result<()> {
        self.copy_to_with(destination, Options::new())
    }

    /// [`copy_to`](Self::copy_to), with a choice of threads and kernels.
    pub fn copy_to_with(&self, destination: &mut ViewMut<'_, T>, options: Options) -> Result<()> {
        copy_with(self, destination, options)
    }
}
