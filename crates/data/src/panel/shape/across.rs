//! Turning a table with a column for each period into one with a row for each.

use std::collections::BTreeMap;

use rayon::prelude::*;

use crate::panel::groups::Groups;
use crate::panel::stamps::Part;
use crate::panel::{Layout, Reading, ids};
use crate::parse::names::{is_summary, is_time_name, is_year_name};
use crate::parse::period::{self, Heading};
use crate::parse::time::Grain;
use crate::parse::{self, number};
use crate::setting::TIME;
use crate::table::{Cells, Kind, Texts};
use crate::words::{count, list, quote};
use crate::{Column, Note, Result, Table, limits};

/// It takes this many columns to show that a first table runs across.
const FEWEST_PERIODS: usize = 3;
const VALUE: &str = "y";

/// The columns that are periods of one sort.
struct Across {
    heading: Heading,
    /// Each one's place, and its time as a cell.
    periods: Vec<(usize, String)>,
}

fn holds_years(column: &Column) -> bool {
    is_year_name(&column.name) || column.mostly(period::is_year)
}

impl Across {
    /// The commonest sort. Any others sum those up, as a year does beside its months.
    fn of(table: &Table) -> Option<Self> {
        let mut sorts = BTreeMap::<Heading, Vec<(usize, String)>>::new();
        let has_years = table.columns.first().is_some_and(|first| is_year_name(&first.name));
        let months = table.columns.iter().skip(1).map(|column| number::integer(&column.name));
        let are_months_numbered = has_years && months.take_while(Option::is_some).eq((1..=12).map(Some));
        for (place, column) in table.columns.iter().enumerate() {
            let numbered =
                (are_months_numbered && (1..=12).contains(&place)).then(|| (Heading::Month, place.to_string()));
            if let Some((heading, time)) = period::heading(&column.name).or(numbered) {
                sorts.entry(heading).or_default().push((place, time));
            }
        }
        let (heading, periods) = sorts.into_iter().max_by_key(|(_, periods)| periods.len())?;
        Some(Self { heading, periods })
    }

    fn has(&self, place: usize) -> bool {
        self.periods.binary_search_by_key(&place, |(other, _)| *other).is_ok()
    }

    /// Whether the rows lack the time that the headings give.
    fn gives_the_time(&self, table: &Table) -> bool {
        let others =
            || table.columns.iter().enumerate().filter(|(place, _)| !self.has(*place)).map(|(_, column)| column);
        let is_time = |column: &Column| column.kind(&[]) == Kind::Dates || is_time_name(&column.name);
        let has_labels = others().any(|column| column.kind(&[]) == Kind::Text);
        let is_first_a_time = !self.has(0) && (is_time(&table.columns[0]) || is_year_name(&table.columns[0].name));
        match self.heading {
            // Meters may well be numbered from 2001, but they would have rows by the hundred.
            Heading::Period(Grain::Year) if others().next().is_none() => table.rows() < self.periods.len(),
            Heading::Period(_) => !is_first_a_time,
            Heading::Step => has_labels && !others().any(is_time),
            Heading::Month | Heading::Quarter => {
                !others().any(|it| it.kind(&[]) == Kind::Dates) && (has_labels || others().any(holds_years))
            }
            Heading::TimeOfDay => others().any(is_time),
        }
    }

