//! Finding the separator and the header in the first lines of delimited text.

use foldhash::HashSet;

use super::records::Records;
use crate::panel::is_time_name;
use crate::{Note, parse, words};

const SAMPLE_RECORDS: usize = 200;
const SAMPLE_FIELDS: usize = 32;

/// How a delimited file is laid out.
pub(super) struct Dialect {
    pub delimiter: u8,
    /// One name for each field. All are blank if the file has no header.
    pub names: Vec<String>,
    /// The lines above the first row of data.
    pub lines_above: usize,
    /// Whether a row of data was seen.
    pub has_rows: bool,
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

struct Record {
    fields: Vec<String>,
    classes: Vec<Class>,
    lines_above: usize,
    lines_through: usize,
}

impl Record {
    fn class(&self, field: usize) -> Class {
        self.classes.get(field).copied().unwrap_or(Class::Missing)
    }

    fn values(&self) -> usize {
        self.classes.iter().filter(|class| matches!(class, Class::Number | Class::Date)).count()
    }

    fn names_time(&self) -> bool {
        self.fields.iter().take(SAMPLE_FIELDS).any(|field| field.len() <= 64 && is_time_name(field))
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
        let body = first_row_of_data(&records);
        let above = &records[..body.unwrap_or(records.len())];
        // Titles are narrower than the header, and rows of units or of group names are no wider and name no time.
        let rank = |(index, record): &(usize, &Record)| {
            let names: HashSet<_> = record.fields.iter().filter(|field| !field.is_empty()).collect();
            let is_unnamed_index = record.fields[0].is_empty() && *index == 0;

            let nearness = if body.is_some() && record.values() == 0 { *index as isize } else { -(*index as isize) };
            (names.len() + usize::from(is_unnamed_index), record.values() == 0, record.names_time(), nearness)
        };
        let width = records.get(body.unwrap_or(0))?.fields.len();
        let header = above.iter().enumerate().max_by_key(rank).filter(|(_, row)| row.fields.len() > 1 || width == 1);

        let mut notes = Vec::new();
        let titles = header.map_or(above.len(), |(index, _)| index);
        if titles > usize::from(text.starts_with("sep=")) {
            notes.push(format!("skipped {} above the table", words::count(titles, "line")).into());
        }
        let (mut names, mut first): (Vec<String>, _) = match header {
            Some((index, record)) => (record.fields.clone(), index + 1),
            None => {
                notes.push("found no header, so the columns are named column_1, column_2 and so on".into());
                (vec![String::new(); width], titles)
            }
        };
        // R writes no name above its row names.
        if width == names.len() + 1
            && is_time_name(&names[0])
            && body.is_some_and(|row| records[row].class(1) == Class::Date)
        {
            names.insert(0, String::new());
        }
        if body == Some(first + 1) && records[first].values() == 0 && records.len() > first + 2 {
            notes
                .push(format!("skipped line {}, which has units and no values", records[first].lines_above + 1).into());
            first += 1;
        }
        Some(Self {
            delimiter,
            names,
            lines_above: records[..first].last().map_or(0, |record| record.lines_through),
            has_rows: body.is_some() || records.len() > first + 8,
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

/// The first record that has its date, or else its numbers, where most later records have theirs.
fn first_row_of_data(records: &[Record]) -> Option<usize> {
    let later: Vec<_> = records.iter().rev().filter(|record| record.values() > 0).collect();
    let later = &later[..later.len().div_ceil(2)];
    let usually = |class| {
        let holds =
            move |field: &usize| 2 * later.iter().filter(|row| row.class(*field) == class).count() > later.len();
        (0..SAMPLE_FIELDS).filter(holds).collect::<Vec<_>>()
    };
    let dates = usually(Class::Date);
    let numbers = usually(Class::Number);
    let narrowest = later.iter().map(|record| record.fields.len()).min()?;
    records.iter().enumerate().position(|(index, record)| {
        let fits = match dates.first() {
            Some(&field) => record.class(field) == Class::Date,
            None => record.values() > 0 && numbers.iter().all(|&field| record.class(field) != Class::Text),
        };
        // A header may hold numbers, and a title may be a date.
        let is_header = || dates.is_empty() && (record.counts_from_zero() || record.names_time());
        fits && !(index == 0 && (is_header() || record.fields.len() < narrowest))
    })
}
