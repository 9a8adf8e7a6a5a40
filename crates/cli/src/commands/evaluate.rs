//! `foretide evaluate`: score a model as the papers do.

use std::path::PathBuf;

use clap::Args;
use foretide::{Panel, Protocol, Result, Round, Split};

use crate::modelling::{Horizon, Modelling};
use crate::{Global, output};

#[derive(Args)]
pub(crate) struct Evaluate {
    /// A table whose numeric columns are the channels. Its rows count as they stand, uncleaned
    data: PathBuf,
    #[command(flatten)]
    horizon: Horizon,
    /// long-horizon, online or incremental
    #[arg(long, value_name = "NAME", default_value_t)]
    protocol: Protocol,
    /// The training, validation and test parts, as row counts or shares [default: 0.7,0.1,0.2; online 0.2,0.05,0.75]
    #[arg(long, value_name = "A,B,C")]
    split: Option<Split>,
    #[command(flatten)]
    modelling: Modelling,
}

fn describe(Round { mse, mae, windows }: &Round) -> String {
    format!("MSE {mse:.4}, MAE {mae:.4} over {windows} windows")
}

impl Evaluate {
    pub(crate) fn run(self, global: &Global) -> Result<()> {
        let settings = self.modelling.settings(&self.horizon, global)?;
        let panel = Panel::read_as_written(&self.data)?;
        let result = foretide::evaluate(panel, &settings, self.protocol, self.split, &global.progress())?;
        if global.json {
            return output::json(&result);
        }
        let mut lines = vec![format!("model     {}", result.summary)];
        lines.extend(
            result.rounds.iter().zip(1..).map(|(round, number)| format!("round {number}   {}", describe(round))),
        );
        lines.push(format!("test      {}", describe(&result.errors)));
        let parameters = result.parameters;
        let steps = result.train_steps;
        let seconds = result.train_seconds;
        lines.push(format!("training  {parameters} parameters, {steps} steps in {seconds:.2} s"));
        lines.extend(result.stream_seconds.map(|seconds| format!("stream    {seconds:.2} s")));
        output::text(lines.join("\n") + "\n")
    }
}
