//! The running record of whether learning helps.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::decomposition::Line;
use crate::history::{History, Window};
use crate::models::naive;

/// The most snapshots kept. When they run out, neighbours are merged.
const MOST_SNAPSHOTS: usize = 256;

/// The errors over a stretch of the stream. Each is a mean absolute error, in units of its series' mean absolute change
/// over one season, of forecasts whose weights were fixed before their rows arrived.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    /// The calendar step at which the stretch ends.
    pub step: i64,
    /// How many forecast values were scored.
    pub scored: u64,
    /// The error of the forecasts as issued.
    pub learning: f64,
    /// The error that the model would have made had it learned nothing since it was fitted.
    pub frozen: f64,
    /// The error of repeating the last season.
    pub seasonal_naive: f64,
    /// Each member's weight at the end of the stretch, in the order of [`Forecaster::weights`](crate::Forecaster::weights).
    pub weights: Vec<f32>,
}

impl fmt::Display for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { learning, frozen, seasonal_naive, .. } = self;
        write!(
            f,
            "the scaled error is {learning:.3} learning, {frozen:.3} frozen and {seasonal_naive:.3} seasonal naive"
        )
    }
}

impl Snapshot {
    /// Extends this stretch by a later one.
    fn absorb(&mut self, later: &Self) {
        self.scored += later.scored;
        let share = later.scored as f64 / self.scored.max(1) as f64;
        self.learning += share * (later.learning - self.learning);
        self.frozen += share * (later.frozen - self.frozen);
        self.seasonal_naive += share * (later.seasonal_naive - self.seasonal_naive);
        self.step = later.step;
        self.weights.clone_from(&later.weights);
    }

    fn merged(stretches: &[Self]) -> Self {
        let mut total = Self::default();
        stretches.iter().for_each(|stretch| total.absorb(stretch));
        total
    }
}

/// Learning against frozen against seasonal naive, over all rows since the fit.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Scoreboard {
    pub(super) snapshots: Vec<Snapshot>,
    /// How often the snapshots have been merged. Each holds two to this power of the recorded rounds.
    pub(super) halvings: u8,
    pub(super) rounds: u64,
}

impl Scoreboard {
    /// The errors over the whole stream, once a forecast has been scored.
    pub fn total(&self) -> Option<Snapshot> {
        (!self.snapshots.is_empty()).then(|| Snapshot::merged(&self.snapshots))
    }

    /// The stream in up to 256 consecutive stretches.
    pub fn snapshots(&self) -> &[Snapshot] {
        &self.snapshots
    }

    pub(super) fn record(&mut self, round: Snapshot) {
        if self.snapshots.len() >= MOST_SNAPSHOTS && self.is_at_border() {
            self.snapshots = self.snapshots.chunks(2).map(Snapshot::merged).collect();
            self.halvings = self.halvings.saturating_add(1);
        }
        let is_at_border = self.is_at_border();
        match self.snapshots.last_mut() {
            Some(last) if !is_at_border => last.absorb(&round),
            _ => self.snapshots.push(round),
        }
        self.rounds += 1;
    }

    fn is_at_border(&self) -> bool {
        self.rounds.trailing_zeros() >= self.halvings.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_stream_keeps_its_mean_in_few_even_snapshots() {
        let mut board = Scoreboard::default();
        (0..4096)
            .for_each(|step| board.record(Snapshot { step, scored: 2, learning: step as f64, ..Snapshot::default() }));
        assert_eq!(board.snapshots().len(), MOST_SNAPSHOTS);
        assert!(board.snapshots().iter().all(|snapshot| snapshot.scored == 32));
        assert!((board.total().unwrap().learning - 2047.5).abs() < 1e-9);
    }
}

/// The errors of two forecasts of a window and of the seasonal naive one, over the first `steps` values as they came.
/// The forecasts are of the ordinary course, and follow these `lines` if there are any.
pub(super) fn errors(
    history: &History,
    Window { track, origin }: Window,
    lines: Vec<Line>,
    mut forecasts: [Vec<f32>; 2],
    steps: usize,
) -> [(f64, usize); 3] {
    let (track, season) = (&history.tracks()[track], history.season());
    for forecast in &mut forecasts {
        match lines.is_empty() {
            true => track.put_back(origin, &history.cleaning, forecast),
            false => track.follow_lines(&lines, forecast),
        }
    }
    let mut baseline = vec![0.0; steps];
    naive::forecast(track, origin, season, &mut baseline);
    if track.findings.is_some() {
        let mut repeated = vec![0.0; if origin - track.start() < season as i64 { 1 } else { season }];
        track.read_outcomes(origin - repeated.len() as i64, &mut repeated);
        let seen = baseline.iter_mut().zip(repeated.iter().cycle()).filter(|(_, value)| !value.is_nan());
        seen.for_each(|(baseline, value)| *baseline = *value);
    }
    let mut outcomes = vec![0.0; steps];
    track.read_outcomes(origin, &mut outcomes);
    [&forecasts[0], &forecasts[1], &baseline].map(|forecast| track.error(forecast, &outcomes))
}
