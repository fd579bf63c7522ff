//! The item types that have no fields, by NumPy's codes and names.

use restride::{ByteOrder, Dtype, Number};

use crate::error::{Result, ensure, fault};
use crate::text::quote;

/// NumPy's names, and the codes they stand for. The usual name of a code comes first.
const NAMES: [(&str, &str); 43] = [
    ("bool", "b1"),
    ("int8", "i1"),
    ("int16", "i2"),
    ("int32", "i4"),
    ("int64", "i8"),
    ("uint8", "u1"),
    ("uint16", "u2"),
    ("uint32", "u4"),
    ("uint64", "u8"),
    ("float16", "f2"),
    ("float32", "f4"),
    ("float64", "f8"),
    ("float128", "f16"),
    ("complex64", "c8"),
    ("complex128", "c16"),
    ("complex256", "c32"),
    ("byte", "i1"),
    ("ubyte", "u1"),
    ("short", "i2"),
    ("ushort", "u2"),
    ("half", "f2"),
    ("single", "f4"),
    ("double", "f8"),
    ("object", "O"),
    ("bool_", "b1"),
    ("intc", "i4"),
    ("uintc", "u4"),
    ("int", POINTER),
    ("int_", POINTER),
    ("intp", POINTER),
    ("long", LONG),
    ("uint", UNSIGNED_POINTER),
    ("uintp", UNSIGNED_POINTER),
    ("ulong", UNSIGNED_LONG),
    ("longlong", "i8"),
    ("ulonglong", "u8"),
    ("float", "f8"),
    ("float96", "f12"),
    ("longdouble", LONG_DOUBLE[0]),
    ("complex", "c16"),
    ("csingle", "c8"),
    ("cdouble", "c16"),
    ("clongdouble", LONG_DOUBLE[1]),
];

/// C's types have the sizes that NumPy gives them on this machine.
const POINTER: &str = if usize::BITS == 64 { "i8" } else { "i4" };
const UNSIGNED_POINTER: &str = if usize::BITS == 64 { "u8" } else { "u4" };
const LONG: &str = if std::ffi::c_long::BITS == 64 { "i8" } else { "i4" };
const UNSIGNED_LONG: &str = if std::ffi::c_long::BITS == 64 { "u8" } else { "u4" };
const LONG_DOUBLE: [&str; 2] = if cfg!(all(unix, target_arch = "x86")) {
    ["f12", "c24"]
} else if usize::BITS == 32
    || cfg!(any(windows, all(target_vendor = "apple", target_arch = "aarch64")))
{
    ["f8", "c16"]
} else {
    ["f16", "c32"]
};

/// The numbers of machine learning, by their names in ml_dtypes. NumPy has no codes for them.
/// The first takes two bytes, and the others one.
const SMALL_NUMBERS: [&str; 16] = [
    "bfloat16",
    "float8_e3m4",
    "float8_e4m3",
    "float8_e4m3b11fnuz",
    "float8_e4m3fn",
    "float8_e4m3fnuz",
    "float8_e5m2",
    "float8_e5m2fnuz",
    "float8_e8m0fnu",
    "float6_e2m3fn",
    "float6_e3m2fn",
    "float4_e2m1fn",
    "int2",
    "int4",
    "uint2",
    "uint4",
];

/// Those of Rust's names that mean nothing else in NumPy.
const RUST_NAMES: [(&str, &str); 8] = [
    ("i16", "i2"),
    ("i32", "i4"),
    ("i64", "i8"),
    ("u16", "u2"),
    ("u32", "u4"),
    ("u64", "u8"),
    ("f32", "f4"),
    ("f64", "f8"),
];

/// Those of safetensors' names that are neither NumPy's nor Rust's in capitals.
const SAFETENSORS_NAMES: [(&str, &str); 6] = [
    ("BF16", "bfloat16"),
    ("F8_E4M3", "float8_e4m3fn"),
    ("F8_E4M3FNUZ", "float8_e4m3fnuz"),
    ("F8_E5M2", "float8_e5m2"),
    ("F8_E5M2FNUZ", "float8_e5m2fnuz"),
    ("F8_E8M0", "float8_e8m0fnu"),
];

