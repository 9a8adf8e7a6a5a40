//! How panels and layouts are stored.

use foretide_codec::{by_serde, choice, record};

use super::layout::{IdColumn, Targets};
use super::lone_ids::LoneId;
use super::periods::Pace;
use super::stamps::{Part, Spelling};
use super::{Absent, Covariate, Duplicates, Key, Layout, Panel, Placing, Reading, Role, Series, TimeColumns, Vintage};
use crate::{DateOrder, Decimal};

by_serde!(Absent, Reading, Duplicates, DateOrder, Decimal);
record!(Covariate { name: "name", role: "role", categorical: "categorical" });
choice!(Role { "Known" => Known, "Past" => Past, "Constant" => Constant });
record!(IdColumn { name: "name", data_type: "data_type", is_integer: "is_integer" });
choice!(Targets { "Named" => Named(value), "Wide" => Wide(value), "Count" => Count });
record!(Panel { layout: "layout", series: "series" });
record!(Series {
    key: "key",
    start: "start",
    values: "values",
    covariates: "covariates",
    vintages: "vintages",
    periods: "periods",
});
record!(Vintage { step: "step", issued: "issued", values: "values" });
record!(Key { ids: "ids", target: "target", needs_target: "needs_target" });
record!(Layout {
    calendar: "calendar",
    covariates: "covariates",
    time: "time",
    ids: "ids",
    targets: "targets",
    aside: "aside",
    blank: "blank",
    ticked: "ticked",
    lone_ids: "lone_ids",
    decimals: "decimals",
    decimal: "decimal",
    missing: "missing",
    duplicates: "duplicates",
    absent: "absent",
    placing: "placing",
    shifts: "shifts",
    pace: "pace",
});
choice!(Placing {
    "Exact" => Exact,
    "Nearest" => Nearest,
    "Loose" => Loose,
    "Events" => Events,
    "Resampled" => Resampled(value),
});
record!(TimeColumns {
    base: "base",
    parts: "parts",
    spelling: "spelling",
    order: "order",
    zone: "zone",
    local: "local",
    drops_offsets: "drops_offsets",
    style: "style",
    data_type: "data_type",
});
choice!(Part {
    "Quarter" => Quarter,
    "Month" => Month,
    "Week" => Week,
    "Day" => Day,
    "TimeOfDay" => TimeOfDay,
    "Hour" => Hour,
    "Minute" => Minute,
    "Second" => Second,
});
choice!(Spelling {
    "Dates" => Dates,
    "Steps" => Steps { scale: "scale" },
    "Years" => Years,
    "Digits" => Digits,
    "Serial" => Serial,
    "Epoch" => Epoch { per_second: "per_second" },
});
record!(LoneId { name: "name", value: "value" });
record!(Pace { quiet: "quiet", is_busy: "busy", end: "end" });
