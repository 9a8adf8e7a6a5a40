//! Model files: those of every format version open, and damaged ones are refused.

use std::collections::BTreeSet;
use std::panic::AssertUnwindSafe;
use std::path::{Path, PathBuf};

use foretide::data::model_file::{self, Kind, Saved};
use foretide::{ErrorKind, Forecaster, Learner, Model, Settings};
use foretide_nn::Rng;
use rmpv::Value;

use crate::support::*;

fn sample(version: u32, name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/v{version}-{name}.foretide"))
}

fn samples() -> [(&'static str, Settings); 3] {
    let lamee = Settings { learner: Learner::Dsof, ..quick(Model::Lamee) }.with("mix", true).with("frequencies", 6);
    [
        ("auto", Settings { lookback: Some(12), ..quick(Model::Auto) }),
        ("lamee", Settings { lookback: Some(12), ..lamee }),
        ("stepwise", Settings { learner: Learner::Frozen, lookback: Some(6), ..quick(Model::Stepwise) }),
    ]
}

/// Run it once for each new format version, and never for one that has been released.
#[test]
#[ignore = "writes the sample files"]
fn write_samples() {
    for (name, settings) in samples() {
        let (mut model, path) = (fit(&rows(0..2, 0..120, daily), &settings), sample(model_file::VERSION, name));
        update(&mut model, &rows(0..2, 120..170, daily));
        model.save(&path).unwrap();
        std::fs::write(path.with_extension("json"), serde_json::to_string(&outlook(&model)).unwrap()).unwrap();
        assert_eq!(outlook(&Forecaster::load(path).unwrap()), outlook(&model));
    }
}

#[test]
fn the_samples_of_every_version_forecast_as_they_did_and_go_on_learning() {
    for path in (1..=model_file::VERSION).flat_map(|version| samples().map(|(name, _)| sample(version, name))) {
        let mut model = Forecaster::load(&path).unwrap();
        let expected: Vec<f64> = serde_json::from_slice(&std::fs::read(path.with_extension("json")).unwrap()).unwrap();
        assert_close(&outlook(&model), &expected, 1e-3, &path);
        assert_eq!(update(&mut model, &rows(0..2, 170..200, daily)).added, 60);
        assert!(miss(&model, daily) < 5.0);
    }
}

#[test]
fn a_cut_or_altered_file_is_refused() {
    let bytes = fit(&rows(0..1, 0..100, daily), &usual(Model::Ridge)).to_bytes().unwrap();
    for at in [0, 9, 15, bytes.len() / 2, bytes.len() - 1] {
        let mut altered = bytes.clone();
        altered[at] ^= 1;
        for damaged in [&altered, &bytes[..at]] {
            assert_eq!(Forecaster::from_bytes(damaged).unwrap_err().kind(), ErrorKind::ModelFile);
        }
    }
}

/// The path of each whole number and each list within `value`, leaving out the later items of long lists.
fn sizes(value: &Value, path: Vec<(usize, String)>, found: &mut Vec<Vec<(usize, String)>>) {
    let mut descend = |index: usize, name: String, inner| sizes(inner, [&path[..], &[(index, name)]].concat(), found);
    match value {
        Value::Map(fields) => {
            fields.iter().enumerate().for_each(|(n, field)| descend(n, field.0.to_string(), &field.1))
        }
        Value::Array(items) => items.iter().take(12).enumerate().for_each(|(n, item)| descend(n, n.to_string(), item)),
        _ => {}
    }
    if !path.is_empty() && (value.is_array() || value.is_i64() || value.is_ext()) {
        found.push(path);
    }
}

fn spoil(value: &mut Value, path: &[(usize, String)], rng: &mut Rng) {
    match (value, path) {
        (Value::Map(fields), [(index, _), rest @ ..]) => spoil(&mut fields[*index].1, rest, rng),
        (Value::Array(items), [(index, _), rest @ ..]) => spoil(&mut items[*index], rest, rng),
        (Value::Array(items), []) => items.truncate(if rng.bool() { 0 } else { items.len() / 2 }),
        (Value::Ext(_, bytes), []) => bytes.truncate(if rng.bool() { 0 } else { bytes.len() / 16 * 8 }),
        (number, _) => *number = rng.choice([0, 1, -1, 7, 1000, 1 << 40, i64::MAX, i64::MIN]).unwrap().into(),
    }
}

fn file_of(sections: &Value) -> Vec<u8> {
    let encode = |section| {
        let mut bytes = Vec::new();
        rmpv::encode::write_value(&mut bytes, section).unwrap();
        bytes
    };
    let mut file = Vec::new();
    model_file::write(Kind::Forecaster, &mut sections.as_array().unwrap().iter().map(encode), &mut file).unwrap();
    file
}

/// `FORETIDE_FUZZ` sets the number of cases, for longer runs.
#[test]
fn a_file_with_a_good_checksum_but_wrong_sizes_is_refused_or_works() {
    let cases = std::env::var("FORETIDE_FUZZ").map_or(100, |cases| cases.parse().unwrap());
    let (mut rng, later, mut panics) = (Rng::with_seed(0), rows(0..2, 170..180, daily), BTreeSet::new());
    let is_refused = |body: &Value| {
        let Ok(mut model) = Forecaster::from_bytes(&file_of(body)) else { return true };
        let _ = model.forecast(&[80.0]).and_then(|forecast| forecast.table());
        let _ = model.read(Some(&later), None, &()).and_then(|panel| model.update(panel, &()));
        false
    };
    for (name, _) in samples() {
        let model = Forecaster::load(sample(model_file::VERSION, name)).unwrap();
        let whole = Value::from_iter(model.sections().map(|bytes| rmpv::decode::read_value(&mut &bytes[..]).unwrap()));
        let (mut paths, mut refused) = (Vec::new(), 0);
        sizes(&whole, Vec::new(), &mut paths);
        for _ in 0..cases {
            let (mut body, path) = (whole.clone(), &paths[rng.usize(..paths.len())]);
            spoil(&mut body, path, &mut rng);
            let place = Vec::from_iter(path.iter().map(|step| step.1.trim_matches('"'))).join(".");
            println!("{name}: {place}");
            match std::panic::catch_unwind(AssertUnwindSafe(|| is_refused(&body))) {
                Ok(is_refused) => refused += usize::from(is_refused),
                Err(_) => _ = panics.insert(place),
            }
        }
        assert!(refused > 0 && refused < cases, "{refused} of {cases}");
    }
    assert!(panics.is_empty(), "{panics:#?}");
}
