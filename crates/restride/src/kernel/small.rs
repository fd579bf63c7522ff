//! Plain nested loops, for copies of so few units that planning tiles would take longer.

use smallvec::SmallVec;

use super::address::Address;
use super::bytes::{UnitCopy, with_unit_copy};
use super::register::{LANE, Register};
use super::schedule::{Loop, Side};
use super::vector::{Vector, Vectorised, dispatch};

/// An inner loop shorter than this costs more to start than to run.
const SHORT_LOOP: usize = 8;

/// Copies `unit` bytes for each index of `loops`, which come innermost first.
///
/// # Safety
///
/// The CPU has `register`, and `unit` is not 0. Counted from `from` and `to`, every unit can be read
/// and written, and the two sides share no byte.
#[inline]
pub(crate) unsafe fn run_loops(
    register: Register,
    loops: &[Loop],
    unit: usize,
    from: Address,
    to: Address,
) {
    let mut loops = loops;
    let mut longest_first;
    if let [inner, outer, _, ..] = loops
        && inner.len * outer.len < SHORT_LOOP * 2
    {
        longest_first = SmallVec::<[Loop; 8]>::from_slice(loops);
        longest_first.sort_unstable_by_key(|axis| std::cmp::Reverse(axis.len));
        loops = &longest_first;
    }
    // SAFETY: `Loops` has the same conditions, and the order of the loops changes no unit.
    unsafe { dispatch(register, Loops { loops, unit, from, to }) }
}

/// It has the conditions of [`run_loops`].
#[derive(Clone, Copy)]
struct Loops<'a> {
    loops: &'a [Loop],
    unit: usize,
    from: Address,
    to: Address,
}

impl Vectorised for Loops<'_> {
    unsafe fn run<V: Vector>(self) {
        let Self { loops, unit, mut from, mut to } = self;
        let (mut inner, mut outer) = match *loops {
            [] => (Loop::ONCE, Loop::ONCE),
            [inner] => (inner, Loop::ONCE),
            [inner, outer] => (inner, outer),
            [ref loops @ .., outermost] => {
                for _ in 0..outermost.len {
                    // SAFETY: these are the units with the next outermost index.
                    unsafe { Loops { loops, unit, from, to }.run::<V>() };
                    (from, to) = (from + outermost.source, to + outermost.destination);
                }
                return;
            }
        };
        if inner.len < SHORT_LOOP && inner.len < outer.len {
            (inner, outer) = (outer, inner);
        }
        // SAFETY: the copier is for `V` and this unit, and the two loops visit each unit once.
        unsafe {
            V::enter(
                #[inline(always)]
                move || {
                    with_unit_copy!(V, unit, |copier| copy_plane(inner, outer, from, to, copier));
                },
            );
        }
    }
}

/// # Safety
///
/// As [`UnitCopy::copy`], for the unit at each index of the two loops.
#[inline(always)]
unsafe fn copy_plane<C: UnitCopy>(
    inner: Loop,
    outer: Loop,
    mut from: Address,
    mut to: Address,
    copier: C,
) {
    let fills = |&unit: &usize| inner.source == 0 && inner.destination == unit as isize;
    for _ in 0..outer.len {
        // SAFETY: both arms write the units of one outer index. `value` holds one.
        unsafe {
            if let Some(unit) = C::EXACT.filter(fills) {
                // The stores cannot change a local copy of the value, so the compiler can turn them
                // into stores of whole vectors.
                let (mut value, to) = ([0_u8; LANE], to.pointer::<u8>());
                value.as_mut_ptr().copy_from_nonoverlapping(from.pointer(), unit);
                (0..inner.len).for_each(|nth| {
                    to.add(nth * unit).copy_from_nonoverlapping(value.as_ptr(), unit)
                });
            } else {
                copier.copy_along(inner, from, to);
            }
        }
        (from, to) = (from + outer.source, to + outer.destination);
    }
}

/// Shifts units within one buffer. As `memmove` does, it goes forwards for a shift down and
/// backwards for a shift up, so that no unit is overwritten before it is read.
///
/// # Safety
///
/// Counted from `from` and `to`, every unit can be read and written. Each loop has one positive
/// step for both sides, which is at least the span of the loops inside it.
pub(crate) unsafe fn move_in_order(loops: &[Loop], unit: usize, from: Address, to: Address) {
    let Some((outermost, inner)) = loops.split_last() else {
        // SAFETY: this is one unit, and `copy` allows its two places to overlap.
        return unsafe { std::ptr::copy::<u8>(from.pointer(), to.pointer(), unit) };
    };
    let (mut at, step) = match to < from {
        true => (0, outermost.source),
        false => (outermost.reach(Side::Source), -outermost.source),
    };
    // SAFETY: each call is for the units with one outermost index.
    unsafe {
        // A unit that is apart from its own copy needs no call. Most shifts are of that kind.
        if inner.is_empty() && (to - from).unsigned_abs() >= unit && unit <= 16 {
            let along = Loop { len: outermost.len, source: step, destination: step };
            let loops = Loops { loops: &[along], unit, from: from + at, to: to + at };
            // One loop runs in order, and finishes each unit before the next.
            return dispatch(Register::Portable, loops);
        }
        for _ in 0..outermost.len {
            move_in_order(inner, unit, from + at, to + at);
            at = at.wrapping_add(step);
        }
    }
}
