//! From the ensemble's scaled forecasts to values and bounds in the data's own units.

use std::borrow::Cow;
use std::collections::BTreeMap;

use foretide_data::setting::ORIGIN;
use foretide_data::{Key, Note, limits, words};

use super::Forecaster;
use super::totals::Asked;
use crate::checks::refusal;
use crate::decomposition::note_on_open;
use crate::distribution::{BYTES_FOR_TOTALS, Distribution, ErrorLaw, Limits, Numbers};
use crate::ensemble::{Predictions, in_runs};
use crate::forecast::{Forecast, check_size};
use crate::history::{History, Intermittent, Window};
use crate::models::Declined;
use crate::pretrained::Quantiles;
use crate::{Model, Panel, Point, Request, Result};

/// Series are forecast in blocks of about this many values, which bounds the memory of the members' opinions.
const BLOCK: usize = 1 << 20;
/// A step of a series takes this much as it came, as an input and as a target.
const BYTES_FOR_A_STEP: usize = 16;

impl Forecaster {
    /// Forecasts every series after its last row, with an interval at each of `levels`, in percent. Those that are
    /// [retired](Self::retired) are left out.
    ///
    /// # Errors
    /// If a level is out of range, or a known covariate has not been given for the horizon.
    pub fn forecast(&self, levels: &[f64]) -> Result<Forecast> {
        self.forecast_with(&Request::levels(levels))
    }

    /// [`Self::forecast`], with quantiles, means, totals or paths.
    ///
    /// # Errors
    /// As that, or as [`Request::checked`].
    pub fn forecast_with(&self, request: &Request) -> Result<Forecast> {
        self.forecast_series_with(&self.history.store.active(self.horizon()), request)
    }

    /// The series that have long been silent while others went on. Their rows are kept, and a new one brings them back.
    pub fn retired(&self) -> Vec<&Key> {
        let active = self.history.store.active(self.horizon());
        let retired = self.series().enumerate().filter(|(number, _)| active.binary_search(number).is_err());
        retired.map(|(_, series)| &series.key).collect()
    }

    /// Tells of the [retired](Self::retired) series, if there are any.
    pub fn note_on_retired(&self) -> Option<Note> {
        let retired = self.retired();
        let first = &self.history.tracks()[self.find(retired.first()?)?].series;
        let names = words::list(retired.iter().map(ToString::to_string));
        let note =
            Note::from(format!("left out {} series, long silent, until a new row comes: {names}", retired.len()));
        Some(note.of_series(&first.key, self.layout().label(&first.key, first.end() - 1)))
    }

    /// Forecasts the series with these [numbers](Self::find), in that order, and as it would among all.
    ///
    /// # Errors
    /// As [`Self::forecast`], or if there is no such series.
    pub fn forecast_series(&self, numbers: &[usize], levels: &[f64]) -> Result<Forecast> {
        self.forecast_series_with(numbers, &Request::levels(levels))
    }

    /// [`Self::forecast_series`] for any request.
    pub fn forecast_series_with(&self, numbers: &[usize], request: &Request) -> Result<Forecast> {
        if let Some(number) = numbers.iter().find(|&&number| number >= self.series().len()) {
            return Err(refusal(format!("there is no series number {number}; the model has {}", self.series().len())));
        }
        self.predict_as_planned(&self.history, i64::MAX, numbers, request)
    }

    /// Forecasts the series of `panel` after its last rows, and learns nothing. Read it with [`Self::read`].
    ///
    /// Rows that go on from those stored are joined to them. A series that the model has never seen is welcome. If the
    /// panel holds only future covariates, every stored series is forecast.
    ///
    /// # Errors
    /// As [`Self::forecast`].
    pub fn forecast_after(&self, panel: Panel, levels: &[f64]) -> Result<Forecast> {
        self.forecast_after_with(panel, &Request::levels(levels))
    }

