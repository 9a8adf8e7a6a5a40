//! The rows that a known covariate marks, as a promotion or a closure does. The members explain those.

use foretide_data::{Covariate, Role, Series};

use super::order::median;

/// A value marks its row if it is this many times the median distance from the usual one at its place in the season.
/// That marks one in eleven of normal values, and every one that differs of a flag.
const UNUSUAL: f64 = 2.5;

pub(super) fn known<'a>(series: &'a Series, covariates: &'a [Covariate]) -> impl Iterator<Item = &'a [f64]> {
    let known = series.covariates.iter().zip(covariates).filter(|(_, covariate)| covariate.role == Role::Known);
    known.map(|(values, _)| &values[..])
}

pub(super) fn hide_marked(values: &mut [f64], covariate: &[f64], season: usize) {
    let usual = Vec::from_iter((0..season).map(|place| median(covariate.iter().copied().skip(place).step_by(season))));
    let distances = covariate.iter().zip(usual.iter().cycle()).map(|(value, usual)| (value - usual).abs());
    let bound = UNUSUAL * median(distances.clone());
    values.iter_mut().zip(distances).filter(|(_, distance)| *distance > bound).for_each(|(value, _)| *value = f64::NAN);
}
