//! Totals whose series have lately changed.
//!
//! To the model of the totals, a series that joins or ends is a shift or a shock. Until that has passed out of sight, its
//! forecast is of another sum than the one wanted.

use super::Total;
use crate::history::History;

/// A change stays in sight for this many seasons or horizons, and for at least the next number of steps.
const TURNS: usize = 3;
const FEWEST_STEPS: usize = 32;
/// Series that make up less than this share of a total come and go unnoticed.
const NOTICEABLE: f64 = 0.05;

impl Total {
    /// Whether few of its series have joined or ended lately. Its members are tracks, of which the `live` ones go on.
    pub(crate) fn is_steady(&self, history: &History, live: &[usize], origin: i64, horizon: usize) -> bool {
        let since = origin - (TURNS * horizon.max(history.season())).max(FEWEST_STEPS) as i64;
        let members =
            self.members.iter().map(|member| (&history.tracks()[*member], live.binary_search(member).is_ok()));
        let first = members.clone().map(|(track, _)| track.series.start).min().unwrap_or(since);
        let mut changed = 0.0;
        let mut whole = 0.0;
        for (track, is_live) in members {
            let has_joined = track.series.start > since.max(first);
            let has_ended = !is_live && track.series.last_value() > Some(since);
            changed += if has_joined || has_ended { track.mean.abs() } else { 0.0 };
            whole += if is_live { track.mean.abs() } else { 0.0 };
        }
        changed <= NOTICEABLE * whole
    }
}
