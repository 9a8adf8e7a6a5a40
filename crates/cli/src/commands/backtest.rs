//! `foretide backtest`: forecast the past, and score it.

use std::path::PathBuf;

use clap::Args;
use foretide::{Folds, Grouping, Request, Result, Score};
use foretide_report::{BacktestPlot, Plot};

use crate::input::Input;
use crate::modelling::{Horizon, Modelling, Statistics};
use crate::output::Output;
use crate::plotting::{Plotting, series_names};
use crate::{Global, files};

#[derive(Args)]
#[command(mut_arg("cumulative", |totals| totals.conflicts_with("plot")))]
pub(crate) struct Backtest {
    /// A CSV, TSV, JSON, Parquet or .xlsx file, or - for standard input [default: the built-in example]
    data: Option<PathBuf>,
    #[command(flatten)]
    horizon: Horizon,
    /// Blocks to forecast at the end of each series
    #[arg(long, value_name = "K", default_value_t = Folds::default().windows)]
    windows: usize,
    /// Rows between the blocks' starts [default: the horizon]
    #[arg(long, value_name = "N")]
    step: Option<usize>,
    /// The last times seen, as a list; or one time of day, such as 12:00, on each of the last days
    #[arg(long, value_name = "TIMES", value_delimiter = ',')]
    cutoffs: Vec<String>,
    /// Steps to skip between each cutoff and its block
    #[arg(long, value_name = "N", default_value_t = 0)]
    gap: usize,
    /// Fit anew every N windows [default: learn from the later rows, as update does]
    #[arg(long, value_name = "N")]
    refit: Option<usize>,
    #[command(flatten)]
    statistics: Statistics,
    /// Write the scores in place of the forecasts
    #[arg(long, value_name = "overall|series|step|level|cutoff|hour|weekday", num_args = 0..=1, default_missing_value = "overall")]
    scores: Option<Grouping>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    plotting: Plotting,
    #[command(flatten)]
    modelling: Modelling,
    #[command(flatten)]
    input: Input,
}

impl Backtest {
    pub(crate) fn run(self, global: &Global) -> Result<()> {
        let outputs = [self.output.output.as_ref(), self.plotting.file.plot.as_ref()];
        files::check([self.data.as_ref(), self.input.future.as_ref()], outputs)?;
        let settings = self.modelling.first(&self.horizon, global);
        let file = self.plotting.file.plot.as_deref();
        let Request { levels, quantiles, point, cumulative, .. } = self.statistics.request(file.is_some());
        let folds = Folds {
            windows: self.windows,
            step: self.step,
            cutoffs: self.cutoffs,
            gap: self.gap,
            refit: self.refit,
            levels,
            quantiles,
            point,
            cumulative,
            models: self.modelling.model,
        };
        folds.check(&settings)?;
        let panel = self.input.panel(self.data.as_deref(), &settings.totals, global)?;
        self.scores.unwrap_or_default().check(&panel.layout.calendar)?;
        // A mistyped name should not cost a fit.
        if settings.totals.is_empty() {
            series_names(&self.plotting.plot_series, &panel.series)?;
        }
        let backtest = foretide::backtest(&panel, &settings, &folds, &global.progress())?;
        let names = series_names(&self.plotting.plot_series, panel.series.iter().chain(backtest.totals()))?;
        // If either the picture or the table cannot be written, the other still is.
        let drawn = file.map_or(Ok(()), |path| BacktestPlot::new(&backtest, &panel).only(&names)?.save(path));
        let backtest = if self.statistics.levels.level.is_empty() { backtest.without_bands() } else { backtest };
        if let Some(grouping) = self.scores {
            return drawn.and(self.output.table(&Score::table(&backtest.scores(grouping)), global));
        }
        drawn.and(self.output.table(&backtest.table()?, global))?;
        global.note(backtest.summary());
        Ok(())
    }
}
