//! Fitting anew once a model has outgrown its fit.

use super::Forecaster;
use crate::observer::Hushed;
use crate::{ErrorKind, Learner, Observer, Result};

/// A refit waits for at least this many new values.
const FEWEST_NEW_VALUES: usize = 16;

impl Forecaster {
    /// How many new values call for a new fit, after one on so many.
    pub fn values_to_outgrow(values: usize) -> usize {
        (values / 2).max(FEWEST_NEW_VALUES)
    }

    /// Only the default learner ever fits anew.
    pub(super) fn plan_refit(&mut self) {
        let is_wanted = self.settings.learner == Learner::Auto;
        self.until_refit = is_wanted.then(|| Self::values_to_outgrow(self.history.rows()));
    }

    /// Fits anew if that is due, and says whether it did. It waits for the end of a round, so that the moment depends on
    /// the order of the rows alone.
    pub(super) fn refit_if_outgrown(&mut self, observer: &dyn Observer) -> Result<bool> {
        if self.until_refit != Some(0) || !self.stream.is_between_rounds() {
            return Ok(false);
        }
        if !self.history.tracks().iter().all(|track| track.is_whole()) {
            // A fit on the newest rows alone would forget what the older ones taught.
            self.until_refit = None;
            return Ok(false);
        }
        let weights = self.ensemble.blend.as_ref().map(|blend| blend.pretrained.weights.clone());
        let fit = || Self::fit_with(self.history.store.panel(), &self.settings, weights, &Hushed(observer));
        // The settings may have come from a file.
        match self.settings.check().and_then(|()| fit()) {
            Ok(mut model) => {
                model.history.store.learn_from(&self.history.store);
                model.stream.rollbacks = self.stream.rollbacks;
                model.ensemble.inherit_corrections(&self.ensemble);
                *self = model;
                Ok(true)
            }
            Err(cause) if cause.kind() == ErrorKind::Cancelled => Err(cause),
            Err(cause) => {
                observer.tell(format!("the model stays as it was, since fitting it anew failed: {cause}"));
                self.plan_refit();
                Ok(false)
            }
        }
    }
}
