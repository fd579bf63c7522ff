//! Lists of indices or counts, which are read a block at a time and so need never be copied.

use std::convert::Infallible;
use std::fmt;
use std::ops::Range;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::{Arc, OnceLock};

use crate::allocate::{filled, reserve};
use crate::error::Result;
use crate::kernel::Indices;

/// The values read at a time. They stay in the first-level cache.
pub(crate) const BLOCK: usize = 256;
/// Reading a list that is longer than this takes longer than planning an operation.
pub(crate) const LONG_LIST: usize = 256;
/// The most running sums that are kept of a list of counts.
const MAX_SUMS: usize = 16 << 10;

/// Fills a block with the values from an index on.
type Reader = dyn Fn(usize, &mut [isize]) + Send + Sync;

/// The indices of a [`Take`](crate::Operation::Take), or the counts of a
/// [`Repeat`](crate::Operation::Repeat). Collect one, or convert a `Vec`. Clones share the values.
#[derive(Clone)]
pub struct IndexList(Arc<List>);

// Its values never change, so a panic cannot leave them half made.
impl UnwindSafe for IndexList {}
impl RefUnwindSafe for IndexList {}

struct List {
    len: usize,
    values: Values,
    sums: OnceLock<Sums>,
}

enum Values {
    /// With whether they lie in memory that is only lent for one call.
    Wide(Box<dyn AsRef<[isize]> + Send + Sync>, bool),
    /// Half as much to write, and to read again. With the shortest axis that has all as indices.
    Narrow(Vec<i32>, usize),
    /// Nothing may rely on two reads giving the same value.
    Read(Box<Reader>),
}

/// Enough running sums of some counts for a repeat to start anywhere.
pub(crate) struct Sums {
    /// It saturates if it overflows, or if any count is negative.
    pub total: usize,
    /// How many counts lie between two kept sums. It is a whole number of blocks.
    pub section: usize,
    /// The sum before each section.
    pub before: Vec<usize>,
}

impl IndexList {
    fn new(len: usize, values: Values) -> Self {
        Self(Arc::new(List { len, values, sums: OnceLock::new() }))
    }

    /// A list of `len` values that stay where they are. `read` fills a block with those from an
    /// index on. If its answers change, a run fails or takes other items, but stays in bounds.
    pub(crate) fn reading(
        len: usize,
        read: impl Fn(usize, &mut [isize]) + Send + Sync + 'static,
    ) -> Self {
        Self::new(len, Values::Read(Box::new(read)))
    }

    /// As [`reading`](Self::reading), for values that lie as a slice.
    pub(crate) fn borrowing(values: impl AsRef<[isize]> + Send + Sync + 'static) -> Self {
        Self::new(values.as_ref().len(), Values::Wide(Box::new(values), true))
    }

    /// A list that holds the values which this one has now.
    pub(crate) fn copied(&self) -> Result<Self> {
        let (mut narrow, mut farthest) = (reserve::<i32>("take", self.len())?, -1);
        let fits = self.try_for_blocks(0, |start, block| {
            let mut excess = 0;
            narrow.extend(block.iter().map(|&value| {
                excess |= (value as i64).wrapping_sub(i32::MIN.into());
                value as i32
            }));
            // A negative index is as far from its end as its complement is from the start.
            farthest = narrow[start..].iter().fold(farthest, |most, it| most.max(it ^ it >> 31));
            if excess >> i32::BITS == 0 { Ok(()) } else { Err(()) }
        });
        if fits.is_ok() {
            return Ok(Self::new(
                self.len(),
                Values::Narrow(narrow, (farthest as usize).wrapping_add(1)),
            ));
        }
        drop(narrow);
        let mut values = filled(0, self.len())?;
        self.read(0, &mut values);
        Ok(values.into())
    }

    /// The number of values.
    pub fn len(&self) -> usize {
        self.0.len
    }

    /// Whether there are no values.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The values, in order.
    pub fn iter(&self) -> impl Iterator<Item = isize> {
        (0..self.len()).step_by(BLOCK).flat_map(|start| {
            let (mut block, len) = ([0; BLOCK], BLOCK.min(self.len() - start));
            self.read(start, &mut block[..len]);
            block.into_iter().take(len)
        })
    }

    pub(crate) fn is_read_in_place(&self) -> bool {
        matches!(self.0.values, Values::Read(_) | Values::Wide(_, true))
    }

    /// Fills `block` with the values from `start` on, all of which exist.
    pub(crate) fn read(&self, start: usize, block: &mut [isize]) {
        match &self.0.values {
            Values::Wide(values, _) => {
                block.copy_from_slice(&(**values).as_ref()[start..][..block.len()])
            }
            Values::Narrow(values, _) => {
                let values = &values[start..][..block.len()];
                block.iter_mut().zip(values).for_each(|(to, &value)| *to = value as isize);
            }
            Values::Read(read) => read(start, block),
        }
    }

    /// Replaces each place in the list by the value there.
    pub(crate) fn look_up(&self, places: &mut [isize]) {
        match &self.0.values {
            Values::Wide(values, _) => {
                let values = (**values).as_ref();
                places.iter_mut().for_each(|at| *at = values[*at as usize]);
            }
            Values::Narrow(values, _) => {
                places.iter_mut().for_each(|at| *at = values[*at as usize] as isize)
            }
            Values::Read(read) => places.chunks_mut(1).for_each(|at| read(at[0] as usize, at)),
        }
    }

