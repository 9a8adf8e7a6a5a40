//! Turning a table's rows into series, under a layout.

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::covariates::Covariates;
use super::groups::Groups;
use super::layout::{IdColumn, Targets};
use super::placement::{Incidents, Placement, Placing};
use super::time_columns::ISSUED_AT;
use super::{Duplicates, Key, Layout, Role, Series, ids};
use crate::table::Kind;
use crate::words::{count, list, quote};
use crate::{Column, Error, ErrorKind, Result, Table, limits};

/// A table whose rows are grouped by id and placed on the calendar. Its id and time columns are gone.
pub(super) struct Rows {
    pub table: Table,
    pub groups: Groups,
    pub ids: Vec<Arc<[String]>>,
    pub placements: Vec<Placement>,
}

/// Each group's id values. Their columns are taken out of the table, which frees their memory.
pub(super) fn take_ids(table: &mut Table, ids: &[IdColumn], groups: &Groups) -> Vec<Arc<[String]>> {
    let taken = ids.iter().filter_map(|id| Some((id, table.columns.remove(table.position(&id.name)?))));
    let taken: Vec<(&IdColumn, Column)> = taken.collect();
    let labels = |group| taken.iter().map(|(id, column)| id.label(column, groups.first_row(group))).collect();
    (0..groups.len()).into_par_iter().map(labels).collect()
}

impl Rows {
    /// Reads rows under a finished layout. If `lenient`, id columns may be absent, and rows off the calendar are ignored.
    pub(super) fn read(layout: &Layout, mut table: Table, lenient: bool, notes: &mut Vec<String>) -> Result<Self> {
        notes.extend_from_slice(table.notes());
        if layout.time.base.is_none() {
            let advice = "number the rows in a column named ds, from the first fit on";
            return Err(table.error(format!("without a time column, new rows cannot be placed; {advice}")));
        }
        let rows = table.rows();
        let times = layout.time.read(&mut table)?;
        let present = layout.ids.iter().filter(|id| !lenient || table.column(&id.name).is_some());
        let columns = present.map(|id| Ok(&table.columns[table.require(&id.name, ErrorKind::Data)?]));
        let mut groups = Groups::by(columns.collect::<Result<Vec<_>>>()?, rows);
        let ids = take_ids(&mut table, &layout.ids, &groups);
        let times = times.sort(&mut groups);
        let rows = Self::place(layout, table, groups, ids, &times, false);
        if !lenient {
            rows.check_strays(layout, 0, notes)?;
        }
        rows.check_gaps(layout)?;
        Ok(rows)
    }

    pub(super) fn place(
        layout: &Layout,
        table: Table,
        groups: Groups,
        ids: Vec<Arc<[String]>>,
        times: &[i64],
        whole_periods: bool,
    ) -> Self {
        let place = |(group, ids): (usize, &Arc<[String]>)| {
            let times = groups.gather(group, times);
            let mut placed =
                Placement::new(&groups, group, &times, layout.shift(ids), &layout.calendar, &layout.placing);
            if let (Placing::Resampled(finer), true) = (&layout.placing, whole_periods) {
                placed.drop_partial_ends(&times, &layout.calendar, finer);
            }
            placed
        };
        let placements = ids.par_iter().enumerate().map(place).collect();
        Self { table, groups, ids, placements }
    }

    pub(super) fn total(&self, of: impl Fn(&Placement) -> usize) -> usize {
        self.placements.iter().map(of).sum()
    }

    /// Refuses more rows off the calendar than are `allowed`.
    pub(super) fn check_strays(&self, layout: &Layout, allowed: usize, notes: &mut Vec<String>) -> Result<()> {
        let strays = self.placements.iter().map(|placed| placed.strays).fold(Incidents::default(), Incidents::and);
        let Some((row, time)) = strays.first else { return Ok(()) };
        let (time, calendar) = (layout.calendar.label_instant(time), &layout.calendar);
        if strays.count > allowed {
            let advice = "correct it, or choose the step with --freq";
            return Err(self.table.error_at(row, format!("{time} is not on the calendar ({calendar}); {advice}")));
        }
        let (rows, place) = (count(strays.count, "row"), self.table.source.position(row));
        notes.push(format!("left out {rows} off the calendar ({calendar}), the first at {time} on {place}"));
        Ok(())
    }

