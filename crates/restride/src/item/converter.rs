//! A conversion as a short list of loops, each of which feeds the next through a small buffer.

#![allow(unsafe_code)]

use std::mem::MaybeUninit;

use smallvec::SmallVec;

use super::loops::{Arguments, Body, Factors, Loop, Scaled, compile, f16_loops, scaled_to_f16};
use super::rules::{
    Bounds, Cast, Clamp, Complex, FromBf16, Swap, ToBf16, ToInteger, ToOddF32, ToOddF64, Truth,
};
use super::{Astype, ByteOrder, Dtype, Factor, Number};
use crate::error::{Result, ensure};
use crate::kernel::Backend;

/// The most items that pass through the buffers at a time. They then stay in the first-level cache.
pub(crate) const CHUNK: usize = 512;

/// Room for a chunk of any type of number.
#[repr(C, align(64))]
pub(crate) struct Chunks([MaybeUninit<[u8; CHUNK * Number::Complex128.size()]>; 2]);

impl Chunks {
    pub fn new() -> Self {
        Self([MaybeUninit::uninit(); 2])
    }
}

#[derive(Clone, Copy)]
struct Step {
    run: Loop,
    bounds: Bounds,
    /// How many of the loop's items make one of the array's: two for the parts of a complex number.
    parts: usize,
}

