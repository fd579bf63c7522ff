//! Which loops become a block's rows, and which its columns.
//!
//! Memory is fast in long stretches. Columns take the loops that write one, innermost first, and
//! rows take those that read one. In a transpose, a loop that both could use goes to the side
//! whose stretch is shorter so far.

use smallvec::SmallVec;

use super::nest::Nest;
use crate::kernel::{LINE, Loop};

/// A stretch of source this long reads as fast as any longer one.
pub(super) const READ_BYTES: usize = 1024;
/// Past this length a stretch of destination gains little, so it leaves disputed loops to the rows.
const WRITE_BYTES: usize = 2048;
/// A stretch of destination ends in parts of lines, so its length counts for more than a read's.
const WRITE_WEIGHT: usize = 2;
/// Keeps the row tables and the carried lines small beside the second-level cache.
pub(super) const MAX_ROWS: usize = 512;

/// The loops of a nest by their part in a block. The ones before `columns` make up a cell.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Grouping {
    pub columns: std::ops::Range<usize>,
    /// By rising source step.
    pub rows: SmallVec<[usize; 8]>,
}

/// What the mover asks of the rows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Rows {
    /// They only help the caches, which a loop does as well among the columns. So those come first.
    Nearby,
    /// They must be one evenly spaced sequence in the source.
    Even,
}

impl Grouping {
    /// Groups the loops, given those that the columns may take. They get at least the first.
    pub fn new(nest: &Nest, candidates: std::ops::Range<usize>, rule: Rows) -> Self {
        let mut rows = SmallVec::<[usize; 8]>::new();
        let mut claimed = (candidates.start + 1).min(candidates.end);
        let (mut read, mut row_count, mut next_even_step) = (nest.unit, 1, None);
        for nth in nest.source_order() {
            let wanted_width = match rule {
                Rows::Nearby => WRITE_BYTES,
                Rows::Even => (WRITE_WEIGHT * read).min(WRITE_BYTES),
            };
            while claimed < candidates.end
                && !rows.contains(&claimed)
                && nest.bytes_within(claimed) < wanted_width
            {
                claimed += 1;
            }
            let Loop { len, source, .. } = nest.loops[nth];
            let step = source.unsigned_abs();
            let fits = match rule {
                Rows::Nearby => step <= read + LINE,
                Rows::Even if nth < candidates.start => continue,
                Rows::Even => nth >= claimed && next_even_step.is_none_or(|next| next == step),
            };
            if !fits || read >= READ_BYTES || row_count >= MAX_ROWS {
                break;
            }
            if nth >= claimed {
                rows.push(nth);
                row_count *= len;
                next_even_step = Some(step.saturating_mul(len));
            }
            read += (len - 1) * step;
        }
        let end = rows.iter().copied().fold(candidates.end, usize::min);
        let mut grouping = Self { columns: candidates.start..end, rows };
        grouping.drop_rows_that_break_a_join(nest);
        grouping
    }

    /// How many of the row loops, from the first, continue whole rows in the destination.
    pub fn joined_depth(&self, nest: &Nest) -> usize {
        let next = self.columns.end..nest.contiguous_depth();
        self.rows.iter().zip(next).take_while(|&(&row, next)| row == next).count()
    }

    /// Short rows write well only while they follow one another, which is worth a shorter read.
    fn drop_rows_that_break_a_join(&mut self, nest: &Nest) {
        let depth = self.joined_depth(nest);
        if let Some(&last) = self.rows[..depth].last()
            && nest.loops[last].len * nest.loops[last].source.unsigned_abs() >= 2 * LINE
            && nest.bytes_within(self.columns.end) < WRITE_BYTES
        {
            self.rows.truncate(depth);
        }
    }

    /// The bytes that a block writes without a break, if nothing cuts it.
    pub fn stretch(&self, nest: &Nest, joined: bool) -> usize {
        nest.bytes_within(self.columns.end + if joined { self.rows.len() } else { 0 })
    }

    pub fn row_count(&self, nest: &Nest) -> usize {
        self.rows.iter().map(|&nth| nest.loops[nth].len).product()
    }

    pub fn column_count(&self, nest: &Nest) -> usize {
        nest.loops[self.columns.clone()].iter().map(|axis| axis.len).product()
    }
}
