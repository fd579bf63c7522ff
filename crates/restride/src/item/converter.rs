//! A conversion as a short list of loops, each of which feeds the next through a small buffer.

#![allow(unsafe_code)]

use std::mem::MaybeUninit;
use std::ops::Deref;
use std::sync::Arc;

use smallvec::SmallVec;

use super::loops::{Arguments, Factors};
use super::map::can_stream;
use super::route::{Role, Route, Step, working_type};
use super::{Astype, Care, Dtype, Factor, Number};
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

/// The loops that carry out one [`Astype`].
#[derive(Clone)]
pub(crate) struct Converter {
    /// There is at least one.
    steps: SmallVec<[Step; 4]>,
    care: Option<Arc<Care>>,
    /// The bytes of the working type, or 0 without factors.
    pub factor_size: usize,
    /// The values of the scale and of the bias, in the working type.
    pub factors: [Floats; 2],
}

/// Factors in the working type, which give their bytes.
#[derive(Clone)]
pub(crate) enum Floats {
    None,
    Narrow(Arc<Vec<f32>>),
    Wide(Arc<Vec<f64>>),
}

impl Floats {
    fn of(factor: &Option<Factor>, default: f64, work: Number) -> Self {
        let default = Factor::All(default);
        match (factor.as_ref().unwrap_or(&default), work) {
            (Factor::AlongF32 { values, .. }, Number::F32) => Self::Narrow(Arc::clone(values)),
            (factor, Number::F32) => {
                Self::Narrow(Arc::new(factor.values().map(|it| it as f32).collect()))
            }
            (factor, _) => Self::Wide(Arc::new(factor.values().collect())),
        }
    }
}

impl Deref for Floats {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Self::None => &[],
            Self::Narrow(values) => bytemuck::cast_slice(values),
            Self::Wide(values) => bytemuck::cast_slice(values),
        }
    }
}

impl Converter {
    /// The conversion has been checked against `from`, and `backend` is available.
    pub fn new(from: Dtype, astype: &Astype, backend: Backend) -> Self {
        let (source, result) = astype.numbers(from).expect("the conversion was checked");
        let (mut factor_size, mut factors) = (0, [Floats::None, Floats::None]);
        if astype.has_factors() {
            let work = working_type(source.part(), result.part());
            factor_size = work.size();
            // Multiplying by 1 and adding -0 change nothing, not even the sign of a zero.
            factors = [Floats::of(&astype.scale, 1.0, work), Floats::of(&astype.bias, -0.0, work)];
        }
        let steps = Route::steps(from, astype, (source, result), backend);
        Self { steps, care: astype.care.clone(), factor_size, factors }
    }

    /// The most items that one call of [`run`](Self::run) takes.
    #[inline]
    pub fn capacity(&self) -> usize {
        if self.steps.len() == 1 && self.care.is_none() { usize::MAX } else { CHUNK }
    }

    /// Whether [`stream`](Self::stream) suits it, given the sizes of its items.
    #[inline]
    pub fn can_stream(&self, from_size: usize, to_size: usize) -> bool {
        self.capacity() == usize::MAX
            && self.steps[0].parts == 1
            && to_size <= 4
            && can_stream(from_size, to_size)
    }

    /// [`run`](Self::run), with stores that go past the caches.
    ///
    /// # Safety
    ///
    /// As `run`. It [can stream](Self::can_stream), and the result is whole lines. A fence follows
    /// before anything else touches those.
    #[inline]
    pub unsafe fn stream(&self, from: *const u8, to: *mut u8, count: usize, factors: Factors) {
        let Step { run, bounds, .. } = self.steps[0];
        // SAFETY: the back end was available, and this is its only loop.
        unsafe { run(from, to, count, &Arguments { bounds, factors, streams: true }) }
    }

    /// The bytes of the scale and of the bias with these numbers.
    pub fn factors_at(&self, numbers: [usize; 2]) -> [[u8; 8]; 2] {
        let (mut both, size) = ([[0; 8]; 2], self.factor_size);
        for ((bytes, values), number) in both.iter_mut().zip(&self.factors).zip(numbers) {
            bytes[..size].copy_from_slice(&values[number * size..][..size]);
        }
        both
    }

    /// Converts `count` dense items, which need no alignment.
    ///
    /// # Safety
    ///
    /// `count` is within the [`capacity`](Self::capacity). `from` can be read and `to` written for
    /// that many items, and they are apart. `to` can be read too. If the conversion has factors, `factors` holds them.
    #[inline(always)]
    pub unsafe fn run(
        &self,
        mut from: *const u8,
        to: *mut u8,
        count: usize,
        factors: Factors,
        chunks: &mut Chunks,
    ) {
        let buffers = chunks.0.each_mut().map(|chunk| chunk.as_mut_ptr().cast::<u8>());
        // The factors are stored once, field by field. A wide copy of them would wait for any
        // streaming stores to reach memory.
        let arguments = &mut Arguments { bounds: [0; 2], factors, streams: false };
        if let Some(care) = &self.care {
            // SAFETY: the conditions are those of this function, and the buffers are chunks.
            return unsafe { self.run_with(care, (from, to), count, arguments, buffers) };
        }
        for (nth, step) in self.steps.iter().enumerate() {
            let to = if nth + 1 == self.steps.len() { to } else { buffers[nth % 2] };
            arguments.bounds = step.bounds;
            // SAFETY: the back end was available. Each loop reads the type that the one before
            // wrote, and the two buffers take turns, each with room for a chunk of any type.
            unsafe { (step.run)(from, to, count * step.parts, arguments) };
            from = to;
        }
    }

    /// # Safety
    ///
    /// As [`run`](Self::run). Each of the `buffers` has room for a chunk of any type.
    #[inline(never)]
    unsafe fn run_with(
        &self,
        care: &Care,
        (mut from, to): (*const u8, *mut u8),
        count: usize,
        arguments: &mut Arguments,
        mut buffers: [*mut u8; 2],
    ) {
        // A complex number has flags for each part.
        let flags = &mut [0; 2 * CHUNK][..count * self.steps[0].parts];
        let last = self.steps.iter().rposition(|step| step.role == Role::Converts);
        for (nth, step) in self.steps.iter().enumerate() {
            let (input, output) = match step.role {
                Role::Flags => (from, flags.as_mut_ptr()),
                Role::Patches => (flags.as_ptr(), from.cast_mut()),
                Role::Converts => {
                    buffers.swap(0, 1);
                    let to = if last == Some(nth) { to } else { buffers[0] };
                    (std::mem::replace(&mut from, to), to)
                }
            };
            arguments.bounds = step.bounds;
            // SAFETY: the back end was available. Each loop reads the type that the last conversion
            // wrote, and the two buffers take turns. Loops with flags have the parts of the first
            // loop. A patch follows a conversion, so it never writes to the source.
            unsafe { (step.run)(input, output, count * step.parts, arguments) };
        }
        care.report(flags);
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
