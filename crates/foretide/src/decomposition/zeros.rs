//! An item's life, as its zeros show it: a launch, and the runs that are stock-outs, closures or its end.

use std::ops::Range;

use super::order::{present, quantile};

/// A run of zeros is no chance once its probability is below e to the minus this.
const IMPROBABLE: f64 = 12.0;
/// Where zeros come in spells, as dry days do, a run must also be this many times as surprising as most others.
const BEYOND_OTHERS: f64 = 3.0;
const MOST_OTHERS: f64 = 0.8;
const FEWEST_OTHERS: usize = 5;
/// A launch needs this many sales, and more zeros before it than this many times any later run.
const FEWEST_SALES: usize = 2;
const BEYOND_LATER_RUNS: usize = 2;
/// A series is sparse if more than this share of its values are zero, at places in the season that are not nearly
/// always so.
const SPARSE: f64 = 0.2;
const NEARLY_ALWAYS: f64 = 0.85;
/// The share of zeros at one place in the season is backed by this many rows of the overall share.
const BACKING: f64 = 2.0;

/// Each run goes on over missing values.
fn runs(values: &[f64]) -> Vec<Range<usize>> {
    let mut runs: Vec<Range<usize>> = Vec::new();
    let mut is_running = false;
    for (index, &value) in values.iter().enumerate().filter(|(_, value)| !value.is_nan()) {
        match runs.last_mut() {
            Some(run) if is_running && value == 0.0 => run.end = index + 1,
            _ if value == 0.0 => runs.push(index..index + 1),
            _ => {}
        }
        is_running = value == 0.0;
    }
    runs
}

/// How many values there are at each place in a season, and how many of them are zero.
struct Counts(Vec<[f64; 2]>);

impl Counts {
    fn of(values: &[f64], rows: Range<usize>, season: usize) -> Self {
        let mut counts = vec![[0.0; 2]; season];
        for row in rows.filter(|&row| !values[row].is_nan()) {
            counts[row % season][0] += 1.0;
            counts[row % season][1] += f64::from(values[row] == 0.0);
        }
        Self(counts)
    }

    fn total(&self) -> [f64; 2] {
        [0, 1].map(|kind| self.0.iter().map(|counts| counts[kind]).sum())
    }

    /// Minus the logarithm of a run's probability, going by the rest of the series.
    fn surprise(&self, run: &Self) -> f64 {
        let [values, zeros] = self.total();
        let [length, _] = run.total();
        let overall = (zeros - length + 0.5) / (values - length + 1.0);
        let of_place = |([values, zeros], [length, _]): (&[f64; 2], &[f64; 2])| {
            -length * ((zeros - length + BACKING * overall) / (values - length + BACKING)).ln()
        };
        self.0.iter().zip(&run.0).map(of_place).sum()
    }
}

/// The first sale, if the zeros before it were no demand at all.
pub(super) fn launch(values: &[f64]) -> Option<usize> {
    let first = values.iter().position(|&value| !value.is_nan() && value != 0.0)?;
    let before = present(values[..first].iter().copied()).len();
    let after = &values[first..];
    if before == 0 || after.iter().any(|&value| value < 0.0) {
        return None;
    }
    let [count, zeros] = Counts::of(after, 0..after.len(), 1).total();
    let surprise = -(before as f64) * ((zeros + 0.5) / (count + 1.0)).ln();
    let mut later = runs(after);
    // A run that reaches the last row may be its end.
    later.pop_if(|run| run.end == after.len());
    let is_longest = later.iter().all(|run| before > BEYOND_LATER_RUNS * run.len());
    (count - zeros >= FEWEST_SALES as f64 && surprise > IMPROBABLE && is_longest).then_some(first)
}

/// The runs of zeros that are no chance.
pub(super) fn idle_runs(values: &[f64], season: usize) -> Vec<Range<usize>> {
    let mut runs = runs(values);
    let counts = Counts::of(values, 0..if runs.is_empty() { 0 } else { values.len() }, season);
    let surprise = |run: &Range<usize>| counts.surprise(&Counts::of(values, run.clone(), season));
    let mut surprises = Vec::from_iter(runs.iter().map(surprise));
    let usual = if runs.len() > FEWEST_OTHERS { quantile(&mut surprises, MOST_OTHERS) } else { 0.0 };
    runs.retain(|run| run.len() > 1 && surprise(run) > IMPROBABLE.max(BEYOND_OTHERS * usual));
    runs
}

pub(super) fn is_sparse(values: &[f64], season: usize) -> bool {
    let mut counts = Counts::of(values, 0..values.len(), season);
    counts.0.retain(|[values, zeros]| *zeros < NEARLY_ALWAYS * values);
    let [values, zeros] = counts.total();
    zeros >= SPARSE * values
}
