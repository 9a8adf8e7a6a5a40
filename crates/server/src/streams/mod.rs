//! A stream: a panel that grows, the model that follows it, and the rule for when to fit anew.

mod alerts;
mod answers;
mod history;
mod issued;
mod pictures;
mod refit;
mod schema;
mod settings;
mod status;
mod warmup;

use std::sync::Arc;

use foretide::{Forecaster, Model, Note, Observer, Panel, Settings, Table};
use foretide_codec::{Document, encode};
use foretide_data::store::Store;

pub(crate) use alerts::SeriesMetrics;
pub(crate) use answers::{ForecastQuery, RowsQuery, Scores, SeriesQuery};
pub(crate) use pictures::Pictures;
pub(crate) use settings::StreamSettings;
pub(crate) use status::{StreamState, StreamStatus};

use crate::batch::{Changes, Envelope, JsonRows, Receipt};
use crate::notes::{Noting, worded};
use crate::problem::{Problem, Result};
use crate::resource::{Handle, Resource, Tended};
use crate::schema::Filed;
use alerts::Alerts;
use history::History;
use issued::Archive;
use refit::{Fit, Pending, Refit};
use settings::CheckedSettings;
use warmup::Warmup;

pub(crate) struct Stream {
    plan: CheckedSettings,
    warmup: Option<Warmup>,
    history: Option<History>,
    model: Option<Filed<Forecaster>>,
    /// Whether the model only stands in for the one that was asked for.
    is_simple: bool,
    /// Why the latest fit failed, and what else it had to say.
    fault: Option<String>,
    notes: Vec<String>,
    /// How many fits have come due, and how many new values remain until the next.
    fits: u64,
    until_refit: usize,
    pending: Option<Pending>,
    alerts: Alerts,
    archive: Archive,
}

/// A model that needs few rows, and no time to fit.
fn stand_in(panel: Panel, settings: &Settings) -> Result<Forecaster> {
    Ok(Forecaster::fit(panel, &settings.for_model(Model::Smoothing), &())?)
}

impl Stream {
    fn planned(plan: CheckedSettings) -> Self {
        Self {
            plan,
            warmup: None,
            history: None,
            model: None,
            is_simple: false,
            fault: None,
            notes: Vec::new(),
            fits: 0,
            until_refit: 0,
            pending: None,
            alerts: Alerts::default(),
            archive: Archive::default(),
        }
    }

    pub(crate) fn new(settings: StreamSettings) -> Result<Self> {
        settings.checked().map(Self::planned)
    }

    /// A stream that goes on from a model file. It is never refitted, since it lacks the rows that the model had.
    pub(crate) fn from_model(bytes: &[u8]) -> Result<Self> {
        let model = Forecaster::from_bytes(bytes)?;
        if !model.layout().has_time_column() {
            return Err(Problem::invalid("a stream's rows need times; fit the model on a table with a time column"));
        }
        let plan =
            CheckedSettings { model: model.settings().clone(), refits: false, ..StreamSettings::default().checked()? };
        let mut history = History::new(model.store());
        history.store.retain(plan.retain);
        history.check_size(0, model.horizon())?;
        Ok(Self { history: Some(history), model: Some(Filed(model)), ..Self::planned(plan) })
    }

    fn is_from_model(&self) -> bool {
        self.history.is_some() && self.warmup.is_none() && self.fits == 0
    }

    /// Reads rows and checks them against the history alone, since which model is in service is a matter of timing.
    fn read(&self, history: &History, table: &Table, envelope: &Envelope, notes: &mut Vec<Note>) -> Result<Panel> {
        let (rows, future) = if envelope.is_future { (None, Some(table)) } else { (Some(table), None) };
        let panel = history.store.read(rows, future, envelope.arrival(), notes)?;
        // A batch that format 1 logged was acknowledged under its rules.
        if envelope.arrived.is_some() {
            history.store.check(&panel, envelope.arrival())?;
            self.plan.model.check_series(&panel)?;
        }
        history.check_limits(&panel.series, self.plan.model.horizon_on(&panel.layout.calendar))?;
        Ok(panel)
    }

