//! Explaining a series as its ordinary course, its calendar events, its shocks and its shifts.
//!
//! ```text
//! value = ordinary course × events × shifts          or with + for a series that can be negative
//! ```
//!
//! The members read and forecast the ordinary course alone, at today's level, and the rest is put back afterwards.
//! One search finds every [departure](departures) from that course. A departure that recurs by a rule of the calendar
//! is an [event](events). Otherwise it is a shock if it ended, a shift if it lasted, and open if it is too new to tell.
//!
//! The search reads the rows so far and nothing else, so `update` runs the very same one as `fit`.

mod almanac;
mod departures;
mod events;
mod findings;
mod hours;
mod marks;
mod occurrences;
mod order;
mod ordinary;
mod periods;
mod report;
mod rules;
mod schema;
mod shifts;
mod verdicts;
mod zeros;

use std::ops::Range;

use foretide_data::{ClockChange, Covariate, Layout, Panel, Series, category, holidays};

pub(crate) use events::Event;
pub(crate) use findings::{Effect, Findings, Form};
pub(crate) use periods::Older;
pub use report::{Finding, FindingKind};
pub(crate) use report::{note_on_findings, note_on_open};
pub(crate) use shifts::Line;

use crate::Result;
use almanac::Almanac;
use departures::Pace;
use periods::Periods;
use shifts::Shift;
use verdicts::Verdicts;

/// Fewer periods than this show no ordinary course.
const FEWEST_PERIODS: usize = 10;
/// Within days, this many of the newest steps are searched for brief shocks.
const STEPS_SEARCHED: usize = 4096;
/// Of an unconfirmed day, the last of this many parts is left as it is.
const PARTS_OF_A_DAY: usize = 4;
/// Unless a row is surprising, a series is searched again once it has grown by one part in so many, and by some rows.
const GROWTH_BETWEEN_SEARCHES: usize = 32;
const ROWS_BETWEEN_SEARCHES: usize = 4;
/// A panel's events are those of the mean of up to this many series, if it has at least the next number.
const MOST_POOLED: usize = 2048;
const FEWEST_POOLED: usize = 3;
/// One value counts in that mean for at most this many times its series' mean.
const LARGEST_POOLED: f64 = 20.0;

/// What is known of one series.
#[derive(Clone, Copy)]
pub(crate) struct Rows<'a> {
    pub(crate) series: &'a Series,
    /// The series' values, with NaN for those that are masked.
    pub(crate) values: &'a [f64],
    pub(crate) older: Option<&'a Older>,
    /// The latest that it follows.
    pub(crate) clock_change: Option<ClockChange>,
}

/// What the series of one panel are explained by.
pub(crate) struct Decomposer {
    periods: Periods,
    seasons: Vec<usize>,
    covariates: Vec<Covariate>,
    almanac: Option<Almanac>,
    /// Whether rows may be set aside, or must all be believed.
    masks: bool,
    /// The events of the panel as a whole, which each series is expected to share.
    pub(crate) shared: Vec<Event>,
}

impl Decomposer {
    pub(crate) fn new(
        layout: &Layout,
        seasons: &[usize],
        regions: &[String],
        masks: bool,
        shared: Vec<Event>,
    ) -> Result<Self> {
        let periods = Periods::of(&layout.calendar);
        let almanac = Almanac::new(&periods, holidays::of(regions)?);
        let covariates = layout.covariates.clone();
        Ok(Self { periods, seasons: seasons.to_vec(), covariates, almanac, masks, shared })
    }

    /// One that expects each series to share the events of this panel.
    pub(crate) fn for_panel(panel: &Panel, seasons: &[usize], regions: &[String], masks: bool) -> Result<Self> {
        let decomposer = Self::new(&panel.layout, seasons, regions, masks, Vec::new())?;
        Ok(Self { shared: decomposer.pooled_events(&panel.series).unwrap_or_default(), ..decomposer })
    }

    /// Whether its steps are short enough to show a holiday.
    pub(crate) fn shows_holidays(&self) -> bool {
        self.almanac.as_ref().is_some_and(|almanac| !almanac.is_monthly())
    }

