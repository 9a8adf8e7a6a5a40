//! Replaying the past: each series' last blocks are forecast from what preceded them.

use std::collections::BTreeMap;

use foretide_data::words::list;
use foretide_data::{Note, Panel, Role, Series, Table};
use serde::{Deserialize, Serialize};

use crate::distribution::accumulate;
use crate::forecast::{Forecast, check_size};
use crate::history::excerpt;
use crate::scores::{Grouping, Score, naive_scale, score};
use crate::settings::{refusal, within};
use crate::{Error, ErrorKind, Forecaster, Learner, Model, Observer, Point, Request, Result, Settings};

/// Which blocks to forecast, and with what.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Folds {
    /// Blocks in each series. The last ends at the series' last row.
    pub windows: usize,
    /// Rows between their starts. By default it is the horizon.
    pub step: Option<usize>,
    /// Fit anew at every so many cutoffs, and not only when [`Forecaster::update`] would.
    pub refit: Option<usize>,
    /// Levels of the intervals, in percent.
    pub levels: Vec<f64>,
    /// Quantiles, each between 0 and 1.
    pub quantiles: Vec<f64>,
    /// What the point forecast is.
    pub point: Point,
    /// Whether each forecast, bound and true value is the total from its block's first step through its own.
    pub cumulative: bool,
    /// The models to compare. If empty, it is that of the settings. Each takes those of the settings' keys that it has.
    pub models: Vec<Model>,
}

impl Default for Folds {
    fn default() -> Self {
        Self {
            windows: 1,
            step: None,
            refit: None,
            levels: Vec::new(),
            quantiles: Vec::new(),
            point: Point::Auto,
            cumulative: false,
            models: Vec::new(),
        }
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
        within("the number of windows between fits", self.refit.unwrap_or(1), 1..=10_000_000)?;
        self.request().checked()?;
        settings.check_with(&self.models)
    }

    pub(crate) fn request(&self) -> Request {
        let Self { levels, quantiles, point, cumulative, .. } = self.clone();
        Request { levels, quantiles, point, cumulative, ..Request::default() }
    }
}

impl Settings {
    /// [`Self::check`] for each of some models that share these settings.
    ///
    /// # Errors
    /// As that, or if a model is listed twice.
    pub fn check_with(&self, models: &[Model]) -> Result<()> {
        contenders(self, models).map(drop)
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
/// in order, and the model is fitted again at a series' first cutoff if the rows have doubled. Step numbers of different
/// series are not comparable, so there each series is cut at its own steps.
///
/// # Errors
/// As [`Forecaster::fit`], or if no series has rows before its blocks.
pub fn backtest(panel: &Panel, settings: &Settings, folds: &Folds, observer: &dyn Observer) -> Result<Backtest> {
    folds.check(settings)?;
    let horizon = settings.horizon_on(&panel.layout.calendar);
    let (all, asked) = contenders(&Settings { horizon: Some(horizon), ..settings.clone() }, &folds.models)?;
    let replay = Replay::new(panel, horizon, folds);
    replay.check(observer)?;
    if all.iter().any(|settings| settings.model.reads_covariates()) {
        note_on_hindsight(panel).iter().for_each(|note| observer.report(note));
    }
    check_size(replay.moments.values().map(Vec::len).sum(), horizon, all.len() * folds.request().numbers_per_step())?;
    let mut forecasts = Vec::new();
    let mut season = 1;
    let fits = replay.fits();
    for (index, settings) in all.iter().enumerate() {
        let (forecast, hushed);
        hushed = Hushed(observer);
        let fit = |rows, moment: i64, observer: &dyn Observer| match Forecaster::fit(rows, settings, observer) {
            // A series that ended early may have its cutoffs before there was enough to train on.
            Err(cause) if cause.kind() == ErrorKind::Data && fits.last() != Some(&moment) => {
                observer.tell(format!("{} falls back on smoothing at the earliest cutoffs", settings.model));
                Forecaster::fit(replay.before(moment), &settings.for_model(Model::Smoothing), observer)
            }
            outcome => outcome,
        };
        (forecast, season) = replay.run(&fits, &fit, if index < asked { observer } else { &hushed })?;
        forecasts.push(forecast.named(settings.model.name()));
    }
    Ok(replay.beside_actuals(forecasts, asked, season))
}

/// A known covariate without issues has only the values that it turned out to have.
fn note_on_hindsight(panel: &Panel) -> Option<Note> {
    let known = panel.layout.covariates.iter().filter(|covariate| covariate.role == Role::Known);
    let names = Vec::from_iter(known.map(|covariate| &covariate.name));
    let has_hindsight = !names.is_empty() && panel.series.iter().all(|series| series.vintages.is_empty());
    let caveat = "if those were only forecast or planned at the time, real errors will be larger";
    has_hindsight
        .then(|| format!("the backtest reads the values that {} turned out to have; {caveat}", list(names)).into())
}

/// The checked settings of the models asked for and then of the other baselines, and how many were asked for.
pub(crate) fn contenders(settings: &Settings, models: &[Model]) -> Result<(Vec<Settings>, usize)> {
    let mut all: Vec<Settings> = Vec::new();
    for &model in if models.is_empty() { std::slice::from_ref(&settings.model) } else { models } {
        if all.iter().any(|other| other.model == model) {
            return Err(refusal(format!("the model {model} is listed twice")));
        }
        all.push(Settings { model, ..settings.clone() });
    }
    if all.iter().any(|settings| settings.model.takes_pretrained()) {
        all.iter_mut()
            .filter(|settings| !settings.model.takes_pretrained())
            .for_each(|settings| settings.pretrained = None);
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
            all.push(Settings { learner: Learner::Frozen, ..settings.for_model(model) });
        }
    }
    Ok((all, asked))
}

/// Fits a model on the rows before a moment.
type Fit<'a> = &'a dyn Fn(Panel, i64, &dyn Observer) -> Result<Forecaster>;

pub(crate) struct Replay<'a> {
    panel: &'a Panel,
    horizon: usize,
    step: usize,
    folds: &'a Folds,
    /// The series and origins to forecast at each moment: a step on a clock, or else the number of a block.
    moments: BTreeMap<i64, Vec<(usize, i64)>>,
    /// How many series have fewer windows than were asked for.
    short: usize,
}

