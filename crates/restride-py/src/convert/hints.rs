//! The file crate's hints, in the keywords and tuples of Python.

use pyo3::prelude::*;
use pyo3::types::PyString;
use restride_file::{Error, Hint, Setting};

/// The error's text without its path.
pub(super) fn message(error: &Error) -> String {
    error.message_with(spell)
}

/// As Python writes a string, so that it can be pasted and cannot steer a terminal.
fn literal(text: &str) -> String {
    Python::attach(|py| format!("{:?}", PyString::new(py, text)))
}

/// The command's `lon=-180,c=GFP` as a dict.
fn dict(text: &str) -> String {
    let entry = |(key, value): (&str, &str)| match value.parse::<f64>() {
        Ok(number) if number.is_finite() => format!("{}: {value}", literal(key)),
        _ => format!("{}: {}", literal(key), literal(value)),
    };
    let entries = text.split(',').filter_map(|it| it.rsplit_once('=')).map(entry);
    format!("{{{}}}", Vec::from_iter(entries).join(", "))
}

fn spell(hint: &Hint) -> String {
    let name = hint.setting().name().replace('-', "_");
    match (hint.setting(), hint.value()) {
        (Setting::Info, _) => "restride.info".to_owned(),
        (Setting::Picture, _) => "restride.show(..., picture=)".to_owned(),
        (Setting::Stack | Setting::Concatenate, None) => format!(r#"("{name}", axis)"#),
        (Setting::Wrap | Setting::Select, Some(text)) => format!(r#"("{name}", {})"#, dict(text)),
        (Setting::Rename, Some(text)) => format!("rename={}", dict(text)),
        (Setting::Rename, None) => "rename={old: new}".to_owned(),
        (Setting::Unpack, None) => r#"("unpack",)"#.to_owned(),
        (Setting::Slice, Some(key)) => format!(r#"("slice", np.s_[{key}])"#),
        (
            Setting::Astype
            | Setting::Unpack
            | Setting::Select
            | Setting::Slice
            | Setting::Wrap
            | Setting::Stack
            | Setting::Concatenate,
            value,
        ) => {
            format!(r#"("{name}", {})"#, value.map_or("...".to_owned(), literal))
        }
        (Setting::Overwrite | Setting::IgnoreRest | Setting::AsListed | Setting::Unscaled, _) => {
            format!("{name}=True")
        }
        (Setting::Saturate, _) => r#"("astype", ..., {"saturate": True})"#.to_owned(),
        (Setting::Chunks | Setting::Shards, Some(sizes)) if sizes.contains('=') => {
            format!("{name}={}", dict(sizes))
        }
        (Setting::ZarrVersion, Some(number)) => format!("{name}={number}"),
        (Setting::Chunks | Setting::Shards, Some(sizes)) => format!("{name}=({sizes})"),
        (_, value) => format!("{name}={}", value.map_or(String::new(), literal)),
    }
}
