//! Plain nested loops, for copies of so few pieces that planning blocks would take longer.

use smallvec::SmallVec;

use super::bytes::{PieceCopy, with_piece_copy};
use super::vector::{Vector, Vectorised, dispatch};
use super::{Backend, LANE, Loop};

/// Copies a piece of `unit` bytes for each index of `loops`, which come innermost first.
///
/// # Safety
///
/// `backend` is available and `unit` is not 0. Every piece can be read from `from` and written to
/// `to`, and the two sides share no byte.
#[inline]
pub(crate) unsafe fn run_loops(
    backend: Backend,
    loops: &[Loop],
    unit: usize,
    from: *const u8,
    to: *mut u8,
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
    // SAFETY: the caller's promise, and the order of the loops changes no piece.
    unsafe { dispatch(backend, Loops { loops, unit, from, to }) }
}

#[derive(Clone, Copy)]
struct Loops<'a> {
    loops: &'a [Loop],
    unit: usize,
    from: *const u8,
    to: *mut u8,
}

const ONCE: Loop = Loop { len: 1, source: 0, destination: 0 };
/// An inner loop shorter than this costs more to start than to run.
const SHORT_LOOP: usize = 8;

impl Vectorised for Loops<'_> {
    type Output = ();

    unsafe fn run<V: Vector>(self) {
        let Self { loops, unit, from, to } = self;
        let (mut inner, mut outer) = match *loops {
            [] => (ONCE, ONCE),
            [inner] => (inner, ONCE),
            [inner, outer] => (inner, outer),
            [ref loops @ .., outermost] => {
                for index in 0..outermost.len as isize {
                    // SAFETY: these are the pieces with that outermost index.
                    unsafe {
                        let from = from.offset(index * outermost.source);
                        let to = to.offset(index * outermost.destination);
                        Loops { loops, unit, from, to }.run::<V>();
                    }
                }
                return;
            }
        };
        if inner.len < SHORT_LOOP && inner.len < outer.len {
            (inner, outer) = (outer, inner);
        }
        // SAFETY: the caller's promise.
        unsafe {
            V::enter(
                #[inline(always)]
                move || {
                    with_piece_copy!(V, unit, |copier| copy_plane(inner, outer, from, to, copier))
                },
            );
        }
    }
}

#[inline(always)]
unsafe fn copy_plane<C: PieceCopy>(
    inner: Loop,
    outer: Loop,
    mut from: *const u8,
    mut to: *mut u8,
    copier: C,
) {
    let fill_unit =
        C::EXACT.filter(|&unit| inner.source == 0 && inner.destination == unit as isize);
    for _ in 0..outer.len {
        // SAFETY: both loops stay within the pieces, and `value` holds one.
        unsafe {
            if let Some(unit) = fill_unit {
                // With the value out of memory's reach, the compiler stores whole vectors of it.
                let mut value = [0_u8; LANE];
                copier.copy(from, value.as_mut_ptr());
                (0..inner.len).for_each(|index| copier.copy(value.as_ptr(), to.add(index * unit)));
            } else {
                for index in 0..inner.len as isize {
                    copier.copy(
                        from.offset(index * inner.source),
                        to.offset(index * inner.destination),
                    );
                }
            }
        }
        (from, to) = (from.wrapping_offset(outer.source), to.wrapping_offset(outer.destination));
    }
}
