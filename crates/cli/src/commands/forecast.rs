//! `foretide forecast`: fit and forecast, or forecast from a saved model.

use std::path::{Path, PathBuf};

use clap::Args;
use foretide::{Forecaster, Result, Table};

use crate::Global;
use crate::input::Input;
use crate::modelling::{Horizon, Levels, Modelling};
use crate::output::Output;

#[derive(Args)]
pub(crate) struct Forecast {
    /// A CSV, TSV, JSON, Parquet or .xlsx file, or - for standard input [default: the built-in example]
    data: Option<PathBuf>,
    #[command(flatten)]
    horizon: Horizon,
    #[command(flatten)]
    levels: Levels,
    /// Forecast from a saved model: after its own last row, or after DATA's
    #[arg(long, value_name = "MODEL", conflicts_with_all = ["Modelling", "Spelling"])]
    #[arg(conflicts_with_all = ["id", "target", "known", "past", "freq", "duplicates"])]
    from: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    modelling: Modelling,
    #[command(flatten)]
    input: Input,
}

impl Forecast {
    pub(crate) fn run(self, global: &Global) -> Result<()> {
        foretide::check_levels(&self.levels.level)?;
        let forecast = match &self.from {
            Some(path) => self.saved(path, global)?,
            None => {
                let settings = self.modelling.settings(&self.horizon, global)?;
                let panel = self.input.panel(self.data.as_deref(), global)?;
                Forecaster::fit(panel, &settings, &global.progress())?.forecast(&self.levels.level)?
            }
        };
        self.output.table(&forecast.table()?, global)
    }

    fn saved(&self, path: &Path, global: &Global) -> Result<foretide::Forecast> {
        let model = Forecaster::load(path)?;
        let [rows, future] = [&self.data, &self.input.future].map(|path| path.as_deref().map(Table::read).transpose());
        let forecast = match (rows?, future?) {
            (None, None) => model.forecast(&self.levels.level)?,
            (rows, future) => {
                let panel = model.read(rows.as_ref(), future.as_ref(), &global.progress())?;
                model.forecast_after(panel, &self.levels.level)?
            }
        };
        forecast.shortened(self.horizon.horizon.unwrap_or(model.horizon()))
    }
}
