//! The Non-stationary Transformer: Liu et al., *Exploring the Stationarity in Time Series Forecasting* (NeurIPS 2022).
//!
//! Each step of the normalised window is a token. What normalising removed comes back in the attention:
//!
//! ```text
//! softmax((τ · QKᵀ + Δ) / √d)        ln τ = MLP(σ, x)        Δ = MLP(μ, x), one for each key
//! ```
//!
//! The decoder's tokens are the horizon's calendar. They attend to those before them, and then to the encoder's output.

use std::sync::Arc;

use foretide_nn::{Affine, Heads, LayerNorm, Matrix, Offsets, Param, Tape, Var, Weights};
use serde::{Deserialize, Serialize};

use super::encoder::{Attention, Encoder, FeedForward, Form, Scoring, Sizes, add_and_norm};
use super::signal::{PHASES, phases};
use super::{Backbone, Design, ReplayRates, Schedule, affordable, constant};
use crate::Result;
use crate::history::{Batch, Shape};

/// ln τ is squeezed to within this of zero, so that τ cannot overflow.
const LARGEST_LOG: f32 = 5.0;
/// The longest wave that marks positions, in radians.
const LONGEST_WAVE: f32 = 10_000.0;
/// The scores of one pass should stay in the cache.
const SCORES_PER_PASS: usize = 1 << 19;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct NsTransformer {
    #[serde(flatten)]
    sizes: Sizes,
}

impl Default for NsTransformer {
    fn default() -> Self {
        Self { sizes: Sizes { layers: 2, width: 64, heads: 8, hidden: 128, dropout: 0.0 } }
    }
}

impl Design for NsTransformer {
    fn check(&self) -> Result<()> {
        self.sizes.check()
    }

    fn schedule(&self) -> Schedule {
        Schedule { epochs: 10, rate: 5e-4, ..Schedule::default() }
    }

    fn replay_rates(&self) -> Option<ReplayRates> {
        Some(ReplayRates { teacher: 3e-6, student: 1.5e-3, fast: 1e-5 })
    }

    fn mixes(&self) -> bool {
        true
    }

    fn build(&self, shape: Shape, weights: &mut Weights) -> Result<Box<dyn Backbone>> {
        let Shape { lookback, horizon, channels } = shape;
        let Sizes { width, heads, .. } = self.sizes;
        let scores = self.sizes.attention_entries(lookback.max(horizon));
        affordable("nstransformer", scores, || "shorten the lookback or the horizon".into())?;
        affordable("nstransformer", 6 * channels * width, || "choose a model that takes the series apart".into())?;
        let calendar = (PHASES as f32).sqrt().recip();
        let across = Heads { queries: horizon, keys: lookback, count: heads };
        Ok(Box::new(Network {
            shape,
            dropout: self.sizes.dropout,
            windows_per_pass: (SCORES_PER_PASS / scores).max(1),
            embed: weights.uniform("embed.values", (3 * channels, width), (2.0 / channels as f32).sqrt()),
            calendars: ["embed.past", "embed.future"].map(|name| weights.uniform(name, (PHASES, width), calendar)),
            positions: [lookback, horizon].map(|tokens| positions(tokens, width)),
            tau: Projector::new(weights, "tau", shape, width, 1),
            delta: Projector::new(weights, "delta", shape, width, lookback),
            encoder: Encoder::new(weights, self.sizes, lookback, Form { residual_scores: false, norms: true }),
            own_attention: Attention::new(weights, "decoder.own", width, Heads::within(horizon, heads)),
            cross_attention: Attention::new(weights, "decoder.cross", width, across),
            feed_forward: FeedForward::new(weights, "decoder", self.sizes),
            norms: ["encoder", "decoder.own", "decoder.cross", "decoder.feed", "decoder"]
                .map(|name| LayerNorm::new(weights, &format!("{name}.norm"), width)),
            project: Affine::new(weights, "project", width, channels),
        }))
    }
}

/// Sines in the even features, and cosines in the odd ones.
fn positions(tokens: usize, width: usize) -> Arc<Matrix> {
    constant(tokens, width, |position, feature| {
        let angle = position as f32 / LONGEST_WAVE.powf((feature - feature % 2) as f32 / width as f32);
        if feature % 2 == 0 { angle.sin() } else { angle.cos() }
    })
}

/// Each row between the two that lie `distance` away in its ring of so many rows: a circular convolution's three taps.
fn circular_taps(tape: &mut Tape<'_>, x: Var, ring: usize, distance: usize) -> Var {
    let taps = |row: usize| [ring - distance, 0, distance].map(|shift| row - row % ring + (row + shift) % ring);
    tape.gather(x, Vec::from_iter((0..x.rows()).flat_map(taps))).reshape(x.rows())
}

/// From a window as it came, and one statistic of each channel, to ln τ or Δ.
struct Projector {
    convolution: Param,
    hidden: [Affine; 2],
    output: Param,
}

