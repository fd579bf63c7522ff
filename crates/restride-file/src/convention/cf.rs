//! What the Climate and Forecast conventions say of one array's numbers, as xarray and netCDF read it.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::attributes::{Attributes, Edits, list, number};
use crate::dataset::{Fate, Meaning, Packing, Variable, counts_time};
use crate::format::default_fill;
use crate::format_name::Format;
use crate::item_type::Scalar;

/// Our own attributes for what CF has no word for. All but the last are about the stored numbers.
const LEGEND: [&str; 4] = ["enumeration", "tiff_colormap", "tiff_photometric", "tiff_orientation"];
const KEYS: [&str; 18] = [
    "dtype",
    "scale_factor",
    "add_offset",
    "missing_value",
    "_Unsigned",
    "valid_range",
    "valid_min",
    "valid_max",
    "actual_range",
    "flag_values",
    "flag_meanings",
    "flag_masks",
    "units",
    "calendar",
    LEGEND[0],
    LEGEND[1],
    LEGEND[2],
    LEGEND[3],
];
/// Each marker is a loop over the items.
const MAX_MARKERS: usize = 16;

/// The same bytes as an integer of the other sign.
fn with_other_sign(scalar: Scalar) -> Scalar {
    Scalar { kind: if scalar.kind == 'i' { 'u' } else { 'i' }, ..scalar }
}

pub(super) fn read(variable: &mut Variable, decodes: bool) {
    let attributes = Attributes::read(variable.notes.attributes.as_deref(), &KEYS);
    let (units, calendar) = (attributes.text("units"), attributes.text("calendar"));
    let categories =
        ["flag_meanings", "flag_masks"].map(|key| attributes.get(key).map(|it| it.text()));
    let categories = categories
        .iter()
        .flatten()
        .map(|it| it.split_whitespace().collect())
        .reduce(|all: String, it| all + &it);
    let digest = |key: &'static str| {
        let text: String = attributes.get(key)?.text().split_whitespace().collect();
        Some((key, BuildHasherDefault::<DefaultHasher>::default().hash_one(text)))
    };
    let legend = LEGEND.into_iter().filter_map(digest).collect();
    let mut meaning = Meaning { units, calendar, categories, legend, ..Meaning::default() };
    // xarray notes here the types that it stores as integers.
    meaning.stands_for_other_type =
        attributes.text("dtype").is_some_and(|it| it == "bool" || it.starts_with("timedelta64"));
    let is_real = |it: &Scalar| it.is_float() || "iu".contains(it.kind);
    let (Ok(task), Some(stored)) = (
        &variable.task,
        variable.scalar().filter(|it| is_real(it) && it.number().is_some() && decodes),
    ) else {
        variable.meaning = meaning;
        return;
    };
    let says =
        attributes.get("_Unsigned").map(|it| it.text().trim_matches('"').to_ascii_lowercase());
    meaning.has_other_sign =
        matches!((stored.kind, says.as_deref()), ('i', Some("true")) | ('u', Some("false")));
    let scalar = if meaning.has_other_sign { with_other_sign(stored) } else { stored };
    // With another sign, an attribute may be given in either way.
    let item = |text: &str| {
        let real = text.parse::<f64>().ok()?;
        let whole = text.parse().ok().or((real.fract() == 0.0).then_some(real as i128));
        match scalar.is_float() {
            true => scalar
                .item_of_real(real)
                .filter(|it| scalar.real(it).is_some_and(|it| it.is_finite() == real.is_finite())),
            false => scalar.item_of_integer(whole?).or(stored.item_of_integer(whole?)),
        }
    };
    let markers = attributes.numbers("missing_value").into_iter().filter_map(item);
    for marker in variable.notes.missing.clone().into_iter().chain(markers).take(MAX_MARKERS) {
        if !meaning.markers.contains(&marker) {
            meaning.markers.push(marker);
        }
    }
    // Bytes have no number to spare, and with another sign it would lie amid the values.
    let has_spare = stored.size > 1 && !meaning.has_other_sign && variable.notes.missing.is_none();
    if has_spare && task.sources[0].description.format() == Format::Netcdf {
        meaning.unwritten = default_fill(stored).filter(|it| !meaning.markers.contains(it));
    }
    // A factor that is no single number is not understood, and so cannot be applied.
    let factor = |key: &str, usual: f64| match attributes.reals(key)[..] {
        [factor] => factor,
        _ => attributes.get(key).map_or(usual, |_| f64::MAX * 2.0),
    };
    let packing = Packing { scale: factor("scale_factor", 1.0), offset: factor("add_offset", 0.0) };
    meaning.packing = (packing != Packing { scale: 1.0, offset: 0.0 }).then_some(packing);
    let valid = match attributes.numbers("valid_range")[..] {
        [least, most] => [Some(least), Some(most)],
        _ => ["valid_min", "valid_max"].map(|key| attributes.numbers(key).first().copied()),
    };
    // The netCDF guide's rule: limits of the factors' type, and not the items', are unpacked.
    meaning.valid_is_unpacked = meaning.packing.is_some()
        && !scalar.is_float()
        && valid.iter().flatten().any(|text| text.parse::<i128>().is_err());
    meaning.valid = valid.map(|text| {
        let wrapped = item(text?).filter(|_| meaning.has_other_sign && !meaning.valid_is_unpacked);
        wrapped.and_then(|item| scalar.real(&item)).or(text?.parse().ok())
    });
    if let [least, most] = attributes.reals("actual_range")[..] {
        meaning.actual = [Some(least), Some(most)];
    }
    meaning.codes = attributes.reals("flag_values");
    if meaning.has_other_sign {
        variable.task = task.reinterpreted(scalar.into());
    }
    variable.meaning = meaning;
}

