//! FSNet's convolution, which an adapter scales by the recent gradients, and whose memory recalls older scalings.
//!
//! With g and g′ a slow and a fast average of Θ's normalised gradient,
//!
//! ```text
//! (w, b, f) = u = Adapter(g)        Θ′ = f · w · Θ        β′ = f · b · β
//! ```
//!
//! where w has an entry for each row of Θ, and b and f one for each column. When g′ turns against g, the stream has
//! changed. The memory M is then asked for the scalings v that are most like q, the recent mean of u.

use foretide_nn::kernels::{add_scaled, blend, dot, scale, unit_columns};
use foretide_nn::{Affine, Param, Tape, Var, Weights, Workspace};

use super::Step;

const ADAPTER_WIDTH: usize = 64;
/// The share that each step has in g, and in g′ and q.
const SLOW_SHARE: f32 = 0.1;
const FAST_SHARE: f32 = 0.7;
/// A recall is due when the cosine of g′ and g falls below this.
const OPPOSED: f32 = -0.75;
const MEMORIES: usize = 32;
const RECALLED: usize = 2;
/// What the likenesses are multiplied by before their softmax.
const SHARPNESS: f32 = 2.0;
/// The share that v has in u, and q in a memory that was recalled.
const RECALL_SHARE: f32 = 0.25;
const SHORTEST_GRADIENT: f32 = 1e-12;

/// Where a convolution's averages and memory lie in the running state.
struct Running {
    slow: Param,
    fast: Param,
    query: Param,
    recalled: Param,
    /// The share that v has in u until the next step.
    share: Param,
    memory: Param,
}

pub(super) struct Convolution {
    /// A row for each input at each tap.
    weight: Param,
    bias: Param,
    inputs: usize,
    hidden: Affine,
    heads: Affine,
    running: Running,
}

impl Convolution {
    /// It has three taps, or only the middle one where the others would never meet a value.
    pub(super) fn new(weights: &mut Weights, state: &mut Weights, name: &str, taps: usize, widths: [usize; 2]) -> Self {
        let [inputs, outputs] = widths;
        let shape = (taps * inputs, outputs);
        let factors = (inputs, taps + 2 * outputs / inputs);
        let count = factors.0 * factors.1;
        let mut zeros = |shape| state.declare(name, shape, |_, _| 0.0);
        let running = Running {
            slow: zeros((inputs, taps * outputs)),
            fast: zeros(shape),
            query: zeros(factors),
            recalled: zeros(factors),
            share: zeros((1, 1)),
            memory: state.uniform(name, (MEMORIES, count), (6.0 / (count + MEMORIES) as f32).sqrt()),
        };
        shrink_to_unit(&mut state.values_mut()[running.memory.range()]);
        Self {
            weight: weights.uniform(&format!("{name}.weight"), shape, (3.0 * inputs as f32).sqrt().recip()),
            bias: weights.declare(&format!("{name}.bias"), (1, outputs), |_, _| 0.0),
            inputs,
            hidden: Affine::new(weights, &format!("{name}.adapter.hidden"), taps * outputs, ADAPTER_WIDTH),
            heads: Affine::new(weights, &format!("{name}.adapter.heads"), ADAPTER_WIDTH, factors.1),
            running,
        }
    }

    /// u, with a row for each equal chunk of g.
    fn factors(&self, tape: &mut Tape<'_>, state: &[f32]) -> Var {
        let slow = remembered(tape, state, self.running.slow);
        let hidden = self.hidden.apply(tape, slow);
        let hidden = tape.silu(hidden);
        self.heads.apply(tape, hidden)
    }

    /// Θ′ and β′.
    pub(super) fn derive(&self, tape: &mut Tape<'_>, state: &[f32]) -> [Var; 2] {
        let mut u = self.factors(tape, state);
        let share = state[self.running.share.range()][0];
        if share > 0.0 {
            let recalled = remembered(tape, state, self.running.recalled);
            let change = tape.subtract(recalled, u);
            u = tape.add_scaled(u, change, share);
        }
        let (rows, outputs) = self.weight.shape();
        let taps = rows / self.inputs;
        let border = taps + outputs / self.inputs;
        let w = tape.columns(u, 0..taps).reshape(rows);
        let b = tape.columns(u, taps..border).reshape(1);
        let f = tape.columns(u, border..u.cols()).reshape(1);
        let [weight, bias] = [self.weight, self.bias].map(|param| tape.param(param));
        let scaled = [tape.multiply_rows(weight, w), tape.multiply_entries(bias, b)];
        scaled.map(|scaled| tape.multiply_columns(scaled, f))
    }

