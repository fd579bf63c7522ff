//! A small buffer between a mover and the destination, from which whole lines are streamed.
//!
//! Streaming stores spare the memory system from reading the lines that they overwrite, but only if
//! each line is written whole. Rows seldom end on a line, so each row *carries* its unfinished line
//! until a later tile continues it. Only a line that nothing continues gets ordinary stores.

use std::ops::Range;

use super::address::Address;
use super::cache::{LINE, Line};
use super::fragments::Fragments;
use super::lookahead::Lookahead;
use super::register::Register;
use super::schedule::Staging;
use super::vector::{Vector, Vectorised, dispatch};

pub(super) struct Stage<'a> {
    register: Register,
    /// The first row. A margin at each end lets a line be loaded around any byte of the rows.
    start: Address,
    pitch: usize,
    /// The start of a line that is yet to be written.
    carries: &'a mut [Line],
    /// Where each carry ends in the destination. At the start of a line, nothing is carried.
    carry_ends: &'a mut [Address],
    fragments: Fragments,
}

/// The rows of a staged tile that are to be sent on.
pub(super) struct Rows<'a> {
    /// The tile's first item in the destination, and each row's offset from it.
    pub to: Address,
    pub offsets: &'a [isize],
    /// The number of the first of those rows in the stage, and that of its carry.
    pub first: usize,
    pub first_carry: usize,
    /// The part of each row to send, which is not empty.
    pub bytes: Range<usize>,
}

impl<'a> Stage<'a> {
    /// The lines that a stage needs for its rows, margins and carries.
    pub fn lines(staging: &Staging) -> usize {
        (staging.rows.len() * staging.pitch).div_ceil(LINE) + 2 + staging.carries
    }

    pub fn new(
        staging: &Staging,
        register: Register,
        lines: &'a mut [Line],
        carry_ends: &'a mut [Address],
    ) -> Self {
        let (carries, rows) = lines[..Self::lines(staging)].split_at_mut(staging.carries);
        let carry_ends = &mut carry_ends[..staging.carries];
        carry_ends.fill(Address(0));
        let start = Address::of(rows.as_mut_ptr()).plus(LINE);
        let fragments = Fragments::new();
        Self { register, start, pitch: staging.pitch, carries, carry_ends, fragments }
    }

    /// Where a mover writes its tile.
    pub fn start(&self) -> Address {
        self.start
    }

    /// Streams `rows` to the destination, and fetches the lines of `lookahead` meanwhile.
    ///
    /// # Safety
    ///
    /// The CPU has the stage's register, and the rows lie within the stage. Their bytes in the
    /// destination can be written until [`finish`](Self::finish).
    #[inline]
    pub unsafe fn flush(&mut self, rows: Rows<'_>, lookahead: Lookahead<'_>) {
        // SAFETY: `Flush` has the same conditions.
        unsafe { dispatch(self.register, Flush { stage: self, rows, lookahead }) }
    }

    /// Writes what is still carried.
    ///
    /// # Safety
    ///
    /// The CPU has the stage's register.
    pub unsafe fn finish(&mut self) {
        // SAFETY: `Finish` has the same condition.
        unsafe { dispatch(self.register, Finish(self)) }
    }
}

/// It has the conditions of [`Stage::flush`].
struct Flush<'a, 'b> {
    stage: &'a mut Stage<'b>,
    rows: Rows<'a>,
    lookahead: Lookahead<'a>,
}

impl Vectorised for Flush<'_, '_> {
    unsafe fn run<V: Vector>(self) {
        // SAFETY: each row lies between the stage's margins, and can be written until the finish.
        unsafe {
            V::enter(
                #[inline(always)]
                move || {
                    let Self { stage, rows, mut lookahead } = self;
                    let (pitch, len) = (stage.pitch, rows.bytes.len());
                    let mut from = stage.start.plus(rows.first * pitch + rows.bytes.start);
                    let to = rows.to.plus(rows.bytes.start);
                    let carries = &mut stage.carries[rows.first_carry..][..rows.offsets.len()];
                    let ends = &mut stage.carry_ends[rows.first_carry..][..rows.offsets.len()];
                    for ((&offset, carry), end) in rows.offsets.iter().zip(carries).zip(ends) {
                        let carry = (Address::of(&raw mut *carry), end);
                        let to = to + offset;
                        if len % LINE == 0 && *carry.1 == to {
                            *carry.1 = to.plus(len);
                            continue_row::<V>(from, to, len, carry.0, &mut lookahead);
                        } else {
                            stream_row::<V>(from, to, len, carry, &mut stage.fragments, &mut lookahead);
                        }
                        from = from.plus(pitch);
                    }
                    lookahead.finish();
                },
            );
        }
    }
}

/// It has the condition of [`Stage::finish`].
struct Finish<'a, 'b>(&'a mut Stage<'b>);

impl Vectorised for Finish<'_, '_> {
    unsafe fn run<V: Vector>(self) {
        let Stage { carries, carry_ends, fragments, .. } = self.0;
        // SAFETY: what was flushed can be written until now.
        unsafe {
            V::enter(
                #[inline(always)]
                || {
                    for (carry, &end) in carries.iter().zip(&**carry_ends) {
                        write_carry::<V>(Address::of(carry), end, fragments);
                    }
                    fragments.finish::<V>();
                },
            );
        }
    }
}

/// # Safety
///
/// The CPU has `V`. `carry` is a line that holds the destination's bytes from the start of a line up
/// to `end`, and those can be written until the fragments finish.
#[inline(always)]
unsafe fn write_carry<V: Vector>(carry: Address, end: Address, fragments: &mut Fragments) {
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
unsafe fn continue_row<V: Vector>(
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

/// Streams the lines that these `len` bytes finish, and carries the rest.
///
/// # Safety
///
/// The CPU has `V`. The row, and a line on each side of it, can be read at `from`. The row can be
/// written at `to` until the fragments finish. The carry is as for [`write_carry`].
#[inline(always)]
unsafe fn stream_row<V: Vector>(
    from: Address,
    to: Address,
    len: usize,
    (carry, carry_end): (Address, &mut Address),
    fragments: &mut Fragments,
    lookahead: &mut Lookahead<'_>,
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
            lookahead.step();
            if continues {
                for start in vectors() {
                    let held = carry.plus(start);
                    let vector = V::load(from.plus(start)).with_head(V::load(held), start, before);
                    if end >= LINE { vector.stream(line.plus(start)) } else { vector.store(held) }
                }
            } else {
                fragments.push::<V>(from, line, before..end.min(LINE));
                if end < LINE {
                    *carry_end = Address(0);
                }
            }
            at = LINE;
        }
        while at + LINE <= end {
            lookahead.step();
            for start in vectors() {
                V::load(from.plus(at + start)).stream(line.plus(at + start));
            }
            at += LINE;
        }
        if at < end {
            for start in vectors() {
                V::load(from.plus(at + start)).store(carry.plus(start));
            }
        }
    }
}
