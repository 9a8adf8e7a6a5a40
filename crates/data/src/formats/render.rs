//! A table aligned for a terminal.

use std::fmt;

use crate::table::{Cells, Column};
use crate::{Table, words};

/// Room for a span from one zoned time to another.
const WIDEST_CELL: usize = 56;

/// A longer table shows only this many rows from each end.
const END_ROWS: usize = 50;

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let hidden = self.rows().saturating_sub(2 * END_ROWS);
        let shown = |row| if row < END_ROWS { row } else { row + hidden };
        let rows: Vec<usize> = (0..self.rows() - hidden).map(shown).collect();
        let columns: Vec<Vec<String>> = self.columns.iter().map(|column| aligned(column, &rows)).collect();
        for line in 0..=rows.len() {
            if hidden > 0 && line == END_ROWS + 1 {
                writeln!(f, "… {} not shown; write to a file or a pipe for all", words::count(hidden, "row"))?;
            }
            let cells: Vec<&str> = columns.iter().map(|cells| cells[line].as_str()).collect();
            writeln!(f, "{}", cells.join("  ").trim_end())?;
        }
        Ok(())
    }
}

/// The name and the cells of a column, padded to one width. Numbers share their decimal places.
fn aligned(column: &Column, rows: &[usize]) -> Vec<String> {
    let mut cells = vec![words::printable(&column.name, WIDEST_CELL)];
    if let Cells::Numbers(values) = &*column.cells {
        let values = rows.iter().map(|&row| values[row]);
        let mut sizes: Vec<f64> = values.clone().map(f64::abs).filter(|size| size.is_normal()).collect();
        sizes.sort_by(f64::total_cmp);
        let size = |rank: usize| sizes.get(rank).copied().unwrap_or(1.0);
        let small = size(sizes.len() / 10);
        let largest = size(sizes.len().saturating_sub(1));
        // Five digits of the largest value, and three of the small ones if that takes few more.
        let places = |size: f64, digits: f64| (digits - 1.0 - size.log10().floor()).max(0.0) as usize;
        let is_whole = sizes.iter().all(|size| size.fract() == 0.0);
        let decimals = if is_whole { 0 } else { places(largest, 5.0).max(places(small, 3.0).min(4)) };
        cells.extend(values.map(|value| match value {
            _ if !value.is_finite() => String::new(),
            _ if decimals > 10 || largest >= 1e15 => format!("{value:.4e}"),
            _ => format!("{value:.decimals$}"),
        }));
    } else {
        cells.extend(rows.iter().map(|&row| words::printable(&column.text(row), WIDEST_CELL)));
    }
    let width = cells.iter().map(|cell| cell.chars().count()).max().unwrap_or(0);
    let is_numeric = matches!(*column.cells, Cells::Numbers(_) | Cells::Integers(_));
    cells.iter().map(|cell| if is_numeric { format!("{cell:>width$}") } else { format!("{cell:width$}") }).collect()
}
