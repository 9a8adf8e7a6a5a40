//! Writing a table as CSV or JSON.

use std::io::Write;

use arrow_schema::DataType;
use rayon::prelude::*;

use crate::table::{Cells, Column, NULL};
use crate::{Result, Table, parse};

/// Formats rows on all threads and writes them in order, a bounded amount at a time.
fn write_rows(table: &Table, out: &mut dyn Write, format: impl Fn(usize, &mut String) + Sync) -> Result<()> {
    let chunk_rows = (1 << 15) / table.columns.len().max(1) + 1;
    let starts: Vec<usize> = (0..table.rows()).step_by(chunk_rows).collect();
    for wave in starts.chunks(32) {
        let chunk = |&start: &usize| {
            let rows = start..table.rows().min(start + chunk_rows);
            let mut text = String::with_capacity(24 * rows.len() * table.columns.len());
            rows.for_each(|row| format(row, &mut text));
            text
        };
        for text in wave.par_iter().map(chunk).collect::<Vec<_>>() {
            out.write_all(text.as_bytes())?;
        }
    }
    Ok(())
}

pub(super) fn delimited(table: &Table, delimiter: char, with_header: bool, out: &mut dyn Write) -> Result<()> {
    let line = |text: &mut String, cell: &dyn Fn(&Column, &mut String)| {
        for (index, column) in table.columns.iter().enumerate() {
            text.extend((index > 0).then_some(delimiter));
            cell(column, text);
        }
        text.push('\n');
    };
    if with_header {
        let mut header = String::new();
        line(&mut header, &|column, text| field(&column.name, text));
        out.write_all(header.as_bytes())?;
    }
    write_rows(table, out, |row, text| {
        line(text, &|column, text| match &*column.cells {
            Cells::Text(texts) => field(texts.get(row), text),
            _ => column.write(row, text),
        });
    })
}

/// Appends text so that a spreadsheet shows it and never runs it, whichever separator that expects.
fn field(cell: &str, out: &mut String) {
    let starts_formula = cell.starts_with(['\t', '\r']) || cell.trim_start().starts_with(['=', '+', '-', '@']);
    let guarded;
    let cell = if starts_formula && cell.len() > 1 && !parse::is_number(cell) {
        guarded = format!("'{cell}");
        &guarded
    } else {
        cell
    };
    if cell.contains([',', ';', '\t', '"', '\n', '\r']) { quoted(cell, out) } else { out.push_str(cell) }
}

pub(super) fn quoted(cell: &str, out: &mut String) {
    out.push('"');
    for c in cell.chars() {
        out.extend(std::iter::repeat_n(c, if c == '"' { 2 } else { 1 }));
    }
    out.push('"');
}

pub(super) fn json_array(table: &Table, out: &mut dyn Write) -> Result<()> {
    json_items(table, true, out)?;
    Ok(out.write_all(b"\n]\n")?)
}

/// Writes rows as items of an array, which `opens` here or already has some.
pub(super) fn json_items(table: &Table, opens: bool, out: &mut dyn Write) -> Result<()> {
    let object = json_object(table);
    out.write_all(if opens { b"[" } else { b"" })?;
    write_rows(table, out, |row, text| {
        text.push_str(if opens && row == 0 { "\n" } else { ",\n" });
        object(row, text);
    })
}

pub(super) fn json_lines(table: &Table, out: &mut dyn Write) -> Result<()> {
    let object = json_object(table);
    write_rows(table, out, |row, text| {
        object(row, text);
        text.push('\n');
    })
}

/// A function that appends one row as an object.
fn json_object(table: &Table) -> impl Fn(usize, &mut String) + Sync {
    let keyed = |(index, column): (usize, &Column)| {
        let mut key = String::from(if index > 0 { "," } else { "" });
        json_string(&column.name, &mut key);
        (key + ":", column.typed())
    };
    let columns: Vec<(String, Column)> = table.columns.iter().enumerate().map(keyed).collect();
    move |row, text| {
        text.push('{');
        for (key, column) in &columns {
            text.push_str(key);
            let start = text.len();
            match &*column.cells {
                Cells::Numbers(_) | Cells::Integers(_) => column.write(row, text),
                Cells::Times { ticks, .. } if ticks[row] == NULL => {}
                Cells::Times { .. } => {
                    text.push('"');
                    column.write(row, text);
                    text.push('"');
                }
                Cells::Text(texts) => match (texts.get(row), &column.declared) {
                    ("", _) => {}
                    (flag @ ("true" | "false"), Some(DataType::Boolean)) => text.push_str(flag),
                    (cell, _) => json_string(cell, text),
                },
            }
            if text.len() == start {
                text.push_str("null");
            }
        }
        text.push('}');
    }
}

fn json_string(string: &str, out: &mut String) {
    if string.bytes().any(|byte| matches!(byte, b'"' | b'\\' | ..b' ')) {
        out.push_str(&serde_json::Value::from(string).to_string());
    } else {
        out.extend(["\"", string, "\""]);
    }
}
