//! Reading JSON records: an array of objects, or one object after another.

use std::borrow::Cow;

use arrow_schema::DataType;
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::parse::names::is_time_name;
use crate::parse::{self, number};
use crate::table::{Cells, Column, Source, Texts};
use crate::{Error, Result, Table, limits, words};

/// A string that is borrowed from the input unless it has escapes.
#[derive(Deserialize, PartialEq, Eq, Hash)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

type Object<'a> = IndexMap<Text<'a>, &'a RawValue, foldhash::fast::RandomState>;

/// Reads text that follows `lines_above` other lines. Numbers keep their spelling, so that long ids lose no digits.
pub(super) fn read(bytes: &[u8], lines_above: usize) -> Result<Table> {
    let invalid = |cause: serde_json::Error| {
        let reason = cause.to_string();
        let reason = reason.rsplit_once(" at line ").map_or(&*reason, |(reason, _)| reason);
        Error::data(format!("not valid JSON ({reason})")).on_line(lines_above + cause.line())
    };
    let bytes = &*with_nulls(bytes);
    let values = serde_json::Deserializer::from_slice(bytes).into_iter().map(|value| value.map_err(invalid));
    let values = values.collect::<Result<Vec<&RawValue>>>()?;
    let mut records: Vec<&RawValue> = Vec::new();
    for &value in &values {
        match items(value).or_else(|| enveloped(value, values.len() == 1)) {
            Some(list) => records.extend(list),
            None => records.push(value),
        }
    }
    limits::check("rows", records.len(), limits::ROWS)?;

    let mut source = Source { has_lines: true, has_typed_numbers: true, ..Source::default() };
    let mut columns: IndexMap<Text<'_>, (Texts, Option<DataType>), foldhash::fast::RandomState> = IndexMap::default();
    let mut line = lines_above + 1;
    let mut counted = 0;
    let mut cells = 0;
    for (row, record) in records.iter().enumerate() {
        let start = record.get().as_ptr().addr() - bytes.as_ptr().addr();
        line += memchr::memchr_iter(b'\n', &bytes[counted..start]).count();
        counted = start;
        source.lines.set(row, line);
        let object: Object<'_> = serde_json::from_str(record.get()).map_err(|_| {
            let found = words::quote(record.get());
            Error::data(format!("{found} is not a record; give objects like {{\"ds\": ..., \"y\": ...}}")).on_line(line)
        })?;
        cells += object.len();
        for (name, value) in object {
            let (texts, declared) = columns.entry(name).or_default();
            pad(texts, row);
            match value.get() {
                "null" => texts.push(""),
                string if string.starts_with('"') => {
                    *declared = Some(DataType::Utf8);
                    texts.push(&serde_json::from_str::<Text<'_>>(string).map_err(invalid)?.0);
                }
                other => texts.push(&number::unambiguous(other)),
            }
        }
        limits::check("cells", columns.len() * (row + 1), limits::grid_for(cells))?;
    }
    limits::check("columns", columns.len(), limits::COLUMNS)?;
    let is_nested =
        |(texts, declared): &(Texts, Option<DataType>)| declared.is_none() && texts.get(0).starts_with(['[', '{']);
    if records.len() == 1 && columns.values().all(is_nested) {
        return Err(Error::data("this JSON holds columns, not records; write one object for each row"));
    }
    if records.len() > 1 && source.lines.of(0) == line {
        // On a single line, only a record's number can locate it.
        source = Source { has_typed_numbers: true, ..Source::default() };
    }
    let columns = columns.into_iter().map(|(name, (mut texts, declared))| {
        pad(&mut texts, records.len());
        Column { declared, ..Column::new(name.0, Cells::Text(texts)) }
    });
    Ok(Table::from_columns(columns.collect(), source))
}

fn pad(texts: &mut Texts, rows: usize) {
    (texts.codes.len()..rows).for_each(|_| texts.push(""));
}

/// What an object's own fields hold.
#[derive(Default)]
struct Fields {
    has_time: bool,
    has_number: bool,
}

impl Fields {
    fn of(object: &Object<'_>) -> Self {
        let is_time = |(name, value): (&Text<'_>, &&RawValue)| {
            is_time_name(&name.0) || parse::is_date(value.get().trim_matches('"'))
        };
        Self {
            has_time: object.iter().any(is_time),
            has_number: object.values().any(|value| number::plain(value.get()).is_some()),
        }
    }
}

fn items(value: &RawValue) -> Option<Vec<&RawValue>> {
    value.get().starts_with('[').then(|| serde_json::from_str(value.get()).ok())?
}

/// The records in an envelope such as `{"data": [...]}`. A record that holds a list, as an order does its lines, is none.
fn enveloped(value: &RawValue, is_alone: bool) -> Option<Vec<&RawValue>> {
    const NAMES: [&str; 7] = ["data", "rows", "records", "results", "observations", "values", "value"];
    let object: Object<'_> = value.get().contains('[').then(|| serde_json::from_str(value.get()).ok())??;
    let lists = object.iter().filter_map(|(name, value)| Some((name, items(value)?)));
    let lists = lists.filter(|(_, list)| list.first().is_some_and(|item| item.get().starts_with('{')));
    let (name, list) = lists.max_by_key(|(_, list)| list.len())?;
    let (outer, inner) = (Fields::of(&object), Fields::of(&serde_json::from_str(list[0].get()).ok()?));
    let is_named = words::is_any(&name.0, &NAMES);
    let is_envelope = match inner.has_time {
        true => !(outer.has_time && outer.has_number) || (is_named && is_alone),
        false => !outer.has_time && (is_named || !outer.has_number),
    };
    is_envelope.then_some(list)
}

/// The same text with `null` for each `NaN` and `Infinity`, which Python writes though JSON has neither.
fn with_nulls(bytes: &[u8]) -> Cow<'_, [u8]> {
    const WORDS: [&[u8]; 3] = [b"NaN", b"Infinity", b"-Infinity"];
    if WORDS[..2].iter().all(|word| memchr::memmem::find(bytes, word).is_none()) {
        return bytes.into();
    }
    let mut text = Vec::with_capacity(bytes.len());
    let (mut rest, mut is_quoted) = (bytes, false);
    while let Some(&byte) = rest.first() {
        let word = WORDS.iter().find(|word| !is_quoted && rest.starts_with(word));
        let length = word.map_or(1 + usize::from(byte == b'\\'), |word| word.len()).min(rest.len());
        text.extend_from_slice(if word.is_some() { b"null" } else { &rest[..length] });
        is_quoted ^= byte == b'"';
        rest = &rest[length..];
    }
    text.into()
}
