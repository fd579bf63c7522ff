//! Copies of a few bytes to a few thousand, with the way chosen outside the loop.

use std::ptr::copy_nonoverlapping;

use super::vector::Vector;

/// From this length on, the C library's copy repays its call.
const CALL_BYTES: usize = 4096;

/// A way to copy pieces of one length, with the choice made outside the loop.
pub(super) trait PieceCopy: Copy {
    /// # Safety
    ///
    /// As `copy_nonoverlapping`, on a CPU with the instruction set in use.
    unsafe fn copy(self, from: *const u8, to: *mut u8);

    /// The length, where the type fixes it.
    const EXACT: Option<usize> = None;
}

/// Exactly `N` bytes.
#[derive(Clone, Copy)]
pub(super) struct Exact<const N: usize>;

impl<const N: usize> PieceCopy for Exact<N> {
    const EXACT: Option<usize> = Some(N);

    #[inline(always)]
    unsafe fn copy(self, from: *const u8, to: *mut u8) {
        // SAFETY: the caller's promise.
        unsafe { copy_nonoverlapping(from, to, N) }
    }
}

/// From `N` to `2 * N` bytes, as two moves that overlap.
#[derive(Clone, Copy)]
pub(super) struct Ends<const N: usize>(pub usize);

impl<const N: usize> PieceCopy for Ends<N> {
    #[inline(always)]
    unsafe fn copy(self, from: *const u8, to: *mut u8) {
        // SAFETY: both moves lie within the piece.
        unsafe {
            copy_nonoverlapping(from, to, N);
            copy_nonoverlapping(from.add(self.0 - N), to.add(self.0 - N), N);
        }
    }
}

/// More than a vector, of any type.
pub(super) struct Long<V>(pub usize, pub std::marker::PhantomData<V>);

impl<V> Clone for Long<V> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<V> Copy for Long<V> {}

impl<V: Vector> PieceCopy for Long<V> {
    #[inline(always)]
    unsafe fn copy(self, from: *const u8, to: *mut u8) {
        // SAFETY: every move lies within the piece, which is longer than a vector.
        unsafe {
            if self.0 >= CALL_BYTES {
                return copy_nonoverlapping(from, to, self.0);
            }
            // The two ends cover what the aligned stores between them leave.
            let last = self.0 - V::BYTES;
            V::load(from).store(to);
            let mut at = V::BYTES - to.addr() % V::BYTES;
            while at < last {
                V::load(from.add(at)).store(to.add(at));
                // Hiding the count stops the compiler from turning the loop into a call.
                at = opaque(at + V::BYTES);
            }
            V::load(from.add(last)).store(to.add(last));
        }
    }
}

#[inline(always)]
#[allow(unused_mut)]
fn opaque(mut value: usize) -> usize {
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    // SAFETY: there is no instruction.
    unsafe {
        std::arch::asm!("/* {0} */", inout(reg) value, options(pure, nomem, nostack, preserves_flags));
    }
    value
}

/// Evaluates `$work` with `$copier` bound to the [`PieceCopy`] for a length of at least 1.
macro_rules! with_piece_copy {
    ($vector:ty, $len:expr, |$copier:ident| $work:expr) => {{
        use $crate::kernel::bytes::{Ends, Exact, Long};
        with_piece_copy!(@arms $len, len, $copier, $work,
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
pub(super) use with_piece_copy;

/// Copies `len` bytes, at least 1, without a call below [`CALL_BYTES`].
///
/// # Safety
///
/// As [`PieceCopy::copy`].
#[inline(always)]
pub(super) unsafe fn copy_bytes<V: Vector>(from: *const u8, to: *mut u8, len: usize) {
    // SAFETY: the caller's promise.
    unsafe { with_piece_copy!(V, len, |copier| copier.copy(from, to)) }
}
