//! The hashed weights of the paper's models, and the step that trains them.

use super::Example;
use crate::rows::Rows;
use crate::terms::Term;

pub(super) const WIDTH: usize = 32;

#[derive(Clone, Debug, Default)]
pub(super) struct Embedding {
    pub weights: [f32; WIDTH],
    /// The weights as they were when the block began.
    pub published: [f32; WIDTH],
    pub squares: [f32; WIDTH],
}

impl Rows<Embedding> {
    /// The row of a term that is about to be learned, published first if this block has not yet used it.
    pub(super) fn open_published(
        &mut self,
        term: &Term,
        example: &Example<'_>,
        fresh: impl FnOnce() -> [f32; WIDTH],
    ) -> usize {
        let (row, used) = self.open(term, example.now, || Embedding { weights: fresh(), ..Embedding::default() });
        if used.is_none_or(|used| used < example.block_began) {
            self.weights[row].published = self.weights[row].weights;
        }
        row
    }
}

/// How a gradient moves the weights.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Descent {
    /// The paper's plain step, at this rate.
    Constant(f32),
    Adagrad,
}

impl Descent {
    /// Adagrad's rate, and the sum of squares with which it starts.
    const RATE: f32 = 0.04;
    const FLOOR: f32 = 0.1;

    /// Steps down the gradient `factor · slopes`.
    pub(super) fn step(self, weights: &mut [f32], squares: &mut [f32], slopes: &[f32], factor: f32) {
        match self {
            Self::Constant(rate) => {
                foretide_nn::kernels::add_scaled(slopes, -rate * factor, &mut weights[..slopes.len()])
            }
            Self::Adagrad => {
                for ((weight, square), slope) in weights.iter_mut().zip(squares).zip(slopes) {
                    let slope = factor * slope;
                    *square += slope * slope;
                    *weight -= Self::RATE * slope / (*square + Self::FLOOR).sqrt();
                }
            }
        }
    }
}
