//! The types of items, and the NumPy types that h5py gives them.

use std::ops::Range;

use super::block::{Block, until_zero, width_for};
use super::dataspace::{MAX_RANK, bytes_of};
use super::global_heap::handle_bytes;
use crate::error::{Result, ensure, fault};
use crate::item_type::{ItemType, Scalar};
use crate::text::tuple;

const MAX_DEPTH: usize = 16;

#[derive(Clone)]
pub(super) struct Datatype {
    /// Never 0.
    pub(super) size: usize,
    pub(super) class: Class,
}

#[derive(Clone)]
pub(super) enum Class {
    /// A number, a truth value, a date or plain bytes.
    Scalar(Scalar),
    /// Integers whose values have names.
    Enumeration(Scalar, Vec<(String, i128)>),
    FixedText(Padding),
    /// A handle of a string in the global heap.
    Text,
    /// A handle of some items in the global heap.
    Sequence(Box<Datatype>),
    /// The address of an object header.
    Reference,
    /// The fields are sorted by offset, and do not overlap.
    Record(Vec<Field>),
    Array(Box<Datatype>, Vec<usize>),
    /// With what its items are called.
    Unsupported(String),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Padding {
    /// Anything may follow the first zero.
    Terminated,
    Zeros,
    Spaces,
}

#[derive(Clone)]
pub(super) struct Field {
    pub(super) name: String,
    pub(super) offset: usize,
    pub(super) datatype: Datatype,
}

impl Field {
    /// Its part of a record.
    pub(super) fn bytes(&self) -> Range<usize> {
        self.offset..self.offset + self.datatype.size
    }
}

pub(super) fn scalar(kind: char, size: usize, big_endian: bool) -> Scalar {
    Scalar { kind, size, big_endian: big_endian && size > 1, tick: None, small_number: None }
}

impl Padding {
    /// The text in an `item`.
    pub(super) fn trim(self, item: &[u8]) -> &[u8] {
        let pad = match self {
            Self::Terminated => return until_zero(item),
            Self::Zeros => 0,
            Self::Spaces => b' ',
        };
        &item[..item.iter().rposition(|&byte| byte != pad).map_or(0, |last| last + 1)]
    }
}

impl Datatype {
    pub(super) fn parse(mut body: Block) -> Result<Self> {
        Self::nested(&mut body, 0)
    }

    fn nested(body: &mut Block, depth: usize) -> Result<Self> {
        ensure!(depth <= MAX_DEPTH, Limit, "a type is nested deeper than the limit of {MAX_DEPTH}");
        let (first, bits, size) = (body.byte()?, body.count(3)?, body.count(4)?);
        let (class, version) = (first & 15, first >> 4);
        body.require(size > 0 && version > 0, "a type has no size or no version")?;
        let is_known = class <= 11 && version <= 5;
        ensure!(is_known, ItemType, "types of class {class}, version {version}, are not supported");
        let class = match class {
            0 => integer(body, if bits & 8 == 0 { 'u' } else { 'i' }, size, bits)?,
            1 => float(body, size, bits)?,
            2 => body.skip(2).map(|_| Class::Unsupported("items of the class time".into()))?,
            3 => Class::FixedText(match bits & 15 {
                0 => Padding::Terminated,
                2 => Padding::Spaces,
                _ => Padding::Zeros,
            }),
            4 => integer(body, 'u', size, bits)?,
            5 => opaque(until_zero(body.bytes(bits & 0xff)?), size),
            6 => record(body, (version, bits & 0xffff, size), depth)?,
            7 if bits & 15 == 0 && size == body.widths.address => Class::Reference,
            7 => Class::Unsupported("references".into()),
            8 => enumeration(body, (version, bits & 0xffff, size), depth)?,
            9 => {
                let item = Self::nested(body, depth + 1)?;
                body.require(size == handle_bytes(body.widths), "a type has the wrong size")?;
                if bits & 15 == 1 { Class::Text } else { Class::Sequence(item.into()) }
            }
            10 => {
                let rank = body.count(1)?;
                let shape = sizes(body.skip(if version < 3 { 3 } else { 0 })?, rank)?;
                body.skip(if version < 3 { 4 * rank } else { 0 })?;
                let array = Self::nested(body, depth + 1)?.repeated(shape);
                body.require(array.size == size, "a type has the wrong size")?;
                array.class
            }
            _ => match complex(&Self::nested(body, depth + 1)?, size).filter(|_| bits & 7 == 1) {
                Some(complex) => complex,
                None => Class::Unsupported("complex numbers of this form".into()),
            },
        };
        Ok(Self { size, class })
    }

