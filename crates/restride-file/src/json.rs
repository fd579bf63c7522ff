//! Reading JSON where it lies.
//!
//! A value is only a piece of the text, so metadata takes no more memory than its file, and
//! attributes are written back exactly as they came. Unlike a strict parser, this one keeps a key
//! that appears twice, and reads the `NaN` and `Infinity` that Python writes. Linking
//! serde_json would also break the inference of types in programs that use this crate.

use std::ops::Range;
use std::str::FromStr;

use crate::error::{Error, Result, ensure, fault};
use crate::text::quote;

const MAX_DEPTH: usize = 128;

/// The text of one well-formed value, with no space around it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Json<'a>(&'a str);

impl<'a> Json<'a> {
    pub(crate) fn parse(bytes: &'a [u8]) -> Result<Self> {
        let text =
            str::from_utf8(bytes).map_err(|error| fault!(Format, "this is not UTF-8: {error}"))?;
        let mut rest = text.trim_start_matches('\u{feff}');
        let parsed = value(&mut rest, 0).and_then(|value| match rest.trim_ascii() {
            "" => Ok(value),
            more => Err(expected("the end", more)),
        });
        parsed.map_err(|error| {
            let before = &text[..text.len() - rest.trim_ascii_start().len()];
            error.within(format_args!("line {}", before.matches('\n').count() + 1))
        })
    }

    pub(crate) fn text(self) -> &'a str {
        self.0
    }

    pub(crate) fn is_null(self) -> bool {
        self.0 == "null"
    }

    /// The error for a value that is not what it should be.
    pub(crate) fn is_not(self, what: &str) -> Error {
        fault!(Format, "{} is not {what}", quote(self.0))
    }

    pub(crate) fn string(self) -> Result<String> {
        let within = self.0.strip_prefix('"').and_then(|text| text.strip_suffix('"'));
        within.and_then(unescape).ok_or_else(|| self.is_not("a string"))
    }

    pub(crate) fn integer<T: FromStr>(self) -> Result<T> {
        // Some writers have only floats, such as `3.0` or `1e+06`. Those are exact up to 2^53.
        let exact = self.0.parse::<f64>().ok().filter(|real| real.abs() < (1_u64 << 53) as f64);
        let integer = self.0.parse().ok().or_else(|| exact?.to_string().parse().ok());
        integer.ok_or_else(|| self.is_not("a valid size or index"))
    }

    pub(crate) fn sizes(self) -> Result<Vec<usize>> {
        const MAX: usize = restride::MAX_RANK;
        let sizes: Vec<_> =
            self.items()?.take(MAX + 1).map(Self::integer).collect::<Result<_>>()?;
        ensure!(sizes.len() <= MAX, Limit, "a shape has more axes than the limit of {MAX}");
        Ok(sizes)
    }

    pub(crate) fn items(self) -> Result<impl Iterator<Item = Self>> {
        self.0.strip_prefix('[').map(values_in).ok_or_else(|| self.is_not("a list"))
    }

    /// The keys of an object, each with its value.
    pub(crate) fn entries(self) -> Result<impl Iterator<Item = (Self, Self)>> {
        let within = self.0.strip_prefix('{').ok_or_else(|| self.is_not("an object"))?;
        let mut values = values_in(within);
        Ok(std::iter::from_fn(move || values.next().zip(values.next())))
    }

    pub(crate) fn is_string(self, text: &str) -> bool {
        match self.0.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
            Some(within) if within.contains('\\') => unescape(within).is_some_and(|it| it == text),
            within => within == Some(text),
        }
    }

    /// The value under `key`, unless it is `null`. Of two, the last counts, as it does in Python.
    pub(crate) fn get(self, key: &str) -> Option<Self> {
        let found = self.entries().ok()?.filter(|entry| entry.0.is_string(key)).last();
        found.map(|entry| entry.1).filter(|value| !value.is_null())
    }

    pub(crate) fn require(self, key: &str) -> Result<Self> {
        self.get(key).ok_or_else(|| fault!(Format, "the key `{key}` is missing"))
    }
}

