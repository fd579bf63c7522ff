//! Lets a `for` loop take a view or an array.

use super::{Array, Iter, IterMut, View, ViewMut};

impl<'a, T> IntoIterator for ViewMut<'a, T> {
    type Item = &'a mut T;
    type IntoIter = IterMut<'a, T>;

    fn into_iter(self) -> IterMut<'a, T> {
        // SAFETY: the view is given up, and it had its items to itself for `'a`.
        unsafe { IterMut::new(self.memory, &self.layout) }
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
