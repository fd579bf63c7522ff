//! The bands of one share, in order.

use std::ops::Range;

use crate::kernel::address::Address;
use crate::kernel::cache::LINE;
use crate::kernel::channels::Channels;
use crate::kernel::schedule::{Bands, Loop, Side};

/// Aligning the blocks with the source's lines takes one more, which is worthwhile among this many.
const ALIGNED_BLOCKS: usize = 16;

#[derive(Clone, Default)]
pub(super) struct Band {
    /// Its sweep's columns.
    pub columns: Range<usize>,
    /// The sweep's first block has this many columns too few, so that the others start on lines.
    pub skew: usize,
    /// The first column of the last block that a row has room for.
    pub last_block: usize,
    /// How many of the sweep's rows come before it, and how many it has.
    pub above: usize,
    pub rows: usize,
    pub is_first: bool,
    pub is_last: bool,
    /// Whether it and the next band are both neither first nor last.
    pub has_like_next: bool,
}

#[derive(Clone)]
pub(super) struct Walk<'a> {
    bands: &'a Bands,
    firsts: (Address, Address),
    channels: Option<Channels<'a>>,
    group: usize,
    block: usize,
    /// The share's matrices that are not begun, and its rows and columns of each.
    matrices: Range<usize>,
    rows: Range<usize>,
    columns: Range<usize>,
    /// The first cell of the present matrix.
    corner: (Address, Address),
    band: Band,
}

fn count(loops: &[Loop]) -> usize {
    loops.iter().map(|axis| axis.len).product()
}

/// The offset of the index tuple with this number.
#[inline]
fn offset(loops: &[Loop], side: Side, mut number: usize) -> isize {
    let Some((last, inner)) = loops.split_last() else { return 0 };
    let mut offset = 0;
    for axis in inner {
        offset += (number % axis.len) as isize * axis.step(side);
        number /= axis.len;
    }
    offset + number as isize * last.step(side)
}

impl Bands {
    /// The matrices, rows and columns, each with how many shares it can be cut into.
    fn extents(&self) -> [(usize, usize); 3] {
        let [matrices, rows, columns] = [&self.outer, &self.down, &self.along].map(|it| count(it));
        let block = self.turn.group_and_block().1;
        [(matrices, matrices), (rows, rows / (2 * self.height)), (columns, columns / (2 * block))]
    }

    pub fn most_shares(&self) -> usize {
        self.extents().iter().fold(1, |most, extent| extent.1.max(most))
    }
}

impl<'a> Walk<'a> {
    pub fn new(
        bands: &'a Bands,
        (share, shares): (usize, usize),
        (from, to): (Address, Address),
        channels: Option<Channels<'a>>,
    ) -> Self {
        let extents = bands.extents();
        // A cut between matrices shortens no row and no column, but few would divide unevenly.
        let merit = |&nth: &usize| extents[nth].1.saturating_mul(if nth == 0 { 16 } else { 1 });
        let cut = (0..3).filter(|&nth| extents[nth].1 >= shares).max_by_key(merit);
        let [matrices, rows, columns] = [0, 1, 2].map(|nth| {
            let len = extents[nth].0;
            let start = |share: usize| len / shares * share + share.min(len % shares);
            if cut == Some(nth) { start(share)..start(share + 1) } else { 0..len }
        });
        assert!(cut.is_some() || shares == 1);
        let (group, block) = bands.turn.group_and_block();
        let band = Band {
            columns: columns.end..columns.end,
            last_block: extents[2].0 - block,
            is_last: true,
            ..Band::default()
        };
        let firsts = (from + bands.starts.0, to + bands.starts.1);
        Self {
            bands,
            firsts,
            channels,
            group,
            block,
            matrices,
            rows,
            columns,
            corner: firsts,
            band,
        }
    }

    /// Gives the next band. `rows` gets the start of each of its rows, and then the last again, up
    /// to the end of a group.
    #[inline(never)]
    pub fn next(&mut self, rows: &mut [Address]) -> Option<Band> {
        let (bands, is_first) = (self.bands, self.band.is_last);
        let height = if is_first { self.start_sweep()? } else { bands.height };
        let above = if is_first { 0 } else { self.band.above + self.band.rows };
        let left = self.rows.len() - above;
        let count = if left <= height + self.group / 2 { left } else { height };
        let (own, spare) = rows[..count.next_multiple_of(self.group)].split_at_mut(count);
        self.list(Side::Source, self.corner.0, self.rows.start + above, own);
        spare.fill(own[count - 1]);
        let (band, is_last) = (&mut self.band, count == left);
        (band.above, band.rows, band.is_first, band.is_last) = (above, count, is_first, is_last);
        band.has_like_next = !is_first && left - count > height + self.group / 2;
        Some(band.clone())
    }

    /// Gives the rows of its first band.
    fn start_sweep(&mut self) -> Option<usize> {
        let (bands, mut first) = (self.bands, self.band.columns.end);
        if first == self.columns.end {
            let matrix = self.matrices.next()?;
            let offsets =
                [Side::Source, Side::Destination].map(|it| offset(&bands.outer, it, matrix));
            (self.corner, first) =
                ((self.firsts.0 + offsets[0], self.firsts.1 + offsets[1]), self.columns.start);
        }
        let (left, spacing) = (self.columns.end - first, bands.along[0].source as usize);
        let aligns = bands.rows_in_step && left >= ALIGNED_BLOCKS * self.block;
        let behind = self.corner.0.plus(first * spacing).0 % LINE;
        let skew = if aligns { behind / spacing % self.block } else { 0 };
        let even = left.div_ceil(left.div_ceil(bands.width)).next_multiple_of(self.block);
        let count = if left <= bands.width { left } else { even - skew };
        (self.band.columns, self.band.skew) = (first..first + count, skew);
        // If the columns allow it, the first band is cut short so that all others start on lines.
        let top = self.corner.1.plus(self.rows.start * bands.written_bytes);
        let ends_on_line =
            |rows: &usize| top.plus(rows * bands.written_bytes).0.is_multiple_of(LINE);
        let mut heights =
            (1..=bands.height).rev().take(if bands.columns_in_step { LINE } else { 0 });
        Some(heights.find(ends_on_line).unwrap_or(bands.height))
    }

    /// Lists where the present sweep's columns start in the destination.
    #[inline(never)]
    pub fn list_targets(&self, targets: &mut [Address]) {
        let (top, columns) = (self.rows.start * self.bands.written_bytes, &self.band.columns);
        let targets = &mut targets[..columns.len()];
        self.list(Side::Destination, self.corner.1.plus(top), columns.start, targets);
    }

    /// Lists the real addresses of rows in the source, or of columns in the destination, from the
    /// one with number `first` on.
    #[inline]
    fn list(&self, side: Side, origin: Address, mut first: usize, list: &mut [Address]) {
        let loops = if side == Side::Source { &self.bands.down } else { &self.bands.along };
        let (inner, step, mut rest) = (loops[0].len, loops[0].step(side), &mut *list);
        while !rest.is_empty() {
            let run;
            (run, rest) = rest.split_at_mut((inner - first % inner).min(rest.len()));
            let start = origin + offset(loops, side, first);
            run.iter_mut().zip(0..).for_each(|(address, nth)| *address = start + nth * step);
            first += run.len();
        }
        if let Some(channels) = self.channels.filter(|channels| channels.side == side) {
            list.iter_mut().for_each(|address| *address = channels.resolve(*address).1);
        }
    }
}
