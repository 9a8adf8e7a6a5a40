//! Matrix products.

use crate::kernels::{add_rows, repeat};
use crate::matrix::{View, ViewMut};
use crate::product::{Write, multiply};
use crate::tape::{Slopes, Tape, Var};

impl Tape<'_> {
    /// `a · b`
    pub fn product(&mut self, a: Var, b: Var) -> Var {
        self.sum_of_products(&[(a, b)], None)
    }

    /// `Σ aᵢ · bᵢ`, plus `bias` on every row, accumulated in one buffer.
    pub fn sum_of_products(&mut self, terms: &[(Var, Var)], bias: Option<Var>) -> Var {
        let rows = terms[0].0.rows();
        let cols = terms[0].1.cols();
        let mut out = self.space.take(rows * cols);
        if let Some(bias) = bias {
            out[..cols].copy_from_slice(self.values.of(bias));
            repeat(&mut out, cols);
        }
        for (index, &(a, b)) in terms.iter().enumerate() {
            let write = if index == 0 && bias.is_none() { Write::Replace } else { Write::Add };
            self.multiplier.multiply(
                ViewMut::new(&mut out, rows, cols),
                self.values.view(a),
                self.values.view(b),
                write,
            );
        }
        let inputs = terms.iter().flat_map(|&(a, b)| [a, b]).chain(bias);
        let terms = terms.to_vec();
        self.record(out, (rows, cols), inputs, move |values, slopes, _, slope| {
            let gradient = View::new(&slope, rows, cols);
            for (a, b) in terms {
                slopes.add_product(b, values.view(a).t(), gradient);
                slopes.add_product_with_transpose(a, gradient, values.view(b));
            }
            if let Some(total) = bias.and_then(|bias| slopes.total(bias)) {
                add_rows(&slope, total);
            }
            slopes.space.give(slope);
        })
    }

    /// `a · bᵀ`, which is the fast way round when `b` has few rows.
    pub fn product_with_transpose(&mut self, a: Var, b: Var) -> Var {
        let rows = a.rows();
        let cols = b.rows();
        let mut out = self.space.take(rows * cols);
        let factors = (self.values.view(a), self.values.view(b).t());
        self.multiplier.multiply(ViewMut::new(&mut out, rows, cols), factors.0, factors.1, Write::Replace);
        self.record(out, (rows, cols), [a, b], move |values, slopes, _, slope| {
            let gradient = View::new(&slope, rows, cols);
            slopes.add_product(a, gradient, values.view(b));
            slopes.add_product(b, gradient.t(), values.view(a));
            slopes.space.give(slope);
        })
    }

    /// `x · band` for a constant square matrix that is zero more than `reach` entries from its diagonal. `transposed`
    /// is its transpose.
    pub fn banded_product(&mut self, x: Var, band: Var, transposed: Var, reach: usize) -> Var {
        let shape = (x.rows(), x.cols());
        let mut out = self.space.take(x.len());
        banded(&mut out, self.values.view(x), self.values.view(band), reach, Write::Replace);
        self.record(out, shape, [x], move |values, slopes, _, slope| {
            if let Some((total, write)) = slopes.of(x) {
                banded(total, View::new(&slope, shape.0, shape.1), values.view(transposed), reach, write);
            }
            slopes.space.give(slope);
        })
    }
}

impl Slopes<'_> {
    /// Adds `a · bᵀ` to the gradient of `var`. A `b` much smaller than `a` is transposed first, for the direct kernel.
    fn add_product_with_transpose(&mut self, var: Var, a: View<'_>, b: View<'_>) {
        if !var.wants_gradient() || b.rows * b.cols > 64 * 64 || a.rows < 2 * b.rows.min(b.cols) {
            return self.add_product(var, a, b.t());
        }
        let mut turned = self.space.take(b.rows * b.cols);
        ViewMut::new(&mut turned, b.cols, b.rows).copy_from(b.t());
        self.add_product(var, a, View::new(&turned, b.cols, b.rows));
        self.space.give(turned);
    }
}

fn banded(out: &mut [f32], x: View<'_>, band: View<'_>, reach: usize, write: Write) {
    const BLOCK: usize = 32;
    for first in (0..x.cols).step_by(BLOCK) {
        let cols = first..x.cols.min(first + BLOCK);
        let near = first.saturating_sub(reach)..x.cols.min(cols.end + reach);
        let out = ViewMut::new(out, x.rows, x.cols).cols(cols.clone());
        multiply(out, x.cols(near.clone()), band.rows(near).cols(cols), write);
    }
}
