//! The plain copies that everything is measured against.

#![allow(unsafe_code)]

use std::hint::black_box;

use crate::contest::Contender;
use crate::job::{Job, LINE};

type CopyBytes = fn(&[u8], &mut [u8]);

fn contender(name: &str, bytes: usize, threads: usize, copy: CopyBytes) -> Contender {
    let share = bytes.div_ceil(threads).next_multiple_of(LINE);
    Contender::new(name, &Job::plain(bytes), move |source, destination, clock| {
        if threads == 1 {
            clock.time(|| copy(black_box(source), black_box(destination)));
            return Ok(());
        }
        clock.time(|| {
            std::thread::scope(|scope| {
                let mut shares = source.chunks(share).zip(destination.chunks_mut(share));
                let (from, to) = shares.next().expect("no job is empty");
                for (from, to) in shares {
                    scope.spawn(move || copy(from, to));
                }
                copy(from, to);
            });
        });
        Ok(())
    })
}

/// The C library's `memcpy` of `bytes` bytes, shared among `threads` threads.
pub fn memcpy(name: &str, bytes: usize, threads: usize) -> Contender {
    contender(name, bytes, threads, |from, to| to.copy_from_slice(from))
}

/// A copy with aligned streaming stores, on the CPUs for which there is one here.
pub fn streaming_copy(name: &str, bytes: usize, threads: usize) -> Option<Contender> {
    #[cfg(target_arch = "x86_64")]
    let copy = x86::best();
    #[cfg(not(target_arch = "x86_64"))]
    let copy = None;
    copy.map(|copy| contender(name, bytes, threads, copy))
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use super::CopyBytes;

    macro_rules! streaming_copy {
        ($name:ident, $feature:literal, $vector:ty, $load:ident, $stream:ident) => {
            #[target_feature(enable = $feature)]
            fn $name(from: &[u8], to: &mut [u8]) {
                const WIDTH: usize = size_of::<$vector>();
                let head = to.as_ptr().align_offset(super::LINE).min(to.len());
                to[..head].copy_from_slice(&from[..head]);
                let (reads, tail) = from[head..].as_chunks::<WIDTH>();
                let (writes, written_tail) = to[head..].as_chunks_mut::<WIDTH>();
                for (read, write) in reads.iter().zip(writes) {
                    // SAFETY: both hold one vector, and the destination's is aligned.
                    unsafe { $stream(write.as_mut_ptr().cast(), $load(read.as_ptr().cast())) };
                }
                _mm_sfence();
                written_tail.copy_from_slice(tail);
            }
        };
    }

    streaming_copy!(avx2, "avx2", __m256i, _mm256_loadu_si256, _mm256_stream_si256);
    streaming_copy!(avx512, "avx512f", __m512i, _mm512_loadu_si512, _mm512_stream_si512);

    pub fn best() -> Option<CopyBytes> {
        if is_x86_feature_detected!("avx512f") {
            // SAFETY: the CPU has AVX-512.
            return Some(|from, to| unsafe { avx512(from, to) });
        }
        // SAFETY: the CPU has AVX2.
        is_x86_feature_detected!("avx2").then_some(|from, to| unsafe { avx2(from, to) })
    }
}
