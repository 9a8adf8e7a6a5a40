//! Known covariates as they are planned, and not as they turn out.

use std::ops::Range;

use foretide::{Folds, Forecaster, Model, Panel, Reading, Request, Settings, Table, backtest};

use crate::support::*;

fn promotion(plan: usize, step: usize) -> f64 {
    f64::from(noise(9 + plan, step) > 0.5)
}

fn sales(series: usize, step: usize) -> f64 {
    50.0 + 30.0 * promotion(0, step) + noise(series, step)
}

fn with_promotions(steps: Range<usize>, value: impl Fn(usize, usize) -> f64, promo: impl Fn(usize) -> f64) -> Table {
    let mut table = rows(0..1, steps.clone(), value);
    table.push_numbers("promo", steps.map(promo).collect());
    table
}

fn planned(steps: Range<usize>, promo: impl Fn(usize) -> f64) -> Table {
    with_promotions(steps, |_, _| f64::NAN, promo)
}

fn read(table: &Table, future: Option<&Table>) -> Panel {
    Panel::from_table(table, future, &Reading { known: vec!["promo".into()], ..Reading::default() }, &mut Vec::new())
        .unwrap()
}

fn held(steps: Range<usize>) -> Table {
    with_promotions(steps, sales, |step| promotion(0, step))
}

#[test]
fn the_scoreboard_scores_the_forecasts_that_the_plan_gave() {
    let error_with = |plan: usize| {
        let mut model = Forecaster::fit(read(&held(0..300), None), &usual(Model::Regression), &()).unwrap();
        for first in (300..420).step_by(HORIZON) {
            let future = planned(first..first + HORIZON, |step| promotion(plan, step));
            model.update(model.read(None, Some(&future), &()).unwrap(), &()).unwrap();
            update(&mut model, &held(first..first + 2));
            model = reloaded(&model);
            update(&mut model, &held(first + 2..first + HORIZON));
        }
        model.scoreboard().total().unwrap().learning
    };
    assert!(error_with(0) < 0.15 && error_with(1) > 0.5, "{} and {}", error_with(0), error_with(1));
}

#[test]
fn a_blank_cell_in_the_horizon_is_filled_with_a_note() {
    let future = planned(300..306, |step| if step == 302 { f64::NAN } else { 1.0 });
    let model = Forecaster::fit(read(&held(0..300), Some(&future)), &usual(Model::Regression), &()).unwrap();
    let forecast = model.forecast(&[]).unwrap();
    assert_close(forecast.values(), &[80.0; HORIZON], 3.0, "all on promotion");
    assert_mentions(&forecast.notes()[0], &["1 blank cell", "promo", "s0", &hour(302)]);
}

#[test]
fn with_a_future_table_blank_last_values_are_gaps() {
    let past = with_promotions(
        0..300,
        |s, step| if step < 297 { sales(s, step) } else { f64::NAN },
        |step| promotion(0, step),
    );
    let panel = read(&past, Some(&planned(300..306, |_| 0.0)));
    let forecast = Forecaster::fit(panel, &usual(Model::Regression), &()).unwrap().forecast(&[]).unwrap();
    assert_eq!(step_of(forecast.origins()[0].1), 300);
}

#[test]
fn an_absent_future_is_refused_before_training_and_an_ended_series_stops_nobody() {
    let error = Forecaster::fit_each(read(&held(0..300), None), &usual(Model::Auto), &[], &()).unwrap_err();
    assert_mentions(error, &["promo", &hour(300)]);
    let mut panel = read(&held(0..300), Some(&planned(300..306, |_| 0.0)));
    let mut ended = rows(1..2, 0..100, sales);
    ended.push_numbers("promo", (0..100).map(|step| promotion(0, step)).collect());
    panel.series.extend(read(&ended, None).series);
    let models = Forecaster::fit_each(panel, &usual(Model::Auto), &[Model::Regression, Model::Naive], &()).unwrap();
    let [first, second] = [0, 1].map(|index| models[index].forecast_with(&Request::default()).unwrap());
    assert_eq!(first.table_beside(&[second]).unwrap().columns().len(), 4);
}

#[test]
fn no_later_value_or_covariate_changes_an_earlier_quantile_or_total() {
    let (windows, kept, border) = (4, 2, 200 + HORIZON);
    let folds = Folds { windows, quantiles: vec![0.9], cumulative: true, ..Folds::default() };
    for &model in Model::ALL {
        let earlier = |factor: f64| {
            let value = |series, step| sales(series, step) * if step >= border { factor } else { 1.0 };
            // The last forecast that is compared may read the plan for its own horizon.
            let promo = |step| promotion(0, step) * if step >= border + HORIZON { factor } else { 1.0 };
            let panel = read(&with_promotions(0..200 + windows * HORIZON, value, promo), None);
            let settings = Settings { effort: 0.05, ..quick(model) };
            backtest(&panel, &settings, &folds, &()).unwrap().forecasts()[0].quantiles()[0].values[..kept * HORIZON]
                .to_vec()
        };
        assert_eq!(earlier(1.0), earlier(-7.0), "{model}");
    }
}
