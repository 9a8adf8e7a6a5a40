//! A Kalman filter with a diagonal covariance, over a sparse selection of rows of weights.
//!
//! An observation measures `Σ tap.value · (row.mean · basis)`. Each lane drifts back towards its prior at its own rate,
//! which is applied only when a row is next used.

use fearless_simd::prelude::*;
use serde::{Deserialize, Serialize};

use super::{LANES, Lanes};

/// How many groups of rows have their own prior and their own sum.
pub const GROUPS: usize = 4;

/// One value for each weight of a row.
pub type Row = [f32; LANES];

/// What is believed of one row of weights.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[repr(align(64))]
pub struct Belief {
    mean: Row,
    /// The variance, as a share of the prior's.
    doubt: Row,
    /// The mean as it was when last published, and aged since.
    published: Row,
}

impl Default for Belief {
    fn default() -> Self {
        Self { mean: [0.0; LANES], doubt: [1.0; LANES], published: [0.0; LANES] }
    }
}

/// The prior and the drift of each lane.
#[derive(Clone, Copy, Debug)]
pub struct Dynamics<'a> {
    /// The prior variances in each group.
    pub prior: &'a [Row; GROUPS],
    /// How fast the variance returns to the prior's, in units of [`Tap::age`].
    pub rate: &'a Row,
    /// 1 where the mean also returns to zero, and 0 where it stays.
    pub reverts: &'a Row,
}

/// A row's part in one observation.
#[derive(Clone, Copy, Debug)]
pub struct Tap {
    /// Which row.
    pub row: u32,
    /// What the row is multiplied by.
    pub value: f32,
    /// How long ago the row was last advanced.
    pub age: f32,
    /// Its group, below [`GROUPS`].
    pub group: u8,
    /// Whether to publish its mean first.
    pub publish: bool,
}

/// What the rows expect of an observation.
#[derive(Clone, Copy, Debug)]
pub struct Expectation {
    /// By the present means.
    pub mean: f32,
    /// The variance of that.
    pub variance: f32,
    /// By the published means, for each group and lane.
    pub parts: [Row; GROUPS],
}

#[inline(always)]
fn lanes<S: Simd>(simd: S, row: &Row) -> Lanes<S> {
    Lanes::load_array_ref(simd, row)
}

/// `1 − e^(−rate · age)` by a rational form, which unlike the difference stays exact for tiny ages.
#[inline(always)]
fn lost<S: Simd>(rate: Lanes<S>, age: f32) -> Lanes<S> {
    // The bound keeps the square finite.
    let x = (rate * age).min(1e6);
    let series = x * x.mul_add(0.5, 1.0);
    series / (series + 1.0)
}

vectorised! {
    /// The parts of what the present means expect, once aged. It changes no row.
    pub fn expect(simd; rows: &[Belief], taps: &[Tap], basis: &Row, dynamics: &Dynamics<'_>) -> [Row; GROUPS] {
        let [basis, rate, reverts] = [lanes(simd, basis), lanes(simd, dynamics.rate), lanes(simd, dynamics.reverts)];
        let mut parts = [[0.0; LANES]; GROUPS];
        for tap in taps {
            let kept = Lanes::splat(simd, 1.0) - lost(rate, tap.age) * reverts;
            let part = &mut parts[usize::from(tap.group)];
            (lanes(simd, &rows[tap.row as usize].mean) * kept).mul_add(basis * tap.value, lanes(simd, part)).store_array(part);
        }
        parts
    }
}

vectorised! {
    /// Ages the rows, and returns what they then expect.
    pub fn advance(simd; rows: &mut [Belief], taps: &[Tap], basis: &Row, dynamics: &Dynamics<'_>) -> Expectation {
        let [basis, rate, reverts] = [lanes(simd, basis), lanes(simd, dynamics.rate), lanes(simd, dynamics.reverts)];
        let (zero, one) = (Lanes::splat(simd, 0.0), Lanes::splat(simd, 1.0));
        let (mut total, mut variance, mut parts) = (zero, zero, [[0.0; LANES]; GROUPS]);
        for tap in taps {
            let (row, group) = (&mut rows[tap.row as usize], usize::from(tap.group));
            let lost = lost(rate, tap.age);
            let kept = one - lost * reverts;
            let mean = lanes(simd, &row.mean) * kept;
            let published = lanes(simd, if tap.publish { &row.mean } else { &row.published }) * kept;
            let doubt = lanes(simd, &row.doubt);
            let doubt = ((one - doubt) * lost).mul_add(one + one - lost, doubt);
            mean.store_array(&mut row.mean);
            doubt.store_array(&mut row.doubt);
            published.store_array(&mut row.published);

            let x = basis * tap.value;
            total = mean.mul_add(x, total);
            variance = (doubt * lanes(simd, &dynamics.prior[group])).mul_add(x * x, variance);
            published.mul_add(x, lanes(simd, &parts[group])).store_array(&mut parts[group]);
        }
        Expectation { mean: total.reduce_sum(), variance: variance.reduce_sum(), parts }
    }
}

vectorised! {
    /// Corrects the rows just [advanced](advance). For a residual `r` whose variance in all is `s`, `step` is `r / s`
    /// and `shrink` is `1 / s`.
    pub fn correct(simd; rows: &mut [Belief], taps: &[Tap], basis: &Row, dynamics: &Dynamics<'_>, step: f32, shrink: f32) {
        let basis = lanes(simd, basis);
        for tap in taps {
            let row = &mut rows[tap.row as usize];
            let (x, doubt) = (basis * tap.value, lanes(simd, &row.doubt));
            let gain = doubt * lanes(simd, &dynamics.prior[usize::from(tap.group)]) * x;
            gain.mul_add(step, lanes(simd, &row.mean)).store_array(&mut row.mean);
            (doubt - doubt * gain * (x * shrink)).store_array(&mut row.doubt);
        }
    }
}
