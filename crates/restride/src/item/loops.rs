//! Each rule as a loop over dense items, compiled once for each instruction set.

#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ops::{Add, Mul};

use super::map::{AVX2, PLAIN, map_raw};
use super::rules::{Bounds, FromF16, Rule, ToF16};
use crate::kernel::Backend;

/// The scale and bias of some items, in the working type.
#[derive(Clone, Copy)]
pub(crate) struct Factors {
    pub scale: *const u8,
    pub bias: *const u8,
    /// Whether there is one of each for every item, or one for all.
    pub vary: bool,
}

/// What a loop may need beside its items.
#[derive(Clone, Copy)]
pub(super) struct Arguments {
    pub bounds: Bounds,
    pub factors: Factors,
    /// Whether the result is whole lines, which the loop may store past the caches.
    pub streams: bool,
}

/// Converts `count` items, which need no alignment.
///
/// # Safety
///
/// The CPU has the instruction set that the loop was chosen for. `from` can be read and `to`
/// written for that many items, and they are apart. A loop that uses factors can read them.
/// If it streams, a fence follows before anything else touches the result.
pub(super) type Loop = unsafe fn(from: *const u8, to: *mut u8, count: usize, &Arguments);

/// The text of a loop, before it is compiled for an instruction set.
pub(super) trait Body {
    /// # Safety
    ///
    /// As a [`Loop`]. The CPU has the instruction set `SET`.
    unsafe fn run<const SET: u8>(from: *const u8, to: *mut u8, count: usize, arguments: &Arguments);
}

impl<R: Rule> Body for R {
    #[inline(always)]
    unsafe fn run<const SET: u8>(
        from: *const u8,
        to: *mut u8,
        count: usize,
        arguments: &Arguments,
    ) {
        let bounds = arguments.bounds;
        // SAFETY: the conditions on `from` and `to` are those of this function.
        unsafe {
            map_raw::<_, _, SET>((from, to), (count, arguments.streams), |_, item| {
                R::apply(item, bounds)
            })
        }
    }
}

/// Applies a rule that gives the working type, multiplies, adds, and applies another rule. Rust
/// never fuses a product and a sum.
pub(super) struct Scaled<R, Then>(PhantomData<(R, Then)>);

impl<R, Then> Body for Scaled<R, Then>
where
    R: Rule<To: Mul<Output = R::To> + Add<Output = R::To>>,
    Then: Rule<From = R::To>,
{
    #[inline(always)]
    unsafe fn run<const SET: u8>(
        from: *const u8,
        to: *mut u8,
        count: usize,
        arguments: &Arguments,
    ) {
        let Arguments { bounds, factors: Factors { scale, bias, vary }, .. } = *arguments;
        // SAFETY: the factors hold one value of the working type, or `count` if they vary, and
        // `nth` is below `count`. The conditions on `from` and `to` are those of this function.
        unsafe {
            let read = |factor: *const u8, nth| factor.cast::<R::To>().add(nth).read_unaligned();
            if vary {
                map_raw::<_, _, SET>((from, to), (count, false), |nth, item| {
                    Then::apply(R::apply(item, bounds) * read(scale, nth) + read(bias, nth), bounds)
                });
            } else {
                let (scale, bias) = (read(scale, 0), read(bias, 0));
                map_raw::<_, _, SET>((from, to), (count, arguments.streams), |_, item| {
                    Then::apply(R::apply(item, bounds) * scale + bias, bounds)
                });
            }
        }
    }
}

/// The loop for this back end. NEON is part of every 64-bit Arm target, so it needs none of its own.
pub(super) fn compile<B: Body>(backend: Backend) -> Loop {
    match backend {
        #[cfg(target_arch = "x86_64")]
        Backend::Avx512 => x86::avx512::<B>,
        #[cfg(target_arch = "x86_64")]
        Backend::Avx2 => x86::avx2::<B>,
        _ => B::run::<PLAIN>,
    }
}

/// The loops from `f16` to `f32` and back, which use the CPU's own instructions if it has them.
pub(super) fn f16_loops(backend: Backend) -> (Loop, Loop) {
    match backend {
        #[cfg(target_arch = "x86_64")]
        Backend::Avx512 => (x86::from_f16_avx512, x86::to_f16_avx512),
        #[cfg(target_arch = "x86_64")]
        Backend::Avx2 if is_x86_feature_detected!("f16c") => (x86::from_f16, x86::to_f16),
        #[cfg(all(target_arch = "aarch64", target_endian = "little"))]
        Backend::Neon => (arm::from_f16, arm::to_f16),
        _ => (FromF16::run::<PLAIN>, ToF16::run::<PLAIN>),
    }
}

/// One loop that scales what `R` gives and makes it `f16`, if the CPU has an instruction for that.
pub(super) fn scaled_to_f16<R: Rule<To = f32>>(backend: Backend) -> Option<Loop> {
    match backend {
        #[cfg(target_arch = "x86_64")]
        Backend::Avx512 => Some(x86::scaled_to_f16_avx512::<R>),
        #[cfg(target_arch = "x86_64")]
        Backend::Avx2 if is_x86_feature_detected!("f16c") => Some(x86::scaled_to_f16::<R>),
        #[cfg(all(target_arch = "aarch64", target_endian = "little"))]
        Backend::Neon => Some(arm::scaled_to_f16::<R>),
        _ => None,
    }
}

