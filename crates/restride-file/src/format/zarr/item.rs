//! Item types and single items, such as fill values, as Zarr's JSON has them.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::small_float::SmallFloat;
use crate::error::{Result, ensure, fault};
use crate::hint::Setting;
use crate::item_type::{Form, ItemType, Scalar, Structure};
use crate::json::{self, Json};
use crate::text::{quote, tuple};

/// The name of an extension of version 3, such as a codec, and its configuration.
pub(super) fn named(value: Json<'_>) -> Result<(String, Json<'_>)> {
    let name = match value.entries() {
        Ok(_) => value.require("name").or_else(|missing| value.get("id").ok_or(missing))?,
        Err(_) => value,
    };
    Ok((name.string()?, value.get("configuration").unwrap_or(value)))
}

/// `order` is the byte order of version 3, whose types have none of their own.
pub(super) fn parse_type(value: Json<'_>, order: Option<char>) -> Result<ItemType> {
    let literal = literal(value, order, 0)?;
    let item_type = ItemType::read(&mut crate::literal::Literal::new(&literal))?;
    // As NumPy spells it, which the store need not.
    Ok(item_type.scalar().map_or(item_type, ItemType::from))
}

/// The type as a `.npy` header would have it.
fn literal(value: Json<'_>, order: Option<char>, depth: usize) -> Result<String> {
    ensure!(depth <= 64, Limit, "the item type is nested deeper than the limit of 64");
    let field = |field: Json<'_>| {
        let parts: Vec<_> = match field.get("name").zip(field.get("data_type")) {
            Some((name, inner)) => vec![name, inner],
            None => field.items()?.take(3).collect(),
        };
        let [name, inner, shape @ ..] = &parts[..] else { return Err(field.is_not("a field")) };
        let shape = shape.first().map(|shape| shape.sizes()).transpose()?;
        let shape = shape.map_or(String::new(), |shape| format!(", {}", tuple(&shape)));
        // A string of JSON is one of Python too.
        Ok(format!(
            "({}, {}{shape})",
            json::string(&name.string()?),
            literal(*inner, order, depth + 1)?
        ))
    };
    let record = |fields: Json<'_>| -> Result<String> {
        Ok(format!("[{}]", fields.items()?.map(field).collect::<Result<Vec<_>>>()?.join(", ")))
    };
    if value.items().is_ok() {
        return record(value);
    }
    let (name, settings) = named(value)?;
    let unknown = || fault!(ItemType, "the item type {} is not supported", quote(&name));
    let length = || settings.require("length_bytes")?.integer::<usize>();
    let time = |kind: char| -> Result<String> {
        let (unit, count) =
            (settings.require("unit")?.string()?, settings.require("scale_factor")?);
        let tick = format!("[{}{}]", count.integer::<u32>()?, unit.replace('μ', "u"));
        Ok(format!("{kind}8{}", if unit == "generic" { "" } else { &tick }))
    };
    let code = match (order, &*name) {
        (None, _) => name.clone(),
        (_, "struct" | "structured") => return record(settings.require("fields")?),
        (Some(order), "fixed_length_utf32") => format!("{order}U{}", length()? / 4),
        (_, "null_terminated_bytes") => format!("S{}", length()?),
        (_, "raw_bytes") => format!("V{}", length()?),
        (Some(order), "numpy.datetime64") => format!("{order}{}", time('M')?),
        (Some(order), "numpy.timedelta64") => format!("{order}{}", time('m')?),
        (Some(order), _) => {
            match name.strip_prefix('r').and_then(|bits| bits.parse::<usize>().ok()) {
                Some(bits) if bits % 8 == 0 => format!("V{}", bits / 8),
                _ => {
                    Scalar::parse_as_typed(&format!("{order}{name}")).map_err(|_| unknown())?.text()
                }
            }
        }
    };
    Ok(format!("'{}'", Scalar::parse(&code)?.text()))
}

