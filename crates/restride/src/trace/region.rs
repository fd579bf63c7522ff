//! Boxes of a result, for sources that are too large to hold in memory.

use std::ops::Range;

use super::graph::Kind;
use super::lower::Lowering;
use super::needs::{IndexSet, Reading, find_needs};
use super::pieces::MAX_PIECES;
use super::pull::Next;
use super::request::Request;
use super::temporaries::{Budget, nodes_to_store};
use crate::chain::{Chain, Shape, Survey};
use crate::error::{Result, ensure};
use crate::layout::Layout;
use crate::nested::NestedLayout;

const OPERATION: &str = "region";
/// Tracing a piece takes about as long as writing this many bytes to a file and reading them again.
const FILE_PIECE_BYTES: usize = 4 << 10;

/// Some items of one source: those whose index along each axis is among that axis's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Need {
    /// The number of the source.
    pub source: usize,
    /// The indices along each of its axes.
    pub axes: Vec<AxisNeed>,
}

/// The indices `range.step_by(step)` for each of some rising ranges that do not overlap.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AxisNeed {
    /// Each starts at an index that is needed.
    pub ranges: Vec<Range<usize>>,
    /// The distance between two indices of a range.
    pub step: usize,
}

impl AxisNeed {
    /// The number of indices.
    pub fn len(&self) -> usize {
        self.ranges.iter().map(|range| range.len().div_ceil(self.step)).sum()
    }

    /// Whether there are no indices.
    pub fn is_empty(&self) -> bool {
        self.ranges.iter().all(Range::is_empty)
    }
}

impl Need {
    /// The number of indices along each axis.
    pub fn shape(&self) -> Vec<usize> {
        self.axes.iter().map(AxisNeed::len).collect()
    }

    /// Checks that these are items of a source of `shape`, and that `layout` can hold them.
    pub(crate) fn check(&self, shape: &[usize], layout: &Layout) -> Result<()> {
        let fits = |(axis, &size): (&AxisNeed, &usize)| {
            let bounds = axis.ranges.iter().flat_map(|range| [range.start, range.end]);
            (1..=isize::MAX as usize).contains(&axis.step) && bounds.chain([size]).is_sorted()
        };
        ensure!(
            self.axes.len() == shape.len() && self.axes.iter().zip(shape).all(fits),
            OPERATION,
            Index,
            "{self:?} does not fit a source of shape {shape:?}"
        );
        let (held, given) = (self.shape(), layout.shape());
        ensure!(
            held == given,
            OPERATION,
            Shape,
            "a layout of {given:?} cannot hold {held:?} items"
        );
        Ok(())
    }
}

/// The C-order numbers of the items in a box of an array of `shape`.
pub(crate) fn numbers_in(shape: &[usize], region: &[Range<usize>]) -> Result<Layout> {
    let fits =
        |(range, &size): (&Range<usize>, &usize)| range.start <= range.end && range.end <= size;
    ensure!(
        region.len() == shape.len() && region.iter().zip(shape).all(fits),
        OPERATION,
        Index,
        "{region:?} is no box within shape {shape:?}"
    );
    let crop = |layout: Layout, (axis, range): (usize, &Range<usize>)| {
        layout.crop(axis, range.start, range.len())
    };
    region.iter().enumerate().try_fold(Layout::c_order(shape)?, crop)
}

impl Chain {
    /// The nodes, as if each source's positions were the numbers of its items, and the sources' shapes.
    fn lower_by_numbers(&self) -> Result<(Lowering, Vec<Shape>)> {
        let (mut lowering, mut shapes) = (Lowering::new(None, false), Vec::new());
        lowering.add_chain(
            (self, &Survey::new(self, false)),
            None,
            |lowering, source, layout, _| {
                shapes.push(Shape::from_slice(layout.shape()));
                lowering.add_source(source, &Layout::c_order(layout.shape())?, 1);
                Ok(())
            },
        )?;
        Ok((lowering, shapes))
    }

    /// Whether the result breaks into so many pieces that a temporary file on the way would be quicker.
    pub(crate) fn shatters(&self) -> Result<bool> {
        let numbers = Layout::c_order(self.shape())?;
        if numbers.is_empty() {
            return Ok(false);
        }
        // The nodes count each item as one byte.
        let piece_bytes = FILE_PIECE_BYTES.div_ceil(self.dtype().size().max(1));
        let budget = Budget { free_pieces: MAX_PIECES, piece_bytes, is_for_speed: false };
        let nodes = self.lower_by_numbers()?.0.nodes;
        Ok(!nodes_to_store(&nodes, &Request::new(&numbers, &numbers), budget)?.is_empty())
    }

    /// What a box of the result reads of each source that it reads at all, by rising number.
    pub(crate) fn needs(&self, region: &[Range<usize>]) -> Result<Vec<Need>> {
        let numbers = numbers_in(self.shape(), region)?;
        if numbers.is_empty() {
            return Ok(Vec::new());
        }
        let (lowering, shapes) = self.lower_by_numbers()?;
        let request = Request::new(&numbers, &Layout::c_order(numbers.shape())?);
        let nodes = &lowering.nodes;
        let needs = find_needs(nodes, lowering.root(), request, |visit| {
            let (Next::Bytes, Kind::Source(source)) = (visit.next, &nodes[visit.node].kind) else {
                return None;
            };
            let (array, base) = source.starts[0];
            Some(Reading { array, shape: &shapes[array], base })
        })?;
        let axis_need = |mut set: IndexSet| AxisNeed { ranges: set.ranges(), step: set.step() };
        let need = |(source, sets): (_, Vec<_>)| Need {
            source,
            axes: sets.into_iter().map(axis_need).collect(),
        };
        Ok(needs.into_iter().map(need).collect())
    }

    /// The positions of the result's items in the only source, if they make one layout. Any
    /// conversions are left out.
    pub(crate) fn layout(&self) -> Option<NestedLayout> {
        if self.source_count() > 1 {
            return None;
        }
        if self.shape().contains(&0) {
            return NestedLayout::new(&Layout::c_order(self.shape()).ok()?).ok();
        }
        let mut lowering = Lowering::new(None, false);
        let lowered = lowering.add_chain(
            (self, &Survey::new(self, false)),
            None,
            |lowering, source, layout, item_size| {
                lowering.add_source(source, layout, item_size);
                Ok(())
            },
        );
        let Kind::Source(source) = &lowered.ok().and(lowering.nodes.last())?.kind else {
            return None;
        };
        let digits = source.digits.iter().copied();
        let parts = Layout::from_axes(OPERATION, digits, source.starts[0].1 as usize).ok()?;
        NestedLayout::new(&parts).ok()?.reshape(self.shape()).ok()
    }
}
