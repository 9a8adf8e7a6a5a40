//! A pretrained member. Its weights here are random, so it forecasts badly.

use foretide::{ErrorKind, Folds, Forecaster, Model, Request, Settings, backtest};

use crate::support::*;

fn share(model: &Forecaster) -> f32 {
    let weights = model.weights();
    assert!((weights.iter().map(|(_, weight)| weight).sum::<f32>() - 1.0).abs() < 1e-4, "{weights:?}");
    weights.iter().find(|(name, _)| *name == "chronos-2").unwrap().1
}

#[test]
fn held_back_rows_and_later_ones_take_the_weight_from_a_bad_member() {
    let mut model = fit(&rows(0..4, 0..700, daily), &with_pretrained());
    let first = share(&model);
    update(&mut model, &rows(0..4, 700..3000, daily));
    assert!(first < 0.3 && share(&model) < first, "{first}, and then {}", share(&model));
    assert!(miss(&model, daily) < 1.5);
    let scores = model.scoreboard().total().unwrap();
    assert!(scores.learning < scores.seasonal_naive && scores.weights.len() == model.weights().len());
}

#[test]
fn paths_and_totals_follow_its_quantiles() {
    let model = fit(&rows(0..1, 0..200, daily), &quick(Model::Chronos2));
    let quantiles = model.forecast_with(&Request { quantiles: vec![0.3, 0.9], ..Request::default() }).unwrap();
    let paths = model.forecast_with(&Request { paths: 4000, ..Request::default() }).unwrap();
    for quantile in quantiles.quantiles() {
        let below = paths.paths().iter().zip(quantile.values.iter().cycle()).filter(|(value, bound)| value <= bound);
        assert_close(&[below.count() as f64 / paths.paths().len() as f64], &[quantile.probability], 0.02, "share");
    }
}

#[test]
fn a_file_names_the_weights_but_not_their_folder() {
    let model = fit(&rows(0..1, 0..100, daily), &with_pretrained());
    assert!(!String::from_utf8_lossy(&model.to_bytes().unwrap()).contains("fixtures"));
    assert_eq!(reloaded(&model).settings().pretrained.as_deref(), Some("chronos-2"));
}

#[test]
fn wrong_settings_and_jobs_of_hours_are_refused() {
    let refusal = |settings: &Settings| Forecaster::fit(panel(&rows(0..1, 0..50, daily)), settings, &()).unwrap_err();
    assert_mentions(refusal(&Settings { model: Model::Ridge, ..with_pretrained() }), &["can join auto, but not ridge"]);
    let unknown = Settings { pretrained: Some("chronos-3".into()), ..with_pretrained() };
    assert_mentions(refusal(&unknown), &["chronos-3 is neither chronos-2 nor a folder"]);
    assert_mentions(refusal(&with_pretrained().with("precision", "f16")), &["int8", "f32"]);

    let settings = Settings { horizon: Some(2000), ..quick(Model::Chronos2) };
    let folds = Folds { windows: 900, step: Some(1), ..Folds::default() };
    let error = backtest(&panel(&rows(0..1, 0..4000, daily)), &settings, &folds, &()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit);
    assert_mentions(error, &["would take hours for 900 forecasts"]);
}
