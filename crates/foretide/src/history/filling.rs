//! What models read in place of a value that is missing or set aside. It comes from earlier rows alone.

/// Gaps up to this long repeat the last value; longer ones go on with the last season.
const SHORT_GAP: usize = 2;
/// A shock is filled from the mean of this many seasons, moved to the level of the next number of rows before it.
const SEASONS_AVERAGED: usize = 3;
const ROWS_OF_THE_LEVEL: usize = 8;
/// Each of those rows counts this share as much as the next.
const FADING: f32 = 0.7;
/// Near zero a ratio of levels means little, so it is backed by this share of the value that it scales.
const BACKING: f32 = 0.2;

/// What follows `inputs` in a gap. `targets` tell which of them were observed.
pub(super) fn in_gap(inputs: &[f32], targets: &[f32], season: usize) -> Option<f32> {
    let rows = inputs.len();
    let is_long = rows >= season.max(SHORT_GAP) && targets[rows - SHORT_GAP..].iter().all(|target| target.is_nan());
    rows.checked_sub(if is_long { season } else { 1 }).map(|earlier| inputs[earlier])
}

/// What would ordinarily follow `inputs`. If effects are ratios, `zero` is the series' zero on their scale.
pub(super) fn ordinary(inputs: &[f32], targets: &[f32], season: usize, zero: Option<f32>) -> Option<f32> {
    let rows = inputs.len();
    let seasons = (rows.checked_sub(1)? / season).min(SEASONS_AVERAGED);
    if seasons == 0 {
        return inputs.last().copied();
    }
    let usual = |row: usize| (1..=seasons).map(|back| inputs[row - back * season]).sum::<f32>() / seasons as f32;
    // Deep in a long shock the level is itself filled, and following it would compound its noise.
    if season == 1 || targets[rows - season..].iter().all(|target| target.is_nan()) {
        return Some(usual(rows));
    }
    let mut weight = 1.0;
    let mut weights = 0.0;
    let mut recent = 0.0;
    let mut earlier = 0.0;
    for row in (seasons * season..rows).rev().take(ROWS_OF_THE_LEVEL) {
        recent += weight * inputs[row];
        earlier += weight * usual(row);
        weights += weight;
        weight *= FADING;
    }
    let rise = (recent - earlier) / weights;
    let ratio = zero.map(|zero| (usual(rows) - zero) / (earlier / weights - zero + BACKING * (usual(rows) - zero)));
    let gain = ratio.filter(|ratio| ratio.is_finite()).map_or(1.0, |ratio| ratio * (1.0 + BACKING));
    Some((usual(rows) + gain * rise).max(zero.unwrap_or(f32::MIN)))
}
