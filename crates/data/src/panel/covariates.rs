//! Covariates: categories, issues, and their future values.

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::assemble::{self, Rows};
use super::groups::Groups;
use super::layout::Targets;
use super::placement::Placement;
use super::time_columns::ISSUED_AT;
use super::{Covariate, Duplicates, Layout, Role, Series, Vintage};
use crate::setting::KNOWN;
use crate::table::{Cells, is_absent};
use crate::words::list;
use crate::{Column, Note, Result, Table, limits};

/// The value of a categorical covariate that has this label: a whole number below 2^53, the same on every machine.
///
/// An empty cell is a category too, since "no holiday" is usually written so.
pub fn category(label: &str) -> f64 {
    // FNV-1a, folded so that its well-mixed high bits reach the low ones.
    let hash = label
        .bytes()
        .fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3));
    ((hash ^ (hash >> 32)) & ((1 << 53) - 1)) as f64
}

fn categories(column: &Column, markers: &[String]) -> Vec<f64> {
    let of = |cell: &str| category(Some(cell.trim()).filter(|cell| !is_absent(cell, markers)).unwrap_or(""));
    match &*column.cells {
        Cells::Text(texts) => texts.spread(&texts.labels().map(of).collect::<Vec<_>>()),
        _ => (0..column.len()).map(|row| of(&column.text(row))).collect(),
    }
}

/// Whether a column is filled in as a list is ticked: with 1 where something holds, and otherwise left blank.
fn are_ticks(values: &[f64]) -> bool {
    values.iter().all(|value| *value == 1.0 || value.is_nan())
        && values.contains(&1.0)
        && values.iter().any(|value| value.is_nan())
}

/// Where the first table spelled its zeros out, a blank among many ones is more likely a slip.
fn are_sparse_ticks(values: &[f64]) -> bool {
    are_ticks(values) && 2 * values.iter().filter(|value| value.is_nan()).count() >= values.len()
}

impl Layout {
    /// Remembers which known covariates are ticked, since a later table may have no tick to show it.
    pub(super) fn find_ticked(&mut self, table: &Table) {
        for Covariate { name, .. } in self.covariates.iter().filter(|it| it.role == Role::Known && !it.categorical) {
            let values = table.column(name).and_then(|column| self.numbers(table, column, name).ok());
            if values.is_some_and(|values| are_ticks(&values)) && !self.ticked.contains(name) {
                self.ticked.push(name.clone());
            }
        }
    }
}

/// A table's covariates, row by row.
pub(super) struct Covariates<'a> {
    layout: &'a Layout,
    /// One for each of the layout's, unless the table lacks it.
    columns: Vec<Option<Cow<'a, [f64]>>>,
    /// When each row's known covariates were issued.
    issued: Option<Vec<i64>>,
}

impl<'a> Covariates<'a> {
    pub(super) fn read(layout: &'a Layout, table: &'a Table, notes: &mut Vec<Note>) -> Result<Self> {
        let read = |covariate: &Covariate| match table.column(&covariate.name) {
            Some(column) if covariate.categorical => Ok(Some(categories(column, &layout.missing).into())),
            column => column.map(|column| layout.numbers(table, column, &covariate.name)).transpose(),
        };
        let mut columns = layout.covariates.iter().map(read).collect::<Result<Vec<_>>>()?;
        for (column, Covariate { name, role, .. }) in columns.iter_mut().zip(&layout.covariates) {
            let is_ticked =
                |values: &[f64]| *role == Role::Known && (layout.ticked.contains(name) || are_sparse_ticks(values));
            if let Some(values) = column.as_mut().filter(|values| is_ticked(values)) {
                values.to_mut().iter_mut().filter(|value| value.is_nan()).for_each(|value| *value = 0.0);
            }
        }
        let mut issued = None;
        if table.column(ISSUED_AT).is_some() {
            if layout.covariates.iter().any(|covariate| covariate.role == Role::Known) {
                issued = Some(layout.time.in_column(ISSUED_AT).instants(table)?);
            } else {
                notes.push(format!("left aside \"{ISSUED_AT}\", since no covariate is {KNOWN}").into());
            }
        }
        Ok(Self { layout, columns, issued })
    }

