//! The search over lookbacks, anchors, penalties and pooling. The best on validation rows are averaged.

use std::ops::Range;

use foretide_nn::Dense;
use rayon::prelude::*;

use super::Ridge;
use super::solve::Moments;
use super::sums::{Sums, Weighting};
use crate::Result;
use crate::checks::refusal;
use crate::history::{History, RowRanges};
use crate::models::Loss;
use crate::network::Task;

const PENALTIES: [f64; 5] = [1e-4, 1e-3, 1e-2, 1e-1, 1.0];
/// The share of the candidates that is averaged. Averaging beats picking the best one.
const AVERAGED: f32 = 0.2;
/// Candidates are compared on this many steps of the horizon.
const PROBES: usize = 16;
/// Series get maps of their own only up to this many.
pub(super) const MOST_OWN_MAPS: usize = 32;
/// A series' own sums are backed by this much of a window of the panel's for each step of the lookback.
const POOLING: f64 = 0.5;
/// Multiplications that one pass over the windows may take. Older windows beyond that are left out.
const WORK: usize = 4_000_000_000;
const MOST_SUMS: usize = 20_000_000;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Candidate {
    /// Whether each series has its own map.
    pub(super) own: bool,
    pub(super) lookback: usize,
    /// How many of the last inputs are averaged and subtracted.
    pub(super) anchor: usize,
    pub(super) penalty: f64,
}

/// The outcome of the search, which can be solved again on more rows.
#[derive(Clone)]
pub(crate) struct Search {
    pub(super) lookbacks: Vec<usize>,
    /// The longest of those.
    pub(super) lookback: usize,
    pub(super) horizon: usize,
    pub(super) weighting: Weighting,
    /// Those that share a system are next to each other.
    pub(super) chosen: Vec<Candidate>,
}

/// The sums of one series, drawn toward those of all.
pub(super) fn pooled(mut own: Sums, shared: &Sums) -> Sums {
    let backing = POOLING * own.lookback() as f64;
    own.merge(shared, backing / shared.weight.max(1e-6));
    own
}

impl Search {
    /// Every candidate with a map that all series share.
    pub(super) fn new(history: &History, lookbacks: &[usize], horizon: usize, loss: Loss) -> Result<Self> {
        let lookback = lookbacks.iter().copied().max().unwrap_or(1);
        if lookback * (lookback + horizon) > MOST_SUMS {
            return Err(refusal(format!(
                "ridge cannot hold a lookback of {lookback} with a horizon of {horizon}; shorten them"
            )));
        }
        let mut candidates = Vec::new();
        for &lookback in lookbacks {
            let mut anchors = vec![0, 1, history.season().max(4).min(lookback), lookback];
            anchors.dedup();
            for anchor in anchors {
                candidates.extend(PENALTIES.map(|penalty| Candidate { own: false, lookback, anchor, penalty }));
            }
        }
        let weighting = if loss == Loss::Squared { Weighting::Equal } else { Weighting::Calm };
        Ok(Self { lookbacks: lookbacks.to_vec(), lookback, horizon, weighting, chosen: candidates })
    }

    pub(crate) fn run(task: Task<'_>, lookbacks: &[usize], horizon: usize, loss: Loss) -> Result<Self> {
        let history = task.history;
        let mut search = Self::new(task.history, lookbacks, horizon, loss)?;
        let long = history.typical_length() >= 6 * (search.lookback + horizon);
        let has_own = long && (2..=MOST_OWN_MAPS).contains(&history.tracks().len());
        let all = 0..history.tracks().len();
        let shared = search.sums(history, task.train, all.clone());
        let held = task.validation.map(|part| search.sums(history, part, all.clone())).filter(|sums| sums.weight > 0.0);
        let (Some(held), Some(validation)) = (held, task.validation) else {
            return Ok(search.cautious());
        };
        let mut errors = search.errors(&shared, &held);
        if has_own {
            let of_series = |track: usize| {
                task.observer.advance(task.name, track, all.len())?;
                let own = pooled(search.sums(history, task.train, track..track + 1), &shared);
                Ok(search.errors(&own, &search.sums(history, validation, track..track + 1)))
            };
            let by_series: Vec<Vec<f64>> = all.clone().into_par_iter().map(of_series).collect::<Result<_>>()?;
            errors.extend(
                (0..search.chosen.len()).map(|index| by_series.iter().map(|errors| errors[index]).sum::<f64>()),
            );
            search
                .chosen
                .extend(search.chosen.clone().into_iter().map(|candidate| Candidate { own: true, ..candidate }));
        }
        Ok(search.best(errors))
    }

    /// The one of these lookbacks with which a ridge regression does best on the validation rows, or the shortest if
    /// there are none.
    pub(crate) fn best_lookback(task: Task<'_>, lookbacks: &[usize], horizon: usize, loss: Loss) -> Result<usize> {
        let history = task.history;
        let series = 0..task.history.tracks().len();
        let mut search = Self::new(history, lookbacks, horizon, loss)?;
        search.chosen.retain(|candidate| candidate.anchor <= 1);
        let held = task.validation.map(|part| search.sums(history, part, series.clone()));
        let Some(held) = held.filter(|sums| sums.weight > 0.0) else { return Ok(lookbacks[0]) };
        let errors = search.errors(&search.sums(history, task.train, series), &held);
        let best = errors.iter().zip(&search.chosen).min_by(|a, b| a.0.total_cmp(b.0));
        Ok(best.map_or(lookbacks[0], |(_, candidate)| candidate.lookback))
    }

