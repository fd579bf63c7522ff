//! The header of a new file.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::affine::{Matrix, lengths, quaternion};
use super::fields::{Field, PLAIN, TYPES, VERSIONS, is_in_numpy};
use crate::description::Description;
use crate::error::{Result, ensure, fault};
use crate::hint::Setting;
use crate::item_type::{ItemType, Scalar};
use crate::json::Json;
use crate::text::tuple;

fn reals(list: Json<'_>) -> Vec<f64> {
    list.items().into_iter().flatten().flat_map(|it| it.text().parse()).collect()
}

fn matrix(rows: Json<'_>) -> Option<Matrix> {
    let rows = rows.items().ok()?.take(3).map(|row| reals(row).try_into().ok());
    rows.collect::<Option<Vec<_>>>()?.try_into().ok()
}

/// All that comes before the items of `array`, which are little-endian. Of its `attributes`, the
/// columns of the matrices and the entries of `pixdim` are in the order of its axes.
pub(crate) fn header(array: &Description, attributes: Option<&str>) -> Result<Vec<u8>> {
    let (shape, items) = (array.shape(), array.item_type());
    ensure!(
        (1..=7).contains(&shape.len()),
        Format,
        "NIfTI has 1 to 7 axes, and the result has shape {}",
        tuple(shape)
    );
    let is_it = |code: &str| {
        let code = if code.starts_with('[') { code.to_owned() } else { format!("<{code}") };
        code.parse::<ItemType>()
            .is_ok_and(|it| it.swaps(items).is_some_and(|words| words.is_empty()))
    };
    let Some(&(datatype, _)) = TYPES.iter().find(|it| is_in_numpy(it.0) && is_it(it.1)) else {
        let error = fault!(ItemType, "NIfTI has no datatype for {}", items.briefly());
        return Err(error.hint(Setting::Astype, "converts the items"));
    };
    let all = Json::parse(attributes.unwrap_or("{}").as_bytes())?;
    let own = |key: &str| all.get("nifti")?.get(key);
    let number = |value: Option<Json<'_>>| value?.text().parse::<f64>().ok();
    let is_long = shape.iter().any(|&size| size > i16::MAX as usize);
    let version = &VERSIONS[usize::from(is_long || number(own("version")) == Some(2.0))];
    let mut bytes = vec![0; version.length + 4];
    let mut put = |(at, code): Field, values: &[f64]| -> Result<()> {
        let scalar = Scalar::parse(&format!("<{code}"))?;
        for (nth, &value) in values.iter().enumerate() {
            let item = if scalar.is_float() {
                scalar.item_of_real(value)
            } else {
                scalar.item_of_integer(value as i128)
            };
            let item = item.ok_or_else(|| {
                fault!(Format, "{value} does not fit its field of the NIfTI header")
            })?;
            bytes[at + nth * scalar.size..][..scalar.size].copy_from_slice(&item);
        }
        Ok(())
    };
    let sizes = (0..7).map(|axis| shape.get(axis).map_or(1.0, |&size| size as f64));
    put((0, "i4"), &[version.length as f64])?;
    put(version.sizes, &Vec::from_iter([shape.len() as f64].into_iter().chain(sizes)))?;
    put((version.datatype, "i2"), &[datatype as f64, 8.0 * items.size() as f64])?;
    let factors = [("scale_factor", 1.0), ("add_offset", 0.0)];
    put(version.slope, &factors.map(|(key, usual)| number(all.get(key)).unwrap_or(usual)))?;

    let (affine, qform) = (all.get("affine").and_then(matrix), own("qform").and_then(matrix));
    let [qform_code, sform_code] =
        ["qform_code", "sform_code"].map(|key| number(own(key)).unwrap_or(0.0));
    put(version.codes, &[qform.map_or(0.0, |_| qform_code), affine.map_or(0.0, |_| sform_code)])?;
    let (mut steps, mut forms) = ([1.0; 8], [0.0; 18]);
    steps[4..]
        .iter_mut()
        .zip(own("pixdim").map(reals).unwrap_or_default())
        .for_each(|(step, it)| *step = it);
    qform.or(affine).iter().for_each(|it| steps[1..4].copy_from_slice(&lengths(it)));
    if let Some(qform) = qform {
        let (parts, handedness) = quaternion(&qform);
        forms[..6].copy_from_slice([parts, qform.map(|row| row[3])].as_flattened());
        steps[0] = handedness;
    }
    affine
        .iter()
        .filter(|_| sform_code != 0.0)
        .for_each(|it| forms[6..].copy_from_slice(it.as_flattened()));
    put(version.spacing, &steps)?;
    put(version.forms, &forms)?;

    let mut extensions = Vec::new();
    for extension in own("extensions").map(Json::items).transpose()?.into_iter().flatten() {
        let content = extension.require("base64")?;
        let content =
            BASE64_STANDARD.decode(content.string()?).map_err(|_| content.is_not("base64"))?;
        let length = (content.len() + 8).next_multiple_of(16);
        let head = [length as i32, extension.require("code")?.integer()?].map(i32::to_le_bytes);
        extensions.extend(head.as_flattened().iter().chain(&content));
        extensions.resize(extensions.len().next_multiple_of(16), 0);
    }
    put(version.offset, &[(version.length + 4 + extensions.len()) as f64])?;
    let mut texts = Vec::new();
    for (key, fields) in PLAIN {
        let field = fields[version.place];
        match (own(key), field.1.strip_prefix('S').and_then(|it| it.parse::<usize>().ok())) {
            (Some(text), Some(room)) => texts.push((field.0, room, text.string()?)),
            (value, _) => number(value).into_iter().try_for_each(|it| put(field, &[it]))?,
        }
    }
    for (at, room, text) in texts {
        // Each letter stands for one byte, whatever the encoding was.
        let letters = text.chars().map(|letter| u8::try_from(letter).unwrap_or(b'?'));
        bytes[at..][..room].iter_mut().zip(letters).for_each(|(byte, letter)| *byte = letter);
    }
    let magic = [version.magic.1[0], if version.place == 1 { b"\r\n\x1a\n" } else { b"" }].concat();
    bytes[version.magic.0..][..magic.len()].copy_from_slice(&magic);
    bytes[version.length] = u8::from(!extensions.is_empty());
    Ok([bytes, extensions].concat())
}
