//! A stream's first rows. Few rows can mislead about the columns and the calendar, so all are read anew at each batch.

use foretide_data::words::of_name;
use foretide_data::{Column, Duplicates, Layout, Note, Panel, Reading, Table, TimeColumns};

use crate::problem::{Problem, Result};

/// The warm-up ends when a series has this many values.
const STEPS: usize = 32;
/// It also ends once this many cells have been read, over all readings.
const CELLS: usize = 500_000;
/// While no series has two times, it cannot end. Rows are refused once this many cells have been read.
const CELLS_WITHOUT_STEP: usize = 20_000_000;

/// All rows so far, and how they are understood.
#[derive(Clone)]
pub(crate) struct Warmup {
    pub rows: Table,
    pub layout: Layout,
    /// Whether the rows show the calendar's step. Until then, the layout has one that is made up.
    pub has_step: bool,
    pub is_over: bool,
    pub cells_read: usize,
}

fn joined(earlier: &Table, later: &Table) -> foretide::Result<Table> {
    let added = later.columns().iter().filter(|column| earlier.column(column.name()).is_none());
    let names: Vec<String> = earlier.columns().iter().chain(added).map(|column| column.name().to_owned()).collect();
    Table::gather([earlier, later].into_iter().map(|table| Ok(table.arranged(&names))))
}

/// The reading with each column of names taken for an id. The library finds ids only once series have a few rows each.
fn with_names_as_ids(rows: &Table, reading: &Reading) -> Option<Reading> {
    let time = TimeColumns::find(rows, reading, &mut Vec::new()).ok().filter(|_| reading.id.is_empty())?;
    let named = [&reading.target, &reading.known, &reading.past].into_iter().flatten().map(String::as_str);
    let taken = Vec::from_iter(named.chain(time.names()).filter_map(|name| Some(rows.column(name)?.name())));
    let holds_names = |column: &&Column| {
        let is_text = rows.numbers(column, reading.decimal, &reading.missing).is_err()
            && (0..rows.rows()).all(|row| column.text(row).parse::<f64>().is_err());
        is_text || of_name(column.name()).last().is_some_and(|word| word == "id")
    };
    let ids = rows.columns().iter().filter(|column| !taken.contains(&column.name())).filter(holds_names);
    Some(Reading { id: ids.map(|column| column.name().to_owned()).collect(), ..reading.clone() })
}

/// Reads rows that the library refuses only because no series has a second time.
fn without_step(rows: &Table, reading: &Reading) -> Option<Layout> {
    let stepped = Reading { freq: Some("1s".into()), ..reading.clone() };
    let Panel { layout, series } = Panel::from_table(rows, None, &stepped, &mut Vec::new()).ok()?;
    series.iter().all(|series| series.values.len() == 1).then_some(layout)
}

fn is_long(panel: &Panel) -> bool {
    panel.series.iter().any(|series| series.values.iter().filter(|value| !value.is_nan()).count() >= STEPS)
}

impl Warmup {
    /// Understands the `earlier` rows and the `new` ones together.
    pub(crate) fn grown(earlier: Option<&Self>, new: &Table, reading: &Reading, notes: &mut Vec<Note>) -> Result<Self> {
        let rows = earlier.map_or_else(|| Ok(new.clone()), |earlier| joined(&earlier.rows, new))?;
        let cells_read = earlier.map_or(0, |earlier| earlier.cells_read) + rows.rows() * rows.columns().len();
        let mut remarks = Vec::new();
        let (is_long, layout, has_step) = match Panel::from_table(&rows, None, reading, &mut remarks) {
            Ok(panel) => (is_long(&panel), panel.layout, true),
            Err(error) => {
                remarks.clear();
                Self::make_do(earlier, &rows, reading).ok_or(error)?
            }
        };
        if !layout.has_time_column() {
            let message = "found no column with the rows' times; add one, or name it with the setting time";
            return Err(Problem::invalid(message).in_field("time"));
        } else if !has_step && cells_read > CELLS_WITHOUT_STEP {
            let advice = "send a second time of some series, or create the stream with the setting freq";
            return Err(Problem::too_large(format!("too many rows have come without showing the step; {advice}")));
        }
        // The repairs of a first reading are not made: the rows are stored as a later reading has them.
        notes.extend(remarks.into_iter().filter(|remark| remark.starts_with("left aside")));
        let is_over = has_step && (is_long || cells_read > CELLS || layout.combines_rows());
        Ok(Self { rows, layout, has_step, is_over, cells_read })
    }

    /// For rows that a first reading refuses: whether they are long, a layout that may serve, and if it has the step.
    fn make_do(earlier: Option<&Self>, rows: &Table, reading: &Reading) -> Option<(bool, Layout, bool)> {
        let read = |reading: &Reading| Panel::from_table(rows, None, reading, &mut Vec::new()).ok();
        let mut guess = with_names_as_ids(rows, reading).unwrap_or_else(|| reading.clone());
        // A first reading refuses corrections, and cannot name a line of the new rows. A later one does both.
        let panel = match (read(&guess), earlier) {
            (None, Some(Self { layout, has_step: true, .. })) => {
                let panel = layout.panel(Some(rows), None, &mut Vec::new());
                return Some((panel.is_ok_and(|panel| is_long(&panel)), layout.clone(), true));
            }
            (None, Some(_)) => {
                guess.duplicates.get_or_insert(Duplicates::Last);
                read(&guess)
            }
            (panel, _) => panel,
        };
        let stepless = || Some((false, without_step(rows, &guess)?, false));
        panel.map(|panel| (is_long(&panel), panel.layout, true)).or_else(stepless)
    }
}
