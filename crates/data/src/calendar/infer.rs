//! Finding the calendar that a set of times lies on.

use std::borrow::Cow;
use std::cmp::Reverse;

use foldhash::HashMap;

use super::civil::{self, DAY, HOUR, MINUTE, SECOND, WEEK};
use super::{Calendar, Clock, Frequency, Grid, Zone};

/// The share of times that must fit a grid for the rest to count as strays.
const MOST: f64 = 0.95;
const SHORTEST_MONTH: i64 = 27 * DAY;

/// How often each value occurs, in ascending order of value.
struct Histogram(Vec<(i64, usize)>);

impl Histogram {
    fn of(values: impl Iterator<Item = i64>) -> Self {
        let mut counts = HashMap::<i64, usize>::default();
        let mut values = values.peekable();
        while let Some(value) = values.next() {
            // Regular data is one long run, which costs one lookup.
            *counts.entry(value).or_default() += 1 + std::iter::from_fn(|| values.next_if_eq(&value)).count();
        }
        let mut counts: Vec<_> = counts.into_iter().collect();
        counts.sort_unstable();
        Self(counts)
    }

    fn total(&self) -> usize {
        self.0.iter().map(|(_, count)| count).sum()
    }

    fn share(&self, holds: impl Fn(i64) -> bool) -> f64 {
        let count: usize = self.0.iter().filter(|(value, _)| holds(*value)).map(|(_, count)| count).sum();
        count as f64 / self.total().max(1) as f64
    }

    fn mode(&self) -> Option<i64> {
        self.0.iter().min_by_key(|(_, count)| Reverse(count)).map(|(value, _)| *value)
    }

    fn median(&self) -> Option<i64> {
        let total = self.total();
        let mut seen = 0;
        let middle = self.0.iter().find(|(_, count)| {
            seen += count;
            2 * seen >= total
        });
        middle.map(|(value, _)| *value)
    }

    /// The values that occur at least a fiftieth as often as the most frequent.
    fn common(&self) -> Vec<i64> {
        let most = self.0.iter().map(|(_, count)| *count).max().unwrap_or(0);
        self.0.iter().filter(|(_, count)| count * 50 >= most).map(|(value, _)| *value).collect()
    }
}

/// The ascending times of some series, and the gaps between them.
pub(crate) struct Spacing<'a> {
    series: Vec<Cow<'a, [i64]>>,
    gaps: Histogram,
}

impl<'a> Spacing<'a> {
    pub(crate) fn new(series: Vec<Cow<'a, [i64]>>) -> Self {
        let gaps = series.iter().flat_map(|times| times.array_windows().map(|[earlier, later]| later - earlier));
        Self { gaps: Histogram::of(gaps.filter(|&gap| gap > 0)), series }
    }

    /// Whether no series has two different times.
    pub(crate) fn is_blank(&self) -> bool {
        self.gaps.0.is_empty()
    }

    /// The calendar that the times lie on, if there is one.
    pub(crate) fn calendar(&self, clock: &Clock) -> Option<Calendar> {
        let timed = !matches!(clock, Clock::Count { .. });
        self.on_best_clock(clock, |spacing| if timed { spacing.timed_grid() } else { spacing.counted_grid() })
    }

    /// The calendar with the given step, anchored at the data, unless the times are finer or lie elsewhere.
    pub(crate) fn calendar_of(&self, frequency: Frequency, clock: &Clock) -> Option<Calendar> {
        self.on_best_clock(clock, |spacing| {
            let grid = match frequency {
                Frequency::Count(stride) | Frequency::Fixed(stride) => spacing.fixed(stride),
                Frequency::Months(stride) => spacing.months_by(stride)?,
                Frequency::BusinessDays => {
                    let time = Histogram::of(spacing.times().map(|time| time.rem_euclid(DAY))).mode()?;
                    Grid::Open { days: (0..5).collect(), times: [time].into(), stride: DAY }
                }
            };
            let is_finer = spacing.gaps.share(|gap| gap <= grid.stride() / 2) > 1.0 - MOST;
            (!is_finer && spacing.share(|time| grid.near(time).is_some()) == 1.0).then_some(grid)
        })
    }

