//! Fitting an ensemble: train the members, try them on held-back rows, give them those rows too, and weight them.

use rayon::prelude::*;

use super::blend::Contest;
use super::member::{Learning, Predictor};
use super::plan::{LONGEST_TRAINED_HORIZON, MemberPlan, Recipe, plans};
use super::{
    Calibration, Ensemble, Errors, Job, Member, Mixture, Predictions, Record, Residuals, consult, correction, evidence,
    in_runs, mixture, widest_group,
};
use crate::history::{Batch, RowRanges, Shape, Window};
use crate::models::{Decay, Schedule, naive};
use crate::network::{Network, Spec, Task, Training};
use crate::online::{Rates, Trainer};
use crate::ridge::{RunningRidge, Search};
use crate::{Error, ErrorKind, Learner, Model, Result};

/// Validation covers at most this many windows, and this many of their steps.
const MOST_TRIALS: usize = 12_000;
const MOST_TRIAL_STEPS: usize = 1_000_000;
/// A slow member takes a thousand times as long for a window as any other.
const MOST_SLOW_TRIALS: usize = 400;
/// Training on the held-back rows takes this share of the epochs, at this share of the rate.
const REFRESH: f32 = 0.4;
/// Beyond this many series, a copy of a network would cost more to keep learning than it gains.
const MOST_SERIES_TAUGHT: usize = 1024;

/// A member with what is needed to train it further.
#[derive(Clone)]
pub(super) struct TrainedMember {
    pub(super) member: Member,
    pub(super) prior: f32,
    pub(super) search: Option<Search>,
    pub(super) schedule: Option<Schedule>,
    pub(super) training: Training,
}

/// Trained members, and what they forecast for the validation windows.
#[derive(Clone)]
pub(crate) struct Fitting {
    pub(super) trained: Vec<TrainedMember>,
    /// In order of time.
    trials: Vec<(Window, Predictions)>,
    contest: Option<Contest>,
    /// The work of all training, the candidates that lost included.
    pub(crate) steps: usize,
    pub(crate) seconds: f64,
}

fn train_best(specs: Vec<Spec>, schedule: &Schedule, task: Task<'_>) -> Result<(Network, Training)> {
    let count = specs.len();
    let mut spent = Training::default();
    let mut best: Option<(Network, Training)> = None;
    for spec in specs {
        let mut network = Network::new(spec, task.seed)?;
        let mut training = network.train(schedule, task)?;
        if let Some(part) = task.validation.filter(|_| count > 1) {
            // Candidates are compared on the very same windows.
            let shape = Shape { lookback: 2, ..network.spec.shape };
            let windows = part.windows(task.history, shape, task.history.is_aligned()).thinned(4 * MOST_TRIALS);
            if !windows.is_empty() {
                training.error =
                    network.error(Batch { part: Some(part), ..Batch::new(task.history, &windows) }, task.threads);
            }
        }
        (spent.steps, spent.seconds) = (spent.steps + training.steps, spent.seconds + training.seconds);
        if best.as_ref().is_none_or(|(_, best)| training.error < best.error) {
            best = Some((network, training));
        }
    }
    let (network, training) = best.expect("a recipe has at least one candidate");
    Ok((network, Training { steps: spent.steps, seconds: spent.seconds, ..training }))
}

/// Threads for each of the networks, which train side by side.
fn threads_each(networks: usize) -> usize {
    (rayon::current_num_threads() / networks.max(1)).max(1)
}

