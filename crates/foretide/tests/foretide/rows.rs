//! Each row is stored where it belongs, or refused.

use foretide::data::Format;
use foretide::{ErrorKind, Forecaster, Model, Settings, Table};

use crate::support::*;

fn csv(header: &str, steps: std::ops::Range<usize>, cells: impl Fn(usize) -> String) -> Table {
    let lines = String::from_iter(steps.map(|step| format!("{},{}\n", hour(step), cells(step))));
    Table::from_bytes(format!("ds,{header}\n{lines}").as_bytes(), Format::Csv).unwrap()
}

fn origins(model: &Forecaster) -> Vec<(String, usize)> {
    model.forecast(&[]).unwrap().origins().iter().map(|(key, origin)| (key.to_string(), step_of(*origin))).collect()
}

#[test]
fn empty_values_ahead_do_not_move_a_series() {
    let sheet = |known| csv("y", 0..300, move |step| if step < known { daily(0, step).to_string() } else { "".into() });
    let mut model = fit(&sheet(100), &usual(Model::Naive));
    assert_eq!(update(&mut model, &sheet(110)).added, 10);
    assert_eq!(origins(&model), [("y".into(), 110)]);
}

#[test]
fn the_first_row_of_a_new_series_is_checked() {
    let mut model = fit(&rows(0..1, 0..100, daily), &usual(Model::Naive));
    let panel = model.read(Some(&rows(1..2, 160_000..160_001, daily)), None, &()).unwrap();
    let about = model.update(panel, &()).unwrap_err().note().about.clone();
    assert_eq!((about.series.as_deref(), about.time), (Some("s1"), Some(hour(160_000))));
}

#[test]
fn a_second_shop_is_refused_by_a_model_of_one() {
    let model = fit(&csv("shop,y", 0..100, |step| format!("north,{step}")), &usual(Model::Naive));
    let error = model.read(Some(&csv("shop,y", 100..101, |_| "south,5".into())), None, &()).unwrap_err();
    assert_mentions(&error, &["\"south\"", "\"north\""]);
    assert_eq!((error.note().about.row, Vec::from_iter(error.note().settings())), (Some(2), vec!["id"]));
}

#[test]
fn a_column_that_was_blank_becomes_a_series() {
    let mut model = fit(&csv("x,z", 0..100, |step| format!("{step},")), &usual(Model::Naive));
    assert_eq!(update(&mut model, &csv("x,z", 100..102, |step| format!("{step},7"))).new_series, 1);
    assert_eq!(origins(&reloaded(&model)), [("x".into(), 102), ("z".into(), 102)]);
}

#[test]
fn a_silent_series_retires_with_its_rows_and_its_next_row_brings_it_back() {
    let mut model = fit(&rows(0..2, 0..100, daily), &usual(Model::Naive));
    update(&mut model, &rows(0..1, 100..100 + 14 * 24, daily));
    assert!(model.retired().is_empty());
    update(&mut model, &rows(0..1, 436..440, daily));
    let mut model = reloaded(&model);
    assert_eq!(origins(&model), [("s0".into(), 440)]);
    assert_eq!(model.series().nth(1).unwrap().values.len(), 100);
    update(&mut model, &rows(1..2, 439..440, daily));
    assert_eq!(origins(&model), [("s0".into(), 440), ("s1".into(), 440)]);
}

#[test]
fn a_forecast_too_large_to_hold_is_refused_before_the_fit() {
    let settings = Settings { horizon: Some(100_000), ..Settings::default() };
    assert_eq!(
        Forecaster::fit(panel(&rows(0..3000, 0..3, daily)), &settings, &()).unwrap_err().kind(),
        ErrorKind::Limit
    );
}
