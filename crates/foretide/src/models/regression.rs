//! A regression on the known covariates, with smoothing for what it leaves. Both are refitted for every forecast.
//!
//! ```text
//! ŷ = βᵀx + smoothing(y − βᵀx)
//! ```
//!
//! β is fitted to each series' changes over one season, which its level and season hardly touch. It needs far fewer
//! rows than a network does to size an effect such as a promotion's.

use foretide_nn::kernels::{add_scaled, dot};
use foretide_nn::{Dense, View, ViewMut, Write, multiply};

use super::{naive, smoothing};
use crate::history::{Feature, Track};

/// The work for each forecast grows with the square of the number of features.
pub(crate) const MOST_FEATURES: usize = 200;
/// The ridge penalty, on standardised features. It is about one row's worth.
const PENALTY: f64 = 2.0;

/// How many rows a forecast reads.
pub(crate) fn lookback(seasons: &[usize]) -> usize {
    smoothing::lookback(seasons).max(512)
}

/// β for the changes of the target, given a row of changes for each feature. `known` of the changes were observed.
fn effects(features: &[f32], target: &[f32], known: usize) -> Option<Vec<f32>> {
    let count = features.len() / target.len();
    let (x, mut gram) = (View::new(features, count, target.len()), vec![0.0; count * count]);
    multiply(ViewMut::new(&mut gram, count, count), x, x.t(), Write::Replace);
    let pulls = Vec::from_iter(features.chunks_exact(target.len()).map(|feature| dot(feature, target)));
    let factor = Dense::from_fn(count, count, |row, col| gram[row * count + col].into()).cholesky(PENALTY)?;
    let solved = factor.solve(Dense::from_fn(count, 1, |row, _| pulls[row].into()));
    let effects = Vec::from_iter(solved.values().iter().map(|&effect| effect as f32));
    // James–Stein shrinkage: noise alone would explain one variance for each feature that varies.
    let (explained, varying) =
        (dot(&effects, &pulls), gram.iter().step_by(count + 1).filter(|&&sum| sum > 0.0).count());
    let noise = (dot(target, target) - explained) / known.checked_sub(varying + 1)?.max(1) as f32 * varying as f32;
    let kept = (explained > noise).then(|| 1.0 - noise / explained)?;
    Some(effects.into_iter().map(|effect| kept * effect).collect())
}

pub(crate) fn forecast(features: &[Feature], track: &Track, origin: i64, seasons: &[usize], out: &mut [f32]) {
    let (values, targets) = track.before(origin, lookback(seasons));
    let (rows, length) = (values.len(), values.len() + out.len());
    let lag = seasons.first().copied().filter(|season| rows >= 4 * season).unwrap_or(1);
    if features.is_empty() || rows <= lag || origin > track.end() {
        return smoothing::forecast(track, origin, seasons, out);
    }
    let mut x = vec![0.0; features.len() * length];
    let each = features.iter().zip(x.chunks_exact_mut(length));
    each.for_each(|(feature, x)| feature.read(&track.series, origin - rows as i64, origin, x));

    let is_known = Vec::from_iter(targets.iter().zip(&targets[lag..]).map(|(a, b)| !(a + b).is_nan()));
    let changes = |row: &[f32]| {
        Vec::from_iter(
            row.iter().zip(&row[lag..]).zip(&is_known).map(|((a, b), &known)| if known { b - a } else { 0.0 }),
        )
    };
    let of_features = Vec::from_iter(x.chunks_exact(length).map(changes)).concat();
    let effects = effects(&of_features, &changes(values), is_known.iter().filter(|&&known| known).count());
    let mut effect = vec![0.0; length];
    effects.into_iter().flatten().zip(x.chunks_exact(length)).for_each(|(beta, x)| add_scaled(x, beta, &mut effect));

    let rest = Vec::from_iter(values.iter().zip(&effect).map(|(value, effect)| value - effect));
    match smoothing::extend(track, &rest, targets, seasons, out) {
        Some(()) => add_scaled(&effect[rows..], 1.0, out),
        None => naive::forecast(track, origin, 1, out),
    }
}
