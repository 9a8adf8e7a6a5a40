//! The encoder that the transformers share, and its parts.
//!
//! ```text
//! u = Norm(x + Attention(x))        x ← Norm(u + W₂ GELU(W₁ u))
//! ```

use foretide_nn::{Affine, Heads, LayerNorm, Offsets, Param, Tape, Var, Weights};
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::checks::{refusal, within};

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

/// Where the models' encoders differ.
#[derive(Clone, Copy)]
pub(super) struct Form {
    /// Whether each layer adds the scores of the one before to its own.
    pub(super) residual_scores: bool,
    pub(super) norms: bool,
}

pub(super) struct Attention {
    query: Affine,
    /// A bias here would shift all of a query's scores alike, and so change nothing.
    key: Param,
    value: Affine,
    output: Affine,
    heads: Heads,
}

/// What changes the scores: a column with a factor for each sequence, and offsets.
#[derive(Clone, Copy)]
pub(super) struct Scoring {
    pub(super) factors: Option<Var>,
    pub(super) offsets: Offsets,
}

impl Scoring {
    pub(super) const PLAIN: Self = Self { factors: None, offsets: Offsets::None };
}

impl Attention {
    pub(super) fn new(weights: &mut Weights, name: &str, width: usize, heads: Heads) -> Self {
        Self {
            query: Affine::new(weights, &format!("{name}.query"), width, width),
            key: weights.uniform(&format!("{name}.key"), (width, width), (width as f32).sqrt().recip()),
            value: Affine::new(weights, &format!("{name}.value"), width, width),
            output: Affine::new(weights, &format!("{name}.output"), width, width),
            heads,
        }
    }

    /// What the tokens `x` take from those of `source`, and the scores.
    pub(super) fn apply(&self, tape: &mut Tape<'_>, x: Var, source: Var, scoring: Scoring) -> [Var; 2] {
        let key = tape.param(self.key);
        let mut queries = self.query.apply(tape, x);
        if let Some(factors) = scoring.factors {
            queries = tape.multiply_rows(queries.reshape(factors.rows()), factors).reshape(x.rows());
        }
        let keys = tape.product(source, key);
        let values = self.value.apply(tape, source);
        let scores = tape.attention_scores(queries, keys, self.heads, scoring.offsets);
        let attended = tape.attend(scores, values, self.heads);
        [self.output.apply(tape, attended), scores]
    }
}

pub(super) struct FeedForward {
    widen: Affine,
    narrow: Affine,
    dropout: f32,
}

impl FeedForward {
    pub(super) fn new(weights: &mut Weights, name: &str, Sizes { width, hidden, dropout, .. }: Sizes) -> Self {
        let widen = Affine::new(weights, &format!("{name}.widen"), width, hidden);
        Self { widen, narrow: Affine::new(weights, &format!("{name}.narrow"), hidden, width), dropout }
    }

    pub(super) fn apply(&self, tape: &mut Tape<'_>, x: Var) -> Var {
        let wide = self.widen.apply(tape, x);
        let active = tape.gelu(wide);
        let kept = tape.dropout(active, self.dropout);
        self.narrow.apply(tape, kept)
    }
}

pub(super) fn add_and_norm(tape: &mut Tape<'_>, x: Var, update: Var, dropout: f32, norm: Option<LayerNorm>) -> Var {
    let update = tape.dropout(update, dropout);
    let sum = tape.add(x, update);
    norm.map_or(sum, |norm| norm.apply(tape, sum))
}

struct Layer {
    attention: Attention,
    feed_forward: FeedForward,
    norms: [Option<LayerNorm>; 2],
}

pub(super) struct Encoder {
    layers: Vec<Layer>,
    dropout: f32,
    residual_scores: bool,
}

impl Encoder {
    pub(super) fn new(weights: &mut Weights, sizes: Sizes, tokens: usize, form: Form) -> Self {
        let Form { residual_scores, norms } = form;
        let layer = |n: usize| {
            let name = format!("encoder.{n}");
            Layer {
                attention: Attention::new(weights, &name, sizes.width, Heads::within(tokens, sizes.heads)),
                feed_forward: FeedForward::new(weights, &name, sizes),
                norms: ["attention_norm", "norm"]
                    .map(|part| norms.then(|| LayerNorm::new(weights, &format!("{name}.{part}"), sizes.width))),
            }
        };
        Self { layers: (0..sizes.layers).map(layer).collect(), dropout: sizes.dropout, residual_scores }
    }

    pub(super) fn apply(&self, tape: &mut Tape<'_>, tokens: Var, mut scoring: Scoring) -> Var {
        let mut x = tape.dropout(tokens, self.dropout);
        for layer in &self.layers {
            let [update, scores] = layer.attention.apply(tape, x, x, scoring);
            if self.residual_scores {
                scoring.offsets = Offsets::Scores(scores);
            }
            let u = add_and_norm(tape, x, update, self.dropout, layer.norms[0]);
            let update = layer.feed_forward.apply(tape, u);
            x = add_and_norm(tape, u, update, self.dropout, layer.norms[1]);
        }
        x
    }
}
