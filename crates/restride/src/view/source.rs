//! Borrowed items under a nested layout.

use std::fmt;
use std::marker::PhantomData;

use super::{Memory, View, check_fits};
use crate::error::Result;
use crate::layout::Slice;
use crate::nested::NestedLayout;
use crate::pattern::Pattern;

/// Borrowed items that have been tiled, stretched or rebinned, ready to be copied from.
///
/// ```
/// use restride::View;
///
/// let enlarged = View::new(&[1, 2], [1, 2])?.flip(1)?.stretch([2, 2])?;
/// assert_eq!(enlarged.to_array()?.as_slice(), [2, 2, 1, 1, 2, 2, 1, 1]);
/// # Ok::<(), restride::Error>(())
/// ```
pub struct Source<'a, T> {
    /// Each position of `layout` holds a `T` that nothing changes during `'a`.
    pub(super) memory: Memory<T>,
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
}

impl<'a, T> From<View<'a, T>> for Source<'a, T> {
    fn from(view: View<'a, T>) -> Self {
        let layout = NestedLayout::new(&view.layout).expect("a view's count of items fits");
        Self { memory: view.memory, layout, borrow: PhantomData }
    }
}

/// Every one of these reaches only positions that the old layout did.
macro_rules! nested_operations {
    ($owner:ident: $(fn $name:ident($argument:ident: $kind:ty);)*) => {
        impl<'a, T> $owner<'a, T> {$(
            #[doc = concat!("The source under [`NestedLayout::", stringify!($name), "`].")]
            pub fn $name(&self, $argument: $kind) -> Result<Source<'a, T>> {
                let layout = self.layout.$name($argument)?;
                Ok(Source { memory: self.memory, layout, borrow: PhantomData })
            }
        )*}
    };
}

nested_operations! { View:
    fn tile(counts: impl AsRef<[usize]>);
    fn stretch(factors: impl AsRef<[usize]>);
    fn rebin(shape: impl AsRef<[usize]>);
    fn rearrange(pattern: &Pattern);
}

nested_operations! { Source:
    fn tile(counts: impl AsRef<[usize]>);
    fn stretch(factors: impl AsRef<[usize]>);
    fn rebin(shape: impl AsRef<[usize]>);
    fn rearrange(pattern: &Pattern);
    fn permute(axes: impl AsRef<[usize]>);
    fn flip(axis: usize);
    fn reshape(shape: impl AsRef<[usize]>);
    fn slice(slices: impl AsRef<[Slice]>);
}
