//! Visiting the index tuples of layouts, with running positions.

use std::ops::ControlFlow;

use super::{Layout, Order, PerAxis, RawLayout, stepped};
use crate::error::{Result, ensure};

/// Which end a walk starts from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Direction {
    /// From the tuple of zeros.
    #[default]
    Forward,
    /// From the last tuple.
    Backward,
}

/// An index tuple of a layout and its position, which move together in C order.
///
/// ```
/// let layout = restride::Layout::fortran_order([2, 3])?;
/// let mut cursor = layout.last().unwrap();
/// assert!(cursor.retreat());
/// assert_eq!((cursor.index(), cursor.position()), (&[1, 1][..], 3));
/// # Ok::<(), restride::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Cursor {
    layout: Layout,
    index: PerAxis<usize>,
    position: usize,
}

impl Cursor {
    fn new(layout: &Layout, direction: Direction) -> Option<Self> {
        (!layout.is_empty()).then(|| {
            let index = starting_index(layout.shape(), direction);
            Self { layout: layout.clone(), position: layout.as_raw().position(&index), index }
        })
    }

    /// The index tuple.
    pub fn index(&self) -> &[usize] {
        &self.index
    }

    /// The position of the index tuple.
    #[inline]
    pub fn position(&self) -> usize {
        self.position
    }

    /// Moves to the next tuple. From the last it moves to the first and returns `false`.
    #[inline]
    pub fn advance(&mut self) -> bool {
        self.layout.as_raw().advance(Order::C, &mut self.index, &mut self.position)
    }

    /// Moves to the tuple before. From the first it moves to the last and returns `false`.
    #[inline]
    pub fn retreat(&mut self) -> bool {
        self.layout.as_raw().retreat(Order::C, &mut self.index, &mut self.position)
    }
}

fn starting_index(shape: &[usize], direction: Direction) -> PerAxis<usize> {
    shape.iter().map(|size| if direction == Direction::Forward { 0 } else { size - 1 }).collect()
}

impl Layout {
    /// A cursor at the first tuple, unless the layout is empty.
    pub fn first(&self) -> Option<Cursor> {
        Cursor::new(self, Direction::Forward)
    }

    /// A cursor at the last tuple, unless the layout is empty.
    pub fn last(&self) -> Option<Cursor> {
        Cursor::new(self, Direction::Backward)
    }
}

impl<'a> From<&'a Layout> for RawLayout<'a> {
    fn from(layout: &'a Layout) -> Self {
        layout.as_raw()
    }
}

/// Calls `visit` with each index tuple that all the layouts have, and its position in each of
/// them, until `visit` breaks. The ranks must be equal. With no layouts there is no tuple.
///
/// ```
/// use std::ops::ControlFlow;
/// use restride::{Direction, Layout, Order, enumerate};
///
/// let (rows, columns) = (Layout::c_order([2, 3])?, Layout::fortran_order([2, 2])?);
/// let first_apart = enumerate([&rows, &columns], Order::C, Direction::Forward, |index, [a, b]| {
///     if a == b { ControlFlow::Continue(()) } else { ControlFlow::Break(index.to_vec()) }
/// })?;
/// assert_eq!(first_apart, ControlFlow::Break(vec![0, 1]));
/// # Ok::<(), restride::Error>(())
/// ```
pub fn enumerate<'a, B, const N: usize>(
    layouts: [impl Into<RawLayout<'a>>; N],
    order: Order,
    direction: Direction,
    mut visit: impl FnMut(&[usize], [usize; N]) -> ControlFlow<B>,
) -> Result<ControlFlow<B>> {
    let layouts: [RawLayout<'a>; N] = layouts.map(Into::into);
    let Some(first) = layouts.first() else { return Ok(ControlFlow::Continue(())) };
    let mut shape = PerAxis::from_slice(first.shape());
    for layout in &layouts {
        let (rank, other) = (shape.len(), layout.shape().len());
        ensure!(rank == other, "enumerate", Shape, "the ranks {rank} and {other} differ");
        shape.iter_mut().zip(layout.shape()).for_each(|(size, &other)| *size = other.min(*size));
    }
    if shape.contains(&0) {
        return Ok(ControlFlow::Continue(()));
    }

    let mut index = starting_index(&shape, direction);
    let (shape, index) = (&shape[..], &mut index[..]);
    let mut positions = layouts.map(|layout| layout.position(index));
    'tuples: loop {
        if let ControlFlow::Break(value) = visit(index, positions) {
            return Ok(ControlFlow::Break(value));
        }
        for axis in order.fastest_first(shape.len()) {
            let (from, last) = (index[axis], shape[axis] - 1);
            let (to, wrapped) = match direction {
                Direction::Forward if from == last => (0, true),
                Direction::Forward => (from + 1, false),
                Direction::Backward if from == 0 => (last, true),
                Direction::Backward => (from - 1, false),
            };
            index[axis] = to;
            for (position, layout) in positions.iter_mut().zip(&layouts) {
                *position = stepped(*position, to.wrapping_sub(from), layout.steps()[axis]);
            }
            if !wrapped {
                continue 'tuples;
            }
        }
        return Ok(ControlFlow::Continue(()));
    }
}
