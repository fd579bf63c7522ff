//! The values of a coordinate, in memory.

use std::cmp::Ordering;
use std::fmt;

use restride::Number;

use super::calendar::{Epoch, split_units};
use super::planning::Planning;
use super::variable::Variable;
use crate::error::{Result, fault};
use crate::item_type::{ItemType, Scalar};
use crate::text::quote;

/// One value, as a reader sees it. A gap is a NaN, and a date is still a number.
#[derive(Clone, Debug)]
pub(super) enum Label {
    Integer(i128),
    Real(f64),
    Text(String),
}

impl Label {
    pub(super) const GAP: Self = Self::Real(f64::NAN);

    pub(super) fn number(text: &str) -> Option<Self> {
        let plain = text.trim().replace('\u{2212}', "-").replace('_', "");
        // `-0` is a float of its own.
        let integer = plain.parse().ok().filter(|_| plain != "-0").map(Self::Integer);
        integer.or_else(|| plain.parse().ok().map(Self::Real))
    }

    pub(super) fn real(&self) -> f64 {
        match *self {
            Self::Integer(integer) => integer as f64,
            Self::Real(real) => real,
            Self::Text(_) => f64::NAN,
        }
    }

    pub(super) fn is_gap(&self) -> bool {
        matches!(self, Self::Real(real) if real.is_nan())
    }

    /// Gaps come last.
    pub(super) fn order(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Integer(one), Self::Integer(other)) => one.cmp(other),
            (Self::Text(one), Self::Text(other)) => one.cmp(other),
            _ => {
                self.real().partial_cmp(&other.real()).unwrap_or(self.is_gap().cmp(&other.is_gap()))
            }
        }
    }

    pub(super) fn is_near(&self, other: &Self, slack: f64) -> bool {
        match (self, other) {
            (Self::Real(_), _) | (_, Self::Real(_)) => {
                self.real() == other.real() || (self.real() - other.real()).abs() <= slack
            }
            _ => self == other,
        }
    }

    /// The item of a number. A float is rounded, and any other type must hold it exactly.
    pub(super) fn item(&self, scalar: Scalar) -> Option<Vec<u8>> {
        match *self {
            Self::Text(_) => None,
            _ if scalar.is_float() || scalar.kind == 'c' => scalar.item_of_real(self.real()),
            _ if !"biumM".contains(scalar.kind) => None,
            Self::Integer(integer) => scalar.item_of_integer(integer),
            Self::Real(real) => {
                scalar.item_of_integer((real.fract() == 0.0).then_some(real as i128)?)
            }
        }
    }

    pub(super) fn of_item(item: &[u8], scalar: Scalar) -> Option<Self> {
        Some(match scalar.kind {
            'm' | 'M' if scalar.integer(item) == i64::MIN.into() => Self::GAP,
            'b' | 'i' | 'u' | 'm' | 'M' => Self::Integer(scalar.integer(item)),
            'S' => Self::Text(String::from_utf8_lossy(item).trim_end_matches('\0').into()),
            'U' => {
                let letters =
                    item.chunks(4).filter_map(|it| char::from_u32(scalar.bits(it) as u32));
                Self::Text(String::from_iter(letters).trim_end_matches('\0').into())
            }
            _ => Self::Real(scalar.real(item)?),
        })
    }
}

impl PartialEq for Label {
    fn eq(&self, other: &Self) -> bool {
        matches!(self, Self::Text(_)) == matches!(other, Self::Text(_)) && self.order(other).is_eq()
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Integer(integer) => integer.fmt(f),
            // The digits that a float32 gains as a float64 mean nothing.
            Self::Real(real) if f64::from(real as f32) == real => match real.abs() < 1e16 {
                true => (real as f32).fmt(f),
                false => write!(f, "{:e}", real as f32),
            },
            Self::Real(real) if real.abs() >= 1e16 => write!(f, "{real:e}"),
            Self::Real(real) => real.fmt(f),
            Self::Text(ref text) => f.write_str(text),
        }
    }
}

/// How far the rounding in making some `labels` of this type may have moved one of them.
pub(super) fn tolerance(scalar: Scalar, labels: &[Label]) -> f64 {
    let sizes = labels.iter().map(|it| it.real().abs()).filter(|it| it.is_finite());
    // Doubles are often made from singles, or by adding a step over and over.
    let reals = || labels.iter().map(Label::real).filter(|it| it.is_finite());
    let was_single = || {
        reals().all(|it| f64::from(it as f32) == it)
            && reals().take(64).any(|it| (it as f32).to_string().parse() != Ok(it))
    };
    let is_single = scalar.is_float() && (scalar.size <= 4 || was_single());
    sizes.fold(0.0, f64::max) * if is_single { 2.0 * f64::from(f32::EPSILON) } else { 1e-13 }
}

