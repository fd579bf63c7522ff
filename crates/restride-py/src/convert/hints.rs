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

fn spell(hint: &Hint) -> String {
    let name = hint.setting().name().replace('-', "_");
    match (hint.setting(), hint.value()) {
        (Setting::Info, _) => "restride.info".to_owned(),
        (Setting::Picture, _) => "restride.show(..., picture=)".to_owned(),
        (Setting::Stack, _) => "convert([source], target)".to_owned(),
        (Setting::Concatenate, _) => r#"convert([source], target, ("concatenate", 0))"#.to_owned(),
        (Setting::Unpack, None) => r#"("unpack",)"#.to_owned(),
        (Setting::Slice, Some(key)) => format!(r#"("slice", np.s_[{key}])"#),
        (Setting::Astype | Setting::Unpack | Setting::Select | Setting::Slice, value) => {
            format!(r#"("{name}", {})"#, value.map_or("...".to_owned(), literal))
        }
        (
            Setting::Overwrite
            | Setting::IgnoreRest
            | Setting::AsListed
            | Setting::Unscaled
            | Setting::Saturate
            | Setting::Wrap,
            _,
        ) => format!("{name}=True"),
        (Setting::ZarrVersion, Some(number)) => format!("{name}={number}"),
        (Setting::Chunks | Setting::Shards, Some(sizes)) => format!("{name}=({sizes})"),
        (_, value) => format!("{name}={}", value.map_or(String::new(), literal)),
    }
}
