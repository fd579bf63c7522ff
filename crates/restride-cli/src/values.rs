//! The values of options that only the command has, as people type them.

use std::error::Error;

use restride_file::internal::parse;

pub(crate) type Parsed<T> = Result<T, Box<dyn Error + Send + Sync>>;

/// `p=16`, or several with commas between.
pub(crate) fn sizes(text: &str) -> Parsed<Vec<(String, usize)>> {
    let size = |entry: &str| -> Parsed<_> {
        let (name, size) = entry.split_once('=').ok_or("write a name and a size, as in p=16")?;
        let size = usize::try_from(parse::integer(size)?).map_err(|_| "the size is negative")?;
        Ok((name.trim().to_owned(), size))
    };
    text.trim().trim_end_matches(',').split(',').map(size).collect()
}

/// What stands between the commas of a list, which may have brackets and a last comma.
fn entries(text: &str) -> impl Iterator<Item = &str> {
    let list = text.trim().trim_start_matches(['(', '[']).trim_end_matches([')', ']']);
    list.trim().trim_end_matches(',').split(',').map(str::trim)
}

/// `0:0,4:4`. An entry with no colon is for both ends.
pub(crate) fn widths(text: &str) -> Parsed<Vec<(usize, usize)>> {
    let width = |text| -> Parsed<usize> {
        let width = parse::integer(text)?;
        Ok(width.try_into().map_err(|_| format!("the width {width} is negative"))?)
    };
    let both = |entry| {
        let (before, after) = str::split_once(entry, ':').unwrap_or((entry, entry));
        Ok((width(before)?, width(after)?))
    };
    if text.matches(['(', '[']).count() > 1 {
        return Err("write BEFORE:AFTER for each axis, as in 0:0,4:4".into());
    }
    entries(text).map(both).collect()
}

/// Numbers such as `0.5`, `-1e-3` or `1/255`, with commas or spaces between.
pub(crate) fn numbers(text: &str) -> Parsed<Vec<f64>> {
    // A space beside a slash separates no numbers.
    let text =
        text.replace('\u{2212}', "-").split('/').map(str::trim).collect::<Vec<_>>().join("/");
    let real = |text: &str| text.parse::<f64>().map_err(|_| format!("{text:?} is not a number"));
    let number = |text: &str| -> Parsed<f64> {
        let (above, below) = text.split_once('/').unwrap_or((text, "1"));
        match (real(above)?, real(below)?) {
            (_, 0.0) => Err(format!("{text:?} divides by zero").into()),
            (above, below) => Ok(above / below),
        }
    };
    if entries(&text).any(str::is_empty) {
        return Err("a number is missing".into());
    }
    entries(&text).flat_map(str::split_whitespace).map(number).collect()
}

/// `old=new`, or several with commas between.
pub(crate) fn renaming(text: &str) -> Parsed<Vec<(String, String)>> {
    let pair = |entry: &str| -> Parsed<_> {
        let (old, new) = entry.split_once('=').ok_or("write both names, as in t2m=temp")?;
        Ok((old.trim().to_owned(), new.trim().to_owned()))
    };
    if text.matches('=').count() > 1 {
        text.split(',').map(pair).collect()
    } else {
        Ok(vec![pair(text)?])
    }
}
