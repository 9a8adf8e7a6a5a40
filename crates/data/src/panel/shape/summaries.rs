//! Removing the rows that are no observations: remarks, totals, and years or quarters that sum up the months.

use crate::panel::TimeColumns;
use crate::panel::stamps::{self, Part};
use crate::parse::names::{is_summary, is_time_name};
use crate::parse::time::Grain;
use crate::parse::{self, period};
use crate::table::Cells;
use crate::words::{count, quote};
use crate::{Column, Note, Table};

const LONGEST_FOOTER: usize = 200;
/// A column is looked at in so many places for periods of several lengths.
const GLANCES: usize = 64;
/// One year among dates is a slip, which is better refused.
const FEWEST_SUMMARIES: usize = 2;

/// Removes totals and remarks below the data: last rows that have no time, and either say "total" or have no numbers.
pub(in crate::panel) fn drop_footer(table: &mut Table, time: &TimeColumns, notes: &mut Vec<Note>) {
    let Some(base) = time.base.as_ref().and_then(|name| table.column(name)) else { return };
    let is_footer = |&row: &usize| {
        let mut cells = table.columns.iter().map(|column| column.text(row));
        let is_total = cells.clone().any(|cell| is_summary(&cell));
        !stamps::is_time(base, row) && (is_total || !cells.any(|cell| parse::is_number(&cell)))
    };
    let Some(end) = (1..table.rows()).rev().take(LONGEST_FOOTER).take_while(is_footer).last() else { return };
    let skipped = count(table.rows() - end, "line");
    notes.push(format!("skipped {skipped} of totals or remarks below the table, from {}", table.origin(end)).into());
    table.columns.iter_mut().for_each(|column| *column = column.select(0..end));
}

fn drop_rows(table: &mut Table, name: &str, is_dropped: &[bool], notes: &mut Vec<Note>) {
    let dropped = (0..table.rows()).filter(|&row| is_dropped[row]);
    let Some((first, column)) = dropped.clone().next().zip(table.column(name)) else { return };
    let (rows, example) = (count(dropped.count(), "row"), quote(&column.text(first)));
    let note = format!("left out {rows} that sum up shorter periods, first {example} on {}", table.origin(first));
    notes.push(Note::from(note).in_column(name));
    *table = table.select((0..table.rows()).filter(|&row| !is_dropped[row]));
}

/// For each row, whether it is a year or a quarter in a column that also has shorter periods.
fn coarser_rows(column: &Column) -> Option<Vec<bool>> {
    let Cells::Text(texts) = &*column.cells else { return None };
    let rows = column.len();
    let glances = (0..rows.min(GLANCES / 4)).chain((0..rows).rev().step_by(rows / GLANCES + 1));
    let grains = Vec::from_iter(glances.filter_map(|row| period::grain(texts.get(row).trim())));
    let finest = grains.iter().copied().max().filter(|&finest| finest < Grain::Day)?;
    let is_coarser = |grain: Grain| grain < finest.min(Grain::Month);
    grains.iter().any(|&grain| is_coarser(grain)).then_some(())?;
    let by_label = Vec::from_iter(texts.labels().map(|cell| period::grain(cell.trim()).is_some_and(is_coarser)));
    Some(texts.spread(&by_label))
        .filter(|rows| rows.iter().filter(|&&is_coarser| is_coarser).count() >= FEWEST_SUMMARIES)
}

/// Keeps the shortest periods of a column that stacks years, quarters and months.
pub(in crate::panel) fn drop_coarser_periods(table: &mut Table, notes: &mut Vec<Note>) {
    let may_hold_times = |(place, column): &(usize, &Column)| {
        *place == 0 || is_time_name(&column.name) || column.name.to_lowercase().contains("period")
    };
    let mut columns = table.columns.iter().enumerate().filter(may_hold_times);
    if let Some((name, rows)) = columns.find_map(|(_, column)| Some((column.name.clone(), coarser_rows(column)?))) {
        drop_rows(table, &name, &rows, notes);
    }
}

/// Removes the rows that stand for a whole year, where the months or quarters have a column of their own.
pub(in crate::panel) fn drop_summary_rows(table: &mut Table, time: &TimeColumns, notes: &mut Vec<Note>) {
    for (name, _) in time.parts.iter().filter(|(_, part)| matches!(part, Part::Month | Part::Quarter)) {
        let Some(Cells::Text(texts)) = table.column(name).map(|column| &*column.cells) else { continue };
        // The US Bureau of Labor Statistics numbers the year's mean as a thirteenth month or a fifth quarter.
        let by_label = Vec::from_iter(texts.labels().map(|cell| is_summary(cell) || ["M13", "Q05"].contains(&cell)));
        drop_rows(table, name, &texts.spread(&by_label), notes);
    }
}
