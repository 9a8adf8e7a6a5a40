//! Streams as they really come: repeated, late, gappy, uneven and wild.

use foretide::{ErrorKind, Explaining, Forecaster, Learner, Model, Settings, Table, Update};

use crate::support::*;

fn fitted() -> Forecaster {
    fit(&rows(0..2, 0..400, daily), &Settings { effort: 0.2, ..usual(Model::Auto) })
}

#[test]
fn a_repeated_row_changes_nothing() {
    let mut model = fitted();
    update(&mut model, &rows(0..2, 400..430, daily));
    let before = model.to_bytes().unwrap();
    assert_eq!(update(&mut model, &rows(0..2, 390..430, daily)), Update { repeated: 80, ..Update::default() });
    assert!(model.to_bytes().unwrap() == before);
}

#[test]
fn a_late_or_corrected_row_mends_the_history() {
    let mut model = fit(&rows(0..1, 0..2000, daily), &usual(Model::SeasonalNaive));
    update(&mut model, &rows(0..1, 2001..2024, daily));
    assert_eq!(update(&mut model, &rows(0..1, 2000..2002, |_, _| 17.5)), Update { mended: 2, ..Update::default() });
    assert_close(&model.forecast(&[]).unwrap().values()[..3], &[17.5, 17.5, daily(0, 2002)], 1e-4, "mended");
    assert_eq!(update(&mut model, &rows(0..1, 5..6, |_, _| 1.0)), Update { too_old: 1, ..Update::default() });
}

#[test]
fn a_new_series_joins_at_once_on_its_own_scale() {
    let (mut model, large) = (fitted(), |series, step| 100.0 * daily(series, step));
    assert_eq!(update(&mut model, &rows(2..3, 400..401, large)).new_series, 1);
    assert_close(&model.forecast_series(&[2], &[]).unwrap().values()[..1], &[large(2, 400)], 1e-2, "first row");
    update(&mut model, &rows(2..3, 401..520, large));
    let truth = Vec::from_iter((520..520 + HORIZON).map(|step| 6000.0 + 500.0 * wave(step + 6, 24.0)));
    assert_close(model.forecast_series(&[2], &[]).unwrap().values(), &truth, 250.0, "five days on");
}

#[test]
fn series_may_arrive_at_different_speeds() {
    let mut model = fitted();
    update(&mut model, &rows(0..1, 400..600, daily));
    update(&mut model, &rows(1..2, 400..410, daily));
    assert_eq!(
        Vec::from_iter(model.forecast(&[]).unwrap().origins().iter().map(|origin| step_of(origin.1))),
        [600, 410]
    );
    assert!(miss(&model, daily) < 1.5);
}

#[test]
fn one_wild_value_does_not_ruin_later_forecasts() {
    let (mut model, spiked) = (fitted(), |series, step| if step == 420 { 1e12 } else { daily(series, step) });
    assert_eq!(update(&mut model, &rows(0..2, 400..422, spiked)).wild, 2);
    assert!(miss(&model, daily) < 1.5);
    update(&mut model, &rows(0..2, 422..480, daily));
    let forecast = model.forecast(&[80.0]).unwrap();
    assert!(miss(&model, daily) < 1.5 && forecast.bands()[0].high[0] - forecast.bands()[0].low[0] < 6.0);
}

#[test]
fn a_peak_that_comes_every_season_is_believed() {
    let nightly = |series, step: usize| if step % 24 == 23 { 5000.0 } else { daily(series, step) };
    let model = fit(&rows(0..1, 0..479, nightly), &usual(Model::SeasonalNaive));
    assert_close(&model.forecast(&[]).unwrap().values()[..1], &[5000.0], 0.1, "in the fit");
    let mut model = fit(&rows(0..1, 0..480, daily), &usual(Model::SeasonalNaive));
    assert_eq!(update(&mut model, &rows(0..1, 480..599, nightly)).wild, 0);
    assert_close(&model.forecast(&[]).unwrap().values()[..1], &[5000.0], 0.1, "in the stream");
}

#[test]
fn a_lone_row_with_a_mistyped_year_is_refused_but_a_resumed_series_is_not() {
    let (mut model, later) = (fit(&rows(0..1, 0..400, daily), &usual(Model::Naive)), 400 + 366 * 24);
    let panel = model.read(Some(&rows(0..1, later..later + 1, daily)), None, &()).unwrap();
    assert_mentions(model.update(panel, &()).unwrap_err(), &["s0", "2025-01-17", "a year"]);
    assert_eq!(update(&mut model, &rows(0..1, later..later + 3, daily)).added, 3);
}