    /// One group's covariates over its steps, and their issues.
    pub(super) fn of(&self, groups: &Groups, placed: &Placement, rule: Duplicates) -> (Vec<Vec<f64>>, Vec<Vintage>) {
        let vintages = self.vintages(groups, placed);
        let fill = |(index, covariate): (usize, &Covariate)| match (covariate.role, &self.columns[index]) {
            (Role::Constant, column) => {
                let first = column.as_ref().zip(placed.positions().next());
                vec![first.map_or(f64::NAN, |(column, (position, _))| column[groups.row(position)])]
            }
            (role, Some(column)) if role == Role::Past || self.issued.is_none() => {
                // Prices and temperatures do not add up, even where the target does.
                let rule =
                    if covariate.categorical || rule == Duplicates::Last { Duplicates::Last } else { Duplicates::Mean };
                placed.fill(groups, column, rule, f64::NAN).0
            }
            _ => {
                let mut latest = vec![f64::NAN; placed.len()];
                for vintage in vintages.iter().filter(|vintage| !vintage.values[index].is_nan()) {
                    latest[(vintage.step - placed.steps().start) as usize] = vintage.values[index];
                }
                latest
            }
        };
        (self.layout.covariates.iter().enumerate().map(fill).collect(), vintages)
    }

    fn vintages(&self, groups: &Groups, placed: &Placement) -> Vec<Vintage> {
        let Some(issued) = &self.issued else { return Vec::new() };
        let mut rows: Vec<_> = placed.positions().map(|(position, step)| (step, groups.row(position))).collect();
        rows.sort_by_key(|&(step, row)| (step, issued[row]));
        let vintage = |(step, row): (i64, usize)| {
            let value = |(covariate, column): (&Covariate, &Option<Cow<'_, [f64]>>)| match column {
                Some(column) if covariate.role == Role::Known => column[row],
                _ => f64::NAN,
            };
            let values = self.layout.covariates.iter().zip(&self.columns).map(value).collect();
            Vintage { step, issued: self.layout.calendar.step_at_or_after(issued[row]), values }
        };
        rows.into_iter().map(vintage).collect()
    }
}

