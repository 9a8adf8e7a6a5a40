//! Judging rows as a model takes them.
//!
//! The model itself takes every row as it came. A value that is not believed is hidden only from the forecasts that judge.

use std::collections::BTreeMap;

use foretide_data::{Key, Panel, Series};

use super::judgement::LEVEL;
use super::watch::Watch;
use super::{Expected, Judged, Judgement};
use crate::checks::within;
use crate::forecaster::Arriving;
use crate::history::{Track, issued};
use crate::{Forecast, Forecaster, Observer, Point, Request, Result};

/// A series is judged once it has this many rows.
pub(super) const FEWEST_ROWS: usize = 12;

/// Judges the rows of a live stream. It goes on with any model of the same series, such as one that was fitted anew.
#[derive(Clone, Default)]
pub struct Monitor {
    pub(super) watches: BTreeMap<Key, Watch>,
}

/// How the rows of one panel are judged, and what has been made of them so far.
pub(super) struct Judging<'a> {
    monitor: &'a mut Monitor,
    threshold: f64,
    /// Whether every row gets a fresh forecast, and not only one that is in doubt.
    is_thorough: bool,
    /// By the series' places in the panel.
    judged: BTreeMap<usize, Judged>,
}

impl Monitor {
    /// The intervals of the forecasts that it [issues](Self::issue), in percent.
    pub const LEVELS: [f64; 2] = [80.0, LEVEL];

    /// Checks the score past which a row is to be an anomaly.
    pub fn check_threshold(threshold: f64) -> Result<()> {
        within("the threshold", threshold, 0.1..=1000.0)
    }

    /// Does what [`Forecaster::follow`] does, and judges each row that comes after its series' last.
    ///
    /// A row that the forecasts at hand show to be ordinary costs no new one.
    ///
    /// # Errors
    /// As [`Forecaster::follow`], or if the threshold is out of range.
    pub fn follow(
        &mut self,
        model: &mut Forecaster,
        panel: Panel,
        threshold: f64,
        observer: &dyn Observer,
    ) -> Result<Vec<Judged>> {
        Self::check_threshold(threshold)?;
        let mut judging = Judging::new(self, threshold, false);
        let mut judge = |model: &mut Forecaster, step: i64, rows: &[Arriving<'_>]| {
            // Learning must not stop for it.
            judging.round(model, step, rows).unwrap_or_else(|error| observer.tell(format!("cannot judge: {error}")));
            Ok(())
        };
        model.learn_after(&mut judge, panel, false, observer)?;
        Ok(judging.finish())
    }

    /// Forecasts those of some [series](Forecaster::find) whose known covariates have been given, and holds their next
    /// rows against that.
    ///
    /// # Errors
    /// As [`Forecaster::forecast_series`].
    pub fn issue(&mut self, model: &Forecaster, mut numbers: Vec<usize>) -> Result<Forecast> {
        let tracks = model.history.tracks();
        numbers.retain(|&number| number < tracks.len() && model.require_future(&model.history, &[number]).is_ok());
        let forecast = model.forecast_series(&numbers, &Self::LEVELS)?;
        for (origin, &number) in numbers.iter().enumerate().filter(|_| model.forecasts_plain_medians()) {
            let track = &tracks[number];
            self.watch(&track.series.key).expect(track.end(), expectations(&forecast, origin, track));
        }
        Ok(forecast)
    }

    /// What was made of a series' newest row that was judged.
    pub fn latest(&self, key: &Key) -> Option<Judgement> {
        self.watches.get(key)?.latest
    }

    /// How many anomalies a series has had.
    pub fn anomalies(&self, key: &Key) -> u64 {
        self.watches.get(key).map_or(0, |watch| watch.anomalies)
    }

    fn watch(&mut self, key: &Key) -> &mut Watch {
        self.watches.entry(key.clone()).or_default()
    }
}

