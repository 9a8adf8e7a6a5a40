//! Forecasts of series and of their totals, which add up.

use std::ops::Range;

use foretide::data::Key;
use foretide::{Folds, Forecast, Forecaster, Grouping, Model, Panel, Reading, Request, Settings, Table, backtest};

use crate::support::*;

/// Each shop's state and kind. The last is alone in its state.
const SHOPS: [(&str, &str); 6] =
    [("N", "food"), ("N", "toys"), ("S", "food"), ("S", "toys"), ("N", "food"), ("W", "toys")];

/// All shops share most of their noise.
fn sales(shop: usize, step: usize) -> f64 {
    daily(shop, step) + 2.0 * noise(99, step)
}

fn shops(numbers: Range<usize>, steps: Range<usize>, value: impl Fn(usize, usize) -> f64) -> Table {
    let mut table = rows(numbers.clone(), steps.clone(), value);
    let each = || steps.clone().flat_map(|_| &SHOPS[numbers.clone()]);
    table.push_text("state", each().map(|shop| shop.0));
    table.push_text("kind", each().map(|shop| shop.1));
    table
}

fn settings(model: Model) -> Settings {
    Settings { totals: ["all", "State", "kind"].map(String::from).into(), ..quick(model) }
}

fn read(table: &Table) -> Panel {
    let reading = Reading { totals: settings(Model::Auto).totals, ..Reading::default() };
    Panel::from_table(table, None, &reading, &mut Vec::new()).unwrap()
}

fn fitted(table: &Table) -> Forecaster {
    Forecaster::fit(read(table), &settings(Model::Auto), &()).unwrap()
}

fn is_total(key: &Key) -> bool {
    key.ids().iter().any(|id| id == Key::ALL)
}

/// Checks that each total's block of `values` is the sum of its series' blocks, and returns how many totals there are.
#[track_caller]
fn assert_coherent(forecast: &Forecast, values: &[f64]) -> usize {
    let blocks = Vec::from_iter(forecast.origins().iter().zip(values.chunks(values.len() / forecast.origins().len())));
    let totals = blocks.iter().filter(|((key, _), _)| is_total(key));
    for ((total, origin), expected) in totals.clone() {
        let is_member =
            |key: &Key| !is_total(key) && key.ids().iter().zip(total.ids()).all(|(a, b)| a == b || b == Key::ALL);
        let members = blocks.iter().filter(|((key, first), _)| first == origin && is_member(key));
        let sums = Vec::from_iter((0..expected.len()).map(|at| members.clone().map(|(_, block)| block[at]).sum()));
        assert_close(&sums, expected, 1e-6, total);
    }
    totals.count()
}

fn place(forecast: &Forecast, name: &str) -> usize {
    forecast.origins().iter().position(|(key, _)| key.to_string() == name).unwrap()
}

fn grand_total(forecast: &Forecast) -> &[f64] {
    &forecast.values()[place(forecast, "(all)/(all)/(all)") * HORIZON..][..HORIZON]
}

fn expected_total(shops: usize, first: usize) -> Vec<f64> {
    (first..first + HORIZON).map(|step| (0..shops).map(|shop| daily(shop, step) - noise(shop, step)).sum()).collect()
}

#[test]
fn crossed_totals_add_up_in_means_running_totals_and_paths() {
    let model = fitted(&shops(0..6, 0..400, sales));
    let forecast = model.forecast(&[80.0]).unwrap();
    assert_eq!(assert_coherent(&forecast, forecast.values()), 1 + 3 + 2);
    assert_close(grand_total(&forecast), &expected_total(6, 400), 10.0, "the total");
    let running = model.forecast_with(&Request { cumulative: true, ..Request::default() }).unwrap();
    assert_coherent(&running, running.values());
    assert_close(&grand_total(&running)[HORIZON - 1..], &[grand_total(&forecast).iter().sum()], 1e-2, "running");

    let band = &forecast.bands()[0];
    let bounds = |name| [&band.low, &band.high].map(|bounds| bounds[place(&forecast, name) * HORIZON]);
    assert_eq!(bounds("(all)/W/(all)"), bounds("s5/W/toys"), "a group of one");

    // Independent shops would give the total's paths under half their true spread.
    let paths = model.forecast_with(&Request { paths: 2000, ..Request::default() }).unwrap();
    assert_coherent(&paths, paths.paths());
    let [low, high] = bounds("(all)/(all)/(all)");
    let own = paths.paths().chunks(2000 * HORIZON).nth(place(&paths, "(all)/(all)/(all)")).unwrap();
    let inside = own.iter().step_by(HORIZON).filter(|value| (low..=high).contains(value)).count();
    assert_close(&[inside as f64 / 2000.0], &[0.8], 0.07, "the paths inside");
}

