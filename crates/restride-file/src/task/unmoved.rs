//! Finding the boxes of a result that are just a box of one source, so that stored chunks can serve.

use std::ops::Range;

use restride::internal::{ChainExt, resolve_axis};
use restride::{Operation, Slice};

use super::making::Task;
use crate::boxes::whole;
use crate::error::Result;
use crate::plan::Join;

/// Whole cells of a source's grid, which the result has unchanged.
pub(crate) struct Unmoved {
    pub(crate) source: usize,
    /// Their places in the source's grid.
    pub(crate) from: Vec<Range<usize>>,
    /// The box of the result that they fill.
    pub(crate) to: Vec<Range<usize>>,
}

type Boxes = Vec<Vec<Range<usize>>>;

struct Search<'a> {
    task: &'a Task,
    cell: &'a [usize],
    is_fit: Vec<bool>,
    /// The result is divided along this axis.
    axis: usize,
    /// Whether the cells change their order along it, so that each is looked at alone.
    is_shuffled: bool,
    found: Vec<Unmoved>,
    rest: Boxes,
}

impl Task {
    /// Divides the result, which is cut into cells of the shape `cell`. It gives the cells that are
    /// those of a source for which `is_fit` holds, and boxes of cells that cover the rest.
    pub(crate) fn unmoved(
        &self,
        cell: &[usize],
        is_fit: impl Fn(usize) -> bool,
    ) -> Result<(Vec<Unmoved>, Boxes)> {
        let (all, rank) = (whole(self.shape()), self.shape().len());
        let untouched = self.route.origins.iter().map(|origin| origin.first.is_empty());
        let is_fit = Vec::from_iter(
            untouched.enumerate().map(|(nth, is_untouched)| is_untouched && is_fit(nth)),
        );
        let shuffled = self
            .shuffled_axes()
            .filter(|axes| axes.iter().all(|&axis| axis == axes[0] && cell[axis] == 1));
        let joined = match self.route.join {
            Some(Join::Concatenate(axis)) => {
                Some(resolve_axis(axis, self.route.origins[0].shape.len())?)
            }
            _ => None,
        };
        let Some(shuffled) =
            shuffled.filter(|_| is_fit.contains(&true) && !self.shape().contains(&0))
        else {
            return Ok((Vec::new(), vec![all]));
        };
        if rank == 0 {
            return Ok((vec![Unmoved { source: 0, from: Vec::new(), to: all }], Vec::new()));
        }
        let axis = shuffled.first().copied().or(joined).unwrap_or(0);
        let is_shuffled = !shuffled.is_empty();
        let mut search = Search {
            task: self,
            cell,
            is_fit,
            axis,
            is_shuffled,
            found: Vec::new(),
            rest: Vec::new(),
        };
        search.divide(all.clone())?;
        // Each box of the rest takes a plan of its own.
        const MOST_BOXES: usize = 64;
        let is_worth_it = !search.found.is_empty() && search.rest.len() <= MOST_BOXES;
        Ok(if is_worth_it { (search.found, search.rest) } else { (Vec::new(), vec![all]) })
    }

    /// The axes along which the items change their order, if nothing else is done but cropping.
    fn shuffled_axes(&self) -> Option<Vec<usize>> {
        let (rank, mut axes) = (self.route.origins[0].shape.len(), Vec::new());
        (!matches!(self.route.join, Some(Join::Stack(_) | Join::Nested(_)))).then_some(())?;
        for operation in &self.route.operations {
            match operation {
                Operation::Slice(slices) => {
                    for (axis, slice) in slices.iter().enumerate() {
                        let Slice::Range { step, .. } = slice else { return None };
                        axes.extend((*step != 1).then_some(axis));
                    }
                }
                Operation::Take { axis: Some(axis), .. } => {
                    axes.push(resolve_axis(*axis, rank).ok()?)
                }
                Operation::Roll { axes: Some(all), .. } if all.len() == 1 => {
                    axes.push(resolve_axis(all[0], rank).ok()?)
                }
                _ => return None,
            }
        }
        Some(axes)
    }

    /// The task that makes only this box of the result.
    pub(crate) fn within(&self, part: &[Range<usize>]) -> Result<Self> {
        let mut task = self.clone();
        if part != whole(self.shape()) {
            let slices =
                part.iter().map(|range| Slice::from(range.start as isize..range.end as isize));
            task.then(Operation::Slice(slices.collect()))?;
        }
        Ok(task)
    }
}

impl Search<'_> {
    fn divide(&mut self, slab: Vec<Range<usize>>) -> Result<()> {
        let (axis, size) = (self.axis, self.cell[self.axis]);
        let cells = slab[axis].len().div_ceil(size);
        if cells == 1 || !self.is_shuffled {
            let needs = self.task.chain.needs(&slab)?;
            if let [need] = &needs[..]
                && need
                    .axes
                    .iter()
                    .zip(&slab)
                    .all(|(it, range)| it.ranges.len() == 1 && it.ranges[0].len() == range.len())
            {
                let from = Vec::from_iter(need.axes.iter().map(|it| it.ranges[0].clone()));
                self.take(need.source, &from, slab);
                return Ok(());
            }
        }
        if cells == 1 {
            self.leave(slab);
            return Ok(());
        }
        let (mut first, mut second) = (slab.clone(), slab);
        first[axis].end = first[axis].start + cells / 2 * size;
        second[axis].start = first[axis].end;
        self.divide(first).and_then(|()| self.divide(second))
    }

    /// Takes the whole cells of a `slab` that is the box `from` of one source.
    fn take(&mut self, source: usize, from: &[Range<usize>], mut slab: Vec<Range<usize>>) {
        let shape = &self.task.route.origins[source].shape;
        // A last cell that is cut short would keep items that the result is not to have.
        let length = |axis: usize| match from[axis].end == shape[axis] {
            _ if !from[axis].start.is_multiple_of(self.cell[axis]) => 0,
            true => from[axis].len(),
            false => from[axis].len() / self.cell[axis] * self.cell[axis],
        };
        let lengths = Vec::from_iter((0..slab.len()).map(length));
        if !self.is_fit[source] || lengths.contains(&0) {
            return self.leave(slab);
        }
        for (axis, &length) in lengths.iter().enumerate() {
            let mut edge = slab.clone();
            (slab[axis].end, edge[axis].start) =
                (slab[axis].start + length, slab[axis].start + length);
            if !edge[axis].is_empty() {
                self.leave(edge);
            }
        }
        let places = |((from, length), size): ((&Range<usize>, usize), &usize)| {
            from.start / size..(from.start + length).div_ceil(*size)
        };
        let from = from.iter().zip(lengths).zip(self.cell).map(places).collect();
        self.found.push(Unmoved { source, from, to: slab });
    }

    /// Adds a box to the rest, as part of one before it if that can be.
    fn leave(&mut self, part: Vec<Range<usize>>) {
        let axis = self.axis;
        let meets = |earlier: &&mut Vec<Range<usize>>| {
            (0..part.len()).all(|it| {
                if it == axis { earlier[it].end == part[it].start } else { earlier[it] == part[it] }
            })
        };
        match self.rest.iter_mut().rev().take(part.len()).find(meets) {
            Some(earlier) => earlier[axis].end = part[axis].end,
            None => self.rest.push(part),
        }
    }
}
