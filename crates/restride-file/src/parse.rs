//! Arguments as people type them.
//!
//! [`ItemType`](crate::ItemType) and [`Format`](crate::Format) are read by [`str::parse`].

use std::num::IntErrorKind;

use restride::{Order, Slice};

use crate::error::{Result, ensure, fault};
use crate::step::{Axis, PerAxis, Selection};
use crate::text::quote;

/// One whole number, such as an axis.
///
/// ```
/// assert_eq!(restride_file::internal::parse::integer(" -1_000")?, -1000);
/// # Ok::<(), restride_file::Error>(())
/// ```
pub fn integer(text: &str) -> Result<isize> {
    // The minus of typeset text comes along when a command is pasted.
    let plain = text.trim().replace('\u{2212}', "-").replace('_', "");
    plain.parse().map_err(|error: std::num::ParseIntError| match error.kind() {
        IntErrorKind::Empty => fault!(Argument, "a number is missing"),
        IntErrorKind::PosOverflow | IntErrorKind::NegOverflow => {
            fault!(Argument, "{} overflows the limit of {}", quote(text.trim()), isize::MAX)
        }
        _ => fault!(Argument, "{} is not a whole number", quote(text.trim())),
    })
}

/// A list of whole numbers, such as axes or a shape. `()` is the empty list.
///
/// ```
/// for text in ["100,-1", "100x-1", "(100, -1)", "[100 -1]", "100 × -1"] {
///     assert_eq!(restride_file::internal::parse::integers(text)?, [100, -1]);
/// }
/// # Ok::<(), restride_file::Error>(())
/// ```
pub fn integers(text: &str) -> Result<Vec<isize>> {
    let mut numbers = Vec::new();
    for entry in entries(text)?.into_iter().flat_map(|entry| entry.split(['x', 'X', '×'])) {
        ensure!(!entry.trim().is_empty(), Argument, "a number is missing in {}", quote(text));
        for number in entry.split_whitespace() {
            ensure!(
                numbers.is_empty() || number.len() != 3 || !number.starts_with('0'),
                Argument,
                "commas and spaces separate numbers, so write those in {} with nothing between \
                 the thousands",
                quote(text)
            );
            numbers.push(integer(number)?);
        }
    }
    Ok(numbers)
}

/// As [`integers`], but none may be negative.
///
/// ```
/// assert_eq!(restride_file::internal::parse::counts("2x2x1")?, [2, 2, 1]);
/// assert!(restride_file::internal::parse::counts("2,-1").is_err());
/// # Ok::<(), restride_file::Error>(())
/// ```
pub fn counts(text: &str) -> Result<Vec<usize>> {
    let count = |number: isize| {
        usize::try_from(number).map_err(|_| fault!(Argument, "the count {number} is negative"))
    };
    integers(text)?.into_iter().map(count).collect()
}

/// A Python subscript, with or without its brackets.
///
/// ```
/// use restride::Slice;
///
/// let slices = restride_file::internal::parse::slices("[10:20, ..., ::-1, 3]")?;
/// assert_eq!(slices, [(10..20).into(), Slice::Ellipsis, Slice::every(-1), Slice::Index(3)]);
/// # Ok::<(), restride_file::Error>(())
/// ```
pub fn slices(text: &str) -> Result<Vec<Slice>> {
    entries(text)?.into_iter().map(slice).collect()
}

fn slice(text: &str) -> Result<Slice> {
    let bound = |text: &str| match text {
        "" | "None" => Ok(None),
        _ => integer(text).map(Some),
    };
    let range = |start, stop, step| {
        Ok(Slice::Range {
            start: bound(start)?,
            stop: bound(stop)?,
            step: bound(step)?.unwrap_or(1),
        })
    };
    match text.split(':').map(str::trim).collect::<Vec<_>>()[..] {
        ["..." | "…"] => Ok(Slice::Ellipsis),
        ["None" | "newaxis" | "np.newaxis"] => Ok(Slice::NewAxis),
        [""] => Err(fault!(Argument, "an entry is empty: write `:` for a whole axis")),
        [index] => integer(index).map(Slice::Index),
        [start, stop] => range(start, stop, ""),
        [start, stop, step] => range(start, stop, step),
        _ => Err(fault!(Argument, "{} has more parts than start:stop:step", quote(text.trim()))),
    }
}