/// The text of a well-formed object. It is checked once, and then only cut down where it lies.
pub(crate) struct Object(String);

impl Object {
    pub(crate) fn parse(bytes: Vec<u8>) -> Result<Self> {
        let json = Json::parse(&bytes)?;
        json.entries().map(drop)?;
        let span = span(&bytes, json);
        Ok(Self::of_spans(bytes, [span]))
    }

    /// The `spans` are in order, and begin and end between letters.
    fn of_spans(mut bytes: Vec<u8>, spans: impl IntoIterator<Item = Range<usize>>) -> Self {
        let mut end = 0;
        for span in spans {
            bytes.copy_within(span.clone(), end);
            end += span.len();
        }
        bytes.truncate(end);
        bytes.shrink_to_fit();
        Self(String::from_utf8(bytes).expect("whole letters of checked text"))
    }

    pub(crate) fn json(&self) -> Json<'_> {
        Json(&self.0)
    }

    pub(crate) fn into_text(self) -> String {
        self.0
    }

    /// The stretches of the text that remain without the entries of these `keys`.
    fn spans_without(&self, keys: &[&str]) -> Vec<Range<usize>> {
        let text = self.0.as_bytes();
        let (mut spans, mut end, mut has_entry) = (Vec::<Range<usize>>::new(), None, false);
        let mut keep = |span: Range<usize>| match spans.last_mut() {
            Some(last) if last.end == span.start => last.end = span.end,
            _ => spans.push(span),
        };
        for (key, value) in self.json().entries().into_iter().flatten() {
            let entry = span(text, key).start..span(text, value).end;
            let before = end.replace(entry.end);
            if before.is_none() {
                keep(0..entry.start);
            }
            if !keys.iter().any(|unwanted| key.is_string(unwanted)) {
                // Each but the first brings the comma before it.
                keep(before.filter(|_| has_entry).unwrap_or(entry.start)..entry.end);
                has_entry = true;
            }
        }
        keep(end.unwrap_or(0)..text.len());
        spans
    }

    /// Leaves the other entries as they are, letter for letter.
    pub(crate) fn remove(&mut self, keys: &[&str]) {
        let spans = self.spans_without(keys);
        if spans.len() > 1 {
            *self = Self::of_spans(std::mem::take(&mut self.0).into_bytes(), spans);
        }
    }

    /// Removes the entry of `key`, and returns its value if that is an object. It is not copied.
    pub(crate) fn take(&mut self, key: &str) -> Option<Self> {
        let value = self.json().get(key).filter(|value| value.entries().is_ok());
        let value = value.map(|value| span(self.0.as_bytes(), value));
        let rest = self.spans_without(&[key]).into_iter().map(|span| &self.0[span]).collect();
        let whole = std::mem::replace(&mut self.0, rest);
        value.map(|value| Self::of_spans(whole.into_bytes(), [value]))
    }

    /// Gives `key` this `value`, in an entry at the end.
    pub(crate) fn set(&mut self, key: &str, value: &str) {
        self.remove(&[key]);
        let end = self.0[..self.0.len() - 1].trim_ascii_end().len();
        let entry = format!("{}{}: {value}", if end > 1 { ", " } else { "" }, string(key));
        self.0.reserve_exact(entry.len());
        self.0.insert_str(end, &entry);
    }
}

/// Where `part` lies in the text that it was taken from.
pub(crate) fn span(whole: &[u8], part: Json<'_>) -> Range<usize> {
    let start = part.0.as_ptr().addr() - whole.as_ptr().addr();
    start..start + part.0.len()
}

