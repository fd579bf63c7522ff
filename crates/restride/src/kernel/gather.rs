//! The loop that moves units from places that a list gives.

use super::address::Address;
use super::backend::Backend;
use super::bytes::{UnitCopy, with_unit_copy};
use super::register::Register;
use super::schedule::Loop;
use super::vector::{Vector, Vectorised, dispatch};

/// An inner loop shorter than this costs more to start than to run.
const SHORT: usize = 8;

/// Moves `unit` bytes in each round of two loops. Round `k` of `along` reads at `picks[k]` times its
/// step.
#[derive(Clone, Copy)]
pub(crate) struct Gather<'a> {
    pub picks: &'a [isize],
    pub along: Loop,
    pub across: Loop,
    pub unit: usize,
    pub from: Address,
    pub to: Address,
}

impl Gather<'_> {
    /// # Safety
    ///
    /// The CPU has `backend`, and `unit` is not 0. Each unit can be read and written, and the two
    /// sides share no byte.
    #[inline]
    pub unsafe fn run_on(self, backend: Backend) {
        // SAFETY: those are the conditions of this work.
        unsafe { dispatch(Register::widest_of(backend), self) }
    }

    /// # Safety
    ///
    /// As [`run_on`](Self::run_on), with a copier for the unit.
    #[inline(always)]
    unsafe fn each<C: UnitCopy>(self, copier: C) {
        let Self { picks, along, across, mut from, mut to, .. } = self;
        // Taking the picks innermost would then come back to each line for every item of it.
        let is_across_a_row = across.len >= SHORT && across.destination < along.destination;
        if is_across_a_row || picks.len() < SHORT && picks.len() < across.len {
            for &pick in picks {
                // SAFETY: these are the units of one pick.
                unsafe { copier.copy_along(across, from + pick * along.source, to) };
                to += along.destination;
            }
            return;
        }
        let dense = C::EXACT
            .map(|unit| unit as isize)
            .filter(|&unit| [along.source, along.destination] == [unit; 2]);
        for _ in 0..across.len {
            // SAFETY: these are the units of one round of `across`, by the steps of `along`.
            unsafe {
                match dense {
                    // With steps that are known, an item takes three instructions.
                    Some(unit) => copy_picks(copier, picks, (from, unit), (to, unit)),
                    None => {
                        copy_picks(copier, picks, (from, along.source), (to, along.destination))
                    }
                }
            }
            (from, to) = (from + across.source, to + across.destination);
        }
    }
}

/// # Safety
///
/// As [`UnitCopy::copy`], for the unit of each pick. Each address comes with its step.
#[inline(always)]
unsafe fn copy_picks(
    copier: impl UnitCopy,
    picks: &[isize],
    from: (Address, isize),
    mut to: (Address, isize),
) {
    for &pick in picks {
        // SAFETY: it is the unit of the next pick.
        unsafe { copier.copy(from.0 + pick * from.1, to.0) };
        to.0 += to.1;
    }
}

impl Vectorised for Gather<'_> {
    unsafe fn run<V: Vector>(self) {
        // SAFETY: the copier is for `V` and this unit.
        unsafe {
            V::enter(
                #[inline(always)]
                move || with_unit_copy!(V, self.unit, |copier| self.each(copier)),
            )
        }
    }
}
