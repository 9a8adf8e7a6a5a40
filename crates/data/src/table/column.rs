//! One named column of cells.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use arrow_schema::DataType;

use super::Texts;
use crate::calendar::Zone;
use crate::calendar::civil::{self, Style};
use crate::parse::{self, number};

/// The empty cell among integers and times.
pub(crate) const NULL: i64 = i64::MIN;

/// The cells of a column. An empty one is NaN, [`NULL`] or the empty string.
#[derive(Clone, Debug)]
pub(crate) enum Cells {
    Numbers(Vec<f64>),
    Integers(Vec<i64>),
    Text(Texts),
    /// Microseconds from 1970, in UTC if there is a zone.
    Times {
        ticks: Vec<i64>,
        zone: Option<Zone>,
        style: Style,
    },
}

/// What a column appears to hold, judged from a sample of its cells.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Empty,
    Numbers,
    Flags,
    Dates,
    TimesOfDay,
    Text,
}

/// A named column of a [`Table`](super::Table). Clones share their cells.
#[derive(Clone, Debug)]
pub struct Column {
    pub(crate) name: String,
    pub(crate) cells: Arc<Cells>,
    /// The type that its source declared. Text files declare none.
    pub(crate) declared: Option<DataType>,
}

impl Column {
    pub(crate) fn new(name: impl Into<String>, cells: Cells) -> Self {
        Self { name: name.into(), cells: Arc::new(cells), declared: None }
    }

