//! The commands, one to a file.

mod inspect;

use clap::Subcommand;
use foretide_data::Result;

use crate::Global;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Show how a file is understood: its columns, calendar, gaps and seasons
    Inspect(inspect::Inspect),
}

impl Command {
    pub(crate) fn run(self, global: &Global) -> Result<()> {
        match self {
            Self::Inspect(command) => command.run(global),
        }
    }
}
