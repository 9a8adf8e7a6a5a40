//! The map between steps and times.

pub(crate) mod civil;
mod clock_change;
mod duration;
mod frequency;
mod grid;
mod infer;
mod schema;
mod span;
mod zone;

use std::fmt;

use serde::{Deserialize, Serialize};

use civil::{DAY, HOUR, MONDAY, Style, WEEK};
pub use clock_change::ClockChange;
pub(crate) use frequency::Frequency;
pub(crate) use grid::Grid;
pub(crate) use infer::{Spacing, regularity};
pub use span::Span;
pub use zone::Zone;

/// What a column's times are measured on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Clock {
    /// Plain numbers, multiplied by `scale` to make them whole.
    Count { scale: i64 },
    /// Dates and times with no zone.
    Naive,
    /// Instants, stepped in absolute time: an hour is an hour when the clocks change.
    Absolute(Zone),
    /// Instants, stepped on the local clock: midnight stays midnight when the clocks change.
    Local(Zone),
}

/// A regular calendar: the time of every step, shared by all series of a panel.
///
/// An *instant* is a count of microseconds from the start of 1970: in UTC if the calendar has a [zone](Self::zone), and
/// otherwise on the data's own clock. For plain step numbers it is the number itself. Holidays are unobserved steps.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Calendar {
    pub(crate) grid: Grid,
    pub(crate) clock: Clock,
}

impl Calendar {
    /// Plain step numbers.
    pub const COUNTING: Self = Self { grid: Grid::COUNTING, clock: Clock::Count { scale: 1 } };

    /// Periods that start on the hour, at midnight, on Monday or on the first of the month.
    pub(crate) fn of_periods(frequency: Frequency, clock: Clock) -> Self {
        let mut grid = frequency.periods();
        let Clock::Absolute(zone) = &clock else { return Self { grid, clock } };
        let clock = match &mut grid {
            // Hours in a zone that is half an hour off UTC start on the local hour.
            Grid::Fixed { origin, stride } if HOUR % *stride == 0 => {
                *origin = (*origin - zone.offset(civil::RANGE.end)).rem_euclid(*stride);
                Clock::Absolute(zone.clone())
            }
            _ => Clock::Local(zone.clone()),
        };
        Self { grid, clock }
    }

    /// Whether steps have dates, and are not plain numbers.
    pub fn is_timed(&self) -> bool {
        !matches!(self.clock, Clock::Count { .. })
    }

    /// The zone whose clock gives the phases, if one is known.
    pub fn zone(&self) -> Option<&Zone> {
        match &self.clock {
            Clock::Absolute(zone) | Clock::Local(zone) => Some(zone),
            Clock::Count { .. } | Clock::Naive => None,
        }
    }

    /// The instant of a step.
    #[inline]
    pub fn instant(&self, step: i64) -> i64 {
        match &self.clock {
            Clock::Local(zone) => zone.instants(self.grid.time(step))[0],
            _ => self.grid.time(step),
        }
    }

    /// The step at exactly this instant.
    #[inline]
    pub fn step_at(&self, instant: i64) -> Option<i64> {
        self.grid.exact(self.grid_time(instant))
    }

    /// The last step at or before an instant.
    pub fn step_at_or_before(&self, instant: i64) -> i64 {
        self.grid.floor(self.grid_time(instant))
    }

    /// The first step at or after an instant.
    pub fn step_at_or_after(&self, instant: i64) -> i64 {
        self.step_at(instant).unwrap_or_else(|| self.step_at_or_before(instant) + 1)
    }

    /// The day on which a step falls by the local clock, counted from the start of 1970.
    pub fn day(&self, step: i64) -> i64 {
        let time = self.grid.time(step).clamp(civil::RANGE.start, civil::RANGE.end);
        let offset = if let Clock::Absolute(zone) = &self.clock { zone.offset(time) } else { 0 };
        (time + offset).div_euclid(DAY)
    }

    /// The first step on or after such a [day](Self::day).
    pub fn first_step_from(&self, day: i64) -> i64 {
        let midnight = day.saturating_mul(DAY).clamp(civil::RANGE.start, civil::RANGE.end);
        let time = if let Clock::Absolute(zone) = &self.clock { zone.instants(midnight)[0] } else { midnight };
        self.grid.floor(time - 1) + 1
    }

    /// The time from each step to the next, if it never varies.
    pub(crate) fn fixed_stride(&self) -> Option<i64> {
        match (&self.grid, &self.clock) {
            (Grid::Fixed { stride, .. }, Clock::Count { .. } | Clock::Naive | Clock::Absolute(_)) => Some(*stride),
            _ => None,
        }
    }

    pub(crate) fn step_near(&self, instant: i64) -> Option<i64> {
        self.grid.near(self.grid_time(instant))
    }

    #[inline]
    fn grid_time(&self, instant: i64) -> i64 {
        match &self.clock {
            Clock::Local(zone) => instant + zone.offset(instant),
            _ => instant,
        }
    }

    /// A step's time in ISO 8601, or its number.
    pub fn label(&self, step: i64) -> String {
        self.label_instant(self.instant(step))
    }

