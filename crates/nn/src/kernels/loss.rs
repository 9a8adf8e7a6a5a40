//! Losses with their slopes. A NaN target is unobserved, and adds to neither.

use fearless_simd::prelude::*;

use super::{Vector, lanewise, splat};

#[inline(always)]
fn masked_error<S: Simd>(simd: S, predicted: Vector<S>, target: Vector<S>) -> Vector<S> {
    target.is_nan().select(splat(simd, 0.0), predicted - target)
}

vectorised! {
    /// `weight · Σ (predicted − target)²`
    pub(crate) fn squared_error(simd; predicted: &[f32], target: &[f32], weight: f32, slope: &mut [f32]) -> f32 {
        let mut sum = splat(simd, 0.0);
        lanewise(simd, [predicted, target], [slope], #[inline(always)] |[predicted, target], _| {
            let error = masked_error(simd, predicted, target);
            sum += error * error;
            [error * (2.0 * weight)]
        });
        weight * sum.reduce_sum()
    }
}

vectorised! {
    /// `weight` times twice the pinball loss at `level`, which at 0.5 is the absolute error.
    pub(crate) fn quantile_error(simd; predicted: &[f32], target: &[f32], level: f32, weight: f32, slope: &mut [f32]) -> f32 {
        let zero = splat(simd, 0.0);
        let (above, below) = (zero + 2.0 * weight * (1.0 - level), zero - 2.0 * weight * level);
        let mut sum = zero;
        lanewise(simd, [predicted, target], [slope], #[inline(always)] |[predicted, target], _| {
            let error = masked_error(simd, predicted, target);
            let slope = error.simd_gt(0.0).select(above, error.simd_lt(0.0).select(below, zero));
            sum += error * slope;
            [slope]
        });
        sum.reduce_sum()
    }
}
