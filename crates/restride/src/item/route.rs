//! Choosing the loops of a conversion.

use smallvec::SmallVec;

use super::flags::{COLLIDES, Flag, GAP, IS_INFINITE, OUTSIDE, Patch, WAS_INFINITE};
use super::loops::{Body, Loop, Scaled, compile, f16_loops, scaled_to_f16};
use super::rules::{
    Bounds, Cast, Clamp, Complex, FromBf16, FromF8, Swap, ToBf16, ToF8, ToInteger, ToOddF32,
    ToOddF64, Truth,
};
use super::{Astype, ByteOrder, Care, Dtype, Number};
use crate::kernel::Backend;

#[derive(Clone, Copy)]
pub(super) struct Step {
    pub run: Loop,
    pub bounds: Bounds,
    /// How many of the loop's items make one of the array's: two for the parts of a complex number.
    pub parts: usize,
    pub role: Role,
}

/// What a loop reads and writes. Only a conversion with a [`Care`] has [flags](super::flags).
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Converts,
    Flags,
    Patches,
}

/// Evaluates `$work` with `$name` as the Rust type of the one of these numbers that `$number` is.
macro_rules! with_type {
    ($number:expr, integer $name:ident => $work:expr) => {
        with_type!($number, [I8 i8, I16 i16, I32 i32, I64 i64, U8 u8, U16 u16, U32 u32, U64 u64] $name => $work)
    };
    ($number:expr, word $name:ident => $work:expr) => {
        with_type!(word($number), [U8 u8, U16 u16, U32 u32, U64 u64] $name => $work)
    };
    ($number:expr, float $name:ident => $work:expr) => {
        with_type!($number, [F32 f32, F64 f64] $name => $work)
    };
    ($number:expr, [$($variant:ident $kind:ty),*] $name:ident => $work:expr) => {
        match $number {
            $(Number::$variant => {
                type $name = $kind;
                $work
            })*
            other => unreachable!("no loop of this kind takes {other}"),
        }
    };
}

/// The unsigned integer as wide as a real number.
fn word(number: Number) -> Number {
    match number.size() {
        1 => Number::U8,
        2 => Number::U16,
        4 => Number::U32,
        _ => Number::U64,
    }
}

/// The bit of a real number's sign.
fn sign(number: Number) -> u64 {
    1 << (8 * number.size() - 1)
}

/// The bits of a float's largest finite value. Next come those that an overflow gives: an infinity
/// if the type has one, and otherwise a NaN. Any further ones are NaNs.
fn largest(number: Number) -> Option<u64> {
    match number {
        Number::F8E4m3fn => Some(0x7e),
        Number::F8E5m2 => Some(0x7b),
        Number::F16 => Some(0x7bff),
        Number::Bf16 => Some(0x7f7f),
        Number::F32 => Some(f32::MAX.to_bits().into()),
        Number::F64 => Some(f64::MAX.to_bits()),
        _ => None,
    }
}

fn infinity(number: Number) -> Option<u64> {
    largest(number).filter(|_| number != Number::F8E4m3fn).map(|bits| bits + 1)
}

fn bits(item: &[u8], byte_order: ByteOrder) -> u64 {
    let append = |bits: u64, &byte: &u8| bits << 8 | u64::from(byte);
    match byte_order {
        ByteOrder::Big => item.iter().fold(0, append),
        ByteOrder::Little => item.iter().rev().fold(0, append),
    }
}

/// The type in which a scale and a bias are applied.
pub(super) fn working_type(from: Number, to: Number) -> Number {
    let is_wide = |number: Number| number.size() >= 4 && number != Number::F32;
    if is_wide(from) || is_wide(to) { Number::F64 } else { Number::F32 }
}

/// A list of loops in the making.
pub(super) struct Route {
    steps: SmallVec<[Step; 4]>,
    backend: Backend,
    parts: usize,
    flags_overflow: bool,
}

impl Route {
    /// The loops of `astype` on items of type `from`. At least one of them converts.
    pub fn steps(
        from: Dtype,
        astype: &Astype,
        (source, result): (Number, Number),
        backend: Backend,
    ) -> SmallVec<[Step; 4]> {
        let (care, parts) = (astype.care.as_deref(), if source.is_complex() { 2 } else { 1 });
        let flags_overflow = care.is_some_and(|care| care.on_overflow.is_some());
        let mut route = Self { steps: SmallVec::new(), backend, parts, flags_overflow };
        let (old, new) = (source.part(), result.part());
        route.swap_if_foreign(word(old), from.byte_order());
        care.iter().for_each(|care| route.look_at_source(care, (old, new), from.byte_order()));
        match astype.has_factors() {
            true => route.scale(old, working_type(old, new), new, astype.saturate),
            false => route.convert(old, new, astype.saturate),
        }
        let has_more = source.is_complex() != result.is_complex()
            || astype.dtype.byte_order() != ByteOrder::NATIVE;
        // A patch changes items in place, so even then they are first copied from the source.
        if route.steps.iter().all(|it| it.role != Role::Converts) && (care.is_some() || !has_more) {
            with_type!(new, word T => route.add::<Cast<T, T>>());
        }
        care.iter().for_each(|care| route.mend_result(care, new, astype.dtype.byte_order()));
        if result.is_complex() && !source.is_complex() {
            with_type!(word(new), [U32 u32, U64 u64] T => route.add::<Complex<T>>());
            route.parts = 2;
        }
        route.swap_if_foreign(word(new), astype.dtype.byte_order());
        route.steps
    }

