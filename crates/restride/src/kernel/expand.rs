//! The inner loop of a repeat: dense slabs in, dense copies out.
//!
//! With uneven counts, a loop that runs once for each copy spends its time on mispredicted
//! branches. So narrow slabs are written several copies at a time, whatever their count, and the
//! next slab writes over the surplus.

use std::mem::MaybeUninit;

type Room = [MaybeUninit<u8>];

/// A block whose counts are all below this power of two needs no test of each.
const FEW: usize = 4;

/// Above this count, calls of `memcpy` beat a loop of stores.
const LONG_RUN: usize = 256;

/// The length at which a run stops doubling, so that what it copies from stays in the cache.
const SEED_BYTES: usize = 16 << 10;

/// Writes the first slabs of `from`, each `width` bytes, to the start of `to` as often as `counts`
/// say. Returns the bytes that they take, or `None` if they do not fit. The rest of `to` may change.
pub(crate) fn expand(from: &[u8], width: usize, counts: &[usize], to: &mut Room) -> Option<usize> {
    match width {
        1 => by_vectors::<1, 16>(from, counts, to),
        2 => by_vectors::<2, 32>(from, counts, to),
        4 => by_vectors::<4, 32>(from, counts, to),
        8 => by_vectors::<8, 64>(from, counts, to),
        16 => by_vectors::<16, 64>(from, counts, to),
        ..16 => by_padded_slabs::<16, 4>(from, width, counts, to),
        17..=32 => by_padded_slabs::<32, 2>(from, width, counts, to),
        33..=64 => by_padded_slabs::<64, 1>(from, width, counts, to),
        _ => {
            let mut wanted = counts.iter().enumerate().filter(|&(_, &count)| count > 0);
            wanted.try_fold(0, |written, (nth, &count)| {
                Some(written + exactly(&from[nth * width..][..width], count, &mut to[written..])?)
            })
        }
    }
}

/// For counts below [`FEW`], where `to` has room for that many of every slab.
fn few_each<const WIDTH: usize>(from: &[u8], counts: &[usize], to: &mut Room) -> usize {
    let (to, mut written) = (to.as_chunks_mut::<WIDTH>().0, 0);
    for (&slab, &count) in from.as_chunks::<WIDTH>().0.iter().zip(counts) {
        let room = to[written..written + FEW].as_flattened_mut();
        room.write_copy_of_slice([slab; FEW].as_flattened());
        written += count;
    }
    written * WIDTH
}

/// For a width that divides a vector: each store is `SPAN` bytes of copies.
fn by_vectors<const WIDTH: usize, const SPAN: usize>(
    from: &[u8],
    counts: &[usize],
    to: &mut Room,
) -> Option<usize> {
    let has_room = to.len() / FEW >= counts.len() * WIDTH;
    if has_room && counts.iter().fold(0, |bits, count| bits | count) < FEW {
        return Some(few_each::<WIDTH>(from, counts, to));
    }
    let mut written = 0;
    for (&slab, &count) in from.as_chunks::<WIDTH>().0.iter().zip(counts) {
        if count > LONG_RUN || written + count * WIDTH + SPAN > to.len() {
            written += exactly(&slab, count, &mut to[written..])?;
            continue;
        }
        let mut at = written;
        written += count * WIDTH;
        loop {
            to[at..at + SPAN].as_chunks_mut().0.fill(slab.map(MaybeUninit::new));
            at += SPAN;
            if at >= written {
                break;
            }
        }
    }
    Some(written)
}

/// For other widths up to `PADDED`: each store is a slab and the bytes after it, `BATCH` at a time.
fn by_padded_slabs<const PADDED: usize, const BATCH: usize>(
    from: &[u8],
    width: usize,
    counts: &[usize],
    to: &mut Room,
) -> Option<usize> {
    let mut written = 0;
    for (nth, &count) in counts.iter().enumerate() {
        let slab = &from[nth * width..];
        let fits = count <= LONG_RUN && written + (count + BATCH) * width + PADDED <= to.len();
        let Some(&padded) = slab.first_chunk::<PADDED>().filter(|_| fits) else {
            written += exactly(&slab[..width], count, &mut to[written..])?;
            continue;
        };
        let mut at = written;
        written += count * width;
        loop {
            for _ in 0..BATCH {
                to[at..at + PADDED].write_copy_of_slice(&padded);
                at += width;
            }
            if at >= written {
                break;
            }
        }
    }
    Some(written)
}

/// Writes `count` copies of `slab` and no byte more.
#[inline(never)]
fn exactly(slab: &[u8], count: usize, to: &mut Room) -> Option<usize> {
    let width = slab.len();
    let copies = to.get_mut(..count.checked_mul(width)?)?;
    if let &[byte] = slab {
        copies.fill(MaybeUninit::new(byte));
    } else if count <= 8 {
        for nth in 0..count {
            copies[nth * width..][..width].write_copy_of_slice(slab);
        }
    } else {
        copies[..width].write_copy_of_slice(slab);
        replicate_start(copies, width);
    }
    Some(copies.len())
}

/// Fills `copies` by repeating its first `width` bytes.
pub(crate) fn replicate_start(copies: &mut Room, width: usize) {
    let (mut filled, mut seed) = (width, width);
    while filled < copies.len() {
        let taken = seed.min(copies.len() - filled);
        copies.copy_within(..taken, filled);
        filled += taken;
        if seed < SEED_BYTES {
            seed = filled;
        }
    }
}
