//! A stream on the dashboard, for someone who has read nothing.

use foretide::{Judgement, Snapshot};
use foretide_data::Series;
use foretide_data::words::{count, decimal};
use foretide_report::charts::{Block, Chart, Column};
use foretide_report::{ForecastPlot, LEVELS, history_chart, learning_blocks};
use serde::Serialize;

use super::history::{History, name};
use super::{ForecastQuery, RowsQuery, SeriesQuery, Stream};
use crate::problem::Result;

const CHARTS_PER_PAGE: usize = 6;
const LISTED_ANOMALIES: usize = 120;
/// Errors that differ by a smaller share than this are as good as equal.
const NOTICEABLE: f64 = 0.01;

#[derive(Default, Serialize)]
pub(crate) struct Pictures {
    /// What is forecast.
    pub summary: Vec<Block>,
    /// The page that is shown, from 0, and how many the series that match fill.
    page: usize,
    pages: usize,
    /// Which of those series are shown, in words.
    place: String,
    /// Whether there are enough series to search.
    is_wide: bool,
    forecasts: Vec<Block>,
    details: Vec<Block>,
}

/// Whether learning helps, in a sentence.
fn verdict(total: &Snapshot) -> String {
    let gain = 1.0 - total.learning / total.frozen;
    let percent = decimal(100.0 * gain.abs(), 0);
    let frozen = "those of a copy that stopped learning when it was fitted";
    match gain {
        NOTICEABLE.. => format!("Yes. The model's errors are {percent}% smaller than {frozen}."),
        _ if gain <= -NOTICEABLE => format!("Not so far. The model's errors are {percent}% larger than {frozen}."),
        _ => format!("It makes no difference so far. The model's errors are the same as {frozen}."),
    }
}

impl Stream {
    /// One page of the series that match `search`, and all that is shown of the stream as a whole.
    pub(crate) fn pictures(&self, search: Option<String>, page: usize) -> Result<Pictures> {
        let history = self.history()?;
        let names = self.series_names(&SeriesQuery { search, limit: None });
        let pages = names.len().div_ceil(CHARTS_PER_PAGE);
        let page = page.min(pages.saturating_sub(1));
        let first = page * CHARTS_PER_PAGE;
        let shown = &names[first..names.len().min(first + CHARTS_PER_PAGE)];
        let (mut charts, mut faults) = (Vec::new(), Vec::new());
        // Each is forecast by itself, so that one that fails leaves the others.
        for series in shown.iter().flat_map(|name| history.named(name)) {
            charts.push(Block::Chart(self.forecast_chart(series).unwrap_or_else(|problem| {
                faults.push(Block::Note(format!("No forecast: {problem}.")));
                history_chart(history.layout(), series).noted("no forecast")
            })));
        }
        faults.dedup_by(|a, b| matches!((a, b), (Block::Note(a), Block::Note(b)) if a == b));
        let place = match shown.len() {
            0 => "No series matches".into(),
            1 => format!("{} of {}", first + 1, decimal(names.len() as f64, 0)),
            shown => format!("{}–{} of {}", first + 1, first + shown, decimal(names.len() as f64, 0)),
        };
        Ok(Pictures {
            summary: self.summary_blocks(history),
            page,
            pages,
            place,
            is_wide: history.series().len() > CHARTS_PER_PAGE,
            forecasts: [vec![Block::Row(charts)], faults].concat(),
            details: [self.anomaly_blocks(history)?, self.learning_blocks()].concat(),
        })
    }

    fn summary_blocks(&self, history: &History) -> Vec<Block> {
        let layout = history.layout();
        let calendar = &layout.calendar;
        let ahead = calendar.duration(self.plan.model.horizon_on(calendar) as f64);
        let series = count(history.series().len(), "series");
        let subject = match layout.value_name() {
            "y" => series,
            target => format!("“{target}” for {series}"),
        };
        let newest = history.series().iter().max_by_key(|series| series.end());
        let newest = newest.map_or(String::new(), |series| layout.label(&series.key, series.end() - 1));
        let text = format!(
            "This stream forecasts {subject}, {ahead} ahead, and learns from each new row. The newest is from {newest}."
        );
        let fault = self.fault.iter().map(|fault| Block::Note(format!("The latest fit failed: {fault}.")));
        [Block::Text(text)].into_iter().chain(fault).collect()
    }

    fn forecast_chart(&self, series: &Series) -> Result<Chart> {
        let id = vec![name(&series.key, self.history()?.layout())];
        let anomalies = self.recent_anomalies(&RowsQuery { id: id.clone(), last: None })?;
        let steps = Vec::from_iter(anomalies.iter().map(|(_, row)| row.step));
        let forecast = self.forecast(&ForecastQuery { id, level: LEVELS.to_vec(), ..ForecastQuery::default() })?;
        Ok(match forecast.origins().iter().position(|(key, _)| *key == series.key) {
            Some(index) => ForecastPlot::new(&forecast, [series]).chart_with_anomalies(index, &steps),
            None => history_chart(forecast.layout(), series).noted("too few recent values to forecast"),
        })
    }

    fn anomaly_blocks(&self, history: &History) -> Result<Vec<Block>> {
        let layout = history.layout();
        let heading = Block::Heading("Anomalies".into());
        let meaning = "An anomaly is a row that lies far outside what was forecast just before it came.";
        let mut rows = self.recent_anomalies(&RowsQuery { id: Vec::new(), last: Some(LISTED_ANOMALIES) })?;
        if rows.is_empty() {
            return Ok(vec![heading, Block::Text(format!("{meaning} There has been none."))]);
        }
        rows.reverse();
        let numbers = |name: &str, places, part: fn(&Judgement) -> f64| {
            Column::numbers(name, places, rows.iter().map(|(_, row)| part(row)))
        };
        let table = Block::Table(vec![
            Column::text("Series", rows.iter().map(|(key, _)| name(key, layout))),
            Column::text("Time", rows.iter().map(|(key, row)| layout.label(key, row.step))),
            numbers("Value", None, |row| row.value),
            numbers("Forecast", None, |row| row.expected.median),
            numbers("Score", Some(1), |row| row.score),
        ]);
        let found = match self.alerts.total {
            1 => "There has been one".into(),
            total => format!("There have been {}", decimal(total as f64, 0)),
        };
        let scale =
            format!("A score of 1 is at the edge of the 99% interval. Past {}, it counts.", self.plan.threshold);
        Ok(vec![heading, Block::Text(format!("{meaning} {found}.")), table, Block::Note(scale)])
    }

    fn learning_blocks(&self) -> Vec<Block> {
        let Some(model) = &self.model else { return Vec::new() };
        let record = model.learning();
        let (charts, others) = learning_blocks(&record).into_iter().partition(|block| matches!(block, Block::Chart(_)));
        let opening = [Block::Heading("Does learning help?".into())];
        let opening = opening.into_iter().chain(record.total.iter().map(verdict).map(Block::Text)).collect();
        [opening, others, vec![Block::Row(charts), Block::Note(format!("The model: {}.", model.summary()))]].concat()
    }
}
