//! Steps from block to block of a schedule.

use super::{BlockLoop, Cut, Extent, Schedule};
use crate::layout::PerAxis;

/// A block's place and size. After the last block it comes back to the first.
pub(super) struct BlockCursor<'a> {
    pub source: isize,
    pub destination: isize,
    pub extent: Extent,
    /// How many of the next blocks lie one step of the innermost loop on, and have the same size.
    plain_steps: usize,
    step: (isize, isize),
    /// The block that the plain steps end at.
    index: PerAxis<usize>,
    schedule: &'a Schedule,
}

impl<'a> BlockCursor<'a> {
    pub fn new(schedule: &'a Schedule, mut number: usize) -> Self {
        let innermost = schedule.loops.first().map(|innermost| innermost.axis);
        let mut cursor = Self {
            source: schedule.source_start,
            destination: schedule.destination_start,
            extent: schedule.extent,
            plain_steps: 0,
            step: innermost.map_or((0, 0), |axis| (axis.source, axis.destination)),
            index: PerAxis::new(),
            schedule,
        };
        for block_loop in &schedule.loops {
            let index = number % block_loop.axis.len;
            number /= block_loop.axis.len;
            cursor.index.push(index);
            cursor.shift(block_loop, 0, index);
        }
        cursor
    }

    #[inline(always)]
    pub fn advance(&mut self) {
        if self.plain_steps == 0 {
            return self.advance_slowly();
        }
        self.plain_steps -= 1;
        self.source += self.step.0;
        self.destination += self.step.1;
    }

    #[inline(never)]
    fn advance_slowly(&mut self) {
        let loops = &self.schedule.loops;
        for (depth, block_loop) in loops.iter().enumerate() {
            let old = self.index[depth];
            let new = if old + 1 == block_loop.axis.len { 0 } else { old + 1 };
            self.index[depth] = new;
            self.shift(block_loop, old, new);
            if new > 0 {
                break;
            }
        }
        if let (Some(index), Some(innermost)) = (self.index.first_mut(), loops.first()) {
            self.plain_steps = innermost.axis.len.saturating_sub(*index + 2);
            *index += self.plain_steps;
        }
    }

    #[inline]
    fn shift(&mut self, &BlockLoop { axis, last }: &BlockLoop, old: usize, new: usize) {
        let distance = new as isize - old as isize;
        self.source += distance * axis.source;
        self.destination += distance * axis.destination;
        let (usual, is_last) = (self.schedule.extent, new + 1 == axis.len);
        match last {
            Cut::None => {}
            Cut::Rows(rows) => self.extent.rows = if is_last { rows } else { usual.rows },
            Cut::Columns(columns) => {
                self.extent.columns = if is_last { columns } else { usual.columns }
            }
            Cut::Cells(cells) => self.extent.cells = if is_last { cells } else { usual.cells },
        }
    }
}
