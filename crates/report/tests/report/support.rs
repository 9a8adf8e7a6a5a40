//! Generated data.

use foretide::{Explaining, Explanation, Forecaster, Model, Panel, Reading, Settings, Table};
use foretide_data::Format;

pub(crate) fn table(csv: &str) -> Table {
    Table::from_bytes(csv.as_bytes(), Format::Csv).unwrap()
}

/// The time so many hours into 2023. It works for the first three months.
pub(crate) fn hour(index: usize) -> String {
    let day = index / 24;
    let (month, first) = [(3, 59), (2, 31), (1, 0)].into_iter().find(|(_, first)| day >= *first).unwrap();
    format!("2023-{month:02}-{:02} {:02}:00", day - first + 1, index % 24)
}

/// An hourly table with these columns. NaN is an empty cell.
pub(crate) fn hourly(columns: &[(&str, &[f64])]) -> Table {
    let mut csv = columns.iter().fold(String::from("time"), |header, (name, _)| header + "," + name);
    for row in 0..columns[0].1.len() {
        csv += &format!("\n{}", hour(row));
        columns.iter().for_each(|(_, values)| csv += &format!(",{}", values[row]).replace("NaN", ""));
    }
    table(&csv)
}

pub(crate) fn panel(table: &Table, reading: &Reading) -> Panel {
    Panel::from_table(table, None, reading, &mut Vec::new()).unwrap()
}

/// Noise with a mean of 0 and a deviation of 1.
pub(crate) fn noise(seed: u64, len: usize) -> Vec<f64> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..len).map(|_| (0..12).map(|_| rng.f64()).sum::<f64>() - 6.0).collect()
}

/// A daily pattern of arbitrary shape around 50, with a little noise.
pub(crate) fn daily(seed: u64, len: usize) -> Vec<f64> {
    let shape = noise(seed + 100, 24);
    noise(seed, len).iter().zip(shape.iter().cycle()).map(|(noise, shape)| 50.0 + 5.0 * shape + 0.3 * noise).collect()
}

pub(crate) fn settings(model: Model, horizon: usize) -> Settings {
    Settings { model, horizon: Some(horizon), ..Settings::default() }
}

pub(crate) fn explained(panel: Panel, settings: &Settings) -> (Forecaster, Explanation) {
    let model = Forecaster::fit(panel, settings, &()).unwrap();
    let facts = model.explain(&Explaining::default(), &()).unwrap();
    (model, facts)
}