impl<'a> Replay<'a> {
    pub(crate) fn new(panel: &'a Panel, horizon: usize, folds: &'a Folds) -> Self {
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
        Self { panel, horizon, step, folds, moments, short }
    }

    /// Fails unless some series has all its windows.
    pub(crate) fn check(&self, observer: &dyn Observer) -> Result<()> {
        let Self { panel, horizon, step, folds, short, .. } = *self;
        let needed = horizon + (folds.windows - 1) * step;
        if short == panel.series.len() {
            let windows = folds.windows;
            let longest = panel.series.iter().map(|series| series.values.len()).max().unwrap_or(0);
            let message = format!(
                "{windows} windows of {horizon} steps need more than {needed} rows, but the longest series has {longest}; \
                 ask for fewer windows or a shorter horizon"
            );
            return Err(Error::new(ErrorKind::Data, message));
        } else if short > 0 {
            observer.tell(format!("{short} series have no more than {needed} rows, and so have fewer windows"));
        }
        Ok(())
    }

    /// The step up to which each series is known at a moment.
    fn until(&self, moment: i64) -> Vec<i64> {
        let until = |series: &Series| match self.panel.layout.calendar.is_timed() {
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
            let beginners = due.iter().filter(|(number, _)| !std::mem::replace(&mut begun[*number], true)).count();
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
        let request = &self.folds.request();
        let mut last = *self.moments.keys().next().expect("some series has a window");
        let mut model = fit(self.before(last), last, observer)?;
        model.ensemble.check_work(&model.history, self.moments.values().map(Vec::len).sum())?;
        let mut forecasts = model.predict(&model.history, &[], request)?;
        for (done, (&moment, due)) in self.moments.iter().enumerate() {
            observer.advance("backtest", done, self.moments.len())?;
            if last < moment && fits.binary_search(&moment).is_ok() {
                model = fit(self.before(moment), moment, &Hushed(observer))?;
            } else {
                model.update_unchecked(self.rows(&self.until(last), &self.until(moment)), observer)?;
            }
            let tracks: Vec<usize> = due.iter().filter_map(|&(number, _)| model.find(&series[number].key)).collect();
            forecasts.append(model.predict(&model.history, &tracks, request)?);
            last = moment;
        }
        // Those of the first cutoff that had any, since later ones would repeat them.
        forecasts.notes().iter().for_each(|note| observer.report(note));
        let cutoffs: Vec<&(usize, i64)> = self.moments.values().flatten().collect();
        let mut order: Vec<usize> = (0..cutoffs.len()).collect();
        order.sort_by_key(|&at| cutoffs[at]);
        Ok((forecasts.select(&order), model.history.season()))
    }

    pub(crate) fn beside_actuals(&self, forecasts: Vec<Forecast>, asked: usize, season: usize) -> Backtest {
        let (mut actual, mut scales) = (Vec::new(), Vec::new());
        let mut cutoffs: Vec<(usize, i64)> = self.moments.values().flatten().copied().collect();
        cutoffs.sort_unstable();
        for cutoffs in cutoffs.chunk_by(|a, b| a.0 == b.0) {
            let series = &self.panel.series[cutoffs[0].0];
            let from = |origin: i64| series.values.split_at((origin - series.start) as usize);
            actual.extend(cutoffs.iter().flat_map(|&(_, origin)| &from(origin).1[..self.horizon]));
            scales.resize(scales.len() + cutoffs.len(), naive_scale(from(cutoffs[0].1).0, season));
        }
        if self.folds.cumulative {
            actual.chunks_exact_mut(self.horizon).for_each(accumulate);
        }
        Backtest { forecasts, asked, actual, scales }
    }
}
