//! Covariates: their effect is found, and each is read only as it was known.

use std::ops::Range;
use std::sync::Mutex;

use foretide::{Folds, Forecaster, Model, Observer, Panel, Reading, Settings, Table, backtest};

use crate::support::*;

fn promoted(step: usize) -> f64 {
    f64::from(noise(50, step) > 0.5)
}

fn sales(series: usize, step: usize) -> f64 {
    daily(series, step) + 10.0 * promoted(step)
}

fn with_promotions(steps: Range<usize>, value: impl Fn(usize, usize) -> f64) -> Table {
    let mut table = rows(0..1, steps.clone(), value);
    table.push_numbers("promo", steps.map(promoted).collect());
    table
}

fn plans(steps: Range<usize>) -> Table {
    let mut table = Table::new();
    table.push_text("unique_id", steps.clone().map(|_| "s0"));
    table.push_text("ds", steps.clone().map(hour));
    table.push_numbers("promo", steps.map(promoted).collect());
    table
}

fn fit_with(future: &Table, settings: &Settings) -> Forecaster {
    let panel = Panel::from_table(&with_promotions(0..800, sales), Some(future), &Reading::default(), &mut Vec::new());
    Forecaster::fit(panel.unwrap(), settings, &()).unwrap()
}

#[test]
fn any_network_learns_a_known_effect() {
    assert!((800..800 + HORIZON).map(promoted).sum::<f64>() > 0.0);
    for &model in Model::ALL.iter().filter(|&&model| model.is_network() || model == Model::Auto) {
        let settings = Settings { effort: 0.5, ..quick(model) };
        let settings = if model.is_network() { settings.with("epochs", 8).with("rate", 5e-3) } else { settings };
        let error = miss(&fit_with(&plans(800..800 + HORIZON), &settings), sales);
        assert!(error < 1.8, "{model}: {error}");
    }
}

#[test]
fn stored_future_values_serve_a_forecast_after_the_whole_history() {
    let model = fit_with(&plans(800..800 + HORIZON), &quick(Model::Stepwise));
    let again = model.forecast_after(model.read(Some(&with_promotions(0..800, sales)), None, &()).unwrap(), &[]);
    assert_close(again.unwrap().values(), model.forecast(&[]).unwrap().values(), 1e-3, "whole history");
}

#[test]
fn a_missing_future_row_is_named() {
    let refusal = fit_with(&plans(800..803), &quick(Model::Auto)).forecast(&[]).unwrap_err();
    assert_mentions(refusal, &["promo", "s0", "2024-02-03", "11:00"]);
}

#[test]
fn future_values_can_arrive_with_an_update() {
    let mut model = fit_with(&plans(800..806), &Settings { effort: 0.5, ..usual(Model::Auto) });
    update(&mut model, &with_promotions(800..830, sales));
    assert!(model.forecast(&[]).is_err());
    model.update(model.read(None, Some(&plans(830..840)), &()).unwrap(), &()).unwrap();
    assert!(miss(&model, sales) < 1.8);
}

#[test]
fn a_past_covariate_that_leads_the_target_is_used() {
    let (lead, settings) = (|step: usize| noise(60, step), Settings { horizon: Some(1), ..usual(Model::Stepwise) });
    let mut table = rows(0..1, 0..900, |_, step| 10.0 + lead(step.saturating_sub(1)));
    table.push_numbers("lead", (0..900).map(lead).collect());
    let reading = Reading { past: vec!["lead".into()], ..Reading::default() };
    let panel = Panel::from_table(&table, None, &reading, &mut Vec::new()).unwrap();
    let scores = backtest(&panel, &settings, &Folds { windows: 50, ..Folds::default() }, &()).unwrap();
    assert!(scores.scores(Default::default())[0].mae < 0.3);
}

