//! Fitting in the background.
//!
//! The batch that makes a refit due freezes a copy of the history. The new model is fitted on that copy, and then takes
//! the later batches one by one. So it is the same model however long the fit takes, and however often it starts over.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use foretide::{Forecaster, Observer, Panel, Settings};
use foretide_data::{Layout, Series};

use super::alerts::Alerts;
use super::{Stream, stand_in};
use crate::notes::Noting;
use crate::problem::{Result, contained};
use crate::resource::Message;
use crate::resource::{Handle, Tended};
use crate::threads::{Pace, spawn_alone};

/// A fit on fewer values than this is too quick to wait its turn behind long ones.
const QUICK_VALUES: usize = 150;
/// A new model catches up for this long between two groups of batches.
const SLICE: Duration = Duration::from_millis(5);

/// A fit that is due.
pub(crate) struct Pending {
    /// Which of the stream's fits it is. A later one takes its place.
    pub number: u64,
    pub panel: Arc<Panel>,
    /// The batches since.
    pub later: Vec<Vec<Series>>,
}

/// The work on a [`Pending`] fit. Dropping it cancels the fit.
pub(crate) struct Refit {
    number: u64,
    pace: Arc<Pace>,
    outcome: Receiver<Result<Fit>>,
    fit: Option<Fit>,
    /// How many later batches the new model has taken, and how many it lacked after the last slice.
    taken: usize,
    lacking: usize,
}

pub(crate) struct Fit {
    pub model: Forecaster,
    /// Why the model that was asked for could not be fitted, if this one stands in for it.
    pub fault: Option<String>,
    pub notes: Vec<String>,
    /// What it made of the batches that came while there was no model to judge them.
    pub(super) alerts: Option<Alerts>,
}

impl Drop for Refit {
    fn drop(&mut self) {
        self.pace.cancel();
    }
}

fn fit(panel: &Panel, settings: &Settings, must_answer: bool, pace: &Pace) -> Result<Fit> {
    let noting = Noting::new(pace);
    let alerts = must_answer.then(Alerts::default);
    match contained(|| Ok(Forecaster::fit(panel.clone(), settings, &noting)?)) {
        Ok(model) => Ok(Fit { model, fault: None, notes: noting.into_notes(), alerts }),
        Err(problem) if must_answer && !pace.cancelled() => Ok(Fit {
            model: contained(|| stand_in(panel.clone(), settings))?,
            fault: Some(problem.error),
            notes: Vec::new(),
            alerts,
        }),
        Err(problem) => Err(problem),
    }
}

impl Refit {
    fn start(handle: &Handle<Stream>, stream: &Stream, pending: &Pending) -> Self {
        let resources = handle.resources.clone();
        let inbox = handle.inbox.clone();
        let (sender, outcome) = channel();
        let panel = pending.panel.clone();
        let settings = stream.plan.model.clone();
        let must_answer = stream.model.is_none();
        let pace = Arc::new(resources.threads.pace());
        let span = tracing::Span::current();
        let unstarted = sender.clone();
        let refit = Self { number: pending.number, pace: pace.clone(), outcome, fit: None, taken: 0, lacking: 0 };
        let work = move || {
            let values: usize = panel.series.iter().map(|series| series.values.len()).sum();
            let _turn = (values >= QUICK_VALUES).then(|| resources.runtime.block_on(resources.threads.turn_to_fit()));
            drop(resources);
            if !pace.cancelled() {
                span.in_scope(|| tracing::info!(values, "fitting"));
                // Nobody listens to a fit that was cancelled.
                _ = sender.send(fit(&panel, &settings, must_answer, &pace));
                _ = inbox.send(Message::Wake);
            }
        };
        spawn_alone("fit", work).unwrap_or_else(|problem| _ = unstarted.send(Err(problem)));
        refit
    }

    /// Gives the new model some of the later batches, and returns it once it has had all.
    fn catch_up(&mut self, layout: &Layout, later: &[Vec<Series>], threshold: f64) -> Result<Option<Fit>> {
        if self.fit.is_none() {
            let Ok(outcome) = self.outcome.try_recv() else { return Ok(None) };
            (self.fit, self.lacking) = (Some(outcome?), later.len());
        }
        let Some(Fit { model, alerts, .. }) = &mut self.fit else { return Ok(None) };
        let deadline = Instant::now() + SLICE;
        // Each slice must gain on the writers, however fast they are.
        while self.taken < later.len() && (Instant::now() < deadline || later.len() - self.taken >= self.lacking) {
            let rows = Panel { layout: layout.clone(), series: later[self.taken].clone() };
            contained(|| match alerts {
                Some(alerts) => Ok(alerts.follow(model, rows, threshold, &*self.pace).map(drop)?),
                None => Ok(model.follow(rows, &*self.pace).map(drop)?),
            })?;
            self.taken += 1;
        }
        self.lacking = later.len() - self.taken;
        Ok(self.fit.take_if(|_| self.lacking == 0))
    }
}

/// Starts the fit that is due, or carries it on, and puts the new model in service when it is ready.
pub(super) fn tend(handle: &Handle<Stream>, refit: &mut Option<Refit>) -> Tended {
    let outcome = handle.read(|state| {
        let due = state.as_ref().ok().and_then(|stream| Some((stream, stream.pending.as_ref()?)));
        refit.take_if(|refit| due.is_none_or(|(_, pending)| pending.number != refit.number));
        let (stream, pending) = due?;
        let layout = stream.history.as_ref()?.layout();
        let refit = refit.get_or_insert_with(|| Refit::start(handle, stream, pending));
        refit.catch_up(layout, &pending.later, stream.plan.threshold).transpose()
    });
    let Some(outcome) = outcome else {
        return if refit.as_ref().is_some_and(|refit| refit.fit.is_some()) {
            Tended::Unfinished
        } else {
            Tended::Waiting
        };
    };
    *refit = None;
    match &outcome {
        Ok(Fit { model, fault, .. }) => tracing::info!(model = model.summary(), fault, "fitted"),
        Err(problem) => tracing::warn!(%problem, "the fit failed, so the last model stays"),
    }
    handle.change(|state| state.as_mut().map(|stream| stream.adopt(outcome)).ok());
    Tended::Finished
}
