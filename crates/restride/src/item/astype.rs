//! What a user asks of a conversion, and the checks on that.

use std::sync::Arc;

use super::{Care, Dtype, Number};
use crate::error::{Result, ensure, fault};
use crate::layout::resolve_axis;

const OPERATION: &str = "astype";

/// A scale or a bias.
///
/// ```
/// use restride::{Factor, View};
///
/// let gains = Factor::Along { axis: -1, values: vec![1.0, 0.5] };
/// let frames = View::new(&[2_i16, 2, 4, 4], [2, 2])?.lazy();
/// let levelled = frames.astype_with::<f32>(|astype| astype.scale(gains))?.to_array()?;
/// assert_eq!(levelled.as_slice(), [2.0, 1.0, 4.0, 2.0]);
/// # Ok::<(), restride::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Factor {
    /// One number for every item.
    All(f64),
    /// One number for each index of an axis.
    Along {
        /// The axis, where -1 is the last.
        axis: isize,
        /// As many numbers as the axis has indices.
        values: Vec<f64>,
    },
    /// As [`Along`](Self::Along), for a long list. Plans that compute in `f32` share it, and copy nothing.
    AlongF32 {
        /// The axis, where -1 is the last.
        axis: isize,
        /// As many numbers as the axis has indices.
        values: Arc<Vec<f32>>,
    },
}

impl From<f64> for Factor {
    fn from(value: f64) -> Self {
        Self::All(value)
    }
}

/// Factors are equal if they have the same bits, since 0 and -0 give different results.
impl PartialEq for Factor {
    fn eq(&self, other: &Self) -> bool {
        let bits = f64::to_bits;
        self.axis() == other.axis() && self.values().map(bits).eq(other.values().map(bits))
    }
}

impl Factor {
    /// The axis along which it varies, if it does.
    pub fn axis(&self) -> Option<isize> {
        let (Self::Along { axis, .. } | Self::AlongF32 { axis, .. }) = self else { return None };
        Some(*axis)
    }

    /// Its numbers.
    pub fn values(&self) -> impl Iterator<Item = f64> {
        let (wide, narrow): (&[f64], &[f32]) = match self {
            Self::All(value) => (std::slice::from_ref(value), &[]),
            Self::Along { values, .. } => (values, &[]),
            Self::AlongF32 { values, .. } => (&[], values),
        };
        wide.iter().copied().chain(narrow.iter().map(|&value| value.into()))
    }

    fn check(&self, name: &str, shape: &[usize]) -> Result<()> {
        let Some(axis) = self.axis() else { return Ok(()) };
        let axis = resolve_axis(axis, shape.len()).map_err(|error| error.during(OPERATION))?;
        let (size, given) = (shape[axis], self.values().size_hint().0);
        ensure!(
            size == given,
            OPERATION,
            Shape on axis,
            "axis {axis} has size {size}, so the {name} needs as many values, not {given}"
        );
        Ok(())
    }
}

/// A conversion of items to another type, with an optional scale and bias.
///
/// Every back end gives the same bits, apart from a NaN's payload. In short, integers wrap, floats
/// become integers by truncation and stop at the ends of the range, and a narrower float is rounded
/// once, to nearest even. The manual's page on types has the rules in full.
///
/// ```
/// use restride::{Astype, Chain, Number, Operation, Options};
///
/// let to_bytes = Astype::new(Number::U8).scale(255.0).saturate(true);
/// let chain = Chain::dense([3], Number::F32)?.then(Operation::Astype(to_bytes))?;
/// let mut bytes = [0_u8; 3];
/// chain.plan(Options::new())?.run_lists(&[&[-0.5_f32, 0.5, 1.5]], &mut [&mut bytes])?;
/// assert_eq!(bytes, [0, 128, 255]);
/// # Ok::<(), restride::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[must_use = "each choice returns a new conversion"]
pub struct Astype {
    /// The type of the result.
    pub dtype: Dtype,
    /// What each item is multiplied by.
    pub scale: Option<Factor>,
    /// What is added after that.
    pub bias: Option<Factor>,
    /// Whether a value beyond the range of the result becomes the nearest one in it.
    pub saturate: bool,
    pub(crate) care: Option<Arc<Care>>,
}

impl Astype {
    /// A conversion to `dtype`, as NumPy's `astype`.
    pub fn new(dtype: impl Into<Dtype>) -> Self {
        Self { dtype: dtype.into(), scale: None, bias: None, saturate: false, care: None }
    }

    /// Multiplies each item by `scale` on the way.
    pub fn scale(self, scale: impl Into<Factor>) -> Self {
        Self { scale: Some(scale.into()), ..self }
    }

    /// Adds `bias` to each item, after any scale.
    pub fn bias(self, bias: impl Into<Factor>) -> Self {
        Self { bias: Some(bias.into()), ..self }
    }

    /// Whether an integer result is rounded to nearest, ties to even, and clamped to its range. A
    /// finite number that is too large for a narrower float then gives the largest of those.
    ///
    /// ```
    /// let wide = restride::View::new(&[-1_i32, 300], [2])?.lazy();
    /// assert_eq!(wide.astype::<u8>()?.to_array()?.as_slice(), [255, 44]);
    /// let clamped = wide.astype_with::<u8>(|astype| astype.saturate(true))?;
    /// assert_eq!(clamped.to_array()?.as_slice(), [0, 255]);
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn saturate(self, saturate: bool) -> Self {
        Self { saturate, ..self }
    }

    pub(crate) fn with_care(self, care: Care) -> Self {
        Self { care: (care != Care::default()).then(|| care.into()), ..self }
    }

    pub(crate) fn has_factors(&self) -> bool {
        self.scale.is_some() || self.bias.is_some()
    }

    /// Whether this does anything to items of type `from`.
    pub(crate) fn changes(&self, from: Dtype) -> bool {
        from != self.dtype || self.has_factors() || self.care.is_some()
    }

    /// The two types of a conversion that [`changes`](Self::changes) something.
    pub(super) fn numbers(&self, from: Dtype) -> Result<(Number, Number)> {
        let to = self.dtype;
        from.number().zip(to.number()).ok_or_else(|| {
            fault!(OPERATION, Type, "cannot convert {from} to {to}: only numbers convert")
        })
    }

    pub(crate) fn check(&self, shape: &[usize], from: Dtype) -> Result<()> {
        if !self.changes(from) {
            return Ok(());
        }
        let (source, result) = self.numbers(from)?;
        ensure!(
            !source.is_complex() || result.is_complex(),
            OPERATION,
            Type,
            "cannot convert {source} to {result}: that would drop the imaginary part"
        );
        ensure!(
            !source.is_complex() || !self.has_factors(),
            OPERATION,
            Type,
            "a scale or a bias applies only to real numbers, not to {source}"
        );
        self.care.iter().try_for_each(|care| care.check(from, self.dtype))?;
        self.scale.iter().try_for_each(|scale| scale.check("scale", shape))?;
        self.bias.iter().try_for_each(|bias| bias.check("bias", shape))
    }
}
