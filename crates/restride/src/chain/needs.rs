//! Which indices of some nodes a request reads, axis by axis.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::graph::{Node, NodeId};
use super::pieces::{Pieces, gcd};
use super::pull::{Visit, trace};
use super::request::{DIGIT, Halves, Lists, Loop, NUMBER, Request, for_each_point};
use crate::error::Result;

/// Indices along one axis.
pub(super) struct IndexSet {
    lowest: usize,
    highest: usize,
    /// Divides the distance between any two of them. It is 0 while there is only one.
    step: usize,
    /// Each is a first index, a step and a count. With `None`, only the bounds are kept.
    progressions: Option<BTreeSet<(usize, usize, usize)>>,
}

impl IndexSet {
    fn add(&mut self, first: usize, step: usize, count: usize) {
        let step = if count > 1 { step } else { 0 };
        let known = if self.lowest > self.highest { first } else { self.lowest };
        self.step = gcd(gcd(self.step, step), known.abs_diff(first));
        self.lowest = self.lowest.min(first);
        self.highest = self.highest.max(first + (count - 1) * step);
        if let Some(progressions) = &mut self.progressions {
            progressions.insert((first, step, count));
        }
    }

    /// Adds the values that the digit of a piece takes.
    fn add_digits(&mut self, piece: &Request, picks: &[isize]) {
        let mut moving: Vec<Loop> = piece.loops_moving(DIGIT).map(|nth| piece.loops[nth]).collect();
        moving.sort_by_key(|along| along.steps[DIGIT].abs());
        let (mut start, mut step, mut count) = (piece.start, 0, 1);
        // Loops that leave no gaps between one another make a single progression.
        moving.retain(|along| {
            let its_step = along.steps[DIGIT].unsigned_abs();
            let joins = count == 1 || its_step.is_multiple_of(step) && its_step <= step * count;
            if along.picks.is_some() || !joins {
                return true;
            }
            step = if count == 1 { its_step } else { step };
            count += along.reach(DIGIT).unsigned_abs() / step;
            start.slots[DIGIT] += along.reach(DIGIT).min(0);
            false
        });
        for_each_point(start, &moving, Lists::of(picks), &mut |point| {
            self.add(point.slots[DIGIT] as usize, step, count);
        });
    }

    /// The distance between the indices of [`bounds`](Self::bounds) and [`ranges`](Self::ranges).
    pub fn step(&self) -> usize {
        self.step.max(1)
    }

    pub fn bounds(&self) -> Range<usize> {
        self.lowest..self.highest + 1
    }

    /// The fewest ranges, in rising order, that hold just these indices.
    pub fn ranges(&self) -> Vec<Range<usize>> {
        let common = self.step();
        let split = |&(first, step, count): &(usize, usize, usize)| {
            let (runs, len) = if step > common { (count, 1) } else { (1, (count - 1) * step + 1) };
            (0..runs).map(move |nth| first + nth * step..first + nth * step + len)
        };
        let mut ranges: Vec<_> = self.progressions.iter().flatten().flat_map(split).collect();
        ranges.sort_unstable_by_key(|range| range.start);
        ranges.dedup_by(|later, earlier| {
            let touches = later.start < earlier.end + common;
            earlier.end = if touches { earlier.end.max(later.end) } else { earlier.end };
            touches
        });
        ranges
    }
}

/// The indices that were read of some arrays, by each array's number.
pub(super) type Needs = BTreeMap<usize, Vec<IndexSet>>;

/// What a piece reads of an array whose needs are wanted.
pub(super) struct Reading<'a> {
    pub array: usize,
    pub shape: &'a [usize],
    /// The slot that has the numbers of the array's items, less `base`.
    pub slot: usize,
    pub base: isize,
}

/// Pulls `request` from `root`. A piece stops where `reading` says that it reads an array.
pub(super) fn find_needs<'a>(
    nodes: &[Node],
    root: NodeId,
    request: Request,
    is_exact: bool,
    reading: impl Fn(&Visit<'_>) -> Option<Reading<'a>>,
) -> Result<Needs> {
    let (mut needs, mut pieces) = (Needs::new(), Pieces::default());
    let empty = || {
        let progressions = is_exact.then(BTreeSet::new);
        IndexSet { lowest: usize::MAX, highest: 0, step: 0, progressions }
    };
    // An attempt that fails as crowded may have added some indices. They are truly needed, so they
    // can stay.
    let mut record = |visit: Visit<'_>| {
        let Some(Reading { array, shape, slot, base }) = reading(&visit) else { return Ok(true) };
        let sets = needs.entry(array).or_insert_with(|| shape.iter().map(|_| empty()).collect());
        let (mut piece, pieces) = (visit.request.clone(), visit.pieces);
        piece.rewrite(|slots| *slots = Loop::new(0, NUMBER, slots[slot], 0).steps);
        piece.start.slots[NUMBER] += base;
        piece.loops.retain(|along| along.steps[NUMBER] != 0);
        pieces.start(piece);
        for (set, &size) in sets.iter_mut().zip(shape).rev() {
            pieces.peel(size)?;
            pieces.list.iter().for_each(|piece| set.add_digits(piece, &pieces.picks));
        }
        Ok(false)
    };
    let mut halves = Halves(vec![request]);
    while halves.next(|part| trace(nodes, root, part, &mut pieces, &mut record))?.is_some() {}
    Ok(needs)
}
