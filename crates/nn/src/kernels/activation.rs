//! Entrywise non-linear functions and dropout.

use fearless_simd::prelude::*;

use super::math::{exp_negative, ln, normal_cdf_and_density};
use super::{Vector, lanewise, map_rows, splat};

vectorised! {
    /// `out = residual + gelu(x)` in the erf form, with its slope from the same exponential.
    pub(crate) fn gelu(simd; x: &[f32], residual: Option<&[f32]>, out: &mut [f32], slope: &mut [f32]) {
        #[inline(always)]
        fn both<S: Simd>(simd: S, x: Vector<S>, residual: Vector<S>) -> [Vector<S>; 2] {
            let (cdf, density) = normal_cdf_and_density(simd, x);
            [x.mul_add(cdf, residual), x.mul_add(density, cdf)]
        }
        match residual {
            Some(residual) => lanewise(simd, [x, residual], [out, slope], #[inline(always)] |[x, r], _| both(simd, x, r)),
            None => lanewise(simd, [x], [out, slope], #[inline(always)] |[x], _| both(simd, x, splat(simd, 0.0))),
        }
    }
}

vectorised! {
    /// `out = x · sigmoid(x)`, with its slope.
    pub(crate) fn silu(simd; x: &[f32], out: &mut [f32], slope: &mut [f32]) {
        lanewise(simd, [x], [out, slope], #[inline(always)] |[x], _| {
            let one = splat(simd, 1.0);
            let small = exp_negative(simd, -x.abs());
            let gate = x.simd_lt(0.0).select(small, one) / (small + 1.0);
            [x * gate, (x * gate).mul_add(one - gate, gate)]
        });
    }
}

vectorised! {
    /// `max(x + shift, 0)`, with one shift for each row. NaN stays NaN, so that divergence shows.
    pub(crate) fn relu_shifted(simd; x: &[f32], shifts: &[f32], out: &mut [f32]) {
        map_rows(simd, x, shifts.len(), out, #[inline(always)] |row| {
            let shift = splat(simd, shifts[row]);
            #[inline(always)]
            move |x: Vector<S>| (x + shift).simd_lt(0.0).select(splat(simd, 0.0), x + shift)
        });
    }
}

vectorised! {
    /// Zeroes the gradient wherever the activation was not positive.
    pub(crate) fn relu_backward(simd; activation: &[f32], gradient: &mut [f32]) {
        let zero = splat(simd, 0.0);
        lanewise(simd, [activation], [gradient], #[inline(always)] |[y], [g]| [y.simd_gt(0.0).select(g, zero)]);
    }
}

vectorised! {
    /// Drops each value with probability `rate` and scales up the rest. The mask is a hash of `seed` and the position,
    /// so the backward pass makes it again instead of storing it.
    pub(crate) fn dropout(simd; values: &mut [f32], rate: f32, seed: u32) {
        let threshold = (f64::from(rate) * f64::from(u32::MAX)) as u32;
        let (zero, boost) = (splat(simd, 0.0), 1.0 / (1.0 - rate));
        let mut position = S::u32s::from_fn(simd, |lane| seed.wrapping_add(lane as u32));
        lanewise(simd, [], [values], #[inline(always)] |[], [x]| {
            let mixed = position * 0x9E37_79B1;
            let hash = (mixed ^ (mixed >> 15)) * 0x85EB_CA6B;
            position += S::u32s::LEN as u32;
            [hash.simd_lt(threshold).select(zero, x * boost)]
        });
    }
}

vectorised! {
    /// Replaces each value by its inverse hyperbolic sine, which is linear near zero and logarithmic far from it.
    pub fn asinh(simd; values: &mut [f32]) {
        lanewise(simd, [], [values], #[inline(always)] |[], [x]| {
            let size = x.abs().min(1e18);
            [ln(simd, size + size.mul_add(size, 1.0).sqrt()).copysign(x)]
        });
    }
}

vectorised! {
    /// Replaces each value, which must be positive, by its natural logarithm.
    pub fn logarithm(simd; values: &mut [f32]) {
        lanewise(simd, [], [values], #[inline(always)] |[], [x]| [ln(simd, x)]);
    }
}
