//! Copying units of a few bytes to a few thousand. The best way for a length is chosen once,
//! outside the loop over the units.

use std::marker::PhantomData;
use std::ptr::copy_nonoverlapping;

use super::address::Address;
use super::schedule::Loop;
use super::vector::Vector;

/// From this length on, the C library's `memcpy` is worth the cost of calling it.
const CALL_BYTES: usize = 4096;

/// A way to copy units of one length.
pub(super) trait UnitCopy: Copy {
    /// # Safety
    ///
    /// A unit can be read at `from` and written at `to`, and the two share no byte. The CPU has the
    /// vector type that the copier was made for.
    unsafe fn copy(self, from: Address, to: Address);

    /// The length of a unit, if it is known at compile time.
    const EXACT: Option<usize> = None;

    /// Copies the unit at each index of `along`.
    ///
    /// # Safety
    ///
    /// As [`copy`](Self::copy), for each of those units.
    #[inline(always)]
    unsafe fn copy_along(self, along: Loop, mut from: Address, mut to: Address) {
        let Loop { len, source, destination } = along;
        // SAFETY: each call is for the next index of the loop.
        unsafe {
            for _ in 0..len / 4 {
                for nth in 0..4 {
                    self.copy(from + nth * source, to + nth * destination);
                }
                // Hiding the address keeps the compiler from making slow gathers of this.
                from = Address(opaque((from + source.wrapping_mul(4)).0));
                to += destination.wrapping_mul(4);
            }
            for _ in 0..len % 4 {
                self.copy(from, to);
                (from, to) = (Address(opaque((from + source).0)), to + destination);
            }
        }
    }
}

/// Exactly `N` bytes.
#[derive(Clone, Copy)]
pub(super) struct Exact<const N: usize>;

impl<const N: usize> UnitCopy for Exact<N> {
    const EXACT: Option<usize> = Some(N);

    #[inline(always)]
    unsafe fn copy(self, from: Address, to: Address) {
        // SAFETY: the unit is `N` bytes, and its two places are apart.
        unsafe { copy_nonoverlapping::<u8>(from.pointer(), to.pointer(), N) }
    }
}

/// Copies `N` to `2 * N` bytes, by one move of `N` bytes at each end.
#[derive(Clone, Copy)]
pub(super) struct Ends<const N: usize>(pub usize);

impl<const N: usize> UnitCopy for Ends<N> {
    #[inline(always)]
    unsafe fn copy(self, from: Address, to: Address) {
        // SAFETY: both moves lie within the unit.
        unsafe {
            Exact::<N>.copy(from, to);
            Exact::<N>.copy(from.plus(self.0 - N), to.plus(self.0 - N));
        }
    }
}

/// Copies any length above that of the vector `V`.
#[derive(Clone, Copy)]
pub(super) struct Long<V>(pub usize, pub PhantomData<V>);

impl<V: Vector> UnitCopy for Long<V> {
    #[inline(always)]
    unsafe fn copy(self, from: Address, to: Address) {
        // SAFETY: every move lies within the unit, which is longer than a vector.
        unsafe {
            if self.0 >= CALL_BYTES {
                return copy_nonoverlapping::<u8>(from.pointer(), to.pointer(), self.0);
            }
            // The two ends cover what the aligned stores between them leave.
            let last = self.0 - V::BYTES;
            V::load(from).store(to);
            let mut at = V::BYTES - to.0 % V::BYTES;
            while at < last {
                V::load(from.plus(at)).store(to.plus(at));
                // Hiding the count stops the compiler from turning the loop into a call.
                at = opaque(at + V::BYTES);
            }
            V::load(from.plus(last)).store(to.plus(last));
        }
    }

    #[inline(always)]
    unsafe fn copy_along(self, along: Loop, mut from: Address, mut to: Address) {
        for _ in 0..along.len {
            // SAFETY: it is the unit at the next index of the loop.
            unsafe { self.copy(from, to) };
            (from, to) = (from + along.source, to + along.destination);
        }
    }
}

/// Returns `value`, but hides it from the optimiser.
#[inline(always)]
#[allow(unused_mut)]
pub(crate) fn opaque(mut value: usize) -> usize {
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    // SAFETY: there is no instruction.
    unsafe {
        std::arch::asm!("/* {0} */", inout(reg) value, options(pure, nomem, nostack, preserves_flags));
    }
    value
}

/// Evaluates `$work` with `$copier` bound to the [`UnitCopy`] for a length of at least 1.
macro_rules! with_unit_copy {
    ($vector:ty, $len:expr, |$copier:ident| $work:expr) => {{
        use $crate::kernel::bytes::{Ends, Exact, Long};
        with_unit_copy!(@arms $len, len, $copier, $work,
            1 => Exact::<1>, 2 => Exact::<2>, 3 => Ends::<2>(len), 4 => Exact::<4>,
            5..8 => Ends::<4>(len), 8 => Exact::<8>, 9..16 => Ends::<8>(len), 16 => Exact::<16>,
            17..=32 => Ends::<16>(len), 33..=64 => Ends::<32>(len),
            _ => Long::<$vector>(len, std::marker::PhantomData))
    }};
    (@arms $len:expr, $name:ident, $copier:ident, $work:expr, $($lens:pat => $kind:expr),*) => {{
        let $name: usize = $len;
        match $name {
            $($lens => {
                let $copier = $kind;
                $work
            })*
        }
    }};
}
pub(super) use with_unit_copy;

/// Copies `len` bytes, at least 1, without a call below [`CALL_BYTES`].
///
/// # Safety
///
/// The CPU has `V`. That many bytes can be read at `from` and written at `to`, and are apart.
#[inline(always)]
pub(super) unsafe fn copy_bytes<V: Vector>(from: Address, to: Address, len: usize) {
    // SAFETY: the copier is for `V`, and its unit is those bytes.
    unsafe { with_unit_copy!(V, len, |copier| copier.copy(from, to)) }
}
