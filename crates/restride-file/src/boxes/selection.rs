//! Selections: on each axis, some ranges of indices and a step within them.

use std::ops::Range;

use restride::internal::AxisNeed;

pub(crate) fn selection_of(ranges: &[Range<usize>]) -> Vec<AxisNeed> {
    ranges.iter().map(|range| AxisNeed { ranges: vec![range.clone()], step: 1 }).collect()
}

pub(super) fn indices(need: &AxisNeed) -> impl Iterator<Item = usize> {
    need.ranges.iter().flat_map(|range| range.clone().step_by(need.step))
}

/// The last index of one of a need's ranges.
pub(super) fn last_of(range: &Range<usize>, step: usize) -> usize {
    range.start + (range.len() - 1) / step * step
}

/// Joins each range to the one before if `is_near(its last index, the next)`. If their steps do not
/// line up, all indices between are taken.
pub(super) fn join_ranges(need: &mut AxisNeed, is_near: impl Fn(usize, usize) -> bool) {
    let step = need.step;
    let is_out_of_step = |pair: &[Range<usize>]| {
        is_near(last_of(&pair[0], step), pair[1].start)
            && !(pair[1].start - pair[0].start).is_multiple_of(step)
    };
    if need.ranges.windows(2).any(is_out_of_step) {
        need.step = 1;
    }
    need.ranges.iter_mut().for_each(|range| range.end = last_of(range, step) + 1);
    need.ranges.dedup_by(|next, kept| {
        let joins = is_near(kept.end - 1, next.start);
        if joins {
            kept.end = next.end;
        }
        joins
    });
}
