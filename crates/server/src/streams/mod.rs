//! A stream: a panel that grows, the model that follows it, and the rule for when to fit anew.

mod answers;
mod history;
mod pictures;
mod refit;
mod settings;
mod status;
mod youth;

use std::sync::Arc;

use foretide::{Forecaster, Model, Observer, Panel, Settings, Table};
use foretide_data::Series;
use serde::{Deserialize, Serialize};

pub(crate) use answers::{ForecastQuery, RowsQuery, Scores, SeriesQuery};
pub(crate) use history::Changes;
pub(crate) use settings::{Names, StreamSettings, names};
pub(crate) use status::{StreamState, StreamStatus};

use crate::batch::{Envelope, Receipt};
use crate::problem::{Problem, Result};
use crate::subject::{Handle, Subject, Tended};
use history::History;
use refit::{Fit, Pending, Refit};
use settings::Plan;
use youth::{Unvaried, Youth};

/// A refit waits for at least this many new values.
const FEWEST_NEW_VALUES: usize = 16;

#[derive(Serialize, Deserialize)]
pub(crate) struct Stream {
    plan: Plan,
    /// A young stream is never stored: its log holds all its rows.
    #[serde(skip)]
    youth: Option<Youth>,
    unvaried: Vec<Unvaried>,
    history: Option<History>,
    model: Option<Forecaster>,
    /// Whether the model only stands in for the one that was asked for.
    is_simple: bool,
    /// Why the latest fit failed.
    fault: Option<String>,
    /// How many fits have come due, and how many new values remain until the next.
    fits: u64,
    until_refit: usize,
    pending: Option<Pending>,
}

/// A model that needs few rows, and no time to fit.
fn stand_in(panel: Panel, settings: &Settings) -> Result<Forecaster> {
    let settings = Settings { horizon: settings.horizon, model: Model::Smoothing, ..Settings::default() };
    Ok(Forecaster::fit(panel, &settings, &())?)
}

fn update(model: &mut Forecaster, series: Vec<Series>, observer: &dyn Observer) -> Result<()> {
    model.update(Panel { layout: model.layout().clone(), series }, observer)?;
    Ok(())
}

impl Stream {
    fn planned(plan: Plan) -> Self {
        let (youth, unvaried, history, model, fault, pending) = Default::default();
        Self { plan, youth, unvaried, history, model, is_simple: false, fault, fits: 0, until_refit: 0, pending }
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
        let plan = Plan { model: model.settings().clone(), refits: false, ..StreamSettings::default().checked()? };
        let mut history = History::new(model.layout().clone(), plan.retain);
        let series = Vec::from_iter(model.series().cloned());
        history.check(&series, model.horizon())?;
        history.merge(&series);
        Ok(Self { history: Some(history), model: Some(model), ..Self::planned(plan) })
    }

    /// Checks rows against the history alone, since which model is in service at the moment is a matter of timing.
    fn check(&self, history: &History, table: &Table, series: &[Series]) -> Result<()> {
        let layout = history.layout();
        history.check(series, self.plan.model.horizon_on(&layout.calendar))?;
        if self.unvaried.is_empty() || layout.combines_rows() {
            return Ok(());
        }
        match history.first_correction(series) {
            None if table.rows() <= series.iter().map(|one| one.values.len()).sum() => Ok(()),
            _ => self.unvaried.iter().try_for_each(|column| column.check(table)),
        }
    }

    fn take_young(&mut self, table: &Table, notes: &mut Vec<String>) -> Result<Changes> {
        let youth = Youth::grown(self.youth.as_ref(), table, &self.plan.reading, notes)?;
        let mut history = History::new(youth.layout.without_rows(), self.plan.retain);
        if let Some(earlier) = &self.youth {
            let panel = history.layout().panel(Some(&earlier.rows), None, &mut Vec::new())?;
            history.panel.layout.accept(&panel);
            history.merge(&panel.series);
        }
        let panel = history.layout().panel(Some(table), None, notes)?;
        self.check(&history, table, &panel.series)?;
        history.panel.layout.accept(&panel);
        let changes = history.merge(&panel.series);
        // A stream that starts with a long history waits for its proper model.
        let stands_in = youth.has_step && (!youth.is_over || self.model.is_some());
        self.model = stands_in.then(|| stand_in(history.panel.clone(), &self.plan.model)).transpose()?;
        let is_over = youth.is_over;
        (self.history, self.youth, self.is_simple) = (Some(history), Some(youth), stands_in);
        if is_over {
            self.grow_up();
        }
        Ok(changes)
    }

