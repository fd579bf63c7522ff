//! The owned array.

use std::ops::{Index, IndexMut};

use super::{
    Iter, IterMut, Memory, View, ViewMut, exact_layout, index_out_of_range, shape_queries,
};
use crate::allocate::reserve;
use crate::error::Result;
use crate::layout::{Layout, Order};

/// Owned items, dense in C or Fortran order. Rearrange it through [`view`](Self::view).
///
/// ```
/// use restride::Array;
///
/// let mut table = Array::from_fn([2, 3], |index| 10 * index[0] + index[1])?;
/// table[[0, 0]] = 7;
/// assert_eq!(table.view().transpose().to_array()?.into_vec(), [7, 10, 1, 11, 2, 12]);
/// # Ok::<(), restride::Error>(())
/// ```
#[derive(Clone)]
pub struct Array<T> {
    pub(crate) items: Vec<T>,
    /// Reaches each index of `items` once.
    pub(crate) layout: Layout,
}

impl<T> Array<T> {
    /// Takes all of `items` in C order.
    pub fn from_vec(items: Vec<T>, shape: impl AsRef<[usize]>) -> Result<Self> {
        Ok(Self { layout: exact_layout("from_vec", shape.as_ref(), items.len())?, items })
    }

    /// Makes each item from its index, in C order.
    pub fn from_fn(
        shape: impl AsRef<[usize]>,
        mut make: impl FnMut(&[usize]) -> T,
    ) -> Result<Self> {
        let layout = Layout::c_order(shape).map_err(|error| error.during("from_fn"))?;
        let mut items = reserve("from_fn", layout.buffer_len())?;
        if let Some(mut cursor) = layout.first() {
            items.push(make(cursor.index()));
            while cursor.advance() {
                items.push(make(cursor.index()));
            }
        }
        Ok(Self { items, layout })
    }

    /// An array in C order whose items are all clones of `value`.
    pub fn filled(shape: impl AsRef<[usize]>, value: T) -> Result<Self>
    where
        T: Clone,
    {
        let layout = Layout::c_order(shape).map_err(|error| error.during("filled"))?;
        let mut items = reserve("filled", layout.buffer_len())?;
        items.resize(layout.buffer_len(), value);
        Ok(Self { items, layout })
    }

    shape_queries!();

    /// How the items are stored. Where both orders are the same, it is C.
    pub fn order(&self) -> Order {
        if self.layout.is_contiguous(Order::C) { Order::C } else { Order::Fortran }
    }

    /// Lends the items for reading.
    pub fn view(&self) -> View<'_, T> {
        // SAFETY: the layout stays inside `items`, which the result borrows.
        unsafe { View::assemble(Memory::of_slice(self.as_slice().into()), self.layout.clone()) }
    }

    /// Lends the items for writing.
    pub fn view_mut(&mut self) -> ViewMut<'_, T> {
        let memory = Memory::of_slice(self.as_mut_slice().into());
        // SAFETY: the layout reaches each of `items` once, and the result borrows them exclusively.
        unsafe { ViewMut::assemble(memory, self.layout.clone()) }
    }

    /// The item at `index`, if there is one.
    #[inline]
    pub fn get(&self, index: impl AsRef<[usize]>) -> Option<&T> {
        self.items.get(self.layout.find(index.as_ref())?)
    }

    /// The item at `index`, if there is one, for writing.
    #[inline]
    pub fn get_mut(&mut self, index: impl AsRef<[usize]>) -> Option<&mut T> {
        self.items.get_mut(self.layout.find(index.as_ref())?)
    }

    /// The items in C order, however they are stored.
    pub fn iter(&self) -> Iter<'_, T> {
        self.view().iter()
    }

    /// The items in C order, however they are stored, for writing.
    pub fn iter_mut(&mut self) -> IterMut<'_, T> {
        self.view_mut().into_iter()
    }

    /// The items as they are stored.
    pub fn as_slice(&self) -> &[T] {
        &self.items
    }

    /// The items as they are stored, for writing.
    pub fn as_mut_slice(&mut self) -> &mut [T] {
        &mut self.items
    }

    /// The items as they are stored, without a copy.
    pub fn into_vec(self) -> Vec<T> {
        self.items
    }
}

impl<'a, T> View<'a, T> {
    /// A new array in C order, made from each item in turn. `map(Clone::clone)` copies items of
    /// any type.
    ///
    /// ```
    /// let names = ["ab".to_string(), "c".to_string()];
    /// let lengths = restride::View::new(&names, [2])?.flip(0)?.map(String::len)?;
    /// assert_eq!(lengths.as_slice(), [1, 2]);
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn map<U>(&self, make: impl FnMut(&'a T) -> U) -> Result<Array<U>> {
        let mut items = reserve("map", self.len())?;
        self.iter().map(make).for_each(|item| items.push(item));
        Array::from_vec(items, self.shape())
    }
}

/// Panics if the index is out of range; [`Array::get`] does not.
impl<T, I: AsRef<[usize]>> Index<I> for Array<T> {
    type Output = T;

    #[inline]
    fn index(&self, index: I) -> &T {
        let Some(item) = self.get(&index) else { index_out_of_range(index.as_ref(), self.shape()) };
        item
    }
}

impl<T, I: AsRef<[usize]>> IndexMut<I> for Array<T> {
    #[inline]
    fn index_mut(&mut self, index: I) -> &mut T {
        let index = index.as_ref();
        let Some(position) = self.layout.find(index) else {
            index_out_of_range(index, self.shape())
        };
        &mut self.items[position]
    }
}

/// Arrays are equal if their shapes and their items are, whatever their order in memory.
impl<T: PartialEq> PartialEq for Array<T> {
    fn eq(&self, other: &Self) -> bool {
        self.view() == other.view()
    }
}

impl<T: Eq> Eq for Array<T> {}