    /// Refuses a time so far from the others that it must be mistyped, before any memory is spent on the gap.
    pub(super) fn check_gaps(&self, layout: &Layout) -> Result<()> {
        match self.placements.iter().find_map(Placement::outlier) {
            Some((gap, position, step)) => Err(far_apart(layout, &self.table, self.groups.row(position), step, gap)),
            None => Ok(()),
        }
    }
}

pub(super) fn far_apart(layout: &Layout, table: &Table, row: usize, step: i64, gap: u64) -> Error {
    let time = layout.calendar.label(step);
    Error::limit(format!("{time} is {gap} steps away from the rest of its series; correct it or remove the row"))
        .within(table.source.place(row))
}

/// A target's name and its value in each row.
pub(super) type Target<'a> = (Arc<str>, Cow<'a, [f64]>);

/// The targets that the table has. New rows of a wide table may lack some and add others.
pub(super) fn targets<'a>(layout: &Layout, table: &'a Table, rows: usize) -> Result<Vec<Target<'a>>> {
    if matches!(layout.targets, Targets::Count) {
        return Ok(vec![(Targets::COUNT.into(), vec![1.0; rows].into())]);
    }
    let names = layout.targets.columns();
    let by_name: HashMap<&str, &Column> = table.columns.iter().map(|column| (column.name(), column)).collect();
    let find = |name: &Arc<str>| Some((name.clone(), by_name.get(&**name).copied().or_else(|| table.column(name))?));
    let mut columns: Vec<(Arc<str>, &Column)> = names.iter().filter_map(find).collect();
    if columns.is_empty() {
        let (wanted, found) = (list(names), list(table.columns.iter().map(Column::name)));
        return Err(table.error(format!("there is no column {wanted}; besides the time and ids there are {found}")));
    }
    if matches!(layout.targets, Targets::Wide(_)) && columns.len() < table.columns.len() {
        let others = layout.aside.iter().chain(layout.covariates.iter().map(|covariate| &covariate.name));
        let known = columns.iter().map(|(_, column)| column.name()).chain(others.map(String::as_str));
        let known: HashSet<String> = known.chain([ISSUED_AT]).map(str::to_lowercase).collect();
        let is_new = |c: &&Column| !known.contains(&c.name.to_lowercase()) && c.kind(&layout.missing) == Kind::Numbers;
        columns.extend(table.columns.iter().filter(is_new).map(|column| (column.name().into(), column)));
    }
    let read =
        |(name, column): (Arc<str>, &'a Column)| layout.numbers(table, column, &name).map(|values| (name, values));
    columns.into_par_iter().map(read).collect::<Vec<_>>().into_iter().collect()
}

pub(super) fn key(layout: &Layout, ids: &Arc<[String]>, target: &Arc<str>) -> Key {
    Key { ids: ids.clone(), target: target.clone(), needs_target: ids.is_empty() || layout.targets.columns().len() > 1 }
}