    pub(crate) fn label_instant(&self, instant: i64) -> String {
        match self.clock {
            Clock::Count { scale: 1 } => instant.to_string(),
            Clock::Count { scale } => (instant as f64 / scale as f64).to_string(),
            _ => {
                let is_date = self.is_dates() && instant % DAY == 0;
                let mut label = String::new();
                civil::write(&mut label, instant, self.zone(), if is_date { Style::Date } else { Style::Standard });
                label
            }
        }
    }

    /// If each step is named by its month, quarter or year: the months in that.
    pub fn months_named(&self) -> Option<u8> {
        let Grid::Months { origin, stride, .. } = self.grid else { return None };
        // Quarters are stamped in their first month or their last. Others belong to a fiscal year.
        let is_quarterly = stride % 3 == 0 && origin.rem_euclid(3) != 1;
        Some(match stride % 12 {
            0 => 12,
            _ if is_quarterly => 3,
            _ => 1,
        })
    }

    /// If it skips nights or weekends: the seconds from one step to the next while it is open.
    pub fn open_stride(&self) -> Option<f64> {
        matches!(self.grid, Grid::Open { .. }).then(|| self.grid.stride() as f64 / civil::SECOND as f64)
    }

    /// Where an instant lies on an axis. A [named](Self::months_named) period lies at its start, on the local clock.
    pub(crate) fn position(&self, instant: i64) -> f64 {
        let start = self.months_named().map(i64::from).and_then(|months| {
            civil::day_of_month(civil::month_of(self.grid_time(instant)).div_euclid(months) * months, 1)
        });
        start.unwrap_or(instant) as f64 / self.instants_per_unit()
    }

    /// Instants in a second, or in 1 if steps are plain numbers.
    pub(crate) fn instants_per_unit(&self) -> f64 {
        if let Clock::Count { scale } = self.clock { scale as f64 } else { civil::SECOND as f64 }
    }

    /// Whether a date alone names each step.
    pub(crate) fn is_dates(&self) -> bool {
        self.clock == Clock::Naive && self.grid.is_dates()
    }

    /// How far to forecast when the user does not say: a day of hours, two weeks of days, a year of months.
    pub fn default_horizon(&self) -> usize {
        let steps = match self.steps_per() {
            [Some(day), ..] if day > 288.0 => 60.0,
            [Some(day), ..] if day >= 4.0 => day,
            [_, Some(week), _] => 2.0 * week,
            [.., Some(year)] if year > 13.5 => 13.0,
            [.., Some(year)] => year.max(4.0),
            _ if self.is_timed() => 5.0,
            _ => 12.0,
        };
        steps.round() as usize
    }

    /// Steps in a day, a week and a year, or `None` where a step is not shorter than that cycle or there is no clock.
    pub fn steps_per(&self) -> [Option<f64>; 3] {
        self.grid.steps_per().map(|steps| (self.is_timed() && steps > 1.0).then_some(steps))
    }

    /// For each of `steps` steps from `first`, the fractions in `[0, 1)` of the day, the week (from Monday) and the
    /// year that have passed on the local clock. All are zero for plain step numbers.
    pub fn phases(&self, first: i64, steps: usize) -> Vec<[f32; 3]> {
        if !self.is_timed() {
            return vec![[0.0; 3]; steps];
        }
        let fraction = |part: i64, whole: i64| ((part as f64 / whole as f64) as f32).min(1f32.next_down());
        // Offsets and years last for many steps, so each is looked up once.
        let mut offset = 0;
        let mut offset_ends = i64::MIN;
        let mut year = 0..0;
        let phases = (first..).take(steps).map(|step| {
            let time = self.grid.time(step);
            if let Clock::Absolute(zone) = &self.clock
                && time >= offset_ends
            {
                (offset, offset_ends) = (zone.offset(time), zone.next_change(time));
            }
            let wall = time.saturating_add(offset).clamp(civil::RANGE.start, civil::RANGE.end - 1);
            if !year.contains(&wall) {
                let date = civil::datetime(wall).date();
                year = civil::midnight(date.first_of_year())..civil::midnight(date.last_of_year()) + DAY;
            }
            let in_week = (wall - MONDAY).rem_euclid(WEEK);
            [fraction(in_week % DAY, DAY), fraction(in_week, WEEK), fraction(wall - year.start, year.end - year.start)]
        });
        phases.collect()
    }
}

impl Clock {
    /// The clock on which a grid runs in a zone, when the data fits both: only short steps ignore the local clock.
    fn usual(grid: &Grid, zone: &Zone) -> Self {
        match grid {
            Grid::Fixed { stride, .. } if *stride < DAY => Self::Absolute(zone.clone()),
            _ => Self::Local(zone.clone()),
        }
    }
}

impl fmt::Display for Calendar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.clock {
            Clock::Count { scale } if self.grid.stride() == *scale => f.write_str("step numbers"),
            Clock::Count { .. } => write!(f, "steps of {}", self.label_instant(self.grid.stride())),
            Clock::Naive => self.grid.fmt(f),
            Clock::Absolute(zone) | Clock::Local(zone) => write!(f, "{} ({})", self.grid, zone.name()),
        }
    }
}
