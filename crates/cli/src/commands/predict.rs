//! `foretide predict`: score events with a saved learner.

use std::path::PathBuf;

use clap::Args;
use foretide_data::{Batches, Result};
use foretide_events::Learner;

use crate::output::Output;
use crate::{Global, files};

#[derive(Args)]
pub(crate) struct Predict {
    /// Events in any order: a CSV, TSV, JSON, Parquet or .xlsx file, or - for standard input
    events: PathBuf,
    /// A learner that learn --save wrote
    #[arg(long, value_name = "MODEL")]
    from: PathBuf,
    #[command(flatten)]
    output: Output,
}

impl Predict {
    pub(crate) fn run(self, global: &Global) -> Result<()> {
        files::check([Some(&self.events), Some(&self.from)], [self.output.output.as_ref()])?;
        let learner = Learner::load(&self.from)?;
        let events = super::learn::checked(
            Batches::open_in(&self.events, global.encoding(), super::learn::BATCH_ROWS)?,
            &learner.features(),
            global,
        )?;
        learner.predict_stream(events, |scored| self.output.batches(scored, global))
    }
}
