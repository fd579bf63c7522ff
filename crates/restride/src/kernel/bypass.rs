//! Streaming long pieces straight from registers.
//!
//! While a mover fills the [`stage`](super::stage), memory stands idle. A mover that can make any
//! aligned line of a piece streams those itself, and only the piece's two ends take the stage.

use std::ops::Range;

use super::LINE;
use super::lookahead::Lookahead;
use super::stage::Stage;
use super::tile::Tile;
use super::vector::Vector;

/// What a mover needs to stream a tile, whose target is the destination.
pub(super) struct Bypass<'a> {
    pub stage: &'a mut Stage,
    /// The tile's first row in its block.
    pub first_row: usize,
    pub lookahead: Lookahead<'a>,
}

/// The first or the last line's worth of a piece's bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum End {
    Head,
    Tail,
}

/// The offsets of the whole lines in a piece of `len` bytes at `to`. It has at least one.
#[inline(always)]
pub(super) fn whole_lines(to: *mut u8, len: usize) -> Range<usize> {
    to.addr().wrapping_neg() % LINE..len - (to.addr() + len) % LINE
}

impl Bypass<'_> {
    /// Sends on what lies outside the whole lines of each piece that is `wanted`. `make` writes one
    /// end of the piece that starts at an address of the source to a buffer of one line.
    ///
    /// # Safety
    ///
    /// The CPU has `V`. The pieces have `len` bytes, which only the stage and the caller write
    /// until it finishes.
    #[inline(always)]
    pub unsafe fn send_ends<V: Vector>(
        &mut self,
        tile: &Tile<'_>,
        len: usize,
        wanted: impl Fn(*const u8) -> bool,
        make: impl Fn(*const u8, End, *mut u8),
    ) {
        for (row, (from, to)) in (self.first_row..).zip(tile.rows()) {
            for (&source, &target) in tile.column_sources.iter().zip(tile.column_targets) {
                let (from, to) = (from.wrapping_offset(source), to.wrapping_offset(target));
                let Range { start, end } = whole_lines(to, len);
                // SAFETY: the caller's promise, and each part lies in the line that was just made.
                unsafe {
                    if start > 0 && wanted(from) {
                        make(from, End::Head, self.stage.start());
                        self.stage.send::<V>(row, 0..start, to);
                    }
                    if end < len && wanted(from) {
                        make(from, End::Tail, self.stage.start());
                        self.stage.send::<V>(row, LINE - (len - end)..LINE, to.add(end));
                    }
                }
            }
        }
    }
}
