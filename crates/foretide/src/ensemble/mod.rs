//! Fitted models and the weights that mix them. A single model is an ensemble of one.

mod blend;
mod calibration;
mod correction;
mod fit;
mod job;
mod member;
mod mixture;
mod plan;
mod schema;
mod shared;

use std::collections::BTreeSet;
use std::ops::Range;

use foretide_data::Role;
use rayon::prelude::*;

pub(crate) use blend::{Blend, SavedBlend};
pub(crate) use calibration::{Calibration, Correlations, ErrorFactor, ErrorQuantiles, Residuals};
pub(crate) use correction::{Correction, Expectation};
pub(crate) use fit::Fitting;
pub(crate) use job::{Job, Parts};
pub(crate) use member::{Member, Predictor};
pub(crate) use mixture::{Errors, MemberWeights, Mixture, evidence};
pub(crate) use shared::Shared;

use crate::Result;
use crate::history::{History, Track, Window};
use crate::models::Declined;

/// The windows in a run.
const RUN: usize = 64;
/// Fewer windows than a run leave the other threads idle, so there the members work side by side. One or two windows
/// are over before a thread would wake.
const ASKED_SIDE_BY_SIDE: Range<usize> = 3..RUN;

/// What is known of one series' past errors.
#[derive(Clone, Default)]
pub(crate) struct Record {
    pub(crate) errors: mixture::Own,
    pub(crate) factor: ErrorFactor,
    pub(crate) correction: Correction,
}

#[derive(Clone)]
pub(crate) struct Ensemble {
    pub(crate) horizon: usize,
    pub(crate) members: Vec<Member>,
    pub(crate) mixture: Mixture,
    pub(crate) calibration: Calibration,
    /// How many series, from the first, have a [`Correction`] and feed those of the others.
    pub(crate) breadth: usize,
    /// Whether it was fitted on intermittent demand, whose forecasts are means unless medians are asked for.
    pub(crate) is_intermittent: bool,
    /// A pretrained model and its share, if there is one.
    pub(crate) blend: Option<Blend>,
    /// One for each series.
    pub(crate) records: Vec<Record>,
}

/// What the members forecast for one window, on the series' scale.
#[derive(Clone)]
pub(crate) struct Predictions {
    /// A horizon for each member.
    pub(crate) forecasts: Vec<f32>,
    /// A rough size of the errors below the forecast, then of those above it, for each step.
    pub(crate) spreads: Vec<f32>,
    /// The medians of a pretrained model, if it was asked and had any.
    pub(crate) pretrained: Vec<f32>,
    /// Why smoothing stood in for the first member, if it did.
    pub(crate) declined: Option<Declined>,
}

impl Predictions {
    fn horizon(&self) -> usize {
        self.spreads.len() / 2
    }
}

/// The mean absolute change over one season in the rows before `origin`.
fn recent_change(track: &Track, origin: i64, season: usize, horizon: usize) -> f32 {
    let (values, _) = track.before(origin, season + (3 * season).max(2 * horizon).clamp(24, 120.max(season)));
    let lag = if values.len() > season + 2 { season } else { 1 };
    let changes: f32 = values.iter().zip(values.iter().skip(lag)).map(|(a, b)| (a - b).abs()).sum();
    (changes + track.unit) / (values.len().saturating_sub(lag) + 1) as f32
}

