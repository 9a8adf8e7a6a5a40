//! A Kalman filter with a diagonal covariance, over a sparse selection of rows of weights.
//!
//! An observation measures `Σ tap.value · (row.mean · basis)`. Each lane drifts back towards its prior at its own rate,
//! which is applied only when a row is next used.

use fearless_simd::prelude::*;

use super::{LANES, Vector, load, splat, store};

/// How many groups of rows have their own prior and their own sum.
pub const GROUPS: usize = 4;

/// One value for each weight of a row.
pub type Row = [f32; LANES];

/// What is believed of one row of weights.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
pub struct Belief {
    pub(crate) mean: Row,
    /// The variance, as a share of the prior's.
    pub(crate) doubt: Row,
    /// The mean as it was when last published, and aged since.
    pub(crate) published: Row,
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

/// One vector's share of each row.
#[derive(Clone, Copy)]
pub(super) struct Share<S> {
    simd: S,
    first: usize,
}

impl<S: Simd> Share<S> {
    #[inline(always)]
    pub(super) fn all(simd: S) -> impl Iterator<Item = Self> {
        (0..LANES / S::f32s::LEN).map(move |vector| Self { simd, first: vector * S::f32s::LEN })
    }

    #[inline(always)]
    pub(super) fn of(self, row: &Row) -> Vector<S> {
        load(self.simd, &row[self.first..])
    }

    #[inline(always)]
    pub(super) fn set(self, row: &mut Row, values: Vector<S>) {
        store::<S, _>(values, &mut row[self.first..]);
    }
}

/// `1 − e^(−rate · age)` by a rational form, which unlike the difference stays exact for tiny ages.
#[inline(always)]
fn lost<S: Simd>(rate: Vector<S>, age: f32) -> Vector<S> {
    // The bound keeps the square finite.
    let x = (rate * age).min(1e6);
    let series = x * x.mul_add(0.5, 1.0);
    series / (series + 1.0)
}

vectorised! {
    /// The parts of what the present means expect, once aged. It changes no row.
    pub fn expect(simd; rows: &[&Belief], taps: &[Tap], basis: &Row, dynamics: &Dynamics<'_>) -> [Row; GROUPS] {
        let mut parts = [[0.0; LANES]; GROUPS];
        for share in Share::all(simd) {
            let basis = share.of(basis);
            let rate = share.of(dynamics.rate);
            let reverts = share.of(dynamics.reverts);
            for tap in taps {
                let kept = splat(simd, 1.0) - lost::<S>(rate, tap.age) * reverts;
                let mean = share.of(&rows[tap.row as usize].mean) * kept;
                let part = &mut parts[usize::from(tap.group)];
                share.set(part, mean.mul_add(basis * tap.value, share.of(part)));
            }
        }
        parts
    }
}

vectorised! {
    /// Ages the rows, and returns what they then expect.
    pub fn advance(simd; rows: &mut [Belief], taps: &[Tap], basis: &Row, dynamics: &Dynamics<'_>) -> Expectation {
        let one = splat(simd, 1.0);
        let mut total = splat(simd, 0.0);
        let mut variance = splat(simd, 0.0);
        let mut parts = [[0.0; LANES]; GROUPS];
        for share in Share::all(simd) {
            let basis = share.of(basis);
            let rate = share.of(dynamics.rate);
            let reverts = share.of(dynamics.reverts);
            for tap in taps {
                let row = &mut rows[tap.row as usize];
                let lost = lost::<S>(rate, tap.age);
                let kept = one - lost * reverts;
                let mean = share.of(&row.mean) * kept;
                let published = share.of(if tap.publish { &row.mean } else { &row.published }) * kept;
                let doubt = share.of(&row.doubt);
                let doubt = ((one - doubt) * lost).mul_add(one + one - lost, doubt);
                share.set(&mut row.mean, mean);
                share.set(&mut row.doubt, doubt);
                share.set(&mut row.published, published);

                let x = basis * tap.value;
                let group = usize::from(tap.group);
                total = mean.mul_add(x, total);
                variance = (doubt * share.of(&dynamics.prior[group])).mul_add(x * x, variance);
                let part = &mut parts[group];
                share.set(part, published.mul_add(x, share.of(part)));
            }
        }
        Expectation { mean: total.reduce_sum(), variance: variance.reduce_sum(), parts }
    }
}

vectorised! {
    /// Corrects the rows just [advanced](advance). For a residual `r` whose variance in all is `s`, `step` is `r / s`
    /// and `shrink` is `1 / s`.
    pub fn correct(simd; rows: &mut [Belief], taps: &[Tap], basis: &Row, dynamics: &Dynamics<'_>, step: f32, shrink: f32) {
        for tap in taps {
            let row = &mut rows[tap.row as usize];
            let prior = &dynamics.prior[usize::from(tap.group)];
            for share in Share::all(simd) {
                let x = share.of(basis) * tap.value;
                let doubt = share.of(&row.doubt);
                let gain = doubt * share.of(prior) * x;
                let mean = gain.mul_add(step, share.of(&row.mean));
                share.set(&mut row.mean, mean);
                share.set(&mut row.doubt, doubt - doubt * gain * (x * shrink));
            }
        }
    }
}
