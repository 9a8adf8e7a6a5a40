//! DSOF: Lau, Shao and Yeung, *Fast and Slow Streams for Online Time Series Forecasting Without Information Leakage*
//! (ICLR 2025).
//!
//! The forecast is F(X) = T(X) + S([X; T(X)]), from a teacher and a small student. When x_t arrives,
//!
//! ```text
//! slow:  both step on 32 of the 300 newest windows whose targets are complete
//! fast:  S steps on Σ_h γʰ (F(X_{t−1}) − Ỹ)²_h        Ỹ = [x_t; the first H − 1 rows of T(X_t)]
//! ```
//!
//! Without a student, the teacher takes the fast step too. The replay buffer is the history itself.

use foretide_nn::{Tape, Var};
use serde::{Deserialize, Serialize};

use super::Rates;
use super::lesson::Lesson;
use crate::history::{Batch, Shape, Window};

const BATCH: usize = 32;
/// The newest windows that [`Dsof::Sampled`] draws from.
const SAMPLED_BUFFER: usize = 1000;
/// Rounds between the steps of [`Dsof::Sampled`].
const SAMPLE_EVERY: u64 = 8;

#[derive(Clone, Copy)]
pub(super) enum Dsof {
    Published,
    /// The slow stream alone, at a cost that does not grow with the number of series: a step every few rounds, on
    /// single windows. They lean toward the newest, whose horizons count as far as they have arrived.
    Sampled,
}

/// What the fast stream learns from.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Fast {
    /// The temporal difference above.
    Difference,
    /// The forecasts whose horizons have begun but not ended, as far as their rows have come.
    Partial,
    /// Not `off`, which the command line reads as false.
    None,
}

impl Dsof {
    pub(super) fn buffer(self, rates: Rates) -> usize {
        match self {
            Self::Published => rates.buffer,
            Self::Sampled => SAMPLED_BUFFER,
        }
    }

    /// Returns the sum of its losses, if it took a step.
    pub(super) fn learn(self, lesson: &mut Lesson<'_>) -> Option<f32> {
        let windows = match self {
            Self::Published => self.replayed(lesson),
            Self::Sampled if lesson.round.is_multiple_of(SAMPLE_EVERY) => self.sampled(lesson),
            Self::Sampled => return None,
        };
        let slow = (!windows.is_empty()).then(|| slow_step(lesson, &windows));
        let fast = match (self, lesson.rates.fast) {
            (Self::Published, Fast::Difference) => difference_gradient(lesson),
            (Self::Published, Fast::Partial) => partial_gradient(lesson),
            _ => None,
        };
        if fast.is_some() {
            let [teacher, student] = lesson.network.halves();
            lesson.fast_step(if student.is_empty() { teacher } else { student });
        }
        slow.into_iter().chain(fast).reduce(|slow, fast| slow + fast)
    }

    /// A draw without replacement from the complete windows of the stream, once there are enough.
    fn replayed(self, lesson: &mut Lesson<'_>) -> Vec<Window> {
        let horizon = lesson.horizon();
        let held = (lesson.round as usize + 1).saturating_sub(horizon).min(lesson.rates.buffer);
        let batch = BATCH.min(lesson.rates.buffer);
        if held < batch {
            return Vec::new();
        }
        let mut ages: Vec<usize> = (horizon..horizon + held).collect();
        (0..batch).for_each(|drawn| ages.swap(drawn, lesson.rng.usize(drawn..held)));
        lesson.windows(ages[..batch].iter().copied())
    }

    fn sampled(self, lesson: &mut Lesson<'_>) -> Vec<Window> {
        let group = lesson.network.group();
        let reach = lesson.network.spec.shape.lookback;
        let mut windows = Vec::new();
        for _ in 0..BATCH.div_ceil(group) {
            let track = lesson.arrived[lesson.rng.usize(..lesson.arrived.len())];
            let end = lesson.history.tracks()[track].end();
            let rows = lesson.history.tracks()[track].len();
            let held = (rows - reach.min(rows.div_ceil(3))).min(SAMPLED_BUFFER);
            let age = 1 + (held as f32 * lesson.rng.f32().powi(2)) as usize;
            if group > 1 {
                windows.extend(lesson.windows([age]));
            } else if held > 0 {
                windows.push(Window { track, origin: end - age as i64 });
            }
        }
        windows
    }
}

