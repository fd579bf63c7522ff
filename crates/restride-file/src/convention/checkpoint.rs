//! What a model's `config.json` and the metadata of its files say about the weights.

use std::collections::HashMap;
use std::ops::Range;

use crate::dataset::{Fate, Variable, renamed};
use crate::error::Result;
use crate::json::{self, Json};

pub(crate) const CONFIG: &str = "config.json";
/// The second is the older name.
const TYPE_KEYS: [&str; 2] = ["dtype", "torch_dtype"];
/// The types that a model can be loaded in. Narrower floats are only a way to store weights.
const FLOATS: [&str; 4] = ["bfloat16", "float16", "float32", "float64"];

/// Those of some `types` that a config can name.
pub(crate) fn floats_among<'a>(types: impl Iterator<Item = &'a str> + Clone) -> Vec<&'static str> {
    FLOATS.into_iter().filter(|float| types.clone().any(|it| it == *float)).collect()
}

/// Each place where a config names a float type for the model, or for a part of it.
fn stated_types(config: &[u8]) -> Result<Vec<Range<usize>>> {
    fn search(whole: &[u8], value: Json<'_>, is_type: bool) -> Vec<Range<usize>> {
        let name = value.text().trim_matches('"').trim_start_matches("torch.");
        if let Some(float) = FLOATS.into_iter().find(|&it| is_type && it == name) {
            let end = json::span(whole, value).end - 1;
            return Vec::from_iter(Some(end - float.len()..end));
        }
        // Types in there are those of a quantiser's own arithmetic.
        let entries = value.entries().into_iter().flatten();
        let entries = entries.filter(|(key, _)| !key.is_string("quantization_config"));
        // A type may also be an object, with one for each part.
        let names_type = |key: Json<'_>| is_type || TYPE_KEYS.iter().any(|it| key.is_string(it));
        let items = value.items().into_iter().flatten().map(|item| (item, false));
        let inner = entries.map(|(key, value)| (value, names_type(key))).chain(items);
        inner.flat_map(|(value, is_type)| search(whole, value, is_type)).collect()
    }
    Ok(search(config, Json::parse(config)?, false))
}

/// A config that names the type `new` in place of each that it did. The rest stays, letter for letter.
pub(crate) fn with_type(config: &[u8], new: &str) -> Result<Vec<u8>> {
    let (mut result, mut end) = (Vec::with_capacity(config.len()), 0);
    for place in stated_types(config)? {
        result.extend([&config[end..place.start], new.as_bytes()].concat());
        end = place.end;
    }
    result.extend(&config[end..]);
    Ok(result)
}

/// Of two tied weights, safetensors stores one, and notes the other in the metadata as `"other": "one"`.
pub(crate) struct Ties<'a> {
    /// What each tensor is now called, if it is still there.
    tensors: HashMap<String, Option<String>>,
    renames: &'a [(String, String)],
}

impl<'a> Ties<'a> {
    pub(crate) fn new(variables: &[Variable], renames: &'a [(String, String)]) -> Self {
        let fate = |it: &Variable| {
            (it.name.clone(), (it.fate == Fate::Written).then(|| it.final_name().to_owned()))
        };
        Self { tensors: variables.iter().map(fate).collect(), renames }
    }

    /// The `metadata`, in which such notes have the new names, or have gone with their tensor.
    pub(crate) fn follow(&self, metadata: Option<&str>) -> Result<Option<String>> {
        let Some(metadata) = metadata else { return Ok(None) };
        let entry = |(key, value): (Json<'_>, Json<'_>)| {
            let tie = key.string().ok().zip(value.string().ok());
            // A plain word, as in `"format": "pt"`, may be a tensor's name by chance.
            let tie = tie.filter(|(other, _)| other.contains('.'));
            let Some((other, new)) = tie.and_then(|it| Some((it.0, self.tensors.get(&it.1)?)))
            else {
                return Some(format!("{}:{}", key.text(), value.text()));
            };
            let other = renamed(&other, self.renames).unwrap_or(other);
            Some(format!("{}:{}", json::string(&other), json::string(new.as_ref()?)))
        };
        let entries = Json::parse(metadata.as_bytes())?.entries()?.filter_map(entry);
        Ok(Some(format!("{{{}}}", Vec::from_iter(entries).join(","))))
    }
}
