//! Reading whole columns as times.

use std::fmt;
use std::sync::Arc;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::TimeColumns;
use crate::calendar::civil::{self, DAY, HOUR, MINUTE, SECOND, Style};
use crate::calendar::{self, Zone};
use crate::parse::names::{self, is_year_name};
use crate::parse::time::{self, Stamp};
use crate::parse::{self, number, period};
use crate::setting::{DATE_ORDER, TIME};
use crate::table::{Cells, Kind, NULL, Texts};
use crate::words::{self, quote};
use crate::{Column, DateOrder, Error, ErrorKind, Result, Table};

/// What the cells of the main time column stand for.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Spelling {
    Dates,
    /// Plain numbers, which `scale` makes whole.
    Steps {
        scale: i64,
    },
    Years,
    /// `202401`, `20240131` and so on down to the second.
    Digits,
    /// Days from the end of 1899, as spreadsheets count.
    Serial,
    Epoch {
        per_second: i64,
    },
}

/// A column that adds to a year or a date, from the largest unit to the smallest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Part {
    Quarter,
    Month,
    Week,
    Day,
    TimeOfDay,
    Hour,
    Minute,
    Second,
}

/// The times that some columns spell.
pub(super) struct Stamps {
    /// In UTC if there is a zone.
    pub ticks: Vec<i64>,
    pub zone: Option<Zone>,
    pub offsets_vary: bool,
    pub style: Option<Style>,
    /// The order that the dates relied on, if any did.
    pub order: Option<DateOrder>,
}

impl Spelling {
    /// Numbers are told apart by their size and by the column's name.
    pub(super) fn of(table: &Table, column: &Column, has_parts: bool) -> Result<Self> {
        if column.kind(&[]) != Kind::Numbers {
            return Ok(Self::Dates);
        }
        let values = numbers(table, column)?;
        let all = |test: &dyn Fn(f64) -> bool| values.iter().all(|&value| value.is_nan() || test(value));
        let within = |low: f64, high: f64| all(&|value| (low..high).contains(&value));
        let is_whole = all(&|value| value.fract() == 0.0);
        let names_a_day = words::of_name(&column.name).iter().any(|word| word.contains("dat") || word == "fecha");
        let may_be_steps =
            words::is_any(&column.name, &["ds", "t", "step", "index", "time_idx", "timestep", "seconds"]);
        let per_second =
            [1, 1000, SECOND, 1000 * SECOND].into_iter().find(|&n| within(1e8 * n as f64, 1e11 * n as f64));
        Ok(match per_second {
            _ if is_whole && within(1.0, 1e4) && (has_parts || is_year_name(&column.name)) => Self::Years,
            _ if is_whole && within(1700.0, 2200.0) && names_a_day => Self::Years,
            _ if is_whole && all(&|value| digits(value as i64).is_some()) => Self::Digits,
            Some(per_second) => Self::Epoch { per_second },
            _ if within(1e4, 1e5) && names_a_day => Self::Serial,
            _ if within(25_569.0, 62_000.0) && !(is_whole && may_be_steps) => Self::Serial,
            _ => Self::Steps { scale: if is_whole { 1 } else { SECOND } },
        })
    }

    #[inline]
    fn tick(self, value: f64) -> Option<i64> {
        let whole = (value as i64 as f64 == value).then_some(value as i64);
        let tick = match self {
            Self::Dates => None,
            Self::Steps { scale: 1 } => return whole.filter(|step| step.unsigned_abs() < 1 << 53),
            Self::Steps { scale } => return (value.abs() < 1e9).then(|| (value * scale as f64).round() as i64),
            Self::Years => civil::date(whole?, 1, 1),
            Self::Digits => digits(whole?),
            Self::Serial => ((((value - 25_569.0) * 86_400.0).round()) as i64).checked_mul(SECOND),
            Self::Epoch { per_second } => Some((value * SECOND as f64 / per_second as f64).round() as i64),
        };
        tick.filter(|tick| value.is_finite() && civil::RANGE.contains(tick))
    }
}