/// The forecasts of the members that are `wanted`; those of the others are zero.
pub(crate) fn consult(
    members: &[Member],
    history: &History,
    windows: &[Window],
    horizon: usize,
    wanted: impl Fn(usize) -> bool + Sync,
) -> Vec<Predictions> {
    let blank = Predictions {
        forecasts: vec![0.0; members.len() * horizon],
        spreads: vec![0.0; 2 * horizon],
        pretrained: Vec::new(),
        declined: None,
    };
    let mut predictions = vec![blank; windows.len()];
    let mut voices = vec![0.0; windows.len()];
    let copied = |member: &Member| member.original.filter(|&original| !member.changed && wanted(original));
    let ask = |(index, member): (usize, &Member)| {
        (wanted(index) && copied(member).is_none()).then(|| {
            let mut forecasts = vec![0.0; windows.len() * horizon];
            let mut spreads = vec![0.0; if member.has_spreads() { 2 * forecasts.len() } else { 0 }];
            let declined =
                member.forecast(history, windows, &mut forecasts, member.has_spreads().then_some(&mut spreads));
            (forecasts, spreads, declined)
        })
    };
    let answers: Vec<_> = match ASKED_SIDE_BY_SIDE.contains(&windows.len()) && rayon::current_thread_index().is_some() {
        true => members.par_iter().enumerate().map(ask).collect(),
        false => members.iter().enumerate().map(ask).collect(),
    };
    for (index, (member, answer)) in members.iter().zip(answers).enumerate().filter(|(index, _)| wanted(*index)) {
        let Some((forecasts, spreads, declined)) = answer else {
            let original = copied(member).unwrap_or(index) * horizon;
            predictions
                .iter_mut()
                .for_each(|it| it.forecasts.copy_within(original..original + horizon, index * horizon));
            continue;
        };
        if index == 0 || member.original == Some(0) {
            predictions.iter_mut().zip(&declined).for_each(|(prediction, declined)| prediction.declined = *declined);
        }
        for (prediction, forecast) in predictions.iter_mut().zip(forecasts.chunks_exact(horizon)) {
            prediction.forecasts[index * horizon..][..horizon].copy_from_slice(forecast);
        }
        for (row, own) in spreads.chunks_exact(2 * horizon).enumerate() {
            if declined[row].is_none() && own.iter().all(|spread| spread.is_finite()) {
                predictions[row].spreads.iter_mut().zip(own).for_each(|(sum, spread)| *sum += spread.abs());
                voices[row] += 1.0;
            }
        }
    }
    for ((prediction, voices), window) in predictions.iter_mut().zip(voices).zip(windows) {
        let change = recent_change(&history.tracks()[window.track], window.origin, history.season(), horizon);
        // A network's own spreads count most, but a floor keeps a confident one from making every miss enormous.
        let (own, floor) = if voices > 0.0 { (1.0 / voices, 0.15 * change) } else { (0.0, change) };
        prediction.spreads.iter_mut().for_each(|spread| *spread = own * *spread + floor);
    }
    predictions
}

/// Runs `work` on runs of windows across threads, and joins the results in order. A run holds whole `group`s.
pub(crate) fn in_runs<T: Send>(windows: &[Window], group: usize, work: impl Fn(&[Window]) -> Vec<T> + Sync) -> Vec<T> {
    // The runs do not depend on the number of threads, and so neither do the forecasts.
    let size = RUN.next_multiple_of(group);
    match windows.len() {
        0 => Vec::new(),
        count if count <= size => work(windows),
        _ => windows.par_chunks(size).flat_map_iter(&work).collect(),
    }
}

/// How many series the widest of these members takes together.
fn widest_group(members: &[Member]) -> usize {
    members.iter().filter_map(Member::network).map(|network| network.group()).max().unwrap_or(1)
}

impl Ensemble {
    pub(crate) fn group(&self) -> usize {
        widest_group(&self.members)
    }

    pub(crate) fn shares(&self, track: usize) -> MemberWeights {
        self.mixture.shares(self.records.get(track).map(|record| &record.errors))
    }

    /// The same weights, with each learning member's handed to the frozen one that it began as.
    pub(crate) fn with_originals(&self, shares: &MemberWeights) -> MemberWeights {
        shares.handed_to(|member| self.members[member].original.unwrap_or(member))
    }

    /// The covariate columns that its members read.
    pub(crate) fn covariates(&self) -> BTreeSet<usize> {
        let pretrained = self.blend.iter().flat_map(|blend| blend.pretrained.covariates.clone());
        self.members.iter().flat_map(Member::covariates).chain(pretrained).collect()
    }

    /// Those whose future must be given.
    pub(crate) fn known_covariates(&self, history: &History) -> Vec<usize> {
        let is_known = |column: &usize| history.layout().covariates[*column].role == Role::Known;
        self.covariates().into_iter().filter(is_known).collect()
    }

