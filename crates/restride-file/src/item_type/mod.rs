//! What the items of a file are.

mod number;
mod scalar;
mod structure;

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use restride::{ByteOrder, Dtype};

use crate::error::{Error, Result, ensure, fault};
use crate::literal::Literal;
use crate::text::escape;
pub(crate) use scalar::{Scalar, TIME_UNITS};
use structure::Keep;
pub(crate) use structure::{Form, Structure};

/// The type of a file's items: any NumPy `dtype` but objects, bfloat16, or an 8-bit float.
///
/// It parses from a name (`uint16`), a code (`u2`, `>u2`, `<M8[25s]`, `V12`), or a list of fields
/// as a `.npy` header has it. With no `<` or `>`, the byte order is this machine's. A bare `u8`,
/// `i8` or `f16` counts bytes in NumPy and bits in Rust, and is refused.
///
/// It prints in a form that is safe for a terminal.
///
/// ```
/// use restride_file::ItemType;
///
/// let record: ItemType = "[('a', '|u1'), ('b', '<f8')]".parse()?;
/// assert_eq!(record.size(), 9);
/// assert_eq!(">uint16".parse::<ItemType>()?.literal(), "'>u2'");
/// assert_eq!("<u2".parse::<ItemType>()?.to_string(), "uint16");
/// assert!("u8".parse::<ItemType>().is_err());
/// # Ok::<(), restride_file::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ItemType {
    literal: String,
    size: usize,
    scalar: Option<Scalar>,
}

impl ItemType {
    /// The size of an item in bytes.
    ///
    /// ```
    /// assert_eq!("<U3".parse::<restride_file::ItemType>()?.size(), 12);
    /// # Ok::<(), restride_file::Error>(())
    /// ```
    pub fn size(&self) -> usize {
        self.size
    }

    /// The Python literal that stands for the type in a `.npy` header, exactly as it was read.
    /// It is not escaped.
    ///
    /// ```
    /// assert_eq!(">f4".parse::<restride_file::ItemType>()?.literal(), "'>f4'");
    /// # Ok::<(), restride_file::Error>(())
    /// ```
    pub fn literal(&self) -> &str {
        &self.literal
    }

    pub(crate) fn read(literal: &mut Literal<'_>) -> Result<Self> {
        let (structure, text) = literal.verbatim(|rest| Structure::parse(rest, Keep::Size, 0))?;
        let scalar = if let Form::Scalar(scalar) = structure.form { Some(scalar) } else { None };
        Ok(Self { literal: text.to_owned(), size: structure.size, scalar })
    }

    pub(crate) fn structure(&self) -> Result<Structure> {
        match self.scalar() {
            Some(scalar) => Structure::new(self.size, Form::Scalar(scalar)),
            None => Structure::parse(&mut Literal::new(&self.literal), Keep::Fields, 0),
        }
    }

    /// `None` for a record. NumPy gives plain bytes no order, so `<V2` can only be bfloat16.
    pub(crate) fn scalar(&self) -> Option<Scalar> {
        if self.literal == "'<V2'" { Scalar::parse("<bfloat16").ok() } else { self.scalar }
    }

    /// As [`scalar`](Self::scalar), if it is a number that can be converted.
    pub(crate) fn number(&self) -> Option<Scalar> {
        self.scalar().filter(|scalar| scalar.number().is_some())
    }

    /// The type as the core knows it.
    pub(crate) fn dtype(&self) -> Dtype {
        self.scalar().map_or(Dtype::opaque(self.size), Scalar::dtype)
    }

    pub(crate) fn of_dtype(dtype: Dtype) -> Result<Self> {
        let order = if dtype.byte_order() == ByteOrder::Big { '>' } else { '<' };
        match dtype.number() {
            Some(number) => format!("{order}{number}").parse(),
            None => format!("V{}", dtype.size()).parse(),
        }
    }

    /// The bytes of an item to reverse to make it one of `other`, if they differ in nothing else.
    pub(crate) fn swaps(&self, other: &Self) -> Option<Vec<Range<usize>>> {
        let mut words = Vec::new();
        if self != other {
            self.structure().ok()?.swaps(&other.structure().ok()?, 0, &mut words)?;
        }
        Some(words)
    }

    /// As it prints, unless it is a record whose fields would fill the screen.
    pub(crate) fn briefly(&self) -> String {
        match self.literal.len() {
            ..200 => self.to_string(),
            _ => format!("records of {} bytes", self.size),
        }
    }
}

impl From<Scalar> for ItemType {
    fn from(scalar: Scalar) -> Self {
        let big_endian = scalar.big_endian && scalar.word_size() > 1;
        let scalar = Scalar { big_endian, ..scalar };
        Self { literal: format!("'{}'", scalar.code()), size: scalar.size, scalar: Some(scalar) }
    }
}

impl FromStr for ItemType {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim().trim_matches(['\'', '"']);
        let meanings = match text {
            "u8" => Some("uint8 for one byte or uint64 for eight"),
            "i8" => Some("int8 for one byte or int64 for eight"),
            "f16" => Some("float16 for two bytes or float128 for sixteen"),
            _ => None,
        };
        if let Some(meanings) = meanings {
            return Err(fault!(ItemType, "`{text}` differs in Rust and NumPy: write {meanings}"));
        }
        ensure!(
            !matches!(text, "int" | "uint" | "float"),
            ItemType,
            "`{text}` differs in C and NumPy: write {text}32 or {text}64"
        );
        let text = match text.starts_with('[') {
            true => text.to_owned(),
            false if text.contains(',') && !text.contains('\'') => format!("'{text}'"),
            false => return Scalar::parse_as_typed(text).map(Self::from),
        };
        let mut literal = Literal::new(&text);
        let item_type = Self::read(&mut literal)?;
        literal.expect_end().map(|()| item_type)
    }
}

impl fmt::Display for ItemType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.scalar() {
            Some(scalar) => f.pad(scalar.name().unwrap_or(&scalar.code())),
            None => f.pad(&escape(&self.literal)),
        }
    }
}
