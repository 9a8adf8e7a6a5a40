//! DeepTime: Woo et al., *Learning Deep Time-index Models for Time Series Forecasting* (ICML 2023).
//!
//! A network maps each position τ of a window to a row of the design Z. A ridge regression on the lookback's rows is
//! then evaluated on the horizon's:
//!
//! ```text
//! γ(τ) = [sin 2πbτ, cos 2πbτ]                     b ~ N(0, σ²) at eight scales σ
//! Z    = [MLP(γ(τ)), 1]                           blocks of affine, ReLU, dropout, layer norm
//! Ŷ    = Z_H (Z_Lᵀ Z_L + λI)⁻¹ Z_Lᵀ X = M X       λ = softplus(ρ)
//! ```
//!
//! Z does not depend on the data, so M is derived once a step, and is all that a trained model needs. τ runs from −½
//! to ½, not from 0 to 1: the sines are then odd and the cosines even, and the first layer does half the work.
//!
//! Many of the 2,048 frequencies are all but equal on a window's positions. Their weights would get equal gradients
//! and take equal steps, so each such band has one weight, which stands for their mean.

use std::collections::BTreeMap;
use std::f64::consts::TAU;
use std::sync::Arc;

use foretide_nn::{Affine, LayerNorm, Matrix, Param, Rng, Tape, Var, Weights, kernels, normal};
use serde::{Deserialize, Serialize};

use super::{Backbone, Decay, Design, Schedule, affordable, constant};
use crate::Result;
use crate::checks::within;
use crate::history::{Batch, Shape};

const SCALES: [f32; 8] = [0.01, 0.1, 1.0, 5.0, 10.0, 20.0, 50.0, 100.0];
const PUBLISHED_WIDTH: usize = 256;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct DeepTime {
    layers: usize,
    /// Unset, it follows the window's length.
    width: Option<usize>,
    /// Frequencies drawn at each scale.
    frequencies: usize,
    /// One σ for all frequencies, in place of the eight.
    scale: Option<f32>,
    /// The width of a band of frequencies that share their weights, in cycles per window. At 0 none do, as published.
    band: f64,
    dropout: f32,
    /// Without meta-optimisation, the network learns only to fit the lookback: the naive time-index model.
    meta: bool,
}

impl Default for DeepTime {
    fn default() -> Self {
        Self { layers: 5, width: None, frequencies: 256, scale: None, band: 0.5, dropout: 0.1, meta: true }
    }
}

/// Frequencies that share their weights.
struct Band {
    /// Their mean, in cycles per window.
    frequency: f64,
    members: f64,
}

impl DeepTime {
    /// The bands of a window of so many positions.
    fn bands(&self, length: usize) -> Vec<Band> {
        // The weights are drawn from the user's seed. These frequencies are the same in every model.
        let mut rng = Rng::with_seed(2023);
        let mut bands = BTreeMap::<usize, (f64, f64)>::new();
        for (index, scale) in SCALES.iter().cycle().take(SCALES.len() * self.frequencies).enumerate() {
            let drawn = f64::from(self.scale.unwrap_or(*scale) * normal(&mut rng));
            // On whole positions, a wave is its alias below the Nyquist frequency, but for a sign.
            let sampling = (length - 1) as f64;
            let alias = (drawn - sampling * (drawn / sampling).round()).abs();
            let band = if self.band > 0.0 { (alias / self.band) as usize } else { index };
            let (sum, members) = bands.entry(band).or_default();
            *sum += alias;
            *members += 1.0;
        }
        bands.into_values().map(|(sum, members)| Band { frequency: sum / members, members }).collect()
    }
}

impl Design for DeepTime {
    fn check(&self) -> Result<()> {
        within("layers", self.layers, 1..=64)?;
        within("width", self.width.unwrap_or(PUBLISHED_WIDTH), 2..=2048)?;
        within("frequencies", self.frequencies, 1..=2048)?;
        within("scale", self.scale.unwrap_or(1.0), 1e-6..=1e6)?;
        within("band", self.band, 0.0..=16.0)?;
        within("dropout", self.dropout, 0.0..=0.9)
    }

    fn schedule(&self) -> Schedule {
        Schedule {
            epochs: 50,
            batch: 256,
            patience: 7,
            clip: 10.0,
            decay: Decay::Cosine,
            warmup: 5,
            ..Schedule::default()
        }
    }

    fn lookbacks(&self, horizon: usize, usual: usize) -> Vec<usize> {
        // The paper's multiples of the horizon. One too short to hold a season would be no use.
        [1, 3, 5, 7, 9].map(|multiple| multiple * horizon.max(usual / 4)).into()
    }

