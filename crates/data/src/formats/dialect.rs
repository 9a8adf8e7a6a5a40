//! Finding the separator and the header in the first lines of delimited text.

use super::header;
use super::records::Records;
use crate::parse::names::is_time_name;
use crate::parse::period::{self, Heading};
use crate::{Note, parse, words};

const SAMPLE_RECORDS: usize = 200;
const SAMPLE_FIELDS: usize = 32;
/// A header names periods if this many of its fields in a row do.
const FEWEST_PERIODS: usize = 3;
const MOST_REMARKS: usize = 200;

/// How a delimited file is laid out.
pub(super) struct Dialect {
    pub delimiter: u8,
    /// One name for each field. All are blank if the file has no header.
    pub names: Vec<String>,
    /// The lines above the first row of data.
    pub lines_above: usize,
    /// Whether a row of data was seen.
    pub has_rows: bool,
    /// Whether the header names periods, so that each row is a series.
    pub names_periods: bool,
    pub notes: Vec<Note>,
    has_header: bool,
    /// How many cells of the sample read as numbers or dates.
    values: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Missing,
    Number,
    Date,
    Text,
}

pub(super) struct Record {
    pub fields: Vec<String>,
    classes: Vec<Class>,
    lines_above: usize,
    lines_through: usize,
}

impl Record {
    fn class(&self, field: usize) -> Class {
        self.classes.get(field).copied().unwrap_or(Class::Missing)
    }

    pub(super) fn values(&self) -> usize {
        self.classes.iter().filter(|class| matches!(class, Class::Number | Class::Date)).count()
    }

    pub(super) fn has_date(&self) -> bool {
        self.classes.contains(&Class::Date)
    }

    pub(super) fn names_time(&self) -> bool {
        self.fields.iter().take(SAMPLE_FIELDS).any(|field| field.len() <= 64 && is_time_name(field))
    }

    /// The number of fields through the last that is not empty.
    pub(super) fn filled(&self) -> usize {
        self.fields.iter().rposition(|field| !field.is_empty()).map_or(0, |last| last + 1)
    }

    /// The first of a run of fields that each name another period. Years must lie near each other, as amounts seldom do.
    /// A shorter run is enough if it ends a line that opens with a name, as in a batch of one new month.
    fn first_period(&self) -> Option<usize> {
        let fields =
            self.fields.iter().take(SAMPLE_FIELDS).map(|field| period::heading(field).filter(|_| field.len() <= 64));
        let periods =
            Vec::from_iter(fields.map(|heading| heading.filter(|(kind, _)| matches!(kind, Heading::Period(_)))));
        let follow = |pair: &[Option<(Heading, String)>]| match pair {
            [Some((_, a)), Some((_, b))] => a
                .parse::<i64>()
                .ok()
                .zip(b.parse::<i64>().ok())
                .map_or(a != b, |(a, b)| [1, 5, 10].contains(&a.abs_diff(b))),
            _ => false,
        };
        let is_run = |run: &[Option<(Heading, String)>]| run[0].is_some() && run.windows(2).all(follow);
        let names = self.classes.iter().take_while(|&&class| class == Class::Text).count();
        let short = periods.iter().position(Option::is_some).filter(|&first| (1..=names).contains(&first));
        let short = short.filter(|&first| self.lines_above == 0 && is_run(&periods[first..]));
        periods.windows(FEWEST_PERIODS).position(is_run).or(short)
    }

    /// Whether it is a line of metadata, such as `Release date,21-04-2024`, in a table whose times are in this field.
    fn is_metadata(&self, time: usize) -> bool {
        self.fields.get(time).is_some_and(|cell| !cell.is_empty() && !cell.contains(|c: char| c.is_ascii_digit()))
    }

    /// Whether the fields count 0, 1, 2, as the default column names of a data frame do.
    fn counts_from_zero(&self) -> bool {
        let filled: Vec<_> = self.fields.iter().skip_while(|field| field.is_empty()).collect();
        filled.len() > 1 && filled.iter().enumerate().all(|(index, field)| field.parse() == Ok(index))
    }
}

impl Dialect {
    /// Takes the separator that lays bare the most numbers and dates. `None` if the text is blank.
    pub(super) fn find(text: &str, delimiter: Option<u8>) -> Option<Self> {
        let declared = match text.as_bytes() {
            [b's', b'e', b'p', b'=', delimiter, b'\r' | b'\n', ..] if delimiter.is_ascii() => Some(*delimiter),
            _ => delimiter,
        };
        let candidates = declared.map_or(b"|\t;,".to_vec(), |delimiter| vec![delimiter]);
        // A header counts double, so that a lone column of decimal commas is not taken for two columns without one.
        let rank =
            |dialect: &Self| (dialect.values << u8::from(dialect.has_header), dialect.has_header, dialect.names.len());
        candidates.into_iter().filter_map(|delimiter| Self::with(text, delimiter)).max_by_key(rank)
    }