/// What a forecast expects of each step from the origin with this number, which is that of `track`.
fn expectations(forecast: &Forecast, origin: usize, track: &Track) -> impl Iterator<Item = Expected> {
    let widest = &forecast.bands[forecast.bands.len() - 1];
    let round = track.rounder();
    let rows = origin * forecast.horizon..(origin + 1) * forecast.horizon;
    rows.map(move |row| Expected::new(forecast.values[row], widest.low[row], widest.high[row], &round))
}

/// For how many steps from its end a series has all of some known covariates. The next step always counts.
fn planned_steps(series: &Series, known: &[usize], horizon: usize) -> usize {
    let is_given = |step: i64| known.iter().all(|&column| !issued(series, column, step, series.end()).is_nan());
    1 + (series.end() + 1..).take(horizon - 1).take_while(|&step| is_given(step)).count()
}

impl<'a> Judging<'a> {
    pub(super) fn new(monitor: &'a mut Monitor, threshold: f64, is_thorough: bool) -> Self {
        Self { monitor, threshold, is_thorough, judged: BTreeMap::new() }
    }

    pub(super) fn finish(self) -> Vec<Judged> {
        self.judged.into_values().collect()
    }

    /// Judges the rows of one step, which the model has yet to take. It leaves the model as it was.
    pub(super) fn round(&mut self, model: &mut Forecaster, step: i64, rows: &[Arriving<'_>]) -> Result<()> {
        let threshold = self.threshold;
        let mut doubtful = Vec::new();
        for row in rows.iter().filter(|row| model.history.tracks()[row.number].len() >= FEWEST_ROWS) {
            let watch = self.monitor.watch(&row.series.key);
            match watch.screen(step, row.value, threshold).filter(|_| !self.is_thorough) {
                Some(expected) => {
                    let judgement = watch.record(step, row.value, expected, threshold);
                    self.add(row, judgement);
                }
                None => doubtful.push(row),
            }
        }
        for (row, fresh) in doubtful.iter().zip(self.forecast(model, step, &doubtful)?) {
            let judgement = self.monitor.watch(&row.series.key).judge(step, row.value, fresh, threshold);
            self.add(row, judgement);
        }
        Ok(())
    }

    fn add(&mut self, row: &Arriving<'_>, judgement: Judgement) {
        let first = || Judged { key: row.series.key.clone(), rows: Vec::new() };
        self.judged.entry(row.place).or_insert_with(first).rows.push(judgement);
    }

    /// What is expected of each series from `step` on, as far as its known covariates reach.
    fn forecast(&mut self, model: &mut Forecaster, step: i64, rows: &[&Arriving<'_>]) -> Result<Vec<Vec<Expected>>> {
        if rows.is_empty() {
            return Ok(Vec::new());
        }
        let horizon = model.horizon();
        let mut originals = Vec::new();
        for row in rows {
            let withheld = &mut self.monitor.watch(&row.series.key).withheld;
            // Its row may since have been corrected, or have grown too old to keep.
            withheld.retain(|it| model.history.tracks()[row.number].series.value_at(it.step) == Some(it.value));
            let substitutes = Vec::from_iter(withheld.iter().map(|it| (it.step, it.median)));
            let original = model.history.stage(row.number, row.series, step, horizon, &substitutes);
            originals.extend(original.map(|original| (row.number, original)));
        }
        let history = &model.history;
        let known = model.ensemble.known_covariates(history);
        let numbers = Vec::from_iter(rows.iter().map(|row| row.number));
        let request = Request { point: Point::Median, ..Request::levels(&[LEVEL]) };
        let outcome = model.predict(history, &numbers, &request).map(|forecast| {
            let expect = |(origin, &number): (usize, &usize)| {
                let track = &history.tracks()[number];
                expectations(&forecast, origin, track).take(planned_steps(&track.series, &known, horizon)).collect()
            };
            numbers.iter().enumerate().map(expect).collect()
        });
        originals.into_iter().for_each(|(number, original)| *model.history.track_mut(number) = original);
        outcome
    }
}
