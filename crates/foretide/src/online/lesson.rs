//! One round of learning: the windows that a learner may draw, and the steps that it may take.

use std::ops::Range;

use foretide_nn::{Adam, Backprop, Rng};

use super::Rates;
use crate::history::{Batch, History, Window};
use crate::network::Network;

/// Replay meets each window 32 times, so at a teacher's usual rate it would learn them by heart.
const REPLAY_SHARE: f32 = 1.0 / 15.0;
/// Below this many windows, a step is over before another thread would wake.
const FEWEST_SHARED: usize = 1024;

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
    pub(super) boldness: f32,
    pub(super) optimisers: &'a mut Optimisers,
    pub(super) backprop: &'a mut Backprop,
    pub(super) rng: Rng,
    /// Whether the network's forecasts reflect its present state.
    pub(super) is_settled: bool,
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
        self.network.follow_step(self.backprop.gradient());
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
