//! Positive definite systems, by the factorisation `A = UᵀU`.
//!
//! Factorising and solving are the same recursion over rows: finish the first rows, take their part out of the others
//! with one product, and finish those. So nearly all the work runs in the product's kernel. That kernel only adds, so
//! `−U` is what is stored.

use std::ops::Range;

use crate::dense::{BAND, Dense};
use crate::matrix::{View, ViewMut};
use crate::product::{Write, product};

/// A factorised positive definite matrix `A`.
#[derive(Clone, Debug)]
pub struct Cholesky {
    /// `−U`, on and above the diagonal.
    negated: Dense,
}

impl Dense {
    /// Factorises `self + penalty · I`, reading only entries on and above the diagonal. `None` if it is not positive
    /// definite.
    pub fn cholesky(mut self, penalty: f64) -> Option<Cholesky> {
        let size = self.rows();
        for row in 0..size {
            let (below, above) = self.row_mut(row).split_at_mut(row);
            below.fill(0.0);
            above[0] += penalty;
            scale(above, -1.0);
        }
        factorise(&mut self, 0..size)?;
        Some(Cholesky { negated: self })
    }
}

/// Turns `rows` of `−A` into those of `−U`, once the part of all earlier rows is out of them.
fn factorise(matrix: &mut Dense, rows: Range<usize>) -> Option<()> {
    let size = matrix.cols();
    if rows.len() <= 1 {
        for row in rows {
            let pivot = Some(-matrix[(row, row)]).filter(|pivot| *pivot > 0.0 && pivot.is_finite())?;
            scale(&mut matrix.row_mut(row)[row..], pivot.sqrt().recip());
        }
        return Some(());
    }
    let middle = rows.end - BAND.min(rows.len() / 2);
    factorise(matrix, rows.start..middle)?;
    let (done, rest) = split(matrix, rows.start..middle, middle..rows.end);
    product(rest.cols(middle..size), done.cols(middle..rows.end).t(), done.cols(middle..size), Write::Add);
    factorise(matrix, middle..rows.end)
}

/// Some rows to read, and others to write.
fn split(matrix: &mut Dense, read: Range<usize>, written: Range<usize>) -> (View<'_, f64>, ViewMut<'_, f64>) {
    let cols = matrix.cols();
    let spans = [read.start * cols..read.end * cols, written.start * cols..written.end * cols];
    let [from, to] = matrix.values_mut().get_disjoint_mut(spans).expect("the halves of a range are apart");
    (View::new(from, read.len(), cols), ViewMut::new(to, written.len(), cols))
}

fn scale(values: &mut [f64], factor: f64) {
    values.iter_mut().for_each(|value| *value *= factor);
}

/// Which way a substitution runs through a triangle.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Sweep {
    Down,
    Up,
}

impl Cholesky {
    /// `A⁻¹ · right`
    pub fn solve(&self, mut right: Dense) -> Dense {
        let upper = self.negated.view();
        let size = self.negated.rows();
        assert_eq!(right.rows(), size, "rows of a right-hand side");
        substitute(upper.t(), &mut right, 0..size, Sweep::Down);
        substitute(upper, &mut right, 0..size, Sweep::Up);
        right
    }
}

/// Solves for `rows` of `x` in place, given the negative of a triangle.
fn substitute(negated: View<'_, f64>, x: &mut Dense, rows: Range<usize>, sweep: Sweep) {
    if rows.len() <= 1 {
        return rows.for_each(|row| scale(x.row_mut(row), -negated.at(row, row).recip()));
    }
    let middle = rows.start.midpoint(rows.end);
    let (first, second) = match sweep {
        Sweep::Down => (rows.start..middle, middle..rows.end),
        Sweep::Up => (middle..rows.end, rows.start..middle),
    };
    substitute(negated, x, first.clone(), sweep);
    let (solved, rest) = split(x, first.clone(), second.clone());
    product(rest, negated.rows(second.clone()).cols(first), solved, Write::Add);
    substitute(negated, x, second, sweep);
}
