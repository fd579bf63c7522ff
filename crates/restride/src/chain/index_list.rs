//! Lists of indices or counts, which are read a block at a time and so need never be copied.

use std::fmt;
use std::sync::Arc;

/// The values read at a time. They stay in the first-level cache.
pub(super) const BLOCK: usize = 256;

/// Fills a block with the values from an index on.
type Reader = dyn Fn(usize, &mut [isize]) + Send + Sync;

/// The indices of a [`Take`](crate::Operation::Take), or the counts of a
/// [`Repeat`](crate::Operation::Repeat). Clones share the values.
///
/// ```
/// let list = restride::IndexList::from(vec![2, 0, -1]);
/// assert!(list.iter().eq([2, 0, -1]));
/// ```
#[derive(Clone)]
pub struct IndexList {
    len: usize,
    read: Arc<Reader>,
}

impl IndexList {
    /// A list of `len` values that stay where they are. `read` fills a block with those from an
    /// index on. If its answers change, a run fails or takes other items, but stays in bounds.
    pub(crate) fn reading(
        len: usize,
        read: impl Fn(usize, &mut [isize]) + Send + Sync + 'static,
    ) -> Self {
        Self { len, read: Arc::new(read) }
    }

    /// The number of values.
    ///
    /// ```
    /// assert_eq!(restride::IndexList::from(vec![7, 7]).len(), 2);
    /// ```
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no values.
    ///
    /// ```
    /// assert!(restride::IndexList::from(vec![]).is_empty());
    /// ```
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The values, in order.
    ///
    /// ```
    /// assert_eq!(restride::IndexList::from_iter(1..4).iter().sum::<isize>(), 6);
    /// ```
    pub fn iter(&self) -> impl Iterator<Item = isize> {
        (0..self.len).step_by(BLOCK).flat_map(|start| {
            let (mut block, len) = ([0; BLOCK], BLOCK.min(self.len - start));
            self.read(start, &mut block[..len]);
            block.into_iter().take(len)
        })
    }

    /// Fills `block` with the values from `start` on, all of which exist.
    pub(super) fn read(&self, start: usize, block: &mut [isize]) {
        (self.read)(start, block);
    }

    /// Shows each block of values in turn, with the index of its first.
    pub(super) fn try_for_blocks<E>(
        &self,
        mut visit: impl FnMut(usize, &[isize]) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut block = [0; BLOCK];
        (0..self.len).step_by(BLOCK).try_for_each(|start| {
            let block = &mut block[..BLOCK.min(self.len - start)];
            self.read(start, block);
            visit(start, block)
        })
    }

    pub(super) fn is_clone_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.read, &other.read)
    }
}

impl From<Vec<isize>> for IndexList {
    fn from(values: Vec<isize>) -> Self {
        Self::reading(values.len(), move |start, block| {
            block.copy_from_slice(&values[start..][..block.len()]);
        })
    }
}

impl FromIterator<isize> for IndexList {
    fn from_iter<I: IntoIterator<Item = isize>>(values: I) -> Self {
        Vec::from_iter(values).into()
    }
}

impl PartialEq for IndexList {
    fn eq(&self, other: &Self) -> bool {
        self.is_clone_of(other) || (self.len == other.len && self.iter().eq(other.iter()))
    }
}

impl fmt::Debug for IndexList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}
