//! Where a table's rows came from, for messages.

use crate::Error;

/// The origin of a table.
#[derive(Clone, Debug, Default)]
pub(crate) struct Source {
    /// The file's name, or empty for a table made in memory.
    pub name: String,
    /// Whether rows are counted as lines of text.
    pub has_lines: bool,
    pub delimiter: Option<u8>,
    /// Whether the file holds some numbers as such. Those are spelled with a point, whatever mark its text has.
    pub has_typed_numbers: bool,
    pub lines: Lines,
    /// What the reader skipped or mended.
    pub notes: Vec<crate::Note>,
}

impl Source {
    /// "line 7" or "row 7".
    pub(crate) fn position(&self, row: usize) -> String {
        format!("{} {}", if self.has_lines { "line" } else { "row" }, self.lines.of(row))
    }

    /// "sales.csv, line 7".
    pub(crate) fn place(&self, row: usize) -> String {
        if self.name.is_empty() { self.position(row) } else { format!("{}, {}", self.name, self.position(row)) }
    }
}

impl Error {
    /// Says which row of a table it is about.
    pub(crate) fn at(self, source: &Source, row: usize) -> Self {
        self.in_row(&source.name, source.lines.of(row)).within(source.place(row))
    }
}

/// The line of each row, kept only where it is not the line after the previous row's.
#[derive(Clone, Debug, Default)]
pub(crate) struct Lines {
    known: Vec<(usize, usize)>,
    /// How many rows each line was made into, if more than one.
    spread: Option<usize>,
}

impl Lines {
    pub(crate) fn of(&self, row: usize) -> usize {
        let row = row / self.spread.unwrap_or(1);
        let known = self.known[..self.known.partition_point(|&(first, _)| first <= row)].last();
        known.map_or(row + 1, |(first, line)| line + (row - first))
    }

    /// The same lines, once each row has been made into so many.
    pub(crate) fn spread(self, rows: usize) -> Self {
        Self { spread: Some(rows * self.spread.unwrap_or(1)), ..self }
    }

    /// Records the line of a row later than any recorded so far.
    #[inline]
    pub(crate) fn set(&mut self, row: usize, line: usize) {
        if self.known.last().is_none_or(|(first, known)| known + (row - first) != line) {
            self.known.push((row, line));
        }
    }

    /// Adds the lines of a block that follows `rows` rows and `lines` lines.
    pub(crate) fn append(&mut self, other: &Self, rows: usize, lines: usize) {
        other.known.iter().for_each(|(row, line)| self.set(row + rows, line + lines));
    }
}
