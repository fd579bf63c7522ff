//! Reading and changing a few attributes among many.

use crate::json::{self, Json};

/// Some of the attributes in a JSON object, found in one pass over it.
pub(super) struct Attributes<'a>(Vec<(String, Json<'a>)>);

fn entries(text: Option<&str>) -> impl Iterator<Item = (Json<'_>, Json<'_>)> {
    text.and_then(|text| Json::parse(text.as_bytes()).ok()?.entries().ok()).into_iter().flatten()
}

impl<'a> Attributes<'a> {
    pub(super) fn read(text: Option<&'a str>, keys: &[&str]) -> Self {
        let known = |(key, value): (Json<'a>, Json<'a>)| {
            key.string().ok().filter(|key| keys.contains(&&**key)).map(|key| (key, value))
        };
        // Attributes may take megabytes, which a search gets through much faster than a parser.
        let may_have =
            |text: &&str| text.contains("\\u00") || keys.iter().any(|key| text.contains(key));
        let (text, mut found) = (text.filter(may_have), Vec::<(String, _)>::new());
        // Of two, the last counts, as it does in Python.
        for (key, value) in entries(text).filter_map(known) {
            found.retain(|earlier| earlier.0 != key);
            found.extend((!value.is_null()).then_some((key, value)));
        }
        Self(found)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn get(&self, key: &str) -> Option<Json<'a>> {
        self.0.iter().find(|entry| entry.0 == key).map(|entry| entry.1)
    }

    pub(super) fn text(&self, key: &str) -> Option<String> {
        self.get(key)?.string().ok()
    }

    /// A list of numbers or a single one, each as it is spelled. It is empty if there are too many.
    pub(super) fn numbers(&self, key: &str) -> Vec<&'a str> {
        const MOST: usize = 4096;
        let Some(value) = self.get(key) else { return Vec::new() };
        let all = value.items().map_or_else(|_| vec![value], |all| all.take(MOST + 1).collect());
        // JSON has no NaN, so some write it as text.
        let all = Vec::from_iter(all.iter().map(|it| it.text().trim_matches('"')));
        if all.len() <= MOST && all.iter().all(|it| it.parse::<f64>().is_ok()) {
            all
        } else {
            Vec::new()
        }
    }

    pub(super) fn reals(&self, key: &str) -> Vec<f64> {
        self.numbers(key).iter().flat_map(|it| it.parse()).collect()
    }
}

/// New values for some attributes, as JSON. `None` removes one.
#[derive(Default)]
pub(super) struct Edits(Vec<(String, Option<String>)>);

impl Edits {
    pub(super) fn set(&mut self, key: &str, value: Option<String>) {
        self.0.push((key.to_owned(), value));
    }

    pub(super) fn set_text(&mut self, key: &str, text: Option<&str>) {
        self.set(key, text.map(json::string));
    }

    /// The other attributes keep their places and their spelling. Says whether there was any edit.
    pub(super) fn apply(mut self, attributes: &mut Option<String>) -> bool {
        if self.0.is_empty() {
            return false;
        }
        let (mut text, mut is_done) = (String::from("{"), vec![false; self.0.len()]);
        let mut add = |key: &str, value: &str| {
            text.extend([if text.len() > 1 { ", " } else { "" }, key, ": ", value]);
        };
        for (key, value) in entries(attributes.as_deref()) {
            let name = key.string().unwrap_or_default();
            match self.0.iter().position(|edit| edit.0 == name) {
                Some(nth) if std::mem::replace(&mut is_done[nth], true) => {}
                Some(nth) => self.0[nth].1.take().iter().for_each(|new| add(key.text(), new)),
                None => add(key.text(), value.text()),
            }
        }
        for (key, value) in self.0 {
            value.iter().for_each(|value| add(&json::string(&key), value));
        }
        *attributes = Some(text + "}");
        true
    }
}

/// A number as Python writes it, so that a float stays a float.
pub(super) fn number(value: f64, is_whole: bool) -> String {
    match value {
        f64::INFINITY => "Infinity".to_owned(),
        f64::NEG_INFINITY => "-Infinity".to_owned(),
        _ if is_whole && value.fract() == 0.0 => (value as i128).to_string(),
        _ => format!("{value:?}"),
    }
}

pub(super) fn list(items: impl IntoIterator<Item = String>) -> String {
    format!("[{}]", Vec::from_iter(items).join(", "))
}

/// `object`, with some of its entries changed.
pub(super) fn edited(object: Option<Json<'_>>, edits: Edits) -> Option<String> {
    let mut text = object.map(|it| it.text().to_owned());
    edits.apply(&mut text);
    text
}
