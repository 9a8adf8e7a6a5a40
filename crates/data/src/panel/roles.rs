//! Giving each column that is not the time its role.

use foldhash::HashSet;

use super::groups::Groups;
use super::layout::{IdColumn, Targets};
use super::time_columns::{ISSUED_AT, counts_up};
use super::{Covariate, Reading, Role, ids};
use crate::parse::number;
use crate::setting::{FREQ, ID, KNOWN, PAST, TARGET};
use crate::table::Kind;
use crate::words::{list, quote};
use crate::{Column, Error, ErrorKind, Note, Result, Table};

/// The columns of a table, as roles are handed out to them.
pub(super) struct Roles<'a> {
    table: &'a Table,
    reading: &'a Reading,
    kinds: Vec<Kind>,
    taken: Vec<bool>,
    /// The targets that the user or the name `y` picked.
    named_targets: Vec<usize>,
}

impl<'a> Roles<'a> {
    /// Checks the names that the user gave, against a table that still has its time columns.
    pub(super) fn check(table: &Table, future: Option<&Table>, reading: &Reading) -> Result<()> {
        let mut seen = HashSet::default();
        let only_in_future = |name: &&String| future.is_some_and(|future| future.column(name).is_some());
        let known = reading.known.iter().filter(|name| table.column(name).is_some() || !only_in_future(name));
        for name in [&reading.time, &reading.id, &reading.target, &reading.past].into_iter().flatten().chain(known) {
            if !seen.insert(table.require(name, ErrorKind::Settings)?) {
                return Err(
                    Error::settings(format!("column {} is given two roles; give it one", quote(name))).in_column(name)
                );
            }
        }
        Ok(())
    }

    pub(super) fn new(table: &'a Table, reading: &'a Reading) -> Self {
        let positions = |names: &[String]| names.iter().filter_map(|name| table.position(name)).collect::<Vec<_>>();
        let mut taken = vec![false; table.columns.len()];
        let named = [&reading.id, &reading.target, &reading.known, &reading.past].map(|names| positions(names));
        named.iter().flatten().copied().chain(table.position(ISSUED_AT)).for_each(|index| taken[index] = true);
        let mut named_targets = positions(&reading.target);
        if named_targets.is_empty() {
            named_targets.extend(table.position("y").filter(|&index| !std::mem::replace(&mut taken[index], true)));
        }
        let kinds = table.columns.iter().map(|column| column.kind(&reading.missing)).collect();
        Self { table, reading, kinds, taken, named_targets }
    }

    /// Lets `y` be one channel among the others.
    pub(super) fn forget_targets(&mut self) {
        self.named_targets.drain(..).for_each(|index| self.taken[index] = false);
    }

    fn free(&self) -> impl Iterator<Item = (usize, Kind)> {
        self.kinds.iter().copied().enumerate().filter(|(index, _)| !self.taken[*index])
    }