impl fmt::Display for Spelling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Dates => "dates",
            Self::Steps { .. } => "step numbers",
            Self::Years => "years",
            Self::Digits => "dates as digits",
            Self::Serial => "spreadsheet day numbers",
            Self::Epoch { per_second: 1 } => "epoch seconds",
            Self::Epoch { per_second: 1000 } => "epoch milliseconds",
            Self::Epoch { per_second: SECOND } => "epoch microseconds",
            Self::Epoch { .. } => "epoch nanoseconds",
        })
    }
}

fn digits(value: i64) -> Option<i64> {
    let full = match value.checked_ilog10()? + 1 {
        6 => (value * 100 + 1) * 1_000_000,
        length @ (8 | 10 | 12 | 14) => value * 10_i64.pow(14 - length),
        _ => return None,
    };
    let [month, day, hour, minute, second] = [8, 6, 4, 2, 0].map(|place| full / 10_i64.pow(place) % 100);
    let year = Some(full / 10_i64.pow(10))
        .filter(|year| (1700..2200).contains(year) && hour <= 24 && minute.max(second) < 60)?;
    Some(civil::date(year, month, day)? + hour * HOUR + minute * MINUTE + second * SECOND)
}

impl Part {
    pub(super) fn named(name: &str) -> Option<Self> {
        Some(match words::of_name(name).join(" ").as_str() {
            "quarter" | "qtr" | "quartal" | "trimestre" => Self::Quarter,
            "month" | "mon" | "monat" | "mois" | "mes" | "mese" | "maand" => Self::Month,
            "week" | "wk" | "iso week" | "week number" => Self::Week,
            "day" | "tag" | "jour" | "day of month" | "date of month" => Self::Day,
            "hour" | "hr" | "hour ending" | "hour of day" | "heure" | "hora" | "uhrzeit" => Self::Hour,
            "minute" => Self::Minute,
            "second" => Self::Second,
            _ => return None,
        })
    }

    pub(super) fn of(column: &Column) -> Option<Self> {
        match column.kind(&[]) {
            Kind::TimesOfDay => Some(Self::TimeOfDay),
            _ => Self::by_cells(column).or_else(|| Self::named(&column.name)),
        }
    }

    /// Months and quarters that are spelled out need no heading.
    pub(super) fn by_cells(column: &Column) -> Option<Self> {
        let is_text = matches!(*column.cells, Cells::Text(_));
        let holds = |part: fn(&str) -> Option<i64>| is_text && column.mostly(|cell| part(cell).is_some());
        holds(period::month_of_year)
            .then_some(Self::Month)
            .or_else(|| holds(period::quarter_of_year).then_some(Self::Quarter))
    }

    pub(super) fn noun(self) -> &'static str {
        match self {
            Self::Quarter => "quarter",
            Self::Month => "month",
            Self::Week => "week",
            Self::Day => "day",
            Self::TimeOfDay => "time of day",
            Self::Hour => "hour",
            Self::Minute => "minute",
            Self::Second => "second",
        }
    }

    fn add(self, tick: i64, cell: &str) -> Option<i64> {
        let count = || {
            let digits = cell.trim_start_matches(['Q', 'q', 'W', 'w', 'M']).trim_end_matches(".0");
            digits.parse().ok().or_else(|| names::month(cell)).filter(|count| (0..=60).contains(count))
        };
        let year = || civil::month_of(tick) / 12;
        match self {
            Self::Quarter => civil::date(year(), 3 * count()? - 2, 1),
            Self::Month => civil::date(year(), count()?, 1),
            Self::Week => time::week_date(year(), count()?, 1),
            Self::Day => civil::date(year(), civil::month_of(tick) % 12 + 1, count()?),
            Self::TimeOfDay => time::clock(cell).filter(|(_, offset)| offset.is_none()).map(|(time, _)| tick + time),
            Self::Hour => count().filter(|&hour| hour <= 24).map(|hour| tick + hour * HOUR),
            Self::Minute => Some(tick + count()? * MINUTE),
            Self::Second => Some(tick + count()? * SECOND),
        }
    }
}

