//! The array in a file, with its header as attributes.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use restride::{Astype, Number, Operation, Order};

use super::affine::{Forms, Matrix, forms};
use super::fields::{AXES, Field, PLAIN, TYPES, VERSIONS, Version, is_in_numpy};
use crate::description::Description;
use crate::error::{Result, ensure, fault};
use crate::format::array::{Array, Data};
use crate::format::packed::Packed;
use crate::format::room::Room;
use crate::format_name::Format;
use crate::hint::Setting;
use crate::item_type::{ItemType, Scalar};
use crate::json;

/// Enough for either version, and for the four bytes that say whether extensions follow.
pub(in crate::format) const HEADER_BYTES: usize = 544;

/// The version and the byte order of a file that starts with the length of a header.
fn version(first: &[u8]) -> Option<(&'static Version, char)> {
    let length = *first.first_chunk()?;
    let orders = [(u32::from_le_bytes(length), '<'), (u32::from_be_bytes(length), '>')];
    orders.into_iter().find_map(|(length, order)| {
        VERSIONS
            .iter()
            .find(|version| version.length == length as usize)
            .map(|found| (found, order))
    })
}

pub(in crate::format) fn may_start(first: &[u8]) -> bool {
    version(first).is_some()
}

fn item_type(datatype: i64, order: char) -> Result<ItemType> {
    let found = TYPES.iter().find(|it| it.0 == datatype);
    let (_, code) =
        found.ok_or_else(|| fault!(ItemType, "the NIfTI datatype {datatype} is not supported"))?;
    ensure!(
        is_in_numpy(datatype),
        ItemType,
        "the NIfTI datatype {datatype} has IEEE floats of 128 bits, for which NumPy has no type on \
         this machine: read it as raw data"
    );
    if code.starts_with('[') { code.parse() } else { format!("{order}{code}").parse() }
}

