//! The Fourier-MLP of Yang et al., *Fourier Learning with Cyclical Data* (ICML 2022).
//!
//! ```text
//! h = relu(Σ value · embedding)        WIDTH wide: a first layer over hashed features
//! h ← h + relu(h V + a)                for each further layer
//! c = h W + b                          one coefficient for each of 1, sin φ, cos φ, sin 2φ, …
//! f = c · [1, sin φ, cos φ, sin 2φ, …]
//! ```
//!
//! The authors' code puts a ReLU on `c`, which fixes each coefficient's sign. We leave it out, so that `f` is exactly
//! the series of the paper. With no waves this is the plain online network.

use std::cell::RefCell;

use foretide_nn::kernels::{add_scaled, dot};
use foretide_nn::{Affine, Backprop, Param, Rng, Tape, Var, Weights, Workspace};

use super::embedding::{Embedding, WIDTH};
use super::{Example, Shape};
use crate::event::Link;
use crate::rows::{Moment, Rows};
use crate::terms::{Group, Term};

/// Events to a gradient step. The end of a block cuts a batch short.
const BATCH: usize = 16;

thread_local!(static BUFFERS: RefCell<(Workspace, Backprop)> = RefCell::default());

/// Where the network's matrices lie in its buffer.
#[derive(Clone, Debug)]
pub(super) struct Layers {
    hidden: Vec<Affine>,
    head: Affine,
    /// A batch's summed embeddings. They lie among the weights so that the tape finds their gradient.
    embedded: Param,
}

impl Layers {
    pub(super) fn declare(layers: usize, waves: usize, seed: u64) -> (Self, Weights) {
        let mut weights = Weights::new(seed);
        let head = Affine::within(&mut weights, "head", WIDTH, 1 + waves, 0.1);
        let hidden = (1..layers).map(|n| Affine::new(&mut weights, &format!("hidden.{n}"), WIDTH, WIDTH)).collect();
        let embedded = weights.uniform("embedded", (BATCH, WIDTH), 1.0);
        (Self { hidden, head, embedded }, weights)
    }

    fn coefficients(&self, tape: &mut Tape<'_>, embedded: Var) -> Var {
        let mut hidden = tape.relu(embedded);
        for layer in &self.hidden {
            let update = layer.apply(tape, hidden);
            let update = tape.relu(update);
            hidden = tape.add(hidden, update);
        }
        self.head.apply(tape, hidden)
    }

    /// Finds the gradient of a batch's summed loss, and returns that loss.
    fn gradient(&self, weights: &[f32], batch: &[Waiting], link: Link, backprop: &mut Backprop) -> f32 {
        let loss = |tape: &mut Tape<'_>, _: &[Var], _| {
            let embedded = tape.param(self.embedded.rows(0..batch.len()));
            let coefficients = self.coefficients(tape, embedded);
            tape.loss(coefficients, |tape, slopes| {
                let rows =
                    tape.value(coefficients).chunks(coefficients.cols()).zip(slopes.chunks_mut(coefficients.cols()));
                let mut loss = 0.0;
                for ((coefficients, slopes), Waiting { basis, label, .. }) in rows.zip(batch) {
                    let mean = link.mean(dot(coefficients, basis));
                    slopes.iter_mut().zip(basis).for_each(|(slope, wave)| *slope = (mean - label) * wave);
                    loss += match link {
                        Link::Logistic => -(1.0 - label - mean).abs().ln(),
                        Link::Identity => 0.5 * (mean - label).powi(2),
                    };
                }
                loss
            })
        };
        backprop.run(weights, 0, |_| Vec::new(), 1, loss)
    }
}

/// An event whose batch is not yet full.
#[derive(Clone, Debug)]
pub(super) struct Waiting {
    /// The row and value of each term.
    pub(super) terms: Vec<(usize, f32)>,
    pub(super) basis: Vec<f32>,
    pub(super) label: f32,
}

#[derive(Clone, Debug)]
pub(crate) struct Network {
    pub(super) rows: Rows<Embedding>,
    pub(super) weights: Vec<f32>,
    pub(super) published: Vec<f32>,
    pub(super) at_midnight: Vec<f32>,
    pub(super) squares: Vec<f32>,
    pub(super) batch: Vec<Waiting>,
}

fn basis(example: &Example<'_>, shape: &Shape) -> Vec<f32> {
    [&[1.0], &example.phases.waves[..shape.waves]].concat()
}

/// Only the intercept starts away from zero, so that an unseen category adds nothing.
fn first_embedding(term: &Term, seed: u64) -> [f32; WIDTH] {
    let mut rng = Rng::with_seed(term.key ^ seed);
    std::array::from_fn(|_| if term.group == Group::Shared { 0.5 * rng.f32() - 0.15 } else { 0.0 })
}

