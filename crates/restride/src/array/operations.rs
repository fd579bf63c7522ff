//! The operations of [`Layout`], passed on to the two kinds of view.
//!
//! Each is listed with its example: a shape for the letters `abcdef`, arguments, and the result.

use super::{View, ViewMut, example};
use crate::error::{Result, ensure};
use crate::layout::{Layout, Slice, count_items};
use crate::pattern::Pattern;

/// Operations that may give several indices the same item, so only a [`View`] has them.
macro_rules! read_only_operations {
    ($(fn $name:ident($($argument:ident: $kind:ty),*), $shape:literal $call:literal => $items:literal;)*) => {
        impl<T> View<'_, T> {$(
            #[doc = concat!("The view under [`Layout::", stringify!($name), "`].")]
            #[doc = example!(
                "let view = View::new(b\"abcdef\", ", $shape, ")?;\n",
                "assert!(view.", stringify!($name), $call, "?.iter().eq(b\"", $items, "\"));"
            )]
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
    ($(fn $name:ident($($argument:ident: $kind:ty),*), $shape:literal $call:literal => $items:literal;)*) => {
        read_only_operations! { $(fn $name($($argument: $kind),*), $shape $call => $items;)* }

        impl<T> ViewMut<'_, T> {$(
            #[doc = concat!("The view under [`Layout::", stringify!($name), "`].")]
            #[doc = example!(
                "let mut items = *b\"abcdef\";\n",
                "let view = ViewMut::new(&mut items, ", $shape, ")?;\n",
                "assert!(view.", stringify!($name), $call, "?.iter().eq(b\"", $items, "\"));"
            )]
            pub fn $name(self, $($argument: $kind),*) -> Result<Self> {
                let layout = self.layout.$name($($argument),*)?;
                // SAFETY: the operation reaches some of the old positions, each of them once.
                Ok(unsafe { Self::assemble(self.memory, layout) })
            }
        )*}
    };
}

one_to_one_operations! {
    fn crop(axis: usize, skip: usize, keep: usize), "[2, 3]" "(1, 1, 2)" => "bcef";
    fn subsample(axis: usize, stride: usize), "[2, 3]" "(1, 2)" => "acdf";
    fn flip(axis: usize), "[2, 3]" "(1)" => "cbafed";
    fn swap_indices(first: usize, second: usize, count: usize), "[2, 3]" "(0, 1, 1)" => "adbecf";
    fn flip_indices(first: usize, last: usize), "[2, 3]" "(0, 1)" => "adbecf";
    fn select(axes: impl AsRef<[usize]>, indices: impl AsRef<[usize]>),
        "[2, 3]" "([1], [2])" => "cf";
    fn diagonal(along: usize, across: usize), "[2, 3]" "(0, 1)" => "abef";
    fn offset_diagonal(offset: isize, first: usize, second: usize), "[2, 3]" "(1, 0, 1)" => "bf";
    fn chop(axis: usize, length: usize, onto: usize), "[6, 1]" "(0, 2, 1)" => "acebdf";
    fn permute(axes: impl AsRef<[usize]>), "[2, 3]" "([1, 0])" => "adbecf";
    fn insert_axis(axis: usize), "[6]" "(0)" => "abcdef";
    fn remove_axis(axis: usize), "[1, 6]" "(0)" => "abcdef";
    fn slice(slices: impl AsRef<[Slice]>), "[6]" "([Slice::every(-2)])" => "fdb";
    fn reshape(shape: impl AsRef<[usize]>), "[6]" "([3, 2])" => "abcdef";
}

read_only_operations! {
    fn replicate(axis: usize, size: usize), "[6, 1]" "(1, 2)" => "aabbccddeeff";
    fn broadcast(shape: impl AsRef<[usize]>), "[6]" "([2, 6])" => "abcdefabcdef";
    fn windows(axis: usize, length: usize, stride: usize), "[6]" "(0, 4, 2)" => "abcdcdef";
    fn rearrange_view(pattern: &Pattern), "[2, 3]" "(&\"h w -> w h\".parse()?)" => "adbecf";
}

impl<T> View<'_, T> {
    /// The view under [`Layout::transpose`].
    ///
    /// ```
    /// # use restride::View;
    /// assert!(View::new(b"abcdef", [2, 3])?.transpose().iter().eq(b"adbecf"));
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn transpose(&self) -> Self {
        // SAFETY: the positions are the same.
        unsafe { Self::assemble(self.memory, self.layout.transpose()) }
    }
}

impl<T> ViewMut<'_, T> {
    /// The view under [`Layout::transpose`].
    ///
    /// ```
    /// # use restride::ViewMut;
    /// let mut items = *b"abcdef";
    /// assert!(ViewMut::new(&mut items, [2, 3])?.transpose().iter().eq(b"adbecf"));
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn transpose(self) -> Self {
        // SAFETY: the positions are the same.
        unsafe { Self::assemble(self.memory, self.layout.transpose()) }
    }

    /// The view under [`Layout::rearrange_view`]. A pattern that repeats items is refused with
    /// [`Overlap`](crate::ErrorKind::Overlap).
    ///
    /// ```
    /// # use restride::ViewMut;
    /// let mut pixels = *b"rgbRGB";
    /// let planes = ViewMut::new(&mut pixels, [1, 2, 3])?.rearrange_view(&"h w c -> c h w".parse()?)?;
    /// planes.select([0], [1])?.fill(b'.');
    /// assert_eq!(&pixels, b"r.bR.B");
    /// # Ok::<(), restride::Error>(())
    /// ```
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
