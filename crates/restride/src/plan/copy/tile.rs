//! Chooses the box of indices that is a copy's tile.
//!
//! Memory is fast in long stretches. A tile takes enough of the destination's innermost loops to
//! write a few lines at a time, and enough of the source's to use up each line that it reads. The
//! stretches that it writes then grow until the tile has the wanted size.

use super::machine::Machine;
use super::nest::{Loops, by_rising_step, tuples};
use crate::kernel::{LANE, LINE, Loop, Side};

/// The size of a tile that is streamed. A smaller one spends too long on starting, and a larger one
/// leaves memory idle while it is made.
const STREAMED_TILE_BYTES: usize = 4 << 10;
/// The same for a tile that writes its items several times, and so has little to wait for.
const REPLICATING_TILE_BYTES: usize = 16 << 10;
/// Through the caches, a tile only needs to keep its tables small.
const CACHED_TILE_BYTES: usize = 32 << 10;
/// Through the caches, a long unit is left to the C library, and cut only so that threads can share it.
const CACHED_RUN_BYTES: usize = 256 << 10;
/// Memory takes writes of this length from each row nearly as fast as longer ones.
const STREAMED_WIDTH: usize = 8 * LINE;
/// The same for writes through the caches, which can be shorter.
const CACHED_WIDTH: usize = 4 * LINE;
/// The least that a tile reads of each stretch of source. Its neighbours read the lines at both
/// ends again, so one line would be too little.
const SPAN: usize = 2 * LINE;
/// Small items and short loops can make a tile larger than this. Its stretches are then halved on
/// both sides.
const MAX_TILE_BYTES: usize = 64 << 10;
/// A tile that writes each item this often reads too little for the source's lines to matter.
const MANY_REPLICAS: usize = 32;

/// `loops`, each shortened to what a tile takes of it. The first runs over the bytes of a unit.
pub(super) fn tile(loops: &[Loop], machine: Machine, streams: bool, is_halved: bool) -> Loops {
    let usual =
        if streams { STREAMED_TILE_BYTES >> u8::from(is_halved) } else { CACHED_TILE_BYTES };
    let tile = of_size(loops, machine.forced.map_or(usual, |(_, bytes)| bytes), streams);
    match streams && !is_halved && machine.forced.is_none() && replicates(&tile) {
        true => of_size(loops, REPLICATING_TILE_BYTES, streams),
        false => tile,
    }
}

/// Whether it writes its items several times.
pub(super) fn replicates(tile: &[Loop]) -> bool {
    tile.iter().any(|axis| axis.source == 0 && axis.len > 1)
}

fn of_size(loops: &[Loop], wanted: usize, streams: bool) -> Loops {
    if tuples(loops) <= 2 * wanted {
        return Loops::from_slice(loops);
    }
    let mut smallest: Loops = loops.iter().map(|&axis| Loop { len: 1, ..axis }).collect();
    smallest[0].len = loops[0].len;
    if loops[0].len > 2 * wanted {
        let run = if wanted == CACHED_TILE_BYTES { CACHED_RUN_BYTES } else { wanted };
        smallest[0].len = chunk(loops[0].len, run, 1);
        return smallest;
    }
    let with = |width: usize, span: usize| {
        let mut tile = smallest.clone();
        widen(&mut tile, loops, width);
        let replicas = tile.iter().filter(|axis| axis.source == 0).map(|axis| axis.len);
        if replicas.product::<usize>() < MANY_REPLICAS {
            use_up_lines(&mut tile, loops, span);
        }
        tile
    };
    let mut width = if streams { STREAMED_WIDTH } else { CACHED_WIDTH }.min(wanted);
    loop {
        let tile = with(width, SPAN);
        match tuples(&tile) {
            bytes if bytes > MAX_TILE_BYTES => return with(width / 2, SPAN / 2),
            bytes if 3 * bytes > 2 * wanted => return tile,
            bytes => width <<= (wanted / bytes).ilog2().max(1),
        }
    }
}

/// Lengthens the destination's innermost loops until they write `width` bytes.
fn widen(tile: &mut [Loop], loops: &[Loop], width: usize) {
    let mut bytes = tile[0].len;
    for (taken, axis) in tile.iter_mut().zip(loops).skip(1) {
        if bytes >= width {
            return;
        }
        taken.len = chunk(axis.len, width.div_ceil(bytes), bytes);
        if taken.len < axis.len {
            return;
        }
        bytes *= axis.len;
    }
}

/// Lengthens the source's innermost loops until they cover `wanted_span` bytes.
fn use_up_lines(tile: &mut [Loop], loops: &[Loop], wanted_span: usize) {
    let mut span = 1;
    for nth in by_rising_step(loops, Side::Source) {
        let (len, step) = (loops[nth].len, loops[nth].source.unsigned_abs());
        if span >= wanted_span || step >= span + LINE {
            return;
        }
        let wanted = wanted_span.saturating_sub(span.max(step)).div_ceil(step) + 1;
        if tile[nth].len < wanted {
            let longer = chunk(len, wanted, step);
            // Where the source overlaps itself, the tile grows much faster than its span.
            if tuples(tile) / tile[nth].len * longer > 2 * MAX_TILE_BYTES {
                return;
            }
            tile[nth].len = longer;
        }
        if tile[nth].len < len {
            return;
        }
        span += (len - 1) * step;
    }
}

/// About `wanted` of a loop's `len` indices, which lie `step` bytes apart.
///
/// It is a whole number of lines or squares where that is near, and divides the loop as evenly as
/// that allows, since the last tile is as large as the others.
fn chunk(len: usize, wanted: usize, step: usize) -> usize {
    let in_lines = LINE >> step.trailing_zeros().min(LINE.ilog2());
    let multiple = match step {
        _ if in_lines <= 2 * wanted => in_lines,
        ..=LANE => LINE / step.next_power_of_two(),
        _ => 1,
    };
    // A long chunk is rounded to a multiple of up to 64 indices, so that it is a whole number of a
    // shuffle's steps.
    let multiple = multiple.max((wanted / 8 + 1).next_power_of_two().min(2 * LINE) / 2);
    let wanted = wanted.next_multiple_of(multiple);
    if len < 2 * wanted {
        return len;
    }
    len.div_ceil(len.div_ceil(wanted)).next_multiple_of(multiple)
}