    /// Shows each block of values from `first` on, with the index at which it starts.
    pub(crate) fn try_for_blocks<E>(
        &self,
        first: usize,
        mut visit: impl FnMut(usize, &[isize]) -> Result<(), E>,
    ) -> Result<(), E> {
        let blocks = (first..self.len()).step_by(BLOCK);
        let mut blocks = blocks.map(|start| (start, BLOCK.min(self.len() - start)));
        match &self.0.values {
            Values::Wide(all, _) => {
                blocks.try_for_each(|(at, len)| visit(at, &(**all).as_ref()[at..][..len]))
            }
            _ => {
                let mut block = [0; BLOCK];
                blocks.try_for_each(|(start, len)| {
                    self.read(start, &mut block[..len]);
                    visit(start, &block[..len])
                })
            }
        }
    }

    /// Shows the values in `range` in as few slices as it can, each with the index at which it starts.
    pub(crate) fn try_for_slices<E>(
        &self,
        range: Range<usize>,
        mut visit: impl FnMut(usize, Indices<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        match &self.0.values {
            Values::Wide(all, _) => visit(range.start, Indices::Wide(&(**all).as_ref()[range])),
            Values::Narrow(all, _) => visit(range.start, Indices::Narrow(&all[range])),
            Values::Read(read) => range.clone().step_by(BLOCK).try_for_each(|start| {
                let block = &mut [0; BLOCK][..BLOCK.min(range.end - start)];
                read(start, block);
                visit(start, Indices::Wide(block))
            }),
        }
    }

    /// The first value that is no index of an axis of `size`, counted from either end.
    pub(crate) fn first_outside(&self, size: usize) -> Option<isize> {
        // A margin is negative for such a value, and signs can be gathered in vectors.
        let size = size as isize;
        let margin = |index: isize| index.wrapping_add(size) | (size - 1).wrapping_sub(index);
        let all_inside = match self.0.values {
            Values::Narrow(_, shortest) => shortest <= size as usize,
            _ => self
                .try_for_blocks(0, |_, block| {
                    let signs = block.iter().fold(0, |signs, &index| signs | margin(index));
                    if signs >= 0 { Ok(()) } else { Err(()) }
                })
                .is_ok(),
        };
        if all_inside { None } else { self.iter().find(|&index| margin(index) < 0) }
    }

    /// The sums of the values as counts. They are worked out once.
    pub(crate) fn sums(&self) -> &Sums {
        self.0.sums.get_or_init(|| {
            let section = self.len().div_ceil(MAX_SUMS).max(1).next_multiple_of(BLOCK);
            let (mut before, mut total) = (Vec::new(), 0_usize);
            let Ok(()) = self.try_for_blocks::<Infallible>(0, |start, block| {
                before.extend(start.is_multiple_of(section).then_some(total));
                total = total.saturating_add(sum_of_counts(block));
                Ok(())
            });
            Sums { total, section, before }
        })
    }

    /// The sum of the counts before the one at `index`. It saturates.
    pub(crate) fn sum_before(&self, index: usize) -> usize {
        let Sums { section, before, .. } = self.sums();
        let mut sum = before[index / section];
        _ = self.try_for_blocks(index - index % section, |start, block| {
            sum = sum.saturating_add(sum_of_counts(&block[..block.len().min(index - start)]));
            if start + BLOCK < index { Ok(()) } else { Err(()) }
        });
        sum
    }
}

/// The sum of at most a block of counts. Nearly always they are so small that adding them needs no
/// check, and the compiler can then use vectors.
fn sum_of_counts(counts: &[isize]) -> usize {
    let counts = counts.iter().map(|&count| count as usize);
    let add = |(sum, bits): (usize, usize), count: usize| (sum.wrapping_add(count), bits | count);
    match counts.clone().fold((0, 0), add) {
        (sum, bits) if bits <= usize::MAX / BLOCK => sum,
        (_, bits) if bits > isize::MAX as usize => usize::MAX,
        _ => counts.fold(0, usize::saturating_add),
    }
}

impl From<Vec<isize>> for IndexList {
    fn from(values: Vec<isize>) -> Self {
        Self::new(values.len(), Values::Wide(Box::new(values), false))
    }
}

impl FromIterator<isize> for IndexList {
    fn from_iter<I: IntoIterator<Item = isize>>(values: I) -> Self {
        Vec::from_iter(values).into()
    }
}

impl PartialEq for IndexList {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
            || (self.len() == other.len() && self.iter().eq(other.iter()))
    }
}

impl fmt::Debug for IndexList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::IndexList;

    #[test]
    fn a_copy_knows_which_axes_are_too_short() {
        for (last, size, outside) in [
            (9, 10, None),
            (10, 10, Some(10)),
            (-10, 10, None),
            (-11, 10, Some(-11)),
            (0, 0, Some(0)),
        ] {
            let list = IndexList::from_iter([0; 300].into_iter().chain([last]));
            assert_eq!(list.first_outside(size), outside);
            assert_eq!(list.copied().unwrap().first_outside(size), outside);
        }
        assert_eq!(IndexList::from(Vec::new()).copied().unwrap().first_outside(0), None);
    }
}