fn numbers<'a>(table: &Table, column: &'a Column) -> Result<std::borrow::Cow<'a, [f64]>> {
    let Cells::Text(texts) = &*column.cells else { return table.numbers(column, None, &[]) };
    let read =
        |cell: &str| [crate::Decimal::Point, crate::Decimal::Comma].into_iter().find_map(|d| number::parse(cell, d));
    Ok(texts.spread(&texts.labels().map(|cell| read(cell).unwrap_or(f64::NAN)).collect::<Vec<_>>()).into())
}

fn unreadable(table: &Table, column: &Column, row: usize, expected: &str) -> Error {
    let cell = column.text(row);
    let name = quote(&column.name);
    table
        .error_at(
            row,
            match &*cell {
                "" => format!("column {name} has no {expected}; fill it in or remove the row"),
                _ => format!(
                    "{} in column {name} is not a {expected}; correct it, or choose the column with {TIME}",
                    quote(&cell)
                ),
            },
        )
        .in_column(&column.name)
}

impl Stamps {
    /// Takes the time columns out of the table. With `keep_offsets`, even dates that come with offsets are instants.
    pub(super) fn read(columns: &TimeColumns, table: &mut Table, keep_offsets: bool) -> Result<Self> {
        let mut take = |name| table.require(name, ErrorKind::Data).map(|index| table.columns.remove(index));
        let mut taken = columns.names().map(&mut take).collect::<Result<Vec<_>>>()?;
        let base = taken.remove(0);
        let table = &*table;
        let with_parts = |mut stamps: Self| {
            for ((_, part), column) in columns.parts.iter().zip(&taken) {
                for (row, tick) in stamps.ticks.iter_mut().enumerate() {
                    let sum = part.add(*tick, column.text(row).trim());
                    *tick = sum.ok_or_else(|| unreadable(table, column, row, part.noun()))?;
                }
                stamps.style = None;
            }
            Ok(stamps)
        };
        let naive = |ticks| Self { ticks, zone: None, offsets_vary: false, style: None, order: None };
        let is_numbers =
            !columns.is_timed() || (columns.spelling != Spelling::Dates && base.kind(&[]) == Kind::Numbers);
        match &*base.cells {
            Cells::Text(texts) if !is_numbers => {
                let read = |order| Self::from_text(table, &base, texts, order, keep_offsets).and_then(with_parts);
                columns.order.map_or_else(|| Self::in_best_order(table, texts, read), read)
            }
            Cells::Times { ticks, zone, style } if columns.is_timed() => {
                if let Some(row) = ticks.iter().position(|tick| !civil::RANGE.contains(tick)) {
                    return Err(unreadable(table, &base, row, "time"));
                }
                let zone = zone.clone();
                let style = base.declared.is_none().then_some(*style);
                let Cells::Times { ticks, .. } = Arc::unwrap_or_clone(base.cells) else {
                    unreachable!("matched above")
                };
                with_parts(Self { zone, style, ..naive(ticks) })
            }
            _ => {
                let ticks: Vec<i64> = match (&*base.cells, columns.spelling) {
                    // An f64 cannot hold nanoseconds from 1970.
                    (Cells::Integers(counts), Spelling::Epoch { per_second }) if per_second > SECOND => {
                        counts.iter().map(|&count| if count == NULL { NULL } else { count / 1000 }).collect()
                    }
                    _ => numbers(table, &base)?.par_iter().map(|&n| columns.spelling.tick(n).unwrap_or(NULL)).collect(),
                };
                if let Some(row) = ticks.iter().position(|&tick| tick == NULL) {
                    return Err(unreadable(table, &base, row, if columns.is_timed() { "time" } else { "step number" }));
                }
                let zone = matches!(columns.spelling, Spelling::Epoch { .. }).then_some(Zone::UTC);
                with_parts(Self { zone, ..naive(ticks) })
            }
        }
    }