    /// [`Self::forecast_after`] for any request.
    pub fn forecast_after_with(&self, panel: Panel, request: &Request) -> Result<Forecast> {
        self.history.store.require_layout(&panel)?;
        let mut history = self.history.clone();
        let mut numbers = Vec::new();
        let changed = panel.series.iter().filter(|series| !series.values.is_empty()).map(|series| series.start).min();
        history.store.adopt_targets(&panel.layout);
        for series in panel.series {
            let has_values = series.last_value().is_some();
            numbers.extend(history.overlay(series).filter(|_| has_values));
        }
        if numbers.is_empty() {
            numbers = history.store.active(self.horizon());
        }
        self.predict_as_planned(&history, changed.unwrap_or(i64::MAX), &numbers, request)
    }

    /// Whether its usual forecasts are medians that no totals have moved.
    pub(crate) fn forecasts_plain_medians(&self) -> bool {
        !self.ensemble.is_intermittent && self.totals.is_none()
    }

    /// Forecasts some series of `history`. A known covariate with no value repeats its last.
    pub(crate) fn predict(&self, history: &History, numbers: &[usize], request: &Request) -> Result<Forecast> {
        self.predict_sized(history, numbers, request, false)
    }

    /// The same, perhaps with the sizes of the errors.
    pub(super) fn predict_sized(
        &self,
        history: &History,
        numbers: &[usize],
        request: &Request,
        wants_sizes: bool,
    ) -> Result<Forecast> {
        let horizon = self.horizon();
        let ensemble = &self.ensemble;
        let mut request = request.checked()?;
        if request.point == Point::Auto {
            request.point = if ensemble.is_intermittent { Point::Mean } else { Point::Median };
        }
        check_size(numbers.len(), horizon, request.numbers_per_step())?;
        if request.cumulative {
            limits::check_memory("the paths for the totals", horizon * BYTES_FOR_TOTALS)?;
        }
        let wants_spreads = wants_sizes
            || ensemble.is_intermittent
            || request != Request { point: Point::Median, ..Request::default() };
        let has_covariates = !ensemble.known_covariates(history).is_empty();
        ensemble.check_work(history, numbers.len())?;
        let pretrained_shares = ensemble.blend.as_ref().map_or_else(Vec::new, |blend| blend.shares_by_step(horizon));
        let law = ErrorLaw::new(&ensemble.calibration);
        let read = |window: &Window,
                    Predictions { forecasts, spreads, declined, .. }: Predictions,
                    pretrained: Option<&Quantiles<'_>>| {
            let track = &history.tracks()[window.track];
            let factor = ensemble.records.get(window.track).map(|record| record.factor).unwrap_or_default();
            let sides = [&spreads[..horizon], &spreads[horizon..]];
            let silence = track.series.last_value().map_or(0, |last| (track.end() - 1 - last) as usize);
            let scales = sides.map(|spreads| ensemble.calibration.scales(factor, window.origin, silence, spreads));
            let mut distribution = Distribution {
                track,
                law: &law,
                medians: forecasts,
                scales,
                warp: Default::default(),
                is_count: false,
                limits: Limits::NONE,
            };
            if wants_spreads {
                distribution.restrain(ensemble.calibration.season);
            }
            if let Some(demand) = ensemble.is_intermittent.then(|| Intermittent::of(track, history.season())).flatten()
            {
                distribution.suit(&demand, has_covariates);
            }
            if let Some(quantiles) = pretrained {
                distribution.join(quantiles, &pretrained_shares);
            }
            let declined = match self.settings.model {
                Model::Chronos2 => pretrained.is_none().then_some(Declined::Unsuited),
                _ => declined,
            };
            if history.cleaning.decomposer.is_some() {
                distribution.put_back(history);
            }
            let sizes = if wants_sizes { distribution.sizes() } else { Vec::new() };
            (Numbers { sizes, ..distribution.numbers(&request, self.settings.seed) }, declined)
        };

