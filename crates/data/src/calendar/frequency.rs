//! The step that the user asks for.

use super::Grid;
use super::civil::{DAY, HOUR, MINUTE, MONDAY, SECOND, WEEK, YEAR};
use crate::setting::FREQ;
use crate::{Error, Result, words};

/// A step length, not yet anchored to any time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Frequency {
    /// A bare number, for data with step numbers.
    Count(i64),
    Fixed(i64),
    Months(i64),
    BusinessDays,
}

impl Frequency {
    /// Reads `15min`, `1h`, `daily`, `2 weeks`, `B`, `MS` and the like. As in pandas, `M` is months and `m` minutes.
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let (digits, unit) = text.trim().split_at(text.trim().bytes().take_while(u8::is_ascii_digit).count());
        let count = if digits.is_empty() { Some(1) } else { digits.parse().ok().filter(|&count: &i64| count > 0) };
        let frequency = count.and_then(|count| {
            let fixed = |unit: i64| unit.checked_mul(count).filter(|&stride| stride <= 1000 * YEAR).map(Self::Fixed);
            let months = |unit: i64| (count <= 1000).then(|| Self::Months(unit * count));
            match unit.trim() {
                "" if !digits.is_empty() => (count < 1 << 40).then_some(Self::Count(count)),
                "M" | "MS" | "ME" => months(1),
                unit => match unit.to_lowercase().as_str() {
                    "us" | "microsecond" | "microseconds" => fixed(1),
                    "ms" | "millisecond" | "milliseconds" => fixed(1000),
                    "s" | "sec" | "second" | "seconds" => fixed(SECOND),
                    "m" | "t" | "min" | "mins" | "minute" | "minutes" => fixed(MINUTE),
                    "h" | "hr" | "hour" | "hours" | "hourly" => fixed(HOUR),
                    "d" | "day" | "days" | "daily" => fixed(DAY),
                    "w" | "week" | "weeks" | "weekly" => fixed(WEEK),
                    "b" | "business" | "business days" => (count == 1).then_some(Self::BusinessDays),
                    "mo" | "month" | "months" | "monthly" => months(1),
                    "q" | "qs" | "qe" | "quarter" | "quarters" | "quarterly" => months(3),
                    "y" | "ys" | "ye" | "a" | "year" | "years" | "yearly" | "annual" => months(12),
                    _ => None,
                },
            }
        });
        frequency.ok_or_else(|| {
            let text = words::quote(text);
            Error::settings(format!(
                "{FREQ} {text} is no step; use one like 15min, 1h, 1d, business, 1w, 1mo, 1q or 1y"
            ))
        })
    }

    /// The grid of periods that start on the hour, at midnight, on Monday or on the first of the month.
    pub(crate) fn periods(self) -> Grid {
        match self {
            Self::Count(stride) => Grid::Fixed { origin: 0, stride },
            Self::Fixed(stride) => Grid::Fixed { origin: MONDAY % stride, stride },
            Self::Months(stride) => Grid::Months { origin: 0, stride, day: 1, time: 0 },
            Self::BusinessDays => Grid::Open { days: (0..5).collect(), times: [0].into(), stride: DAY },
        }
    }
}
