//! From the stage to the destination, in whole lines.
//!
//! Each column *carries* its unfinished line from band to band. Its *head*, the part of a line with
//! which it starts, waits for the last band. If the column continues another, that one's carry then
//! completes the line.

use std::ops::Range;

use super::walk::Band;
use crate::kernel::address::Address;
use crate::kernel::cache::{LINE, Line};
use crate::kernel::fragments::Fragments;
use crate::kernel::lookahead::Lookahead;
use crate::kernel::schedule::Bands;
use crate::kernel::stream::{continue_row, put_line, stream_row, write_carry};
use crate::kernel::vector::Vector;

/// Converts this many dense cells from one address to another.
pub(crate) type Convert<'a> = &'a mut dyn FnMut(Address, Address, usize);

// The kinds of band, as a parameter of the loop.
/// It gives each column whole lines.
pub(super) const ALIGNED: u8 = 0;
/// It continues each column's carry, by the length of some lines.
pub(super) const CARRIED: u8 = 1;
/// It is the first of its sweep, or the last, or both.
pub(super) const END: u8 = 2;
/// As [`Bands::is_dense`]. Its columns are streamed several at a time, with one carry.
pub(super) const DENSE: u8 = 3;

pub(super) struct Columns<'a, 'b> {
    bands: &'a Bands,
    /// Where each column of the sweep starts.
    pub targets: &'a mut [Address],
    /// Two lists with a line for each column. A spare line follows the heads.
    carries: Address,
    heads: Address,
    fragments: Fragments,
    /// For dense bands: where the one carry ends, and how many more columns continue it.
    carry_end: Address,
    continuing: usize,
    /// The conversion, and the stage that it writes.
    convert: Option<(Convert<'b>, Address)>,
}

/// What one band writes of each column.
pub(super) struct Piece<'a> {
    band: &'a Band,
    /// Its bytes, from the start of the column.
    pub start: usize,
    pub len: usize,
    /// From one column to the next in the stage, as they are written.
    pub pitch: usize,
}

