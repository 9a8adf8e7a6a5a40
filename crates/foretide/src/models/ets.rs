//! Automatic exponential smoothing by `augurs-ets`, refitted for every forecast.
//!
//! That crate chooses the error and trend by AICc but has no seasonal models, so it is given the seasonally adjusted
//! series. A positive series is adjusted by ratios, any other by differences.

use augurs_core::{Fit, Predict};
use augurs_ets::AutoETS;
use augurs_ets::model::{Model, ModelType, OptimizationCriteria, Unfit};
use rayon::prelude::*;

use super::smoothing::{self, Logarithm, seasonal_profile, usable_season};
use super::{Declined, Formula, Inputs};
use crate::history::{History, Track, Window};

/// The crate's AICc needs more rows than its largest model has parameters.
const FEWEST_ROWS: usize = 10;

/// Which error and trend a model has.
#[derive(Clone, Copy)]
struct Form {
    kind: ModelType,
    is_damped: bool,
}

pub(crate) struct Ets;

impl Formula for Ets {
    fn lookback(&self, history: &History) -> usize {
        smoothing::lookback(&history.seasons)
    }

    fn forecast(&self, inputs: Inputs<'_>, track: &Track, origin: i64, out: &mut [f32]) -> Result<(), Declined> {
        fitted_forecast(track, origin, &inputs.history.seasons, None, out).map(drop)
    }

    /// Choosing a form takes six fits, so later windows of a series that come together, as in validation, keep the form
    /// of the first.
    fn forecast_all(&self, inputs: Inputs<'_>, windows: &[Window], out: &mut [f32]) -> Vec<Result<(), Declined>> {
        let history = inputs.history;
        let horizon = out.len() / windows.len();
        let mut jobs = Vec::from_iter(windows.iter().zip(out.chunks_exact_mut(horizon)));
        let one = |(window, out): &mut (&Window, &mut [f32]), form: Option<Form>| {
            fitted_forecast(&history.tracks()[window.track], window.origin, &history.seasons, form, out)
        };
        let runs = jobs.par_chunk_by_mut(|(a, _), (b, _)| a.track == b.track && a.origin < b.origin);
        let forecast_run = |run: &mut [(&Window, &mut [f32])]| {
            let first = one(&mut run[0], None);
            let mut outcomes = vec![first.map(drop)];
            outcomes.par_extend(run[1..].par_iter_mut().map(|job| one(job, first.ok()).map(drop)));
            outcomes
        };
        runs.flat_map_iter(forecast_run).collect()
    }

    fn is_slow(&self) -> bool {
        true
    }
}

fn fit(values: &[f64], form: Option<Form>) -> Option<Model> {
    let refitted = form.and_then(|Form { kind, is_damped }| {
        Unfit::new(kind).damped(is_damped).opt_crit(OptimizationCriteria::Likelihood).nmse(1).fit(values).ok()
    });
    refitted.or_else(|| Some(AutoETS::non_seasonal().fit(values).ok()?.model().clone()))
}

fn fitted_forecast(
    track: &Track,
    origin: i64,
    seasons: &[usize],
    form: Option<Form>,
    out: &mut [f32],
) -> Result<Form, Declined> {
    let (values, _) = track.before(origin, smoothing::lookback(seasons));
    if values.len() < FEWEST_ROWS {
        return Err(Declined::TooShort);
    }
    let season = usable_season(seasons, values.len());
    let logarithm = Logarithm::of(track, values);
    let apply = |values: &[f32]| logarithm.map_or_else(|| values.to_vec(), |log| log.apply(values));
    let undo = |value: f32| logarithm.map_or(value, |log| log.undo(value));
    let transformed = apply(values);
    let profile = seasonal_profile(&transformed, season);
    // A positive series keeps its zero, which multiplicative errors are measured from.
    let zero = if logarithm.is_some() { -track.mean / track.deviation } else { 0.0 };
    let adjusted: Vec<f64> =
        transformed.iter().zip(profile.iter().cycle()).map(|(x, s)| f64::from(undo(x - s)) - zero).collect();
    if adjusted.iter().all(|value| (value - adjusted[0]).abs() < 1e-5) {
        return Err(Declined::Unsuited);
    }
    let model = fit(&adjusted, form).ok_or(Declined::Unsuited)?;
    let path = model.predict(out.len(), None).map_err(|_| Declined::Unsuited)?.point;
    let levels = apply(&Vec::from_iter(path.iter().map(|level| (level + zero) as f32)));
    for (step, (out, level)) in out.iter_mut().zip(levels).enumerate() {
        *out = undo(level + profile[(values.len() + step) % season]);
    }
    Ok(Form { kind: model.model_type(), is_damped: model.damped() })
}
