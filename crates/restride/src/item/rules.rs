//! The simple conversions of one item, from which all others are composed.
//!
//! They choose between values instead of branching, so that the compiler can make vector loops.

#![allow(unsafe_code)]

use std::marker::PhantomData;

/// The two numbers that a rule may take beside its item, as bits.
pub(super) type Bounds = [u64; 2];

/// A function from one item to another. Any bits are a valid item of either type.
pub(super) trait Rule {
    type From: Copy;
    type To: Copy;

    fn apply(item: Self::From, bounds: Bounds) -> Self::To;
}

/// Rust's `as`: integers wrap, and a float result is rounded to nearest even.
pub(super) struct Cast<S, D>(PhantomData<(S, D)>);
/// From a float to an integer: truncated or rounded, then clamped, with NaN giving 0.
pub(super) struct ToInteger<S, D, const ROUNDS: bool>(PhantomData<(S, D)>);
/// Clamps an integer to the bounds. A finite float's size is held to the first, which is an `f64`.
pub(super) struct Clamp<T>(PhantomData<T>);
/// Whether any bit of the first bound is set. For a float that mask leaves out the sign.
pub(super) struct Truth<T>(PhantomData<T>);
/// Reverses the bytes.
pub(super) struct Swap<T>(PhantomData<T>);
/// From a real number to a complex one.
pub(super) struct Complex<T>(PhantomData<T>);
pub(super) struct FromF16;
pub(super) struct ToF16;
pub(super) struct FromBf16;
pub(super) struct ToBf16;
/// From the float of one byte that has this many bits of fraction.
pub(super) struct FromF8<const FRACTION: u32>;
/// To that float. The bounds are the codes for a finite number that is too large, and for infinity.
pub(super) struct ToF8<const FRACTION: u32>;
/// From `f64` to `f32`, truncated, with the last bit set if anything was lost. Rounding that again
/// to a much shorter float gives what rounding once would have.
pub(super) struct ToOddF32;
/// The same for a 64-bit integer: it keeps no more bits than an `f64` holds.
pub(super) struct ToOddF64<T>(PhantomData<T>);

macro_rules! rule {
    ($rule:ty, |$item:ident: $from:ty $(, $bounds:ident)?| -> $to:ty $body:block) => {
        impl Rule for $rule {
            type From = $from;
            type To = $to;

            #[inline(always)]
            fn apply($item: $from, _bounds: Bounds) -> $to {
                $(let $bounds = _bounds;)?
                $body
            }
        }
    };
}

macro_rules! casts {
    ($($from:ty),* => $to:tt) => { $(casts!(@each $from => $to);)* };
    (@each $from:ty => [$($to:ty),*]) => {
        $(rule!(Cast<$from, $to>, |item: $from| -> $to { item as $to });)*
    };
}

casts!(i8, i16, i32, i64, u8, u16, u32, u64 => [u8, u16, u32, u64, f32, f64]);
casts!(f32, f64 => [f32, f64]);

/// Clamps a float to the range of an integer whose ends it holds exactly. NaN gives 0.
macro_rules! within_short {
    ($item:ident: $float:ty, $integer:ty) => {{
        let (low, high) = (<$integer>::MIN as $float, <$integer>::MAX as $float);
        // Raising NaN to a `low` of 0 is enough on x86. On Arm that becomes an instruction which
        // keeps a signalling NaN.
        let must_test = low < 0.0 || !cfg!(target_arch = "x86_64");
        let item = if must_test && $item.is_nan() { 0.0 } else { $item };
        let raised = if item > low { item } else { low };
        if raised < high { raised } else { high }
    }};
}

macro_rules! to_integer {
    ($float:ty => $integer:ty) => {
        rule!(ToInteger<$float, $integer, true>, |item: $float, bounds| -> $integer {
            if size_of::<$integer>() <= 2 {
                // The last bit of this sum is worth 1, so adding rounds, and leaves the result there.
                let sum = within_short!(item: $float, $integer) + 1.5 / <$float>::EPSILON;
                return sum.to_bits() as $integer;
            }
            ToInteger::<$float, $integer, false>::apply(item.round_ties_even(), bounds)
        });
        // Rust's `as` gives the same, but does not become a vector loop.
        rule!(ToInteger<$float, $integer, false>, |item: $float| -> $integer {
            let (low, high) = (<$integer>::MIN as $float, <$integer>::MAX as $float);
            if size_of::<$integer>() <= 2 {
                let clamped = within_short!(item: $float, $integer);
                // SAFETY: `clamped` is from `low` to `high`, which are within 17 bits.
                return unsafe { clamped.to_int_unchecked::<i32>() } as $integer;
            }
            let inside = if (item > low) & (item < high) { item } else { 0.0 };
            // SAFETY: `inside` lies strictly between the type's ends, or the power of two to which
            // the upper one was rounded.
            let truncated = unsafe { inside.to_int_unchecked::<$integer>() };
            let raised = if item <= low { <$integer>::MIN } else { truncated };
            if item >= high { <$integer>::MAX } else { raised }
        });
    };
}

macro_rules! integers {
    ($($integer:ty),*) => {$(
        to_integer!(f32 => $integer);
        to_integer!(f64 => $integer);
        rule!(Clamp<$integer>, |item: $integer, bounds| -> $integer {
            item.max(bounds[0] as $integer).min(bounds[1] as $integer)
        });
    )*};
}

integers!(i8, i16, i32, i64, u8, u16, u32, u64);

