//! The read-only view.

use std::marker::PhantomData;
use std::ops::Index;
use std::ptr::NonNull;

use super::{Iter, Memory, check_fits, exact_layout, index_out_of_range, shape_queries};
use crate::error::Result;
use crate::layout::{Layout, Order};

/// Borrowed items, arranged by a [`Layout`].
///
/// Its operations return new views and move nothing. Several indices may reach one item.
///
/// ```
/// use restride::View;
///
/// let matrix = View::new(&[1, 2, 3, 4, 5, 6], [2, 3])?;
/// assert_eq!(matrix[[1, 0]], 4);
/// assert_eq!(matrix.transpose().to_string(), "[[1, 4],\n [2, 5],\n [3, 6]]");
/// # Ok::<(), restride::Error>(())
/// ```
///
/// A view cannot outlive its items:
///
/// ```compile_fail,E0597
/// let view = {
///     let items = [1, 2];
///     restride::View::new(&items, [2]).unwrap().flip(0).unwrap()
/// };
/// assert_eq!(view[[0]], 2);
/// ```
///
/// Nor can it be written to, so replicating is safe:
///
/// ```compile_fail,E0594
/// let mut items = [1];
/// let writable = restride::ViewMut::new(&mut items, [1]).unwrap();
/// let mut twice = writable.into_view().replicate(0, 2).unwrap();
/// twice[[0]] = 2;
/// ```
#[must_use = "an operation returns its result, and changes nothing in place"]
pub struct View<'a, T> {
    /// Each position of `layout` holds a `T` that nothing changes during `'a`.
    pub(crate) memory: Memory<T>,
    /// Has at most `isize::MAX` index tuples.
    pub(super) layout: Layout,
    borrow: PhantomData<&'a T>,
}

// SAFETY: a view gives out nothing but `&T`, as a `&[T]` does.
unsafe impl<T: Sync> Send for View<'_, T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for View<'_, T> {}

impl<T> Clone for View<'_, T> {
    fn clone(&self) -> Self {
        Self { memory: self.memory, layout: self.layout.clone(), borrow: PhantomData }
    }
}

impl<'a, T> View<'a, T> {
    /// Views all of `items` in C order.
    pub fn new(items: &'a [T], shape: impl AsRef<[usize]>) -> Result<Self> {
        let layout = exact_layout("view", shape.as_ref(), items.len())?;
        Ok(Self { memory: Memory::of_slice(items.into()), layout, borrow: PhantomData })
    }

    /// Views the positions of `items` that `layout` reaches.
    ///
    /// ```
    /// # use restride::{Layout, View};
    /// let padded_rows = View::with_layout(b"ab..cd..", Layout::new([2, 2], [4, 1], 0)?)?;
    /// assert!(padded_rows.iter().eq(b"abcd"));
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn with_layout(items: &'a [T], layout: Layout) -> Result<Self> {
        check_fits(&layout, items.len())?;
        Ok(Self { memory: Memory::of_slice(items.into()), layout, borrow: PhantomData })
    }

    /// Views memory that something else owns. The gaps between the items are never touched.
    ///
    /// # Safety
    ///
    /// `origin` is position 0, and is aligned. Each position of `layout` holds a valid `T`, all of
    /// them in one allocation, and could be borrowed as `&'a T`.
    pub unsafe fn from_raw_parts(origin: NonNull<T>, layout: Layout) -> Result<Self> {
        check_fits(&layout, usize::MAX)?;
        Ok(Self { memory: Memory::of_items(origin), layout, borrow: PhantomData })
    }

    /// # Safety
    ///
    /// The two keep the promises on the fields of [`View`].
    pub(super) unsafe fn assemble(memory: Memory<T>, layout: Layout) -> Self {
        Self { memory, layout, borrow: PhantomData }
    }

    shape_queries!();

    /// The address of position 0, which need not be one of the view's items.
    pub fn origin(&self) -> *const T {
        self.memory.at(0)
    }

    /// The item at `index`, if there is one.
    #[inline]
    pub fn get(&self, index: impl AsRef<[usize]>) -> Option<&'a T> {
        // SAFETY: the layout reaches this position.
        self.layout.find(index.as_ref()).map(|position| unsafe { &*self.memory.at(position) })
    }

    /// The items as a slice, if they are contiguous in C order.
    pub fn as_slice(&self) -> Option<&'a [T]> {
        // SAFETY: a contiguous layout reaches every position from its base, `len` in all.
        let slice = || unsafe {
            std::slice::from_raw_parts(self.memory.at(self.layout.base()), self.len())
        };
        self.layout.is_contiguous(Order::C).then(slice)
    }

    /// The items in C order.
    pub fn iter(&self) -> Iter<'a, T> {
        // SAFETY: the view shares its items for `'a`.
        unsafe { Iter::new(self.memory, &self.layout) }
    }
}

/// Panics if the index is out of range; [`View::get`] does not.
impl<T, I: AsRef<[usize]>> Index<I> for View<'_, T> {
    type Output = T;

    #[inline]
    fn index(&self, index: I) -> &T {
        let Some(item) = self.get(&index) else { index_out_of_range(index.as_ref(), self.shape()) };
        item
    }
}

/// Views are equal if their shapes and their items are, whatever their steps.
impl<T: PartialEq> PartialEq<View<'_, T>> for View<'_, T> {
    fn eq(&self, other: &View<'_, T>) -> bool {
        self.shape() == other.shape() && self.iter().eq(other.iter())
    }
}

impl<T: Eq> Eq for View<'_, T> {}
