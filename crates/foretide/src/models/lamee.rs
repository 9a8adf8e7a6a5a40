//! LAMEE: Xie et al., *A Light All-MLP Framework for Time Series Prediction Empowering Recommendations* (2024).
//!
//! With lookback I, horizon O, c channels, L = I + O and M kept frequencies, the normalised
//! rows followed by O zeros start both branches. Each of N layers then computes
//!
//! ```text
//! T ← T + GELU(W₁ T W₂)                          W₁: L×L, W₂: c×c
//! F ← F + GELU(irDFT(U₁ rDFT(F)[:M] U₂))         U₁: M×M, U₂: c×c, both complex
//! ```
//!
//! Between frequency layers, F's moving average is set aside as a trend. The output is the trends + F + T, and its last
//! J + O rows are trained on. Here a row is one channel's window, so W₁ and U₁ act from the right and W₂ and U₂ from
//! the left. `docs/methods/lamee.md` lists where the paper is silent and what was chosen.

use std::ops::RangeInclusive;
use std::sync::Arc;

use foretide_nn::{Matrix, Param, Tape, Var, Weights};
use serde::{Deserialize, Serialize};

use super::signal::{MovingAverage, complex_matrix, dft, identity, inverse_dft, normalised};
use super::{Backbone, Design, Schedule, affordable};
use crate::Result;
use crate::checks::{refusal, within};
use crate::history::{Batch, Shape};

/// Mixing is tried by default up to this many channels. Beyond, it costs more than the rest of the model.
const MOST_CHANNELS_TRIED: usize = 400;
/// N and M of the usual model.
const USUAL: (usize, usize) = (2, 32);
/// Those of a larger one, which is tried where there are this many channels to learn from each other.
const LARGER: (usize, usize) = (3, 97);
const CHANNELS_FOR_LARGER: RangeInclusive<usize> = 10..=100;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Lamee {
    /// N. With M, it is chosen on validation rows if neither is set.
    layers: Option<usize>,
    /// M, capped at L/2 + 1.
    frequencies: Option<usize>,
    /// Whether W₂ and U₂ exist. Unset, it is chosen on validation rows.
    mix: Option<bool>,
    /// The newest rows that enter the branches. Unset, it is the whole lookback. Older rows only set the scale.
    read: Option<usize>,
    /// J. Unset, it is all the rows that are read.
    reconstruct: Option<usize>,
    // The paper's ablations.
    temporal: bool,
    frequency: bool,
    decompose: bool,
    supervise_inputs: bool,
    /// The width that the channels are embedded in, or 0 for none.
    embed: usize,
}

impl Default for Lamee {
    fn default() -> Self {
        Self {
            layers: None,
            frequencies: None,
            mix: None,
            read: None,
            reconstruct: None,
            temporal: true,
            frequency: true,
            decompose: true,
            supervise_inputs: true,
            embed: 0,
        }
    }
}

impl Lamee {
    /// How many rows enter the branches.
    pub(crate) fn kept(&self, shape: Shape) -> usize {
        self.read.unwrap_or(shape.lookback)
    }
}

impl Design for Lamee {
    fn check(&self) -> Result<()> {
        if !self.temporal && !self.frequency {
            return Err(refusal("lamee needs a branch: leave temporal or frequency on".into()));
        }
        if self.embed > 0 && self.mix == Some(false) {
            return Err(refusal("embed mixes the channels, so it cannot go with mix=false".into()));
        }
        within("layers", self.layers.unwrap_or(1), 1..=64)?;
        within("embed", self.embed, 0..=4096)?;
        within("frequencies", self.frequencies.unwrap_or(1), 1..=1_000_000)
    }

    fn schedule(&self) -> Schedule {
        Schedule { rate: 2e-3, weight_decay: 0.1, ..Schedule::default() }
    }

    fn mixes(&self) -> bool {
        self.mix == Some(true)
    }