fn slow_step(lesson: &mut Lesson<'_>, windows: &[Window]) -> f32 {
    let loss = if lesson.rates.combined { combined_gradient(lesson, windows) } else { lesson.gradient(windows) };
    lesson.slow_step();
    loss
}

/// Leaves the gradient of the mean squared error of F, by the teacher's weights too, and returns that error.
fn combined_gradient(lesson: &mut Lesson<'_>, windows: &[Window]) -> f32 {
    lesson.choose_threads(windows.len());
    let network = &*lesson.network;
    let Shape { lookback, horizon, .. } = network.spec.shape;
    let batches = [Batch::new(lesson.history, windows)];
    network.gradient(lesson.backprop, lesson.rng.u64(..), &batches, |tape, pass, batch, _| {
        let x = batch.inputs(tape, lookback);
        let taught = tape.columns(pass.taught, pass.taught.cols() - horizon..pass.taught.cols());
        let forecast = network.correct(tape, x, taught);
        let targets = batch.targets(tape, 0, horizon);
        tape.squared_error(forecast, targets, ((windows.len() * horizon) as f32).recip())
    })
}

fn partial_gradient(lesson: &mut Lesson<'_>) -> Option<f32> {
    let windows = lesson.windows(1..lesson.horizon().max(2));
    (!windows.is_empty()).then(|| combined_gradient(lesson, &windows))
}

fn difference_gradient(lesson: &mut Lesson<'_>) -> Option<f32> {
    let horizon = lesson.horizon();
    let mut windows = lesson.windows([1]);
    let count = windows.len();
    if count == 0 {
        return None;
    }
    windows.extend_from_within(..);
    windows[count..].iter_mut().for_each(|window| window.origin += 1);
    let network = &*lesson.network;
    let history = lesson.history;
    let mut taught = vec![0.0; 2 * count * horizon];
    network.teach(Batch::new(history, &windows), &mut taught);
    let (before, labels) = taught.split_at_mut(count * horizon);
    for (label, window) in labels.chunks_exact_mut(horizon).zip(&windows) {
        label.copy_within(..horizon - 1, 1);
        history.tracks()[window.track].read_targets(window.origin, i64::MAX, &mut label[..1]);
    }

    let batch = Batch::new(history, &windows[..count]);
    let weight = 1.0 / (count * horizon) as f32;
    let discount = lesson.rates.discount;
    let loss = if !network.spec.student {
        network.gradient(lesson.backprop, lesson.rng.u64(..), &[batch], |tape, pass, _, (_, rows)| {
            discounted_error(tape, pass.forecast, |row| &labels[rows[row] * horizon..], [weight, discount])
        })
    } else {
        lesson.backprop.run(
            network.weights.values(),
            0,
            |_| Vec::new(),
            1,
            |tape, _, _| {
                let x = batch.inputs(tape, network.spec.shape.lookback);
                let taught = tape.input(count, horizon, before);
                let forecast = network.correct(tape, x, taught);
                discounted_error(tape, forecast, |row| &labels[row * horizon..], [weight, discount])
            },
        )
    };
    Some(loss)
}

/// `weight · Σ γʰ (forecast − label)²`, where a missing label counts for nothing.
fn discounted_error<'a>(
    tape: &mut Tape<'_>,
    forecast: Var,
    label: impl Fn(usize) -> &'a [f32],
    [weight, discount]: [f32; 2],
) -> f32 {
    tape.loss(forecast, |tape, slopes| {
        let mut total = 0.0;
        let horizon = forecast.cols();
        for (row, (slopes, forecast)) in
            slopes.chunks_exact_mut(horizon).zip(tape.value(forecast).chunks_exact(horizon)).enumerate()
        {
            let mut factor = weight;
            for ((slope, forecast), label) in slopes.iter_mut().zip(forecast).zip(label(row)) {
                let error = if label.is_nan() { 0.0 } else { forecast - label };
                (*slope, total) = (2.0 * factor * error, total + factor * error * error);
                // Stopping at zero keeps the factor out of the slow subnormal range.
                factor = if factor > 1e-20 { discount * factor } else { 0.0 };
            }
        }
        total
    })
}
