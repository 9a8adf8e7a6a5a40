//! `foretide forecast`: fit and forecast, or forecast from a saved model.

use std::path::{Path, PathBuf};

use clap::Args;
use foretide::{Error, ErrorKind, Forecaster, Origin, Panel, Request, Result};
use foretide_report::{ForecastPlot, Plot};

use crate::input::{Input, SETTLED_BY_A_FIT};
use crate::modelling::{Horizon, Modelling, Statistics};
use crate::output::{self, Output};
use crate::plotting::{Plotting, series_names};
use crate::{Global, files};

#[derive(Args)]
#[command(mut_arg("cumulative", |totals| totals.conflicts_with("plot")))]
pub(crate) struct Forecast {
    /// A CSV, TSV, JSON, Parquet or .xlsx file, or - for standard input [default: the built-in example]
    data: Option<PathBuf>,
    #[command(flatten)]
    horizon: Horizon,
    #[command(flatten)]
    statistics: Statistics,
    /// Write this many sample paths of each series, numbered in the column path
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true, conflicts_with = "plot")]
    paths: usize,
    /// Forecast after each series' own last row, after the newest row of all, or after a time
    #[arg(long, value_name = "own|latest|TIME", default_value = "own")]
    origin: String,
    /// Write the newest rows with their one-step fitted values and residuals, in place of a forecast
    #[arg(long, conflicts_with_all = ["level", "quantiles", "point", "cumulative", "paths", "plot"])]
    fitted: bool,
    /// Forecast from a saved model: after its own last row, or after DATA's
    #[arg(long, value_name = "MODEL", conflicts_with_all = SETTLED_BY_A_FIT)]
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
        let outputs = [self.output.output.as_ref(), self.plotting.file.plot.as_ref()];
        files::check([self.data.as_ref(), self.input.future.as_ref(), self.from.as_ref()], outputs)?;
        let file = self.plotting.file.plot.as_deref();
        let origin = Origin::from(self.origin.clone());
        let request = Request { paths: self.paths, origin, ..self.statistics.request(file.is_some()) }.checked()?;
        let (models, later) = match &self.from {
            Some(path) => self.saved(path, global).map(|(model, later)| (vec![model], later))?,
            None => (self.fit(&request.origin, global)?, None),
        };
        if self.fitted {
            let ([model], None) = (&models[..], later) else {
                return Err(Error::new(ErrorKind::Settings, "--fitted takes one model, and no rows but its own"));
            };
            return self.output.table(&model.fitted()?, global);
        }
        let mut forecasts = Vec::new();
        for model in &models {
            let forecast = match &later {
                Some(panel) => model.forecast_after_with(panel.clone(), &request)?,
                None => {
                    model.note_on_retired().iter().for_each(|note| global.report(note));
                    model.forecast_with(&request)?
                }
            };
            forecast.notes().iter().for_each(|note| global.report(note));
            forecasts.push(forecast.shortened(self.horizon.horizon.unwrap_or(model.horizon()))?);
        }
        // A chart sets the forecast beside the history, where totals and paths have no place.
        let is_shown = self.output.is_terminal(global) && !request.cumulative && request.paths == 0;
        let mut drawn = Ok(());
        if file.is_some() || is_shown {
            let series =
                || models[0].series().chain(models[0].totals()).chain(later.iter().flat_map(|panel| &panel.series));
            let names = series_names(&self.plotting.plot_series, series())?;
            let plot = ForecastPlot::new(&forecasts[0], series()).only(&names)?;
            drawn = file.map_or(Ok(()), |path| plot.save(path));
            if is_shown {
                output::text(plot.text(WIDEST.min(console::Term::stdout().size().1.into())))?;
            }
        }
        if self.statistics.levels.level.is_empty() {
            forecasts = forecasts.into_iter().map(foretide::Forecast::without_bands).collect();
        }
        // If either the picture or the table cannot be written, the other still is.
        drawn.and(self.output.table(&forecasts[0].table_beside(&forecasts[1..])?, global))
    }

    fn fit(&self, origin: &Origin, global: &Global) -> Result<Vec<Forecaster>> {
        let settings = self.modelling.first(&self.horizon, global);
        let models = &self.modelling.model;
        settings.check_with(models)?;
        let panel = origin.cut(self.input.panel(self.data.as_deref(), &settings.totals, global)?)?;
        // A mistyped name should not cost a fit.
        if settings.totals.is_empty() {
            series_names(&self.plotting.plot_series, &panel.series)?;
        }
        Forecaster::fit_each(panel, &settings, models, &global.progress())
    }

    /// The model, and any rows to forecast after.
    fn saved(&self, path: &Path, global: &Global) -> Result<(Forecaster, Option<Panel>)> {
        let model = Forecaster::load(path)?;
        let later = self.input.later_rows(&model, self.data.as_deref(), global)?;
        Ok((model, later))
    }
}