    /// The column's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn len(&self) -> usize {
        match &*self.cells {
            Cells::Numbers(values) => values.len(),
            Cells::Integers(values) | Cells::Times { ticks: values, .. } => values.len(),
            Cells::Text(texts) => texts.codes.len(),
        }
    }

    /// A cell as text, which is empty for an empty cell.
    ///
    /// # Panics
    /// If the table has no such row.
    pub fn text(&self, row: usize) -> Cow<'_, str> {
        if let Cells::Text(texts) = &*self.cells {
            return texts.get(row).into();
        }
        let mut text = String::new();
        self.write(row, &mut text);
        text.into()
    }

    /// Appends a cell as text. Numbers take the fewest digits that read back exactly.
    pub(crate) fn write(&self, row: usize, out: &mut String) {
        match &*self.cells {
            Cells::Numbers(values) if values[row].is_finite() => {
                let mut buffer = zmij::Buffer::new();
                let digits = buffer.format_finite(values[row]);
                out.push_str(if self.declared.is_none() { digits.trim_end_matches(".0") } else { digits });
            }
            Cells::Integers(values) if values[row] != NULL => out.push_str(itoa::Buffer::new().format(values[row])),
            Cells::Times { ticks, zone, style } if ticks[row] != NULL => {
                civil::write(out, ticks[row], zone.as_ref(), *style);
            }
            Cells::Text(texts) => out.push_str(texts.get(row)),
            _ => {}
        }
    }

    /// Whether two rows hold the same cell.
    pub(crate) fn same(&self, a: usize, b: usize) -> bool {
        match &*self.cells {
            Cells::Numbers(values) => values[a] == values[b] || (values[a].is_nan() && values[b].is_nan()),
            Cells::Integers(values) | Cells::Times { ticks: values, .. } => values[a] == values[b],
            Cells::Text(texts) => texts.codes[a] == texts.codes[b] || texts.get(a) == texts.get(b),
        }
    }

    /// The given rows, in the given order.
    pub(crate) fn select(&self, rows: impl Iterator<Item = usize>) -> Self {
        let cells = match &*self.cells {
            Cells::Numbers(values) => Cells::Numbers(rows.map(|row| values[row]).collect()),
            Cells::Integers(values) => Cells::Integers(rows.map(|row| values[row]).collect()),
            Cells::Text(texts) => Cells::Text(rows.map(|row| texts.get(row)).collect()),
            Cells::Times { ticks, zone, style } => {
                Cells::Times { ticks: rows.map(|row| ticks[row]).collect(), zone: zone.clone(), style: *style }
            }
        };
        Self { cells: Arc::new(cells), ..self.clone() }
    }

    pub(crate) fn is_empty_in(&self, rows: Range<usize>) -> bool {
        rows.into_iter().all(|row| parse::is_missing(self.text(row).trim()))
    }

    /// How many cells are not empty.
    pub(crate) fn filled(&self) -> usize {
        match &*self.cells {
            Cells::Numbers(values) => values.iter().filter(|value| !value.is_nan()).count(),
            Cells::Integers(values) | Cells::Times { ticks: values, .. } => {
                values.iter().filter(|&&n| n != NULL).count()
            }
            Cells::Text(texts) => {
                texts.codes.iter().filter(|&&code| !parse::is_missing(texts.label(code as usize))).count()
            }
        }
    }

    /// Up to a thousand cells from all over it.
    pub(crate) fn sample(&self) -> impl Iterator<Item = Cow<'_, str>> + Clone {
        (0..self.len()).step_by(self.len() / 1000 + 1).map(|row| self.text(row))
    }

    /// Whether three in four of its first cells pass a test.
    pub(crate) fn mostly(&self, test: impl Fn(&str) -> bool) -> bool {
        let rows = self.len().min(16);
        rows > 0 && 4 * (0..rows).filter(|&row| test(self.text(row).trim())).count() >= 3 * rows
    }

    /// Each cell so many times in a row.
    pub(crate) fn repeated(&self, times: usize) -> Self {
        let Cells::Text(texts) = &*self.cells else {
            return self.select((0..self.len()).flat_map(|row| std::iter::repeat_n(row, times)));
        };
        let mut repeated = texts.clone();
        repeated.codes = Vec::with_capacity(times * self.len());
        texts.codes.iter().for_each(|&code| repeated.codes.extend(std::iter::repeat_n(code, times)));
        Self { cells: Arc::new(Cells::Text(repeated)), ..self.clone() }
    }

    /// What most cells hold, leaving out those that are missing by custom or by the user's `markers`.
    pub(crate) fn kind(&self, markers: &[String]) -> Kind {
        let texts = match &*self.cells {
            Cells::Text(texts) => texts,
            _ if self.is_empty_in(0..self.len()) => return Kind::Empty,
            Cells::Times { .. } => return Kind::Dates,
            Cells::Numbers(_) | Cells::Integers(_) => return Kind::Numbers,
        };
        let present = texts.labels().map(str::trim).filter(|cell| !is_absent(cell, markers));
        let sample: Vec<&str> = present.take(64).collect();
        let most = |test: &dyn Fn(&str) -> bool| 2 * sample.iter().filter(|cell| test(cell)).count() > sample.len();
        if sample.is_empty() {
            Kind::Empty
        } else if most(&parse::is_number) {
            Kind::Numbers
        } else if sample.iter().all(|cell| number::flag(cell).is_some()) {
            Kind::Flags
        } else if most(&|cell| parse::time::clock(cell).is_some() && !cell.contains('-')) && !self.is_named("date") {
            Kind::TimesOfDay
        } else if most(&parse::is_date) {
            Kind::Dates
        } else {
            Kind::Text
        }
    }

    fn is_named(&self, word: &str) -> bool {
        self.name.to_lowercase().contains(word)
    }

    /// The column with the type that its text shows, for formats that have types. Only plain numbers are converted.
    pub(crate) fn typed(&self) -> Self {
        let (Cells::Text(texts), None) = (&*self.cells, &self.declared) else { return self.clone() };
        let integers = texts.parsed(NULL, |cell| number::integer(cell).filter(|_| !cell.contains('.')));
        let cells = integers.map(Cells::Integers).or_else(|| texts.parsed(f64::NAN, number::plain).map(Cells::Numbers));
        cells.map_or_else(|| self.clone(), |cells| Self::new(&self.name, cells))
    }
}

/// Whether a cell is missing by custom or by the user's `markers`.
pub(crate) fn is_absent(cell: &str, markers: &[String]) -> bool {
    parse::is_missing(cell) || markers.iter().any(|marker| marker == cell)
}

/// Whether a declared type holds only whole numbers.
pub(crate) fn is_integral(declared: &DataType) -> bool {
    declared.is_integer()
        || matches!(declared, DataType::Decimal64(_, 0) | DataType::Decimal128(_, 0) | DataType::Decimal256(_, 0))
}
