//! The types of items, as values.

use std::fmt;

use bytemuck::NoUninit;

/// A type of number that items can be converted to and from. It prints as NumPy's name for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Number {
    /// One byte, which is true unless it is 0.
    Bool,
    /// `i8`.
    I8,
    /// `i16`.
    I16,
    /// `i32`.
    I32,
    /// `i64`.
    I64,
    /// `u8`.
    U8,
    /// `u16`.
    U16,
    /// `u32`.
    U32,
    /// `u64`.
    U64,
    /// A float of one byte, with 4 bits of exponent and 3 of fraction. It reaches 448, and has no
    /// infinity.
    F8E4m3fn,
    /// A float of one byte, with 5 bits of exponent and 2 of fraction: the upper half of an `f16`.
    F8E5m2,
    /// IEEE 754's binary16.
    F16,
    /// bfloat16, the upper half of an `f32`.
    Bf16,
    /// `f32`.
    F32,
    /// `f64`.
    F64,
    /// Two `f32`, the real part first.
    Complex64,
    /// Two `f64`, the real part first.
    Complex128,
}

impl Number {
    /// Every type.
    pub const ALL: &[Self] = {
        use Number::*;
        &[
            Bool, I8, I16, I32, I64, U8, U16, U32, U64, F8E4m3fn, F8E5m2, F16, Bf16, F32, F64,
            Complex64, Complex128,
        ]
    };

    /// The bytes of one item.
    pub const fn size(self) -> usize {
        match self {
            Self::Bool | Self::I8 | Self::U8 | Self::F8E4m3fn | Self::F8E5m2 => 1,
            Self::I16 | Self::U16 | Self::F16 | Self::Bf16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 | Self::Complex64 => 8,
            Self::Complex128 => 16,
        }
    }

    /// The lowest and highest value, if this is an integer type.
    pub(super) fn integer_range(self) -> Option<(i128, i128)> {
        let values = 1_i128 << (8 * self.size().min(8));
        match self {
            Self::I8 | Self::I16 | Self::I32 | Self::I64 => Some((-values / 2, values / 2 - 1)),
            Self::U8 | Self::U16 | Self::U32 | Self::U64 => Some((0, values - 1)),
            _ => None,
        }
    }

    /// The type of each part of a complex number. Any other number is its own only part.
    pub(super) fn part(self) -> Self {
        match self {
            Self::Complex64 => Self::F32,
            Self::Complex128 => Self::F64,
            real => real,
        }
    }

    pub(super) fn is_complex(self) -> bool {
        self.part() != self
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Bool => "bool",
            Self::I8 => "int8",
            Self::I16 => "int16",
            Self::I32 => "int32",
            Self::I64 => "int64",
            Self::U8 => "uint8",
            Self::U16 => "uint16",
            Self::U32 => "uint32",
            Self::U64 => "uint64",
            Self::F8E4m3fn => "float8_e4m3fn",
            Self::F8E5m2 => "float8_e5m2",
            Self::F16 => "float16",
            Self::Bf16 => "bfloat16",
            Self::F32 => "float32",
            Self::F64 => "float64",
            Self::Complex64 => "complex64",
            Self::Complex128 => "complex128",
        })
    }
}

/// The order of the bytes within a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ByteOrder {
    /// The least significant byte comes first.
    Little,
    /// The most significant byte comes first.
    Big,
}

impl ByteOrder {
    /// This CPU's order.
    pub const NATIVE: Self = if cfg!(target_endian = "big") { Self::Big } else { Self::Little };
}

/// The type of an array's items: a [`Number`] in some byte order, or *opaque* bytes, such as a
/// record or a string, which can be moved but not converted.
///
/// ```
/// use restride::{ByteOrder, Dtype, Number};
///
/// assert_eq!(Dtype::from(Number::F32).to_string(), "float32");
/// assert_eq!(Dtype::new(Number::I16, ByteOrder::Big).size(), 2);
/// assert_eq!(Dtype::opaque(9).number(), None);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dtype {
    size: usize,
    number: Option<Number>,
    /// It is native wherever it makes no difference, so that equal types compare equal.
    byte_order: ByteOrder,
}

impl Dtype {
    /// Numbers in this byte order. Those of one byte have the native order, whichever is given.
    pub const fn new(number: Number, byte_order: ByteOrder) -> Self {
        let size = number.size();
        let byte_order = if size == 1 { ByteOrder::NATIVE } else { byte_order };
        Self { size, number: Some(number), byte_order }
    }

    /// Items of `size` bytes that are no number.
    pub const fn opaque(size: usize) -> Self {
        Self { size, number: None, byte_order: ByteOrder::NATIVE }
    }

    /// The bytes of one item.
    pub const fn size(self) -> usize {
        self.size
    }

    /// The type of number, unless the items are opaque.
    pub const fn number(self) -> Option<Number> {
        self.number
    }

    /// The byte order. Opaque items have the native one.
    pub const fn byte_order(self) -> ByteOrder {
        self.byte_order
    }
}

impl From<Number> for Dtype {
    fn from(number: Number) -> Self {
        Self::new(number, ByteOrder::NATIVE)
    }
}

impl fmt::Display for Dtype {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.number, self.byte_order) {
            (None, _) => write!(f, "opaque items of {} bytes", self.size),
            (Some(number), order) if order.eq(&ByteOrder::NATIVE) => number.fmt(f),
            (Some(number), ByteOrder::Big) => write!(f, "big-endian {number}"),
            (Some(number), ByteOrder::Little) => write!(f, "little-endian {number}"),
        }
    }
}

/// A Rust type that is a [`Number`].
///
/// These are `bool`, the integers of 8 to 64 bits, `f32` and `f64`, and `[f32; 2]` and `[f64; 2]`
/// for complex numbers. The Cargo feature `half` adds that crate's `f16` and `bf16`.
pub trait Numeric: NoUninit + sealed::Sealed {
    /// The type as a value.
    const NUMBER: Number;
}

mod sealed {
    /// A conversion writes its result as `NUMBER` says, so no other crate may choose that.
    pub trait Sealed {}
}

macro_rules! numeric {
    ($($kind:ty => $number:ident),*) => {$(
        impl sealed::Sealed for $kind {}

        impl Numeric for $kind {
            const NUMBER: Number = Number::$number;
        }
    )*};
}

numeric!(bool => Bool, f32 => F32, f64 => F64, [f32; 2] => Complex64, [f64; 2] => Complex128);
numeric!(i8 => I8, i16 => I16, i32 => I32, i64 => I64, u8 => U8, u16 => U16, u32 => U32, u64 => U64);
#[cfg(feature = "half")]
numeric!(half::f16 => F16, half::bf16 => Bf16);
