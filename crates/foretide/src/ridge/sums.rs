//! Sums of products over windows, which add across series, machines and time.
//!
//! Write z for a window's lookback followed by its horizon. Consecutive windows overlap, so over a run of them
//!
//! ```text
//! G[i, j] = Σ zᵢ zⱼ = G[i−1, j−1] − (the first window's zᵢ₋₁ zⱼ₋₁) + (the last window's zᵢ zⱼ)
//! ```
//!
//! Only G's first row and those differences are kept. A run then costs its length times the window's, not its square.

use std::ops::Range;

use foretide_nn::{Dense, kernels};

use crate::history::Track;

/// Runs whose differences are added in one matrix product.
const RUNS_AT_ONCE: usize = 128;

/// Consecutive windows of one series that count alike.
pub(super) struct Run<'a> {
    /// From the first window's first value to the last window's last.
    values: &'a [f32],
    weight: f64,
}

/// How much each window counts.
#[derive(Clone, Copy)]
pub(crate) enum Weighting {
    Equal,
    /// Less where the series is wilder, which keeps a few stretches from deciding the fit.
    Calm,
}

#[derive(Clone)]
pub(super) struct Sums {
    /// G's first row, and below it the differences along each diagonal. Only a lookback's worth of rows is needed.
    pub(super) differences: Dense,
    /// Σ z.
    pub(super) totals: Vec<f64>,
    /// The windows' total weight.
    pub(super) weight: f64,
}

impl Sums {
    pub(super) fn new(lookback: usize, horizon: usize) -> Self {
        Self {
            differences: Dense::zeros(lookback, lookback + horizon),
            totals: vec![0.0; lookback + horizon],
            weight: 0.0,
        }
    }

    pub(super) fn lookback(&self) -> usize {
        self.differences.rows()
    }

    pub(super) fn horizon(&self) -> usize {
        self.totals.len() - self.lookback()
    }

    pub(super) fn is_consistent(&self, lookback: usize, horizon: usize) -> bool {
        let shape = (self.differences.rows(), self.differences.cols(), self.totals.len());
        shape == (lookback, lookback + horizon, lookback + horizon)
    }

    /// The runs of a series' windows that start at `origins` and have all of their lookback and every target.
    pub(super) fn runs<'a>(&self, track: &'a Track, origins: Range<i64>, weighting: Weighting) -> Vec<Run<'a>> {
        let lookback = self.lookback();
        let horizon = self.horizon();
        let first = origins.start.max(track.start() + lookback as i64);
        let end = (origins.end + horizon as i64 - 1).min(track.end());
        let (values, targets) = track.before(end, (end - first + lookback as i64).max(0) as usize);
        let (mut runs, mut at) = (Vec::new(), 0);
        for observed in targets.get(lookback..).unwrap_or_default().split(|target| target.is_nan()) {
            let count = (observed.len() + 1).saturating_sub(horizon);
            let longest = if matches!(weighting, Weighting::Equal) { count.max(1) } else { lookback.max(256) };
            for offset in (0..count).step_by(longest) {
                let values = &values[at + offset..][..longest.min(count - offset) + lookback + horizon - 1];
                let weight = match weighting {
                    Weighting::Equal => 1.0,
                    Weighting::Calm => {
                        let recent = &values[lookback.saturating_sub(96)..];
                        let spread = kernels::distance(recent, recent.iter().sum::<f32>() / recent.len() as f32);
                        f64::from(spread / recent.len() as f32).hypot(0.25).recip()
                    }
                };
                runs.push(Run { values, weight });
            }
            at += observed.len() + 1;
        }
        runs
    }

    pub(super) fn add_runs(&mut self, runs: &[Run<'_>]) {
        let lookback = self.lookback();
        let length = self.totals.len();
        for runs in runs.chunks(RUNS_AT_ONCE) {
            // Row 2r is the first window of run r, moved on by one place, and row 2r + 1 is its last.
            let mut edges = Dense::zeros(2 * runs.len(), length);
            for (index, run) in runs.iter().enumerate() {
                let values: Vec<f64> = run.values.iter().copied().map(f64::from).collect();
                let count = values.len() + 1 - length;
                let weighted: Vec<f64> = values[..count].iter().map(|value| run.weight * value).collect();
                kernels::lagged_dots(&weighted, &values, self.differences.row_mut(0));
                edges.row_mut(2 * index)[1..].copy_from_slice(&values[..length - 1]);
                edges.row_mut(2 * index + 1)[1..].copy_from_slice(&values[count..]);
                let mut total: f64 = weighted.iter().sum();
                for (place, sum) in self.totals.iter_mut().enumerate() {
                    total += run.weight * (edges[(2 * index + 1, place)] - edges[(2 * index, place)]);
                    *sum += total;
                }
                self.weight += run.weight * count as f64;
            }
            let sign = |edge: usize| if edge.is_multiple_of(2) { -1.0 } else { 1.0 };
            let signed =
                Dense::from_fn(lookback, edges.rows(), |i, edge| sign(edge) * runs[edge / 2].weight * edges[(edge, i)]);
            self.differences.add_product(&signed, &edges);
        }
    }

    /// `self += factor · other`
    pub(super) fn merge(&mut self, other: &Self, factor: f64) {
        self.differences.add_scaled(&other.differences, factor);
        self.totals.iter_mut().zip(&other.totals).for_each(|(sum, other)| *sum += factor * other);
        self.weight += factor * other.weight;
    }

    pub(super) fn scale(&mut self, factor: f64) {
        let sums = self.differences.values_mut().iter_mut().chain(&mut self.totals).chain([&mut self.weight]);
        sums.for_each(|sum| *sum *= factor);
    }

    /// G's rows for the lookback.
    pub(super) fn products(&self) -> Dense {
        let mut products = self.differences.clone();
        let length = products.cols();
        for row in 1..products.rows() {
            let (above, below) = products.values_mut()[(row - 1) * length..].split_at_mut(length);
            below[row..length].iter_mut().zip(&above[row - 1..]).for_each(|(sum, above)| *sum += above);
        }
        for row in 1..products.rows() {
            (0..row).for_each(|col| products[(row, col)] = products[(col, row)]);
        }
        products
    }
}

#[cfg(test)]
mod tests {
    use foretide_nn::Rng;

    use super::*;

    #[test]
    fn sums_equal_those_taken_window_by_window_however_the_runs_are_cut() {
        let mut rng = Rng::with_seed(4);
        let values: Vec<f32> = (0..90).map(|_| rng.f32() - 0.3).collect();
        let (lookback, horizon) = (37, 5);
        let mut sums = Sums::new(lookback, horizon);
        let mut rest = Sums::new(lookback, horizon);
        sums.add_runs(&[Run { values: &values[..42], weight: 2.0 }, Run { values: &values[1..60], weight: 2.0 }]);
        rest.add_runs(&[Run { values: &values[19..], weight: 4.0 }]);
        sums.merge(&rest, 0.5);
        let plain = |term: &dyn Fn(&[f32]) -> f64| 2.0 * values.windows(lookback + horizon).map(term).sum::<f64>();
        let products = sums.products();
        assert_eq!(sums.weight, plain(&|_| 1.0));
        for j in 0..lookback + horizon {
            assert!((sums.totals[j] - plain(&|z| z[j].into())).abs() < 1e-10);
            for i in 0..lookback {
                assert!((products[(i, j)] - plain(&|z| f64::from(z[i]) * f64::from(z[j]))).abs() < 1e-10);
            }
        }
    }
}