/// The loops that carry out one [`Astype`].
#[derive(Clone)]
pub(crate) struct Converter {
    /// There is at least one.
    steps: SmallVec<[Step; 4]>,
    /// The bytes of the working type, or 0 without factors.
    pub factor_size: usize,
    /// The values of the scale and of the bias, in the working type.
    pub factors: [SmallVec<[u8; 32]>; 2],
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

/// The type in which a scale and a bias are applied.
fn working_type(from: Number, to: Number) -> Number {
    let is_wide = |number: Number| number.size() >= 4 && number != Number::F32;
    if is_wide(from) || is_wide(to) { Number::F64 } else { Number::F32 }
}

/// A list of loops in the making.
struct Route {
    steps: SmallVec<[Step; 4]>,
    backend: Backend,
    parts: usize,
}

impl Route {
    fn push(&mut self, run: Loop, bounds: Bounds) {
        self.steps.push(Step { run, bounds, parts: self.parts });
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
        use Number::{Bf16, Bool, F16, F32, F64, I64, U8, U64};
        let is_integer = from.integer_range().is_some();
        match (from, to) {
            _ if from == to => {}
            (Bool, _) => {
                self.push(compile::<Truth<u8>>(self.backend), [u64::MAX, 0]);
                self.convert(U8, to, false);
            }
            (_, Bool) => {
                let sign = if is_integer { 0 } else { 1 << (8 * from.size() - 1) };
                let run = with_type!(from, word T => compile::<Truth<T>>(self.backend));
                self.push(run, [!sign, 0]);
            }
            (F16 | Bf16, _) => {
                match from {
                    F16 => self.push(f16_loops(self.backend).0, [0; 2]),
                    _ => self.add::<FromBf16>(),
                }
                self.convert(F32, to, saturate);
            }
            (F32, F16) => self.push(f16_loops(self.backend).1, [0; 2]),
            (F32, Bf16) => self.add::<ToBf16>(),
            (_, F16 | Bf16) => {
                match from {
                    I64 => self.add::<ToOddF64<i64>>(),
                    U64 => self.add::<ToOddF64<u64>>(),
                    _ => self.convert(from, working_type(from, to), false),
                }
                if working_type(from, to) == F64 {
                    self.add::<ToOddF32>();
                }
                self.convert(F32, to, false);
            }
            (F32, F64) => self.add::<Cast<f32, f64>>(),
            (F64, F32) => self.add::<Cast<f64, f32>>(),
            (_, F32 | F64) => {
                with_type!(from, integer S => with_type!(to, float D => self.add::<Cast<S, D>>()))
            }
            (F32 | F64, _) => {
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
            && saturate
            && (result.0 > source.0 || result.1 < source.1)
        {
            let bounds = [source.0.max(result.0) as u64, source.1.min(result.1) as u64];
            self.push(with_type!(from, integer T => compile::<Clamp<T>>(self.backend)), bounds);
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
            (U8, F16) => scaled_to_f16::<Cast<u8, f32>>(self.backend),
            (U16, F16) => scaled_to_f16::<Cast<u16, f32>>(self.backend),
            (I16, F16) => scaled_to_f16::<Cast<i16, f32>>(self.backend),
            _ => None,
        };
        if let Some(run) = to_f16 {
            return self.push(run, [0; 2]);
        }
        match (from, work, to, saturate) {
            (U8, F32, Bf16, _) => return self.add::<Scaled<Cast<u8, f32>, ToBf16>>(),
            (F32, F32, U8, true) => {
                return self.add::<Packing<u8, true>>();
            }
            (F32, F32, U8, false) => {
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

impl Converter {
    /// The conversion has been checked against `from`, and `backend` is available.
    pub fn new(from: Dtype, astype: &Astype, backend: Backend) -> Self {
        let (source, result) = astype.numbers(from).expect("the conversion was checked");
        let parts = if source.is_complex() { 2 } else { 1 };
        let mut route = Route { steps: SmallVec::new(), backend, parts };
        let (number, mut factor_size, mut factors) = (source.part(), 0, Default::default());
        route.swap_if_foreign(word(number), from.byte_order());
        if astype.has_factors() {
            let work = working_type(number, result.part());
            route.scale(number, work, result.part(), astype.saturate);
            factor_size = work.size();
            // Multiplying by 1 and adding -0 change nothing, not even the sign of a zero.
            factors = [
                in_working_type(&astype.scale, 1.0, work),
                in_working_type(&astype.bias, -0.0, work),
            ];
        } else {
            route.convert(number, result.part(), astype.saturate);
        }
        if result.is_complex() && !source.is_complex() {
            with_type!(word(result.part()), [U32 u32, U64 u64] T => route.add::<Complex<T>>());
            route.parts = 2;
        }
        route.swap_if_foreign(word(result.part()), astype.dtype.byte_order());
        if route.steps.is_empty() {
            route.parts = source.size();
            route.add::<Cast<u8, u8>>();
        }
        Self { steps: route.steps, factor_size, factors }
    }

    /// The most items that one call of [`run`](Self::run) takes.
    pub fn capacity(&self) -> usize {
        if self.steps.len() == 1 { usize::MAX } else { CHUNK }
    }

    /// Converts `count` dense items, which need no alignment.
    ///
    /// # Safety
    ///
    /// `count` is within the [`capacity`](Self::capacity). `from` can be read and `to` written for
    /// that many items, and they are apart. If the conversion has factors, `factors` holds them.
    #[inline]
    pub unsafe fn run(
        &self,
        mut from: *const u8,
        to: *mut u8,
        count: usize,
        factors: Factors,
        chunks: &mut Chunks,
    ) {
        let buffers = chunks.0.each_mut().map(|chunk| chunk.as_mut_ptr().cast::<u8>());
        for (nth, step) in self.steps.iter().enumerate() {
            let to = if nth + 1 == self.steps.len() { to } else { buffers[nth % 2] };
            let arguments = Arguments { bounds: step.bounds, factors };
            // SAFETY: the back end was available. Each loop reads the type that the one before
            // wrote, and the two buffers take turns, each with room for a chunk of any type.
            unsafe { (step.run)(from, to, count * step.parts, &arguments) };
            from = to;
        }
    }
}

impl Astype {
    /// Converts one item of type `from`.
    pub(crate) fn apply_to_item(&self, from: Dtype, item: &[u8]) -> Result<Vec<u8>> {
        self.check(&[], from)?;
        let (size, given) = (from.size(), item.len());
        ensure!(
            given == size,
            "astype",
            Argument,
            "an item of {from} has {size} bytes, not {given}"
        );
        if !self.changes(from) {
            return Ok(item.to_vec());
        }
        let converter = Converter::new(from, self, Backend::Portable);
        let [scale, bias] = converter.factors.each_ref().map(|values| values.as_ptr());
        let (factors, chunks) = (Factors { scale, bias, vary: false }, &mut Chunks::new());
        let mut result = vec![0; self.dtype.size()];
        // SAFETY: each buffer holds one item. A factor of an array with no axes has one value.
        unsafe { converter.run(item.as_ptr(), result.as_mut_ptr(), 1, factors, chunks) };
        Ok(result)
    }
}

fn in_working_type(factor: &Option<Factor>, default: f64, work: Number) -> SmallVec<[u8; 32]> {
    let mut bytes = SmallVec::new();
    for &value in factor.as_ref().map_or(&[default][..], Factor::values) {
        match work {
            Number::F32 => bytes.extend_from_slice(&(value as f32).to_ne_bytes()),
            _ => bytes.extend_from_slice(&value.to_ne_bytes()),
        }
    }
    bytes
}