impl Projector {
    fn new(weights: &mut Weights, name: &str, shape: Shape, width: usize, outputs: usize) -> Self {
        let mut unbiased = |part: &str, inputs: usize, outputs: usize| {
            weights.uniform(&format!("{name}.{part}"), (inputs, outputs), (inputs as f32).sqrt().recip())
        };
        Self {
            convolution: unbiased("convolution", 3 * shape.lookback, 1),
            output: unbiased("output", width, outputs),
            hidden: [(0, 2 * shape.channels), (1, width)]
                .map(|(n, inputs)| Affine::new(weights, &format!("{name}.hidden.{n}"), inputs, width)),
        }
    }

    /// `taps` and `statistic` have a row for each channel of each window, and the result one for each window.
    fn apply(&self, tape: &mut Tape<'_>, taps: Var, statistic: Var, channels: usize) -> Var {
        let [convolution, output] = [self.convolution, self.output].map(|param| tape.param(param));
        let summary = tape.product(taps, convolution);
        let inputs = [summary, statistic].map(|column| tape.transpose(column.reshape(channels)));
        let hidden = self.hidden[0].apply_joined(tape, &inputs);
        let hidden = tape.relu(hidden);
        let hidden = self.hidden[1].apply(tape, hidden);
        let hidden = tape.relu(hidden);
        tape.product(hidden, output)
    }
}

struct Network {
    shape: Shape,
    dropout: f32,
    windows_per_pass: usize,
    embed: Param,
    /// For the lookback, and for the horizon.
    calendars: [Param; 2],
    positions: [Arc<Matrix>; 2],
    tau: Projector,
    delta: Projector,
    encoder: Encoder,
    own_attention: Attention,
    cross_attention: Attention,
    feed_forward: FeedForward,
    norms: [LayerNorm; 5],
    project: Affine,
}

impl Network {
    /// The tokens of the lookback and of the horizon.
    fn tokens(&self, tape: &mut Tape<'_>, standard: Var, batch: Batch<'_>) -> [Var; 2] {
        let Shape { lookback, horizon, channels } = self.shape;
        let windows = standard.rows() / channels;
        let steps = tape.transpose(standard.reshape(channels));
        let values = (circular_taps(tape, steps, lookback, 1), tape.param(self.embed));
        let past = (phases(tape, batch, windows, -(lookback as i64)..0), tape.param(self.calendars[0]));
        let future = (phases(tape, batch, windows, 0..horizon as i64), tape.param(self.calendars[1]));
        let embedded = [tape.sum_of_products(&[values, past], None), tape.sum_of_products(&[future], None)];
        [0, 1].map(|part| {
            let positions = tape.constant(&self.positions[part]);
            tape.add_tiled(embedded[part], positions)
        })
    }

    fn decode(&self, tape: &mut Tape<'_>, x: Var, encoded: Var, scoring: Scoring) -> Var {
        let [_, own, cross, feed, last] = self.norms;
        let [update, _] = self.own_attention.apply(tape, x, x, Scoring { offsets: Offsets::Causal, ..scoring });
        let x = add_and_norm(tape, x, update, self.dropout, Some(own));
        let [update, _] = self.cross_attention.apply(tape, x, encoded, scoring);
        let x = add_and_norm(tape, x, update, self.dropout, Some(cross));
        let update = self.feed_forward.apply(tape, x);
        let x = add_and_norm(tape, x, update, self.dropout, Some(feed));
        last.apply(tape, x)
    }
}

impl Backbone for Network {
    fn forward(&self, tape: &mut Tape<'_>, _: &[Var], x: Var, batch: Batch<'_>) -> Var {
        let channels = self.shape.channels;
        let [standard, means, deviations] = tape.standardise(x, x.cols());
        let taps = circular_taps(tape, x, x.rows(), x.rows() / channels);
        let logarithm = self.tau.apply(tape, taps, deviations, channels);
        let tau = tape.map(logarithm, |logarithm| {
            let squeezed = (logarithm / LARGEST_LOG).tanh();
            let tau = (LARGEST_LOG * squeezed).exp();
            [tau, tau * (1.0 - squeezed * squeezed)]
        });
        let delta = self.delta.apply(tape, taps, means, channels);
        let scoring = Scoring { factors: Some(tau), offsets: Offsets::ByKey(delta) };

        let [past, future] = self.tokens(tape, standard, batch);
        let encoded = self.encoder.apply(tape, past, scoring);
        let encoded = self.norms[0].apply(tape, encoded);
        let decoded = self.decode(tape, future, encoded, scoring);
        let steps = self.project.apply(tape, decoded);
        let forecast = tape.transpose(steps).reshape(x.rows());
        tape.scale_rows(forecast, deviations, Some(means))
    }

    fn rows_per_pass(&self) -> usize {
        self.windows_per_pass * self.shape.channels
    }
}
