//! Transposition, a square of vectors at a time.

use fearless_simd::prelude::*;

use super::{LANES, Lanes};
use crate::matrix::{View, ViewMut};

/// A perfect shuffle, which rotates the eight bits of an entry's place by one.
#[inline(always)]
fn shuffled<S: Simd>(square: [Lanes<S>; LANES]) -> [Lanes<S>; LANES] {
    let mut out = square;
    for at in 0..LANES / 2 {
        (out[2 * at], out[2 * at + 1]) = square[at].interleave(square[at + LANES / 2]);
    }
    out
}

vectorised! {
    /// Writes `sourceᵀ`, for a source with contiguous rows and at least 16 rows and columns.
    pub(crate) fn transpose(simd; source: View<'_>, out: ViewMut<'_>) {
        assert!(source.col_step == 1 && source.rows.min(source.cols) >= LANES);
        assert_eq!((out.rows, out.cols), (source.cols, source.rows), "shapes of a transposition");
        // A ragged last square overlaps the one before it.
        let corners = |size: usize| (0..size).step_by(LANES).map(move |at| at.min(size - LANES));
        for row in corners(source.rows) {
            for col in corners(source.cols) {
                // Slicing once for the square, and writing the rounds out, keep it in registers.
                let from = &source.values[row * source.row_step + col..][..(LANES - 1) * source.row_step + LANES];
                let to = &mut out.values[col * out.row_step + row..][..(LANES - 1) * out.row_step + LANES];
                let mut square = [Lanes::splat(simd, 0.0); LANES];
                for (down, line) in square.iter_mut().enumerate() {
                    *line = Lanes::from_slice(simd, &from[down * source.row_step..][..LANES]);
                }
                let square = shuffled(shuffled(shuffled(shuffled(square))));
                for (down, line) in square.iter().enumerate() {
                    line.store_slice(&mut to[down * out.row_step..][..LANES]);
                }
            }
        }
    }
}
