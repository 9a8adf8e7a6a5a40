//! The backtest's table, and its scores against sums done by hand.

use foretide::{Backtest, Folds, Grouping, Model, Score, backtest};

use crate::support::*;

/// Two ramps, of slopes 1 and 2, forecast by their last values.
fn ramps(folds: Folds) -> Backtest {
    let panel = panel(&rows(0..2, 0..100, |series, step| ((series + 1) * step) as f64));
    backtest(&panel, &usual(Model::Naive), &folds, &()).unwrap()
}

#[test]
fn the_table_has_the_agreed_columns_and_every_window() {
    let models = vec![Model::Naive, Model::Smoothing];
    let table = ramps(Folds { windows: 3, step: Some(2), levels: vec![90.0, 80.0], models, ..Folds::default() })
        .table()
        .unwrap();
    let names = Vec::from_iter(table.columns().iter().map(|column| column.name())).join(" ");
    assert!(names.starts_with("unique_id ds cutoff y naive naive-lo-90 naive-lo-80 naive-hi-80 naive-hi-90 smoothing"));
    assert_eq!(table.rows(), 2 * 3 * HORIZON);
    let row = |row: usize| Vec::from_iter(table.columns()[..5].iter().map(|c| c.text(row).replace(' ', "T")));
    assert_eq!(row(0), ["s0", &hour(90), &hour(89), "90.0", "89.0"]);
    assert_eq!(row(35), ["s1", &hour(99), &hour(93), "198.0", "186.0"]);
}

#[test]
fn scores_equal_their_definitions_and_come_beside_the_baselines() {
    let backtest = ramps(Folds { windows: 2, ..Folds::default() });
    let [naive, seasonal]: [Score; 2] = backtest.scores(Grouping::Overall).try_into().unwrap();
    assert_eq!((naive.count, seasonal.model.as_str()), (24, "seasonal-naive"));
    let expected = [1.5 * 3.5, (2.5 * 91.0_f64 / 6.0).sqrt(), 3.5 / 24.0, 1.0];
    assert_close(&[naive.mae, naive.rmse, naive.mase, seasonal.mase], &expected, 1e-4, "overall");
    let errors = |grouping| Vec::from_iter(backtest.scores(grouping).iter().map(|score| score.mae));
    assert_close(&errors(Grouping::Series), &[3.5, 7.0, 24.0, 48.0], 1e-4, "by series");
    assert_close(&errors(Grouping::Step)[..HORIZON], &[1.5, 3.0, 4.5, 6.0, 7.5, 9.0], 1e-4, "by step");
}

#[test]
fn a_series_that_ends_early_does_not_change_the_scale_of_another() {
    let mase = |series: usize| {
        let mut panel = panel(&rows(0..series, 0..400, daily));
        panel.series[1..].iter_mut().for_each(|series| series.values.truncate(12));
        backtest(&panel, &usual(Model::Naive), &Folds::default(), &()).unwrap().scores(Grouping::Series)[0].mase
    };
    assert_close(&[mase(2)], &[mase(1)], 1e-4, "mase");
}

#[test]
fn a_series_that_ends_early_does_not_fail_a_named_model() {
    let mut panel = panel(&rows(0..2, 0..400, daily));
    panel.series[1].values.truncate(12);
    let scores = backtest(&panel, &usual(Model::Ridge), &Folds::default(), &()).unwrap().scores(Grouping::Series);
    assert!(scores[..2].iter().all(|score| score.model == "ridge" && score.count == HORIZON) && scores[0].mae < 1.5);
}

#[test]
fn too_many_windows_are_refused_with_the_sizes() {
    let folds = Folds { windows: 20, ..Folds::default() };
    let refusal = backtest(&panel(&rows(0..1, 0..100, daily)), &usual(Model::Naive), &folds, &()).unwrap_err();
    assert_mentions(refusal, &["20 windows", "120 rows", "100"]);
}
