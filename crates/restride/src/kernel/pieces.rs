//! Runs and gathers: pieces that are contiguous on both sides, moved one by one.

use std::ptr::copy_nonoverlapping;

use super::LINE;
use super::bypass::{Bypass, End, whole_lines};
use super::bytes::{PieceCopy, with_piece_copy};
use super::tile::Tile;
use super::vector::Vector;

/// # Safety
///
/// The CPU has `V`, and the tile's pieces are `len` bytes that are contiguous on both sides.
#[inline(always)]
pub(super) unsafe fn move_tile<V: Vector>(tile: &Tile<'_>, len: usize) {
    // SAFETY: the caller's promise.
    unsafe { with_piece_copy!(V, len, |copier| move_pieces(tile, copier)) }
}

/// # Safety
///
/// As [`move_tile`] and [`Bypass::send_ends`], and `len` is at least two lines.
#[inline(always)]
pub(super) unsafe fn stream_tile<V: Vector>(tile: &Tile<'_>, len: usize, bypass: &mut Bypass<'_>) {
    // SAFETY: the caller's promise. Every access lies within a piece.
    unsafe {
        bypass.send_ends::<V>(
            tile,
            len,
            |_| true,
            #[inline(always)]
            |from, end, line| {
                copy_nonoverlapping(
                    from.add(if end == End::Head { 0 } else { len - LINE }),
                    line,
                    LINE,
                );
            },
        );
        tile.for_each_piece(
            #[inline(always)]
            |from, to| {
                for line in whole_lines(to, len).step_by(LINE) {
                    bypass.lookahead.step();
                    for at in (0..LINE).step_by(V::BYTES) {
                        V::load(from.add(line + at)).stream(to.add(line + at));
                    }
                }
            },
        );
    }
}

#[inline(always)]
unsafe fn move_pieces(tile: &Tile<'_>, copier: impl PieceCopy) {
    tile.for_each_piece(
        #[inline(always)]
        // SAFETY: it is a piece of the tile.
        |from, to| unsafe { copier.copy(from, to) },
    );
}
