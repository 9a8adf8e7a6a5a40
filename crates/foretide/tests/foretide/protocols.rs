//! The papers' protocols, against errors that are known in closed form.

use foretide::{Evaluation, Learner, Model, Panel, Protocol, Settings, Split, evaluate};

use crate::support::*;

fn run(settings: &Settings, protocol: Protocol, split: Option<Split>, value: fn(usize, usize) -> f64) -> Evaluation {
    evaluate(Panel::as_written(&rows(0..2, 0..1000, value)).unwrap(), settings, protocol, split, &()).unwrap()
}

#[test]
fn every_test_window_is_scored_in_the_units_of_the_training_rows() {
    // The variance of 0, 1, … n − 1 is (n² − 1) / 12, and the last value misses step h by h.
    let expected = 91.0 / 6.0 / ((600.0 * 600.0 - 1.0) / 12.0);
    for protocol in [Protocol::LongHorizon, Protocol::Online] {
        let split = Some("600,100,250".parse().unwrap());
        let errors = run(&usual(Model::Naive), protocol, split, |_, step| step as f64).errors;
        assert_eq!(errors.windows, 250 - HORIZON + 1);
        assert!((errors.mse / expected - 1.0).abs() < 1e-3, "{protocol}: {errors:?}");
    }
}

#[test]
fn a_frozen_stream_scores_as_the_long_horizon_protocol_does() {
    let (settings, split) = (Settings { learner: Learner::Frozen, ..quick(Model::Lamee) }, "0.5,0.1,0.4".parse().ok());
    let [batch, stream] =
        [Protocol::LongHorizon, Protocol::Online].map(|protocol| run(&settings, protocol, split, daily));
    assert_close(&[batch.errors.mse], &[stream.errors.mse], 1e-5, "frozen");
}

#[test]
fn test_rows_play_no_part_in_the_fit() {
    let spoiled = |series, step| daily(series, step) * if step >= 800 { -9.0 } else { 1.0 };
    let [plain, other] = [daily, spoiled].map(|value| run(&quick(Model::Auto), Protocol::LongHorizon, None, value));
    assert_eq!((plain.summary, plain.validation_skill), (other.summary, other.validation_skill));
}

#[test]
fn the_incremental_protocol_reports_six_rounds_and_their_mean() {
    let result = run(&quick(Model::Lamee), Protocol::Incremental, None, daily);
    assert_eq!(Vec::from_iter(result.rounds.iter().map(|round| round.windows)), [20 - HORIZON + 1; 6]);
    assert_close(&[result.errors.mse], &[result.rounds.iter().map(|round| round.mse / 6.0).sum()], 1e-12, "mean");
}

#[test]
fn meta_optimisation_is_what_makes_deeptime_extrapolate() {
    let settings = Settings { effort: 1.0, ..quick(Model::DeepTime) }.with("epochs", 10).with("rate", 0.01);
    let error = |meta: bool| run(&settings.clone().with("meta", meta), Protocol::LongHorizon, None, daily).errors.mse;
    assert!(error(true) < 0.5 * error(false));
}

#[test]
fn each_ablation_of_lamee_is_another_model() {
    let full = quick(Model::Lamee).with("mix", true);
    let switches =
        ["temporal", "frequency", "decompose", "supervise_inputs", "mix"].map(|key| full.clone().with(key, false));
    let variants = switches.into_iter().chain([
        full.clone().with("embed", 4),
        full.clone().with("reconstruct", 8),
        full.clone().with("read", 8),
        full,
    ]);
    let mut errors =
        Vec::from_iter(variants.map(|settings| run(&settings, Protocol::LongHorizon, None, daily).errors.mse));
    errors.sort_by(f64::total_cmp);
    assert!(errors.windows(2).all(|pair| pair[0] < pair[1]), "{errors:?}");
}

#[test]
fn each_variant_of_dsof_is_another_learner() {
    let published = Settings { learner: foretide::Learner::Dsof, ..quick(Model::DLinear) };
    let variants = [
        published.clone().with("combined", true),
        published.clone().with("fast", "partial"),
        published.clone().with("fast", "none"),
        published.clone().with("discount", 0),
        published.clone().with("buffer", 8),
        published,
    ];
    let mut errors = variants.map(|settings| run(&settings, Protocol::Online, None, daily).errors.mse);
    errors.sort_by(f64::total_cmp);
    assert!(errors.windows(2).all(|pair| pair[0] < pair[1]), "{errors:?}");
}
