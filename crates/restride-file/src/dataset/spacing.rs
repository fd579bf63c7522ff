//! How far apart the indices of a dimension lie, and in which unit.

use crate::error::{Result, ensure};
use crate::text::quote;

/// A new index `i` lies where the index `origin + i * step` of the source does.
#[derive(Clone, Copy)]
pub(crate) struct IndexMap {
    pub(crate) origin: f64,
    pub(crate) step: f64,
}

impl IndexMap {
    pub(crate) const SAME: Self = Self { origin: 0.0, step: 1.0 };

    pub(super) fn then(self, next: Self) -> Self {
        Self { origin: self.origin + self.step * next.origin, step: self.step * next.step }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Spacing {
    pub(crate) step: f64,
    /// By its name in UDUNITS, if it is one that we know.
    pub(crate) unit: Option<String>,
}

/// The name of each unit, then its other spellings.
const UNITS: [&[&str]; 15] = [
    &["angstrom", "Å", "\u{212b}"],
    &["picometer", "pm"],
    &["nanometer", "nm"],
    &["micrometer", "um", "µm", "\u{3bc}m", "micron"],
    &["millimeter", "mm"],
    &["centimeter", "cm"],
    &["meter", "m"],
    &["kilometer", "km"],
    &["nanosecond", "ns"],
    &["microsecond", "us", "µs", "\u{3bc}s"],
    &["millisecond", "ms", "msec"],
    &["second", "s", "sec"],
    &["minute", "min"],
    &["hour", "h", "hr"],
    &["day", "d"],
];

/// The prefixes that OME-Zarr allows before `meter` and `second`.
const PREFIXES: &str = "yocto zepto atto femto pico nano micro milli centi deci hecto kilo mega giga tera peta exa zetta yotta";

impl Spacing {
    /// Refuses a unit that is no time for an axis that `is_time`, or no length for one in space.
    pub(crate) fn check_unit(&self, axis: &str, is_time: bool) -> Result<()> {
        let Some(unit) = &self.unit else { return Ok(()) };
        let (kind, example, base, others) = match is_time {
            true => ("time", "ms", "second", "minute hour day"),
            false => ("length", "um", "meter", "angstrom inch foot yard mile parsec"),
        };
        let is_in = |list: &str, word: &str| list.split(' ').any(|it| it == word);
        let is_metric =
            unit.strip_suffix(base).is_some_and(|it| it.is_empty() || is_in(PREFIXES, it));
        ensure!(
            is_metric || is_in(others, unit),
            Format,
            "spacing: {} needs a unit of {kind}, such as {example}, or none, but has {}",
            quote(axis),
            quote(unit)
        );
        Ok(())
    }

    pub(crate) fn new(step: f64, unit: Option<&str>) -> Self {
        let named = |unit: &str| {
            let word = unit.to_lowercase().replace("metre", "meter");
            let word = word.strip_suffix('s').filter(|it| it.len() > 3).unwrap_or(&word);
            let is_it =
                |names: &&&[&str]| names.contains(&unit) || word.len() > 2 && names.contains(&word);
            UNITS.iter().find(is_it).map_or(unit, |names| names[0]).to_owned()
        };
        Self { step, unit: unit.map(str::trim).filter(|it| !it.is_empty()).map(named) }
    }
}
