//! A regression of one series' forecast errors on the latest moves of every series, and on the place in the season.
//!
//! The members forecast each series from its own past. In a small panel one series often leads another, as sunshine
//! leads temperature, and this learns that from the stream. With z the features and e a horizon of errors, it is
//! recursive least squares:
//!
//! ```text
//! k = Pz / (1/w + zᵀPz)        W ← W + k (e − Wᵀz)ᵀ        P ← P − k (Pz)ᵀ
//! ```
//!
//! Wᵀz is added to a forecast only as far as it has lately foretold errors that it had not yet seen.

use std::f32::consts::TAU;

use foretide_nn::kernels::{add_scaled, dot, total};

use crate::history::{History, Window};
use crate::models::Loss;

/// The work for each row grows with the cube of the number of series.
const MOST_SERIES: usize = 32;
/// A series' moves are its last value less its mean over this many steps before.
const SPANS: [usize; 5] = [1, 4, 16, 64, 256];
/// How many rows of each series it reads.
pub(crate) const REACH: usize = SPANS[SPANS.len() - 1] + 1;
const HARMONICS: usize = 4;
/// The prior variance of the weight on another series' move, and on any other feature.
const PRIOR: [f32; 2] = [2e-3, 1e-2];
/// How fast P returns to the prior for each unit of evidence, so that learning never stops.
const DRIFT: f32 = 1e-5;
/// The evidence over which its record fades, and the trials over which typical sizes do.
const RECORD: f32 = 500.0;
const TYPICAL: f32 = 2000.0;

/// How many of a panel's series, from the first, correct each other. Step numbers are comparable only if aligned.
pub(super) fn breadth(history: &History) -> usize {
    let is_comparable = history.layout().calendar.is_timed() || history.is_aligned();
    Some(history.tracks().len()).filter(|&series| is_comparable && series <= MOST_SERIES).unwrap_or(0)
}

fn feature_count(breadth: usize) -> usize {
    breadth * SPANS.len() + 2 * HARMONICS
}

/// A series with no value just before the origin has no moves, whether that row is blank or has yet to arrive.
fn features(history: &History, breadth: usize, origin: i64) -> Vec<f32> {
    let mut features = vec![0.0; feature_count(breadth)];
    let (moves, waves) = features.split_at_mut(breadth * SPANS.len());
    for (track, moves) in history.tracks().iter().zip(moves.as_chunks_mut::<{ SPANS.len() }>().0) {
        let ([earlier @ .., _], [_, .., last]) = track.before(origin, REACH) else { continue };
        for (out, span) in moves.iter_mut().zip(SPANS).filter(|_| track.end() >= origin && !last.is_nan()) {
            let span = span.min(earlier.len());
            *out = (last - total(&earlier[earlier.len() - span..]) / span as f32) / track.unit;
        }
    }
    let season = history.season();
    let angle = TAU * origin.rem_euclid(season as i64) as f32 / season as f32;
    for (wave, harmonic) in waves.as_chunks_mut().0.iter_mut().zip(1..season.div_ceil(2)) {
        *wave = (angle * harmonic as f32).sin_cos().into();
    }
    features
}

/// What a [`Correction`] said of one window.
#[derive(Clone)]
pub(crate) struct Expectation {
    pub(super) features: Vec<f32>,
    /// The errors that it expected, in the series' unit.
    pub(super) errors: Vec<f32>,
    pub(super) trust: f32,
}

impl Expectation {
    pub(crate) fn apply(&self, unit: f32, forecast: &mut [f32]) {
        add_scaled(&self.errors, self.trust * unit, forecast);
    }

    pub(crate) fn is_consistent(&self, breadth: usize, horizon: usize) -> bool {
        [self.features.len(), self.errors.len()] == [feature_count(breadth), horizon]
    }
}

/// One series' regression. It is empty until its first errors arrive.
#[derive(Clone, Default)]
pub(crate) struct Correction {
    /// W and P, with a row for each feature.
    pub(super) weights: Vec<f32>,
    pub(super) covariance: Vec<f32>,
    /// Each feature's mean square, and the errors' mean size.
    pub(super) squares: Vec<f32>,
    pub(super) typical: f32,
    pub(super) trials: f32,
    /// Fading sums of the expected errors' products with the real ones, and with themselves.
    pub(super) agreement: f32,
    pub(super) boldness: f32,
}

impl Correction {
    /// The share of the expected errors that would have served best, less while there are few.
    pub(super) fn trust(&self) -> f32 {
        (self.agreement / (self.boldness + self.typical * self.typical + 1e-6)).clamp(0.0, 1.0)
    }

    /// A copy that must earn its trust anew, since the forecasts that it corrects have changed.
    pub(super) fn on_probation(&self) -> Self {
        Self { agreement: 0.0, boldness: 0.0, ..self.clone() }
    }

    fn standardised(&self, features: &[f32]) -> Vec<f32> {
        features.iter().zip(&self.squares).map(|(x, square)| (x / (square.sqrt() + 1e-6)).clamp(-4.0, 4.0)).collect()
    }