#[test]
fn updates_in_any_pieces_keep_the_totals_current_and_take_in_new_series() {
    let mut whole = fitted(&shops(0..5, 0..600, sales));
    let mut pieces = whole.clone();
    update(&mut whole, &shops(0..5, 600..1500, sales));
    for steps in [600..601, 601..777, 777..1500] {
        update(&mut pieces, &shops(0..5, steps, sales));
        pieces = reloaded(&pieces);
    }
    assert_eq!(outlook(&whole), outlook(&pieces));
    assert_close(grand_total(&whole.forecast(&[]).unwrap()), &expected_total(5, 1500), 10.0, "after updates");

    update(&mut whole, &shops(0..6, 1500..1700, sales));
    let forecast = whole.forecast(&[]).unwrap();
    assert_eq!(assert_coherent(&forecast, forecast.values()), 1 + 3 + 2);
    assert_close(grand_total(&forecast), &expected_total(6, 1700), 15.0, "with a new shop");
    assert_eq!(whole.forecast_series(&[2], &[]).unwrap().values(), &forecast.values()[2 * HORIZON..3 * HORIZON]);
}

#[test]
fn late_gappy_wild_and_ended_series_do_not_dent_the_totals() {
    let value = |shop, step| match (shop, step) {
        (0, ..100) | (1, 398..) | (2, 390) | (5, 200..) => f64::NAN,
        (3, 396) => 99_999.0,
        _ => sales(shop, step),
    };
    let forecast = fitted(&shops(0..6, 0..400, value)).forecast(&[]).unwrap();
    assert_close(grand_total(&forecast), &expected_total(5, 400), 10.0, "the total");
    assert_mentions(forecast.notes().last().unwrap(), &["leave out 1 series that ended earlier", "s5"]);
}

#[test]
fn a_backtest_scores_each_level_and_sees_no_later_row() {
    let folds = Folds { windows: 3, ..Folds::default() };
    let run = |factor: f64| {
        let value = |shop, step| sales(shop, step) * if step >= 300 + HORIZON { factor } else { 1.0 };
        backtest(&read(&shops(0..6, 0..300 + 3 * HORIZON, value)), &settings(Model::Ridge), &folds, &()).unwrap()
    };
    let [plain, changed] = [1.0, 3.0].map(run);
    let forecast = &plain.forecasts()[0];
    assert_eq!(assert_coherent(forecast, forecast.values()), 3 * 6);
    assert_coherent(forecast, plain.actual());
    for (ours, theirs) in forecast.values().chunks(3 * HORIZON).zip(changed.forecasts()[0].values().chunks(3 * HORIZON))
    {
        assert_eq!(ours[..2 * HORIZON], theirs[..2 * HORIZON]);
    }
    let levels = Vec::from_iter(
        plain.scores(Grouping::Level).into_iter().take(4).map(|it| (it.group.unwrap().1, it.count / 18)),
    );
    assert_eq!(
        levels,
        [("unique_id/state/kind".into(), 6), ("all".into(), 1), ("state".into(), 3), ("kind".into(), 2)]
    );
}

