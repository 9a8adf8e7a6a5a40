//! Matrix products that read their factors in place. Callers check that the shapes agree.
#![allow(unsafe_code, reason = "bounds checks in the innermost loops would halve the speed")]

use std::hint::black_box;
use std::slice;
use std::time::Instant;

use fearless_simd::prelude::*;

use super::{Lanes, load};
use crate::matrix::{View, ViewMut};
use crate::product::Write;

vectorised! {
    /// `a · b` for a `b` with contiguous rows of at least 16 values: broadcasts entries of `a` across vectors of `b`.
    pub(crate) fn direct_product(simd; out: ViewMut<'_>, a: View<'_>, b: View<'_>, write: Write) {
        tiles(simd, out, a, b, write, #[inline(always)] |a, b, sum| a.mul_add(b, sum));
    }
}

/// Adds the product of two vectors to a third.
pub(super) trait Step<S: Simd>: Fn(S::f32s, S::f32s, S::f32s) -> S::f32s + Copy {}

impl<S: Simd, F: Fn(S::f32s, S::f32s, S::f32s) -> S::f32s + Copy> Step<S> for F {}

/// [`direct_product`] with any `step`.
#[inline(always)]
pub(super) fn tiles<S: Simd>(
    simd: S,
    mut out: ViewMut<'_>,
    a: View<'_>,
    b: View<'_>,
    write: Write,
    step: impl Step<S>,
) {
    let lanes = S::f32s::LEN;
    assert!(b.col_step == 1 && b.cols >= lanes && (out.rows, out.cols, a.cols) == (a.rows, b.cols, b.rows));
    // AVX2 and SSE have 16 vector registers; AVX-512 and NEON have 32.
    let roomy = lanes == 16 || cfg!(target_arch = "aarch64");
    let mut col = 0;
    while col < b.cols {
        let left = (b.cols - col).div_ceil(lanes);
        // A ragged last vector overlaps the one before it, so the two must share a tile.
        let vectors = match (roomy, left) {
            (true, 5..=6) => 3,
            (true, _) => left.min(4),
            (false, 4) => 2,
            (false, _) => left.min(3),
        };
        match (roomy, vectors) {
            (true, 4) => strip::<S, 6, 4>(simd, &mut out, a, b, col, write, step),
            (true, 3) => strip::<S, 8, 3>(simd, &mut out, a, b, col, write, step),
            (true, 2) => strip::<S, 8, 2>(simd, &mut out, a, b, col, write, step),
            (false, 3) => strip::<S, 4, 3>(simd, &mut out, a, b, col, write, step),
            (false, 2) => strip::<S, 6, 2>(simd, &mut out, a, b, col, write, step),
            _ => strip::<S, 8, 1>(simd, &mut out, a, b, col, write, step),
        }
        col += vectors * lanes;
    }
}

/// Every row of the `VECTORS` vectors of columns that start at `col`.
#[inline(always)]
fn strip<S: Simd, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    out: &mut ViewMut<'_>,
    a: View<'_>,
    b: View<'_>,
    col: usize,
    write: Write,
    step: impl Step<S>,
) {
    let mut cols: [usize; VECTORS] = std::array::from_fn(|vector| col + vector * S::f32s::LEN);
    cols[VECTORS - 1] = cols[VECTORS - 1].min(b.cols - S::f32s::LEN);
    let mut row = 0;
    while row < a.rows {
        row += match a.rows - row {
            left if left >= ROWS => tile::<S, ROWS, VECTORS>(simd, out, a, b, (row, cols), write, step),
            4.. => tile::<S, 4, VECTORS>(simd, out, a, b, (row, cols), write, step),
            2.. => tile::<S, 2, VECTORS>(simd, out, a, b, (row, cols), write, step),
            _ => tile::<S, 1, VECTORS>(simd, out, a, b, (row, cols), write, step),
        };
    }
}

