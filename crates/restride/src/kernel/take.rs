//! The loop of a take that reads its indices as it goes.
//!
//! Each unit is a wait for memory. The fewer instructions it takes, the more of them wait at once.

use super::address::Address;
use super::backend::Backend;
use super::bytes::{UnitCopy, opaque, with_unit_copy};
use super::cache::{LINE, prefetch_near};
use super::register::{LANE, Register};
use super::vector::{Vector, Vectorised, dispatch};

/// A long unit takes too many instructions for the CPU to look this many indices ahead by itself.
const AHEAD: usize = 16;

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
    unsafe fn each<I: Copy, C: UnitCopy>(
        self,
        indices: &[I],
        widen: impl Fn(I) -> isize,
        copier: C,
    ) -> bool {
        let Self { size, unit, from, to, .. } = self;
        // Only an argument can be a closure that must be inlined.
        let run = std::convert::identity(
            #[inline(always)]
            |(from_step, to_step): (isize, isize)| {
                for (nth, index) in indices.iter().enumerate() {
                    if C::EXACT.is_none()
                        && unit > LANE
                        && let Some(later) = indices.get(nth + AHEAD)
                    {
                        // SAFETY: it is a reference, and any address can be fetched.
                        let later = from.0
                            + widen(unsafe { std::ptr::read_volatile(later) })
                                .wrapping_mul(from_step);
                        prefetch_near(later.pointer());
                        let mut at = LINE;
                        while at < unit {
                            prefetch_near(later.plus(at).pointer());
                            at += LINE;
                        }
                        prefetch_near(later.plus(unit - 1).pointer());
                    }
                    // SAFETY: it is a reference. A volatile load is done once, so the index that is
                    // checked is the one that is used, even if another language changes the list.
                    let mut index = widen(unsafe { std::ptr::read_volatile(index) }) as usize;
                    if index >= size {
                        // Hiding the sum keeps it a branch, which costs nothing where no index is negative.
                        index = opaque(index).wrapping_add(size);
                        if index >= size {
                            return false;
                        }
                    }
                    // SAFETY: the index is within the axis, and this is its place to write.
                    unsafe {
                        copier.copy(
                            from.0 + index as isize * from_step,
                            to.0 + nth as isize * to_step,
                        )
                    };
                }
                true
            },
        );
        match C::EXACT.map(|unit| (unit as isize, unit as isize)) {
            Some(dense) if dense == (from.1, to.1) => run(dense),
            _ => run((from.1, to.1)),
        }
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