#[test]
fn the_columns_of_a_wide_table_have_a_total_and_wrong_levels_are_named() {
    let mut wide = Table::new();
    (0..3)
        .for_each(|column| wide.push_numbers(format!("c{column}"), (0..200).map(|step| sales(column, step)).collect()));
    let with = |level: &str| Settings { totals: vec![level.into()], ..quick(Model::Smoothing) };
    let forecast = fit(&wide, &with("all")).forecast(&[]).unwrap();
    assert_eq!(forecast.origins()[3].0.to_string(), "(all)");
    assert_close(
        &[forecast.values().iter().step_by(HORIZON).take(3).sum()],
        &[forecast.values()[3 * HORIZON]],
        1e-6,
        "",
    );

    let refusal = |level| Forecaster::fit(read(&shops(0..6, 0..50, sales)), &with(level), &()).unwrap_err();
    assert_mentions(refusal("state/town"), &["no id column \"town\"", "\"all\", \"unique_id\", \"state\""]);
    assert_mentions(refusal("unique_id/state/kind"), &["the series itself"]);
}

#[test]
fn a_series_that_joins_or_ends_moves_neither_the_others_nor_their_bounds() {
    let joins = |shop, step| if shop == 2 && step < 290 { f64::NAN } else { 100.0 + noise(shop, step) };
    let ends = |shop, step| if shop == 2 && step > 285 { f64::NAN } else { 100.0 + noise(shop, step) };
    for (value, live) in [(&joins as &dyn Fn(_, _) -> _, 3.0), (&ends, 2.0)] {
        for model in [Model::Auto, Model::SeasonalNaive] {
            let model = Forecaster::fit(read(&shops(0..3, 0..300, value)), &settings(model), &()).unwrap();
            let forecast = model.forecast(&[80.0]).unwrap();
            assert_close(&forecast.values()[..2 * HORIZON], &[100.0; 2 * HORIZON], 4.0, "the old series");
            let total = place(&forecast, "(all)/(all)/(all)") * HORIZON;
            let band = &forecast.bands()[0];
            assert_close(&[band.low[total], band.high[total]], &[100.0 * live; 2], 25.0, "the total's bounds");
        }
    }
}

#[test]
fn a_backtest_does_not_score_a_total_whose_series_has_just_ended() {
    let value = |shop, step| if shop == 2 && step > 290 { f64::NAN } else { 100.0 + noise(shop, step) };
    let folds = Folds { windows: 4, ..Folds::default() };
    let backtest = backtest(&read(&shops(0..3, 0..310, value)), &settings(Model::Naive), &folds, &()).unwrap();
    assert!(backtest.scores(Grouping::Level).iter().all(|score| score.mae < 5.0));
}

#[test]
fn a_change_of_group_and_a_stray_row_are_refused() {
    let mut moved = rows(0..2, 0..50, daily);
    moved.push_text("kind", (0..100).map(|row| if row == 99 { "toys" } else { "food" }));
    let reading = Reading { totals: vec!["kind".into()], ..Reading::default() };
    let refusal = Panel::from_table(&moved, None, &reading, &mut Vec::new()).unwrap_err();
    assert_mentions(refusal, &["100", "another \"kind\" in earlier rows"]);

    let stray = |shop, step| if step < 100 || (shop, step) == (0, 159) { daily(shop, step) } else { f64::NAN };
    assert_mentions(
        fitted(&shops(0..3, 0..160, stray)).forecast(&[]).unwrap_err(),
        &["s0/N/food has a row at", "long after"],
    );
}

#[test]
fn series_that_lie_far_apart_are_refused_a_total() {
    let mut table = foretide::Table::new();
    let years = [1975, 2024].into_iter().flat_map(|year| [year; 20]);
    table.push_text("unique_id", years.clone().map(|year| format!("s{year}")));
    table.push_text("ds", years.zip((0..20).cycle()).map(|(year, second)| format!("{year}-01-01 00:00:{second:02}")));
    table.push_numbers("y", (0..40).map(|step| daily(0, step)).collect());
    let settings = Settings { totals: vec!["all".into()], ..usual(Model::Naive) };
    assert_mentions(foretide::Forecaster::fit(panel(&table), &settings, &()).unwrap_err(), &["steps of the totals"]);
}
