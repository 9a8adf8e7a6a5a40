//! What drives a model and its forecast, as facts for people and programs to read.

mod components;
mod facts;
mod inside;
mod probe;
mod sentences;

use std::borrow::Cow;
use std::sync::atomic::{AtomicUsize, Ordering};

use foretide_data::{Series, words};
use rayon::prelude::*;

pub use facts::{
    Curve, Driver, Explanation, LearningRecord, MapKind, Opinion, Part, Period, SeriesExplanation, Source, Stretch,
    WeightMap,
};

use crate::checks::refusal;
use crate::history::History;
use crate::{Forecaster, Observer, Panel, Result, Snapshot};
use inside::TimeIndex;
use probe::Probe;

/// How many series are explained when none is named, and how many if each forecast is slow.
const USUAL_SERIES: usize = 24;
const SLOW_SERIES: usize = 4;
const MOST_SERIES: usize = 1000;

/// What to explain.
#[derive(Clone, Debug, Default)]
pub struct Explaining {
    /// The names of the series. If empty, it is the first 24, or the first 4 for a model that is slow to forecast.
    pub series: Vec<String>,
    /// Known covariates for the horizon, as [`Forecaster::read`] gives them. One with no value repeats its last.
    pub future: Option<Panel>,
}

impl Forecaster {
    /// Explains the forecast after the last row. It works for any model, by changing inputs and forecasting again.
    ///
    /// # Errors
    /// If a series is unknown, more than 1,000 are named, or the observer cancels.
    pub fn explain(&self, options: &Explaining, observer: &dyn Observer) -> Result<Explanation> {
        let numbers = self.chosen(&options.series)?;
        let history = self.with_future(options.future.as_ref())?;
        let ensemble = &self.ensemble;
        let calendar = &history.layout().calendar;
        let forecast = self.predict(&history, &numbers, &crate::Request::levels(&[80.0, 95.0]))?;
        let time_index = TimeIndex::of(ensemble);
        let done = AtomicUsize::new(0);
        let explain = |(&number, values): (&usize, &[f64])| {
            observer.advance("explain", done.fetch_add(1, Ordering::Relaxed), numbers.len())?;
            let track = &history.tracks()[number];
            let series = &track.series;
            let mut probe = Probe::new(ensemble, &history, number);
            let (baseline, drivers) = probe.drivers();
            let [time_weights, lag_weights] = probe.sensitivity();
            let steps = series.end()..series.end() + values.len() as i64;
            let covariates = drivers.iter().filter(|driver| driver.source == Source::Covariate);
            let sum = |step: usize| covariates.clone().map(|driver| driver.effect[step]).sum();
            let of_covariates = Vec::from_iter((0..values.len()).map(sum));
            let facts = SeriesExplanation {
                name: series.key.to_string(),
                summary: Vec::new(),
                times: steps.map(|step| history.layout().label(&series.key, step)).collect(),
                forecast: values.to_vec(),
                findings: history.findings_of(track),
                parts: inside::parts(ensemble, &history, number, values, &of_covariates),
                components: components::of(&history, track, values, &probe.ordinary(values), of_covariates),
                members: probe.opinions(),
                curve: time_index.as_ref().and_then(|time_index| time_index.curve(&history, number)),
                baseline,
                drivers,
                time_weights,
                lag_weights,
            };
            Ok(SeriesExplanation { summary: sentences::of_series(&facts, series, calendar), ..facts })
        };
        let series = numbers.par_iter().zip(forecast.values().par_chunks(self.horizon())).map(explain);
        let period = |&steps: &usize| Period { steps, label: calendar.duration(steps as f64) };
        let mut explanation = Explanation {
            model: forecast.model().into(),
            summary: Vec::new(),
            periods: self.seasons().iter().filter(|&&steps| steps > 1).map(period).collect(),
            series_count: history.tracks().len(),
            series: series.collect::<Result<_>>()?,
            maps: inside::layers(ensemble, &history),
            learning: self.learning(),
            rows: numbers.iter().map(|&number| history.tracks()[number].series.clone()).collect(),
            forecast,
        };
        explanation.maps.extend(time_index.map(|time_index| time_index.weights(calendar)));
        let lacks_future = self.require_future(&history, &numbers).is_err();
        Ok(Explanation { summary: sentences::of_model(&explanation, &self.summary(), lacks_future), ..explanation })
    }

    /// The members' weights and the scoreboard, with their times.
    pub fn learning(&self) -> LearningRecord {
        let layout = self.layout();
        let key = &self.history.tracks()[0].series.key;
        let stretch = |snapshot: &Snapshot| Stretch {
            time: layout.label(key, snapshot.step),
            position: layout.position(key, snapshot.step),
            snapshot: snapshot.clone(),
        };
        let (members, weights) = self.weights().into_iter().map(|(name, weight)| (name.to_owned(), weight)).unzip();
        LearningRecord {
            members,
            weights,
            total: self.scoreboard().total(),
            stretches: self.scoreboard().snapshots().iter().map(stretch).collect(),
            calendar: layout.calendar.clone(),
        }
    }

    fn chosen(&self, names: &[String]) -> Result<Vec<usize>> {
        if names.len() > MOST_SERIES {
            return Err(refusal(format!("name at most {} to explain", words::count(MOST_SERIES, "series"))));
        } else if names.is_empty() {
            let most = if probe::is_slow(&self.ensemble) { SLOW_SERIES } else { USUAL_SERIES };
            return Ok((0..self.series().len().min(most)).collect());
        }
        foretide_data::Key::find_all(self.series().map(|series| &series.key), names)
    }

    fn with_future(&self, future: Option<&Panel>) -> Result<Cow<'_, History>> {
        let mut history = Cow::Borrowed(&self.history);
        let Some(future) = future else { return Ok(history) };
        self.history.store.require_layout(future)?;
        for series in future.series.iter().filter(|series| self.find(&series.key).is_some()) {
            history.to_mut().overlay(Series { values: Vec::new(), ..series.clone() });
        }
        Ok(history)
    }
}

fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let known = values.into_iter().filter(|value| !value.is_nan());
    known.zip(1..).fold(0.0, |mean, (value, count)| mean + (value - mean) / f64::from(count))
}
