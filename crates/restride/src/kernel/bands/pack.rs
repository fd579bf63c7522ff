//! The *pack*: a buffer that a band is copied to, if the caches cannot hold its rows together.
//!
//! Rows that lie a large power of two apart all want the same few sets of a cache, so they push one
//! another out before they are used. Here each is read once, and they are laid an odd number of
//! lines apart.

use super::walk::Band;
use crate::kernel::address::Address;
use crate::kernel::cache::{LINE, prefetch};
use crate::kernel::schedule::Bands;
use crate::kernel::stream::put_line;
use crate::kernel::vector::Vector;

/// So many rows are copied side by side while the next so many are fetched. One set holds both.
const TOGETHER: usize = 4;

/// The distance from one row to the next in the pack.
pub(super) fn pitch(bands: &Bands) -> usize {
    // The blocks at both ends may reach out of their sweep.
    (((bands.width * bands.cell_bytes).div_ceil(LINE) + 2) | 1) * LINE
}

/// Copies what the blocks of `band` read, and makes `rows` lead to the copy.
///
/// # Safety
///
/// The CPU has `V`. The cells are plain squares, `rows` are the band's up to the end of a group, and
/// `pack` has a [`pitch`] for each.
pub(super) unsafe fn pack_band<V: Vector>(
    (bands, band): (&Bands, &Band),
    rows: &mut [Address],
    pack: Address,
) {
    let (pitch, bytes) = (pitch(bands), bands.cell_bytes);
    let first = band.columns.start.min(band.last_block) * bytes;
    let last = (band.columns.end - 1).min(band.last_block) * bytes - first;
    // SAFETY: each line's worth starts between the first block and the last, so it lies in its row.
    unsafe {
        V::enter(
            #[inline(always)]
            || {
                for (nth, few) in rows.chunks_exact(TOGETHER).enumerate() {
                    let later = rows[(nth + 1) * TOGETHER..].first_chunk::<TOGETHER>();
                    for at in (0..last + LINE).step_by(LINE).map(|at| at.min(last)) {
                        for (row, from) in few.iter().enumerate() {
                            prefetch(later.map_or(*from, |it| it[row]).plus(first + at).pointer());
                            let to = pack.plus((nth * TOGETHER + row) * pitch + at);
                            put_line::<V, false>(from.plus(first + at), to);
                        }
                    }
                }
            },
        );
    }
    rows.iter_mut().zip(0..).for_each(|(row, nth)| *row = pack.plus(nth * pitch).minus(first));
}