    fn name(&self) -> &'static str {
        match self.heading {
            Heading::Period(Grain::Year) => "year",
            Heading::Period(_) | Heading::Step => "ds",
            Heading::Month => "month",
            Heading::Quarter => "quarter",
            Heading::TimeOfDay => "time",
        }
    }

    /// Its cells, row after row.
    fn values(&self, table: &Table, rows: usize) -> Cells {
        let columns = Vec::from_iter(self.periods.iter().map(|(place, _)| &table.columns[*place]));
        let typed = columns.iter().map(|column| match &*column.cells {
            Cells::Numbers(_) | Cells::Integers(_) => table.numbers(column, None, &[]).ok(),
            _ => None,
        });
        if let Some(typed) = typed.collect::<Option<Vec<_>>>() {
            return Cells::Numbers(transposed(rows, typed.len(), |row, column| typed[column][row]));
        }
        let mut texts = Texts::default();
        for column in &columns {
            match &*column.cells {
                Cells::Text(own) => texts.append(own),
                _ => (0..column.len()).for_each(|row| texts.push(&number::unambiguous(&column.text(row)))),
            }
        }
        texts.codes = transposed(rows, columns.len(), |row, column| texts.codes[column * table.rows() + row]);
        Cells::Text(texts)
    }

    fn lengthen(&self, table: &Table, [time, value]: [&str; 2], notes: &mut Vec<Note>) -> Result<Table> {
        let (width, first) = (self.periods.len(), self.periods[0].0);
        let numbers = Vec::from_iter(self.periods.iter().map(|(_, time)| number::integer(time)));
        if matches!(self.heading, Heading::Month | Heading::Quarter) && !numbers.is_sorted_by(|a, b| a < b) {
            let first = quote(&table.columns[first].name);
            let advice = format!("put the year in each heading, as in Jul 2024, or name a time column with {TIME}");
            return Err(table.error(format!("the columns from {first} on run past the end of a year; {advice}")));
        }
        let has_number = |row: &usize| {
            self.periods.iter().any(|(place, _)| parse::is_number(table.columns[*place].text(*row).trim()))
        };
        let is_total = |&row: &usize| row > 1 && table.columns[..first].iter().any(|it| is_summary(&it.text(row)));
        let rows = (0..table.rows()).rfind(has_number).map_or(0, |last| last + usize::from(!is_total(&last)));
        limits::check("rows", rows.saturating_mul(width), limits::ROWS)?;

        let others = table.columns.iter().enumerate().filter(|(place, _)| !self.has(*place));
        let (summaries, labels): (Vec<_>, Vec<_>) = others.partition(|(place, column)| {
            let follows = *place > first && !holds_years(column) && !ids::is_id_name(&column.name);
            (follows || is_summary(&column.name)) && matches!(column.kind(&[]), Kind::Numbers | Kind::Empty)
        });
        let mut long = Table { columns: Vec::new(), source: table.source.clone() };
        long.source.lines = long.source.lines.spread(width);
        long.source.has_typed_numbers |=
            self.periods.iter().any(|(place, _)| !matches!(*table.columns[*place].cells, Cells::Text(_)));
        long.columns.extend(labels.iter().map(|(_, column)| column.select(0..rows).repeated(width)));
        let mut times = Texts::default();
        times.codes = Vec::from_iter(self.periods.iter().map(|(_, time)| times.add_label(time))).repeat(rows);
        for (name, cells) in [(time, Cells::Text(times)), (value, self.values(table, rows))] {
            long.make_room(name);
            long.push(Column::new(name, cells));
        }

        let [from, to] = [0, width - 1].map(|at| quote(&table.columns[self.periods[at].0].name));
        notes.push(format!("read the {} from {from} to {to} as times", count(width, "column")).into());
        let summaries =
            Vec::from_iter(summaries.iter().filter(|(_, it)| it.filled() > 0).map(|(_, column)| column.name()));
        notes.extend(
            (!summaries.is_empty()).then(|| format!("left aside {}, which sum up periods", list(summaries)).into()),
        );
        if rows < table.rows() {
            let skipped = count(table.rows() - rows, "last line");
            notes.push(format!("skipped {skipped} of totals or remarks, from {}", table.origin(rows)).into());
        }
        Ok(long)
    }

    /// The fewest of the first columns that tell the rows apart, if each row is a whole series.
    fn ids(&self, table: &Table) -> Option<Vec<String>> {
        let others = table.columns.iter().enumerate().filter(|(place, _)| !self.has(*place)).map(|(_, column)| column);
        let is_part = |column: &Column| Part::of(column).is_some() || is_year_name(&column.name);
        let is_whole = matches!(self.heading, Heading::Period(_) | Heading::Step) && !others.clone().any(is_part);
        let labels = Vec::from_iter(others.filter(|it| it.kind(&[]) == Kind::Text || ids::is_id_name(&it.name)));
        let valued = (0..table.rows())
            .filter(|&row| self.periods.iter().any(|(at, _)| !table.columns[*at].is_empty_in(row..row + 1)));
        let valued = Vec::from_iter(valued);
        let labels = Vec::from_iter(labels.iter().map(|column| column.select(valued.iter().copied())));
        let distinct = |columns: &[Column]| Groups::by(columns, valued.len()).len();
        let labels = Vec::from_iter(labels.iter().filter(|it| distinct(std::slice::from_ref(it)) > 1).cloned());
        let mut choices = labels.chunks(1).chain((2..=labels.len()).map(|count| &labels[..count]));
        let unique = choices.find(|columns| is_whole && distinct(columns) == valued.len())?;
        Some(unique.iter().map(|column| column.name.clone()).collect())
    }
}

