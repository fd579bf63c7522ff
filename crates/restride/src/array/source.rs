//! Borrowed items under a nested layout.

use std::fmt;
use std::marker::PhantomData;

use super::{Memory, View, check_fits, example};
use crate::error::Result;
use crate::layout::Slice;
use crate::nested::NestedLayout;
use crate::pattern::Pattern;

/// Borrowed items that have been tiled, stretched, rebinned or rearranged, ready to be copied from.
///
/// ```
/// use restride::View;
///
/// let enlarged = View::new(&[1, 2], [1, 2])?.flip(1)?.stretch([2, 2])?;
/// assert_eq!(enlarged.to_array()?.as_slice(), [2, 2, 1, 1, 2, 2, 1, 1]);
/// # Ok::<(), restride::Error>(())
/// ```
#[must_use = "an operation returns its result, and changes nothing in place"]
pub struct Source<'a, T> {
    /// Each position of `layout` holds a `T` that nothing changes during `'a`.
    pub(crate) memory: Memory<T>,
    pub(super) layout: NestedLayout,
    borrow: PhantomData<&'a T>,
}

// SAFETY: a source only reads its items, as a `&[T]` does.
unsafe impl<T: Sync> Send for Source<'_, T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for Source<'_, T> {}

impl<T> Clone for Source<'_, T> {
    fn clone(&self) -> Self {
        Self { memory: self.memory, layout: self.layout.clone(), borrow: PhantomData }
    }
}

impl<T> fmt::Debug for Source<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Source").field("layout", &self.layout).finish_non_exhaustive()
    }
}

impl<'a, T> Source<'a, T> {
    /// The positions of `items` that `layout` reaches.
    ///
    /// ```
    /// # use restride::{Layout, Source};
    /// let source = Source::with_layout(b"ab", Layout::c_order([2])?.tile([2])?)?;
    /// assert_eq!(source.to_array()?.as_slice(), b"abab");
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn with_layout(items: &'a [T], layout: NestedLayout) -> Result<Self> {
        check_fits(layout.parts(), items.len())?;
        Ok(Self { memory: Memory::of_slice(items.into()), layout, borrow: PhantomData })
    }

    /// Where the items lie.
    pub fn layout(&self) -> &NestedLayout {
        &self.layout
    }

    /// The size of each axis.
    pub fn shape(&self) -> &[usize] {
        self.layout.shape()
    }

    /// The number of axes.
    pub fn rank(&self) -> usize {
        self.layout.rank()
    }

    /// The source under [`NestedLayout::transpose`].
    pub fn transpose(&self) -> Self {
        Self { memory: self.memory, layout: self.layout.transpose(), borrow: PhantomData }
    }
}

impl<'a, T> From<View<'a, T>> for Source<'a, T> {
    fn from(view: View<'a, T>) -> Self {
        let layout = NestedLayout::new(&view.layout).expect("a view's count of items fits");
        Self { memory: view.memory, layout, borrow: PhantomData }
    }
}

/// Every one of these reaches only positions that the old layout did. Each is listed with its
/// example: an argument, and what that makes of `$sample`.
macro_rules! nested_operations {
    ($owner:ident $sample:literal: $(fn $name:ident($argument:ident: $kind:ty), $call:literal => $items:literal;)*) => {
        impl<'a, T> $owner<'a, T> {$(
            #[doc = concat!("The source under [`NestedLayout::", stringify!($name), "`].")]
            #[doc = example!(
                "let source = ", $sample, ".", stringify!($name), $call, "?;\n",
                "assert_eq!(source.to_array()?.as_slice(), b\"", $items, "\");"
            )]
            pub fn $name(&self, $argument: $kind) -> Result<Source<'a, T>> {
                let layout = self.layout.$name($argument)?;
                Ok(Source { memory: self.memory, layout, borrow: PhantomData })
            }
        )*}
    };
}

nested_operations! { View "View::new(b\"abcd\", [2, 2])?":
    fn tile(counts: impl AsRef<[usize]>), "([1, 2])" => "ababcdcd";
    fn stretch(factors: impl AsRef<[usize]>), "([1, 2])" => "aabbccdd";
    fn rebin(shape: impl AsRef<[usize]>), "([4, 1])" => "aacc";
    fn rearrange(pattern: &Pattern), "(&\"h w -> (w h)\".parse()?)" => "acbd";
}

nested_operations! { Source "View::new(b\"ab\", [2, 1])?.stretch([1, 2])?":
    fn tile(counts: impl AsRef<[usize]>), "([2, 1])" => "aabbaabb";
    fn stretch(factors: impl AsRef<[usize]>), "([2, 1])" => "aaaabbbb";
    fn rebin(shape: impl AsRef<[usize]>), "([2, 1])" => "ab";
    fn rearrange(pattern: &Pattern), "(&\"h w -> (w h)\".parse()?)" => "abab";
    fn permute(axes: impl AsRef<[usize]>), "([1, 0])" => "abab";
    fn flip(axis: usize), "(0)" => "bbaa";
    fn reshape(shape: impl AsRef<[usize]>), "([4])" => "aabb";
    fn slice(slices: impl AsRef<[Slice]>), "([Slice::Index(-1)])" => "bb";
}
