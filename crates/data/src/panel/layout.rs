//! How a table was understood.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::assemble::{self, Rows};
use super::periods::Periods;
use super::placement::Placing;
use super::{Duplicates, Key, Panel, Series, TimeColumns};
use crate::calendar::civil::DAY;
use crate::parse::number;
use crate::{Calendar, Column, DateOrder, Decimal, Error, ErrorKind, Result, Table};

/// The roles, spellings and calendar of a table: all that is needed to read more rows and to write forecasts.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Layout {
    /// The calendar of every series.
    pub calendar: Calendar,
    /// The covariates of every series.
    pub covariates: Vec<Covariate>,
    pub(super) time: TimeColumns,
    pub(super) ids: Vec<IdColumn>,
    pub(super) targets: Targets,
    pub(super) aside: Vec<String>,
    /// The decimal mark of each column that showed one.
    pub(super) decimals: BTreeMap<String, Decimal>,
    /// The decimal mark that the user gave.
    pub(super) decimal: Option<Decimal>,
    pub(super) missing: Vec<String>,
    pub(super) duplicates: Option<Duplicates>,
    pub(super) placing: Placing,
    /// Ids whose times lie a fixed span after the calendar's, as weeks that start on another day do. Sorted.
    pub(super) shifts: Arc<[(Arc<[String]>, i64)]>,
    pub(super) periods: Periods,
}

/// A column that helps to forecast the targets.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Covariate {
    /// The column's name.
    pub name: String,
    /// When its values are known.
    pub role: Role,
    /// Whether its values are [labels' hashes](super::category), and not amounts.
    pub categorical: bool,
}

/// When a covariate's values are known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// Ahead of time, like a holiday.
    Known,
    /// Only up to the present.
    Past,
    /// Always: it has one value for each series.
    Constant,
}

/// What a column is used for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ColumnSummary {
    /// The column's name.
    pub name: String,
    /// `time`, `id`, `target`, `known`, `past`, `constant` or `unused`.
    pub role: &'static str,
    /// How its cells are read, such as "dates, day first".
    pub read_as: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct IdColumn {
    pub name: String,
    /// Its Arrow type, as that displays.
    pub data_type: String,
    /// Whether `12` and `12.0` are the same id.
    pub is_integer: bool,
}