/// A loop that converts whole vectors of `$lanes` items by `$vector`, and the rest by `$rule`.
#[cfg(any(target_arch = "x86_64", all(target_arch = "aarch64", target_endian = "little")))]
macro_rules! by_instruction {
    ($name:ident, $features:literal, $rule:ty, [$from:ty => $to:ty; $lanes:literal], $vector:expr) => {
        #[target_feature(enable = $features)]
        pub unsafe fn $name(from: *const u8, to: *mut u8, count: usize, with: &Arguments) {
            let vectors = count / $lanes;
            // SAFETY: the vectors are the first items of each side, and the rule takes the others.
            unsafe {
                map_raw::<$from, $to, { if cfg!(target_arch = "x86_64") { AVX2 } else { PLAIN } }>(
                    (from, to),
                    (vectors, with.streams),
                    |_, items| $vector(items),
                );
                let (from, to) =
                    (from.add(vectors * size_of::<$from>()), to.add(vectors * size_of::<$to>()));
                if !count.is_multiple_of($lanes) {
                    <$rule>::run::<PLAIN>(from, to, count % $lanes, with);
                }
            }
        }
    };
}

/// The same for a loop from any items, through a scale and a bias, to `f16`.
#[cfg(any(target_arch = "x86_64", all(target_arch = "aarch64", target_endian = "little")))]
macro_rules! scaled_by_instruction {
    ($name:ident, $features:literal, $lanes:literal, $floats:ty, $vector:expr) => {
        #[target_feature(enable = $features)]
        pub unsafe fn $name<R: Rule<To = f32>>(
            from: *const u8,
            to: *mut u8,
            count: usize,
            with: &Arguments,
        ) {
            type Floats = [f32; $lanes];
            let Arguments { bounds, factors: Factors { scale, bias, vary }, .. } = *with;
            let convert = |items: [R::From; $lanes], scale: Floats, bias: Floats| {
                let scaled = |nth: usize| R::apply(items[nth], bounds) * scale[nth] + bias[nth];
                // SAFETY: any floats are a vector of them.
                $vector(unsafe {
                    std::mem::transmute::<Floats, $floats>(std::array::from_fn(scaled))
                })
            };
            let (vectors, done) = (count / $lanes, count / $lanes * $lanes);
            // SAFETY: the vectors are the first items of each side and of factors that vary.
            // The plain loop takes the others.
            unsafe {
                if vary {
                    let read =
                        |factor: *const u8, nth| factor.cast::<Floats>().add(nth).read_unaligned();
                    map_raw::<_, _, PLAIN>((from, to), (vectors, false), |nth, items| {
                        convert(items, read(scale, nth), read(bias, nth))
                    });
                } else {
                    let [scale, bias] =
                        [scale, bias].map(|it| [it.cast::<f32>().read_unaligned(); $lanes]);
                    map_raw::<_, _, { if cfg!(target_arch = "x86_64") { AVX2 } else { PLAIN } }>(
                        (from, to),
                        (vectors, with.streams),
                        |_, items| convert(items, scale, bias),
                    );
                }
                if done < count {
                    let skip = if vary { done * size_of::<f32>() } else { 0 };
                    let factors = Factors { scale: scale.add(skip), bias: bias.add(skip), vary };
                    let (from, to) = (from.add(done * size_of::<R::From>()), to.add(2 * done));
                    Scaled::<R, ToF16>::run::<PLAIN>(
                        from,
                        to,
                        count - done,
                        &Arguments { bounds, factors, streams: false },
                    );
                }
            }
        }
    };
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use super::{AVX2, Arguments, Body, Factors, FromF16, PLAIN, Rule, Scaled, ToF16, map_raw};
    use crate::item::map::AVX512;

    /// # Safety
    ///
    /// As a [`Loop`](super::Loop), as are the other functions here.
    #[target_feature(enable = "avx2")]
    pub unsafe fn avx2<B: Body>(from: *const u8, to: *mut u8, count: usize, with: &Arguments) {
        // SAFETY: the conditions are the same.
        unsafe { B::run::<AVX2>(from, to, count, with) }
    }

    #[target_feature(enable = "avx512f,avx512bw,avx512vl,avx512vbmi")]
    pub unsafe fn avx512<B: Body>(from: *const u8, to: *mut u8, count: usize, with: &Arguments) {
        // SAFETY: the conditions are the same.
        unsafe { B::run::<AVX512>(from, to, count, with) }
    }

    const NEAREST: i32 = _MM_FROUND_TO_NEAREST_INT;

    by_instruction!(from_f16, "avx2,f16c", FromF16, [__m128i => __m256; 8], _mm256_cvtph_ps);
    by_instruction!(to_f16, "avx2,f16c", ToF16, [__m256 => __m128i; 8], _mm256_cvtps_ph::<NEAREST>);
    by_instruction!(from_f16_avx512, "avx512f", FromF16, [__m256i => __m512; 16], _mm512_cvtph_ps);
    by_instruction!(to_f16_avx512, "avx512f", ToF16, [__m512 => __m256i; 16], _mm512_cvtps_ph::<NEAREST>);
    scaled_by_instruction!(scaled_to_f16, "avx2,f16c", 8, __m256, _mm256_cvtps_ph::<NEAREST>);
    scaled_by_instruction!(scaled_to_f16_avx512, "avx512f", 16, __m512, _mm512_cvtps_ph::<NEAREST>);
}

#[cfg(all(target_arch = "aarch64", target_endian = "little"))]
mod arm {
    use std::arch::aarch64::*;

    use super::{AVX2, Arguments, Body, Factors, FromF16, PLAIN, Rule, Scaled, ToF16, map_raw};

    by_instruction!(from_f16, "neon", FromF16, [float16x4_t => float32x4_t; 4], vcvt_f32_f16);
    by_instruction!(to_f16, "neon", ToF16, [float32x4_t => float16x4_t; 4], vcvt_f16_f32);
    scaled_by_instruction!(scaled_to_f16, "neon", 4, float32x4_t, vcvt_f16_f32);
}
