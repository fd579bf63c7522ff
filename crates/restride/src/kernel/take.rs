//! The loop of a take that reads its indices as it goes.
//!
//! Each unit is a wait for memory, during which checking the next index costs nothing.

use super::address::Address;
use super::backend::Backend;
use super::bytes::{UnitCopy, with_unit_copy};
use super::register::Register;
use super::vector::{Vector, Vectorised, dispatch};

/// Indices in either of the types that a list holds. Negative ones count from the end.
#[derive(Clone, Copy)]
pub(crate) enum Indices<'a> {
    Wide(&'a [isize]),
    Narrow(&'a [i32]),
}

/// Moves `unit` bytes for each index into an axis of `size`. Each address comes with its step.
#[derive(Clone, Copy)]
pub(crate) struct Take<'a> {
    pub indices: Indices<'a>,
    pub size: usize,
    pub unit: usize,
    pub from: (Address, isize),
    pub to: (Address, isize),
}

impl Take<'_> {
    /// Says whether every index was in range. It stops at one that is not.
    ///
    /// # Safety
    ///
    /// The CPU has `backend`, and `unit` is not 0. The units of the whole axis can be read, one for
    /// each index can be written, and the two sides share no byte.
    pub unsafe fn run_on(self, backend: Backend) -> bool {
        let mut are_in_range = false;
        // SAFETY: those are the conditions of this work.
        unsafe { dispatch(Register::widest_of(backend), (self, &mut are_in_range)) };
        are_in_range
    }

    /// # Safety
    ///
    /// As [`run_on`](Self::run_on), with a copier for the unit.
    #[inline(always)]
    unsafe fn each<I: Copy>(
        self,
        indices: &[I],
        widen: impl Fn(I) -> isize,
        copier: impl UnitCopy,
    ) -> bool {
        let Self { size, from, mut to, .. } = self;
        for index in indices {
            // SAFETY: it is a reference. A volatile load is done once, so the index that is checked
            // is the one that is used, even if another language changes the list.
            let index = widen(unsafe { std::ptr::read_volatile(index) });
            let index = if index < 0 { index + size as isize } else { index };
            if index as usize >= size {
                return false;
            }
            // SAFETY: the index is within the axis, and this is the next place to write.
            unsafe { copier.copy(from.0 + index * from.1, to.0) };
            to.0 += to.1;
        }
        true
    }
}

impl Vectorised for (Take<'_>, &mut bool) {
    unsafe fn run<V: Vector>(self) {
        let (take, are_in_range) = self;
        // SAFETY: the copier is for `V` and this unit.
        unsafe {
            V::enter(
                #[inline(always)]
                move || {
                    *are_in_range = with_unit_copy!(V, take.unit, |copier| match take.indices {
                        Indices::Wide(indices) => take.each(indices, |index| index, copier),
                        Indices::Narrow(indices) => take.each(indices, |it| it as isize, copier),
                    })
                },
            )
        }
    }
}
