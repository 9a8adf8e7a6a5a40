//! How the trials and the scoreboard are stored.

use foretide_codec::record;

use super::{Lane, Ledger, Planned, Scoreboard, Snapshot, Trial};

record!(Trial {
    origin: "origin",
    shares: "shares",
    learned: "learned",
    planned: "planned",
    lines: "lines",
    expectation: "hint"
});
record!(Planned { predictions: "opinions", steps: "steps" });
record!(Lane {
    trials: "trials",
    opened: "opened",
    frozen: "frozen",
    has_arrived: "has_arrived",
    is_expected: "is_expected",
});
record!(Ledger {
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
