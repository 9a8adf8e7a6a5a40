//! `foretide learn`: predict each event of a stream, then learn from it.

use std::io;
use std::path::PathBuf;

use clap::Args;
use foretide_data::words::list;
use foretide_data::{Batches, Error, ErrorKind, Result, Span, Table, model_file};
use foretide_events::{Learner, Method, Scored, Settings, Task};
use foretide_report::{LearnerPlot, Plot};

use crate::arrivals::Arrivals;
use crate::input::Spelling;
use crate::output::{self, Output};
use crate::plotting::PlotFile;
use crate::{Global, files};

pub(super) const BATCH_ROWS: usize = 1 << 16;

#[derive(Args)]
pub(crate) struct Learn {
    /// Events in order of time: a CSV, TSV, JSON, Parquet or .xlsx file, or - for standard input
    events: PathBuf,
    /// Go on from a saved learner, with its settings
    #[arg(long, value_name = "MODEL", conflicts_with_all = ["Choices", "Spelling"])]
    from: Option<PathBuf>,
    /// Save the learner, for predict or for learn --from
    #[arg(long, value_name = "MODEL")]
    save: Option<PathBuf>,
    /// Print only the scores, and no predictions
    #[arg(long, conflicts_with = "output")]
    scores: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    file: PlotFile,
    #[command(flatten)]
    choices: Choices,
    #[command(flatten, next_help_heading = "Reading the events (all inferred unless given)")]
    spelling: Spelling,
}

#[derive(Args)]
#[command(next_help_heading = "Learning")]
struct Choices {
    /// The column to predict
    #[arg(long, value_name = "COLUMN", required_unless_present = "from")]
    label: Option<String>,
    /// The kind of label [default: what the first rows show]
    #[arg(long, value_name = "binary|classes|real")]
    task: Option<Task>,
    /// auto, fourier, plain, time-feature or pluralistic
    #[arg(long, value_name = "NAME", default_value_t)]
    method: Method,
    /// The cycles to follow, such as 1d,1w [default: a day, a week and any other that the labels show]
    #[arg(long, value_name = "SPANS", value_delimiter = ',')]
    period: Vec<Span>,
    /// Predict each block of this length, such as 1h, before learning from it [default: each timestamp]
    #[arg(long, value_name = "SPAN")]
    update_every: Option<Span>,
    /// How far out of order an event may be
    #[arg(long, value_name = "SPAN", default_value_t = Settings::default().lateness)]
    lateness: Span,
    /// The columns to learn from [default: all but the time and the label]
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    features: Vec<String>,
    /// Columns not to learn from
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    ignore: Vec<String>,
    /// Columns whose numbers are names, besides those that end in "id"
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    categorical: Vec<String>,
    /// A setting: bits, harmonics, slots, layers, linear or rate; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
}

impl Choices {
    fn settings(self, spelling: &Spelling, seed: u64) -> Result<Settings> {
        let Self { label, task, method, period: periods, update_every, lateness, features, ignore, categorical, set } =
            self;
        let reading = spelling.reading();
        let usual = Settings::new(label.unwrap_or_default());
        let mut settings = Settings {
            task,
            method,
            periods,
            update_every,
            lateness,
            features,
            ignore,
            categorical,
            reading,
            seed,
            ..usual
        };
        for setting in &set {
            let (key, value) = setting.split_once('=').unwrap_or((setting, ""));
            settings.set(key, value)?;
        }
        Ok(settings)
    }
}

