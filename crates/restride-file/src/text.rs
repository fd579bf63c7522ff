//! Values as they appear in messages.

use std::fmt::Display;

/// Writes control and invisible characters as escapes, so that a file cannot steer a terminal.
pub(crate) fn escape(text: &str) -> String {
    // Within a string, `escape_debug` leaves the combining marks that many scripts need.
    const KEPT: [char; 3] = ['\'', '"', '\\'];
    let mut escaped = String::new();
    for piece in text.split_inclusive(KEPT) {
        let body = piece.strip_suffix(KEPT).unwrap_or(piece);
        escaped.extend(body.escape_debug());
        escaped.push_str(&piece[body.len()..]);
    }
    escaped
}

/// The start of a text, escaped and in backquotes.
pub(crate) fn quote(text: &str) -> String {
    match text.char_indices().nth(40) {
        Some((end, _)) => format!("`{}...`", escape(&text[..end])),
        None => format!("`{}`", escape(text)),
    }
}

/// As Python writes a tuple: `()`, `(3,)`, `(2, 3)`.
pub(crate) fn tuple(values: &[impl Display]) -> String {
    let values: Vec<_> = values.iter().map(ToString::to_string).collect();
    format!("({}{})", values.join(", "), if values.len() == 1 { "," } else { "" })
}

/// The first few of `names`, quoted, and how many more there are.
pub(crate) fn some_of(names: &[impl AsRef<str>]) -> String {
    const SHOWN: usize = 20;
    let shown: Vec<_> =
        names.iter().take(SHOWN).map(|name| format!("`{}`", escape(name.as_ref()))).collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// A rounded number of bytes, such as `1.5 GiB`.
pub(crate) fn bytes(count: u64) -> impl Display {
    bytesize::ByteSize(count).display().iec()
}
