//! Elementary functions on vectors.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use fearless_simd::prelude::*;

use super::{Vector, splat};

/// Horner's rule, from the highest power down.
#[inline(always)]
fn polynomial<S: Simd, const N: usize>(simd: S, x: Vector<S>, coefficients: [f32; N]) -> Vector<S> {
    let mut sum = splat(simd, coefficients[0]);
    for &coefficient in &coefficients[1..] {
        sum = sum.mul_add(x, coefficient);
    }
    sum
}

/// eˣ for x ≤ 0, within 2e-7. It stops falling at 2⁻⁶⁰, so that products with it are never subnormal, which is slow.
#[inline(always)]
pub(super) fn exp_negative<S: Simd>(simd: S, x: Vector<S>) -> Vector<S> {
    // Adding 1.5 × 2²³ rounds to a whole number and leaves it in the low bits.
    const ROUNDER: f32 = 12_582_912.0;
    let power = (x * LOG2_E).max(-60.0);
    let rounded = power + ROUNDER;
    let rest = (power - (rounded - ROUNDER)) * LN_2;
    let series = polynomial(simd, rest, [1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0]);
    (series.bitcast::<S::u32s>() + (rounded.bitcast::<S::u32s>() << 23)).bitcast()
}

/// The standard normal distribution function and density, within 3e-7 (Abramowitz and Stegun, 7.1.26).
#[inline(always)]
pub(super) fn normal_cdf_and_density<S: Simd>(simd: S, x: Vector<S>) -> (Vector<S>, Vector<S>) {
    const HALVED: [f32; 5] = [0.530_702_7, -0.726_576, 0.710_706_9, -0.142_248_37, 0.127_414_8];
    let bell = exp_negative(simd, x * x * -0.5);
    let t = splat(simd, 1.0) / x.abs().mul_add(0.327_591_1 * FRAC_1_SQRT_2, 1.0);
    let tail = polynomial(simd, t, HALVED) * t * bell;
    (x.simd_lt(0.0).select(tail, splat(simd, 1.0) - tail), bell * 0.398_942_3)
}

/// ln x for normal x > 0, from the series of atanh on a mantissa in [√½, √2).
#[inline(always)]
pub(super) fn ln<S: Simd>(simd: S, x: Vector<S>) -> Vector<S> {
    let bits: S::i32s = x.bitcast();
    let exponent = (bits - FRAC_1_SQRT_2.to_bits().cast_signed()) >> 23;
    let mantissa: Vector<S> = (bits - (exponent << 23)).bitcast();
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let series = polynomial(simd, ratio * ratio, [2.0 / 7.0, 2.0 / 5.0, 2.0 / 3.0, 2.0]) * ratio;
    exponent.to_float::<Vector<S>>().mul_add(LN_2, series)
}