    fn take(&mut self, index: usize) -> &'a Column {
        self.taken[index] = true;
        &self.table.columns[index]
    }

    pub(super) fn ids(&mut self, times: &[i64]) -> Vec<&'a Column> {
        let mut ids: Vec<usize> = self.reading.id.iter().filter_map(|name| self.table.position(name)).collect();
        if ids.is_empty() {
            let free: Vec<_> = self.free().collect();
            let mut values = self.named_targets.clone();
            if values.is_empty() {
                let numeric = free.iter().filter(|(index, kind)| *kind == Kind::Numbers && !self.is_row_number(*index));
                values.extend(numeric.map(|(index, _)| index));
            }
            let combines = self.reading.freq.is_some() || self.reading.duplicates.is_some();
            ids = ids::find(self.table, times, &free, &values, combines);
        }
        ids.into_iter().map(|index| self.take(index)).collect()
    }

    /// The further columns that totals name. A series that changed its group would count in both, so none may.
    pub(super) fn grouped_by(&mut self, ids: &[&'a Column]) -> Result<Vec<&'a Column>> {
        let mut columns = Vec::new();
        for name in self.reading.totals.iter().flat_map(|total| total.split('/')) {
            let free = self.table.position(name.trim()).filter(|&index| !self.taken[index]);
            columns.extend(free.map(|index| self.take(index)));
        }
        if !columns.is_empty() && !ids.is_empty() {
            let groups = Groups::by(ids.iter().copied(), self.table.rows());
            for column in &columns {
                let change = |group| groups.rows(group).find(|&row| !column.same(row, groups.first_row(group)));
                if let Some(row) = (0..groups.len()).find_map(change) {
                    let advice = format!("give each series one value there, or name the column with {ID} too");
                    let message = format!("this series has another {} in earlier rows; {advice}", quote(&column.name));
                    return Err(self.table.error_at(row, message).in_column(&column.name));
                }
            }
        }
        Ok(columns)
    }

    /// A data frame's index, or a key that counts the rows.
    fn is_row_number(&self, index: usize) -> bool {
        let column = &self.table.columns[index];
        let name = column.name.to_lowercase();
        let is_index = matches!(&*name, "column_1" | "unnamed: 0" | "__index_level_0__" | "index" | "no" | "row" | "#");
        name == "__index_level_0__" || ((is_index || ids::is_id_name(&name)) && counts_up(column))
    }

    fn covariate(&self, column: &Column, role: Role) -> Covariate {
        let kind = column.kind(&self.reading.missing);
        Covariate {
            name: column.name.clone(),
            role,
            categorical: !matches!(kind, Kind::Numbers | Kind::Flags | Kind::Empty),
        }
    }

    /// The covariates that the user named, and those that `future` supplies.
    pub(super) fn covariates(&mut self, future: Option<&Table>) -> Vec<Covariate> {
        let named = |names: &[String], role| {
            let column = |name: &String| self.table.column(name).or_else(|| future?.column(name));
            names.iter().filter_map(column).map(|column| self.covariate(column, role)).collect::<Vec<_>>()
        };
        let mut covariates = named(&self.reading.known, Role::Known);
        let past = named(&self.reading.past, Role::Past);
        let supplied =
            future.iter().flat_map(|future| &future.columns).filter(|column| column.kind(&[]) != Kind::Empty);
        for index in supplied.filter_map(|column| self.table.position(&column.name)) {
            if !self.taken[index] && !self.is_row_number(index) {
                let column = self.take(index);
                covariates.push(self.covariate(column, Role::Known));
            }
        }
        [covariates, past].concat()
    }

    /// `None` if there is no numeric column to forecast.
    pub(super) fn targets(&mut self, has_ids: bool) -> Option<Targets> {
        let is_named = !self.named_targets.is_empty();
        let mut targets = self.named_targets.clone();
        if !is_named {
            let is_amount =
                |index: usize| !self.is_row_number(index) && !ids::is_id_name(&self.table.columns[index].name);
            let numeric: Vec<_> =
                self.free().filter(|(_, kind)| *kind == Kind::Numbers).map(|(index, _)| index).collect();
            // In a wide table, "Series" and "Madrid ID" may well name a series.
            targets.extend(
                numeric.into_iter().filter(|&index| is_amount(index) || (!has_ids && !self.is_row_number(index))),
            );
        }
        let names: Vec<_> = targets.into_iter().map(|index| self.take(index).name.as_str().into()).collect();
        match names.len() {
            0 => None,
            2.. if !is_named && !has_ids => Some(Targets::Wide(names)),
            _ => Some(Targets::Named(names)),
        }
    }

    /// The remaining columns that differ between series and never within one.
    pub(super) fn constants(&mut self, groups: &Groups) -> Vec<Covariate> {
        let is_constant = |&(index, kind): &(usize, Kind)| {
            let column = &self.table.columns[index];
            let holds_in = |group| groups.rows(group).all(|row| column.same(row, groups.first_row(group)));
            matches!(kind, Kind::Numbers | Kind::Flags | Kind::Text)
                && groups.len() < self.table.rows()
                && (1..groups.len()).any(|group| !column.same(groups.first_row(group), groups.first_row(0)))
                && (0..groups.len()).all(holds_in)
        };
        let constants: Vec<_> = self.free().filter(is_constant).collect();
        let constant = |(index, _)| {
            let column = self.take(index);
            self.covariate(column, Role::Constant)
        };
        constants.into_iter().map(constant).collect()
    }

    /// The columns that got no role, leaving out the empty ones.
    pub(super) fn aside(&self, notes: &mut Vec<Note>) -> Vec<String> {
        let names = |empty: bool| -> Vec<String> {
            let columns = self.free().filter(|(_, kind)| (*kind == Kind::Empty) == empty);
            columns.map(|(index, _)| self.table.columns[index].name.clone()).collect()
        };
        let aside = names(false);
        let empty = names(true);
        if !aside.is_empty() {
            notes.push(
                format!("left aside {}; use {ID}, {TARGET}, {KNOWN} or {PAST} to give a role", list(&aside)).into(),
            );
        }
        if !empty.is_empty() {
            notes.push(format!("left aside {}, with no values", list(&empty)).into());
        }
        aside
    }

    /// The empty columns, if numbers in them would have made them targets.
    pub(super) fn blank_targets(&self) -> Vec<String> {
        let empty = self.free().filter(|(_, kind)| *kind == Kind::Empty && self.named_targets.is_empty());
        let names = empty.map(|(index, _)| self.table.columns[index].name.clone());
        names.filter(|name| !ids::is_id_name(name)).collect()
    }

    pub(super) fn no_target(&self) -> Error {
        let example = self.free().find(|(_, kind)| *kind == Kind::Text).map(|(index, _)| &self.table.columns[index]);
        let example = example.map(|column| format!(" ({} holds {})", quote(&column.name), quote(&column.text(0))));
        let advice = format!("name one with {TARGET}, or count rows with {FREQ}");
        self.table.error(format!("there is no numeric column to forecast{}; {advice}", example.unwrap_or_default()))
    }
}

impl IdColumn {
    /// Ids from a text file are integers if every one reads back as written.
    pub(super) fn describe(column: &Column, groups: &Groups) -> Self {
        let is_integer =
            (0..groups.len()).all(|group| number::integer(&column.text(groups.first_row(group))).is_some());
        let is_integer = is_integer && column.declared.as_ref().is_none_or(|declared| declared.is_numeric());
        let data_type = match &column.declared {
            Some(declared) => declared.to_string(),
            None => if is_integer { "Int64" } else { "Utf8" }.into(),
        };
        Self { name: column.name.clone(), data_type, is_integer }
    }
}
