//! Each rule as a loop over dense items, compiled once for each instruction set.

#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ops::{Add, Mul};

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
}

/// Converts `count` items, which need no alignment.
///
/// # Safety
///
/// The CPU has the instruction set that the loop was chosen for. `from` can be read and `to`
/// written for that many items, and they are apart. A loop that uses factors can read them.
pub(super) type Loop = unsafe fn(from: *const u8, to: *mut u8, count: usize, &Arguments);

/// The text of a loop, before it is compiled for an instruction set.
pub(super) trait Body {
    /// # Safety
    ///
    /// As a [`Loop`].
    unsafe fn run(from: *const u8, to: *mut u8, count: usize, arguments: &Arguments);
}

/// An item that need not be aligned.
#[derive(Clone, Copy)]
#[repr(C, packed)]
struct Packed<T>(T);

/// The slices tell the compiler that the two sides are apart, which spares each call a test.
#[inline(always)]
fn map<S: Copy, D>(
    from: &[Packed<S>],
    to: &mut [std::mem::MaybeUninit<Packed<D>>],
    convert: impl Fn(usize, S) -> D,
) {
    for (nth, (from, to)) in from.iter().zip(to).enumerate() {
        to.write(Packed(convert(nth, from.0)));
    }
}

/// # Safety
///
/// As a [`Loop`], for items of these types.
#[inline(always)]
unsafe fn map_raw<S: Copy, D>(
    from: *const u8,
    to: *mut u8,
    count: usize,
    convert: impl Fn(usize, S) -> D,
) {
    use std::slice::{from_raw_parts, from_raw_parts_mut};
    // SAFETY: both sides hold `count` items and are apart. Packed items need no alignment, and
    // those to be written need not be initialised.
    unsafe {
        map(from_raw_parts(from.cast(), count), from_raw_parts_mut(to.cast(), count), convert)
    }
}

impl<R: Rule> Body for R {
    #[inline(always)]
    unsafe fn run(from: *const u8, to: *mut u8, count: usize, arguments: &Arguments) {
        let bounds = arguments.bounds;
        // SAFETY: the conditions on `from` and `to` are those of this function.
        unsafe { map_raw(from, to, count, |_, item| R::apply(item, bounds)) }
    }
}

/// Applies a rule that gives the working type, then multiplies and adds. Rust never fuses the two.
pub(super) struct Scaled<R>(PhantomData<R>);

impl<R: Rule<To: Mul<Output = R::To> + Add<Output = R::To>>> Body for Scaled<R> {
    #[inline(always)]
    unsafe fn run(from: *const u8, to: *mut u8, count: usize, arguments: &Arguments) {
        let Arguments { bounds, factors: Factors { scale, bias, vary } } = *arguments;
        // SAFETY: the factors hold one value of the working type, or `count` if they vary, and
        // `nth` is below `count`. The conditions on `from` and `to` are those of this function.
        unsafe {
            let read = |factor: *const u8, nth| factor.cast::<R::To>().add(nth).read_unaligned();
            if vary {
                map_raw(from, to, count, |nth, item| {
                    R::apply(item, bounds) * read(scale, nth) + read(bias, nth)
                });
            } else {
                let (scale, bias) = (read(scale, 0), read(bias, 0));
                map_raw(from, to, count, |_, item| R::apply(item, bounds) * scale + bias);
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
        _ => B::run,
    }
}

/// The loops from `f16` to `f32` and back, which use the CPU's own instructions if it has them.
pub(super) fn f16_loops(backend: Backend) -> (Loop, Loop) {
    #[cfg(target_arch = "x86_64")]
    if backend != Backend::Portable && is_x86_feature_detected!("f16c") {
        return (x86::from_f16, x86::to_f16);
    }
    let _ = backend;
    (FromF16::run, ToF16::run)
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use super::{Arguments, Body, FromF16, ToF16};

    /// # Safety
    ///
    /// As a [`Loop`](super::Loop), as are the other functions here.
    #[target_feature(enable = "avx2")]
    pub unsafe fn avx2<B: Body>(from: *const u8, to: *mut u8, count: usize, with: &Arguments) {
        // SAFETY: the conditions are the same.
        unsafe { B::run(from, to, count, with) }
    }

    #[target_feature(enable = "avx512f,avx512bw,avx512vl,avx512vbmi")]
    pub unsafe fn avx512<B: Body>(from: *const u8, to: *mut u8, count: usize, with: &Arguments) {
        // SAFETY: the conditions are the same.
        unsafe { B::run(from, to, count, with) }
    }

    #[target_feature(enable = "avx,f16c")]
    pub unsafe fn from_f16(from: *const u8, to: *mut u8, count: usize, with: &Arguments) {
        let whole = count / 8 * 8;
        // SAFETY: each vector is eight of the first `whole` items, and the rule takes the others.
        unsafe {
            for nth in (0..whole).step_by(8) {
                let halves = _mm_loadu_si128(from.add(2 * nth).cast());
                _mm256_storeu_ps(to.add(4 * nth).cast(), _mm256_cvtph_ps(halves));
            }
            FromF16::run(from.add(2 * whole), to.add(4 * whole), count - whole, with);
        }
    }

    #[target_feature(enable = "avx,f16c")]
    pub unsafe fn to_f16(from: *const u8, to: *mut u8, count: usize, with: &Arguments) {
        let whole = count / 8 * 8;
        // SAFETY: each vector is eight of the first `whole` items, and the rule takes the others.
        unsafe {
            for nth in (0..whole).step_by(8) {
                let floats = _mm256_loadu_ps(from.add(4 * nth).cast());
                let halves = _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(floats);
                _mm_storeu_si128(to.add(2 * nth).cast(), halves);
            }
            ToF16::run(from.add(4 * whole), to.add(2 * whole), count - whole, with);
        }
    }
}
