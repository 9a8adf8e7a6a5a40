//! Losses with their slopes. A NaN target is unobserved, and adds to neither.

use fearless_simd::prelude::*;

use super::{Lanes, lanewise};

#[inline(always)]
fn masked_error<S: Simd>(predicted: Lanes<S>, target: Lanes<S>) -> Lanes<S> {
    target.is_nan().select(Lanes::splat(target.simd, 0.0), predicted - target)
}

vectorised! {
    /// `weight · Σ (predicted − target)²`
    pub(crate) fn squared_error(simd; predicted: &[f32], target: &[f32], weight: f32, slope: &mut [f32]) -> f32 {
        let mut sum = Lanes::splat(simd, 0.0);
        lanewise(simd, [predicted, target], [slope], #[inline(always)] |[predicted, target], _| {
            let error = masked_error(predicted, target);
            sum += error * error;
            [error * (2.0 * weight)]
        });
        weight * sum.reduce_sum()
    }
}

vectorised! {
    /// `weight` times twice the pinball loss at `level`, which at 0.5 is the absolute error.
    pub(crate) fn quantile_error(simd; predicted: &[f32], target: &[f32], level: f32, weight: f32, slope: &mut [f32]) -> f32 {
        let zero = Lanes::splat(simd, 0.0);
        let (above, below) = (zero + 2.0 * weight * (1.0 - level), zero - 2.0 * weight * level);
        let mut sum = zero;
        lanewise(simd, [predicted, target], [slope], #[inline(always)] |[predicted, target], _| {
            let error = masked_error(predicted, target);
            let slope = error.simd_gt(0.0).select(above, error.simd_lt(0.0).select(below, zero));
            sum += error * slope;
            [slope]
        });
        sum.reduce_sum()
    }
}
