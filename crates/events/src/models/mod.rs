//! The models. Each gives an event one score: a logit, or a label in standard units.
//!
//! A model learns from every event at once, but keeps a published copy of its weights as they were when the block
//! began, and `learn` returns that copy's score. So a block is predicted before it is learned without being stored.

mod blend;
mod embedding;
mod linear;
mod network;
mod schema;
#[cfg(test)]
mod synthetic;
mod tastes;
mod tracker;

use foretide_nn::Weights;

use crate::cycles::{Cycles, Phases};
use crate::event::Link;
use crate::rows::Moment;
use crate::settings::MOST_HARMONICS;
use crate::terms::Terms;
use crate::{Method, Settings};
use embedding::Descent;
use linear::Linear;
use network::{Layers, Network};
pub(crate) use schema::migrate_model;
pub(crate) use tracker::HARMONICS as AUTO_HARMONICS;
use tracker::Tracker;

const _: () = assert!(MOST_HARMONICS == (embedding::WIDTH - 1) / 2);

/// An event, ready to be scored.
pub(crate) struct Example<'a> {
    pub terms: &'a Terms,
    pub phases: &'a Phases,
    /// The latest instant of the stream.
    pub now: i64,
    /// The instant of the block's first event.
    pub block_began: i64,
}

/// What follows from the settings, and is the same for every model of a learner.
#[derive(Clone, Debug)]
pub(crate) struct Shape {
    link: Link,
    bits: u32,
    seed: u64,
    features: usize,
    /// How many sines and cosines the paper's models use.
    waves: usize,
    per_period: f32,
    descent: Descent,
    layers: Layers,
    first_weights: Weights,
}

impl Shape {
    pub(crate) fn new(settings: &Settings, link: Link, features: usize, cycles: &Cycles) -> Self {
        let waves = if settings.method == Method::Fourier { cycles.waves() } else { 0 };
        let (layers, first_weights) = Layers::declare(settings.layers, waves, settings.seed);
        Self {
            link,
            bits: settings.bits,
            seed: settings.seed,
            features,
            waves,
            per_period: (cycles.first() as f32).recip(),
            descent: settings.rate.map_or(Descent::Adagrad, Descent::Constant),
            layers,
            first_weights,
        }
    }
}

#[derive(Clone, Debug)]
#[expect(clippy::large_enum_variant, reason = "the models of a learner are all of one kind")]
pub(crate) enum Model {
    Tracker(Tracker),
    Linear(Linear),
    Network(Network),
}

impl Model {
    pub(crate) fn new(settings: &Settings, shape: &Shape) -> Self {
        match settings.method {
            Method::Auto => Self::Tracker(Tracker::new(shape)),
            _ if settings.linear => Self::Linear(Linear::new(shape)),
            _ => Self::Network(Network::new(shape)),
        }
    }

    /// Rebuilds what is not saved. `None` if the saved sizes do not fit the shape.
    pub(crate) fn restore(&mut self, settings: &Settings, shape: &Shape) -> Option<()> {
        match (self, settings.method == Method::Auto) {
            (Self::Tracker(model), true) => model.restore(shape),
            (Self::Linear(model), false) => model.restore(shape),
            (Self::Network(model), false) => model.restore(shape),
            _ => None,
        }
    }

    /// Begins a block. Hashed rows are published later, when the block first uses them.
    #[inline]
    pub(crate) fn publish(&mut self, shape: &Shape) {
        match self {
            Self::Tracker(model) => model.publish(),
            Self::Linear(_) => {}
            Self::Network(model) => model.publish(shape),
        }
    }

    /// Begins a day, just after a block.
    pub(crate) fn begin_day(&mut self, now: i64) {
        match self {
            Self::Tracker(model) => model.begin_day(now),
            Self::Linear(model) => model.rows.begin_day(now),
            Self::Network(model) => model.begin_day(now),
        }
    }

    /// Prepares the cache for events that are about to come.
    #[inline]
    pub(crate) fn prefetch(&self, soon: &Terms, later: &Terms) {
        if let Self::Tracker(model) = self {
            model.prefetch(soon, later);
        }
    }

    /// The score by all that had been learned at a moment.
    pub(crate) fn predict(&self, example: &Example<'_>, moment: Moment, shape: &Shape) -> f32 {
        match self {
            Self::Tracker(model) => model.predict(example, moment, shape),
            Self::Linear(model) => model.predict(example, moment, shape),
            Self::Network(model) => model.predict(example, moment, shape),
        }
    }

    /// Learns from an event, and returns its score by the blocks before its own.
    #[inline]
    pub(crate) fn learn(&mut self, example: &Example<'_>, label: f32, shape: &Shape) -> f32 {
        match self {
            Self::Tracker(model) => model.learn(example, label, shape),
            Self::Linear(model) => model.learn(example, label, shape),
            Self::Network(model) => model.learn(example, label, shape),
        }
    }
}