#[test]
fn a_backtest_reads_only_what_had_been_issued() {
    let forecasts = |revised: f64| {
        // Each hour's weather is forecast a day ahead, and revised once the hour has come.
        let issues = Vec::from_iter((24..400).flat_map(|step| [(step, step - 24), (step, step)]));
        let mut future = Table::new();
        future.push_text("unique_id", issues.iter().map(|_| "s0"));
        future.push_text("ds", issues.iter().map(|issue| hour(issue.0)));
        future.push_text("issued_at", issues.iter().map(|issue| hour(issue.1)));
        let weather = |&(step, issued): &(usize, usize)| noise(70, step) + if issued >= 394 { revised } else { 0.0 };
        future.push_numbers("weather", issues.iter().map(weather).collect());
        let mut table = rows(0..1, 0..400, |series, step| daily(series, step) + 3.0 * noise(70, step));
        table.push_numbers("weather", (0..400).map(|step| weather(&(step, step))).collect());
        let panel = Panel::from_table(&table, Some(&future), &Reading::default(), &mut Vec::new()).unwrap();
        numbers(&backtest(&panel, &quick(Model::Stepwise), &Folds::default(), &()).unwrap().forecasts()[0])
    };
    assert_eq!(forecasts(0.0), forecasts(5.0));
}

#[test]
fn new_rows_that_lack_a_covariate_are_noted_unless_it_was_given_ahead() {
    struct Notes(Mutex<String>);
    impl Observer for Notes {
        fn note(&self, note: &str) {
            self.0.lock().unwrap().push_str(note);
        }
    }
    let model = fit_with(&plans(800..806), &quick(Model::Stepwise));
    for (end, is_noted) in [(806, false), (807, true)] {
        let notes = Notes(Mutex::default());
        model.read(Some(&rows(0..1, 800..end, sales)), None, &notes).unwrap();
        assert_eq!(notes.0.into_inner().unwrap().contains("lack \"promo\""), is_noted);
    }
}

#[test]
fn a_few_promotions_are_enough_to_size_them() {
    // With nothing else in the series, only the penalty keeps the effect from being exact.
    let plain = |_, step| 20.0 + 10.0 * promoted(step);
    for (model, rows) in [(Model::Regression, 40), (Model::Auto, 60), (Model::Auto, 400)] {
        let end = (rows..).find(|&step| promoted(step) > 0.0).unwrap();
        let future = plans(end..end + HORIZON);
        let panel =
            Panel::from_table(&with_promotions(0..end, plain), Some(&future), &Reading::default(), &mut Vec::new());
        let error = miss(&Forecaster::fit(panel.unwrap(), &quick(model), &()).unwrap(), plain);
        assert!(error < 0.5, "{model} on {end} rows: {error}");
    }
}

#[test]
fn a_regression_withstands_a_spike_a_level_shift_and_a_mistyped_price() {
    let price = |step: usize| 5.0 + 0.5 * noise(80, step);
    for (spike, shift, slip) in [(0.0, 0.0, 0.0), (900.0, 0.0, 0.0), (0.0, 500.0, 0.0), (0.0, 0.0, 9999.0)] {
        let truth =
            |_, step| 100.0 - 20.0 * price(step) + noise(0, step) + if step >= 30 { 200.0 + shift } else { 200.0 };
        let seen = |_, step| if step >= 300 { f64::NAN } else { truth(0, step) + if step == 10 { spike } else { 0.0 } };
        let mut table = rows(0..1, 0..300 + HORIZON, seen);
        table.push_numbers(
            "price",
            (0..300 + HORIZON).map(|step| price(step) + if step == 70 { slip } else { 0.0 }).collect(),
        );
        let reading = Reading { known: vec!["price".into()], ..Reading::default() };
        let panel = Panel::from_table(&table, None, &reading, &mut Vec::new()).unwrap();
        // Without the price, the mean miss would be about 8.
        let error = miss(&Forecaster::fit(panel, &usual(Model::Regression), &()).unwrap(), truth);
        assert!(error < 3.0, "{spike}, {shift}, {slip}: {error}");
    }
}

#[test]
fn a_heat_wave_that_the_temperature_explains_is_no_shock() {
    let load = Table::read(concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/load/load.csv").as_ref()).unwrap();
    let reading =
        Reading { known: vec!["temperature".into()], tz: Some("America/New_York".into()), ..Reading::default() };
    let until_mid_june = Panel::from_table(&load.slice(0..3263), None, &reading, &mut Vec::new()).unwrap();
    let model = Forecaster::fit(until_mid_june, &quick(Model::Auto), &()).unwrap();
    let in_the_heat = Vec::from_iter(model.findings().filter(|finding| finding.when.starts_with("2013-05-29")));
    assert_eq!(in_the_heat, []);
}
