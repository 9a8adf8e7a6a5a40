//! Columns that had one value in the first table. Such a column may be an id whose other series had not come yet.

use serde::{Deserialize, Serialize};

use super::{Layout, ids};
use crate::parse::number;
use crate::setting::ID;
use crate::table::Kind;
use crate::words::{self, quote};
use crate::{Column, Result, Table};

/// Names of text columns that describe a row, and not whose row it is.
const REMARKS: [&str; 18] = [
    "status",
    "flag",
    "quality",
    "note",
    "notes",
    "comment",
    "comments",
    "remark",
    "remarks",
    "source",
    "version",
    "holiday",
    "event",
    "promo",
    "promotion",
    "month",
    "season",
    "weather",
];
/// Names of columns whose numbers are names.
const OWNERS: [&str; 20] = [
    "shop",
    "store",
    "branch",
    "outlet",
    "site",
    "plant",
    "warehouse",
    "region",
    "zone",
    "item",
    "product",
    "article",
    "customer",
    "account",
    "sensor",
    "station",
    "device",
    "meter",
    "machine",
    "dept",
];

/// A column without a role, and its one value.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct LoneId {
    pub name: String,
    pub value: String,
}

fn may_be_id(column: &Column) -> bool {
    let is_named = |names: &[&str]| words::of_name(&column.name).iter().any(|word| words::is_any(word, names));
    match column.kind(&[]) {
        Kind::Text => !is_named(&REMARKS),
        Kind::Numbers => ids::is_id_name(&column.name) || is_named(&OWNERS),
        _ => false,
    }
}

/// A cell, with `12.0` as `12`.
fn label(column: &Column, row: usize) -> String {
    let cell = column.text(row);
    number::integer(cell.trim()).map_or_else(|| cell.trim().to_owned(), |id| id.to_string())
}

impl LoneId {
    /// Those among the columns that are left `aside`.
    pub(super) fn find(table: &Table, aside: &[String]) -> Vec<Self> {
        let is_lone = |column: &&Column| (1..table.rows()).all(|row| column.same(0, row)) && may_be_id(column);
        let lone = aside.iter().filter_map(|name| table.column(name)).filter(is_lone);
        lone.map(|column| Self { name: column.name.clone(), value: label(column, 0) }).collect()
    }
}

impl Layout {
    /// Refuses rows that name another owner, since they would be mixed into the series of the first.
    pub(super) fn check_lone_ids(&self, table: &Table) -> Result<()> {
        for LoneId { name, value } in &self.lone_ids {
            let Some(column) = table.column(name).filter(|column| may_be_id(column)) else { continue };
            let is_other = |&row: &usize| ![value.as_str(), ""].contains(&label(column, row).as_str());
            if let Some(row) = (0..table.rows()).find(is_other) {
                let found = format!("is {} here, but was always {}", quote(&label(column, row)), quote(value));
                return Err(other_owner(table, row, name, &found));
            }
        }
        Ok(())
    }

    /// Refuses two rows on one step that differ in a column that may be an id.
    pub(super) fn check_clash(&self, table: &Table, [earlier, later]: [usize; 2]) -> Result<()> {
        let mut columns = self.aside.iter().filter_map(|name| table.column(name));
        let Some(column) = columns.find(|column| may_be_id(column) && !column.same(earlier, later)) else {
            return Ok(());
        };
        let found = format!("differs from that of {}, at the same time", table.origin(earlier));
        Err(other_owner(table, later, &column.name, &found))
    }
}

fn other_owner(table: &Table, row: usize, name: &str, found: &str) -> crate::Error {
    let advice =
        format!("if this is another series, start again with that column as {ID}; if not, leave the column out");
    table.error_at(row, format!("column {} {found}; {advice}", quote(name))).in_column(name)
}
