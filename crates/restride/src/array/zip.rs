//! Walking two or three views of one shape together.

use super::{Array, View, ViewMut};
use crate::error::{Result, ensure};

/// A view or an array, or a reference to one. It yields `&mut T` where it is writable and is owned
/// or borrowed mutably, and `&T` otherwise.
pub trait Zippable:
    IntoIterator<IntoIter: DoubleEndedIterator + ExactSizeIterator> + sealed::Shaped
{
}

mod sealed {
    pub trait Shaped {
        fn zipped_shape(&self) -> &[usize];
    }
}

macro_rules! zippable {
    ($($owner:ty),*) => {$(
        impl<T> Zippable for $owner {}

        impl<T> sealed::Shaped for $owner {
            fn zipped_shape(&self) -> &[usize] {
                self.shape()
            }
        }
    )*};
}

zippable!(
    View<'_, T>,
    &View<'_, T>,
    ViewMut<'_, T>,
    &ViewMut<'_, T>,
    &mut ViewMut<'_, T>,
    &Array<T>,
    &mut Array<T>
);

fn check_shapes(first: &impl Zippable, other: &impl Zippable) -> Result<()> {
    let (first, other) = (first.zipped_shape(), other.zipped_shape());
    ensure!(first == other, "zip", Shape, "the shapes {first:?} and {other:?} differ");
    Ok(())
}

/// The items of two views of one shape, index by index in C order.
///
/// ```
/// use restride::{Array, View, zip};
///
/// let mut sums = Array::filled([2, 2], 10)?;
/// for (sum, term) in zip(&mut sums, View::new(&[1, 2, 3, 4], [2, 2])?.transpose())? {
///     *sum += term;
/// }
/// assert_eq!(sums.as_slice(), [11, 13, 12, 14]);
/// # Ok::<(), restride::Error>(())
/// ```
pub fn zip<A: Zippable, B: Zippable>(
    a: A,
    b: B,
) -> Result<impl DoubleEndedIterator<Item = (A::Item, B::Item)> + ExactSizeIterator> {
    check_shapes(&a, &b)?;
    Ok(a.into_iter().zip(b))
}

/// The items of three views of one shape, index by index in C order.
#[allow(clippy::type_complexity)]
pub fn zip3<A: Zippable, B: Zippable, C: Zippable>(
    a: A,
    b: B,
    c: C,
) -> Result<impl DoubleEndedIterator<Item = (A::Item, B::Item, C::Item)> + ExactSizeIterator> {
    check_shapes(&a, &c)?;
    Ok(zip(a, b)?.zip(c).map(|((a, b), c)| (a, b, c)))
}
