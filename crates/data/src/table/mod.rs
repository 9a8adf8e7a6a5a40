//! Tables: named columns of equal length.

mod column;
mod numbers;
mod schema;
mod source;
mod texts;
mod values;

use std::borrow::Cow;
use std::ops::Range;

use arrow_schema::DataType;
use foldhash::HashSet;

pub use column::Column;
pub(crate) use column::is_integral;
pub(crate) use column::{Cells, Kind, NULL, is_absent};
pub(crate) use source::{Lines, Source};
pub(crate) use texts::{Interner, Texts};
pub use values::Value;

use crate::parse::names::is_summary;
use crate::{Error, ErrorKind, Note, Result, parse, words};

/// Named columns of equal length. Clones share their cells.
///
/// Cells from a text file stay text, exactly as written, until a role says how to read them. Cells from Parquet or
/// Arrow keep their types. [`Display`](std::fmt::Display) aligns the table for a terminal.
#[derive(Clone, Debug, Default)]
pub struct Table {
    pub(crate) columns: Vec<Column>,
    pub(crate) source: Source,
}

impl Table {
    /// A table with no columns.
    pub fn new() -> Self {
        Self::default()
    }

    /// Trims the names, and numbers those that are blank or repeated.
    pub(crate) fn from_columns(mut columns: Vec<Column>, source: Source) -> Self {
        let mut taken = HashSet::default();
        for (index, column) in columns.iter_mut().enumerate() {
            column.name = column.name.trim().to_owned();
            if column.name.is_empty() {
                column.name = Self::unnamed(index);
            }
            while !taken.insert(column.name.clone()) {
                column.name = format!("{}_{}", column.name, index + 1);
            }
        }
        Self { columns, source }
    }

    /// The name of a column that came without one.
    pub(crate) fn unnamed(index: usize) -> String {
        format!("column_{}", index + 1)
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.columns.first().map_or(0, Column::len)
    }

    /// The columns, in order.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// The column with this name, or failing that with this name in another letter case.
    pub fn column(&self, name: &str) -> Option<&Column> {
        self.position(name).map(|index| &self.columns[index])
    }

    pub(crate) fn position(&self, name: &str) -> Option<usize> {
        let name = name.trim();
        self.columns.iter().position(|column| column.name == name).or_else(|| {
            let name = name.to_lowercase();
            self.columns.iter().position(|column| column.name.to_lowercase() == name)
        })
    }

    /// The position of a column that must be there, or an error of the given kind that lists those that are.
    pub fn require(&self, name: &str, kind: ErrorKind) -> Result<usize> {
        self.position(name).ok_or_else(|| {
            let names = words::list(self.columns.iter().map(Column::name));
            let message = format!("there is no column {}; the columns are {names}", words::quote(name));
            self.locate(Error::new(kind, message)).in_column(name)
        })
    }

    /// Adds a column of numbers, in which NaN is an empty cell.
    ///
    /// # Panics
    /// If the table has columns of another length.
    pub fn push_numbers(&mut self, name: impl Into<String>, values: Vec<f64>) {
        self.push(Column { declared: Some(DataType::Float64), ..Column::new(name, Cells::Numbers(values)) });
    }

    /// Adds a column of integers. Panics as [`push_numbers`](Self::push_numbers) does.
    pub fn push_integers(&mut self, name: impl Into<String>, values: Vec<i64>) {
        self.push(Column::new(name, Cells::Integers(values)));
    }

    /// Adds a column of text. Panics as [`push_numbers`](Self::push_numbers) does.
    pub fn push_text<S: AsRef<str>>(&mut self, name: impl Into<String>, cells: impl IntoIterator<Item = S>) {
        let cells = Cells::Text(cells.into_iter().collect());
        self.push(Column { declared: Some(DataType::Utf8), ..Column::new(name, cells) });
    }

    /// Adds a column of `true` and `false`. Panics as [`push_numbers`](Self::push_numbers) does.
    pub fn push_flags(&mut self, name: impl Into<String>, flags: impl IntoIterator<Item = bool>) {
        let cells = Cells::Text(flags.into_iter().map(|flag| if flag { "true" } else { "false" }).collect());
        self.push(Column { declared: Some(DataType::Boolean), ..Column::new(name, cells) });
    }

    /// Adds a column, numbering its name if that is taken.
    pub(crate) fn push(&mut self, mut column: Column) {
        assert!(self.columns.is_empty() || column.len() == self.rows(), "column {} has the wrong length", column.name);
        while self.columns.iter().any(|other| other.name == column.name) {
            column.name = format!("{}_{}", column.name, self.columns.len() + 1);
        }
        self.columns.push(column);
    }

    /// Frees a name for a new column, by adding `_old` to that of the column that has it.
    pub fn make_room(&mut self, name: &str) {
        if let Some(index) = self.columns.iter().position(|column| column.name == name) {
            let old = format!("{name}_old");
            self.make_room(&old);
            self.columns[index].name = old;
        }
    }

    /// A copy of some rows, which remember their lines. Rows past the end are left out.
    pub fn slice(&self, rows: Range<usize>) -> Self {
        self.select(rows.start..rows.end.min(self.rows()))
    }

    /// A copy of these rows, in this order.
    ///
    /// # Panics
    /// If the table has no such row.
    pub fn select(&self, rows: impl Iterator<Item = usize> + Clone) -> Self {
        let mut lines = Lines::default();
        rows.clone().enumerate().for_each(|(new, old)| lines.set(new, self.source.lines.of(old)));
        let columns = self.columns.iter().map(|column| column.select(rows.clone())).collect();
        Self { columns, source: Source { lines, ..self.source.clone() } }
    }

    /// Drops a last row that is a total: one that says so, and lacks a time or a number that the row before has there.
    pub(crate) fn drop_total(&mut self) {
        let Some(last) = self.rows().checked_sub(1).filter(|&last| last > 0) else { return };
        let cells = || self.columns.iter().map(|column| [last - 1, last].map(|row| column.text(row)));
        let replaces = |[before, cell]: [Cow<'_, str>; 2]| {
            (parse::is_date(&before) && !parse::is_date(&cell)) || (parse::is_number(&before) && is_summary(&cell))
        };
        if cells().any(|[_, cell]| is_summary(&cell)) && cells().any(replaces) {
            let note = format!("skipped the total on {}", self.origin(last));
            *self = self.slice(0..last);
            self.source.notes.push(note.into());
        }
    }

    /// What the reader skipped or mended, one line each.
    pub fn notes(&self) -> &[Note] {
        &self.source.notes
    }

    /// Where a row came from, as in "line 7".
    pub fn origin(&self, row: usize) -> String {
        self.source.position(row)
    }

    /// An error in the data that names the file and the line of a row.
    pub fn error_at(&self, row: usize, message: impl Into<Note>) -> Error {
        Error::data(message).at(&self.source, row)
    }

    /// An error in the data that names the file.
    pub fn error(&self, message: impl Into<Note>) -> Error {
        self.locate(Error::data(message))
    }

    pub(crate) fn locate(&self, error: Error) -> Error {
        error.in_file(&self.source.name)
    }
}
