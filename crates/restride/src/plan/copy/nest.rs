//! From two layouts to the fewest loops that copy between them.

use std::ops::Range;

use smallvec::SmallVec;

use crate::kernel::{Loop, Side};
use crate::layout::Layout;

pub(crate) type Loops = SmallVec<[Loop; 6]>;
/// Some loops, each given by its place in a list of them.
pub(super) type Numbers = SmallVec<[usize; 16]>;

/// A copy as nested loops around the move of one *unit*. Everything counts bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Nest {
    /// They are sorted by destination step, which is positive. Each has two indices or more, and no
    /// two could be merged.
    pub loops: Loops,
    /// Bytes that are contiguous on both sides: one or more items. It is 0 if nothing is copied.
    pub unit: usize,
    pub source_start: isize,
    pub destination_start: isize,
}

impl Nest {
    /// Pairs the axes of `destination` with those of the source. A tiled or merged axis of the
    /// source is several neighbouring axes of `parts`. Positions count `scale` bytes, and both
    /// layouts fit the address space.
    #[inline(always)]
    pub fn new(parts: &Layout, destination: &Layout, scale: usize, item_size: usize) -> Self {
        Self::scaled((parts, scale), (destination, scale), item_size)
    }

    /// [`new`](Self::new), with a scale for each side.
    #[inline(always)]
    pub fn scaled(
        (parts, from): (&Layout, usize),
        (destination, to): (&Layout, usize),
        item_size: usize,
    ) -> Self {
        let (from, to) = (from as isize, to as isize);
        let mut nest = Self { loops: Loops::new(), unit: 0, source_start: 0, destination_start: 0 };
        if item_size == 0 || destination.is_empty() {
            return nest;
        }
        nest.unit = item_size;
        nest.source_start = parts.base() as isize * from;
        nest.destination_start = destination.base() as isize * to;
        let mut axes = destination.axes().rev();
        let (mut size, mut covered, mut step) = (1, 1, 0);
        for (len, source) in parts.axes().rev().filter(|&(len, _)| len > 1) {
            while covered == size {
                (size, step) = axes.next().expect("the shapes are equal");
                covered = 1;
            }
            nest.insert(Loop {
                len,
                source: source * from,
                destination: step * covered as isize * to,
            });
            covered *= len;
        }
        nest.merge();
        nest
    }

    /// The copy of `unit` bytes at each index of `loops`, which may come in any order and run in
    /// either direction. The starts count from the unit whose indices are all 0.
    #[inline(always)]
    pub fn from_loops(loops: impl IntoIterator<Item = Loop>, unit: usize) -> Self {
        let mut nest = Self { loops: Loops::new(), unit, source_start: 0, destination_start: 0 };
        for axis in loops {
            match axis.len {
                0 => nest.unit = 0,
                1 => {}
                _ => nest.insert(axis),
            }
        }
        if nest.unit == 0 {
            return Self { loops: Loops::new(), unit: 0, source_start: 0, destination_start: 0 };
        }
        nest.merge();
        nest
    }

    /// Adds a loop in its place, turned round if it would write backwards.
    #[inline(always)]
    fn insert(&mut self, mut axis: Loop) {
        if axis.destination < 0 {
            let last = axis.len as isize - 1;
            self.source_start += last * axis.source;
            self.destination_start += last * axis.destination;
            axis = reversed(axis);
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
    #[inline(always)]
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
        tuples(&self.loops)
    }

    /// The bytes written.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.unit * self.units()
    }

    /// Where the first unit is on one side.
    #[inline]
    pub fn start(&self, side: Side) -> isize {
        if side == Side::Source { self.source_start } else { self.destination_start }
    }

    /// From the lowest byte of one side to the end of the highest.
    #[inline]
    pub fn span(&self, side: Side) -> Range<isize> {
        let start = self.start(side);
        let reaches = self.loops.iter().map(|axis| axis.reach(side));
        reaches.fold(start..start + self.unit as isize, |span, reach| {
            span.start + reach.min(0)..span.end + reach.max(0)
        })
    }

    /// The loops, with one more in front that runs over the bytes of the unit.
    pub(super) fn byte_loops(&self) -> Loops {
        [Loop::bytes(self.unit)].into_iter().chain(self.loops.iter().copied()).collect()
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

/// The loops, each turned round if it reads backwards. `starts` move to where they then begin.
pub(super) fn forwards(loops: impl Iterator<Item = Loop>, starts: &mut (isize, isize)) -> Loops {
    let turn = |axis: Loop| {
        if axis.source >= 0 {
            return axis;
        }
        *starts = (starts.0 + axis.reach(Side::Source), starts.1 + axis.reach(Side::Destination));
        reversed(axis)
    };
    loops.map(turn).collect()
}

/// The same loop, run from its last index to its first.
fn reversed(axis: Loop) -> Loop {
    Loop { len: axis.len, source: -axis.source, destination: -axis.destination }
}

/// The numbers of those `loops` that move on one side, by rising step.
pub(super) fn by_rising_step(loops: &[Loop], side: Side) -> Numbers {
    let mut order: Numbers = (0..loops.len()).filter(|&nth| loops[nth].step(side) != 0).collect();
    order.sort_unstable_by_key(|&nth| (loops[nth].step(side).unsigned_abs(), nth));
    order
}

/// The bytes that `loops` touch on one side, as stretches of one length: gives that length, and the
/// loops over the stretches. The loops count bytes. A stretch has no gap longer than `max_gap`.
pub(super) fn stretches(loops: &[Loop], side: Side, max_gap: usize) -> (usize, Loops) {
    let (mut stretch, mut apart) = (1_usize, Loops::new());
    for nth in by_rising_step(loops, side) {
        let step = loops[nth].step(side).unsigned_abs();
        match apart.is_empty() && step <= stretch.saturating_add(max_gap) {
            true => stretch += (loops[nth].len - 1) * step,
            false => apart.push(loops[nth]),
        }
    }
    (stretch, apart)
}

/// The offset of the lowest byte that `loops` touch on one side, from their first.
pub(super) fn lowest(loops: &[Loop], side: Side) -> isize {
    loops.iter().map(|axis| axis.reach(side).min(0)).sum()
}

/// The number of index tuples of `loops`.
pub(super) fn tuples(loops: &[Loop]) -> usize {
    loops.iter().map(|axis| axis.len).product()
}
