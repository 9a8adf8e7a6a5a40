//! `foretide forecast`: fit and forecast, or forecast from a saved model.

use std::path::{Path, PathBuf};

use clap::Args;
use foretide::{Forecaster, Panel, Result, Table};
use foretide_report::{ForecastPlot, Plot};

use crate::input::Input;
use crate::modelling::{Horizon, Levels, Modelling};
use crate::output::{self, Output};
use crate::plotting::{self, Plotting, series_names};
use crate::{Global, files};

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
    plotting: Plotting,
    #[command(flatten)]
    modelling: Modelling,
    #[command(flatten)]
    input: Input,
}

/// A terminal's chart is no easier to read past this width.
const WIDEST: usize = 100;

impl Forecast {
    pub(crate) fn run(self, global: &Global) -> Result<()> {
        foretide::check_levels(&self.levels.level)?;
        let outputs = [self.output.output.as_ref(), self.plotting.file.plot.as_ref()];
        files::check([self.data.as_ref(), self.input.future.as_ref(), self.from.as_ref()], outputs)?;
        let (file, is_shown) = (self.plotting.file.plot.as_deref(), self.output.is_terminal(global));
        let (model, later) = match &self.from {
            Some(path) => self.saved(path, global)?,
            None => {
                let settings = self.modelling.settings(&self.horizon, global)?;
                let panel = self.input.panel(self.data.as_deref(), global)?;
                // A mistyped name should not cost a fit.
                series_names(&self.plotting.plot_series, &panel.series)?;
                (Forecaster::fit(panel, &settings, &global.progress())?, None)
            }
        };
        let draws = file.is_some() || is_shown;
        let levels = plotting::levels(&self.levels.level, file.is_some());
        let newest = later.as_ref().filter(|_| draws).map_or_else(Vec::new, |panel| panel.series.clone());
        let forecast = match later {
            Some(panel) => model.forecast_after(panel, levels)?,
            None => {
                model.note_on_retired().iter().for_each(|note| global.report(note));
                model.forecast(levels)?
            }
        };
        let forecast = forecast.shortened(self.horizon.horizon.unwrap_or(model.horizon()))?;
        let mut drawn = Ok(());
        if draws {
            let names = series_names(&self.plotting.plot_series, model.series().chain(&newest))?;
            let plot = ForecastPlot::new(&forecast, model.series().chain(&newest)).only(&names)?;
            drawn = file.map_or(Ok(()), |path| plot.save(path));
            if is_shown {
                output::text(plot.text(WIDEST.min(console::Term::stdout().size().1.into())))?;
            }
        }
        let forecast = if self.levels.level.is_empty() { forecast.without_bands() } else { forecast };
        // If either the picture or the table cannot be written, the other still is.
        drawn.and(self.output.table(&forecast.table()?, global))
    }

    /// The model, and any rows to forecast after.
    fn saved(&self, path: &Path, global: &Global) -> Result<(Forecaster, Option<Panel>)> {
        let model = Forecaster::load(path)?;
        let [rows, future] = [&self.data, &self.input.future].map(|path| path.as_deref().map(Table::read).transpose());
        let later = match (rows?, future?) {
            (None, None) => None,
            (rows, future) => Some(model.read(rows.as_ref(), future.as_ref(), &global.progress())?),
        };
        Ok((model, later))
    }
}
