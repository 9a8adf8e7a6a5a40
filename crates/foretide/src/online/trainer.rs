//! Gradient steps on a network as rows arrive, and the guard that undoes those that do harm.

use std::cell::RefCell;

use foretide_nn::{Backprop, Rng};

use super::dsof::Dsof;
use super::lesson::{Lesson, Optimisers};
use super::rivals::{Derpp, Tfcl};
use super::{Outcome, Rates};
use crate::Learner;
use crate::history::{Batch, History};
use crate::network::Network;

/// Steps between checks of the weights. The first steps are checked more often.
const CHECK_EVERY: u64 = 128;
/// The weights are rolled back if their error on recent windows is this many times that of the last checked ones.
const HARM: f64 = 3.0;
/// About how many windows a check covers.
const CHECKED: usize = 64;
thread_local!(static BACKPROP: RefCell<Backprop> = RefCell::default());

#[derive(Clone)]
pub(super) enum Method {
    Dsof(Dsof),
    Dgrad,
    Tfcl(Tfcl),
    Derpp(Derpp),
}

#[derive(Clone)]
pub(crate) struct Trainer {
    pub(super) method: Method,
    pub(super) rates: Rates,
    pub(super) optimisers: Optimisers,
    pub(super) seed: u64,
    pub(super) rounds: u64,
    pub(super) steps: u64,
    /// The weights as of the last check that they passed.
    pub(super) checkpoint: Vec<f32>,
    /// The backbone's state then.
    pub(super) checked_state: Vec<f32>,
    /// The share of the rates in use. A rollback halves it, and it recovers slowly.
    pub(super) boldness: f32,
}

impl Trainer {
    pub(crate) fn new(learner: Learner, rates: Rates, seed: u64) -> Self {
        let method = match learner {
            Learner::Auto => Method::Dsof(Dsof::Sampled),
            Learner::Dsof => Method::Dsof(Dsof::Published),
            Learner::Tfcl => Method::Tfcl(Tfcl::default()),
            Learner::Derpp => Method::Derpp(Derpp::default()),
            Learner::Dgrad | Learner::Frozen => Method::Dgrad,
        };
        let rates = if learner == Learner::Auto { Rates { slow_rate: Some(5e-4), ..rates } } else { rates };
        let (optimisers, checkpoint, checked_state) = Default::default();
        Self { method, rates, optimisers, seed, rounds: 0, steps: 0, checkpoint, checked_state, boldness: 1.0 }
    }

    pub(crate) fn learner(&self) -> Learner {
        match self.method {
            Method::Dsof(_) => Learner::Dsof,
            Method::Dgrad => Learner::Dgrad,
            Method::Tfcl(_) => Learner::Tfcl,
            Method::Derpp(_) => Learner::Derpp,
        }
    }

    /// How many windows before the newest complete one it reads from the history.
    pub(crate) fn replay(&self) -> usize {
        if let Method::Dsof(dsof) = self.method { dsof.buffer(self.rates) } else { CHECKED }
    }

    /// All that it keeps for each weight, by name. Each is laid out like the weights, or empty as yet.
    pub(crate) fn per_weight(&mut self) -> Vec<(String, &mut Vec<f32>)> {
        let Optimisers { slow, fast } = &mut self.optimisers;
        let mut all = vec![("checkpoint".to_owned(), &mut self.checkpoint)];
        for (stream, adam) in [("slow", slow), ("fast", fast)] {
            all.extend(adam.moments().map(|(moment, values)| (format!("{stream}.{moment}"), values)));
        }
        if let Method::Tfcl(Tfcl { importance, anchor, .. }) = &mut self.method {
            all.extend([("importance".to_owned(), importance), ("anchor".to_owned(), anchor)]);
        }
        all
    }

