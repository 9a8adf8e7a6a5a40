//! Model files: those of every format version open, and damaged ones are refused.

use std::path::{Path, PathBuf};

use foretide::data::model_file::{self, Kind};
use foretide::{ErrorKind, Forecaster, Learner, Model, Settings};
use foretide_nn::Rng;

use crate::support::*;

fn sample(version: u32, name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/v{version}-{name}.foretide"))
}

fn samples() -> [(&'static str, Settings); 2] {
    let lamee = Settings { learner: Learner::Dsof, ..quick(Model::Lamee) }.with("mix", true).with("frequencies", 6);
    [("auto", Settings { lookback: Some(12), ..quick(Model::Auto) }), ("lamee", lamee)]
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

/// Each whole number and each list within `value`, but only the first items of a list.
fn sizes(value: &mut rmpv::Value, visit: &mut impl FnMut(&mut rmpv::Value)) {
    match value {
        rmpv::Value::Map(fields) => fields.iter_mut().for_each(|(_, field)| sizes(field, visit)),
        rmpv::Value::Array(items) => items.iter_mut().take(12).for_each(|item| sizes(item, visit)),
        _ => {}
    }
    if value.is_array() || value.is_i64() || value.is_bin() {
        visit(value);
    }
}

/// `FORETIDE_FUZZ` sets the number of cases, for longer runs.
#[test]
fn a_file_with_a_good_checksum_but_wrong_sizes_is_refused_or_works() {
    let cases = std::env::var("FORETIDE_FUZZ").map_or(60, |cases| cases.parse().unwrap());
    let (mut rng, later) = (Rng::with_seed(0), rows(0..2, 170..180, daily));
    for (name, _) in samples() {
        let mut whole: rmpv::Value = model_file::load(Kind::Forecaster, &sample(model_file::VERSION, name)).unwrap();
        let (mut count, mut refused) = (0, 0);
        sizes(&mut whole, &mut |_| count += 1);
        for _ in 0..cases {
            let (mut body, mut left) = (whole.clone(), rng.i64(0..count));
            sizes(&mut body, &mut |value| {
                match value {
                    _ if left != 0 => {}
                    rmpv::Value::Array(items) => items.truncate(rng.usize(..items.len().max(1))),
                    rmpv::Value::Binary(bytes) => bytes.truncate(bytes.len() / 16 * 8),
                    number => *number = rng.choice([0, 1, -1, 7, 1000, 1 << 40, i64::MAX]).unwrap().into(),
                }
                left -= 1;
            });
            match Forecaster::from_bytes(&model_file::encode(Kind::Forecaster, &body).unwrap()) {
                Ok(mut model) => {
                    let _ = model.read(Some(&later), None, &()).and_then(|panel| model.update(panel, &()));
                    let _ = model.forecast(&[80.0]).and_then(|forecast| forecast.table());
                }
                Err(_) => refused += 1,
            }
        }
        assert!(refused > 0 && refused < cases, "{refused} of {cases}");
    }
}
