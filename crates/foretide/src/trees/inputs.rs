//! What the trees read: the step head's features, and the sums and differences that a tree cannot form itself.

use foretide_nn::kernels::{distance, total};

use crate::history::{Batch, Track};
use crate::network::Features;

/// The recent level is the mean of a season, but of at least this many rows.
const FEWEST_LEVEL_ROWS: usize = 4;
/// The recent spread is that of two horizons or two seasons, within these bounds, plus this share of the series' unit.
const FEWEST_SPREAD_ROWS: usize = 12;
const MOST_SPREAD_ROWS: usize = 512;
const LEAST_SPREAD: f32 = 0.2;
/// The means over so many spans, the spread, and two numbers that tell the series apart.
const MEANS: usize = 5;
const SUMMARIES: usize = MEANS + 3;

#[derive(Clone)]
pub(super) struct Inputs {
    pub(super) features: Features,
    pub(super) season: usize,
    pub(super) horizon: usize,
}

/// A row for each feature, with each window's steps side by side.
pub(super) struct Table {
    values: Vec<f32>,
    width: usize,
    /// Each window's recent level and spread.
    pub(super) centres: Vec<f32>,
    pub(super) spreads: Vec<f32>,
}

impl Table {
    pub(super) fn row(&self, feature: usize) -> &[f32] {
        &self.values[feature * self.width..][..self.width]
    }

    pub(super) fn column(&self, column: usize) -> impl Iterator<Item = f32> {
        self.values[column..].iter().copied().step_by(self.width)
    }
}

fn mean_before(track: &Track, origin: i64, rows: usize) -> f32 {
    let (values, _) = track.before(origin, rows);
    total(values) / values.len().max(1) as f32
}

impl Inputs {
    pub(super) fn new(features: Features, season: usize, horizon: usize) -> Self {
        Self { features, season, horizon }
    }

    pub(super) fn is_consistent(&self, horizon: usize) -> bool {
        self.horizon == horizon && self.features.check().is_ok() && (1..=self.features.reach()).contains(&self.season)
    }

    pub(super) fn count(&self) -> usize {
        self.features.distinct().len() + 2 * self.features.known_rows().count() + self.features.per_window() + SUMMARIES
    }

    fn spread_rows(&self) -> usize {
        (2 * self.horizon.max(self.season)).clamp(FEWEST_SPREAD_ROWS, MOST_SPREAD_ROWS)
    }

    /// From the last value to the long run.
    fn spans(&self) -> [usize; MEANS] {
        [1, 3, (self.season / 4).max(6), self.spread_rows(), 4 * self.spread_rows()]
    }

    pub(super) fn reach(&self) -> usize {
        self.spans().into_iter().fold(self.features.reach(), usize::max)
    }

    fn spread(&self, track: &Track, origin: i64) -> f32 {
        let (values, _) = track.before(origin, self.spread_rows());
        let deviations = distance(values, mean_before(track, origin, self.spread_rows()));
        deviations / values.len().max(1) as f32 + LEAST_SPREAD * track.unit
    }

    pub(super) fn table(&self, batch: Batch<'_>) -> Table {
        let Self { features, season, horizon } = self;
        let width = batch.windows.len() * horizon;
        let level = |(track, origin)| mean_before(track, origin, FEWEST_LEVEL_ROWS.max(*season));
        let centres = Vec::from_iter(batch.rows().map(level));
        let spreads = Vec::from_iter(batch.rows().map(|(track, origin)| self.spread(track, origin)));

        let mut steps = vec![0.0; features.per_step() * width];
        features.write_steps(batch, *horizon, [&centres, &spreads], &mut steps);
        let row = |row: usize| &steps[row * width..][..width];
        let mut values = Vec::with_capacity(self.count() * width);
        features.distinct().for_each(|feature| values.extend_from_slice(row(feature)));
        for (now, earlier) in features.known_rows() {
            for earlier in earlier {
                values.extend(row(now).iter().zip(row(earlier)).map(|(now, earlier)| now - earlier));
            }
        }

        let mut windows = vec![0.0; batch.windows.len() * features.per_window()];
        features.write_windows(batch, *horizon, [&centres, &spreads], &mut windows);
        let summarise = |(((track, origin), centre), spread): (((&Track, i64), &f32), &f32)| {
            let means = self.spans().map(|rows| (mean_before(track, origin, rows) - centre) / spread);
            means.into_iter().chain([spread / track.unit, track.unit, (track.mean / track.deviation) as f32])
        };
        let summaries = Vec::from_iter(batch.rows().zip(&centres).zip(&spreads).flat_map(summarise));
        for (rows, count) in [(windows, features.per_window()), (summaries, SUMMARIES)] {
            let by_feature = (0..count).flat_map(|feature| rows[feature..].iter().step_by(count));
            by_feature.for_each(|&value| values.resize(values.len() + horizon, value));
        }
        Table { values, width, centres, spreads }
    }
}