impl IdColumn {
    pub(super) fn label(&self, column: &Column, row: usize) -> String {
        let cell = column.text(row);
        let cell = cell.trim();
        number::integer(cell).filter(|_| self.is_integer).map_or_else(|| cell.to_owned(), |id| id.to_string())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Targets {
    /// These columns.
    Named(Vec<Arc<str>>),
    /// These columns of a wide table, and any numeric column that later rows add.
    Wide(Vec<Arc<str>>),
    /// The number of rows in each period.
    Count,
}

impl Targets {
    pub(super) const COUNT: &str = "count";

    pub(super) fn columns(&self) -> &[Arc<str>] {
        match self {
            Self::Named(names) | Self::Wide(names) => names,
            Self::Count => &[],
        }
    }
}

impl Layout {
    /// Whether it can describe the series with this key, as a layout from a damaged file might not.
    pub fn suits(&self, key: &Key) -> bool {
        self.calendar.grid.is_whole() && key.ids.len() == self.ids.len()
    }

    /// Reads new rows with the stored roles, spellings and calendar. Nothing is inferred, so one row is enough.
    ///
    /// New ids are welcome. Of rows that share a step the last counts, unless the layout has another rule. An id with
    /// rows only in `future` gives a series without values. Whether the rows lie [believably
    /// near](Self::check_jumps) those already held is for the caller to check.
    ///
    /// Where rows are [combined](Self::combines_rows), a step's value also counts the rows that have been
    /// [accepted](Self::accept) for it.
    ///
    /// # Errors
    /// If any row is unreadable or off the calendar. The message names its line.
    pub fn panel(&self, table: Option<&Table>, future: Option<&Table>, notes: &mut Vec<String>) -> Result<Panel> {
        let (mut layout, mut series) = (self.clone(), Vec::new());
        if let Some(table) = table.filter(|table| table.rows() > 0) {
            series = assemble::series(&mut layout, Rows::read(self, table.clone(), false, notes)?, false, notes)?;
        }
        if let Some(future) = future {
            super::covariates::join_future(self, &mut series, future, false, notes)?;
        }
        Ok(Panel { layout, series })
    }

    /// Whether rows carry their own time. If not, [`panel`](Self::panel) numbers each series' rows from 0.
    pub fn has_time_column(&self) -> bool {
        self.time.base.is_some()
    }

    /// Whether each step gathers the rows of a period.
    pub(super) fn is_resampled(&self) -> bool {
        matches!(self.placing, Placing::Events | Placing::Resampled(_))
    }

    /// Whether a step's value may be made of several rows.
    pub fn combines_rows(&self) -> bool {
        self.is_resampled() || matches!(self.duplicates, Some(Duplicates::Sum | Duplicates::Mean))
    }

    /// The name of the true value's column in a backtest: the target's, or `y` if there are several.
    pub fn value_name(&self) -> &str {
        match self.targets.columns() {
            [] => Targets::COUNT,
            [only] => only,
            _ => "y",
        }
    }

    /// The time of one series' step, for messages. It differs from the calendar's label where weeks start on another
    /// day.
    pub fn label(&self, key: &Key, step: i64) -> String {
        self.calendar.label_instant(self.calendar.instant(step).saturating_add(self.shift(&key.ids)))
    }

    /// Refuses new rows that leave more than `longest_gap` empty steps after `last`, the series' last stored step, or
    /// whose time looks mistyped beside it. Believed, such a row would carry its series past all that are still to come.
    pub fn check_jumps(&self, series: &Series, last: i64, longest_gap: u64) -> Result<()> {
        let refuse = |kind, (step, before): (i64, i64), cause: &str| {
            let (key, [time, before]) = (&series.key, [step, before].map(|step| self.label(&series.key, step)));
            Err(Error::new(kind, format!("{key} jumps from {before} to {time}, {cause}")))
        };
        if series.start.saturating_sub(last + 1) > longest_gap as i64 {
            let advice = "mend that row's time, or bridge the gap with rows that have no value";
            let cause = format!("past the limit of {longest_gap} empty steps; {advice}");
            return refuse(ErrorKind::Limit, (series.start, last), &cause);
        } else if !self.calendar.is_timed() {
            return Ok(());
        }
        let instant = |step: i64| self.calendar.instant(step);
        let values = series.values.iter().enumerate().rev().filter(|(_, value)| !value.is_nan());
        let steps = values.map(|(at, _)| series.start + at as i64).take_while(|&step| step > last);
        let is_far = series.start - last > 300 && instant(series.start).saturating_sub(instant(last)) > 360 * DAY;
        if is_far && (1..3).contains(&steps.clone().count()) {
            return refuse(
                ErrorKind::Data,
                (series.start, last),
                "a year or more; mend that row's time, or send three rows at once",
            );
        }
        // The data's own clock may be that of any zone.
        let latest = jiff::Timestamp::now().as_microsecond() + DAY;
        let mut future = steps.clone().zip(steps.skip(1).chain([last])).take_while(|&(step, _)| instant(step) > latest);
        let jump = future.find(|(step, before)| step - before > 10);
        jump.map_or(Ok(()), |jump| refuse(ErrorKind::Data, jump, "which has not yet come; mend that row's time"))
    }

    /// Where one series' step lies on an axis: in seconds from the start of 1970, or at its plain number.
    pub fn position(&self, key: &Key, step: i64) -> f64 {
        self.calendar.instant(step).saturating_add(self.shift(&key.ids)) as f64 / self.calendar.instants_per_unit()
    }

    /// What each column is used for.
    pub fn columns(&self) -> Vec<ColumnSummary> {
        let summary =
            |name: &str, role, read_as: &str| ColumnSummary { name: name.into(), role, read_as: read_as.into() };
        let numbers = |name: &str| match self.decimals.get(name) {
            Some(Decimal::Comma) => "numbers, decimal comma",
            _ => "numbers",
        };
        let order = match self.time.order {
            Some(DateOrder::Dmy) => ", day first",
            Some(DateOrder::Mdy) => ", month first",
            Some(DateOrder::Ymd) => ", year first",
            None => "",
        };
        let time = self.time.base.iter().map(|name| summary(name, "time", &format!("{}{order}", self.time.spelling)));
        let parts = self.time.parts.iter().map(|(name, part)| summary(name, "time", part.noun()));
        let ids = self.ids.iter().map(|id| summary(&id.name, "id", if id.is_integer { "integers" } else { "text" }));
        let targets = self.targets.columns().iter().map(|name| summary(name, "target", numbers(name)));
        let covariates = self.covariates.iter().map(|Covariate { name, role, categorical }| {
            let role = match role {
                Role::Known => "known",
                Role::Past => "past",
                Role::Constant => "constant",
            };
            summary(name, role, if *categorical { "categories" } else { numbers(name) })
        });
        let aside = self.aside.iter().map(|name| summary(name, "unused", ""));
        time.chain(parts).chain(ids).chain(targets).chain(covariates).chain(aside).collect()
    }

    /// How far after the calendar's times those of an id lie.
    pub(super) fn shift(&self, ids: &[String]) -> i64 {
        self.shifts.binary_search_by(|(other, _)| (**other).cmp(ids)).map_or(0, |index| self.shifts[index].1)
    }

    pub(super) fn numbers<'a>(
        &self,
        table: &Table,
        column: &'a Column,
        name: &str,
    ) -> Result<std::borrow::Cow<'a, [f64]>> {
        table.numbers(column, self.decimal.or_else(|| self.decimals.get(name).copied()), &self.missing)
    }
}