macro_rules! floats {
    ($($float:ty),*) => {$(
        rule!(Clamp<$float>, |item: $float, bounds| -> $float {
            let most = f64::from_bits(bounds[0]) as $float;
            if (item.abs() > most) & (item.abs() <= <$float>::MAX) { most.copysign(item) } else { item }
        });
    )*};
}

floats!(f32, f64);

macro_rules! words {
    ($($word:ty),*) => {$(
        rule!(Truth<$word>, |item: $word, bounds| -> u8 { u8::from(item & bounds[0] as $word != 0) });
        rule!(Swap<$word>, |item: $word| -> $word { item.swap_bytes() });
        rule!(Complex<$word>, |item: $word| -> [$word; 2] { [item, 0] });
    )*};
}

words!(u8, u16, u32, u64);

const F32_INFINITY: u32 = 0x7f80_0000;
/// The difference between the biases of the two exponents, in an `f32`'s place for it.
const F16_REBIAS: u32 = (127 - 15) << 23;
/// The smallest normal `f16`, as an `f32`.
const F16_MIN_NORMAL: u32 = F16_REBIAS + (1 << 23);

rule!(FromF16, |item: u16| -> f32 {
    let (sign, shifted) = (u32::from(item & 0x8000) << 16, u32::from(item & 0x7fff) << 13);
    // A subnormal is given an implicit leading 1, which is then subtracted again.
    let subnormal = f32::from_bits(shifted + F16_MIN_NORMAL) - f32::from_bits(F16_MIN_NORMAL);
    let finite = if shifted < 0x400 << 13 { subnormal.to_bits() } else { shifted + F16_REBIAS };
    f32::from_bits(sign | if shifted >= 0x7c00 << 13 { shifted | F32_INFINITY } else { finite })
});

rule!(ToF16, |item: f32| -> u16 {
    let (sign, bits) = (item.to_bits() >> 16 & 0x8000, item.abs().to_bits());
    // The last bit of 0.5 is worth the smallest subnormal `f16`, so adding it does the rounding.
    let subnormal = (item.abs() + 0.5).to_bits().wrapping_sub(0.5_f32.to_bits());
    let normal = (bits + 0xfff + (bits >> 13 & 1)).wrapping_sub(F16_REBIAS) >> 13;
    let number = if bits < F16_MIN_NORMAL { subnormal } else { normal.min(0x7c00) };
    (sign | if bits > F32_INFINITY { 0x7e00 } else { number }) as u16
});

rule!(FromBf16, |item: u16| -> f32 { f32::from_bits(u32::from(item) << 16) });

rule!(ToBf16, |item: f32| -> u16 {
    let bits = item.to_bits();
    let rounded = bits.wrapping_add(0x7fff + (bits >> 16 & 1));
    ((if item.is_nan() { bits | 0x0040_0000 } else { rounded }) >> 16) as u16
});

/// `$top` is the least code that is no finite number, and `$nan` the code that any NaN gets.
macro_rules! float8 {
    ($fraction:literal, bias $bias:literal, top $top:literal, nan $nan:literal) => {
        const _: () = {
            const DROPPED: u32 = 23 - $fraction;
            const REBIAS: u32 = (127 - $bias) << 23;
            const MIN_NORMAL: u32 = REBIAS + (1 << 23);
            /// Its last bit is worth the smallest subnormal, so adding it does the rounding.
            const ROUNDER: u32 = MIN_NORMAL + (DROPPED << 23);

            rule!(FromF8<$fraction>, |item: u8| -> f32 {
                let (sign, code) = (u32::from(item & 0x80) << 24, i32::from(item & 0x7f));
                let subnormal =
                    code as f32 * (f32::from_bits(MIN_NORMAL) / (1 << $fraction) as f32);
                let normal = ((code as u32) << DROPPED) + REBIAS;
                let finite = if code < 1 << $fraction { subnormal.to_bits() } else { normal };
                let is_infinite = ($top != $nan) & (code == $top);
                let special = if is_infinite { F32_INFINITY } else { F32_INFINITY | 1 << 22 };
                f32::from_bits(sign | if code < $top { finite } else { special })
            });

            rule!(ToF8<$fraction>, |item: f32, bounds| -> u8 {
                let (sign, bits) = (item.to_bits() >> 24 & 0x80, item.abs().to_bits());
                let subnormal =
                    (item.abs() + f32::from_bits(ROUNDER)).to_bits().wrapping_sub(ROUNDER);
                let rounded = bits + ((1 << (DROPPED - 1)) - 1) + (bits >> DROPPED & 1);
                let normal = (rounded.wrapping_sub(REBIAS) >> DROPPED).min(bounds[0] as u32);
                let finite = if bits < MIN_NORMAL { subnormal } else { normal };
                let number = if bits == F32_INFINITY { bounds[1] as u32 } else { finite };
                (sign | if bits > F32_INFINITY { $nan } else { number }) as u8
            });
        };
    };
}

float8!(3, bias 7, top 0x7f, nan 0x7f);
float8!(2, bias 15, top 0x7c, nan 0x7e);

rule!(ToOddF32, |item: f64| -> f32 {
    let nearest = item as f32;
    let (kept, exact) = (f64::from(nearest).abs(), item.abs());
    let truncated = nearest.to_bits() - u32::from(kept > exact);
    f32::from_bits(truncated | u32::from(kept != exact))
});

macro_rules! to_odd_f64 {
    ($($integer:ty),*) => {$(
        rule!(ToOddF64<$integer>, |item: $integer| -> f64 {
            let shortened = (item | ((item & 0x7ff) + 0x7ff)) & !0x7ff;
            (if item.abs_diff(0) >> 53 == 0 { item } else { shortened }) as f64
        });
    )*};
}

to_odd_f64!(i64, u64);