impl<'a, 'b> Columns<'a, 'b> {
    pub fn new(
        bands: &'a Bands,
        targets: &'a mut [Address],
        edges: &'a mut [Line],
        convert: Option<(Convert<'b>, Address)>,
    ) -> Self {
        let carries = Address::of(edges[..2 * bands.width + 1].as_mut_ptr());
        let (heads, fragments) = (carries.plus(bands.width * LINE), Fragments::new());
        Self {
            bands,
            targets,
            carries,
            heads,
            fragments,
            carry_end: Address(0),
            continuing: 0,
            convert,
        }
    }

    pub fn converts(&self) -> bool {
        self.convert.is_some()
    }

    /// Where these cells of a stage are to be written from, which is elsewhere if they are converted.
    /// Any that were converted before must have been written.
    #[inline(always)]
    pub fn converted(&mut self, from: Address, cells: usize) -> Address {
        let Some((convert, converted)) = &mut self.convert else { return from };
        convert(from, *converted, cells);
        *converted
    }

    pub fn kind(&self, band: &Band) -> u8 {
        let top = self.targets[0].plus(band.above * self.bands.written_bytes);
        match self.bands.columns_in_step && top.0.is_multiple_of(LINE) {
            _ if self.bands.is_dense => DENSE,
            _ if band.is_first || band.is_last => END,
            true => ALIGNED,
            false => CARRIED,
        }
    }

    /// The band's rows, those that it has in the stage and the bytes of a cell are given apart, so
    /// that they can be constants.
    #[inline(always)]
    pub fn piece<'c, const IS_USUAL: bool>(
        &mut self,
        band: &'c Band,
        (rows, staged): (usize, usize),
        cell_bytes: usize,
    ) -> Piece<'c> {
        let bytes = if IS_USUAL { cell_bytes } else { self.bands.written_bytes };
        self.continuing = 0;
        let (start, len, pitch) = (band.above * bytes, rows * bytes, staged * bytes);
        Piece { band, start, len, pitch }
    }

    /// Writes a piece of `count` columns, from number `first` of the sweep on. Their cells follow
    /// one another from `from` on.
    ///
    /// # Safety
    ///
    /// The CPU has `V`, and the band is of this kind. `from` lies in a stage that holds those cells,
    /// and has a spare line at each end. The pieces come in the order of the walk, band by band and
    /// column by column, and the columns can be written until the [`finish`](Self::finish).
    #[inline(always)]
    pub unsafe fn write<V: Vector, const KIND: u8>(
        &mut self,
        piece: &Piece<'_>,
        (first, count): (usize, usize),
        from: Address,
    ) {
        let Piece { start, len, pitch, .. } = *piece;
        // SAFETY: each piece lies in the stage and in its column, which has a target and a carry.
        unsafe {
            if KIND == DENSE {
                return self.write_dense::<V>(piece, first..first + count, from);
            }
            let (carries, targets) = (self.carries, self.targets.as_ptr());
            for nth in 0..count {
                let (column, from) = (first + nth, from.plus(nth * pitch));
                let to = (*targets.add(column)).plus(start);
                match KIND {
                    ALIGNED => {
                        let mut at = 0;
                        while at < len {
                            put_line::<V, true>(from.plus(at), to.plus(at));
                            at += LINE;
                        }
                    }
                    CARRIED => {
                        let carry = carries.plus(column * LINE);
                        continue_row::<V>(from, to, len, carry, &mut Lookahead::new(to, &[]));
                    }
                    _ => self.write_end::<V>(piece, column, from),
                }
            }
        }
    }

    /// # Safety
    ///
    /// As [`write`](Self::write).
    #[inline(always)]
    unsafe fn write_dense<V: Vector>(
        &mut self,
        piece: &Piece<'_>,
        mut own: Range<usize>,
        mut from: Address,
    ) {
        while !own.is_empty() {
            if self.continuing == 0 {
                let inner = self.bands.along[0].len;
                self.continuing = inner - (piece.band.columns.start + own.start) % inner;
            }
            let count = self.continuing.min(own.len());
            let (to, len) = (self.targets[own.start], count * piece.len);
            let carry = (self.carries, &mut self.carry_end);
            // SAFETY: these columns follow one another, in the stage and in the destination.
            unsafe { stream_row::<V, true>(from, to, len, carry, &mut self.fragments, || false) };
            (own.start, from) = (own.start + count, from.plus(len));
            self.continuing -= count;
        }
    }

    /// # Safety
    ///
    /// As [`write`](Self::write), for one column.
    #[inline(always)]
    unsafe fn write_end<V: Vector>(&mut self, piece: &Piece<'_>, column: usize, from: Address) {
        let Self { ref targets, carries, heads, ref mut fragments, .. } = *self;
        let (neighbour, band) = (self.bands.neighbour, piece.band);
        let (target, bytes) = (targets[column], piece.start + piece.len);
        let (carry, head) = (carries.plus(column * LINE), heads.plus(column * LINE));
        let (before, head_bytes) = (target.0 % LINE, target.distance_to(LINE));
        let skipped = if band.is_first { head_bytes } else { 0 };
        let continues = |earlier: usize, later: usize| {
            earlier < later
                && later < band.columns.len()
                && targets[earlier].plus(bytes) == targets[later]
        };
        // SAFETY: the first piece reaches the end of the head's line, and the stage has a spare one.
        // The rest of a piece continues the column's carry. A column that is continued comes
        // earlier, so it is complete, and it has left its carry to the one that continues it.
        unsafe {
            if band.is_first {
                put_line::<V, false>(from.minus(before), head);
            }
            let (to, len) = (target.plus(piece.start + skipped), piece.len - skipped);
            stream_row::<V, true>(
                from.plus(skipped),
                to,
                len,
                (carry, &mut { to }),
                fragments,
                || false,
            );
            if !band.is_last {
                return;
            }
            if head_bytes > 0 && continues(column.wrapping_sub(neighbour), column) {
                let (carry, from) = (carry.minus(neighbour * LINE), head.plus(before));
                let carried = (carry, &mut { target });
                stream_row::<V, true>(from, target, head_bytes, carried, fragments, || false);
            } else if head_bytes > 0 {
                fragments.push::<V>(head, target.minus(before), before..LINE);
            }
            if !continues(column, column + neighbour) {
                write_carry::<V>(carry, target.plus(bytes), fragments);
            }
        }
    }

    /// # Safety
    ///
    /// The CPU has `V`, and the columns can still be written.
    #[inline(always)]
    pub unsafe fn finish<V: Vector>(&mut self) {
        // SAFETY: the carry and the fragments are parts of those columns.
        unsafe {
            write_carry::<V>(self.carries, self.carry_end, &mut self.fragments);
            self.fragments.finish::<V>();
        }
    }
}
