//! Checked layouts over borrowed or owned items.

#![allow(unsafe_code)]

#[cfg(doctest)]
mod compile_fail;
mod copy;
mod exclusive;
mod into_iter;
mod iter;
mod lazy;
mod operations;
mod owned;
mod print;
mod shared;
mod zip;

use std::ptr::NonNull;

use crate::error::{Result, ensure};
use crate::layout::{Layout, count_items};
pub use copy::{AsSource, copy, copy_with};
pub use exclusive::ViewMut;
pub use iter::{Iter, IterMut};
pub use lazy::Lazy;
pub use owned::Array;
pub use shared::View;
pub use zip::{Zippable, zip, zip3};

/// The memory under a view.
///
/// It is no slice, because a view owns only the items that its layout reaches. The gaps between
/// them may be another thread's.
pub struct Memory<T> {
    /// Position 0.
    origin: NonNull<T>,
    /// Whether the gaps were lent with the items, so that a kernel may load them.
    pub(crate) gaps_are_lent: bool,
}

impl<T> Clone for Memory<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Memory<T> {}

impl<T> Memory<T> {
    fn of_slice(items: NonNull<[T]>) -> Self {
        Self { origin: items.cast(), gaps_are_lent: true }
    }

    fn of_items(origin: NonNull<T>) -> Self {
        Self { origin, gaps_are_lent: false }
    }

    /// The address of a position. It is only valid if the view's layout reaches that position.
    #[inline]
    pub(crate) fn at(self, position: usize) -> *mut T {
        self.origin.as_ptr().wrapping_add(position)
    }
}

/// Checks what every view needs of its layout: a count that fits, and a buffer that holds it.
#[inline]
fn check_fits(layout: &Layout, len: usize) -> Result<()> {
    count_items("view", layout.shape())?;
    let needed = layout.buffer_len();
    ensure!(
        needed <= len,
        "view",
        OutOfBounds,
        "shape {:?} with steps {:?} needs a buffer of {needed} items, not {len}",
        layout.shape(),
        layout.steps()
    );
    Ok(())
}

/// The dense layout of exactly `len` items.
#[inline]
fn exact_layout(operation: &'static str, shape: &[usize], len: usize) -> Result<Layout> {
    let count = count_items(operation, shape)?;
    ensure!(count <= len, operation, OutOfBounds, "shape {shape:?} needs {count} items, not {len}");
    ensure!(count == len, operation, Shape, "shape {shape:?} holds {count} items, not {len}");
    Layout::c_order(shape).map_err(|error| error.during(operation))
}

/// Gives a type with a `layout` field its questions about shape.
macro_rules! shape_queries {
    () => {
        /// Where the items lie.
        #[inline]
        pub fn layout(&self) -> &Layout {
            &self.layout
        }

        /// The size of each axis.
        #[inline]
        pub fn shape(&self) -> &[usize] {
            self.layout.shape()
        }

        /// The number of axes.
        pub fn rank(&self) -> usize {
            self.layout.rank()
        }

        /// The number of index tuples.
        #[inline]
        pub fn len(&self) -> usize {
            // It can only wrap where a size of 0 clears it again.
            self.shape().iter().fold(1, |count: usize, &size| count.wrapping_mul(size))
        }

        /// Whether some axis has size 0.
        pub fn is_empty(&self) -> bool {
            self.layout.is_empty()
        }
    };
}
use shape_queries;

#[cold]
#[track_caller]
fn index_out_of_range(index: &[usize], shape: &[usize]) -> ! {
    panic!("index {index:?} is out of range for shape {shape:?}")
}
