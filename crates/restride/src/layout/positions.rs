//! The positions of a layout as an iterator, which does index arithmetic once for each run.

use std::iter::FusedIterator;

use super::{Axis, Cursor, Layout, PerAxis, merge_axes, stepped};

/// The positions of a layout in C order, from [`Layout::positions`].
#[derive(Clone, Debug)]
#[must_use = "iterators are lazy"]
pub struct Positions {
    front: Walk,
    /// Walks the layout with every axis flipped.
    back: Walk,
    /// Saturates, at a count that no walk lives to reach.
    remaining: u128,
}

/// An endless walk, in runs along the innermost axis.
#[derive(Clone, Debug)]
struct Walk {
    /// Where the present run starts.
    start: Cursor,
    run: Axis,
    position: usize,
    left_in_run: usize,
}

impl Walk {
    /// The axes and the base make a valid layout that has items.
    fn new(mut axes: PerAxis<Axis>, base: usize) -> Self {
        let run = axes.pop().unwrap_or((1, 0));
        let (shape, steps) = axes.into_iter().unzip();
        let start = Layout { shape, steps, base }.first().expect("there are items");
        Self { start, run, position: base, left_in_run: run.0 }
    }

    /// Passes up to `most` positions of one run, and returns the first of them and their number.
    #[inline]
    fn take(&mut self, most: usize) -> (usize, usize) {
        if self.left_in_run == 0 {
            self.start.advance();
            (self.position, self.left_in_run) = (self.start.position(), self.run.0);
        }
        let (first, count) = (self.position, most.min(self.left_in_run));
        self.position = stepped(first, count, self.run.1);
        self.left_in_run -= count;
        (first, count)
    }
}

impl Iterator for Positions {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        self.remaining = self.remaining.checked_sub(1)?;
        Some(self.front.take(1).0)
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        let remaining = usize::try_from(self.remaining).ok();
        (remaining.unwrap_or(usize::MAX), remaining)
    }

    // A run becomes a counted loop, which the compiler can vectorise.
    #[inline]
    fn fold<B, F: FnMut(B, usize) -> B>(mut self, mut folded: B, mut visit: F) -> B {
        let step = self.front.run.1;
        while self.remaining > 0 {
            let (first, count) = self.front.take(self.size_hint().0);
            self.remaining -= count as u128;
            folded = (0..count).map(|nth| stepped(first, nth, step)).fold(folded, &mut visit);
        }
        folded
    }
}

impl DoubleEndedIterator for Positions {
    #[inline]
    fn next_back(&mut self) -> Option<usize> {
        self.remaining = self.remaining.checked_sub(1)?;
        Some(self.back.take(1).0)
    }
}

impl FusedIterator for Positions {}

impl Layout {
    /// The position of each index tuple, in C order.
    ///
    /// ```
    /// # use restride::Layout;
    /// assert!(Layout::fortran_order([2, 2])?.positions().eq([0, 2, 1, 3]));
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn positions(&self) -> Positions {
        let remaining =
            self.shape.iter().fold(1_u128, |count, &size| count.saturating_mul(size as u128));
        let axes = match isize::try_from(remaining) {
            Ok(0) => PerAxis::new(),
            Ok(_) => merge_axes(self.axes()),
            // A merged size could overflow.
            Err(_) => self.axes().collect(),
        };
        let last = axes.iter().fold(self.base, |at, &(size, step)| stepped(at, size - 1, step));
        let flipped = axes.iter().map(|&(size, step)| (size, -step)).collect();
        Positions { front: Walk::new(axes, self.base), back: Walk::new(flipped, last), remaining }
    }
}
