//! The share of a pretrained model beside the fitted members.
//!
//! It costs a hundred times what they do, so it cannot be tried on all their windows. It is therefore weighted in a
//! second stage, against their mixture as a whole, on as many windows as its cost allows.

use super::mixture::Own;
use super::{Errors, Job, Member, MemberWeights, Mixture, Predictions, consult, evidence, in_runs, widest_group};
use crate::history::{History, Window};
use crate::pretrained::{Pretrained, SavedPretrained};
use crate::{Learner, Model, Result};

/// Its weight before any evidence.
const PRIOR: f32 = 0.5;
/// There are few errors to go by, so the weights are solved only at the two ends of the horizon.
const KNOTS: usize = 2;

#[derive(Clone)]
pub(crate) struct Blend {
    pub(crate) pretrained: Pretrained,
    /// Of two forecasts: the members' mixture, and then the pretrained model's.
    mixture: Mixture,
    /// The weights at the fit.
    pub(crate) first: MemberWeights,
}

pub(crate) struct SavedBlend {
    pub(super) pretrained: SavedPretrained,
    pub(super) mixture: Mixture,
    pub(super) first: MemberWeights,
}

/// What a pretrained model and the members forecast for some validation windows.
#[derive(Clone)]
pub(super) struct Contest {
    pretrained: Pretrained,
    trials: Vec<(Window, Predictions)>,
}

impl Contest {
    /// `None` unless the job has a pretrained model.
    pub(super) fn hold(job: Job<'_>, members: &[Member]) -> Result<Option<Self>> {
        let Some(pretrained) = job.pretrained else { return Ok(None) };
        let Job { history, horizon, settings, .. } = job;
        let mut trials = Vec::new();
        let windows = match settings.model {
            Model::Auto => pretrained.validation(history, job.validation, horizon, settings.effort),
            _ => Vec::new(),
        };
        for part in windows.chunks(pretrained.windows_at_once(history, horizon)) {
            job.observer.advance(crate::pretrained::NAME, trials.len(), windows.len())?;
            let ask = |windows: &[Window]| consult(members, history, windows, horizon, |_| true);
            let mut predictions = in_runs(part, widest_group(members), ask);
            add_medians(pretrained, history, part.iter().copied().zip(&mut predictions), horizon);
            trials.extend(part.iter().copied().zip(predictions));
        }
        Ok(Some(Self { pretrained: pretrained.clone(), trials }))
    }

    /// Weights the model against the members, of which the frozen ones have these `shares`.
    pub(super) fn judge(self, job: Job<'_>, shares: &MemberWeights, members: usize) -> Blend {
        let Job { history, horizon, settings, .. } = job;
        let prior = if settings.model == Model::Auto { PRIOR } else { 1.0 };
        let mixture = Mixture::new(&[1.0 - prior, prior], KNOTS, job.loss, settings.learner != Learner::Frozen);
        let mut blend = Blend { pretrained: self.pretrained, first: mixture.shares(None), mixture };
        let mut targets = vec![0.0; horizon];
        for (window, Predictions { mut forecasts, pretrained, .. }) in self.trials {
            forecasts.resize(members * horizon, 0.0);
            let end = job.validation.steps[window.track].end;
            history.tracks()[window.track].read_targets(window.origin, end, &mut targets);
            blend.observe(history, window, [&shares.mix(&forecasts), &pretrained], &targets);
        }
        Blend { first: blend.shares(), ..blend }
    }
}

/// Gives each of some predictions the pretrained model's medians, where it has any.
fn add_medians<'a>(
    pretrained: &Pretrained,
    history: &History,
    predictions: impl Iterator<Item = (Window, &'a mut Predictions)>,
    horizon: usize,
) {
    let (windows, predictions): (Vec<_>, Vec<_>) = predictions.unzip();
    for (predictions, quantiles) in predictions.into_iter().zip(pretrained.forecast(history, &windows, horizon)) {
        predictions.pretrained = quantiles.map_or_else(Vec::new, |quantiles| quantiles.medians());
    }
}

impl Blend {
    pub(crate) fn shares(&self) -> MemberWeights {
        self.mixture.shares(None)
    }

    /// The pretrained model's weight at each step.
    pub(crate) fn shares_by_step(&self, horizon: usize) -> Vec<f32> {
        self.shares().mix(&[vec![0.0; horizon], vec![1.0; horizon]].concat())
    }

    /// Its weight averaged over the horizon.
    pub(crate) fn share(&self) -> f32 {
        self.shares().overall()[1]
    }

    /// Gives its medians to the predictions of those trials that it takes part in, where trials are `stride` apart.
    pub(crate) fn join_trials(
        &self,
        history: &History,
        windows: &[Window],
        predictions: &mut [Predictions],
        stride: usize,
    ) {
        let Some(horizon) = predictions.first().map(Predictions::horizon) else { return };
        let spacing = self.pretrained.spacing(horizon).max(stride) as i64;
        let trials = windows.iter().copied().zip(predictions);
        let due = trials.filter(|(window, _)| window.origin.rem_euclid(spacing) < stride as i64);
        add_medians(&self.pretrained, history, due, horizon);
    }

    /// Moves each of the members' mixed forecasts toward the pretrained model's medians.
    pub(crate) fn apply(&self, history: &History, windows: &[Window], predictions: &mut [Predictions]) {
        let Some(horizon) = predictions.first().map(Predictions::horizon) else { return };
        add_medians(&self.pretrained, history, windows.iter().copied().zip(&mut *predictions), horizon);
        let shares = self.shares();
        for Predictions { forecasts, pretrained, .. } in predictions.iter_mut().filter(|it| !it.pretrained.is_empty()) {
            *forecasts = shares.mix(&[&forecasts[..], pretrained].concat());
        }
    }

    /// Counts the errors of the members' mixture and of the pretrained model on one window, if it had a forecast.
    pub(crate) fn observe(&mut self, history: &History, window: Window, forecasts: [&[f32]; 2], targets: &[f32]) {
        if self.mixture.has_choice() && !forecasts[1].is_empty() {
            let horizon = targets.len();
            let unit = history.tracks()[window.track].unit;
            let errors =
                Errors::of_window(&forecasts.concat(), targets, unit, evidence(horizon as f32, horizon), &self.mixture);
            self.mixture.observe(&mut Own::default(), &errors, history.tracks().len());
        }
    }

    pub(super) fn is_consistent(&self, history: &History) -> bool {
        self.pretrained.is_consistent(history) && self.mixture.is_consistent(2) && self.first.is_consistent(2)
    }

    pub(crate) fn saved(&self) -> SavedBlend {
        SavedBlend { pretrained: self.pretrained.saved(), mixture: self.mixture.clone(), first: self.first.clone() }
    }
}

impl SavedBlend {
    pub(crate) fn open(self) -> Result<Blend> {
        Ok(Blend { pretrained: self.pretrained.open()?, mixture: self.mixture, first: self.first })
    }
}