    /// The share of consecutive rows that are one step of this calendar apart. It is low for raw events.
    pub(crate) fn continuity(&self, calendar: &Calendar) -> f64 {
        let steps = |pair: &[i64]| calendar.step_at_or_before(pair[1]) - calendar.step_at_or_before(pair[0]);
        Histogram::of(self.series.iter().flat_map(|times| times.windows(2).map(steps))).share(|steps| steps == 1)
    }

    /// In a zone, a grid may run on absolute time or on the local clock. Takes whichever more times lie on.
    fn on_best_clock(&self, clock: &Clock, find: impl Fn(&Spacing<'_>) -> Option<Grid>) -> Option<Calendar> {
        let (Clock::Absolute(zone) | Clock::Local(zone)) = clock else {
            return find(self).map(|grid| Calendar { grid, clock: clock.clone() });
        };
        let absolute = find(self).map(|grid| Calendar { grid, clock: Clock::Absolute(zone.clone()) });
        let local = find(&self.on_clock_of(zone)).map(|grid| Calendar { grid, clock: Clock::Local(zone.clone()) });
        let rank = |calendar: &Calendar| {
            let fitting = self.times().filter(|&time| calendar.step_at(time).is_some()).count();
            let is_sparser = matches!(calendar.grid, Grid::Open { .. } | Grid::Months { .. });
            (fitting, is_sparser, calendar.grid.stride(), calendar.clock == Clock::usual(&calendar.grid, zone))
        };
        absolute.into_iter().chain(local).max_by_key(rank)
    }

    fn on_clock_of(&self, zone: &Zone) -> Spacing<'static> {
        let wall = |times: &Cow<'_, [i64]>| times.iter().map(|&time| time + zone.offset(time)).collect();
        Spacing::new(self.series.iter().map(wall).collect())
    }

    fn times(&self) -> impl Iterator<Item = i64> {
        self.series.iter().flat_map(|times| times.iter().copied())
    }

    fn share(&self, holds: impl Fn(i64) -> bool) -> f64 {
        Histogram::of(self.times().map(|time| holds(time).into())).share(|held| held == 1)
    }

    fn counted_grid(&self) -> Option<Grid> {
        self.evenly_spaced().or_else(|| self.sparse())
    }

    fn timed_grid(&self) -> Option<Grid> {
        let months = self.months();
        let fits = |grid: &Grid| self.share(|time| grid.exact(time).is_some()) >= MOST;
        let nearly_fits = |grid: &Grid| self.share(|time| grid.near(time).is_some()) >= MOST;
        let shifted_fits = |grid: &Grid| {
            let day = |time| civil::datetime(time).day();
            matches!(grid, Grid::Months { day: 1, .. })
                && self.series.iter().all(|times| times.iter().all(|&time| day(time) == day(times[0])))
        };
        (months.clone().filter(|grid| fits(grid) || shifted_fits(grid)))
            .or_else(|| self.opening_times())
            .or_else(|| self.evenly_spaced())
            .or_else(|| months.filter(nearly_fits))
            .or_else(|| self.gaps.median().and_then(round_stride).map(|stride| self.fixed(stride)).filter(nearly_fits))
            .or_else(|| self.sparse())
    }

    /// The grid of this stride that most times lie on.
    fn fixed(&self, stride: i64) -> Grid {
        let origin = Histogram::of(self.times().map(|time| time.rem_euclid(stride))).mode().unwrap_or(0);
        let round = Grid::Fixed { origin: 0, stride };
        let anchored = Grid::Fixed { origin, stride };
        // Readings that scatter around the hour belong to the hour, and not to whichever second came up most.
        let scatters = origin != 0 && round.near(origin).is_some() && self.gaps.share(|gap| gap % stride == 0) < 0.5;
        if scatters && stride <= DAY { round } else { anchored }
    }

    fn evenly_spaced(&self) -> Option<Grid> {
        // One stray time spoils two gaps.
        let stride = self.gaps.mode()?;
        (self.gaps.share(|gap| gap % stride == 0) >= 2.0 * MOST - 1.0).then(|| self.fixed(stride))
    }

    /// A grid with many empty steps, such as the days on which a slow item sold.
    fn sparse(&self) -> Option<Grid> {
        let stride = self.gaps.common().into_iter().reduce(gcd)?;
        (self.gaps.median()? / stride <= 12 && self.gaps.share(|gap| gap % stride == 0) >= MOST)
            .then(|| self.fixed(stride))
    }

