//! Noticing when a result's numbers would mean something else than the sources' did.
//!
//! Readers such as xarray decode a Zarr array by its attributes, which are copied as they are.

use restride::internal::AstypeExt;
use restride::{Chain, Dtype, Factor, Number, Operation};

use crate::error::{Result, ensure};
use crate::format::{Array, Notes};
use crate::item_type::{ItemType, Scalar};
use crate::json::Json;
use crate::text::quote;

/// The attributes that give stored numbers. Scaling the items makes them wrong.
const OF_NUMBERS: [&str; 3] = ["scale_factor", "add_offset", "missing_value"];
/// The other attributes on which decoding depends.
const OF_UNITS: [&str; 2] = ["units", "calendar"];

/// The value of an attribute, in one spelling however it was saved.
fn attribute(notes: &Notes, key: &str) -> Option<String> {
    let value = Json::parse(notes.attributes.as_ref()?.as_bytes()).ok()?.get(key)?;
    let number = || value.text().parse::<f64>().ok().map(|number| number.to_string());
    value.string().ok().or_else(number).or_else(|| Some(value.text().split_whitespace().collect()))
}

/// The number that marks a gap, unless it is NaN, which no reader takes for a value.
fn marker(item: Option<&[u8]>, scalar: Option<Scalar>) -> Option<f64> {
    scalar?.real(item?).filter(|number| !number.is_nan())
}

/// Refuses a part that is decoded in another way than the `first`, whose attributes a join keeps.
pub(super) fn check_alike(part: &Array, first: &Array) -> Result<()> {
    let both = [part, first];
    if both.iter().any(|array| array.notes.version.is_none()) {
        return Ok(());
    }
    let missing = |it: &Array| {
        marker(it.notes.missing.as_deref(), it.stored_type().scalar()).map(|it| it.to_string())
    };
    let keys = OF_NUMBERS.iter().chain(&OF_UNITS);
    let values = keys.map(|&key| (key, both.map(|array| attribute(&array.notes, key))));
    for (key, values) in values.chain([("_FillValue", both.map(missing))]) {
        let [ours, theirs] = values.map(|value| value.map_or("none".to_owned(), |it| quote(&it)));
        ensure!(
            ours == theirs,
            Format,
            "its attribute {key} is {ours}, but that of the first input is {theirs}, so the same \
             number means something else in each: to join them anyway, convert it to .npy first"
        );
    }
    Ok(())
}

/// Converts the fill value and the missing value as `operation` converts the items of `chain`.
/// It returns a warning for each thing that readers will then get wrong.
pub(super) fn convert_notes(
    notes: &mut Notes,
    chain: &Chain,
    operation: &Operation,
) -> Vec<String> {
    let old_missing = notes.missing.clone();
    for item in [&mut notes.fill, &mut notes.missing] {
        *item = item.take().and_then(|item| converted(&item, chain, operation));
    }
    let Operation::Astype(astype) = operation else { return Vec::new() };
    let scales = astype.scale.is_some() || astype.bias.is_some();
    let stale = OF_NUMBERS.iter().filter(|key| scales && attribute(notes, key).is_some());
    let mut warnings = Vec::from_iter(stale.map(|key| {
        format!("scaling does not change the attribute {key}, so readers that use it will be wrong")
    }));

    let to = scalar_of(astype.dtype);
    if let Some(old) = marker(old_missing.as_deref(), scalar_of(chain.dtype())) {
        let mut exact = astype.clone();
        exact.dtype = Number::F64.into();
        let exact = old_missing.and_then(|it| converted(&it, chain, &Operation::Astype(exact)));
        let exact = marker(exact.as_deref(), scalar_of(Number::F64.into()));
        match marker(notes.missing.as_deref(), to).zip(exact) {
            _ if notes.missing.is_none() => warnings.push(format!(
                "{old} marks the gaps in the data, but is scaled differently in each channel, so \
                 readers will take the gaps for values"
            )),
            Some((new, exact))
                if (new - exact).abs() >= 1.0 && !to.is_some_and(Scalar::is_float) =>
            {
                warnings.push(format!(
                    "{old} marks the gaps in the data, and becomes {new}, so readers will take \
                     every {new} for a gap"
                ));
            }
            _ => {}
        }
    }
    warnings
}

/// Whether integers, such as a model's positions, become floats too short to hold them all.
pub(super) fn rounds_integers(from: &ItemType, to: &ItemType) -> bool {
    from.scalar().is_some_and(|from| matches!(from.kind, 'i' | 'u') && from.size > 1)
        && to.scalar().is_some_and(|to| to.is_float() && to.size == 2)
}

fn scalar_of(dtype: Dtype) -> Option<Scalar> {
    ItemType::of_dtype(dtype).ok()?.scalar()
}

/// What `operation` makes of one item of `chain`, unless that depends on its place.
fn converted(item: &[u8], chain: &Chain, operation: &Operation) -> Option<Vec<u8>> {
    let mut item = item.to_vec();
    match operation {
        Operation::Astype(astype) => {
            // Whatever the factors are, NaN stays NaN.
            let from = scalar_of(chain.dtype())?;
            let mut astype = astype.clone();
            for factor in [&mut astype.scale, &mut astype.bias] {
                if matches!(factor, Some(Factor::Along { .. })) {
                    *factor = from.real(&item)?.is_nan().then_some(None)?;
                }
            }
            // As an integer, a NaN that marked gaps would make one of every real zero.
            let has_nan = scalar_of(astype.dtype).is_some_and(|to| to.is_float() || to.kind == 'c');
            (has_nan || !from.real(&item).is_some_and(f64::is_nan)).then_some(())?;
            item = astype.apply_to_item(chain.dtype(), &item).ok()?;
        }
        Operation::SwapBytes(words) => words.iter().for_each(|word| item[word.clone()].reverse()),
        _ => {}
    }
    Some(item)
}
