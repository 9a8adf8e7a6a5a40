//! Standardisation, layer norm and softmax.

use fearless_simd::prelude::*;

use super::arithmetic::{Sums, sum};
use super::math::exp_negative;
use super::{LANES, Vector, lanewise, load, splat, store};

const EPSILON: f32 = 1e-5;

/// The mean of `row`, and the root of (its squared deviations over `divisor`, plus ε).
#[inline(always)]
fn mean_and_deviation<S: Simd>(simd: S, row: &[f32], divisor: f32) -> (f32, f32) {
    let (whole, rest) = row.as_chunks::<LANES>();
    let mean = sum(simd, row) / row.len() as f32;
    let mut squares = Sums::splat(simd, 0.0);
    for lanes in whole {
        let centred = Sums::load_array_ref(simd, lanes) - mean;
        squares = centred.mul_add(centred, squares);
    }
    let squares = squares.reduce_sum() + rest.iter().map(|x| (x - mean) * (x - mean)).sum::<f32>();
    (mean, (squares / divisor + EPSILON).sqrt())
}

vectorised! {
    /// Centres each row and divides it by √(variance + 1e-5), where the variance is the squared deviations over
    /// `divisor`. Writes each row's mean and that deviation.
    pub fn standardise_rows(simd; values: &mut [f32], divisor: f32, means: &mut [f32], deviations: &mut [f32]) {
        let cols = values.len() / means.len();
        // Two passes, so that one row's square root overlaps the next row's sums.
        for ((row, mean), deviation) in values.chunks_exact(cols).zip(&mut *means).zip(&mut *deviations) {
            (*mean, *deviation) = mean_and_deviation(simd, row, divisor);
        }
        for ((row, &mean), deviation) in values.chunks_exact_mut(cols).zip(&*means).zip(&*deviations) {
            let inverse = 1.0 / deviation;
            lanewise(simd, [], [row], #[inline(always)] |[], [x]| [(x - mean) * inverse]);
        }
    }
}

vectorised! {
    /// Applies a layer norm's gain and shift to rows that are already standard.
    pub(crate) fn layer_norm(simd; standard: &[f32], gain: &[f32], shift: &[f32], out: &mut [f32]) {
        for (row, out) in standard.chunks_exact(gain.len()).zip(out.chunks_exact_mut(gain.len())) {
            lanewise(simd, [row, gain, shift], [out], #[inline(always)] |[x, gain, shift], _| [x.mul_add(gain, shift)]);
        }
    }
}

vectorised! {
    /// Turns the gradient of a layer norm's output into that of its input, and adds to that of its gain.
    pub(crate) fn layer_norm_backward(
        simd; standard: &[f32], deviations: &[f32], gain: &[f32], gradient: &mut [f32], gain_gradient: &mut [f32],
    ) {
        let cols = gain.len();
        for ((x, gradient), deviation) in standard.chunks_exact(cols).zip(gradient.chunks_exact_mut(cols)).zip(deviations) {
            let (mut sum, mut along) = (splat(simd, 0.0), splat(simd, 0.0));
            lanewise(simd, [x, gain, &*gradient], [&mut *gain_gradient], #[inline(always)] |[x, gain, g], [total]| {
                sum = g.mul_add(gain, sum);
                along = (g * gain).mul_add(x, along);
                [g.mul_add(x, total)]
            });
            let (mean, along, inverse) = (sum.reduce_sum() / cols as f32, along.reduce_sum() / cols as f32, 1.0 / deviation);
            lanewise(simd, [x, gain], [gradient], #[inline(always)] |[x, gain], [g]| {
                [g.mul_sub(gain, x.mul_add(along, mean)) * inverse]
            });
        }
    }
}

vectorised! {
    /// Softmax down each column, so that no sum crosses lanes. `cols` is a multiple of 16.
    pub fn softmax_columns(simd; scores: &[f32], cols: usize, out: &mut [f32]) {
        for at in (0..cols).step_by(S::f32s::LEN) {
            let mut largest = splat(simd, f32::MIN);
            for row in scores.chunks_exact(cols) {
                largest = largest.max(load::<S, Vector<S>>(simd, &row[at..]));
            }
            let mut sum = splat(simd, 0.0);
            for (row, out) in scores.chunks_exact(cols).zip(out.chunks_exact_mut(cols)) {
                let weight = exp_negative(simd, load::<S, Vector<S>>(simd, &row[at..]) - largest);
                sum += weight;
                store::<S, _>(weight, &mut out[at..]);
            }
            let inverse = sum.recip();
            for out in out.chunks_exact_mut(cols) {
                store::<S, _>(load::<S, Vector<S>>(simd, &out[at..]) * inverse, &mut out[at..]);
            }
        }
    }
}

vectorised! {
    /// Turns the gradient of [`softmax_columns`]' weights into that of its scores.
    pub(crate) fn softmax_columns_backward(simd; weights: &[f32], cols: usize, gradient: &mut [f32]) {
        for at in (0..cols).step_by(S::f32s::LEN) {
            let mut along = splat(simd, 0.0);
            for (weights, gradient) in weights.chunks_exact(cols).zip(gradient.chunks_exact(cols)) {
                let weight: Vector<S> = load(simd, &weights[at..]);
                let slope: Vector<S> = load(simd, &gradient[at..]);
                along += weight * slope;
            }
            for (weights, gradient) in weights.chunks_exact(cols).zip(gradient.chunks_exact_mut(cols)) {
                let weight: Vector<S> = load(simd, &weights[at..]);
                let slope: Vector<S> = load(simd, &gradient[at..]);
                store::<S, _>((slope - along) * weight, &mut gradient[at..]);
            }
        }
    }
}
