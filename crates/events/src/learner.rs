//! The learner that users hold.

use std::path::Path;

use foretide_data::model_file;
use foretide_data::store::{Arrival, Repeats};
use foretide_data::{Error, ErrorKind, Result, Span, Table, Value, Zone};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::engine::Engine;
use crate::event::HOUR;
use crate::models::Shape;
use crate::reader::{Events, Reader};
use crate::{Predictions, Progress, Scores, Settings, Task};

/// Features are searched for one that gives the label away only if the loss is below this share of a constant's.
const SUSPECT_LOSS: f64 = 0.7;

/// Learns to predict a label from a stream of timestamped events.
///
/// The first table fixes the columns, the spelling of times and the [`Task`]. Given those, any way of cutting a stream
/// into tables, with any saving and loading in between, gives the same predictions and the same state.
#[derive(Clone, Debug)]
pub struct Learner {
    pub(crate) settings: Settings,
    pub(crate) state: Option<State>,
}

/// What exists once there has been an event.
#[derive(Clone, Debug)]
pub(crate) struct State {
    pub reader: Reader,
    pub engine: Engine,
    pub shape: Shape,
}

/// Serde carries it as the bytes of its file.
impl Serialize for Learner {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&self.to_bytes().map_err(serde::ser::Error::custom)?)
    }
}

impl<'de> Deserialize<'de> for Learner {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        Self::from_bytes(&serde_bytes::ByteBuf::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}

/// The present instant.
pub(crate) fn now() -> i64 {
    Arrival::now(Repeats::Unknown).time
}

/// How the prediction for a typical event varies over one period, with all drift left out.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct CycleShape {
    /// The period.
    pub period: Span,
    /// The class whose probability this is, if the label has classes.
    pub class: Option<String>,
    /// The mean prediction in each equal part of the period. A day starts at local midnight, and a week on Monday.
    pub values: Vec<f64>,
    /// Whether events have come in each part. Where none have, its value is only a guess.
    pub has_events: Vec<bool>,
}

/// A table read for learning, with the reader as that left it.
pub(crate) struct Read {
    pub reader: Reader,
    events: Events,
}

impl Read {
    pub(crate) fn new(table: &Table, reader: Option<&Reader>, settings: &Settings, now: i64) -> Result<Self> {
        let mut reader = reader.map_or_else(|| Reader::new(table, settings), |reader| Ok(reader.clone()))?;
        Ok(Self { events: reader.labelled(table, settings, now)?, reader })
    }
}

