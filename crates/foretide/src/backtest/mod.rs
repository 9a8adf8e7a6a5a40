//! Replaying the past: each series' last blocks are forecast from what preceded them.

mod cutoffs;
mod replay;

use foretide_data::words::list;
use foretide_data::{Note, Panel, Role, Series, Table, limits};
use serde::{Deserialize, Serialize};

pub(crate) use replay::Replay;

use crate::checks::within;
use crate::forecast::{Forecast, check_size};
use crate::observer::Hushed;
use crate::scores::{Grouping, Score, Truth};
use crate::validation::contenders;
use crate::{ErrorKind, Forecaster, Model, Observer, Point, Request, Result, Settings};

/// Which blocks to forecast, and with what.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Folds {
    /// Blocks in each series. The last ends at the series' last row.
    pub windows: usize,
    /// Rows between their starts. By default it is the horizon.
    pub step: Option<usize>,
    /// The last times seen, in place of the windows. One time of day, such as `12:00`, cuts there by the local clock on
    /// each of the last days.
    pub cutoffs: Vec<String>,
    /// Steps to skip between each cutoff and its block.
    pub gap: usize,
    /// Fit anew at every so many cutoffs, and not only when [`Forecaster::update`] would.
    pub refit: Option<usize>,
    /// Levels of the intervals, in percent.
    pub levels: Vec<f64>,
    /// Quantiles, each between 0 and 1.
    pub quantiles: Vec<f64>,
    /// What the point forecast is.
    pub point: Point,
    /// Whether each forecast, bound and true value is the total from its cutoff through its own step.
    pub cumulative: bool,
    /// The models to compare. If empty, it is that of the settings. Each takes those of the settings' keys that it has.
    pub models: Vec<Model>,
}

impl Default for Folds {
    fn default() -> Self {
        Self {
            windows: 1,
            step: None,
            cutoffs: Vec::new(),
            gap: 0,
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
        within("the gap", self.gap, 0..=limits::HORIZON)?;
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

/// Forecasts of the past, beside what happened.
#[derive(Clone, Debug)]
pub struct Backtest {
    /// Those asked for, and then the baselines that were not.
    forecasts: Vec<Forecast>,
    asked: usize,
    actual: Vec<f64>,
    /// For each origin, the scale of its series' errors.
    scales: Vec<f64>,
    totals: Vec<Series>,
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

    /// The rows of the totals, if any were asked for.
    pub fn totals(&self) -> &[Series] {
        &self.totals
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

    /// The scores as text: overall, or by level if there are totals.
    pub fn summary(&self) -> String {
        let grouping = if self.totals.is_empty() { Grouping::Overall } else { Grouping::Level };
        format!("scores\n{}", Score::table(&self.scores(grouping)).to_string().trim_end())
    }

    /// The scores of each model and of the naive baselines.
    pub fn scores(&self, grouping: Grouping) -> Vec<Score> {
        Truth { actual: &self.actual, scales: &self.scales }.score(&self.forecasts, grouping)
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
    let horizon = settings.horizon_on(&panel.layout.calendar) + folds.gap;
    settings.check_series(panel)?;
    let (all, asked) = contenders(&Settings { horizon: Some(horizon), ..settings.clone() }, &folds.models)?;
    let replay = Replay::new(panel, horizon, folds, &settings.totals)?;
    replay.check(observer)?;
    if all.iter().any(|settings| settings.model.reads_covariates()) {
        note_on_hindsight(panel).iter().for_each(|note| observer.report(note));
    }
    check_size(replay.count(), horizon, all.len() * folds.request().numbers_per_step())?;
    let fits = replay.fits();
    let run = |settings: &Settings, observer: &dyn Observer| {
        let fit = |rows, moment: i64, observer: &dyn Observer| match Forecaster::fit(rows, settings, observer) {
            // A series that ended early may have its cutoffs before there was enough to train on.
            Err(cause) if cause.kind() == ErrorKind::Data && fits.last() != Some(&moment) => {
                observer.tell(format!("{} falls back on smoothing at the earliest cutoffs", settings.model));
                Forecaster::fit(replay.before(moment), &settings.for_model(Model::Smoothing), observer)
            }
            outcome => outcome,
        };
        replay.run(&fits, &fit, observer).map(|(forecast, season)| (forecast.named(settings.model.name()), season))
    };
    let hushed = Hushed(observer);
    let each = all.iter().enumerate().map(|(index, it)| run(it, if index < asked { observer } else { &hushed }));
    let runs = each.collect::<Result<Vec<_>>>()?;
    let season = runs.last().map_or(1, |(_, season)| *season);
    replay.beside_actuals(runs.into_iter().map(|(forecast, _)| forecast).collect(), asked, season)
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
