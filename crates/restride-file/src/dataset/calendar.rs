//! Dates in the calendars of climate data.
//!
//! An *instant* counts nanoseconds from the start of a calendar's year 0.

use std::ops::Range;

use crate::error::{Result, ensure, fault};
use crate::item_type::Scalar;
use crate::text::quote;

const SECOND: i128 = 1_000_000_000;
pub(super) const DAY: i128 = 86_400 * SECOND;

/// Each unit's nanoseconds and names, of which NumPy's is the last. A plural may follow the others.
pub(super) const UNITS: [(i128, &[&str]); 8] = [
    (7 * DAY, &["week", "W"]),
    (DAY, &["day", "d", "D"]),
    (3600 * SECOND, &["hour", "hr", "h"]),
    (60 * SECOND, &["minute", "min", "m"]),
    (SECOND, &["second", "sec", "s"]),
    (1_000_000, &["millisecond", "millisec", "msec", "ms"]),
    (1_000, &["microsecond", "microsec", "usec", "us"]),
    (1, &["nanosecond", "ns"]),
];

/// The nanoseconds of a unit of time.
pub(super) fn unit(name: &str) -> Option<i128> {
    let lower = name.to_ascii_lowercase();
    let singular = lower.strip_suffix('s').filter(|it| it.len() > 1).unwrap_or(&lower);
    let is_it = |names: &[&str]| names.contains(&singular) || names.contains(&name);
    UNITS.iter().find(|unit| is_it(unit.1)).map(|unit| unit.0)
}

/// The nanoseconds of the units of a duration. They are spelled out, since `m` may be a metre.
pub(super) fn duration(units: &str) -> Option<i128> {
    let singular = units.trim().trim_end_matches('s');
    UNITS.iter().find(|unit| unit.1[0] == singular).map(|unit| unit.0)
}

