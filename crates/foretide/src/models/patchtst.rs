//! PatchTST: Nie et al., *A Time Series is Worth 64 Words* (ICLR 2023).
//!
//! Each channel's window, with its last value repeated for one stride, is cut into overlapping patches. They are
//! embedded, given learned positions, encoded with residual attention scores, flattened, and mapped to the horizon.
//!
//! The paper's batch norm is a layer norm here, so that a forecast never depends on the rest of its batch. Windows that
//! are not standardised get no norm, since a layer norm would erase the level that a batch norm keeps.

use foretide_nn::{Affine, Param, Tape, Var, Weights};
use serde::{Deserialize, Serialize};

use super::encoder::{Encoder, Form, Scoring, Sizes};
use super::signal::WindowScale;
use super::{Backbone, Design, Schedule, affordable};
use crate::Result;
use crate::checks::within;
use crate::history::{Batch, Shape};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct PatchTst {
    #[serde(flatten)]
    sizes: Sizes,
    patch: usize,
    stride: usize,
    /// Whether each window is standardised. DSOF's paper runs without.
    normalise: bool,
}

impl Default for PatchTst {
    fn default() -> Self {
        let sizes = Sizes { layers: 3, width: 16, heads: 4, hidden: 128, dropout: 0.3 };
        Self { sizes, patch: 16, stride: 8, normalise: true }
    }
}

impl Design for PatchTst {
    fn check(&self) -> Result<()> {
        within("patch", self.patch, 1..=1024)?;
        within("stride", self.stride, 1..=self.patch)?;
        self.sizes.check()
    }

    fn schedule(&self) -> Schedule {
        Schedule::default()
    }

    fn build(&self, shape: Shape, weights: &mut Weights) -> Result<Box<dyn Backbone>> {
        let patch = self.patch.min(shape.lookback);
        let width = self.sizes.width;
        let patches = (shape.lookback - patch) / self.stride + 2;
        let largest = self.sizes.attention_entries(patches).max(patches * width * shape.horizon);
        affordable("patchtst", largest, || "shorten the lookback or the horizon, or lengthen the stride".into())?;
        Ok(Box::new(Network {
            embed: Affine::new(weights, "embed", patch, width),
            positions: weights.uniform("positions", (patches, width), 0.02),
            encoder: Encoder::new(weights, self.sizes, patches, Form { residual_scores: true, norms: self.normalise }),
            project: Affine::new(weights, "project", patches * width, shape.horizon),
            design: Self { patch, ..self.clone() },
            patches,
        }))
    }
}

struct Network {
    design: PatchTst,
    patches: usize,
    embed: Affine,
    positions: Param,
    encoder: Encoder,
    project: Affine,
}

impl Network {
    fn encode(&self, tape: &mut Tape<'_>, x: Var) -> Var {
        let PatchTst { patch, stride, .. } = self.design;
        let patches = tape.fill(x.rows() * self.patches, patch, |tape, out| {
            for (window, out) in tape.value(x).chunks_exact(x.cols()).zip(out.chunks_exact_mut(self.patches * patch)) {
                for (index, out) in out.chunks_exact_mut(patch).enumerate() {
                    let held = &window[window.len().min(index * stride)..window.len().min(index * stride + patch)];
                    out[..held.len()].copy_from_slice(held);
                    out[held.len()..].fill(window[window.len() - 1]);
                }
            }
        });
        let embedded = self.embed.apply(tape, patches);
        let positions = tape.param(self.positions);
        let tokens = tape.add_tiled(embedded, positions);
        let encoded = self.encoder.apply(tape, tokens, Scoring::PLAIN);
        self.project.apply(tape, encoded.reshape(x.rows()))
    }
}

impl Backbone for Network {
    fn forward(&self, tape: &mut Tape<'_>, _: &[Var], x: Var, _: Batch<'_>) -> Var {
        let scale = WindowScale::of(tape, x, self.design.normalise);
        let y = self.encode(tape, scale.standard);
        scale.undo(tape, y)
    }

    fn rows_per_pass(&self) -> usize {
        (192 / self.patches).max(1)
    }
}
