//! The commands, one to a file.

mod anomalies;
mod backtest;
mod evaluate;
mod explain;
mod features;
mod fit;
mod forecast;
mod inspect;
mod learn;
mod predict;
mod serve;
mod update;

use clap::Subcommand;
use foretide_data::Result;

use crate::Global;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Fit a model to a file and forecast, or forecast from a saved model
    Forecast(forecast::Forecast),
    /// Fit a model and save it as one file
    Fit(fit::Fit),
    /// Give a saved model new rows to learn from
    Update(update::Update),
    /// Forecast the last blocks of each series from what preceded them, beside the naive baselines
    Backtest(backtest::Backtest),
    /// Judge each row against the forecasts made before it, and flag the surprising ones
    Anomalies(anomalies::Anomalies),
    /// Show what drives a saved model and its forecast
    Explain(explain::Explain),
    /// Score a model as the papers do
    Evaluate(evaluate::Evaluate),
    /// Show how a file is understood: its columns, calendar, gaps and seasons
    Inspect(inspect::Inspect),
    /// Learn to predict a label from a stream of events, following its cycles
    Learn(learn::Learn),
    /// Score events with a saved learner
    Predict(predict::Predict),
    /// Add to each event the forecasts that existed at its time
    Features(features::Features),
    /// Run the HTTP service, which stores live rows, learns from them and answers with fresh forecasts
    Serve(serve::Serve),
}

impl Command {
    pub(crate) fn run(self, global: &Global) -> Result<()> {
        match self {
            Self::Forecast(command) => command.run(global),
            Self::Fit(command) => command.run(global),
            Self::Update(command) => command.run(global),
            Self::Backtest(command) => command.run(global),
            Self::Anomalies(command) => command.run(global),
            Self::Explain(command) => command.run(global),
            Self::Evaluate(command) => command.run(global),
            Self::Inspect(command) => command.run(global),
            Self::Learn(command) => command.run(global),
            Self::Predict(command) => command.run(global),
            Self::Features(command) => command.run(global),
            Self::Serve(command) => command.run(global),
        }
    }
}
