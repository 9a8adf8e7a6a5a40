//! How a network is trained.

use std::f32::consts::PI;

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::checks::within;

/// What is minimised. The papers score squared errors; users' scores are mostly absolute ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Loss {
    Squared,
    Absolute,
}

/// How the learning rate falls from epoch to epoch.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Decay {
    /// By a fifth each epoch.
    Exponential,
    /// Along half a cosine, after the warm-up.
    Cosine,
    Constant,
}

/// The rates of DSOF for a large teacher. Such a one soon knows the replayed windows by heart, which leaves its student no
/// error to learn from, and its forecasts make poor labels for the fast stream. So the student does most of the learning.
#[derive(Clone, Copy)]
pub(crate) struct ReplayRates {
    pub(crate) teacher: f32,
    pub(crate) student: f32,
    pub(crate) fast: f32,
}

/// Its fields are keys that users may set.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Schedule {
    pub(crate) epochs: usize,
    /// The most steps in an epoch, at an effort of 1. With more windows than that, each epoch is a random sample.
    pub(crate) steps: usize,
    /// Origins in a step. On a wide table, each is a window in every series.
    pub(crate) batch: usize,
    pub(crate) rate: f32,
    pub(crate) decay: Decay,
    /// Epochs over which the rate rises from zero.
    pub(crate) warmup: usize,
    pub(crate) weight_decay: f32,
    /// The largest norm of a gradient, or 0 for no limit.
    pub(crate) clip: f32,
    /// Epochs without a better validation loss before training stops.
    pub(crate) patience: usize,
    /// Whether the weights kept are a running average over about an epoch, which removes most of the steps' noise.
    pub(crate) average: bool,
    /// Unset, it follows how the job is scored.
    pub(crate) loss: Option<Loss>,
    /// Above 1, windows are drawn one by one, and recent ones more often.
    pub(crate) recency: f64,
}

impl Default for Schedule {
    fn default() -> Self {
        Self {
            epochs: 20,
            steps: 1200,
            batch: 32,
            rate: 1e-3,
            decay: Decay::Exponential,
            warmup: 0,
            weight_decay: 0.0,
            clip: 0.0,
            patience: 3,
            average: true,
            loss: None,
            recency: 1.0,
        }
    }
}

impl Schedule {
    pub(crate) fn check(&self) -> Result<()> {
        within("epochs", self.epochs, 1..=100_000)?;
        within("steps", self.steps, 1..=10_000_000)?;
        within("batch", self.batch, 1..=16_384)?;
        within("rate", self.rate, 0.0..=1e30)?;
        within("weight_decay", self.weight_decay, 0.0..=10.0)?;
        within("clip", self.clip, 0.0..=1e6)?;
        within("patience", self.patience, 1..=100_000)?;
        within("recency", self.recency, 1.0..=100.0)
    }

    /// The rate in an epoch, without and with the warm-up.
    pub(crate) fn rates(&self, epoch: usize) -> (f32, f32) {
        let since = epoch as f32 - self.warmup as f32;
        let span = self.epochs.saturating_sub(self.warmup).max(1);
        let decayed = self.rate
            * match self.decay {
                Decay::Exponential => 0.8_f32.powf(since.max(0.0)),
                Decay::Cosine => 0.5 * (1.0 + (PI * since / span as f32).cos()),
                Decay::Constant => 1.0,
            };
        (decayed, if epoch < self.warmup { self.rate * epoch as f32 / self.warmup as f32 } else { decayed })
    }
}
