//! The model files that every later version must open: one for each model, learner and kind of table.

use std::ops::Range;
use std::path::{Path, PathBuf};

use foretide::data::model_file::{self, Kind};
use foretide::data::{Duplicates, Format};
use foretide::events::{self, Method, Task};
use foretide::{Forecaster, Learner, Model, Panel, Reading, Result, Settings, Table};
use jiff::ToSpan;

use crate::support::*;

/// A sample was fitted on the first steps and updated with the second, and the tests give it the third.
const FITTED: Range<usize> = 0..120;
const UPDATED: Range<usize> = 120..170;
const LATER: Range<usize> = 170..200;

/// Makes the rows of some steps.
type Rows = fn(Range<usize>) -> Table;

enum Subject {
    Forecaster(Settings, Reading),
    Events(events::Settings),
}

pub(crate) struct Sample {
    name: String,
    /// The first format that has this sample.
    since: u32,
    subject: Subject,
    rows: Rows,
}

fn table(header: &str, steps: Range<usize>, row: impl Fn(usize) -> String) -> Table {
    let lines = Vec::from_iter([header.to_owned()].into_iter().chain(steps.map(row)));
    Table::from_bytes(lines.join("\n").as_bytes(), Format::Csv).unwrap()
}

fn hourly(steps: Range<usize>) -> Table {
    rows(0..2, steps, daily)
}

fn promoted(steps: Range<usize>) -> Table {
    table("ds,y,promo,sky,visits", steps.start..steps.end + HORIZON, |step| {
        let promo = u8::from(noise(1, step) > 0.5);
        let sky = if noise(2, step) > 0.0 { "sun" } else { "rain" };
        match step < steps.end {
            true => {
                format!("{},{},{promo},{sky},{}", hour(step), daily(0, step) + f64::from(9 * promo), daily(3, step))
            }
            false => format!("{},,{promo},{sky},", hour(step)),
        }
    })
}

/// Five days to a step, with a peak on each month's first, a shock and then a new level.
fn eventful(steps: Range<usize>) -> Table {
    table("ds,y", 5 * steps.start..5 * steps.end, |day| {
        let date = jiff::civil::date(2022, 1, 1) + (day as i64).days();
        let peak = if date.day() == 1 { 60.0 } else { 0.0 };
        let shock = if (200..215).contains(&day) { -70.0 } else { 0.0 };
        let level = if day < 400 { 100.0 } else { 150.0 };
        format!("{date},{}", level + peak + shock + 10.0 * wave(day, 7.0) + noise(0, day))
    })
}

fn orders(steps: Range<usize>) -> Table {
    table("order_id,ds,sold", steps, |step| format!("A{step},{},{}", hour(step), daily(0, step).round()))
}

fn monthly(steps: Range<usize>) -> Table {
    table("ds,y", steps, |step| format!("{}-{:02},{}", 2000 + step / 12, step % 12 + 1, daily(0, 2 * step)))
}

fn clicks(steps: Range<usize>) -> Table {
    table("time,user,item,price,clicked,choice,spent", 8 * steps.start..8 * steps.end, |event| {
        let [user, item] = [event % 3, event % 2];
        let price = noise(0, event);
        let liking = wave(event / 8, 24.0) + price + f64::from(user == item) + noise(1, event);
        let choice = ["bus", "car", "tram"][liking.abs() as usize % 3];
        format!("{},u{user},i{item},{price},{},{choice},{liking}", hour(event / 8), u8::from(liking > 0.0))
    })
}

/// So narrow that its file is small.
fn small(model: Model, learner: Learner) -> Settings {
    let settings = Settings { learner, ..quick(model) };
    let network = Settings { lookback: Some(12), ..settings.clone() };
    match model {
        Model::FsNet | Model::OneNet => network.with("layers", 1).with("width", 4),
        Model::PatchTst => network.with("width", 8).with("heads", 2).with("patch", 4).with("stride", 4),
        Model::ITransformer | Model::NsTransformer => network.with("width", 8).with("heads", 2),
        // Rounding to bytes differs between processors.
        Model::Chronos2 => settings.with("precision", "f32"),
        _ if model.is_network() => network,
        _ => settings,
    }
}

