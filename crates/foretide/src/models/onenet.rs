//! OneNet: Zhang et al., *Enhancing Time Series Forecasting Models under Concept Drift by Online Ensembling* (NeurIPS 2023).
//!
//! Two experts have [FSNet's](super::fsnet) blocks. y₂ is FSNet itself, and y₁ convolves along the channels. Each is
//! trained on its own error, and for each channel
//!
//! ```text
//! T = m · y₁ + (1 − m) · y₂        m = sigmoid(w + s)
//! s = D([r · y₁, (1 − r) · y₂, Y])        r = sigmoid(w)
//! ```
//!
//! The long-term weight w and the network D learn online, from the newest window whose target Y is complete, and the s
//! of that window serves the next forecast. So, unlike in the authors' code, no row is read before it has come.

use foretide_nn::{Adam, Affine, Backprop, Param, Tape, Var, Weights, Workspace};
use serde::{Deserialize, Serialize};

use super::fsnet::{Blocks, FsNet, Outputs, OverTime, WINDOWS_PER_PASS};
use super::signal::{WindowScale, regrouped};
use super::{Backbone, Design, Forecasts, Outcome, ReplayRates, Schedule, Step};
use crate::Result;
use crate::history::{Batch, Shape};

const DECIDER_WIDTH: usize = 32;
const DECIDER_DROPOUT: f32 = 0.1;
const RATE: f32 = 1e-3;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct OneNet {
    #[serde(flatten)]
    experts: FsNet,
    /// Without it, m is ½ and the experts are trained on the error of their mean.
    combine: bool,
}

impl Default for OneNet {
    fn default() -> Self {
        Self { experts: FsNet::default(), combine: true }
    }
}

impl Design for OneNet {
    fn check(&self) -> Result<()> {
        self.experts.check()
    }

    fn schedule(&self) -> Schedule {
        self.experts.schedule()
    }

    fn replay_rates(&self) -> Option<ReplayRates> {
        self.experts.replay_rates()
    }

    fn mixes(&self) -> bool {
        true
    }

    fn build(&self, shape: Shape, weights: &mut Weights) -> Result<Box<dyn Backbone>> {
        let mut state = Weights::new(0);
        let over_time = OverTime::new(self.experts, shape, weights, &mut state)?;
        let embed = Affine::new(weights, "channels.embed", shape.lookback, self.experts.width);
        let sizes = [shape.channels, shape.horizon];
        let across = Blocks::new(self.experts, "channels", sizes, Outputs::All, [weights, &mut state]);
        let combiner = self.combine.then(|| Combiner::new(shape, &mut state));
        Ok(Box::new(Network { over_time, embed, across, combiner, normalise: self.experts.normalise, state }))
    }
}

fn sigmoid(x: f32) -> [f32; 2] {
    let y = 1.0 / (1.0 + (-x).exp());
    [y, y * (1.0 - y)]
}

fn tanh(x: f32) -> [f32; 2] {
    let y = x.tanh();
    [y, 1.0 - y * y]
}

/// `m · y₁ + (1 − m) · y₂`, where `logits` gives m for each equal run of rows.
fn mixed(tape: &mut Tape<'_>, [first, second]: [Var; 2], logits: Var) -> Var {
    let m = tape.map(logits, sigmoid);
    let difference = tape.subtract(first, second).reshape(m.rows());
    let share = tape.multiply_rows(difference, m).reshape(first.rows());
    tape.add(second, share)
}

/// w and D. They have an optimiser of their own, so all of them lives in the running state.
struct Combiner {
    /// w, and the layers of D, as they lie within `weights`.
    long_term: Param,
    decider: [Affine; 3],
    /// Places in the state.
    weights: Param,
    moments: [Param; 2],
    steps: Param,
    short_term: Param,
}

impl Combiner {
    fn new(shape: Shape, state: &mut Weights) -> Self {
        let mut own = Weights::new(1);
        let long_term = own.declare("w", (shape.channels, 1), |_, _| 0.0);
        let widths = [3 * shape.horizon, DECIDER_WIDTH, DECIDER_WIDTH, 1];
        let decider = [0, 1, 2].map(|n| Affine::new(&mut own, "decider", widths[n], widths[n + 1]));
        let size = own.values().len();
        let weights = state.declare("combiner", (1, size), |_, index| own.values()[index]);
        let [first, second, steps, short_term] =
            [size, size, 1, shape.channels].map(|len| state.declare("combiner", (len, 1), |_, _| 0.0));
        Self { long_term, decider, weights, moments: [first, second], steps, short_term }
    }

    /// w + s.
    fn logits(&self, state: &[f32]) -> impl Iterator<Item = f32> {
        let long_term = &state[self.weights.range()][self.long_term.range()];
        long_term.iter().zip(&state[self.short_term.range()]).map(|(w, s)| w + s)
    }

