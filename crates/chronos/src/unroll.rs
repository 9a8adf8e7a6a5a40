//! Horizons past the reach of one pass.
//!
//! The past is continued along nine of the forecast's quantiles, and each continuation is forecast again. Their quantiles
//! are pooled, each with the probability that it stands for, and the pool's quantiles carry the nine on.

use crate::{Chronos, Group, Variate};

/// The levels of the continuations.
pub(crate) const PATHS: [f32; 9] = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9];

/// Reads a curve through some points, which is flat beyond them.
fn interpolate(levels: &[f32], values: &[f32], level: f32) -> f32 {
    match levels.partition_point(|&other| other <= level) {
        0 => values[0],
        above if above == levels.len() => values[above - 1],
        above => {
            let onward = (level - levels[above - 1]) / (levels[above] - levels[above - 1]);
            values[above - 1] + onward * (values[above] - values[above - 1])
        }
    }
}

/// Each level's share of the probability, by the distance between its neighbours.
fn masses(levels: &[f32]) -> Vec<f32> {
    let gaps = Vec::from_iter([&[0.0], levels, &[1.0]].concat().windows(3).map(|three| three[2] - three[0]));
    let total: f32 = gaps.iter().sum();
    gaps.into_iter().map(|gap| gap / total).collect()
}

/// The quantiles at each step, from those of each path.
fn pool(paths: &[&[f32]], levels: &[f32]) -> Vec<f32> {
    let level_masses = masses(levels);
    let weights = masses(&PATHS).into_iter().flat_map(|path| level_masses.iter().map(move |level| path * level));
    let weights = Vec::from_iter(weights);
    let mut pooled = Vec::new();
    for first in (0..paths[0].len()).step_by(levels.len()) {
        let values = paths.iter().flat_map(|path| &path[first..first + levels.len()]);
        let mut samples = Vec::from_iter(values.zip(&weights));
        samples.sort_by(|a, b| a.0.total_cmp(b.0));
        let mut passed = 0.0;
        let accumulate = |(&value, weight): (&f32, &f32)| {
            passed += weight;
            (passed, value)
        };
        let (reached, values): (Vec<f32>, Vec<f32>) = samples.into_iter().map(accumulate).unzip();
        pooled.extend(levels.iter().map(|&level| interpolate(&reached, &values, level)));
    }
    pooled
}

/// Moves the origin past some steps, whose values are those known, or else the quantiles at `level`.
fn advance(variate: &mut Variate, quantiles: &[f32], levels: &[f32], level: f32) {
    let steps = quantiles.chunks_exact(levels.len());
    let mut known = variate.future.drain(..variate.future.len().min(steps.len()));
    let value = |step| known.next().filter(|value| !value.is_nan()).unwrap_or_else(|| interpolate(levels, step, level));
    variate.past.extend(steps.map(value));
}

pub(crate) fn forecast(model: &Chronos, group: &Group, horizon: usize) -> Vec<Vec<f32>> {
    let reach = model.config.series.reach();
    let levels = model.levels();
    let variates = group.variates.len();
    // Covariates whose future is not known must be continued too.
    let mut paths = vec![Group { targets: variates, ..group.clone() }; PATHS.len()];
    let mut latest = model.forecast_directly(&paths[..1], reach);
    let mut quantiles = latest[..group.targets].to_vec();
    for done in (reach..horizon).step_by(reach) {
        for (path, level) in paths.iter_mut().zip(PATHS) {
            path.variates.iter_mut().zip(&latest).for_each(|(variate, latest)| advance(variate, latest, levels, level));
        }
        let all = model.forecast_directly(&paths, reach.min(horizon - done));
        let of_variate = |variate: usize| Vec::from_iter(all.iter().skip(variate).step_by(variates).map(Vec::as_slice));
        latest = (0..variates).map(|variate| pool(&of_variate(variate), levels)).collect();
        quantiles.iter_mut().zip(&latest).for_each(|(quantiles, latest)| quantiles.extend(latest));
    }
    quantiles
}
