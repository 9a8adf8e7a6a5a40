//! Visiting a backtest's cutoffs in order of time, and handing the model its rows.

use std::collections::{BTreeMap, HashMap};

use foretide_data::{Key, Panel, Series};

use super::cutoffs::Cutoffs;
use super::{Backtest, Folds};
use crate::distribution::accumulate;
use crate::history::excerpt;
use crate::observer::Hushed;
use crate::scores::naive_scale;
use crate::totals::{Gaps, Hierarchy, Rows};
use crate::{Error, ErrorKind, Forecast, Forecaster, Observer, Origin, Request, Result};

/// Fits a model on the rows before a moment.
type Fit<'a> = &'a dyn Fn(Panel, i64, &dyn Observer) -> Result<Forecaster>;

pub(crate) struct Replay<'a> {
    panel: &'a Panel,
    /// The steps that are forecast, the gap's among them.
    horizon: usize,
    step: usize,
    folds: &'a Folds,
    totals: &'a [String],
    /// Whether a step means the same in all series.
    shares_steps: bool,
    /// The series to forecast at each moment: an origin if steps are shared, or else the number of a block.
    moments: BTreeMap<i64, Vec<usize>>,
    /// How many windows were asked for, and how many series have fewer.
    windows: usize,
    short: usize,
}

impl<'a> Replay<'a> {
    /// With `totals`, all series are cut where the newest is.
    pub(crate) fn new(panel: &'a Panel, horizon: usize, folds: &'a Folds, totals: &'a [String]) -> Result<Self> {
        let calendar = &panel.layout.calendar;
        let step = folds.step.unwrap_or(horizon - folds.gap);
        let cutoffs = Cutoffs::new(folds, &panel.layout, horizon - folds.gap)?;
        let windows = cutoffs.windows(folds);
        let shares_steps = calendar.is_timed() || !folds.cutoffs.is_empty() || !totals.is_empty();
        let common_end = panel.series.iter().map(Series::end).max().filter(|_| !totals.is_empty());
        let mut moments = BTreeMap::<i64, Vec<_>>::new();
        let mut short = 0;
        for (number, series) in panel.series.iter().enumerate() {
            let first = series.present().next().map_or(i64::MAX, |(step, _)| step);
            let origins = cutoffs.back_from(calendar, common_end.unwrap_or(series.end()) - horizon as i64);
            let mut count = 0;
            for (back, origin) in (0..).zip(origins).take(windows).take_while(|(_, origin)| *origin > first) {
                moments.entry(if shares_steps { origin } else { -back }).or_default().push(number);
                count += 1;
            }
            short += usize::from(count < windows);
        }
        Ok(Self { panel, horizon, step, folds, totals, shares_steps, moments, windows, short })
    }

    /// How many forecasts of series it makes.
    pub(crate) fn count(&self) -> usize {
        self.moments.values().map(Vec::len).sum()
    }

    /// Fails unless some series has all its windows.
    pub(crate) fn check(&self, observer: &dyn Observer) -> Result<()> {
        let Self { panel, horizon, step, folds, windows, short, .. } = *self;
        if short == panel.series.len() {
            let needed = horizon + (windows - 1) * step;
            let longest = panel.series.iter().map(|series| series.values.len()).max().unwrap_or(0);
            let message = match folds.cutoffs.is_empty() {
                true => format!(
                    "{windows} windows of {horizon} steps need more than {needed} rows, but the longest series has {longest}; \
                     ask for fewer windows or a shorter horizon"
                ),
                false => {
                    let label = |step: Option<i64>| panel.layout.calendar.label(step.unwrap_or(0));
                    let first = label(panel.series.iter().map(|series| series.start).min());
                    let last = label(panel.series.iter().map(|series| series.end() - 1 - horizon as i64).max());
                    format!(
                        "no series has a row before each of the {windows} cutoffs and {horizon} steps after it; give cutoffs from {first} to {last}"
                    )
                }
            };
            return Err(Error::new(ErrorKind::Data, message));
        } else if short > 0 {
            observer.tell(format!("{short} series are too short for all {windows} windows, and so have fewer windows"));
        }
        Ok(())
    }

    /// The step up to which each series is known at a moment.
    fn until(&self, moment: i64) -> Vec<i64> {
        let until = |series: &Series| match self.shares_steps {
            true => moment.clamp(series.start, series.end()),
            false => (series.end() - self.horizon as i64 + moment * self.step as i64).max(series.start),
        };
        self.panel.series.iter().map(until).collect()
    }

    /// The rows of each series from its step in `from` to its step in `to`.
    fn rows(&self, from: &[i64], to: &[i64]) -> Panel {
        let Panel { layout, series } = self.panel;
        let changed = series.iter().zip(from.iter().zip(to)).filter(|(_, (from, to))| from < to);
        let series = changed.map(|(series, (&from, &to))| excerpt(series, from..to, self.horizon, &layout.covariates));
        Panel { layout: layout.clone(), series: series.collect() }
    }

    /// All that is known at a moment.
    pub(crate) fn before(&self, moment: i64) -> Panel {
        self.rows(&Vec::from_iter(self.panel.series.iter().map(|series| series.start)), &self.until(moment))
    }

