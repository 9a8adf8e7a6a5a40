//! Replaying the past: each series' last blocks are forecast from what preceded them.

use std::collections::BTreeMap;

use foretide_data::{Panel, Table};

use crate::forecast::{Forecast, check_levels};
use crate::history::excerpt;
use crate::scores::{Grouping, Score, naive_scale, score};
use crate::settings::{refusal, within};
use crate::{Error, ErrorKind, Forecaster, Learner, Model, Observer, Result, Settings};

/// Which blocks to forecast, and with what.
#[derive(Clone, Debug)]
pub struct Folds {
    /// Blocks in each series. The last ends at the series' last row.
    pub windows: usize,
    /// Rows between their starts. By default it is the horizon.
    pub step: Option<usize>,
    /// Levels of the intervals, in percent.
    pub levels: Vec<f64>,
    /// The models to compare. If empty, it is that of the settings. Each takes those of the settings' keys that it has.
    pub models: Vec<Model>,
}

impl Default for Folds {
    fn default() -> Self {
        Self { windows: 1, step: None, levels: Vec::new(), models: Vec::new() }
    }
}

impl Folds {
    /// Checks all that can be checked without data. [`backtest`] does so too.
    ///
    /// # Errors
    /// Names the first count, level or setting that is unknown or out of range.
    pub fn check(&self, settings: &Settings) -> Result<()> {
        within("the number of windows", self.windows, 1..=10_000_000)?;
        within("the step", self.step.unwrap_or(1), 1..=1_000_000_000)?;
        check_levels(&self.levels)?;
        contenders(settings, &self.models).map(drop)
    }
}

/// Forecasts of the past, beside what happened.
#[derive(Clone, Debug)]
pub struct Backtest {
    /// Those asked for, and then the baselines that were not.
    forecasts: Vec<Forecast>,
    asked: usize,
    actual: Vec<f64>,
    /// For each origin, the scale of its series' errors.
    scales: Vec<f64>,
}

impl Backtest {
    /// Each model's forecasts, by series and then by cutoff.
    pub fn forecasts(&self) -> &[Forecast] {
        &self.forecasts[..self.asked]
    }

    /// What happened, in the order of each forecast's values, with NaN where nothing was observed.
    pub fn actual(&self) -> &[f64] {
        &self.actual
    }

    /// The id and time columns, `cutoff`, the true value, and each model's forecast and bounds.
    pub fn table(&self) -> Result<Table> {
        let mut table = self.forecasts[0].frame(true)?;
        table.push_numbers(self.forecasts[0].layout.value_name(), self.actual.clone());
        self.forecasts().iter().for_each(|forecast| forecast.push_columns(&mut table));
        Ok(table)
    }

    /// The same forecasts without their intervals.
    #[must_use]
    pub fn without_bands(self) -> Self {
        Self { forecasts: self.forecasts.into_iter().map(Forecast::without_bands).collect(), ..self }
    }

    /// The scores of each model and of the naive baselines.
    pub fn scores(&self, grouping: Grouping) -> Vec<Score> {
        self.forecasts.iter().flat_map(|forecast| score(forecast, &self.actual, &self.scales, grouping)).collect()
    }
}

/// Passes on progress but not notes, which would repeat.
pub(crate) struct Hushed<'a>(pub(crate) &'a dyn Observer);

impl Observer for Hushed<'_> {
    fn progress(&self, task: &str, done: usize, total: usize) {
        self.0.progress(task, done, total);
    }

    fn cancelled(&self) -> bool {
        self.0.cancelled()
    }
}

/// Forecasts each series' last blocks from the rows before them.
///
/// The model is fitted on the rows before the first cutoff, and takes later rows as [`Forecaster::update`] would. On a
/// clock, no forecast draws on a later row of any series: if series end at different times, their cutoffs are visited
/// in order, and the model is fitted again whenever the rows have doubled. Step numbers of different series are not
/// comparable, so there each series is cut at its own steps.
///
/// # Errors
/// As [`Forecaster::fit`], or if no series has rows before its blocks.
pub fn backtest(panel: &Panel, settings: &Settings, folds: &Folds, observer: &dyn Observer) -> Result<Backtest> {
    folds.check(settings)?;
    let horizon = settings.horizon.unwrap_or_else(|| panel.layout.calendar.default_horizon());
    let (all, asked) = contenders(&Settings { horizon: Some(horizon), ..settings.clone() }, &folds.models)?;
    let replay = Replay::new(panel, horizon, folds, observer)?;
    let (mut forecasts, mut season) = (Vec::new(), 1);
    for (index, settings) in all.iter().enumerate() {
        let (forecast, hushed);
        hushed = Hushed(observer);
        (forecast, season) = replay.run(settings, if index < asked { observer } else { &hushed })?;
        forecasts.push(forecast);
    }
    let (mut actual, mut scales) = (Vec::new(), Vec::new());
    let mut cutoffs: Vec<(usize, i64)> = replay.moments.values().flatten().copied().collect();
    cutoffs.sort_unstable();
    for cutoffs in cutoffs.chunk_by(|a, b| a.0 == b.0) {
        let series = &panel.series[cutoffs[0].0];
        let from = |origin: i64| series.values.split_at((origin - series.start) as usize);
        actual.extend(cutoffs.iter().flat_map(|&(_, origin)| &from(origin).1[..horizon]));
        scales.resize(scales.len() + cutoffs.len(), naive_scale(from(cutoffs[0].1).0, season));
    }
    Ok(Backtest { forecasts, asked, actual, scales })
}