/// One block of the result, held in registers. Returns `ROWS`.
#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "constant bounds keep the sums in registers")]
fn tile<S: Simd, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    out: &mut ViewMut<'_>,
    a: View<'_>,
    b: View<'_>,
    (row, cols): (usize, [usize; VECTORS]),
    write: Write,
    step: impl Step<S>,
) -> usize {
    let lanes = S::f32s::LEN;
    assert!(row + ROWS <= a.rows && cols.iter().all(|col| col + lanes <= b.cols));
    let zero = S::f32s::splat(simd, 0.0);
    let mut sums = [[zero; VECTORS]; ROWS];
    // SAFETY: every entry of a view lies inside its slice. The assertion above and the one in `tiles` keep
    // each row and column used here inside `a`, `b` and `out`.
    unsafe {
        let corner = out.values.as_mut_ptr().add(row * out.row_step);
        let result = |r: usize, v: usize| slice::from_raw_parts_mut(corner.add(r * out.row_step + cols[v]), lanes);
        if write == Write::Add {
            for r in 0..ROWS {
                for v in 0..VECTORS {
                    sums[r][v] = S::f32s::from_slice(simd, result(r, v));
                }
            }
        }
        for k in 0..a.cols {
            let left = a.values.as_ptr().add(row * a.row_step + k * a.col_step);
            let right = b.values.as_ptr().add(k * b.row_step);
            let mut vectors = [zero; VECTORS];
            for v in 0..VECTORS {
                vectors[v] = S::f32s::from_slice(simd, slice::from_raw_parts(right.add(cols[v]), lanes));
            }
            for r in 0..ROWS {
                let entry = S::f32s::splat(simd, *left.add(r * a.row_step));
                for v in 0..VECTORS {
                    sums[r][v] = step(entry, vectors[v], sums[r][v]);
                }
            }
        }
        for r in 0..ROWS {
            for v in 0..VECTORS {
                sums[r][v].store_slice(result(r, v));
            }
        }
    }
    ROWS
}

vectorised! {
    /// `a · b` for contiguous rows of `a` and contiguous columns of `b`: each entry is one vectorised dot product.
    pub(crate) fn dot_product(simd; out: ViewMut<'_>, a: View<'_>, b: View<'_>, write: Write) {
        let mut out = out;
        assert!(a.col_step == 1 && b.row_step == 1 && a.cols == b.rows);
        for row in (0..a.rows).step_by(4) {
            for col in (0..b.cols).step_by(4) {
                if S::f32s::LEN == 16 {
                    dots::<S, 4, 4>(simd, &mut out, a, b, (row, col), write);
                } else {
                    for (down, across) in [(0, 0), (0, 2), (2, 0), (2, 2)] {
                        dots::<S, 2, 2>(simd, &mut out, a, b, (row + down, col + across), write);
                    }
                }
            }
        }
    }
}

/// One block of dot products. Past the edge it repeats the last row or column, and drops those sums.
#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "constant bounds keep the sums in registers")]
fn dots<S: Simd, const ROWS: usize, const COLS: usize>(
    simd: S,
    out: &mut ViewMut<'_>,
    a: View<'_>,
    b: View<'_>,
    (row, col): (usize, usize),
    write: Write,
) {
    let depth = a.cols;
    let rows: [&[f32]; ROWS] = std::array::from_fn(|r| &a.values[(row + r).min(a.rows - 1) * a.row_step..][..depth]);
    let cols: [&[f32]; COLS] = std::array::from_fn(|c| &b.values[(col + c).min(b.cols - 1) * b.col_step..][..depth]);
    let mut sums = [[Lanes::splat(simd, 0.0); COLS]; ROWS];
    macro_rules! accumulate {
        ($range:expr) => {
            let mut right = [Lanes::splat(simd, 0.0); COLS];
            for c in 0..COLS {
                right[c] = load(simd, &cols[c][$range]);
            }
            for r in 0..ROWS {
                let left = load(simd, &rows[r][$range]);
                for c in 0..COLS {
                    sums[r][c] = left.mul_add(right[c], sums[r][c]);
                }
            }
        };
    }
    let mut at = 0;
    while depth - at >= 16 {
        accumulate!(at..at + 16);
        at += 16;
    }
    if at < depth {
        accumulate!(at..);
    }
    for r in 0..ROWS {
        for c in 0..COLS {
            if row + r < a.rows && col + c < b.cols {
                let entry = &mut out.values[(row + r) * out.row_step + col + c];
                *entry = sums[r][c].reduce_sum() + if write == Write::Add { *entry } else { 0.0 };
            }
        }
    }
}

vectorised! {
    /// Measures one core's limit: floating-point operations a second, with nothing but multiply-adds on registers.
    pub fn peak_flops(simd;) -> f64 {
        const ROUNDS: usize = 20_000_000;
        let factor = S::f32s::splat(simd, black_box(0.5));
        let mut sums = black_box([factor; 12]);
        let start = Instant::now();
        let mut running = sums;
        for _ in 0..ROUNDS {
            for sum in &mut running {
                *sum = sum.mul_add(factor, factor);
            }
        }
        sums = running;
        (2 * ROUNDS * black_box(sums).len() * S::f32s::LEN) as f64 / start.elapsed().as_secs_f64()
    }
}
