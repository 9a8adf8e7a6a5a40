//! What was expected of a row, and what was made of it.

use foretide_data::{Key, Layout, Run, Table, words};

use crate::Result;

/// The intervals that scores are measured in, in percent.
pub(super) const LEVEL: f64 = 99.0;
/// The score of any change in a series that has been constant.
const HIGHEST_SCORE: f64 = 1000.0;

/// What was expected of one row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Expected {
    /// The median.
    pub median: f64,
    /// The lower bound of the 99% interval.
    pub low: f64,
    /// Its upper bound.
    pub high: f64,
}

impl Expected {
    /// How far a forecast leans to one side is less sure than its width. So each side reaches at least as far as the
    /// geometric mean of both, but not from above zero to below it.
    pub(super) fn new(median: f64, low: f64, high: f64, round: impl Fn(f64) -> f64) -> Self {
        let least = (median - low).sqrt() * (high - median).sqrt();
        let floor = if low >= 0.0 { 0.0 } else { f64::MIN };
        Self { median, low: low.min(round(median - least)).max(floor), high: high.max(round(median + least)) }
    }

    /// How far a value lies from the median, where 1 is at the bound on that side.
    pub(super) fn score(self, value: f64, is_count: bool) -> f64 {
        let reach = if value > self.median { self.high - self.median } else { self.median - self.low };
        // A count cannot miss by less than one, however sure the forecast is.
        let reach = if is_count { reach.max(1.0) } else { reach };
        if value == self.median { 0.0 } else { ((value - self.median).abs() / reach).min(HIGHEST_SCORE) }
    }
}

/// What was made of one row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Judgement {
    /// The row's step on the calendar.
    pub step: i64,
    /// Its value.
    pub value: f64,
    /// The forecast that it was held against.
    pub expected: Expected,
    /// Its distance from that forecast, where 1 is at the bound.
    pub score: f64,
    /// Whether it raises an alert.
    pub is_anomaly: bool,
}

/// Rows of one series that were judged.
#[derive(Clone, Debug)]
pub struct Judged {
    /// The series.
    pub key: Key,
    /// In order of time.
    pub rows: Vec<Judgement>,
}

/// What was made of each row.
#[derive(Clone, Debug)]
pub struct Anomalies {
    layout: Layout,
    model: &'static str,
    series: Vec<Judged>,
}

impl Anomalies {
    /// Rows that the model of this name has judged, as a [`Monitor`](crate::Monitor) gives them.
    pub fn new(layout: Layout, model: &'static str, series: Vec<Judged>) -> Self {
        Self { layout, model, series }
    }

    /// The calendar, and the names of the columns.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The series that had a row to judge.
    pub fn series(&self) -> &[Judged] {
        &self.series
    }

    fn rows(&self) -> impl Iterator<Item = &Judgement> {
        self.series.iter().flat_map(|series| &series.rows)
    }

    /// How many rows were judged and how many are anomalies, in one line.
    pub fn summary(&self) -> String {
        let anomalies = self.rows().filter(|row| row.is_anomaly).count();
        let noun = if anomalies == 1 { "anomaly" } else { "anomalies" };
        format!("found {anomalies} {noun} in {}", words::count(self.rows().count(), "judged row"))
    }

    /// The ids, the time, the value, the forecast with its bounds, `score` and `anomaly`.
    ///
    /// # Errors
    /// If it would be too large.
    pub fn table(&self) -> Result<Table> {
        let runs = self
            .series
            .iter()
            .flat_map(|Judged { key, rows }| rows.iter().map(move |row| Run { key, first: row.step, steps: 1 }));
        let mut table = self.layout.frame(&Vec::from_iter(runs), false)?;
        let column = |part: fn(&Judgement) -> f64| self.rows().map(part).collect();
        let model = self.model;
        table.push_numbers(self.layout.value_name(), column(|row| row.value));
        table.push_numbers(model, column(|row| row.expected.median));
        table.push_numbers(format!("{model}-lo-{LEVEL}"), column(|row| row.expected.low));
        table.push_numbers(format!("{model}-hi-{LEVEL}"), column(|row| row.expected.high));
        ["score", "anomaly"].into_iter().for_each(|name| table.make_room(name));
        table.push_numbers("score", column(|row| (row.score * 1e3).round() / 1e3));
        table.push_flags("anomaly", self.rows().map(|row| row.is_anomaly));
        Ok(table)
    }
}
