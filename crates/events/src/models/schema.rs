//! How the models of a learner are stored, and how those of format 1 are brought up to date.

use foretide_codec::{Document, Result, choice, record};

use super::Model;
use super::blend::Blend;
use super::embedding::Embedding;
use super::linear::Linear;
use super::network::{Network, Waiting};
use super::tastes::Tastes;
use super::tracker::Tracker;
use crate::rows::Journal;

choice!(Model { "tracker" => Tracker(value), "linear" => Linear(value), "network" => Network(value) });
record!(Tracker { rows: "rows", tastes: "tastes", blend: "blend", prior: "prior" } unstored { taps: Vec::new() });
record!(Tastes { rows: "rows", prior: "prior" } unstored { chosen: Vec::new() });
record!(Blend {
    parts: "parts",
    weights: "weights",
    published: "published",
    at_midnight: "at_midnight",
    covariance: "covariance",
    noise: "noise",
    events: "events",
});
record!(Linear { rows: "rows" });
record!(Embedding { weights: "weights", published: "published", squares: "squares" });
record!(Waiting { terms: "terms", basis: "basis", label: "label" });
record!(Network {
    rows: "rows",
    weights: "weights",
    published: "published",
    at_midnight: "at_midnight",
    squares: "squares",
    batch: "batch",
});

/// Brings a model of format 1 up to date.
pub(crate) fn migrate_model(model: &mut Document<'_>) -> Result<()> {
    let keep_for_midnight = |part: &mut Document<'_>| {
        let weights = part.get("weights")?.clone();
        part.set("at_midnight", weights)
    };
    for (kind, model) in model.fields()? {
        model.get("rows")?.set("journal", Document::of(&Journal::<bool>::default()))?;
        match kind.as_ref() {
            "tracker" => model.set("tastes", Document::nil()).and_then(|()| keep_for_midnight(model.get("blend")?))?,
            "network" => keep_for_midnight(model)?,
            _ => {}
        }
    }
    Ok(())
}