    fn take_young(&mut self, table: &Table, envelope: &Envelope, notes: &mut Vec<Note>) -> Result<Changes> {
        let warmup = Warmup::grown(self.warmup.as_ref(), table, &self.plan.reading, notes)?;
        let mut history = History::new(Store::of_entries(warmup.layout.clone(), Vec::new()));
        history.store.retain(self.plan.retain);
        if let Some(earlier) = &self.warmup {
            let panel = history.store.read(Some(&earlier.rows), None, envelope.arrival(), &mut Vec::new())?;
            history.take(panel, &mut Vec::new());
        }
        let changes = history.take(self.read(&history, table, envelope, notes)?, notes);
        // A stream that starts with a long history waits for its proper model.
        let stands_in = warmup.has_step && (!warmup.is_over || self.model.is_some());
        self.model = stands_in.then(|| stand_in(history.store.panel(), &self.plan.model)).transpose()?.map(Filed);
        let is_over = warmup.is_over;
        (self.history, self.warmup, self.is_simple) = (Some(history), Some(warmup), stands_in);
        if is_over {
            self.grow_up();
        }
        Ok(changes)
    }

    /// Fixes the layout, and calls for the first fit.
    fn grow_up(&mut self) {
        if self.warmup.take().is_some() {
            self.call_for_fit();
        }
    }

    fn call_for_fit(&mut self) {
        let Some(history) = &self.history else { return };
        let values: usize = history.series().iter().map(|series| series.present().count()).sum();
        self.fits += 1;
        self.until_refit = Forecaster::values_to_outgrow(values);
        self.pending = Some(Pending { number: self.fits, panel: Arc::new(history.store.panel()), later: Vec::new() });
    }

    /// Returns what the values did, and how many of them are anomalies.
    fn take_later(&mut self, panel: Panel, notes: &mut Vec<Note>, observer: &dyn Observer) -> Result<(Changes, usize)> {
        // Only the history keeps the rows of the periods in progress.
        let mut values = panel.clone();
        values.series.iter_mut().for_each(|series| series.periods = None);
        let changes = self.history.as_mut().map(|history| history.take(panel, notes)).unwrap_or_default();
        self.until_refit = self.until_refit.saturating_sub(changes.added + changes.corrected);
        if self.until_refit == 0 && self.plan.refits {
            self.call_for_fit();
        } else if let Some(pending) = &mut self.pending {
            pending.later.push(values.series.clone());
        }
        let Some(model) = &mut self.model else { return Ok((changes, 0)) };
        let keys = Vec::from_iter(values.series.iter().map(|series| series.key.clone()));
        // The rows are stored by now, so a failure must make the worker load the stream again.
        let anomalies = self.alerts.follow(model, values, self.plan.threshold, observer).map_err(Problem::internal)?;
        if changes.new_series > 0 {
            self.trim_archive();
        }
        self.issue(keys.iter());
        Ok((changes, anomalies))
    }

    fn adopt(&mut self, outcome: Result<Fit>) {
        self.pending = None;
        match outcome {
            Ok(Fit { model, fault, notes, alerts }) => {
                alerts.into_iter().for_each(|alerts| self.alerts = alerts);
                (self.model, self.is_simple) = (Some(Filed(model)), fault.is_some());
                (self.fault, self.notes) = (fault, notes);
                self.trim_archive();
                let tracked = self.history.iter().flat_map(History::series).take(self.plan.tracked);
                let keys = Vec::from_iter(tracked.map(|series| series.key.clone()));
                self.issue(keys.iter());
            }
            Err(problem) => self.fault = Some(problem.error),
        }
    }

