//! The periods in which a series is searched: its steps, or its days if steps are shorter.

use std::ops::Range;

use foretide_data::Calendar;

use super::departures::Pace;
use super::order::mean;

pub(super) const DAYS_IN_A_WEEK: usize = 7;
/// A day with a smaller share of its values has no mean.
const NEARLY_ALL: f64 = 0.9;

/// How long a period is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Length {
    /// A day of several steps.
    Gathered,
    Day,
    /// Up to seven days.
    Week,
    Month,
    /// Any other span of time.
    Long,
    Untimed,
}

#[derive(Clone)]
pub(super) struct Periods {
    pub(super) calendar: Calendar,
    pub(super) length: Length,
}

impl Periods {
    pub(super) fn of(calendar: &Calendar) -> Self {
        let length = match calendar.steps_per() {
            _ if !calendar.is_timed() => Length::Untimed,
            [Some(_), ..] => Length::Gathered,
            [_, Some(week), _] if week > 3.5 => Length::Day,
            [.., Some(year)] if year > 52.0 => Length::Week,
            [.., Some(12.0)] => Length::Month,
            _ => Length::Long,
        };
        Self { calendar: calendar.clone(), length }
    }

    pub(super) fn are_gathered(&self) -> bool {
        self.length == Length::Gathered
    }

    pub(super) fn are_days(&self) -> bool {
        matches!(self.length, Length::Gathered | Length::Day)
    }

    /// How many of the newest are searched: six years of days, ten of weeks, or twenty of months.
    pub(super) fn searched(&self) -> usize {
        match self.length {
            Length::Gathered | Length::Day => 2200,
            Length::Week | Length::Untimed => 512,
            Length::Month | Length::Long => 240,
        }
    }

    /// A holiday can last most of a week, so days take longer to confirm a new level than weeks or months do.
    pub(super) fn pace(&self) -> Pace {
        match self.length {
            Length::Gathered | Length::Day => Pace { confirming: 7, longest: 120 },
            Length::Untimed => Pace { confirming: 7, longest: 48 },
            Length::Week => Pace { confirming: 3, longest: 26 },
            Length::Month | Length::Long => Pace { confirming: 3, longest: 12 },
        }
    }

    pub(super) fn steps_in_a_day(&self) -> usize {
        self.calendar.steps_per()[0].map_or(1, |steps| steps.round() as usize)
    }

    /// How many make a year, where the year is the season that the members go by.
    pub(super) fn year(&self) -> Option<usize> {
        self.calendar.steps_per()[2].filter(|_| !self.are_days()).map(|steps| steps.round() as usize)
    }

    pub(super) fn is_year(&self, steps: usize) -> bool {
        self.calendar.steps_per()[2].is_some_and(|year| (year - steps as f64).abs() < 2.0)
    }

    pub(super) fn of_step(&self, step: i64) -> i64 {
        if self.are_gathered() { self.calendar.day(step) } else { step }
    }

    pub(super) fn first_step(&self, period: i64) -> i64 {
        if self.are_gathered() { self.calendar.first_step_from(period) } else { period }
    }

    /// Days since Monday, of a period that is a day.
    pub(super) fn weekday(&self, period: i64) -> usize {
        super::rules::weekday(self.days(period).start) as usize
    }

    /// The days that a period covers. A week is named by its first day if that is Monday, and else by its last.
    pub(super) fn days(&self, period: i64) -> Range<i64> {
        let day = |offset: i64| self.calendar.day(period + offset);
        match self.length {
            Length::Gathered => period..period + 1,
            Length::Week if super::rules::weekday(day(0)) == 0 => day(0)..day(1),
            Length::Week => day(-1) + 1..day(0) + 1,
            _ => day(0)..day(0) + 1,
        }
    }

    /// The mean in each of some periods, of values that begin at step `start`.
    pub(super) fn gather(&self, start: i64, values: &[f64], periods: Range<i64>) -> Vec<f64> {
        if !self.are_gathered() {
            let value = |step: i64| usize::try_from(step - start).ok().and_then(|index| values.get(index));
            return periods.map(|step| value(step).copied().unwrap_or(f64::NAN)).collect();
        }
        let borders = Vec::from_iter((periods.start..=periods.end).map(|period| self.first_step(period)));
        let index = |step: i64| (step - start).clamp(0, values.len() as i64) as usize;
        let of_day = |borders: &[i64]| {
            let values = &values[index(borders[0])..index(borders[1])];
            let present = values.iter().filter(|value| !value.is_nan()).count();
            let is_whole = present as f64 >= NEARLY_ALL * (borders[1] - borders[0]) as f64;
            if is_whole { mean(values.iter().copied()) } else { f64::NAN }
        };
        borders.windows(2).map(of_day).collect()
    }
}

/// The days of a series from before the rows that a model keeps. It takes years of them to size a yearly event.
#[derive(Clone)]
pub(crate) struct Older {
    pub(super) first: i64,
    /// The values are in this unit, so that `f32` can hold them.
    pub(super) unit: f64,
    pub(super) values: Vec<f32>,
}

impl Older {
    pub(super) fn new(first: i64, values: &[f64]) -> Self {
        // A power of two rounds nothing, however often the unit changes.
        let largest = values.iter().fold(f64::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
        let unit = largest.log2().floor().exp2();
        Self { first, unit, values: values.iter().map(|value| (value / unit) as f32).collect() }
    }

    pub(crate) fn first(&self) -> i64 {
        self.first
    }

    pub(super) fn len(&self) -> usize {
        self.values.len()
    }

    /// Writes its values over those of the periods from `first` on.
    pub(super) fn write(&self, first: i64, out: &mut [f64]) {
        let values = self.values.iter().skip((first - self.first).max(0) as usize);
        out.iter_mut().zip(values).for_each(|(out, &value)| *out = self.unit * f64::from(value));
    }
}