/// Extends each series' known covariates with the rows of `future` that have its ids.
///
/// At the `first` reading, `future` may lack id columns and so serve many series, and ids without a history are
/// named in a note. Later, such ids become series without values.
pub(super) fn join_future(
    layout: &Layout,
    series: &mut Vec<Series>,
    future: &Table,
    first: bool,
    notes: &mut Vec<Note>,
) -> Result<()> {
    let is_known = |covariate: &&Covariate| covariate.role == Role::Known;
    let known: Vec<&str> = layout.covariates.iter().filter(is_known).map(|covariate| &*covariate.name).collect();
    if !known.iter().any(|name| future.column(name).is_some()) {
        return Err(future.error(match &known[..] {
            [] => "it shares no covariate with the data; give it the data's columns whose future is known".into(),
            _ => format!("it has none of the known covariates, which are {}", list(&known)),
        }));
    } else if !layout.has_time_column() {
        return Err(future.error("without a time column, future rows cannot be placed; number the rows in a column ds"));
    } else if future.rows() == 0 {
        return Ok(());
    }
    let shared: Vec<usize> =
        (0..layout.ids.len()).filter(|&id| future.column(&layout.ids[id].name).is_some()).collect();
    let is_partial = shared.len() < layout.ids.len() && !series.is_empty();
    let rows = Rows::read(layout, future.clone(), first || is_partial, notes)?;
    limits::check(
        "future values",
        rows.total(Placement::len) * known.len(),
        limits::grid_for(future.rows() * known.len()),
    )?;
    let covariates = Covariates::read(layout, &rows.table, notes)?;
    let unused = rows.table.columns.iter().map(Column::name).filter(|name| {
        !name.eq_ignore_ascii_case(ISSUED_AT) && !known.iter().any(|known| known.to_lowercase() == name.to_lowercase())
    });
    if unused.clone().next().is_some() {
        notes.push(format!("left aside {} in the future rows", list(unused)).into());
    }
    if !first && !is_partial {
        add_absent(layout, series, &rows);
    }

    let groups: HashMap<&[String], usize> = rows.ids.iter().map(|ids| &**ids).zip(0..).collect();
    let mut has_history = vec![false; rows.ids.len()];
    for series in series {
        let ids: Vec<String> = shared.iter().map(|&id| series.key.ids[id].clone()).collect();
        let Some(&group) = groups.get(&*ids) else { continue };
        has_history[group] = true;
        let placed = &rows.placements[group];
        let Some((position, start)) = placed.positions().next() else { continue };
        if let Ok(gap) = u64::try_from(start - series.end())
            && gap > limits::longest_gap(0)
        {
            return Err(assemble::far_apart(layout, future, rows.groups.row(position), start, gap));
        }
        take_blank_rows_as_gaps(layout, series, start);
        let (values, vintages) = covariates.of(&rows.groups, placed, layout.duplicates.unwrap_or(Duplicates::Last));
        let overrides = !vintages.is_empty();
        let all = series.covariates.iter_mut().zip(values).zip(&layout.covariates);
        for ((held, values), _) in all.filter(|(_, covariate)| is_known(covariate)) {
            held.resize(held.len().max((placed.steps().end - series.start).max(0) as usize), f64::NAN);
            for (slot, value) in
                (start - series.start..).zip(values).filter(|(slot, value)| *slot >= 0 && !value.is_nan())
            {
                if overrides || held[slot as usize].is_nan() {
                    held[slot as usize] = value;
                }
            }
        }
        series.vintages.extend(vintages);
        series.vintages.sort_by_key(|vintage| (vintage.step, vintage.issued));
    }
    let new = rows.ids.iter().zip(has_history).filter(|(_, has_history)| !has_history).map(|(ids, _)| ids.join("/"));
    notes.extend(first.then(|| note_on_newcomers(new)).flatten());
    Ok(())
}

/// Names the ids that have future rows and no others.
pub(crate) fn note_on_newcomers(ids: impl Iterator<Item = String>) -> Option<Note> {
    let mut ids = Vec::from_iter(ids);
    ids.dedup();
    (!ids.is_empty())
        .then(|| format!("only the future rows have {}; with no history there is no forecast", list(ids)).into())
}

/// Where the future has a table of its own, the rows without a value that come before its `first` step are of the past.
fn take_blank_rows_as_gaps(layout: &Layout, series: &mut Series, first: i64) {
    let rows = series.covariates.iter().map(Vec::len).max().unwrap_or(0);
    let length = rows.min((first - series.start).max(0) as usize);
    if (1..length).contains(&series.values.len()) {
        let past = series.covariates.iter_mut().zip(&layout.covariates).filter(|(_, kind)| kind.role == Role::Past);
        past.map(|(values, _)| values).chain([&mut series.values]).for_each(|values| values.resize(length, f64::NAN));
    }
}

/// Adds a series without values for each id and target that has only future rows.
fn add_absent(layout: &Layout, series: &mut Vec<Series>, future: &Rows) {
    let present: HashSet<_> = series.iter().map(|series| series.key.clone()).collect();
    let count = [Arc::from(Targets::COUNT)];
    let targets = if matches!(layout.targets, Targets::Count) { &count } else { layout.targets.columns() };
    for (ids, placed) in future.ids.iter().zip(&future.placements) {
        let keys = targets.iter().map(|target| assemble::key(layout, ids, target)).filter(|key| !present.contains(key));
        series.extend(keys.map(|key| layout.blank(key, placed.steps().start)));
    }
}
