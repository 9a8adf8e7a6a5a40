//! Whether the gap between two models' errors is more than noise.
//!
//! If neither model is better, the gap in each independent part of a backtest is as likely to have the other sign. So the
//! signs are flipped at random, to see how often the total gap is then as large.

use std::collections::BTreeMap;

use foretide_nn::Rng;

use super::Truth;
use crate::Forecast;

/// Fewer parts than this could hardly show a gap.
const FEWEST_PARTS: usize = 6;
/// Neighbouring parts are merged down to this many, which also tames what they have in common.
const MOST_PARTS: usize = 64;
const FLIPS: usize = 10_000;

/// The two-sided p-value of the gap in scaled absolute errors on some rows, or NaN if they are too few.
///
/// The parts are stretches of cutoffs whose windows do not overlap, since series share their shocks. Where there are too
/// few of those, they are the series.
pub(super) fn p_value(truth: Truth<'_>, [ours, theirs]: [&Forecast; 2], rows: &[usize]) -> f64 {
    let horizon = ours.horizon;
    let mut by_time = BTreeMap::new();
    let mut by_series = Vec::new();
    for of_series in
        rows.chunk_by(|a, b| a / horizon == b / horizon || ours.origins[a / horizon].0 == ours.origins[b / horizon].0)
    {
        let mut total = 0.0;
        for of_window in of_series.chunk_by(|a, b| a / horizon == b / horizon) {
            let error = |forecast: &Forecast, row: usize| (truth.actual[row] - forecast.values[row]).abs();
            let gaps =
                of_window.iter().map(|&row| (error(ours, row) - error(theirs, row)) / truth.scales[row / horizon]);
            let gap: f64 = gaps.filter(|gap| gap.is_finite()).sum();
            *by_time.entry(ours.origins[of_window[0] / horizon].1.div_euclid(horizon as i64)).or_insert(0.0) += gap;
            total += gap;
        }
        by_series.push(total);
    }
    let parts =
        [Vec::from_iter(by_time.into_values()), by_series].into_iter().find(|parts| parts.len() >= FEWEST_PARTS);
    parts.map_or(f64::NAN, |parts| flipped(&parts))
}

fn flipped(parts: &[f64]) -> f64 {
    let parts = Vec::from_iter(parts.chunks(parts.len().div_ceil(MOST_PARTS)).map(|parts| parts.iter().sum::<f64>()));
    let gap = |signs: u64| {
        parts.iter().enumerate().map(|(at, part)| if signs >> at & 1 == 0 { *part } else { -part }).sum::<f64>().abs()
    };
    let observed = gap(0);
    let mut rng = Rng::with_seed(0);
    let as_large = (0..FLIPS).filter(|_| gap(rng.u64(..)) >= observed).count();
    (as_large + 1) as f64 / (FLIPS + 1) as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_gaps_have_the_chance_of_the_sign_test() {
        // Of 256 ways to sign eight gaps, 18 have seven or more alike.
        let found = flipped(&[1.0, 1.0, 1.0, -1.0, 1.0, 1.0, 1.0, 1.0]);
        assert!((found - 18.0 / 256.0).abs() < 0.01, "{found}");
    }
}
