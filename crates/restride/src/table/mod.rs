//! Tables of pointers, through which C indexes an array as `a[i][j][k]`.

#![allow(unsafe_code)]

mod builder;
mod foreign;

use std::ffi::c_void;
use std::fmt;
use std::marker::PhantomData;
use std::mem::MaybeUninit;

pub use builder::TableBuilder;
pub use foreign::ForeignTable;

/// Pointers that let C index a view as `a[i][j][k]`.
///
/// There is a level of pointers for each axis but the last, which must be contiguous. All levels
/// share one allocation. `P` is the type of a pointer to an item: `*const T` for a `View` and
/// `*mut T` for a `ViewMut`. [`TableBuilder`] adds lower bounds and the caller's own memory.
///
/// ```
/// use restride::View;
///
/// let upside_down = View::new(&[1, 2, 3, 4, 5, 6], [2, 3])?.flip(0)?;
/// let table = upside_down.pointer_table()?;
/// let a = table.as_ptr().cast::<*const i32>(); // C's `const int *const *a`
/// assert_eq!(unsafe { *(*a.add(1)).add(2) }, 3); // a[1][2]
/// # Ok::<(), restride::Error>(())
/// ```
///
/// A table borrows its items, so it cannot outlive them:
///
/// ```compile_fail,E0505
/// let items = vec![1, 2, 3, 4];
/// let table = restride::View::new(&items, [2, 2])?.pointer_table()?;
/// drop(items);
/// table.as_ptr();
/// # Ok::<(), restride::Error>(())
/// ```
///
/// Nor can anything else reach the items of a writable table:
///
/// ```compile_fail,E0502
/// let mut items = [1, 2, 3, 4];
/// let mut view = restride::ViewMut::new(&mut items, [2, 2])?;
/// let mut table = view.pointer_table_mut()?;
/// view.get([0, 0]);
/// table.as_mut_ptr();
/// # Ok::<(), restride::Error>(())
/// ```
///
/// A replicated view is read-only, and so is its table:
///
/// ```compile_fail,E0599
/// let rows = restride::View::new(&[1, 2], [1, 2])?.replicate(0, 3)?;
/// rows.pointer_table()?.as_mut_ptr();
/// # Ok::<(), restride::Error>(())
/// ```
pub struct PointerTable<'a, P> {
    root: *mut c_void,
    data: *mut c_void,
    /// Empty if the pointers are in the caller's memory.
    _allocation: Vec<MaybeUninit<*mut c_void>>,
    borrow: PhantomData<(&'a (), P)>,
}

// SAFETY: a table never follows its pointers. Whoever does answers for the items' type.
unsafe impl<P> Send for PointerTable<'_, P> {}
// SAFETY: as above.
unsafe impl<P> Sync for PointerTable<'_, P> {}

impl<P> PointerTable<'_, P> {
    /// What C indexes, once cast to the item type with a star for each axis. At ranks 0 and 1 it
    /// points at the items themselves. It stays valid when the table moves.
    ///
    /// ```
    /// # use restride::View;
    /// let matrix = View::new(&[1, 2, 3, 4], [2, 2])?;
    /// let table = matrix.pointer_table()?;
    /// let a = table.as_ptr().cast::<*const i32>();
    /// assert_eq!(unsafe { **a.add(1) }, 3); // a[1][0]
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn as_ptr(&self) -> *const c_void {
        self.root
    }
}

impl<T> PointerTable<'_, *const T> {
    /// The first item, whatever the lower bounds. In a C-order view the others follow it.
    pub fn data(&self) -> *const T {
        self.data.cast()
    }
}

impl<T> PointerTable<'_, *mut T> {
    /// [`as_ptr`](Self::as_ptr), for writing the items.
    pub fn as_mut_ptr(&mut self) -> *mut c_void {
        self.root
    }

    /// The first item, whatever the lower bounds. In a C-order view the others follow it.
    ///
    /// ```
    /// # use restride::ViewMut;
    /// let mut items = [1, 2, 3, 4];
    /// let mut matrix = ViewMut::new(&mut items, [2, 2])?;
    /// unsafe { *matrix.pointer_table_mut()?.data().add(3) = 0 };
    /// assert_eq!(items, [1, 2, 3, 0]);
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn data(&self) -> *mut T {
        self.data.cast()
    }
}

impl<P> fmt::Debug for PointerTable<'_, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PointerTable").field("root", &self.root).field("data", &self.data).finish()
    }
}
