//! Reading JSON records: an array of objects, or one object after another.

use std::borrow::Cow;

use arrow_schema::DataType;
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::value::RawValue;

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
    let mut records: Vec<&RawValue> = Vec::new();
    for value in serde_json::Deserializer::from_slice(bytes).into_iter() {
        records.extend(unwrapped(value.map_err(invalid)?));
    }
    limits::check("rows", records.len(), limits::ROWS)?;

    let mut source = Source { has_lines: true, ..Source::default() };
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
                other => texts.push(other),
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
        source = Source::default();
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

/// The records in a top-level value: an array's items, those of an envelope such as `{"data": [...]}`, or itself.
fn unwrapped(value: &RawValue) -> Vec<&RawValue> {
    fn items(value: &RawValue) -> Option<Vec<&RawValue>> {
        value.get().starts_with('[').then(|| serde_json::from_str(value.get()).ok())?
    }
    let enveloped = || {
        let object: Object<'_> = value.get().contains('[').then(|| serde_json::from_str(value.get()).ok())??;
        let lists = object.into_values().filter_map(items);
        lists.filter(|list| list.first().is_some_and(|item| item.get().starts_with('{'))).max_by_key(Vec::len)
    };
    items(value).or_else(enveloped).unwrap_or_else(|| vec![value])
}
