//! A copy in bands. [`bands`](crate::kernel::bands) defines the terms.

use super::loops::Loop;
use super::movers::Spread;
use crate::kernel::cache::LINE;
use crate::kernel::register::Register;

/// Rows are turned and fetched in *groups* of at least this many.
pub(crate) const GROUP_ROWS: usize = 8;

/// A whole copy, as bands. All steps count bytes, and each list has its innermost loop first.
#[derive(Debug)]
pub(crate) struct Bands {
    /// The CPU has it.
    pub register: Register,
    pub turn: Turn,
    /// The bytes of a cell as it is read, and as it is written. They differ only in a conversion.
    pub cell_bytes: usize,
    pub written_bytes: usize,
    /// The loops down a column, which is at least two lines long.
    pub down: Vec<Loop>,
    /// The loops along a row, which run forwards in the source. A row is at least a block long.
    pub along: Vec<Loop>,
    /// The loops from one matrix to another.
    pub outer: Vec<Loop>,
    /// Where the first cell lies on each side, from the copy's first item.
    pub starts: (isize, isize),
    /// The rows of a band. They are whole groups, and write whole lines.
    pub height: usize,
    /// The most columns in a sweep.
    pub width: usize,
    /// A column may continue the one that comes this many before it. With 0, none does.
    pub neighbour: usize,
    /// Whether one band is the whole matrix, and each column of a row's first loop continues the one
    /// before it. Such a band need not be whole groups or lines, but has a group at least.
    pub is_dense: bool,
    /// Whether all rows, and all columns, start at the same place in a line.
    pub rows_in_step: bool,
    pub columns_in_step: bool,
    /// How many blocks of [`GROUP_ROWS`] rows are fetched before the first is turned.
    pub lead: usize,
    /// Whether aligned bands may skip the stage. Its cells are then plain, of `DIRECT_CELL` bytes,
    /// and are not converted.
    pub is_direct: bool,
    /// Whether each band is first copied to the pack. Its cells are then plain squares.
    pub is_packed: bool,
}

/// How a block gets to the stage.
#[derive(Debug)]
#[allow(clippy::large_enum_variant, reason = "a plan has only one")]
pub(crate) enum Turn {
    /// In squares, as a [`Transpose`](super::Transpose) with this slot and spread does.
    Squares { slot: usize, spread: Option<Spread> },
    /// Cell by cell, with this many in a block's row.
    Cells(usize),
}

impl Turn {
    /// The rows of a group, and the columns of a block.
    pub fn group_and_block(&self) -> (usize, usize) {
        match *self {
            Self::Squares { slot, .. } => (group_of_squares(slot), LINE / slot),
            Self::Cells(columns) => (GROUP_ROWS, columns),
        }
    }
}

pub(in crate::kernel) const fn group_of_squares(slot: usize) -> usize {
    if slot <= 2 { 2 * GROUP_ROWS } else { GROUP_ROWS }
}
