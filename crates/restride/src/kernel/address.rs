//! Addresses as plain numbers.

use std::ops::{Add, AddAssign, Sub};
use std::ptr::with_exposed_provenance_mut;

/// An address that belongs to no allocation until it is used.
///
/// A Rust pointer may only reach the allocation that it came from. A kernel's tables may lead from
/// one channel's buffer into another's, so kernels compute with numbers, and make a pointer for each
/// access. That costs no instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Address(pub usize);

impl Address {
    /// Lets later accesses by address do all that `pointer` may.
    #[inline(always)]
    pub fn of<T>(pointer: *const T) -> Self {
        Self(pointer.expose_provenance())
    }

    #[inline(always)]
    pub fn pointer<T>(self) -> *mut T {
        with_exposed_provenance_mut(self.0)
    }

    #[inline(always)]
    pub fn plus(self, bytes: usize) -> Self {
        Self(self.0.wrapping_add(bytes))
    }

    #[inline(always)]
    pub fn minus(self, bytes: usize) -> Self {
        Self(self.0.wrapping_sub(bytes))
    }

    /// The bytes from here to the next multiple of `alignment`, which is a power of two.
    #[inline(always)]
    pub fn distance_to(self, alignment: usize) -> usize {
        self.0.wrapping_neg() & (alignment - 1)
    }
}

impl Add<isize> for Address {
    type Output = Self;

    #[inline(always)]
    fn add(self, offset: isize) -> Self {
        Self(self.0.wrapping_add_signed(offset))
    }
}

impl AddAssign<isize> for Address {
    #[inline(always)]
    fn add_assign(&mut self, offset: isize) {
        *self = *self + offset;
    }
}

impl Sub for Address {
    type Output = isize;

    #[inline(always)]
    fn sub(self, other: Self) -> isize {
        self.0.wrapping_sub(other.0) as isize
    }
}
