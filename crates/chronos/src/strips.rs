//! Matrices with a row for each feature and a column for each token, stored in narrow strips.
//!
//! Tokens lie across the vector lanes, so the weights are the left factor of every product and are read as stored. A
//! strip goes through all the layers between two attentions while it is in cache, and strips are shared among threads.

pub(crate) use foretide_nn::kernels::LANES;
pub(crate) use foretide_nn::{Buffer, zeroed};
use rayon::prelude::*;

/// The widest tile of a product.
pub(crate) const WIDEST: usize = 4 * LANES;

pub(crate) struct Strips {
    features: usize,
    /// The columns of each strip.
    pub(crate) width: usize,
    values: Buffer,
}

impl Strips {
    pub(crate) fn new(features: usize, tokens: usize) -> Self {
        let strips = tokens.div_ceil(WIDEST);
        let width = tokens.div_ceil(strips).next_multiple_of(LANES);
        Self { features, width, values: zeroed(strips * features * width) }
    }

    pub(crate) fn each(&self) -> impl IndexedParallelIterator<Item = &[f32]> {
        self.values.par_chunks(self.features * self.width)
    }

    pub(crate) fn each_mut(&mut self) -> impl IndexedParallelIterator<Item = &mut [f32]> {
        self.values.par_chunks_mut(self.features * self.width)
    }

    fn start_of(&self, token: usize) -> usize {
        token / self.width * self.features * self.width + token % self.width
    }

    /// The features of one token.
    pub(crate) fn column(&self, token: usize) -> impl Iterator<Item = f32> {
        self.values[self.start_of(token)..].iter().copied().step_by(self.width).take(self.features)
    }

    pub(crate) fn set_column(&mut self, token: usize, features: impl IntoIterator<Item = f32>) {
        let start = self.start_of(token);
        let column = self.values[start..].iter_mut().step_by(self.width).take(self.features);
        column.zip(features).for_each(|(out, feature)| *out = feature);
    }

    /// Writes one feature of as many tokens as fit.
    pub(crate) fn read_row(&self, feature: usize, out: &mut [f32]) {
        for (strip, out) in self.values.chunks_exact(self.features * self.width).zip(out.chunks_mut(self.width)) {
            out.copy_from_slice(&strip[feature * self.width..][..out.len()]);
        }
    }

    /// A copy of some tokens.
    pub(crate) fn select(&self, tokens: &[usize]) -> Self {
        let mut selected = Self::new(self.features, tokens.len());
        tokens.iter().enumerate().for_each(|(place, &token)| selected.set_column(place, self.column(token)));
        selected
    }
}
