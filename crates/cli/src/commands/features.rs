//! `foretide features`: add to each event the forecasts that existed at its time.

use std::path::{Path, PathBuf};

use clap::Args;
use foretide::{Error, ErrorKind, Forecaster, Join, Reading, Result};

use crate::input::Input;
use crate::modelling::{Horizon, Levels, Modelling};
use crate::output::Output;
use crate::{Global, files};

#[derive(Args)]
pub(crate) struct Features {
    /// Events in any order: a CSV, TSV, JSON, Parquet or .xlsx file, or - for standard input
    events: PathBuf,
    /// The series to forecast, whose history is replayed
    #[arg(long, value_name = "DATA", required_unless_present = "from")]
    series: Option<PathBuf>,
    /// Take the forecasts of a saved model, for events after its rows
    #[arg(long, value_name = "MODEL", conflicts_with_all = ["series", "Modelling", "future", "time", "missing"])]
    #[arg(conflicts_with_all = ["id", "target", "known", "past", "freq", "duplicates", "decimal"])]
    from: Option<PathBuf>,
    #[command(flatten)]
    horizon: Horizon,
    /// The steps to add, where 1 is the one in which the event falls [default: all up to the horizon]
    #[arg(long, value_name = "STEPS", value_delimiter = ',')]
    steps: Vec<usize>,
    /// Quantiles to add, such as 0.1,0.9
    #[arg(long, value_name = "SHARES", value_delimiter = ',', alias = "quantile")]
    quantiles: Vec<f64>,
    #[command(flatten)]
    levels: Levels,
    /// Use the forecasts of N steps earlier, for decisions made ahead or rows that come late
    #[arg(long, value_name = "N", default_value_t = 0)]
    lead: usize,
    /// The series' rows are readings, known at once [default: each is known when its period has ended]
    #[arg(long)]
    instants: bool,
    /// The events' columns that hold the series' ids under other names
    #[arg(long, value_name = "COLUMN[=ID]", value_delimiter = ',')]
    on: Vec<String>,
    /// The events' time column, or its parts
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    event_time: Vec<String>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    modelling: Modelling,
    #[command(flatten)]
    input: Input,
}

impl Features {
    pub(crate) fn run(self, global: &Global) -> Result<()> {
        let inputs = [Some(&self.events), self.series.as_ref(), self.from.as_ref(), self.input.future.as_ref()];
        files::check(inputs, [self.output.output.as_ref()])?;
        let Self { events, steps, quantiles, levels, lead, instants, on, event_time, .. } = self;
        let Reading { tz, date_order, .. } = self.input.reading();
        let reading = Reading { time: event_time, id: on, tz, date_order, ..Reading::default() };
        let mut join = Join { steps, quantiles, levels: levels.level, lead, instants, reading };
        let settings = self.modelling.settings(&self.horizon, global)?;
        join.check(settings.horizon)?;
        if events == Path::new("-") && [&self.series, &self.input.future].contains(&&Some(events.clone())) {
            return Err(Error::new(ErrorKind::Settings, "the events and the series cannot both be standard input"));
        }
        let events = global.read(&events)?;
        let features = match &self.from {
            Some(path) => {
                if let (Some(horizon), []) = (settings.horizon, &join.steps[..]) {
                    join.steps.extend(1..=horizon);
                }
                Forecaster::load(path)?.features(&events, &join, &global.progress())?
            }
            None => {
                let series = self.input.panel(self.series.as_deref(), &[], global)?;
                foretide::features(&events, &series, &settings, &join, &global.progress())?
            }
        };
        self.output.batches(features.batches().map(Ok), global)
    }
}
