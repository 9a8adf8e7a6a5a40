//! The rules by which days recur, and how likely each is to matter before any row is seen.

use foretide_data::words::WEEKDAYS;
use std::fmt;

const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];

const ORDINALS: [&str; 5] = ["first", "second", "third", "fourth", "last"];
/// The `nth` that means the last in the month.
pub(super) const LAST: i64 = 5;

/// The prior odds of a rule that matters to many series, to some, to a few, and to almost none.
const MANY: f64 = 0.3;
const SOME: f64 = 0.03;
const FEW: f64 = 0.003;
const ALMOST_NONE: f64 = 0.0005;
/// Those of a holiday that the user named.
const NAMED: f64 = 4.0;

/// Days since Monday, of a day counted from the start of 1970.
pub(super) fn weekday(day: i64) -> i64 {
    (day + 3).rem_euclid(7)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Feast {
    Easter,
    OrthodoxEaster,
    Thanksgiving,
    LunarNewYear,
    EidAlFitr,
    EidAlAdha,
}

impl Feast {
    pub(super) const ALL: [Self; 6] =
        [Self::Easter, Self::OrthodoxEaster, Self::Thanksgiving, Self::LunarNewYear, Self::EidAlFitr, Self::EidAlAdha];

    /// The days around it that it may change: from Carnival to Corpus Christi, and all of Ramadan.
    pub(super) fn reach(self) -> std::ops::RangeInclusive<i64> {
        match self {
            Self::Easter => -52..=62,
            Self::OrthodoxEaster => -7..=7,
            Self::Thanksgiving => -3..=5,
            Self::LunarNewYear => -14..=15,
            Self::EidAlFitr => -31..=4,
            Self::EidAlAdha => -2..=4,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Easter => "Easter",
            Self::OrthodoxEaster => "Orthodox Easter",
            Self::Thanksgiving => "US Thanksgiving",
            Self::LunarNewYear => "Lunar New Year",
            Self::EidAlFitr => "Eid al-Fitr",
            Self::EidAlAdha => "Eid al-Adha",
        }
    }
}

/// Months, days and `nth` count from 1, and weekdays from 0. An `offset` is in days.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rule {
    DayOfMonth {
        day: i64,
    },
    MonthEnd {
        offset: i64,
    },
    Workday {
        is_last: bool,
    },
    WeekdayOfMonth {
        nth: i64,
        weekday: i64,
    },
    Date {
        month: i64,
        day: i64,
    },
    WeekdayOfYear {
        month: i64,
        nth: i64,
        weekday: i64,
        offset: i64,
    },
    Feast {
        feast: Feast,
        offset: i64,
    },
    /// For monthly steps, as is the next.
    Month {
        month: i64,
    },
    /// The month `months_after` a feast, if the feast is in `month`. That is 0 for a feast that goes round the year.
    FeastMonth {
        feast: Feast,
        month: i64,
        months_after: i64,
    },
    Holiday {
        name: String,
        offset: i64,
    },
    AnyHoliday,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Cycle {
    Month,
    Year,
}

impl Rule {
    pub(super) fn cycle(&self) -> Cycle {
        match self {
            Self::DayOfMonth { .. } | Self::MonthEnd { .. } | Self::Workday { .. } | Self::WeekdayOfMonth { .. } => {
                Cycle::Month
            }
            _ => Cycle::Year,
        }
    }

    pub(super) fn is_holiday(&self) -> bool {
        matches!(self, Self::Holiday { offset: 0, .. } | Self::AnyHoliday)
    }

    pub(super) fn prior_odds(&self) -> f64 {
        match *self {
            Self::Holiday { offset: 0, .. } | Self::AnyHoliday => NAMED,
            Self::Date { month: 12, day: 24..=26 | 31 }
            | Self::Date { month: 1, day: 1 }
            | Self::Feast { feast: Feast::Easter, offset: -2 | 0 | 1 }
            | Self::Feast { feast: Feast::Thanksgiving, offset: 0 | 1 }
            | Self::Month { month: 12 } => MANY,
            Self::DayOfMonth { day: 1 | 15 }
            | Self::MonthEnd { offset: 0 }
            | Self::Workday { .. }
            | Self::Date { month: 12, day: 17.. }
            | Self::Date { month: 1, day: 2 | 6 }
            | Self::Date { month: 2, day: 14 }
            | Self::Date { month: 5, day: 1 }
            | Self::Date { month: 7, day: 4 }
            | Self::Date { month: 10, day: 31 }
            | Self::Date { month: 11, day: 1 | 11 }
            | Self::Feast { feast: Feast::Easter, offset: -48 | -47 | -7..=-1 | 39 | 49 | 50 | 60 }
            | Self::Feast { feast: Feast::Thanksgiving, offset: -1..=4 }
            | Self::Feast { feast: Feast::LunarNewYear, offset: -1..=6 }
            | Self::Feast { feast: Feast::EidAlFitr | Feast::EidAlAdha | Feast::OrthodoxEaster, offset: 0 | 1 }
            | Self::WeekdayOfYear { month: 1 | 2, nth: 3, weekday: 0, offset: 0 }
            | Self::WeekdayOfYear { month: 5 | 8 | 9, nth: 1 | LAST, weekday: 0, offset: 0 }
            | Self::Month { .. }
            | Self::FeastMonth { months_after: 0, .. }
            | Self::FeastMonth { feast: Feast::Easter | Feast::LunarNewYear, .. }
            | Self::Holiday { .. } => SOME,
            Self::WeekdayOfYear { offset: 0, .. } => FEW / 2.0,
            Self::WeekdayOfYear { .. } | Self::Feast { feast: Feast::Easter, .. } => ALMOST_NONE,
            _ => FEW,
        }
    }
}

fn named(names: &[&'static str], number: i64) -> &'static str {
    names[number.rem_euclid(names.len() as i64) as usize]
}

/// "2 days before ", and so on.
fn apart(count: i64, noun: &str) -> String {
    let side = if count < 0 { "before" } else { "after" };
    match count.unsigned_abs() {
        0 => String::new(),
        1 => format!("the {noun} {side} "),
        count => format!("{count} {noun}s {side} "),
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let month_named = |month: i64| named(&MONTHS, month - 1);
        let nth_named =
            |nth: i64, weekday: i64| format!("the {} {}", named(&ORDINALS, nth - 1), named(&WEEKDAYS, weekday));
        match *self {
            Self::DayOfMonth { day } => write!(f, "day {day} of each month"),
            Self::MonthEnd { offset } => write!(f, "{}the last day of each month", apart(offset, "day")),
            Self::Workday { is_last } => {
                write!(f, "the {} workday of each month", if is_last { "last" } else { "first" })
            }
            Self::WeekdayOfMonth { nth, weekday } => write!(f, "{} of each month", nth_named(nth, weekday)),
            Self::Date { month, day } => write!(f, "{day} {}", month_named(month)),
            Self::WeekdayOfYear { month, nth, weekday, offset } => {
                write!(f, "{}{} of {}", apart(offset, "day"), nth_named(nth, weekday), month_named(month))
            }
            Self::Feast { feast, offset } => write!(f, "{}{}", apart(offset, "day"), feast.name()),
            Self::Month { month } => f.write_str(month_named(month)),
            Self::FeastMonth { feast, month: 0, months_after } => {
                write!(f, "{}the month of {}", apart(months_after, "month"), feast.name())
            }
            Self::FeastMonth { feast, month, months_after } => {
                write!(f, "{} if {} is in {}", month_named(month + months_after), feast.name(), month_named(month))
            }
            Self::Holiday { ref name, offset } => write!(f, "{}{name}", apart(offset, "day")),
            Self::AnyHoliday => f.write_str("any public holiday"),
        }
    }
}
