//! The bytes that a pass may touch. Every pass is checked against them as it is planned, in every
//! build, so that a mistake in the index arithmetic gives an error and never a stray load or store.

use std::ops::Range;

use crate::error::{Result, ensure};

/// With this shift, every position is in the first buffer.
pub(crate) const ONE_BUFFER: u32 = isize::BITS - 1;

/// The buffers that a pass writes. Their positions are numbered as one range: the bits from `shift`
/// up tell the buffer, and the others the byte.
#[derive(Clone, Copy)]
pub(crate) struct Destinations {
    pub count: usize,
    /// The length of each.
    pub bytes: usize,
    pub shift: u32,
}

impl Destinations {
    pub fn one(bytes: usize) -> Self {
        Self { count: 1, bytes, shift: ONE_BUFFER }
    }

    /// Whether a step goes from one buffer to another.
    pub fn is_crossed_by(&self, step: isize) -> bool {
        step >> self.shift > 0
    }

    /// Checks the writes of `unit` bytes at `start` plus any of these multiples of a step: from 0 to
    /// the first of each pair, times the second. No step is negative.
    pub fn check(
        &self,
        start: isize,
        loops: impl Iterator<Item = (usize, isize)>,
        unit: usize,
    ) -> Result<()> {
        let split = |position: isize| {
            (position >> self.shift, position & (usize::MAX >> (usize::BITS - self.shift)) as isize)
        };
        let (mut buffers, mut bytes) =
            (Span::new(split(start).0, 1), Span::new(split(start).1, unit));
        for (last, step) in loops {
            (buffers, bytes) =
                (buffers.along(last, split(step).0), bytes.along(last, split(step).1));
        }
        buffers.check(0..self.count as isize, "the list of destinations")?;
        bytes.check(0..self.bytes as isize, "a destination")
    }
}

/// From the lowest position that some loops reach to the end of the highest. It saturates, and then
/// fits no buffer.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    start: i128,
    end: i128,
}

impl Span {
    pub fn new(start: isize, len: usize) -> Self {
        Self { start: start as i128, end: start as i128 + len as i128 }
    }

    pub fn of(range: Range<isize>) -> Self {
        Self { start: range.start as i128, end: range.end as i128 }
    }

    /// The same span at each multiple of `step`, from 0 to `last`.
    pub fn along(self, last: usize, step: isize) -> Self {
        let reach = last as i128 * step as i128;
        Self {
            start: self.start.saturating_add(reach.min(0)),
            end: self.end.saturating_add(reach.max(0)),
        }
    }

    pub fn moved(self, by: isize) -> Self {
        Self {
            start: self.start.saturating_add(by as i128),
            end: self.end.saturating_add(by as i128),
        }
    }

    pub fn check(self, allowed: Range<isize>, name: &str) -> Result<()> {
        let Self { start, end } = self;
        ensure!(
            allowed.start as i128 <= start && end <= allowed.end as i128,
            "plan",
            OutOfBounds,
            "a step would reach {start}..{end} of {name}, which has {allowed:?}; this is a bug in restride"
        );
        Ok(())
    }
}
