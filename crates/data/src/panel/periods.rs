//! Reading the rows that a period is made of, for the store to combine.

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::assemble::{Rows, Target};
use super::{Combiner, Periods, Repeats, Row};
use super::{Layout, Series, category};
use crate::parse::number;
use crate::{Calendar, Column, Note, Result};

/// How many periods show the pace of the rows: at most, and at least.
const WITNESSES: i64 = 12;
const FEWEST_WITNESSES: usize = 4;
/// With this many rows in every period, a period without any is a sign that a later row is early.
const BUSY_ROWS: usize = 5;

/// What the first table showed of how rows fill their periods.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Pace {
    /// A period of raw events is complete once an event comes this near its end. `None` if any event will do.
    pub quiet: Option<i64>,
    pub is_busy: bool,
    /// Where its sums of raw events ended, which every part of the table must agree on.
    pub end: Option<i64>,
}

impl Pace {
    /// The pace in the periods before that of the last of `times`.
    fn of(calendar: &Calendar, times: impl Iterator<Item = i64> + Clone) -> Self {
        let mut newest = Vec::from_iter(times.clone());
        let Some(index) = newest.len().checked_sub(BUSY_ROWS.min(newest.len()).max(1)) else { return Self::default() };
        // The last few rows may be early ones.
        let last = calendar.step_at_or_before(*newest.select_nth_unstable(index).1);
        let recent = calendar.instant(last - WITNESSES)..calendar.instant(last);
        let mut periods = BTreeMap::new();
        for time in times.filter(|time| recent.contains(time)) {
            let (latest, rows) = periods.entry(calendar.step_at_or_before(time)).or_insert((time, 0));
            *latest = time.max(*latest);
            *rows += 1;
        }
        let longest = periods.iter().map(|(step, (time, _))| calendar.instant(step + 1) - time).max();
        let steps = periods.keys().next().map_or(0, |first| (last - first) as usize);
        let is_known = periods.len() >= FEWEST_WITNESSES;
        Self {
            quiet: longest.filter(|_| is_known).map(|longest| longest + calendar.grid.stride() / 20),
            is_busy: is_known && periods.values().skip(1).filter(|(_, rows)| *rows >= BUSY_ROWS).count() + 1 == steps,
            end: None,
        }
    }
}

/// Gives each series its rows. Of a first table only the newest are kept, and they are combined at once.
pub(super) fn attach(
    layout: &mut Layout,
    rows: &Rows,
    targets: &[Target],
    series: &mut Vec<Series>,
    is_first: bool,
    notes: &mut Vec<Note>,
) -> Result<()> {
    let Some(times) = &rows.times else { return Ok(()) };
    let aside: Vec<&Column> = layout.aside.iter().filter_map(|name| rows.table.column(name)).collect();
    let count = series.len();
    series.par_iter_mut().enumerate().for_each(|(index, series)| {
        let values = &targets[index % targets.len()].1;
        let placed = rows.placements[index / targets.len()].positions();
        let placed = placed.map(|(position, step)| (rows.groups.row(position), step));
        let placed = Vec::from_iter(placed.filter(|(row, _)| !values[*row].is_nan()));
        let steps = placed.iter().rev().map(|(_, step)| *step);
        let from = if is_first { Periods::first_held(steps, count) } else { i64::MIN };
        let row =
            |&(row, step): &(usize, i64)| Row { time: times[row], step, value: values[row], mark: mark(&aside, row) };
        let held = placed.iter().filter(|(_, step)| *step >= from).map(row).collect();
        let began = placed.first().map(|(row, _)| times[*row]);
        series.periods = began.map(|began| Arc::new(Periods { began, from, rows: held, batches: Vec::new() }));
    });
    if !is_first {
        return Ok(());
    }
    if layout.pace.end.is_none() {
        let valued = (0..times.len()).filter(|&row| targets.iter().any(|(_, values)| !values[row].is_nan()));
        layout.pace = Pace::of(&layout.calendar, valued.map(|row| times[row]));
    }
    let combiner = Combiner { layout, held: &BTreeMap::new(), stored: &|_| None, repeats: Repeats::New, is_first };
    combiner.combine(series, notes).map_err(|error| rows.table.locate(error))?;
    layout.pace.end = series.iter().map(Series::end).max().filter(|_| layout.counts_zeros());
    Ok(())
}

/// Saved models hold these hashes, so they must never change.
fn mark(aside: &[&Column], row: usize) -> u64 {
    let cells = aside.iter().map(|column| column.text(row));
    let codes = cells.map(|cell| number::plain(cell.trim()).unwrap_or_else(|| category(cell.trim())));
    codes.fold(0, |mark: u64, code| mark.rotate_left(23).wrapping_mul(31) ^ code.to_bits())
}
