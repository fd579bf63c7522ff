//! The loops of a copy.

/// One axis of a copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Loop {
    pub len: usize,
    pub source: isize,
    pub destination: isize,
}

impl Loop {
    pub const ONCE: Self = Self { len: 1, source: 0, destination: 0 };

    /// A loop over `len` bytes that are contiguous on both sides.
    pub fn bytes(len: usize) -> Self {
        Self { len, source: 1, destination: 1 }
    }

    #[inline]
    pub fn step(&self, side: Side) -> isize {
        match side {
            Side::Source => self.source,
            Side::Destination => self.destination,
        }
    }

    /// From the first index to the last.
    #[inline]
    pub fn reach(&self, side: Side) -> isize {
        (self.len as isize - 1) * self.step(side)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Side {
    Source,
    Destination,
}
