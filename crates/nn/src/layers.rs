//! The two layers that nearly every model has.

use crate::tape::{Tape, Var};
use crate::weights::{Param, Weights};

/// `x · weight + bias`, on each row of `x`.
#[derive(Clone, Copy, Debug)]
pub struct Affine {
    /// Inputs × outputs.
    pub weight: Param,
    /// One row of outputs.
    pub bias: Param,
}

impl Affine {
    /// Starts uniform in ±1/√inputs, as PyTorch's does.
    pub fn new(weights: &mut Weights, name: &str, inputs: usize, outputs: usize) -> Self {
        Self::within(weights, name, inputs, outputs, (inputs as f32).sqrt().recip())
    }

    /// Starts uniform in `±bound`.
    pub fn within(weights: &mut Weights, name: &str, inputs: usize, outputs: usize, bound: f32) -> Self {
        Self {
            weight: weights.uniform(&format!("{name}.weight"), (inputs, outputs), bound),
            bias: weights.uniform(&format!("{name}.bias"), (1, outputs), bound),
        }
    }

    /// Applies the layer.
    pub fn apply(self, tape: &mut Tape<'_>, x: Var) -> Var {
        self.apply_joined(tape, &[x])
    }

    /// Applies this layer and then the `next`. On many rows it is cheaper to multiply their weights first.
    pub fn apply_then(self, next: Self, tape: &mut Tape<'_>, x: Var) -> Var {
        if x.rows() <= 2 * next.weight.shape().1 {
            let between = self.apply(tape, x);
            return next.apply(tape, between);
        }
        let [weight, bias, next_weight] = [self.weight, self.bias, next.weight].map(|param| tape.param(param));
        let weight = tape.product(weight, next_weight);
        let bias = next.apply(tape, bias);
        tape.sum_of_products(&[(x, weight)], Some(bias))
    }

    /// Applies the layer to `parts` laid side by side, without copying them together.
    pub fn apply_joined(self, tape: &mut Tape<'_>, parts: &[Var]) -> Var {
        let mut used = 0;
        let mut term = |part: &Var| {
            used += part.cols();
            (*part, tape.param(self.weight.rows(used - part.cols()..used)))
        };
        let terms: Vec<_> = parts.iter().map(&mut term).collect();
        let bias = tape.param(self.bias);
        tape.sum_of_products(&terms, Some(bias))
    }
}

/// Standardises each row, then applies a learned gain and shift.
#[derive(Clone, Copy, Debug)]
pub struct LayerNorm {
    gain: Param,
    shift: Param,
}

impl LayerNorm {
    /// Starts with a gain of 1 and a shift of 0.
    pub fn new(weights: &mut Weights, name: &str, width: usize) -> Self {
        Self {
            gain: weights.declare(&format!("{name}.gain"), (1, width), |_, _| 1.0),
            shift: weights.declare(&format!("{name}.shift"), (1, width), |_, _| 0.0),
        }
    }

    /// Applies the layer.
    pub fn apply(self, tape: &mut Tape<'_>, x: Var) -> Var {
        let gain = tape.param(self.gain);
        let shift = tape.param(self.shift);
        tape.layer_norm(x, gain, shift)
    }
}
