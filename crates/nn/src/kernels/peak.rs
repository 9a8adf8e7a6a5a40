//! The limit that benchmarks measure the kernels against.

use std::hint::black_box;
use std::time::Instant;

use fearless_simd::prelude::*;

use super::{has_many_registers, splat};

const ROUNDS: usize = 10_000_000;

vectorised! {
    /// Measures one core's limit: floating-point operations a second, with nothing but multiply-adds on registers.
    pub fn peak_flops(simd;) -> f64 {
        // Arm cores have up to four multipliers to keep busy.
        if has_many_registers::<S>() { rate::<S, 24>(simd) } else { rate::<S, 12>(simd) }
    }
}

#[inline(always)]
fn rate<S: Simd, const SUMS: usize>(simd: S) -> f64 {
    let factor = splat(simd, black_box(0.5));
    let initial = black_box([factor; SUMS]);
    let start = Instant::now();
    let mut sums = initial;
    for _ in 0..ROUNDS {
        for sum in &mut sums {
            *sum = factor.mul_add(factor, *sum);
        }
    }
    black_box(sums.into_iter().fold(factor, |total, sum| total + sum));
    (2 * ROUNDS * SUMS * S::f32s::LEN) as f64 / start.elapsed().as_secs_f64()
}
