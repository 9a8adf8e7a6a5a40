//! Automatic exponential smoothing by `augurs-ets`, refitted for every forecast.
//!
//! That crate chooses the error and trend by AICc but has no seasonal models, so it is given the seasonally adjusted
//! series. A positive series is adjusted by ratios, any other by differences.

use augurs_core::{Fit, Predict};
use augurs_ets::AutoETS;

use super::smoothing::{self, Logarithm, seasonal_profile, usable_season};
use crate::history::Track;

/// The crate's AICc needs more rows than its largest model has parameters.
const FEWEST_ROWS: usize = 10;

pub(crate) fn forecast(track: &Track, origin: i64, seasons: &[usize], out: &mut [f32]) {
    if fitted_forecast(track, origin, seasons, out).is_none() {
        smoothing::forecast(track, origin, seasons, out);
    }
}

fn fitted_forecast(track: &Track, origin: i64, seasons: &[usize], out: &mut [f32]) -> Option<()> {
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
    let path = AutoETS::non_seasonal().fit(&adjusted).ok()?.predict(out.len(), None).ok()?.point;
    let levels = apply(&Vec::from_iter(path.iter().map(|level| (level + zero) as f32)));
    for (step, (out, level)) in out.iter_mut().zip(levels).enumerate() {
        *out = undo(level + profile[(values.len() + step) % season]);
    }
    out.iter().all(|value| value.is_finite()).then_some(())
}
