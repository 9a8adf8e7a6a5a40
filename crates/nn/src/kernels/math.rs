//! Elementary functions on vectors.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use fearless_simd::prelude::*;
use fearless_simd::{i32x16, u32x16};

use super::Lanes;

/// Horner's rule, from the highest power down.
#[inline(always)]
fn polynomial<S: Simd, const N: usize>(x: Lanes<S>, coefficients: [f32; N]) -> Lanes<S> {
    let mut sum = Lanes::splat(x.simd, coefficients[0]);
    for &coefficient in &coefficients[1..] {
        sum = sum.mul_add(x, coefficient);
    }
    sum
}

/// eˣ for x ≤ 0, within 2e-7. It stops falling at 2⁻⁶⁰, so that products with it are never subnormal, which is slow.
#[inline(always)]
pub(super) fn exp_negative<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    // Adding 1.5 × 2²³ rounds to a whole number and leaves it in the low bits.
    const ROUNDER: f32 = 12_582_912.0;
    let power = (x * LOG2_E).max(-60.0);
    let rounded = power + ROUNDER;
    let rest = (power - (rounded - ROUNDER)) * LN_2;
    let series = polynomial(rest, [1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0]);
    (series.bitcast::<u32x16<S>>() + (rounded.bitcast::<u32x16<S>>() << 23)).bitcast()
}

/// The standard normal distribution function and density, within 3e-7 (Abramowitz and Stegun, 7.1.26).
#[inline(always)]
pub(super) fn normal_cdf_and_density<S: Simd>(x: Lanes<S>) -> (Lanes<S>, Lanes<S>) {
    const HALVED: [f32; 5] = [0.530_702_7, -0.726_576, 0.710_706_9, -0.142_248_37, 0.127_414_8];
    let bell = exp_negative(x * x * -0.5);
    let t = Lanes::splat(x.simd, 1.0) / x.abs().mul_add(0.327_591_1 * FRAC_1_SQRT_2, 1.0);
    let tail = polynomial(t, HALVED) * t * bell;
    (x.simd_lt(0.0).select(tail, Lanes::splat(x.simd, 1.0) - tail), bell * 0.398_942_3)
}

/// ln x for normal x > 0, from the series of atanh on a mantissa in [√½, √2).
#[inline(always)]
pub(super) fn ln<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    let bits: i32x16<S> = x.bitcast();
    let exponent = (bits - FRAC_1_SQRT_2.to_bits().cast_signed()) >> 23;
    let mantissa: Lanes<S> = (bits - (exponent << 23)).bitcast();
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let series = polynomial(ratio * ratio, [2.0 / 7.0, 2.0 / 5.0, 2.0 / 3.0, 2.0]) * ratio;
    exponent.to_float::<Lanes<S>>().mul_add(LN_2, series)
}
