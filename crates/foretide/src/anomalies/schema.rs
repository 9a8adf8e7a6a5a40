//! How a monitor is stored.

use foretide_codec::{Result, Stored, record};

use super::watch::{Episode, Surprises, Watch, Withheld};
use super::{Expected, Judgement, Monitor};

record!(Monitor { watches: "watches" });
record!(Watch {
    older: "older",
    next: "next",
    run: "run",
    withheld: "withheld",
    episode: "episode",
    has_fractions: "has_fractions",
    latest: "latest",
    anomalies: "anomalies",
});
record!(Withheld { step: "step", value: "value", median: "median" });
record!(Episode { alerts: "alerts", highest: "highest", calm_rows: "calm_rows" });
record!(Surprises { rows: "rows", is_above: "is_above" });
record!(Judgement { step: "step", value: "value", expected: "expected", score: "score", is_anomaly: "is_anomaly" });

/// There is a horizon of these for each series, so they go without names.
impl Stored for Expected {
    fn write(&self, out: &mut Vec<u8>) {
        [self.median, self.low, self.high].write(out);
    }

    fn read(input: &mut &[u8]) -> Result<Self> {
        Stored::read(input).map(|[median, low, high]: [f64; 3]| Self { median, low, high })
    }
}
