//! How findings are stored.

use foretide_codec::{choice, record};

use super::findings::Open;
use super::rules::{Feast, Rule};
use super::shifts::{Line, Shift};
use super::{Event, Findings, Form, Older};

choice!(Form { "Ratio" => Ratio, "Difference" => Difference });
choice!(Feast {
    "Easter" => Easter,
    "OrthodoxEaster" => OrthodoxEaster,
    "Thanksgiving" => Thanksgiving,
    "LunarNewYear" => LunarNewYear,
    "EidAlFitr" => EidAlFitr,
    "EidAlAdha" => EidAlAdha,
});
choice!(Rule {
    "DayOfMonth" => DayOfMonth { day: "day" },
    "MonthEnd" => MonthEnd { offset: "offset" },
    "Workday" => Workday { is_last: "last" },
    "WeekdayOfMonth" => WeekdayOfMonth { nth: "nth", weekday: "weekday" },
    "Date" => Date { month: "month", day: "day" },
    "WeekdayOfYear" => WeekdayOfYear { month: "month", nth: "nth", weekday: "weekday", offset: "offset" },
    "Feast" => Feast { feast: "feast", offset: "offset" },
    "Month" => Month { month: "month" },
    "FeastMonth" => FeastMonth { feast: "feast", month: "month", months_after: "months_after" },
    "Holiday" => Holiday { name: "name", offset: "offset" },
    "AnyHoliday" => AnyHoliday,
});
record!(Event { rule: "rule", effect: "effect", doubt: "doubt", by_weekday: "by_weekday", by_hour: "by_hour" });
record!(Line { offset: "offset", gain: "gain" });
record!(Shift { step: "step", line: "line" });
record!(Open { steps: "steps", effect: "effect", lasting: "lasting", carry: "carry", doubt: "doubt" });
record!(Findings {
    form: "form",
    launch: "launch",
    events: "events",
    shocks: "shocks",
    shifts: "shifts",
    open: "open"
});
record!(Older { first: "first", unit: "unit", values: "values" });
