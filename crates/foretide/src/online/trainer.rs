//! Gradient steps on a network as rows arrive, and the guard that undoes those that do harm.

use std::cell::RefCell;
use std::ops::Range;

use foretide_nn::{Adam, Backprop, Rng};
use serde::{Deserialize, Serialize};

use super::Outcome;
use super::dsof::{Dsof, Fast};
use super::rivals::{Derpp, Tfcl};
use crate::history::{Batch, History, Window};
use crate::models::ReplayRates;
use crate::network::Network;
use crate::settings::within;
use crate::{Learner, Result, Settings};

/// Steps between checks of the weights. The first steps are checked more often.
const CHECK_EVERY: u64 = 128;
/// The weights are rolled back if their error on recent windows is this many times that of the last checked ones.
const HARM: f64 = 3.0;
/// About how many windows a check covers.
const CHECKED: usize = 64;
/// Replay meets each window 32 times, so at a teacher's usual rate it would learn them by heart.
const REPLAY_SHARE: f32 = 1.0 / 15.0;
/// Below this many windows, a step is over before another thread would wake.
const FEWEST_SHARED: usize = 1024;

thread_local!(static BACKPROP: RefCell<Backprop> = RefCell::default());

/// The settings of the learners that take gradient steps. Its fields are keys that users may set.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Rates {
    /// Whether DSOF has its residual student.
    pub(crate) student: bool,
    /// Of DSOF's replay, for the teacher. Unset, it follows the rate that the teacher is usually trained at.
    slow_rate: Option<f32>,
    /// Of DSOF's replay, for the student.
    student_rate: f32,
    /// Of DSOF's temporal-difference step, and of the other learners.
    fast_rate: f32,
    /// How many of the newest complete windows DSOF replays from.
    pub(super) buffer: usize,
    /// Whether replay steps the teacher and the student on the one error of their combined forecast.
    pub(super) combined: bool,
    pub(super) fast: Fast,
    /// What each further step counts for in the temporal-difference loss.
    pub(super) discount: f32,
}

impl Default for Rates {
    fn default() -> Self {
        Self {
            student: true,
            slow_rate: None,
            student_rate: 2e-4,
            fast_rate: 1e-4,
            buffer: 300,
            combined: false,
            fast: Fast::Difference,
            discount: 0.9,
        }
    }
}

impl Rates {
    /// The user's settings, over the defaults that suit a teacher.
    pub(crate) fn of(settings: &Settings, teacher: &Network) -> Result<Self> {
        let own = teacher.spec.architecture.replay_rates().filter(|_| teacher.spec.student);
        settings.adjust(own.map_or_else(Self::default, |ReplayRates { teacher, student, fast }| Self {
            slow_rate: Some(teacher),
            student_rate: student,
            fast_rate: fast,
            ..Self::default()
        }))
    }

    pub(crate) fn check(self) -> Result<()> {
        within("slow_rate", self.slow_rate.unwrap_or(0.0), 0.0..=1e30)?;
        within("student_rate", self.student_rate, 0.0..=1e30)?;
        within("buffer", self.buffer, 1..=100_000)?;
        within("discount", self.discount, 0.0..=1.0)?;
        within("fast_rate", self.fast_rate, 0.0..=1e30)
    }
}

/// The optimisers of the two streams, which share no state.
#[derive(Clone)]
pub(super) struct Optimisers {
    pub(super) slow: Adam,
    pub(super) fast: Adam,
}

impl Default for Optimisers {
    fn default() -> Self {
        let adam = Adam::default().with_decay(0.01).with_amsgrad();
        Self { slow: adam.clone(), fast: adam }
    }
}

/// What a learner has to work with in one round.
pub(super) struct Lesson<'a> {
    pub(super) network: &'a mut Network,
    pub(super) history: &'a History,
    /// The series with a new row that the network can take.
    pub(super) arrived: &'a [usize],
    /// Rounds so far, this one included.
    pub(super) round: u64,
    pub(super) rates: Rates,
    boldness: f32,
    optimisers: &'a mut Optimisers,
    pub(super) backprop: &'a mut Backprop,
    pub(super) rng: Rng,
    /// Whether the network's forecasts reflect its present state.
    is_settled: bool,
}

impl Lesson<'_> {
    pub(super) fn horizon(&self) -> usize {
        self.network.spec.shape.horizon
    }

    /// A window in each series for each of `ages`: the steps from its origin to the end of the series.
    pub(super) fn windows(&self, ages: impl IntoIterator<Item = usize>) -> Vec<Window> {
        let tracks = &self.history.tracks();
        let group = self.network.group();
        let mut windows = Vec::new();
        let newest = self.arrived.iter().map(|&track| tracks[track].end()).max().unwrap_or(0);
        for age in ages {
            if group > 1 {
                windows.extend((0..group).map(|track| Window { track, origin: newest - age as i64 }));
            } else {
                let all = self.arrived.iter().map(|&track| Window { track, origin: tracks[track].end() - age as i64 });
                windows.extend(all.filter(|window| window.origin > tracks[window.track].start()));
            }
        }
        windows
    }

    /// Leaves the gradient of the mean training loss of `windows`, and returns that loss.
    pub(super) fn gradient(&mut self, windows: &[Window]) -> f32 {
        self.choose_threads(windows.len());
        self.network.loss_gradient(self.backprop, self.rng.u64(..), Batch::new(self.history, windows))
    }

    pub(super) fn choose_threads(&mut self, windows: usize) {
        let is_light = windows * self.network.weights.values().len() < FEWEST_SHARED * 8192;
        self.backprop.limit_threads(if is_light { 1 } else { rayon::current_num_threads() });
    }

    /// Steps all the weights along the last gradient, with the slow optimiser.
    pub(super) fn slow_step(&mut self) {
        let [teacher, student] = self.network.halves();
        let usual = self.network.spec.architecture.schedule().rate;
        let rates =
            [(teacher, self.rates.slow_rate.unwrap_or(REPLAY_SHARE * usual)), (student, self.rates.student_rate)];
        let rates = rates.map(|(weights, rate)| (weights, self.boldness * rate));
        self.optimisers.slow.step_groups(self.network.weights.values_mut(), self.backprop.gradient(), &rates);
        self.after_teachers_step();
    }

    fn after_teachers_step(&mut self) {
        self.network.follow_step(self.backprop.gradient(), true);
        self.network.settle();
        self.is_settled = true;
    }

    /// Steps some of the weights along the last gradient, with the fast optimiser.
    pub(super) fn fast_step(&mut self, weights: Range<usize>) {
        let moves_teacher = weights.start == 0;
        let rates = [(weights, self.boldness * self.rates.fast_rate)];
        self.optimisers.fast.step_groups(self.network.weights.values_mut(), self.backprop.gradient(), &rates);
        if moves_teacher {
            self.after_teachers_step();
        }
    }
}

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
