//! How a selection lies in a flat file, and in a buffer.

use restride::Layout;
use restride::internal::AxisNeed;

use super::selection::{indices, join_ranges, last_of};
use crate::error::Result;

/// A selection moves between file and buffer in runs, one transfer each. Within a run, the buffer
/// has the file's bytes as they are, with any short gaps between the items.
pub(crate) struct Runs {
    /// Where the items lie in the buffer, in bytes.
    pub(crate) in_buffer: Layout,
    pub(crate) buffer_bytes: usize,
    pub(crate) count: usize,
    /// The bytes of a run, or of one index of `split`.
    span: usize,
    /// The axes that a run spans whole.
    inner: Vec<usize>,
    /// An axis with several ranges, each of which is a run.
    split: Option<usize>,
    /// The axes that lead from run to run, from the longest step.
    outer: Vec<usize>,
}

impl Runs {
    /// `selection` grows to take in the gaps of at most `max_gap` bytes between its ranges.
    pub(crate) fn new(
        file: &Layout,
        selection: &mut [AxisNeed],
        item_size: usize,
        max_gap: usize,
    ) -> Result<Self> {
        let stride = |axis: usize| file.steps()[axis].unsigned_abs();
        let moves = |&axis: &usize| stride(axis) > 0 && selection[axis].len() > 1;
        let mut outer: Vec<_> = (0..file.rank()).filter(moves).collect();
        outer.sort_by_key(|&axis| std::cmp::Reverse(stride(axis)));
        let (mut steps, mut inner, mut split) = (vec![0; file.rank()], Vec::new(), None);
        let (mut span, mut filled, mut count) = (item_size, item_size, 1_usize);
        while let (Some(&axis), None) = (outer.last(), split) {
            let (need, stride) = (&mut selection[axis], stride(axis));
            if stride < span || stride.saturating_mul(need.step) > span + max_gap {
                break;
            }
            join_ranges(need, |last, next| (next - last) * stride <= span + max_gap);
            outer.pop();
            steps[axis] = file.steps()[axis] * need.step as isize;
            filled = span + (need.len() - 1) * stride * need.step;
            if need.ranges.len() > 1 {
                (split, count) = (Some(axis), need.ranges.len());
            } else {
                span = filled;
                inner.push(axis);
            }
        }
        for &axis in outer.iter().rev() {
            steps[axis] = filled as isize;
            filled *= selection[axis].len();
            count *= selection[axis].len();
        }
        let shape: Vec<_> = selection.iter().map(AxisNeed::len).collect();
        let in_buffer = Layout::from_steps(shape, steps)?;
        Ok(Self { in_buffer, buffer_bytes: filled, count, span, inner, split, outer })
    }

    /// Calls `transfer` with each run's offset in the file and its bytes of the buffer.
    pub(crate) fn for_each(
        &self,
        file: &Layout,
        selection: &[AxisNeed],
        transfer: &mut dyn FnMut(u64, std::ops::Range<usize>) -> Result<()>,
    ) -> Result<()> {
        let corner: Vec<_> = selection.iter().map(|need| need.ranges[0].start).collect();
        // A run that goes backwards along an axis begins at that axis' far end.
        let back = |&axis: &usize| {
            self.in_buffer.steps()[axis].min(0) * (self.in_buffer.shape()[axis] - 1) as isize
        };
        let back: isize = self.inner.iter().map(back).sum();
        let starts = [file.position(corner)?, self.in_buffer.base()].map(|at| at as isize + back);
        self.walk(&self.outer, starts, (file, selection), transfer)
    }

    fn walk(
        &self,
        outer: &[usize],
        [in_file, in_buffer]: [isize; 2],
        (file, selection): (&Layout, &[AxisNeed]),
        transfer: &mut dyn FnMut(u64, std::ops::Range<usize>) -> Result<()>,
    ) -> Result<()> {
        let moved = |axis: usize, index: usize, place: usize| {
            let index = (index - selection[axis].ranges[0].start) as isize;
            [
                in_file + index * file.steps()[axis],
                in_buffer + place as isize * self.in_buffer.steps()[axis],
            ]
        };
        if let Some((&axis, rest)) = outer.split_first() {
            return indices(&selection[axis]).enumerate().try_for_each(|(place, index)| {
                self.walk(rest, moved(axis, index, place), (file, selection), transfer)
            });
        }
        let Some(axis) = self.split else {
            return transfer(in_file as u64, in_buffer as usize..in_buffer as usize + self.span);
        };
        let (need, mut place) = (&selection[axis], 0);
        need.ranges.iter().try_for_each(|range| {
            let count = range.len().div_ceil(need.step);
            let first = moved(axis, range.start, place);
            let last = moved(axis, last_of(range, need.step), place + count - 1);
            place += count;
            let ([offset, start], [_, end]) = (first.min(last), first.max(last));
            transfer(offset as u64, start as usize..end as usize + self.span)
        })
    }
}