impl TrainedMember {
    /// `None` if it is a ridge with no complete window.
    fn new(plan: MemberPlan, job: Job<'_>, number: usize, threads: usize) -> Result<Option<Self>> {
        let mut search = None;
        let mut kept_schedule = None;
        let mut training = Training::default();
        let task = job.task(plan.model.name(), number, threads);
        let model = match plan.recipe {
            Recipe::Network { specs, schedule } => {
                let network;
                (network, training) = train_best(specs, &schedule, task)?;
                kept_schedule = Some(schedule);
                Predictor::Network(Box::new(network))
            }
            Recipe::Ridge { lookbacks } => {
                let search = search.insert(Search::run(task, &lookbacks, job.horizon, job.loss)?);
                let Some(ridge) = search.solve(job.history, job.train) else { return Ok(None) };
                Predictor::Ridge(ridge)
            }
            Recipe::Trees(mut trees) => {
                trees.grow(task)?;
                Predictor::Trees(trees)
            }
            Recipe::Formula(formula) => Predictor::Formula(formula),
        };
        let member = Member::frozen(plan.model.name(), model);
        Ok(Some(Self { member, prior: plan.prior, search, schedule: kept_schedule, training }))
    }

    fn refresh(&mut self, task: Task<'_>) -> Result<()> {
        match (&mut self.member.model, &self.search, &self.schedule) {
            (Predictor::Ridge(ridge), Some(search), _) => {
                *ridge = search.solve(task.history, task.train).unwrap_or(ridge.clone())
            }
            (Predictor::Trees(trees), ..) => trees.grow(task)?,
            (Predictor::Network(network), _, Some(schedule)) => {
                // A short, gentle run that leans on the newest rows. Nothing is left to stop it early.
                let epochs = (self.training.epochs as f32 * REFRESH).ceil() as usize;
                let rate = schedule.rate * REFRESH;
                let recency = if schedule.recency > 1.0 { schedule.recency + 1.0 } else { 1.0 };
                let schedule = Schedule { epochs, rate, recency, decay: Decay::Cosine, warmup: 0, ..schedule.clone() };
                network.train(&schedule, Task { validation: None, seed: !task.seed, ..task })?;
            }
            _ => {}
        }
        Ok(())
    }
}

impl Fitting {
    pub(crate) fn train(job: Job<'_>) -> Result<Self> {
        let mut plans: Vec<_> = plans(job)?.into_iter().enumerate().collect();
        let threads =
            threads_each(plans.iter().filter(|(_, plan)| matches!(plan.recipe, Recipe::Network { .. })).count());
        // The slowest come last in a plan, and should start first.
        plans.reverse();
        let fitted = plans
            .into_iter()
            .par_bridge()
            .map(|(number, plan)| Ok((number, TrainedMember::new(plan, job, number, threads)?)));
        let mut fitted = fitted.collect::<Result<Vec<_>>>()?;
        fitted.sort_by_key(|(number, _)| *number);
        let mut trained: Vec<TrainedMember> = fitted.into_iter().filter_map(|(_, trained)| trained).collect();
        if trained.is_empty() {
            let message =
                "ridge needs a stretch of rows as long as the horizon with no value missing; use the model auto";
            return Err(Error::new(ErrorKind::Data, message));
        }
        for index in 1..trained.len() {
            let stem = trained[index].member.name.clone();
            let earlier = trained[..index].iter().filter(|other| other.member.name.starts_with(&stem)).count();
            if earlier > 0 {
                trained[index].member.name = format!("{stem}-{}", earlier + 1);
            }
        }
        let (steps, seconds) =
            trained.iter().fold((0, 0.0), |sum, one| (sum.0 + one.training.steps, sum.1 + one.training.seconds));
        let members: Vec<Member> = trained.iter().map(|trained| trained.member.clone()).collect();
        Ok(Self { steps, seconds, ..Self::adopt(job, &members, trained)? })
    }

    /// Takes trained members, and tries them as they were before any refresh.
    pub(super) fn adopt(job: Job<'_>, early: &[Member], trained: Vec<TrainedMember>) -> Result<Self> {
        let contest = Contest::hold(job, early)?;
        // Beside a pretrained model by name, the one member only stands in.
        let trials = if job.settings.model == Model::Chronos2 { Vec::new() } else { Self::try_out(job, early) };
        Ok(Self { trials, contest, trained, steps: 0, seconds: 0.0 })
    }

