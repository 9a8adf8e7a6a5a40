//! A model that has outgrown its fit.

use foretide::{Folds, Learner, Model, Settings, backtest};

use crate::support::*;

#[test]
fn it_is_fitted_anew_once_its_values_have_grown_by_half() {
    let settings = quick(Model::Ridge);
    let mut model = fit(&rows(0..2, 0..40, daily), &settings);
    assert_eq!(update(&mut model, &rows(0..2, 40..59, daily)).refits, 0);
    let mut model = reloaded(&model);
    assert_mentions(update(&mut model, &rows(0..2, 59..60, daily)), &["added 2 values, and fitted anew"]);
    assert_eq!(outlook(&model), outlook(&fit(&rows(0..2, 0..60, daily), &settings)));
    assert_eq!(update(&mut model, &rows(0..2, 60..140, daily)).refits, 2);
}

#[test]
fn a_season_that_the_first_rows_could_not_show_is_found() {
    let mut model = fit(&rows(0..1, 0..12, daily), &quick(Model::Auto));
    update(&mut model, &rows(0..1, 12..200, daily));
    assert_eq!(model.seasons()[0], 24);
    assert!(miss(&model, daily) < 1.5);
}

#[test]
fn a_frozen_model_and_one_that_has_dropped_rows_keep_their_fit() {
    let frozen = Settings { learner: Learner::Frozen, ..quick(Model::Ridge) };
    for (settings, first) in [(frozen, 100), (quick(Model::Ridge), 2000)] {
        let mut model = fit(&rows(0..1, 0..first, daily), &settings);
        assert_eq!(update(&mut model, &rows(0..1, first..2 * first, daily)).refits, 0);
    }
}

#[test]
fn a_backtest_that_refits_gives_the_forecasts_of_fresh_fits() {
    let settings = quick(Model::Ridge);
    let folds = Folds { windows: 4, refit: Some(2), ..Folds::default() };
    let replayed = backtest(&panel(&rows(0..1, 0..200 + 4 * HORIZON, daily)), &settings, &folds, &()).unwrap();
    for (window, values) in replayed.forecasts()[0].values().chunks(HORIZON).enumerate() {
        let fresh = fit(&rows(0..1, 0..200 + window * HORIZON, daily), &settings).forecast(&[]).unwrap();
        assert_eq!(values == fresh.values(), window % 2 == 0, "window {window}");
    }
}
