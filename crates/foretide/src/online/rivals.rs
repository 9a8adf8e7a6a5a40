//! The learners that DSOF is compared with. Each takes one step a round, on a loss that begins with ℓ, the error on the
//! newest window whose target is complete.

use std::collections::VecDeque;
use std::sync::Mutex;

use foretide_nn::kernels;

use super::lesson::Lesson;
use crate::history::{Batch, History, Track, Window};
use crate::network::Network;

/// A remembered round keeps at most this many series, unless the network mixes them.
const MOST_SERIES_REMEMBERED: usize = 32;

/// The newest complete windows, once the stream has any.
fn newest(lesson: &Lesson<'_>) -> Option<Vec<Window>> {
    Some(lesson.windows([lesson.horizon()]))
        .filter(|windows| !windows.is_empty() && lesson.round >= lesson.horizon() as u64)
}

fn step(lesson: &mut Lesson<'_>) {
    lesson.fast_step(0..lesson.network.weights.values().len());
}

/// Delayed gradient: the loss is ℓ.
pub(super) fn dgrad(lesson: &mut Lesson<'_>) -> Option<f32> {
    let loss = lesson.gradient(&newest(lesson)?);
    step(lesson);
    Some(loss)
}

/// The windows of one round, with copies of the rows that they read, since the history will drop those.
#[derive(Clone)]
pub(super) struct Memory {
    pub(super) tracks: Vec<Track>,
    pub(super) windows: Vec<Window>,
    /// What the network forecast for them at the time.
    pub(super) outputs: Vec<f32>,
}

impl Memory {
    fn of(lesson: &mut Lesson<'_>, newest: &[Window]) -> Self {
        let network = &*lesson.network;
        let history = lesson.history;
        let kept = if network.group() > 1 {
            newest.to_vec()
        } else {
            lesson.rng.choose_multiple(newest.iter().copied(), MOST_SERIES_REMEMBERED)
        };
        let mut outputs = vec![0.0; kept.len() * lesson.horizon()];
        network.teach(Batch::new(history, &kept), &mut outputs);
        let copy = |window: &Window| {
            let mut track = history.tracks()[window.track].clone();
            track.trim(network.reach() + lesson.horizon(), &history.cleaning, &history.layout().covariates);
            track
        };
        let windows = kept.iter().enumerate().map(|(track, window)| Window { track, ..*window }).collect();
        Self { tracks: kept.iter().map(copy).collect(), windows, outputs }
    }

    fn batch<'a>(&'a self, history: &'a History) -> Batch<'a> {
        Batch { tracks: &self.tracks, ..Batch::new(history, &self.windows) }
    }

    fn restore(&mut self, network: &Network, history: &History) -> bool {
        let count = self.windows.len();
        self.tracks.iter_mut().all(|track| track.restore(&history.cleaning, history.layout()))
            && self
                .windows
                .iter()
                .all(|window| window.track < self.tracks.len() && window.origin.unsigned_abs() < 1 << 62)
            && count > 0
            && count.is_multiple_of(network.group())
            && self.outputs.len() == count * network.spec.shape.horizon
    }
}

/// Buzzega et al., *Dark Experience for General Continual Learning* (NeurIPS 2020).
///
/// The loss is ℓ + 0.2 · (the error on a draw from a reservoir of old windows) + 0.2 · (the squared distance from the
/// forecasts that were once made for them).
#[derive(Clone, Default)]
pub(super) struct Derpp {
    pub(super) reservoir: Vec<Memory>,
    pub(super) offered: usize,
}

impl Derpp {
    const CAPACITY: usize = 500;
    const DRAWN: usize = 32;
    const WEIGHT: f32 = 0.2;

    pub(super) fn restore(&mut self, network: &Network, history: &History) -> bool {
        self.offered < 1 << 62 && self.reservoir.iter_mut().all(|memory| memory.restore(network, history))
    }

    pub(super) fn learn(&mut self, lesson: &mut Lesson<'_>) -> Option<f32> {
        let newest = newest(lesson)?;
        let slot = if self.reservoir.len() < Self::CAPACITY {
            self.reservoir.len()
        } else {
            lesson.rng.usize(..=self.offered)
        };
        let memory = (slot < Self::CAPACITY).then(|| Memory::of(lesson, &newest));
        let network = &*lesson.network;
        let history = lesson.history;
        let horizon = lesson.horizon();
        let drawn = lesson.rng.choose_multiple(&self.reservoir, Self::DRAWN);
        let weight = Self::WEIGHT / drawn.iter().map(|memory| memory.windows.len()).sum::<usize>() as f32;
        let batches =
            Vec::from_iter(drawn.iter().map(|memory| memory.batch(history)).chain([Batch::new(history, &newest)]));
        lesson.backprop.limit_threads(rayon::current_num_threads());
        let loss = network.gradient(lesson.backprop, lesson.rng.u64(..), &batches, |tape, pass, batch, (n, rows)| {
            let Some(memory) = drawn.get(n) else { return network.loss(tape, pass, batch, 1.0 / newest.len() as f32) };
            let old = tape.fill(rows.len(), horizon, |_, out| {
                let rows = out.chunks_exact_mut(horizon).zip(rows);
                rows.for_each(|(out, row)| out.copy_from_slice(&memory.outputs[row * horizon..][..horizon]));
            });
            network.loss(tape, pass, batch, weight) + tape.squared_error(pass.forecast, old, weight / horizon as f32)
        });
        step(lesson);
        self.offered += 1;
        match (memory, self.reservoir.get_mut(slot)) {
            (Some(memory), Some(replaced)) => *replaced = memory,
            (memory, _) => self.reservoir.extend(memory),
        }
        Some(loss)
    }
}

