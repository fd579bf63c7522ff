//! The operations of [`Layout`], passed on to views and to [`Lazy`].

use bytemuck::NoUninit;

use super::{Lazy, View, ViewMut};
use crate::chain::Operation;
use crate::error::{Result, ensure};
use crate::layout::{Layout, Slice, count_items};
use crate::pattern::Pattern;

/// Operations that may give several indices the same item, so a [`ViewMut`] lacks them.
macro_rules! read_only_operations {
    ($(fn $name:ident($($argument:ident: $kind:ty),*);)*) => {
        impl<T> View<'_, T> {$(
            #[doc = concat!("The view under [`Layout::", stringify!($name), "`].")]
            pub fn $name(&self, $($argument: $kind),*) -> Result<Self> {
                self.under(stringify!($name), self.layout.$name($($argument),*)?)
            }
        )*}

        impl<T: NoUninit> Lazy<'_, T> {$(
            #[doc = concat!("The items under [`Layout::", stringify!($name), "`].")]
            pub fn $name(&self, $($argument: $kind),*) -> Result<Self> {
                self.then(Operation::View(Layout::c_order(self.shape())?.$name($($argument),*)?))
            }
        )*}
    };
}

/// Operations that take different new indices to different old ones.
macro_rules! one_to_one_operations {
    ($(fn $name:ident($($argument:ident: $kind:ty),*);)*) => {
        read_only_operations! { $(fn $name($($argument: $kind),*);)* }

        impl<T> ViewMut<'_, T> {$(
            #[doc = concat!("The view under [`Layout::", stringify!($name), "`].")]
            pub fn $name(self, $($argument: $kind),*) -> Result<Self> {
                let layout = self.layout.$name($($argument),*)?;
                // SAFETY: the operation reaches some of the old positions, each of them once.
                Ok(unsafe { Self::assemble(self.memory, layout) })
            }
        )*}
    };
}

/// Operations whose result is a nested layout, which no view can hold.
macro_rules! nested_operations {
    ($(fn $name:ident($argument:ident: $kind:ty) => $operation:expr;)*) => {$(
        impl<'a, T: NoUninit> View<'a, T> {
            #[doc = concat!("The items under [`Layout::", stringify!($name), "`].")]
            pub fn $name(&self, $argument: $kind) -> Result<Lazy<'a, T>> {
                // SAFETY: an operation reaches only positions that the old layout did.
                unsafe { Lazy::nested(self.memory, &self.layout.$name($argument)?) }
            }
        }

        impl<T: NoUninit> Lazy<'_, T> {
            #[doc = concat!("The items under [`Layout::", stringify!($name), "`].")]
            pub fn $name(&self, $argument: $kind) -> Result<Self> {
                self.then($operation)
            }
        }
    )*};
}

one_to_one_operations! {
    fn crop(axis: usize, skip: usize, keep: usize);
    fn subsample(axis: usize, stride: usize);
    fn flip(axis: usize);
    fn swap_indices(first: usize, second: usize, count: usize);
    fn flip_indices(first: usize, last: usize);
    fn select(axes: impl AsRef<[usize]>, indices: impl AsRef<[usize]>);
    fn diagonal(along: usize, across: usize);
    fn offset_diagonal(offset: isize, first: usize, second: usize);
    fn chop(axis: usize, length: usize, onto: usize);
    fn permute(axes: impl AsRef<[usize]>);
    fn insert_axis(axis: usize);
    fn remove_axis(axis: usize);
    fn slice(slices: impl AsRef<[Slice]>);
    fn reshape(shape: impl AsRef<[usize]>);
}

read_only_operations! {
    fn replicate(axis: usize, size: usize);
    fn broadcast(shape: impl AsRef<[usize]>);
    fn windows(axis: usize, length: usize, stride: usize);
}

nested_operations! {
    fn tile(counts: impl AsRef<[usize]>) => Operation::Tile(counts.as_ref().to_vec());
    fn stretch(factors: impl AsRef<[usize]>) => Operation::Stretch(factors.as_ref().to_vec());
    fn rebin(shape: impl AsRef<[usize]>) => Operation::Rebin(shape.as_ref().to_vec());
    fn rearrange(pattern: &Pattern) => Operation::Pattern(pattern.clone());
}

impl<T> View<'_, T> {
    /// `layout` is what the operation called `name` made of this view's.
    fn under(&self, name: &'static str, layout: Layout) -> Result<Self> {
        count_items(name, layout.shape())?;
        // SAFETY: an operation reaches only positions that the old layout did.
        Ok(unsafe { Self::assemble(self.memory, layout) })
    }

    /// The view under [`Layout::transpose`].
    pub fn transpose(&self) -> Self {
        // SAFETY: the positions are the same.
        unsafe { Self::assemble(self.memory, self.layout.transpose()) }
    }

    /// The view under [`Layout::rearrange_view`].
    pub fn rearrange_view(&self, pattern: &Pattern) -> Result<Self> {
        self.under("rearrange_view", self.layout.rearrange_view(pattern)?)
    }
}

impl<T> ViewMut<'_, T> {
    /// The view under [`Layout::transpose`].
    pub fn transpose(self) -> Self {
        // SAFETY: the positions are the same.
        unsafe { Self::assemble(self.memory, self.layout.transpose()) }
    }

    /// The view under [`Layout::rearrange_view`]. A pattern that repeats items is refused with
    /// [`Overlap`](crate::ErrorKind::Overlap).
    pub fn rearrange_view(self, pattern: &Pattern) -> Result<Self> {
        let layout = self.layout.rearrange_view(pattern)?;
        ensure!(
            layout.item_count()? <= self.len(),
            "rearrange_view",
            Overlap,
            "`{pattern}` repeats the items of shape {:?}, so they cannot be written to",
            self.shape()
        );
        // SAFETY: a pattern takes each old index equally often, so here at most once.
        Ok(unsafe { Self::assemble(self.memory, layout) })
    }
}
