//! The learner through its public interface.

mod accuracy;
mod contract;
mod reading;

use std::f64::consts::TAU;

use foretide_data::{Format, Table};
use foretide_events::{Learner, Method, Settings};
use foretide_nn::Rng;

const METHODS: [Method; 5] = [Method::Auto, Method::Fourier, Method::Plain, Method::TimeFeature, Method::Pluralistic];
/// 2024-01-01, a Monday.
const START: i64 = 1_704_067_200;

fn csv(text: &str) -> Table {
    Table::from_bytes(text.as_bytes(), Format::Csv).unwrap()
}

fn sigmoid(logit: f64) -> f64 {
    1.0 / (1.0 + (-logit).exp())
}

/// What a generated label may depend on.
struct Event {
    /// Days since the start.
    day: f64,
    shop: usize,
    /// Uniform in ±1, and written on a far larger scale.
    x: f64,
}

impl Event {
    fn wave(&self, hours: f64) -> f64 {
        (TAU * self.day * 24.0 / hours).sin()
    }
}

/// Evenly spaced events with the columns `time`, `shop`, `x` and `y`.
fn stream(events: usize, days: f64, mut label: impl FnMut(&Event, &mut Rng) -> String) -> Table {
    let (mut rng, mut text) = (Rng::with_seed(7), String::from("time,shop,x,y\n"));
    for index in 0..events {
        let event = Event { day: days * index as f64 / events as f64, shop: rng.usize(0..4), x: 2.0 * rng.f64() - 1.0 };
        let time = START + (event.day * 86_400.0) as i64;
        text += &format!("{time},s{},{},{}\n", event.shop, 5e6 + 1e4 * event.x, label(&event, &mut rng));
    }
    csv(&text)
}

fn coin(logit: f64, rng: &mut Rng) -> String {
    u8::from(rng.f64() < sigmoid(logit)).to_string()
}

fn settings(method: Method, update_every: &str) -> Settings {
    Settings { method, update_every: update_every.parse().ok(), bits: 14, ..Settings::new("y") }
}

/// The learner after the events, and its predictions of them.
fn learned(settings: Settings, events: &Table) -> (Learner, Vec<f64>) {
    let mut learner = Learner::new(settings).unwrap();
    let values = learner.learn(events).unwrap().values().to_vec();
    (learner, values)
}

fn labels(events: &Table) -> Vec<f64> {
    events.numbers(events.column("y").unwrap(), None, &[]).unwrap().to_vec()
}
