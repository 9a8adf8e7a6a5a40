//! The commands, one to a file.

mod inspect;
mod learn;
mod predict;

use clap::Subcommand;
use foretide_data::Result;

use crate::Global;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Show how a file is understood: its columns, calendar, gaps and seasons
    Inspect(inspect::Inspect),
    /// Learn to predict a label from a stream of events, following its cycles
    Learn(learn::Learn),
    /// Score events with a saved learner
    Predict(predict::Predict),
}

impl Command {
    pub(crate) fn run(self, global: &Global) -> Result<()> {
        match self {
            Self::Inspect(command) => command.run(global),
            Self::Learn(command) => command.run(global),
            Self::Predict(command) => command.run(global),
        }
    }
}