fn forecasters() -> Vec<Sample> {
    let sample = |name: &str, settings: Settings, reading: Reading, rows: Rows| Sample {
        name: name.to_owned(),
        since: 2,
        subject: Subject::Forecaster(settings, reading),
        rows,
    };
    let plain = |name: &str, settings: Settings| sample(name, settings, Reading::default(), hourly);
    let auto = Settings { lookback: Some(12), ..quick(Model::Auto) };
    let lamee = small(Model::Lamee, Learner::Dsof).with("mix", true).with("frequencies", 6);
    let stepwise = Settings { lookback: Some(6), ..small(Model::Stepwise, Learner::Frozen) };
    let first = [("auto", auto.clone()), ("lamee", lamee), ("stepwise", stepwise)];
    let mut all = Vec::from(first.map(|(name, settings)| Sample { since: 1, ..plain(name, settings) }));
    for &model in Model::ALL.iter().filter(|model| ![Model::Auto, Model::Lamee, Model::Stepwise].contains(model)) {
        all.push(plain(model.name(), small(model, Learner::Frozen)));
    }
    let learners = Learner::ALL.iter().map(|&learner| (learner, small(Model::DLinear, learner)));
    all.extend(learners.map(|(learner, settings)| plain(&format!("learner-{learner}"), settings)));

    let names = |names: &[&str]| Vec::from_iter(names.iter().map(ToString::to_string));
    let (known, past) = (names(&["promo", "sky"]), names(&["visits"]));
    let covariates = Reading { target: names(&["y"]), known, past, ..Reading::default() };
    let summed = Reading { freq: Some("3h".into()), duplicates: Some(Duplicates::Sum), ..Reading::default() };
    let zoned = Reading { tz: Some("Europe/Berlin".into()), ..Reading::default() };
    let brief = Settings { learner: Learner::Frozen, ..auto.clone() };
    let formula = usual(Model::Smoothing);
    all.extend([
        plain(
            "pretrained",
            Settings { pretrained: Some(TINY_WEIGHTS.into()), ..auto.clone() }.with("precision", "f32"),
        ),
        plain("totals", Settings { totals: names(&["all"]), ..formula.clone() }),
        sample("covariates", auto, covariates, promoted),
        sample("holidays", Settings { holidays: names(&["US"]), ..formula.clone() }, Reading::default(), eventful),
        sample("intermittent", brief, Reading::default(), |steps| {
            rows(0..2, steps, |series, step| (2.0 * noise(series, step)).floor().max(0.0))
        }),
        sample("masked", formula.clone(), Reading::default(), |steps| {
            rows(0..1, steps, |_, step| if step == 168 { 99_999.0 } else { daily(0, step) })
        }),
        sample("summed", formula.clone(), summed, orders),
        sample("zoned", formula.clone(), zoned, hourly),
        sample("monthly", formula.clone(), Reading::default(), monthly),
        sample("undated", formula, Reading::default(), |steps| table("y", steps, |step| daily(0, step).to_string())),
    ]);
    all
}

fn event_learners() -> Vec<Sample> {
    let of = |label: &str, method| {
        let features = ["user", "item", "price"].map(String::from).into();
        events::Settings { method, features, bits: 8, ..events::Settings::new(label) }
    };
    let methods = [Method::Auto, Method::Fourier, Method::Plain, Method::TimeFeature, Method::Pluralistic];
    let by_method = methods.map(|method| (method.to_string(), of("clicked", method)));
    let linear = |label, task| events::Settings { task: Some(task), linear: true, ..of(label, Method::Fourier) };
    let others = [
        ("classes", linear("choice", Task::Classes)),
        ("real", events::Settings { update_every: "1d".parse().ok(), ..linear("spent", Task::Real) }),
        ("deep", events::Settings { layers: 2, ..of("clicked", Method::Fourier) }),
    ];
    let all = by_method.into_iter().chain(others.map(|(name, settings)| (name.to_owned(), settings)));
    let sample = |(name, settings)| Sample {
        name: format!("events-{name}"),
        since: 2,
        subject: Subject::Events(settings),
        rows: clicks,
    };
    all.map(sample).collect()
}

