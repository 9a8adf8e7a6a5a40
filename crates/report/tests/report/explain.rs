//! The explanation finds what the data was made from.

use foretide::explain::{Driver, MapKind, SeriesExplanation, Source};
use foretide::{ErrorKind, Explaining, Forecaster, Model, Reading, Settings};

use crate::support::{daily, explained, hour, hourly, noise, panel, settings, table};

/// The lag with the largest weight, and that weight.
fn strongest_lag(series: &SeriesExplanation) -> (usize, f64) {
    (1..).zip(series.lag_weights.iter().copied()).max_by(|a, b| a.1.total_cmp(&b.1)).unwrap()
}

fn driver<'a>(series: &'a SeriesExplanation, name: &str) -> &'a Driver {
    series.drivers.iter().find(|driver| driver.name == name).unwrap()
}

#[track_caller]
fn assert_sum<'a>(terms: impl Iterator<Item = &'a Vec<f64>> + Clone, total: &[f64]) {
    for (step, total) in total.iter().enumerate() {
        let sum: f64 = terms.clone().map(|term| term[step]).sum();
        assert!((sum - total).abs() < 1e-3, "at step {step}, the terms sum to {sum} and not to {total}");
    }
}

#[test]
fn every_model_has_effects_that_sum_to_its_forecast() {
    let data = hourly(&[("a", &daily(1, 200)), ("b", &daily(2, 200))]);
    for &kind in Model::ALL {
        let mut settings = Settings { effort: 0.05, ..settings(kind, 6) };
        if kind.is_network() {
            settings = Settings { lookback: Some(24), ..settings }.with("epochs", 1);
        } else if [Model::Auto, Model::Chronos2].contains(&kind) {
            settings.pretrained = Some(concat!(env!("CARGO_MANIFEST_DIR"), "/../chronos/tests/fixtures/tiny").into());
        }
        let (model, facts) = explained(panel(&data, &Reading::default()), &settings);
        for (series, forecast) in facts.series.iter().zip(model.forecast(&[]).unwrap().values().chunks(6)) {
            assert_eq!(series.forecast, forecast, "{kind}");
            assert_sum(series.drivers.iter().map(|driver| &driver.effect).chain([&series.baseline]), forecast);
            assert!(series.drivers[0].size > 0.0, "{kind}");
        }
    }
}

#[test]
fn the_naive_models_lean_wholly_on_the_one_value_that_they_repeat() {
    let data = panel(&hourly(&[("a", &daily(1, 300))]), &Reading::default());
    let naive = &explained(data.clone(), &settings(Model::Naive, 6)).1.series[0];
    assert!((naive.time_weights[0] - 1.0).abs() < 1e-3 && naive.time_weights[1..].iter().all(|&weight| weight == 0.0));
    assert_eq!(Vec::from_iter(naive.drivers.iter().map(|driver| &driver.name)), ["the last value"]);
    let seasonal = &explained(data, &settings(Model::SeasonalNaive, 30)).1.series[0];
    // Of 30 steps, 24 repeat the value one day before and 6 the value two days before.
    assert!((seasonal.lag_weights[23] - 0.8).abs() < 1e-3 && (seasonal.lag_weights[47] - 0.2).abs() < 1e-3);
}

#[test]
fn it_finds_a_period() {
    let settings = Settings { effort: 0.1, ..settings(Model::Auto, 24) };
    let (_, facts) = explained(panel(&hourly(&[("load", &daily(3, 900))]), &Reading::default()), &settings);
    assert_eq!((facts.periods[0].steps, facts.periods[0].label.as_str()), (24, "24 h"));
    assert!(facts.summary[0].contains("of 24 h"), "{:?}", facts.summary);
    assert_eq!(strongest_lag(&facts.series[0]).0 % 24, 0);
}

#[test]
fn it_finds_a_lag_and_its_weight() {
    let mut values = noise(4, 2000);
    (5..values.len()).for_each(|at| values[at] += 0.8 * values[at - 5]);
    let (_, facts) = explained(panel(&hourly(&[("echo", &values)]), &Reading::default()), &settings(Model::Ridge, 4));
    let (lag, weight) = strongest_lag(&facts.series[0]);
    assert!(lag == 5 && (weight - 0.8).abs() < 0.1, "lag {lag}, weight {weight}");
    assert!(facts.series[0].summary[1].contains("the value 5 h before each step"), "{:?}", facts.series[0].summary);
}

