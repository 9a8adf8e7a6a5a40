//! What a stream says of itself.

use std::collections::BTreeMap;

use serde::Serialize;
use utoipa::ToSchema;

use super::{Scores, Stream};
use crate::problem::Problem;

/// A wide table's targets are listed only up to this many.
const MOST_COLUMNS: usize = 100;

/// What answers a request for a forecast.
#[derive(Clone, Copy, Default, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum StreamState {
    /// Nothing yet: there are too few rows.
    #[default]
    Empty,
    /// Nothing yet: the first fit is running.
    Fitting,
    /// Exponential smoothing, until the model that was asked for can be fitted.
    Simple,
    /// The model that was asked for.
    Ready,
    /// Nothing: `error` says why.
    Failed,
}

/// A stream, as of its last acknowledged batch.
#[derive(Clone, Default, Serialize, ToSchema)]
pub(crate) struct StreamStatus {
    pub name: String,
    pub state: StreamState,
    /// Whether a fit is running or waiting to. Once this is false, the forecasts depend on the batches alone.
    pub fitting: bool,
    /// How many fits have come due.
    pub fits: u64,
    /// The rows stored: the pairs of an id and a time that have a value.
    pub observations: usize,
    pub series: usize,
    /// How many anomalies it has found.
    pub anomalies: u64,
    /// The newest steps of each series that are stored.
    pub retain: usize,
    /// The calendar that the rows showed.
    pub calendar: Option<String>,
    /// The role of each of the first hundred columns: time, id, target, known, past, constant or unused.
    pub columns: BTreeMap<String, String>,
    /// The steps in a forecast.
    pub horizon: Option<usize>,
    /// The model in service, in one line.
    pub model: Option<String>,
    /// How its forecasts have fared since it was fitted.
    pub scores: Option<Scores>,
    /// What the latest fit had to say, such as the values that it masked.
    pub notes: Vec<String>,
    /// Logged batches that a restart could not take. `/v1/set-aside` has them.
    pub set_aside: usize,
    /// Why the stream or its latest fit failed.
    pub error: Option<String>,
}

impl StreamStatus {
    pub(super) fn new(name: &str, set_aside: usize, stream: Result<&Stream, &Problem>) -> Self {
        let blank = Self { name: name.to_owned(), set_aside, ..Self::default() };
        let stream = match stream {
            Ok(stream) => stream,
            Err(problem) => return Self { state: StreamState::Failed, error: Some(problem.error.clone()), ..blank },
        };
        let history = stream.history.as_ref();
        let model = stream.model.as_ref();
        let columns = history.iter().flat_map(|history| history.layout().columns()).take(MOST_COLUMNS);
        Self {
            state: match model {
                Some(_) if stream.is_simple => StreamState::Simple,
                Some(_) => StreamState::Ready,
                None if stream.pending.is_some() => StreamState::Fitting,
                None if stream.fault.is_some() => StreamState::Failed,
                None => StreamState::Empty,
            },
            fitting: stream.pending.is_some(),
            fits: stream.fits,
            observations: history.map_or(0, |history| history.rows),
            series: history.map_or(0, |history| history.series().len()),
            anomalies: stream.alerts.total,
            retain: history.map_or(stream.plan.retain, |history| history.store.retained()),
            calendar: stream.history().ok().map(|history| history.layout().calendar.to_string()),
            columns: columns.map(|column| (column.name, column.role.to_owned())).collect(),
            horizon: model.map(|model| model.horizon()).or(stream.plan.model.horizon),
            model: model.map(|model| model.summary()),
            scores: model.and_then(|model| Some(Scores::new(&model.scoreboard().total()?, model))),
            notes: stream.notes.clone(),
            error: stream.fault.clone(),
            ..blank
        }
    }
}
