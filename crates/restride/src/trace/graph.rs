//! The few kinds of node that every chain is reduced to.
//!
//! A node is an array whose items are numbered in C order. It says which item of its input each of
//! them is, by number, so a reshape needs no node at all.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use super::along::Map;
use super::pieces::MAX_PICKS;
use crate::chain::{Chain, LONG_LIST, Link, Operation, Shape};
use crate::item::{Converter, Dtype};
use crate::kernel::LINE;
use crate::layout::{Axis, Layout, PerAxis};

/// A buffer that a run reads.
#[derive(Clone)]
pub(crate) struct Input {
    /// Counts bytes.
    pub layout: Layout,
    pub item_size: usize,
}

impl Input {
    /// The length of its shortest buffer.
    pub fn bytes(&self) -> usize {
        self.layout.max_position().map_or(0, |last| last + self.item_size)
    }
}

/// A place in a list of nodes.
pub(crate) type NodeId = usize;

#[derive(Clone)]
pub(crate) struct Node {
    pub kind: Kind,
    /// Any shape that holds the node's items.
    pub shape: Shape,
    pub item_size: usize,
}

#[derive(Clone)]
pub(crate) enum Kind {
    /// An array with no items, or with none that any buffer holds.
    Nothing,
    Source(Source),
    /// A rearrangement of the input. An item's number is split into *digits*, as a time is into
    /// hours and minutes, and the item is the input's number `base + Σ digit * step`. `digits` has
    /// the size and the step of each, outermost first.
    View {
        input: NodeId,
        digits: PerAxis<Axis>,
        base: isize,
    },
    /// The input with one axis rewritten. `axis` describes the result's.
    Along {
        input: NodeId,
        axis: AxisPlace,
        input_size: usize,
        map: Map,
    },
    /// Inputs side by side along one axis.
    Join {
        axis: AxisPlace,
        groups: Vec<Group>,
    },
    Convert {
        input: NodeId,
        conversion: Arc<Conversion>,
    },
}

/// Items that lie in buffers. It works as a [`Kind::View`] does, but the sum is a position in
/// bytes.
#[derive(Clone)]
pub(crate) struct Source {
    pub digits: PerAxis<Axis>,
    /// The number of the buffer and the base, for each of the alike parts that the node stands for.
    pub starts: SmallVec<[(usize, isize); 1]>,
}

impl Source {
    /// The bytes from the lowest item to the end of the highest, counted from a start.
    pub fn span(&self, item_size: usize) -> Range<isize> {
        let reaches = self.digits.iter().map(|&(size, step)| (size as isize - 1) * step);
        reaches.fold(0..item_size as isize, |span, by| span.start + by.min(0)..span.end + by.max(0))
    }
}

/// Where an axis lies within the number of an item.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct AxisPlace {
    pub size: usize,
    /// The product of the sizes after it.
    pub inner: usize,
}

impl AxisPlace {
    /// An axis of a shape that has items.
    pub fn new(shape: &[usize], axis: usize) -> Self {
        Self { size: shape[axis], inner: shape[axis + 1..].iter().product() }
    }
}

/// Neighbours in a join that differ only in where their sources start. One set of nodes stands for
/// them all, so that a request can loop over them as over any other axis.
#[derive(Clone)]
pub(crate) struct Group {
    pub input: NodeId,
    /// How many nodes each part was lowered to. `input` is the last of them.
    pub nodes: usize,
    /// The index along the joined axis at which the first part starts.
    pub start: usize,
    /// The size of each part along that axis.
    pub size: usize,
    pub parts: usize,
}

/// A change to each item.
pub(crate) enum Conversion {
    Numbers {
        /// The chain whose last operation this is. It may have millions of factors, which a clone
        /// of the operation would copy.
        link: Chain,
        converter: Box<Converter>,
        /// The axes of the scale and of the bias.
        axes: [Option<AxisPlace>; 2],
    },
    SwapBytes(Vec<Range<usize>>),
}

/// The last operation of a chain, if it ends with one, and the type of the items that it is given.
pub(crate) fn last_operation(chain: &Chain) -> Option<(Dtype, &Operation)> {
    let Link::Then(input, operation) = chain.link() else { return None };
    Some((input.dtype(), operation))
}

impl Conversion {
    fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (
                Self::Numbers { link, axes, .. },
                Self::Numbers { link: other, axes: other_axes, .. },
            ) => axes == other_axes && last_operation(link) == last_operation(other),
            (Self::SwapBytes(ranges), Self::SwapBytes(other)) => ranges == other,
            _ => false,
        }
    }
}

impl Node {
    /// Whether it is a take or a repeat by a long list, of which each entry moves too little to
    /// repay a pick.
    pub fn is_thin_list(&self) -> bool {
        self.is_long_list(LINE)
    }

    /// The same, where each entry moves less than this many bytes in a row.
    pub fn is_long_list(&self, bytes: usize) -> bool {
        // More rows share the cost of each pick, unless the list is too long to pick in one go. A
        // repeat is quicker with no picks even so.
        const MAX_ROWS: usize = 8;
        let Kind::Along { axis, map: map @ (Map::Take(_) | Map::Repeat(_)), .. } = &self.kind
        else {
            return false;
        };
        let rows = self.shape.iter().product::<usize>() / axis.size / axis.inner;
        axis.size > LONG_LIST
            && (rows <= MAX_ROWS || matches!(map, Map::Repeat(_)) || axis.size > MAX_PICKS)
            && axis.inner.saturating_mul(self.item_size) < bytes
    }

    /// Each input, with the number of alike parts that it stands for here.
    pub fn inputs(&self) -> impl Iterator<Item = (NodeId, usize)> {
        let (one, groups) = match self.kind {
            Kind::Nothing | Kind::Source(_) => (None, &[][..]),
            Kind::View { input, .. } | Kind::Along { input, .. } | Kind::Convert { input, .. } => {
                (Some((input, 1)), &[][..])
            }
            Kind::Join { ref groups, .. } => (None, &groups[..]),
        };
        one.into_iter().chain(groups.iter().map(|group| (group.input, group.parts)))
    }

    /// Whether the two differ only in where their sources start, given that their inputs do. The
    /// inputs of `later` must lie `distance` further on in the list.
    pub fn is_like(&self, later: &Self, distance: usize) -> bool {
        let kinds_are_alike = match (&self.kind, &later.kind) {
            (Kind::Nothing, Kind::Nothing) => true,
            (Kind::Source(one), Kind::Source(other)) => one.digits == other.digits,
            (
                Kind::View { input, digits, base },
                Kind::View { input: later, digits: other_digits, base: other_base },
            ) => (input + distance, digits, base) == (*later, other_digits, other_base),
            (
                Kind::Along { input, axis, input_size, map },
                Kind::Along { input: later, axis: other, input_size: size, map: other_map },
            ) => (input + distance, axis, input_size, map) == (*later, other, size, other_map),
            (Kind::Join { axis, groups }, Kind::Join { axis: other_axis, groups: others }) => {
                let moved = groups.iter().map(|one| (one.input + distance, one.size, one.parts));
                axis == other_axis
                    && moved.eq(others.iter().map(|it| (it.input, it.size, it.parts)))
            }
            (
                Kind::Convert { input, conversion },
                Kind::Convert { input: later, conversion: other },
            ) => input + distance == *later && conversion.is_like(other),
            _ => false,
        };
        kinds_are_alike && self.item_size == later.item_size
    }
}