    /// s. A target that is missing reads as the experts' mean.
    fn decide(&self, tape: &mut Tape<'_>, experts: [Var; 2], targets: Var) -> Var {
        let w = tape.param(self.long_term).detach();
        let shares = [tape.map(w, sigmoid), tape.map(w, |w| sigmoid(-w))];
        let [first, second] = [0, 1].map(|n| tape.multiply_rows(experts[n], shares[n]));
        let known = tape.fill(targets.rows(), targets.cols(), |tape, out| {
            let guesses = tape.value(first).iter().zip(tape.value(second)).map(|(a, b)| a + b);
            for ((out, &target), guess) in out.iter_mut().zip(tape.value(targets)).zip(guesses) {
                *out = if target.is_nan() { guess } else { target };
            }
        });
        let mut hidden = self.decider[0].apply_joined(tape, &[first, second, known]);
        for layer in &self.decider[1..] {
            let kept = tape.dropout(hidden, DECIDER_DROPOUT);
            let active = tape.map(kept, tanh);
            hidden = layer.apply(tape, active);
        }
        hidden
    }

    /// Keeps the s of a complete window. Then D steps on the error of the mixture at w + s, and w on that at w alone.
    fn learn(&self, state: &mut [f32], outcome: &Outcome) {
        let places = [self.weights, self.moments[0], self.moments[1], self.steps, self.short_term];
        let parts = state.get_disjoint_mut(places.map(Param::range));
        let [weights, first, second, steps, short_term] = parts.expect("they were declared apart");
        let channels = short_term.len();
        let read = |tape: &mut Tape<'_>| {
            let mut matrix = |values: &[f32]| tape.input(channels, values.len() / channels, values);
            ([matrix(&outcome.experts[0]), matrix(&outcome.experts[1])], matrix(&outcome.targets))
        };
        {
            let mut space = Workspace::default();
            let mut tape = Tape::new(weights, &mut space);
            let (experts, targets) = read(&mut tape);
            let s = self.decide(&mut tape, experts, targets);
            short_term.copy_from_slice(tape.value(s));
        }
        steps[0] += 1.0;
        let loss = |tape: &mut Tape<'_>, _: &[Var], _| {
            let (experts, targets) = read(tape);
            let w = tape.param(self.long_term);
            let s = self.decide(tape, experts, targets);
            let errors = [tape.add(w.detach(), s), w].map(|logits| {
                let forecast = mixed(tape, experts, logits);
                tape.squared_error(forecast, targets, (outcome.targets.len() as f32).recip())
            });
            errors.iter().sum()
        };
        let mut backprop = Backprop::default();
        if backprop.run(weights, steps[0] as u64, |_| Vec::new(), 1, loss).is_finite() {
            Adam::step_with(steps[0] as u64, [first, second], weights, backprop.gradient(), RATE);
        }
    }
}

struct Network {
    over_time: OverTime,
    embed: Affine,
    across: Blocks,
    combiner: Option<Combiner>,
    normalise: bool,
    /// The running state as it starts.
    state: Weights,
}

impl Backbone for Network {
    fn first_state(&self) -> &[f32] {
        self.state.values()
    }

    /// w + s, and then each expert's convolutions.
    fn derive(&self, tape: &mut Tape<'_>, state: &[f32]) -> Vec<Var> {
        let mut logits = Vec::from_iter(self.combiner.iter().flat_map(|combiner| combiner.logits(state)));
        logits.resize(self.over_time.channels, 0.0);
        let logits = tape.input(logits.len(), 1, &logits);
        [vec![logits], self.across.derive(tape, state), self.over_time.blocks.derive(tape, state)].concat()
    }

    fn forward(&self, tape: &mut Tape<'_>, derived: &[Var], x: Var, batch: Batch<'_>) -> Var {
        self.forecasts(tape, derived, x, batch).whole
    }

    fn forecasts(&self, tape: &mut Tape<'_>, derived: &[Var], x: Var, batch: Batch<'_>) -> Forecasts {
        let channels = self.over_time.channels;
        let (of_across, of_time) = derived[1..].split_at(derived.len() / 2);
        let scale = WindowScale::of(tape, x, self.normalise);
        let by_window = regrouped(tape, scale.standard, channels);
        let embedded = self.embed.apply(tape, by_window);
        let across = self.across.apply(tape, of_across, embedded);
        let across = regrouped(tape, across, x.rows() / channels);
        let over_time = self.over_time.forward(tape, of_time, scale.standard, batch);
        let experts = [across, over_time].map(|y| scale.undo(tape, y));
        Forecasts { whole: mixed(tape, experts, derived[0]), experts: self.combiner.as_ref().map(|_| experts) }
    }

    fn follow_step(&self, state: &mut [f32], step: Step<'_>) {
        self.across.follow(state, step);
        self.over_time.blocks.follow(state, step);
    }

    fn has_experts(&self) -> bool {
        self.combiner.is_some()
    }

    fn follow_outcome(&self, state: &mut [f32], outcome: &Outcome) {
        self.combiner.iter().for_each(|combiner| combiner.learn(state, outcome));
    }

    fn rows_per_pass(&self) -> usize {
        WINDOWS_PER_PASS * self.over_time.channels
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_channel_comes_to_trust_its_better_expert() {
        let mut state = Weights::new(0);
        let combiner = Combiner::new(Shape { lookback: 2, horizon: 2, channels: 2 }, &mut state);
        let experts = [vec![1.0, 1.0, 3.0, 3.0], vec![-1.0; 4]];
        let outcome = Outcome { experts, targets: vec![1.0, f32::NAN, -1.0, -1.0] };
        (0..300).for_each(|_| combiner.learn(state.values_mut(), &outcome));
        let logits = Vec::from_iter(combiner.logits(state.values()));
        assert!(logits[0] > 1.5 && logits[1] < -1.5, "{logits:?}");
    }
}