/// NumPy's single letters.
const LETTERS: [(&str, &str); 28] = [
    ("l", LONG),
    ("n", POINTER),
    ("p", POINTER),
    ("L", UNSIGNED_LONG),
    ("N", UNSIGNED_POINTER),
    ("P", UNSIGNED_POINTER),
    ("g", LONG_DOUBLE[0]),
    ("G", LONG_DOUBLE[1]),
    ("c", "S1"),
    ("S", "S0"),
    ("U", "U0"),
    ("V", "V0"),
    ("m", "m8"),
    ("M", "M8"),
    ("?", "b1"),
    ("b", "i1"),
    ("B", "u1"),
    ("h", "i2"),
    ("H", "u2"),
    ("i", "i4"),
    ("I", "u4"),
    ("q", "i8"),
    ("Q", "u8"),
    ("e", "f2"),
    ("f", "f4"),
    ("d", "f8"),
    ("F", "c8"),
    ("D", "c16"),
];

const BYTE_ORDERS: [char; 4] = ['<', '>', '=', '|'];

pub(crate) const TIME_UNITS: [&str; 13] =
    ["Y", "M", "W", "D", "h", "m", "s", "ms", "us", "ns", "ps", "fs", "as"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Scalar {
    /// NumPy's letter, one of `biufcmMSUV`.
    pub(crate) kind: char,
    pub(crate) size: usize,
    pub(crate) big_endian: bool,
    /// What a date or a duration counts, such as 25 of `s`.
    pub(crate) tick: Option<(u32, &'static str)>,
    /// The name of a number that NumPy takes for plain bytes, of kind `V`.
    pub(crate) small_number: Option<&'static str>,
}

impl Scalar {
    /// As [`parse`](Self::parse), but a name may be Rust's, in any letter case, or follow a byte
    /// order.
    pub(crate) fn parse_as_typed(text: &str) -> Result<Self> {
        let name = text.strip_prefix(BYTE_ORDERS).unwrap_or(text);
        let order = &text[..text.len() - name.len()];
        let modules = ["np.", "numpy.", "ml_dtypes.", "torch."];
        let name = modules.iter().find_map(|module| name.strip_prefix(module)).unwrap_or(name);
        let lower = match SAFETENSORS_NAMES.iter().find(|known| known.0.eq_ignore_ascii_case(name))
        {
            Some((_, ours)) => (*ours).to_owned(),
            None => name.to_ascii_lowercase(),
        };
        if SMALL_NUMBERS.contains(&&*lower) {
            return Self::parse(&format!("{order}{lower}"));
        }
        // NumPy has no such codes in capitals, so they can only count bits.
        if let Some(code) = [("F16", "f2"), ("I8", "i1")].iter().find(|known| known.0 == name) {
            return Self::parse(&format!("{order}{}", code.1));
        }
        // Capitals would turn `u16` into NumPy's string of 16 characters.
        let known = NAMES.iter().find(|known| known.0.eq_ignore_ascii_case(name));
        let short = if name.starts_with('U') { name } else { &lower };
        match known.or(RUST_NAMES.iter().find(|known| known.0 == short)) {
            Some((_, code)) => Self::parse(&format!("{order}{code}")),
            None => Self::parse(text),
        }
    }

    /// Reads a code such as `>u2`, or a name such as `uint16`. A header keeps this text, so it must
    /// be one that NumPy reads.
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let unordered = text.strip_prefix(BYTE_ORDERS).unwrap_or(text);
        let big_endian =
            text.starts_with('>') || (cfg!(target_endian = "big") && !text.starts_with('<'));
        // `f1` is what NumPy writes for this one.
        let name = if unordered == "f1" { "float8_e5m2" } else { unordered };
        if let Some(place) = SMALL_NUMBERS.iter().position(|&known| known == name) {
            let (size, small_number) = (if place == 0 { 2 } else { 1 }, Some(SMALL_NUMBERS[place]));
            let big_endian = big_endian && size > 1;
            return Ok(Self { kind: 'V', size, big_endian, tick: None, small_number });
        }
        let named = NAMES.iter().find(|(name, _)| *name == text);
        let known = named.or(LETTERS.iter().find(|(letter, _)| *letter == unordered));
        let code = known.map_or(unordered, |(_, code)| code);
        ensure!(
            !code.starts_with('O'),
            ItemType,
            "the item type {} holds Python objects, which are stored as a pickle and not as an array",
            quote(text)
        );
        let code = code.replace("datetime64", "M8").replace("timedelta64", "m8");
        Self::from_code(&code, big_endian).ok_or_else(|| {
            fault!(
                ItemType,
                "the item type {} is unknown: use a name such as uint16 or float32, a code such \
                 as >u2, or V and a number of bytes",
                quote(text)
            )
        })
    }

    fn from_code(code: &str, big_endian: bool) -> Option<Self> {
        let (code, tick) = match code.split_once('[') {
            Some((code @ ("M8" | "m8"), tick)) => {
                (code, Some(parse_tick(tick.strip_suffix(']')?)?))
            }
            _ => (code, None),
        };
        let (kind, count) = code.split_at_checked(1)?;
        let count: usize = count.parse().ok().filter(|_| !count.starts_with('+'))?;
        let kind = if kind == "a" { "S" } else { kind };
        let size = match (kind, count) {
            ("b", 1)
            | ("i" | "u", 1 | 2 | 4 | 8)
            | ("f", 2 | 4 | 8 | 12 | 16)
            | ("c", 8 | 16 | 24 | 32)
            | ("m" | "M", 8)
            | ("S" | "V", _) => count,
            ("U", _) => count.checked_mul(4)?,
            _ => return None,
        };
        Some(Self { kind: kind.chars().next()?, size, big_endian, tick, small_number: None })
    }

    /// The size of the parts that a change of byte order reverses, which is 1 if it has none.
    pub(crate) fn word_size(self) -> usize {
        match self.kind {
            'S' | 'V' if self.small_number.is_none() => 1,
            'U' => 4,
            'c' => self.size / 2,
            _ => self.size,
        }
    }

    /// The core's name for it, if it is a number that can be converted.
    pub(crate) fn number(self) -> Option<Number> {
        let name = Self { big_endian: false, ..self }.name()?;
        Number::ALL.iter().copied().find(|number| number.to_string() == name)
    }

    pub(crate) fn dtype(self) -> Dtype {
        let order = if self.big_endian { ByteOrder::Big } else { ByteOrder::Little };
        self.number().map_or(Dtype::opaque(self.size), |number| Dtype::new(number, order))
    }

    /// The code as NumPy writes it in a header.
    pub(crate) fn code(self) -> String {
        let order = match (self.word_size() > 1 || self.small_number.is_some(), self.big_endian) {
            (false, _) => '|',
            (true, false) => '<',
            (true, true) => '>',
        };
        let count = if self.kind == 'U' { self.size / 4 } else { self.size };
        let tick = match self.tick {
            None => String::new(),
            Some((1, unit)) => format!("[{unit}]"),
            Some((count, unit)) => format!("[{count}{unit}]"),
        };
        format!("{order}{}{count}{tick}", self.kind)
    }

    /// Its code, unless that would lose its name.
    pub(crate) fn text(self) -> String {
        let order = if self.big_endian { '>' } else { '<' };
        self.small_number.map_or_else(|| self.code(), |name| format!("{order}{name}"))
    }

    /// NumPy's name, for a number that is not big-endian.
    pub(crate) fn name(self) -> Option<&'static str> {
        let code = self.code();
        let code = code.strip_prefix(['<', '|'])?;
        let named = NAMES.iter().find(|(_, named)| *named == code);
        self.small_number.or(named.map(|(name, _)| *name))
    }
}

fn parse_tick(text: &str) -> Option<(u32, &'static str)> {
    let (count, unit) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    let count = if count.is_empty() { 1 } else { count.parse().ok()? };
    Some((count, TIME_UNITS.into_iter().find(|&known| known == unit)?))
}