/// xarray stores a missing time as NumPy does, with no attribute to say so.
pub(super) fn imply_marker(variable: &mut Variable) {
    let is_time = variable.meaning.units.as_deref().is_some_and(counts_time);
    let nat = variable.scalar().filter(|it| is_time && (it.kind, it.size) == ('i', 8));
    let markers = &mut variable.meaning.markers;
    markers.extend(nat.map(Scalar::spare_marker).filter(|it| !markers.contains(it)));
}

pub(super) fn write(variable: &mut Variable) {
    let (Some(scalar), Fate::Written) = (variable.scalar(), variable.fate) else { return };
    let Variable { meaning, declared, notes, is_scaled, task: Ok(task), .. } = variable else {
        return;
    };
    let (old, mut edits) = (Attributes::read(notes.attributes.as_deref(), &KEYS), Edits::default());
    let has = |key: &str| old.get(key).is_some();
    let stored = if meaning.has_other_sign { with_other_sign(scalar) } else { scalar };
    let is_retyped = Some(stored) != task.sources[0].description.item_type().scalar();
    let is_whole = !scalar.is_float() && scalar.kind != 'c';
    if meaning.packing != declared.packing {
        edits.set("scale_factor", meaning.packing.map(|it| number(it.scale, false)));
        edits.set("add_offset", meaning.packing.map(|it| number(it.offset, false)));
    }
    if meaning.has_other_sign != declared.has_other_sign || is_retyped && has("_Unsigned") {
        edits.set_text(
            "_Unsigned",
            meaning.has_other_sign.then_some(if scalar.kind == 'u' { "true" } else { "false" }),
        );
    }
    if meaning.has_other_sign {
        task.item_type = stored.into();
    }
    if (meaning.markers != declared.markers || is_retyped) && scalar.number().is_some() {
        notes.missing = meaning.markers.first().cloned();
        if has("missing_value") {
            let text = |item: &Vec<u8>| match is_whole {
                true => Some(stored.integer(item).to_string()),
                false => stored.real(item).filter(|it| !it.is_nan()).map(|it| number(it, false)),
            };
            edits.set("missing_value", notes.missing.as_ref().and_then(text));
        }
    }
    let both = |ends: [Option<f64>; 2], is_whole| {
        Some(list([ends[0]?, ends[1]?].map(|it| number(it, is_whole))))
    };
    if meaning.valid != declared.valid || is_retyped && meaning.valid != [None; 2] {
        let is_whole = is_whole && !meaning.valid_is_unpacked;
        let range = both(meaning.valid, is_whole).filter(|_| has("valid_range"));
        for (key, end) in ["valid_min", "valid_max"].into_iter().zip(meaning.valid) {
            edits.set(
                key,
                end.filter(|_| range.is_none() || has(key)).map(|it| number(it, is_whole)),
            );
        }
        edits.set("valid_range", range);
    }
    if meaning.actual != declared.actual {
        edits.set("actual_range", both(meaning.actual, is_whole && meaning.packing.is_none()));
    }
    if meaning.codes != declared.codes {
        edits.set("flag_values", Some(list(meaning.codes.iter().map(|&it| number(it, is_whole)))));
    }
    LEGEND[..3].iter().filter(|key| *is_scaled && has(key)).for_each(|key| edits.set(key, None));
    // Bounds may leave their units to their coordinate.
    if meaning.units != declared.units && has("units") {
        edits.set_text("units", meaning.units.as_deref());
    }
    variable.has_new_attributes |= edits.apply(&mut variable.notes.attributes);
}
