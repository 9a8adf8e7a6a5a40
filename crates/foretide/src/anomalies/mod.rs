//! Judging each row against the forecasts that were made before it.

mod judgement;
mod monitor;
mod schema;
mod watch;

use std::collections::BTreeSet;

use foretide_data::{Panel, Series};

pub use judgement::{Anomalies, Expected, Judged, Judgement};
pub use monitor::Monitor;
use monitor::{FEWEST_ROWS, Judging};

use crate::checks::refusal;
use crate::forecast::check_size;
use crate::history::excerpt;
use crate::observer::Hushed;
use crate::{Error, ErrorKind, Forecaster, Observer, Result, Settings};

/// The score past which a row is an anomaly. For normal errors it is five deviations.
pub const USUAL_THRESHOLD: f64 = 2.0;
/// The first fit takes this part of the steps, and at most so many. Those rows are not judged.
const PARTS: usize = 4;
const MOST_FIRST_STEPS: usize = 2000;
/// The value, the forecast with its bounds, and the score.
const NUMBERS_PER_ROW: usize = 5;

/// Fits on the first quarter of a panel's steps, and judges the later rows as [`Forecaster::anomalies`] does.
///
/// # Errors
/// As [`Forecaster::fit`], or if there are too few rows.
pub fn anomalies(panel: Panel, settings: &Settings, threshold: f64, observer: &dyn Observer) -> Result<Anomalies> {
    check(settings, threshold)?;
    let steps = BTreeSet::from_iter(panel.series.iter().flat_map(Series::present).map(|(step, _)| step));
    let Some(&border) = steps.iter().nth((steps.len() / PARTS).clamp(FEWEST_ROWS, MOST_FIRST_STEPS)) else {
        let message = format!(
            "judging needs more than {FEWEST_ROWS} steps, but there are {}; give more rows, or a saved model",
            steps.len()
        );
        return Err(Error::new(ErrorKind::Data, message));
    };
    let Panel { layout, series } = &panel;
    let horizon = settings.horizon_on(&layout.calendar);
    let begun = series.iter().filter(|series| series.start < border);
    let first = begun.map(|series| excerpt(series, series.start..border, horizon, &layout.covariates)).collect();
    let model = Forecaster::fit(Panel { layout: layout.clone(), series: first }, settings, observer)?;
    observer.outcome(&format!("the rows before {} are learned from, and not judged", layout.calendar.label(border)));
    model.judge(panel, threshold, observer)
}

fn check(settings: &Settings, threshold: f64) -> Result<()> {
    if !settings.totals.is_empty() {
        return Err(refusal("anomalies are found in the series themselves; use a model without totals".into()));
    }
    Monitor::check_threshold(threshold)
}

impl Forecaster {
    /// Judges each row after its own against the forecasts made before it. Read the rows with [`Self::read`].
    ///
    /// A row's score is its distance from the median, where 1 is at the bound of the 99% interval. Past the `threshold`,
    /// such as [`USUAL_THRESHOLD`], it is an anomaly. A copy of the model learns as the rows go by, and this one stays.
    ///
    /// # Errors
    /// As [`Self::update`], or if no row comes after its own.
    pub fn anomalies(&self, mut panel: Panel, threshold: f64, observer: &dyn Observer) -> Result<Anomalies> {
        check(&self.settings, threshold)?;
        self.check_update(&panel)?;
        panel.series.iter_mut().for_each(|series| series.start = self.history.store.start_of(series));
        self.clone().judge(panel, threshold, observer)
    }

    fn judge(mut self, panel: Panel, threshold: f64, observer: &dyn Observer) -> Result<Anomalies> {
        let later = |series: &Series| {
            let end = self.find(&series.key).map_or(series.start, |number| self.history.tracks()[number].end());
            series.present_in(end..i64::MAX).count()
        };
        let count = panel.series.iter().map(later).sum();
        if count == 0 {
            let message = "the model has learned from all these rows; give it later ones to judge";
            return Err(Error::new(ErrorKind::Data, message));
        }
        check_size(count, 1, NUMBERS_PER_ROW)?;
        self.ensemble.check_work(&self.history, count)?;
        let layout = panel.layout.clone();
        let mut monitor = Monitor::default();
        let mut judging = Judging::new(&mut monitor, threshold, true);
        self.learn_after(&mut |model, step, rows| judging.round(model, step, rows), panel, true, &Hushed(observer))?;
        Ok(Anomalies::new(layout, self.settings.model.name(), judging.finish()))
    }
}
