//! A small buffer between a mover and the destination, from which whole lines are streamed.
//!
//! Streaming stores spare the memory system from reading the lines that they overwrite, but only if
//! each line is written whole. Rows seldom end on a line, so each row *carries* its unfinished line
//! until the next block continues it. Only a line that nothing continues gets ordinary stores.

use std::ops::Range;

use super::bytes::copy_bytes;
use super::cache::{Line, fence};
use super::fragments::Fragments;
use super::lookahead::Lookahead;
use super::vector::Vector;
use super::{LINE, Schedule};
use crate::allocate::{filled, reserve};
use crate::error::Result;

pub(super) struct Stage {
    /// The rows, between margins that let a line be loaded around any of their bytes.
    lines: Vec<Line>,
    /// Where each row of a tile starts.
    pub row_offsets: Vec<isize>,
    /// For each row of a block, the start of a line that is yet to be written.
    carries: Vec<Line>,
    /// Where each carry ends in the destination. At the start of a line, nothing is carried.
    carry_ends: Vec<*mut u8>,
    fragments: Fragments,
    pitch: usize,
    joined: bool,
    streams: bool,
}

impl Stage {
    pub fn new(schedule: &Schedule, pitch: usize, joined: bool, streams: bool) -> Result<Self> {
        let rows = schedule.max_tile_rows();
        let mut row_offsets = reserve("copy", rows)?;
        row_offsets.extend((0..rows).map(|row| (row * pitch) as isize));
        let carried = match (streams, joined) {
            (false, _) => 0,
            (true, true) => 1,
            (true, false) => schedule.row_sources.len(),
        };
        Ok(Self {
            // A margin before, one after, and one for a vector that overshoots the last row.
            lines: filled(Line([0; LINE]), (rows * pitch).div_ceil(LINE) + 3)?,
            row_offsets,
            carries: filled(Line([0; LINE]), carried)?,
            carry_ends: filled(std::ptr::null_mut(), carried)?,
            fragments: Fragments::new(),
            pitch,
            joined,
            streams,
        })
    }

    /// Where the first row starts.
    pub fn start(&mut self) -> *mut u8 {
        self.lines.as_mut_ptr().wrapping_add(1).cast()
    }

    /// Sends on the tile that starts at row `first_row` of its block.
    ///
    /// # Safety
    ///
    /// The CPU has `V`. The stage holds a row of `row_bytes` for each of `destinations`, which are
    /// offsets from `to` of bytes that only this stage writes until [`finish`](Self::finish).
    #[inline(always)]
    pub unsafe fn flush<V: Vector>(
        &mut self,
        first_row: usize,
        to: *mut u8,
        destinations: &[isize],
        row_bytes: usize,
        mut lookahead: Lookahead<'_>,
    ) {
        let (pitch, joined, streams) = (self.pitch, self.joined, self.streams);
        if joined && pitch != row_bytes {
            // SAFETY: the caller's promise.
            unsafe { self.close_up::<V>(destinations.len(), row_bytes) };
        }
        let (destinations, len) = match joined {
            true => (&destinations[..1], destinations.len() * row_bytes),
            false => (destinations, row_bytes),
        };
        let mut carry = if joined { 0 } else { first_row };
        let mut from = self.start().cast_const();
        let (carries, ends) = (&mut self.carries[..], &mut self.carry_ends[..]);
        for &destination in destinations {
            // SAFETY: the caller's promise, and the stage has its margins.
            unsafe {
                let to = to.offset(destination);
                match streams {
                    true => stream_row::<V>(
                        from,
                        to,
                        len,
                        &mut carries[carry],
                        &mut ends[carry],
                        &mut self.fragments,
                        &mut lookahead,
                    ),
                    false => copy_bytes::<V>(from, to, len),
                }
            }
            (from, carry) = (from.wrapping_add(pitch), carry + 1);
        }
        lookahead.finish();
    }

