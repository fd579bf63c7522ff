//! Where xarray finds the names of an array's axes, and the item that marks its gaps.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::item::{bytes_item, item_text, scalar_item};
use crate::error::{Result, fault};
use crate::hint::Setting;
use crate::item_type::{ItemType, Scalar};
use crate::json::{self, Json};

/// The attribute for the names of the axes in version 2.
pub(super) const DIMENSIONS: &str = "_ARRAY_DIMENSIONS";
/// The attribute for the item that marks a gap.
pub(super) const MISSING: &str = "_FillValue";

pub(super) type Names = Vec<Option<String>>;

/// The names of the `rank` axes of an `array` of this `version`.
pub(super) fn parse_names(
    (array, attributes): (Json<'_>, Option<Json<'_>>),
    version: u8,
    rank: usize,
) -> Option<Names> {
    let listed = |list: Json<'_>| -> Option<Names> {
        Some(list.items().ok()?.take(rank + 1).map(|name| name.string().ok()).collect())
    };
    let fits = |names: &Names| names.len() == rank;
    if version == 3 {
        return listed(array.get("dimension_names")?).filter(fits);
    }
    // NCZarr refers to each dimension by its path, and has changed its spelling twice.
    let referred = |document: Json<'_>| {
        let entry = document.get("_nczarr_array").or_else(|| document.get("_NCZARR_ARRAY"))?;
        let paths = listed(entry.get("dimension_references").or_else(|| entry.get("dimrefs"))?)?;
        let name = |path: Option<String>| Some(path?.rsplit('/').next()?.to_owned());
        Some(paths.into_iter().map(name).collect()).filter(fits)
    };
    let named = attributes.and_then(|it| listed(it.get(DIMENSIONS)?)).filter(fits);
    named.or_else(|| referred(attributes?)).or_else(|| referred(array))
}

pub(super) fn names_text(names: &[Option<String>]) -> String {
    let name = |name: &Option<String>| name.as_deref().map_or("null".to_owned(), json::string);
    format!("[{}]", names.iter().map(name).collect::<Vec<_>>().join(", "))
}

/// The item in the attribute [`MISSING`]. In version 3, a float is the bytes of a float64.
pub(super) fn parse_missing(value: Json<'_>, item_type: &ItemType) -> Option<Vec<u8>> {
    let scalar = item_type.scalar()?;
    let number = |value: Json<'_>, scalar: Scalar| match bytes_item(value)
        .and_then(|bytes| bytes.try_into().ok())
    {
        Some(bytes) if scalar.is_float() => scalar.item_of_real(f64::from_le_bytes(bytes)),
        _ => scalar_item(value, scalar),
    };
    let parts: Vec<_> = value.items().map_or_else(|_| vec![value], |parts| parts.take(3).collect());
    let item = match parts[..] {
        [real, imaginary] if scalar.kind == 'c' => {
            [number(real, scalar.part())?, number(imaginary, scalar.part())?].concat()
        }
        [only] if scalar.is_float() || "biu".contains(scalar.kind) => number(only, scalar)?,
        _ => return None,
    };
    (item.len() == scalar.size).then_some(item)
}

/// The reverse of [`parse_missing`]. xarray reads the attribute only for numbers, so an item of
/// another type gets none if it is a gap or empty anyway, and is refused if not.
pub(super) fn missing_text(
    item: &[u8],
    item_type: &ItemType,
    version: u8,
) -> Result<Option<String>> {
    let encoded = |bytes: &[u8], scalar: Scalar| {
        scalar.real(bytes).map(|real| json::string(&BASE64_STANDARD.encode(real.to_le_bytes())))
    };
    let text = || item_text(item, item_type, version);
    Ok(match item_type.scalar() {
        Some(scalar) if "biu".contains(scalar.kind) => Some(text()),
        Some(scalar) if version == 2 && (scalar.is_float() || scalar.kind == 'c') => Some(text()),
        Some(scalar) if scalar.is_float() => encoded(item, scalar),
        Some(scalar) if scalar.kind == 'c' => {
            let (real, imaginary) = item.split_at(scalar.size / 2);
            let parts = encoded(real, scalar.part()).zip(encoded(imaginary, scalar.part()));
            parts.map(|(real, imaginary)| format!("[{real}, {imaginary}]"))
        }
        Some(scalar) if "mM".contains(scalar.kind) && scalar.integer(item) == i64::MIN.into() => {
            None
        }
        _ if item.iter().all(|&byte| byte == 0) => None,
        _ => {
            let (item, name) = (crate::text::quote(&text()), item_type.briefly());
            let error =
                fault!(ItemType, "{item} marks its gaps, but Zarr 3 has no marker for {name}");
            return Err(error.hint_with(Setting::ZarrVersion, 2, "has one"));
        }
    })
}
