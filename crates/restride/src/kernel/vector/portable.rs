//! Vectors as arrays. One lane is the portable back end. The tests also take two and four, as
//! models of AVX2 and AVX-512 that run on any CPU. They call the larger methods, since inlining
//! those into every kernel would double the time that the tests take to compile.

use std::array;

use super::operations::Vector;
use crate::kernel::address::Address;
use crate::kernel::register::{LANE, Register};

#[derive(Clone, Copy)]
pub(in crate::kernel) struct Portable<const BYTES: usize>([u8; BYTES]);

impl<const BYTES: usize> Portable<BYTES> {
    const HALF: usize = BYTES / 2;
    const HAS_TWO_GROUPS: bool = Self::GEOMETRY.groups() == 2;

    /// The byte that `index` names in the group of byte `at`.
    #[inline]
    fn in_group(self, at: usize, index: u8) -> u8 {
        let group = Self::GEOMETRY.group;
        self.0[at / group * group + usize::from(index) % group]
    }
}

impl<const BYTES: usize> Vector for Portable<BYTES> {
    const REGISTER: Register = match BYTES {
        #[cfg(test)]
        32 => Register::Model32,
        #[cfg(test)]
        64 => Register::Model64,
        _ => Register::Portable,
    };
    type Lane = Portable<LANE>;

    #[inline(never)]
    unsafe fn enter(work: impl FnOnce()) {
        work();
    }

    #[cfg_attr(test, inline(never))]
    unsafe fn splat(low: u64, high: u64) -> Self {
        let lane = [low.to_ne_bytes(), high.to_ne_bytes()];
        Self(array::from_fn(|at| lane.as_flattened()[at % LANE]))
    }

    #[inline]
    unsafe fn load(from: Address) -> Self {
        // SAFETY: condition 2 of `Vector`, and an array of bytes needs no alignment.
        Self(unsafe { from.pointer::<[u8; BYTES]>().read() })
    }

    #[inline]
    unsafe fn store(self, to: Address) {
        // SAFETY: condition 2 of `Vector`, and an array of bytes needs no alignment.
        unsafe { to.pointer::<[u8; BYTES]>().write(self.0) }
    }

    #[inline]
    unsafe fn stream(self, to: Address) {
        debug_assert_eq!(to.distance_to(BYTES), 0);
        // SAFETY: condition 2 of `Vector`.
        unsafe { self.store(to) }
    }

    #[cfg_attr(test, inline(never))]
    unsafe fn load_groups(first: Address, second: Address) -> Self {
        let mut bytes = [0; BYTES];
        for (group, from) in bytes.chunks_mut(Self::GEOMETRY.group).zip([first, second]) {
            // SAFETY: condition 2 of `Vector`, and `bytes` is ours alone.
            unsafe { group.as_mut_ptr().copy_from_nonoverlapping(from.pointer(), group.len()) };
        }
        Self(bytes)
    }

    #[cfg_attr(test, inline(never))]
    unsafe fn store_halves(self, low: Address, high: Address) {
        for (half, to) in self.0.chunks(Self::HALF).zip([low, high]) {
            // SAFETY: condition 2 of `Vector`, and `self` is ours alone.
            unsafe { half.as_ptr().copy_to_nonoverlapping(to.pointer(), Self::HALF) };
        }
    }

    #[cfg_attr(test, inline(never))]
    unsafe fn stream_groups(self, first: Address, second: Address) {
        // SAFETY: condition 2 of `Vector`. The groups are the two halves, or the whole vector.
        unsafe {
            if !Self::HAS_TWO_GROUPS {
                return self.stream(first);
            }
            debug_assert_eq!(first.distance_to(LANE) + second.distance_to(LANE), 0);
            self.store_halves(first, second);
        }
    }

    unsafe fn store_masked(self, to: Address, mask: u64) {
        for at in (0..BYTES).filter(|at| mask >> at & 1 == 1) {
            // SAFETY: condition 2 of `Vector`, for a byte whose bit is set.
            unsafe { to.plus(at).pointer::<u8>().write(self.0[at]) };
        }
    }

    #[cfg_attr(test, inline(never))]
    unsafe fn with_head(self, head: Self, start: usize, count: usize) -> Self {
        Self(array::from_fn(|at| if start + at < count { head.0[at] } else { self.0[at] }))
    }

    #[cfg_attr(test, inline(never))]
    unsafe fn interleave<const SLOT: usize>(self, other: Self) -> (Self, Self) {
        let mut both = [[0; BYTES]; 2];
        for (half, woven) in both.iter_mut().enumerate() {
            for (nth, pair) in woven.chunks_exact_mut(2 * SLOT).enumerate() {
                let at = nth * 2 * SLOT;
                let from = at / LANE * LANE + (half * LANE + at % LANE) / 2;
                pair[..SLOT].copy_from_slice(&self.0[from..][..SLOT]);
                pair[SLOT..].copy_from_slice(&other.0[from..][..SLOT]);
            }
        }
        (Self(both[0]), Self(both[1]))
    }

    #[cfg_attr(test, inline(never))]
    unsafe fn transpose_lanes(square: [Self; 4]) -> [Self; 4] {
        let mut turned = square;
        for (row, turned) in turned.iter_mut().enumerate().take(BYTES / LANE) {
            for (lane, column) in turned.0.chunks_exact_mut(LANE).zip(&square) {
                lane.copy_from_slice(&column.0[row * LANE..][..LANE]);
            }
        }
        turned
    }

    #[cfg_attr(test, inline(never))]
    unsafe fn shuffle(self, indices: Self) -> Self {
        Self(array::from_fn(|at| self.in_group(at, indices.0[at])))
    }

    #[cfg_attr(test, inline(never))]
    unsafe fn pick(self, input: Self, indices: Self) -> Self {
        Self(array::from_fn(|at| match indices.0[at] {
            index @ ..0xC0 => input.in_group(at, index),
            place => self.in_group(at, place),
        }))
    }

    #[cfg_attr(test, inline(never))]
    unsafe fn shuffle_and_pick(self, input: Self, first: Self, _second: Self) -> Self {
        let source = |index: u8| if index < 0xC0 { self } else { input };
        Self(array::from_fn(|at| source(first.0[at]).in_group(at, first.0[at])))
    }

    #[cfg_attr(test, inline(never))]
    unsafe fn permute_words(self, indices: Self) -> Self {
        if !Self::HAS_TWO_GROUPS {
            return self;
        }
        Self(array::from_fn(|at| self.0[4 * usize::from(indices.0[at / 4 * 4]) + at % 4]))
    }
}
