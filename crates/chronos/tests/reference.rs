//! A tiny model with random weights, against the reference implementation. `fixtures/reference.py` wrote both.

use std::fs;
use std::path::{Path, PathBuf};

use foretide_chronos::{Chronos, Group, Precision, Variate};
use serde::Deserialize;

/// About the deviation of the cases' series.
const SCALE: f32 = 10.0;

#[derive(Deserialize)]
struct Case {
    name: String,
    horizon: usize,
    past: Vec<Vec<Option<f32>>>,
    future: Vec<Vec<Option<f32>>>,
    quantiles: Vec<Vec<f32>>,
}

impl Case {
    fn group(&self) -> Group {
        let values = |values: &[Option<f32>]| values.iter().map(|value| value.unwrap_or(f32::NAN)).collect();
        let variate = |(past, future): (&Vec<_>, &Vec<_>)| Variate { past: values(past), future: values(future) };
        Group { variates: self.past.iter().zip(&self.future).map(variate).collect(), targets: self.quantiles.len() }
    }
}

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

fn cases() -> Vec<Case> {
    serde_json::from_slice(&fs::read(fixture("groups.json")).unwrap()).unwrap()
}

fn largest_difference(model: &Chronos, case: &Case) -> f32 {
    let [ours, theirs] = [&model.forecast(&[case.group()], case.horizon), &case.quantiles].map(|all| all.concat());
    assert!(ours.len() == theirs.len() && ours.iter().all(|value| value.is_finite()), "{}", case.name);
    ours.iter().zip(theirs).map(|(ours, theirs)| (ours - theirs).abs() / SCALE).fold(0.0, f32::max)
}

#[test]
fn its_quantiles_are_those_of_the_reference() {
    for (precision, tolerance) in [(Precision::F32, 1e-4), (Precision::Int8, 0.1)] {
        let model = Chronos::open(&fixture("tiny"), precision).unwrap();
        for case in cases() {
            let difference = largest_difference(&model, &case);
            assert!(difference < tolerance, "{} is off by {difference} in {precision:?}", case.name);
        }
    }
}

#[test]
fn a_group_forecasts_the_same_alone_as_among_others() {
    let groups = Vec::from_iter(cases().iter().cycle().take(60).map(Case::group));
    for precision in [Precision::F32, Precision::Int8] {
        let model = Chronos::open(&fixture("tiny"), precision).unwrap();
        let alone = groups.chunks(1).flat_map(|group| model.forecast(group, 10));
        assert_eq!(model.forecast(&groups, 10), Vec::from_iter(alone), "{precision:?}");
    }
}

#[test]
fn weights_that_are_absent_cut_off_or_of_another_model_get_one_line() {
    let weights = fs::read(fixture("tiny/model.safetensors")).unwrap();
    let config = fs::read_to_string(fixture("tiny/config.json")).unwrap();
    let open = |config: &str, weights: Option<&[u8]>| {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("config.json"), config).unwrap();
        weights.iter().for_each(|weights| fs::write(folder.path().join("model.safetensors"), weights).unwrap());
        Chronos::open(folder.path(), Precision::Int8).map(|model| model.fingerprint())
    };
    let faults = [
        (open(&config, None), "has no model.safetensors"),
        (open(&config, Some(&[])), "cut off"),
        (open(&config, Some(&weights[..weights.len() - 1])), "cut off"),
        (open(&config.replace("\"d_ff\": 64", "\"d_ff\": 128"), Some(&weights)), "of shape [128, 24]"),
        (open(&config.replace("\"num_heads\": 4", "\"num_heads\": 0"), Some(&weights)), "another design"),
        (open("{\"model_type\": \"bert\"}", Some(&weights)), "does not hold Chronos-2"),
    ];
    for (outcome, expected) in faults {
        let message = outcome.unwrap_err().to_string();
        assert!(message.contains(expected) && !message.contains('\n'), "{message}");
    }
    let mut altered = weights.clone();
    altered[weights.len() / 2] ^= 1;
    assert_ne!(open(&config, Some(&altered)).unwrap(), open(&config, Some(&weights)).unwrap());
}
