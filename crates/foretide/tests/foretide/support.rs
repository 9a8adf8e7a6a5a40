//! Short ways to make series, and settings that train in milliseconds.

use std::f64::consts::TAU;
use std::ops::Range;

use foretide::{Forecast, Forecaster, Learner, Model, Panel, Reading, Settings, Table, Update};
use foretide_nn::{Rng, normal};
use jiff::ToSpan;
use proptest::test_runner::{Config, RngSeed};

pub(crate) const HORIZON: usize = 6;

/// A Chronos-2 with random weights.
pub(crate) const TINY_WEIGHTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../chronos/tests/fixtures/tiny");

pub(crate) fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

/// Standard normal noise that depends only on its arguments.
pub(crate) fn noise(series: usize, step: usize) -> f64 {
    normal(&mut Rng::with_seed(Rng::with_seed((series << 32 | step) as u64).u64(..))).into()
}

pub(crate) fn wave(step: usize, period: f64) -> f64 {
    (TAU * step as f64 / period).sin()
}

/// A noisy daily cycle, at another level and phase in each series.
pub(crate) fn daily(series: usize, step: usize) -> f64 {
    20.0 * (series + 1) as f64 + 5.0 * wave(step + 3 * series, 24.0) + noise(series, step)
}

pub(crate) fn hour(step: usize) -> String {
    (jiff::civil::date(2024, 1, 1).at(0, 0, 0, 0) + (step as i64).hours()).to_string()
}

/// The inverse of [`hour`] for a calendar's steps, which count from 1970.
pub(crate) fn step_of(origin: i64) -> usize {
    (origin - 24 * 19_723) as usize
}

/// A long table of hourly rows, in order of time, of the series `s0`, `s1` and so on.
pub(crate) fn rows(series: Range<usize>, steps: Range<usize>, value: impl Fn(usize, usize) -> f64) -> Table {
    let cells = Vec::from_iter(steps.flat_map(|step| series.clone().map(move |series| (series, step))));
    let mut table = Table::new();
    table.push_text("unique_id", cells.iter().map(|(series, _)| format!("s{series}")));
    table.push_text("ds", cells.iter().map(|&(_, step)| hour(step)));
    table.push_numbers("y", cells.iter().map(|&(series, step)| value(series, step)).collect());
    table
}

pub(crate) fn panel(table: &Table) -> Panel {
    Panel::from_table(table, None, &Reading::default(), &mut Vec::new()).unwrap()
}

pub(crate) fn usual(model: Model) -> Settings {
    Settings { horizon: Some(HORIZON), model, ..Settings::default() }
}

pub(crate) fn quick(model: Model) -> Settings {
    let settings = Settings { effort: 0.05, ..usual(model) };
    let network = Settings { lookback: Some(24), ..settings.clone() }.with("epochs", 2).with("steps", 100);
    let network = network.with("batch", 8).with("warmup", 0);
    match model {
        Model::DeepTime => network.with("layers", 2).with("width", 16).with("frequencies", 4),
        Model::FsNet | Model::OneNet => network.with("layers", 5).with("width", 12).with("batch", 32),
        Model::PatchTst | Model::ITransformer | Model::NsTransformer => {
            network.with("layers", 1).with("width", 16).with("hidden", 16)
        }
        Model::Chronos2 => Settings { pretrained: Some(TINY_WEIGHTS.into()), ..settings },
        _ if model.is_network() => network,
        _ => settings,
    }
}

pub(crate) fn with_pretrained() -> Settings {
    Settings { pretrained: Some(TINY_WEIGHTS.into()), ..quick(Model::Auto) }
}

/// Every model, with every learner that it can take.
pub(crate) fn every_pairing() -> impl Iterator<Item = Settings> {
    let pairs = Model::ALL.iter().flat_map(|&model| Learner::ALL.iter().map(move |&learner| (model, learner)));
    let all = pairs.map(|(model, learner)| Settings { learner, ..quick(model) }).chain([with_pretrained()]);
    all.filter(|settings| settings.check().is_ok())
}

pub(crate) fn fit(table: &Table, settings: &Settings) -> Forecaster {
    Forecaster::fit(panel(table), settings, &()).unwrap_or_else(|error| panic!("{settings:?}: {error}"))
}

pub(crate) fn update(model: &mut Forecaster, table: &Table) -> Update {
    model.update(model.read(Some(table), None, &()).unwrap(), &()).unwrap()
}

/// The values of a forecast, and then all its bounds.
pub(crate) fn numbers(forecast: &Forecast) -> Vec<f64> {
    let bounds = forecast.bands().iter().flat_map(|band| band.low.iter().chain(&band.high));
    forecast.values().iter().chain(bounds).copied().collect()
}

pub(crate) fn outlook(model: &Forecaster) -> Vec<f64> {
    numbers(&model.forecast(&[80.0]).unwrap())
}

pub(crate) fn reloaded(model: &Forecaster) -> Forecaster {
    Forecaster::from_bytes(&model.to_bytes().unwrap()).unwrap()
}

/// The mean absolute distance of a model's forecasts from `truth`.
pub(crate) fn miss(model: &Forecaster, truth: impl Fn(usize, usize) -> f64) -> f64 {
    let forecast = model.forecast(&[]).unwrap();
    let runs = forecast.origins().iter().zip(forecast.values().chunks(forecast.horizon()));
    let misses = runs.flat_map(|((key, origin), values)| {
        let (series, truth) = (key.ids()[0][1..].parse().unwrap(), &truth);
        values.iter().zip(step_of(*origin)..).map(move |(value, step)| (value - truth(series, step)).abs())
    });
    misses.sum::<f64>() / forecast.values().len() as f64
}

#[track_caller]
pub(crate) fn assert_close(ours: &[f64], theirs: &[f64], tolerance: f64, context: impl std::fmt::Debug) {
    let agree = ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(agree, "{context:?}:\n{ours:?}\n{theirs:?}");
}

#[track_caller]
pub(crate) fn assert_mentions(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    assert!(parts.iter().all(|part| text.contains(part)), "{text:?} should mention {parts:?}");
}
