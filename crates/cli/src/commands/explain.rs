//! `foretide explain`: show what drives a model and its forecast.

use std::fs;
use std::path::{Path, PathBuf};

use clap::Args;
use foretide::{Error, ErrorKind, Explaining, Forecaster, Result};
use foretide_data::model_file::{self, Kind};
use foretide_data::words::printable;
use foretide_data::write_atomically;
use foretide_events::Learner;
use foretide_report::charts::Page;
use foretide_report::{LearnerPlot, Plot, explanation_page};
use serde::Serialize;

use crate::plotting::series_names;
use crate::{Global, files, output};

#[derive(Args)]
pub(crate) struct Explain {
    /// A file that fit or learn --save wrote
    model: PathBuf,
    /// Write the page to this .html file, or the facts to this .json file [default: print only the summary]
    #[arg(short, long, value_name = "FILE", value_parser = report_path)]
    output: Option<PathBuf>,
    /// The series to explain [default: the first 24]
    #[arg(long, value_name = "NAMES")]
    series: Vec<String>,
    /// Values of the known covariates over the horizon, if the model does not hold them
    #[arg(long, value_name = "FILE")]
    future: Option<PathBuf>,
}

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

fn report_path(name: &str) -> std::result::Result<PathBuf, &'static str> {
    let is_known = ["html", "htm", "json"].iter().any(|wanted| has_extension(name.as_ref(), wanted));
    if is_known { Ok(name.into()) } else { Err("end its name in .html or .json") }
}

impl Explain {
    pub(crate) fn run(self, global: &Global) -> Result<()> {
        files::check([Some(&self.model), self.future.as_ref()], [self.output.as_ref()])?;
        let bytes = fs::read(&self.model).map_err(|cause| Error::file("read", &self.model, cause))?;
        let in_file = |error: Error| error.within(self.model.display());
        if model_file::kind(&bytes).map_err(in_file)? == Kind::Events {
            if !self.series.is_empty() || self.future.is_some() {
                return Err(Error::new(
                    ErrorKind::Settings,
                    "an event learner has no series; leave out --series and --future",
                ));
            }
            let plot = LearnerPlot::new(&Learner::from_bytes(&bytes).map_err(in_file)?);
            return self.write(plot.facts(), || plot.page(), &[&plot.facts().summary], global);
        }
        let model = Forecaster::from_bytes(&bytes).map_err(in_file)?;
        let read = |path: &Path| model.read(None, Some(&global.read(path)?), &global.progress());
        let options = Explaining {
            series: series_names(&self.series, model.series())?,
            future: self.future.as_deref().map(read).transpose()?,
        };
        let facts = model.explain(&options, &global.progress())?;
        if self.series.is_empty() && facts.series.len() < facts.series_count {
            let shown = facts.series.len();
            let all = facts.series_count;
            global.note(format_args!("explained the first {shown} of {all} series; name others with --series"));
        }
        let paragraphs: Vec<_> =
            [&facts.summary].into_iter().chain(facts.series.iter().map(|own| &own.summary)).collect();
        self.write(&facts, || explanation_page(&facts), &paragraphs, global)
    }

    fn write(
        &self,
        facts: &impl Serialize,
        page: impl FnOnce() -> Page,
        paragraphs: &[&Vec<String>],
        global: &Global,
    ) -> Result<()> {
        match self.output.as_deref() {
            Some(path) if has_extension(path, "json") => {
                return write_atomically(path, |out| output::write_json(out, facts));
            }
            Some(path) => write_atomically(path, |out| Ok(out.write_all(page().html().as_bytes())?))?,
            None if !global.json => {
                let lines = |sentences: &&Vec<String>| {
                    String::from_iter(sentences.iter().map(|line| printable(line, 1000) + "\n"))
                };
                output::text(Vec::from_iter(paragraphs.iter().map(lines)).join("\n"))?;
                global.note("add -o report.html for the charts");
            }
            None => {}
        }
        if global.json { output::json(facts) } else { Ok(()) }
    }
}