    /// Derives what a loaded learner does not store, and says whether its parts agree.
    pub(crate) fn restore(&mut self, network: &Network, history: &History) -> bool {
        let method = match &mut self.method {
            Method::Tfcl(tfcl) => tfcl.restore(network, history),
            Method::Derpp(derpp) => derpp.restore(network, history),
            Method::Dsof(_) | Method::Dgrad => true,
        };
        method
            && self.rates.check().is_ok()
            && (self.checkpoint.is_empty() || self.checked_state.len() == network.state.len())
    }

    /// Learns from a round in which each of `arrived`, in ascending order, got a new row.
    pub(crate) fn learn(&mut self, network: &mut Network, history: &History, arrived: &[usize]) -> Outcome {
        let group = network.group();
        let arrived = if group > 1 { &arrived[..arrived.partition_point(|&track| track < group)] } else { arrived };
        if arrived.is_empty() {
            return Outcome::Waited;
        }
        if self.checkpoint.is_empty() {
            self.remember(network);
        }
        self.rounds += 1;
        // This thread may run other jobs while it waits for a step, so it takes the buffers away.
        let mut backprop = BACKPROP.take();
        let has_experts = network.has_experts();
        let mut lesson = Lesson {
            is_settled: !has_experts,
            network,
            history,
            arrived,
            round: self.rounds,
            rates: self.rates,
            boldness: self.boldness,
            optimisers: &mut self.optimisers,
            backprop: &mut backprop,
            rng: Rng::with_seed(Rng::with_seed(self.seed).u64(..) ^ Rng::with_seed(!self.rounds).u64(..)),
        };
        if has_experts {
            let newest = lesson.windows([lesson.horizon()]);
            lesson.network.follow_outcome(Batch::new(history, &newest));
        }
        let loss = match &mut self.method {
            Method::Dsof(dsof) => dsof.learn(&mut lesson),
            Method::Dgrad => super::rivals::dgrad(&mut lesson),
            Method::Tfcl(tfcl) => tfcl.learn(&mut lesson),
            Method::Derpp(derpp) => derpp.learn(&mut lesson),
        };
        if !lesson.is_settled {
            lesson.network.settle();
        }
        self.steps += u64::from(loss.is_some());
        let is_due = self.steps.is_power_of_two() || self.steps.is_multiple_of(CHECK_EVERY);
        let checked = (loss.is_some() && is_due).then(|| {
            let horizon = lesson.horizon();
            let origins = CHECKED.div_ceil(arrived.len().max(group));
            lesson.windows((0..origins).map(|n| horizon + n * CHECKED / origins))
        });
        BACKPROP.set(backprop);
        match (loss, checked) {
            (None, _) if has_experts => Outcome::Learned,
            (None, _) => Outcome::Waited,
            (Some(loss), _) if !loss.is_finite() => self.roll_back(network),
            (_, Some(windows)) => self.check(network, Batch::new(history, &windows)),
            _ => Outcome::Learned,
        }
    }

    fn check(&mut self, network: &mut Network, recent: Batch<'_>) -> Outcome {
        if recent.windows.is_empty() {
            return Outcome::Learned;
        }
        let mut before = network.clone();
        self.reinstate(&mut before);
        // The allowance keeps a series that was forecast perfectly from counting any error as harm.
        let is_sound = network.error(recent, 1) <= HARM * before.error(recent, 1) + 0.01;
        if !is_sound {
            return self.roll_back(network);
        }
        self.remember(network);
        self.boldness = (1.05 * self.boldness).min(1.0);
        Outcome::Learned
    }

    fn remember(&mut self, network: &Network) {
        network.weights.values().clone_into(&mut self.checkpoint);
        self.checked_state.clone_from(&network.state);
    }

    fn reinstate(&self, network: &mut Network) {
        network.weights.values_mut().copy_from_slice(&self.checkpoint);
        network.state.clone_from(&self.checked_state);
        network.settle();
    }

    fn roll_back(&mut self, network: &mut Network) -> Outcome {
        self.reinstate(network);
        (self.optimisers, self.steps, self.boldness) = (Optimisers::default(), 0, self.boldness / 2.0);
        Outcome::RolledBack
    }
}
