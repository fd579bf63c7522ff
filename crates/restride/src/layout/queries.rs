//! Questions about a layout's sizes and positions that take no search.

use super::{Layout, Order, count_items};
use crate::error::{Result, fault};

impl Layout {
    /// Whether some axis has size 0.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.as_raw().is_empty()
    }

    /// The number of index tuples: 1 at rank 0, and an error above `isize::MAX`.
    pub fn item_count(&self) -> Result<usize> {
        count_items("item_count", &self.shape)
    }

    /// The lowest position, unless the layout is empty.
    pub fn min_position(&self) -> Option<usize> {
        (!self.is_empty()).then(|| self.base - self.as_raw().reach().0)
    }

    /// The highest position, unless the layout is empty.
    #[inline]
    pub fn max_position(&self) -> Option<usize> {
        (!self.is_empty()).then(|| self.base + self.as_raw().reach().1)
    }

    /// The length of the shortest buffer that holds every position.
    #[inline]
    pub fn buffer_len(&self) -> usize {
        self.max_position().map_or(0, |position| position + 1)
    }

    /// The size of the shortest axis, unless the rank is 0.
    pub fn min_size(&self) -> Option<usize> {
        self.shape.iter().copied().min()
    }

    /// The size of the longest axis, unless the rank is 0.
    pub fn max_size(&self) -> Option<usize> {
        self.shape.iter().copied().max()
    }

    /// Whether the shapes are equal.
    pub fn same_shape(&self, other: &Self) -> bool {
        self.shape == other.shape
    }

    /// Whether the ranks are equal and no axis is longer than `other`'s.
    pub fn is_contained_in(&self, other: &Self) -> bool {
        self.as_raw().is_contained_in(other.as_raw())
    }

    /// Whether walking in `order` visits consecutive positions. The base may be anything.
    pub fn is_contiguous(&self, order: Order) -> bool {
        let mut expected = 1_usize;
        self.is_empty()
            || order.fastest_first(self.rank()).filter(|&axis| self.shape[axis] > 1).all(|axis| {
                let follows = usize::try_from(self.steps[axis]) == Ok(expected);
                expected = expected.saturating_mul(self.shape[axis]);
                follows
            })
    }

    /// Whether `index` has one value for each axis, within its size.
    #[inline]
    pub fn contains_index(&self, index: impl AsRef<[usize]>) -> bool {
        self.as_raw().contains_index(index.as_ref())
    }

    /// The position of the item at `index`.
    #[inline]
    pub fn position(&self, index: impl AsRef<[usize]>) -> Result<usize> {
        let index = index.as_ref();
        self.find(index).ok_or_else(|| {
            fault!(
                "position",
                Index,
                "index {index:?} is out of range for shape {:?}",
                self.shape()
            )
        })
    }

    #[inline]
    pub(crate) fn find(&self, index: &[usize]) -> Option<usize> {
        self.contains_index(index).then(|| self.as_raw().position(index))
    }
}