    /// Wᵀz
    fn expected(&self, z: &[f32], horizon: usize) -> Vec<f32> {
        if horizon == 1 {
            return vec![dot(&self.weights, z)];
        }
        let mut errors = vec![0.0; horizon];
        self.weights.chunks_exact(horizon).zip(z).for_each(|(row, &z)| add_scaled(row, z, &mut errors));
        errors
    }

    pub(super) fn expectation(&self, history: &History, breadth: usize, window: Window, horizon: usize) -> Expectation {
        let features = features(history, breadth, window.origin);
        Expectation { errors: self.expected(&self.standardised(&features), horizon), features, trust: self.trust() }
    }

    /// Learns from the `errors` of the uncorrected forecast of series number `own`, in its unit and NaN where unknown.
    pub(crate) fn learn(&mut self, own: usize, expectation: &Expectation, errors: &[f32], evidence: f32, loss: Loss) {
        let count = expectation.features.len();
        let horizon = errors.len();
        let known = || errors.iter().zip(&expectation.errors).filter(|(error, _)| !error.is_nan());
        let mean = |term: fn((&f32, &f32)) -> f32| known().map(term).sum::<f32>() / known().count() as f32;
        let size = mean(|(error, _)| error.abs()) + 1e-3;
        if !size.is_finite() {
            return;
        }
        let is_other = |feature: usize| feature < count - 2 * HARMONICS && feature / SPANS.len() != own;
        let prior = |feature: usize| PRIOR[usize::from(!is_other(feature))];
        if self.weights.is_empty() {
            (self.weights, self.squares) = (vec![0.0; count * horizon], vec![0.0; count]);
            self.covariance = vec![0.0; count * count];
            (0..count).for_each(|feature| self.covariance[feature * (count + 1)] = prior(feature));
        }
        self.trials = (self.trials + 1.0).min(TYPICAL);
        self.typical += (size - self.typical) / self.trials;
        self.squares
            .iter_mut()
            .zip(&expectation.features)
            .for_each(|(square, x)| *square += (x * x - *square) / self.trials);

        // Huber's weights: past a bound, errors count by their size and not by its square.
        let bound = self.typical * if loss == Loss::Squared { 5.0 } else { 1.0 };
        let weight = evidence * (bound / size).min(1.0);
        let kept = (-evidence / RECORD).exp();
        self.agreement = kept * self.agreement + weight * mean(|(error, expected)| error * expected);
        self.boldness = kept * self.boldness + weight * mean(|(_, expected)| expected * expected);

        let z = self.standardised(&expectation.features);
        let mut surprise = self.expected(&z, horizon);
        surprise.iter_mut().zip(errors).for_each(|(s, error)| *s = if error.is_nan() { 0.0 } else { error - *s });
        let mut gain: Vec<f32> = self.covariance.chunks_exact(count).map(|row| dot(row, &z)).collect();
        // Sharing the divisor between both factors keeps P exactly symmetric.
        let root = (weight.recip() + dot(&gain, &z).max(0.0)).sqrt().recip();
        gain.iter_mut().for_each(|gain| *gain *= root);
        let rows = self.covariance.chunks_exact_mut(count).zip(self.weights.chunks_exact_mut(horizon));
        for (feature, (covariance, weights)) in rows.enumerate() {
            weights.iter_mut().zip(&surprise).for_each(|(weight, surprise)| *weight += gain[feature] * root * surprise);
            add_scaled(&gain, -gain[feature], covariance);
            covariance[feature] += DRIFT * evidence * (prior(feature) - covariance[feature]);
        }
    }

    pub(super) fn is_consistent(&self, breadth: usize, horizon: usize) -> bool {
        let sizes = [self.weights.len(), self.covariance.len(), self.squares.len()];
        let count = feature_count(breadth);
        sizes == [0; 3] || sizes == [count * horizon, count * count, count]
    }
}

#[cfg(test)]
mod tests {
    use foretide_nn::{Rng, normal};

    use super::*;

    /// What it adds to a forecast at the end of a stream whose errors are `slope` times one feature, plus noise.
    fn learned_slope(slope: f32) -> f32 {
        let mut correction = Correction::default();
        let mut rng = Rng::with_seed(1);
        let expectation = |correction: &Correction, features: Vec<f32>| {
            let errors = correction.expected(&correction.standardised(&features), 2);
            Expectation { errors, features, trust: correction.trust() }
        };
        for _ in 0..10_000 {
            let expectation = expectation(&correction, (0..feature_count(2)).map(|_| 3.0 * normal(&mut rng)).collect());
            let errors = [slope * expectation.features[7] + normal(&mut rng), f32::NAN];
            correction.learn(0, &expectation, &errors, 1.0, Loss::Squared);
        }
        let mut forecast = [0.0; 2];
        expectation(&correction, (0..feature_count(2)).map(|at| f32::from(at == 7)).collect())
            .apply(1.0, &mut forecast);
        assert_eq!(forecast[1], 0.0, "a step that was never observed");
        forecast[0]
    }

    #[test]
    fn it_finds_a_true_slope_and_adds_nothing_to_noise() {
        assert!((learned_slope(0.5) - 0.5).abs() < 0.03, "{}", learned_slope(0.5));
        assert!(learned_slope(0.0).abs() < 0.003, "{}", learned_slope(0.0));
    }
}