    fn build(&self, shape: Shape, weights: &mut Weights) -> Result<Box<dyn Backbone>> {
        let length = shape.lookback + shape.horizon;
        let count = SCALES.len() * self.frequencies;
        let largest = length * count.max(if self.meta { shape.horizon } else { length });
        affordable("deeptime", largest, || "shorten the lookback or the horizon".into())?;
        // A window with fewer positions than the published width cannot use so many features.
        let width = self.width.unwrap_or(if length < PUBLISHED_WIDTH { PUBLISHED_WIDTH / 2 } else { PUBLISHED_WIDTH });
        let bands = self.bands(length);
        let feature = |wave: fn(f64) -> f64| {
            constant(length.div_ceil(2), bands.len(), |row, col| {
                let position = row as f64 / (length - 1) as f64 - 0.5;
                (bands[col].members * wave(TAU * bands[col].frequency * position)) as f32
            })
        };
        let blocks = (0..self.layers).map(|n| {
            let inputs = if n == 0 { 2 * bands.len() } else { width };
            let bound = (if n == 0 { 2 * count } else { width } as f32).sqrt().recip();
            let affine = Affine::within(weights, &format!("block.{n}"), inputs, width, bound);
            (affine, LayerNorm::new(weights, &format!("block.{n}.norm"), width))
        });
        let blocks: Vec<_> = blocks.collect();
        // The mean of a band's weights varies less than each of them.
        let first_layer = weights.values_mut()[blocks[0].0.weight.range()].chunks_exact_mut(width);
        for (row, band) in first_layer.zip(bands.iter().cycle()) {
            kernels::scale(row, band.members.sqrt().recip() as f32);
        }
        Ok(Box::new(Network {
            blocks,
            penalty: weights.declare("penalty", (1, 1), |_, _| 0.0),
            sines: feature(f64::sin),
            cosines: feature(f64::cos),
            design: self.clone(),
            shape,
        }))
    }
}

struct Network {
    design: DeepTime,
    shape: Shape,
    /// γ at the first half of the positions.
    sines: Arc<Matrix>,
    cosines: Arc<Matrix>,
    blocks: Vec<(Affine, LayerNorm)>,
    /// ρ.
    penalty: Param,
}

impl Network {
    /// The first affine layer, applied to γ at every position.
    fn embed(&self, tape: &mut Tape<'_>, layer: Affine) -> Var {
        let length = self.shape.lookback + self.shape.horizon;
        let (half, count) = self.sines.shape();
        let sines = tape.constant(&self.sines);
        let cosines = tape.constant(&self.cosines);
        let [on_sines, on_cosines, bias] =
            [layer.weight.rows(0..count), layer.weight.rows(count..2 * count), layer.bias].map(|p| tape.param(p));
        let odd = tape.product(sines, on_sines);
        let even = tape.sum_of_products(&[(cosines, on_cosines)], Some(bias));
        let early = tape.add(even, odd);
        let late = tape.subtract(even, odd);
        let halves = tape.stack(early, late);
        tape.gather(halves, (0..length).map(|row| if row < half { row } else { half + length - 1 - row }).collect())
    }

    /// MLP(γ(τ)) at every position.
    fn basis(&self, tape: &mut Tape<'_>) -> Var {
        let mut z = self.embed(tape, self.blocks[0].0);
        for (n, (affine, norm)) in self.blocks.iter().enumerate() {
            let raw = if n == 0 { z } else { affine.apply(tape, z) };
            let active = tape.relu(raw);
            let kept = tape.dropout(active, self.design.dropout);
            z = norm.apply(tape, kept);
        }
        z
    }
}

impl Backbone for Network {
    /// M, then Z_L and ρ. The naive model adds the map from the lookback to its own fit.
    fn derive(&self, tape: &mut Tape<'_>, _: &[f32]) -> Vec<Var> {
        let z = tape.roughly(|tape| self.basis(tape));
        let ones = tape.fill(z.rows(), 1, |_, out| out.fill(1.0));
        let z = tape.join(z, ones);
        let past = tape.gather(z, (0..self.shape.lookback).collect());
        let future = tape.gather(z, (self.shape.lookback..z.rows()).collect());
        let penalty = tape.param(self.penalty);
        let mut derived = vec![tape.ridge_map(past, future, penalty), past, penalty];
        if !self.design.meta {
            derived.push(tape.ridge_map(past, past, penalty));
        }
        derived
    }

    fn forward(&self, tape: &mut Tape<'_>, derived: &[Var], x: Var, _: Batch<'_>) -> Var {
        let Some(&fit) = derived.get(3) else { return tape.product(x, derived[0]) };
        let fitted = tape.product(x, fit);
        let extrapolated = tape.product(x, derived[0].detach());
        tape.join(fitted, extrapolated)
    }

    fn fast_parameter(&self) -> Option<(Param, f32)> {
        Some((self.penalty, 1000.0))
    }

    fn folds(&self) -> bool {
        true
    }
}
