//! The innermost loop of a matrix product: a tile of the result is held in registers, while entries of the left factor
//! are broadcast across vectors of the right one.
#![allow(unsafe_code, reason = "bounds checks in the innermost loops would halve the speed")]

use std::ops::Range;
use std::slice;

use fearless_simd::prelude::*;

use super::has_many_registers;
use super::memory::advanced;
use crate::matrix::{Real, View, ViewMut};
use crate::product::Write;

/// The most rows of a tile. At two vectors wide, its sums and factors take fifteen of AVX2's sixteen registers.
const TALLEST: usize = 6;

/// The most vectors across a tile.
pub(super) const fn widest<S: Simd>() -> usize {
    if has_many_registers::<S>() { 4 } else { 2 }
}

/// A way to multiply in tiles, and their sizes.
#[derive(Clone, Copy)]
pub(crate) struct Tiles<T> {
    /// The values in a vector. No result may be narrower.
    pub(crate) lanes: usize,
    /// The most vectors across a tile.
    pub(crate) vectors: usize,
    /// Writes `a · b` for a `b` with contiguous rows.
    pub(crate) multiply: fn(ViewMut<'_, T>, View<'_, T>, View<'_, T>, Write),
}

impl<T: Real> Tiles<T> {
    /// Products in the element's own precision.
    pub(crate) fn exact() -> Self {
        vectorised! {
            fn sizes<T: Real>(_simd;) -> (usize, usize) {
                (T::Native::<S>::LEN, widest::<S>())
            }
        }
        vectorised! {
            fn multiply<T: Real>(simd; out: ViewMut<'_, T>, a: View<'_, T>, b: View<'_, T>, write: Write) {
                cover(simd, Product { out, a, b, write }, #[inline(always)] |a: T::Native<S>, b, sum| a.mul_add(b, sum));
            }
        }
        let (lanes, vectors) = sizes::<T>();
        Self { lanes, vectors, multiply }
    }
}

/// The operands of `out = a · b`.
pub(super) struct Product<'a, T> {
    pub(super) out: ViewMut<'a, T>,
    pub(super) a: View<'a, T>,
    pub(super) b: View<'a, T>,
    pub(super) write: Write,
}

/// Cuts `0..len` into pieces of at most `most`, as equal as can be: a run of short ones, and then a run of long ones.
/// That leaves no thin tile, whose few sums would wait on each other.
#[inline(always)]
fn runs(len: usize, most: usize) -> impl Iterator<Item = (usize, Range<usize>)> {
    let pieces = len.div_ceil(most);
    let size = len / pieces;
    let border = (pieces - len % pieces) * size;
    [(size, 0..border), (size + 1, border..len)].into_iter().filter(|(_, run)| !run.is_empty())
}

/// Covers the result with tiles. `step` adds the product of two vectors to a third.
#[inline(always)]
pub(super) fn cover<S: Simd, V: SimdBase<S>>(
    simd: S,
    mut product: Product<'_, V::Element>,
    step: impl Fn(V, V, V) -> V + Copy,
) {
    let Product { ref out, a, b, .. } = product;
    assert!(b.col_step == 1 && b.cols >= V::LEN && (out.rows, out.cols, a.cols) == (a.rows, b.cols, b.rows));
    let across = b.cols.div_ceil(V::LEN);
    // With few registers, three vectors are better covered by flatter tiles than by a wide and a narrow one.
    let (tallest, widest) = if across == 3 && widest::<S>() < 3 { (4, 3) } else { (TALLEST, widest::<S>()) };
    for (width, vectors) in runs(across, widest) {
        for (height, rows) in runs(a.rows, tallest) {
            macro_rules! of_width {
                ($width:literal: $($height:literal)*) => {
                    match height {
                        $($height => region::<S, V, $height, $width>(simd, &mut product, rows, vectors.clone(), step),)*
                        _ => unreachable!("a tile of {height} rows"),
                    }
                };
            }
            match width {
                1 => of_width!(1: 1 2 3 4 5 6),
                2 => of_width!(2: 1 2 3 4 5 6),
                3 if const { has_many_registers::<S>() } => of_width!(3: 1 2 3 4 5 6),
                3 => of_width!(3: 1 2 3 4),
                4 if const { has_many_registers::<S>() } => of_width!(4: 1 2 3 4 5 6),
                _ => unreachable!("a tile of {width} vectors"),
            }
        }
    }
}

/// The tiles of one size. As a function of its own, it has all the registers to itself.
#[inline(never)]
fn region<S: Simd, V: SimdBase<S>, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    product: &mut Product<'_, V::Element>,
    rows: Range<usize>,
    vectors: Range<usize>,
    step: impl Fn(V, V, V) -> V + Copy,
) {
    simd.vectorize(
        #[inline(always)]
        || {
            let mut vector = vectors.start;
            while vector < vectors.end {
                let mut row = rows.start;
                while row < rows.end {
                    tile::<S, V, ROWS, VECTORS>(simd, product, row, vector * V::LEN, step);
                    row += ROWS;
                }
                vector += VECTORS;
            }
        },
    );
}

#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "constant bounds keep the sums in registers")]
fn tile<S: Simd, V: SimdBase<S>, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    product: &mut Product<'_, V::Element>,
    row: usize,
    first: usize,
    step: impl Fn(V, V, V) -> V,
) {
    let Product { ref mut out, a, b, write } = *product;
    assert!(row + ROWS <= a.rows && first + V::LEN * (VECTORS - 1).max(1) <= b.cols);
    // A ragged last vector overlaps the one before it.
    let last = (V::LEN * (VECTORS - 1)).min(b.cols - V::LEN - first);
    let col = |v: usize| if v + 1 < VECTORS { v * V::LEN } else { last };
    let zero = V::splat(simd, Default::default());
    let mut sums = [[zero; VECTORS]; ROWS];
    // SAFETY: every entry of a view lies inside its slice. The assertion above and the one in `cover` keep
    // each row and column used here inside `a`, `b` and `out`.
    unsafe {
        let corner = out.values.as_mut_ptr().add(row * out.row_step + first);
        let result = |r: usize, v: usize| slice::from_raw_parts_mut(corner.add(r * out.row_step + col(v)), V::LEN);
        if write == Write::Add {
            for r in 0..ROWS {
                for v in 0..VECTORS {
                    sums[r][v] = V::from_slice(simd, result(r, v));
                }
            }
        }
        let mut left = a.values.as_ptr().add(row * a.row_step);
        let mut right = b.values.as_ptr().add(first);
        for _ in 0..a.cols {
            let mut vectors = [zero; VECTORS];
            for v in 0..VECTORS {
                vectors[v] = V::from_slice(simd, slice::from_raw_parts(right.add(col(v)), V::LEN));
            }
            for r in 0..ROWS {
                let entry = V::splat(simd, *left.add(r * a.row_step));
                for v in 0..VECTORS {
                    sums[r][v] = step(entry, vectors[v], sums[r][v]);
                }
            }
            left = advanced(left, a.col_step);
            right = advanced(right, b.row_step);
        }
        for r in 0..ROWS {
            for v in 0..VECTORS {
                sums[r][v].store_slice(result(r, v));
            }
        }
    }
}
