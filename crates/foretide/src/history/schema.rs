//! How series and their features are stored.

use foretide_codec::{Document, choice, record};

use super::covariates::Code;
use super::screen::{Departure, Extent, Majority, Screen};
use super::{Encoder, Feature, Shape, Track, Window};

choice!(Code { "Number" => Number { mean: "mean", deviation: "deviation" }, "Label" => Label(value) });
record!(Feature { column: "column", code: "code" });
record!(Encoder { known: "known", past: "past", constant: "constant" });
record!(Shape { lookback: "lookback", horizon: "horizon", channels: "channels" });
record!(Window { track: "track", origin: "origin" });
record!(Track {
    series: "series",
    mean: "mean",
    deviation: "deviation",
    unit: "unit",
    origin: "origin",
    findings: "findings",
    older: "older",
} unstored { derived: Default::default() });
record!(Screen {
    usual: "usual",
    count: "count",
    repeats: "repeats",
    latest: "latest",
    departure: "departure",
    peaks: "peaks",
    majorities: "majorities",
});
record!(Departure {
    start: "start",
    end: "end",
    first: "first",
    extent: "extent",
    values: "values",
    is_believed: "believed",
});
record!(Extent { low: "low", high: "high" });
record!(Majority { value: "value", lead: "lead" });

/// A track's origin after so many values between `low` and `high`, of which no more is known.
pub(crate) fn origin_after(low: f64, high: f64, count: usize, latest: Option<f64>) -> Document<'static> {
    Document::of(&Screen::after(Extent { low, high }, count, latest))
}
