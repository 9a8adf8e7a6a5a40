//! Sums, scalings and the optimiser's update.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;

use super::{LANES, Vector, lanewise, load, map_rows, splat};

/// The running sums of a reduction. Where it takes several registers, their additions overlap.
pub(super) type Sums<S> = f32x16<S>;

vectorised! {
    pub(crate) fn add(simd; a: &[f32], b: &[f32], b_factor: f32, out: &mut [f32]) {
        lanewise(simd, [a, b], [out], #[inline(always)] |[a, b], _| [b.mul_add(b_factor, a)]);
    }
}

vectorised! {
    /// `out += factor · x`
    pub fn add_scaled(simd; x: &[f32], factor: f32, out: &mut [f32]) {
        lanewise(simd, [x], [out], #[inline(always)] |[x], [out]| [x.mul_add(factor, out)]);
    }
}

vectorised! {
    /// Moves `out` this `share` of the way to `x`.
    pub fn blend(simd; x: &[f32], share: f32, out: &mut [f32]) {
        lanewise(simd, [x], [out], #[inline(always)] |[x], [out]| [x.mul_add(share, out * (1.0 - share))]);
    }
}

vectorised! {
    /// `values *= factor`
    pub fn scale(simd; values: &mut [f32], factor: f32) {
        lanewise(simd, [], [values], #[inline(always)] |[], [x]| [x * factor]);
    }
}

vectorised! {
    pub(crate) fn multiply_entries(simd; a: &[f32], b: &[f32], out: &mut [f32]) {
        lanewise(simd, [a, b], [out], #[inline(always)] |[a, b], _| [a * b]);
    }
}

vectorised! {
    /// Each row of `out` is that of `x` times its factor plus its shift.
    pub(crate) fn scale_rows(simd; x: &[f32], factors: &[f32], shifts: Option<&[f32]>, out: &mut [f32]) {
        map_rows(simd, x, factors.len(), out, #[inline(always)] |row| {
            let factor = splat(simd, factors[row]);
            let shift = splat(simd, shifts.map_or(0.0, |shifts| shifts[row]));
            #[inline(always)]
            move |x: Vector<S>| x.mul_add(factor, shift)
        });
    }
}

vectorised! {
    /// Each column of `out` is that of `x` times its factor.
    pub(crate) fn scale_columns(simd; x: &[f32], factors: &[f32], out: &mut [f32]) {
        for (x, out) in x.chunks_exact(factors.len()).zip(out.chunks_exact_mut(factors.len())) {
            lanewise(simd, [x, factors], [out], #[inline(always)] |[x, factor], _| [x * factor]);
        }
    }
}

vectorised! {
    /// Each of the `cols` columns of `out` is that of `x` over its Euclidean length, or over `floor` if that is more.
    pub fn unit_columns(simd; x: &[f32], cols: usize, floor: f32, out: &mut [f32]) {
        let mut factors = vec![0.0; cols];
        for row in x.chunks_exact(cols) {
            lanewise(simd, [row], [&mut factors], #[inline(always)] |[x], [sum]| [x.mul_add(x, sum)]);
        }
        lanewise(simd, [], [&mut factors], #[inline(always)] |[], [sum]| [splat(simd, 1.0) / sum.sqrt().max(floor)]);
        scale_columns(x, &factors, out);
    }
}

vectorised! {
    /// The sum of each value's distance from `centre`.
    pub fn distance(simd; values: &[f32], centre: f32) -> f32 {
        let (whole, rest) = values.as_chunks::<LANES>();
        let mut sum = Sums::splat(simd, 0.0);
        for lanes in whole {
            sum += (Sums::load_array_ref(simd, lanes) - centre).abs();
        }
        sum.reduce_sum() + rest.iter().map(|value| (value - centre).abs()).sum::<f32>()
    }
}

vectorised! {
    /// The sum of `values`.
    pub fn total(simd; values: &[f32]) -> f32 {
        sum(simd, values)
    }
}

vectorised! {
    /// Adds the sum of each row of `x` to its entry of `totals`.
    pub(crate) fn add_row_sums(simd; x: &[f32], totals: &mut [f32]) {
        for (row, total) in x.chunks_exact(x.len() / totals.len()).zip(totals) {
            *total += sum(simd, row);
        }
    }
}

#[inline(always)]
pub(super) fn sum<S: Simd>(simd: S, values: &[f32]) -> f32 {
    let (whole, rest) = values.as_chunks::<LANES>();
    let mut sum = Sums::splat(simd, 0.0);
    for lanes in whole {
        sum += Sums::load_array_ref(simd, lanes);
    }
    sum.reduce_sum() + rest.iter().sum::<f32>()
}

vectorised! {
    /// Adds every row of `x` to `total`.
    pub(crate) fn add_rows(simd; x: &[f32], total: &mut [f32]) {
        let cols = total.len();
        if cols < LANES {
            return x.chunks_exact(cols).for_each(|row| total.iter_mut().zip(row).for_each(|(sum, x)| *sum += x));
        }
        for first in (0..cols).step_by(LANES) {
            let at = first.min(cols - LANES);
            let mut sum = Sums::splat(simd, 0.0);
            for row in x.chunks_exact(cols) {
                sum += load::<S, Sums<S>>(simd, &row[at..at + LANES]);
            }
            total[first..at + LANES].iter_mut().zip(&sum.to_array()[first - at..]).for_each(|(total, sum)| *total += sum);
        }
    }
}

vectorised! {
    /// The sum of `a[i] · b[i]`.
    pub fn dot(simd; a: &[f32], b: &[f32]) -> f32 {
        assert_eq!(a.len(), b.len(), "unequal lengths");
        let (a, a_rest) = a.as_chunks::<LANES>();
        let (b, b_rest) = b.as_chunks::<LANES>();
        let mut sum = Sums::splat(simd, 0.0);
        for (a, b) in a.iter().zip(b) {
            sum += Sums::load_array_ref(simd, a) * Sums::load_array_ref(simd, b);
        }
        sum.reduce_sum() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f32>()
    }
}

/// The numbers that one Adam step applies to every weight.
#[derive(Clone, Copy)]
pub(crate) struct AdamStep {
    /// The learning rate over the first moment's bias correction.
    pub(crate) rate: f32,
    /// One over the root of the second moment's bias correction.
    pub(crate) correction: f32,
    /// What decoupled weight decay leaves of a weight.
    pub(crate) kept: f32,
}

impl AdamStep {
    pub(crate) const BETAS: (f32, f32) = (0.9, 0.999);
    const EPSILON: f32 = 1e-8;

    #[inline(always)]
    fn moments<S: Simd>(gradient: Vector<S>, first: Vector<S>, second: Vector<S>) -> (Vector<S>, Vector<S>) {
        let first = (gradient - first).mul_add(1.0 - Self::BETAS.0, first);
        (first, gradient.mul_sub(gradient, second).mul_add(1.0 - Self::BETAS.1, second))
    }

    #[inline(always)]
    fn moved<S: Simd>(self, weight: Vector<S>, first: Vector<S>, second: Vector<S>) -> Vector<S> {
        weight.mul_sub(self.kept, first * self.rate / second.sqrt().mul_add(self.correction, Self::EPSILON))
    }
}

vectorised! {
    /// One fused step on `[weights, first moment, second moment]`. With `peak` it is AMSGrad.
    pub(crate) fn adam(simd; step: AdamStep, gradient: &[f32], state: [&mut [f32]; 3], peak: Option<&mut [f32]>) {
        let Some(peak) = peak else {
            return lanewise(simd, [gradient], state, #[inline(always)] |[gradient], [weight, first, second]| {
                let (first, second) = AdamStep::moments::<S>(gradient, first, second);
                [step.moved::<S>(weight, first, second), first, second]
            });
        };
        let [weights, first, second] = state;
        lanewise(simd, [gradient], [weights, first, second, peak], #[inline(always)] |[gradient], [weight, first, second, peak]| {
            let (first, second) = AdamStep::moments::<S>(gradient, first, second);
            let peak = peak.max(second);
            [step.moved::<S>(weight, first, peak), first, second, peak]
        });
    }
}
