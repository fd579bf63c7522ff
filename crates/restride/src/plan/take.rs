//! A pass that takes short items from one source, by a long list.
//!
//! A program would first turn each index into a pick, which takes as long as moving its item.

use super::options::Options;
use super::threads::thread_count;
use crate::chain::IndexList;
use crate::kernel::{Backend, LINE, Loop};
use crate::layout::{Axis, Layout, PerAxis, merge_axes, take_innermost};
use crate::trace::{Kind, Map, Node, NodeId};

/// From this length on, a program gains more by streaming the units than it loses in picking them.
const LONG_UNIT_BYTES: usize = 8 * LINE;

/// Everything counts bytes.
pub(crate) struct TakePass {
    pub indices: IndexList,
    pub buffer: usize,
    /// The positions of the first item on each side.
    pub starts: (isize, isize),
    /// The axis that is taken from, with its size in the source, and the one outside it.
    pub along: Loop,
    pub across: Loop,
    pub unit: usize,
    pub threads: usize,
    pub backend: Backend,
}

impl TakePass {
    /// The pass that writes all of `root` under `destination`, if that is such a take and each of
    /// its indices moves one unit in each row.
    pub fn of(
        nodes: &[Node],
        root: NodeId,
        destination: &Layout,
        options: Options,
    ) -> Option<Self> {
        let node = Some(&nodes[root]).filter(|node| node.is_long_list(LONG_UNIT_BYTES))?;
        let Kind::Along { input, axis, input_size, map: Map::Take(indices) } = &node.kind else {
            return None;
        };
        let Kind::Source(source) = &nodes[*input].kind else { return None };
        let unit = (axis.inner, node.item_size as isize);
        let (from, (rows, from_row)) = steps(source.digits.clone(), unit, *input_size)?;
        let (to, (_, to_row)) = steps(merge_axes(destination.axes()), unit, axis.size)?;
        let ((buffer, base), unit) = (source.starts[0], axis.inner * node.item_size);
        // Rows are taken one after another, which wastes the lines that they share.
        let are_apart = |along: isize, row: isize| rows == 1 || row == 0 || row.abs() > along.abs();
        (are_apart(from, from_row) && are_apart(to, to_row)).then(|| Self {
            indices: indices.clone(),
            buffer,
            starts: (base, destination.base() as isize),
            along: Loop { len: *input_size, source: from, destination: to },
            across: Loop { len: rows, source: from_row, destination: to_row },
            unit,
            threads: thread_count(rows * axis.size * unit, options).min(axis.size),
            backend: options.chosen_backend(),
        })
    }
}

/// The step along an axis of `size`, and the one axis outside it. Inside it there must be just `unit`.
fn steps(mut axes: PerAxis<Axis>, unit: Axis, size: usize) -> Option<(isize, Axis)> {
    let (mut is_plain, mut step) = (true, 0);
    let are_even = take_innermost(&mut axes, unit.0, |axis| is_plain &= axis == unit)
        && take_innermost(&mut axes, size, |axis| {
            (is_plain, step) = (is_plain && axis.0 == size, axis.1)
        });
    (are_even && is_plain && axes.len() <= 1).then(|| (step, axes.pop().unwrap_or((1, 0))))
}
