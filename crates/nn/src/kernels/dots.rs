//! Many dot products at once, which share their loads.
#![allow(unsafe_code, reason = "bounds checks in the innermost loop would take the registers of its addresses")]

use fearless_simd::f64x8;
use fearless_simd::prelude::*;

use super::{has_many_registers, load};
use crate::matrix::{Real, View, ViewMut};
use crate::product::Write;

const BLOCK_ROWS: usize = 4;

vectorised! {
    /// `a · b` for contiguous rows of `a` and contiguous columns of `b`, each at least a vector long.
    pub(crate) fn dot_products<T: Real>(simd; out: ViewMut<'_, T>, a: View<'_, T>, b: View<'_, T>, write: Write) {
        assert!(a.col_step == 1 && b.row_step == 1 && a.cols == b.rows && a.cols >= T::Native::<S>::LEN);
        if has_many_registers::<S>() {
            in_blocks::<S, T, 4>(simd, out, a, b, write);
        } else {
            in_blocks::<S, T, 2>(simd, out, a, b, write);
        }
    }
}

#[inline(always)]
fn in_blocks<S: Simd, T: Real, const COLS: usize>(
    simd: S,
    out: ViewMut<'_, T>,
    a: View<'_, T>,
    b: View<'_, T>,
    write: Write,
) {
    for row in (0..a.rows).step_by(BLOCK_ROWS) {
        // Past the edge, a block repeats the last row or column, and those sums are dropped.
        let rows = std::array::from_fn(|r| &a.values[(row + r).min(a.rows - 1) * a.row_step..][..a.cols]);
        for col in (0..b.cols).step_by(COLS) {
            let cols = std::array::from_fn(|c| &b.values[(col + c).min(b.cols - 1) * b.col_step..][..a.cols]);
            let sums = block::<S, T, COLS>(simd, rows, cols);
            for (r, sums) in (row..a.rows).zip(sums) {
                for (c, sum) in (col..b.cols).zip(sums) {
                    let entry = &mut out.values[r * out.row_step + c];
                    *entry = if write == Write::Add { *entry + sum } else { sum };
                }
            }
        }
    }
}

/// The dot product of each of `rows` with each of `cols`.
#[inline(always)]
fn block<S: Simd, T: Real, const COLS: usize>(
    simd: S,
    rows: [&[T]; BLOCK_ROWS],
    cols: [&[T]; COLS],
) -> [[T; COLS]; BLOCK_ROWS] {
    let lanes = T::Native::<S>::LEN;
    let depth = rows[0].len();
    assert!(depth >= lanes && rows.iter().chain(&cols).all(|line| line.len() == depth));
    let zero = T::Native::<S>::splat(simd, T::default());
    let mut sums = [[zero; COLS]; BLOCK_ROWS];
    macro_rules! accumulate {
        ($at:expr, |$vector:ident| $masked:expr) => {
            let mut right = [zero; COLS];
            for c in 0..COLS {
                // SAFETY: every line is `depth` long, and no vector starts after `depth - lanes`.
                let $vector = load(simd, unsafe { cols[c].get_unchecked($at..$at + lanes) });
                right[c] = $masked;
            }
            for r in 0..BLOCK_ROWS {
                // SAFETY: as above.
                let $vector: T::Native<S> = load(simd, unsafe { rows[r].get_unchecked($at..$at + lanes) });
                let left = $masked;
                for c in 0..COLS {
                    sums[r][c] = left.mul_add(right[c], sums[r][c]);
                }
            }
        };
    }
    // A ragged first vector is cut where the whole ones begin.
    let ragged = depth % lanes;
    if ragged > 0 {
        let is_kept = T::Native::<S>::from_fn(simd, |lane| T::from(lane as u8)).simd_lt(T::from(ragged as u8));
        accumulate!(0, |vector| is_kept.select(vector, zero));
    }
    let mut at = ragged;
    while at < depth {
        accumulate!(at, |vector| vector);
        at += lanes;
    }
    let mut totals = [[T::default(); COLS]; BLOCK_ROWS];
    for r in 0..BLOCK_ROWS {
        for c in 0..COLS {
            totals[r][c] = sums[r][c].reduce_sum();
        }
    }
    totals
}

vectorised! {
    /// `out[lag] += Σᵢ a[i] · b[i + lag]`, where `b` holds `a.len() + out.len() − 1` values.
    pub fn lagged_dots(simd; a: &[f64], b: &[f64], out: &mut [f64]) {
        let done = lags::<S, 8>(simd, a, b, out);
        let done = done + lags::<S, 2>(simd, a, &b[done.min(b.len())..], &mut out[done..]);
        for (lag, out) in out.iter_mut().enumerate().skip(done) {
            *out += one_lag(a, &b[lag..][..a.len()]);
        }
    }
}

vectorised! {
    #[inline(never)]
    fn one_lag(simd; a: &[f64], b: &[f64]) -> f64 {
        let (a, a_rest) = a.as_chunks();
        let (b, b_rest) = b.as_chunks();
        let mut sum = f64x8::splat(simd, 0.0);
        for (a, b) in a.iter().zip(b) {
            sum += f64x8::load_array_ref(simd, a) * f64x8::load_array_ref(simd, b);
        }
        sum.reduce_sum() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f64>()
    }
}

/// Takes as many lags as fill blocks of `VECTORS` vectors, and returns their number.
#[inline(always)]
fn lags<S: Simd, const VECTORS: usize>(simd: S, a: &[f64], b: &[f64], out: &mut [f64]) -> usize {
    let lanes = S::f64s::LEN;
    let width = VECTORS * lanes;
    for (index, block) in out.chunks_exact_mut(width).enumerate() {
        let mut sums = [S::f64s::splat(simd, 0.0); VECTORS];
        for (&a, b) in a.iter().zip(b[index * width..].windows(width)) {
            for (v, sum) in sums.iter_mut().enumerate() {
                *sum = load::<S, S::f64s>(simd, &b[v * lanes..]).mul_add(a, *sum);
            }
        }
        for (sum, out) in sums.into_iter().zip(block.chunks_exact_mut(lanes)) {
            (sum + load::<S, S::f64s>(simd, out)).store_slice(out);
        }
    }
    out.len() / width * width
}
