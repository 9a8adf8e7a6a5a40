//! The law of standardised errors: their quantiles, and how those of one window move together.
//!
//! Paths come from a Gaussian copula whose correlation at a lag of k steps is `c + (1 − c) φᵏ`. The share c is common to
//! the whole window, and the rest fades by φ a step.

use std::sync::OnceLock;

use foretide_nn::{Rng, normal};

use crate::ensemble::{Calibration, Correlations, ErrorQuantiles};

/// A mean is taken over this many equally likely errors.
const REPRESENTATIVES: usize = 64;
/// Normal scores are turned into errors by a table that reaches this far, in so many intervals.
const FARTHEST_SCORE: f32 = 4.0;
const SCORE_INTERVALS: usize = 256;
/// The paths from which the quantiles of totals are read. The coverage of a bound is then off by under one point.
pub(super) const PATHS_FOR_TOTALS: usize = 1000;
/// What they take for each step, while they are drawn.
pub(crate) const BYTES_FOR_TOTALS: usize = 2 * size_of::<f32>() * PATHS_FOR_TOTALS;
/// The values of c that are tried.
const COMMON_SHARES: usize = 32;

/// Only what a request needs is worked out, since one series' forecast takes microseconds.
pub(crate) struct ErrorLaw<'a> {
    calibration: &'a Calibration,
    quantiles: OnceLock<ErrorQuantiles>,
    representatives: OnceLock<Vec<f32>>,
    copula: OnceLock<Copula>,
    draws_for_totals: OnceLock<Vec<f32>>,
}

struct Copula {
    /// The error at each normal score.
    errors: Vec<f32>,
    common: f32,
    persistence: f32,
}

/// The c and φ that give these correlations, as nearly as any do.
fn dependence(Correlations { neighbours, all_pairs }: Correlations, horizon: usize) -> (f32, f32) {
    let candidate = |index: usize| {
        let common = neighbours * index as f32 / COMMON_SHARES as f32;
        (common, (neighbours - common) / (1.0 - common))
    };
    let miss = |&(common, persistence): &(f32, f32)| {
        let fading = (1..horizon).map(|lag| (horizon - lag) as f32 * persistence.powi(lag as i32)).sum::<f32>();
        let pairs = (horizon * (horizon - 1) / 2).max(1) as f32;
        (common + (1.0 - common) * fading / pairs - all_pairs).abs()
    };
    (0..=COMMON_SHARES).map(candidate).min_by(|a, b| miss(a).total_cmp(&miss(b))).unwrap_or_default()
}

impl<'a> ErrorLaw<'a> {
    pub(crate) fn new(calibration: &'a Calibration) -> Self {
        let (quantiles, representatives, copula, draws_for_totals) = Default::default();
        Self { calibration, quantiles, representatives, copula, draws_for_totals }
    }

    pub(super) fn quantile(&self, probability: f64) -> f32 {
        if probability == 0.5 {
            0.0
        } else {
            self.quantiles.get_or_init(|| self.calibration.quantiles()).at(probability)
        }
    }

    /// Equally likely errors.
    pub(super) fn representatives(&self) -> &[f32] {
        let middle = |index: usize| self.quantile((index as f64 + 0.5) / REPRESENTATIVES as f64);
        self.representatives.get_or_init(|| (0..REPRESENTATIVES).map(middle).collect())
    }

    fn copula(&self, horizon: usize) -> Copula {
        let error = |index: usize| {
            let score = f64::from(FARTHEST_SCORE) * (2.0 * index as f64 / SCORE_INTERVALS as f64 - 1.0);
            self.quantile(0.5 * libm::erfc(-score / std::f64::consts::SQRT_2))
        };
        let (common, persistence) = dependence(self.calibration.correlations(), horizon);
        Copula { errors: (0..=SCORE_INTERVALS).map(error).collect(), common, persistence }
    }

    /// For each step, its error in each of some paths. Only their quantiles are read, so all series can share them.
    pub(super) fn draws_for_totals(&self, horizon: usize) -> &[f32] {
        self.draws_for_totals.get_or_init(|| {
            let paths = self.draw(PATHS_FOR_TOTALS, horizon, &mut Rng::with_seed(0));
            (0..horizon).flat_map(|step| paths.iter().copied().skip(step).step_by(horizon)).collect()
        })
    }

    /// A horizon of errors for each of `count` paths. Every second one mirrors the one before, which halves the noise.
    pub(super) fn draw(&self, count: usize, horizon: usize, rng: &mut Rng) -> Vec<f32> {
        let Copula { errors, common, persistence } = self.copula.get_or_init(|| self.copula(horizon));
        let own = (1.0 - common).sqrt();
        let renewal = (1.0 - persistence * persistence).sqrt();
        let mut scores = vec![0.0; count * horizon];
        for pair in scores.chunks_mut(2 * horizon) {
            let (path, mirror) = pair.split_at_mut(horizon);
            let shared = common.sqrt() * normal(rng);
            let mut state = normal(rng);
            for score in path.iter_mut() {
                *score = shared + own * state;
                state = persistence * state + renewal * normal(rng);
            }
            mirror.iter_mut().zip(path).for_each(|(mirror, score)| *mirror = -*score);
        }
        for score in &mut scores {
            let place = (0.5 + 0.5 * *score / FARTHEST_SCORE).clamp(0.0, 1.0) * SCORE_INTERVALS as f32;
            let index = (place as usize).min(SCORE_INTERVALS - 1);
            *score = errors[index] + (place - index as f32) * (errors[index + 1] - errors[index]);
        }
        scores
    }
}
