//! The header of NumPy's `.npy` format, versions 1 to 3.
//!
//! It is the magic, two bytes of version, a length, and a Python dictionary of that length.

use restride::{Layout, Order};

use crate::description::Description;
use crate::error::{Error, ErrorKind, Result, ensure, fault};
use crate::format_name::Format;
use crate::hint::Setting;
use crate::item_type::ItemType;
use crate::literal::Literal;
use crate::text::{quote, tuple};

pub(crate) const MAGIC: &[u8] = b"\x93NUMPY";
/// Room for some hundred thousand fields.
pub(crate) const MAX_HEADER_BYTES: usize = 4 << 20;
const ALIGNMENT: usize = 64;
/// NumPy leaves room for the slowest axis to grow to this many digits.
const GROWTH_DIGITS: usize = 21;

/// Reads a header through `read`, which returns the next so many bytes, or all that are left.
pub(crate) fn read_header(mut read: impl FnMut(usize) -> Result<Vec<u8>>) -> Result<Description> {
    let mut offset = 0;
    let mut next = |count: usize| {
        let bytes = read(count)?;
        let (needed, found) = (offset + count, offset + bytes.len());
        ensure!(
            found == needed,
            Format,
            "the header needs {needed} bytes, but there are {found}: the file is truncated"
        );
        offset = needed;
        Ok(bytes)
    };
    let start = next(MAGIC.len() + 2)?;
    let (major, minor) = (start[MAGIC.len()], start[MAGIC.len() + 1]);
    ensure!(
        matches!((major, minor), (1..=3, 0)),
        Format,
        "version {major}.{minor} of the .npy format is unknown: 1.0, 2.0 and 3.0 can be read"
    );
    let length = next(length_bytes(major))?;
    let length = length.iter().rev().fold(0, |length, &byte| length << 8 | usize::from(byte));
    check_header_length(length)?;
    let text = match (major, next(length)?) {
        (3, bytes) => String::from_utf8(bytes)
            .map_err(|error| fault!(Format, "the header is not UTF-8: {error}"))?,
        (_, latin1) => latin1.into_iter().map(char::from).collect(),
    };
    parse_dictionary(&text, offset as u64).map_err(|error| match error.kind() {
        ErrorKind::Format => fault!(Format, "the header is damaged: {error}"),
        _ => error,
    })
}

fn length_bytes(major_version: u8) -> usize {
    if major_version == 1 { 2 } else { 4 }
}

fn check_header_length(length: usize) -> Result<()> {
    const MAX: usize = MAX_HEADER_BYTES;
    ensure!(length <= MAX, Limit, "a header of {length} bytes is longer than the limit of {MAX}");
    Ok(())
}

fn parse_dictionary(text: &str, offset: u64) -> Result<Description> {
    let (mut item_type, mut is_fortran, mut shape) = (None, None, None);
    let mut literal = Literal::new(text);
    literal.expect("{")?;
    literal.entries("}", |literal| {
        let key = literal.string()?;
        literal.expect(":")?;
        match key {
            "descr" => item_type = Some(ItemType::read(literal)?),
            "fortran_order" => is_fortran = Some(literal.boolean()?),
            "shape" => shape = Some(literal.shape()?),
            _ => return Err(fault!(Format, "the key {} is unknown", quote(key))),
        }
        Ok(())
    })?;
    literal.expect_end()?;
    let missing = |key: &str| -> Error { fault!(Format, "the key `{key}` is missing") };
    let item_type = item_type.ok_or_else(|| missing("descr"))?;
    let is_fortran = is_fortran.ok_or_else(|| missing("fortran_order"))?;
    let order = if is_fortran { Order::Fortran } else { Order::C };
    Description::new(Format::Npy, item_type, &shape.ok_or_else(|| missing("shape"))?, order, offset)
}

/// Refuses items that would come back as plain bytes, since no header can name their type.
pub(crate) fn check_item_type(item_type: &ItemType) -> Result<()> {
    let name = |it: &ItemType| it.scalar().and_then(|scalar| scalar.small_number);
    if name(&ItemType::read(&mut Literal::new(item_type.literal()))?) == name(item_type) {
        return Ok(());
    }
    Err(fault!(ItemType, ".npy and .npz have no name for {item_type}, so its type would be lost")
        .hint_with(Setting::To, "safetensors", "keeps it, as does zarr")
        .hint_with(Setting::To, "raw", "writes the bytes alone"))
}

/// The header that `numpy.save` would write: the oldest version that can hold it.
pub(crate) fn header(item_type: &ItemType, shape: &[usize], order: Order) -> Result<Vec<u8>> {
    let (is_fortran, slowest) = match Layout::dense(shape, order)?.is_contiguous(Order::C) {
        true => ("False", shape.first()),
        false => ("True", shape.last()),
    };
    let room = slowest.map_or(0, |size| GROWTH_DIGITS - size.to_string().len());
    let (descr, shape) = (item_type.literal(), tuple(shape));
    let text = format!(
        "{{'descr': {descr}, 'fortran_order': {is_fortran}, 'shape': {shape}, }}{:room$}",
        ""
    );
    let latin1: Option<Vec<u8>> = text.chars().map(|letter| letter.try_into().ok()).collect();
    let padded = |major: u8, length: usize| {
        length + 1 + ALIGNMENT - (MAGIC.len() + 2 + length_bytes(major) + length + 1) % ALIGNMENT
    };
    let (major, mut text) = match latin1 {
        Some(text) if padded(1, text.len()) <= u16::MAX.into() => (1, text),
        Some(text) => (2, text),
        None => (3, text.into_bytes()),
    };
    let length = padded(major, text.len());
    check_header_length(length)?;
    text.resize(length - 1, b' ');
    Ok([MAGIC, &[major, 0], &length.to_le_bytes()[..length_bytes(major)], &text, b"\n"].concat())
}
