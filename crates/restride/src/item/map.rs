//! The loop over dense items that every conversion is.

#![allow(unsafe_code)]

use std::mem::MaybeUninit;
use std::slice::{from_raw_parts, from_raw_parts_mut};

use crate::kernel::{LINE, opaque, prefetch_near};

// The instruction set that a loop is compiled for, as its parameter. Each has the ones before it.
pub(super) const PLAIN: u8 = 0;
pub(super) const AVX2: u8 = 1;
pub(super) const AVX512: u8 = 2;

/// A narrowing fetches this much of its source at a time, from this far ahead.
const BLOCK_BYTES: usize = 8 * LINE;
const AHEAD_BYTES: usize = 4 << 10;

/// An item that need not be aligned.
#[derive(Clone, Copy)]
#[repr(C, packed)]
pub(super) struct Packed<T>(pub T);

/// The slices tell the compiler that the two sides are apart, which spares each call a test.
#[inline(always)]
fn map<S: Copy, D>(
    from: &[Packed<S>],
    to: &mut [MaybeUninit<Packed<D>>],
    convert: impl Fn(usize, S) -> D,
) {
    for (nth, (from, to)) in from.iter().zip(to).enumerate() {
        to.write(Packed(convert(nth, from.0)));
    }
}

/// # Safety
///
/// As a [`Loop`](super::loops::Loop), for items of these types, which have no padding. The CPU has
/// the instruction set `SET`. If it `streams`, the result is whole lines.
#[inline(always)]
pub(super) unsafe fn map_raw<S: Copy, D, const SET: u8>(
    (from, to): (*const u8, *mut u8),
    (count, streams): (usize, bool),
    convert: impl Fn(usize, S) -> D,
) {
    // SAFETY: both sides hold `count` items and are apart. Packed items need no alignment, and
    // those to be written need not be initialised.
    let (sources, results) = unsafe {
        (from_raw_parts(from.cast::<Packed<S>>(), count), from_raw_parts_mut(to.cast(), count))
    };
    #[cfg(target_arch = "x86_64")]
    if SET >= AVX2 && const { can_stream(size_of::<S>(), size_of::<D>()) } && streams {
        // SAFETY: the CPU has AVX2, and the result is whole lines.
        return unsafe { stream_lines(sources, to, convert) };
    }
    let _ = streams;
    let packs = SET >= AVX2 && size_of::<S>() == 4;
    let packed = if SET == AVX512 { 64 } else { 32 };
    // Given a constant, the compiler would unroll the loop of a block before it made vectors of it.
    let (mut done, block) = (0, if packs { packed } else { opaque(BLOCK_BYTES / size_of::<S>()) });
    // A narrowing reads many lines for each that is streamed, too many to fetch between those.
    while size_of::<S>() > size_of::<D>() && done + block <= count {
        let later = from.wrapping_add(done * size_of::<S>() + AHEAD_BYTES);
        let lines = if packs { packed * size_of::<S>() } else { BLOCK_BYTES } / LINE;
        (0..lines).for_each(|line| prefetch_near(later.wrapping_add(line * LINE)));
        let (first, own) = (done, done..done + block);
        let (sources, results) = (&sources[own.clone()], &mut results[own]);
        done += block;
        #[cfg(target_arch = "x86_64")]
        if packs {
            // SAFETY: the CPU has the set, and both sides are a block.
            unsafe {
                pack::<D, SET>(
                    results,
                    #[inline(always)]
                    |nth| convert(first + nth, sources[nth].0),
                )
            };
            continue;
        }
        map(sources, results, |nth, item| convert(first + nth, item));
    }
    map(&sources[done..], &mut results[done..], |nth, item| convert(done + nth, item));
}

/// Whether a loop between items of these sizes can stream its result. They may be vectors.
pub(super) const fn can_stream(from: usize, to: usize) -> bool {
    from <= to && matches!(to, 2 | 4 | 16 | 32 | LINE)
}

/// # Safety
///
/// The CPU has AVX2. The results, which have no padding, are whole lines that can be written at `to`.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
unsafe fn stream_lines<S: Copy, D>(
    sources: &[Packed<S>],
    to: *mut u8,
    convert: impl Fn(usize, S) -> D,
) {
    use std::arch::x86_64::{__m256i, _mm256_stream_si256};

    let items = LINE / size_of::<D>();
    for (nth, sources) in sources.chunks_exact(items).enumerate() {
        let mut line = MaybeUninit::<[__m256i; 2]>::uninit();
        // SAFETY: these items fill the line, and that of the result is aligned.
        unsafe {
            for (at, source) in sources.iter().enumerate() {
                line.as_mut_ptr()
                    .cast::<D>()
                    .add(at)
                    .write_unaligned(convert(nth * items + at, source.0));
            }
            let ([low, high], to) = (line.assume_init(), to.add(nth * LINE).cast());
            _mm256_stream_si256(to, low);
            _mm256_stream_si256(to.add(1), high);
        }
    }
}

/// Writes four vectors' worth of items of one or two bytes, each of which is worked out in four. Left
/// to itself, the compiler takes four times as many shuffles to bring them together.
///
/// # Safety
///
/// The CPU has `SET`, which has vectors. `results` has that many items, of a type that has no padding.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
unsafe fn pack<D, const SET: u8>(
    results: &mut [MaybeUninit<Packed<D>>],
    item: impl Fn(usize) -> D,
) {
    use std::arch::x86_64::*;
    use std::mem::transmute_copy;

    // SAFETY: each item is read as the integer of its size, and the stores are of just those items.
    unsafe {
        let (mut words, to) = ([0_u32; 64], results.as_mut_ptr());
        for (nth, word) in words[..if SET == AVX512 { 64 } else { 32 }].iter_mut().enumerate() {
            *word = match size_of::<D>() {
                1 => transmute_copy::<D, u8>(&item(nth)).into(),
                _ => transmute_copy::<D, u16>(&item(nth)).into(),
            };
        }
        if SET == AVX512 {
            for (nth, vector) in transmute_copy::<_, [__m512i; 4]>(&words).into_iter().enumerate() {
                match size_of::<D>() {
                    1 => _mm_storeu_si128(to.add(16 * nth).cast(), _mm512_cvtepi32_epi8(vector)),
                    _ => {
                        _mm256_storeu_si256(to.add(16 * nth).cast(), _mm512_cvtepi32_epi16(vector))
                    }
                }
            }
            return;
        }
        let ([a, b, c, d], to) = (transmute_copy::<_, [__m256i; 4]>(&words), to.cast());
        let (low, high) = (_mm256_packus_epi32(a, b), _mm256_packus_epi32(c, d));
        if size_of::<D>() == 1 {
            let order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
            let bytes = _mm256_packus_epi16(low, high);
            _mm256_storeu_si256(to, _mm256_permutevar8x32_epi32(bytes, order));
        } else {
            _mm256_storeu_si256(to, _mm256_permute4x64_epi64::<0xD8>(low));
            _mm256_storeu_si256(to.add(1), _mm256_permute4x64_epi64::<0xD8>(high));
        }
    }
}
