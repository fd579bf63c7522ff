//! The writable view.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};
use std::ptr::NonNull;

use super::{
    Iter, IterMut, Memory, View, check_fits, exact_layout, index_out_of_range, shape_queries,
};
use crate::error::{Result, ensure};
use crate::layout::{Layout, Order, check_axis};

/// Exclusively borrowed items, arranged by a [`Layout`] that reaches none of them twice.
///
/// Its operations consume the view. Call [`view_mut`](Self::view_mut) first to keep it.
///
/// ```
/// use restride::ViewMut;
///
/// let mut items = [0; 9];
/// ViewMut::new(&mut items, [3, 3])?.diagonal(0, 1)?.fill(1);
/// assert_eq!(items, [1, 0, 0, 0, 1, 0, 0, 0, 1]);
/// # Ok::<(), restride::Error>(())
/// ```
///
/// Only a [`View`] has the operations that can give one item two indices:
///
/// ```compile_fail,E0599
/// let mut items = [1];
/// restride::ViewMut::new(&mut items, [1]).unwrap().replicate(0, 2);
/// ```
pub struct ViewMut<'a, T> {
    /// Each position of `layout` holds a `T` that nothing else reaches during `'a`.
    pub(crate) memory: Memory<T>,
    /// Reaches no position twice.
    pub(super) layout: Layout,
    borrow: PhantomData<&'a mut T>,
}

// SAFETY: the view has its items to itself, as a `&mut [T]` does.
unsafe impl<T: Send> Send for ViewMut<'_, T> {}
// SAFETY: a shared reference to it gives out nothing but `&T`.
unsafe impl<T: Sync> Sync for ViewMut<'_, T> {}

impl<'a, T> ViewMut<'a, T> {
    /// Views all of `items` in C order.
    pub fn new(items: &'a mut [T], shape: impl AsRef<[usize]>) -> Result<Self> {
        let layout = exact_layout("view", shape.as_ref(), items.len())?;
        Ok(Self { memory: Memory::of_slice(items.into()), layout, borrow: PhantomData })
    }

    /// Views the positions of `items` that `layout` reaches. It must pass
    /// [`Layout::check_writable`].
    pub fn with_layout(items: &'a mut [T], layout: Layout) -> Result<Self> {
        Self::checked(items.len(), Memory::of_slice(items.into()), layout)
    }

    /// Views memory that something else owns. The gaps between the items are never touched.
    ///
    /// # Safety
    ///
    /// `origin` is position 0, and is aligned. Each position of `layout` holds a valid `T`, all of
    /// them in one allocation, and could be borrowed as `&'a mut T`.
    pub unsafe fn from_raw_parts(origin: NonNull<T>, layout: Layout) -> Result<Self> {
        Self::checked(usize::MAX, Memory::of_items(origin), layout)
    }

    fn checked(len: usize, memory: Memory<T>, layout: Layout) -> Result<Self> {
        check_fits(&layout, len)?;
        layout.check_writable(1).map_err(|error| error.during("view"))?;
        Ok(Self { memory, layout, borrow: PhantomData })
    }

    /// # Safety
    ///
    /// The two keep the promises on the fields of [`ViewMut`].
    pub(super) unsafe fn assemble(memory: Memory<T>, layout: Layout) -> Self {
        Self { memory, layout, borrow: PhantomData }
    }

    shape_queries!();

    /// The address of position 0, which need not be one of the view's items.
    pub fn origin_mut(&mut self) -> *mut T {
        self.memory.at(0)
    }

