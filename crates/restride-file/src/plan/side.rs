//! How the blocks of an array lie in one file, and in a buffer.

use restride::Layout;

use crate::error::Result;

/// The source or the destination of a copy between files.
///
/// A block moves between file and buffer in runs of equal length, one transfer each. In the buffer
/// they lie end to end, in the file's order.
#[derive(Clone, Debug)]
pub(crate) struct Side {
    layout: Layout,
    /// The axes that move through the file, from the shortest step.
    axes: Vec<usize>,
    /// How many of `axes` one run can span.
    joinable: usize,
}

/// The transfers that one block takes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Runs {
    pub(crate) count: usize,
    pub(crate) length: usize,
}

impl Runs {
    pub(crate) fn items(self) -> usize {
        self.count * self.length
    }
}

impl Side {
    /// A run passes over gaps of at most `max_gap` items.
    pub(crate) fn new(layout: Layout, max_gap: usize) -> Self {
        let step = |axis: usize| layout.steps()[axis].unsigned_abs();
        let mut axes: Vec<_> = (0..layout.rank()).filter(|&axis| step(axis) > 0).collect();
        axes.sort_by_key(|&axis| step(axis));
        let mut span = 1;
        let joins = |&&axis: &&usize| {
            let is_near = step(axis) <= span + max_gap;
            span += (layout.shape()[axis] - 1) * step(axis);
            is_near
        };
        let joinable = axes.iter().take_while(joins).count();
        Self { layout, axes, joinable }
    }

    pub(crate) fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The axes that move through the file, from the shortest step.
    pub(crate) fn axes(&self) -> &[usize] {
        &self.axes
    }

    /// The axis along which a larger block would have longer runs.
    pub(crate) fn lengthening_axis(&self, block: &[usize]) -> Option<usize> {
        let is_cut = |&axis: &usize| block[axis] < self.layout.shape()[axis];
        self.axes[..self.joinable].iter().copied().find(is_cut)
    }

    /// The axes within a run, and those from run to run.
    fn split_axes(&self, block: &[usize]) -> (&[usize], &[usize]) {
        let cut = self.lengthening_axis(block);
        let place = self.axes.iter().position(|&axis| Some(axis) == cut);
        self.axes.split_at(place.map_or(self.joinable, |place| place + 1))
    }

    pub(crate) fn runs(&self, block: &[usize]) -> Runs {
        let (inner, outer) = self.split_axes(block);
        let reach = |&axis: &usize| (block[axis] - 1) * self.layout.steps()[axis].unsigned_abs();
        Runs {
            count: outer.iter().map(|&axis| block[axis]).product(),
            length: 1 + inner.iter().map(reach).sum::<usize>(),
        }
    }

    /// Where each run of the block at `corner` starts in the file, in ascending order.
    pub(crate) fn run_starts(&self, corner: &[usize], block: &[usize]) -> Result<Layout> {
        let steps = self.layout.steps();
        let in_file = Layout::new(block, steps, self.layout.position(corner)?)?;
        let (_, outer) = self.split_axes(block);
        let (counts, steps): (Vec<_>, Vec<_>) =
            outer.iter().rev().map(|&axis| (block[axis], steps[axis].abs())).unzip();
        Ok(Layout::new(counts, steps, in_file.min_position().unwrap_or(0))?)
    }

    /// Where the items of a block lie in its buffer.
    pub(crate) fn in_buffer(&self, block: &[usize]) -> Result<Layout> {
        let mut steps = self.layout.steps().to_vec();
        let mut filled = self.runs(block).length;
        for &axis in self.split_axes(block).1 {
            steps[axis] = steps[axis].signum() * filled as isize;
            filled *= block[axis];
        }
        Ok(Layout::from_steps(block, steps)?)
    }
}
