//! A forecast as the sum of its trend, its seasons, its events and its covariates.

use super::{Part, mean};
use crate::history::{History, Track};

/// The mean over one season around each step of `ahead`. Past the last whole season, it goes on at its last slope.
fn trend(past: &[f64], ahead: &[f64], season: usize) -> Vec<f64> {
    let all = [past, ahead].concat();
    let average = |first: usize| mean(all[first..first + season].iter().copied());
    let last = all.len() - season;
    let span = last.min(season).max(1);
    let slope = (average(last) - average(last.saturating_sub(span))) / span as f64;
    let at = |step: usize| {
        let first = (past.len() + step).saturating_sub(season / 2);
        average(first.min(last)) + slope * first.saturating_sub(last) as f64
    };
    (0..ahead.len()).map(at).collect()
}

/// `ordinary` is the forecast before the series' findings are put back.
pub(super) fn of(
    history: &History,
    track: &Track,
    forecast: &[f64],
    ordinary: &[f64],
    covariates: Vec<f64>,
) -> Vec<Part> {
    let minus = |values: &[f64], others: &[f64]| Vec::from_iter(values.iter().zip(others).map(|(a, b)| a - b));
    let rest = minus(ordinary, &covariates);

    // A year of days is part of the trend over a horizon of weeks.
    let is_apt =
        |season: &usize| *season <= track.len() && (*season == history.season() || *season <= 8 * forecast.len());
    let season = history.seasons.iter().copied().rfind(is_apt).unwrap_or(1);
    let past = Vec::from_iter(track.before(track.end(), 2 * season).0.iter().copied().map(track.unscaler()));
    let trend = trend(&past, &rest, season);
    let seasons = minus(&rest, &trend);
    let parts =
        [("trend", trend), ("seasons", seasons), ("events", minus(forecast, ordinary)), ("covariates", covariates)];
    parts.map(|(name, values)| Part { name, values }).into()
}
