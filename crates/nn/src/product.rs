//! Matrix products. faer takes the large ones; the kernels here take those too small or thin to repay its packing.

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};
use rayon::prelude::*;

use crate::kernels::{LANES, direct_product, dot_product};
use crate::matrix::{View, ViewMut};

/// Whether a result replaces its destination or is added to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Write {
    /// `out = result`
    Replace,
    /// `out += result`
    Add,
}

/// Entries of the right factor up to which it stays in L2 without being packed.
const UNPACKED_ENTRIES: usize = 128 * 1024;

/// Writes `a · b` to `out` on the calling thread.
///
/// # Panics
/// If the shapes disagree.
pub fn multiply(out: ViewMut<'_>, a: View<'_>, b: View<'_>, write: Write) {
    assert!(
        (out.rows, out.cols, a.cols) == (a.rows, b.cols, b.rows),
        "product of {}×{} and {}×{} into {}×{}",
        a.rows,
        a.cols,
        b.rows,
        b.cols,
        out.rows,
        out.cols
    );
    let thin = a.rows.min(b.cols) < 2 * LANES;
    if b.col_step == 1 && b.cols >= LANES && (thin || b.rows * b.cols <= UNPACKED_ENTRIES) {
        direct_product(out, a, b, write);
    } else if a.col_step == 1 && b.row_step == 1 && a.cols >= 2 * LANES && thin {
        dot_product(out, a, b, write);
    } else {
        packed_product(out, a, b, write);
    }
}

/// The liberties that a tape may take with [`multiply`].
#[derive(Clone, Copy, Default)]
pub(crate) struct Multiplier {
    /// Whether the rows of the result are shared among threads, when there is enough work to wake them.
    pub(crate) is_parallel: bool,
    /// Whether the factors are rounded to `bfloat16`, where the processor and the sizes make that faster.
    pub(crate) is_rough: bool,
}

impl Multiplier {
    pub(crate) fn multiply(self, out: ViewMut<'_>, a: View<'_>, b: View<'_>, write: Write) {
        if !self.is_parallel || a.rows * a.cols * b.cols < 1 << 21 {
            return self.on_this_thread(out, a, b, write);
        }
        let share = out.rows.div_ceil(rayon::current_num_threads());
        let ViewMut { values, rows, cols, row_step } = out;
        values.par_chunks_mut(share * row_step).take(rows.div_ceil(share)).enumerate().for_each(|(part, values)| {
            let range = part * share..rows.min((part + 1) * share);
            self.on_this_thread(ViewMut { values, rows: range.len(), cols, row_step }, a.rows(range), b, write);
        });
    }

    fn on_this_thread(self, out: ViewMut<'_>, a: View<'_>, b: View<'_>, write: Write) {
        #[cfg(target_arch = "x86_64")]
        if self.is_rough
            && a.rows.min(a.cols).min(b.cols) >= 3 * LANES
            && let Some(bfloat) = crate::kernels::Bfloat::detect()
        {
            return bfloat.product(out, a, b, write);
        }
        multiply(out, a, b, write);
    }
}

fn packed_product(out: ViewMut<'_>, a: View<'_>, b: View<'_>, write: Write) {
    fn transposed(view: View<'_>) -> MatRef<'_, f32> {
        if view.col_step == 1 {
            MatRef::from_column_major_slice_with_stride(view.values, view.cols, view.rows, view.row_step)
        } else {
            MatRef::from_row_major_slice_with_stride(view.values, view.cols, view.rows, view.col_step)
        }
    }
    // faer is fastest on column-major results, so it is given outᵀ = bᵀ · aᵀ.
    let out = MatMut::from_column_major_slice_with_stride_mut(out.values, out.cols, out.rows, out.row_step);
    let accumulate = if write == Write::Add { Accum::Add } else { Accum::Replace };
    matmul(out, accumulate, transposed(b), transposed(a), 1.0, Par::Seq);
}
