//! Finding the strips or tiles of a series, and decoding them.

use std::ops::Range;
use std::sync::Arc;

use super::directory::File;
use super::encoding::{Decoder, Encoding};
use super::page::{COLUMNS, DEPTH, Form, Page, ROWS, product};
use crate::codec::stream::Compressor;
use crate::error::{Error, ErrorKind, Result, ensure, fault};
use crate::format::array::Sequence;
use crate::io::{Buffer, Region};
use crate::progress::Watch;

/// Strips are read as *bands* of about this size: small ones together, and plain ones in parts.
const BAND_BYTES: usize = 256 << 10;
/// So many entries of a table of pieces are held at once.
const ENTRIES: u64 = 4096;

pub(super) struct Pieces {
    pub(super) file: File,
    pub(super) pages: Arc<Vec<Page>>,
    /// As in [`Pages::Listed`](super::series::Pages::Listed).
    pub(super) listed: Vec<(u32, u32)>,
    pub(super) page_count: usize,
    pub(super) form: Form,
    pub(super) encoding: Encoding,
    /// The item that a piece which is not stored consists of.
    pub(super) fill: Vec<u8>,
    /// The error for a place with no page, unless `fill` may stand for that too.
    pub(super) on_absent_page: Option<Error>,
}

/// Where a piece is stored.
#[derive(Clone, Copy)]
pub(super) struct Stored {
    page: usize,
    number: u64,
    offset: u64,
    count: u64,
}

impl Pieces {
    fn per_page(&self) -> u64 {
        product(&self.form.grid()) as u64
    }

    pub(super) fn noun(&self) -> &'static str {
        if self.form.is_tiled { "tile" } else { "strip" }
    }

    fn blame(&self, Stored { page, number, offset, .. }: Stored, error: Error) -> Error {
        let piece = format_args!("{} {number} of page {page}, at byte {offset}", self.noun());
        error.within(piece).in_file(&self.file.region.path)
    }

    /// Refuses pages that are unlike the first or list too few pieces, and absurd sizes.
    pub(super) fn check(&self, file: &File) -> Result<()> {
        let (noun, due) = (self.noun(), self.per_page());
        ensure!(!self.form.piece.contains(&0), Format, "its {noun}s have a size of 0");
        for number in self.listed.iter().map(|&(_, number)| number as usize) {
            let Page { form, offsets, byte_counts, directory, .. } = &self.pages[number];
            let page = format_args!("page {number}, whose directory is at byte {directory},");
            ensure!(
                Form { photometric: self.form.photometric, ..**form } == self.form,
                Format,
                "{page} differs from the first in its size, type or encoding, which is not supported"
            );
            let count =
                offsets.map_or(0, |it| it.count).min(byte_counts.map_or(u32::MAX, |it| it.count));
            ensure!(u64::from(count) >= due, Format, "{page} lists {count} of its {due} {noun}s");
        }
        let growth = self.encoding.compressor.map_or(1, Compressor::max_inflation);
        let rows = self.form.piece[ROWS].min(self.form.shape[ROWS]);
        let needed = rows.saturating_mul(self.encoding.stored_row_bytes) as u64;
        self.each_piece(file, self.listed[0].1 as usize, 0..1, |_, first| match first {
            Some(first) if first.count.min(file.length).saturating_mul(growth) < needed => {
                let error = fault!(Format, "it is too short for the {needed} bytes of its rows");
                Err(self.blame(first, error))
            }
            _ => Ok(()),
        })
    }

    /// Visits these pieces of a page by their numbers. A sparse file leaves some out.
    pub(super) fn each_piece(
        &self,
        file: &File,
        page: usize,
        numbers: Range<u64>,
        mut visit: impl FnMut(u64, Option<Stored>) -> Result<()>,
    ) -> Result<()> {
        let Page { offsets, byte_counts, .. } = self.pages[page];
        for start in numbers.clone().step_by(ENTRIES as usize) {
            let part = start..numbers.end.min(start + ENTRIES);
            let [offsets, counts] = [offsets, byte_counts]
                .map(|table| table.map_or(Ok(Vec::new()), |it| file.look_up(it, part.clone())));
            let counts = counts?.into_iter().chain(std::iter::repeat(u64::MAX));
            for ((number, offset), count) in part.zip(offsets?).zip(counts) {
                let is_stored = offset > 0 && count > 0;
                visit(number, is_stored.then_some(Stored { page, number, offset, count }))?;
            }
        }
        Ok(())
    }

    /// The rows of the image that the strip of this number holds, within its plane.
    fn rows_of(&self, number: u64) -> Range<usize> {
        let each = self.form.piece[ROWS];
        let first = (number % self.form.grid()[ROWS] as u64) as usize * each;
        first..self.form.shape[ROWS].min(first.saturating_add(each))
    }

    /// Where the items begin, if those of all the listed pages lie in C order with nothing between.
    pub(super) fn flat_start(&self, file: &File) -> Result<Option<u64>> {
        let Form { shape, piece, .. } = self.form;
        let is_banded = piece[COLUMNS] == shape[COLUMNS] && piece[DEPTH] == 1;
        if !self.encoding.is_plain() || !is_banded {
            return Ok(None);
        }
        // Pages may share their tables, but no more pieces than this can lie end to end.
        let (mut span, mut is_flat) = (
            None::<Range<u64>>,
            self.per_page().saturating_mul(self.listed.len() as u64) <= file.length,
        );
        for &(_, page) in &self.listed {
            if !is_flat {
                break;
            }
            self.each_piece(file, page as usize, 0..self.per_page(), |number, stored| {
                let bytes =
                    self.rows_of(number).len().saturating_mul(self.encoding.row_bytes) as u64;
                let (offset, count) = stored.map_or((0, 0), |it| (it.offset, it.count));
                let span = span.get_or_insert(offset..offset);
                is_flat &= offset == span.end && count >= bytes;
                span.end = offset.saturating_add(bytes);
                Ok(())
            })?;
        }
        Ok(span.filter(|_| is_flat).map(|span| span.start))
    }

    /// `None` if pages share their tables, so that adding them up could take any time.
    pub(super) fn stored_bytes(&self) -> Result<Option<u64>> {
        let (file, mut sum) = (&self.file.opened()?, Some(0_u64));
        if self.per_page().saturating_mul(self.listed.len() as u64) > file.length {
            return Ok(None);
        }
        for &(_, page) in &self.listed {
            self.each_piece(file, page as usize, 0..self.per_page(), |_, stored| {
                let count = stored.map_or(0, |it| it.count);
                sum = sum.filter(|_| count <= file.length).and_then(|sum| sum.checked_add(count));
                Ok(())
            })?;
        }
        Ok(sum)
    }

    pub(super) fn page_at(&self, place: usize) -> Result<Option<usize>> {
        let found = self.listed.binary_search_by_key(&place, |&(place, _)| place as usize);
        match found {
            Ok(nth) => Ok(Some(self.listed[nth].1 as usize)),
            Err(_) => self.on_absent_page.clone().map_or(Ok(None), Err),
        }
    }

    fn blank(&self, items: &mut [u8]) {
        items.chunks_exact_mut(self.fill.len()).for_each(|item| item.copy_from_slice(&self.fill));
    }

    /// The bytes of a whole piece's items.
    pub(super) fn piece_bytes(&self) -> usize {
        product(&self.form.piece).saturating_mul(self.fill.len())
    }

    pub(super) fn band_rows(&self) -> usize {
        (BAND_BYTES / self.encoding.row_bytes).clamp(1, self.form.shape[ROWS])
    }

    /// Fills `items` with rows of a piece, from row `skipped`, which is 0 if it is compressed.
    pub(super) fn read_piece(
        &self,
        (file, stored): (&File, Option<Stored>),
        skipped: usize,
        [items, spare]: [&mut [u8]; 2],
    ) -> Result<()> {
        let Some(stored) = stored else {
            self.blank(items);
            return Ok(());
        };
        let skipped = skipped.saturating_mul(self.encoding.stored_row_bytes) as u64;
        let mut bytes =
            (stored.offset.saturating_add(skipped), stored.count.saturating_sub(skipped));
        let rows = items.len() / self.encoding.row_bytes;
        if self.encoding.compressor.is_none() {
            bytes.1 = bytes.1.min((rows * self.encoding.stored_row_bytes) as u64);
        }
        // No more of a window is touched than the piece fills, and that much is planned for.
        let read = Decoder::new((&self.encoding, file), bytes, 1 << 27).and_then(|mut decoder| {
            decoder.read_rows(items, spare)?;
            decoder.finish(self.form.piece[DEPTH] * self.form.piece[ROWS] - rows)
        });
        read.map_err(|error| self.blame(stored, error))
    }
}

