//! Adam, with decoupled weight decay (AdamW) and AMSGrad as options.

use std::ops::Range;

use rayon::prelude::*;

use crate::kernels::{AdamStep, adam};

/// Weights per thread from which splitting a step repays waking the threads.
const SHARE: usize = 1 << 17;

/// An optimiser's whole state, with β = (0.9, 0.999) and ε = 1e-8. It follows PyTorch's arithmetic.
#[derive(Clone, Debug, Default)]
pub struct Adam {
    pub(crate) decay: f32,
    pub(crate) steps: u64,
    pub(crate) first: Vec<f32>,
    pub(crate) second: Vec<f32>,
    /// The largest second moment so far, for AMSGrad.
    pub(crate) peak: Option<Vec<f32>>,
}

fn nth_step(steps: u64, rate: f32, decay: f32) -> AdamStep {
    let unbiased = |beta: f32| (1.0 - f64::from(beta).powf(steps as f64)) as f32;
    let (first, second) = AdamStep::BETAS;
    AdamStep { rate: rate / unbiased(first), correction: unbiased(second).sqrt().recip(), kept: 1.0 - rate * decay }
}

impl Adam {
    /// Adds decoupled weight decay.
    #[must_use]
    pub fn with_decay(self, decay: f32) -> Self {
        Self { decay, ..self }
    }

    /// Divides by the largest second moment so far, not the latest.
    #[must_use]
    pub fn with_amsgrad(self) -> Self {
        Self { peak: Some(Vec::new()), ..self }
    }

    /// What it keeps for each weight, by name. Each is laid out like the weights, or empty before the first step.
    pub fn moments(&mut self) -> impl Iterator<Item = (&'static str, &mut Vec<f32>)> {
        let peak = self.peak.as_mut().map(|peak| ("peak", peak));
        [("first", &mut self.first), ("second", &mut self.second)].into_iter().chain(peak)
    }

    /// Takes step number `steps`, from 1, of a plain Adam whose two moments the caller keeps.
    pub fn step_with(steps: u64, [first, second]: [&mut [f32]; 2], weights: &mut [f32], gradient: &[f32], rate: f32) {
        adam(nth_step(steps, rate, 0.0), gradient, [weights, first, second], None);
    }

    /// Takes one step.
    pub fn step(&mut self, weights: &mut [f32], gradient: &[f32], rate: f32) {
        self.step_groups(weights, gradient, &[(0..gradient.len(), rate)]);
    }

    /// Takes one step on some ranges of the weights, each at its own rate.
    pub fn step_groups(&mut self, weights: &mut [f32], gradient: &[f32], rates: &[(Range<usize>, f32)]) {
        for state in [&mut self.first, &mut self.second].into_iter().chain(&mut self.peak) {
            state.resize(weights.len(), 0.0);
        }
        self.steps += 1;
        for (range, rate) in rates {
            let step = nth_step(self.steps, *rate, self.decay);
            let gradient = &gradient[range.clone()];
            let [weights, first, second] =
                [&mut *weights, &mut self.first, &mut self.second].map(|all| &mut all[range.clone()]);
            match self.peak.as_mut() {
                Some(peak) if range.len() >= 2 * SHARE => {
                    let state = [weights, first, second, &mut peak[range.clone()]].map(|all| all.par_chunks_mut(SHARE));
                    let [weights, first, second, peak] = state;
                    (gradient.par_chunks(SHARE), weights, first, second, peak)
                        .into_par_iter()
                        .for_each(|(gradient, w, m, v, peak)| adam(step, gradient, [w, m, v], Some(peak)));
                }
                None if range.len() >= 2 * SHARE => {
                    let state = [weights, first, second].map(|all| all.par_chunks_mut(SHARE));
                    let [weights, first, second] = state;
                    (gradient.par_chunks(SHARE), weights, first, second)
                        .into_par_iter()
                        .for_each(|(gradient, w, m, v)| adam(step, gradient, [w, m, v], None));
                }
                peak => adam(step, gradient, [weights, first, second], peak.map(|all| &mut all[range.clone()])),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Algorithm 2 of Loshchilov and Hutter, with Reddi's running maximum, on one weight.
    fn textbook(gradients: &[f64], rate: f64, decay: f64, amsgrad: bool) -> f64 {
        let mut weight = 1.0;
        let mut m = 0.0;
        let mut v = 0.0;
        let mut peak = 0.0_f64;
        for (t, g) in (1..).zip(gradients) {
            (m, v) = (0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g * g);
            peak = if amsgrad { peak.max(v) } else { v };
            let step = m / (1.0 - 0.9_f64.powi(t)) / ((peak / (1.0 - 0.999_f64.powi(t))).sqrt() + 1e-8);
            weight -= rate * (step + decay * weight);
        }
        weight
    }

    #[test]
    fn follows_the_published_algorithm() {
        let gradients: Vec<f64> = (0..300).map(|t| 9.0 * 0.9_f64.powi(t) + 0.01).collect();
        for (decay, amsgrad, len) in
            [(0.0, false, 3), (0.1, false, 2 * SHARE + 5), (0.1, true, 19), (0.1, true, 2 * SHARE)]
        {
            let mut adam = Adam::default().with_decay(decay);
            adam = if amsgrad { adam.with_amsgrad() } else { adam };
            let mut weights = vec![1.0; len];
            gradients.iter().for_each(|&g| adam.step(&mut weights, &vec![g as f32; len], 0.01));
            let expected = textbook(&gradients, 0.01, decay.into(), amsgrad) as f32;
            assert!(weights.iter().all(|w| (w - expected).abs() < 5e-5), "{} against {expected}", weights[0]);
        }
    }
}