    fn try_out(job: Job<'_>, members: &[Member]) -> Vec<(Window, Predictions)> {
        let group = widest_group(members);
        let shape = Shape { lookback: 2, horizon: job.horizon, channels: job.history.tracks().len() };
        let all = job.validation.windows(job.history, shape, group > 1);
        let most = if members.iter().any(Member::is_slow) { MOST_SLOW_TRIALS } else { MOST_TRIALS }
            .min(MOST_TRIAL_STEPS / job.horizon + 1);
        let windows = all.thinned(most.min(all.len() * all.channels / (job.horizon / 8).max(1) + 32));
        let predictions =
            in_runs(&windows, group, |windows| consult(members, job.history, windows, job.horizon, |_| true));
        let mut trials: Vec<_> = windows.into_iter().zip(predictions).collect();
        trials.sort_by_key(|(window, _)| window.origin - job.validation.steps[window.track].end);
        trials
    }

    pub(crate) fn parameters(&self) -> usize {
        self.trained.iter().map(|trained| trained.member.parameters()).sum()
    }

    /// Trains the members further on `rows`, which hold rows that they have not seen.
    pub(crate) fn refresh(&mut self, job: Job<'_>, rows: &RowRanges) -> Result<()> {
        let threads = threads_each(self.trained.iter().filter(|trained| trained.schedule.is_some()).count());
        self.trained.iter_mut().enumerate().rev().par_bridge().try_for_each(|(number, trained)| {
            let name = trained.member.name.clone();
            trained.refresh(Task { train: rows, ..job.task(&name, number, threads) })
        })
    }

    /// The ensemble, and its mean absolute validation error over that of the seasonal naive forecast.
    pub(crate) fn finish(self, job: Job<'_>) -> Result<(Ensemble, Option<f64>)> {
        let (mut members, mut prior) = (Vec::new(), Vec::new());
        for TrainedMember { mut member, prior: share, .. } in self.trained {
            if let Predictor::Network(network) = member.model {
                member.model = Predictor::Network(Box::new(network.folded()?));
            }
            members.push(member);
            prior.push(share);
        }
        add_learners(job, &mut members, &mut prior)?;

        let history = job.history;
        let horizon = job.horizon;
        let series = job.history.tracks().len();
        let mut counts = vec![0_usize; series];
        self.trials.iter().for_each(|(window, _)| counts[window.track] += 1);
        let evidence_of = |window: &Window| {
            let steps = &job.validation.steps[window.track];
            evidence((steps.end - steps.start) as f32 / counts[window.track] as f32, horizon)
        };
        let all_evidence = self.trials.iter().map(|(window, _)| evidence_of(window)).sum();
        let knots = mixture::knots(all_evidence, horizon, series, job.loss);
        let adapts = job.settings.learner != Learner::Frozen && job.settings.model != Model::Chronos2;
        let mut mixture = Mixture::new(&prior, knots, job.loss, adapts);
        let mut records = vec![Record::default(); series];
        let mut trials = Vec::with_capacity(self.trials.len());
        for (window, mut predictions) in self.trials {
            for original in members.iter().filter_map(|member| member.original) {
                predictions.forecasts.extend_from_within(original * horizon..(original + 1) * horizon);
            }
            let track = &history.tracks()[window.track];
            let steps = &job.validation.steps[window.track];
            let mut targets = vec![0.0; horizon];
            track.read_targets(window.origin, steps.end, &mut targets);
            let evidence = evidence_of(&window);
            if mixture.has_choice() {
                let errors = Errors::of_window(&predictions.forecasts, &targets, track.unit, evidence, &mixture);
                mixture.observe(&mut records[window.track].errors, &errors, series);
            }
            trials.push((window, predictions, targets, evidence));
        }
        // The panel's weights, unlike a series' own, owe next to nothing to any one window, so these errors are fair.
        let shares = mixture.shares(None);
        trials.iter_mut().for_each(|(_, predictions, ..)| predictions.forecasts = shares.mix(&predictions.forecasts));
        let residuals =
            Vec::from_iter(trials.iter().map(|(window, Predictions { forecasts, spreads, .. }, targets, _)| {
                Residuals { origin: window.origin, forecast: forecasts, spreads, targets }
            }));
        let mut calibration = Calibration::new(horizon, history, &residuals);
        let mut totals = [0.0; 2];
        let mut baseline = vec![0.0; horizon];
        for ((window, predictions, targets, evidence), &residuals) in trials.iter().zip(&residuals) {
            let track = &history.tracks()[window.track];
            calibration.observe(&mut records[window.track].factor, residuals, *evidence, series);
            naive::forecast(track, window.origin, history.season(), &mut baseline);
            for (total, forecast) in totals.iter_mut().zip([&predictions.forecasts, &baseline]) {
                *total += track.error(forecast, targets).0;
            }
        }
        if mixture.has_choice() {
            calibration.allow_for_optimism(history);
        }
        let skill = (totals[1] > 0.0).then(|| totals[0] / totals[1]);
        let is_corrected = (job.settings.model, job.settings.learner) == (Model::Auto, Learner::Auto);
        let breadth = if is_corrected && horizon <= LONGEST_TRAINED_HORIZON { correction::breadth(history) } else { 0 };
        let is_intermittent = job.is_intermittent();
        let mut ensemble =
            Ensemble { horizon, members, mixture, calibration, breadth, is_intermittent, blend: None, records };
        let frozen = ensemble.with_originals(&shares);
        ensemble.blend = self.contest.map(|contest| contest.judge(job, &frozen, ensemble.members.len()));
        Ok((ensemble, skill))
    }
}