    fn push(&mut self, run: Loop, bounds: Bounds) {
        self.steps.push(Step { run, bounds, parts: self.parts, role: Role::Converts });
    }

    /// Flags the items whose bits are from `first` to `last`, wrapping round.
    fn flag<const FLAG: u8, const IGNORES_SIGN: bool>(
        &mut self,
        of: Number,
        first: u64,
        last: u64,
    ) {
        let run = with_type!(of, word T => compile::<Flag<T, FLAG, IGNORES_SIGN>>(self.backend));
        let bounds = [first, last.wrapping_sub(first)];
        self.steps.push(Step { run, bounds, parts: self.parts, role: Role::Flags });
    }

    /// Flags the items that equal the one with these `bits`, as the two zeros of a float do.
    fn flag_equal<const FLAG: u8>(&mut self, of: Number, bits: u64) {
        match largest(of).is_some() && bits & !sign(of) == 0 {
            true => self.flag::<FLAG, true>(of, 0, 0),
            false => self.flag::<FLAG, false>(of, bits, bits),
        }
    }

    fn look_at_source(&mut self, care: &Care, (from, to): (Number, Number), byte_order: ByteOrder) {
        care.markers.iter().for_each(|item| self.flag_equal::<GAP>(from, bits(item, byte_order)));
        if let Some(last_number) = infinity(from).or(largest(from)) {
            self.flag::<GAP, true>(from, last_number + 1, sign(from) - 1);
        }
        // An infinity is lost in a type that has none.
        if let Some(bits) = infinity(to).and(infinity(from)).filter(|_| self.flags_overflow) {
            self.flag::<WAS_INFINITE, true>(from, bits, bits);
        }
    }

    fn mend_result(&mut self, care: &Care, to: Number, byte_order: ByteOrder) {
        if let Some(largest) = largest(to).filter(|_| self.flags_overflow) {
            self.flag::<IS_INFINITE, true>(to, largest + 1, largest + 1);
        }
        let Some(gap) = care.gap.as_ref().map(|item| bits(item, byte_order)) else { return };
        if care.on_collision.is_some() {
            self.flag_equal::<COLLIDES>(to, gap);
        }
        let run = with_type!(to, word T => compile::<Patch<T>>(self.backend));
        self.steps.push(Step { run, bounds: [gap, 0], parts: self.parts, role: Role::Patches });
    }

    /// Flags the floats that are outside the range of an integer even once they are truncated.
    fn flag_outside(&mut self, from: Number, (low, high): (i128, i128)) {
        let [above, below] = [high + 1, low - 1].map(|end| match from {
            // The nearest float to an end may lie just inside it.
            Number::F32 => u64::from((end as f32).to_bits()) + u64::from(end as f32 as i128 != end),
            _ => (end as f64).to_bits() + u64::from(end as f64 as i128 != end),
        });
        self.flag::<OUTSIDE, false>(from, above, sign(from) - 1);
        self.flag::<OUTSIDE, false>(from, below, u64::MAX);
    }

    /// Holds finite floats within the range of the narrower float `to`.
    fn clamp_float(&mut self, from: Number, to: Number) {
        let most = match to {
            Number::F16 => 65504.0,
            Number::Bf16 => f32::from_bits(0x7f7f_0000),
            _ => f32::MAX,
        };
        let run = with_type!(from, float T => compile::<Clamp<T>>(self.backend));
        self.push(run, [f64::from(most).to_bits(), 0]);
    }

    fn add<B: Body>(&mut self) {
        self.push(compile::<B>(self.backend), [0; 2]);
    }

    fn swap_if_foreign(&mut self, number: Number, byte_order: ByteOrder) {
        if byte_order != ByteOrder::NATIVE {
            with_type!(number, [U16 u16, U32 u32, U64 u64] T => self.add::<Swap<T>>());
        }
    }

