//! The clock of online learning, and the trials that it runs.
//!
//! Rows are grouped in rounds, with at most one row of each series in a round. A round closes when every series of the
//! round before has a new row, or when some series is about to get its second. That depends on the order of the rows
//! alone, so it does not matter how they are cut into updates, and a series that stops holds nobody up.
//!
//! Every few steps a series opens a trial: the weights and the learning members' forecasts of that moment. Once its
//! horizon has arrived, the errors feed the mixture, the correction, the intervals and the scoreboard.

mod schema;
mod scoreboard;
mod scoring;

use std::collections::VecDeque;

pub use scoreboard::{Scoreboard, Snapshot};

use crate::decomposition::Line;
use crate::ensemble::{
    Ensemble, Errors, Expectation, MemberWeights, Predictions, Residuals, consult, evidence, in_runs,
};
use crate::history::{History, Rescaling, Window, issued};
use crate::online::Outcome;

/// Rows that each series keeps at least, so that late rows can mend them.
const FEWEST_KEPT: usize = 512;

#[derive(Clone)]
struct Trial {
    origin: i64,
    shares: MemberWeights,
    /// The forecast of each member that had changed.
    learned: Vec<(usize, Vec<f32>)>,
    /// What the frozen members made of the known covariates as planned. Without a plan they are asked when the trial
    /// ends, which gives the same forecasts and takes no memory meanwhile.
    planned: Option<Planned>,
    /// How its forecasts were turned into values, if the series' findings have changed since.
    lines: Vec<Line>,
    expectation: Option<Expectation>,
}

#[derive(Clone)]
struct Planned {
    predictions: Predictions,
    /// How many steps the plan covered. No forecast of later ones could have been had.
    steps: usize,
}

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

