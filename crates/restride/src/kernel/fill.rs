//! A short cell that is repeated many times: it is loaded once, and stored as whole vectors.

use super::address::Address;
use super::bytes::opaque;
use super::schedule::Fill;
use super::tile::Tile;
use super::vector::Vector;

/// # Safety
///
/// The CPU has `V`, and `tile` is sound for `plan`, which is for `V`.
#[inline]
pub(super) unsafe fn move_tile<V: Vector>(tile: &Tile<'_>, plan: &Fill) {
    // SAFETY: `fill` has the same conditions.
    unsafe {
        V::enter(
            #[inline(always)]
            || fill::<V>(*tile, plan),
        );
    }
}

/// # Safety
///
/// As [`move_tile`].
#[inline(always)]
unsafe fn fill<V: Vector>(tile: Tile<'_>, plan: &Fill) {
    let Fill { cell_bytes, bytes, start, span, .. } = *plan;
    let (stride, last) = (V::BYTES - V::BYTES % cell_bytes, bytes - V::BYTES);
    let loaded = Fill::load_bytes(span);
    // SAFETY: a line holds a vector. Both loads lie within the cell's span, and each store starts
    // at or before `last`, so it ends within the bytes to be filled.
    unsafe {
        let first_indices = V::load(Address::of(&plan.first));
        let last_indices = V::load(Address::of(&plan.last));
        for (from, to) in tile.repeats() {
            let (low, high) = (from + start, (from + start).plus(span - loaded));
            let cell = match loaded {
                1 => V::splat(read::<1>(low), read::<1>(high)),
                2 => V::splat(read::<2>(low), read::<2>(high)),
                4 => V::splat(read::<4>(low), read::<4>(high)),
                _ => V::splat(read::<8>(low), read::<8>(high)),
            };
            let cells = cell.shuffle(first_indices);
            cells.store(to);
            // If a vector holds a whole number of cells, and one starts at the next aligned
            // address, the other stores are aligned.
            let aligned = V::BYTES - to.0 % V::BYTES;
            let can_align = stride == V::BYTES && aligned & (cell_bytes - 1) == 0;
            let mut at = if can_align { aligned } else { stride };
            while at + stride < last {
                cells.store(to.plus(at));
                cells.store(to.plus(at + stride));
                at = opaque(at + 2 * stride);
            }
            if at < last {
                cells.store(to.plus(at));
            }
            cell.shuffle(last_indices).store(to.plus(last));
        }
    }
}

/// A number whose first `N` bytes in memory are those at `from`.
///
/// # Safety
///
/// They can be read, and are at most 8.
#[inline(always)]
unsafe fn read<const N: usize>(from: Address) -> u64 {
    let mut bytes = [0; 8];
    // SAFETY: `N` bytes can be read, and fit.
    unsafe { bytes.as_mut_ptr().copy_from_nonoverlapping(from.pointer(), N) };
    u64::from_ne_bytes(bytes)
}
