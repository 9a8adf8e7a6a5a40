//! What cannot work is refused with its reason, before any training.

use foretide::{Error, ErrorKind, Forecaster, Learner, Model, Observer, Settings};

use crate::support::*;

fn refusal(series: usize, length: usize, settings: Settings) -> Error {
    Forecaster::fit(panel(&rows(0..series, 0..length, daily)), &settings, &()).unwrap_err()
}

#[test]
fn wrong_settings_are_named_with_what_would_do() {
    let cases = [
        (usual(Model::Lamee).with("layer", 3), &["\"layer\"", "layers", "mix"][..]),
        (usual(Model::Lamee).with("layers", "many"), &["layers", "many"]),
        (usual(Model::Lamee).with("layers", 0), &["layers", "1 to 64"]),
        (usual(Model::PatchTst).with("heads", 5), &["heads", "16"]),
        (usual(Model::PatchTst).with("heads", 0), &["heads"]),
        (Settings { horizon: Some(0), ..usual(Model::Auto) }, &["horizon", "not 0"]),
        (Settings { learner: Learner::Dsof, ..usual(Model::Ridge) }, &["dsof", "ridge", "lamee"]),
    ];
    for (settings, parts) in cases {
        let refusal = refusal(1, 300, settings);
        assert_eq!(refusal.kind(), ErrorKind::Settings);
        assert_mentions(refusal, parts);
    }
}

#[test]
fn settings_that_the_data_cannot_bear_are_refused() {
    assert_mentions(refusal(1, 300, Settings { lookback: Some(400), ..usual(Model::DeepTime) }), &["406", "300"]);
    assert_mentions(refusal(1, 5, usual(Model::Lamee)), &["lamee", "horizon of 6"]);
    assert_mentions(refusal(4000, 12, usual(Model::ITransformer)), &["4000 series"]);
}

#[test]
fn a_diverging_loss_is_an_error() {
    let refusal = refusal(1, 300, quick(Model::Lamee).with("rate", 1e30));
    assert_eq!(refusal.kind(), ErrorKind::Diverged);
    assert_mentions(refusal, &["rate"]);
}

#[test]
fn an_observer_can_cancel() {
    struct Impatient;
    impl Observer for Impatient {
        fn cancelled(&self) -> bool {
            true
        }
    }
    let outcome = Forecaster::fit(panel(&rows(0..1, 0..300, daily)), &usual(Model::Auto), &Impatient);
    assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Cancelled);
}