    fn with(text: &str, delimiter: u8) -> Option<Self> {
        let records = sample(text, delimiter);
        let periods = header_of_periods(&records);
        let (body, time) = periods.map_or_else(|| first_row_of_data(&records), |header| (Some(header + 1), None));
        let above = &records[..body.unwrap_or(records.len())];
        let rows = &records[body.unwrap_or(0)..];
        let width = rows.first().or(above.last())?.fields.len();
        let header = periods.or_else(|| header::row(above, body.map(|_| rows), width));

        let mut notes = Vec::new();
        let (mut names, mut lines) = match header {
            Some(index) if periods.is_some() => (records[index].fields.clone(), index..index + 1),
            Some(index) => header::names(if body.is_some() { above } else { &above[..=index] }, index),
            None => {
                notes.push("found no header, so the columns are named column_1, column_2 and so on".into());
                (vec![String::new(); width], above.len()..above.len())
            }
        };
        if lines.start > usize::from(text.starts_with("sep=")) {
            notes.insert(0, format!("skipped {} above the table", words::count(lines.start, "line")).into());
        }
        // R writes no name above its row names.
        if width == names.len() + 1 && is_time_name(&names[0]) && rows[0].class(1) == Class::Date {
            names.insert(0, String::new());
        }
        let is_no_data = |record: &&Record| record.values() == 0 || time.is_some_and(|time| record.is_metadata(time));
        let between = above[lines.end..].iter().take_while(is_no_data).count();
        if body.is_some() && rows.len() > 1 && between > 0 {
            let (skipped, first) = (words::count(between, "line"), records[lines.end].lines_above + 1);
            notes.push(format!("skipped {skipped} of units or remarks below the header, from line {first}").into());
            lines.end += between;
        }
        let first = lines.end;
        Some(Self {
            delimiter,
            names,
            lines_above: records[..first].last().map_or(0, |record| record.lines_through),
            has_rows: body.is_some() || records.len() > first + 8,
            names_periods: periods.is_some(),
            notes,
            has_header: header.is_some(),
            values: records.iter().map(Record::values).sum(),
        })
    }
}

/// The first records that are not blank.
fn sample(text: &str, delimiter: u8) -> Vec<Record> {
    let classify = |field: &String| match field {
        _ if field.len() > 64 => Class::Text,
        _ if parse::is_missing(field) => Class::Missing,
        _ if parse::is_number(field) => Class::Number,
        _ if parse::is_date(field) => Class::Date,
        _ => Class::Text,
    };
    let mut reader = Records::new(text, delimiter);
    let mut records = Vec::new();
    let mut lines_above = 0;
    while records.len() < SAMPLE_RECORDS
        && let Some(fields) = reader.next()
    {
        if fields.iter().any(|field| !field.is_empty()) {
            let classes = fields.iter().take(SAMPLE_FIELDS).map(classify).collect();
            records.push(Record { fields, classes, lines_above, lines_through: reader.lines });
        }
        lines_above = reader.lines;
    }
    records
}

/// Whether some text is a few lines of prose, and no rows of data.
pub(super) fn are_remarks(text: &str, delimiter: u8) -> bool {
    let is_prose = |record: &Record| record.class(0) == Class::Text && record.values() <= 1 && !record.has_date();
    let lines = Vec::from_iter(text.lines().take(MOST_REMARKS + 1));
    let mut records = lines.iter().flat_map(|line| sample(&line.replace('"', ""), delimiter));
    lines.len() <= MOST_REMARKS && records.all(|record| is_prose(&record) || record.values() == 0)
}

/// The record that names a period for each column. Below it, those columns hold numbers and no such run.
fn header_of_periods(records: &[Record]) -> Option<usize> {
    let (index, field) =
        records.iter().enumerate().find_map(|(index, record)| Some((index, record.first_period()?)))?;
    let (above, below) = (&records[..index], &records[index + 1..]);
    let holds_amounts =
        |record: &Record| (field..field + FEWEST_PERIODS).all(|field| record.class(field) == Class::Number);
    let is_alike = |record: &&Record| record.first_period() == Some(field) || record.class(field) == Class::Date;
    let labels = &records[index].classes[..field];
    let is_row_of_data =
        labels.iter().any(|class| matches!(class, Class::Date | Class::Number)) || above.iter().any(holds_amounts);
    // The line `Release date,21-04-2024` opens a block of metadata, whose other lines are no row of amounts.
    let is_short = records[index].filled() < field + FEWEST_PERIODS;
    let is_series = |record: &Record| record.class(0) == Class::Text && record.class(field) != Class::Text;
    let is_metadata = is_short && !below.iter().all(is_series);
    (!is_row_of_data && !is_metadata && 2 * below.iter().filter(is_alike).count() < below.len()).then_some(index)
}

/// The first record that has its date, or else its numbers, where most later records have theirs, and the date's field.
fn first_row_of_data(records: &[Record]) -> (Option<usize>, Option<usize>) {
    let later: Vec<_> = records.iter().rev().filter(|record| record.values() > 0).collect();
    let later = &later[..later.len().div_ceil(2)];
    let usually = |class| {
        let holds =
            move |field: &usize| 2 * later.iter().filter(|row| row.class(*field) == class).count() > later.len();
        (0..SAMPLE_FIELDS).filter(holds).collect::<Vec<_>>()
    };
    let mut dates = usually(Class::Date);
    // A date of payment may be blank in the first rows.
    dates.sort_by_key(|&field| records.iter().filter(|record| record.class(field) != Class::Date).count());
    let numbers = usually(Class::Number);
    let narrowest = later.iter().map(|record| record.fields.len()).min().unwrap_or(0);
    let first = records.iter().enumerate().position(|(index, record)| {
        let fits = match dates.first() {
            Some(&field) => record.class(field) == Class::Date,
            None => record.values() > 0 && numbers.iter().all(|&field| record.class(field) != Class::Text),
        };
        // A header may hold numbers, and a title may be a date.
        let is_header = || dates.is_empty() && (record.counts_from_zero() || record.names_time());
        fits && !(index == 0 && (is_header() || record.fields.len() < narrowest))
    });
    (first, dates.first().copied())
}