    pub(super) fn repeated(self, shape: Vec<usize>) -> Self {
        Self { size: bytes_of(&shape, self.size), class: Class::Array(self.into(), shape) }
    }

    /// The items of an array type, and its axes. NumPy appends those to a dataset's own.
    pub(super) fn unwrapped(self) -> (Self, Vec<usize>) {
        let Class::Array(item, shape) = self.class else { return (self, Vec::new()) };
        let (item, inner) = item.unwrapped();
        (item, [shape, inner].concat())
    }

    pub(super) fn item_type(&self) -> Result<ItemType> {
        match self.class {
            Class::Scalar(scalar) | Class::Enumeration(scalar, _) => Ok(scalar.into()),
            Class::FixedText(_) => Ok(scalar('S', self.size, false).into()),
            _ => self.literal()?.parse(),
        }
    }

    /// As the header of a `.npy` file has it.
    fn literal(&self) -> Result<String> {
        let refuse = |items: &str| Err(fault!(ItemType, "{items} are not supported"));
        match &self.class {
            Class::Scalar(_) | Class::Enumeration(..) | Class::FixedText(_) => {
                Ok(self.item_type()?.literal().to_owned())
            }
            Class::Array(item, shape) => Ok(format!("({}, {})", item.literal()?, tuple(shape))),
            Class::Record(fields) => record_literal(fields, self.size),
            // Text has been widened by now.
            Class::Text | Class::Sequence(_) => refuse("sequences of any length"),
            Class::Reference => refuse("references"),
            Class::Unsupported(items) => refuse(items),
        }
    }

    /// Whether it has text that is not padded with zeros, as NumPy's is.
    pub(super) fn needs_cleaning(&self) -> bool {
        match &self.class {
            Class::FixedText(Padding::Terminated) => self.size > 1,
            Class::FixedText(Padding::Spaces) => true,
            Class::Record(fields) => fields.iter().any(|field| field.datatype.needs_cleaning()),
            Class::Array(item, _) => item.needs_cleaning(),
            _ => false,
        }
    }

