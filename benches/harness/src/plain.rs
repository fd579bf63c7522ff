//! The plain copies that everything is measured against.

#![allow(unsafe_code)]

use std::hint::black_box;

use crate::contest::Contender;
use crate::job::{Job, LINE};

/// Reads all of its source and writes all of its destination, whose lengths may differ.
type PlainCopy = fn(&[u8], &mut [u8]);

/// The copies whose fastest is the floor of `job`, when its buffers start `offset` bytes into a
/// page.
///
/// Past the caches, these are `memcpy` and a streaming copy that read and write as many cache lines
/// as the job must. Within them it is one `memcpy`, of as many lines as the larger side touches.
pub fn plain_copies(job: &Job, offset: usize, is_cached: bool) -> Vec<Contender<'static>> {
    let [read, written] = [&job.source, &job.destination].map(|side| {
        let touched = job.touched_bytes(side, offset);
        // A dense side can reach into one more line at each end.
        if touched.abs_diff(job.bytes()) <= 2 * LINE { job.bytes() } else { touched }
    });
    let contender = |(name, copy): (&str, PlainCopy), read: usize, written: usize| {
        Contender::unchecked(name, move |source, destination, clock| {
            clock.time(|| copy(black_box(&source[..read]), black_box(&mut destination[..written])));
            Ok(())
        })
    };
    if is_cached {
        let bytes = read.max(written);
        return vec![contender(("memcpy", |from, to| to.copy_from_slice(from)), bytes, bytes)];
    }
    floors().into_iter().map(|floor| contender(floor, read, written)).collect()
}

pub(crate) fn floors() -> Vec<(&'static str, PlainCopy)> {
    #[cfg(target_arch = "x86_64")]
    let streaming = x86::best();
    #[cfg(not(target_arch = "x86_64"))]
    let streaming = None;
    let streaming = streaming.map(|copy| ("stream", copy));
    [("memcpy", memcpy as PlainCopy)].into_iter().chain(streaming).collect()
}

/// Where the lengths differ, each chunk of the shorter side is used again while it is in cache.
fn memcpy(from: &[u8], to: &mut [u8]) {
    if from.len() == to.len() {
        return to.copy_from_slice(from);
    }
    let chunk = from.len().min(to.len()).min(16 << 10);
    let steps = from.len().max(to.len()).div_ceil(chunk);
    let start =
        |step: usize, len: usize| (step * len.div_ceil(chunk) / steps * chunk).min(len - chunk);
    for step in 0..steps {
        let (read, written) = (start(step, from.len()), start(step, to.len()));
        black_box(&mut to[written..][..chunk]).copy_from_slice(&from[read..][..chunk]);
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use super::{LINE, PlainCopy};

    macro_rules! streaming_copy {
        ($name:ident, $feature:literal, $vector:ty, $load:ident, $or:ident, $stream:ident) => {
            /// Spreads the lines that it reads evenly among those that it writes.
            #[target_feature(enable = $feature)]
            fn $name(from: &[u8], to: &mut [u8]) {
                const VECTORS: usize = LINE / size_of::<$vector>();
                let load = |line: &[u8; LINE]| -> [$vector; VECTORS] {
                    // SAFETY: a line holds `VECTORS` vectors, and this load needs no alignment.
                    std::array::from_fn(|n| unsafe {
                        $load(line.as_ptr().cast::<$vector>().add(n))
                    })
                };
                let store = |line: &mut [u8; LINE], vectors: [$vector; VECTORS]| {
                    for (n, vector) in vectors.into_iter().enumerate() {
                        // SAFETY: a line holds `VECTORS` vectors, and `writes` are all aligned.
                        unsafe { $stream(line.as_mut_ptr().cast::<$vector>().add(n), vector) };
                    }
                };
                let (head, to) = to.split_at_mut(to.as_ptr().align_offset(LINE));
                let (writes, tail) = to.as_chunks_mut::<LINE>();
                head.fill(from[0]);
                tail.fill(from[0]);
                let skipped = from.as_ptr().align_offset(LINE).min(from.len() - LINE);
                let reads = from[skipped..].as_chunks::<LINE>().0;
                let (read, written) = (reads.len(), writes.len());
                let (mut reads, mut owed) = (reads.iter(), written - 1);
                let mut vectors = load(&[0; LINE]);
                for line in writes {
                    owed += read;
                    let mut merges = false;
                    while owed >= written {
                        let next = load(reads.next().expect("no more is owed than there is"));
                        for (vector, next) in vectors.iter_mut().zip(next) {
                            *vector = if merges { $or(*vector, next) } else { next };
                        }
                        (owed, merges) = (owed - written, true);
                    }
                    store(line, vectors);
                }
                _mm_sfence();
            }
        };
    }

    streaming_copy!(
        avx2,
        "avx2",
        __m256i,
        _mm256_loadu_si256,
        _mm256_or_si256,
        _mm256_stream_si256
    );
    streaming_copy!(
        avx512,
        "avx512f",
        __m512i,
        _mm512_loadu_si512,
        _mm512_or_si512,
        _mm512_stream_si512
    );

    pub fn best() -> Option<PlainCopy> {
        if is_x86_feature_detected!("avx512f") {
            // SAFETY: the CPU has AVX-512.
            return Some(|from, to| unsafe { avx512(from, to) });
        }
        // SAFETY: the CPU has AVX2.
        is_x86_feature_detected!("avx2").then_some(|from, to| unsafe { avx2(from, to) })
    }
}
