//! Reading a whole column as numbers.

use std::borrow::Cow;

use rayon::prelude::*;

use super::column::is_absent;
use super::{Cells, Column, NULL, Table, Texts};
use crate::Note;
use crate::Result;
use crate::parse::Decimal;
use crate::parse::number::{self, Evidence};
use crate::setting::{DECIMAL, MISSING};
use crate::words::quote;

impl Table {
    /// Reads a column as numbers, however they are spelled. Empty cells, the usual spellings of missing and the given
    /// `missing` markers become NaN. Without a `decimal` mark, the cells must show which one they use.
    ///
    /// # Errors
    /// Names the first cell that is not a number, or whose decimal mark cannot be told.
    pub fn numbers<'a>(
        &self,
        column: &'a Column,
        decimal: Option<Decimal>,
        missing: &[String],
    ) -> Result<Cow<'a, [f64]>> {
        let mut values: Cow<'a, [f64]> = match &*column.cells {
            Cells::Numbers(values) => values.into(),
            Cells::Integers(values) => values.iter().map(|&n| if n == NULL { f64::NAN } else { n as f64 }).collect(),
            Cells::Times { .. } => {
                return Err(self
                    .error(format!("column {} holds times, not numbers", quote(&column.name)))
                    .in_column(&column.name));
            }
            Cells::Text(texts) => {
                let decimal = self.decimal_mark(column, decimal, &mut Vec::new())?.unwrap_or(Decimal::Point);
                let read = |code| {
                    let cell = texts.label(code).trim();
                    let value = number::parse(cell, decimal).or_else(|| number::flag(cell));
                    let value = value.or_else(|| number::plain(cell).filter(|_| self.source.has_typed_numbers));
                    // No cell reads as infinity, so that can stand for an unreadable one.
                    value.unwrap_or_else(|| if is_absent(cell, missing) { f64::NAN } else { f64::INFINITY })
                };
                let by_label: Vec<f64> =
                    (0..texts.labels().len()).into_par_iter().with_min_len(4096).map(read).collect();
                if let Some(row) = texts.first_row(|code| by_label[code].is_infinite()) {
                    let cell = quote(texts.get(row));
                    let name = quote(&column.name);
                    let advice = format!("correct it, or name it with {MISSING}");
                    return Err(self
                        .error_at(row, format!("{cell} in column {name} is not a number; {advice}"))
                        .in_column(&column.name));
                }
                texts.spread(&by_label).into()
            }
        };
        let markers = number::markers(missing);
        if !markers.is_empty() {
            values.to_mut().iter_mut().filter(|value| markers.contains(value)).for_each(|value| *value = f64::NAN);
        }
        Ok(values)
    }

    /// A column's decimal mark: the one `given`, else what its own cells show, else what the other columns show.
    /// `None` if no cell depends on it.
    pub(crate) fn decimal_mark(
        &self,
        column: &Column,
        given: Option<Decimal>,
        notes: &mut Vec<Note>,
    ) -> Result<Option<Decimal>> {
        if let Some(decimal) = given.or_else(|| shown_by(column, usize::MAX)) {
            return Ok(Some(decimal));
        }
        let Cells::Text(texts) = &*column.cells else { return Ok(None) };
        let is_ambiguous = |cell: &str| number::evidence(cell.trim()) == Evidence::Ambiguous;
        let Some(row) = texts.first_row(|code| is_ambiguous(texts.label(code))) else { return Ok(None) };
        let cell = texts.get(row);
        let written = if cell.contains(',') { Decimal::Comma } else { Decimal::Point };
        if groups_thousands(texts) {
            let (cell, name) = (quote(cell), quote(&column.name));
            let note = format!(
                "read {cell} in column {name} as over a thousand, like the values beside it; if not, give {DECIMAL}"
            );
            notes.push(Note::from(note).in_column(&column.name));
            return Ok(Some(if written == Decimal::Point { Decimal::Comma } else { Decimal::Point }));
        } else if let Some(decimal) = self.columns.iter().find_map(|other| shown_by(other, 1000)) {
            return Ok(Some(decimal));
        }
        // Where decimal commas are the custom, fields are separated by semicolons and never by commas.
        if self.source.delimiter == Some(b',') || (written == Decimal::Point && self.source.delimiter != Some(b';')) {
            return Ok(Some(Decimal::Point));
        }
        let cell = quote(cell);
        let name = quote(&column.name);
        if texts.labels().all(|cell| is_ambiguous(cell) || is_absent(cell, &[])) && self.rows() > 1 {
            let note =
                Note::from(format!("read {cell} in column {name} as having three decimals; if not, give {DECIMAL}"));
            notes.push(note.in_column(&column.name));
            return Ok(Some(written));
        }
        let advice = format!("set {DECIMAL} to point or comma");
        Err(self
            .error_at(row, format!("{cell} in column {name} may show thousands or decimals; {advice}"))
            .in_column(&column.name))
    }
}

/// Whether a column's marked values lie among its plain ones only if the mark separates thousands, as 1.200 does among 980s.
fn groups_thousands(texts: &Texts) -> bool {
    /// The plain values are typically at least this, and the marked ones as decimals at most the next.
    const LEAST_PLAIN: f64 = 100.0;
    const MOST_MARKED: f64 = 20.0;
    let (marked, plain): (Vec<&str>, Vec<&str>) =
        texts.labels().map(str::trim).partition(|cell| cell.contains(['.', ',']));
    let sizes = |cells: Vec<&str>| {
        let values = cells.into_iter().filter_map(|cell| number::parse(&cell.replace(',', "."), Decimal::Point));
        let mut sizes = Vec::from_iter(values.map(f64::abs).filter(|&size| size > 0.0));
        sizes.sort_unstable_by(f64::total_cmp);
        sizes
    };
    let (marked, plain) = (sizes(marked), sizes(plain));
    plain.last().is_some_and(|&largest| largest < 1000.0 && plain[plain.len() / 2] >= LEAST_PLAIN)
        && marked.get(marked.len() / 2).is_some_and(|&typical| typical <= MOST_MARKED)
}

/// The decimal mark of the first of `limit` cells that can have only one.
fn shown_by(column: &Column, limit: usize) -> Option<Decimal> {
    match &*column.cells {
        Cells::Text(texts) => texts.labels().take(limit).find_map(|cell| match number::evidence(cell.trim()) {
            Evidence::Shows(decimal) => Some(decimal),
            Evidence::Ambiguous | Evidence::Nothing => None,
        }),
        Cells::Numbers(values) => {
            values.iter().take(limit).any(|value| value.fract().abs() > 0.0).then_some(Decimal::Point)
        }
        Cells::Integers(_) | Cells::Times { .. } => None,
    }
}
