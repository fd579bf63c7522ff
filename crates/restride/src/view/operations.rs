//! The operations of [`Layout`], passed on to the two kinds of view.

use super::{View, ViewMut};
use crate::error::{Result, ensure};
use crate::layout::{Layout, Slice, count_items};
use crate::pattern::Pattern;

/// Operations that may give several indices the same item, so only a [`View`] has them.
macro_rules! read_only_operations {
    ($(fn $name:ident($($argument:ident: $kind:ty),*);)*) => {
        impl<T> View<'_, T> {$(
            #[doc = concat!("The view under [`Layout::", stringify!($name), "`].")]
            pub fn $name(&self, $($argument: $kind),*) -> Result<Self> {
                let layout: Layout = self.layout.$name($($argument),*)?;
                count_items(stringify!($name), layout.shape())?;
                // SAFETY: an operation reaches only positions that the old layout did.
                Ok(unsafe { Self::assemble(self.memory, layout) })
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

one_to_one_operations! {
    fn crop(axis: usize, skip: usize, keep: usize);
    fn subsample(axis: usize, stride: usize);
    fn flip(axis: usize);
    fn swap_indices(first: usize, second: usize, count: usize);
    fn flip_indices(first: usize, last: usize);
    fn select(axes: impl AsRef<[usize]>, indices: impl AsRef<[usize]>);
    fn diagonal(along: usize, across: usize);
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
    fn rearrange_view(pattern: &Pattern);
}

impl<T> View<'_, T> {
    /// The view under [`Layout::transpose`].
    pub fn transpose(&self) -> Self {
        // SAFETY: the positions are the same.
        unsafe { Self::assemble(self.memory, self.layout.transpose()) }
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
