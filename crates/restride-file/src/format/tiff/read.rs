//! Reading a selection from a series.

use restride::Layout;
use restride::internal::AxisNeed;

use super::directory::File;
use super::page::{COLUMNS, DEPTH, Form, PLANES, ROWS, product};
use super::pieces::Pieces;
use super::series::Axis;
use crate::boxes::{Chunks, Source};
use crate::codec::Workspace;
use crate::codec::stream::Compressor;
use crate::error::{Result, ensure};
use crate::format::chunked::{Chunked, Tiling, read_selection};
use crate::progress::Watch;

/// A decoder's tables, and the buffer that it reads through.
const DECODER_BYTES: usize = 512 << 10;

/// A series as chunks, each of which is a tile or a band.
pub(super) struct Tiled {
    pieces: Pieces,
    /// The size of each axis of the array, and which of a page's it is.
    axes: Vec<(usize, Option<usize>)>,
    /// The shape of a chunk, on the axes of a page.
    sizes: [usize; 5],
    chunk: Layout,
}

impl Tiled {
    pub(super) fn new(pieces: Pieces, axes: &[Axis]) -> Result<Self> {
        let mut sizes = pieces.form.piece;
        if !pieces.form.is_tiled {
            let unit = if pieces.encoding.compressor.is_some() { sizes[ROWS] } else { 1 };
            sizes[ROWS] = pieces.band_rows().next_multiple_of(unit).min(pieces.form.shape[ROWS]);
        }
        /// It keeps sums of sizes from overflowing.
        const MAX_BYTES: usize = isize::MAX as usize >> 8;
        let bytes = product(&sizes).saturating_mul(pieces.fill.len());
        ensure!(
            bytes <= MAX_BYTES,
            Limit,
            "a {} is past the limit of {MAX_BYTES} bytes",
            pieces.noun()
        );
        let along = |axis: &Axis| match axis.within_page {
            Some(axis) => (sizes[axis], product(&sizes[axis + 1..]) as isize),
            None => (1, 0),
        };
        let (shape, steps): (Vec<_>, Vec<_>) = axes.iter().map(along).unzip();
        let axes = axes.iter().map(|axis| (axis.size, axis.within_page)).collect();
        Ok(Self { pieces, axes, sizes, chunk: Layout::new(shape, steps, 0)? })
    }

    fn chunk_bytes(&self) -> usize {
        product(&self.sizes) * self.pieces.fill.len()
    }

    pub(super) fn costs(&self) -> Chunks {
        let encoding = &self.pieces.encoding;
        let has_window = encoding.compressor == Some(Compressor::Zstd);
        Chunks {
            shape: self.chunk.shape().to_vec(),
            weight: if encoding.compressor.is_some() { 4 } else { 1 },
            buffer_bytes: [self.chunk_bytes(), encoding.spare_bytes()],
            context_bytes: DECODER_BYTES + if has_window { self.pieces.piece_bytes() } else { 0 },
            ..Chunks::default()
        }
    }
}

impl Chunked for Tiled {
    type Cursor = File;

    fn cursor(&self) -> Result<File> {
        self.pieces.file.opened()
    }

    fn decode<'a>(
        &self,
        place: &[usize],
        file: &mut File,
        workspace: &'a mut Workspace,
    ) -> Result<Option<&'a [u8]>> {
        let (pieces, file) = (&self.pieces, &*file);
        let (mut across, mut at) = (0, [0; 5]);
        for (&index, &(size, within_page)) in place.iter().zip(&self.axes) {
            match within_page {
                Some(axis) => at[axis] = index,
                None => across = across * size + index,
            }
        }
        let Some(page) = pieces.page_at(across)? else { return Ok(None) };
        let ([items, spare], Form { shape, piece, .. }) = (&mut workspace.buffers, pieces.form);
        let items = items.sized(self.chunk_bytes())?;
        let spare = spare.sized(pieces.encoding.spare_bytes())?;
        let (grid, row_bytes) = (pieces.form.grid().map(|it| it as u64), pieces.encoding.row_bytes);
        let plane = at[PLANES] as u64 * grid[DEPTH] + at[DEPTH] as u64;
        let first = at[ROWS] * self.sizes[ROWS];
        let rows = first..shape[ROWS].min(first + self.sizes[ROWS]);
        let number = |row: usize| {
            (plane * grid[ROWS] + (row / piece[ROWS]) as u64) * grid[COLUMNS] + at[COLUMNS] as u64
        };
        let mut row = rows.start;
        pieces.each_piece(file, page, number(row)..number(rows.end - 1) + 1, |_, stored| {
            let skipped = row % piece[ROWS];
            let count = (piece[ROWS] - skipped).min(rows.end - row);
            // A tile may leave out the rows that lie past the image, but only at its very end.
            let stored_rows = (piece[DEPTH] - 1) * piece[ROWS] + count;
            let part = &mut items[(row - first) * row_bytes..][..stored_rows * row_bytes];
            row += count;
            pieces.read_piece((file, stored), skipped, [part, spare])
        })?;
        Ok(Some(items))
    }
}

impl Source for Tiled {
    fn read(
        &self,
        selection: &[AxisNeed],
        buffer: &mut [u8],
        workspaces: &mut [Workspace],
        watch: &mut Watch<'_>,
    ) -> Result<()> {
        let together = &vec![1; selection.len()];
        let tiling = Tiling { chunk: &self.chunk, together, fill: &self.pieces.fill };
        read_selection(self, tiling, selection, buffer, workspaces, watch)
    }

    fn stored_bytes(&self) -> Result<Option<u64>> {
        self.pieces.stored_bytes()
    }
}
