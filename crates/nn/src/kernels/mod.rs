//! Vector kernels. Each is written once and compiled for AVX-512, AVX2, NEON and a portable baseline; the best that
//! the processor has is chosen at run time.
//!
//! A kernel works on the processor's own vectors, so that each value takes one register. AVX2 has only sixteen, and a
//! loop that needs more keeps some on the stack. `bench/spills.py` finds such loops.

use std::sync::LazyLock;

use fearless_simd::Level;
use fearless_simd::prelude::*;

/// Defines a function whose body is compiled for every instruction set, with the set's token bound to the first name.
macro_rules! vectorised {
    (
        $(#[$meta:meta])*
        $vis:vis fn $name:ident $(<$element:ident: $bound:path>)? ($simd:ident; $($arg:ident: $type:ty),* $(,)?)
        $(-> $result:ty)? $body:block
    ) => {
        $(#[$meta])*
        $vis fn $name $(<$element: $bound>)? ($($arg: $type),*) $(-> $result)? {
            #[inline(always)]
            fn kernel<S: Simd $(, $element: $bound)?>($simd: S, $($arg: $type),*) $(-> $result)? $body
            fearless_simd::dispatch!(super::level(), simd => kernel::<_ $(, $element)?>(simd, $($arg),*))
        }
    };
}

mod activation;
mod arithmetic;
#[cfg(target_arch = "x86_64")]
mod bfloat;
pub(crate) mod bytes;
mod columns;
mod copy;
mod dots;
pub mod factors;
pub mod filter;
mod loss;
mod mapped;
mod math;
mod memory;
mod normalise;
mod peak;
pub mod smoothers;
#[cfg(test)]
mod tests;
mod tiles;
pub mod trees;

pub use activation::{asinh, logarithm};
pub(crate) use activation::{dropout, gelu, relu_backward, relu_shifted, silu};
pub(crate) use arithmetic::{AdamStep, adam, add, add_row_sums, add_rows, multiply_entries, scale_columns, scale_rows};
pub use arithmetic::{add_scaled, blend, distance, dot, scale, total, unit_columns};
#[cfg(target_arch = "x86_64")]
pub(crate) use bfloat::Bfloat;
pub use columns::{rectify, rms_norm_columns, rotate};
pub(crate) use copy::copy;
pub(crate) use dots::dot_products;
pub use dots::lagged_dots;
pub(crate) use loss::{quantile_error, squared_error};
pub use mapped::Mapped;
pub use memory::{prefetch, repeat, reserve_huge};
pub(crate) use normalise::{layer_norm, layer_norm_backward, softmax_columns_backward};
pub use normalise::{softmax_columns, standardise_rows};
pub use peak::peak_flops;
pub(crate) use tiles::Tiles;

/// The values in the widest vector, and in a cache line. Layouts are padded to it, so that they suit every processor.
pub const LANES: usize = 16;

/// One register of `f32`.
type Vector<S> = <S as Simd>::f32s;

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

/// The name of the instruction set that the kernels run on.
pub fn instruction_set() -> &'static str {
    match level() {
        #[cfg(target_arch = "x86_64")]
        Level::Avx512(_) => "AVX-512",
        #[cfg(target_arch = "x86_64")]
        Level::Avx2(_) => "AVX2",
        #[cfg(target_arch = "aarch64")]
        Level::Neon(_) => "NEON",
        _ => "baseline",
    }
}

/// Whether there are 32 vector registers, as on AVX-512 and NEON, and not 16.
const fn has_many_registers<S: Simd>() -> bool {
    S::f32s::LEN == LANES || cfg!(target_arch = "aarch64")
}

#[inline(always)]
fn splat<S: Simd>(simd: S, value: f32) -> Vector<S> {
    S::f32s::splat(simd, value)
}

/// The first vector of `values`.
#[inline(always)]
fn load<S: Simd, V: SimdBase<S>>(simd: S, values: &[V::Element]) -> V {
    V::from_slice(simd, &values[..V::LEN])
}

/// Overwrites the first vector of `out`.
#[inline(always)]
fn store<S: Simd, V: SimdBase<S>>(vector: V, out: &mut [V::Element]) {
    vector.store_slice(&mut out[..V::LEN]);
}

/// Less than a vector of values, followed by zeros.
#[inline(always)]
fn load_partial<S: Simd>(simd: S, values: &[f32]) -> Vector<S> {
    let mut padded = [0.0; LANES];
    padded[..values.len()].copy_from_slice(values);
    load(simd, &padded)
}

/// Stores as many lanes as fit in less than a vector.
#[inline(always)]
fn store_partial<S: Simd>(vector: Vector<S>, out: &mut [f32]) {
    let mut padded = [0.0; LANES];
    store::<S, _>(vector, &mut padded);
    out.copy_from_slice(&padded[..out.len()]);
}

/// Runs `step` over equally long slices a vector at a time. It gets the inputs and the outputs' present values, and
/// returns the outputs' new ones. Lanes past the end are zero on the way in and dropped on the way out.
#[inline(always)]
fn lanewise<S: Simd, const I: usize, const O: usize>(
    simd: S,
    inputs: [&[f32]; I],
    mut outputs: [&mut [f32]; O],
    mut step: impl FnMut([Vector<S>; I], [Vector<S>; O]) -> [Vector<S>; O],
) {
    let len = if I > 0 { inputs[0].len() } else { outputs[0].len() };
    assert!(inputs.iter().all(|x| x.len() == len) && outputs.iter().all(|x| x.len() == len), "unequal lengths");
    macro_rules! run {
        ($range:expr, $load:expr, $store:expr) => {
            let mut read = [splat(simd, 0.0); I];
            let mut old = [splat(simd, 0.0); O];
            for (vector, input) in read.iter_mut().zip(&inputs) {
                *vector = $load(simd, &input[$range]);
            }
            for (vector, output) in old.iter_mut().zip(&outputs) {
                *vector = $load(simd, &output[$range]);
            }
            for (vector, output) in step(read, old).into_iter().zip(&mut outputs) {
                $store(vector, &mut output[$range]);
            }
        };
    }
    let mut at = 0;
    while len - at >= S::f32s::LEN {
        run!(at..at + S::f32s::LEN, load, store::<S, _>);
        at += S::f32s::LEN;
    }
    if at < len {
        run!(at.., load_partial, store_partial::<S>);
    }
}

/// Maps each of the `rows` rows of `x` to that of `out`, with the function that `of_row` makes for it.
#[inline(always)]
fn map_rows<S: Simd, F: Fn(Vector<S>) -> Vector<S>>(
    simd: S,
    x: &[f32],
    rows: usize,
    out: &mut [f32],
    of_row: impl Fn(usize) -> F,
) {
    let cols = x.len() / rows;
    for row in 0..rows {
        // A row's last vector may run into the next row, which is written afterwards, so few rows need padding.
        let start = row * cols;
        let end = x.len().min(start + cols.next_multiple_of(S::f32s::LEN));
        let map = of_row(row);
        lanewise(
            simd,
            [&x[start..end]],
            [&mut out[start..end]],
            #[inline(always)]
            |[x], _| [map(x)],
        );
    }
}
