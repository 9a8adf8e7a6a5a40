//! How the gradient learners are stored.

use foretide_codec::{by_serde, choice, record};

use super::Rates;
use super::dsof::Dsof;
use super::lesson::Optimisers;
use super::rivals::{Derpp, Memory, Tfcl};
use super::trainer::{Method, Trainer};

by_serde!(Rates);
choice!(Dsof { "Published" => Published, "Sampled" => Sampled });
record!(Memory { tracks: "tracks", windows: "windows", outputs: "outputs" });
record!(Derpp { reservoir: "reservoir", offered: "offered" });
record!(Optimisers { slow: "slow", fast: "fast" });
choice!(Method { "Dsof" => Dsof(value), "Dgrad" => Dgrad, "Tfcl" => Tfcl(value), "Derpp" => Derpp(value) });
// What these keep for each weight is stored by the member, which knows the weights' names.
record!(Tfcl {
    recent: "recent",
    hard: "hard",
    losses: "losses",
    level: "level",
    consolidations: "consolidations",
} unstored { importance: Vec::new(), anchor: Vec::new() });
record!(Trainer {
    method: "method",
    rates: "rates",
    optimisers: "optimisers",
    seed: "seed",
    rounds: "rounds",
    steps: "steps",
    checked_state: "checked_state",
    boldness: "boldness",
} unstored { checkpoint: Vec::new() });
