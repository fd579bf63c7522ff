//! The value of one item.

use half::{bf16, f16};
use restride::internal::AstypeExt;
use restride::{Astype, Number};

use super::scalar::Scalar;

impl Scalar {
    /// The bits of an item of at most eight bytes, or of one part of a longer one.
    pub(crate) fn bits(self, bytes: &[u8]) -> u64 {
        let append = |value: u64, &byte: &u8| value << 8 | u64::from(byte);
        match self.big_endian {
            true => bytes.iter().fold(0, append),
            false => bytes.iter().rev().fold(0, append),
        }
    }

    /// An item of at most eight bytes as a whole number.
    pub(crate) fn integer(self, bytes: &[u8]) -> i128 {
        let (bits, unused) = (self.bits(bytes), 64 - 8 * bytes.len());
        if "imM".contains(self.kind) {
            (((bits << unused) as i64) >> unused).into()
        } else {
            bits.into()
        }
    }

    /// The item of at most eight bytes that has the low bits of `value`.
    pub(crate) fn item_of_bits(self, value: i128) -> Vec<u8> {
        let mut bytes = value.to_le_bytes()[..self.size].to_vec();
        if self.big_endian {
            bytes.reverse();
        }
        bytes
    }

    /// The item that is exactly `value`, if there is one.
    pub(crate) fn item_of_integer(self, value: i128) -> Option<Vec<u8>> {
        let item = self.item_of_bits(value);
        (self.integer(&item) == value && (self.kind != 'b' || value < 2)).then_some(item)
    }

    pub(crate) fn is_float(self) -> bool {
        self.kind == 'f' || self.small_number.is_some_and(|name| name.contains("float"))
    }

    /// In this machine's byte order.
    pub(crate) fn of_number(number: Number) -> Self {
        Self::parse(&number.to_string()).expect("each of the core's numbers has NumPy's name")
    }

    /// Whether it holds every value of `other` exactly.
    pub(crate) fn holds(self, other: Self) -> bool {
        let is_wider = self.size > other.size;
        match (self.kind, other.kind) {
            ('S', 'S') | ('U', 'U') => self.size >= other.size,
            _ if self.number().is_none() || other.number().is_none() => false,
            _ if self.number() == other.number() => true,
            ('i' | 'f', 'i' | 'u') | ('u', 'u') | ('c', 'c') | ('f', 'f' | 'V') | ('V', 'V') => {
                is_wider
            }
            _ => false,
        }
    }

    /// The item of a number that is least likely to be a value: a NaN, or an end of the range.
    pub(crate) fn spare_marker(self) -> Vec<u8> {
        match self.kind {
            'i' | 'm' | 'M' => self.item_of_bits(1 << (8 * self.size - 1)),
            'u' | 'b' => self.item_of_bits(-1),
            _ => self.item_of_real(f64::NAN).unwrap_or(vec![0; self.size]),
        }
    }

    /// The type of each half of a complex number.
    pub(crate) fn part(self) -> Self {
        Self { kind: 'f', size: self.size / 2, ..self }
    }

    /// An item as a float, if it is a real number that we can read.
    pub(crate) fn real(self, bytes: &[u8]) -> Option<f64> {
        Some(match (self.small_number, self.kind, self.size) {
            (Some("bfloat16"), ..) => bf16::from_bits(self.bits(bytes) as u16).into(),
            (Some("float8_e5m2"), ..) => f16::from_bits(u16::from(bytes[0]) << 8).into(),
            (Some("float8_e4m3fn"), ..) if bytes[0] & 0x7f == 0x7f => f64::NAN,
            // In float16's places, its exponent counts from 8 too low.
            (Some("float8_e4m3fn"), ..) => {
                let byte = u16::from(bytes[0]);
                f64::from(f16::from_bits((byte & 0x80) << 8 | (byte & 0x7f) << 7)) * 256.0
            }
            (_, 'b', _) => (bytes[0] != 0).into(),
            (_, 'i' | 'u', _) => self.integer(bytes) as f64,
            (_, 'f', 2) => f16::from_bits(self.bits(bytes) as u16).into(),
            (_, 'f', 4) => f32::from_bits(self.bits(bytes) as u32).into(),
            (_, 'f', 8) => f64::from_bits(self.bits(bytes)),
            _ => return None,
        })
    }

    /// The float nearest to `value`. Of a type that we cannot convert, only 0 is known.
    pub(crate) fn item_of_real(self, value: f64) -> Option<Vec<u8>> {
        if self.number().is_some() {
            let astype = Astype::new(self.dtype());
            return astype.apply_to_item(Number::F64.into(), &value.to_ne_bytes()).ok();
        }
        (value.to_bits() == 0).then(|| vec![0; self.size])
    }
}
