//! How a table was understood.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::assemble::{self, Rows};
use super::lone_ids::LoneId;
use super::periods::Pace;
use super::placement::Placing;
use super::{Absent, Duplicates, Key, Panel, Series, TimeColumns, shape};
use crate::parse::number;
use crate::table::Kind;
use crate::{Calendar, Column, DateOrder, Decimal, Note, Result, Table};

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
    /// Columns that had no values, and that become targets once they have numbers.
    pub(super) blank: Vec<String>,
    /// Covariates that are written as 1 or left blank.
    pub(super) ticked: Vec<String>,
    pub(super) lone_ids: Vec<LoneId>,
    /// The decimal mark of each column that showed one.
    pub(super) decimals: BTreeMap<String, Decimal>,
    /// The decimal mark that the user gave.
    pub(super) decimal: Option<Decimal>,
    pub(super) missing: Vec<String>,
    pub(crate) duplicates: Option<Duplicates>,
    /// What a step without a row stands for, if the user or the table said. Otherwise only sums of events have zeros.
    pub(super) absent: Option<Absent>,
    pub(crate) placing: Placing,
    /// Ids whose times lie a fixed span after the calendar's, as weeks that start on another day do. Sorted.
    pub(super) shifts: Arc<[(Arc<[String]>, i64)]>,
    pub(crate) pace: Pace,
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
        if self.data_type.starts_with("FixedSizeBinary") {
            // These are stored as their bare digits, even if they are UUIDs.
            return cell.replace('-', "");
        }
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
    /// The names of the id columns.
    pub fn id_names(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        self.ids.iter().map(|id| id.name.as_str())
    }

    /// Whether it can describe this series, as a layout from a damaged file might not.
    pub fn suits(&self, series: &Series) -> bool {
        let Series { key, start, covariates, vintages, .. } = series;
        self.calendar.grid.is_consistent()
            && key.ids.len() == self.ids.len()
            && crate::limits::is_step(*start)
            && covariates.len() == self.covariates.len()
            && vintages.iter().all(|vintage| vintage.values.len() == covariates.len())
    }

    /// Reads new rows with the stored roles, spellings and calendar. Nothing is inferred, so one row is enough.
    ///
    /// New ids are welcome. Of rows that share a step the last counts, unless the layout has another rule. An id with
    /// rows only in `future` gives a series without values. It knows nothing of earlier rows; a [store](crate::store::Store::read) does.
    ///
    /// # Errors
    /// If any row is unreadable or off the calendar. The message names its line.
    pub fn panel(&self, table: Option<&Table>, future: Option<&Table>, notes: &mut Vec<Note>) -> Result<Panel> {
        let mut layout = self.clone();
        let mut series = Vec::new();
        if let Some(table) = table.filter(|table| table.rows() > 0) {
            let mut table = table.clone();
            shape::lengthen_later(&mut table, self, notes)?;
            // Rows that come by themselves, as a service's do, are taken whole or refused.
            if !table.source.name.is_empty() {
                shape::drop_coarser_periods(&mut table, notes);
                shape::drop_footer(&mut table, &self.time, notes);
                shape::drop_summary_rows(&mut table, &self.time, notes);
            }
            self.check_lone_ids(&table)?;
            layout.add_filled_targets(&table);
            notes.extend(layout.note_on_new_numbers(&table));
            series = assemble::series(&mut layout, Rows::read(self, table, false, notes)?, false, notes)?;
        }
        if let Some(future) = future {
            super::covariates::join_future(&layout, &mut series, future, false, notes)?;
        }
        Ok(Panel { layout, series })
    }

    /// The last step at or before a time that a user wrote. Without a zone of its own, it is on the data's clock.
    ///
    /// # Errors
    /// If it is no time, or is a date where the steps are plain numbers.
    pub fn step_of(&self, time: &str) -> Result<i64> {
        let refusal = || {
            let example = if self.calendar.is_timed() { "a time, such as 2024-06-30" } else { "a step's number" };
            crate::Error::settings(format!("{} is not {example}", crate::words::quote(time)))
        };
        let instant = if self.calendar.is_timed() {
            let mut table = Table::new();
            table.push_text("time", [time]);
            let reading = super::Reading { time: vec!["time".into()], ..Default::default() };
            let columns = TimeColumns::find(&table, &reading, &mut Vec::new()).ok().filter(TimeColumns::is_timed);
            columns.and_then(|columns| {
                let written = columns.instants(&table).ok()?.pop()?;
                let clock = self.calendar.zone().filter(|_| columns.zone.is_none());
                Some(clock.map_or(written, |zone| zone.instants(written)[0]))
            })
        } else {
            let number = time.trim().parse::<f64>().ok().filter(|number| number.is_finite());
            number.map(|number| (number * self.calendar.instants_per_unit()).round() as i64)
        };
        let step = instant.map(|instant| self.calendar.step_at_or_before(instant));
        step.filter(|&step| crate::limits::is_step(step)).ok_or_else(refusal)
    }

    /// Whether rows carry their own time. If not, [`panel`](Self::panel) numbers each series' rows from 0.
    pub fn has_time_column(&self) -> bool {
        self.time.base.is_some()
    }

    /// Whether each step gathers the rows of a period.
    pub(crate) fn is_resampled(&self) -> bool {
        matches!(self.placing, Placing::Events | Placing::Resampled(_))
    }

    /// Whether its steps are made of raw events, and are zero when nothing happens.
    pub(crate) fn counts_zeros(&self) -> bool {
        self.placing == Placing::Events
            && self.absent.map_or(self.duplicates == Some(Duplicates::Sum), |it| it == Absent::Zero)
    }

    /// Makes a target of each column that was blank, and that holds numbers in this table.
    fn add_filled_targets(&mut self, table: &Table) {
        let Targets::Named(targets) = &mut self.targets else { return };
        let is_filled =
            |name: &mut String| table.column(name).is_some_and(|column| column.kind(&self.missing) == Kind::Numbers);
        targets.extend(self.blank.extract_if(.., is_filled).map(Arc::from));
    }

    /// Tells of the columns of numbers that the first table lacked. In a wide table they are new series.
    fn note_on_new_numbers(&self, table: &Table) -> Option<Note> {
        (!matches!(self.targets, Targets::Wide(_))).then_some(())?;
        let known = Vec::from_iter(self.columns().iter().filter_map(|column| table.position(&column.name)));
        let others = table.columns.iter().enumerate().filter(|(position, _)| !known.contains(position));
        let new = Vec::from_iter(
            others.filter(|(_, column)| column.kind(&self.missing) == Kind::Numbers).map(|(_, column)| column.name()),
        );
        let note = Note::from(format!("left aside {}, which the first table lacked", crate::words::list(&new)));
        Some(note.in_column(new.first()?))
    }

    /// Takes the targets that a later reading has added, and says whether there were any.
    pub(crate) fn adopt_targets(&mut self, later: &Self) -> bool {
        let ours = self.targets.columns();
        let theirs = later.targets.columns();
        let has_grown = theirs.len() > ours.len() && theirs.starts_with(ours);
        if has_grown {
            self.targets = later.targets.clone();
            self.blank.clone_from(&later.blank);
        }
        has_grown
    }

    /// A series with no rows, which would begin at `start`.
    pub(crate) fn blank(&self, key: Key, start: i64) -> Series {
        let covariates =
            self.covariates.iter().map(|c| vec![f64::NAN; usize::from(c.role == Role::Constant)]).collect();
        Series { key, start, values: Vec::new(), covariates, vintages: Vec::new(), periods: None }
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

    /// Where one series' step lies on an axis: in seconds from the start of 1970, or at its plain number. A month,
    /// a quarter or a year lies at its start, on whichever day it is stamped.
    pub fn position(&self, key: &Key, step: i64) -> f64 {
        self.calendar.position(self.calendar.instant(step).saturating_add(self.shift(&key.ids)))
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
