//! The options that ask for a picture.

use std::path::PathBuf;

use clap::Args;
use foretide::Result;
use foretide_report::{Format, LEVELS};

#[derive(Args)]
pub(crate) struct PlotFile {
    /// Draw it too, in the format of the file's extension: .svg, .png or .html
    #[arg(long = "plot", value_name = "FILE", value_parser = plot_path, help_heading = None)]
    pub plot: Option<PathBuf>,
}

#[derive(Args)]
pub(crate) struct Plotting {
    #[command(flatten)]
    pub file: PlotFile,
    /// The series to draw [default: up to 12 in a picture, and all in a page]
    #[arg(long, value_name = "NAMES", value_delimiter = ',', help_heading = None)]
    pub plot_series: Vec<String>,
}

/// Checked as the options are parsed, so that a wrong name is refused before any work is done.
fn plot_path(name: &str) -> Result<PathBuf> {
    Format::of(name.as_ref()).map(|_| name.into())
}

/// The intervals to compute. A picture has bands even if the table is to have none.
pub(crate) fn levels(asked: &[f64], draws: bool) -> &[f64] {
    if asked.is_empty() && draws { &LEVELS } else { asked }
}
