//! Vectors as arrays, for the compiler to make the best of.

use std::array;

use super::{Geometry, LANE, Vector, Window, head_mask};

#[derive(Clone, Copy)]
pub(super) struct Portable([u8; LANE]);

impl Portable {
    #[inline(always)]
    fn picked(self, indices: Self) -> Self {
        Self(indices.0.map(|index| self.0.get(usize::from(index)).copied().unwrap_or(0)))
    }
}

impl Vector for Portable {
    const GEOMETRY: Geometry = Geometry::LANE;
    type Lane = Self;
    type Selector = (Self, isize);

    #[inline(never)]
    unsafe fn enter(work: impl FnOnce()) {
        work();
    }

    #[inline(always)]
    unsafe fn zero() -> Self {
        Self([0; LANE])
    }

    #[inline(always)]
    unsafe fn load(from: *const u8) -> Self {
        // SAFETY: the caller's promise; an array of bytes needs no alignment.
        Self(unsafe { from.cast::<[u8; LANE]>().read() })
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut u8) {
        // SAFETY: as in `load`.
        unsafe { to.cast::<[u8; LANE]>().write(self.0) }
    }

    #[inline(always)]
    unsafe fn with_head(self, head: Self, start: usize, count: usize) -> Self {
        // SAFETY: the vector lies within a line, so its mask lies within the table.
        let mask = unsafe { Self::load(head_mask(start, count)) };
        Self(array::from_fn(|at| head.0[at] & mask.0[at] | self.0[at] & !mask.0[at]))
    }

    #[inline(always)]
    unsafe fn interleave<const SLOT: usize>(self, other: Self) -> (Self, Self) {
        let mut both = [[0; LANE]; 2];
        for (nth, pair) in both.as_flattened_mut().chunks_exact_mut(2 * SLOT).enumerate() {
            pair[..SLOT].copy_from_slice(&self.0[nth * SLOT..][..SLOT]);
            pair[SLOT..].copy_from_slice(&other.0[nth * SLOT..][..SLOT]);
        }
        (Self(both[0]), Self(both[1]))
    }

    #[inline(always)]
    unsafe fn selector(window: &Window) -> Self::Selector {
        (Self(array::from_fn(|at| window.indices[at])), window.offsets[0])
    }

    #[inline(always)]
    unsafe fn select(self, (indices, offset): Self::Selector, source: *const u8) -> Self {
        // SAFETY: the caller's promise.
        let picked = unsafe { Self::load(source.wrapping_offset(offset)) }.picked(indices);
        Self(array::from_fn(|at| self.0[at] | picked.0[at]))
    }

    #[inline(always)]
    unsafe fn store_squeezed(self, indices: Self, to: *mut u8, _kept: usize) {
        // SAFETY: the caller's promise.
        unsafe { self.picked(indices).store(to) }
    }
}
