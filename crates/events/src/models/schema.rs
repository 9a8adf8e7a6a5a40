//! How the models of a learner are stored.

use foretide_codec::{choice, record};

use super::Model;
use super::blend::Blend;
use super::embedding::Embedding;
use super::linear::Linear;
use super::network::{Network, Waiting};
use super::tracker::Tracker;

choice!(Model { "tracker" => Tracker(value), "linear" => Linear(value), "network" => Network(value) });
record!(Tracker { rows: "rows", blend: "blend", prior: "prior" } unstored { taps: Default::default() });
record!(Blend {
    parts: "parts",
    weights: "weights",
    published: "published",
    covariance: "covariance",
    noise: "noise",
    events: "events",
});
record!(Linear { rows: "rows" });
record!(Embedding { weights: "weights", published: "published", squares: "squares" });
record!(Waiting { terms: "terms", basis: "basis", label: "label" });
record!(Network { rows: "rows", weights: "weights", published: "published", squares: "squares", batch: "batch" });
