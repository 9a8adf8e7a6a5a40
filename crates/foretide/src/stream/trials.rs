//! Every few steps a series opens a trial: the weights and the learning members' forecasts of that moment. Once its
//! horizon has arrived, the errors feed the mixture, the correction, the intervals and the scoreboard.

use super::{Ledger, Snapshot, scoring};
use crate::decomposition::Line;
use crate::ensemble::{
    Ensemble, Errors, Expectation, MemberWeights, Predictions, Residuals, consult, evidence, in_runs,
};
use crate::history::{History, Window, issued};

#[derive(Clone)]
pub(super) struct Trial {
    pub(super) origin: i64,
    pub(super) shares: MemberWeights,
    /// The forecast of each member that had changed.
    pub(super) learned: Vec<(usize, Vec<f32>)>,
    /// What the frozen members made of the known covariates as planned. Without a plan they are asked when the trial
    /// ends, which gives the same forecasts and takes no memory meanwhile.
    pub(super) planned: Option<Planned>,
    /// How its forecasts were turned into values, if the series' findings have changed since.
    pub(super) lines: Vec<Line>,
    pub(super) expectation: Option<Expectation>,
}

#[derive(Clone)]
pub(super) struct Planned {
    pub(super) predictions: Predictions,
    /// How many steps the plan covered. No forecast of later ones could have been had.
    pub(super) steps: usize,
}

fn ask_frozen(history: &History, ensemble: &Ensemble, windows: &[Window], stride: usize) -> Vec<Predictions> {
    let Ensemble { members, horizon, .. } = ensemble;
    let is_frozen = |member: usize| members[member].original.is_none();
    let ask = |windows: &[Window]| consult(members, history, windows, *horizon, is_frozen);
    let mut predictions = in_runs(windows, ensemble.group(), ask);
    ensemble.blend.iter().for_each(|blend| blend.join_trials(history, windows, &mut predictions, stride));
    predictions
}

impl Ledger {
    /// Fixes the forecasts from a series' present origin, before the rows that come replace the plan that they read.
    pub(super) fn record_plan(&mut self, track: usize, history: &History, ensemble: &Ensemble) {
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

    pub(super) fn open_trials(&mut self, tracks: &[usize], history: &History, ensemble: &Ensemble) {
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

    pub(super) fn end_trials(&mut self, tracks: &[usize], history: &History, ensemble: &mut Ensemble) {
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
