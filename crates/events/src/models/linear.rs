//! The linear Fourier model of Yang et al., *Fourier Learning with Cyclical Data* (ICML 2022).
//!
//! `f(x, t) = α(t) · x`, where each entry of `α` is `b₀ + Σₙ aₙ sin nφ + bₙ cos nφ`. With no waves it is the plain
//! online linear model.

use foretide_nn::kernels::dot;

use super::embedding::{Embedding, WIDTH};
use super::{Example, Shape};
use crate::rows::{Moment, Rows};

#[derive(Clone, Debug)]
pub(crate) struct Linear {
    pub(super) rows: Rows<Embedding>,
}

fn basis(example: &Example<'_>, shape: &Shape) -> [f32; WIDTH] {
    let mut basis = [0.0; WIDTH];
    basis[0] = 1.0;
    basis[1..=shape.waves].copy_from_slice(&example.phases.waves[..shape.waves]);
    basis
}

impl Linear {
    pub(super) fn new(shape: &Shape) -> Self {
        Self { rows: Rows::new(shape.bits) }
    }

    pub(super) fn restore(&mut self, shape: &Shape) -> Option<()> {
        self.rows.restore(shape.bits)
    }

    pub(super) fn predict(&self, example: &Example<'_>, moment: Moment, shape: &Shape) -> f32 {
        let basis = basis(example, shape);
        let known = example.terms.all.iter().filter_map(|term| Some((term.value, self.rows.read(term, moment)?.0)));
        known.map(|(value, row)| value * dot(&row.weights, &basis)).sum()
    }

    pub(super) fn learn(&mut self, example: &Example<'_>, label: f32, shape: &Shape) -> f32 {
        let basis = basis(example, shape);
        let slope = shape.link.mean(self.predict(example, Moment::Now, shape)) - label;
        let mut published = 0.0;
        for term in &example.terms.all {
            let row = self.rows.open_published(term, example, || [0.0; WIDTH]);
            let row = &mut self.rows.weights[row];
            published += term.value * dot(&row.published, &basis);
            shape.descent.step(&mut row.weights, &mut row.squares, &basis, slope * term.value);
        }
        published
    }
}