impl Variable {
    /// Its values in C order.
    pub(super) fn labels(&self, planning: &mut Planning<'_, '_>) -> Result<Vec<Label>> {
        let (task, name) = (self.task()?, quote(&self.name));
        let neither =
            || fault!(ItemType, "the coordinate {name} holds neither real numbers nor text");
        let (scalar, count) = (self.scalar().ok_or_else(neither)?, task.shape().iter().product());
        planning.check_labels(count, scalar.size).map_err(|error| self.blame(error))?;
        let items = task.clone().gather(true, &mut planning.reading())?;
        let label = |item: &[u8]| {
            let label = Label::of_item(item, scalar).ok_or_else(neither)?;
            Ok(match self.meaning.packing {
                _ if self.meaning.markers.iter().any(|marker| marker == item) => Label::GAP,
                Some(packing) => Label::Real(label.real() * packing.scale + packing.offset),
                None => label,
            })
        };
        (0..count).map(|nth| label(&items[nth * scalar.size..][..scalar.size])).collect()
    }

    pub(crate) fn texts(&self, planning: &mut Planning<'_, '_>) -> Result<Vec<String>> {
        Ok(self.labels(planning)?.iter().map(Label::to_string).collect())
    }

    /// Whether its numbers count time from some date.
    pub(super) fn holds_dates(&self) -> bool {
        self.meaning.units.as_deref().and_then(split_units).is_some()
    }

    /// How its numbers stand for dates, if they do.
    pub(super) fn epoch(&self) -> Result<Option<Epoch>> {
        match (self.scalar().and_then(Epoch::of_type), &self.meaning.units) {
            (None, Some(units)) => Epoch::of_units(units, self.meaning.calendar.as_deref()),
            (epoch, _) => Ok(epoch),
        }
    }

    /// Its own type if that holds all these numbers, and otherwise a wider one.
    pub(super) fn type_for<'a>(&self, numbers: impl Iterator<Item = &'a Label> + Clone) -> Scalar {
        let own = self.scalar().filter(|_| self.meaning.packing.is_none());
        let holds = |scalar: &Scalar| {
            let is_free = |item| Some(*scalar) != own || !self.meaning.markers.contains(&item);
            numbers.clone().all(|it| it.is_gap() || it.item(*scalar).is_some_and(is_free))
        };
        let is_whole = own.is_some_and(|it| !it.is_float());
        let wider = is_whole.then(|| Scalar::of_number(Number::I64));
        own.into_iter().chain(wider).find(holds).unwrap_or(Scalar::of_number(Number::F64))
    }

    /// Gives it these values, in the type `to` or else the one that suits them.
    pub(super) fn relabel(
        &mut self,
        shape: &[usize],
        numbers: &[Label],
        to: Option<Scalar>,
        planning: &mut Planning<'_, '_>,
    ) -> Result<()> {
        let to = to.unwrap_or_else(|| self.type_for(numbers.iter()));
        if Some(to) != self.scalar() || self.meaning.packing.is_some() {
            let has_gaps = numbers.iter().any(Label::is_gap);
            self.meaning.markers = Vec::from_iter(has_gaps.then(|| to.spare_marker()));
            (self.meaning.packing, self.meaning.has_other_sign) = (None, false);
            (self.meaning.valid, self.notes.fill) = ([None; 2], None);
        }
        let gap = self.meaning.markers.first().cloned().unwrap_or_else(|| to.spare_marker());
        let mut items = Vec::with_capacity(numbers.len() * to.size);
        for number in numbers {
            let item = if number.is_gap() { Some(gap.clone()) } else { number.item(to) };
            items.extend(item.ok_or_else(|| fault!(ItemType, "{number} is too large to store"))?);
        }
        let reals = || numbers.iter().map(Label::real);
        let ends = [reals().fold(f64::NAN, f64::min), reals().fold(f64::NAN, f64::max)];
        for (side, wider) in [f64::min, f64::max].into_iter().enumerate() {
            let end =
                to.item_of_real(ends[side]).and_then(|it| to.real(&it)).filter(|_| to.is_float());
            let end = end.unwrap_or(ends[side]);
            self.meaning.actual[side] = self.meaning.actual[side].map(|_| end);
            self.meaning.valid[side] = self.meaning.valid[side].map(|old| wider(old, end));
        }
        self.hold(to.into(), shape, items, planning)
    }

    /// Puts `items` in the place of its own.
    pub(super) fn hold(
        &mut self,
        item_type: ItemType,
        shape: &[usize],
        items: Vec<u8>,
        planning: &mut Planning<'_, '_>,
    ) -> Result<()> {
        planning.pay_for_labels(items.len())?;
        (self.task, self.is_changed) = (Ok(self.task()?.replaced(item_type, shape, items)?), true);
        Ok(())
    }
}
