//! The learner on events, by whole tables and one event at a time.

use std::path::PathBuf;
use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use foretide::data::Value;
use foretide::events::{Learner, Predictions, Scored, Settings};
use foretide::{Error, ErrorKind, Observer, Result, Table};
use foretide_report::LearnerPlot;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyString};
use serde_json::json;

use crate::errors::OrRaise;
use crate::job::Job;
use crate::options::{self, Json};
use crate::plots::Plot;
use crate::tables::{Arrow, Source, arrow};

/// Events between reports of progress.
const BATCH: usize = 1 << 16;

#[pyclass(frozen, module = "foretide._native")]
pub(crate) struct EventLearner(Box<RwLock<Learner>>);

/// One cell of an event.
enum Cell {
    Number(f64),
    Text(String),
}

impl FromPyObject<'_, '_> for Cell {
    type Error = PyErr;

    fn extract(cell: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        Ok(if cell.is_none() {
            Self::Number(f64::NAN)
        } else if let Ok(text) = cell.cast::<PyString>() {
            Self::Text(text.to_str()?.into())
        } else if let Ok(number) = cell.cast::<PyFloat>() {
            Self::Number(number.value())
        } else if let Ok(flag) = cell.cast::<PyBool>() {
            Self::Text(flag.is_true().to_string())
        } else {
            // Integers, times and NumPy's scalars all print as a file would hold them, and long ids keep every digit.
            Self::Text(cell.str()?.to_str()?.into())
        })
    }
}

fn with_cells<T>(event: &Bound<'_, PyDict>, work: impl FnOnce(&[(&str, Value<'_>)]) -> Result<T>) -> PyResult<T> {
    let cells = event.iter().map(|(name, cell)| Ok((name.str()?.to_string(), cell.extract()?)));
    let cells: Vec<(String, Cell)> = cells.collect::<PyResult<_>>()?;
    let named = cells.iter().map(|(name, cell)| match cell {
        Cell::Number(number) => (name.as_str(), Value::Number(*number)),
        Cell::Text(text) => (name.as_str(), Value::Text(text)),
    });
    work(&Vec::from_iter(named)).or_raise(event.py())
}

fn batches(events: &Table) -> impl Iterator<Item = Result<Table>> + Send {
    (0..events.rows()).step_by(BATCH).map(|first| Ok(events.slice(first..first + BATCH)))
}

/// Joins the scored batches of `events`, which came from `source`.
fn gather(scored: Scored<'_>, source: &Source, events: &Table, observer: &dyn Observer) -> Result<Table> {
    Table::gather(scored.enumerate().map(|(done, batch)| {
        observer.progress("events", done * BATCH, events.rows());
        if observer.cancelled() {
            return Err(Error::new(ErrorKind::Cancelled, "cancelled"));
        }
        Ok(source.extended(batch?, events.columns().len()))
    }))
}

fn beside(predictions: Predictions, source: &Source, events: &Table) -> Table {
    source.extended(predictions.beside(events), events.columns().len())
}

impl EventLearner {
    pub(crate) fn decode(bytes: &[u8]) -> Result<Self> {
        Learner::from_bytes(bytes).map(|learner| Self(Box::new(learner.into())))
    }

    fn learner(&self) -> RwLockReadGuard<'_, Learner> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn learner_mut(&self) -> RwLockWriteGuard<'_, Learner> {
        self.0.write().unwrap_or_else(PoisonError::into_inner)
    }
}

#[pymethods]
impl EventLearner {
    #[new]
    fn unpickle(py: Python<'_>, bytes: &[u8]) -> PyResult<Self> {
        py.detach(|| Self::decode(bytes)).or_raise(py)
    }

    fn __getnewargs__(&self, py: Python<'_>) -> PyResult<(Vec<u8>,)> {
        py.detach(|| Ok((self.learner().to_bytes()?,))).or_raise(py)
    }

