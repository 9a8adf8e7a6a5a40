//! Every network's gradients against finite differences, and LAMEE against PyTorch.

use std::collections::BTreeMap;

use foretide_nn::{Rng, check_gradients, kernels, normal};

use super::*;
use crate::history::{Cleaning, Encoder};
use crate::{Model, Panel, Settings, Table};

fn history(series: &[Vec<f64>]) -> History {
    let mut table = Table::new();
    table.push_text("ds", (0..series[0].len()).map(|hour| format!("2024-01-{:02} {:02}:00", 1 + hour / 24, hour % 24)));
    series.iter().enumerate().for_each(|(n, values)| table.push_numbers(format!("c{n}"), values.clone()));
    History::new(Panel::as_written(&table).unwrap(), vec![4], Cleaning::none(&[4]))
}

fn windows(origins: Range<i64>) -> Vec<Window> {
    origins.flat_map(|origin| (0..3).map(move |track| Window { track, origin })).collect()
}

fn plain(settings: &Settings, shape: Shape) -> Spec {
    let architecture = Architecture::of(settings.model).unwrap().adjusted(&settings.set).unwrap();
    Spec { architecture, shape, loss: Loss::Squared, head: None, student: false }
}

#[test]
fn every_parameter_gets_the_gradient_that_differences_show() {
    let mut rng = Rng::with_seed(0);
    let history = history(&[(); 3].map(|()| (0..60).map(|_| normal(&mut rng).into()).collect()));
    let (windows, shape) = (windows(40..44), Shape { lookback: 21, horizon: 5, channels: 3 });
    for &model in Model::ALL.iter().filter(|model| model.is_network()) {
        let settings = Settings { model, ..Settings::default() }.with("mix", true).with("width", 16);
        let plain = plain(&settings.with("frequencies", 6).with("layers", 2), shape);
        let head = Some(HeadSpec::new(&history, Encoder::default()));
        for spec in [Spec { head, loss: Loss::Absolute, ..plain.clone() }, plain] {
            let mut network = Network::new(spec, 1).unwrap();
            // Weights that start at zero would hide the gradients behind them.
            network.weights.values_mut().iter_mut().for_each(|weight| *weight += 0.02 * normal(&mut rng));
            // Δ starts so small that rounding would hide its slopes.
            let delta = network.weights.params().find(|(name, _)| *name == "delta.output").map(|(_, param)| param);
            delta.into_iter().for_each(|it| kernels::scale(&mut network.weights.values_mut()[it.range()], 10.0));
            network.follow_step(&Vec::from_iter(network.weights.values().iter().map(|_| normal(&mut rng))));
            let loss = |values: &[f32], backprop: &mut Backprop| {
                let mut moved = network.clone();
                moved.weights.values_mut().copy_from_slice(values);
                moved.loss_gradient(backprop, 0, Batch::new(&history, &windows))
            };
            check_gradients(&network.weights, loss).unwrap_or_else(|fault| panic!("{model}: {fault}"));
        }
    }
}

#[test]
fn lamee_matches_pytorch() {
    #[derive(serde::Deserialize)]
    struct Fixture {
        series: Vec<Vec<f64>>,
        weights: BTreeMap<String, Vec<f32>>,
        forecasts: Vec<f32>,
        loss: f32,
        gradients: BTreeMap<String, Vec<f32>>,
    }
    let fixture: Fixture = serde_json::from_str(include_str!("../../tests/fixtures/lamee.json")).unwrap();
    let settings = Settings { model: Model::Lamee, ..Settings::default() }.with("mix", true).with("frequencies", 5);
    let spec = plain(&settings, Shape { lookback: 11, horizon: 5, channels: 3 });
    let network = Network::with_weights(spec, &Vec::from_iter(fixture.weights)).unwrap();
    let (history, windows, mut backprop) = (history(&fixture.series), windows(11..14), Backprop::default());
    let agree = |ours: &[f32], theirs: &[f32]| {
        ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(a, b)| (a - b).abs() < 2e-5 * (1.0 + b.abs()))
    };

    let mut forecasts = vec![0.0; fixture.forecasts.len()];
    network.forecast(&history, &windows, &mut forecasts, None);
    assert!(agree(&forecasts, &fixture.forecasts), "{forecasts:?}");
    assert!(agree(&[network.loss_gradient(&mut backprop, 0, Batch::new(&history, &windows))], &[fixture.loss]));
    for (name, param) in network.weights.params() {
        assert!(agree(&backprop.gradient()[param.range()], &fixture.gradients[name]), "{name}");
    }
}

#[test]
fn folding_deeptime_changes_no_forecast() {
    let mut rng = Rng::with_seed(0);
    let history = history(&[(); 3].map(|()| (0..60).map(|_| normal(&mut rng).into()).collect()));
    let settings = Settings { model: Model::DeepTime, ..Settings::default() }.with("width", 16).with("frequencies", 4);
    let mut network = Network::new(plain(&settings, Shape { lookback: 21, horizon: 5, channels: 3 }), 0).unwrap();
    network.settle();
    let [whole, folded] = [network.clone(), network.folded().unwrap()].map(|network| {
        let mut forecasts = [0.0; 15];
        network.forecast(&history, &windows(50..51), &mut forecasts, None);
        (forecasts, network.weights.count())
    });
    assert_eq!((folded.0, folded.1), (whole.0, 21 * 5));
}
