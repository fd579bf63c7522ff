//! The one streamer: it writes a row as whole lines, past the caches.
//!
//! Streaming stores spare the memory system from reading the lines that they overwrite, but only if
//! each line is written whole. Rows seldom end on a line, so each row *carries* its unfinished line
//! until a later tile continues it. Only a line that nothing continues gets ordinary stores.
//!
//! The [`stage`](super::stage) of a copy and the [`outlet`](super::outlet) of a program differ only
//! in how they find each row's carry.

use super::address::Address;
use super::cache::LINE;
use super::fragments::Fragments;
use super::lookahead::Lookahead;
use super::register::LANE;
use super::vector::Vector;

/// # Safety
///
/// The CPU has `V`. `carry` is a line that holds the destination's bytes from the start of a line up
/// to `end`, and those can be written until the fragments finish.
#[inline(always)]
pub(super) unsafe fn write_carry<V: Vector>(
    carry: Address,
    end: Address,
    fragments: &mut Fragments,
) {
    let held = end.0 % LINE;
    if held > 0 {
        // SAFETY: those bytes are the first `held` of the line.
        unsafe { fragments.push::<V>(carry, end.minus(held), 0..held) };
    }
}

/// The usual case of [`stream_row`], in few instructions: the row continues its carry, and is a
/// whole number of lines long.
///
/// # Safety
///
/// As [`stream_row`], in that case.
#[inline(always)]
pub(super) unsafe fn continue_row<V: Vector>(
    from: Address,
    to: Address,
    len: usize,
    carry: Address,
    lookahead: &mut Lookahead<'_>,
) {
    let before = to.0 % LINE;
    let (from, line) = (from.minus(before), to.minus(before));
    let vectors = || (0..LINE / V::BYTES).map(|nth| nth * V::BYTES);
    // SAFETY: loads stay within a line of the row. The carry and the row cover each streamed line.
    unsafe {
        lookahead.step();
        for start in vectors() {
            let held = V::load(carry.plus(start));
            V::load(from.plus(start)).with_head(held, start, before).stream(line.plus(start));
        }
        let mut at = LINE;
        while at < len {
            lookahead.step();
            for start in vectors() {
                V::load(from.plus(at + start)).stream(line.plus(at + start));
            }
            at += LINE;
        }
        for start in vectors() {
            V::load(from.plus(len + start)).store(carry.plus(start));
        }
    }
}

/// Streams the lines that these `len` bytes finish, and carries the rest. It calls `fetch` once
/// for each line, until that has nothing left to fetch. Unless it `STREAMS`, the lines get ordinary stores.
///
/// # Safety
///
/// The CPU has `V`. The row, and a line on each side of it, can be read at `from`; whole lines of
/// the destination need none beside them. The row can be written at `to` until
/// the fragments finish. The carry is as for [`write_carry`].
#[inline(always)]
pub(super) unsafe fn stream_row<V: Vector, const STREAMS: bool>(
    from: Address,
    to: Address,
    len: usize,
    (carry, carry_end): (Address, &mut Address),
    fragments: &mut Fragments,
    mut fetch: impl FnMut() -> bool,
) {
    let before = to.0 % LINE;
    // From here on, offsets count from the start of the first line.
    let (from, line, end) = (from.minus(before), to.minus(before), before + len);
    let continues = *carry_end == to;
    let vectors = || (0..LINE / V::BYTES).map(|nth| nth * V::BYTES);
    // SAFETY: loads stay within a line of the row. A line is streamed only if the row, or the row
    // and the carry that it continues, cover all of it.
    unsafe {
        if !continues {
            write_carry::<V>(carry, *carry_end, fragments);
        }
        *carry_end = to.plus(len);
        let mut at = 0;
        if before > 0 {
            fetch();
            if continues {
                for start in vectors() {
                    let held = carry.plus(start);
                    let vector = V::load(from.plus(start)).with_head(V::load(held), start, before);
                    if end >= LINE {
                        put::<V, STREAMS>(vector, line.plus(start))
                    } else {
                        vector.store(held)
                    }
                }
            } else {
                fragments.push::<V>(from, line, before..end.min(LINE));
                if end < LINE {
                    *carry_end = Address(0);
                }
            }
            at = LINE;
        }
        while at + LINE <= end && fetch() {
            put_line::<V, STREAMS>(from.plus(at), line.plus(at));
            at += LINE;
        }
        while at + LINE <= end {
            put_line::<V, STREAMS>(from.plus(at), line.plus(at));
            at += LINE;
        }
        if at < end {
            for start in vectors() {
                V::load(from.plus(at + start)).store(carry.plus(start));
            }
        }
    }
}

/// # Safety
///
/// The CPU has `V`. A vector can be written at `to`, which is aligned for one.
#[inline(always)]
unsafe fn put<V: Vector, const STREAMS: bool>(vector: V, to: Address) {
    // SAFETY: those are the conditions of both stores.
    unsafe { if STREAMS { vector.stream(to) } else { vector.store(to) } }
}

/// Loads the whole line first, so that its stores follow one another closely.
///
/// # Safety
///
/// The CPU has `V`. A line can be read at `from`, and `to` is a line that can be written.
#[inline(always)]
pub(super) unsafe fn put_line<V: Vector, const STREAMS: bool>(from: Address, to: Address) {
    // SAFETY: each vector lies within the line on both sides.
    unsafe {
        let mut vectors = [V::load(from); LINE / LANE];
        let vectors = &mut vectors[..LINE / V::BYTES];
        for (nth, vector) in vectors.iter_mut().enumerate().skip(1) {
            *vector = V::load(from.plus(nth * V::BYTES));
        }
        for (nth, &vector) in vectors.iter().enumerate() {
            put::<V, STREAMS>(vector, to.plus(nth * V::BYTES));
        }
    }
}