    fn pooled_events(&self, all: &[Series]) -> Option<Vec<Event>> {
        let almanac = self.almanac.as_ref()?;
        let end = self.periods.of_step(all.iter().map(Series::end).max()?);
        let span = end - self.periods.searched() as i64..end;
        let mut sums = vec![0.0; self.periods.searched()];
        let mut counts = vec![0.0; self.periods.searched()];
        let mut pooled = 0;
        for series in all.iter().step_by(all.len().div_ceil(MOST_POOLED)) {
            let (first, mut values) =
                self.view(Rows { series, values: &series.values, older: None, clock_change: None });
            let launch = zeros::launch(&values).unwrap_or(0);
            values[..launch].fill(f64::NAN);
            let mean = order::mean(values.iter().copied());
            if values.len() < FEWEST_PERIODS || Form::of(&values) != Form::Ratio || !mean.is_normal() {
                continue;
            }
            pooled += 1;
            for (period, value) in (first..).zip(values).filter(|(at, value)| span.contains(at) && !value.is_nan()) {
                sums[(period - span.start) as usize] += (value / mean).min(LARGEST_POOLED);
                counts[(period - span.start) as usize] += 1.0;
            }
        }
        let means = Vec::from_iter(sums.iter().zip(&counts).map(|(sum, count)| sum / count));
        let blank = means.iter().position(|mean| !mean.is_nan()).filter(|_| pooled >= FEWEST_POOLED)?;
        let means = &means[blank..];
        let verdicts = Verdicts::of(means, self.season(means.len()), Form::Ratio, self.periods.pace());
        Some(events::find(almanac, span.start + blank as i64, verdicts.sightings(means), &[]))
    }

    /// The season of so many periods. Where the calendar has rules for each part of the year, those serve for the year.
    fn season(&self, periods: usize) -> usize {
        let is_ruled = |season: usize| self.shows_holidays() && self.periods.is_year(season);
        let seasons = if self.periods.are_gathered() { &[periods::DAYS_IN_A_WEEK] } else { &self.seasons[..] };
        seasons.iter().copied().rfind(|&season| 2 * season <= periods && !is_ruled(season)).unwrap_or(1)
    }

    /// The season by which a shock is filled, after so many rows. A year of days would land on other weekdays.
    pub(crate) fn filling_season(&self, rows: usize) -> usize {
        let is_apt = |season: usize| season < rows && !(self.periods.are_days() && self.periods.is_year(season));
        self.seasons.iter().copied().rfind(|&season| is_apt(season)).unwrap_or(1)
    }

    /// The first of the newest whole periods, and their values. Those that a known covariate marks are left to it.
    fn view(&self, rows: Rows<'_>) -> (i64, Vec<f64>) {
        let Rows { series, values, older, .. } = rows;
        let end = self.periods.of_step(series.last_value().map_or(series.start, |last| last + 1));
        let earliest = older.map_or_else(|| self.periods.of_step(series.start), Older::first);
        let span = earliest.max(end - self.periods.searched() as i64).min(end)..end;
        let mut view = self.periods.gather(series.start, values, span.clone());
        let season = self.season(view.len());
        for covariate in marks::known(series, &self.covariates) {
            marks::hide_marked(&mut view, &self.periods.gather(series.start, covariate, span.clone()), season);
        }
        older.inspect(|older| older.write(span.start, &mut view));
        (span.start, view)
    }

    /// What must be remembered of the rows before `start`, which are about to be dropped.
    pub(crate) fn remember(&self, rows: Rows<'_>, start: i64) -> Option<Older> {
        let (first, view) = self.periods.are_days().then(|| self.view(rows))?;
        let count = (self.periods.of_step(start - 1) + 1 - first).clamp(0, view.len() as i64);
        Some(Older::new(first, &view[..count as usize]))
    }

    /// Whether a series should be searched again now that its last value has moved over these `steps`.
    pub(crate) fn is_due(
        &self,
        series: &Series,
        older: Option<&Older>,
        findings: Option<&Findings>,
        steps: Range<i64>,
    ) -> bool {
        if findings.is_some_and(|findings| findings.awaits(steps.start)) {
            return true;
        }
        let [before, now] = [steps.start, steps.end].map(|step| self.periods.of_step(step + 1));
        let length = (steps.end - series.start) as usize + older.map_or(0, Older::len);
        let interval = if self.periods.are_gathered() {
            1
        } else {
            (length / GROWTH_BETWEEN_SEARCHES).max(ROWS_BETWEEN_SEARCHES) as i64
        };
        // The series of a panel take turns, so that no one update searches them all.
        let turn = if interval > 1 { category(&series.key.to_string()) as i64 % interval } else { 0 };
        (before + turn).div_euclid(interval) != (now + turn).div_euclid(interval)
    }

    /// `held` is what the last search found.
    pub(crate) fn search(&self, rows: Rows<'_>, held: Option<&Findings>) -> Findings {
        let (first, view) = self.view(rows);
        let mut findings = Findings { form: Form::of(rows.values), ..Findings::default() };
        let periods = first..first + view.len() as i64;
        if view.len() >= FEWEST_PERIODS || !self.shared.is_empty() {
            self.search_periods(rows, first, view, &mut findings);
        }
        if self.periods.are_gathered() {
            self.search_hours(rows, periods, held, &mut findings);
            // Whether the day's last hours are still off tells most about the next, so the members see those.
            if let Some(open) = findings.open.as_mut().filter(|open| !open.steps.is_empty() && open.lasting < 1.0) {
                open.steps.end -= (self.periods.steps_in_a_day() / PARTS_OF_A_DAY) as i64;
            }
            if self.masks {
                self.search_steps(rows, &mut findings);
            }
        }
        findings
    }

