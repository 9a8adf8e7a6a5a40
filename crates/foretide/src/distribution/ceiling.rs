//! How wide intervals can sensibly be: not much wider than those that the naive forecast would have needed, or the
//! seasonal naive one if that is better.
//!
//! One shock among the held-back rows counts twice. It raises the factors, which compare errors with the calm before it,
//! and then the spreads that those factors multiply.

use crate::history::Track;

/// The share of outcomes within the intervals that are compared.
pub(super) const COVERAGE: f64 = 0.8;
const ALLOWANCE: f32 = 1.2;
/// The newest changes that are read, those that count as recent besides two horizons, and the fewest that will do.
const CHANGES: usize = 400;
const RECENT_CHANGES: usize = 24;
const FEWEST_CHANGES: usize = 12;
/// The horizon is judged at the middle of each third.
const PLACES: [f32; 3] = [1.0 / 6.0, 0.5, 5.0 / 6.0];

fn rank(changes: usize) -> usize {
    (COVERAGE * changes as f64) as usize
}

fn covering(changes: &mut [f32]) -> f32 {
    // Numbers that are not negative are in the order of their bits, which compare faster.
    *changes.select_nth_unstable_by_key(rank(changes.len()), |change| change.to_bits()).1
}

/// How far the series may move in `lag` steps, by the most cautious of several readings.
fn reach(track: &Track, lag: usize, horizon: usize) -> Option<f32> {
    let (_, values) = track.before(track.end(), CHANGES + lag);
    let mut changes =
        Vec::from_iter(values.iter().zip(values.get(lag..)?).map(|(before, after)| (after - before).abs()));
    changes.retain(|change| !change.is_nan());
    let latest = *changes.last().filter(|_| changes.len() >= FEWEST_CHANGES)?;
    let mean = changes.iter().sum::<f32>() / changes.len() as f32;
    let recent = changes.len().saturating_sub(RECENT_CHANGES + 2 * horizon);
    let most = covering(&mut changes[recent..]).max(mean).max(latest);
    // Counting shows, far sooner than selecting would, when the older changes cannot raise it.
    let within = changes.iter().filter(|&&change| change <= most).count();
    Some(if within > rank(changes.len()) { most } else { covering(&mut changes) })
}

/// The widest that its intervals may be on average over the horizon, if its rows can tell.
pub(super) fn widest(track: &Track, horizon: usize, season: usize) -> Option<f32> {
    let better_naive = |place: &f32| {
        let lag = 1 + (place * horizon as f32) as usize;
        let plain = reach(track, lag, horizon)?;
        Some(reach(track, lag.next_multiple_of(season), horizon).map_or(plain, |seasonal| seasonal.min(plain)))
    };
    let reaches = PLACES.iter().map(better_naive);
    let mean = reaches.sum::<Option<f32>>()? / PLACES.len() as f32;
    (mean > 0.0).then_some(2.0 * ALLOWANCE * mean)
}