    /// Keeps the candidates that are safest when none can be tried.
    pub(super) fn cautious(mut self) -> Self {
        self.chosen.retain(|candidate| candidate.anchor > 0 && (5e-3..0.5).contains(&candidate.penalty));
        self
    }

    /// Keeps the candidates with the least of these errors.
    pub(super) fn best(mut self, errors: Vec<f64>) -> Self {
        let mut ranked = errors.clone();
        ranked.sort_by(f64::total_cmp);
        let bar = ranked[(AVERAGED * ranked.len() as f32) as usize];
        let mut errors = errors.into_iter();
        self.chosen.retain(|_| errors.next().is_some_and(|error| error.total_cmp(&bar).is_le()));
        self
    }

    /// The sums over the windows of some series whose targets lie in `part`.
    pub(super) fn sums(&self, history: &History, part: &RowRanges, tracks: Range<usize>) -> Sums {
        let length = self.lookback + self.horizon;
        let mut sums = Sums::new(self.lookback, self.horizon);
        // A run costs two outer products however short it is, so a very wide panel is sampled.
        let stride = (2 * tracks.len() * self.lookback * length).div_ceil(WORK);
        let newest = (WORK / (4 * length) * stride / history.tracks().len()).max(length) as i64;
        let runs = tracks.step_by(stride).flat_map(|track| {
            let end = part.steps[track].end + 1 - self.horizon as i64;
            sums.runs(&history.tracks()[track], part.steps[track].start.max(end - newest)..end, self.weighting)
        });
        let runs: Vec<_> = runs.collect();
        sums.add_runs(&runs);
        sums
    }

    fn systems(&self) -> Vec<&[Candidate]> {
        self.chosen.chunk_by(|a, b| (a.own, a.lookback, a.anchor) == (b.own, b.lookback, b.anchor)).collect()
    }

    /// Each candidate's total squared error on the `held` windows, less a constant.
    pub(super) fn errors(&self, train: &Sums, held: &Sums) -> Vec<f64> {
        let count = self.horizon.min(PROBES);
        let steps: Vec<usize> = (0..count).map(|probe| (2 * probe + 1) * self.horizon / (2 * count)).collect();
        let train = Moments::of(train);
        let weight = held.weight;
        let held = Moments::of(held);
        let errors = |alike: &[Candidate]| {
            let Candidate { lookback, anchor, .. } = alike[0];
            let system = train.system(lookback, anchor, &steps);
            let check = held.system(lookback, 0, &steps);
            alike.iter().map(|candidate| weight * check.error(&system.solve(candidate.penalty))).collect::<Vec<_>>()
        };
        self.systems().into_par_iter().flat_map_iter(errors).collect()
    }

    /// The sum of the maps of the chosen candidates that are `own` or shared, each over the number chosen.
    pub(super) fn partial_map(&self, sums: &Sums, own: bool) -> Dense {
        let moments = Moments::of(sums);
        let steps = Vec::from_iter(0..self.horizon);
        let solve = |alike: &[Candidate]| {
            let system = moments.system(alike[0].lookback, alike[0].anchor, &steps);
            // One solve at the mean log penalty stands for those that differ in nothing else.
            let penalty =
                (alike.iter().map(|candidate| candidate.penalty.ln()).sum::<f64>() / alike.len() as f64).exp();
            (system.solve(penalty), alike.len() as f64 / self.chosen.len() as f64)
        };
        let maps: Vec<_> = self.systems().into_par_iter().filter(|alike| alike[0].own == own).map(solve).collect();
        let mut total = Dense::zeros(self.lookback + 1, self.horizon);
        for (map, share) in maps {
            let skipped = (self.lookback + 1 - map.rows()) * self.horizon;
            total.values_mut()[skipped..].iter_mut().zip(map.values()).for_each(|(sum, weight)| *sum += share * weight);
        }
        total
    }

    /// The average of the chosen candidates, fitted on `part`, if it has any complete window.
    pub(crate) fn solve(&self, history: &History, part: &RowRanges) -> Option<Ridge> {
        let sums = Some(self.sums(history, part, 0..history.tracks().len())).filter(|sums| sums.weight > 0.0)?;
        let shared = self.partial_map(&sums, false);
        let whole = |sums: &Sums| {
            let mut map = self.partial_map(sums, true);
            map.add_scaled(&shared, 1.0);
            map
        };
        let series = if self.chosen.iter().any(|candidate| candidate.own) { history.tracks().len() } else { 0 };
        let own = |track: usize| whole(&pooled(self.sums(history, part, track..track + 1), &sums));
        Some(Ridge::new(&whole(&sums), &(0..series).into_par_iter().map(own).collect::<Vec<_>>()))
    }
}
