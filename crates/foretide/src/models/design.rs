//! What a network must provide: its settings, and the forward pass that they build.

use std::any::Any;

use foretide_nn::{Param, Tape, Var, Weights};

use super::{ReplayRates, Schedule};
use crate::Result;
use crate::history::{Batch, Shape};

/// An online gradient step that has just been taken. Those of a fit are on shuffled windows, and tell of no change.
#[derive(Clone, Copy)]
pub(crate) struct Step<'a> {
    pub(crate) weights: &'a [f32],
    pub(crate) gradient: &'a [f32],
}

/// A backbone's forecast, and those of its experts if they are trained in its place.
pub(crate) struct Forecasts {
    pub(crate) whole: Var,
    pub(crate) experts: Option<[Var; 2]>,
}

/// What the experts made of the newest window whose target is complete, in every channel, and that target.
pub(crate) struct Outcome {
    pub(crate) experts: [Vec<f32>; 2],
    pub(crate) targets: Vec<f32>,
}

/// A network's forward pass, on the series' own standardised scale.
pub(crate) trait Backbone: Any + Send + Sync {
    /// The numbers that it keeps besides its weights, as they start. No gradient moves them, and no forecast does.
    fn first_state(&self) -> &[f32] {
        &[]
    }

    /// The matrices that depend on the weights and that state alone. They are made once a step in training, and once in
    /// all after it.
    fn derive(&self, _tape: &mut Tape<'_>, _state: &[f32]) -> Vec<Var> {
        Vec::new()
    }

    /// Maps each row of `x`, a lookback, to its forecast. Columns before the horizon's reconstruct the end of the
    /// lookback, and are trained on too. A model that mixes channels gets its rows grouped by channel.
    fn forward(&self, tape: &mut Tape<'_>, derived: &[Var], x: Var, batch: Batch<'_>) -> Var;

    /// [`Self::forward`], with the forecasts of its experts if it [has such](Self::has_experts).
    fn forecasts(&self, tape: &mut Tape<'_>, derived: &[Var], x: Var, batch: Batch<'_>) -> Forecasts {
        Forecasts { whole: self.forward(tape, derived, x, batch), experts: None }
    }

    fn has_experts(&self) -> bool {
        false
    }

    /// Brings its state up to date with a step.
    fn follow_step(&self, _state: &mut [f32], _step: Step<'_>) {}

    /// Brings its state up to date with how its experts have fared.
    fn follow_outcome(&self, _state: &mut [f32], _outcome: &Outcome) {}

    /// Named terms whose sum is what [`Self::forward`] returns, if it has such terms. The first holds the level.
    fn terms(&self, _tape: &mut Tape<'_>, _derived: &[Var], _x: Var) -> Vec<(&'static str, Var)> {
        Vec::new()
    }

    /// How many rows to take through all layers at once. More use the weights better; fewer stay in cache.
    fn rows_per_pass(&self) -> usize {
        128
    }

    /// A parameter that skips the warm-up and learns this many times as fast as the others.
    fn fast_parameter(&self) -> Option<(Param, f32)> {
        None
    }

    /// Whether its whole forward pass is a product with its first derived matrix, so that a trained model can be
    /// replaced by a [`Linear`] one.
    fn folds(&self) -> bool {
        false
    }
}

/// A network's settings. Its fields are the keys that users may set.
pub(crate) trait Design: Clone + Default {
    /// Checks the settings that do not depend on the data.
    fn check(&self) -> Result<()> {
        Ok(())
    }

    /// How it is trained by default.
    fn schedule(&self) -> Schedule;

    /// Its rates under DSOF with the student, if the usual ones do not suit it.
    fn replay_rates(&self) -> Option<ReplayRates> {
        None
    }

    /// Declares its parameters, or says why it cannot work at this shape.
    fn build(&self, shape: Shape, weights: &mut Weights) -> Result<Box<dyn Backbone>>;

    /// Whether a series' forecast reads the other series.
    fn mixes(&self) -> bool {
        false
    }

    /// The designs to choose among on validation rows. `aligned` says that all series cover the same steps.
    fn variants(&self, _shape: Shape, _aligned: bool) -> Vec<Self> {
        vec![self.clone()]
    }

    /// The lookbacks to choose among when none is given. A ridge regression picks one, so only a design that is
    /// linear in the lookback should offer several.
    fn lookbacks(&self, _horizon: usize, usual: usize) -> Vec<usize> {
        vec![usual]
    }
}
