//! The trait that each kind of register implements.

use crate::kernel::address::Address;
use crate::kernel::cache::LINE;
use crate::kernel::register::{Geometry, Register};

/// A register of bytes.
///
/// # Safety
///
/// Every method has the same two conditions, which the implementations cite by number:
///
/// 1. The CPU has the type's instruction set.
/// 2. The bytes that the method names can be read, for a load, or written, for a store. Only the
///    streaming stores need alignment, to the size of what they store.
pub(in crate::kernel) trait Vector: Copy {
    const REGISTER: Register;
    const GEOMETRY: Geometry = Self::REGISTER.geometry();
    const BYTES: usize = Self::GEOMETRY.bytes;

    /// The type of one lane. It needs no more of the CPU than `Self`.
    type Lane: Vector;

    /// Calls `work` in a function compiled for this instruction set. Mark it `#[inline(always)]`.
    unsafe fn enter(work: impl FnOnce());

    /// Each lane holds the bytes of `low`, then those of `high`.
    unsafe fn splat(low: u64, high: u64) -> Self;
    unsafe fn load(from: Address) -> Self;
    unsafe fn store(self, to: Address);

    /// Stores past the caches. Other threads may not see it before a
    /// [`fence`](crate::kernel::fence).
    unsafe fn stream(self, to: Address);

    /// Loads each group from its own address. A vector of one group ignores the second.
    #[inline(always)]
    unsafe fn load_groups(first: Address, _second: Address) -> Self {
        // SAFETY: conditions 1 and 2, and the first group is the whole vector.
        unsafe { Self::load(first) }
    }

    /// Stores the low half at one address, then the high half at another.
    unsafe fn store_halves(self, low: Address, high: Address);

    /// Streams each group to its own address. A vector of one group ignores the second.
    #[inline(always)]
    unsafe fn stream_groups(self, first: Address, _second: Address) {
        // SAFETY: conditions 1 and 2, and the first group is the whole vector.
        unsafe { self.stream(first) }
    }

    /// Stores the bytes whose bits are set. Only a type that `masks_stores` has it.
    unsafe fn store_masked(self, _to: Address, _mask: u64) {
        unreachable!("the planner gives masks only to registers that have them");
    }

    /// Blends two vectors that stand for the bytes of a line from `start` on. The line's first
    /// `count` bytes come from `head`, and the others from `self`. `count` is less than a line.
    unsafe fn with_head(self, head: Self, start: usize, count: usize) -> Self;

    /// Within each lane, alternates slots of the two vectors: their low halves, and their high.
    /// `SLOT` is 1, 2, 4 or 8.
    unsafe fn interleave<const SLOT: usize>(self, other: Self) -> (Self, Self);

    /// Treats the first vectors, one for each lane, as a square of lanes and transposes it.
    #[inline(always)]
    unsafe fn transpose_lanes(square: [Self; 4]) -> [Self; 4] {
        square
    }

    /// Each byte becomes the byte of its group that its index names. An index of `0xC0` or more
    /// leaves its byte *open*, for [`pick`](Self::pick) to fill.
    unsafe fn shuffle(self, indices: Self) -> Self;

    /// Fills open bytes with the bytes of `input` that `indices` names. Every other byte's index is
    /// `0xC0` plus that byte's place in its group.
    unsafe fn pick(self, input: Self, indices: Self) -> Self;

    /// A shuffle of `self`, then a pick from `input`. Where a byte is picked, its first index is
    /// `0xC0` plus its second, so that one instruction can do both.
    #[inline(always)]
    unsafe fn shuffle_and_pick(self, input: Self, first: Self, second: Self) -> Self {
        // SAFETY: condition 1.
        unsafe { self.shuffle(first).pick(input, second) }
    }

    /// Each word of 4 bytes becomes the word that its index names, across groups. A vector of one
    /// group needs no such step after a shuffle, and stays as it is.
    #[inline(always)]
    unsafe fn permute_words(self, _indices: Self) -> Self {
        self
    }
}

/// The address of a line of bytes that are 0xFF where [`Vector::with_head`] takes the head.
#[inline(always)]
pub(super) fn head_mask(start: usize, count: usize) -> Address {
    static MASKS: [[u8; LINE]; 2] = [[0xFF; LINE], [0; LINE]];
    Address::of(MASKS.as_ptr()).plus(LINE + start - count)
}
