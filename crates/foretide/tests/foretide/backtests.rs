//! The backtest's table, and its scores against sums done by hand.

use foretide::{Backtest, Folds, Grouping, Model, Panel, Reading, Score, Settings, Table, backtest};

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

/// Hourly rows from 25 March 2024 in UTC, whose values are their numbers. Berlin's clocks change on the 31st.
fn around_a_clock_change() -> Panel {
    let mut table = Table::new();
    table.push_text("ds", (0..262).map(|step| hour(84 * 24 + step) + "Z"));
    table.push_numbers("y", (0..262).map(f64::from).collect());
    let reading = Reading { tz: Some("Europe/Berlin".into()), ..Reading::default() };
    Panel::from_table(&table, None, &reading, &mut Vec::new()).unwrap()
}

fn by_day(folds: Folds) -> Backtest {
    let settings = Settings { horizon: Some(24), ..usual(Model::Naive) };
    backtest(&around_a_clock_change(), &settings, &folds, &()).unwrap()
}

fn labels(backtest: &Backtest, grouping: Grouping) -> Vec<String> {
    let own = backtest.scores(grouping).into_iter().filter(|score| score.model == "naive");
    own.map(|score| score.group.unwrap().1).collect()
}

#[test]
fn daily_cutoffs_keep_their_hour_when_the_clocks_change() {
    let cutoffs = labels(&by_day(Folds { windows: 8, ..Folds::default() }), Grouping::Cutoff);
    assert!(cutoffs.len() == 8 && cutoffs.iter().all(|cutoff| cutoff.contains("T23:00")), "{cutoffs:?}");
    assert!(cutoffs[0].ends_with("+01:00") && cutoffs[7].ends_with("+02:00"));
}

#[test]
fn an_auction_is_cut_at_noon_and_scored_on_the_next_day() {
    let auction = by_day(Folds { windows: 2, cutoffs: vec!["12:00".into()], gap: 11, ..Folds::default() });
    let table = auction.table().unwrap();
    let time = |name: &str| table.column(name).unwrap().text(0).replace(' ', "T");
    assert_eq!([time("cutoff"), time("ds")], ["2024-04-02T10:00:00+00:00", "2024-04-02T22:00:00+00:00"]);
    // The last value is 12 hours behind at midnight, and one more each hour.
    let by_hour = auction.scores(Grouping::Hour);
    assert_close(
        &Vec::from_iter(by_hour[..24].iter().map(|it| it.mae)),
        &Vec::from_iter((12..36).map(f64::from)),
        1e-3,
        "",
    );
    assert_eq!(labels(&auction, Grouping::Weekday), ["Wednesday", "Thursday"]);

    let overall = &auction.scores(Grouping::Overall)[0];
    let wape = 100.0 * 23.5 * 48.0 / auction.actual().iter().sum::<f64>();
    assert_close(&[overall.wape, overall.bias], &[wape, -wape], 1e-3, "");
}

#[test]
fn listed_cutoffs_are_kept_and_hopeless_ones_refused() {
    let listed = |times: [&str; 2]| Folds { cutoffs: times.map(String::from).into(), ..Folds::default() };
    let cutoffs = labels(&by_day(listed(["2024-04-01", "2024-03-27 18:00"])), Grouping::Cutoff);
    assert_eq!(cutoffs, ["2024-03-27T18:00:00+01:00", "2024-04-01T00:00:00+02:00"]);
    let refusal = |times| backtest(&around_a_clock_change(), &usual(Model::Naive), &listed(times), &()).unwrap_err();
    assert_mentions(refusal(["2024-04-01", "2025-01-01"]), &["no series has a row before each of the 2 cutoffs"]);
    assert_mentions(refusal(["2024-04-01", "soon"]), &["the cutoffs", "soon"]);
}

#[test]
fn a_real_gap_between_models_is_told_from_noise() {
    let p_value = |value: &dyn Fn(usize, usize) -> f64| {
        let folds = Folds { windows: 20, models: vec![Model::Smoothing, Model::Naive], ..Folds::default() };
        let backtest = backtest(&panel(&rows(0..1, 0..400, value)), &usual(Model::Auto), &folds, &()).unwrap();
        backtest.scores(Grouping::Overall)[1].p_value
    };
    assert!(p_value(&daily) < 0.01);
    assert!(
        p_value(&|_, step| (0..=step).map(|step| noise(0, step)).sum()) > 0.05,
        "nothing beats naive on a random walk"
    );
}
