//! Vector kernels. Each is written once and compiled for AVX-512, AVX2, NEON and a portable baseline; the best that
//! the processor has is chosen at run time.

use std::sync::LazyLock;

use fearless_simd::prelude::*;
use fearless_simd::{Level, f32x16};

/// Defines a function whose body is compiled for every instruction set, with the set's token bound to the first name.
macro_rules! vectorised {
    ($(#[$meta:meta])* $vis:vis fn $name:ident($simd:ident; $($arg:ident: $type:ty),* $(,)?) $(-> $result:ty)? $body:block) => {
        $(#[$meta])*
        $vis fn $name($($arg: $type),*) $(-> $result)? {
            #[inline(always)]
            fn kernel<S: Simd>($simd: S, $($arg: $type),*) $(-> $result)? $body
            fearless_simd::dispatch!(super::level(), simd => kernel(simd, $($arg),*))
        }
    };
}

mod activation;
mod arithmetic;
#[cfg(target_arch = "x86_64")]
mod bfloat;
pub mod filter;
mod gemm;
mod loss;
mod math;
mod memory;
mod normalise;
pub mod smoothers;
#[cfg(test)]
mod tests;
mod transpose;

pub use activation::{asinh, logarithm};
pub(crate) use activation::{dropout, gelu, relu_backward, relu_shifted};
pub(crate) use arithmetic::{AdamStep, adam, add, add_row_sums, add_rows, multiply_entries, scale_rows};
pub use arithmetic::{add_scaled, blend, distance, dot, lagged_dots, scale, total};
#[cfg(target_arch = "x86_64")]
pub(crate) use bfloat::Bfloat;
pub use gemm::peak_flops;
pub(crate) use gemm::{direct_product, dot_product};
pub(crate) use loss::{quantile_error, squared_error};
pub use memory::{prefetch, repeat, reserve_huge};
pub use normalise::standardise_rows;
pub(crate) use normalise::{layer_norm, layer_norm_backward, softmax_columns, softmax_columns_backward};
pub(crate) use transpose::transpose;

/// Values that a kernel handles at once: one AVX-512 register, or several narrower ones.
pub(crate) const LANES: usize = 16;

type Lanes<S> = f32x16<S>;

fn level() -> Level {
    static BEST: LazyLock<Level> = LazyLock::new(|| {
        let best = Level::new();
        #[cfg(target_arch = "x86_64")]
        if std::env::var_os("FORETIDE_NO_AVX512").is_some() {
            return best.as_avx2().map_or(best, Level::Avx2);
        }
        best
    });
    #[cfg(test)]
    if let Some(level) = tests::FORCED.get() {
        return level;
    }
    *BEST
}

/// The first [`LANES`] values, with zeros for those that are absent.
#[inline(always)]
fn load<S: Simd>(simd: S, values: &[f32]) -> Lanes<S> {
    if let Some(whole) = values.first_chunk() {
        return Lanes::load_array_ref(simd, whole);
    }
    let mut padded = [0.0; LANES];
    padded[..values.len()].copy_from_slice(values);
    Lanes::load_array(simd, padded)
}

/// Stores as many lanes as fit.
#[inline(always)]
fn store<S: Simd>(lanes: Lanes<S>, out: &mut [f32]) {
    match out.first_chunk_mut() {
        Some(whole) => lanes.store_array(whole),
        None => out.copy_from_slice(&lanes.to_array()[..out.len()]),
    }
}

/// Runs `step` over equally long slices a vector at a time. It gets the inputs and the outputs' present values, and
/// returns the outputs' new ones. Lanes past the end are zero on the way in and dropped on the way out.
#[inline(always)]
fn lanewise<S: Simd, const I: usize, const O: usize>(
    simd: S,
    inputs: [&[f32]; I],
    mut outputs: [&mut [f32]; O],
    mut step: impl FnMut([Lanes<S>; I], [Lanes<S>; O]) -> [Lanes<S>; O],
) {
    let len = if I > 0 { inputs[0].len() } else { outputs[0].len() };
    assert!(inputs.iter().all(|x| x.len() == len) && outputs.iter().all(|x| x.len() == len), "unequal lengths");
    macro_rules! run {
        ($range:expr) => {
            let zero = Lanes::splat(simd, 0.0);
            let (mut read, mut old) = ([zero; I], [zero; O]);
            for (lanes, input) in read.iter_mut().zip(&inputs) {
                *lanes = load(simd, &input[$range]);
            }
            for (lanes, output) in old.iter_mut().zip(&outputs) {
                *lanes = load(simd, &output[$range]);
            }
            for (lanes, output) in step(read, old).into_iter().zip(&mut outputs) {
                store(lanes, &mut output[$range]);
            }
        };
    }
    let mut at = 0;
    while len - at >= LANES {
        run!(at..at + LANES);
        at += LANES;
    }
    if at < len {
        run!(at..);
    }
}

/// Maps each of the `rows` rows of `x` to that of `out`. A row's last vector may spill into the next row, which is
/// written afterwards, so only the very last one needs padding.
#[inline(always)]
fn map_rows<S: Simd>(simd: S, x: &[f32], rows: usize, out: &mut [f32], map: impl Fn(usize, Lanes<S>) -> Lanes<S>) {
    let cols = x.len() / rows;
    for row in 0..rows {
        let mut at = row * cols;
        while at < (row + 1) * cols {
            store(map(row, load(simd, &x[at..])), &mut out[at..]);
            at += LANES;
        }
    }
}