    fn variants(&self, shape: Shape, aligned: bool) -> Vec<Self> {
        let choices = match self.mix {
            Some(mix) => vec![mix],
            None if self.embed > 0 => vec![true],
            None if aligned && (2..=MOST_CHANNELS_TRIED).contains(&shape.channels) => vec![false, true],
            None => vec![false],
        };
        let is_open = self.layers.or(self.frequencies).is_none() && CHANNELS_FOR_LARGER.contains(&shape.channels);
        let larger = Self { layers: Some(LARGER.0), frequencies: Some(LARGER.1), mix: Some(true), ..self.clone() };
        let larger = (is_open && choices.contains(&true)).then_some(larger);
        choices.into_iter().map(|mix| Self { mix: Some(mix), ..self.clone() }).chain(larger).collect()
    }

    fn build(&self, shape: Shape, weights: &mut Weights) -> Result<Box<dyn Backbone>> {
        let kept = self.kept(shape);
        within("read", kept, 1..=shape.lookback)?;
        let reconstructed = self.reconstruct.unwrap_or(kept);
        within("reconstruct", reconstructed, 1..=kept)?;
        let length = kept + shape.horizon;
        let layers = self.layers.unwrap_or(USUAL.0);
        let bins = self.frequencies.unwrap_or(USUAL.1).min(length / 2 + 1);
        let width = self.mixes().then_some(if self.embed > 0 { self.embed } else { shape.channels });
        affordable("lamee", (layers + 2) * length * length, || "shorten the lookback or the horizon".into())?;
        affordable("lamee", 3 * layers * width.unwrap_or(0).pow(2), || "set mix=false for so many series".into())?;

        let bound = |size: usize| (size as f32).sqrt().recip();
        let (mut temporal, mut frequency) = (Vec::new(), Vec::new());
        for n in 0..layers {
            if self.temporal {
                // The first layer's last O inputs are zeros, so it has no weights for them.
                let inputs = if n == 0 { kept } else { length };
                let w1 = weights.uniform(&format!("temporal.{n}.time"), (inputs, length), bound(length));
                let w2 = width.map(|c| identity(weights, &format!("temporal.{n}.channels"), c));
                temporal.push(TemporalLayer { w1, w2 });
            }
            if self.frequency {
                let u1 = weights.uniform(&format!("frequency.{n}.bins"), (bins, 2 * bins), bound(bins));
                let u2 = width.map(|c| {
                    let real = identity(weights, &format!("frequency.{n}.channels.real"), c);
                    [real, weights.declare(&format!("frequency.{n}.channels.imaginary"), (c, c), |_, _| 0.0)]
                });
                frequency.push(FrequencyLayer { u1, u2, dft: dft(if n == 0 { kept } else { length }, length, bins) });
            }
        }
        let embedding = (self.embed > 0).then(|| {
            let into = weights.uniform("embedding.in", (self.embed, shape.channels), bound(shape.channels));
            [into, weights.uniform("embedding.out", (shape.channels, self.embed), bound(self.embed))]
        });
        Ok(Box::new(Network {
            kept,
            horizon: shape.horizon,
            trained: shape.horizon + if self.supervise_inputs { reconstructed } else { 0 },
            temporal,
            frequency,
            embedding,
            inverse_dft: inverse_dft(bins, length, length, 1.0),
            average: self.decompose.then(|| MovingAverage::new(length)),
        }))
    }
}

struct TemporalLayer {
    w1: Param,
    w2: Option<Param>,
}

struct FrequencyLayer {
    u1: Param,
    u2: Option<[Param; 2]>,
    dft: Arc<Matrix>,
}

struct Network {
    kept: usize,
    horizon: usize,
    /// How many of the L rows the loss covers.
    trained: usize,
    temporal: Vec<TemporalLayer>,
    frequency: Vec<FrequencyLayer>,
    embedding: Option<[Param; 2]>,
    inverse_dft: Arc<Matrix>,
    average: Option<MovingAverage>,
}

/// `Σ wᵢ · xᵢ` across channels. Each channel's windows form one long row, so the long axis is the vectorised one.
fn mix<const N: usize>(tape: &mut Tape<'_>, terms: [(Param, Var); N]) -> Var {
    let windows = terms[0].1.rows() / terms[0].0.shape().1;
    let terms = terms.map(|(w, x)| (tape.param(w), x.reshape(w.shape().1)));
    let mixed = tape.sum_of_products(&terms, None);
    mixed.reshape(mixed.rows() * windows)
}