/// Builds the series. The `first` reading of a table holds it to stricter rules than later rows, which may correct it.
pub(super) fn series(layout: &Layout, rows: Rows, first: bool, notes: &mut Vec<String>) -> Result<Vec<Series>> {
    let Rows { table, groups, ids, placements } = &rows;
    let row_count = groups.positions(groups.len() - 1).end;
    let targets = targets(layout, table, row_count)?;
    let covariates = Covariates::read(layout, table, notes)?;
    let width = targets.len() * (1 + layout.covariates.iter().filter(|c| c.role != Role::Constant).count());
    let size = rows.total(Placement::len).saturating_mul(width);
    limits::check("values, gaps included,", size, limits::grid_for(row_count * width)).map_err(|e| table.locate(e))?;

    let rule = layout.duplicates.unwrap_or(if first { Duplicates::Mean } else { Duplicates::Last });
    let empty = if layout.placing == Placing::Events && rule == Duplicates::Sum { 0.0 } else { f64::NAN };
    let build = |index: usize| {
        let (group, (name, column)) = (index / targets.len(), &targets[index % targets.len()]);
        let placed = &placements[group];
        let (values, conflicts) = placed.fill(groups, column, rule, empty);
        let (covariates, vintages) = covariates.of(groups, placed, rule);
        let series =
            Series { key: key(layout, &ids[group], name), start: placed.steps().start, values, covariates, vintages };
        (series, Incidents { count: conflicts.count, first: conflicts.first.map(|at| (index % targets.len(), at)) })
    };
    let (mut series, conflicts): (Vec<_>, Vec<_>) =
        (0..groups.len() * targets.len()).into_par_iter().map(build).unzip();

    if groups.was_unsorted {
        notes.push("sorted the rows by time".into());
    }
    let conflicts = conflicts.into_iter().fold(Incidents::default(), Incidents::and);
    let repeats = rows.total(|placed| placed.repeats);
    match (conflicts.first, layout.duplicates) {
        _ if repeats == 0 || matches!(layout.placing, Placing::Events | Placing::Resampled(_)) => {}
        (_, Some(_)) => notes.push(format!("took the {} where {} repeated a time", rule.noun(), count(repeats, "row"))),
        (None, None) => notes.push(format!("dropped {} that repeated another", count(repeats, "row"))),
        (Some((target, (a, b, step))), None) => {
            let (name, column) = &targets[target];
            let (time, other) = (layout.calendar.label(step), table.source.position(a));
            if first && !ids::are_few(conflicts.count.div_ceil(targets.len()), row_count) {
                let clash = format!("{} is {} at {time}, but {} on {other}", quote(name), column[b], column[a]);
                let advice = "name the series with --id, or combine rows with --duplicates sum, mean or last";
                return Err(table.error_at(b, format!("{clash}, and {} share a time; {advice}", count(repeats, "row"))));
            }
            let (rows, differing) = (count(repeats, "row"), count(conflicts.count, "value"));
            notes.push(format!(
                "merged {rows} that repeated a time, taking the {} for {differing} that differed (first at {time})",
                rule.noun()
            ));
        }
    }
    let gaps = rows.total(|placed| placed.len() + placed.repeats - placed.rows());
    let unobserved: usize = series.par_iter().map(|series| series.values.iter().filter(|v| v.is_nan()).count()).sum();
    let trimmed: usize = series.par_iter_mut().map(|series| trim(layout, series, first)).sum();
    let gaps = if empty.is_nan() { gaps } else { 0 };
    if gaps > 0 {
        notes.push(format!("masked {} without a row", count(gaps, "step")));
    }
    if let Some(missing @ 1..) = unobserved.checked_sub(gaps * targets.len() + trimmed) {
        notes.push(format!("masked {}", count(missing, "missing value")));
    }
    if first {
        let blank: Vec<_> =
            series.extract_if(.., |series| series.values.is_empty()).map(|s| s.key.to_string()).collect();
        if series.is_empty() {
            return Err(table.error(format!("there are no values to forecast in {}", list(layout.targets.columns()))));
        } else if !blank.is_empty() {
            notes.push(format!("left out {} with no values: {}", count(blank.len(), "series"), list(&blank)));
        }
    }
    Ok(series)
}

/// Starts a series at its first value, and treats last rows that have only known covariates as its future. Returns how
/// many steps that removes.
fn trim(layout: &Layout, series: &mut Series, leading: bool) -> usize {
    let length = series.values.len();
    let has_known = layout.covariates.iter().any(|covariate| covariate.role == Role::Known);
    let end =
        if has_known { series.values.iter().rposition(|v| !v.is_nan()).map_or(0, |last| last + 1) } else { length };
    let start = if leading { series.values[..end].iter().position(|v| !v.is_nan()).unwrap_or(end) } else { 0 };
    series.start += start as i64;
    let roles = layout.covariates.iter().map(|covariate| covariate.role);
    for (values, role) in series.covariates.iter_mut().zip(roles).chain([(&mut series.values, Role::Past)]) {
        if role == Role::Past {
            values.truncate(end);
        }
        if role != Role::Constant {
            values.drain(..start);
        }
    }
    length - series.values.len()
}

impl Duplicates {
    pub(super) fn noun(self) -> &'static str {
        match self {
            Self::Sum => "sum",
            Self::Mean => "mean",
            Self::Last => "last value",
        }
    }
}