    /// The moments at which to fit: the first, those asked for, and each at which a series begins once the rows have doubled.
    pub(crate) fn fits(&self) -> Vec<i64> {
        let mut begun = vec![false; self.panel.series.len()];
        let mut fitted = 0;
        let mut fits = Vec::new();
        for (index, (&moment, due)) in self.moments.iter().enumerate() {
            let is_asked = self.folds.refit.is_some_and(|every| index.is_multiple_of(every));
            let beginners = due.iter().filter(|&&number| !std::mem::replace(&mut begun[number], true)).count();
            if is_asked || beginners > 0 {
                let known = self.until(moment).into_iter().zip(&self.panel.series);
                let rows: i64 = known.map(|(until, series)| until - series.start).sum();
                if is_asked || rows >= 2 * fitted {
                    fitted = rows;
                    fits.push(moment);
                }
            }
        }
        fits
    }

    /// One model's forecasts, by series and then by cutoff, and the season of its last fit. There must be a window.
    pub(crate) fn run(&self, fits: &[i64], fit: Fit<'_>, observer: &dyn Observer) -> Result<(Forecast, usize)> {
        let series = &self.panel.series;
        let mut last = *self.moments.keys().next().expect("some series has a window");
        let mut model = fit(self.before(last), last, observer)?;
        model.ensemble.check_work(&model.history, self.count())?;
        let mut forecasts = model.predict(&model.history, &[], &self.folds.request())?;
        for (done, (&moment, due)) in self.moments.iter().enumerate() {
            observer.advance("backtest", done, self.moments.len())?;
            if last < moment && fits.binary_search(&moment).is_ok() {
                model = fit(self.before(moment), moment, &Hushed(observer))?;
            } else {
                model.update_unchecked(self.rows(&self.until(last), &self.until(moment)), observer)?;
            }
            let tracks = Vec::from_iter(due.iter().filter_map(|&number| model.find(&series[number].key)));
            forecasts.append(self.forecast(&model, &tracks, moment)?);
            last = moment;
        }
        // Those of the first cutoff that had any, since later ones would repeat them.
        forecasts.notes().iter().for_each(|note| observer.report(note));
        let mut ranks: HashMap<&Key, usize> = series.iter().map(|series| &series.key).zip(0..).collect();
        for (key, _) in forecasts.origins() {
            let next = ranks.len();
            ranks.entry(key).or_insert(next);
        }
        let mut order = Vec::from_iter(0..forecasts.origins().len());
        order.sort_by_cached_key(|&at| ranks[&forecasts.origins()[at].0]);
        Ok((forecasts.select(&order).after_gap(self.folds.gap), model.history.season()))
    }

    fn forecast(&self, model: &Forecaster, tracks: &[usize], moment: i64) -> Result<Forecast> {
        let request = self.folds.request();
        if self.totals.is_empty() {
            return model.predict(&model.history, tracks, &request);
        }
        let origin = Origin::After(self.panel.layout.calendar.label(moment - 1));
        let all = model.predict_whole(tracks, &Request { origin, ..request })?;
        // A series that has ended has no window here.
        let current = all.origins().iter().enumerate().filter(|(_, (_, first))| *first == moment).map(|(at, _)| at);
        let current = Vec::from_iter(current);
        Ok(all.select(&current))
    }

    /// The rows of the totals.
    fn sums(&self) -> Result<Vec<Series>> {
        let Panel { layout, series } = self.panel;
        let Some(end) = series.iter().map(Series::end).max().filter(|_| !self.totals.is_empty()) else {
            return Ok(Vec::new());
        };
        let hierarchy = Hierarchy::new(self.totals, layout, series.iter().map(|series| &series.key))?;
        hierarchy.sums(&Vec::from_iter(series.iter().map(Rows::from)), layout, i64::MIN..end, self.horizon, Gaps::Open)
    }

    pub(crate) fn beside_actuals(&self, forecasts: Vec<Forecast>, asked: usize, season: usize) -> Result<Backtest> {
        let totals = self.sums()?;
        let rows: HashMap<&Key, &Series> =
            self.panel.series.iter().chain(&totals).map(|series| (&series.key, series)).collect();
        let gap = self.folds.gap;
        let mut actual = Vec::new();
        let mut scales = Vec::new();
        for windows in forecasts[0].origins().chunk_by(|a, b| a.0 == b.0) {
            let series = rows[&windows[0].0];
            for (_, first) in windows {
                let steps = (first - gap as i64..).take(self.horizon);
                let mut values = Vec::from_iter(steps.map(|step| series.value_at(step).unwrap_or(f64::NAN)));
                if self.folds.cumulative {
                    accumulate(&mut values);
                }
                actual.extend(&values[gap..]);
            }
            let seen = (forecasts[0].cutoff(windows[0].1) + 1 - series.start).clamp(0, series.values.len() as i64);
            scales.resize(scales.len() + windows.len(), naive_scale(&series.values[..seen as usize], season));
        }
        Ok(Backtest { forecasts, asked, actual, scales, totals })
    }
}
