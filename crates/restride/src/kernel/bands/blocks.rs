//! The blocks of one band, from left to right.
//!
//! It fetches, turns and streams by turns, a few lines of each. Memory is only busy in both
//! directions while none of the three comes in a long burst.

use std::ops::Range;

use super::columns::{ALIGNED, CARRIED, Columns, DENSE, END};
use super::fetch::Fetcher;
use super::turn::Cells;
use super::walk::Band;
use crate::kernel::address::Address;
use crate::kernel::cache::{LINE, prefetch_near};
use crate::kernel::schedule::GROUP_ROWS;
use crate::kernel::vector::Vector;

/// How far ahead a row is brought from the second-level cache to the first.
pub(super) const NEAR_BYTES: usize = 2 * LINE;

/// The rows of a band that gives each column this many lines, unless those rows are too few to be
/// worth a sweep. The loops are compiled for one line if it is aligned, and otherwise for two.
pub(crate) const fn usual_height(lines: usize, written_bytes: usize) -> usize {
    let rows = (lines * LINE).div_ceil(written_bytes);
    if rows > 2 * GROUP_ROWS { rows } else { 2 * GROUP_ROWS }
}

/// Two stages that take turns. The first is the next to be written.
pub(super) struct Stages {
    starts: [Address; 2],
    /// The columns that wait in the second, numbered within the sweep, and their cells.
    waiting: (Range<usize>, Address),
}

impl Stages {
    pub fn new(starts: [Address; 2]) -> Self {
        Self { starts, waiting: (0..0, starts[1]) }
    }
}

pub(super) struct Blocks<'a, 'b, 'c, C> {
    pub cells: C,
    pub band: &'a Band,
    pub rows: &'a [Address],
    pub stages: &'a mut Stages,
    pub fetcher: &'a mut Fetcher<'b>,
    pub columns: &'a mut Columns<'b, 'c>,
}

impl<C: Cells> Blocks<'_, '_, '_, C> {
    /// # Safety
    ///
    /// The CPU has `V`, which is two lanes. `cells` is the plan's turn, and each stage has room for
    /// a block. `band` is the walk's next, with its `rows`, and `columns` has its targets.
    pub unsafe fn copy<V: Vector>(self) {
        macro_rules! run {
            ($kind:expr, $is_usual:expr) => {
                // SAFETY: the band is of this kind.
                unsafe {
                    V::enter(
                        #[inline(always)]
                        move || self.run::<V, { $kind }, $is_usual>(),
                    )
                }
            };
        }
        let is_usual = |lines| {
            self.band.rows == usual_height(lines, self.cells.bytes()) && !self.columns.converts()
        };
        match self.columns.kind(self.band) {
            ALIGNED if const { C::IS_PLAIN } && is_usual(1) => run!(ALIGNED, true),
            CARRIED if const { C::IS_PLAIN } && is_usual(2) => run!(CARRIED, true),
            ALIGNED => run!(ALIGNED, false),
            CARRIED => run!(CARRIED, false),
            DENSE => run!(DENSE, false),
            _ => run!(END, false),
        }
    }

    /// # Safety
    ///
    /// As [`copy`](Self::copy), for a band of this kind. One that `IS_USUAL` has its kind's
    /// [`usual_height`], and converts nothing.
    #[inline(always)]
    unsafe fn run<V: Vector, const KIND: u8, const IS_USUAL: bool>(self) {
        let Self { cells, band, rows, stages, fetcher, columns } = self;
        let usual = usual_height(if KIND == ALIGNED { 1 } else { 2 }, cells.bytes());
        let height = if IS_USUAL { usual } else { band.rows };
        let (rows, block) = (&rows[..height.next_multiple_of(C::GROUP)], cells.block());
        // The last group of a dense band is moved back to end with it, and any other is filled up.
        let staged_rows = if KIND == DENSE { height } else { rows.len() };
        let (parts, pitch) = (C::GROUP / GROUP_ROWS, staged_rows * cells.bytes());
        let mut piece = columns.piece::<IS_USUAL>(band, (height, staged_rows), cells.bytes());
        let quota = block.div_ceil(rows.len() / GROUP_ROWS);

        let ([mut stage, mut other], (mut waiting, mut staged)) =
            (stages.starts, stages.waiting.clone());
        // What waits now is the last block of the band above.
        let own_start = piece.start;
        piece.start = own_start.wrapping_sub(piece.len);
        let (mut first, mut end) = (band.columns.start, band.columns.start + block - band.skew);
        let (mut fetched, last_byte) = (fetcher.at, band.columns.end * cells.spacing() - 1);
        while first < band.columns.end {
            let start = first.min(band.last_block);
            for (nth, few) in rows.chunks_exact(GROUP_ROWS).enumerate() {
                fetcher.step(&mut fetched, block * cells.spacing());
                let near = (start * cells.spacing() + NEAR_BYTES).min(last_byte);
                few.iter().for_each(|row| prefetch_near(row.plus(near).pointer()));
                let (row, column) = (nth / parts * C::GROUP, nth % parts * (block / parts));
                let row = if KIND == DENSE { row.min(height - C::GROUP) } else { row };
                let to = stage.plus(row * cells.bytes() + column * pitch);
                let left = waiting.end - waiting.start;
                let count = if IS_USUAL { quota } else { quota.min(left) };
                // SAFETY: the group lies within the rows, and the block within each of those. The
                // waiting columns are in the other stage.
                unsafe {
                    cells.turn::<V>(
                        rows.get_unchecked(row..row + C::GROUP),
                        start + column,
                        to,
                        pitch,
                    );
                    if left > 0 {
                        columns.write::<V, KIND>(&piece, (waiting.start, count), staged);
                        (waiting.start, staged) =
                            (waiting.start + count, staged.plus(count * piece.pitch));
                    }
                }
            }
            piece.start = own_start;
            waiting = first - band.columns.start..end.min(band.columns.end) - band.columns.start;
            staged = stage.plus((first - start) * pitch);
            if !IS_USUAL {
                staged = columns.converted(staged, waiting.len() * staged_rows);
            }
            (stage, other, first, end) = (other, stage, end, end + block);
            // Only a band like this one can take over its columns, and the usual loop only whole blocks.
            if first >= band.columns.end && !band.has_like_next || IS_USUAL && waiting.len() < block
            {
                // SAFETY: these columns were just turned.
                unsafe { columns.write::<V, KIND>(&piece, (waiting.start, waiting.len()), staged) };
                waiting = 0..0;
            }
        }
        (fetcher.at, *stages) =
            (fetched, Stages { starts: [stage, other], waiting: (waiting, staged) });
    }
}
