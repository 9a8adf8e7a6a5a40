//! `foretide update`: give a saved model new rows.

use std::fs::File;
use std::path::PathBuf;

use clap::Args;
use foretide::{Error, Forecaster, Result, Table};
use foretide_data::model_file;
use foretide_data::store::Repeats;
use serde_json::json;

use crate::follow::Follower;
use crate::modelling::Statistics;
use crate::{Global, files, output};

#[derive(Args)]
pub(crate) struct Update {
    /// A model that fit wrote. It is replaced whole or not at all
    model: PathBuf,
    /// New rows with the columns of the model's data, or - to follow standard input and forecast after each row
    #[arg(required_unless_present = "future")]
    data: Option<PathBuf>,
    /// A table of the known covariates' future values
    #[arg(long, value_name = "FILE")]
    future: Option<PathBuf>,
    /// Count every row as new, even in a batch that repeats an earlier one; for models that sum or average rows
    #[arg(long)]
    all_new: bool,
    #[command(flatten)]
    statistics: Statistics,
}

impl Update {
    pub(crate) fn run(self, global: &Global) -> Result<()> {
        let request = self.statistics.request(false).checked()?;
        let follows = self.data.as_deref().is_some_and(files::is_standard);
        let rows = self.data.as_deref().filter(|_| !follows).map(|path| global.read(path)).transpose()?;
        let future = self.future.as_deref().map(|path| global.read(path)).transpose()?;
        let (mut model, mut update) = self.take(rows.as_ref(), future.as_ref(), global)?;
        if follows {
            let followed;
            (model, followed) = Follower::new(&self.model, &request, self.repeats(), global).follow(model)?;
            update += followed;
        }
        let scores = model.scoreboard().total();
        // The process is about to end, and freeing many series one by one would only delay that.
        std::mem::forget(model);
        global.note(update);
        scores.iter().for_each(|scores| global.note(format_args!("since the fit, {scores}")));
        if global.json && !follows { output::json(&json!({ "update": update, "scoreboard": scores })) } else { Ok(()) }
    }

    fn repeats(&self) -> Repeats {
        if self.all_new { Repeats::New } else { Repeats::Unknown }
    }

    fn take(
        &self,
        rows: Option<&Table>,
        future: Option<&Table>,
        global: &Global,
    ) -> Result<(Forecaster, foretide::Update)> {
        // Opening it first gives a missing model its own message.
        File::open(&self.model).map_err(|cause| Error::file("read", &self.model, cause))?;
        let _lock = model_file::lock(&self.model)?;
        let progress = global.progress();
        let mut model = Forecaster::load(&self.model)?;
        model_file::check_destination(&self.model)?;
        let update = model.update(model.read_as(self.repeats(), rows, future, &progress)?, &progress)?;
        if rows.or(future).is_some() {
            model.save(&self.model)?;
        }
        Ok((model, update))
    }
}
