//! Constant borders: what they hold in data, and how a coordinate runs on into them.

use super::along::Along;
use super::calendar::ticks;
use super::labels::{Label, tolerance};
use super::planning::Planning;
use super::variable::Variable;
use crate::error::{Result, fault};
use crate::text::quote;

#[derive(Clone, Copy)]
pub(super) enum Constant<'a> {
    /// Zeros, or gaps in packed data and dates, where a stored 0 is some arbitrary value.
    Usual,
    /// As a reader would see it.
    Typed(&'a str),
    Stored(&'a [u8]),
}

impl Variable {
    /// The item for a border. It is empty for zeros.
    pub(super) fn border_item(
        &mut self,
        constant: Constant<'_>,
        planning: &mut Planning<'_, '_>,
    ) -> Result<Vec<u8>> {
        // A scan has no gaps but NaNs, which few of its readers expect, so its border is of zeros.
        let is_scan = self.meaning.position.is_some() && !planning.keeps_attributes;
        let has_offset = self.meaning.packing.is_some_and(|it| it.offset != 0.0);
        if is_scan && (has_offset || matches!(constant, Constant::Typed(_))) {
            self.unpack(planning)?;
        }
        let packing = self.meaning.packing;
        let text = match constant {
            Constant::Usual if is_scan => return Ok(Vec::new()),
            Constant::Usual if packing.is_some() || self.holds_dates() => {
                return self.gap_item(planning);
            }
            Constant::Usual => return Ok(Vec::new()),
            Constant::Stored(item) => return Ok(item.to_vec()),
            Constant::Typed(text) => text,
        };
        let (scalar, items) = (self.scalar(), self.task()?.item_type.briefly());
        let misfit = || fault!(ItemType, "pad: {} is not a value of {items}", quote(text));
        let plain = text.trim().to_ascii_lowercase().replace('\u{2212}', "-").replace('_', "");
        let is_time = scalar.is_some_and(|it| "mM".contains(it.kind));
        let number = match &*plain {
            "0" | "false" if packing.is_none() => return Ok(Vec::new()),
            "true" => Label::Integer(1),
            "nat" if is_time => Label::Integer(i64::MIN.into()),
            "nat" => Label::GAP,
            _ => match Label::number(&plain) {
                Some(number) => number,
                None if is_time => {
                    Label::Integer(scalar.and_then(|it| ticks(text, it)).ok_or_else(misfit)?)
                }
                None => return Err(fault!(Argument, "pad: {} is not a number", quote(text))),
            },
        };
        let scalar = scalar.ok_or_else(misfit)?;
        if number.is_gap()
            && (packing.is_some() || !self.meaning.markers.is_empty() || self.holds_dates())
        {
            return self.gap_item(planning);
        }
        let Some(packing) = packing else { return number.item(scalar).ok_or_else(misfit) };
        let stored = (number.real() - packing.offset) / packing.scale;
        let item =
            Label::Real(if scalar.is_float() { stored } else { stored.round() }).item(scalar);
        item.filter(|item| !self.meaning.markers.contains(item)).ok_or_else(|| {
            fault!(ItemType, "pad: {} lies outside what its packing can hold", quote(text))
        })
    }

    /// Continues a coordinate's even steps into the borders.
    pub(super) fn extend(
        &mut self,
        shape: &[usize],
        changes: &[(usize, &Along)],
        planning: &mut Planning<'_, '_>,
    ) -> Result<()> {
        let cannot = |this: &Self, cause: &str| {
            let name = quote(&this.name);
            this.advise_dropping(fault!(
                Format,
                "pad: the coordinate {name} has no values for the border, since {cause}"
            ))
        };
        let (&[(axis, along)], Some(scalar)) = (changes, self.scalar()) else {
            return Err(cannot(self, "it is no list of numbers"));
        };
        let (before, after) = along.adds_places().unwrap_or_default();
        // Bounds have a row of edges for each index.
        let (size, row) = (shape[axis], shape[axis + 1..].iter().product::<usize>());
        let count = size.saturating_add(before).saturating_add(after);
        planning.check_labels(
            count.saturating_mul(shape.iter().product::<usize>() / size.max(1)),
            scalar.size,
        )?;
        let labels = self.labels(planning)?;
        if size < 2 || labels.iter().any(|it| matches!(it, Label::Text(_))) {
            return Err(cannot(self, "it does not have two numbers to go by"));
        }
        let mut result = Vec::new();
        for plane in labels.chunks((size * row).max(1)) {
            let slack = tolerance(scalar, plane);
            let at =
                |index: i128, edge: usize| match (&plane[edge], &plane[(size - 1) * row + edge]) {
                    (&Label::Integer(first), &Label::Integer(last)) => {
                        Label::Integer(first + (last - first) / (size as i128 - 1) * index)
                    }
                    (first, last) => Label::Real(
                        first.real()
                            + (last.real() - first.real()) / (size - 1) as f64 * index as f64,
                    ),
                };
            let is_even = |(nth, label): (usize, &Label)| {
                label.is_near(&at((nth / row) as i128, nth % row), slack)
            };
            if !plane.iter().enumerate().all(is_even) {
                return Err(cannot(self, "its steps are uneven"));
            }
            let rows = |range: std::ops::Range<i128>| {
                range.flat_map(|index| (0..row).map(move |edge| at(index, edge)))
            };
            result.extend(rows(-(before as i128)..0).chain(plane.iter().cloned()));
            result.extend(rows(size as i128..size as i128 + after as i128));
        }
        let mut shape = shape.to_vec();
        (shape[axis], self.is_rearranged) = (count, true);
        self.relabel(&shape, &result, None, planning)
    }
}