fn one_row(event: &[(&str, Value<'_>)]) -> Table {
    let mut table = Table::new();
    for &(name, value) in event {
        match value {
            Value::Missing => table.push_numbers(name, vec![f64::NAN]),
            Value::Number(number) => table.push_numbers(name, vec![number]),
            Value::Text(text) => table.push_text(name, [text]),
        }
    }
    table
}

impl Learner {
    /// A learner that has seen nothing.
    ///
    /// # Errors
    /// If a setting is out of range, or has no meaning for the method.
    pub fn new(settings: Settings) -> Result<Self> {
        Ok(Self { settings: settings.checked()?, state: None })
    }

    /// Learns from events, and returns the prediction for each that was made from the blocks before its own.
    ///
    /// # Errors
    /// If an event's time or label is unreadable, too [late](Settings::lateness) or far in the future. The message names its line,
    /// and nothing has been learned. Also if a [fixed rate](Settings::rate) has made the weights diverge.
    pub fn learn(&mut self, events: &Table) -> Result<Predictions> {
        self.learn_as_of(events, now())
    }

    /// [`Self::learn`] for events that came at this instant, in microseconds from 1970, as when a log is replayed.
    pub fn learn_as_of(&mut self, events: &Table, now: i64) -> Result<Predictions> {
        if events.rows() == 0 {
            return self.predict(events);
        }
        self.learn_read(Read::new(events, self.reader(), &self.settings, now)?)
    }

    /// Does what [`learn`](Self::learn) does for one event, given as named cells that include its time and label.
    pub fn learn_one(&mut self, event: &[(&str, Value<'_>)]) -> Result<Predictions> {
        self.learn(&one_row(event))
    }

    /// Confirms that [`learn`](Self::learn) would accept these events, as one may want to before logging them.
    pub fn check(&self, events: &Table) -> Result<()> {
        if events.rows() == 0 { Ok(()) } else { Read::new(events, self.reader(), &self.settings, now()).map(drop) }
    }

    pub(crate) fn learn_read(&mut self, Read { reader, events }: Read) -> Result<Predictions> {
        let state = self.state.get_or_insert_with(|| {
            let engine = Engine::new(&self.settings, reader.task, reader.features().len());
            State { reader: reader.clone(), shape: engine.shape(&self.settings), engine }
        });
        let values = state.engine.learn(&events, reader.classes.len().max(1), &self.settings, &state.shape);
        state.reader = reader;
        self.predictions(values)
    }

    /// Predicts events from all that has been learned, and changes nothing. They need no label and no order.
    ///
    /// Before any learning, a prediction is 0.5 if the task was given as binary, and otherwise NaN.
    ///
    /// # Errors
    /// If an event's time is unreadable.
    pub fn predict(&self, events: &Table) -> Result<Predictions> {
        let Some(State { reader, engine, shape }) = self.state.as_ref().filter(|_| events.rows() > 0) else {
            let guess = if self.settings.task == Some(Task::Binary) { 0.5 } else { f64::NAN };
            return Ok(Predictions { values: vec![guess; events.rows()], classes: self.classes().to_vec() });
        };
        let events = reader.clone().unlabelled(events, &self.settings)?;
        let events = events.times.iter().enumerate().map(|(event, &time)| (time, events.cells(event)));
        self.predictions(engine.predict(events, &self.settings, shape))
    }

    /// Does what [`predict`](Self::predict) does for one event, given as named cells that include its time.
    pub fn predict_one(&self, event: &[(&str, Value<'_>)]) -> Result<Predictions> {
        self.predict(&one_row(event))
    }

    fn predictions(&self, values: Vec<f64>) -> Result<Predictions> {
        if values.iter().any(|value| !value.is_finite()) {
            return Err(Error::new(
                ErrorKind::Diverged,
                "the weights have diverged; start again with a lower rate, or none",
            ));
        }
        Ok(Predictions { values, classes: self.classes().to_vec() })
    }

    pub(crate) fn reader(&self) -> Option<&Reader> {
        self.state.as_ref().map(|state| &state.reader)
    }

    /// Reads a learner that [`save`](Self::save) wrote.
    pub fn load(path: &Path) -> Result<Self> {
        model_file::load(path)
    }

    /// Writes all its state to one file, atomically.
    pub fn save(&self, path: &Path) -> Result<()> {
        model_file::save(self, path)
    }

    /// Reads the content of a saved file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        model_file::decode(bytes)
    }

    /// The content that [`save`](Self::save) writes.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        model_file::encode(self)
    }

    /// Its settings.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The kind of label, once that is known.
    pub fn task(&self) -> Option<Task> {
        self.reader().map(|reader| reader.task).or(self.settings.task)
    }

    /// The columns that it learns from, once it has begun.
    pub fn features(&self) -> Vec<&str> {
        self.reader().into_iter().flat_map(Reader::features).collect()
    }

    /// The features that have held both numbers and text, which may be a slip. Their text is taken as categories.
    pub fn mixed_features(&self) -> Vec<&str> {
        self.reader().into_iter().flat_map(Reader::mixed).collect()
    }

    /// The zone of its events' clock, if one is known.
    pub fn zone(&self) -> Option<&Zone> {
        self.reader()?.time.zone()
    }

    /// The classes seen so far, in order of first appearance.
    pub fn classes(&self) -> &[String] {
        self.reader().map_or(&[], |reader| &reader.classes)
    }

    /// The periods that it follows, once it has begun. One that it detected comes last.
    pub fn periods(&self) -> Vec<Span> {
        let cycles = self.state.iter().flat_map(|state| state.engine.cycles.active());
        cycles.filter_map(|cycle| Span::from_micros(cycle.period)).collect()
    }

    /// The scores of the predictions that [`learn`](Self::learn) has returned, if any.
    pub fn scores(&self) -> Option<Scores> {
        let State { reader, engine, .. } = self.state.as_ref()?;
        let scores = engine.tally.scores();
        let is_too_good = scores.loss < SUSPECT_LOSS * scores.constant_loss;
        let features = if is_too_good { reader.features.len() } else { 0 };
        let giveaways = engine.witnesses.giveaways(reader.task, features).into_iter();
        let giveaways = giveaways.map(|feature| reader.features[feature].name.clone()).collect();
        Some(Scores { stale: engine.staleness.scores(&scores), giveaways, ..scores })
    }

    /// The running losses at fewer than 256 evenly spaced points of the stream.
    pub fn history(&self) -> &[Progress] {
        self.state.as_ref().map_or(&[], |state| &state.engine.tally.history)
    }

    /// What it has learned of each period, for each class if there are classes.
    pub fn shapes(&self) -> Vec<CycleShape> {
        let Some(State { reader, engine, shape }) = &self.state else { return Vec::new() };
        let mut shapes = Vec::new();
        for period in self.periods() {
            let length = period.micros();
            let points = (period.micros() / HOUR).clamp(48, 168);
            let middle = |point| (length as f64 * (point as f64 + 0.5) / points as f64) as i64;
            let means: Vec<_> =
                (0..points).map(|point| engine.typical(length, middle(point), &self.settings, shape)).collect();
            let start = |point| (length as f64 * point as f64 / points as f64) as i64;
            let has_events = |point| engine.hours.has_events(length, start(point)..start(point + 1));
            shapes.extend((0..reader.classes.len().max(1)).map(|output| CycleShape {
                period,
                class: reader.classes.get(output).cloned(),
                values: means.iter().map(|mean| mean[output]).collect(),
                has_events: (0..points).map(has_events).collect(),
            }));
        }
        shapes
    }
}