pub(super) fn type_text(structure: &Structure, version: u8) -> Result<String> {
    let size = structure.size;
    let configured = |name: &str, settings: String| {
        Ok(format!(r#"{{"name": "{name}", "configuration": {{{settings}}}}}"#))
    };
    let sized = |name| configured(name, format!(r#""length_bytes": {size}"#));
    let field = |field: &Structure| {
        let name = json::string(&crate::literal::unescape(&field.name));
        Ok(match &field.form {
            Form::Array(item, shape) => format!("[{name}, {}, {shape:?}]", type_text(item, 2)?),
            _ => format!("[{name}, {}]", type_text(field, 2)?),
        })
    };
    match (&structure.form, version) {
        (Form::Scalar(Scalar { small_number: Some(name), big_endian: true, .. }), 2) => {
            Err(fault!(ItemType, "Zarr 2 has no records with a field of big-endian {name}"))
        }
        (Form::Scalar(Scalar { small_number: Some(name), .. }), _) => Ok(json::string(name)),
        (Form::Scalar(scalar), 2) => Ok(json::string(&scalar.code())),
        (Form::Padding, _) => Err(fault!(ItemType, "Zarr has no records with gaps between fields")),
        (Form::Record(fields), 2) => {
            Ok(format!("[{}]", fields.iter().map(field).collect::<Result<Vec<_>>>()?.join(", ")))
        }
        (Form::Scalar(scalar), _) => match (scalar.kind, scalar.number()) {
            (_, Some(number)) => Ok(format!(r#""{number}""#)),
            ('U', _) => sized("fixed_length_utf32"),
            ('S', _) => sized("null_terminated_bytes"),
            ('V', _) => sized("raw_bytes"),
            ('M' | 'm', _) => {
                let name =
                    if scalar.kind == 'M' { "numpy.datetime64" } else { "numpy.timedelta64" };
                let (count, unit) = scalar.tick.unwrap_or((1, "generic"));
                configured(name, format!(r#""unit": "{unit}", "scale_factor": {count}"#))
            }
            _ => Err(fault!(ItemType, "Zarr 3 has no type for long doubles").hint_with(
                Setting::ZarrVersion,
                2,
                "has one",
            )),
        },
        (Form::Record(_), _) => Err(fault!(ItemType, "Zarr 3 has no type for records").hint_with(
            Setting::ZarrVersion,
            2,
            "has one",
        )),
        _ => Err(fault!(ItemType, "an item with axes of its own cannot be written to Zarr")),
    }
}

/// The bytes of the item that `value` stands for. They stop short where the rest are zeros.
pub(super) fn parse_item(value: Json<'_>, item_type: &ItemType) -> Result<Vec<u8>> {
    let item = match item_type.scalar() {
        _ if matches!(value.text(), "0" | "0.0" | "\"\"") && !is_text(item_type) => {
            Some(Vec::new())
        }
        Some(scalar) => scalar_item(value, scalar),
        None => record_item(value, item_type),
    };
    let what = || format!("a fill value for {}", item_type.briefly());
    item.filter(|item| item.len() <= item_type.size()).ok_or_else(|| value.is_not(&what()))
}

fn is_text(item_type: &ItemType) -> bool {
    item_type.scalar().is_some_and(|scalar| scalar.kind == 'U')
}

pub(super) fn bytes_item(value: Json<'_>) -> Option<Vec<u8>> {
    match value.items() {
        Ok(bytes) => bytes.map(|byte| byte.integer().ok()).collect(),
        Err(_) => BASE64_STANDARD.decode(value.string().ok()?).ok(),
    }
}

/// Version 3 may give a value for each field.
fn record_item(value: Json<'_>, item_type: &ItemType) -> Option<Vec<u8>> {
    let (Form::Record(fields), Ok(_)) = (item_type.structure().ok()?.form, value.entries()) else {
        return bytes_item(value);
    };
    fields.iter().try_fold(Vec::new(), |mut item, field| {
        let (Form::Scalar(scalar), ..=4096) = (&field.form, field.size) else { return None };
        let mut bytes = parse_item(value.get(&field.name)?, &(*scalar).into()).ok()?;
        bytes.resize(field.size, 0);
        item.extend(bytes);
        Some(item)
    })
}

pub(super) fn scalar_item(value: Json<'_>, scalar: Scalar) -> Option<Vec<u8>> {
    let text = value.string().unwrap_or_else(|_| value.text().to_owned());
    if let Some(float) = scalar.small_number.and_then(SmallFloat::named)
        && !text.starts_with("0x")
    {
        return text
            .parse()
            .map_or_else(|_| bytes_item(value), |real| Some(vec![float.byte(real)?]));
    }
    match scalar.kind {
        _ if scalar.is_float() => match text.strip_prefix("0x").filter(|_| scalar.size <= 8) {
            Some(bits) => Some(scalar.item_of_bits(u64::from_str_radix(bits, 16).ok()?.into())),
            None => scalar.item_of_real(text.parse().ok()?),
        },
        'c' => {
            let part = |part| scalar_item(part, scalar.part());
            let parts = value.items().map_or_else(|_| vec![value], |parts| parts.take(3).collect());
            Some(parts.into_iter().map(part).collect::<Option<Vec<_>>>()?.concat())
        }
        'b' | 'i' | 'u' | 'm' | 'M' => scalar.item_of_integer(match &*text {
            "false" => 0,
            "true" => 1,
            "NaT" => i64::MIN.into(),
            _ => text.parse().ok().or_else(|| {
                text.parse::<f64>().ok().filter(|real| real.fract() == 0.0).map(|real| real as i128)
            })?,
        }),
        'U' => {
            let code = Scalar { size: 4, ..scalar };
            Some(
                text.chars()
                    .flat_map(|letter| code.item_of_bits(u32::from(letter).into()))
                    .collect(),
            )
        }
        // An integer of two or four bits.
        _ if scalar.small_number.is_some() => Some(vec![text.parse::<i8>().ok()? as u8]),
        _ => bytes_item(value),
    }
}

pub(super) fn item_text(item: &[u8], item_type: &ItemType, version: u8) -> String {
    let encoded = |bytes: &[u8]| json::string(&BASE64_STANDARD.encode(bytes));
    let Some(scalar) = item_type.scalar() else { return encoded(item) };
    let small = scalar.small_number.and_then(SmallFloat::named);
    let real = || small.map_or_else(|| scalar.real(item), |float| Some(float.real(item[0])));
    let nan = || match small {
        Some(float) => float.byte(f64::NAN).map(|byte| vec![byte]),
        None => scalar.item_of_real(f64::NAN),
    };
    match scalar.kind {
        // TensorStore takes it for plain bytes in version 2.
        _ if version == 2 && scalar.small_number == Some("float4_e2m1fn") => encoded(item),
        _ if scalar.is_float() => match real() {
            Some(real) if real.is_finite() => format!("{real:?}"),
            Some(f64::INFINITY) => r#""Infinity""#.to_owned(),
            Some(f64::NEG_INFINITY) => r#""-Infinity""#.to_owned(),
            // Version 2 has only one NaN.
            Some(_) if version == 2 || nan().is_some_and(|nan| nan == item) => {
                r#""NaN""#.to_owned()
            }
            _ if version == 2 => "0.0".to_owned(),
            _ => format!(r#""0x{:01$x}""#, scalar.bits(item), 2 * scalar.size),
        },
        'c' => {
            let part = |bytes| item_text(bytes, &scalar.part().into(), version);
            format!("[{}, {}]", part(&item[..scalar.size / 2]), part(&item[scalar.size / 2..]))
        }
        'b' => (item != [0]).to_string(),
        'i' | 'u' | 'm' | 'M' => scalar.integer(item).to_string(),
        'U' => {
            let letters =
                item.chunks(4).filter_map(|code| char::from_u32(scalar.bits(code) as u32));
            json::string(letters.collect::<String>().trim_end_matches('\0'))
        }
        'S' => {
            encoded(&item[..item.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)])
        }
        _ if scalar.small_number.is_some() => (item[0] as i8).to_string(),
        _ => encoded(item),
    }
}
