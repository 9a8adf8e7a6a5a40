//! Reading a column cell by cell, for streams, where no later row can say what a column holds.

use super::column::is_absent;
use super::{Cells, Column, NULL, Table};
use crate::Result;
use crate::parse::Decimal;
use crate::parse::number::{self, Evidence};

/// What one cell holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    /// Nothing, or a spelling of missing.
    Missing,
    /// A finite number. `true` and `yes` are 1, `false` and `no` are 0.
    Number(f64),
    /// Anything else, trimmed. That includes digits that a number would change, such as `007`.
    Text(&'a str),
}

impl Table {
    /// Maps each cell of a column by what it holds. `decimal` is set once a cell has depended on it, and changes
    /// if one can only have the other mark.
    ///
    /// # Errors
    /// Names the first cell whose decimal mark cannot be told.
    pub fn values<T: Copy>(
        &self,
        column: &Column,
        decimal: &mut Option<Decimal>,
        missing: &[String],
        mut map: impl FnMut(Value<'_>) -> T,
    ) -> Result<Vec<T>> {
        let markers = number::markers(missing);
        let amount = |value: f64| {
            if value.is_finite() && !markers.contains(&value) { Value::Number(value) } else { Value::Missing }
        };
        let texts = match &*column.cells {
            Cells::Text(texts) => texts,
            Cells::Numbers(values) => return Ok(values.iter().map(|&value| map(amount(value))).collect()),
            Cells::Integers(values) if values.iter().all(|&n| n == NULL || n.abs() < 10_i64.pow(15)) => {
                return Ok(values
                    .iter()
                    .map(|&n| map(if n == NULL { Value::Missing } else { amount(n as f64) }))
                    .collect());
            }
            _ => return self.values(&column.as_text(), decimal, missing, map),
        };
        let mut by_label = Vec::with_capacity(texts.labels().len());
        for cell in texts.labels().map(str::trim) {
            // Most cells are plain: a whole number, or one whose point is already known to be the decimal mark.
            let is_plain = |_: &f64| *decimal == Some(Decimal::Point) || !cell.contains('.');
            if let Some(value) = number::digits(cell).filter(is_plain) {
                by_label.push(map(amount(value)));
                continue;
            }
            let is_amount = may_be_amount(cell);
            if is_amount && decimal.is_none() && cell.bytes().any(|byte| matches!(byte, b'.' | b',')) {
                *decimal = Some(self.decimal_mark(column, None, &mut Vec::new())?.unwrap_or(Decimal::Point));
            }
            let parsed =
                if is_amount { number::parse(cell, decimal.unwrap_or(Decimal::Point)) } else { number::flag(cell) };
            // A later file may use the other mark, and then its numbers must not pass for text.
            let parsed = parsed.or_else(|| {
                let Evidence::Shows(mark) = is_amount.then(|| number::evidence(cell))? else { return None };
                number::parse(cell, mark).inspect(|_| *decimal = Some(mark))
            });
            let other = || if is_absent(cell, missing) { Value::Missing } else { Value::Text(cell) };
            by_label.push(map(parsed.map_or_else(other, amount)));
        }
        Ok(texts.spread(&by_label))
    }
}

impl Column {
    /// Maps each cell as the name of a category, or `None` if it is missing. `12` and `12.0` are the same name.
    pub fn names<T: Copy>(&self, missing: &[String], mut map: impl FnMut(Option<&str>) -> T) -> Vec<T> {
        let Cells::Text(texts) = &*self.cells else { return self.as_text().names(missing, map) };
        let name = |cell| str::strip_suffix(cell, ".0").filter(|_| number::integer(cell).is_some()).unwrap_or(cell);
        let by_label = texts.labels().map(str::trim).map(|cell| map((!is_absent(cell, missing)).then(|| name(cell))));
        texts.spread(&by_label.collect::<Vec<_>>())
    }

    pub(crate) fn as_text(&self) -> Self {
        Self::new(&self.name, Cells::Text((0..self.len()).map(|row| self.text(row)).collect()))
    }
}

/// Rules out words and codes, which fill most columns of events, without trying every spelling of a number on them.
fn may_be_amount(cell: &str) -> bool {
    match cell.as_bytes() {
        [first, rest @ ..] if first.is_ascii_alphabetic() => {
            rest.iter().any(|byte| matches!(byte, b' ' | b'$' | 128..))
        }
        bytes @ [b'0', _, ..] => !bytes.iter().all(u8::is_ascii_digit),
        bytes => bytes.len() < 16 || !bytes.iter().all(u8::is_ascii_digit),
    }
}
