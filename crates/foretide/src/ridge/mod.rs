//! Ridge regression from the lookback straight to the horizon, solved in closed form from sums over windows.

mod merged;
mod running;
mod schema;
mod search;
mod solve;
mod sums;

use std::sync::Arc;

use foretide_nn::{Dense, Matrix, View, ViewMut, Write, multiply};

pub(crate) use merged::Merged;
pub(crate) use running::RunningRidge;
pub(crate) use search::Search;

use crate::history::{Batch, History, Window};

/// A fitted linear map. Each matrix has a row for each lookback step, oldest first, and then one for the intercept.
#[derive(Clone)]
pub(crate) struct Ridge {
    shared: Arc<Matrix>,
    /// The maps of the first series, if they have their own.
    own: Vec<Arc<Matrix>>,
}

impl Ridge {
    fn new(shared: &Dense, own: &[Dense]) -> Self {
        let narrow = |map: &Dense| Arc::new(Matrix::from_fn(map.rows(), map.cols(), |row, col| map[(row, col)] as f32));
        Self { shared: narrow(shared), own: own.iter().map(narrow).collect() }
    }

    pub(crate) fn lookback(&self) -> usize {
        self.shared.shape().0.saturating_sub(1)
    }

    pub(crate) fn parameters(&self) -> usize {
        self.shared.values().len() * self.own.len().max(1)
    }

    pub(crate) fn is_consistent(&self, horizon: usize) -> bool {
        let fits = |map: &Arc<Matrix>| map.shape() == (self.lookback() + 1, horizon);
        self.lookback() > 0 && self.own.iter().chain([&self.shared]).all(fits)
    }

    pub(crate) fn forecast(&self, history: &History, windows: &[Window], out: &mut [f32]) {
        let lookback = self.lookback();
        let horizon = self.shared.shape().1;
        let (mut inputs, mut done) = (Vec::new(), 0);
        for run in windows.chunk_by(|a, b| self.own.is_empty() || a.track == b.track) {
            let map = self.own.get(run[0].track).unwrap_or(&self.shared);
            inputs.resize(run.len() * lookback, 0.0);
            Batch::new(history, run).read_inputs(lookback, &mut inputs);
            let out = &mut out[done * horizon..][..run.len() * horizon];
            out.chunks_exact_mut(horizon).for_each(|row| row.copy_from_slice(&map.values()[lookback * horizon..]));
            let inputs = View::new(&inputs, run.len(), lookback);
            multiply(ViewMut::new(out, run.len(), horizon), inputs, map.view().rows(0..lookback), Write::Add);
            done += run.len();
        }
    }
}