impl Learn {
    pub(crate) fn run(self, global: &Global) -> Result<()> {
        let outputs = [self.output.output.as_ref(), self.file.plot.as_ref()];
        files::check([Some(&self.events)], outputs.into_iter().chain([self.save.as_ref()]))?;
        files::check([self.from.as_ref()], outputs)?;
        self.save.as_deref().map(model_file::check_destination).transpose()?;
        let _lock = self.save.as_deref().map(model_file::lock).transpose()?;
        let mut learner = match &self.from {
            Some(path) => Learner::load(path)?,
            None => Learner::new(self.choices.settings(&self.spelling, global.seed)?)?,
        };
        let named: Vec<&str> = learner.settings().features.iter().map(String::as_str).collect();
        // What a pipe has given cannot be read again, so it is saved even after Ctrl-C or a bad row.
        let saves_pipe = self.save.is_some() && files::is_standard(&self.events);
        let batches: Box<dyn Iterator<Item = Result<Table>> + Send> = match saves_pipe {
            true => Box::new(Arrivals::listen(global.encoding(), BATCH_ROWS)?),
            false => Box::new(Batches::open_in(&self.events, global.encoding(), BATCH_ROWS)?),
        };
        let events = checked(batches, &if self.from.is_some() { learner.features() } else { named }, global)?;
        let is_kept = self.save.is_some() || self.file.plot.is_some();
        let learned = learner.learn_stream(events, |scored| {
            let drain = |mut scored: Scored<'_>| (&mut scored).try_for_each(|table| table.map(drop));
            if self.scores {
                return drain(scored);
            }
            match self.output.batches(&mut *scored, global) {
                // A reader such as `head` has all it wants, but the learner is still to be saved or drawn.
                Err(error) if is_kept && error.io_kind() == Some(io::ErrorKind::BrokenPipe) => drain(scored),
                written => written,
            }
        });
        let is_sound = |error: &Error| saves_pipe && learner.task().is_some() && error.kind() != ErrorKind::Diverged;
        if let Some(path) = self.save.as_deref().filter(|_| learned.as_ref().err().is_none_or(is_sound)) {
            learner.save(path)?;
            if learned.is_err() {
                global.note(format_args!("saved {} with the events before the fault", path.display()));
            }
        }
        learned?;
        self.file.plot.as_deref().map(|path| LearnerPlot::new(&learner).save(path)).transpose()?;
        global.note(summary(&learner));
        if let mixed @ [_, ..] = &learner.mixed_features()[..] {
            let advice = "correct the text, name it with --missing, or give --categorical";
            global.note(format_args!("found both numbers and text in {}; {advice}", list(mixed)));
        }
        learner.scores().and_then(|scores| scores.warning()).iter().for_each(|note| global.report(note));
        match learner.scores() {
            Some(scores) if self.scores && global.json => return output::json(&scores),
            Some(scores) if self.scores => return output::text(format_args!("{scores}\n")),
            scores => scores.into_iter().for_each(|scores| global.note(scores)),
        }
        Ok(())
    }
}

/// Demands at least one event, and notes which of the `expected` columns the stream lacks.
pub(super) fn checked<B: Iterator<Item = Result<Table>> + Send>(
    mut batches: B,
    expected: &[&str],
    global: &Global,
) -> Result<impl Iterator<Item = Result<Table>> + Send + use<B>> {
    let empty = || Error::new(ErrorKind::Data, "there are no events, only a header");
    let first = batches.next().ok_or_else(empty)??;
    first.notes().iter().for_each(|note| global.report(note));
    let absent: Vec<_> = expected.iter().filter(|name| first.column(name).is_none()).collect();
    if !absent.is_empty() {
        global.note(format_args!("the events lack {}, so that is taken as missing", list(absent)));
    }
    Ok([Ok(first)].into_iter().chain(batches))
}

fn summary(learner: &Learner) -> String {
    let Settings { label, method, .. } = learner.settings();
    let task = learner.task().map(|task| task.to_string()).unwrap_or_default();
    let features = Some(list(learner.features())).filter(|names| !names.is_empty()).unwrap_or("no features".into());
    let periods: Vec<String> = learner.periods().iter().map(Span::to_string).collect();
    let cycles = match method {
        Method::Auto | Method::Fourier => format!(", following {}", periods.join(", ")),
        Method::TimeFeature | Method::Pluralistic => format!(", following {}", periods[0]),
        Method::Plain => String::new(),
    };
    format!("learned {} ({task}) from {features}{cycles}", list([label]))
}
