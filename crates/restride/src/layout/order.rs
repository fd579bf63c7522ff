//! C order and Fortran order.

/// Which index varies fastest.
///
/// ```
/// # use restride::{Layout, Order};
/// assert_eq!(Layout::dense([2, 3], Order::C)?.steps(), [3, 1]);
/// assert_eq!(Layout::dense([2, 3], Order::Fortran)?.steps(), [1, 2]);
/// # Ok::<(), restride::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Order {
    /// The last index: row-major.
    #[default]
    C,
    /// The first index: column-major.
    Fortran,
}

impl Order {
    /// The axes of an array of this rank, from the fastest to the slowest.
    #[inline]
    pub(crate) fn fastest_first(self, rank: usize) -> impl Iterator<Item = usize> {
        (0..rank).map(move |nth| match self {
            Self::C => rank - 1 - nth,
            Self::Fortran => nth,
        })
    }
}
