//! The few vector operations that the kernels are written in, for each instruction set.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg(all(target_arch = "aarch64", target_feature = "neon", target_endian = "little"))]
mod neon;
mod portable;
#[cfg(target_arch = "x86_64")]
mod sse;

use std::ops::Range;

use super::{Backend, LANE, LINE, Window};

/// What the planner needs to know of a vector type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Geometry {
    pub bytes: usize,
    /// The bytes within which one shuffle can pick.
    pub group: usize,
    /// Whether a [`Window`] touches only the bytes that it picks.
    pub masks_loads: bool,
}

impl Geometry {
    const LANE: Self = Self { bytes: LANE, group: LANE, masks_loads: false };
}

/// A register of bytes.
///
/// # Safety
///
/// Every method needs a CPU with the type's instruction set, and those that take a pointer need it
/// valid for the bytes they name. None needs alignment but [`stream`](Self::stream).
pub(super) trait Vector: Copy {
    const GEOMETRY: Geometry;
    const BYTES: usize = Self::GEOMETRY.bytes;

    /// The type of one lane. It needs no more of the CPU than `Self`.
    type Lane: Vector;
    /// A [`Window`], held in registers.
    type Selector: Copy;

    /// Calls `work` in a function compiled for this instruction set. Mark it `#[inline(always)]`.
    unsafe fn enter(work: impl FnOnce());

    unsafe fn zero() -> Self;
    unsafe fn load(from: *const u8) -> Self;
    unsafe fn store(self, to: *mut u8);

    /// Stores past the caches, to an address aligned to the vector. Other threads may not see it
    /// before a [`fence`](super::cache::fence).
    #[inline(always)]
    unsafe fn stream(self, to: *mut u8) {
        // SAFETY: the caller's promise.
        unsafe { self.store(to) }
    }

    /// Stores the first `count` bytes, fewer than the vector has.
    #[inline(always)]
    unsafe fn store_prefix(self, to: *mut u8, count: usize) {
        let mut bytes = [0; LINE];
        // SAFETY: no vector is longer than `bytes`.
        unsafe {
            self.store(bytes.as_mut_ptr());
            super::bytes::copy_bytes::<Self>(bytes.as_ptr(), to, count);
        }
    }

    /// Copies `part` of a line, which is not empty. All of `from` can be read, and `line` is aligned.
    #[inline(always)]
    unsafe fn copy_part(from: *const u8, line: *mut u8, part: Range<usize>) {
        // SAFETY: the caller's promise.
        unsafe {
            let to = line.wrapping_add(part.start);
            super::bytes::copy_bytes::<Self>(from.add(part.start), to, part.len());
        }
    }

    /// `self`, with those bytes from `head` that would lie before `count` if the vector started at
    /// `start` of a line. `count` is less than a line.
    unsafe fn with_head(self, head: Self, start: usize, count: usize) -> Self;

    /// Within each lane, alternates slots of the two vectors: their low halves, and their high.
    /// `SLOT` is 1, 2, 4 or 8.
    unsafe fn interleave<const SLOT: usize>(self, other: Self) -> (Self, Self);

    /// Treats the first vectors, one for each lane, as a square of lanes and transposes it.
    #[inline(always)]
    unsafe fn transpose_lanes(square: [Self; 4]) -> [Self; 4] {
        square
    }

    unsafe fn selector(window: &Window) -> Self::Selector;

    /// Fills the bytes of `self` that the window names, which must be 0. Unless loads are masked, it
    /// reads a whole group at each of the window's offsets from `source`.
    unsafe fn select(self, selector: Self::Selector, source: *const u8) -> Self;

    /// Shuffles each group by `indices`, and stores the groups `kept` bytes apart. It writes a
    /// whole group at each place.
    unsafe fn store_squeezed(self, indices: Self, to: *mut u8, kept: usize);
}

/// Code that can run on any vector type.
pub(super) trait Vectorised {
    type Output;

    /// # Safety
    ///
    /// The CPU has `V`'s instruction set, and the type's own conditions hold.
    unsafe fn run<V: Vector>(self) -> Self::Output;
}

/// # Safety
///
/// `backend` is available, and the conditions of `work` hold.
#[inline]
pub(super) unsafe fn dispatch<W: Vectorised>(backend: Backend, work: W) -> W::Output {
    // SAFETY: the caller's promise.
    unsafe {
        match backend {
            #[cfg(target_arch = "x86_64")]
            Backend::Avx512 => work.run::<avx512::Avx512>(),
            #[cfg(target_arch = "x86_64")]
            Backend::Avx2 => work.run::<avx2::Avx2>(),
            #[cfg(all(target_arch = "aarch64", target_feature = "neon", target_endian = "little"))]
            Backend::Neon => work.run::<neon::Neon>(),
            _ => work.run::<portable::Portable>(),
        }
    }
}

impl Backend {
    /// The geometry of this available back end's vectors, or of one lane of them.
    pub(crate) fn geometry(self, narrow: bool) -> Geometry {
        struct Describe(bool);

        impl Vectorised for Describe {
            type Output = Geometry;

            unsafe fn run<V: Vector>(self) -> Geometry {
                if self.0 { V::Lane::GEOMETRY } else { V::GEOMETRY }
            }
        }

        // SAFETY: reading a constant runs no vector instruction.
        unsafe { dispatch(self, Describe(narrow)) }
    }
}

/// The address of bytes that are 0xFF where [`Vector::with_head`] takes the head, and 0 after.
#[inline(always)]
fn head_mask(start: usize, count: usize) -> *const u8 {
    static MASKS: [[u8; LINE]; 2] = [[0xFF; LINE], [0; LINE]];
    MASKS.as_ptr().cast::<u8>().wrapping_add(LINE + start - count)
}
