//! Refusing to join `z1`, `z10` and `z2` in that order, which is what a wildcard gives.

use std::path::Path;

use super::settings::{Place, Settings};
use crate::error::{Result, fault};
use crate::hint::Setting;
use crate::text::escape;

/// Refuses names that differ only in their numbers, and are in the order of text but not of those.
pub(super) fn check_order(settings: &Settings) -> Result<()> {
    if settings.is_as_listed {
        return Ok(());
    }
    let paths = settings.sources.iter().filter_map(|place| match place {
        Place::Path(path) => Some(path.as_path()),
        _ => None,
    });
    let paths: Vec<_> = paths.collect();
    for series in paths.chunk_by(|one, next| words(one).eq(words(next))) {
        // Most locales pass over punctuation, and so put `z10.npy` before `z1.npy`.
        let is_as_text = series.is_sorted_by_key(|path| bytes(path))
            || series.is_sorted_by(|one, next| letters(one).le(letters(next)));
        let misplaced = series.windows(2).find(|pair| numbers(pair[0]).gt(numbers(pair[1])));
        if let (true, Some([one, next])) = (is_as_text, misplaced) {
            let [one, next] = [one, next].map(|path| escape(&path.to_string_lossy()));
            return Err(fault!(
                Format,
                "{one} comes before {next}, as text is sorted, so list the inputs in the order of \
                 their numbers"
            )
            .hint(Setting::AsListed, "joins them as they are"));
        }
    }
    Ok(())
}

fn bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_encoded_bytes()
}

fn letters(path: &Path) -> impl Iterator<Item = &u8> {
    bytes(path).iter().filter(|byte| !byte.is_ascii_punctuation())
}

/// The stretches of digits, and those between them.
fn stretches(path: &Path) -> impl Iterator<Item = &[u8]> {
    bytes(path).chunk_by(|one, next| one.is_ascii_digit() == next.is_ascii_digit())
}

/// The name with a gap for each number.
fn words(path: &Path) -> impl Iterator<Item = Option<&[u8]>> {
    stretches(path).map(|stretch| (!stretch[0].is_ascii_digit()).then_some(stretch))
}

/// Each number as its count of digits and the digits, which sorts by value at any length.
fn numbers(path: &Path) -> impl Iterator<Item = (usize, &[u8])> {
    stretches(path).filter(|stretch| stretch[0].is_ascii_digit()).map(|digits| {
        let digits = &digits[digits.iter().take_while(|&&digit| digit == b'0').count()..];
        (digits.len(), digits)
    })
}
