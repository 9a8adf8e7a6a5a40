//! The one training loop.

use std::time::Instant;

use foretide_nn::{Adam, Backprop, Rng, kernels};
use rayon::prelude::*;

use super::Network;
use crate::history::{Batch, History, RowRanges, Window, Windows};
use crate::models::{Decay, Loss, Schedule};
use crate::{Error, ErrorKind, Observer, Result};

/// Up to this many aligned series, a batch takes every series at each origin, as the papers do.
const MOST_SERIES_TOGETHER: usize = 1024;
/// Otherwise it takes this many windows for each origin that it would have taken.
const WINDOWS_PER_ORIGIN: usize = 4;
/// On short data, an epoch under the cosine or constant decay draws this many windows, in at most 24 steps.
const FEWEST_DRAWS: usize = 2048;
/// Steps between updates of the averaged weights.
const AVERAGE_EVERY: usize = 4;

/// What to train on.
#[derive(Clone, Copy)]
pub(crate) struct Task<'a> {
    pub(crate) history: &'a History,
    pub(crate) train: &'a RowRanges,
    /// Without it, training runs all its epochs.
    pub(crate) validation: Option<&'a RowRanges>,
    pub(crate) name: &'a str,
    pub(crate) effort: f32,
    pub(crate) seed: u64,
    pub(crate) threads: usize,
    pub(crate) observer: &'a dyn Observer,
}

/// What training did.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Training {
    pub(crate) steps: usize,
    /// The time of those steps alone.
    pub(crate) seconds: f64,
    /// The epoch whose weights were kept, from 1.
    pub(crate) epochs: usize,
    /// Their mean validation error.
    pub(crate) error: f64,
}

/// The windows of each step.
struct Sampler {
    windows: Windows,
    /// Draws in a step.
    batch: usize,
    steps: usize,
    recency: f64,
    /// What is left of a shuffled pass over all draws. Unused when they are too many for an epoch.
    queue: Vec<usize>,
}

impl Sampler {
    fn new(network: &Network, schedule: &Schedule, task: Task<'_>) -> Self {
        let wide = task.history.is_aligned() && task.history.tracks().len() <= MOST_SERIES_TOGETHER;
        let together = network.group() > 1 || (wide && schedule.recency == 1.0);
        let windows = task.train.windows(task.history, network.spec.shape, together);
        let wanted = schedule.batch * if together || schedule.recency > 1.0 { 1 } else { WINDOWS_PER_ORIGIN };
        let batch = wanted.min(windows.len()).max(1);
        let most = (schedule.steps as f32 * task.effort).ceil() as usize;
        let passes = if schedule.recency > 1.0 { 4 } else { 1 };
        // Short data is passed over several times in an epoch, so that the rate does not decay before it has acted.
        let fewest = match schedule.decay {
            Decay::Exponential => 64,
            _ if task.train.whole => 1,
            _ => (FEWEST_DRAWS / schedule.batch).clamp(1, 24),
        };
        let steps = (passes * windows.len() / batch).max(fewest).min(most);
        Self { windows, batch, steps, recency: schedule.recency, queue: Vec::new() }
    }

    fn next(&mut self, rng: &mut Rng) -> Vec<Window> {
        if self.recency > 1.0 || self.windows.len() > 4 * self.steps * self.batch {
            return self.windows.expand((0..self.batch).map(|_| self.windows.sample(rng, self.recency)));
        }
        if self.queue.len() < self.batch {
            self.queue = (0..self.windows.len()).collect();
            rng.shuffle(&mut self.queue);
        }
        self.windows.expand(self.queue.drain(self.queue.len() - self.batch..))
    }
}

