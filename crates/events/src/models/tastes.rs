//! What each id likes in the others: a factorisation machine (Rendle, ICDM 2010) with a Fourier series on top.
//!
//! Each user, item or other id has a vector of factors, and each pair of an event's ids adds `Σₖ uₖ vₖ bₖ(φ)` to the
//! score. Half the factors have b = 1, and the others the sine or the cosine of the shortest period's phase, so a taste
//! may change with the hour. Every factor has its own Kalman step.

use foretide_nn::Rng;
use foretide_nn::kernels::factors::{self, Correction, Expectation};
use foretide_nn::kernels::filter::{Belief, Row};

use super::{Example, Shape};
use crate::rows::{Moment, Rows};
use crate::terms::Term;

/// The factors that last. Of the others, half follow the sine and half the cosine.
const LASTING: usize = 8;
const WAVING: usize = 4;
/// The blend weighs the lasting factors' sum, and the others'.
pub(super) const PARTS: usize = 2;
/// The variance of a factor of each of those parts, when the blend takes the part as it is.
const PRIOR: [f32; PARTS] = [0.5, 0.1];
/// The variance follows the part's weight in the blend, up to this many times larger or smaller.
const MOST_ADJUSTMENT: f32 = 2.0;
/// A factor starts within this share of its deviation from zero. Larger ones would be noise that must be unlearned.
const FIRST_SIZE: f32 = 0.2;
/// The share of its lost doubt that a factor regains at each event, so that it never stops learning.
const RECOVERY: f32 = 1e-4;

#[derive(Clone, Debug)]
pub(super) struct Tastes {
    pub(super) rows: Rows<Belief>,
    /// The variance of each factor before any evidence.
    pub(super) prior: Row,
    /// The rows of the event in hand.
    pub(super) chosen: Vec<u32>,
}

fn basis(example: &Example<'_>) -> Row {
    std::array::from_fn(|lane| lane.checked_sub(LASTING).map_or(1.0, |lane| example.phases.waves[lane / WAVING]))
}

fn parts(expected: &Expectation) -> [f32; PARTS] {
    let (lasting, waving) = expected.parts.split_at(LASTING);
    [lasting.iter().sum(), waving.iter().sum()]
}

fn prior(trust: [f32; PARTS]) -> Row {
    let variance = |part: usize| PRIOR[part] * trust[part].clamp(MOST_ADJUSTMENT.recip(), MOST_ADJUSTMENT);
    std::array::from_fn(|lane| variance((lane >= LASTING).into()))
}

/// Factors that were all zero would have no gradient.
fn first_belief(term: &Term, seed: u64, prior: &Row) -> Belief {
    let mut rng = Rng::with_seed(term.key ^ seed);
    Belief::around(prior.map(|variance| FIRST_SIZE * variance.sqrt() * (2.0 * rng.f32() - 1.0)))
}

impl Tastes {
    pub(super) fn new(shape: &Shape) -> Self {
        Self { rows: Rows::new(shape.bits), prior: prior([1.0; PARTS]), chosen: Vec::new() }
    }

    pub(super) fn predict(&self, example: &Example<'_>, moment: Moment) -> [f32; PARTS] {
        let known = example.terms.ids().filter_map(|term| self.rows.read(term, moment));
        let mut rows = Vec::from_iter(known.map(|(row, _)| *row));
        rows.iter_mut().for_each(Belief::publish);
        parts(&factors::expect(&rows, &Vec::from_iter(0..rows.len() as u32), &basis(example), &self.prior))
    }

    /// What an event's `ids` expect of it, and the published parts of that. `None` unless there are two.
    #[inline]
    pub(super) fn expect<'a>(
        &mut self,
        ids: impl Iterator<Item = &'a Term>,
        example: &Example<'_>,
        shape: &Shape,
    ) -> Option<(Expectation, [f32; PARTS])> {
        self.chosen.clear();
        for term in ids {
            let (row, used) = self.rows.open(term, example.now, || first_belief(term, shape.seed, &self.prior));
            if used.is_some_and(|used| used < example.block_began) {
                self.rows.weights[row].publish();
            }
            self.chosen.push(row as u32);
        }
        let expect = || factors::expect(&self.rows.weights, &self.chosen, &basis(example), &self.prior);
        (self.chosen.len() >= 2).then(expect).map(|expected| (expected, parts(&expected)))
    }

    #[inline]
    pub(super) fn correct(&mut self, example: &Example<'_>, expected: &Expectation, step: f32, shrink: f32) {
        let correction = Correction { step, shrink, recovery: RECOVERY };
        factors::correct(&mut self.rows.weights, &self.chosen, [&basis(example), &self.prior], expected, correction);
    }

    /// Follows the weights that the blend gives its parts.
    pub(super) fn adjust_prior(&mut self, trust: [f32; PARTS]) {
        self.prior = prior(trust);
    }
}