    /// Goes on under another plan that reads rows in the same way. No row is dropped for it.
    fn replan(&mut self, plan: CheckedSettings) -> Result<()> {
        let Some(history) = &mut self.history else {
            self.plan = plan;
            self.trim_archive();
            return Ok(());
        };
        if encode(&plan.reading) != encode(&self.plan.reading) {
            let message = "the stream's rows were read with other settings; repeat those, or delete it first";
            return Err(Problem::conflict(message));
        }
        let longest = history.series().iter().map(|series| series.values.len()).max().unwrap_or(0);
        if plan.retain < longest.min(self.plan.retain) {
            let message = format!("that would drop stored rows; keep retain at {}", self.plan.retain);
            return Err(Problem::conflict(message).in_field("retain"));
        }
        let horizon = plan.model.horizon_on(&history.layout().calendar);
        history.check_size(0, horizon)?;
        let is_other_model = encode(&plan.model) != encode(&self.plan.model);
        if self.model.as_ref().is_some_and(|model| model.horizon() != horizon) {
            (self.model, self.is_simple) = (Some(Filed(stand_in(history.store.panel(), &plan.model)?)), true);
        }
        history.store.retain(plan.retain);
        self.plan = plan;
        self.trim_archive();
        if is_other_model && self.warmup.is_none() {
            self.call_for_fit();
        }
        Ok(())
    }

    /// The history, once it is known what its steps are.
    fn history(&self) -> Result<&History> {
        let history = self.history.as_ref().filter(|_| self.warmup.as_ref().is_none_or(|warmup| warmup.has_step));
        history.ok_or_else(|| Problem::conflict("the stream has too few rows; POST two times of some series first"))
    }

    fn model(&self) -> Result<&Forecaster> {
        self.history()?;
        self.model.as_deref().ok_or_else(|| match (&self.pending, &self.fault) {
            (None, Some(fault)) => Problem::conflict(format!("no model could be fitted: {fault}")),
            _ => Problem::unavailable("the first fit is running; try again shortly"),
        })
    }
}

impl Resource for Stream {
    const KIND: &str = "stream";
    type Status = StreamStatus;
    type Chores = Option<Refit>;

    fn take(&mut self, table: &Table, envelope: &Envelope, observer: &dyn Observer) -> Result<Receipt> {
        let mut notes = Vec::new();
        let noting = Noting::new(observer);
        let (changes, anomalies) = if !envelope.is_future && (self.history.is_none() || self.warmup.is_some()) {
            (self.take_young(table, envelope, &mut notes)?, 0)
        } else {
            let panel = self.read(self.history()?, table, envelope, &mut notes)?;
            self.grow_up();
            self.take_later(panel, &mut notes, &noting)?
        };
        let notes = notes.iter().map(worded).chain(noting.into_notes()).collect();
        let newest = RowsQuery { id: Vec::new(), last: Some(anomalies) };
        let table = (anomalies > 0).then(|| self.anomalies(&newest)).transpose().map_err(Problem::internal)?;
        Ok(Receipt { values: Some(changes), anomalies: Some(JsonRows(table)), notes, ..Receipt::default() })
    }

    fn adjust(&mut self, wanted: Self, is_original: bool) -> Result<bool> {
        if self.is_from_model() || wanted.is_from_model() {
            let message = "the stream exists, and a model file cannot replace it or be changed; delete it first";
            return if is_original { Ok(false) } else { Err(Problem::conflict(message)) };
        }
        let has_changed = encode(&wanted.plan) != encode(&self.plan);
        has_changed.then(|| self.replan(wanted.plan)).transpose().map(|_| has_changed)
    }

    fn counts_repeats(&self) -> bool {
        self.plan.reading.duplicates.is_some() && !self.plan.keeps_last()
    }

    fn status(name: &str, set_aside: usize, stream: std::result::Result<&Self, &Problem>) -> StreamStatus {
        StreamStatus::new(name, set_aside, stream)
    }

    fn export(&self) -> Result<Vec<u8>> {
        Ok(self.model()?.detached_from(&self.history()?.store).to_bytes()?)
    }

    fn migrate_format_1(stream: &mut Document<'_>) -> foretide_codec::Result<()> {
        schema::migrate_format_1(stream)
    }

    fn tend(handle: &Handle<Self>, refit: &mut Option<Refit>) -> Tended {
        refit::tend(handle, refit)
    }
}
