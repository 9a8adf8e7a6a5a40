//! The layers that work on each token alone. Each takes one strip.

use foretide_data::Result;
use foretide_nn::{Matrix, Quantised, View, ViewMut, Write, kernels, multiply};

use crate::Precision;
use crate::config::Config;
use crate::strips::{Buffer, zeroed};
use crate::weights::{Tensor, Weights};

/// One thread's room for the values between a strip's layers.
pub(crate) struct Scratch {
    pub(crate) width: usize,
    input: Buffer,
    hidden: Buffer,
}

impl Scratch {
    pub(crate) fn new(config: &Config, width: usize) -> Self {
        let input = zeroed(config.width.max(config.attention_width()) * width);
        Self { width, input, hidden: zeroed(config.hidden_width * width) }
    }

    /// Room for so many features.
    pub(crate) fn input(&mut self, features: usize) -> &mut [f32] {
        &mut self.input[..features * self.width]
    }
}

/// A linear map.
pub(crate) enum Projection {
    /// Matrices of the file, one below the other.
    Mapped(Vec<Tensor>),
    Folded(Matrix),
    Rounded(Quantised),
}

impl Projection {
    pub(crate) fn new(parts: Vec<Tensor>, precision: Precision) -> Self {
        Self::rounded(&Vec::from_iter(parts.iter().map(Tensor::view)), precision).unwrap_or(Self::Mapped(parts))
    }

    /// The map that does `first` and then `second`.
    pub(crate) fn folded(first: &Tensor, second: &Tensor, precision: Precision) -> Self {
        let side = second.rows();
        let mut values = zeroed(side * side);
        multiply(ViewMut::new(&mut values, side, side), second.view(), first.view(), Write::Replace);
        Self::rounded(&[View::new(&values, side, side)], precision)
            .unwrap_or_else(|| Self::Folded(Matrix::from_slice(side, side, &values)))
    }

    fn rounded(parts: &[View<'_>], precision: Precision) -> Option<Self> {
        (precision == Precision::Int8).then(|| Quantised::new(parts)).flatten().map(Self::Rounded)
    }

    /// It may spoil `x`.
    pub(crate) fn apply(&self, out: &mut [f32], x: &mut [f32], width: usize, write: Write) {
        match self {
            Self::Mapped(parts) => {
                let outs = out.chunks_exact_mut(parts[0].rows() * width);
                parts.iter().zip(outs).for_each(|(part, out)| product(out, part.view(), x, width, write));
            }
            Self::Folded(matrix) => product(out, matrix.view(), x, width, write),
            Self::Rounded(matrix) => matrix.multiply(out, x, write),
        }
    }
}

fn product(out: &mut [f32], weights: View<'_>, x: &[f32], width: usize, write: Write) {
    let rows = out.len() / width;
    multiply(ViewMut::new(out, rows, width), weights, View::new(x, x.len() / width, width), write);
}

/// The layer norm of T5, which neither centres nor shifts.
pub(crate) struct Norm {
    gains: Vec<f32>,
    epsilon: f32,
}

impl Norm {
    pub(crate) fn new(config: &Config, weights: &Weights, name: &str) -> Result<Self> {
        Ok(Self { gains: weights.vector(&format!("{name}.weight"), config.width)?, epsilon: config.epsilon })
    }

    pub(crate) fn apply<'a>(&self, x: &[f32], out: &'a mut [f32]) -> &'a mut [f32] {
        let out = &mut out[..x.len()];
        kernels::rms_norm_columns(x, &self.gains, self.epsilon, out);
        out
    }

    /// Writes a projection of the normalised `x`.
    pub(crate) fn project(&self, x: &[f32], projection: &Projection, out: &mut [f32], scratch: &mut Scratch) {
        projection.apply(out, self.apply(x, &mut scratch.input), scratch.width, Write::Replace);
    }

    /// Adds such a projection to `x` itself.
    pub(crate) fn add_projection(&self, x: &mut [f32], projection: &Projection, scratch: &mut Scratch) {
        let normalised = self.apply(x, &mut scratch.input);
        projection.apply(x, normalised, scratch.width, Write::Add);
    }
}

/// `x += down · relu(up · norm(x))`
pub(crate) struct FeedForward {
    norm: Norm,
    up: Projection,
    down: Projection,
}

impl FeedForward {
    pub(crate) fn new(config: &Config, weights: &Weights, name: &str, precision: Precision) -> Result<Self> {
        let projection = |part: &str, rows, cols| {
            weights
                .matrix(&format!("{name}.mlp.{part}.weight"), rows, cols)
                .map(|it| Projection::new(vec![it], precision))
        };
        Ok(Self {
            norm: Norm::new(config, weights, &format!("{name}.layer_norm"))?,
            up: projection("wi", config.hidden_width, config.width)?,
            down: projection("wo", config.width, config.hidden_width)?,
        })
    }

    pub(crate) fn apply(&self, x: &mut [f32], Scratch { width, input, hidden }: &mut Scratch) {
        self.up.apply(hidden, self.norm.apply(x, input), *width, Write::Replace);
        kernels::rectify(hidden);
        self.down.apply(x, hidden, *width, Write::Add);
    }
}

/// `output · relu(hidden · x + b) + residual · x + c`, which turns patches into tokens and tokens into patches.
pub(crate) struct PatchEmbedding {
    hidden: Tensor,
    hidden_bias: Vec<f32>,
    output: Projection,
    residual: Tensor,
    bias: Vec<f32>,
}

impl PatchEmbedding {
    pub(crate) fn new(
        config: &Config,
        weights: &Weights,
        name: &str,
        [inputs, outputs]: [usize; 2],
        precision: Precision,
    ) -> Result<Self> {
        let matrix = |layer: &str, rows, cols| weights.matrix(&format!("{name}.{layer}_layer.weight"), rows, cols);
        let bias = |layer: &str, len| weights.vector(&format!("{name}.{layer}_layer.bias"), len);
        Ok(Self {
            hidden: matrix("hidden", config.hidden_width, inputs)?,
            hidden_bias: bias("hidden", config.hidden_width)?,
            output: Projection::new(vec![matrix("output", outputs, config.hidden_width)?], precision),
            residual: matrix("residual", outputs, inputs)?,
            bias: bias("output", outputs)?.iter().zip(bias("residual", outputs)?).map(|(a, b)| a + b).collect(),
        })
    }

    pub(crate) fn outputs(&self) -> usize {
        self.bias.len()
    }

    pub(crate) fn apply(&self, x: &[f32], out: &mut [f32], Scratch { width, hidden, .. }: &mut Scratch) {
        let affine = |out: &mut [f32], weights: &Tensor, bias: &[f32]| {
            out.chunks_exact_mut(*width).zip(bias).for_each(|(row, &bias)| row.fill(bias));
            product(out, weights.view(), x, *width, Write::Add);
        };
        affine(hidden, &self.hidden, &self.hidden_bias);
        kernels::rectify(hidden);
        affine(out, &self.residual, &self.bias);
        self.output.apply(out, hidden, *width, Write::Add);
    }
}