impl Sequence for Pieces {
    /// Only for strips.
    fn unpack(&self, spool: &Region, watch: &mut Watch<'_>) -> Result<()> {
        let (file, row_bytes) = (&self.file.opened()?, self.encoding.row_bytes);
        let (mut band, mut spare, mut written) = (Buffer::default(), Buffer::default(), 0);
        let band = band.sized(self.band_rows() * row_bytes)?;
        let spare = spare.sized(self.encoding.spare_bytes())?;
        let window = (file.room.0 / 2).max(8 << 20);
        let mut unpack = |number: u64, stored: Option<Stored>| {
            let mut unpack = || {
                let open = |it: Stored| {
                    Decoder::new((&self.encoding, file), (it.offset, it.count), window)
                };
                let (mut decoder, rows) =
                    (stored.map(open).transpose()?, self.rows_of(number).len());
                for done in (0..rows).step_by(self.band_rows()) {
                    let items = &mut band[..self.band_rows().min(rows - done) * row_bytes];
                    match &mut decoder {
                        Some(decoder) => decoder.read_rows(items, spare)?,
                        None => self.blank(items),
                    }
                    spool.write(written, items)?;
                    written += items.len() as u64;
                    watch.advance(items.len())?;
                }
                decoder.map_or(Ok(()), |it| it.finish(self.form.piece[ROWS] - rows))
            };
            unpack().map_err(|error: Error| match stored {
                Some(stored) if error.kind() == ErrorKind::Format => self.blame(stored, error),
                _ => error,
            })
        };
        (0..self.page_count).try_for_each(|place| match self.page_at(place)? {
            Some(page) => self.each_piece(file, page, 0..self.per_page(), &mut unpack),
            None => (0..self.per_page()).try_for_each(|number| unpack(number, None)),
        })
    }
}
