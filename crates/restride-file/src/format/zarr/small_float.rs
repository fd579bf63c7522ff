//! The values of the floats that take one byte, which their fill values are given as.

/// Which bit patterns are not finite.
#[derive(Clone, Copy, PartialEq)]
enum Special {
    /// The greatest exponent is for infinities and NaNs.
    Ieee,
    /// Only a pattern of all ones is NaN.
    AllOnes,
    /// Minus zero is NaN.
    MinusZero,
    None,
}

#[derive(Clone, Copy)]
pub(super) struct SmallFloat {
    exponent_bits: u32,
    fraction_bits: u32,
    bias: i32,
    special: Special,
}

impl SmallFloat {
    /// By its name in ml_dtypes.
    pub(super) fn named(name: &str) -> Option<Self> {
        let (exponent_bits, fraction_bits, bias, special) = match name {
            "float8_e3m4" => (3, 4, 3, Special::Ieee),
            "float8_e4m3" => (4, 3, 7, Special::Ieee),
            "float8_e4m3b11fnuz" => (4, 3, 11, Special::MinusZero),
            "float8_e4m3fn" => (4, 3, 7, Special::AllOnes),
            "float8_e4m3fnuz" => (4, 3, 8, Special::MinusZero),
            "float8_e5m2" => (5, 2, 15, Special::Ieee),
            "float8_e5m2fnuz" => (5, 2, 16, Special::MinusZero),
            "float8_e8m0fnu" => (8, 0, 127, Special::AllOnes),
            "float6_e2m3fn" => (2, 3, 1, Special::None),
            "float6_e3m2fn" => (3, 2, 3, Special::None),
            "float4_e2m1fn" => (2, 1, 1, Special::None),
            _ => return None,
        };
        Some(Self { exponent_bits, fraction_bits, bias, special })
    }

    fn sign_bit(self) -> u32 {
        1 << (self.exponent_bits + self.fraction_bits)
    }

    pub(super) fn real(self, byte: u8) -> f64 {
        let (bits, one) = (u32::from(byte), 1 << self.fraction_bits);
        let (magnitude, is_negative) = (bits % self.sign_bit(), bits & self.sign_bit() != 0);
        let (exponent, fraction) = (magnitude / one, magnitude % one);
        let is_top = exponent + 1 == 1 << self.exponent_bits;
        let scaled = |digits: u32, exponent: u32| {
            f64::from(digits) / f64::from(one) * 2_f64.powi(exponent as i32 - self.bias)
        };
        let size = match self.special {
            Special::Ieee if is_top && fraction == 0 => f64::INFINITY,
            Special::Ieee if is_top => return f64::NAN,
            Special::AllOnes if magnitude + 1 == self.sign_bit() => return f64::NAN,
            Special::MinusZero if bits == self.sign_bit() => return f64::NAN,
            // A type with no fraction has no zero either.
            _ if exponent == 0 && one > 1 => scaled(fraction, 1),
            _ => scaled(one + fraction, exponent),
        };
        if is_negative { -size } else { size }
    }

    /// The item nearest to `value`, unless that is beyond the type's range.
    pub(super) fn byte(self, value: f64) -> Option<u8> {
        if value.is_nan() {
            let bits = match self.special {
                // All of the exponent, and the top bit of the fraction.
                Special::Ieee => self.sign_bit() - (1 << (self.fraction_bits - 1)),
                Special::AllOnes => self.sign_bit() - 1,
                Special::MinusZero => self.sign_bit(),
                Special::None => return None,
            };
            return Some(bits as u8);
        }
        let all = || (0..=u8::MAX).filter(|&byte| u32::from(byte) < 2 * self.sign_bit());
        let finite = || all().filter(|&byte| self.real(byte).is_finite());
        let distance = |byte: u8| ((self.real(byte) - value).abs().to_bits(), byte % 2);
        all().find(|&byte| self.real(byte).to_bits() == value.to_bits()).or_else(|| {
            let is_in_range = finite().any(|byte| self.real(byte) >= value.abs());
            finite().min_by_key(|&byte| distance(byte)).filter(|_| is_in_range)
        })
    }
}
