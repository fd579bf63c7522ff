//! Copies of ndarray's arrays, and conversions to and from them.

mod convert;

use bytemuck::NoUninit;
use ndarray::{ArrayRef, Dimension};

use crate::array::{Lazy, View, ViewMut, copy};
use crate::error::Result;

/// restride's copies, as methods of ndarray's arrays and views. It needs the feature `ndarray`.
///
/// For any other operation, convert to a [`View`] or a [`ViewMut`] with `try_from`, which copies
/// nothing.
///
/// ```
/// use ndarray::array;
/// use restride::NdarrayExt;
///
/// let columns = array![[1, 2, 3], [4, 5, 6]].t().to_standard_layout()?;
/// assert_eq!(columns.as_slice(), Some(&[1, 4, 2, 5, 3, 6][..]));
/// # Ok::<(), restride::Error>(())
/// ```
pub trait NdarrayExt<T, D: Dimension>: sealed::Sealed {
    /// Copies the items to a new array in C order, even if they are in that order already.
    fn to_standard_layout(&self) -> Result<ndarray::Array<T, D>>;

    /// Overwrites the items with those of `source`, broadcast to this shape, as ndarray's `assign`
    /// does.
    ///
    /// ```
    /// # use {ndarray::array, restride::NdarrayExt};
    /// let mut table = array![[0, 0], [0, 0]];
    /// table.assign_from(&array![1, 2])?;
    /// assert_eq!(table, array![[1, 2], [1, 2]]);
    /// # Ok::<(), restride::Error>(())
    /// ```
    fn assign_from<E: Dimension>(&mut self, source: &ArrayRef<T, E>) -> Result<()>;

    /// A new array under [`NestedLayout::tile`](crate::NestedLayout::tile). Only an array of
    /// dynamic rank can have more counts than axes.
    fn tile(&self, counts: impl AsRef<[usize]>) -> Result<ndarray::Array<T, D>>;

    /// A new array under [`NestedLayout::stretch`](crate::NestedLayout::stretch).
    fn stretch(&self, factors: impl AsRef<[usize]>) -> Result<ndarray::Array<T, D>>;
}

mod sealed {
    pub trait Sealed {}

    impl<T, D> Sealed for ndarray::ArrayRef<T, D> {}
}

/// Copies what `operation` makes of `array`, once ndarray is known to take its shape.
fn copied<'a, T: NoUninit, D: Dimension>(
    name: &'static str,
    array: &'a ArrayRef<T, D>,
    operation: impl FnOnce(View<'a, T>) -> Result<Lazy<'a, T>>,
) -> Result<ndarray::Array<T, D>> {
    let result = View::try_from(array.view()).and_then(operation).and_then(|source| {
        convert::dimension::<D>(source.shape())?;
        source.to_array()?.try_into()
    });
    result.map_err(|error| error.during(name))
}

impl<T: NoUninit, D: Dimension> NdarrayExt<T, D> for ArrayRef<T, D> {
    fn to_standard_layout(&self) -> Result<ndarray::Array<T, D>> {
        let result = View::try_from(self.view()).and_then(|view| view.to_array()?.try_into());
        result.map_err(|error| error.during("to_standard_layout"))
    }

    fn assign_from<E: Dimension>(&mut self, source: &ArrayRef<T, E>) -> Result<()> {
        let result = ViewMut::try_from(self.view_mut()).and_then(|mut destination| {
            copy(&View::try_from(source.view())?.broadcast(destination.shape())?, &mut destination)
        });
        result.map_err(|error| error.during("assign_from"))
    }

    fn tile(&self, counts: impl AsRef<[usize]>) -> Result<ndarray::Array<T, D>> {
        copied("tile", self, |view| view.tile(counts))
    }

    fn stretch(&self, factors: impl AsRef<[usize]>) -> Result<ndarray::Array<T, D>> {
        copied("stretch", self, |view| view.stretch(factors))
    }
}