/// A number, or the name of a dimension.
pub fn axis(text: &str) -> Result<Axis> {
    let text = unquoted(text);
    let is_number = text.chars().all(|it| it.is_ascii_digit() || "+-\u{2212}_., ".contains(it));
    if is_number && text != "..." { integer(text).map(Axis::Number) } else { Ok(text.into()) }
}

/// A list of [`axis`]. Numbers may be written as [`integers`] has them.
pub fn axes(text: &str) -> Result<Vec<Axis>> {
    let has_names = text.contains(|it: char| it.is_alphabetic() && !"xX".contains(it) || it == '…')
        || text.contains("...")
        || !text.contains(|it: char| it.is_ascii_digit()) && text.contains(['x', 'X']);
    match integers(text) {
        Err(_) if has_names || text.contains(['x', 'X']) && text.contains(',') => {
            names(text)?.iter().map(|it| axis(it)).collect()
        }
        numbers => Ok(numbers?.into_iter().map(Axis::Number).collect()),
    }
}

/// Names with commas between them, or else spaces.
pub fn names(text: &str) -> Result<Vec<String>> {
    let names = match entries(text)?[..] {
        [only] if unquoted(only) == only.trim() => only.split_whitespace().collect(),
        ref all => all.to_vec(),
    };
    ensure!(
        !names.iter().any(|it| unquoted(it).is_empty()),
        Argument,
        "a name is missing in {}",
        quote(text)
    );
    Ok(names.into_iter().map(|name| unquoted(name).to_owned()).collect())
}

/// `text` without the space and the quotes that may come along when it is pasted.
fn unquoted(text: &str) -> &str {
    let text = text.trim();
    let within = |mark: char| text.strip_prefix(mark)?.strip_suffix(mark);
    within('\'').or(within('"')).unwrap_or(text)
}

/// Entries such as `time=0:24,level=3,1`: each axis, with the values that follow it.
pub fn named(text: &str) -> Result<Vec<(Axis, Vec<&str>)>> {
    let mut all = Vec::<(Axis, Vec<&str>)>::new();
    for entry in entries(text)? {
        match (entry.split_once('='), all.last_mut()) {
            (Some((name, value)), _) => all.push((axis(name)?, vec![value.trim()])),
            (None, Some((_, values))) => values.push(entry.trim()),
            (None, None) => {
                return Err(fault!(Argument, "{} lacks a name and `=` before it", quote(entry)));
            }
        }
    }
    Ok(all)
}

/// A value for each axis, as `in_order` reads them, or for some by name, as in `lat=32,lon=32`.
pub fn per_axis<T, E: From<crate::Error>>(
    text: &str,
    in_order: impl Fn(&str) -> Result<Vec<T>, E>,
) -> Result<PerAxis<T>, E> {
    if !text.contains('=') {
        return in_order(text).map(PerAxis::InOrder);
    }
    let one = |(axis, values): (Axis, Vec<&str>)| {
        let mut values = in_order(&values.join(","))?;
        let many = || fault!(Argument, "{axis} takes one value, and each other axis its own name");
        Ok((axis.clone(), values.pop().filter(|_| values.is_empty()).ok_or_else(many)?))
    };
    named(text)?.into_iter().map(one).collect::<Result<_, E>>().map(PerAxis::Named)
}

/// A step and any unit, as in `0.5um`.
pub fn step(text: &str) -> Result<(f64, &str)> {
    let text = unquoted(text);
    let mut ends = (1..=text.len().min(64)).rev().filter_map(|at| text.split_at_checked(at));
    let found = ends.find_map(|(number, unit)| Some((number.parse().ok()?, unit.trim())));
    let is_unit = |it: &(f64, &str)| it.1.chars().all(char::is_alphabetic);
    found
        .filter(is_unit)
        .ok_or_else(|| fault!(Argument, "{} is not a step such as 0.5um", quote(text)))
}

