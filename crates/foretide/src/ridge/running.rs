//! A ridge regression that is solved again from running sums, which slowly forget.

use rayon::prelude::*;

use super::Ridge;
use super::search::{MOST_OWN_MAPS, pooled};
use super::solve::Moments;
use super::sums::{Sums, Weighting};
use crate::history::History;

/// Rows of one series over which old windows fade to 1/e.
const MEMORY: f64 = 20_000.0;
/// The most numbers that the sums of one ridge hold.
const MOST_SUMS: usize = 4_000_000;
/// At the start, the sums take in about this many windows, the newest ones.
const FIRST_WINDOWS: usize = 500_000;

#[derive(Clone)]
pub(crate) struct RunningRidge {
    pub(super) shared: Sums,
    /// Those of the first series, if they have their own.
    pub(super) own: Vec<Sums>,
    /// For each series, the first origin that the sums lack.
    pub(super) next: Vec<i64>,
    /// Rounds between solves, and since the last.
    pub(super) every: usize,
    pub(super) waited: usize,
}

impl RunningRidge {
    /// Starts from the rows so far, unless the sums would be too large or the series too many to have their own.
    pub(crate) fn new(history: &History, lookback: usize, horizon: usize, own: bool) -> Option<Self> {
        let series = history.tracks().len();
        let owners = if own { (2..=MOST_OWN_MAPS).contains(&series).then_some(series)? } else { 0 };
        if (1 + owners) * lookback * (lookback + horizon) > MOST_SUMS {
            return None;
        }
        let newest = (FIRST_WINDOWS / series).min(2 * MEMORY as usize) + horizon;
        let next = history.tracks().iter().map(|track| track.end() - newest as i64).collect();
        let shared = Sums::new(lookback, horizon);
        let every = (lookback / 2).max(4);
        // The first round solves at once.
        let mut ridge = Self { own: vec![shared.clone(); owners], shared, next, every, waited: every };
        ridge.take_in(history);
        Some(ridge)
    }

    /// How many rows each series must keep for it.
    pub(crate) fn reach(&self) -> usize {
        self.shared.lookback() + self.shared.horizon() + self.every
    }

    pub(crate) fn is_consistent(&self, history: &History, horizon: usize) -> bool {
        let lookback = self.shared.lookback();
        let fits = self.own.iter().chain([&self.shared]).all(|sums| sums.is_consistent(lookback, horizon));
        fits && lookback > 0 && self.own.len() <= self.next.len().min(history.tracks().len())
    }

    /// Counts a round, and returns a new map when one is due.
    pub(crate) fn learn(&mut self, history: &History) -> Option<Ridge> {
        self.waited += 1;
        if self.waited < self.every {
            return None;
        }
        self.waited = 0;
        self.take_in(history);
        let lookback = self.shared.lookback();
        let steps = Vec::from_iter(0..self.shared.horizon());
        // The penalty is a fixed prior, so it weighs less as windows gather.
        let solve = |sums: &Sums| {
            let penalty = lookback as f64 / sums.weight.max(1.0);
            Moments::of(sums).system(lookback, 1, &steps).solve(penalty.max(1e-6))
        };
        let own: Vec<_> = self.own.par_iter().map(|own| solve(&pooled(own.clone(), &self.shared))).collect();
        Some(Ridge::new(&solve(&self.shared), &own))
    }

    fn take_in(&mut self, history: &History) {
        let kept = (-(self.every as f64) / MEMORY).exp();
        let horizon = self.shared.horizon() as i64;
        self.next.resize(history.tracks().len(), i64::MIN);
        self.shared.scale(kept);
        let mut runs = Vec::new();
        for (index, (track, next)) in history.tracks().iter().zip(&mut self.next).enumerate() {
            let end = (track.settled_end() + 1 - horizon).max(*next);
            let new = self.shared.runs(track, std::mem::replace(next, end)..end, Weighting::Calm);
            if let Some(own) = self.own.get_mut(index) {
                own.scale(kept);
                own.add_runs(&new);
            }
            runs.extend(new);
        }
        self.shared.add_runs(&runs);
    }
}
