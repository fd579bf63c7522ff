//! Iterators over the items of a view, in C order.

use std::iter::FusedIterator;
use std::marker::PhantomData;

use super::Memory;
use crate::layout::{Layout, Positions};

macro_rules! item_iterator {
    ($(#[$doc:meta])* $name:ident, $send:ident, $($mutable:tt)?) => {
        $(#[$doc])*
        #[must_use = "iterators are lazy"]
        pub struct $name<'a, T> {
            memory: Memory<T>,
            positions: Positions,
            borrow: PhantomData<&'a $($mutable)? T>,
        }

        impl<T> $name<'_, T> {
            /// # Safety
            ///
            /// The items under `layout` are borrowed, as this iterator's references are, for its
            /// lifetime. If those are mutable, no two index tuples share a position.
            pub(super) unsafe fn new(memory: Memory<T>, layout: &Layout) -> Self {
                Self { memory, positions: layout.positions(), borrow: PhantomData }
            }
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
    /// The items of a view in C order, from [`View::iter`](super::View::iter).
    ///
    /// ```
    /// # use restride::View;
    /// assert!(View::new(&[1, 2, 3, 4], [2, 2])?.transpose().iter().rev().eq(&[4, 2, 3, 1]));
    /// # Ok::<(), restride::Error>(())
    /// ```
    Iter, Sync,
}

item_iterator! {
    /// The items of a writable view in C order, from [`iter_mut`](super::ViewMut::iter_mut).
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

impl<T> Clone for Iter<'_, T> {
    fn clone(&self) -> Self {
        Self { memory: self.memory, positions: self.positions.clone(), borrow: PhantomData }
    }
}
