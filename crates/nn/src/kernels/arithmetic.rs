//! Sums, scalings and the optimiser's update.

use fearless_simd::f64x8;
use fearless_simd::prelude::*;

use super::{LANES, Lanes, lanewise, map_rows};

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
        map_rows(simd, x, factors.len(), out, #[inline(always)] |row, x| {
            x.mul_add(factors[row], shifts.map_or(0.0, |shifts| shifts[row]))
        });
    }
}

vectorised! {
    /// The sum of each value's distance from `centre`.
    pub fn distance(simd; values: &[f32], centre: f32) -> f32 {
        let (whole, rest) = values.as_chunks::<LANES>();
        let mut sum = Lanes::splat(simd, 0.0);
        for lanes in whole {
            sum += (Lanes::load_array_ref(simd, lanes) - centre).abs();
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
    let mut sum = Lanes::splat(simd, 0.0);
    for lanes in whole {
        sum += Lanes::load_array_ref(simd, lanes);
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
            let mut sum = Lanes::splat(simd, 0.0);
            for row in x.chunks_exact(cols) {
                sum += Lanes::from_slice(simd, &row[at..at + LANES]);
            }
            total[first..at + LANES].iter_mut().zip(&sum.to_array()[first - at..]).for_each(|(total, sum)| *total += sum);
        }
    }
}

vectorised! {
    /// The sum of `a[i] · b[i]`.
    pub fn dot(simd; a: &[f32], b: &[f32]) -> f32 {
        let mut sum = Lanes::splat(simd, 0.0);
        lanewise(simd, [a, b], [], #[inline(always)] |[a, b], []| {
            sum += a * b;
            []
        });
        sum.reduce_sum()
    }
}

vectorised! {
    /// `out[lag] += Σᵢ a[i] · b[i + lag]`, where `b` holds `a.len() + out.len() − 1` values.
    pub fn lagged_dots(simd; a: &[f64], b: &[f64], out: &mut [f64]) {
        const BLOCK: usize = 32;
        let (blocks, rest) = out.as_chunks_mut::<BLOCK>();
        let done = blocks.len() * BLOCK;
        for (index, block) in blocks.iter_mut().enumerate() {
            let mut sums = [f64x8::splat(simd, 0.0); BLOCK / 8];
            for (&a, b) in a.iter().zip(b[index * BLOCK..].windows(BLOCK)) {
                for (sum, b) in sums.iter_mut().zip(b.as_chunks().0) {
                    *sum = f64x8::load_array_ref(simd, b).mul_add(a, *sum);
                }
            }
            block.iter_mut().zip(sums.iter().flat_map(|sum| sum.to_array())).for_each(|(out, sum)| *out += sum);
        }
        for (&a, b) in a.iter().zip(b[done.min(b.len())..].windows(rest.len().max(1))) {
            rest.iter_mut().zip(b).for_each(|(out, b)| *out += a * b);
        }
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
    fn moments<S: Simd>(gradient: Lanes<S>, first: Lanes<S>, second: Lanes<S>) -> (Lanes<S>, Lanes<S>) {
        let first = (gradient - first).mul_add(1.0 - Self::BETAS.0, first);
        (first, gradient.mul_sub(gradient, second).mul_add(1.0 - Self::BETAS.1, second))
    }

    #[inline(always)]
    fn moved<S: Simd>(self, weight: Lanes<S>, first: Lanes<S>, second: Lanes<S>) -> Lanes<S> {
        weight.mul_sub(self.kept, first * self.rate / second.sqrt().mul_add(self.correction, Self::EPSILON))
    }
}

vectorised! {
    /// One fused step on `[weights, first moment, second moment]`. With `peak` it is AMSGrad.
    pub(crate) fn adam(simd; step: AdamStep, gradient: &[f32], state: [&mut [f32]; 3], peak: Option<&mut [f32]>) {
        let Some(peak) = peak else {
            return lanewise(simd, [gradient], state, #[inline(always)] |[gradient], [weight, first, second]| {
                let (first, second) = AdamStep::moments(gradient, first, second);
                [step.moved(weight, first, second), first, second]
            });
        };
        let [weights, first, second] = state;
        lanewise(simd, [gradient], [weights, first, second, peak], #[inline(always)] |[gradient], [weight, first, second, peak]| {
            let (first, second) = AdamStep::moments(gradient, first, second);
            let peak = peak.max(second);
            [step.moved(weight, first, peak), first, second, peak]
        });
    }
}
