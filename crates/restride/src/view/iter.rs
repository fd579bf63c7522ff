//! Iterators over the items of a view, in C order.

use std::iter::FusedIterator;
use std::marker::PhantomData;

use super::{Array, Memory, View, ViewMut};
use crate::layout::Positions;

macro_rules! item_iterator {
    ($(#[$doc:meta])* $name:ident, $send:ident, $($mutable:tt)?) => {
        $(#[$doc])*
        #[must_use = "iterators are lazy"]
        pub struct $name<'a, T> {
            memory: Memory<T>,
            positions: Positions,
            borrow: PhantomData<&'a $($mutable)? T>,
        }

        // SAFETY: the iterator is the references that it has yet to give out.
        unsafe impl<T: $send> Send for $name<'_, T> {}
        // SAFETY: a shared reference to it reaches no item, or gives out nothing but `&T`.
        unsafe impl<T: Sync> Sync for $name<'_, T> {}

        impl<'a, T> Iterator for $name<'a, T> {
            type Item = &'a $($mutable)? T;

            #[inline]
            fn next(&mut self) -> Option<Self::Item> {
                // SAFETY: each index tuple of the view comes once, from one end or the other, and
                // in a writable view no two share a position.
                self.positions.next().map(|position| unsafe { &$($mutable)? *self.memory.at(position) })
            }

            fn size_hint(&self) -> (usize, Option<usize>) {
                self.positions.size_hint()
            }

            #[inline]
            fn fold<B, F: FnMut(B, Self::Item) -> B>(self, first: B, mut visit: F) -> B {
                let memory = self.memory;
                self.positions.fold(first, |folded, position| {
                    // SAFETY: as in `next`.
                    visit(folded, unsafe { &$($mutable)? *memory.at(position) })
                })
            }
        }

        impl<T> DoubleEndedIterator for $name<'_, T> {
            #[inline]
            fn next_back(&mut self) -> Option<Self::Item> {
                // SAFETY: as in `next`.
                self.positions.next_back().map(|position| unsafe { &$($mutable)? *self.memory.at(position) })
            }
        }

        impl<T> ExactSizeIterator for $name<'_, T> {}
        impl<T> FusedIterator for $name<'_, T> {}

        impl<T> std::fmt::Debug for $name<'_, T> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($name)).field("len", &self.len()).finish_non_exhaustive()
            }
        }
    };
}

item_iterator! {
    /// The items of a view in C order, from [`View::iter`].
    ///
    /// ```
    /// # use restride::View;
    /// assert!(View::new(&[1, 2, 3, 4], [2, 2])?.transpose().iter().rev().eq(&[4, 2, 3, 1]));
    /// # Ok::<(), restride::Error>(())
    /// ```
    Iter, Sync,
}

item_iterator! {
    /// The items of a writable view in C order, from [`ViewMut::iter_mut`].
    ///
    /// ```
    /// # use restride::ViewMut;
    /// let mut items = [0; 4];
    /// for (item, number) in ViewMut::new(&mut items, [2, 2])?.transpose().iter_mut().zip(1..) {
    ///     *item = number;
    /// }
    /// assert_eq!(items, [1, 3, 2, 4]);
    /// # Ok::<(), restride::Error>(())
    /// ```
    IterMut, Send, mut
}

impl<'a, T> Iter<'a, T> {
    pub(super) fn new(view: &View<'a, T>) -> Self {
        Self { memory: view.memory, positions: view.layout.positions(), borrow: PhantomData }
    }
}

impl<T> Clone for Iter<'_, T> {
    fn clone(&self) -> Self {
        Self { memory: self.memory, positions: self.positions.clone(), borrow: PhantomData }
    }
}

impl<'a, T> IntoIterator for ViewMut<'a, T> {
    type Item = &'a mut T;
    type IntoIter = IterMut<'a, T>;

    fn into_iter(self) -> IterMut<'a, T> {
        IterMut { memory: self.memory, positions: self.layout.positions(), borrow: PhantomData }
    }
}

macro_rules! iterate_with {
    ($($owner:ty => $method:ident -> $iterator:ident;)*) => {$(
        impl<'a, 'b, T> IntoIterator for $owner {
            type Item = <$iterator<'a, T> as Iterator>::Item;
            type IntoIter = $iterator<'a, T>;

            fn into_iter(self) -> Self::IntoIter {
                self.$method()
            }
        }
    )*};
}

iterate_with! {
    View<'a, T> => iter -> Iter;
    &'b View<'a, T> => iter -> Iter;
    &'a ViewMut<'b, T> => iter -> Iter;
    &'a mut ViewMut<'b, T> => iter_mut -> IterMut;
    &'a Array<T> => iter -> Iter;
    &'a mut Array<T> => iter_mut -> IterMut;
}
