//! `foretide fit`: fit a model and save it.

use std::path::PathBuf;

use clap::Args;
use foretide::{Error, ErrorKind, Forecaster, Result};
use foretide_data::{Format, model_file};

use crate::input::Input;
use crate::modelling::{Horizon, Modelling};
use crate::{Global, files};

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

/// A model under a table's name would be mistaken for one.
fn model_path(name: &str) -> Result<PathBuf> {
    let path = PathBuf::from(name);
    if path.extension().is_some() && Format::for_output(&path).is_ok() {
        return Err(Error::new(
            ErrorKind::Settings,
            "that is a table's name; name the model file like demand.foretide",
        ));
    }
    Ok(path)
}

impl Fit {
    pub(crate) fn run(self, global: &Global) -> Result<()> {
        let settings = self.modelling.settings(&self.horizon, global)?;
        files::check([self.data.as_ref(), self.input.future.as_ref()], [Some(&self.output)])?;
        model_file::check_destination(&self.output)?;
        let panel = self.input.panel(self.data.as_deref(), &settings.totals, global)?;
        let model = Forecaster::fit(panel, &settings, &global.progress())?;
        // An update that is under way would save over the new model.
        let _lock = model_file::lock(&self.output)?;
        model.save(&self.output)?;
        global.note(format_args!("saved {}, which forecasts {} steps", self.output.display(), model.horizon()));
        Ok(())
    }
}