impl Network {
    /// Trains until the validation error stops falling, and keeps the best weights.
    pub(crate) fn train(&mut self, schedule: &Schedule, task: Task<'_>) -> Result<Training> {
        let mut sampler = Sampler::new(self, schedule, task);
        if sampler.windows.len() == 0 {
            let name = task.name;
            let shape = self.spec.shape;
            let cause = format!("a lookback of {} and a horizon of {}", shape.lookback, shape.horizon);
            return Err(Error::new(
                ErrorKind::Data,
                format!("{name} has too few training rows for {cause}; shorten them"),
            ));
        }
        // About a tenth of an epoch's work, but enough to tell epochs apart.
        let most = (sampler.steps * sampler.batch * sampler.windows.channels / 3).max(1024);
        let checks =
            task.validation.map(|part| part.windows(task.history, self.spec.shape, self.group() > 1).thinned(most));
        let checks = checks.filter(|windows| !windows.is_empty());

        let mut backprop = Backprop::default();
        let mut rng = Rng::with_seed(task.seed);
        backprop.limit_threads(task.threads);
        let mut adam = Adam::default().with_decay(schedule.weight_decay);
        let mut training = Training { error: f64::INFINITY, ..Training::default() };
        let mut kept = self.clone();
        let mut best = self.clone();
        for epoch in 0..schedule.epochs {
            let rates = self.rates(schedule, epoch);
            let start = Instant::now();
            for step in 0..sampler.steps {
                task.observer.advance(task.name, epoch * sampler.steps + step, schedule.epochs * sampler.steps)?;
                let windows = sampler.next(&mut rng);
                let batch = Batch { part: Some(task.train), ..Batch::new(task.history, &windows) };
                if !self.loss_gradient(&mut backprop, rng.u64(..), batch).is_finite() {
                    return Err(diverged(task.name, epoch));
                }
                if schedule.clip > 0.0 {
                    backprop.clip(schedule.clip);
                }
                adam.step_groups(self.weights.values_mut(), backprop.gradient(), &rates);
                training.steps += 1;
                if (sampler.steps - 1 - step).is_multiple_of(AVERAGE_EVERY) {
                    let span = if schedule.average { (sampler.steps / 2).min(training.steps / 4) } else { 0 };
                    let share = (AVERAGE_EVERY as f32 / span as f32).min(1.0);
                    kernels::blend(self.weights.values(), share, kept.weights.values_mut());
                }
            }
            training.seconds += start.elapsed().as_secs_f64();
            let error = checks.as_ref().map_or(0.0, |windows| {
                kept.settle();
                kept.error(Batch { part: task.validation, ..Batch::new(task.history, windows) }, task.threads)
            });
            if !error.is_finite() || kept.weights.values().iter().any(|weight| !weight.is_finite()) {
                return Err(diverged(task.name, epoch));
            } else if error <= training.error {
                (training.error, training.epochs) = (error, epoch + 1);
                best.clone_from(&kept);
            } else if epoch + 1 >= training.epochs + schedule.patience {
                break;
            }
        }
        *self = best;
        self.settle();
        Ok(training)
    }

    fn rates(&self, schedule: &Schedule, epoch: usize) -> Vec<(std::ops::Range<usize>, f32)> {
        let (unwarmed, rate) = schedule.rates(epoch);
        let len = self.weights.values().len();
        match self.backbone.fast_parameter().map(|(param, factor)| (param.range(), factor)) {
            Some((fast, factor)) => vec![(0..fast.start, rate), (fast.end..len, rate), (fast, factor * unwarmed)],
            None => vec![(0..len, rate)],
        }
    }

    /// The mean error of the forecasts of a batch of whole groups, as the network's loss measures it.
    pub(crate) fn error(&self, batch: Batch<'_>, threads: usize) -> f64 {
        let horizon = self.spec.shape.horizon;
        let share = |windows: &[Window]| {
            let mut sum = 0.0;
            let mut count = 0;
            let mut targets = vec![0.0; horizon];
            self.infer(Batch { windows, ..batch }, |tape, pass, rows| {
                for (&row, forecast) in rows.iter().zip(tape.value(pass.forecast).chunks_exact(horizon)) {
                    Batch { windows: &windows[row..=row], ..batch }.read_targets(0, &mut targets);
                    let errors = forecast.iter().zip(&targets).filter(|(_, y)| !y.is_nan()).map(|(f, y)| f - y);
                    let unit = batch.tracks[windows[row].track].unit;
                    let size =
                        |error: f32| if self.spec.loss == Loss::Squared { error * error } else { error.abs() / unit };
                    sum += f64::from(errors.inspect(|_| count += 1).map(size).sum::<f32>());
                }
            });
            (sum, count)
        };
        let size = batch.windows.len().div_ceil(threads).next_multiple_of(self.group());
        let shares: Vec<(f64, usize)> = batch.windows.par_chunks(size).map(share).collect();
        shares.iter().map(|share| share.0).sum::<f64>()
            / shares.iter().map(|share| share.1).sum::<usize>().max(1) as f64
    }
}

fn diverged(name: &str, epoch: usize) -> Error {
    let message = format!("the loss of {name} stopped being finite in epoch {}; lower the setting rate", epoch + 1);
    Error::new(ErrorKind::Diverged, message)
}