#[test]
fn series_that_have_weights_of_their_own_show_their_own_lags() {
    let [short, long] = [3, 7].map(|lag| {
        let mut values = noise(lag as u64, 2000);
        (lag..values.len()).for_each(|at| values[at] += 0.8 * values[at - lag]);
        values
    });
    let data = panel(&hourly(&[("short", &short), ("long", &long)]), &Reading::default());
    let (_, facts) = explained(data, &Settings { lookback: Some(16), ..settings(Model::Ridge, 2) });
    assert_eq!(Vec::from_iter(facts.series.iter().map(|series| strongest_lag(series).0)), [3, 7]);
    for series in &facts.series {
        assert_sum(series.drivers.iter().map(|driver| &driver.effect).chain([&series.baseline]), &series.forecast);
    }
}

#[test]
fn it_finds_the_effect_of_a_covariate_and_none_of_an_idle_one() {
    let (rows, horizon) = (1500, 12);
    let flags = |seed| Vec::from_iter(noise(seed, rows + horizon).iter().map(|&x| f64::from(x > 0.7)));
    let (mut promo, idle) = (flags(5), flags(6));
    (0..horizon).for_each(|step| promo[rows + step] = f64::from(step % 4 == 1));
    let mut sales: Vec<f64> = daily(7, rows).iter().zip(&promo).map(|(usual, promo)| usual + 10.0 * promo).collect();
    sales.resize(rows + horizon, f64::NAN);
    let reading = Reading { known: vec!["promo".into(), "idle".into()], ..Reading::default() };
    let data = panel(&hourly(&[("sales", &sales), ("promo", &promo), ("idle", &idle)]), &reading);
    let series = &explained(data, &Settings { effort: 0.5, ..settings(Model::Stepwise, horizon) }).1.series[0];
    for (effect, promo) in driver(series, "promo").effect.iter().zip(&promo[rows..]) {
        assert!((effect - 10.0 * promo).abs() < 1.5, "{:?}", driver(series, "promo"));
    }
    assert!(driver(series, "idle").size < 0.25, "{:?}", driver(series, "idle"));
    assert!(series.summary.last().unwrap().starts_with("Of the covariates, promo matters most"));
}

#[test]
fn future_covariates_can_be_given_later() {
    let promo = Vec::from_iter(noise(5, 400).iter().map(|&x| f64::from(x > 0.7)));
    let sales: Vec<f64> = daily(7, 400).iter().zip(&promo).map(|(usual, promo)| usual + 10.0 * promo).collect();
    let reading = Reading { known: vec!["promo".into()], ..Reading::default() };
    let settings = Settings { effort: 0.05, ..settings(Model::Stepwise, 2) };
    let (model, without) = explained(panel(&hourly(&[("sales", &sales), ("promo", &promo)]), &reading), &settings);
    assert!(without.summary.last().unwrap().starts_with("Known covariates lack values"));

    let future = table(&format!("time,promo\n{},1\n{},0\n", hour(400), hour(401)));
    let future = model.read(None, Some(&future), &()).unwrap();
    let with = model.explain(&Explaining { future: Some(future.clone()), ..Explaining::default() }, &()).unwrap();
    assert_eq!(with.series[0].forecast, model.forecast_after(future, &[]).unwrap().values());
    assert_eq!(with.summary.len(), without.summary.len() - 1);
}

