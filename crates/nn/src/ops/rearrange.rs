//! Operations that only move values.

use std::ops::Range;

use crate::kernels::add_scaled;
use crate::matrix::{View, ViewMut};
use crate::tape::{Tape, Var};

impl Tape<'_> {
    /// Some columns of `x`.
    pub fn columns(&mut self, x: Var, range: Range<usize>) -> Var {
        if range.len() == x.cols() {
            return x;
        }
        let rows = x.rows();
        let cols = range.len();
        let mut out = self.space.take(rows * cols);
        ViewMut::new(&mut out, rows, cols).copy_from(self.values.view(x).cols(range.clone()));
        self.record(out, (rows, cols), [x], move |_, slopes, _, slope| {
            if let Some(total) = slopes.total(x) {
                for (total, slope) in total.chunks_exact_mut(x.cols()).zip(slope.chunks_exact(cols)) {
                    add_scaled(slope, 1.0, &mut total[range.clone()]);
                }
            }
            slopes.space.give(slope);
        })
    }

    /// `left` and `right` side by side.
    pub fn join(&mut self, left: Var, right: Var) -> Var {
        let rows = left.rows();
        let cols = left.cols() + right.cols();
        let parts = [(left, 0..left.cols()), (right, left.cols()..cols)];
        let mut out = self.space.take(rows * cols);
        for (part, range) in parts.clone() {
            ViewMut::new(&mut out, rows, cols).cols(range).copy_from(self.values.view(part));
        }
        self.record(out, (rows, cols), [left, right], move |_, slopes, _, slope| {
            for (part, range) in parts.into_iter().filter(|(part, _)| part.wants_gradient()) {
                let mut share = slopes.space.take(part.len());
                ViewMut::new(&mut share, rows, part.cols()).copy_from(View::new(&slope, rows, cols).cols(range));
                slopes.pass(part, share);
            }
            slopes.space.give(slope);
        })
    }

    /// `top` above `bottom`.
    pub fn stack(&mut self, top: Var, bottom: Var) -> Var {
        self.join(top.reshape(1), bottom.reshape(1)).reshape(top.rows() + bottom.rows())
    }

    /// `xᵀ`
    pub fn transpose(&mut self, x: Var) -> Var {
        let mut out = self.space.take(x.len());
        ViewMut::new(&mut out, x.cols(), x.rows()).copy_from(self.values.view(x).t());
        self.record(out, (x.cols(), x.rows()), [x], move |_, slopes, _, slope| {
            let mut turned = slopes.space.take(x.len());
            ViewMut::new(&mut turned, x.rows(), x.cols()).copy_from(View::new(&slope, x.cols(), x.rows()).t());
            slopes.space.give(slope);
            slopes.pass(x, turned);
        })
    }

    /// The rows of `table` at `indices`, which may repeat. `None` gives a row of zeros.
    pub fn gather<I: Into<Option<usize>> + Copy + 'static>(&mut self, table: Var, indices: Vec<I>) -> Var {
        let cols = table.cols();
        let mut out = self.space.take(indices.len() * cols);
        let values = self.values.of(table);
        for (out, &index) in out.chunks_exact_mut(cols).zip(&indices) {
            match index.into() {
                Some(index) => out.copy_from_slice(&values[index * cols..][..cols]),
                None => out.fill(0.0),
            }
        }
        self.record(out, (indices.len(), cols), [table], move |_, slopes, _, slope| {
            if let Some(total) = slopes.total(table) {
                let rows = slope.chunks_exact(cols).zip(indices);
                for (slope, index) in rows.filter_map(|(slope, index)| Some((slope, index.into()?))) {
                    add_scaled(slope, 1.0, &mut total[index * cols..][..cols]);
                }
            }
            slopes.space.give(slope);
        })
    }

    /// Multiplies by *i* complex rows that hold their real parts and then their imaginary parts.
    pub fn times_i(&mut self, z: Var) -> Var {
        let half = z.cols() / 2;
        let rotate = move |from: &[f32], to: &mut [f32], sign: f32| {
            for (from, to) in from.chunks_exact(2 * half).zip(to.chunks_exact_mut(2 * half)) {
                let (real, imaginary) = to.split_at_mut(half);
                real.iter_mut().zip(&from[half..]).for_each(|(to, from)| *to = -sign * from);
                imaginary.iter_mut().zip(from).for_each(|(to, from)| *to = sign * from);
            }
        };
        let mut out = self.space.take(z.len());
        rotate(self.values.of(z), &mut out, 1.0);
        self.record(out, (z.rows(), z.cols()), [z], move |_, slopes, _, slope| {
            let mut back = slopes.space.take(z.len());
            rotate(&slope, &mut back, -1.0);
            slopes.space.give(slope);
            slopes.pass(z, back);
        })
    }
}
