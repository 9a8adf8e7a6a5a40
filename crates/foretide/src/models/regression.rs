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

use super::{Declined, Formula, Inputs, Occasion};
use super::{naive, smoothing};
use crate::history::{History, Track};

/// The work for each forecast grows with the square of the number of features.
pub(crate) const MOST_FEATURES: usize = 200;
/// The effects are fitted to at least this many of the newest rows.
pub(super) const ROWS: usize = 512;
/// The ridge penalty, on standardised features. It is about one row's worth.
const PENALTY: f64 = 2.0;
/// A change that misses by more than this many upper quartiles of the misses counts for less, in up to so many refits.
const WILD: f32 = 3.0;
const REFITS: usize = 3;

pub(crate) struct Regression;

impl Formula for Regression {
    fn lookback(&self, history: &History) -> usize {
        lookback(&history.seasons)
    }

    fn forecast(&self, inputs: Inputs<'_>, track: &Track, origin: i64, out: &mut [f32]) -> Result<(), Declined> {
        let seasons = &inputs.history.seasons;
        let rows = lookback(seasons);
        let targets = track.before(origin, rows).1;
        if !can_regress(inputs, track, origin, targets.len()) {
            smoothing::forecast(track, origin, seasons, out);
            return Ok(());
        }
        let extend = |rest: &[f32], out: &mut [f32]| smoothing::extend(track, rest, targets, seasons, out);
        if with_effects(inputs, track, origin, rows, out, extend).is_none() {
            naive::forecast(track, origin, 1, out);
        }
        Ok(())
    }

    fn prior(&self, occasion: &Occasion<'_>) -> Option<f32> {
        let prior = if occasion.is_short { 2.0 } else { 0.5 };
        (1..=MOST_FEATURES).contains(&occasion.inputs.features.len()).then_some(prior)
    }

    fn reads_covariates(&self) -> bool {
        true
    }
}

fn lookback(seasons: &[usize]) -> usize {
    smoothing::lookback(seasons).max(ROWS)
}

/// `βᵀx` at each step, given a row of `x` for each feature.
fn combined(effects: &[f32], x: &[f32]) -> Vec<f32> {
    let mut sum = vec![0.0; x.len() / effects.len()];
    effects.iter().zip(x.chunks_exact(sum.len())).for_each(|(&effect, x)| add_scaled(x, effect, &mut sum));
    sum
}

/// β by least squares, and the share of it that is not noise. Each row is first multiplied by its `trust`.
fn solve(x: &[f32], y: &[f32], trust: &[f32]) -> Option<(Vec<f32>, f32)> {
    let trusted = |row: &[f32]| Vec::from_iter(row.iter().zip(trust).map(|(value, trust)| value * trust));
    let count = x.len() / y.len();
    let x = Vec::from_iter(x.chunks_exact(y.len()).map(trusted)).concat();
    let y = trusted(y);
    let view = View::new(&x, count, y.len());
    let mut gram = vec![0.0; count * count];
    multiply(ViewMut::new(&mut gram, count, count), view, view.t(), Write::Replace);
    let pulls = Vec::from_iter(x.chunks_exact(y.len()).map(|feature| dot(feature, &y)));
    let factor = Dense::from_fn(count, count, |row, col| gram[row * count + col].into()).cholesky(PENALTY)?;
    let solved = factor.solve(Dense::from_fn(count, 1, |row, _| pulls[row].into()));
    let effects = Vec::from_iter(solved.values().iter().map(|&effect| effect as f32));
    // James–Stein shrinkage: noise alone would explain one variance for each feature that varies.
    let varying = gram.iter().step_by(count + 1).filter(|&&sum| sum > 0.0).count() as f32;
    let explained = dot(&effects, &pulls);
    let freedom = dot(trust, trust) - varying;
    let noise = (dot(&y, &y) - explained).max(0.0) / freedom * varying;
    Some((effects, if freedom >= 1.0 && explained > noise { 1.0 - noise / explained } else { 0.0 }))
}

/// β for the changes `y`, given a row of changes for each feature. `known` is 1 where one was observed, and else 0.
fn effects(x: &[f32], y: &[f32], known: &[f32]) -> Option<Vec<f32>> {
    let (mut effects, mut kept) = solve(x, y, known)?;
    for _ in 0..REFITS {
        let fitted = combined(&effects, x);
        let misses = || y.iter().zip(&fitted).zip(known).map(|((y, fitted), known)| known * (y - fitted).abs());
        // Intermittent sales mostly miss by nothing, which says nothing of how large a miss may be.
        let mut sizes = Vec::from_iter(misses().filter(|&miss| miss > 0.0));
        let Some(quartile) = sizes.len().checked_sub(1).map(|last| last * 3 / 4) else { break };
        let bound = WILD * *sizes.select_nth_unstable_by(quartile, f32::total_cmp).1;
        // A large effect varies more, and the penalty leaves some of it unexplained.
        let trust =
            |((miss, fitted), known): ((f32, &f32), &f32)| known * ((bound + 0.5 * fitted.abs()) / miss).min(1.0);
        let trust = Vec::from_iter(misses().zip(&fitted).zip(known).map(trust));
        if trust == known {
            break;
        }
        (effects, kept) = solve(x, y, &trust)?;
    }
    Some(effects.into_iter().map(|effect| kept * effect).collect())
}

fn can_regress(inputs: Inputs<'_>, track: &Track, origin: i64, rows: usize) -> bool {
    !inputs.features.is_empty() && rows > 1 && origin <= track.end()
}

/// Takes the covariates' effects out of the newest `rows`, lets `extend` forecast the rest, and adds the coming effects.
pub(super) fn with_effects(
    inputs: Inputs<'_>,
    track: &Track,
    origin: i64,
    rows: usize,
    out: &mut [f32],
    extend: impl FnOnce(&[f32], &mut [f32]) -> Option<()>,
) -> Option<()> {
    let Inputs { history, features } = inputs;
    let (values, targets) = track.before(origin, rows);
    let rows = values.len();
    if !can_regress(inputs, track, origin, rows) {
        return extend(values, out);
    }
    let length = rows + out.len();
    let lag = history.seasons.first().copied().filter(|season| rows >= 4 * season).unwrap_or(1);
    let mut x = vec![0.0; features.len() * length];
    let each = features.iter().zip(x.chunks_exact_mut(length));
    each.for_each(|(feature, x)| feature.read(track, origin - rows as i64, origin, x));

    let known = Vec::from_iter(targets.iter().zip(&targets[lag..]).map(|(a, b)| f32::from(!(a + b).is_nan())));
    let changes = |row: &[f32]| Vec::from_iter(row.iter().zip(&row[lag..rows]).map(|(a, b)| b - a));
    let effects = effects(&Vec::from_iter(x.chunks_exact(length).map(changes)).concat(), &changes(values), &known);
    let effect = effects.map_or_else(|| vec![0.0; length], |effects| combined(&effects, &x));

    let rest = Vec::from_iter(values.iter().zip(&effect).map(|(value, effect)| value - effect));
    extend(&rest, out).map(|()| add_scaled(&effect[rows..], 1.0, out))
}
