//! From two layouts to the fewest loops that copy between them.

use std::ops::Range;

use smallvec::SmallVec;

use crate::kernel::Loop;
use crate::layout::Layout;

pub(super) type Loops = SmallVec<[Loop; 6]>;

/// A copy as nested loops around the move of one *unit*. Everything counts bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Nest {
    /// By rising destination step, which is positive. None is shorter than 2, and no two could be
    /// one.
    pub loops: Loops,
    /// Bytes that are contiguous on both sides: one or more items. It is 0 if nothing is copied.
    pub unit: usize,
    pub source_start: isize,
    pub destination_start: isize,
}

impl Nest {
    /// Pairs the axes of `destination` with `parts`, runs of which make up each of them. Positions
    /// count `scale` bytes, and both layouts fit the address space.
    #[inline]
    pub fn new(parts: &Layout, destination: &Layout, scale: usize, item_size: usize) -> Self {
        let scale = scale as isize;
        let mut nest = Self { loops: Loops::new(), unit: 0, source_start: 0, destination_start: 0 };
        if item_size == 0 || destination.is_empty() {
            return nest;
        }
        nest.unit = item_size;
        nest.source_start = parts.base() as isize * scale;
        nest.destination_start = destination.base() as isize * scale;
        let mut axes = destination.axes().rev();
        let (mut size, mut covered, mut step) = (1, 1, 0);
        for (len, source) in parts.axes().rev().filter(|&(len, _)| len > 1) {
            while covered == size {
                (size, step) = axes.next().expect("the shapes are equal");
                covered = 1;
            }
            nest.insert(Loop {
                len,
                source: source * scale,
                destination: step * covered as isize * scale,
            });
            covered *= len;
        }
        nest.merge();
        nest
    }

    /// Adds a loop in its place, turned round if it would write backwards.
    #[inline]
    fn insert(&mut self, mut axis: Loop) {
        if axis.destination < 0 {
            let last = axis.len as isize - 1;
            self.source_start += last * axis.source;
            self.destination_start += last * axis.destination;
            axis = axis.reversed();
        }
        self.loops.push(axis);
        let loops = &mut self.loops[..];
        let mut at = loops.len() - 1;
        while at > 0 && loops[at - 1].destination > axis.destination {
            loops.swap(at - 1, at);
            at -= 1;
        }
    }

    /// Joins each loop that continues the one inside it, or the unit, on both sides.
    #[inline]
    fn merge(&mut self) {
        let loops = &mut self.loops[..];
        let mut kept = 0;
        for nth in 0..loops.len() {
            let outer = loops[nth];
            let inner = if kept == 0 { Loop::bytes(self.unit) } else { loops[kept - 1] };
            let len = inner.len as isize;
            if inner.source.checked_mul(len) != Some(outer.source)
                || inner.destination.checked_mul(len) != Some(outer.destination)
            {
                loops[kept] = outer;
                kept += 1;
            } else if kept == 0 {
                self.unit *= outer.len;
            } else {
                loops[kept - 1].len *= outer.len;
            }
        }
        self.loops.truncate(kept);
    }

    /// The number of units.
    #[inline]
    pub fn units(&self) -> usize {
        self.loops.iter().map(|axis| axis.len).product()
    }

    /// The bytes written.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.unit * self.units()
    }

    /// From the lowest byte read to the end of the highest.
    pub fn source_span(&self) -> Range<usize> {
        self.span(self.source_start, |axis| axis.source)
    }

    /// From the lowest byte written to the end of the highest.
    pub fn destination_span(&self) -> Range<usize> {
        self.span(self.destination_start, |axis| axis.destination)
    }

    fn span(&self, start: isize, step: impl Fn(&Loop) -> isize) -> Range<usize> {
        let reaches = self.loops.iter().map(|axis| (axis.len as isize - 1) * step(axis));
        let (low, high) = reaches
            .fold((start, start), |(low, high), reach| (low + reach.min(0), high + reach.max(0)));
        low as usize..high as usize + self.unit
    }

    /// The numbers of the loops that move in the source, by rising step.
    pub fn source_order(&self) -> SmallVec<[usize; 8]> {
        let moving = (0..self.loops.len()).filter(|&nth| self.loops[nth].source != 0);
        let mut order: SmallVec<[usize; 8]> = moving.collect();
        order.sort_unstable_by_key(|&nth| (self.loops[nth].source.unsigned_abs(), nth));
        order
    }

    /// Whether some byte within the source's span is no item's.
    pub fn source_has_gaps(&self) -> bool {
        let mut covered = self.unit;
        self.source_order().into_iter().any(|nth| {
            let Loop { len, source, .. } = self.loops[nth];
            let leaves_gap = source.unsigned_abs() > covered;
            covered += (len - 1) * source.unsigned_abs();
            leaves_gap
        })
    }

    /// How many of the innermost loops write one unbroken stretch.
    pub fn contiguous_depth(&self) -> usize {
        let mut covered = self.unit;
        let continues = |axis: &&Loop| {
            let continues = axis.destination as usize == covered;
            covered *= axis.len;
            continues
        };
        self.loops.iter().take_while(continues).count()
    }

    /// The bytes that the `depth` innermost loops write.
    pub fn bytes_within(&self, depth: usize) -> usize {
        self.loops[..depth].iter().fold(self.unit, |bytes, axis| bytes * axis.len)
    }

    /// The same copy in two halves: to a dense temporary that holds each replicated unit once, and
    /// from it.
    pub fn through_temporary(&self) -> (Self, Self) {
        let mut save = Self { loops: Loops::new(), destination_start: 0, ..*self };
        let mut restore = Self { loops: Loops::new(), source_start: 0, ..*self };
        for &axis in &self.loops {
            let held = if axis.source == 0 { 0 } else { save.bytes() as isize };
            save.loops.extend((held > 0).then_some(Loop { destination: held, ..axis }));
            restore.loops.push(Loop { source: held, ..axis });
        }
        save.merge();
        restore.merge();
        (save, restore)
    }
}

impl Loop {
    /// A loop over the bytes of a unit.
    pub(super) fn bytes(len: usize) -> Self {
        Self { len, source: 1, destination: 1 }
    }

    pub(super) fn reversed(self) -> Self {
        Self { len: self.len, source: -self.source, destination: -self.destination }
    }
}
