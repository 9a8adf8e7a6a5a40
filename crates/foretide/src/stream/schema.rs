//! How the trials and the scoreboard are stored.

use foretide_codec::record;

use super::{Lane, Planned, Scoreboard, Snapshot, Stream, Trial};

record!(Trial {
    origin: "origin",
    shares: "shares",
    learned: "learned",
    planned: "planned",
    lines: "lines",
    hint: "hint"
});
record!(Planned { opinions: "opinions", steps: "steps" });
record!(Lane {
    trials: "trials",
    opened: "opened",
    frozen: "frozen",
    has_arrived: "has_arrived",
    is_expected: "is_expected",
});
record!(Stream {
    stride: "stride",
    has_begun: "has_begun",
    arrived: "arrived",
    expected: "expected",
    lacking: "lacking",
    scoreboard: "scoreboard",
    rollbacks: "rollbacks",
} unstored { lanes: Default::default() });
record!(Snapshot {
    step: "step",
    scored: "scored",
    learning: "learning",
    frozen: "frozen",
    seasonal_naive: "seasonal_naive",
    weights: "weights",
});
record!(Scoreboard { snapshots: "snapshots", halvings: "halvings", rounds: "rounds" });