    /// Takes over what an earlier fit of the same series has learned of how they lead each other, which no fit finds.
    pub(crate) fn inherit_corrections(&mut self, earlier: &Self) {
        for (record, earlier) in
            self.records.iter_mut().zip(&earlier.records).filter(|_| self.breadth == earlier.breadth)
        {
            record.correction = earlier.correction.on_probation();
        }
    }

    /// What the series' correction expects of a window, if it has one.
    pub(crate) fn expectation(&self, history: &History, window: Window) -> Option<Expectation> {
        let record = self.records[..self.breadth].get(window.track)?;
        Some(record.correction.expectation(history, self.breadth, window, self.horizon))
    }

    /// How many series, and how many rows of each, the correction of a series reads, if it has any effect.
    pub(crate) fn corrects_from(&self, track: usize) -> Option<(usize, usize)> {
        let record = self.records[..self.breadth].get(track)?;
        (record.correction.trust() > 0.0).then_some((self.breadth, correction::REACH))
    }

    /// The members' `forecasts` of a window, mixed and corrected.
    fn combine(&self, history: &History, window: Window, shares: &MemberWeights, forecasts: &[f32]) -> Vec<f32> {
        let mut mixed = shares.mix(forecasts);
        if let Some(expectation) = self.corrects_from(window.track).and_then(|_| self.expectation(history, window)) {
            expectation.apply(history.tracks()[window.track].unit, &mut mixed);
        }
        mixed
    }

    /// The name and weight of each member that has these `shares`, and then those of a pretrained model.
    pub(crate) fn named_weights(&self, shares: &MemberWeights) -> Vec<(&str, f32)> {
        let pretrained = self.blend.as_ref().map(|blend| (crate::pretrained::NAME, blend.share()));
        let rest = 1.0 - pretrained.map_or(0.0, |(_, share)| share);
        let members = self.members.iter().zip(shares.overall());
        members.map(|(member, share)| (member.name.as_str(), rest * share)).chain(pretrained).collect()
    }

    /// Refuses to forecast so many windows that a pretrained model would take hours.
    pub(crate) fn check_work(&self, history: &History, windows: usize) -> Result<()> {
        self.blend.iter().try_for_each(|blend| blend.pretrained.check_work(history, windows, self.horizon))
    }

    /// Each window's medians, with a pretrained model's share in them.
    pub(crate) fn medians(&self, history: &History, windows: &[Window]) -> Vec<Vec<f32>> {
        let mut predictions = self.forecast(history, windows, false);
        self.blend.iter().for_each(|blend| blend.apply(history, windows, &mut predictions));
        predictions.into_iter().map(|predictions| predictions.forecasts).collect()
    }

    /// The members' combined forecast of each window. Its spreads are good only if they are wanted.
    pub(crate) fn forecast(&self, history: &History, windows: &[Window], wants_spreads: bool) -> Vec<Predictions> {
        in_runs(windows, self.group(), |windows| {
            let shares: Vec<MemberWeights> = windows.iter().map(|window| self.shares(window.track)).collect();
            let wanted = |member: usize| {
                (wants_spreads && self.members[member].has_spreads())
                    || shares.iter().any(|shares| shares.counts(member))
            };
            let mut predictions = consult(&self.members, history, windows, self.horizon, wanted);
            for ((prediction, shares), &window) in predictions.iter_mut().zip(&shares).zip(windows) {
                prediction.forecasts = self.combine(history, window, shares, &prediction.forecasts);
            }
            predictions
        })
    }

    /// Derives what a loaded ensemble does not store, and says whether its parts agree.
    pub(crate) fn restore(&mut self, history: &History) -> bool {
        let count = self.members.len();
        let member = |(index, member): (usize, &mut Member)| {
            member.original.is_none_or(|original| original < index) && member.restore(history, self.horizon)
        };
        self.members.iter_mut().enumerate().all(member)
            && self.mixture.is_consistent(count)
            && self.blend.iter().all(|blend| blend.is_consistent(history))
            && self.calibration.is_consistent(self.horizon)
            && self.records.len() == history.tracks().len()
            && self.breadth <= self.records.len()
            && self.records.iter().all(|record| record.errors.is_consistent(count, self.mixture.knots))
            && self.records.iter().all(|record| record.correction.is_consistent(self.breadth, self.horizon))
    }
}