/// Steps by the names of their dimensions, as in `z=2um,y=0.5um`.
pub fn spacings(text: &str) -> Result<Vec<(String, f64, String)>> {
    let spacing = |(axis, values): (Axis, Vec<&str>)| match (&axis, &values[..]) {
        (Axis::Name(name), [only]) => step(only).map(|it| (name.clone(), it.0, it.1.to_owned())),
        _ => Err(fault!(Argument, "{axis} needs its name and one step, as in z=0.5um")),
    };
    named(text)?.into_iter().map(spacing).collect()
}

/// Values of coordinates, as in `lat=20:80,level=500,850`.
pub fn selections(text: &str) -> Result<Vec<(Axis, Selection)>> {
    let selection = |(axis, mut values): (Axis, Vec<&str>)| {
        let last = values.len() - 1;
        let is_list = values[0].starts_with(['[', '(']) && values[last].ends_with([']', ')']);
        if is_list {
            values[0] = &values[0][1..];
            values[last] = &values[last][..values[last].len() - 1];
        }
        let mut values = Vec::from_iter(values.into_iter().map(|it| unquoted(it).to_owned()));
        ensure!(!values.iter().any(String::is_empty), Argument, "a value of {axis} is missing");
        Ok((
            axis,
            if is_list || last > 0 {
                Selection::Several(values)
            } else {
                Selection::One(values.remove(0))
            },
        ))
    };
    named(text)?.into_iter().map(selection).collect()
}

/// What stands between the commas of a list, which may have brackets and a last comma.
fn entries(text: &str) -> Result<Vec<&str>> {
    let text = text.trim();
    ensure!(!text.is_empty(), Argument, "the list is empty: write `()` for no axes");
    let within = |open, close| text.strip_prefix(open)?.strip_suffix(close);
    let list = within('(', ')').or(within('[', ']')).unwrap_or(text);
    Ok(list.trim().split_terminator(',').collect())
}

/// A number of bytes. `K`, `M`, `G` and `T` are powers of 1024, as are `KiB` and so on. `KB`, `MB`
/// and so on are powers of 1000. Letter case does not matter.
///
/// ```
/// assert_eq!(restride_file::internal::parse::bytes("256M")?, 256 << 20);
/// assert_eq!(restride_file::internal::parse::bytes("1.5GiB")?, 3 << 29);
/// assert_eq!(restride_file::internal::parse::bytes("2 mb")?, 2_000_000);
/// # Ok::<(), restride_file::Error>(())
/// ```
pub fn bytes(text: &str) -> Result<u64> {
    let mut plain = text.trim().to_ascii_lowercase().replace('_', "");
    if plain.ends_with(['k', 'm', 'g', 't', 'p', 'e']) {
        plain.push_str("ib");
    }
    let count = match plain.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        // With no unit, a fraction is a slip, and rounding it would misplace an offset.
        None if !plain.ends_with('b') => plain.parse().ok(),
        None => plain.parse().ok().map(|size: bytesize::ByteSize| size.0),
    };
    count.ok_or_else(|| {
        fault!(Argument, "{} is not a number of bytes such as 416, 256M or 1.5GiB", quote(text))
    })
}

/// `c` or `f`, in either case, or their longer names.
///
/// ```
/// assert_eq!(restride_file::internal::parse::order("F")?, restride::Order::Fortran);
/// # Ok::<(), restride_file::Error>(())
/// ```
pub fn order(text: &str) -> Result<Order> {
    match text.trim().to_ascii_lowercase().as_str() {
        "c" | "row-major" => Ok(Order::C),
        "f" | "fortran" | "column-major" => Ok(Order::Fortran),
        _ => Err(fault!(Argument, "the order is c or f, not {}", quote(text))),
    }
}