    fn months(&self) -> Option<Grid> {
        if self.gaps.median()? < SHORTEST_MONTH {
            return None;
        }
        let month = civil::YEAR / 12;
        let gaps = self.gaps.0.iter().flat_map(|&(gap, count)| std::iter::repeat_n((gap + month / 2) / month, count));
        let gaps = Histogram::of(gaps.filter(|&months| months > 0));
        let usual = gaps.mode()?;
        let is_even = gaps.share(|months| months % usual == 0) >= MOST;
        self.months_by(if is_even { usual } else { gaps.common().into_iter().reduce(gcd)? })
    }

    fn months_by(&self, stride: i64) -> Option<Grid> {
        let time = Histogram::of(self.times().map(|time| time.rem_euclid(DAY))).mode()?;
        let origin = Histogram::of(self.times().map(|time| civil::month_of(time).rem_euclid(stride))).mode()?;
        let usual_day = Histogram::of(self.times().map(|time| civil::datetime(time).day().into())).mode()? as i8;
        let on = |day| Grid::Months { origin, stride, day, time };
        let fit = |day| {
            self.share(|time| civil::day_of_month(civil::month_of(time), day) == Some(time - time.rem_euclid(DAY)))
        };
        Some(on(if fit(31) >= fit(usual_day) { 31 } else { usual_day }))
    }

    /// Business days or opening hours: days of the week and times of day on which nothing is ever recorded.
    fn opening_times(&self) -> Option<Grid> {
        let stride = self.gaps.mode().filter(|&gap| gap < WEEK && self.gaps.0.len() > 1)?.min(DAY);
        let span = self.series.iter().filter_map(|times| Some(times.last()? - times.first()?)).max()?;
        let mut days = Histogram::of(self.times().map(|time| civil::weekday(time) as i64)).common();
        if span < 3 * WEEK - DAY {
            // So short a history shows nothing but the usual weekend.
            let skips_weekend = span >= WEEK - DAY && days.iter().all(|&day| day < 5);
            days = (0..if skips_weekend { 5 } else { 7 }).collect();
        }
        let mut times = Histogram::of(self.times().map(|time| time.rem_euclid(DAY))).common();
        let closes_daily = span > DAY && times.len() as i64 <= DAY / 10 * 9 / stride;
        if !closes_daily {
            if days.len() == 7 || DAY % stride != 0 {
                return None;
            }
            let first = Histogram::of(self.times().map(|time| time.rem_euclid(stride))).mode()?;
            times = (0..DAY / stride).map(|slot| first + slot * stride).take(1 << 20).collect();
        } else if times.len() == 1 && days.len() == 7 {
            return None;
        }
        let is_seen_twice = self.times().count() >= 2 * times.len();
        let grid = Grid::Open { days: days.into(), times: times.into(), stride };
        let fits = self.share(|time| grid.exact(time).is_some()) >= MOST;
        let steps = |pair: &[i64]| grid.floor(pair[1]) - grid.floor(pair[0]);
        let steps = Histogram::of(self.series.iter().flat_map(|times| times.windows(2).map(steps)).filter(|&n| n > 0));
        let needed = if span < 3 * DAY { 1.0 } else { 0.75 };
        (is_seen_twice && fits && steps.share(|steps| steps == 1) >= needed).then_some(grid)
    }
}

/// The share of its calendar's steps that an ascending list of distinct times fills, or 0 if it lies on none.
pub(crate) fn regularity(times: &[i64]) -> f64 {
    let (Some(grid), [first, .., last]) = (Spacing::new(vec![times.into()]).timed_grid(), times) else { return 0.0 };
    times.len() as f64 / (grid.floor(*last) - grid.floor(*first) + 1) as f64
}

/// The round step that a jittering clock aims at.
fn round_stride(gap: i64) -> Option<i64> {
    let multiples = |unit: i64| [1, 2, 3, 4, 5, 6, 10, 12, 15, 20, 30].map(|count| count * unit);
    let round =
        [1000, 10_000, 50_000, SECOND, MINUTE, HOUR].into_iter().flat_map(multiples).chain([DAY, WEEK, 2 * WEEK]);
    round.min_by_key(|stride| stride.abs_diff(gap)).filter(|stride| (stride - gap).abs() <= gap / 8)
}

fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a } else { gcd(b, a % b) }
}
