//! Boosted trees, shared by all series and steps, on lags, the calendar and the covariates.
//!
//! They forecast a step's departure from the recent level, in units of the recent spread. Networks blur a sharp rule, such
//! as that a closed shop sells nothing, and trees find it from few examples.

mod boosting;
mod inputs;
mod schema;

use foretide_nn::Rng;
use foretide_nn::kernels::trees::{DEPTH, add_leaves};

use crate::Result;
use crate::history::{Batch, Encoder, History, Shape, Window};
use crate::network::{Features, Task};
use boosting::Examples;
use inputs::Inputs;

/// The examples at an effort of 1, and the most steps that one window gives.
const EXAMPLES: f32 = 32_000.0;
const STEPS_PER_WINDOW: usize = 4;
/// But the windows have at most this many steps in all, since the features of each are worked out.
const MOST_STEPS: usize = 600_000;
/// Above 1, recent windows are drawn more often.
const RECENCY: f64 = 1.5;
/// Features are made for about this many steps at a time, so that they stay in cache.
const STEPS_PER_PASS: usize = 1024;
/// An example counts by its window's spread in the series' unit, up to this.
const HEAVIEST: f32 = 20.0;

#[derive(Clone)]
struct Tree {
    features: [usize; DEPTH],
    thresholds: [f32; DEPTH],
    leaves: [f32; 1 << DEPTH],
}

#[derive(Clone)]
pub(crate) struct Trees {
    inputs: Inputs,
    trees: Vec<Tree>,
}

impl Trees {
    /// It has yet to be [grown](Self::grow).
    pub(crate) fn new(history: &History, encoder: Encoder, horizon: usize) -> Self {
        Self { inputs: Inputs::new(Features::new(history, encoder), history.season(), horizon), trees: Vec::new() }
    }

    pub(crate) fn encoder(&self) -> &Encoder {
        &self.inputs.features.encoder
    }

    pub(crate) fn reach(&self) -> usize {
        self.inputs.reach()
    }

    pub(crate) fn parameters(&self) -> usize {
        self.trees.len() << DEPTH
    }

    pub(crate) fn is_consistent(&self, horizon: usize) -> bool {
        self.inputs.is_consistent(horizon)
            && self.trees.iter().flat_map(|tree| tree.features).all(|row| row < self.inputs.count())
    }

    /// Replaces its trees by those of the task's rows.
    pub(crate) fn grow(&mut self, task: Task<'_>) -> Result<()> {
        let mut rng = Rng::with_seed(task.seed);
        let examples = self.examples(task, &mut rng);
        self.trees = boosting::grow(&examples, &mut rng, |done, total| task.observer.advance(task.name, done, total))?;
        Ok(())
    }

    fn examples(&self, Task { history, train, effort, .. }: Task<'_>, rng: &mut Rng) -> Examples {
        let horizon = self.inputs.horizon;
        let all = train.windows(history, Shape { lookback: 2, horizon, channels: 1 }, false);
        let wanted = (effort.sqrt() * EXAMPLES) as usize;
        let count = (wanted / STEPS_PER_WINDOW.min(horizon)).min(MOST_STEPS / horizon).min(2 * all.len());
        let steps = (wanted / count.max(1)).clamp(1, horizon);
        let windows = all.expand(Vec::from_iter((0..count).map(|_| all.sample(rng, RECENCY))));
        let mut examples = Examples::new(self.inputs.count(), all.len());
        let mut targets = Vec::new();
        for windows in windows.chunks(STEPS_PER_PASS.div_ceil(horizon)) {
            let batch = Batch { part: Some(train), ..Batch::new(history, windows) };
            let table = self.inputs.table(batch);
            targets.resize(windows.len() * horizon, 0.0);
            batch.read_targets(0, &mut targets);
            for (index, (track, _)) in batch.rows().enumerate() {
                let (centre, spread) = (table.centres[index], table.spreads[index]);
                let first = rng.usize(..horizon);
                let columns = (0..steps).map(|part| index * horizon + (first + part * horizon / steps) % horizon);
                for column in columns.filter(|&column| !targets[column].is_nan()) {
                    let weight = (spread / track.unit).min(HEAVIEST);
                    examples.push(table.column(column), (targets[column] - centre) / spread, weight);
                }
            }
        }
        examples
    }

    /// Writes a horizon for each window.
    pub(crate) fn forecast(&self, history: &History, windows: &[Window], out: &mut [f32]) {
        let horizon = self.inputs.horizon;
        let per_pass = STEPS_PER_PASS.div_ceil(horizon);
        for (windows, out) in windows.chunks(per_pass).zip(out.chunks_mut(per_pass * horizon)) {
            let table = self.inputs.table(Batch::new(history, windows));
            out.fill(0.0);
            for Tree { features, thresholds, leaves } in &self.trees {
                add_leaves(features.map(|feature| table.row(feature)), *thresholds, leaves, out);
            }
            for ((out, centre), spread) in out.chunks_exact_mut(horizon).zip(&table.centres).zip(&table.spreads) {
                out.iter_mut().for_each(|out| *out = centre + spread * *out);
            }
        }
    }
}
