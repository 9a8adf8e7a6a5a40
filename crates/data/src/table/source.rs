//! Where a table's rows came from, for messages.

/// The origin of a table.
#[derive(Clone, Debug, Default)]
pub(crate) struct Source {
    /// The file's name, or empty for a table made in memory.
    pub name: String,
    /// Whether rows are counted as lines of text.
    pub has_lines: bool,
    pub delimiter: Option<u8>,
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

/// The line of each row, kept only where it is not the line after the previous row's.
#[derive(Clone, Debug, Default)]
pub(crate) struct Lines(Vec<(usize, usize)>);

impl Lines {
    pub(crate) fn of(&self, row: usize) -> usize {
        let known = self.0[..self.0.partition_point(|&(first, _)| first <= row)].last();
        known.map_or(row + 1, |(first, line)| line + (row - first))
    }

    /// Records the line of a row later than any recorded so far.
    #[inline]
    pub(crate) fn set(&mut self, row: usize, line: usize) {
        if self.0.last().is_none_or(|(first, known)| known + (row - first) != line) {
            self.0.push((row, line));
        }
    }

    /// Adds the lines of a block that follows `rows` rows and `lines` lines.
    pub(crate) fn append(&mut self, other: &Self, rows: usize, lines: usize) {
        other.0.iter().for_each(|(row, line)| self.set(row + rows, line + lines));
    }
}