/// `text` as a JSON string.
pub(crate) fn string(text: &str) -> String {
    let escape = |letter: char| match letter {
        '"' | '\\' => format!("\\{letter}"),
        ..' ' => format!("\\u{:04x}", u32::from(letter)),
        _ => letter.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

/// It goes through UTF-16, since an escape may be half of a character.
fn unescape(mut text: &str) -> Option<String> {
    let mut units = Vec::new();
    while let Some((plain, escaped)) = text.split_once('\\') {
        let (unit, length) = match *escaped.as_bytes().first()? {
            b'u' => (u16::from_str_radix(escaped.get(1..5)?, 16).ok()?, 5),
            letter => (
                b"\"\\/\x08\x0c\n\r\t"[br#""\/bfnrt"#.iter().position(|&it| it == letter)?].into(),
                1,
            ),
        };
        units.extend(plain.encode_utf16().chain([unit]));
        text = &escaped[length..];
    }
    String::from_utf16(&units).ok().map(|start| start + text)
}

/// The values up to the closing bracket, in text that has been checked.
fn values_in(mut rest: &str) -> impl Iterator<Item = Json<'_>> {
    std::iter::from_fn(move || {
        let _ = take(&mut rest, ',') || take(&mut rest, ':');
        let has_ended = rest.trim_ascii_start().starts_with([']', '}']);
        let start = Some(rest.trim_ascii_start()).filter(|_| !has_ended)?;
        let (value, after) = start.split_at_checked(checked_length(start.as_bytes())?)?;
        rest = after;
        Some(Json(value))
    })
}

/// The length of the first value in text that has been checked, where brackets are all that counts.
fn checked_length(bytes: &[u8]) -> Option<usize> {
    let (mut at, mut depth) = (0, 0_usize);
    loop {
        match *bytes.get(at)? {
            b'"' => at += string_length(&bytes[at..])? - 1,
            b'[' | b'{' => depth += 1,
            b']' | b'}' | b',' | ..=b' ' if depth == 0 => return Some(at),
            b']' | b'}' => depth -= 1,
            _ => {}
        }
        at += 1;
        if depth == 0 && matches!(bytes[at - 1], b'"' | b']' | b'}') {
            return Some(at);
        }
    }
}

/// With both its quotes.
fn string_length(bytes: &[u8]) -> Option<usize> {
    let mut at = 1;
    while at < bytes.len() {
        match bytes[at] {
            b'"' => return Some(at + 1),
            b'\\' => at += 2,
            ..b' ' => break,
            _ => at += 1,
        }
    }
    None
}

fn take(rest: &mut &str, token: char) -> bool {
    rest.trim_ascii_start().strip_prefix(token).map(|after| *rest = after).is_some()
}

fn expected(what: &str, rest: &str) -> Error {
    match rest.trim_ascii() {
        "" => fault!(Format, "the JSON ends where {what} should be"),
        found => fault!(Format, "the JSON should have {what} at {}", quote(found)),
    }
}

/// Passes one value.
fn value<'a>(rest: &mut &'a str, depth: usize) -> Result<Json<'a>> {
    ensure!(depth <= MAX_DEPTH, Limit, "the JSON is nested deeper than the limit of {MAX_DEPTH}");
    let start = rest.trim_ascii_start();
    if let Some(&(_, close)) = [('[', ']'), ('{', '}')].iter().find(|pair| take(rest, pair.0)) {
        let mut is_first = true;
        while !take(rest, close) {
            if !std::mem::take(&mut is_first) && !take(rest, ',') {
                return Err(expected(&format!("`,` or `{close}`"), rest));
            }
            let is_last = rest.trim_ascii_start().starts_with(close);
            ensure!(!is_last, Format, "JSON allows no comma before `{close}`");
            let first = value(rest, depth + 1)?;
            if close == '}' {
                if !first.0.starts_with('"') || !take(rest, ':') {
                    return Err(expected("a key and `:`", first.0));
                }
                value(rest, depth + 1)?;
            }
        }
    } else {
        *rest = &start[scalar_length(start).ok_or_else(|| expected("a value", start))?..];
    }
    Ok(Json(&start[..start.len() - rest.len()]))
}

fn scalar_length(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    if bytes.first() == Some(&b'"') {
        return string_length(bytes);
    }
    let in_word = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
    let word = &text[..bytes.iter().take_while(in_word).count()];
    let is_number = word.trim_start_matches('-').starts_with(|first: char| first.is_ascii_digit());
    let is_known = matches!(word, "true" | "false" | "null" | "NaN" | "Infinity" | "-Infinity");
    (is_known || is_number && word.parse::<f64>().is_ok()).then_some(word.len())
}
