//! NumPy's dates and durations as text.

use crate::item_type::TIME_UNITS;

const NOT_A_TIME: i64 = i64::MIN;

type Tick = Option<(u32, &'static str)>;

pub(super) fn duration(ticks: i64, tick: Tick) -> String {
    match (ticks, tick) {
        (NOT_A_TIME, _) => "NaT".to_owned(),
        (_, Some((multiple, unit))) => {
            format!("{}{unit}", i128::from(ticks) * i128::from(multiple))
        }
        (_, None) => ticks.to_string(),
    }
}

/// ISO 8601, as far down as the unit goes. NumPy's dates reach far past those of date libraries.
pub(super) fn date(ticks: i64, tick: Tick) -> String {
    let Some((multiple, unit)) = tick.filter(|_| ticks != NOT_A_TIME) else {
        return duration(ticks, tick);
    };
    let count = i128::from(ticks) * i128::from(multiple);
    let split = |count: i128, parts: i128| (count.div_euclid(parts), count.rem_euclid(parts));
    let clock = |count: i128, sixtieths: usize| {
        let (mut count, mut text) = (count, String::new());
        for _ in 0..sixtieths {
            text = format!(":{:02}{text}", count.rem_euclid(60));
            count = count.div_euclid(60);
        }
        let (days, hour) = split(count, 24);
        format!("{}T{hour:02}{text}", day(days))
    };
    match unit {
        "Y" => format!("{:04}", 1970 + count),
        "M" => format!("{:04}-{:02}", 1970 + count.div_euclid(12), 1 + count.rem_euclid(12)),
        "W" => day(count * 7),
        "D" => day(count),
        "h" => clock(count, 0),
        "m" => clock(count, 1),
        "s" => clock(count, 2),
        _ => {
            let finer = TIME_UNITS.iter().skip_while(|&&known| known != "s");
            let digits = 3 * finer.take_while(|&&known| known != unit).count();
            let (seconds, fraction) = split(count, 10_i128.pow(digits as u32));
            format!("{}.{fraction:0digits$}", clock(seconds, 2))
        }
    }
}

/// The Gregorian date so many days after 1 January 1970.
fn day(days: i128) -> String {
    const DAYS_IN_400_YEARS: i128 = 146_097;
    let is_leap = |year: i128| year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    let mut year = 1970 + 400 * days.div_euclid(DAYS_IN_400_YEARS);
    let mut day = days.rem_euclid(DAYS_IN_400_YEARS);
    while day >= 365 + i128::from(is_leap(year)) {
        day -= 365 + i128::from(is_leap(year));
        year += 1;
    }
    let lengths = [31, 28 + i128::from(is_leap(year)), 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
    let mut month = 0;
    while day >= lengths[month] {
        day -= lengths[month];
        month += 1;
    }
    format!("{year:04}-{:02}-{:02}", month + 1, day + 1)
}
