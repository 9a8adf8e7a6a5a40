//! The rows that a known covariate marks, as a promotion or a closure does. The members explain those.

use foretide_data::{Covariate, Role, Series};

use super::order::{median, trimmed_mean};

/// A value marks its row if it is this many times the median distance from the usual one at its place in the season.
/// That marks one in eleven of normal values, and every one that differs of a flag.
const UNUSUAL: f64 = 2.5;
/// It is also compared with this many rows on each side.
const NEIGHBOURS: usize = 10;

pub(super) fn known<'a>(series: &'a Series, covariates: &'a [Covariate]) -> impl Iterator<Item = &'a [f64]> {
    let known = series.covariates.iter().zip(covariates).filter(|(_, covariate)| covariate.role == Role::Known);
    known.map(|(values, _)| &values[..])
}

/// Hides the values whose distances are unusual, and returns the median distance.
fn hide_far(values: &mut [f64], distances: &[f64]) -> f64 {
    let typical = median(distances.iter().map(|distance| distance.abs()));
    let far = values.iter_mut().zip(distances).filter(|(_, distance)| distance.abs() > UNUSUAL * typical);
    far.for_each(|(value, _)| *value = f64::NAN);
    typical
}

pub(super) fn hide_marked(values: &mut [f64], covariate: &[f64], season: usize) {
    let usual = Vec::from_iter((0..season).map(|place| median(covariate.iter().copied().skip(place).step_by(season))));
    let distances = Vec::from_iter(covariate.iter().zip(usual.iter().cycle()).map(|(value, usual)| value - usual));
    if hide_far(values, &distances) > 0.0 {
        // An amount that swings through the year may dip on a holiday, as a load forecast does, and still be usual.
        let from_neighbours = |row: usize| {
            let around = &distances[row.saturating_sub(NEIGHBOURS)..distances.len().min(row + NEIGHBOURS + 1)];
            distances[row] - trimmed_mean::<2>(around.iter().copied().filter(|distance| !distance.is_nan()))
        };
        hide_far(values, &Vec::from_iter((0..distances.len()).map(from_neighbours)));
    }
}
