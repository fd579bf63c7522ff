//! A band of 4-byte cells that is streamed straight from the registers.
//!
//! Its 16 rows give each column one line. Other bands need more registers than there are.

use super::blocks::{NEAR_BYTES, usual_height};
use super::fetch::Fetcher;
use super::walk::Band;
use crate::kernel::address::Address;
use crate::kernel::cache::{LINE, prefetch_near};
use crate::kernel::register::LANE;
use crate::kernel::transpose::turn_lanes;
use crate::kernel::vector::Vector;

pub(crate) const DIRECT_CELL: usize = 4;
const BLOCK: usize = LINE / DIRECT_CELL;
const SLOTS: usize = LANE / DIRECT_CELL;

/// Whether a band whose columns get aligned lines has the size for [`stream_band`].
pub(super) fn fits(band: &Band) -> bool {
    band.rows == usual_height(1, DIRECT_CELL) && band.columns.len() >= BLOCK
}

/// # Safety
///
/// The CPU has `V`, which is two lanes. The band [`fits`], and has these rows of plain cells. Its
/// piece of each of these columns is an aligned line.
pub(super) unsafe fn stream_band<V: Vector>(
    band: &Band,
    rows: &[Address],
    targets: &[Address],
    fetcher: &mut Fetcher<'_>,
) {
    // SAFETY: the conditions are the same.
    unsafe {
        V::enter(
            #[inline(always)]
            move || stream_blocks::<V>(band, rows, targets, fetcher),
        )
    }
}

/// # Safety
///
/// As [`stream_band`].
#[inline(always)]
unsafe fn stream_blocks<V: Vector>(
    band: &Band,
    rows: &[Address],
    targets: &[Address],
    fetcher: &mut Fetcher<'_>,
) {
    let (rows, top) = (&rows[..LINE / DIRECT_CELL], band.above * DIRECT_CELL);
    let (start, end) = (band.columns.start, band.columns.end);
    let (mut first, mut next, mut fetched) = (start, start + BLOCK - band.skew, fetcher.at);
    while first < end {
        // A block that is cut short is moved inwards, and streams a few lines again.
        let column = first.min(end - BLOCK);
        let near = (column * DIRECT_CELL + NEAR_BYTES).min(end * DIRECT_CELL - 1);
        for (lane, targets) in targets[column - start..][..BLOCK].chunks_exact(SLOTS).enumerate() {
            if lane % 2 == 0 {
                fetcher.step(&mut fetched, LINE);
            }
            let few = &rows[lane * SLOTS..][..SLOTS];
            few.iter().for_each(|row| prefetch_near(row.plus(near).pointer()));
            let at = column * DIRECT_CELL + lane * LANE;
            // SAFETY: the block lies within the sweep, and each line within its column.
            unsafe {
                let upper = turn_half::<V>(&rows[..2 * SLOTS], at);
                let lower = turn_half::<V>(&rows[2 * SLOTS..], at);
                for (nth, target) in targets.iter().enumerate() {
                    upper[nth].stream(target.plus(top));
                    lower[nth].stream(target.plus(top + V::BYTES));
                }
            }
        }
        (first, next) = (next, next + BLOCK);
    }
    fetcher.at = fetched;
}

/// The loads put the lanes in place, so that no shuffle crosses one.
///
/// # Safety
///
/// The CPU has `V`, and a lane can be read `at` that offset in each of the eight rows.
#[inline(always)]
unsafe fn turn_half<V: Vector>(rows: &[Address], at: usize) -> [V; LANE] {
    // SAFETY: those are the lanes that it loads.
    unsafe {
        turn_lanes::<V, DIRECT_CELL>(
            #[inline(always)]
            |nth| V::load_groups(rows[nth].plus(at), rows[SLOTS + nth].plus(at)),
        )
    }
}
