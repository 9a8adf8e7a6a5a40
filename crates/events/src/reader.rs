//! Turning tables into events. All that can be wrong with an event is found here, before anything is learned.

use foretide_data::setting::{FEATURES, TASK, TIME};
use foretide_data::words::{self, quote};
use foretide_data::{Column, Decimal, Error, ErrorKind, Result, Table, TimeColumns, Value, category};
use foretide_nn::kernels::prefetch;

use crate::clock::Clock;
use crate::event::{Cell, DAY, Time};
use crate::settings::wrong;
use crate::{MOST_CLASSES, MOST_FEATURES, Settings, Task};

/// The first Monday of 1970.
const MONDAY: i64 = 4 * DAY;
/// Larger numbers are cut to this, so that their squares can be summed.
const LARGEST: f64 = 1e100;

/// The events of one table.
pub(crate) struct Events {
    pub times: Vec<Time>,
    /// Event after event.
    cells: Vec<Cell>,
    features: usize,
    /// 0 or 1, a class's index, or a number. Empty if the events are only to be predicted.
    pub labels: Vec<f64>,
}

impl Events {
    pub(crate) fn cells(&self, event: usize) -> &[Cell] {
        &self.cells[event * self.features..][..self.features]
    }

    /// Asks the cache for an event. Another core has written it, and the processor's own guesses come too late.
    #[inline]
    pub(crate) fn prefetch(&self, event: usize) {
        self.times.get(event).into_iter().for_each(prefetch);
        self.labels.get(event).into_iter().for_each(prefetch);
        self.cells.get(event * self.features).into_iter().for_each(prefetch);
    }
}

/// A column and how it is read.
#[derive(Clone, Debug)]
pub(crate) struct Field {
    pub(crate) name: String,
    pub(crate) is_categorical: bool,
    pub(crate) decimal: Option<Decimal>,
    pub(crate) has_numbers: bool,
    pub(crate) has_text: bool,
}

/// What the first table showed, and what reading has met since.
#[derive(Clone, Debug)]
pub(crate) struct Reader {
    pub(crate) time: TimeColumns,
    pub(crate) label: Field,
    pub(crate) features: Vec<Field>,
    pub task: Task,
    /// In order of first appearance.
    pub classes: Vec<String>,
    pub(crate) clock: Clock,
}

fn same(a: &str, b: &str) -> bool {
    a == b || a.trim().to_lowercase() == b.trim().to_lowercase()
}

fn among(names: &[String], name: &str) -> bool {
    names.iter().any(|other| same(other, name))
}

impl Reader {
    pub(crate) fn new(table: &Table, settings: &Settings) -> Result<Self> {
        let column = |name: &String| Ok(&table.columns()[table.require(name, ErrorKind::Settings)?]);
        let label = column(&settings.label)?;
        // A named feature may be absent from the first rows, but any other unknown name is a slip.
        let others =
            settings.ignore.iter().chain(&settings.categorical).filter(|name| !among(&settings.features, name));
        others.map(column).collect::<Result<Vec<_>>>()?;

        let mut reading = settings.reading.clone();
        reading.target = [&settings.features[..], &settings.ignore, std::slice::from_ref(&settings.label)].concat();
        let time = TimeColumns::find(table, &reading, &mut Vec::new())?;
        if time.names().next().is_none() {
            return Err(table.error(format!("found no column with the events' times; name it with {TIME}")));
        }
        let field = |name: &str| {
            let is_id = words::of_name(name).last().is_some_and(|word| word == "id");
            Field {
                name: name.into(),
                is_categorical: is_id || among(&settings.categorical, name),
                decimal: reading.decimal,
                has_numbers: false,
                has_text: false,
            }
        };
        let mut label_field = field(label.name());
        let task = settings.task.map_or_else(|| task_of(table, label, &mut label_field, settings), Ok)?;
        let mut reader =
            Self { time, label: label_field, features: Vec::new(), task, classes: Vec::new(), clock: Clock::default() };

        if among(&settings.features, label.name()) {
            return Err(wrong(format!("column {} is the label, so it cannot be a feature", quote(label.name())))
                .in_column(label.name()));
        }
        let names: Vec<&str> = match &settings.features[..] {
            [] => reader.unknown(table, settings).collect(),
            named => named.iter().filter(|name| !among(&settings.ignore, name)).map(String::as_str).collect(),
        };
        if names.len() > MOST_FEATURES {
            let message =
                format!("{} features is past the limit of {MOST_FEATURES}; choose some with {FEATURES}", names.len());
            return Err(Error::new(ErrorKind::Limit, message));
        }
        reader.features = names.into_iter().map(field).collect();
        Ok(reader)
    }

    pub(crate) fn features(&self) -> impl ExactSizeIterator<Item = &str> {
        self.features.iter().map(|field| field.name.as_str())
    }

    pub(crate) fn mixed(&self) -> impl Iterator<Item = &str> {
        self.features.iter().filter(|field| field.has_numbers && field.has_text).map(|field| field.name.as_str())
    }