        let mut forecast = Forecast::empty(history.layout(), self.settings.model.name(), horizon, &request);
        forecast.reserve(numbers.len());
        let mut stand_ins = BTreeMap::<Declined, Vec<&Key>>::new();
        let windows =
            Vec::from_iter(numbers.iter().map(|&track| Window { track, origin: history.tracks()[track].end() }));
        for block in windows.chunks((BLOCK / horizon).max(1).next_multiple_of(ensemble.group())) {
            let quantiles = ensemble.blend.iter().flat_map(|blend| blend.pretrained.forecast(history, block, horizon));
            let quantiles =
                BTreeMap::from_iter(block.iter().zip(quantiles).filter_map(|(window, it)| Some((window.track, it?))));
            let all = in_runs(block, ensemble.group(), |windows| {
                let each = windows.iter().zip(ensemble.forecast(history, windows, wants_spreads));
                each.map(|(window, predictions)| read(window, predictions, quantiles.get(&window.track))).collect()
            });
            for (window, (numbers, declined)) in block.iter().zip(all) {
                let key = &history.tracks()[window.track].series.key;
                forecast.push(key.clone(), window.origin, numbers);
                declined.into_iter().for_each(|declined| stand_ins.entry(declined).or_default().push(key));
            }
        }
        for (declined, keys) in stand_ins {
            let cause = declined.cause(forecast.model());
            let names = words::list(keys.iter().map(ToString::to_string));
            forecast.notes.push(format!("smoothing stands in for {} series {cause}: {names}", keys.len()).into());
        }
        let tracks = numbers.iter().map(|&number| &history.tracks()[number]);
        let found = tracks.filter_map(|track| Some((&track.series.key, track.findings.as_deref()?, track.end())));
        forecast.notes.extend(note_on_open(found, history.layout()));
        Ok(forecast)
    }

    /// The history with these series silent up to an origin.
    pub(crate) fn silent_until<'a>(
        &self,
        history: &'a History,
        numbers: &[usize],
        step: i64,
    ) -> Result<Cow<'a, History>> {
        let tracks = history.tracks();
        let layout = history.layout();
        let mut padded = Cow::Borrowed(history);
        let silences = numbers.iter().map(|&number| step.saturating_sub(tracks[number].end()).max(0) as usize);
        limits::check_memory(
            "the steps up to the origin",
            silences.fold(0, usize::saturating_add).saturating_mul(BYTES_FOR_A_STEP),
        )?;
        for &number in numbers {
            let series = &tracks[number].series;
            if series.end() > step {
                let key = &series.key;
                let last = layout.label(&series.key, series.end() - 1);
                return Err(refusal(format!(
                    "{key} has rows up to {last}; give a later {ORIGIN}, or fit on the rows up to it"
                )));
            } else if series.end() < step {
                padded.to_mut().pad(number, step);
            }
        }
        Ok(padded)
    }

    /// [`Self::predict`] for a backtest, with any totals.
    pub(crate) fn predict_whole(&self, numbers: &[usize], request: &Request) -> Result<Forecast> {
        match &self.totals {
            Some(totals) => self.predict_coherent(
                totals,
                Asked { history: &self.history, changed: i64::MAX, numbers, request, requires_future: false },
            ),
            None => self.predict(&self.history, numbers, request),
        }
    }

    /// The same from the request's origin, if the known covariates have been given. `history` may differ from the
    /// model's own from step `changed` on.
    fn predict_as_planned(
        &self,
        history: &History,
        changed: i64,
        numbers: &[usize],
        request: &Request,
    ) -> Result<Forecast> {
        if let Some(totals) = &self.totals {
            return self.predict_coherent(totals, Asked { history, changed, numbers, request, requires_future: true });
        }
        let history =
            &*match request.origin.step(history.layout(), history.tracks().iter().map(|track| &track.series))? {
                Some(step) => self.silent_until(history, numbers, step)?,
                None => Cow::Borrowed(history),
            };
        let notes = self.require_future(history, numbers)?;
        let mut forecast = self.predict(history, numbers, request)?;
        forecast.notes.extend(notes);
        Ok(forecast)
    }
}