/// The checked settings of the models asked for and then of the other baselines, and how many were asked for.
fn contenders(settings: &Settings, models: &[Model]) -> Result<(Vec<Settings>, usize)> {
    let mut all: Vec<Settings> = Vec::new();
    for &model in if models.is_empty() { std::slice::from_ref(&settings.model) } else { models } {
        if all.iter().any(|other| other.model == model) {
            return Err(refusal(format!("the model {model} is listed twice")));
        }
        all.push(Settings { model, ..settings.clone() });
    }
    let known: Vec<_> = all.iter().map(Settings::keys).collect();
    let has_network = all.iter().any(|settings| settings.model.is_network());
    for (settings, keys) in all.iter_mut().zip(&known) {
        // A key that no model has stays, to be refused.
        settings.set.retain(|key, _| keys.contains(key) || !known.iter().any(|keys| keys.contains(key)));
        if has_network && settings.learner.takes_gradient_steps() && !settings.model.is_network() {
            (settings.learner, settings.set) = Default::default();
        }
        settings.check()?;
    }
    let asked = all.len();
    for model in [Model::SeasonalNaive, Model::Naive] {
        if all.iter().all(|other| other.model != model) {
            all.push(Settings { model, horizon: settings.horizon, learner: Learner::Frozen, ..Settings::default() });
        }
    }
    Ok((all, asked))
}

struct Replay<'a> {
    panel: &'a Panel,
    horizon: usize,
    levels: &'a [f64],
    /// The series and origins to forecast at each moment: a step on a clock, or else the number of a block.
    moments: BTreeMap<i64, Vec<(usize, i64)>>,
}

impl<'a> Replay<'a> {
    fn new(panel: &'a Panel, horizon: usize, folds: &'a Folds, observer: &dyn Observer) -> Result<Self> {
        let step = folds.step.unwrap_or(horizon);
        let (mut moments, mut short) = (BTreeMap::<i64, Vec<_>>::new(), 0);
        for (number, series) in panel.series.iter().enumerate() {
            let first =
                series.values.iter().position(|value| !value.is_nan()).map_or(i64::MAX, |at| series.start + at as i64);
            let origins =
                (0..folds.windows as i64).map(|back| (back, series.end() - horizon as i64 - back * step as i64));
            let mut count = 0;
            for (back, origin) in origins.take_while(|(_, origin)| *origin > first) {
                moments
                    .entry(if panel.layout.calendar.is_timed() { origin } else { -back })
                    .or_default()
                    .push((number, origin));
                count += 1;
            }
            short += usize::from(count < folds.windows);
        }
        let needed = horizon + (folds.windows - 1) * step;
        if short == panel.series.len() {
            let (windows, longest) =
                (folds.windows, panel.series.iter().map(|series| series.values.len()).max().unwrap_or(0));
            let message = format!(
                "{windows} windows of {horizon} steps need more than {needed} rows, but the longest series has {longest}; \
                 ask for fewer windows or a shorter horizon"
            );
            return Err(Error::new(ErrorKind::Data, message));
        } else if short > 0 {
            observer.note(&format!("{short} series have no more than {needed} rows, and so have fewer windows"));
        }
        Ok(Self { panel, horizon, levels: &folds.levels, moments })
    }

    /// The rows of each series from its step in `from` to its step in `to`.
    fn rows(&self, from: &[i64], to: &[i64]) -> Panel {
        let Panel { layout, series } = self.panel;
        let changed = series.iter().zip(from.iter().zip(to)).filter(|(_, (from, to))| from < to);
        let series = changed.map(|(series, (&from, &to))| excerpt(series, from..to, self.horizon, &layout.covariates));
        Panel { layout: layout.clone(), series: series.collect() }
    }

    /// One model's forecasts, by series and then by cutoff, and the season that it first found.
    fn run(&self, settings: &Settings, observer: &dyn Observer) -> Result<(Forecast, usize)> {
        let series = &self.panel.series;
        let starts: Vec<i64> = series.iter().map(|series| series.start).collect();
        let (mut seen, mut begun) = (starts.clone(), vec![false; series.len()]);
        let mut state: Option<(Forecaster, i64, Forecast, usize)> = None;
        for (done, (&moment, due)) in self.moments.iter().enumerate() {
            observer.advance("backtest", done, self.moments.len())?;
            let mut until = seen.clone();
            if self.panel.layout.calendar.is_timed() {
                until = series.iter().map(|series| moment.clamp(series.start, series.end())).collect();
            }
            let mut begins = false;
            for &(number, origin) in due {
                until[number] = origin;
                begins |= !std::mem::replace(&mut begun[number], true);
            }
            let rows: i64 = until.iter().zip(&starts).map(|(until, start)| until - start).sum();
            let (model, fitted_rows, forecasts, _) = match &mut state {
                Some(state) => state,
                None => {
                    let model = Forecaster::fit(self.rows(&starts, &until), settings, observer)?;
                    let (empty, season) = (model.predict(&model.history, &[], self.levels)?, model.history.season());
                    seen.clone_from(&until);
                    state.insert((model, rows, empty, season))
                }
            };
            if begins && rows >= 2 * *fitted_rows {
                (*model, *fitted_rows) =
                    (Forecaster::fit(self.rows(&starts, &until), settings, &Hushed(observer))?, rows);
            } else {
                model.update(self.rows(&seen, &until), observer)?;
            }
            let tracks: Vec<usize> = due.iter().filter_map(|&(number, _)| model.find(&series[number].key)).collect();
            forecasts.append(model.predict(&model.history, &tracks, self.levels)?);
            seen = until;
        }
        let (_, _, forecasts, season) = state.expect("some series has a window");
        let cutoffs: Vec<&(usize, i64)> = self.moments.values().flatten().collect();
        let mut order: Vec<usize> = (0..cutoffs.len()).collect();
        order.sort_by_key(|&at| cutoffs[at]);
        Ok((forecasts.select(&order), season))
    }
}
