//! `foretide fit`: fit a model and save it.

use std::path::PathBuf;

use clap::Args;
use foretide::{Error, ErrorKind, Forecaster, Result};
use foretide_data::Format;

use crate::Global;
use crate::input::Input;
use crate::modelling::{Horizon, Modelling};

#[derive(Args)]
pub(crate) struct Fit {
    /// A CSV, TSV, JSON, Parquet or .xlsx file, or - for standard input [default: the built-in example]
    data: Option<PathBuf>,
    #[command(flatten)]
    horizon: Horizon,
    /// The model file to write, such as demand.foretide
    #[arg(short, long, value_name = "MODEL", value_parser = model_path)]
    output: PathBuf,
    #[command(flatten)]
    modelling: Modelling,
    #[command(flatten)]
    input: Input,
}

/// Refuses at once what would fail after the fit, or overwrite a table.
fn model_path(name: &str) -> Result<PathBuf> {
    let path = PathBuf::from(name);
    let fault = if path.extension().is_some() && Format::for_output(&path).is_ok() {
        "that is a table's name; name the model file like demand.foretide"
    } else if path.is_dir() || path.parent().is_some_and(|folder| !folder.as_os_str().is_empty() && !folder.is_dir()) {
        "name a file in a folder that exists"
    } else {
        return Ok(path);
    };
    Err(Error::new(ErrorKind::Settings, fault))
}

impl Fit {
    pub(crate) fn run(self, global: &Global) -> Result<()> {
        let settings = self.modelling.settings(&self.horizon, global)?;
        let panel = self.input.panel(self.data.as_deref(), global)?;
        let model = Forecaster::fit(panel, &settings, &global.progress())?;
        model.save(&self.output)?;
        global.note(format_args!("saved {}, which forecasts {} steps", self.output.display(), model.horizon()));
        Ok(())
    }
}