    /// Streams `part` of the stage's first line to `to`, as the next bytes of a row of the block.
    ///
    /// # Safety
    ///
    /// As [`flush`](Self::flush), for a stage that streams.
    #[inline(always)]
    pub unsafe fn send<V: Vector>(&mut self, row: usize, part: Range<usize>, to: *mut u8) {
        let carry = if self.joined { 0 } else { row };
        let from = self.start().wrapping_add(part.start);
        let (carry, end) = (&mut self.carries[carry], &mut self.carry_ends[carry]);
        let nothing = &mut Lookahead::new(from, &[], 1);
        // SAFETY: the caller's promise, and the stage has its margins.
        unsafe { stream_row::<V>(from, to, part.len(), carry, end, &mut self.fragments, nothing) };
    }

    /// Moves the first `rows` rows together, which have a vector or more of padding between them.
    #[inline(always)]
    unsafe fn close_up<V: Vector>(&mut self, rows: usize, row_bytes: usize) {
        let start = self.start();
        for row in 1..rows {
            let mut at = 0;
            while at < row_bytes {
                // SAFETY: both lie in the stage. A store reaches no byte that is yet to be loaded,
                // since it is behind its load and the next row starts beyond the padding.
                unsafe {
                    V::load(start.add(row * self.pitch + at)).store(start.add(row * row_bytes + at))
                };
                at += V::BYTES;
            }
        }
    }

    /// Writes what is still carried, and makes every store visible.
    ///
    /// # Safety
    ///
    /// The CPU has `V`, and the destinations given to [`flush`](Self::flush) can still be written.
    pub unsafe fn finish<V: Vector>(&mut self) {
        // SAFETY: the caller's promise.
        unsafe {
            V::enter(
                #[inline(always)]
                || {
                    for (carry, &end) in self.carries.iter().zip(&self.carry_ends) {
                        write_carry::<V>(carry, end, &mut self.fragments);
                    }
                    self.fragments.finish::<V>();
                },
            );
        }
        fence();
    }
}

#[inline(always)]
unsafe fn write_carry<V: Vector>(carry: &Line, end: *mut u8, fragments: &mut Fragments) {
    let held = end.addr() % LINE;
    if held > 0 {
        // SAFETY: the carry is the destination's bytes from the start of the line up to `end`.
        unsafe { fragments.push::<V>(carry.0.as_ptr(), end.wrapping_sub(held), 0..held) };
    }
}

/// Streams the lines that these `len` bytes finish, and carries the rest.
#[inline(always)]
unsafe fn stream_row<V: Vector>(
    from: *const u8,
    to: *mut u8,
    len: usize,
    carry: &mut Line,
    carry_end: &mut *mut u8,
    fragments: &mut Fragments,
    lookahead: &mut Lookahead<'_>,
) {
    let before = to.addr() % LINE;
    // From here on, offsets count from the start of the first line.
    let (from, line, end) = (from.wrapping_sub(before), to.wrapping_sub(before), before + len);
    let continues = *carry_end == to;
    // SAFETY: loads stay within a line of the row, so inside the stage's margins. A line is streamed
    // only if the row, or the row and the carry that it continues, cover all of it.
    unsafe {
        if !continues {
            write_carry::<V>(carry, *carry_end, fragments);
        }
        *carry_end = to.add(len);
        let mut at = 0;
        if before > 0 {
            lookahead.step();
            if continues {
                for start in (0..LINE).step_by(V::BYTES) {
                    let held = carry.0.as_mut_ptr().add(start);
                    let vector = V::load(from.add(start)).with_head(V::load(held), start, before);
                    if end >= LINE { vector.stream(line.add(start)) } else { vector.store(held) }
                }
            } else {
                fragments.push::<V>(from, line, before..end.min(LINE));
                if end < LINE {
                    *carry_end = std::ptr::null_mut();
                }
            }
            at = LINE;
        }
        while at + LINE <= end {
            lookahead.step();
            for start in (0..LINE).step_by(V::BYTES) {
                V::load(from.add(at + start)).stream(line.add(at + start));
            }
            at += LINE;
        }
        if at < end {
            for start in (0..LINE).step_by(V::BYTES) {
                V::load(from.add(at + start)).store(carry.0.as_mut_ptr().add(start));
            }
        }
    }
}
