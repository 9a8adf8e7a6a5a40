//! `f64` matrices, for linear systems.

use std::ops::{Index, IndexMut};

use crate::matrix::{View, ViewMut};
use crate::product::{Write, product};

/// Rows of a triangle that one product takes. It also computes the small corner that lies across the diagonal.
pub(crate) const BAND: usize = 48;

/// A row-major `f64` matrix.
#[derive(Clone, Debug, PartialEq)]
pub struct Dense {
    rows: usize,
    cols: usize,
    values: Vec<f64>,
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
        product(self.view_mut(), a.view(), b.view(), Write::Add);
    }

    /// `selfᵀ · self`, on and above the diagonal only.
    #[must_use]
    pub fn gram(&self) -> Self {
        let mut out = Self::zeros(self.cols, self.cols);
        for first in (0..self.cols).step_by(BAND) {
            let rows = first..self.cols.min(first + BAND);
            let band = out.view_mut().rows(rows.clone()).cols(first..self.cols);
            product(band, self.view().cols(rows).t(), self.view().cols(first..self.cols), Write::Replace);
        }
        out
    }

    pub(crate) fn view(&self) -> View<'_, f64> {
        View::new(&self.values, self.rows, self.cols)
    }

    pub(crate) fn view_mut(&mut self) -> ViewMut<'_, f64> {
        ViewMut::new(&mut self.values, self.rows, self.cols)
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
