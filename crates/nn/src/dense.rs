//! `f64` matrices for linear systems. faer's generics stay behind these few functions, which keeps builds short.

use std::ops::{Index, IndexMut};

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::matmul::triangular::BlockStructure;
use faer::linalg::matmul::{matmul, triangular};
use faer::linalg::triangular_solve::{solve_lower_triangular_in_place, solve_upper_triangular_in_place};
use faer::{Accum, MatMut, MatRef, Par};
use serde::{Deserialize, Serialize};

use crate::matrix::Unchecked;

/// A row-major `f64` matrix.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked<Vec<f64>>")]
pub struct Dense {
    rows: usize,
    cols: usize,
    values: Vec<f64>,
}

impl TryFrom<Unchecked<Vec<f64>>> for Dense {
    type Error = &'static str;

    fn try_from(stored: Unchecked<Vec<f64>>) -> Result<Self, Self::Error> {
        stored.checked().map(|Unchecked { rows, cols, values }| Self { rows, cols, values })
    }
}

impl Dense {
    /// A matrix of zeros.
    pub fn zeros(rows: usize, cols: usize) -> Self {
        Self { rows, cols, values: vec![0.0; rows * cols] }
    }

    /// A matrix whose entry at each `(row, col)` is given by `entry`.
    pub fn from_fn(rows: usize, cols: usize, mut entry: impl FnMut(usize, usize) -> f64) -> Self {
        let mut values = Vec::with_capacity(rows * cols);
        (0..rows).for_each(|row| values.extend((0..cols).map(|col| entry(row, col))));
        Self { rows, cols, values }
    }

    /// Its number of rows.
    #[inline]
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Its number of columns.
    #[inline]
    pub fn cols(&self) -> usize {
        self.cols
    }

    /// The entries, row after row.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The entries, row after row.
    pub fn values_mut(&mut self) -> &mut [f64] {
        &mut self.values
    }

    /// One row.
    #[inline]
    pub fn row(&self, row: usize) -> &[f64] {
        &self.values[row * self.cols..][..self.cols]
    }

    /// One row.
    #[inline]
    pub fn row_mut(&mut self, row: usize) -> &mut [f64] {
        &mut self.values[row * self.cols..][..self.cols]
    }

    /// `self += factor · other`
    pub fn add_scaled(&mut self, other: &Self, factor: f64) {
        assert_eq!((self.rows, self.cols), (other.rows, other.cols), "shapes of a sum");
        self.values.iter_mut().zip(&other.values).for_each(|(sum, x)| *sum += factor * x);
    }

    /// `self · other`
    #[must_use]
    pub fn product(&self, other: &Self) -> Self {
        let mut out = Self::zeros(self.rows, other.cols);
        out.add_product(self, other);
        out
    }

    /// `self += a · b`
    pub fn add_product(&mut self, a: &Self, b: &Self) {
        matmul(self.transposed_mut(), Accum::Add, b.transposed(), a.transposed(), 1.0, Par::Seq);
    }

    /// `selfᵀ · self`, on and above the diagonal only.
    #[must_use]
    pub fn gram(&self) -> Self {
        let mut out = Self::zeros(self.cols, self.cols);
        let (lower, whole, x) = (BlockStructure::TriangularLower, BlockStructure::Rectangular, self.transposed());
        triangular::matmul(out.transposed_mut(), lower, Accum::Replace, x, whole, x.transpose(), whole, 1.0, Par::Seq);
        out
    }

    /// Factorises `self + penalty · I`, reading only entries on and above the diagonal. `None` if it is not positive
    /// definite.
    pub fn cholesky(mut self, penalty: f64) -> Option<Cholesky> {
        (0..self.rows).for_each(|i| self[(i, i)] += penalty);
        let mut scratch = MemBuffer::new(cholesky_in_place_scratch::<f64>(self.rows, Par::Seq, Default::default()));
        let stack = MemStack::new(&mut scratch);
        cholesky_in_place(self.transposed_mut(), Default::default(), Par::Seq, stack, Default::default()).ok()?;
        Some(Cholesky(self))
    }

    // Row-major storage is the column-major storage of the transpose, which is what faer is fastest on.
    fn transposed(&self) -> MatRef<'_, f64> {
        MatRef::from_column_major_slice(&self.values, self.cols, self.rows)
    }

    fn transposed_mut(&mut self) -> MatMut<'_, f64> {
        MatMut::from_column_major_slice_mut(&mut self.values, self.cols, self.rows)
    }
}

impl Index<(usize, usize)> for Dense {
    type Output = f64;

    #[inline]
    fn index(&self, (row, col): (usize, usize)) -> &f64 {
        &self.values[row * self.cols + col]
    }
}

impl IndexMut<(usize, usize)> for Dense {
    #[inline]
    fn index_mut(&mut self, (row, col): (usize, usize)) -> &mut f64 {
        &mut self.values[row * self.cols + col]
    }
}

/// A factorised positive definite matrix `A`.
#[derive(Clone, Debug)]
pub struct Cholesky(Dense);

impl Cholesky {
    /// `A⁻¹ · right`
    pub fn solve(&self, mut right: Dense) -> Dense {
        let lower = self.0.transposed();
        solve_lower_triangular_in_place(lower, right.transposed_mut().transpose_mut(), Par::Seq);
        solve_upper_triangular_in_place(lower.transpose(), right.transposed_mut().transpose_mut(), Par::Seq);
        right
    }
}
