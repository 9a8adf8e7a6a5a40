//! Copies of a matrix, the same way round or transposed.
#![allow(unsafe_code, reason = "bounds checks would cost as much as the copy")]

use std::slice;

use fearless_simd::prelude::*;

use super::memory::advanced;
use super::{LANES, load, store};
use crate::matrix::{Real, View, ViewMut};

vectorised! {
    /// Overwrites every entry of `out` with that of `source`.
    pub(crate) fn copy<T: Real>(simd; source: View<'_, T>, out: ViewMut<'_, T>) {
        assert_eq!((out.rows, out.cols), (source.rows, source.cols), "shapes of a copy");
        let lanes = T::Native::<S>::LEN;
        if source.col_step == 1 && source.cols >= lanes {
            copy_rows::<S, T::Native<S>>(simd, source, out);
        } else if source.row_step == 1 && source.rows.min(source.cols) >= lanes {
            transpose::<S, T::Native<S>>(simd, source.t(), out);
        } else {
            for (row, out) in out.values.chunks_mut(out.row_step).take(out.rows).enumerate() {
                let entries = source.values[row * source.row_step..].chunks(source.col_step);
                out[..source.cols].iter_mut().zip(entries).for_each(|(out, entry)| *out = entry[0]);
            }
        }
    }
}

/// Where each vector along a line starts. A ragged last one overlaps the one before it.
#[inline(always)]
fn starts(len: usize, lanes: usize) -> impl Iterator<Item = usize> {
    (0..len.div_ceil(lanes)).map(move |vector| (vector * lanes).min(len - lanes))
}

#[inline(always)]
fn copy_rows<S: Simd, V: SimdBase<S>>(simd: S, source: View<'_, V::Element>, out: ViewMut<'_, V::Element>) {
    for row in 0..source.rows {
        for col in starts(source.cols, V::LEN) {
            // SAFETY: the vector lies in a row of each view, and every entry of a view lies inside its slice.
            unsafe {
                let vector: V = load(simd, source.values.get_unchecked(row * source.row_step + col..));
                store(vector, out.values.get_unchecked_mut(row * out.row_step + col..));
            }
        }
    }
}

/// Writes `sourceᵀ`, a square of vectors at a time.
#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "constant bounds keep the square in registers")]
fn transpose<S: Simd, V: SimdBase<S>>(simd: S, source: View<'_, V::Element>, out: ViewMut<'_, V::Element>) {
    for row in starts(source.rows, V::LEN) {
        for col in starts(source.cols, V::LEN) {
            let mut square = [V::splat(simd, Default::default()); LANES];
            let mut from = source.values.as_ptr().wrapping_add(row * source.row_step + col);
            for down in 0..V::LEN {
                // SAFETY: the square lies inside the view, and so inside its slice.
                square[down] = V::from_slice(simd, unsafe { slice::from_raw_parts(from, V::LEN) });
                from = advanced(from, source.row_step);
            }
            let square = shuffled::<S, V, 16>(shuffled::<S, V, 8>(shuffled::<S, V, 4>(shuffled::<S, V, 2>(square))));
            let mut to = out.values.as_mut_ptr().wrapping_add(col * out.row_step + row);
            for down in 0..V::LEN {
                // SAFETY: as above.
                square[down].store_slice(unsafe { slice::from_raw_parts_mut(to, V::LEN) });
                to = advanced(to, out.row_step).cast_mut();
            }
        }
    }
}

/// A perfect shuffle, which rotates the bits of an entry's place by one. Only a square of at least `SIDE` needs it.
#[inline(always)]
fn shuffled<S: Simd, V: SimdBase<S>, const SIDE: usize>(square: [V; LANES]) -> [V; LANES] {
    let mut out = square;
    if V::LEN >= SIDE {
        for at in 0..V::LEN / 2 {
            (out[2 * at], out[2 * at + 1]) = square[at].interleave(square[at + V::LEN / 2]);
        }
    }
    out
}