#[test]
fn lamee_shows_a_leading_channel_and_parts_that_sum_to_the_forecast() {
    let (leader, bystander) = (noise(8, 2008), noise(9, 2000));
    let data = hourly(&[("follower", &leader[..2000]), ("bystander", &bystander), ("leader", &leader[8..])]);
    let settings = Settings { lookback: Some(16), ..settings(Model::Lamee, 8) }.with("mix", true).with("rate", 0.02);
    let (_, facts) = explained(panel(&data, &Reading::default()), &settings);
    let follower = &facts.series[0];
    assert_eq!(driver(follower, "leader").source, Source::Channel);
    assert!(driver(follower, "leader").size > 3.0 * driver(follower, "bystander").size, "{:?}", follower.drivers);
    for series in &facts.series {
        assert_eq!(Vec::from_iter(series.parts.iter().map(|part| part.name)), ["trend", "frequency", "temporal"]);
        assert_sum(series.parts.iter().map(|part| &part.values), &series.forecast);
    }
    let kinds = [MapKind::Temporal, MapKind::Frequency, MapKind::Channels];
    assert_eq!(kinds.map(|kind| facts.maps.iter().filter(|map| map.kind == kind).count()), [2, 2, 4]);
    assert_eq!(facts.maps[2].inputs[..4], ["level", "24 h", "12 h", "8 h"]);
    // The brightest cell off the diagonal takes the leader to the follower.
    let mixing = facts.maps.iter().find(|map| map.kind == MapKind::Channels).unwrap();
    let cells = (0..9).filter(|cell| cell % 4 != 0);
    let cell = cells.max_by(|&a, &b| mixing.values[a].total_cmp(&mixing.values[b])).unwrap();
    assert_eq!([&mixing.inputs[cell % 3], &mixing.outputs[cell / 3]], ["leader", "follower"]);
}

#[test]
fn deeptime_shows_a_fit_and_weights_that_make_its_forecast() {
    let values = daily(10, 700);
    let settings = Settings { lookback: Some(48), ..settings(Model::DeepTime, 12) };
    let settings = settings.with("width", 64).with("layers", 2).with("frequencies", 16).with("epochs", 12);
    let (model, facts) = explained(panel(&hourly(&[("load", &values)]), &Reading::default()), &settings);
    let (series, recent) = (&facts.series[0], &values[700 - 48..]);
    let curve = series.curve.as_ref().unwrap();
    assert_sum([&curve.extrapolated].into_iter(), &series.forecast);
    let squares = |other: &[f64]| recent.iter().zip(other).map(|(a, b)| (a - b).powi(2)).sum::<f64>();
    assert!(squares(&curve.fitted) < 0.5 * squares(&[50.0; 48]));

    // The weights act on departures from the series' mean.
    let (map, mean) = (&facts.maps[0], values.iter().sum::<f64>() / 700.0);
    assert_eq!((map.kind, map.inputs[47].as_str(), map.outputs[0].as_str()), (MapKind::Effective, "0", "+1 h"));
    let weighted = |row: &[f32]| mean + row.iter().zip(recent).map(|(&w, x)| f64::from(w) * (x - mean)).sum::<f64>();
    assert_sum([&Vec::from_iter(map.values.chunks(48).map(weighted))].into_iter(), &series.forecast);

    let loaded = Forecaster::from_bytes(&model.to_bytes().unwrap()).unwrap();
    let again = loaded.explain(&Explaining::default(), &()).unwrap();
    assert_eq!(again.series[0].curve.as_ref().unwrap().fitted, curve.fitted);
}

#[test]
fn a_mixture_shows_its_weights_and_scores_over_time() {
    let data = hourly(&[("load", &daily(11, 500))]);
    let settings = Settings { effort: 0.05, ..settings(Model::Auto, 6) };
    let (mut model, before) = explained(panel(&data.slice(0..400), &Reading::default()), &settings);
    assert!(before.learning.total.is_none());
    model.update(model.read(Some(&data.slice(400..500)), None, &()).unwrap(), &()).unwrap();
    let facts = model.explain(&Explaining::default(), &()).unwrap();
    assert_eq!(facts.learning.total, model.scoreboard().total());
    assert!(facts.learning.stretches.is_sorted_by(|a, b| a.time < b.time) && facts.learning.stretches.len() > 5);
    assert!((facts.series[0].members.iter().map(|member| member.weight).sum::<f32>() - 1.0).abs() < 1e-4);
    assert!(facts.summary[2].starts_with("On the rows since"));
}

#[test]
fn series_are_chosen_by_name() {
    let data = hourly(&[("flat", &[7.0; 100]), ("b", &daily(2, 100))]);
    let (model, all) = explained(panel(&data, &Reading::default()), &settings(Model::Smoothing, 3));
    assert_eq!(all.series[0].summary[1], "Nothing moves the forecast from that level.");
    let only = |name: &str| model.explain(&Explaining { series: vec![name.into()], ..Explaining::default() }, &());
    assert_eq!(only("b").unwrap().series[0].lag_weights, all.series[1].lag_weights);
    let error = only("c").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Settings);
    assert_eq!(error.to_string(), r#"there is no series "c"; choose from "flat", "b""#);
}