    fn search_periods(&self, rows: Rows<'_>, first: i64, mut view: Vec<f64>, findings: &mut Findings) {
        let form = findings.form;
        let pace = self.periods.pace();
        let step = |index: usize| self.periods.first_step(first + index as i64);
        let launch = zeros::launch(&view);
        findings.launch = launch.map(step);
        view[..launch.unwrap_or(0)].fill(f64::NAN);

        let season = self.season(view.len() - launch.unwrap_or(0));
        let mut verdicts = Verdicts::of(&view, season, form, pace);
        if let Some(almanac) = &self.almanac {
            let shared = if form == Form::Ratio { &self.shared[..] } else { &[] };
            findings.events = events::find(almanac, first, verdicts.sightings(&view), shared);
            if !findings.events.is_empty() {
                let occurrences = occurrences::of(almanac, &findings.events, first..first + view.len() as i64);
                for ((period, value), occurrence) in (first..).zip(&mut view).zip(occurrences) {
                    for event in occurrence.into_iter().flatten().map(|place| &findings.events[place]) {
                        *value = form.clean(*value, event.effect_on(self.periods.weekday(period)));
                    }
                }
                verdicts = Verdicts::of(&view, season, form, pace);
            }
        }
        let steps = |rows: &Range<usize>| step(rows.start)..step(rows.end);
        findings.shifts =
            verdicts.shifts().map(|shift| Shift::new(step(shift.rows.start), shift, form, rows)).collect();
        if self.masks {
            findings.shocks = verdicts.shocks(&view, self.periods.year()).iter().map(steps).collect();
            findings.open = verdicts.open(steps);
        }
    }

    /// Finds how each yearly event changes the course of its day. The rows of its earlier days may have been dropped, so
    /// what is `held` stands until it comes round again.
    fn search_hours(&self, rows: Rows<'_>, days: Range<i64>, held: Option<&Findings>, findings: &mut Findings) {
        let Some(almanac) = self.almanac.as_ref().filter(|_| !findings.events.is_empty()) else { return };
        let occurrences = occurrences::of(almanac, &findings.events, days.clone());
        for (place, event) in findings.events.iter_mut().enumerate() {
            let own = days.clone().zip(&occurrences).filter(|(_, [_, yearly])| *yearly == Some(place));
            let own = Vec::from_iter(own.map(|(day, _)| day));
            let is_fresh = own.last().is_some_and(|day| day + hours::DAYS_AROUND >= days.end);
            let earlier = held.and_then(|held| held.events.iter().find(|other| other.rule == event.rule));
            event.by_hour = match earlier {
                Some(earlier) if !is_fresh => earlier.by_hour.clone(),
                _ => hours::effects(&self.periods, rows, findings.form, &own).unwrap_or_default(),
            };
        }
    }

    /// Finds the shocks that are too brief to show in a day's mean.
    fn search_steps(&self, rows: Rows<'_>, findings: &mut Findings) {
        let Some(last) = rows.series.last_value() else { return };
        let end = (last + 1 - rows.series.start) as usize;
        let span = end.saturating_sub(STEPS_SEARCHED)..end;
        let first = rows.series.start + span.start as i64;
        let season = self.seasons.iter().copied().rfind(|&season| 3 * season <= span.len()).unwrap_or(1);
        if span.len() < FEWEST_PERIODS || ordinary::is_calm(&rows.values[span.clone()], season) {
            return;
        }
        let mut values = rows.values[span.clone()].to_vec();
        self.clean(findings, first, &mut values);
        for covariate in marks::known(rows.series, &self.covariates) {
            marks::hide_marked(&mut values, covariate.get(span.clone()).unwrap_or_default(), season);
        }
        rows.clock_change.into_iter().for_each(|change| change.realign(first, &mut values));
        let step = |index: usize| rows.clock_change.map_or(first + index as i64, |it| it.source(first + index as i64));
        let pace = Pace { confirming: 2, longest: self.periods.steps_in_a_day() };
        let brief = Verdicts::of(&values, season, findings.form, pace).brief_shocks(&values);
        let mut brief = verdicts::merged(brief.iter().map(|rows| step(rows.start)..step(rows.end - 1) + 1));
        if marks::known(rows.series, &self.covariates).next().is_some() {
            // A heat wave is unusual only beside other days, so the search of days must judge whether it is explained.
            brief.retain(|steps| steps.end - steps.start < pace.longest as i64);
        }
        findings.add_shocks(brief.into_iter());
    }
}
