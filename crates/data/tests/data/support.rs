//! Short ways to make tables and to look at panels.

use foretide_data::{Error, Format, Panel, Reading, Result, Run, Series, Table};
use jiff::Span;
use jiff::civil::DateTime;
use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;

pub(crate) fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

pub(crate) fn table(text: &str) -> Table {
    Table::from_bytes(text.as_bytes(), Format::Csv).unwrap()
}

pub(crate) fn file(content: impl AsRef<[u8]>) -> tempfile::NamedTempFile {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, content).unwrap();
    file
}

/// Reads text by both paths, which must agree. `options` is a [`Reading`] in JSON.
pub(crate) fn try_read(text: &str, options: Value) -> Result<(Panel, String)> {
    let reading: Reading = serde_json::from_value(options).unwrap();
    let mut notes = Vec::new();
    let table = Table::from_bytes(text.as_bytes(), Format::Csv);
    let panel = table.and_then(|table| Panel::from_table(&table, None, &reading, &mut notes));
    let fast = Panel::read(file(text).path(), None, &reading, &mut Vec::new());
    assert_eq!(fast.as_ref().map(dump).map_err(Error::kind), panel.as_ref().map(dump).map_err(Error::kind), "{text}");
    panel.map(|panel| (panel, notes.join("\n")))
}

pub(crate) fn read_with(text: &str, options: Value) -> (Panel, String) {
    try_read(text, options).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

pub(crate) fn read(text: &str) -> Panel {
    read_with(text, serde_json::json!({})).0
}

pub(crate) fn refusal(text: &str) -> String {
    try_read(text, serde_json::json!({})).map(|(panel, _)| dump(&panel)).unwrap_err().to_string()
}

#[track_caller]
pub(crate) fn assert_mentions(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "{text:?} should mention {parts:?}");
}

/// Values with NaN as `_`, which unlike the values themselves can be compared.
pub(crate) fn shown(values: &[f64]) -> String {
    values.iter().map(|value| if value.is_nan() { "_".into() } else { value.to_string() }).collect::<Vec<_>>().join(" ")
}

/// Each series' name, first time and values.
pub(crate) fn dump(panel: &Panel) -> Vec<String> {
    let line = |s: &Series| format!("{} @{}: {}", s.key, panel.layout.label(&s.key, s.start), shown(&s.values));
    panel.series.iter().map(line).collect()
}

pub(crate) fn names(panel: &Panel) -> Vec<String> {
    panel.series.iter().map(|series| series.key.to_string()).collect()
}

/// The frame of each series' next steps.
pub(crate) fn ahead(panel: &Panel, steps: usize) -> Table {
    let runs: Vec<_> = panel.series.iter().map(|series| Run { key: &series.key, first: series.end(), steps }).collect();
    panel.layout.frame(&runs, false).unwrap()
}

/// The times of [`ahead`], as written.
pub(crate) fn next(panel: &Panel, steps: usize) -> Vec<String> {
    let frame = ahead(panel, steps);
    (0..frame.rows()).map(|row| frame.columns().last().unwrap().text(row).into()).collect()
}

pub(crate) fn csv(table: &Table) -> String {
    let mut bytes = Vec::new();
    table.write_csv(&mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

pub(crate) fn every(step: Span, from: &str) -> impl Iterator<Item = DateTime> + Clone + use<> {
    from.parse::<DateTime>().unwrap().series(step)
}

/// A table with these times, and values that count from 1.
pub(crate) fn at<T: std::fmt::Display>(name: &str, times: impl IntoIterator<Item = T>) -> String {
    format!("{name},y\n") + &times.into_iter().zip(1..).map(|(time, y)| format!("{time},{y}\n")).collect::<String>()
}
