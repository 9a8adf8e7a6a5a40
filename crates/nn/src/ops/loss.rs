//! Losses. Each returns its value and starts the backward pass; several on one tape add up.

use crate::kernels;
use crate::tape::{Tape, Var};

impl Tape<'_> {
    /// `weight · Σ (predicted − target)²`, over the targets that are not NaN.
    pub fn squared_error(&mut self, predicted: Var, target: Var, weight: f32) -> f32 {
        self.loss(predicted, |tape, slope| {
            kernels::squared_error(tape.value(predicted), tape.value(target), weight, slope)
        })
    }

    /// `weight` times twice the pinball loss at `level`, over the targets that are not NaN. At 0.5 it is the absolute
    /// error.
    pub fn quantile_error(&mut self, predicted: Var, target: Var, level: f32, weight: f32) -> f32 {
        self.loss(predicted, |tape, slope| {
            kernels::quantile_error(tape.value(predicted), tape.value(target), level, weight, slope)
        })
    }

    /// Any loss: `evaluate` returns its value and writes its slope for every entry of `predicted`.
    pub fn loss(&mut self, predicted: Var, evaluate: impl FnOnce(&Self, &mut [f32]) -> f32) -> f32 {
        let mut slope = self.space.take(predicted.len());
        let value = evaluate(self, &mut slope);
        self.seed(predicted, slope);
        value
    }
}
