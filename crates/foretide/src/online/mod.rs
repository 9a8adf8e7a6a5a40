//! Learning from rows as they arrive. Nothing here is ever handed a label: a forecast is scored, and a window is trained
//! on, only once its rows are in the history.

mod dsof;
mod rivals;
mod scoreboard;
mod stream;
mod trainer;

pub use scoreboard::{Scoreboard, Snapshot};
pub(crate) use stream::Stream;
pub(crate) use trainer::{Rates, Trainer};

/// What a member did with a round of rows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Outcome {
    Waited,
    Learned,
    RolledBack,
}

/// About how many independent errors a window holds, when windows start `spacing` steps apart.
pub(crate) fn evidence(spacing: f32, horizon: usize) -> f32 {
    spacing.min(horizon as f32) / (horizon as f32).sqrt()
}
