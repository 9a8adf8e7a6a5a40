//! iTransformer: Liu et al., *Inverted Transformers Are Effective for Time Series Forecasting* (ICLR 2024).
//!
//! Each channel's normalised window is one token, and so is the window's phase in the day, the week and the year. The
//! tokens are embedded, attend to each other, and those of the channels are mapped to the horizon.

use foretide_nn::{Affine, LayerNorm, Tape, Var, Weights};
use serde::{Deserialize, Serialize};

use super::encoder::{Encoder, Form, Scoring, Sizes};
use super::signal::normalised;
use super::{Backbone, Design, Schedule, affordable};
use crate::Result;
use crate::history::{Batch, Shape};

const CALENDAR_TOKENS: usize = 3;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ITransformer {
    #[serde(flatten)]
    sizes: Sizes,
}

impl Default for ITransformer {
    fn default() -> Self {
        Self { sizes: Sizes { layers: 2, width: 128, heads: 8, hidden: 128, dropout: 0.1 } }
    }
}

impl Design for ITransformer {
    fn check(&self) -> Result<()> {
        self.sizes.check()
    }

    fn schedule(&self) -> Schedule {
        Schedule { rate: 2e-4, ..Schedule::default() }
    }

    fn mixes(&self) -> bool {
        true
    }

    fn build(&self, shape: Shape, weights: &mut Weights) -> Result<Box<dyn Backbone>> {
        let tokens = shape.channels + CALENDAR_TOKENS;
        let width = self.sizes.width;
        affordable("itransformer", self.sizes.attention_entries(tokens), || {
            format!(
                "each of the {} series attends to every other; choose a model that takes them apart",
                shape.channels
            )
        })?;
        affordable("itransformer", width * shape.horizon, || "shorten the horizon".into())?;
        Ok(Box::new(Network {
            channels: shape.channels,
            embed: Affine::new(weights, "embed", shape.lookback, width),
            encoder: Encoder::new(weights, self.sizes, tokens, Form { residual_scores: false, norms: true }),
            norm: LayerNorm::new(weights, "norm", width),
            project: Affine::new(weights, "project", width, shape.horizon),
        }))
    }
}

struct Network {
    channels: usize,
    embed: Affine,
    encoder: Encoder,
    norm: LayerNorm,
    project: Affine,
}

impl Backbone for Network {
    fn forward(&self, tape: &mut Tape<'_>, _: &[Var], x: Var, batch: Batch<'_>) -> Var {
        let windows = x.rows() / self.channels;
        let tokens = self.channels + CALENDAR_TOKENS;
        let lookback = x.cols();
        normalised(tape, x, lookback, |tape, x| {
            let inputs = tape.fill(windows * tokens, lookback, |tape, out| {
                for (window, out) in out.chunks_exact_mut(tokens * lookback).enumerate() {
                    let phases = batch
                        .history
                        .layout()
                        .calendar
                        .phases(batch.windows[window].origin - lookback as i64, lookback);
                    for (token, out) in out.chunks_exact_mut(lookback).enumerate() {
                        match token.checked_sub(self.channels) {
                            None => {
                                out.copy_from_slice(&tape.value(x)[(token * windows + window) * lookback..][..lookback])
                            }
                            Some(cycle) => {
                                out.iter_mut().zip(&phases).for_each(|(out, phase)| *out = phase[cycle] - 0.5)
                            }
                        }
                    }
                }
            });
            let encoded = tape.roughly(|tape| {
                let embedded = self.embed.apply(tape, inputs);
                self.encoder.apply(tape, embedded, Scoring::PLAIN)
            });
            let by_channel =
                tape.gather(encoded, (0..x.rows()).map(|row| row % windows * tokens + row / windows).collect());
            let normed = self.norm.apply(tape, by_channel);
            self.project.apply(tape, normed)
        })
    }
}