#[test]
fn a_lasting_new_level_is_followed() {
    let (mut model, raised) = (fitted(), |series, step| 1000.0 + daily(series, step));
    update(&mut model, &rows(0..2, 400..700, raised));
    assert!(miss(&model, raised) < 10.0, "{}", miss(&model, raised));
}

#[test]
fn a_constant_series_that_starts_to_move_is_learned() {
    let mut model = fit(&rows(0..1, 0..400, |_, _| 20.0), &quick(Model::Auto));
    update(&mut model, &rows(0..1, 400..800, daily));
    assert!(miss(&model, daily) < 2.0, "{}", miss(&model, daily));
}

#[test]
fn a_batch_with_a_bad_row_is_refused_whole() {
    let mut model = fitted();
    let before = model.to_bytes().unwrap();
    let batch = |last: &str| {
        let text = format!("unique_id,ds,y\ns0,{},21\n{last}\n", hour(400));
        Table::from_bytes(text.as_bytes(), foretide::data::Format::Csv).unwrap()
    };
    for last in [format!("s1,{},twenty", hour(400)), "s1,2024-01-17 16:20,3".into(), "s1,2124-01-01 00:00,3".into()] {
        let refusal = model.read(Some(&batch(&last)), None, &()).and_then(|panel| model.update(panel, &()));
        assert!(matches!(refusal.unwrap_err().kind(), ErrorKind::Data | ErrorKind::Limit), "{last}");
        assert!(model.to_bytes().unwrap() == before);
    }
}

#[test]
fn a_row_from_a_fast_clock_is_refused_but_an_outage_is_not() {
    let now = (jiff::Timestamp::now().as_second() / 3600) as usize - 24 * 19_723;
    let mut model = fit(&rows(0..1, now - 900..now - 600, daily), &usual(Model::SeasonalNaive));
    assert_eq!(update(&mut model, &rows(0..1, now..now + 1, daily)).added, 1);
    let stray = |series, step| if step == now + 1 || step == now + 480 { daily(series, step) } else { f64::NAN };
    for steps in [now + 480..now + 481, now + 1..now + 481] {
        let panel = model.read(Some(&rows(0..1, steps, stray)), None, &()).unwrap();
        assert_mentions(model.update(panel, &()).unwrap_err(), &["s0", "has not yet come"]);
    }
}

#[test]
fn harmful_steps_are_rolled_back_and_reported() {
    let sane = Settings { learner: Learner::Dsof, effort: 1.0, ..quick(Model::DLinear) }.with("epochs", 8);
    for rate in [3.0, 1e25] {
        let mut model = fit(&rows(0..2, 0..400, daily), &sane.clone().with("slow_rate", rate).with("fast_rate", rate));
        assert!(update(&mut model, &rows(0..2, 400..405, daily)).rollbacks > 0);
        assert!(miss(&model, daily) < 3.0, "{rate}: {}", miss(&model, daily));
    }
}

#[test]
fn the_scoreboard_shows_that_learning_follows_a_new_cycle() {
    let shifted = |series, step| 20.0 + 5.0 * wave(step, 17.0) + 0.3 * noise(series, step);
    let pairings = [(Model::Auto, Learner::Auto, 0.6), (Model::Ridge, Learner::Auto, 0.6)].into_iter();
    let rivals = [Learner::Dsof, Learner::Dgrad, Learner::Tfcl, Learner::Derpp];
    for (model, learner, bar) in pairings.chain(rivals.map(|learner| (Model::DLinear, learner, 0.9))) {
        let mut model = fit(&rows(0..2, 0..600, daily), &Settings { learner, effort: 0.3, ..usual(model) });
        // A refit would begin a new scoreboard.
        model.follow(model.read(Some(&rows(0..2, 600..1400, shifted)), None, &()).unwrap(), &()).unwrap();
        let total = model.scoreboard().total().unwrap();
        assert!(total.learning < bar * total.frozen.min(total.seasonal_naive), "{learner}: {total}");
    }
}

#[test]
fn a_frozen_model_scores_the_same_as_its_frozen_self() {
    let mut model = fit(&rows(0..2, 0..300, daily), &Settings { learner: Learner::Frozen, ..quick(Model::Auto) });
    let weights = Vec::from_iter(model.weights().iter().map(|member| member.1));
    update(&mut model, &rows(0..2, 300..400, daily));
    let total = model.scoreboard().total().unwrap();
    assert_eq!((total.learning, total.weights), (total.frozen, weights));
}