/// Whether these are the units of dates or of durations.
pub(crate) fn counts_time(units: &str) -> bool {
    split_units(units).is_some() || duration(units).is_some()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Calendar {
    /// Julian up to 4 October 1582, and Gregorian from the next day, which is 15 October.
    Standard,
    ProlepticGregorian,
    NoLeap,
    Days360,
}

/// A year, a month and a day, the last two from 1.
type Day = [i128; 3];

const LAST_JULIAN: Day = [1582, 10, 4];
const FIRST_GREGORIAN: Day = [1582, 10, 15];

impl Calendar {
    pub(super) fn named(name: Option<&str>) -> Result<Self> {
        Ok(match name.map(|it| it.trim().to_ascii_lowercase()).as_deref() {
            None | Some("standard" | "gregorian") => Self::Standard,
            Some("proleptic_gregorian") => Self::ProlepticGregorian,
            Some("noleap" | "365_day") => Self::NoLeap,
            Some("360_day") => Self::Days360,
            Some(other) => {
                let known = "standard, proleptic_gregorian, noleap and 360_day";
                return Err(fault!(Format, "the calendar {} is none of {known}", quote(other)));
            }
        })
    }

    /// The instant from which this calendar and `other` give each day one name, if there is one.
    pub(super) fn agrees_from(self, other: Self) -> Option<i128> {
        let is_gregorian = |it| matches!(it, Self::Standard | Self::ProlepticGregorian);
        let reform =
            (is_gregorian(self) && is_gregorian(other)).then(|| self.days(FIRST_GREGORIAN) * DAY);
        if self == other { Some(i128::MIN) } else { reform }
    }

    /// The days from the start of year 0. The Julian ones count on into the Gregorian.
    fn days(self, day @ [year, month, of_month]: Day) -> i128 {
        // With years that start in March, a leap day comes last.
        let (from_march, years) = ((month + 9) % 12, year - i128::from(month < 3));
        let leap_days = match self {
            Self::Days360 => return 360 * year + 30 * (month - 1) + of_month - 1,
            Self::NoLeap => -1,
            Self::Standard if day <= LAST_JULIAN => years.div_euclid(4) - 2,
            _ => years.div_euclid(4) - years.div_euclid(100) + years.div_euclid(400),
        };
        365 * years + leap_days + (153 * from_march + 2) / 5 + of_month + 59
    }

    fn day(self, days: i128) -> Day {
        // The last value of each part with which the day has begun.
        let mut day = [0, 1, 1];
        for (part, mut range) in [-(1_i128 << 80)..1 << 80, 1..13, 1..32].into_iter().enumerate() {
            while range.end - range.start > 1 {
                day[part] = range.start.midpoint(range.end);
                let is_skipped =
                    self == Self::Standard && LAST_JULIAN < day && day < FIRST_GREGORIAN;
                match self.days(if is_skipped { FIRST_GREGORIAN } else { day }) <= days {
                    true => range.start = day[part],
                    false => range.end = day[part],
                }
            }
            day[part] = range.start;
        }
        day
    }

    /// The instants that a date covers: all of a month for `2023-03`, and so on. It may have a time
    /// and a zone, as ISO 8601 or CF's units write them.
    pub(super) fn period(self, text: &str) -> Result<Range<i128>> {
        let not_one = || fault!(Format, "{} is not a date such as 2023-03-01T06:00", quote(text));
        let (parts, (start, length)) = split_date(text.trim()).ok_or_else(not_one)?;
        let day = [0, 1, 2].map(|nth| parts.get(nth).copied().unwrap_or(1));
        let [year, month, of_month] = day;
        ensure!(
            (1..=12).contains(&month) && of_month > 0 && self.day(self.days(day)) == day,
            Format,
            "the calendar has no day {}",
            quote(text)
        );
        let first = self.days(day) * DAY + start;
        let end = match parts.len() {
            1 => self.days([year + 1, 1, 1]) * DAY,
            2 => self.days([year + month / 12, month % 12 + 1, 1]) * DAY,
            _ => first + length,
        };
        Ok(first..end)
    }

    /// ISO 8601, with no more of the time than it takes.
    pub(super) fn text(self, instant: i128) -> String {
        let ([year, month, day], time) =
            (self.day(instant.div_euclid(DAY)), instant.rem_euclid(DAY));
        let (seconds, fraction) = (time / SECOND, format!(".{:09}", time % SECOND));
        let clock = format!("T{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
        let clock = clock + fraction.trim_end_matches('0').trim_end_matches('.');
        format!("{year:04}-{month:02}-{day:02}{}", if time == 0 { "" } else { &clock })
    }
}

fn digits(text: &str, most: usize) -> Option<i128> {
    let is_plain = text.len() <= most && text.bytes().all(|it| it.is_ascii_digit());
    text.parse().ok().filter(|_| is_plain)
}

/// The year and any month and day. Then the time from midnight in UTC, and how long it lasts.
fn split_date(text: &str) -> Option<(Vec<i128>, (i128, i128))> {
    let text = ["Z", "UTC", "GMT"].iter().fold(text, |text, zone| text.trim_end_matches(zone));
    let (day, time) = text.split_once(['T', ' ']).unwrap_or((text, ""));
    let mut parts = day.strip_prefix('-').unwrap_or(day).splitn(3, ['-', '/']);
    let year = digits(parts.next()?, 7)? * if day.starts_with('-') { -1 } else { 1 };
    let parts: Vec<_> = [Some(year)].into_iter().chain(parts.map(|it| digits(it, 2))).collect();
    let (parts, time) = (parts.into_iter().collect::<Option<Vec<_>>>()?, time.trim());
    if time.is_empty() {
        return Some((parts, (0, DAY)));
    }
    let (clock, zone) = time.split_at(time.find(['+', '-', ' ']).unwrap_or(time.len()));
    let (clock, fraction) = clock.split_once('.').unwrap_or((clock, ""));
    let (mut start, mut length) = (0, DAY);
    let mut counts = [24, 60, 60].into_iter();
    for part in clock.split(':') {
        let count = counts.next()?;
        length /= count;
        start += length * digits(part, 2).filter(|&it| it < count)?;
    }
    for digit in fraction.chars() {
        (length <= SECOND).then_some(())?;
        start += length / 10 * i128::from(digit.to_digit(10)?);
        length = (length / 10).max(1);
    }
    let zone = zone.trim();
    let east = zone.trim_start_matches(['+', '-']);
    let (hours, minutes) = match east.split_once(':') {
        _ if east.is_empty() => ("0", "0"),
        Some(both) => both,
        None if east.len() > 2 => east.split_at_checked(east.len() - 2)?,
        None => (east, "0"),
    };
    let ahead = (digits(hours, 2)? * 60 + digits(minutes, 2)?) * 60 * SECOND;
    let start = if zone.starts_with('-') { start + ahead } else { start - ahead };
    (parts.len() == 3).then_some((parts, (start, length)))
}

/// How numbers stand for instants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Epoch {
    pub(super) calendar: Calendar,
    /// The instant of the number 0.
    pub(super) origin: i128,
    /// The nanoseconds from one number to the next.
    pub(super) tick: i128,
}

/// The two sides of units such as `days since 1970-01-01`.
pub(super) fn split_units(units: &str) -> Option<(&str, &str)> {
    let at = units.to_ascii_lowercase().find(" since ")?;
    Some((units[..at].trim(), units[at + " since ".len()..].trim()))
}

impl Epoch {
    /// `None` if the units are not those of dates.
    pub(super) fn of_units(units: &str, calendar: Option<&str>) -> Result<Option<Self>> {
        let Some((name, origin)) = split_units(units) else { return Ok(None) };
        let calendar = Calendar::named(calendar)?;
        let is_month = calendar == Calendar::Days360 && name.trim_end_matches('s') == "month";
        let tick = unit(name).or(is_month.then_some(30 * DAY)).ok_or_else(|| {
            fault!(Format, "the units {} count in steps of no fixed length", quote(units))
        })?;
        Ok(Some(Self { calendar, origin: calendar.period(origin)?.start, tick }))
    }

    /// That of NumPy's dates, if they count in steps of a fixed length.
    pub(super) fn of_type(scalar: Scalar) -> Option<Self> {
        let (count, name) = scalar.tick.filter(|_| scalar.kind == 'M')?;
        let (calendar, tick) =
            (Calendar::ProlepticGregorian, i128::from(count) * numpy_unit(name)?);
        Some(Self { calendar, origin: calendar.days([1970, 1, 1]) * DAY, tick })
    }
}

pub(super) fn numpy_unit(name: &str) -> Option<i128> {
    UNITS.iter().find(|unit| unit.1.last() == Some(&name)).map(|unit| unit.0)
}

/// The ticks of one of NumPy's dates or durations that `text` stands for, if it is a whole number.
pub(super) fn ticks(text: &str, scalar: Scalar) -> Option<i128> {
    let (count, name) = scalar.tick?;
    let months = [("Y", 12), ("M", 1)].into_iter().find(|it| it.0 == name).map(|it| it.1);
    let calendar = Calendar::ProlepticGregorian;
    let amount = match (scalar.kind, months) {
        ('M', None) => calendar.period(text).ok()?.start - calendar.days([1970, 1, 1]) * DAY,
        ('M', Some(_)) => {
            let start = calendar.period(text).ok()?.start;
            let [year, month, _] = calendar.day(start.div_euclid(DAY));
            (calendar.days([year, month, 1]) * DAY == start)
                .then_some(12 * (year - 1970) + month - 1)?
        }
        _ => {
            let (amount, name) = text.trim().split_once(' ')?;
            let each = match (name.trim().trim_end_matches('s'), months) {
                ("year", Some(_)) => 12,
                ("month", Some(_)) => 1,
                _ => unit(name.trim()).filter(|_| months.is_none())?,
            };
            i128::from(amount.parse::<i64>().ok()?) * each
        }
    };
    let tick = i128::from(count) * months.or_else(|| numpy_unit(name))?;
    (amount.checked_rem(tick)? == 0).then(|| amount / tick)
}

#[cfg(test)]
mod tests {
    use super::Calendar::{Days360, NoLeap, ProlepticGregorian, Standard};
    use super::*;

    fn days_between(calendar: Calendar, first: &str, last: &str) -> i128 {
        (calendar.period(last).unwrap().start - calendar.period(first).unwrap().start) / DAY
    }

    #[test]
    fn each_calendar_has_its_own_days() {
        assert_eq!(days_between(Standard, "1582-10-04", "1582-10-15"), 1);
        assert_eq!(days_between(Standard, "0001-01-01", "1948-01-01"), 711_128);
        assert_eq!(days_between(ProlepticGregorian, "0001-01-01", "1970-01-01"), 719_162);
        assert_eq!(days_between(Standard, "1500-02-29", "1500-03-01"), 1);
        assert_eq!(days_between(NoLeap, "2000", "2004-03"), 4 * 365 + 59);
        assert_eq!(days_between(Days360, "2000-02-30", "2001"), 301);
        let missing = [(Standard, "1582-10-10"), (Standard, "1900-02-29"), (NoLeap, "2000-02-29")];
        for (calendar, day) in missing.into_iter().chain([(Days360, "2000-01-31")]) {
            assert!(calendar.period(day).unwrap_err().to_string().contains("has no day"), "{day}");
        }
    }

    #[test]
    fn every_day_reads_back() {
        for calendar in [Standard, ProlepticGregorian, NoLeap, Days360] {
            let reform = calendar.days([1582, 9, 1]);
            for days in (-800..800_000).step_by(397).chain(reform..reform + 800) {
                let text = calendar.text(days * DAY + 90 * SECOND + 5);
                assert_eq!(calendar.period(&text).unwrap().start, days * DAY + 90 * SECOND + 5);
            }
        }
    }

    #[test]
    fn times_and_zones_are_read_as_people_write_them() {
        let start = |text| Standard.period(text).unwrap().start;
        let spellings = [
            "1992-10-8 15:15:42.5 -6:00",
            "1992-10-08T21:15:42.500Z",
            "1992-10-08 21:15:42.5 UTC",
            "1992-10-09T02:45:42.5+0530",
        ];
        for text in spellings {
            assert_eq!(Standard.text(start(text)), "1992-10-08T21:15:42.5");
        }
        assert_eq!(Standard.period("2023-12").unwrap(), start("2023-12-01")..start("2024"));
        assert_eq!(Standard.period("2023-1-2T03").unwrap().end, start("2023-01-02 04:00"));
        for text in ["", "x", "2023-03-01:2023", "2023-03-01T25", "2023T01", "2023-3-1 1.5"] {
            assert!(Standard.period(text).is_err(), "{text}");
        }
    }
}
