//! The default against the best that generated data allows.

use foretide::{Folds, Grouping, Model, Score, Settings, backtest};

use crate::support::*;

/// The mean size of standard normal noise, which no forecast can beat.
const FLOOR: f64 = 0.798;

fn score(model: Model, series: usize, length: usize, windows: usize, value: fn(usize, usize) -> f64) -> Score {
    let folds = Folds { windows, levels: vec![50.0, 80.0, 95.0], ..Folds::default() };
    let settings = Settings { effort: 0.3, ..usual(model) };
    backtest(&panel(&rows(0..series, 0..length, value)), &settings, &folds, &())
        .unwrap()
        .scores(Grouping::Overall)
        .remove(0)
}

#[test]
fn a_noisy_cycle_is_forecast_near_its_noise_with_honest_intervals() {
    for (model, slack) in
        [(Model::Auto, 1.08), (Model::Ridge, 1.1), (Model::Smoothing, 1.15), (Model::SeasonalNaive, 1.5)]
    {
        let score = score(model, 8, 900, 25, daily);
        assert!(score.mae < slack * FLOOR, "{score:?}");
        assert!(score.coverage.iter().all(|(level, covered)| (level - covered).abs() < 5.0), "{score:?}");
    }
}

#[test]
fn a_random_walk_is_forecast_about_as_well_as_by_its_last_value() {
    let walk = |series, step| (0..=step).map(|earlier| noise(series, earlier)).sum();
    let [auto, naive] = [Model::Auto, Model::Naive].map(|model| score(model, 8, 400, 12, walk).mae);
    assert!(auto < 1.06 * naive, "{auto} against {naive}");
}

#[test]
fn rare_demand_is_forecast_at_its_mean_with_room_above() {
    let rare = |series, step| if noise(series, step) > 1.0 { 3.0 } else { 0.0 };
    let forecast = fit(&rows(0..20, 0..300, rare), &usual(Model::Auto)).forecast(&[90.0]).unwrap();
    let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
    let (band, typical) = (&forecast.bands()[0], mean(forecast.values()));
    assert!(
        (typical - 3.0 * 0.1587).abs() < 0.07 && mean(&band.low) < 0.05 && (2.0..5.0).contains(&mean(&band.high)),
        "{typical} {band:?}"
    );
}

#[test]
fn short_trends_are_carried_on() {
    let trend = |series, step| 100.0 + 2.0 * step as f64 + 0.3 * noise(series, step);
    for model in [Model::Auto, Model::Ets, Model::Smoothing] {
        let error = miss(&fit(&rows(0..3, 0..30, trend), &usual(model)), trend);
        assert!(error < 1.0, "{model}: {error}");
    }
}