    /// The columns that have no role, but for those that only a trailing separator makes.
    fn unknown<'a>(&self, table: &'a Table, settings: &Settings) -> impl Iterator<Item = &'a str> {
        let named = self.features().chain(self.time.names()).chain([&*self.label.name]);
        let mut is_known = vec![false; table.columns().len()];
        for name in named.chain(settings.ignore.iter().map(String::as_str)) {
            table.require(name, ErrorKind::Data).into_iter().for_each(|index| is_known[index] = true);
        }
        let is_blank = |column: &Column| {
            column.name().starts_with("column_") && (0..table.rows()).all(|row| column.text(row).is_empty())
        };
        table
            .columns()
            .iter()
            .zip(is_known)
            .filter(move |(column, is_known)| !is_known && !is_blank(column))
            .map(|(column, _)| column.name())
    }

    /// Reads events to predict. Labels and other columns are passed over, and any order will do.
    pub(crate) fn unlabelled(&mut self, table: &Table, settings: &Settings) -> Result<Events> {
        let time = |[instant, clock]: [i64; 2]| Time { instant, local: clock.saturating_sub(MONDAY) };
        let times = self.time.instants_and_clocks(table)?.into_iter().map(time).collect();
        let features = self.features.len();
        let missing = &settings.reading.missing;
        let mut cells = vec![Cell::Missing; features * table.rows()];
        let named = |name: &str| Cell::Category(category(name) as u64);
        for (index, field) in self.features.iter_mut().enumerate() {
            let Some(column) = table.column(&field.name) else { continue };
            let read = if field.is_categorical {
                column.names(missing, |name| name.map_or(Cell::Missing, named))
            } else {
                table.values(column, &mut field.decimal, missing, |value| match value {
                    Value::Missing => Cell::Missing,
                    Value::Number(number) => {
                        field.has_numbers = true;
                        Cell::Number(number.clamp(-LARGEST, LARGEST))
                    }
                    Value::Text(name) => {
                        field.has_text = true;
                        named(name)
                    }
                })?
            };
            cells.chunks_exact_mut(features).zip(read).for_each(|(event, cell)| event[index] = cell);
        }
        Ok(Events { times, cells, features, labels: Vec::new() })
    }

    /// Reads events to learn from, which came at the instant `now`.
    pub(crate) fn labelled(&mut self, table: &Table, settings: &Settings, now: i64) -> Result<Events> {
        if let Some(name) = self.unknown(table, settings).next().filter(|_| settings.features.is_empty()) {
            let advice = format!("remove it, or start again and list every feature with {FEATURES}");
            return Err(table
                .error(format!("column {} was not among the first events; {advice}", quote(name)))
                .in_column(name));
        }
        let labels = self.labels(table, settings)?;
        let mut events = self.unlabelled(table, settings)?;
        self.clock.follow(table, &mut events.times, settings.lateness, now)?;
        Ok(Events { labels, ..events })
    }

    fn labels(&mut self, table: &Table, settings: &Settings) -> Result<Vec<f64>> {
        let column = &table.columns()[table.require(&self.label.name, ErrorKind::Data)?];
        let missing = &settings.reading.missing;
        let task = self.task;
        let labels = match task {
            // "None" is a common name for a class, so the usual spellings of missing do not apply.
            Task::Classes => (0..table.rows()).map(|row| self.class(column.text(row).trim(), missing)).collect(),
            _ => table.values(column, &mut self.label.decimal, missing, |value| match (value, task) {
                (Value::Number(number), Task::Real) if number.abs() <= LARGEST => Some(number),
                (Value::Number(number @ (-1.0 | 0.0 | 1.0)), _) => Some(number.max(0.0)),
                _ => None,
            })?,
        };
        let Some(row) = labels.iter().position(Option::is_none) else {
            return Ok(labels.into_iter().flatten().collect());
        };
        let cell = column.text(row);
        let name = quote(column.name());
        let fault = match task {
            _ if cell.trim().is_empty() || missing.iter().any(|marker| marker == cell.trim()) => {
                return Err(table
                    .error_at(
                        row,
                        format!(
                            "column {name} has no label; fill it in, with 0 if nothing happened, or remove the row"
                        ),
                    )
                    .in_column(column.name()));
            }
            Task::Binary => format!("is not 0 or 1; correct it, or set {TASK} to real or classes"),
            Task::Real => format!("is not a number; correct it, or set {TASK} to classes"),
            Task::Classes => format!("is past the limit of {MOST_CLASSES} classes; merge the rare ones"),
        };
        Err(table
            .error_at(row, format!("the label {} in column {name} {fault}", quote(&cell)))
            .in_column(column.name()))
    }

    /// The index of a class, which may be new. `None` if it is missing or there are too many.
    fn class(&mut self, name: &str, missing: &[String]) -> Option<f64> {
        // A data frame writes integers this way once it has held a missing one.
        let name = name.strip_suffix(".0").filter(|digits| digits.parse::<i64>().is_ok()).unwrap_or(name);
        let known = self.classes.iter().position(|class| class == name);
        let index = known.unwrap_or(self.classes.len());
        if index == MOST_CLASSES || name.is_empty() || missing.iter().any(|marker| marker == name) {
            return None;
        }
        self.classes.extend(known.is_none().then(|| name.into()));
        Some(index as f64)
    }
}

/// The kind that most labels are of, so that a stray one is reported and does not change the task.
fn task_of(table: &Table, column: &Column, field: &mut Field, settings: &Settings) -> Result<Task> {
    let kinds = table.values(column, &mut field.decimal, &settings.reading.missing, |value| match value {
        Value::Missing => None,
        Value::Number(number) => Some(Some(number)),
        Value::Text(_) => Some(None),
    })?;
    let numbers: Vec<f64> = kinds.iter().flatten().flatten().copied().collect();
    let are_flags = |negative: f64| numbers.iter().all(|&number| number == 1.0 || number == negative);
    Ok(if 2 * numbers.len() < kinds.iter().flatten().count() {
        Task::Classes
    } else if are_flags(0.0) || are_flags(-1.0) {
        Task::Binary
    } else {
        Task::Real
    })
}
