//! How a learner is stored, and how one of format 1 is brought up to date. Its file has one section.

use foretide_codec::{Document, Fault, Stored, by_serde, choice, decode, encode, record, wrapper, write_fields};
use foretide_data::Result;
use foretide_data::model_file::{Kind, Saved, Sections};

use crate::clock::Clock;
use crate::cycles::{Cycle, Cycles};
use crate::engine::{Engine, Labels};
use crate::event::{Cell, Time};
use crate::giveaways::Witnesses;
use crate::hours::Hours;
use crate::learner::State;
use crate::models::migrate_model;
use crate::moments::Moments;
use crate::periodogram::Periodogram;
use crate::reader::{Field, Reader};
use crate::reservoir::Reservoir;
use crate::rows::{Journal, Rows};
use crate::scores::ScoreSums;
use crate::staleness::Staleness;
use crate::terms::{Encoder, Recent, Scale};
use crate::{Learner, Progress, Settings, Task};

by_serde!(Settings, Task);
wrapper!(Hours);
record!(Clock { latest: "latest", longest_gap: "longest_gap", ahead: "ahead" });
record!(Cycle { period: "period", origin: "origin", harmonics: "harmonics", slots: "slots" });
record!(Cycles { cycles: "cycles", search: "search" });
record!(Periodogram { start: "start", doublings: "doublings", bins: "bins", reviewed: "reviewed" });
record!(Moments { count: "count", mean: "mean", squares: "squares" });
record!([T: Stored, const N: usize] Reservoir<T, N> { items: "items", offered: "offered" });
record!([T: Stored] Rows<T> {
    bits: "bits",
    weights: "weights",
    used: "used",
    buckets: "buckets",
    journal: "journal",
} unstored { index: Default::default() });
record!([T: Stored] Journal<T> { began: "began", rows: "rows", entries: "entries" } unstored { places: Vec::new() });
record!(Staleness { day: "day", days: "days", fresh: "fresh", stale: "stale" });
record!(Witnesses { sides: "sides" });
record!(ScoreSums {
    task: "task",
    events: "events",
    loss: "loss",
    right: "right",
    counts: "counts",
    labels: "labels",
    ranks: "ranks",
    history: "history",
});
record!(Scale { moments: "moments", sample: "sample", edges: "edges", recurs: "recurs" });
record!(Recent { counts: "counts", added: "added" });
record!(Encoder { scales: "scales", recent: "recent", expands: "expands" });
record!(Time { instant: "instant", local: "local" });
choice!(Cell { "Missing" => Missing, "Number" => Number(value), "Category" => Category(value) });
record!(Labels { scale: "scale", outputs: "outputs" });
record!(Engine {
    task: "task",
    encoder: "encoder",
    cycles: "cycles",
    models: "models",
    labels: "labels",
    published: "published",
    at_midnight: "at_midnight",
    now: "now",
    block: "block",
    block_began: "block_began",
    tally: "tally",
    staleness: "staleness",
    witnesses: "witnesses",
    hours: "hours",
    sample: "sample",
});
record!(Field {
    name: "name",
    is_categorical: "is_categorical",
    decimal: "decimal",
    has_numbers: "has_numbers",
    has_text: "has_text",
});
record!(Reader {
    time: "time",
    label: "label",
    features: "features",
    task: "task",
    classes: "classes",
    clock: "clock",
});
record!(Progress { instant: "instant", events: "events", loss: "loss", constant_loss: "constant_loss" });

/// A learner whose parts have not been checked.
struct Unchecked {
    settings: Settings,
    reader: Option<Reader>,
    engine: Option<Engine>,
}

record!(Unchecked { settings: "settings", reader: "reader", engine: "engine" });

impl Saved for Learner {
    const KIND: Kind = Kind::Events;

    fn sections(&self) -> impl Iterator<Item = Vec<u8>> {
        let settings = &self.settings;
        let mut bytes = Vec::new();
        let out = &mut bytes;
        if let Some(State { reader, engine, shape: _ }) = &self.state {
            write_fields!(out, settings: "settings", reader: "reader", engine: "engine");
        } else {
            Unchecked { settings: settings.clone(), reader: None, engine: None }.write(out);
        }
        [bytes].into_iter()
    }

    fn from_sections(sections: Sections<'_>) -> Result<Self> {
        let disagreement = || Fault::new("the learner's parts do not fit one another");
        let Unchecked { settings, reader, engine } = decode(&sections.next().ok_or_else(disagreement)??)?;
        let settings = settings.checked().map_err(Fault::new)?;
        let restore = |(reader, mut engine): (Reader, Engine)| {
            engine.restore(&settings, reader.task, reader.features().len(), reader.classes.len().max(1))?;
            Some(State { reader, shape: engine.shape(&settings), engine })
        };
        let state = reader.zip(engine).map(|parts| restore(parts).ok_or_else(disagreement)).transpose()?;
        Ok(Self { settings, state })
    }

    fn from_format_1(body: &[u8]) -> foretide_codec::Result<Vec<Vec<u8>>> {
        let mut learner = Document::new(body);
        let (mut reader, mut engine) = match learner.take("state")?.present() {
            Some(state) => (state.take("reader")?, state.take("engine")?),
            None => (Document::nil(), Document::nil()),
        };
        if let Some(reader) = reader.present() {
            let latest = reader.take("latest")?.read()?;
            reader.set("clock", Document::of(&Clock { latest, ..Clock::default() }))?;
        }
        if let Some(engine) = engine.present() {
            engine.get("models")?.items()?.iter_mut().try_for_each(migrate_model)?;
            let task = engine.get("task")?.read()?;
            engine.set("staleness", Document::of(&Staleness::new(task)))?;
            engine.set("at_midnight", Document::of(&Labels::default()))?;
            engine.set("witnesses", Document::of(&Witnesses::default()))?;
            // It did not count its events by the hour, but its sample shows roughly when they came.
            let sample: Reservoir<(Time, Vec<Cell>), 128> = engine.get("sample")?.read()?;
            let mut hours = Hours::default();
            sample.items.iter().for_each(|(time, _)| hours.add(time.local));
            engine.set("hours", Document::of(&hours))?;
        }
        learner.set("reader", reader)?;
        learner.set("engine", engine)?;
        Ok(vec![encode(&learner)])
    }
}
