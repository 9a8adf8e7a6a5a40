//! An extended Kalman filter with a diagonal covariance, for the factors of a factorisation machine.
//!
//! An observation measures `Σ_{i<j} (rowᵢ ⊙ rowⱼ) · basis` over some rows.

use fearless_simd::prelude::*;

use super::filter::{Belief, Row, Share};
use super::splat;

/// What some rows expect of an observation.
#[derive(Clone, Copy, Debug)]
pub struct Expectation {
    /// By the present means.
    pub mean: f32,
    /// The variance of that.
    pub variance: f32,
    /// By the published means, for each lane.
    pub parts: Row,
    /// The sum of the rows' means.
    sum: Row,
}

/// How an observation corrects the rows. For a residual `r` whose variance in all is `s`:
#[derive(Clone, Copy, Debug)]
pub struct Correction {
    /// `r / s`
    pub step: f32,
    /// `1 / s`
    pub shrink: f32,
    /// The share of the doubt that was lost which comes back, since the other rows have moved meanwhile.
    pub recovery: f32,
}

impl Belief {
    /// A belief with all its doubt, around `mean`.
    pub fn around(mean: Row) -> Self {
        Self { mean, ..Self::default() }
    }

    /// Makes its mean the published one.
    #[inline]
    pub fn publish(&mut self) {
        self.published = self.mean;
    }
}

vectorised! {
    /// What the `chosen` rows expect, given the prior variance of each lane.
    pub fn expect(simd; rows: &[Belief], chosen: &[u32], basis: &Row, prior: &Row) -> Expectation {
        let zero = splat(simd, 0.0);
        let (mut mean, mut variance) = (zero, zero);
        let (mut parts, mut sums) = (Row::default(), Row::default());
        for share in Share::all(simd) {
            let (basis, prior) = (share.of(basis), share.of(prior));
            let (mut sum, mut published, mut doubts) = (zero, zero, zero);
            let (mut products, mut published_products, mut spread) = (zero, zero, zero);
            for row in chosen.iter().map(|&row| &rows[row as usize]) {
                let doubt = share.of(&row.doubt) * prior;
                products = sum.mul_add(share.of(&row.mean), products);
                published_products = published.mul_add(share.of(&row.published), published_products);
                spread = doubts.mul_add(doubt, spread);
                sum += share.of(&row.mean);
                published += share.of(&row.published);
                doubts += doubt;
            }
            for row in chosen.iter().map(|&row| &rows[row as usize]) {
                let others = sum - share.of(&row.mean);
                spread = (share.of(&row.doubt) * prior).mul_add(others * others, spread);
            }
            mean = products.mul_add(basis, mean);
            variance = spread.mul_add(basis * basis, variance);
            share.set(&mut parts, published_products * basis);
            share.set(&mut sums, sum);
        }
        Expectation { mean: mean.reduce_sum(), variance: variance.reduce_sum(), parts, sum: sums }
    }
}

vectorised! {
    /// Corrects the rows whose expectation this was.
    pub fn correct(simd; rows: &mut [Belief], chosen: &[u32], lanes: [&Row; 2], expected: &Expectation, by: Correction) {
        let [basis, prior] = lanes;
        for &row in chosen {
            let row = &mut rows[row as usize];
            for share in Share::all(simd) {
                let (mean, doubt) = (share.of(&row.mean), share.of(&row.doubt));
                let x = (share.of(&expected.sum) - mean) * share.of(basis);
                let gain = doubt * share.of(prior) * x;
                let doubt = doubt - doubt * gain * (x * by.shrink);
                share.set(&mut row.mean, gain.mul_add(by.step, mean));
                share.set(&mut row.doubt, (splat(simd, 1.0) - doubt).mul_add(by.recovery, doubt));
            }
        }
    }
}