    /// Between any two real types.
    fn convert(&mut self, from: Number, to: Number, saturate: bool) {
        use Number::{Bf16, Bool, F8E4m3fn, F8E5m2, F16, F32, F64, I64, U8, U64};
        let is_integer = from.integer_range().is_some();
        match (from, to) {
            _ if from == to => {}
            (Bool, _) => {
                self.push(compile::<Truth<u8>>(self.backend), [u64::MAX, 0]);
                self.convert(U8, to, false);
            }
            (_, Bool) => {
                let sign = if is_integer { 0 } else { sign(from) };
                let run = with_type!(from, word T => compile::<Truth<T>>(self.backend));
                self.push(run, [!sign, 0]);
            }
            (F8E4m3fn | F8E5m2 | F16 | Bf16, _) => {
                match from {
                    F8E4m3fn => self.add::<FromF8<3>>(),
                    F8E5m2 => self.add::<FromF8<2>>(),
                    F16 => self.push(f16_loops(self.backend).0, [0; 2]),
                    _ => self.add::<FromBf16>(),
                }
                self.convert(F32, to, saturate);
            }
            (F32, F16 | Bf16) | (F64, F32) if saturate => {
                self.clamp_float(from, to);
                self.convert(from, to, false);
            }
            (F32, F16) => self.push(f16_loops(self.backend).1, [0; 2]),
            (F32, Bf16) => self.add::<ToBf16>(),
            (F32, F8E4m3fn) => {
                self.push(compile::<ToF8<3>>(self.backend), [0x7f - u64::from(saturate); 2]);
            }
            (F32, F8E5m2) => {
                self.push(compile::<ToF8<2>>(self.backend), [0x7c - u64::from(saturate), 0x7c]);
            }
            (_, F8E4m3fn | F8E5m2 | F16 | Bf16) => {
                match from {
                    I64 => self.add::<ToOddF64<i64>>(),
                    U64 => self.add::<ToOddF64<u64>>(),
                    _ => self.convert(from, working_type(from, to), false),
                }
                if working_type(from, to) == F64 {
                    self.add::<ToOddF32>();
                }
                self.convert(F32, to, saturate);
            }
            (F32, F64) => self.add::<Cast<f32, f64>>(),
            (F64, F32) => self.add::<Cast<f64, f32>>(),
            (_, F32 | F64) => {
                with_type!(from, integer S => with_type!(to, float D => self.add::<Cast<S, D>>()))
            }
            (F32 | F64, _) => {
                if let Some(range) = to.integer_range().filter(|_| self.flags_overflow && !saturate)
                {
                    self.flag_outside(from, range);
                }
                with_type!(from, float S => with_type!(to, integer D => match saturate {
                    true => self.add::<ToInteger<S, D, true>>(),
                    false => self.add::<ToInteger<S, D, false>>(),
                }))
            }
            _ => self.convert_integer(from, to, saturate),
        }
    }

    fn convert_integer(&mut self, from: Number, to: Number, saturate: bool) {
        if let Some((source, result)) = from.integer_range().zip(to.integer_range())
            && (result.0 > source.0 || result.1 < source.1)
        {
            let bounds = [source.0.max(result.0) as u64, source.1.min(result.1) as u64];
            if saturate {
                self.push(with_type!(from, integer T => compile::<Clamp<T>>(self.backend)), bounds);
            } else if self.flags_overflow {
                self.flag::<OUTSIDE, false>(from, bounds[1] + 1, bounds[0].wrapping_sub(1));
            }
        }
        // Only a widening looks at the sign, and nothing depends on the result's.
        let from = if to.size() > from.size() { from } else { word(from) };
        match from {
            _ if from.size() == to.size() => {}
            Number::I8 => with_type!(to, word D => self.add::<Cast<i8, D>>()),
            Number::I16 => with_type!(to, word D => self.add::<Cast<i16, D>>()),
            Number::I32 => self.add::<Cast<i32, u64>>(),
            _ => with_type!(from, word S => with_type!(to, word D => self.add::<Cast<S, D>>())),
        }
    }

    /// Scales in the working type, on the way from one real type to another. The pairs that people
    /// use most take one loop.
    fn scale(&mut self, from: Number, work: Number, to: Number, saturate: bool) {
        use Number::{Bf16, F16, F32, I16, U8, U16};
        type Same<T> = Cast<T, T>;
        type Packing<T, const ROUNDS: bool> = Scaled<Same<f32>, ToInteger<f32, T, ROUNDS>>;
        let to_f16 = match (from, to) {
            _ if saturate => None,
            (U8, F16) => scaled_to_f16::<Cast<u8, f32>>(self.backend),
            (U16, F16) => scaled_to_f16::<Cast<u16, f32>>(self.backend),
            (I16, F16) => scaled_to_f16::<Cast<i16, f32>>(self.backend),
            _ => None,
        };
        if let Some(run) = to_f16 {
            return self.push(run, [0; 2]);
        }
        match (from, work, to, saturate) {
            (U8, F32, Bf16, false) => return self.add::<Scaled<Cast<u8, f32>, ToBf16>>(),
            (F32, F32, U8, true) => {
                return self.add::<Packing<u8, true>>();
            }
            (F32, F32, U8, false) if !self.flags_overflow => {
                return self.add::<Packing<u8, false>>();
            }
            (F32, F32, I16, true) => {
                return self.add::<Packing<i16, true>>();
            }
            (U8, F32, ..) => self.add::<Scaled<Cast<u8, f32>, Same<f32>>>(),
            (U16, F32, ..) => self.add::<Scaled<Cast<u16, f32>, Same<f32>>>(),
            (I16, F32, ..) => self.add::<Scaled<Cast<i16, f32>, Same<f32>>>(),
            _ => {
                self.convert(from, work, false);
                with_type!(work, float W => self.add::<Scaled<Same<W>, Same<W>>>());
            }
        }
        self.convert(work, to, saturate);
    }
}
