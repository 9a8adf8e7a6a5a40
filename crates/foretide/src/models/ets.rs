//! Automatic exponential smoothing by `augurs-ets`, refitted for every forecast.
//!
//! That crate chooses the error and trend by AICc but has no seasonal models, so it is given the seasonally adjusted
//! series. A positive series is adjusted by ratios, any other by differences.

use augurs_core::{Fit, Predict};
use augurs_ets::AutoETS;
use augurs_ets::model::{Model, ModelType, OptimizationCriteria, Unfit};
use rayon::prelude::*;

use super::smoothing::{self, Logarithm, seasonal_profile, usable_season};
use crate::history::{History, Track, Window};

/// The crate's AICc needs more rows than its largest model has parameters.
const FEWEST_ROWS: usize = 10;

/// Which error and trend a model has.
#[derive(Clone, Copy)]
struct Form {
    kind: ModelType,
    is_damped: bool,
}

/// Writes the forecast of each window. Choosing a form takes six fits, so later windows of a series that come
/// together, as in validation, keep the form of the first.
pub(crate) fn forecast(history: &History, windows: &[Window], out: &mut [f32]) {
    let horizon = out.len() / windows.len();
    let mut jobs = Vec::from_iter(windows.iter().zip(out.chunks_exact_mut(horizon)));
    let one = |(window, out): &mut (&Window, &mut [f32]), form: Option<Form>| {
        let track = &history.tracks()[window.track];
        let fitted = fitted_forecast(track, window.origin, &history.seasons, form, out);
        if fitted.is_none() {
            smoothing::forecast(track, window.origin, &history.seasons, out);
        }
        fitted
    };
    jobs.par_chunk_by_mut(|(a, _), (b, _)| a.track == b.track && a.origin < b.origin).for_each(|run| {
        let form = one(&mut run[0], None);
        run[1..].par_iter_mut().for_each(|job| _ = one(job, form));
    });
}

fn fit(values: &[f64], form: Option<Form>) -> Option<Model> {
    let refitted = form.and_then(|Form { kind, is_damped }| {
        Unfit::new(kind).damped(is_damped).opt_crit(OptimizationCriteria::Likelihood).nmse(1).fit(values).ok()
    });
    refitted.or_else(|| Some(AutoETS::non_seasonal().fit(values).ok()?.model().clone()))
}

fn fitted_forecast(track: &Track, origin: i64, seasons: &[usize], form: Option<Form>, out: &mut [f32]) -> Option<Form> {
    let (values, _) = track.before(origin, smoothing::lookback(seasons));
    if values.len() < FEWEST_ROWS {
        return None;
    }
    let (season, logarithm) = (usable_season(seasons, values.len()), Logarithm::of(track, values));
    let apply = |values: &[f32]| logarithm.map_or_else(|| values.to_vec(), |log| log.apply(values));
    let undo = |value: f32| logarithm.map_or(value, |log| log.undo(value));
    let transformed = apply(values);
    let profile = seasonal_profile(&transformed, season);
    // A positive series keeps its zero, which multiplicative errors are measured from.
    let zero = if logarithm.is_some() { -track.mean / track.deviation } else { 0.0 };
    let adjusted: Vec<f64> =
        transformed.iter().zip(profile.iter().cycle()).map(|(x, s)| f64::from(undo(x - s)) - zero).collect();
    if adjusted.iter().all(|value| (value - adjusted[0]).abs() < 1e-5) {
        return None;
    }
    let model = fit(&adjusted, form)?;
    let path = model.predict(out.len(), None).ok()?.point;
    let levels = apply(&Vec::from_iter(path.iter().map(|level| (level + zero) as f32)));
    for (step, (out, level)) in out.iter_mut().zip(levels).enumerate() {
        *out = undo(level + profile[(values.len() + step) % season]);
    }
    out.iter().all(|value| value.is_finite()).then(|| Form { kind: model.model_type(), is_damped: model.damped() })
}
