//! Which indices of some nodes a request reads, axis by axis.
//!
//! The answer is exact unless that would take tens of thousands of ranges along one axis. The
//! shortest gaps between them are then closed, so its size never follows the array's.

use std::collections::BTreeMap;
use std::ops::Range;

use super::graph::{Node, NodeId};
use super::pieces::{Pieces, gcd};
use super::pull::{Visit, trace};
use super::request::{DIGIT, FROM, Halves, Lists, Loop, NUMBER, Request, for_each_point};
use crate::error::Result;

/// The most ranges of one axis that are told apart.
const MAX_RANGES: usize = 16 << 10;

/// Indices along one axis.
#[derive(Default)]
pub(crate) struct IndexSet {
    /// Divides the distance between any two of them. It is 0 while there is only one.
    step: usize,
    /// Each is a first index, a step and a count. Some may be there twice.
    progressions: Vec<(usize, usize, usize)>,
}

impl IndexSet {
    fn add(&mut self, first: usize, step: usize, count: usize) {
        let step = if count > 1 { step } else { 0 };
        let known = self.progressions.first().map_or(first, |known| known.0);
        if self.step != 1 {
            self.step = gcd(gcd(self.step, step), known.abs_diff(first));
        }
        self.progressions.push((first, step, count));
        if self.progressions.len() > 4 * MAX_RANGES {
            let (ranges, step) = (self.ranges(), self.step());
            let progression = |range: Range<usize>| (range.start, step, range.len().div_ceil(step));
            self.progressions = ranges.into_iter().map(progression).collect();
        }
    }

    /// Adds the values that the digit of a piece takes.
    fn add_digits(&mut self, piece: &Request, picks: &[isize]) {
        let mut moving: Vec<Loop> = piece.loops_moving(DIGIT).map(|nth| piece.loops[nth]).collect();
        moving.sort_by_key(|along| along.steps[DIGIT].abs());
        let (mut start, mut step, mut count) = (piece.start, 0, 1);
        let mut points = moving.iter().map(|along| along.len).product::<usize>();
        // Loops that leave no gaps between one another make a single progression. If too many
        // points would be left, the finest loops are joined in spite of their gaps.
        moving.retain(|along| {
            let its_step = along.steps[DIGIT].unsigned_abs();
            let joins = count == 1 || its_step.is_multiple_of(step) && its_step <= step * count;
            if (along.picks.is_some() || !joins) && points <= 2 * MAX_RANGES {
                return true;
            }
            let reach = (count - 1) * step + along.reach(DIGIT).unsigned_abs();
            step = gcd(step, its_step);
            (count, points) = (reach / step + 1, points / along.len);
            start.slots[DIGIT] += along.reach(DIGIT).min(0);
            false
        });
        for_each_point(start, &moving, Lists::of(picks), &mut |point| {
            self.add(point.slots[DIGIT] as usize, step, count);
        });
    }

    /// The distance between the indices of [`ranges`](Self::ranges).
    pub fn step(&self) -> usize {
        self.step.max(1)
    }

    /// Few ranges, in rising order, that hold these indices.
    pub fn ranges(&mut self) -> Vec<Range<usize>> {
        self.progressions.sort_unstable();
        self.progressions.dedup();
        // A progression of up to this step is one range. Any other is a range for each index.
        let mut solid = self.step();
        let runs = |solid: usize, &(_, step, count): &(usize, usize, usize)| {
            if step > solid { count } else { 1 }
        };
        let all_runs = |solid| {
            self.progressions.iter().map(|it| runs(solid, it)).fold(0, usize::saturating_add)
        };
        while all_runs(solid) > self.progressions.len() + MAX_RANGES {
            solid = solid.saturating_mul(2);
        }
        let split = |it @ &(first, step, count): &(usize, usize, usize)| {
            let len = if step > solid { 1 } else { (count - 1) * step + 1 };
            (0..runs(solid, it)).map(move |nth| first + nth * step..first + nth * step + len)
        };
        let mut ranges: Vec<_> = self.progressions.iter().flat_map(split).collect();
        ranges.sort_unstable_by_key(|range| range.start);
        let mut gap = self.step();
        loop {
            ranges.dedup_by(|later, earlier| {
                let is_near = later.start < earlier.end.saturating_add(gap);
                earlier.end = if is_near { earlier.end.max(later.end) } else { earlier.end };
                is_near
            });
            if ranges.len() <= MAX_RANGES {
                return ranges;
            }
            gap = gap.saturating_mul(2);
        }
    }
}

/// The indices that were read of some arrays, by each array's number.
pub(crate) type Needs = BTreeMap<usize, Vec<IndexSet>>;

/// What a piece reads of an array whose needs are wanted.
pub(crate) struct Reading<'a> {
    pub array: usize,
    pub shape: &'a [usize],
    /// `FROM` has the numbers of the array's items, less this.
    pub base: isize,
}

/// Pulls `request` from `root`. A piece stops where `reading` says that it reads an array.
pub(crate) fn find_needs<'a>(
    nodes: &[Node],
    root: NodeId,
    request: Request,
    reading: impl Fn(&Visit<'_>) -> Option<Reading<'a>>,
) -> Result<Needs> {
    let (mut needs, mut pieces) = (Needs::new(), Pieces::default());
    // An attempt that fails as crowded may have added some indices. They are truly needed, so they
    // can stay.
    let mut record = |visit: Visit<'_>| {
        let Some(Reading { array, shape, base }) = reading(&visit) else { return Ok(true) };
        let sets = needs
            .entry(array)
            .or_insert_with(|| shape.iter().map(|_| IndexSet::default()).collect());
        let (mut piece, pieces) = (visit.request.clone(), visit.pieces);
        piece.rewrite(|slots| *slots = Loop::new(0, NUMBER, slots[FROM], 0).steps);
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
