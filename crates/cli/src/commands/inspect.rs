//! `foretide inspect`: all that was decided about a file.

use std::path::PathBuf;

use clap::Args;
use foretide::{Inspection, Result, Settings};

use crate::input::Input;
use crate::output::{self, Output};
use crate::{Global, files};

#[derive(Args)]
pub(crate) struct Inspect {
    /// A CSV, TSV, JSON, Parquet or .xlsx file, or - for standard input [default: the built-in example]
    data: Option<PathBuf>,
    /// The seasons in steps, as for forecast
    #[arg(long, value_name = "STEPS", value_delimiter = ',')]
    season: Vec<usize>,
    /// Regions whose public holidays may matter, as for forecast
    #[arg(long, value_name = "REGIONS", value_delimiter = ',')]
    holidays: Vec<String>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    input: Input,
}

impl Inspect {
    pub(crate) fn run(self, global: &Global) -> Result<()> {
        files::check([self.data.as_ref(), self.input.future.as_ref()], [self.output.output.as_ref()])?;
        let settings = Settings { season: self.season, holidays: self.holidays, ..Settings::default() };
        settings.check()?;
        let panel = self.input.panel(self.data.as_deref(), &[], global)?;
        let report = Inspection::with(&panel, &settings)?;
        if self.output.is_named() {
            self.output.table(&report.table(), global)
        } else if global.json {
            output::json(&report)
        } else {
            output::text(&report)
        }
    }
}
