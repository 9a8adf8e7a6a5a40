//! A model's trained numbers: one flat buffer, and named handles into it.

use std::f32::consts::TAU;
use std::ops::Range;

use fastrand::Rng;

use crate::kernels::LANES;
use crate::matrix::{Buffer, View};

/// Where one matrix lies in a [`Weights`] buffer, and so in every gradient and optimiser state of the same layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Param {
    pub(crate) offset: usize,
    pub(crate) rows: usize,
    pub(crate) cols: usize,
}

impl Param {
    /// Its place in the buffer.
    pub fn range(self) -> Range<usize> {
        self.offset..self.offset + self.rows * self.cols
    }

    /// Rows and columns.
    pub fn shape(self) -> (usize, usize) {
        (self.rows, self.cols)
    }

    /// Some of its rows.
    #[must_use]
    pub fn rows(self, range: Range<usize>) -> Self {
        assert!(range.end <= self.rows, "rows {range:?} of {}", self.rows);
        Self { offset: self.offset + range.start * self.cols, rows: range.len(), cols: self.cols }
    }

    /// Its values in `weights`.
    pub fn view(self, weights: &[f32]) -> View<'_> {
        View::new(&weights[self.range()], self.rows, self.cols)
    }
}

/// The buffer that a model's constructor declares its parameters in. The same declarations give the same layout, so a
/// saved model is loaded by constructing it again and overwriting the values.
#[derive(Clone, Debug)]
pub struct Weights {
    values: Buffer,
    params: Vec<(String, Param)>,
    rng: Rng,
}

impl Weights {
    /// An empty buffer whose random draws follow from `seed`.
    pub fn new(seed: u64) -> Self {
        Self { values: Buffer::new(64), params: Vec::new(), rng: Rng::with_seed(seed) }
    }

    /// Declares a matrix whose entry at each `(row, col)` starts as `entry` says.
    pub fn declare(
        &mut self,
        name: &str,
        (rows, cols): (usize, usize),
        mut entry: impl FnMut(usize, usize) -> f32,
    ) -> Param {
        let param = Param { offset: self.values.len(), rows, cols };
        // Padding keeps the next parameter on a cache line.
        self.values.resize(param.range().end.next_multiple_of(LANES), 0.0);
        self.values[param.range()].iter_mut().enumerate().for_each(|(i, value)| *value = entry(i / cols, i % cols));
        self.params.push((name.to_owned(), param));
        param
    }

    /// Declares a matrix that starts uniform in `±bound`.
    pub fn uniform(&mut self, name: &str, shape: (usize, usize), bound: f32) -> Param {
        let mut rng = self.rng.fork();
        self.declare(name, shape, |_, _| bound * (2.0 * rng.f32() - 1.0))
    }

    /// Every parameter, in the order declared.
    pub fn params(&self) -> impl Iterator<Item = (&str, Param)> {
        self.params.iter().map(|(name, param)| (name.as_str(), *param))
    }

    /// Each parameter's part of `values`, which are laid out like these weights.
    pub fn by_name(&self, values: &[f32]) -> Vec<(String, Vec<f32>)> {
        self.params().map(|(name, param)| (name.to_owned(), values[param.range()].to_vec())).collect()
    }

    /// The inverse of [`Self::by_name`]. Other names are passed over.
    ///
    /// # Errors
    /// The name of the first parameter that is absent or misshapen.
    pub fn laid_out(&self, named: &[(String, Vec<f32>)]) -> Result<Vec<f32>, &str> {
        let mut values = vec![0.0; self.values.len()];
        for (name, param) in self.params() {
            let found = named.iter().find(|(other, part)| other == name && part.len() == param.range().len());
            values[param.range()].copy_from_slice(&found.ok_or(name)?.1);
        }
        Ok(values)
    }

    /// How many numbers are trained.
    pub fn count(&self) -> usize {
        self.params().map(|(_, param)| param.range().len()).sum()
    }

    /// The whole buffer, padding included.
    pub fn values(&self) -> &[f32] {
        &self.values
    }

    /// The whole buffer, padding included.
    pub fn values_mut(&mut self) -> &mut [f32] {
        &mut self.values
    }
}

/// A draw from the standard normal law, by the Box–Muller transform.
pub fn normal(rng: &mut Rng) -> f32 {
    (-2.0 * (1.0 - rng.f64()).ln()).sqrt() as f32 * (TAU * rng.f32()).cos()
}