impl Network {
    /// `x` is the rows that are read, and `padded` is those followed by zeros.
    fn temporal_branch(&self, tape: &mut Tape<'_>, x: Var, padded: Var) -> Var {
        let (mut input, mut t) = (x, padded);
        for TemporalLayer { w1, w2 } in &self.temporal {
            let mixed = w2.map_or(input, |w2| mix(tape, [(w2, input)]));
            let w1 = tape.param(*w1);
            let update = tape.product(mixed, w1);
            t = tape.add_gelu(t, update);
            input = t;
        }
        t
    }

    /// The trends that were set aside, and then F.
    fn frequency_branch(&self, tape: &mut Tape<'_>, u1: &[Var], x: Var, padded: Var) -> Vec<Var> {
        let mut input = x;
        let mut f = padded;
        let mut parts = Vec::new();
        let inverse_dft = tape.constant(&self.inverse_dft);
        for (n, layer) in self.frequency.iter().enumerate() {
            let dft = tape.constant(&layer.dft);
            let mut spectrum = tape.product(input, dft);
            if let Some([real, imaginary]) = layer.u2 {
                let turned = tape.times_i(spectrum);
                spectrum = mix(tape, [(real, spectrum), (imaginary, turned)]);
            }
            let spectrum = tape.product(spectrum, u1[n]);
            let update = tape.product(spectrum, inverse_dft);
            f = tape.add_gelu(f, update);
            if let Some(average) = self.average.as_ref().filter(|_| n + 1 < self.frequency.len()) {
                let trend = average.apply(tape, f);
                f = tape.subtract(f, trend);
                parts.push(trend);
            }
            input = f;
        }
        parts.push(f);
        parts
    }

    /// The terms whose sum is the normalised output: the trends, F and T.
    fn parts(&self, tape: &mut Tape<'_>, derived: &[Var], standard: Var) -> Vec<Var> {
        let x = tape.columns(standard, standard.cols() - self.kept..standard.cols());
        let x = self.embedding.map_or(x, |[into, _]| mix(tape, [(into, x)]));
        let zeros = tape.fill(x.rows(), self.horizon, |_, out| out.fill(0.0));
        let padded = tape.join(x, zeros);
        let mut parts =
            if self.frequency.is_empty() { vec![] } else { self.frequency_branch(tape, derived, x, padded) };
        if !self.temporal.is_empty() {
            parts.push(self.temporal_branch(tape, x, padded));
        }
        parts.into_iter().map(|part| self.embedding.map_or(part, |[_, out]| mix(tape, [(out, part)]))).collect()
    }
}

impl Backbone for Network {
    fn derive(&self, tape: &mut Tape<'_>, _: &[f32]) -> Vec<Var> {
        self.frequency.iter().map(|layer| complex_matrix(tape, layer.u1)).collect()
    }

    fn forward(&self, tape: &mut Tape<'_>, derived: &[Var], x: Var, _: Batch<'_>) -> Var {
        normalised(tape, x, x.cols(), |tape, standard| {
            let parts = tape.roughly(|tape| self.parts(tape, derived, standard));
            let sum = parts[1..].iter().fold(parts[0], |sum, &part| tape.add(sum, part));
            tape.columns(sum, sum.cols() - self.trained..sum.cols())
        })
    }

    fn terms(&self, tape: &mut Tape<'_>, derived: &[Var], x: Var) -> Vec<(&'static str, Var)> {
        let [standard, means, deviations] = tape.standardise(x, x.cols());
        let mut parts = self.parts(tape, derived, standard);
        let zeros = tape.fill(x.rows(), self.kept + self.horizon, |_, out| out.fill(0.0));
        let [temporal, frequency] = [self.temporal.len(), self.frequency.len()]
            .map(|layers| if layers > 0 { parts.pop().unwrap_or(zeros) } else { zeros });
        let trend = parts.into_iter().fold(zeros, |sum, part| tape.add(sum, part));
        let terms = [("trend", trend, Some(means)), ("frequency", frequency, None), ("temporal", temporal, None)];
        terms.map(|(name, term, level)| (name, tape.scale_rows(term, deviations, level))).into()
    }

    fn rows_per_pass(&self) -> usize {
        192
    }
}
