//! Checking a result as fast as it can be read.
//!
//! Each source byte is a hash of its position. The check works out what belongs at each place of
//! the destination, and so never has to make the scattered reads that a copy does.

#![allow(unsafe_code)]

use anyhow::{Result, bail, ensure};

use crate::job::Job;

/// What a destination holds before a checked run. No source byte has this value.
pub(crate) const UNWRITTEN: u8 = 0;
/// The bytes compared at a time. Their table of positions stays in the first-level cache.
const BLOCK: usize = 4096;

/// One bit is always set, so that no byte looks unwritten.
#[inline(always)]
fn source_byte(position: u32) -> u8 {
    let mixed = position.wrapping_mul(0x9E37_79B1);
    let hash = ((mixed ^ (mixed >> 15)).wrapping_mul(0x85EB_CA6B) >> 24) as u8;
    hash | 0x20
}

/// Writes the source's bytes at `base` plus each of `offsets`.
fn source_bytes(base: u32, offsets: &[u32], out: &mut [u8]) {
    #[inline(always)]
    fn portable(base: u32, offsets: &[u32], out: &mut [u8]) {
        for (byte, &offset) in out.iter_mut().zip(offsets) {
            *byte = source_byte(base.wrapping_add(offset));
        }
    }
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn avx2(base: u32, offsets: &[u32], out: &mut [u8]) {
            portable(base, offsets, out);
        }
        // SAFETY: the CPU has AVX2.
        return unsafe { avx2(base, offsets, out) };
    }
    portable(base, offsets, out);
}

pub(crate) fn fill_source(source: &mut [u8]) {
    let offsets: Vec<u32> = (0..BLOCK as u32).collect();
    for (nth, block) in source.chunks_mut(BLOCK).enumerate() {
        source_bytes((nth * BLOCK) as u32, &offsets, block);
    }
}

/// A size, and the source's and the destination's steps in bytes.
type Loop = (usize, isize, isize);

/// The two offsets of each pass through a nest of loops, whose innermost comes first.
fn offsets(loops: &[Loop]) -> impl Iterator<Item = (isize, isize)> {
    (0..loops.iter().map(|&(size, ..)| size).product()).map(move |mut rest: usize| {
        loops.iter().fold((0, 0), |(from, to), &(size, read_step, written_step)| {
            let index = (rest % size) as isize;
            rest /= size;
            (from + index * read_step, to + index * written_step)
        })
    })
}

/// Checks a destination that was [`UNWRITTEN`] before `job` ran, on a source that starts `origin`
/// bytes into what [`fill_source`] wrote.
pub(crate) fn verify(job: &Job, origin: usize, destination: &[u8]) -> Result<()> {
    let item = job.item_size as isize;
    let steps = job.source.steps.iter().zip(&job.destination.steps);
    let axes =
        job.sizes.iter().zip(steps).map(|(&size, (from, to))| (size, from * item, to * item));
    let mut loops: Vec<Loop> = [(job.item_size, 1, 1)].into_iter().chain(axes).collect();
    loops.sort_by_key(|&(.., written_step)| written_step.abs());

    // A block is the loops that fit whole, and a piece of the next one.
    let (mut cut, mut whole) = (0, 1);
    while cut + 1 < loops.len() && whole * loops[cut].0 <= BLOCK {
        whole *= loops[cut].0;
        cut += 1;
    }
    let (size, read_step, written_step) = loops[cut];
    let piece = size.min(BLOCK / whole);
    loops[cut].0 = piece;
    let (reads, writes): (Vec<u32>, Vec<isize>) =
        offsets(&loops[..=cut]).map(|(from, to)| (from as u32, to)).unzip();
    let is_dense = writes.iter().copied().eq(0..writes.len() as isize);

    let blocks = offsets(&loops[cut + 1..])
        .flat_map(|outer| (0..size).step_by(piece).map(move |index| (outer, index)));
    let mut expected = [0; BLOCK];
    for ((from, to), index) in blocks {
        let from = job.source.base as isize * item + from + index as isize * read_step;
        let to = job.destination.base as isize * item + to + index as isize * written_step;
        let expected = &mut expected[..piece.min(size - index) * whole];
        source_bytes((origin as isize + from) as u32, &reads, expected);
        if is_dense && destination[to as usize..].starts_with(expected) {
            continue;
        }
        for (&wanted, offset) in expected.iter().zip(&writes) {
            let found = destination[(to + offset) as usize];
            if found != wanted {
                bail!("byte {} of the destination is {found}, not {wanted}", to + offset);
            }
        }
    }
    if destination.len() > job.bytes() {
        // Narrow counters let the compiler count a vector at a time.
        let count = |bytes: &[u8]| bytes.iter().map(|&b| u16::from(b != UNWRITTEN)).sum::<u16>();
        let written: usize = destination.chunks(BLOCK).map(|bytes| usize::from(count(bytes))).sum();
        ensure!(written == job.bytes(), "{} bytes of gaps were written", written - job.bytes());
    }
    Ok(())
}
