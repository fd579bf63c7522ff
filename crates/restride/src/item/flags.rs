//! The loops behind a [`Care`]. Each item of a chunk has a byte of flags, which some loops set by
//! looking at the item's bits, and by which another then replaces the gaps.

#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::slice::{from_raw_parts, from_raw_parts_mut};

use super::Care;
use super::loops::{Arguments, Body};
use super::map::Packed;

pub(super) const GAP: u8 = 1;
/// The result is the item that marks gaps.
pub(super) const COLLIDES: u8 = 2;
/// The value lies outside the range of the integer that it is to become.
pub(super) const OUTSIDE: u8 = 4;
pub(super) const WAS_INFINITE: u8 = 8;
/// Or the result is the NaN that a type without infinities gives in their place.
pub(super) const IS_INFINITE: u8 = WAS_INFINITE << 1;

/// Sets `FLAG` for each item whose bits exceed the first bound by at most the second, wrapping
/// round. That one test finds a marker, a NaN, an infinity and the outside of any range.
pub(super) struct Flag<T, const FLAG: u8, const IGNORES_SIGN: bool>(PhantomData<T>);
/// Puts the first bound in the place of each gap. It reads the flags, and changes the items.
pub(super) struct Patch<T>(PhantomData<T>);

macro_rules! words {
    ($($word:ty),*) => {$(
        impl<const FLAG: u8, const IGNORES_SIGN: bool> Body for Flag<$word, FLAG, IGNORES_SIGN> {
            #[inline(always)]
            unsafe fn run<const SET: u8>(items: *const u8, flags: *mut u8, count: usize, with: &Arguments) {
                let [first, span] = with.bounds.map(|bound| bound as $word);
                // SAFETY: there are `count` items and as many initialised flags, apart from them.
                let (items, flags): (&[Packed<$word>], _) = unsafe {
                    (from_raw_parts(items.cast(), count), from_raw_parts_mut(flags, count))
                };
                for (item, flags) in items.iter().zip(flags) {
                    let bits = item.0 & <$word>::MAX >> u32::from(IGNORES_SIGN);
                    *flags |= if bits.wrapping_sub(first) <= span { FLAG } else { 0 };
                }
            }
        }

        impl Body for Patch<$word> {
            #[inline(always)]
            unsafe fn run<const SET: u8>(flags: *const u8, items: *mut u8, count: usize, with: &Arguments) {
                let gap = with.bounds[0] as $word;
                // SAFETY: an earlier loop has written all `count` items. The flags lie apart.
                let (flags, items): (_, &mut [Packed<$word>]) = unsafe {
                    (from_raw_parts(flags, count), from_raw_parts_mut(items.cast(), count))
                };
                for (flags, item) in flags.iter().zip(items) {
                    // As a choice, this would become a masked store, which is slow.
                    let is_gap = <$word>::from(flags & GAP).wrapping_neg();
                    item.0 ^= (item.0 ^ gap) & is_gap;
                }
            }
        }
    )*};
}

words!(u8, u16, u32, u64);

impl Care {
    /// Raises the alarms that a chunk's flags call for. A gap has no value, so it raises no other.
    pub(super) fn report(&self, flags: &[u8]) {
        let counted = |&it: &u8| if it & GAP != 0 { GAP } else { it & !((it & WAS_INFINITE) << 1) };
        let seen = flags.iter().map(counted).fold(0, |seen, flags| seen | flags);
        let alarms = [&self.on_gap, &self.on_collision, &self.on_overflow];
        for (alarm, flags) in alarms.into_iter().zip([GAP, COLLIDES, OUTSIDE | IS_INFINITE]) {
            alarm.iter().filter(|_| seen & flags != 0).for_each(|alarm| alarm.raise());
        }
    }
}
