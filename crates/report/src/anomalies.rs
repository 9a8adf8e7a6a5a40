//! Each series beside what was expected of it, with its anomalies marked.

use foretide::{Anomalies, Judged, Judgement, Result};
use foretide_charts::{Chart, Colour, Figure, Mark, Page};
use foretide_data::Key;

use crate::forecast::over;
use crate::plot::{PAGE_VALUES, Plot, gallery, some_series};

/// The most rows in one chart.
const MOST_ROWS: usize = 20_000;

/// A chart for each series that was judged, those with the most anomalies first.
#[derive(Clone, Debug)]
pub struct AnomalyPlot<'a> {
    anomalies: &'a Anomalies,
    chosen: Vec<&'a Judged>,
}

fn alerts(series: &Judged) -> usize {
    series.rows.iter().filter(|row| row.is_anomaly).count()
}

impl<'a> AnomalyPlot<'a> {
    /// Of all its series.
    pub fn new(anomalies: &'a Anomalies) -> Self {
        let mut chosen = Vec::from_iter(anomalies.series());
        chosen.sort_by_cached_key(|series| std::cmp::Reverse(alerts(series)));
        Self { anomalies, chosen }
    }

    /// Keeps the series with these names, in this order. With no names, it keeps all.
    ///
    /// # Errors
    /// If a name is unknown.
    pub fn only(mut self, names: &[String]) -> Result<Self> {
        if !names.is_empty() {
            let places = Key::find_all(self.chosen.iter().map(|series| &series.key), names)?;
            self.chosen = places.into_iter().map(|place| self.chosen[place]).collect();
        }
        Ok(self)
    }

    /// A chart that is one of so many.
    fn chart(&self, index: usize, charts: usize) -> Chart {
        let Judged { key, rows } = self.chosen[index];
        let layout = self.anomalies.layout();
        let end = rows.last().map_or(0, |row| row.step + 1);
        let room = (PAGE_VALUES / charts).clamp(1, MOST_ROWS) as i64;
        let shown = &rows[rows.partition_point(|row| row.step < end - room)..];
        let start = shown.first().map_or(end, |row| row.step);
        let column = |part: fn(&Judgement) -> f64| {
            let mut column = vec![f64::NAN; (end - start) as usize];
            shown.iter().for_each(|row| column[(row.step - start) as usize] = part(row));
            column
        };
        let cut = if shown.len() < rows.len() {
            format!(", of which the last {} are shown", shown.len())
        } else {
            String::new()
        };
        over(key.to_string(), layout, key, start..end)
            .with(Mark::band(
                "99% interval",
                Colour::Blue,
                column(|row| row.expected.low),
                column(|row| row.expected.high),
            ))
            .with(Mark::line("Observed", Colour::Ink, column(|row| row.value)))
            .with(Mark::dots("Anomaly", Colour::Red, column(|row| if row.is_anomaly { row.value } else { f64::NAN })))
            .noted(format!("{} anomalous in {} rows{cut}", alerts(self.chosen[index]), rows.len()))
    }

    fn subtitle(&self, shown: usize) -> String {
        format!("{} · {}", self.anomalies.summary(), some_series("most anomalous", shown, self.chosen.len()))
    }
}

impl Plot for AnomalyPlot<'_> {
    fn figure(&self) -> Figure {
        let shown = self.chosen.len().min(Figure::MOST_CHARTS);
        Figure::new("Anomalies", self.subtitle(shown), (0..shown).map(|index| self.chart(index, shown)).collect())
    }

    fn page(&self) -> Page {
        let count = self.chosen.len();
        let charts = gallery(self.chosen.iter().map(|series| series.key.to_string()).collect(), |index| {
            self.chart(index, count)
        });
        Page::new("Anomalies", self.subtitle(count) + " · drag across a chart to zoom", vec![charts])
    }
}
