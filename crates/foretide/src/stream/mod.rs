//! The clock of online learning.
//!
//! Rows are grouped in rounds, with at most one row of each series in a round. A round closes when every series of the
//! round before has a new row, or when some series is about to get its second. That depends on the order of the rows
//! alone, so it does not matter how they are cut into updates, and a series that stops holds nobody up.

mod schema;
mod scoreboard;
mod scoring;
mod trials;

use std::collections::VecDeque;

pub use scoreboard::{Scoreboard, Snapshot};

use trials::{Planned, Trial};

use crate::ensemble::{Ensemble, MemberWeights};
use crate::history::{History, Rescaling};
use crate::online::Outcome;

/// Rows that each series keeps at least, so that late rows can mend them.
const FEWEST_KEPT: usize = 512;

/// One series' place in the stream.
#[derive(Clone, Default)]
pub(crate) struct Lane {
    trials: VecDeque<Trial>,
    /// The origin of its latest trial.
    opened: Option<i64>,
    /// Its weights before any learning.
    frozen: Option<MemberWeights>,
    /// Whether it has a row in the open round, and whether it had one in the round before.
    has_arrived: bool,
    is_expected: bool,
}

#[derive(Clone)]
pub(crate) struct Ledger {
    /// Steps between a series' trials.
    stride: usize,
    has_begun: bool,
    pub(crate) lanes: Vec<Lane>,
    /// The series of the open round, and those of the round before.
    arrived: Vec<usize>,
    expected: Vec<usize>,
    /// How many of those expected have not arrived.
    lacking: usize,
    pub(crate) scoreboard: Scoreboard,
    pub(crate) rollbacks: usize,
}

fn are_coprime(a: usize, b: usize) -> bool {
    if b == 0 { a == 1 } else { are_coprime(b, a % b) }
}

/// How many rows each series keeps.
pub(crate) fn rows_kept(history: &History, ensemble: &Ensemble) -> usize {
    let context = ensemble.blend.as_ref().map_or(0, |blend| blend.pretrained.context);
    let reach = ensemble.members.iter().map(|member| member.reach(history)).fold(context, usize::max);
    (reach + 3 * ensemble.horizon).max(FEWEST_KEPT)
}

impl Ledger {
    pub(crate) fn new(history: &History, ensemble: &Ensemble) -> Self {
        let horizon = ensemble.horizon;
        let series = history.tracks().len();
        // A wide panel learns its weights from few windows of each series.
        let per_horizon =
            if ensemble.mixture.adapts && ensemble.mixture.has_choice() { (256 / series).clamp(2, 8) } else { 1 };
        let least = (horizon / per_horizon).max(1);
        // Trials must not keep falling on one place in the season.
        let stride = (least..).find(|&stride| are_coprime(stride, history.season())).unwrap_or(least);
        Self {
            stride,
            has_begun: false,
            lanes: vec![Lane { is_expected: true, ..Lane::default() }; series],
            arrived: Vec::new(),
            expected: (0..series).collect(),
            lacking: series,
            scoreboard: Scoreboard::default(),
            rollbacks: 0,
        }
    }

    pub(crate) fn is_consistent(&self, ensemble: &Ensemble) -> bool {
        let members = ensemble.members.len();
        let series = ensemble.records.len();
        let trial = |trial: &Trial| {
            let fits = |(member, forecast): &(usize, Vec<f32>)| *member < members && forecast.len() == ensemble.horizon;
            trial.origin.unsigned_abs() < 1 << 62
                && trial.shares.is_consistent(members)
                && trial.learned.iter().all(fits)
                && trial.planned.iter().all(|Planned { predictions, steps }| {
                    let sizes = [predictions.forecasts.len(), predictions.spreads.len()];
                    sizes == [members, 2].map(|rows| rows * ensemble.horizon)
                        && *steps <= ensemble.horizon
                        && [0, ensemble.horizon].contains(&predictions.pretrained.len())
                })
                && trial
                    .expectation
                    .iter()
                    .all(|expectation| expectation.is_consistent(ensemble.breadth, ensemble.horizon))
        };
        let lane = |lane: &Lane| {
            lane.trials.iter().all(trial) && lane.frozen.iter().all(|shares| shares.is_consistent(members))
        };
        self.lanes.len() == series
            && self.lanes.iter().all(lane)
            && self.arrived.iter().chain(&self.expected).all(|&track| track < series)
    }

    pub(crate) fn is_between_rounds(&self) -> bool {
        self.arrived.is_empty()
    }

    pub(crate) fn add_series(&mut self) {
        self.lanes.push(Lane::default());
    }

    /// Drops what no longer holds once a series' scale has changed. Errors made on a wrong scale are forgotten too.
    pub(crate) fn rescaled(&mut self, track: usize, rescaling: Rescaling, ensemble: &mut Ensemble) {
        match rescaling {
            Rescaling::Kept => {}
            Rescaling::Followed => {
                self.lanes[track].trials.retain(|trial| trial.learned.is_empty() && trial.planned.is_none())
            }
            Rescaling::Mended => {
                self.lanes[track].trials.clear();
                ensemble.records[track] = Default::default();
            }
        }
    }

    /// Call it before a series gets a row.
    pub(crate) fn make_room(&mut self, track: usize, history: &mut History, ensemble: &mut Ensemble) {
        if !std::mem::replace(&mut self.has_begun, true) {
            self.open_trials(&self.expected.clone(), history, ensemble);
        }
        if self.lanes[track].has_arrived {
            self.close_round(history, ensemble);
        }
        self.record_plan(track, history, ensemble);
    }

    /// Call it after a series has got a row.
    pub(crate) fn arrived(&mut self, track: usize, history: &mut History, ensemble: &mut Ensemble) {
        self.lanes[track].has_arrived = true;
        self.arrived.push(track);
        self.lacking = self.lacking.saturating_sub(self.lanes[track].is_expected.into());
        if self.lacking == 0 {
            self.close_round(history, ensemble);
        }
    }

    fn close_round(&mut self, history: &mut History, ensemble: &mut Ensemble) {
        let mut round = std::mem::take(&mut self.arrived);
        round.sort_unstable();
        self.end_trials(&round, history, ensemble);
        for member in &mut ensemble.members {
            self.rollbacks += usize::from(member.learn(history, &round) == Outcome::RolledBack);
        }
        self.open_trials(&round, history, ensemble);
        self.expected.drain(..).for_each(|track| self.lanes[track].is_expected = false);
        for &track in &round {
            (self.lanes[track].has_arrived, self.lanes[track].is_expected) = (false, true);
            let keep = history.store.retained();
            if history.tracks()[track].len() > keep + keep / 4 {
                let rescaling = history.derive(track, |track, cleaning, covariates| {
                    track.trim(keep, cleaning, covariates);
                    track.outgrow_scale(cleaning)
                });
                self.rescaled(track, rescaling, ensemble);
            }
        }
        self.lacking = round.len();
        self.arrived = std::mem::replace(&mut self.expected, round);
    }
}