    /// Lends the items for reading.
    pub fn view(&self) -> View<'_, T> {
        // SAFETY: the borrow of `self` stops all writes for as long as the result lives.
        unsafe { View::assemble(self.memory, self.layout.clone()) }
    }

    /// Lends the items for writing.
    ///
    /// ```
    /// # use restride::ViewMut;
    /// let mut items = [1, 2, 3, 4];
    /// let mut view = ViewMut::new(&mut items, [2, 2])?;
    /// view.view_mut().select([0], [0])?.fill(0);
    /// view.view_mut().select([1], [0])?.fill(9);
    /// assert_eq!(items, [9, 0, 9, 4]);
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn view_mut(&mut self) -> ViewMut<'_, T> {
        // SAFETY: `self` is unusable for as long as the result lives.
        unsafe { ViewMut::assemble(self.memory, self.layout.clone()) }
    }

    /// Gives up writing for the rest of the borrow.
    pub fn into_view(self) -> View<'a, T> {
        // SAFETY: `self` was the only way to write, and is consumed.
        unsafe { View::assemble(self.memory, self.layout) }
    }

    /// Splits into the indices of `axis` before `index` and those from it on.
    ///
    /// ```
    /// let mut items = [1, 2, 0, 0, 3, 4, 0, 0];
    /// let (left, mut right) = restride::ViewMut::new(&mut items, [2, 4])?.split_at(1, 2)?;
    /// restride::copy(&left.into_view().flip(1)?, &mut right)?;
    /// assert_eq!(items, [1, 2, 2, 1, 3, 4, 4, 3]);
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn split_at(self, axis: usize, index: usize) -> Result<(Self, Self)> {
        check_axis("split_at", axis, self.rank())?;
        let size = self.shape()[axis];
        ensure!(index <= size, "split_at", Index on axis, "index {index} is past axis {axis} of size {size}");
        let (before, after) =
            (self.layout.crop(axis, 0, index)?, self.layout.crop(axis, index, size - index)?);
        // Each half's gaps may now be the other half's items.
        let memory = Memory::of_items(self.memory.origin);
        // SAFETY: the halves have different indices of a layout that reaches no position twice.
        Ok(unsafe { (Self::assemble(memory, before), Self::assemble(memory, after)) })
    }

    /// The item at `index`, if there is one.
    #[inline]
    pub fn get(&self, index: impl AsRef<[usize]>) -> Option<&T> {
        // SAFETY: the layout reaches this position.
        self.layout.find(index.as_ref()).map(|position| unsafe { &*self.memory.at(position) })
    }

    /// The item at `index`, if there is one, for writing.
    #[inline]
    pub fn get_mut(&mut self, index: impl AsRef<[usize]>) -> Option<&mut T> {
        // SAFETY: the layout reaches this position, and `self` is borrowed exclusively.
        self.layout.find(index.as_ref()).map(|position| unsafe { &mut *self.memory.at(position) })
    }

    /// The items as a slice, if they are contiguous in C order.
    pub fn as_mut_slice(&mut self) -> Option<&mut [T]> {
        let (first, len) = (self.memory.at(self.layout.base()), self.len());
        // SAFETY: a contiguous layout reaches every position from its base, `len` in all.
        self.layout
            .is_contiguous(Order::C)
            .then(|| unsafe { std::slice::from_raw_parts_mut(first, len) })
    }

    /// The items in C order.
    pub fn iter(&self) -> Iter<'_, T> {
        self.view().iter()
    }

    /// The items in C order, for writing.
    pub fn iter_mut(&mut self) -> IterMut<'_, T> {
        self.view_mut().into_iter()
    }

    /// Sets every item to a clone of `value`.
    pub fn fill(&mut self, value: T)
    where
        T: Clone,
    {
        self.iter_mut().for_each(|item| item.clone_from(&value));
    }
}

/// Panics if the index is out of range; [`ViewMut::get`] does not.
impl<T, I: AsRef<[usize]>> Index<I> for ViewMut<'_, T> {
    type Output = T;

    #[inline]
    fn index(&self, index: I) -> &T {
        let Some(item) = self.get(&index) else { index_out_of_range(index.as_ref(), self.shape()) };
        item
    }
}

impl<T, I: AsRef<[usize]>> IndexMut<I> for ViewMut<'_, T> {
    #[inline]
    fn index_mut(&mut self, index: I) -> &mut T {
        let index = index.as_ref();
        let Some(position) = self.layout.find(index) else {
            index_out_of_range(index, self.shape())
        };
        // SAFETY: the layout reaches this position, and `self` is borrowed exclusively.
        unsafe { &mut *self.memory.at(position) }
    }
}
