//! Quantiles, means, totals and paths, against laws whose answers are known.

use foretide::{Forecast, Forecaster, Model, Point, Request, Settings, Table};

use crate::support::*;

/// The 0.7 and 0.9 quantiles of the standard normal law.
const SEVENTY: f64 = 0.5244;
const NINETY: f64 = 1.2816;

fn ask(model: &Forecaster, request: Request) -> Forecast {
    model.forecast_with(&request).unwrap()
}

fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let values = Vec::from_iter(values);
    values.iter().sum::<f64>() / values.len() as f64
}

/// The mean distance from the median to the 0.9 quantile at a step.
fn reach(model: &Forecaster, cumulative: bool, step: usize) -> f64 {
    let forecast = ask(model, Request { quantiles: vec![0.9], cumulative, ..Request::default() });
    let distances = forecast.quantiles()[0].values.iter().zip(forecast.values()).map(|(high, median)| high - median);
    mean(distances.skip(step).step_by(HORIZON))
}

#[track_caller]
fn assert_near(ours: f64, theirs: f64, share: f64) {
    assert!((ours / theirs - 1.0).abs() < share, "{ours} should be near {theirs}");
}

fn walk(series: usize, step: usize) -> f64 {
    500.0 + (0..step).map(|earlier| noise(series, earlier)).sum::<f64>()
}

/// One unit is sold at two steps in ten, and five at one.
fn slow_sales(series: usize, step: usize) -> f64 {
    let draw = noise(series, step);
    4.0 * f64::from(draw > NINETY) + f64::from(draw > SEVENTY)
}

#[test]
fn independent_errors_add_up_in_squares() {
    let model = fit(&rows(0..30, 0..400, |series, step| 50.0 + noise(series, step)), &usual(Model::Ridge));
    assert_near(reach(&model, false, 3), NINETY, 0.1);
    assert_near(reach(&model, true, 5), NINETY * 6_f64.sqrt(), 0.15);
}

#[test]
fn the_errors_of_a_random_walk_move_together() {
    let model = fit(&rows(0..30, 0..400, walk), &usual(Model::Naive));
    assert_near(reach(&model, false, 3), NINETY * 2.0, 0.15);
    // The total of six steps counts their shocks 6, 5, …, 1 times.
    assert_near(reach(&model, true, 5), NINETY * 91_f64.sqrt(), 0.15);
}

#[test]
fn paths_agree_with_the_quantiles_and_do_not_depend_on_other_series() {
    let (model, paths) = (fit(&rows(0..2, 0..400, walk), &usual(Model::Naive)), 4000);
    let request = Request { paths, ..Request::default() };
    let (all, one) = (ask(&model, request.clone()), model.forecast_series_with(&[1], &request).unwrap());
    assert_eq!(&all.paths()[paths * HORIZON..], one.paths());
    assert_eq!(all.table().unwrap().column("path").unwrap().text(HORIZON), "2");
    let bound = ask(&model, Request { quantiles: vec![0.9], ..Request::default() }).quantiles()[0].values[HORIZON + 4];
    assert_near(mean(one.paths().iter().skip(4).step_by(HORIZON).map(|&value| f64::from(value <= bound))), 0.9, 0.02);
}

#[test]
fn a_quantile_is_the_bound_of_its_level() {
    let model = fit(&rows(0..1, 0..200, daily), &usual(Model::Smoothing));
    let forecast = ask(&model, Request { quantiles: vec![0.9, 0.07, 0.5], ..Request::levels(&[80.0]) });
    assert_close(&forecast.quantiles()[2].values, &forecast.bands()[0].high, 1e-4, "0.9");
    assert_eq!(forecast.quantiles()[1].values, forecast.values());
    assert!(forecast.table().unwrap().column("smoothing-q-7").is_some());
    assert_mentions(Request { quantiles: vec![90.0], ..Request::default() }.checked().unwrap_err(), &["0.9", "90"]);
}

#[test]
fn intermittent_demand_gets_means_by_default_and_whole_medians_on_request() {
    let model = reloaded(&fit(&rows(0..30, 0..300, slow_sales), &quick(Model::Auto)));
    assert_near(mean(model.forecast(&[]).unwrap().values().to_vec()), 0.7, 0.1);
    let medians = ask(&model, Request { point: Point::Median, ..Request::default() });
    assert!(medians.values().iter().all(|median| median.fract() == 0.0));
    assert!(mean(medians.values().to_vec()) < 0.1, "{:?}", medians.values());
    assert_near(mean(ask(&model, Request { paths: 100, ..Request::default() }).paths().to_vec()), 0.7, 0.12);
}

#[test]
fn zeros_that_come_every_night_are_not_intermittent() {
    let model =
        fit(&rows(0..1, 0..300, |series, step| daily(series, step) * f64::from(step % 24 > 11)), &quick(Model::Auto));
    assert_eq!(
        outlook(&model)[..HORIZON],
        *ask(&model, Request { point: Point::Median, ..Request::default() }).values()
    );
}

#[test]
fn tsb_multiplies_the_chance_of_a_sale_by_its_size() {
    let model = fit(&rows(0..1, 0..8, |_, step| [4.0, 0.0, 0.0, 0.0, 2.0, 0.0, 0.0, 0.0][step]), &usual(Model::Tsb));
    assert_close(&outlook(&model)[..1], &[0.25 * 3.0], 1e-5, "tsb");
}

#[test]
fn a_launch_widens_neither_its_neighbours_nor_itself_beyond_sense() {
    let launch = |series, step| match (series, step) {
        (5, ..90) => 0.0,
        (5, _) => 5000.0 + 250.0 * noise(series, step),
        _ => 50.0 + 2.0 * noise(series, step),
    };
    let forecast = fit(&rows(0..6, 0..110, launch), &quick(Model::Auto)).forecast(&[95.0]).unwrap();
    let (steady, launched) = forecast.bands()[0].high.split_at(5 * HORIZON);
    assert!(steady.iter().all(|&high| high < 60.0) && launched.iter().all(|&high| high < 15_000.0), "{forecast:?}");
}

#[test]
fn one_row_gives_an_interval_with_a_width() {
    let mut model = fit(&rows(0..1, 0..100, daily), &usual(Model::Smoothing));
    update(&mut model, &rows(1..2, 99..100, daily));
    let forecast = model.forecast_series(&[1], &[80.0]).unwrap();
    assert!(forecast.bands()[0].low[0] < 0.9 * forecast.values()[0]);
}

#[test]
fn a_note_says_where_smoothing_stood_in() {
    for (model, cause) in [(Model::Ets, "too short for ets"), (Model::Ridge, "too short for ridge")] {
        let mut model = fit(&rows(0..1, 0..200, daily), &Settings { lookback: Some(24), ..usual(model) });
        assert!(model.forecast(&[]).unwrap().notes().is_empty());
        update(&mut model, &rows(1..3, 195..200, daily));
        assert_mentions(&model.forecast(&[]).unwrap().notes()[0], &["2 series", cause, "s1"]);
    }
}

#[test]
fn the_naive_model_s_residuals_are_the_changes() {
    let table: Table = fit(&rows(0..1, 0..30, |_, step| (step * step) as f64), &usual(Model::Naive)).fitted().unwrap();
    let residuals = table.numbers(table.column("residual").unwrap(), None, &[]).unwrap();
    assert_close(&residuals, &Vec::from_iter((1..30).map(|step| f64::from(2 * step - 1))), 1e-3, "residuals");
}