    /// Fixes the layout, and calls for the first fit.
    fn grow_up(&mut self) {
        if let Some(youth) = self.youth.take() {
            self.unvaried = if self.plan.reading.id.is_empty() { youth.unvaried() } else { Vec::new() };
            self.call_for_fit();
        }
    }

    fn call_for_fit(&mut self) {
        let Some(history) = &self.history else { return };
        self.fits += 1;
        self.until_refit = (history.values / 2).max(FEWEST_NEW_VALUES);
        self.pending = Some(Pending { number: self.fits, panel: Arc::new(history.panel.clone()), later: Vec::new() });
    }

    fn take_later(&mut self, series: Vec<Series>, observer: &dyn Observer) -> Result<Changes> {
        let changes = self.history.as_mut().map(|history| history.merge(&series)).unwrap_or_default();
        self.until_refit = self.until_refit.saturating_sub(changes.added + changes.corrected);
        if self.until_refit == 0 && self.plan.refits {
            self.call_for_fit();
        } else if let Some(pending) = &mut self.pending {
            pending.later.push(series.clone());
        }
        if let Some(Err(problem)) = self.model.as_mut().map(|model| update(model, series, observer)) {
            if problem.status.is_server_error() {
                return Err(problem);
            }
            // The rows are sound, and a model that cannot take them would forecast from stale ones.
            (self.model, self.fault) = (None, Some(problem.error));
            self.call_for_fit();
        }
        Ok(changes)
    }

    fn adopt(&mut self, outcome: Result<Fit>) {
        self.pending = None;
        match outcome {
            Ok(Fit { model, fault }) => {
                (self.model, self.is_simple, self.fault) = (Some(model), fault.is_some(), fault)
            }
            Err(problem) => self.fault = Some(problem.error),
        }
    }

    /// The history, once it is known what its steps are.
    fn history(&self) -> Result<&History> {
        let history = self.history.as_ref().filter(|_| self.youth.as_ref().is_none_or(|youth| youth.has_step));
        history.ok_or_else(|| Problem::conflict("the stream has too few rows; POST two times of some series first"))
    }

    fn model(&self) -> Result<&Forecaster> {
        self.history()?;
        self.model.as_ref().ok_or_else(|| match (&self.pending, &self.fault) {
            (None, Some(fault)) => Problem::conflict(format!("no model could be fitted: {fault}")),
            _ => Problem::unavailable("the first fit is running; try again shortly"),
        })
    }
}

impl Subject for Stream {
    const KIND: &str = "stream";
    type Status = StreamStatus;
    type Chores = Option<Refit>;

    fn take(&mut self, table: &Table, envelope: &Envelope, observer: &dyn Observer) -> Result<Receipt> {
        let mut notes = Vec::new();
        let changes = if !envelope.is_future && (self.history.is_none() || self.youth.is_some()) {
            self.take_young(table, &mut notes)?
        } else {
            let (history, (rows, future)) =
                (self.history()?, if envelope.is_future { (None, Some(table)) } else { (Some(table), None) });
            let panel = history.layout().panel(rows, future, &mut notes)?;
            self.check(history, rows.unwrap_or(&Table::new()), &panel.series)?;
            self.grow_up();
            self.history.iter_mut().for_each(|history| history.panel.layout.accept(&panel));
            self.take_later(panel.series, observer)?
        };
        Ok(Receipt { values: Some(changes), notes, ..Receipt::default() })
    }

    fn counts_repeats(&self) -> bool {
        self.plan.reading.duplicates.is_some() && !self.plan.keeps_last()
    }

    fn status(name: &str, stream: std::result::Result<&Self, &Problem>) -> StreamStatus {
        StreamStatus::new(name, stream)
    }

    fn export(&self) -> Result<Vec<u8>> {
        // The history, and not the model, has been keeping the rows of the periods in progress.
        let mut model = self.model()?.clone();
        model.update(Panel { layout: self.history()?.layout().clone(), series: Vec::new() }, &())?;
        Ok(model.to_bytes()?)
    }

    fn is_storable(&self) -> bool {
        self.youth.is_none()
    }

    fn tend(handle: &Handle<Self>, refit: &mut Option<Refit>) -> Tended {
        refit::tend(handle, refit)
    }
}
