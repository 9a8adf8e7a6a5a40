//! How a stream is stored, and how one of format 1 is brought up to date.

use foretide_codec::{Document, Result, Stored, read_fields, record, wire, wrapper};
use foretide_data::model_file::Kind;
use foretide_data::store::{Register, Store, migrate_layout, migrate_series};

use super::Stream;
use super::alerts::Alerts;
use super::history::History;
use super::issued::{Archive, Issued};
use super::refit::Pending;
use super::settings::{CheckedSettings, TRACKED};
use super::warmup::Warmup;
use crate::schema::migrate_model;

record!(Stream {
    plan: "plan",
    warmup: "youth",
    history: "history",
    model: "model",
    is_simple: "is_simple",
    fault: "fault",
    notes: "notes",
    fits: "fits",
    until_refit: "until_refit",
    pending: "pending",
    alerts: "alerts",
    archive: "issued",
});
record!(Alerts { monitor: "monitor", recent: "recent", total: "total" });
record!(Issued { origin: "origin", numbers: "numbers" });
wrapper!(Archive);
record!(CheckedSettings {
    model: "model",
    reading: "reading",
    retain: "retain",
    refits: "refits",
    threshold: "threshold",
    tracked: "tracked"
});
record!(Pending { number: "number", panel: "panel", later: "later" });
record!(Warmup { rows: "rows", layout: "layout", has_step: "has_step", is_over: "is_over", cells_read: "cells_read" });

impl Stored for History {
    fn write(&self, out: &mut Vec<u8>) {
        wire::write_record(3, out);
        wire::write_field("layout", self.layout(), out);
        wire::write_field("register", self.store.register(), out);
        wire::write_text("series", out);
        Stored::write_list(self.series(), out);
    }

    fn read(input: &mut &[u8]) -> Result<Self> {
        read_fields!(input, layout: "layout", register: "register", series: "series");
        Store::restore(layout, series, register).map(Self::new)
    }
}

/// Format 1 never stored a young stream, whose log held all its rows.
pub(super) fn migrate_format_1(stream: &mut Document<'_>) -> Result<()> {
    stream.set("youth", Document::nil())?;
    stream.set("notes", Document::List(Vec::new()))?;
    stream.set("alerts", Document::of(&Alerts::default()))?;
    stream.set("issued", Document::of(&Archive::default()))?;
    stream.get("plan")?.set("threshold", Document::of(&foretide::USUAL_THRESHOLD))?;
    stream.get("plan")?.set("tracked", Document::of(&TRACKED))?;
    migrate_model(stream.get("model")?, Kind::Forecaster);
    // What the history itself retained may have shrunk without need.
    let retained = stream.get("plan")?.get("retain")?.read()?;
    let lone_ids = stream.take("unvaried")?;
    if let Some(history) = stream.get("history")?.present() {
        *history = history.take("panel")?;
        let register = migrate_panel(history, retained)?;
        history.set("register", Document::of(&register))?;
        history.get("layout")?.set("lone_ids", lone_ids)?;
    }
    if let Some(pending) = stream.get("pending")?.present() {
        migrate_panel(pending.get("panel")?, retained)?;
        for batch in pending.get("later")?.items()? {
            batch.items()?.iter_mut().try_for_each(migrate_series)?;
        }
    }
    Ok(())
}

fn migrate_panel(panel: &mut Document<'_>, retained: usize) -> Result<Register> {
    let mut series = panel.take("series")?;
    series.items()?.iter_mut().try_for_each(migrate_series)?;
    let register = migrate_layout(panel.get("layout")?, series.items()?, retained)?;
    panel.set("series", series).map(|()| register)
}
