//! `foretide inspect`: all that was decided about a file.

use std::path::PathBuf;

use clap::Args;
use foretide::{Inspection, Result};

use crate::input::Input;
use crate::output::{self, Output};
use crate::{Global, files};

#[derive(Args)]
pub(crate) struct Inspect {
    /// A CSV, TSV, JSON, Parquet or .xlsx file, or - for standard input [default: the built-in example]
    data: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    input: Input,
}

impl Inspect {
    pub(crate) fn run(self, global: &Global) -> Result<()> {
        files::check([self.data.as_ref(), self.input.future.as_ref()], [self.output.output.as_ref()])?;
        let panel = self.input.panel(self.data.as_deref(), global)?;
        let report = Inspection::of(&panel);
        if self.output.is_named() {
            self.output.table(&report.table(), global)
        } else if global.json {
            output::json(&report)
        } else {
            output::text(&report)
        }
    }
}
