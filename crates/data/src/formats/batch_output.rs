//! Writing a table that comes a few rows at a time.

use std::io::Write;
use std::sync::Arc;

use super::{Format, text_output};
use crate::table::{Cells, Column};
use crate::{Result, Table};

impl Table {
    /// Writes tables with the same columns as one. Text formats are written and flushed as the tables come. Parquet is
    /// gathered first, since a column's type depends on all its cells.
    pub fn write_batches(
        batches: impl Iterator<Item = Result<Self>>,
        format: Format,
        mut out: impl Write,
    ) -> Result<()> {
        if matches!(format, Format::Parquet | Format::Xlsx) {
            return Self::gather(batches)?.write_as(format, out);
        }
        let mut is_first = true;
        for batch in batches {
            let batch = batch?;
            match format {
                Format::Json => text_output::json_items(&batch, is_first, &mut out)?,
                Format::JsonLines => text_output::json_lines(&batch, &mut out)?,
                Format::Tsv => text_output::delimited(&batch, '\t', is_first, &mut out)?,
                _ => text_output::delimited(&batch, ',', is_first, &mut out)?,
            }
            out.flush()?;
            is_first = false;
        }
        if format == Format::Json {
            out.write_all(if is_first { b"[\n]\n" } else { b"\n]\n" })?;
        }
        Ok(())
    }

    /// Joins tables with the same columns, one below another.
    pub fn gather(mut batches: impl Iterator<Item = Result<Self>>) -> Result<Self> {
        let mut whole = batches.next().transpose()?.unwrap_or_default();
        for batch in batches {
            whole.columns.iter_mut().zip(&batch?.columns).for_each(|(column, more)| column.append(more));
        }
        Ok(whole)
    }

    /// The same rows with the named columns in the given order, empty where the table lacks one.
    #[must_use]
    pub fn arranged(&self, names: &[String]) -> Self {
        let empty = |name| Column::new(name, Cells::Numbers(vec![f64::NAN; self.rows()]));
        let columns = names.iter().map(|name| self.column(name).cloned().unwrap_or_else(|| empty(name))).collect();
        Self { columns, source: self.source.clone() }
    }
}

impl Column {
    pub(super) fn append(&mut self, more: &Self) {
        match (Arc::make_mut(&mut self.cells), &*more.cells) {
            (Cells::Text(texts), Cells::Text(more)) => texts.append(more),
            (Cells::Numbers(values), Cells::Numbers(more)) => values.extend(more),
            (Cells::Integers(values), Cells::Integers(more))
            | (Cells::Times { ticks: values, .. }, Cells::Times { ticks: more, .. }) => values.extend(more),
            _ => {
                *self = self.as_text();
                self.append(&more.as_text());
            }
        }
    }
}