    #[staticmethod]
    fn start(py: Python<'_>, settings: Json<Settings>, set: Vec<(String, String)>) -> PyResult<Self> {
        let Json(mut settings) = settings;
        set.iter().try_for_each(|(key, value)| settings.set(key, value)).or_raise(py)?;
        Learner::new(settings).map(|learner| Self(Box::new(learner.into()))).or_raise(py)
    }

    fn learn(&self, job: Job<'_>, source: Source) -> PyResult<Arrow> {
        job.run(|observer| {
            let events = source.table()?;
            let mut learner = self.learner_mut();
            events.notes().iter().for_each(|note| observer.note(note));
            let mixed = learner.mixed_features().len();
            let warning = |learner: &Learner| learner.scores().and_then(|scores| scores.warning());
            let was_warned = warning(&learner).is_some();
            let scored = if events.rows() <= BATCH {
                beside(learner.learn(&events)?, &source, &events)
            } else {
                // A copy learns, so that a late fault or Ctrl-C teaches nothing.
                let mut copy = learner.clone();
                let scored = copy.learn_stream(batches(&events), |all| gather(all, &source, &events, observer))?;
                *learner = copy;
                scored
            };
            if learner.mixed_features().len() > mixed {
                let names = foretide::data::words::list(learner.mixed_features());
                observer.note(&format!("found both numbers and text in {names}; give `missing` or `categorical`"));
            }
            warning(&learner).filter(|_| !was_warned).iter().for_each(|note| observer.report(note));
            arrow(&scored)
        })
    }

    /// The candidates' predictions, and their numbers from the best down.
    fn rank(&self, job: Job<'_>, source: Source) -> PyResult<(Arrow, Vec<usize>)> {
        job.run(|_| {
            let candidates = source.table()?;
            let predictions = self.learner().predict(&candidates)?;
            let no_order = || {
                foretide::Error::new(foretide::ErrorKind::Settings, "a label with classes gives no order; use predict")
            };
            let order = predictions.ranking().ok_or_else(no_order)?;
            Ok((arrow(&beside(predictions, &source, &candidates))?, order))
        })
    }

    fn predict(&self, job: Job<'_>, source: Source) -> PyResult<Arrow> {
        job.run(|observer| {
            let events = source.table()?;
            let learner = self.learner();
            let absent = Vec::from_iter(learner.features().into_iter().filter(|name| events.column(name).is_none()));
            if !absent.is_empty() {
                let names = foretide::data::words::list(absent);
                observer.note(&format!("the events lack {names}, so that is taken as missing"));
            }
            arrow(&if events.rows() <= BATCH {
                beside(learner.predict(&events)?, &source, &events)
            } else {
                learner.predict_stream(batches(&events), |all| gather(all, &source, &events, observer))?
            })
        })
    }

    // One event takes less time than handing it to another thread would, so these two keep the GIL.

    fn learn_one(&self, event: &Bound<'_, PyDict>) -> PyResult<()> {
        with_cells(event, |cells| self.learner_mut().learn_one(cells).map(drop))
    }

    /// One value, or a probability for each of the classes.
    fn predict_one(&self, event: &Bound<'_, PyDict>) -> PyResult<(Vec<f64>, Vec<String>)> {
        let predictions = with_cells(event, |cells| self.learner().predict_one(cells))?;
        Ok((predictions.values().to_vec(), predictions.classes().to_vec()))
    }

    /// The plot, and its facts.
    fn explain(&self, job: Job<'_>) -> PyResult<(Plot, String)> {
        job.run(|_| {
            let plot = LearnerPlot::new(&self.learner());
            Ok((Plot::of(&plot), options::json(plot.facts())))
        })
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        py.detach(|| self.learner().save(&path)).or_raise(py)
    }

    #[getter]
    fn label(&self) -> String {
        self.learner().settings().label.clone()
    }

    #[getter]
    fn task(&self) -> Option<String> {
        self.learner().task().map(|task| task.to_string())
    }

    fn facts(&self, py: Python<'_>) -> String {
        py.detach(|| {
            let learner = self.learner();
            let features = learner.features();
            let periods = learner.periods();
            let scores = learner.scores();
            options::json(&json!({ "features": features, "periods": periods, "scores": scores }))
        })
    }
}
