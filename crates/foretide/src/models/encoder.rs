//! The transformer encoder that PatchTST and iTransformer share.
//!
//! ```text
//! u = Norm(x + Attention(x))        x ← Norm(u + W₂ GELU(W₁ u))
//! ```

use foretide_nn::{Affine, Heads, LayerNorm, Param, Tape, Var, Weights};
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::settings::{refusal, within};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Sizes {
    pub(super) layers: usize,
    pub(super) width: usize,
    pub(super) heads: usize,
    /// The width inside the feed-forward block.
    pub(super) hidden: usize,
    pub(super) dropout: f32,
}

impl Sizes {
    pub(super) fn check(self) -> Result<()> {
        within("layers", self.layers, 1..=16)?;
        within("width", self.width, 2..=1024)?;
        within("hidden", self.hidden, 1..=4096)?;
        within("dropout", self.dropout, 0.0..=0.9)?;
        if !self.width.is_multiple_of(self.heads) {
            return Err(refusal(format!("heads must divide the width of {}, and {} does not", self.width, self.heads)));
        }
        Ok(())
    }

    /// How many numbers one sequence's attention holds.
    pub(super) fn attention_entries(self, tokens: usize) -> usize {
        self.layers * self.heads * tokens * tokens
    }
}

/// Where the two models' encoders differ.
#[derive(Clone, Copy)]
pub(super) struct Form {
    /// Whether each layer adds the scores of the one before to its own.
    pub(super) residual_scores: bool,
    pub(super) norms: bool,
}

struct Layer {
    query: Affine,
    /// A bias here would shift all of a query's scores alike, and so change nothing.
    key: Param,
    value: Affine,
    output: Affine,
    widen: Affine,
    narrow: Affine,
    norms: [Option<LayerNorm>; 2],
}

pub(super) struct Encoder {
    layers: Vec<Layer>,
    heads: Heads,
    pub(super) dropout: f32,
    residual_scores: bool,
}

impl Encoder {
    pub(super) fn new(weights: &mut Weights, sizes: Sizes, tokens: usize, form: Form) -> Self {
        let Form { residual_scores, norms } = form;
        let Sizes { width, hidden, .. } = sizes;
        let layer = |n: usize| {
            let name = |part: &str| format!("encoder.{n}.{part}");
            Layer {
                query: Affine::new(weights, &name("query"), width, width),
                key: weights.uniform(&name("key"), (width, width), (width as f32).sqrt().recip()),
                value: Affine::new(weights, &name("value"), width, width),
                output: Affine::new(weights, &name("output"), width, width),
                widen: Affine::new(weights, &name("widen"), width, hidden),
                narrow: Affine::new(weights, &name("narrow"), hidden, width),
                norms: ["attention_norm", "norm"]
                    .map(|part| norms.then(|| LayerNorm::new(weights, &name(part), width))),
            }
        };
        let layers = (0..sizes.layers).map(layer).collect();
        Self { layers, heads: Heads { tokens, count: sizes.heads }, dropout: sizes.dropout, residual_scores }
    }

    pub(super) fn apply(&self, tape: &mut Tape<'_>, tokens: Var) -> Var {
        let mut x = tape.dropout(tokens, self.dropout);
        let mut earlier = None;
        for layer in &self.layers {
            let key = tape.param(layer.key);
            let queries = layer.query.apply(tape, x);
            let keys = tape.product(x, key);
            let values = layer.value.apply(tape, x);
            let scores = tape.attention_scores(queries, keys, self.heads, earlier);
            earlier = self.residual_scores.then_some(scores);
            let attended = tape.attend(scores, values, self.heads);
            let update = layer.output.apply(tape, attended);
            let u = self.add_and_norm(tape, x, update, layer.norms[0]);

            let wide = layer.widen.apply(tape, u);
            let active = tape.gelu(wide);
            let kept = tape.dropout(active, self.dropout);
            let update = layer.narrow.apply(tape, kept);
            x = self.add_and_norm(tape, u, update, layer.norms[1]);
        }
        x
    }

    fn add_and_norm(&self, tape: &mut Tape<'_>, x: Var, update: Var, norm: Option<LayerNorm>) -> Var {
        let update = tape.dropout(update, self.dropout);
        let sum = tape.add(x, update);
        norm.map_or(sum, |norm| norm.apply(tape, sum))
    }
}