    fn from_text(table: &Table, column: &Column, texts: &Texts, order: DateOrder, keep_offsets: bool) -> Result<Self> {
        let codes = (0..texts.labels().len()).into_par_iter().with_min_len(1024);
        let stamps: Vec<Option<Stamp>> = codes.map(|code| time::parse(texts.label(code).trim(), order)).collect();
        if let Some(row) = texts.first_row(|code| stamps[code].is_none()) {
            return Err(unreadable(table, column, row, "time"));
        }
        let read = || stamps.iter().flatten();
        let first = texts.codes.first().and_then(|&code| stamps[code as usize]);
        let offset = first.and_then(|stamp| stamp.offset);
        if let Some(row) = texts.first_row(|code| stamps[code].is_some_and(|s| s.offset.is_some() != offset.is_some()))
        {
            let cell = quote(texts.get(row));
            let other = quote(texts.get(0));
            return Err(
                table.error_at(row, format!("only one of {cell} and {other} has a zone; write all times one way"))
            );
        }
        let offsets_vary = read().any(|stamp| stamp.offset != offset);
        let time_of_day = first.map(|stamp| stamp.wall.rem_euclid(DAY));
        let are_dates =
            offsets_vary && !keep_offsets && read().all(|stamp| Some(stamp.wall.rem_euclid(DAY)) == time_of_day);
        let tick =
            |stamp: &Option<Stamp>| stamp.map_or(NULL, |stamp| if are_dates { stamp.wall } else { stamp.instant() });
        Ok(Self {
            ticks: texts.spread(&stamps.iter().map(tick).collect::<Vec<_>>()),
            zone: offset.filter(|_| !are_dates).map(Zone::fixed),
            offsets_vary,
            style: read().filter_map(|stamp| stamp.style).max(),
            order: read().any(|stamp| stamp.ordered).then_some(order),
        })
    }

    /// Takes the order under which every cell is a date or, if both work, the one with clearly more regular spacing.
    fn in_best_order(table: &Table, texts: &Texts, read: impl Fn(DateOrder) -> Result<Self>) -> Result<Self> {
        let day_first = read(DateOrder::Dmy);
        if day_first.as_ref().is_ok_and(|stamps| stamps.order.is_none()) {
            return day_first;
        }
        let (day_first, month_first) = match (day_first, read(DateOrder::Mdy)) {
            (Ok(day_first), Ok(month_first)) => (day_first, month_first),
            (Ok(only), Err(_)) | (Err(_), Ok(only)) => return Ok(only),
            // The order that gets further is the likelier one, so its complaint names the real fault.
            (Err(day_first), Err(month_first)) => {
                let reach = |order| texts.first_row(|code| time::parse(texts.label(code).trim(), order).is_none());
                let is_day_first =
                    reach(DateOrder::Dmy).unwrap_or(usize::MAX) >= reach(DateOrder::Mdy).unwrap_or(usize::MAX);
                return read(DateOrder::Ymd).map_err(|_| if is_day_first { day_first } else { month_first });
            }
        };
        let Some(row) = day_first.ticks.iter().zip(&month_first.ticks).position(|(a, b)| a != b) else {
            return Ok(Self { order: None, ..day_first });
        };
        let [by_day, by_month] = [&day_first, &month_first].map(|stamps| {
            let mut ticks = stamps.ticks.clone();
            ticks.par_sort_unstable();
            ticks.dedup();
            calendar::regularity(&ticks)
        });
        if by_day > 1.5 * by_month || by_month > 1.5 * by_day {
            return Ok(if by_day > by_month { day_first } else { month_first });
        }
        let [by_day, by_month] = [day_first, month_first].map(|stamps| civil::datetime(stamps.ticks[row]).date());
        let readings = format!("{} may be {by_day} or {by_month}", quote(texts.get(row)));
        Err(table.error_at(row, format!("{readings}, and no other row tells; set {DATE_ORDER} to dmy or mdy")))
    }
}

/// Whether a row can be read as having a time, without which a last row is a footer.
pub(super) fn is_time(column: &Column, row: usize) -> bool {
    let cell = column.text(row);
    parse::is_date(cell.trim()) || parse::is_number(cell.trim())
}