/// Adds the members that go on learning, each a copy of a frozen one, with which it shares its prior weight.
fn add_learners(job: Job<'_>, members: &mut Vec<Member>, prior: &mut Vec<f32>) -> Result<()> {
    let history = job.history;
    let settings = job.settings;
    let mut learners: Vec<(usize, String, Learning)> = Vec::new();
    if let Some((index, network)) = members.iter().enumerate().find_map(|(at, member)| Some((at, member.network()?))) {
        // A copy that learns must forecast before the covariates of its horizon have arrived.
        let blind = history.layout().covariates.iter().any(|covariate| covariate.role == foretide_data::Role::Known);
        let worthwhile = !blind && history.tracks().len() <= MOST_SERIES_TAUGHT;
        let trainer = match settings.learner {
            Learner::Auto if worthwhile => Some(Trainer::new(Learner::Auto, Rates::default(), settings.seed)),
            Learner::Auto | Learner::Frozen => None,
            learner => Some(Trainer::new(learner, Rates::of(settings, network)?, settings.seed)),
        };
        let name = |trainer: &Trainer| format!("{}+{}", members[index].name, trainer.learner());
        learners.extend(trainer.map(|trainer| (index, name(&trainer), Learning::Gradient(Box::new(trainer)))));
    }
    for (index, member) in members.iter().enumerate().filter(|_| settings.learner == Learner::Auto) {
        let Predictor::Ridge(ridge) = &member.model else { continue };
        let long = ridge.lookback().max(history.typical_length() / 8).min(384);
        let kinds = [(long, false), (long / 4, false), (long, true), (long / 4, true)];
        let kinds = &kinds[..if history.tracks().len() > MOST_SERIES_TAUGHT { 1 } else { kinds.len() }];
        let running = kinds.par_iter().filter(|kind| kind.0 >= 4).filter_map(|&(lookback, own)| {
            let name = format!("running-ridge-{lookback}{}", if own { "-own" } else { "" });
            Some((index, name, Learning::Ridge(RunningRidge::new(history, lookback, job.horizon, own)?)))
        });
        learners.par_extend(running);
    }
    for (index, share) in prior.iter_mut().enumerate() {
        *share /= (1 + learners.iter().filter(|learner| learner.0 == index).count()) as f32;
    }
    for (index, name, learning) in learners {
        members.push(Member { name, learning: Some(learning), original: Some(index), ..members[index].clone() });
        prior.push(prior[index]);
    }
    if settings.learner.takes_gradient_steps() {
        // The frozen network stays only for the scoreboard.
        prior[0] = 0.0;
    }
    Ok(())
}