    /// Takes in the gradient of a step that has just been taken.
    pub(super) fn follow(&self, state: &mut [f32], step: Step<'_>, space: &mut Workspace) {
        let Running { slow, fast, query, share, .. } = self.running;
        let outputs = self.weight.shape().1;
        let mut direction = vec![0.0; self.inputs * outputs];
        let mut products = [0.0; 3];
        for (tap, gradient) in step.gradient[self.weight.range()].chunks_exact(direction.len()).enumerate() {
            unit_columns(gradient, outputs, SHORTEST_GRADIENT, &mut direction);
            let [slow, fast] = state.get_disjoint_mut([slow.range(), fast.range()]).expect("they were declared apart");
            let [slow, fast] = [slow, fast].map(|all| &mut all[tap * direction.len()..][..direction.len()]);
            blend(&direction, FAST_SHARE, fast);
            for (sum, product) in products.iter_mut().zip([dot(fast, slow), dot(fast, fast), dot(slow, slow)]) {
                *sum += product;
            }
            blend(&direction, SLOW_SHARE, slow);
        }
        let mut tape = Tape::new(step.weights, space);
        let u = self.factors(&mut tape, state);
        blend(tape.value(u), FAST_SHARE, &mut state[query.range()]);
        let is_due = products[0] < OPPOSED * (products[1] * products[2]).sqrt();
        state[share.range()].fill(if is_due { RECALL_SHARE } else { 0.0 });
        if is_due {
            self.recall(state);
        }
    }

    /// `v = Σ aₖ Mₖ` and `Mₖ ← ¾ Mₖ + ¼ aₖ q`, over the two memories with the most of `a = softmax(2 qᵀM)`.
    fn recall(&self, state: &mut [f32]) {
        let Running { query, recalled, memory, .. } = self.running;
        let parts = state.get_disjoint_mut([query.range(), recalled.range(), memory.range()]);
        let [query, recalled, memory] = parts.expect("they were declared apart");
        let mut ranked = Vec::from_iter(memory.chunks_exact_mut(query.len()).map(|row| (dot(row, query), row)));
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        let best = ranked[0].0;
        let weight = |likeness: f32| (SHARPNESS * (likeness - best)).exp();
        let total: f32 = ranked.iter().map(|(likeness, _)| weight(*likeness)).sum();
        recalled.fill(0.0);
        for (likeness, row) in ranked.into_iter().take(RECALLED) {
            let attention = weight(likeness) / total;
            add_scaled(row, attention, recalled);
            scale(row, 1.0 - RECALL_SHARE);
            add_scaled(query, RECALL_SHARE * attention, row);
        }
        shrink_to_unit(memory);
    }
}

fn remembered(tape: &mut Tape<'_>, state: &[f32], part: Param) -> Var {
    tape.input(part.shape().0, part.shape().1, &state[part.range()])
}

fn shrink_to_unit(values: &mut [f32]) {
    scale(values, dot(values, values).sqrt().max(1.0).recip());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gradient_that_turns_round_recalls_until_the_next_step() {
        let (mut weights, mut state) = (Weights::new(0), Weights::new(1));
        let convolution = Convolution::new(&mut weights, &mut state, "c", 3, [4, 8]);
        let Running { slow, share, memory, recalled, .. } = convolution.running;
        let (before, mut state) = (state.values()[memory.range()].to_vec(), state.values().to_vec());
        let follow = |state: &mut [f32], slope: f32| {
            let gradient = &vec![slope; weights.values().len()];
            convolution.follow(state, Step { weights: weights.values(), gradient }, &mut Workspace::default());
            state[share.range()][0]
        };
        assert_eq!([follow(&mut state, 3.0), follow(&mut state, 7.0)], [0.0; 2]);
        // Each entry of a unit column of four is ½, and two steps have taken 19% of it.
        assert!(state[slow.range()].iter().all(|g| (g - 0.095).abs() < 1e-6));
        assert_eq!(follow(&mut state, -1.0), RECALL_SHARE);
        assert_ne!(state[memory.range()], before);
        assert!(state[recalled.range()].iter().any(|&v| v != 0.0));
        assert_eq!(follow(&mut state, 5.0), 0.0);
    }
}
