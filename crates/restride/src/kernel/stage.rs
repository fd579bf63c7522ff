//! A small buffer between a mover and the destination, from which whole lines are streamed.
//!
//! A copy through the caches uses the stage only to write its rows one at a time.

use std::ops::Range;

use super::address::Address;
use super::bytes::copy_bytes;
use super::cache::{LINE, Line};
use super::fragments::Fragments;
use super::lookahead::Lookahead;
use super::register::Register;
use super::schedule::Staging;
use super::stream::{continue_row, stream_row, write_carry};
use super::vector::{Vector, Vectorised, dispatch};
use crate::allocate::grow;
use crate::error::Result;

pub(super) struct Stage<'a> {
    register: Register,
    /// The first row. A margin at each end lets a line be loaded around any byte of the rows.
    start: Address,
    pitch: usize,
    streams: bool,
    /// The rows of a tile.
    rows: usize,
    /// The start of a line that is yet to be written, for each row of each slot.
    carries: &'a mut [Line],
    /// Where each carry ends in the destination, once its slot's `advance` is added. If that is the
    /// start of a line, the carry is empty.
    carry_ends: &'a mut [Address],
    slots: &'a mut [Slot],
    fragments: Fragments,
}

/// The carries of one tile's rows, which a later tile may continue all at once.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Slot {
    next: Start,
    /// How many bytes all those rows have advanced since their `carry_ends` were last written. One
    /// sum here spares an update for each row.
    advance: usize,
}

/// All that decides where each row of a tile starts in the destination.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Start {
    to: Address,
    channel: usize,
    first_row: usize,
    rows: usize,
}

/// The memory of a stage.
#[derive(Debug, Default)]
pub(super) struct StageMemory {
    lines: Vec<Line>,
    carry_ends: Vec<Address>,
    slots: Vec<Slot>,
}

impl StageMemory {
    pub const fn new() -> Self {
        Self { lines: Vec::new(), carry_ends: Vec::new(), slots: Vec::new() }
    }

    /// The number of carries, and the lines that carries, rows and margins take in all.
    fn sizes(staging: &Staging) -> (usize, usize) {
        let carries = staging.slots * staging.rows.len();
        (carries, carries + (staging.rows.len() * staging.pitch).div_ceil(LINE) + 2)
    }

    pub fn prepare(&mut self, staging: &Staging) -> Result<()> {
        let (carries, lines) = Self::sizes(staging);
        grow(&mut self.lines, lines, Line::ZERO)?;
        grow(&mut self.carry_ends, carries, Address(0))?;
        grow(&mut self.slots, staging.slots, Slot::default())
    }
}

/// The rows of a staged tile that are to be written to the destination.
pub(super) struct Rows<'a> {
    /// The tile's first item in the destination, and each row's offset from it.
    pub to: Address,
    pub offsets: &'a [isize],
    /// Tiles that start in different channels have different offsets.
    pub channel: usize,
    /// The number of the first of those rows in the stage, and that of the tile's slot.
    pub first: usize,
    pub slot: usize,
    /// The part of each row to send, which is not empty.
    pub bytes: Range<usize>,
}

impl<'a> Stage<'a> {
    /// It panics unless `memory` was prepared for `staging`.
    pub fn new(staging: &Staging, register: Register, memory: &'a mut StageMemory) -> Self {
        let (carries, lines) = StageMemory::sizes(staging);
        let (carry_ends, slots) =
            (&mut memory.carry_ends[..carries], &mut memory.slots[..staging.slots]);
        carry_ends.fill(Address(0));
        slots.fill(Slot::default());
        let (carries, rows) = memory.lines[..lines].split_at_mut(carries);
        let start = Address::of(rows.as_mut_ptr()).plus(LINE);
        let (pitch, rows, fragments) = (staging.pitch, staging.rows.len(), Fragments::new());
        Self {
            register,
            start,
            pitch,
            streams: staging.streams,
            rows,
            carries,
            carry_ends,
            slots,
            fragments,
        }
    }

    /// Where a mover writes its tile.
    pub fn start(&self) -> Address {
        self.start
    }

    /// Sends `rows` to the destination, and fetches the lines of `lookahead` meanwhile.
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
        (0..self.slots.len()).for_each(|slot| self.settle(slot));
        // SAFETY: `Finish` has the same condition.
        unsafe { dispatch(self.register, Finish(self)) }
    }

    /// Brings the `carry_ends` of a slot up to date.
    fn settle(&mut self, slot: usize) {
        let Slot { next: Start { first_row, rows, .. }, advance } =
            std::mem::take(&mut self.slots[slot]);
        let ends = &mut self.carry_ends[slot * self.rows + first_row..][..rows];
        ends.iter_mut().for_each(|end| *end = end.plus(advance));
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
        let Self { stage, rows: Rows { to, offsets, channel, first, slot, bytes }, mut lookahead } =
            self;
        let (pitch, len, to) = (stage.pitch, bytes.len(), to.plus(bytes.start));
        let mut from = stage.start.plus(first * pitch + bytes.start);
        let own = slot * stage.rows + first..slot * stage.rows + first + offsets.len();
        let mut carry = Address::of(stage.carries[own.clone()].as_mut_ptr());
        let start = Start { to, channel, first_row: first, rows: offsets.len() };
        let next = Start { to: to.plus(len), ..start };
        // SAFETY: each row lies between the stage's margins, has a carry, and can be written until
        // the finish. Where the slot awaits this tile, each row continues its carry.
        unsafe {
            if !stage.streams {
                return V::enter(
                    #[inline(always)]
                    move || {
                        for &offset in offsets {
                            copy_bytes::<V>(from, to + offset, len);
                            from = from.plus(pitch);
                        }
                        lookahead.finish();
                    },
                );
            }
            if len % LINE == 0 && stage.slots[slot].next == start {
                stage.slots[slot] = Slot { next, advance: stage.slots[slot].advance + len };
                return V::enter(
                    #[inline(always)]
                    move || {
                        for &offset in offsets {
                            continue_row::<V>(from, to + offset, len, carry, &mut lookahead);
                            (from, carry) = (from.plus(pitch), carry.plus(LINE));
                        }
                        lookahead.finish();
                    },
                );
            }
            stage.settle(slot);
            // A shorter row may end within its first line, and then carries nothing.
            if len >= LINE {
                stage.slots[slot].next = next;
            }
            V::enter(
                #[inline(always)]
                move || {
                    for (&offset, end) in offsets.iter().zip(&mut stage.carry_ends[own]) {
                        stream_row::<V, true>(
                            from,
                            to + offset,
                            len,
                            (carry, end),
                            &mut stage.fragments,
                            || lookahead.step(),
                        );
                        (from, carry) = (from.plus(pitch), carry.plus(LINE));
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