/// The array in a file that starts with `header`, unless it is not NIfTI.
/// Only a `target` that can keep them needs the extensions, and one of NIfTI keeps the slope.
pub(in crate::format) fn open(
    header: &[u8],
    file: Packed,
    (is_unscaled, target): (bool, Option<Format>),
    room: Room,
) -> Result<Option<Array>> {
    let Some((version, order)) = version(header) else { return Ok(None) };
    let (at, [single, pair]) = version.magic;
    let magic = header.get(at..).unwrap_or(&[]);
    ensure!(
        !magic.starts_with(pair),
        Format,
        "a NIfTI pair of .hdr and .img is not supported: read the .img as raw data, in Fortran order"
    );
    if !magic.starts_with(single) {
        return Ok(None);
    }
    ensure!(header.len() >= version.length, Format, "the NIfTI header is truncated");
    let field = |(at, code): Field, place: usize| -> Result<f64> {
        let scalar = Scalar::parse(&format!("{order}{code}"))?;
        Ok(scalar.real(&header[at + place * scalar.size..][..scalar.size]).unwrap_or(f64::NAN))
    };
    let rank = field(version.sizes, 0)?;
    ensure!((1.0..=7.0).contains(&rank), Format, "the NIfTI header has {rank} axes, not 1 to 7");
    let sizes = (1..=rank as usize).map(|axis| field(version.sizes, axis));
    let mut sizes = sizes.collect::<Result<Vec<_>>>()?;
    let forms = forms(version, &sizes, field)?;
    // FreeSurfer has two ways to store a vector that is too long for a size of 16 bits.
    match (version.long_size, &mut sizes[..]) {
        (Some(long_size), [length @ -1.0, 1.0, 1.0, ..]) => {
            *length = field(long_size, 0)?;
            ensure!(*length != 0.0, Format, "the NIfTI header has a size of -1, and none in glmin");
        }
        (Some(_), [length @ 27307.0, 1.0, rows @ 6.0, ..]) => (*length, *rows) = (163_842.0, 1.0),
        _ => {}
    }
    let size = |&size: &f64| {
        ensure!(size.is_sign_positive(), Format, "the NIfTI header has a size of {size}");
        Ok(size as usize)
    };
    let shape = sizes.iter().map(size).collect::<Result<Vec<_>>>()?;
    let stored = item_type(field((version.datatype, "i2"), 0)? as i64, order)?;
    // Four bytes after the header say whether extensions follow. Some files leave the offset 0.
    let offset = (field(version.offset, 0)? as u64).max(version.length as u64 + 4);
    let describe = |items| Description::new(Format::Nifti, items, &shape, Order::Fortran, offset);
    let description = file.holding(describe(stored.clone())?)?;
    let mut entries = entries((header, version), (&forms, shape.len()), field)?;
    let has_extensions = header.get(version.length).is_some_and(|&it| it != 0);
    if has_extensions && matches!(target, Some(Format::Nifti | Format::Zarr)) {
        let start = version.length + 4;
        room.check_metadata(offset as usize - start, "its extensions")?;
        let mut bytes = vec![0; offset as usize - start];
        file.read(start as u64, &mut bytes)?;
        entries.push(("extensions", extensions(&bytes, order)));
    }
    let data = file.plain().map(|region| Data::Flat(region.at(offset)));
    let mut array = Array::new(description, data.unwrap_or(Data::Packed(file)));
    array.notes.dimension_names =
        Some(AXES[..shape.len()].iter().map(|&it| Some(it.to_owned())).collect());

    let (slope, intercept) = (field(version.slope, 0)?, field(version.slope, 1)?);
    let intercept = if intercept.is_finite() { intercept } else { 0.0 };
    let is_scaled = slope.is_finite() && slope != 0.0 && (slope, intercept) != (1.0, 0.0);
    // Colours are never scaled.
    let scalar = stored.scalar().filter(|_| is_scaled);
    let entries = Vec::from_iter(entries.iter().map(|(key, value)| format!(r#""{key}": {value}"#)));
    let mut attributes =
        format!(r#"{{"affine": {}, "nifti": {{{}}}"#, rows(&forms.affine), entries.join(", "));
    if scalar.is_some() && target == Some(Format::Nifti) {
        attributes += &format!(r#", "scale_factor": {slope:?}, "add_offset": {intercept:?}"#);
    } else if let Some(scalar) = scalar.filter(|_| !is_unscaled) {
        if scalar.kind == 'c' || scalar.number().is_none() {
            return Err(fault!(ItemType, "{stored} cannot be scaled")
                .hint(Setting::Unscaled, "reads the stored values"));
        }
        let mut scaled = describe("float64".parse()?)?;
        scaled.stored_bytes = array.description.stored_bytes();
        scaled.codecs.push(format!("{stored} with slope {slope} and intercept {intercept}"));
        scaled.codecs.append(&mut array.description.codecs);
        array.description = scaled;
        let astype = Astype::new(Number::F64).scale(slope).bias(intercept);
        array.scaling = Some((stored, Operation::Astype(astype)));
    }
    array.notes.attributes = Some(attributes + "}");
    Ok(Some(array))
}

fn list(items: impl IntoIterator<Item = String>) -> String {
    format!("[{}]", Vec::from_iter(items).join(", "))
}

/// JSON has no number that is not finite.
fn number(value: f64) -> String {
    if value.is_finite() { format!("{value:?}") } else { "null".to_owned() }
}

fn rows(matrix: &Matrix) -> String {
    list(matrix.iter().chain(&[[0.0, 0.0, 0.0, 1.0]]).map(|row| list(row.map(number))))
}

/// The entries of the attribute `nifti`, but for the extensions. A field of zeros is left out.
fn entries(
    (header, version): (&[u8], &Version),
    (forms, rank): (&Forms, usize),
    field: impl Fn(Field, usize) -> Result<f64>,
) -> Result<Vec<(&'static str, String)>> {
    let steps = (4..=rank).map(|place| field(version.spacing, place).map(number));
    let mut entries = vec![
        ("version", (version.place + 1).to_string()),
        ("axes", list(AXES[..rank.max(3)].iter().map(|it| json::string(it)))),
        ("qform_code", forms.codes[0].to_string()),
        ("sform_code", forms.codes[1].to_string()),
        ("pixdim", list(steps.collect::<Result<Vec<_>>>()?)),
    ];
    entries.extend(forms.qform.as_ref().map(|it| ("qform", rows(it))));
    for (key, fields) in PLAIN {
        let (at, code) = fields[version.place];
        let value = match code.strip_prefix('S').and_then(|it| it.parse().ok()) {
            Some(room) => {
                // Each byte stands for one letter, whatever the encoding was.
                let text =
                    String::from_iter(header[at..].iter().take(room).map(|&it| char::from(it)));
                Some(text.trim_end_matches('\0')).filter(|it| !it.is_empty()).map(json::string)
            }
            None => {
                Some(field((at, code), 0)?).filter(|it| it.is_normal()).map(|it| it.to_string())
            }
        };
        entries.extend(value.map(|value| (key, value)));
    }
    Ok(entries)
}

/// The extensions in these `bytes`, up to the first that has no valid size.
fn extensions(mut bytes: &[u8], order: char) -> String {
    let integer = if order == '<' { i32::from_le_bytes } else { i32::from_be_bytes };
    let mut all = Vec::new();
    while let [size, code, ..] = *bytes.as_chunks().0
        && let Some(content) = bytes.get(8..integer(size) as usize)
    {
        let (code, text) = (integer(code), BASE64_STANDARD.encode(content));
        all.push(format!(r#"{{"code": {code}, "base64": "{text}"}}"#));
        bytes = &bytes[8 + content.len()..];
    }
    list(all)
}
