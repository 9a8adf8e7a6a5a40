//! The season of a series that has gone round only once or twice, as far as its rows bear it out.
//!
//! The evidence is how well the changes in one turn agree with those a season later. It is weighed apart for the slow
//! swing of the season and for its detail, so a noisy series can keep the one without the other.

/// It takes this many rows past the first season to weigh any evidence. From this many seasons on, smoothers can judge.
const FEWEST_PAIRS: usize = 4;
const SEASONS_OF_AGE: usize = 3;
/// The logarithm of the odds against a season before any evidence.
const SCEPTICISM: f32 = 2.0;
/// The slow swing is what shows over this part of a season.
const PARTS: usize = 8;

pub(super) fn is_young(season: usize, rows: usize) -> bool {
    (season + FEWEST_PAIRS..SEASONS_OF_AGE * season).contains(&rows)
}

/// The share of the changes over a `lag` that is taken to come back a season later.
fn belief(values: &[f32], season: usize, lag: usize) -> f32 {
    let changes = Vec::from_iter(values.iter().zip(&values[lag..]).map(|(before, after)| after - before));
    let pairs = changes.iter().zip(changes.iter().skip(season));
    let products: f32 = pairs.clone().map(|(a, b)| a * b).sum();
    let squares: f32 = pairs.clone().map(|(a, b)| a * a + b * b).sum();
    let agreement = (2.0 * products / squares.max(f32::MIN_POSITIVE)).clamp(0.0, 0.999);
    // Changes that overlap are not independent.
    let independent = pairs.len() as f32 / (0.5 * (lag as f32 + 1.5));
    let odds = -0.5 * independent * (1.0 - agreement * agreement).ln() - SCEPTICISM;
    agreement.sqrt() / (1.0 + (-odds).exp())
}

/// What the season adds at each place, counted from the first value.
pub(super) fn profile(values: &[f32], season: usize) -> Vec<f32> {
    let rises = values.iter().zip(&values[season..]).map(|(before, after)| after - before);
    let slope = rises.sum::<f32>() / ((values.len() - season) * season) as f32;
    let level = Vec::from_iter(values.iter().enumerate().map(|(row, value)| value - slope * row as f32));
    let of_place = |place: usize| {
        let turns = level[place..].iter().step_by(season);
        turns.clone().sum::<f32>() / turns.len() as f32
    };
    let means = Vec::from_iter((0..season).map(of_place));
    let centre = means.iter().sum::<f32>() / season as f32;

    let reach = season / (2 * PARTS);
    let of_detail = belief(&level, season, 1);
    let of_swing = belief(&level, season, 2 * reach + 1).max(of_detail);
    let believed = |place: usize| {
        let around = (place + season - reach..=place + season + reach).map(|other| means[other % season]);
        let swing = around.sum::<f32>() / (2 * reach + 1) as f32;
        of_swing * (swing - centre) + of_detail * (means[place] - swing)
    };
    (0..season).map(believed).collect()
}