pub(crate) fn samples() -> Vec<Sample> {
    // A file finds the pretrained weights by their hash, among those that have been opened.
    std::mem::forget(fit(&hourly(0..30), &small(Model::Chronos2, Learner::Frozen)));
    forecasters().into_iter().chain(event_learners()).collect()
}

impl Sample {
    fn path(&self, version: u32) -> PathBuf {
        Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/v{version}-{}.foretide", self.name))
    }

    /// Its file in each format, with that format's version.
    pub(crate) fn files(&self) -> impl Iterator<Item = (u32, PathBuf)> {
        (self.since..=model_file::VERSION).map(|version| (version, self.path(version)))
    }

    pub(crate) fn kind(&self) -> Kind {
        if matches!(self.subject, Subject::Events(_)) { Kind::Events } else { Kind::Forecaster }
    }

    fn make(&self) -> Result<Vec<u8>> {
        let [fitted, updated] = [FITTED, UPDATED].map(self.rows);
        match &self.subject {
            Subject::Forecaster(settings, reading) => {
                let panel = Panel::from_table(&fitted, None, reading, &mut Vec::new())?;
                let mut model = Forecaster::fit(panel, settings, &())?;
                update(&mut model, &updated);
                model.to_bytes()
            }
            Subject::Events(settings) => {
                let mut learner = events::Learner::new(settings.clone())?;
                learner.learn(&fitted)?;
                learner.learn(&updated)?;
                learner.to_bytes()
            }
        }
    }

    /// What a file of this sample predicts, and what it predicts once it has learned more.
    pub(crate) fn answers(&self, file: &[u8]) -> Result<[Vec<f64>; 2]> {
        let later = (self.rows)(LATER);
        if self.kind() == Kind::Events {
            let mut learner = events::Learner::from_bytes(file)?;
            let first = later.slice(0..12);
            let before = learner.predict(&first)?.values().to_vec();
            learner.learn(&later)?;
            let _ = (learner.scores(), learner.shapes());
            return Ok([before, learner.predict(&first)?.values().to_vec()]);
        }
        let mut model = Forecaster::from_bytes(file)?;
        let before = model.forecast(&[80.0])?;
        before.table()?;
        model.update(model.read(Some(&later), None, &())?, &())?;
        Ok([numbers(&before), numbers(&model.forecast(&[80.0])?)])
    }
}

#[test]
#[ignore = "writes the samples of the present format that are missing"]
fn write_samples() {
    for sample in samples().iter().filter(|sample| !sample.path(model_file::VERSION).exists()) {
        let path = sample.path(model_file::VERSION);
        let file = sample.make().unwrap_or_else(|error| panic!("{path:?}: {error}"));
        let [answers, _] = sample.answers(&file).unwrap();
        std::fs::write(path.with_extension("json"), serde_json::to_string(&answers).unwrap()).unwrap();
        std::fs::write(path, file).unwrap();
    }
}

#[test]
fn the_samples_of_every_version_answer_as_they_did_and_go_on_learning() {
    let largest = |values: &[f64]| values.iter().fold(0.0, |most, value| value.abs().max(most));
    for sample in samples() {
        for (_, path) in sample.files() {
            let expected: Vec<f64> =
                serde_json::from_slice(&std::fs::read(path.with_extension("json")).unwrap()).unwrap();
            let [before, after] = sample.answers(&std::fs::read(&path).unwrap()).unwrap();
            assert_close(&before, &expected, 1e-4 * largest(&expected), &path);
            let is_alike = (0.5..2.0).contains(&(largest(&after) / largest(&before)));
            assert!(after != before && is_alike, "{path:?}: {before:?}, and then {after:?}");
        }
    }
}
