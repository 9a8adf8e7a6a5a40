//! The forecasts that stood after each batch, kept so that they can be held against what happened.

use std::collections::{BTreeMap, VecDeque};

use foretide::{Forecast, Monitor, PastForecast, Table};
use foretide_data::{Key, Run, Series};

use super::{RowsQuery, Stream};
use crate::limits;
use crate::problem::Result;

/// The forecast, then its lower bounds from the widest in, and then its upper bounds.
const COLUMNS: usize = 1 + 2 * Monitor::LEVELS.len();

/// A forecast costs as much as learning ten rows. So past this many series, a stream keeps one only every few steps.
const FORECASTS_PER_STEP: usize = 16;

/// One series' forecast from one origin.
pub(super) struct Issued {
    /// The step of its first value.
    pub origin: i64,
    /// A horizon of each of the [`COLUMNS`].
    pub numbers: Vec<f64>,
}

/// Each series' forecasts, oldest first.
#[derive(Default)]
pub(super) struct Archive(pub BTreeMap<Key, VecDeque<Issued>>);

impl Issued {
    fn steps(&self) -> usize {
        self.numbers.len() / COLUMNS
    }

    fn column(&self, column: usize) -> &[f64] {
        &self.numbers[column * self.steps()..][..self.steps()]
    }
}

impl Archive {
    pub(super) fn recall(&self, wanted: PastForecast<'_>) -> Option<f64> {
        let all = self.0.get(wanted.key)?;
        let issued = &all[all.partition_point(|issued| issued.origin <= wanted.cutoff).checked_sub(1)?];
        let column = match wanted.bound {
            None => 0,
            Some((level, is_upper)) => {
                let place = Monitor::LEVELS.iter().position(|&kept| kept == level)?;
                if is_upper { Monitor::LEVELS.len() + 1 + place } else { Monitor::LEVELS.len() - place }
            }
        };
        issued.column(column).get(usize::try_from(wanted.step - issued.origin).ok()?).copied()
    }

    /// A later forecast from the same origin, as after a correction, takes the place of the earlier.
    fn add(&mut self, forecast: &Forecast, kept: usize, is_tracked: impl Fn(&Key) -> bool) {
        let horizon = forecast.horizon();
        let lows = forecast.bands().iter().rev().map(|band| &band.low[..]);
        let highs = forecast.bands().iter().map(|band| &band.high[..]);
        let columns = Vec::from_iter([forecast.values()].into_iter().chain(lows).chain(highs));
        for (place, (key, origin)) in forecast.origins().iter().enumerate().filter(|(_, (key, _))| is_tracked(key)) {
            let numbers = columns.iter().flat_map(|column| &column[place * horizon..][..horizon]).copied().collect();
            let all = self.0.entry(key.clone()).or_default();
            if all.back().is_some_and(|last| last.origin == *origin) {
                all.pop_back();
            }
            all.push_back(Issued { origin: *origin, numbers });
            all.drain(..all.len().saturating_sub(kept));
        }
    }
}

impl Stream {
    /// How many series, from the first, have their forecasts kept, and how many forecasts each may have.
    fn archive_size(&self) -> (usize, usize) {
        let (Some(history), Some(model)) = (&self.history, &self.model) else { return (0, 0) };
        let forecasts = limits::ISSUED_STEPS / model.horizon();
        let series = history.series().len().min(self.plan.tracked).min(forecasts);
        (series, (forecasts / series.max(1)).min(limits::ISSUED_FORECASTS))
    }

    /// Call it when the series or the settings have changed, and with them each series' share.
    pub(super) fn trim_archive(&mut self) {
        let (tracked, kept) = self.archive_size();
        let Some(history) = &self.history else { return };
        self.archive.0.retain(|key, all| {
            all.drain(..all.len().saturating_sub(kept));
            history.store.find(key).is_some_and(|number| number < tracked)
        });
    }

    /// Keeps the present forecast of those of some series that are tracked and due.
    pub(super) fn issue<'a>(&mut self, keys: impl Iterator<Item = &'a Key>) {
        let (Some(history), Some(model)) = (&self.history, &self.model) else { return };
        let (tracked, kept) = self.archive_size();
        let tracked = &history.series()[..tracked];
        let stride = tracked.len().div_ceil(FORECASTS_PER_STEP).min(model.horizon()) as i64;
        let is_due = |key: &&Key| {
            let Some(series) = history.store.find(key).and_then(|number| tracked.get(number)) else { return false };
            let last = self.archive.0.get(key).and_then(VecDeque::back);
            last.is_none_or(|last| !(1..stride).contains(&(series.end() - last.origin)))
        };
        let mut numbers = Vec::from_iter(keys.filter(is_due).filter_map(|key| model.find(key)));
        if !self.plan.model.totals.is_empty() && !numbers.is_empty() {
            // With totals, one forecast costs as much as all, so it waits until every series has got as far.
            let active = history.store.active(model.horizon()).into_iter().filter(|&number| number < tracked.len());
            let active = Vec::from_iter(active.map(|number| &tracked[number]));
            let is_aligned = active.array_windows().all(|[earlier, later]| earlier.end() == later.end());
            numbers = active.iter().filter(|_| is_aligned).filter_map(|series| model.find(&series.key)).collect();
        }
        if numbers.is_empty() {
            return;
        }
        let is_tracked = |key: &Key| history.store.find(key).is_some_and(|number| number < tracked.len());
        match self.alerts.monitor.issue(model, numbers) {
            Ok(forecast) => self.archive.add(&forecast, kept, is_tracked),
            Err(error) => tracing::warn!(%error, "cannot keep a forecast"),
        }
    }

    /// Past forecasts in the layout of a backtest, each beside what happened.
    pub(crate) fn issued(&self, query: &RowsQuery) -> Result<Table> {
        let layout = self.history()?.layout();
        let mut all: Vec<(&Series, &Issued)> = Vec::new();
        for series in self.select(&query.id)? {
            let kept = self
                .archive
                .0
                .get(&series.key)
                .into_iter()
                .flat_map(|kept| kept.range(kept.len().saturating_sub(query.last.unwrap_or(usize::MAX))..));
            all.extend(kept.map(|issued| (series, issued)));
        }
        let runs = all.iter().map(|(series, it)| Run { key: &series.key, first: it.origin, steps: it.steps() });
        let runs = Vec::from_iter(runs);
        let size = runs.iter().map(|run| run.steps * (COLUMNS + 1)).sum();
        limits::check("values in one answer", size, limits::ANSWER_VALUES, "narrow it with id or last")?;
        let mut table = layout.frame(&runs, true)?;
        let outcomes = all.iter().flat_map(|(series, issued)| {
            (issued.origin..).take(issued.steps()).map(|step| series.value_at(step).unwrap_or(f64::NAN))
        });
        table.push_numbers(layout.value_name(), outcomes.collect());
        let model = self.plan.model.model.name();
        let lows = Monitor::LEVELS.iter().rev().map(|level| format!("{model}-lo-{level}"));
        let highs = Monitor::LEVELS.iter().map(|level| format!("{model}-hi-{level}"));
        for (column, name) in [model.to_owned()].into_iter().chain(lows).chain(highs).enumerate() {
            table.push_numbers(name, all.iter().flat_map(|(_, issued)| issued.column(column)).copied().collect());
        }
        Ok(table)
    }
}
