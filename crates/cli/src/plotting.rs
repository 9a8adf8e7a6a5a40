//! The options that ask for a picture.

use std::path::PathBuf;

use clap::Args;
use foretide::Result;
use foretide_data::{Key, Series};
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
    #[arg(long, value_name = "NAMES", help_heading = None)]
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

/// The series that some comma lists name. A name may itself hold a comma, so each list is first tried whole.
pub(crate) fn series_names<'a>(lists: &[String], series: impl IntoIterator<Item = &'a Series>) -> Result<Vec<String>> {
    if lists.is_empty() {
        return Ok(Vec::new());
    }
    let keys: Vec<&Key> = series.into_iter().map(|series| &series.key).collect();
    let find = |names: &[String]| Key::find_all(keys.iter().copied(), names);
    let split = |list: &String| match find(std::slice::from_ref(list)) {
        Ok(_) => vec![list.clone()],
        Err(_) => list.split(',').map(|name| name.trim().to_owned()).collect(),
    };
    let names: Vec<String> = lists.iter().flat_map(split).collect();
    find(&names).map(|_| names)
}
