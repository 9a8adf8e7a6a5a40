//! Transposition, a square of vectors at a time.

use fearless_simd::prelude::*;

use super::{LANES, Lanes};
use crate::matrix::{View, ViewMut};

vectorised! {
    /// Writes `sourceᵀ`, for a source with contiguous rows and at least 16 rows and columns.
    pub(crate) fn transpose(simd; source: View<'_>, out: ViewMut<'_>) {
        assert!(source.col_step == 1 && source.rows.min(source.cols) >= LANES);
        assert_eq!((out.rows, out.cols), (source.cols, source.rows), "shapes of a transposition");
        // A ragged last square overlaps the one before it.
        let corners = |size: usize| (0..size).step_by(LANES).map(move |at| at.min(size - LANES));
        for row in corners(source.rows) {
            for col in corners(source.cols) {
                let mut square = [Lanes::splat(simd, 0.0); LANES];
                for (down, line) in square.iter_mut().enumerate() {
                    *line = Lanes::from_slice(simd, &source.values[(row + down) * source.row_step + col..][..LANES]);
                }
                // Each perfect shuffle rotates the eight bits of an entry's place by one.
                for _ in 0..LANES.ilog2() {
                    let before = square;
                    for at in 0..LANES / 2 {
                        (square[2 * at], square[2 * at + 1]) = before[at].interleave(before[at + LANES / 2]);
                    }
                }
                for (down, line) in square.into_iter().enumerate() {
                    line.store_slice(&mut out.values[(col + down) * out.row_step + row..][..LANES]);
                }
            }
        }
    }
}
