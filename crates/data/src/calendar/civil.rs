//! Arithmetic on times held as microseconds from the start of 1970.

use std::fmt::Write;

use jiff::civil::{Date, DateTime};
use jiff::fmt::temporal::DateTimePrinter;
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::Zone;
use crate::words;

pub(crate) const SECOND: i64 = 1_000_000;
pub(crate) const MINUTE: i64 = 60 * SECOND;
pub(crate) const HOUR: i64 = 60 * MINUTE;
pub(crate) const DAY: i64 = 24 * HOUR;
pub(crate) const WEEK: i64 = 7 * DAY;
/// The mean Gregorian year.
pub(crate) const YEAR: i64 = 31_556_952 * SECOND;
/// The first Monday of 1970.
pub(crate) const MONDAY: i64 = 4 * DAY;
/// The years 1 to 9999.
pub(crate) const RANGE: std::ops::Range<i64> = -719_162 * DAY..2_932_897 * DAY;

const EPOCH: Date = Date::constant(1970, 1, 1);

/// Midnight on a date, if the date exists.
#[inline]
pub(crate) fn date(year: i64, month: i64, day: i64) -> Option<i64> {
    let date = Date::new(year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?);
    date.ok().filter(|_| year > 0).map(midnight)
}

#[inline]
pub(crate) fn midnight(date: Date) -> i64 {
    date.duration_since(EPOCH).as_secs() * SECOND
}

pub(crate) fn datetime(time: i64) -> DateTime {
    // Timestamps convert faster, but end a day before the dates do.
    let saturated = |_| EPOCH.at(0, 0, 0, 0).saturating_add(SignedDuration::from_micros(time));
    Timestamp::from_microsecond(time).map_or_else(saturated, |time| Offset::UTC.to_datetime(time))
}

/// Months since January of the year 0.
pub(crate) fn month_of(time: i64) -> i64 {
    let time = datetime(time);
    i64::from(time.year()) * 12 + i64::from(time.month()) - 1
}

/// Midnight on a day of a month counted as [`month_of`] does, or on its last day if the month is shorter.
pub(crate) fn day_of_month(month: i64, day: i8) -> Option<i64> {
    let first = Date::new(month.div_euclid(12).try_into().ok()?, month.rem_euclid(12) as i8 + 1, 1).ok()?;
    Some(midnight(first) + i64::from(day.min(first.days_in_month()) - 1) * DAY)
}

/// Days since Monday.
pub(crate) fn weekday(time: i64) -> usize {
    ((time - MONDAY).rem_euclid(WEEK) / DAY) as usize
}

/// How a time is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Style {
    /// `2024-01-31`
    Date,
    /// `2024-01-31 18:00:00`
    Spaced,
    /// `2024-01-31T18:00:00`
    Standard,
}

/// Appends a time in ISO 8601. With a zone, `time` is in UTC and is written on that zone's clock.
pub(crate) fn write(out: &mut String, time: i64, zone: Option<&Zone>, style: Style) {
    let offset = zone.map(|zone| zone.offset(time));
    let local = datetime(time.saturating_add(offset.unwrap_or(0)));
    // Writing to a string cannot fail.
    let _ = match style {
        Style::Date => DateTimePrinter::new().print_date(&local.date(), &mut *out),
        Style::Spaced => DateTimePrinter::new().separator(b' ').print_datetime(&local, &mut *out),
        Style::Standard => DateTimePrinter::new().print_datetime(&local, &mut *out),
    };
    if let Some(offset) = offset.filter(|_| style != Style::Date) {
        write_offset(out, offset);
    }
}

/// The number that two digits spell.
#[inline]
pub(crate) fn pair(tens: u8, units: u8) -> Option<i64> {
    (tens.is_ascii_digit() && units.is_ascii_digit()).then(|| i64::from((tens - b'0') * 10 + (units - b'0')))
}

/// Reads `Z`, `UTC`, `+02`, `-0330` or `GMT+05:30` as seconds ahead of UTC.
pub(crate) fn read_offset(text: &str) -> Option<i32> {
    if words::is_any(text, &["z", "utc", "gmt"]) {
        return Some(0);
    }
    let text = text.split_once('[').map_or(text, |(offset, _zone_name)| offset);
    let text = text.trim_start_matches("UTC").trim_start_matches("GMT").trim_end_matches(" UTC");
    let (sign, hours, minutes) = match *text.as_bytes() {
        [sign, h] => (sign, pair(b'0', h)?, 0),
        [sign, h0, h1] => (sign, pair(h0, h1)?, 0),
        [sign, h0, h1, m0, m1] | [sign, h0, h1, b':', m0, m1] => (sign, pair(h0, h1)?, pair(m0, m1)?),
        _ => return None,
    };
    let seconds = (hours < 24 && minutes < 60).then_some((hours * 3600 + minutes * 60) as i32)?;
    match sign {
        b'+' => Some(seconds),
        b'-' => Some(-seconds),
        _ => None,
    }
}

pub(crate) fn write_offset(out: &mut String, offset: i64) {
    let minutes = offset.abs() / MINUTE;
    let _ = write!(out, "{}{:02}:{:02}", if offset < 0 { '-' } else { '+' }, minutes / 60, minutes % 60);
}
