//! Reading a heading or a cell as a period, and telling how long that is.

use super::time::{self, DateOrder, Grain};
use super::{names, number};
use crate::words;

const YEARS: std::ops::Range<i64> = 1700..2200;

pub(crate) fn is_year(text: &str) -> bool {
    number::integer(text).is_some_and(|year| YEARS.contains(&year))
}

/// How long the period is that a cell names in full.
pub(crate) fn grain(text: &str) -> Option<Grain> {
    let date = || DateOrder::ALL.into_iter().find_map(|order| time::parse(text, order)).map(|stamp| stamp.grain);
    if is_year(text) { Some(Grain::Year) } else { date() }
}

/// What sort of time a column's name is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Heading {
    Period(Grain),
    /// A numbered step, such as `d_12`.
    Step,
    /// These say only a part of the time. A column says the rest.
    Quarter,
    Month,
    TimeOfDay,
}

/// `M01`, or a month's name.
pub(crate) fn month_of_year(text: &str) -> Option<i64> {
    let numbered = text.strip_prefix('M').filter(|digits| digits.len() == 2).and_then(|digits| digits.parse().ok());
    numbered.filter(|month| (1..=12).contains(month)).or_else(|| names::month(text))
}

pub(crate) fn quarter_of_year(text: &str) -> Option<i64> {
    text.strip_prefix(['Q', 'q'])?.trim_start().parse().ok().filter(|quarter| (1..=4).contains(quarter))
}

/// The sort of time that a name is, and the cell that says the same.
pub(crate) fn heading(name: &str) -> Option<(Heading, String)> {
    // Statistics offices add a code, as in `1990 [YR1990]`, and R puts a letter before a leading digit.
    let name = name.split_once(" [").map_or(name, |(name, _)| name).trim();
    let (prefix, rest) = name.split_at(name.find(|c: char| c.is_ascii_digit()).unwrap_or(0));
    let prefix = prefix.trim_end_matches(['_', ' ', '-']);
    let bare = if words::is_any(prefix, &["x", "y", "yr", "fy"]) { rest } else { name };
    let dashed = match bare.len() {
        _ if !bare.bytes().all(|byte| byte.is_ascii_digit()) || !bare.get(..4).is_some_and(is_year) => bare.to_owned(),
        6 => format!("{}-{}", &bare[..4], &bare[4..]),
        8 => format!("{}-{}-{}", &bare[..4], &bare[4..6], &bare[6..]),
        _ => bare.to_owned(),
    };
    let numbered = |prefixes: &[&str]| rest.parse::<u32>().ok().filter(|_| words::is_any(prefix, prefixes));
    if let Some(grain) = grain(&dashed) {
        Some((Heading::Period(grain), dashed))
    } else if let Some(month) = month_of_year(name) {
        Some((Heading::Month, month.to_string()))
    } else if let Some(quarter) = quarter_of_year(name) {
        Some((Heading::Quarter, quarter.to_string()))
    } else if name.contains(':') && time::clock(name).is_some() {
        Some((Heading::TimeOfDay, name.to_owned()))
    } else if let Some(hour) = numbered(&["he", "hour", "hr"]).filter(|hour| *hour <= 24) {
        Some((Heading::TimeOfDay, format!("{hour:02}:00")))
    } else {
        numbered(&["d", "day", "w", "wk", "week", "month", "period", "step"])
            .map(|step| (Heading::Step, step.to_string()))
    }
}
