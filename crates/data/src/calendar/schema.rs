//! How calendars are stored.

use foretide_codec::{by_serde, choice, record};

use super::civil::Style;
use super::{Calendar, Clock, Grid, Span, Zone};

by_serde!(Span, Zone);
record!(Calendar { grid: "grid", clock: "clock" });
choice!(Clock {
    "Count" => Count { scale: "scale" },
    "Naive" => Naive,
    "Absolute" => Absolute(value),
    "Local" => Local(value),
});
choice!(Grid {
    "Fixed" => Fixed { origin: "origin", stride: "stride" },
    "Months" => Months { origin: "origin", stride: "stride", day: "day", time: "time" },
    "Open" => Open { days: "days", times: "times", stride: "stride" },
});
choice!(Style { "Date" => Date, "Spaced" => Spaced, "Standard" => Standard });