fn score(weights: &[f32], embedded: &[f32; WIDTH], basis: &[f32], shape: &Shape) -> f32 {
    BUFFERS.with_borrow_mut(|(space, _)| {
        let mut tape = Tape::new(weights, space);
        let embedded = tape.input(1, WIDTH, embedded);
        let coefficients = shape.layers.coefficients(&mut tape, embedded);
        dot(tape.value(coefficients), basis)
    })
}

impl Network {
    pub(super) fn new(shape: &Shape) -> Self {
        let weights = shape.first_weights.values().to_vec();
        let [published, at_midnight] = [weights.clone(), weights.clone()];
        let squares = vec![0.0; weights.len()];
        Self { rows: Rows::new(shape.bits), weights, published, at_midnight, squares, batch: Vec::new() }
    }

    pub(super) fn restore(&mut self, shape: &Shape) -> Option<()> {
        let size = shape.first_weights.values().len();
        let fits = |event: &Waiting| {
            event.basis.len() == 1 + shape.waves && event.terms.iter().all(|&(row, _)| row < self.rows.weights.len())
        };
        let sized = [&self.weights, &self.published, &self.at_midnight, &self.squares].map(Vec::len) == [size; 4];
        (sized && self.batch.len() < BATCH && self.batch.iter().all(fits)).then_some(())?;
        self.rows.restore(shape.bits)
    }

    pub(super) fn publish(&mut self, shape: &Shape) {
        if !self.batch.is_empty() {
            self.step(shape);
        }
        self.published.copy_from_slice(&self.weights);
    }

    pub(super) fn begin_day(&mut self, now: i64) {
        self.rows.begin_day(now);
        self.at_midnight.copy_from_slice(&self.weights);
    }

    pub(super) fn predict(&self, example: &Example<'_>, moment: Moment, shape: &Shape) -> f32 {
        let mut embedded = [0.0; WIDTH];
        for term in &example.terms.all {
            if let Some((row, _)) = self.rows.read(term, moment) {
                add_scaled(&row.weights, term.value, &mut embedded);
            }
        }
        score(
            if moment == Moment::Now { &self.weights } else { &self.at_midnight },
            &embedded,
            &basis(example, shape),
            shape,
        )
    }

    pub(super) fn learn(&mut self, example: &Example<'_>, label: f32, shape: &Shape) -> f32 {
        let open =
            |term: &Term| (self.rows.open_published(term, example, || first_embedding(term, shape.seed)), term.value);
        let event =
            Waiting { terms: example.terms.all.iter().map(open).collect(), basis: basis(example, shape), label };
        let mut embedded = [0.0; WIDTH];
        event
            .terms
            .iter()
            .for_each(|&(row, value)| add_scaled(&self.rows.weights[row].published, value, &mut embedded));
        let published = score(&self.published, &embedded, &event.basis, shape);
        self.batch.push(event);
        if self.batch.len() == BATCH {
            self.step(shape);
        }
        published
    }

    fn step(&mut self, shape: &Shape) {
        let layers = &shape.layers;
        let embedded = shape.layers.embedded.range();
        self.weights[embedded.clone()].fill(0.0);
        for (sum, event) in self.weights[embedded.clone()].chunks_mut(WIDTH).zip(&self.batch) {
            event.terms.iter().for_each(|&(row, value)| add_scaled(&self.rows.weights[row].weights, value, sum));
        }
        BUFFERS.with_borrow_mut(|(_, backprop)| {
            layers.gradient(&self.weights, &self.batch, shape.link, backprop);
            let gradient = backprop.gradient();
            shape.descent.step(&mut self.weights, &mut self.squares, &gradient[..embedded.start], 1.0);
            for (slopes, event) in gradient[embedded].chunks(WIDTH).zip(self.batch.drain(..)) {
                for (row, value) in event.terms {
                    let row = &mut self.rows.weights[row];
                    shape.descent.step(&mut row.weights, &mut row.squares, slopes, value);
                }
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gradient_matches_finite_differences() {
        let (layers, weights) = Layers::declare(3, 4, 3);
        let mut rng = Rng::with_seed(0);
        let mut event = |label| Waiting { terms: Vec::new(), basis: (0..5).map(|_| rng.f32() - 0.3).collect(), label };
        let batch: Vec<_> = (0..BATCH).map(|index| event((index % 2) as f32)).collect();
        for link in [Link::Logistic, Link::Identity] {
            foretide_nn::check_gradients(&weights, |weights, backprop| {
                layers.gradient(weights, &batch, link, backprop)
            })
            .unwrap();
        }
    }
}
