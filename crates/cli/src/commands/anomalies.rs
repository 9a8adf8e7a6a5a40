//! `foretide anomalies`: judge each row against the forecasts made before it.

use std::path::PathBuf;

use clap::Args;
use foretide::{Error, ErrorKind, Forecaster, Panel, Result, USUAL_THRESHOLD};
use foretide_report::{AnomalyPlot, Plot};

use crate::input::{Input, SETTLED_BY_A_FIT};
use crate::modelling::{Horizon, Modelling};
use crate::output::Output;
use crate::plotting::{Plotting, series_names};
use crate::{Global, files};

#[derive(Args)]
#[command(mut_arg("horizon", |horizon| horizon.help("How long a forecast is held to, so that a slow drift shows [default: follows the calendar]")))]
pub(crate) struct Anomalies {
    /// A CSV, TSV, JSON, Parquet or .xlsx file, or - for standard input [default: the built-in example]
    data: Option<PathBuf>,
    /// The score past which a row is an anomaly, where 1 is at the bound of the 99% interval
    #[arg(long, value_name = "SCORE", default_value_t = USUAL_THRESHOLD)]
    threshold: f64,
    #[command(flatten)]
    horizon: Horizon,
    /// Judge the rows that come after those of a saved model, which stays as it is
    #[arg(long, value_name = "MODEL", conflicts_with_all = SETTLED_BY_A_FIT, conflicts_with = "horizon")]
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

impl Anomalies {
    pub(crate) fn run(self, global: &Global) -> Result<()> {
        let file = self.plotting.file.plot.as_ref();
        files::check(
            [self.data.as_ref(), self.input.future.as_ref(), self.from.as_ref()],
            [self.output.output.as_ref(), file],
        )?;
        let settings = self.modelling.settings(&self.horizon, global)?;
        let model = self.from.as_ref().map(Forecaster::load).transpose()?;
        let panel = match &model {
            Some(model) => self.read_for(model, global)?,
            None => self.input.panel(self.data.as_deref(), &[], global)?,
        };
        let names = series_names(&self.plotting.plot_series, &panel.series)?;
        let anomalies = match model {
            Some(model) => model.anomalies(panel, self.threshold, &global.progress())?,
            None => foretide::anomalies(panel, &settings, self.threshold, &global.progress())?,
        };
        // If either the picture or the table cannot be written, the other still is.
        let drawn = file.map_or(Ok(()), |path| AnomalyPlot::new(&anomalies).only(&names)?.save(path));
        drawn.and(self.output.table(&anomalies.table()?, global))?;
        global.note(anomalies.summary());
        Ok(())
    }

    fn read_for(&self, model: &Forecaster, global: &Global) -> Result<Panel> {
        let rows = self.input.later_rows(model, self.data.as_deref(), global)?;
        rows.ok_or_else(|| Error::new(ErrorKind::Settings, "give a file of the rows to judge"))
    }
}
