//! The running record of whether learning helps.

use std::fmt;

use serde::{Deserialize, Serialize};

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
