//! Ridge regression as a differentiable operation.

use std::ops::Range;

use crate::dense::Dense;
use crate::kernels::{dot, scale};
use crate::matrix::{Matrix, View, ViewMut};
use crate::product::{PARALLEL_WORK, Write};
use crate::tape::{Tape, Var};

fn narrow(dense: &Dense) -> Matrix {
    Matrix::from_fn(dense.rows(), dense.cols(), |row, col| dense[(row, col)] as f32)
}

fn widen(view: View<'_>) -> Dense {
    Dense::from_fn(view.rows, view.cols, |row, col| f64::from(view.at(row, col)))
}

/// Runs the two halves of some `work`, each on its own thread if there is enough.
fn in_halves<T: Send>(work: usize, first: impl FnOnce() -> T + Send, second: impl FnOnce() -> T + Send) -> (T, T) {
    if work < PARALLEL_WORK { (first(), second()) } else { rayon::join(first, second) }
}

/// `ln(1 + eˣ)`, without overflow.
pub fn softplus(x: f64) -> f64 {
    x.max(0.0) + (-x.abs()).exp().ln_1p()
}

impl Tape<'_> {
    /// The map that fits a ridge regression on the design `seen` and evaluates it on the design `unseen`:
    /// `Z (ZᵀZ + λI)⁻¹ Uᵀ`, with `λ = softplus(penalty)`. Multiplying a row of targets by it gives the predictions.
    ///
    /// Neighbouring rows of a design can be nearly equal, so the system is formed and solved in `f64`. If even that
    /// fails, the result is NaN. `seen` needs at least two rows.
    pub fn ridge_map(&mut self, seen: Var, unseen: Var, penalty: Var) -> Var {
        let rho = f64::from(self.values.of(penalty)[0]);
        let lambda = softplus(rho);
        let rows = seen.rows();
        let cols = unseen.rows();
        let width = seen.cols();
        let work = rows * width * width;
        let design = self.values.view(seen);
        let half = |rows: Range<usize>| {
            let half = widen(design.rows(rows));
            (half.gram(), half)
        };
        let ((mut gram, early), (rest, late)) = in_halves(work, || half(0..rows / 2), || half(rows / 2..rows));
        gram.add_scaled(&rest, 1.0);
        let Some(factor) = gram.cholesky(lambda) else {
            return self.fill(rows, cols, |_, out| out.fill(f32::NAN));
        };
        let solved = factor.solve(widen(self.values.view(unseen).t()));
        let mut out = self.space.take(rows * cols);
        let (top, bottom) = out.split_at_mut(early.rows() * cols);
        let map = |half: &Dense, out: &mut [f32]| out.copy_from_slice(narrow(&half.product(&solved)).values());
        in_halves(work, || map(&early, top), || map(&late, bottom));
        self.record(out, (rows, cols), [seen, unseen, penalty], move |values, slopes, map, mut slope| {
            // With S = A⁻¹Uᵀ, M = ZS and Q = A⁻¹ZᵀG:  ∂U = Qᵀ,  ∂Z = (G − ZQ)Sᵀ − MQᵀ,  ∂λ = −⟨Q, S⟩.
            let mut pulled = slopes.space.take(width * cols);
            let gradient = View::new(&slope, rows, cols);
            slopes.multiplier.multiply(
                ViewMut::new(&mut pulled, width, cols),
                values.view(seen).t(),
                gradient,
                Write::Replace,
            );
            let q = narrow(&factor.solve(widen(View::new(&pulled, width, cols))));
            let s = narrow(&solved);
            slopes.add(penalty, &[-dot(q.values(), s.values()) / (1.0 + (-rho).exp()) as f32]);
            slopes.add(unseen, Matrix::from_fn(cols, width, |row, col| q.view().at(col, row)).values());
            pulled.copy_from_slice(q.values());
            scale(&mut pulled, -1.0);
            let minus_q = View::new(&pulled, width, cols);
            slopes.multiplier.multiply(ViewMut::new(&mut slope, rows, cols), values.view(seen), minus_q, Write::Add);
            slopes.add_product(seen, View::new(&slope, rows, cols), s.view().t());
            slopes.add_product(seen, values.view(map), minus_q.t());
            slopes.space.give(pulled);
            slopes.space.give(slope);
        })
    }
}
