//! A fixed length of time.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::civil::{DAY, HOUR, MINUTE, SECOND, WEEK};
use super::frequency::Frequency;
use crate::{Error, Result, words};

/// 365.2425 days, the mean length of a calendar year.
const MEAN_YEAR: i64 = 31_556_952 * SECOND;

/// A positive length of time, written like `90s`, `15min`, `12.42h`, `1d`, `1w` or `1y`. A bare number is seconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Span(i64);

impl Span {
    /// One day.
    pub const DAY: Self = Self(DAY);

    /// `None` unless it is from a microsecond to 100 years.
    pub fn from_micros(micros: i64) -> Option<Self> {
        (1..=100 * MEAN_YEAR).contains(&micros).then_some(Self(micros))
    }

    /// Its length in microseconds.
    pub fn micros(self) -> i64 {
        self.0
    }
}

impl FromStr for Span {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let unit = text.trim().trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
        let digits = &text.trim()[..text.trim().len() - unit.len()];
        let count = if digits.is_empty() && !unit.is_empty() { Some(1.0) } else { digits.parse::<f64>().ok() };
        let unit = match Frequency::parse(unit) {
            _ if unit.is_empty() => Some(SECOND),
            Ok(Frequency::Fixed(micros)) => Some(micros),
            Ok(Frequency::Months(months)) => Some(months * MEAN_YEAR / 12),
            _ => None,
        };
        count.zip(unit).and_then(|(count, unit)| Self::from_micros((count * unit as f64).round() as i64)).ok_or_else(
            || {
                let text = words::quote(text);
                Error::settings(format!("{text} is no length of time; use one like 90s, 15min, 1h, 1d, 1w or 1y"))
            },
        )
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let units =
            [(MEAN_YEAR, "y"), (WEEK, "w"), (DAY, "d"), (HOUR, "h"), (MINUTE, "min"), (SECOND, "s"), (1000, "ms")];
        let (unit, name) = units.into_iter().find(|(unit, _)| self.0 % unit == 0).unwrap_or((1, "us"));
        write!(f, "{}{name}", self.0 / unit)
    }
}

impl TryFrom<String> for Span {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<Span> for String {
    fn from(span: Span) -> Self {
        span.to_string()
    }
}