    /// Pads the text in some `items` with zeros.
    pub(super) fn clean(&self, items: &mut [u8]) {
        for item in items.chunks_exact_mut(self.size) {
            match &self.class {
                Class::FixedText(padding) => {
                    let length = padding.trim(item).len();
                    item[length..].fill(0);
                }
                Class::Record(fields) => {
                    fields.iter().for_each(|field| field.datatype.clean(&mut item[field.bytes()]));
                }
                Class::Array(inner, _) => inner.clean(item),
                _ => return,
            }
        }
    }
}

fn sizes(body: &mut Block, rank: usize) -> Result<Vec<usize>> {
    let shape: Vec<_> = (0..rank).map(|_| body.count(4)).collect::<Result<_>>()?;
    let is_sound = (1..=MAX_RANK).contains(&rank) && !shape.contains(&0);
    body.require(is_sound, "a type has an impossible shape").map(|()| shape)
}

fn integer(body: &mut Block, kind: char, size: usize, bits: usize) -> Result<Class> {
    let (offset, precision) = (body.count(2)?, body.count(2)?);
    Ok(match matches!(size, 1 | 2 | 4 | 8) && (offset, precision) == (0, 8 * size) {
        true => Class::Scalar(scalar(kind, size, bits & 1 == 1)),
        false => Class::Unsupported(format!("integers of {precision} bits in {size} bytes")),
    })
}

fn float(body: &mut Block, size: usize, bits: usize) -> Result<Class> {
    let (offset, precision) = (body.count(2)?, body.count(2)?);
    let (exponent_at, exponent) = (body.count(1)?, body.count(1)?);
    let (mantissa_at, mantissa, bias) = (body.count(1)?, body.count(1)?, body.count(4)?);
    let (big_endian, is_vax, sign_at) = (bits & 1 == 1, bits & 0x40 != 0, bits >> 8 & 0xff);
    let has_implied_bit = bits >> 4 & 3 == 2;
    let is_usual = !is_vax
        && (offset, mantissa_at, exponent_at) == (0, 0, mantissa)
        && sign_at == mantissa + exponent
        && (2..16).contains(&exponent)
        && bias == (1 << (exponent - 1)) - 1;
    let number = scalar('f', size, big_endian);
    Ok(match (is_usual, has_implied_bit, size, exponent, mantissa) {
        (true, true, 2, 5, 10) | (true, true, 4, 8, 23) | (true, true, 8, 11, 52) => {
            Class::Scalar(number)
        }
        (true, true, 2, 8, 7) => {
            Class::Scalar(Scalar { kind: 'V', small_number: Some("bfloat16"), ..number })
        }
        // The long double of x86, which is what NumPy's float128 is there.
        (true, false, 16, 15, 64) if cfg!(target_arch = "x86_64") => Class::Scalar(number),
        _ if is_vax => Class::Unsupported("floats of a VAX".into()),
        _ => Class::Unsupported(format!("floats of {precision} bits in this layout")),
    })
}

/// h5py stores dates as plain bytes, with NumPy's code for a tag.
fn opaque(tag: &[u8], size: usize) -> Class {
    let code = tag.strip_prefix(b"NUMPY:").and_then(|code| str::from_utf8(code).ok());
    let tagged = code.and_then(|code| Scalar::parse(code).ok()).filter(|it| it.size == size);
    Class::Scalar(tagged.unwrap_or(scalar('V', size, false)))
}

/// A complex number of `size` bytes, if that is what two of `part` make.
fn complex(part: &Datatype, size: usize) -> Option<Class> {
    let Class::Scalar(part @ Scalar { kind: 'f', size: 4.., .. }) = part.class else { return None };
    (size == 2 * part.size).then_some(Class::Scalar(Scalar { kind: 'c', size, ..part }))
}

fn enumeration(
    body: &mut Block,
    (version, count, size): (u8, usize, usize),
    depth: usize,
) -> Result<Class> {
    let base = Datatype::nested(body, depth + 1)?;
    body.require(base.size == size, "a type has the wrong size")?;
    let name = |_| body.name(if version < 3 { 8 } else { 1 });
    let names: Vec<_> = (0..count).map(name).collect::<Result<_>>()?;
    let values = body.bytes(count.saturating_mul(size))?;
    Ok(match base.class {
        // That is how h5py stores truth values.
        Class::Scalar(_) if names == ["FALSE", "TRUE"] && values == [0, 1] => {
            Class::Scalar(scalar('b', 1, false))
        }
        Class::Scalar(integer) if "iu".contains(integer.kind) => {
            let numbers = values.chunks(size).map(|it| integer.integer(it));
            Class::Enumeration(integer, names.into_iter().zip(numbers).collect())
        }
        other => other,
    })
}

fn record(
    body: &mut Block,
    (version, count, size): (u8, usize, usize),
    depth: usize,
) -> Result<Class> {
    let field = |_| {
        let name = body.name(if version < 3 { 8 } else { 1 })?;
        let offset = body.count(if version < 3 { 4 } else { width_for(size as u64) })?;
        let mut shape = None;
        if version == 1 {
            let (rank, mut all) = (body.count(1)?, body.skip(11)?.take(16)?);
            shape = (rank > 0).then(|| sizes(&mut all, rank)).transpose()?;
        }
        let datatype =
            shape.into_iter().fold(Datatype::nested(body, depth + 1)?, Datatype::repeated);
        Ok(Field { name, offset, datatype })
    };
    let mut fields: Vec<_> = (0..count).map(field).collect::<Result<_>>()?;
    fields.sort_by_key(|field| field.offset);
    let end = fields.iter().try_fold(0, |end, field| {
        field.offset.checked_add(field.datatype.size).filter(|_| field.offset >= end)
    });
    body.require(end.is_some_and(|end| end <= size), "the fields of a record overlap")?;
    body.require(count > 0, "a record has no fields")?;
    // That is how h5py stores complex numbers.
    if let [real, imaginary] = &fields[..]
        && (&*real.name, &*imaginary.name) == ("r", "i")
        && let [Class::Scalar(one), Class::Scalar(other)] =
            [real, imaginary].map(|it| &it.datatype.class)
        && one == other
        && let Some(complex) = complex(&real.datatype, size)
    {
        return Ok(complex);
    }
    Ok(Class::Record(fields))
}

fn record_literal(fields: &[Field], size: usize) -> Result<String> {
    let gap = |bytes: usize| (bytes > 0).then(|| format!("('', '|V{bytes}')"));
    let escape = |letter: char| match letter {
        '\'' | '\\' => format!("\\{letter}"),
        ..' ' => format!("\\x{:02x}", u32::from(letter)),
        _ => letter.to_string(),
    };
    let (mut entries, mut end) = (Vec::new(), 0);
    for Field { name, offset, datatype } in fields {
        let name: String = name.chars().map(escape).collect();
        entries.extend(gap(offset - end));
        entries.push(match &datatype.class {
            Class::Array(item, shape) => {
                format!("('{name}', {}, {})", item.literal()?, tuple(shape))
            }
            _ => format!("('{name}', {})", datatype.literal()?),
        });
        end = offset + datatype.size;
    }
    entries.extend(gap(size - end));
    Ok(format!("[{}]", entries.join(", ")))
}