fn ask_frozen(history: &History, ensemble: &Ensemble, windows: &[Window], stride: usize) -> Vec<Predictions> {
    let Ensemble { members, horizon, .. } = ensemble;
    let is_frozen = |member: usize| members[member].original.is_none();
    let ask = |windows: &[Window]| consult(members, history, windows, *horizon, is_frozen);
    let mut predictions = in_runs(windows, ensemble.group(), ask);
    ensemble.blend.iter().for_each(|blend| blend.join_trials(history, windows, &mut predictions, stride));
    predictions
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

    /// Fixes the forecasts from a series' present origin, before the rows that come replace the plan that they read.
    fn record_plan(&mut self, track: usize, history: &History, ensemble: &Ensemble) {
        let series = &history.tracks()[track].series;
        let horizon = ensemble.horizon;
        let window = Window { track, origin: series.end() };
        let Some(trial) = self.lanes[track].trials.back_mut().filter(|trial| trial.origin == window.origin) else {
            return;
        };
        let last_planned = |column: usize| {
            (0..horizon).rposition(|step| !issued(series, column, window.origin + step as i64, window.origin).is_nan())
        };
        if let Some(last) = ensemble.known_covariates(history).into_iter().filter_map(last_planned).max() {
            let predictions = ask_frozen(history, ensemble, &[window], self.stride).remove(0);
            trial.planned = Some(Planned { predictions, steps: last + 1 });
        }
    }

    /// Fixes the forecasts of a series' open trials, before new findings change the rows that they read.
    pub(crate) fn fix_trials(&mut self, track: usize, history: &History, ensemble: &Ensemble) {
        let horizon = ensemble.horizon;
        let trials = &mut self.lanes[track].trials;
        for trial in trials.iter_mut().filter(|trial| trial.lines.is_empty()) {
            trial.lines = history.tracks()[track].lines(trial.origin..trial.origin + horizon as i64, &history.cleaning);
        }
        let unplanned = Vec::from_iter(trials.iter_mut().filter(|trial| trial.planned.is_none()));
        let windows = Vec::from_iter(unplanned.iter().map(|trial| Window { track, origin: trial.origin }));
        for (trial, predictions) in unplanned.into_iter().zip(ask_frozen(history, ensemble, &windows, self.stride)) {
            trial.planned = Some(Planned { predictions, steps: horizon });
        }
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

    fn open_trials(&mut self, tracks: &[usize], history: &History, ensemble: &Ensemble) {
        let windows = tracks.iter().map(|&track| Window { track, origin: history.tracks()[track].end() });
        let is_due = |window: &Window| {
            self.lanes[window.track].opened.is_none_or(|last| window.origin.abs_diff(last) >= self.stride as u64)
        };
        let windows: Vec<Window> = windows.filter(is_due).collect();
        let trials = in_runs(&windows, ensemble.group(), |windows| {
            let open = |window: &Window| Trial {
                origin: window.origin,
                shares: ensemble.shares(window.track),
                learned: Vec::new(),
                planned: None,
                lines: Vec::new(),
                expectation: ensemble.expectation(history, *window),
            };
            let mut trials: Vec<Trial> = windows.iter().map(open).collect();
            let mut forecasts = vec![0.0; windows.len() * ensemble.horizon];
            for (index, member) in ensemble.members.iter().enumerate().filter(|(_, member)| member.changed) {
                member.forecast(history, windows, &mut forecasts, None);
                let each = trials.iter_mut().zip(forecasts.chunks_exact(ensemble.horizon));
                each.for_each(|(trial, forecast)| trial.learned.push((index, forecast.to_vec())));
            }
            trials
        });
        for (window, trial) in windows.iter().zip(trials) {
            let lane = &mut self.lanes[window.track];
            lane.frozen.get_or_insert_with(|| ensemble.with_originals(&trial.shares));
            lane.opened = Some(window.origin);
            lane.trials.push_back(trial);
        }
    }

    fn end_trials(&mut self, tracks: &[usize], history: &History, ensemble: &mut Ensemble) {
        let horizon = ensemble.horizon;
        let series = history.tracks().len();
        let (mut windows, mut trials) = (Vec::new(), Vec::new());
        for &track in tracks {
            let open = &mut self.lanes[track].trials;
            let ended = open.partition_point(|trial| trial.origin + horizon as i64 <= history.tracks()[track].end());
            windows.extend(open.range(..ended).map(|trial| Window { track, origin: trial.origin }));
            trials.extend(open.drain(..ended));
        }
        let unplanned = windows.iter().zip(&trials).filter(|(_, trial)| trial.planned.is_none());
        let unplanned = Vec::from_iter(unplanned.map(|(window, _)| *window));
        let mut asked = ask_frozen(history, ensemble, &unplanned, self.stride).into_iter();
        let members = &ensemble.members;
        let mut targets = vec![0.0; horizon];
        let blend_shares = ensemble.blend.as_ref().map(|blend| [blend.shares(), blend.first.clone()]);
        let mut totals = [0.0; 3];
        let mut scored = 0;
        let mut step = i64::MIN;
        for (window, trial) in windows.iter().zip(trials) {
            let planned = trial.planned.or_else(|| Some(Planned { predictions: asked.next()?, steps: horizon }));
            let Some(Planned { predictions: Predictions { mut forecasts, spreads, pretrained, .. }, steps }) = planned
            else {
                continue;
            };
            let track = &history.tracks()[window.track];
            for (index, original) in
                members.iter().enumerate().filter_map(|(index, member)| Some((index, member.original?)))
            {
                forecasts.copy_within(original * horizon..(original + 1) * horizon, index * horizon);
            }
            trial
                .learned
                .iter()
                .for_each(|(index, forecast)| forecasts[index * horizon..][..horizon].copy_from_slice(forecast));
            track.read_targets(window.origin, window.origin + steps as i64, &mut targets);
            let mut issued = trial.shares.mix(&forecasts);
            let evidence = evidence(self.stride as f32, horizon);
            let record = &mut ensemble.records[window.track];
            if let Some(expectation) = &trial.expectation {
                let errors =
                    Vec::from_iter(targets.iter().zip(&issued).map(|(y, forecast)| (y - forecast) / track.unit));
                record.correction.learn(window.track, expectation, &errors, evidence, ensemble.mixture.loss);
                expectation.apply(track.unit, &mut issued);
            }
            let frozen = self.lanes[window.track].frozen.as_ref().unwrap_or(&trial.shares).mix(&forecasts);
            if let Some(whole) = scoring::blended([issued.clone(), frozen], &pretrained, blend_shares.as_ref()) {
                let errors = scoring::errors(history, *window, trial.lines, whole, steps);
                totals.iter_mut().zip(errors).for_each(|(total, (error, _))| *total += error);
                (scored, step) = (scored + errors[0].1 as u64, step.max(track.end() - 1));
            }
            if ensemble.mixture.adapts {
                ensemble
                    .blend
                    .iter_mut()
                    .for_each(|blend| blend.observe(history, *window, [&issued, &pretrained], &targets));
                let residuals =
                    Residuals { origin: window.origin, forecast: &issued, spreads: &spreads, targets: &targets };
                ensemble.calibration.observe(&mut record.factor, residuals, evidence, series);
                if ensemble.mixture.has_choice() {
                    let errors = Errors::of_window(&forecasts, &targets, track.unit, evidence, &ensemble.mixture);
                    ensemble.mixture.observe(&mut record.errors, &errors, series);
                }
            }
        }
        if scored > 0 {
            let [learning, frozen, seasonal_naive] = totals.map(|total| total / scored as f64);
            let weights =
                ensemble.named_weights(&ensemble.mixture.shares(None)).into_iter().map(|(_, weight)| weight).collect();
            self.scoreboard.record(Snapshot { step, scored, learning, frozen, seasonal_naive, weights });
        }
    }
}
