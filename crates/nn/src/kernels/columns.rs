//! The steps of a transformer's inference between its products, on matrices with a column for each token.

use fearless_simd::prelude::*;

use super::{Vector, lanewise, load, splat, store};

vectorised! {
    /// Divides each column by √(its mean square + ε), and multiplies each row by its gain. The columns are a multiple of 16.
    pub fn rms_norm_columns(simd; x: &[f32], gains: &[f32], epsilon: f32, out: &mut [f32]) {
        let cols = x.len() / gains.len();
        for at in (0..cols).step_by(S::f32s::LEN) {
            let mut squares = splat(simd, 0.0);
            for row in x.chunks_exact(cols) {
                let value: Vector<S> = load(simd, &row[at..]);
                squares = value.mul_add(value, squares);
            }
            let factor = splat(simd, 1.0) / (squares / gains.len() as f32 + epsilon).sqrt();
            for ((row, out), &gain) in x.chunks_exact(cols).zip(out.chunks_exact_mut(cols)).zip(gains) {
                store::<S, _>(load::<S, Vector<S>>(simd, &row[at..]) * factor * gain, &mut out[at..]);
            }
        }
    }
}

vectorised! {
    /// Turns each point (x, y) by its own angle.
    pub fn rotate(simd; cosines: &[f32], sines: &[f32], x: &mut [f32], y: &mut [f32]) {
        lanewise(simd, [cosines, sines], [x, y], #[inline(always)] |[cos, sin], [x, y]| {
            [x.mul_sub(cos, y * sin), y.mul_add(cos, x * sin)]
        });
    }
}

vectorised! {
    /// Replaces each negative value by zero.
    pub fn rectify(simd; values: &mut [f32]) {
        lanewise(simd, [], [values], #[inline(always)] |[], [x]| [x.max(0.0)]);
    }
}
