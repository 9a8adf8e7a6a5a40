//! The times that a calendar's steps fall on, without regard to zones.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::civil::{self, DAY, HOUR, MINUTE, MONDAY, SECOND, WEEK, YEAR};

/// An increasing sequence of times, numbered by step.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Grid {
    /// Equal steps.
    Fixed { origin: i64, stride: i64 },
    /// Every `stride` months from month `origin`, at one time of one day. Day 31 is each month's last.
    Months { origin: i64, stride: i64, day: i8, time: i64 },
    /// The same `times` of day, usually `stride` apart, on some `days` of the week (Monday is 0). Both ascend.
    Open { days: Arc<[i64]>, times: Arc<[i64]>, stride: i64 },
}

impl Grid {
    pub(crate) const COUNTING: Self = Self::Fixed { origin: 0, stride: 1 };

    /// Whether it does increase, as one from a damaged file might not.
    pub(crate) fn is_consistent(&self) -> bool {
        let ascend_below = |values: &[i64], end: i64| {
            values.first() >= Some(&0) && values.last() < Some(&end) && values.is_sorted_by(|a, b| a < b)
        };
        match self {
            Self::Fixed { stride, .. } => *stride > 0,
            Self::Months { stride, day, .. } => (1..=120_000).contains(stride) && (1..=31).contains(day),
            Self::Open { days, times, stride } => *stride > 0 && ascend_below(days, 7) && ascend_below(times, DAY),
        }
    }

    /// The time of a step. Far out of range, it saturates.
    #[inline]
    pub(crate) fn time(&self, step: i64) -> i64 {
        match self {
            Self::Fixed { origin, stride } => step.saturating_mul(*stride).saturating_add(*origin),
            Self::Months { origin, stride, day, time } => {
                let month = step.saturating_mul(*stride).saturating_add(*origin);
                civil::day_of_month(month, *day).map_or(month.signum() * i64::MAX, |midnight| midnight + time)
            }
            Self::Open { days, times, .. } => {
                let per_week = (days.len() * times.len()) as i64;
                let slot = step.rem_euclid(per_week) as usize;
                let in_week = MONDAY + days[slot / times.len()] * DAY + times[slot % times.len()];
                step.div_euclid(per_week).saturating_mul(WEEK).saturating_add(in_week)
            }
        }
    }

    /// The last step at or before a time.
    #[inline]
    pub(crate) fn floor(&self, time: i64) -> i64 {
        match self {
            Self::Fixed { origin, stride } => time.saturating_sub(*origin).div_euclid(*stride),
            Self::Months { origin, stride, .. } => {
                let step = (civil::month_of(time) - origin).div_euclid(*stride);
                step - i64::from(self.time(step) > time)
            }
            Self::Open { days, times, .. } => {
                let day = civil::weekday(time) as i64;
                let earlier_days = days.partition_point(|&open| open < day);
                let is_open = days.get(earlier_days) == Some(&day);
                let today = if is_open { times.partition_point(|&open| open <= time.rem_euclid(DAY)) } else { 0 };
                let weeks = (time - MONDAY).div_euclid(WEEK);
                weeks * (days.len() * times.len()) as i64 + (earlier_days * times.len() + today) as i64 - 1
            }
        }
    }

    /// The step at exactly this time.
    #[inline]
    pub(crate) fn exact(&self, time: i64) -> Option<i64> {
        Some(self.floor(time)).filter(|&step| self.time(step) == time)
    }

    /// The step less than a quarter of a stride from this time.
    pub(crate) fn near(&self, time: i64) -> Option<i64> {
        let before = self.floor(time);
        [before, before + 1].into_iter().find(|&step| self.time(step).abs_diff(time) <= (self.stride() - 1) as u64 / 4)
    }

    /// The usual time from one step to the next.
    pub(crate) fn stride(&self) -> i64 {
        match self {
            Self::Fixed { stride, .. } | Self::Open { stride, .. } => *stride,
            Self::Months { stride, .. } => stride * (YEAR / 12),
        }
    }

    /// Steps in a day (an open one), a week and a year.
    pub(crate) fn steps_per(&self) -> [f64; 3] {
        match self {
            Self::Open { days, times, .. } => {
                let per_week = (days.len() * times.len()) as f64;
                [times.len() as f64, per_week, per_week * YEAR as f64 / WEEK as f64]
            }
            _ => [DAY, WEEK, YEAR].map(|cycle| cycle as f64 / self.stride() as f64),
        }
    }

    /// Whether every step falls at midnight.
    pub(crate) fn is_dates(&self) -> bool {
        match self {
            Self::Fixed { origin, stride } => origin % DAY == 0 && stride % DAY == 0,
            Self::Months { time, .. } => *time == 0,
            Self::Open { times, .. } => **times == [0],
        }
    }
}

impl fmt::Display for Grid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fixed { stride, .. } => f.write_str(&every(*stride)),
            Self::Months { stride, day, .. } => {
                match stride {
                    1 => f.write_str("monthly")?,
                    3 => f.write_str("quarterly")?,
                    12 => f.write_str("yearly")?,
                    _ if stride % 12 == 0 => write!(f, "every {} years", stride / 12)?,
                    _ => write!(f, "every {stride} months")?,
                }
                match day {
                    1 => Ok(()),
                    31 => f.write_str(", on the last day"),
                    _ => write!(f, ", on day {day}"),
                }
            }
            Self::Open { days, times, stride } => {
                if let [first, .., last] = **times {
                    write!(f, "{}", every(*stride))?;
                    if last - first + stride < DAY {
                        let [first, last] = [first, last].map(|time| civil::datetime(time).strftime("%H:%M"));
                        write!(f, " from {first} to {last}")?;
                    }
                    if days.len() == 7 {
                        return Ok(());
                    }
                    f.write_str(" on ")?;
                }
                let name = |&day: &i64| civil::datetime(MONDAY + day * DAY).strftime("%a").to_string();
                match **days {
                    [0, 1, 2, 3, 4] => f.write_str("business days"),
                    _ => f.write_str(&days.iter().map(name).collect::<Vec<_>>().join(", ")),
                }
            }
        }
    }
}

fn every(stride: i64) -> String {
    let units =
        [(WEEK, "week"), (DAY, "day"), (HOUR, "hour"), (MINUTE, "minute"), (SECOND, "second"), (1000, "millisecond")];
    let (size, unit) = units.into_iter().find(|(size, _)| stride % size == 0).unwrap_or((1, "microsecond"));
    match stride {
        WEEK => "weekly".into(),
        DAY => "daily".into(),
        HOUR => "hourly".into(),
        _ if stride == size => format!("every {unit}"),
        _ => format!("every {} {unit}s", stride / size),
    }
}
