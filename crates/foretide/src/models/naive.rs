//! The baselines: the last value, and the last season.

use crate::history::Track;

/// Repeats the `season` steps before `origin`, or the last value if there are fewer.
pub(crate) fn forecast(track: &Track, origin: i64, season: usize, out: &mut [f32]) {
    let (recent, _) = track.before(origin, season);
    let repeated = if recent.len() == season { recent } else { track.before(origin, 1).0 };
    out.fill(0.0);
    out.iter_mut().zip(repeated.iter().cycle()).for_each(|(out, value)| *out = *value);
}
