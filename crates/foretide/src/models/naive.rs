//! The baselines: the last value, and the last season.

use super::{Declined, Formula, Inputs, Occasion};
use crate::history::{History, Track};

/// They win only where nothing else works, and the evidence then shows it.
const PRIOR: f32 = 0.01;

pub(crate) struct LastValue;

impl Formula for LastValue {
    fn lookback(&self, _: &History) -> usize {
        1
    }

    fn forecast(&self, _: Inputs<'_>, track: &Track, origin: i64, out: &mut [f32]) -> Result<(), Declined> {
        forecast(track, origin, 1, out);
        Ok(())
    }

    fn prior(&self, _: &Occasion<'_>) -> Option<f32> {
        Some(PRIOR)
    }
}

pub(crate) struct LastSeason;

impl Formula for LastSeason {
    fn lookback(&self, history: &History) -> usize {
        history.season()
    }

    fn forecast(&self, inputs: Inputs<'_>, track: &Track, origin: i64, out: &mut [f32]) -> Result<(), Declined> {
        forecast(track, origin, inputs.history.season(), out);
        Ok(())
    }

    fn prior(&self, occasion: &Occasion<'_>) -> Option<f32> {
        (occasion.inputs.history.season() > 1).then_some(PRIOR)
    }
}

/// Repeats the `season` steps before `origin`, or the last value if there are fewer.
pub(crate) fn forecast(track: &Track, origin: i64, season: usize, out: &mut [f32]) {
    let (recent, _) = track.before(origin, season);
    let repeated = if recent.len() == season { recent } else { track.before(origin, 1).0 };
    out.fill(0.0);
    out.iter_mut().zip(repeated.iter().cycle()).for_each(|(out, value)| *out = *value);
}