#[test]
fn coverage_recovers_after_the_noise_grows() {
    let noisier = |series, step| daily(series, step) + 3.0 * noise(series + 100, step);
    let (mut model, mut covered) = (fitted(), Vec::new());
    for origin in (400..1900).step_by(HORIZON) {
        let band = model.forecast(&[80.0]).unwrap().bands()[0].clone();
        let inside =
            |row: usize| (band.low[row]..=band.high[row]).contains(&noisier(row / HORIZON, origin + row % HORIZON));
        covered.push((0..2 * HORIZON).filter(|&row| inside(row)).count() as f64 / (2 * HORIZON) as f64);
        update(&mut model, &rows(0..2, origin..origin + HORIZON, noisier));
    }
    let [early, late] = [&covered[..5], &covered[100..]].map(|part| part.iter().sum::<f64>() / part.len() as f64);
    assert!(early < 0.65 && (late - 0.8).abs() < 0.05, "{early} then {late}");
}

#[test]
fn the_model_stops_growing() {
    let mut model = fit(&rows(0..1, 0..400, daily), &quick(Model::Auto));
    let sizes = [400..3000, 3000..9000].map(|steps| {
        update(&mut model, &rows(0..1, steps, daily));
        model.to_bytes().unwrap().len() as f64
    });
    assert!(sizes[1] < 1.05 * sizes[0], "{sizes:?}");
}

#[test]
fn forecasting_after_other_rows_learns_nothing() {
    let model = fit(&rows(0..2, 0..300, daily), &usual(Model::SeasonalNaive));
    let after = |table: Table| model.forecast_after(model.read(Some(&table), None, &()).unwrap(), &[]).unwrap();
    for (series, steps) in [(1, 300..310), (1, 301..304), (1, 100..200), (7, 5000..5100)] {
        let expected = Vec::from_iter((steps.end - 24..).take(HORIZON).map(|step| daily(series, step)));
        assert_close(after(rows(series..series + 1, steps, daily)).values(), &expected, 1e-3, series);
    }
    let holed = |series, step| if (276..299).contains(&step) { f64::NAN } else { daily(series, step) };
    let stored = model.forecast_series(&[1], &[]).unwrap();
    assert_close(after(rows(1..2, 275..300, holed)).values(), stored.values(), 1e-3, "empty values");
    assert_eq!(step_of(model.forecast(&[]).unwrap().origins()[1].1), 300);
}

#[test]
fn a_series_that_leads_another_comes_to_correct_its_forecasts() {
    // Its own past says nothing of the second series' noise, which has a mean size of 0.8.
    let led = |series, step: usize| {
        daily(0, step) + if series == 1 { 30.0 + noise(0, step.max(1) - 1) - noise(0, step) } else { 0.0 }
    };
    let mut model = fit(&rows(0..2, 0..400, led), &Settings { horizon: Some(1), ..quick(Model::Auto) });
    update(&mut model, &rows(0..2, 400..2400, led));
    let misses = (2400..2500).map(|step| {
        let forecast = model.forecast_series(&[1], &[]).unwrap().values()[0];
        update(&mut model, &rows(0..2, step..step + 1, led));
        (forecast - led(1, step)).abs()
    });
    let miss = misses.sum::<f64>() / 100.0;
    assert!(miss < 0.45, "{miss}");
    let explained = model.explain(&Explaining { series: vec!["s1".into()], ..Explaining::default() }, &()).unwrap();
    assert!(explained.series[0].drivers.iter().any(|driver| driver.name == "s0" && driver.size > 0.0));
}

#[test]
fn the_large_teachers_take_their_own_settings() {
    let learned = |model: Model, key: &str, value: serde_json::Value| {
        let mut model =
            fit(&rows(0..2, 0..200, daily), &Settings { learner: Learner::Dsof, ..quick(model) }.with(key, value));
        update(&mut model, &rows(0..2, 200..260, daily));
        outlook(&model)
    };
    let usual = learned(Model::OneNet, "combine", true.into());
    assert_ne!(learned(Model::OneNet, "combine", false.into()), usual);
    assert_ne!(learned(Model::OneNet, "adapt", false.into()), usual);
    assert_eq!(learned(Model::OneNet, "slow_rate", "auto".into()), usual);
}
