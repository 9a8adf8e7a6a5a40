//! From the ensemble's scaled forecasts to values and bounds in the data's own units.

use foretide_data::setting::{FUTURE, PAST};
use foretide_data::{Key, Note, Role, words};

use super::Forecaster;
use crate::forecast::{Band, Forecast, check_levels, check_size};
use crate::history::{History, Window, issued};
use crate::settings::refusal;
use crate::{Error, ErrorKind, Panel, Result};

/// Series are forecast in blocks of about this many values, which bounds the memory of the members' opinions.
const BLOCK: usize = 1 << 20;

impl Forecaster {
    /// Forecasts every series after its last row, with an interval at each of `levels`, in percent. Those that are
    /// [retired](Self::retired) are left out.
    ///
    /// # Errors
    /// If a level is out of range, or a known covariate has no value for some step of the horizon.
    pub fn forecast(&self, levels: &[f64]) -> Result<Forecast> {
        self.forecast_series(&self.history.store.active(self.horizon()), levels)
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
        if let Some(number) = numbers.iter().find(|&&number| number >= self.series().len()) {
            return Err(refusal(format!("there is no series number {number}; the model has {}", self.series().len())));
        }
        self.require_future(&self.history, numbers)?;
        self.predict(&self.history, numbers, levels)
    }

    /// Forecasts the series of `panel` after its last rows, and learns nothing. Read it with [`Self::read`].
    ///
    /// Rows that go on from those stored are joined to them. A series that the model has never seen is welcome. If the
    /// panel holds only future covariates, every stored series is forecast.
    ///
    /// # Errors
    /// As [`Self::forecast`].
    pub fn forecast_after(&self, panel: Panel, levels: &[f64]) -> Result<Forecast> {
        self.history.store.require_layout(&panel)?;
        let (mut history, mut numbers) = (self.history.clone(), Vec::new());
        history.store.adopt_targets(&panel.layout);
        for series in panel.series {
            let has_values = series.last_value().is_some();
            numbers.extend(history.overlay(series).filter(|_| has_values));
        }
        if numbers.is_empty() {
            numbers = history.store.active(self.horizon());
        }
        self.require_future(&history, &numbers)?;
        self.predict(&history, &numbers, levels)
    }

    /// Fails unless each known covariate that the model reads has a value at every step of these series' horizons.
    pub(crate) fn require_future(&self, history: &History, numbers: &[usize]) -> Result<()> {
        let layout = history.layout();
        let mut columns = self.ensemble.covariates();
        columns.retain(|&column| layout.covariates[column].role == Role::Known);
        for (series, &column) in numbers
            .iter()
            .flat_map(|&number| columns.iter().map(move |column| (&history.tracks()[number].series, column)))
        {
            let mut steps = series.end()..series.end() + self.horizon() as i64;
            if let Some(step) = steps.find(|&step| issued(series, column, step, series.end()).is_nan()) {
                let (name, key, time) = (&layout.covariates[column].name, &series.key, layout.label(&series.key, step));
                let message = format!(
                    "the known covariate {name} has no value for {key} at {time}; \
                     give its values for the whole horizon with {FUTURE}, shorten the horizon, or fit with it under {PAST}"
                );
                return Err(Error::new(ErrorKind::Data, Note::from(message).of_series(key, time)).in_column(name));
            }
        }
        Ok(())
    }

    /// Forecasts some series of `history`. A known covariate with no value repeats its last.
    pub(crate) fn predict(&self, history: &History, numbers: &[usize], levels: &[f64]) -> Result<Forecast> {
        let (levels, horizon, ensemble) = (check_levels(levels)?, self.horizon(), &self.ensemble);
        let rows = numbers.len() * horizon;
        check_size(numbers.len(), horizon, 1 + 2 * levels.len())?;
        let reaches: Vec<[f32; 2]> = levels.iter().map(|&level| ensemble.calibration.reaches(level)).collect();
        let band = |&level: &f64| Band { level, low: Vec::with_capacity(rows), high: Vec::with_capacity(rows) };
        let (mut values, mut bands) = (Vec::with_capacity(rows), Vec::from_iter(levels.iter().map(band)));
        let windows: Vec<Window> =
            numbers.iter().map(|&track| Window { track, origin: history.tracks()[track].end() }).collect();
        for block in windows.chunks((BLOCK / horizon).max(1).next_multiple_of(ensemble.group())) {
            for (window, mixed) in block.iter().zip(ensemble.forecast(history, block, !levels.is_empty())) {
                let unscale = history.tracks()[window.track].unscaler();
                values.extend(mixed.forecasts.iter().map(|&value| unscale(value)));
                let stretch = ensemble.records.get(window.track).map(|record| record.stretch).unwrap_or_default();
                for (band, reaches) in bands.iter_mut().zip(&reaches) {
                    let sides = [&mut band.low, &mut band.high]
                        .into_iter()
                        .zip(reaches)
                        .zip(mixed.spreads.chunks_exact(horizon));
                    for ((bounds, reach), spreads) in sides {
                        let sizes = ensemble.calibration.sizes(stretch, spreads);
                        bounds.extend(
                            mixed.forecasts.iter().zip(sizes).map(|(value, size)| unscale(value + reach * size)),
                        );
                    }
                }
            }
        }
        let origins =
            windows.iter().map(|window| (history.tracks()[window.track].series.key.clone(), window.origin)).collect();
        Ok(Forecast {
            layout: history.layout().clone(),
            model: self.settings.model.name().into(),
            horizon,
            origins,
            values,
            bands,
        })
    }
}
