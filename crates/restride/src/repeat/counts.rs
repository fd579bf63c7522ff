//! Reading the counts in blocks, so that they are never copied whole.

use std::ops::Range;

use crate::error::{Error, Result, ensure, fault};

pub(super) const OPERATION: &str = "repeat";

/// The counts read at a time. They stay in the first-level cache.
const BLOCK: usize = 256;

/// The counts between two stored sums.
const SECTION: usize = 1 << 16;

/// Fills a block with the counts from an index on.
type Reader<'a> = dyn Fn(usize, &mut [usize]) + Sync + 'a;

/// The counts and their sums. Nothing may rely on reading the same count twice.
pub(super) struct Counts<'a> {
    read: Box<Reader<'a>>,
    len: usize,
    total: usize,
    /// The sum before each section but the first, from which a thread finds where to write.
    section_sums: Vec<usize>,
}

#[cold]
pub(super) fn counts_changed() -> Error {
    fault!(OPERATION, Argument, "the counts changed while they were in use")
}

/// The sum of one section. Nearly always a word holds it, and adding words needs no carry.
#[inline]
fn sum(counts: impl Iterator<Item = usize> + Clone) -> u128 {
    let add = |(sum, bits): (usize, usize), count: usize| (sum.wrapping_add(count), bits | count);
    match counts.clone().fold((0, 0), add) {
        (sum, bits) if bits <= usize::MAX / SECTION => sum as u128,
        _ => counts.map(|count| count as u128).sum(),
    }
}

impl<'a> Counts<'a> {
    pub(super) fn new(len: usize, count_at: impl Fn(usize) -> usize + Sync + 'a) -> Result<Self> {
        let (mut total, mut section_sums) = (0_u128, Vec::new());
        for start in (0..len).step_by(SECTION) {
            section_sums.extend((start > 0).then_some(total as usize));
            let section = start..len.min(start + SECTION);
            total += sum(section.map(&count_at));
            ensure!(
                total <= isize::MAX as u128,
                OPERATION,
                Overflow,
                "the sum of the counts overflows the limit of {}",
                isize::MAX
            );
        }
        let read = Box::new(move |start: usize, block: &mut [usize]| {
            block.iter_mut().zip(start..).for_each(|(count, index)| *count = count_at(index));
        });
        Ok(Self { read, len, total: total as usize, section_sums })
    }

    pub(super) fn total(&self) -> usize {
        self.total
    }

    /// The number of slabs written before slab number `slab` is. It saturates.
    pub(super) fn written_before(&self, slab: usize) -> usize {
        let (rounds, index) = (slab / self.len, slab % self.len);
        let (section, mut remaining) = (index / SECTION, index % SECTION);
        let mut sum = rounds * self.total + self.section_sums[..section].last().unwrap_or(&0);
        let mut cycle = self.cycle_from(index - remaining);
        while remaining > 0 {
            let counts = cycle.take(remaining);
            sum = counts.iter().fold(sum, |sum, &count| sum.saturating_add(count));
            remaining -= counts.len();
        }
        sum
    }

    /// The count of each slab from number `slab` on. There must be some counts.
    pub(super) fn cycle_from(&self, slab: usize) -> Cycle<'_> {
        Cycle { counts: self, next: slab % self.len, block: [0; BLOCK], rounds: 0, unused: 0..0 }
    }
}

/// The counts, over and over.
pub(super) struct Cycle<'a> {
    counts: &'a Counts<'a>,
    /// The index of the first count after those in `block`.
    next: usize,
    block: [usize; BLOCK],
    /// How often `block` holds all the counts. Few counts are read once and then kept.
    rounds: usize,
    unused: Range<usize>,
}

impl Cycle<'_> {
    /// The next counts: at least one, and at most `wanted`.
    pub(super) fn take(&mut self, wanted: usize) -> &[usize] {
        if self.unused.is_empty() {
            self.unused = 0..self.refill(wanted);
        }
        let start = self.unused.start;
        self.unused.start += wanted.min(self.unused.len());
        &self.block[start..self.unused.start]
    }

    fn refill(&mut self, wanted: usize) -> usize {
        let len = self.counts.len;
        if self.rounds == 0 {
            let taken = BLOCK.min(len - self.next);
            (self.counts.read)(self.next, &mut self.block[..taken]);
            self.next = (self.next + taken) % len;
            if taken < len {
                return taken;
            }
            self.rounds = 1;
        }
        while self.rounds * len < wanted && (self.rounds + 1) * len <= BLOCK {
            self.block.copy_within(..len, self.rounds * len);
            self.rounds += 1;
        }
        self.rounds * len
    }
}