/// The cells of a grid, row after row. It goes by blocks of rows, since each column lies by itself in memory.
fn transposed<T: Copy + Default + Send>(
    rows: usize,
    columns: usize,
    cell: impl Fn(usize, usize) -> T + Sync,
) -> Vec<T> {
    const BLOCK_ROWS: usize = 32;
    let mut cells = vec![T::default(); rows * columns];
    cells.par_chunks_mut(BLOCK_ROWS * columns).enumerate().for_each(|(block, cells)| {
        for column in 0..columns {
            let own = cells[column..].iter_mut().step_by(columns);
            own.zip(block * BLOCK_ROWS..).for_each(|(out, row)| *out = cell(row, column));
        }
    });
    cells
}

/// Lengthens a first table whose columns are periods, and returns how it is then to be read. A role that the user gave
/// to one of those columns keeps the table as it is.
pub(in crate::panel) fn lengthen(table: &mut Table, reading: &Reading, notes: &mut Vec<Note>) -> Result<Reading> {
    let mut reading = reading.clone();
    let Some(across) = Across::of(table).filter(|across| across.periods.len() >= FEWEST_PERIODS) else {
        return Ok(reading);
    };
    let named = [&reading.time, &reading.id, &reading.target, &reading.known, &reading.past];
    let is_claimed = named.into_iter().flatten().filter_map(|name| table.position(name)).any(|place| across.has(place));
    let has_other_target = reading.target.iter().any(|name| table.column(name).is_some());
    let has_time = !reading.time.is_empty() && matches!(across.heading, Heading::Period(_) | Heading::Step);
    let is_text = |(place, _): &&(usize, String)| {
        !matches!(table.columns[*place].kind(&reading.missing), Kind::Numbers | Kind::Empty)
    };
    let holds_amounts = 2 * across.periods.iter().filter(is_text).count() < across.periods.len();
    if is_claimed || has_other_target || has_time || !holds_amounts || !across.gives_the_time(table) {
        return Ok(reading);
    }
    if reading.id.is_empty() {
        reading.id = across.ids(table).unwrap_or_default();
    }
    if !reading.time.is_empty() {
        reading.time.push(across.name().into());
    }
    *table = across.lengthen(table, [across.name(), reading.target.first().map_or(VALUE, String::as_str)], notes)?;
    Ok(reading)
}

/// Lengthens later rows whose headings give a part of the time that their columns lack.
pub(in crate::panel) fn lengthen_later(table: &mut Table, layout: &Layout, notes: &mut Vec<Note>) -> Result<()> {
    let lacking = layout.time.names().find(|name| table.column(name).is_none());
    let Some((time, [value])) = lacking.map(|time| (time, layout.targets.columns())) else { return Ok(()) };
    if let Some(across) = Across::of(table).filter(|_| table.column(value).is_none()) {
        *table = across.lengthen(table, [time, value], notes)?;
    }
    Ok(())
}
