//! Random choices, each of which may depend on the ones before. The fuzz targets use them too.

use std::ops::RangeInclusive;

use restride::{Layout, Slice};

pub const MAX: usize = isize::MAX as usize;

/// Numbers at which some sum, product or cast goes wrong.
const EXTREMES: [usize; 10] =
    [1 << 31, 1 << 32, 3 << 40, 1 << 61, 1 << 62, MAX - 1, MAX, MAX + 1, MAX + 2, usize::MAX];

/// Reads choices off a tape, which proptest shrinks towards zeros and so towards simple cases.
pub struct Dice {
    tape: std::vec::IntoIter<u16>,
    /// Whether numbers are often huge.
    pub is_wild: bool,
}

impl Dice {
    pub fn new(tape: Vec<u16>) -> Self {
        Self { tape: tape.into_iter(), is_wild: false }
    }

    /// It gives 0 for a `count` of 0, so that the choice of an axis also tries rank 0.
    pub fn below(&mut self, count: usize) -> usize {
        usize::from(self.tape.next().unwrap_or(0)) % count.max(1)
    }

    pub fn within(&mut self, range: RangeInclusive<usize>) -> usize {
        range.start() + self.below(range.end() - range.start() + 1)
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == count - 1
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    pub fn list<T>(&mut self, len: usize, mut make: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..len).map(|_| make(self)).collect()
    }

    pub fn shuffled<T>(&mut self, mut items: Vec<T>) -> Vec<T> {
        for nth in 0..items.len() {
            let other = self.within(nth..=items.len() - 1);
            items.swap(nth, other);
        }
        items
    }

    /// `usual`, or now and then a number that is probably wrong.
    pub fn mostly(&mut self, usual: usize) -> usize {
        match self.below(12) {
            8..11 if self.is_wild => self.pick(&EXTREMES),
            11 => self.below(7),
            _ => usual,
        }
    }

    /// From 1 to `limit`, and rarely 0.
    pub fn size(&mut self, limit: usize) -> usize {
        let size = if self.one_in(24) { 0 } else { self.within(1..=limit) };
        if self.is_wild { self.mostly(size) } else { size }
    }

    pub fn signed(&mut self, limit: usize) -> isize {
        let magnitude = self.within(0..=limit);
        let magnitude = if self.is_wild { self.mostly(magnitude) } else { magnitude } as isize;
        if self.one_in(3) { magnitude.wrapping_neg() } else { magnitude }
    }

    pub fn axis(&mut self, rank: usize) -> usize {
        let axis = self.below(rank);
        if self.one_in(4) { self.mostly(axis) } else { axis }
    }

    pub fn shape(&mut self) -> Vec<usize> {
        let rank = self.below(5);
        self.list(rank, |dice| dice.size(if rank < 3 { 8 } else { 4 }))
    }

    /// A small divisor of `size`, or `size` itself.
    pub fn divisor(&mut self, size: usize) -> usize {
        let small = (1..=24).filter(|&divisor| size.is_multiple_of(divisor));
        self.pick(&small.chain([size.max(1)]).collect::<Vec<_>>())
    }

    /// `rank` sizes whose product is `count`, unless the rank is 0.
    pub fn factors(&mut self, mut count: usize, rank: usize) -> Vec<usize> {
        let factor = |nth| {
            let size = if nth + 1 == rank { count } else { self.divisor(count) };
            count /= size.max(1);
            size
        };
        (0..rank).map(factor).collect()
    }

    /// A dense layout, or one with any steps, which may overlap.
    pub fn layout_of(&mut self, shape: &[usize]) -> Layout {
        let layout = match self.below(4) {
            0 => Layout::c_order(shape),
            1 => Layout::fortran_order(shape),
            _ => {
                let steps = self.list(shape.len(), |dice| dice.signed(12));
                Layout::from_steps(shape, &steps)
                    .and_then(|lowest| Layout::new(shape, &steps, lowest.base() + self.below(3)))
            }
        };
        // Only wild numbers are refused.
        layout.unwrap_or_else(|_| Layout::c_order([MAX]).unwrap())
    }

    pub fn layout(&mut self) -> Layout {
        let shape = self.shape();
        self.layout_of(&shape)
    }

    pub fn slices(&mut self, rank: usize) -> Vec<Slice> {
        let len = self.within(0..=rank + 1);
        self.list(len, |dice| match dice.below(10) {
            7 => Slice::Index(dice.signed(3)),
            8 => Slice::NewAxis,
            9 => Slice::Ellipsis,
            _ => {
                let mut bound = || dice.one_in(3).then(|| dice.signed(9));
                let (start, stop) = (bound(), bound());
                Slice::Range { start, stop, step: if dice.one_in(2) { dice.signed(6) } else { 1 } }
            }
        })
    }
}
