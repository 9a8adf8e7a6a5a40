//! What a network shows of its insides.

use std::sync::Arc;

use foretide_nn::{Matrix, Tape, Var, View, Workspace};

use super::Network;
use crate::history::{Batch, History, Window};
use crate::models::Architecture;

impl Network {
    /// The weights with this name.
    pub(crate) fn matrix(&self, name: &str) -> Option<Matrix> {
        let (_, param) = self.weights.params().find(|(other, _)| *other == name)?;
        let ((rows, cols), view): (_, View<'_>) = (param.shape(), param.view(self.weights.values()));
        Some(Matrix::from_fn(rows, cols, |row, col| view.at(row, col)))
    }

    /// DeepTime's map from the lookback to the horizon, its design on the lookback, and its ρ, folded or not.
    pub(crate) fn time_index(&self) -> Option<(Matrix, &Arc<Matrix>, f32)> {
        let (map, rest) = match &self.spec.architecture {
            Architecture::DeepTime(_) => (Matrix::clone(&self.derived[0]), &self.derived[1..]),
            Architecture::Linear(linear) => (self.matrix(crate::models::Linear::MAP)?, &linear.origin[..]),
            _ => return None,
        };
        let [design, penalty, ..] = rest else { return None };
        (design.shape().0 == map.shape().0).then_some((map, design, *penalty.values().first()?))
    }

    /// The named terms whose sum is the backbone's forecast of one window, if it has such terms or a step head.
    pub(crate) fn terms(&self, history: &History, window: Window) -> Vec<(&'static str, Vec<f32>)> {
        let group = self.group();
        let horizon = self.spec.shape.horizon;
        let (first, row) = if group > 1 { (0, window.track) } else { (window.track, 0) };
        let windows = Vec::from_iter((first..first + group).map(|track| Window { track, ..window }));
        let mut space = Workspace::default();
        let mut tape = Tape::new(self.weights.values(), &mut space);
        let derived: Vec<Var> = self.derived.iter().map(|matrix| tape.constant(matrix)).collect();
        let batch = Batch::new(history, &windows);
        let x = batch.inputs(&mut tape, self.spec.shape.lookback);
        let mut terms = self.backbone.terms(&mut tape, &derived, x);
        if terms.is_empty() && self.spec.head.is_some() {
            let name = if self.time_index().is_some() { "curve" } else { "backbone" };
            terms.push((name, self.backbone.forward(&mut tape, &derived, x, batch)));
        }
        let own = |term: Var| tape.value(term)[(row + 1) * term.cols() - horizon..][..horizon].to_vec();
        terms.into_iter().map(|(name, term)| (name, own(term))).collect()
    }
}
