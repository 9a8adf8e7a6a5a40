//! Gradient steps as rows arrive. Nothing here is ever handed a label: a window is trained on only once its rows are in
//! the history.

mod dsof;
mod lesson;
mod rates;
mod rivals;
mod schema;
mod trainer;

pub(crate) use rates::Rates;
pub(crate) use trainer::Trainer;

/// What a member did with a round of rows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Outcome {
    Waited,
    Learned,
    RolledBack,
}