/// Aljundi et al., *Task-Free Continual Learning* (CVPR 2019).
///
/// The loss is ℓ + the summed error on 20 recent and 5 hard windows + ¼ Σ Ω (θ − θ*)². When ℓ rises past its former
/// level, θ* becomes the present weights, and Ω takes in how much each weight moves the forecasts of the hard windows.
#[derive(Clone, Default)]
pub(super) struct Tfcl {
    pub(super) recent: VecDeque<Memory>,
    pub(super) hard: Vec<Memory>,
    pub(super) losses: VecDeque<f32>,
    /// The mean plus the deviation of the losses at the last consolidation.
    pub(super) level: f32,
    pub(super) consolidations: u32,
    /// Ω and θ*.
    pub(super) importance: Vec<f32>,
    pub(super) anchor: Vec<f32>,
}

impl Tfcl {
    const RECENT: usize = 20;
    const HARD: usize = 5;
    const LOSSES: usize = 5;
    const PENALTY: f32 = 0.25;

    pub(super) fn restore(&mut self, network: &Network, history: &History) -> bool {
        self.recent.iter_mut().chain(&mut self.hard).all(|memory| memory.restore(network, history))
            && self.importance.len() == self.anchor.len()
    }

    pub(super) fn learn(&mut self, lesson: &mut Lesson<'_>) -> Option<f32> {
        let newest = newest(lesson)?;
        let network = &*lesson.network;
        let history = lesson.history;
        let horizon = lesson.horizon();
        let recent = self.recent.iter().filter(|_| self.recent.len() == Self::RECENT);
        let old: Vec<&Memory> = recent.chain(&self.hard).collect();
        let batches =
            Vec::from_iter(old.iter().map(|memory| memory.batch(history)).chain([Batch::new(history, &newest)]));
        // Each pass is filed under its first row, so that the sums do not depend on which thread ends first.
        let parts = Mutex::new(Vec::new());
        lesson.backprop.limit_threads(rayon::current_num_threads());
        let total = network.gradient(lesson.backprop, lesson.rng.u64(..), &batches, |tape, pass, batch, (n, rows)| {
            let loss =
                network.loss(tape, pass, batch, if n < old.len() { horizon as f32 } else { 1.0 / newest.len() as f32 });
            parts.lock().iter_mut().for_each(|parts| parts.push((n, rows[0], loss)));
            loss
        });
        let mut parts = parts.into_inner().unwrap_or_default();
        let mut losses = vec![0.0; batches.len()];
        parts.sort_by_key(|&(n, row, _)| (n, row));
        parts.into_iter().for_each(|(n, _, loss)| losses[n] += loss);
        let pulls = self.importance.iter().zip(&self.anchor).zip(network.weights.values());
        for (slope, ((importance, anchor), weight)) in lesson.backprop.gradient_mut().iter_mut().zip(pulls) {
            *slope += 2.0 * Self::PENALTY * importance * (weight - anchor);
        }
        step(lesson);

        let mut ranked: Vec<(&Memory, f32)> = old.into_iter().zip(losses.iter().copied()).collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        ranked.dedup_by_key(|(memory, _)| memory.windows[0].origin);
        self.hard = ranked.into_iter().take(Self::HARD).map(|(memory, _)| memory.clone()).collect();
        self.recent.push_back(Memory::of(lesson, &newest));
        self.recent.drain(..self.recent.len().saturating_sub(Self::RECENT));
        self.losses.extend(losses.last());
        self.losses.drain(..self.losses.len().saturating_sub(Self::LOSSES));
        if total.is_finite() {
            self.consolidate_if_due(lesson);
        }
        Some(total)
    }

    fn consolidate_if_due(&mut self, lesson: &mut Lesson<'_>) {
        let count = self.losses.len() as f32;
        let mean = self.losses.iter().sum::<f32>() / count;
        if self.hard.is_empty() || !mean.is_finite() || mean <= self.level {
            return;
        }
        self.level = mean + (self.losses.iter().map(|loss| (loss - mean).powi(2)).sum::<f32>() / count).sqrt();
        let batches: Vec<_> = self.hard.iter().map(|memory| memory.batch(lesson.history)).collect();
        let square = lesson.network.gradient(lesson.backprop, 0, &batches, |tape, pass, _, _| {
            let zeros = tape.fill(pass.forecast.rows(), pass.forecast.cols(), |_, out| out.fill(0.0));
            tape.squared_error(pass.forecast, zeros, 1.0)
        });
        if square.is_normal() {
            // The gradient of the norm is that of its square, over twice the norm.
            let sizes: Vec<f32> =
                lesson.backprop.gradient().iter().map(|slope| slope.abs() / (2.0 * square.sqrt())).collect();
            self.consolidations = self.consolidations.saturating_add(1);
            self.importance.resize(sizes.len(), 0.0);
            kernels::blend(&sizes, 1.0 / self.consolidations as f32, &mut self.importance);
            self.anchor = lesson.network.weights.values().to_vec();
        }
    }
}
