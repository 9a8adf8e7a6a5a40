//! Recent history, and the forecast with its bands.

use std::collections::HashMap;
use std::ops::Range;

use foretide::{Band, Forecast};
use foretide_charts::{Chart, Colour, Figure, Mark, Page};
use foretide_data::{Key, Layout, Result, Series};

use crate::Plot;
use crate::plot::{PAGE_VALUES, gallery, some_series};

/// Charts in a terminal, where they must leave room for the table.
const TERMINAL_CHARTS: usize = 3;
/// The past steps that a chart shows, unless the horizon is long or room is short.
const FEWEST_PAST: usize = 72;

/// A chart for each series of a forecast.
#[derive(Clone, Debug)]
pub struct ForecastPlot<'a> {
    forecast: &'a Forecast,
    rows: HashMap<&'a Key, Vec<&'a Series>>,
    /// The origins to draw.
    chosen: Vec<usize>,
}

/// A chart over some steps of one series.
pub(crate) fn over(title: impl Into<String>, layout: &Layout, key: &Key, steps: Range<i64>) -> Chart {
    Chart::over_steps(title, &layout.calendar, steps.map(|step| layout.position(key, step)).collect())
}

/// The values at `steps` in the last of `sources` that has each.
pub(crate) fn observed(sources: &[&Series], steps: Range<i64>) -> Vec<f64> {
    let value = |step: i64| {
        let mut values =
            sources.iter().filter_map(|series| series.values.get(usize::try_from(step - series.start).ok()?));
        values.rfind(|value| !value.is_nan()).copied().unwrap_or(f64::NAN)
    };
    steps.map(value).collect()
}

/// The newest rows of a series that has no forecast.
pub fn history_chart(layout: &Layout, series: &Series) -> Chart {
    let steps = series.start.max(series.end() - FEWEST_PAST as i64)..series.end();
    let observed = Mark::line("Observed", Colour::Ink, observed(&[series], steps.clone()));
    over(series.key.to_string(), layout, &series.key, steps).with(observed)
}

/// The bands to draw, widest first. More than three would hide one another, and a crowded page has room for one.
pub(crate) fn drawn_bands(forecast: &Forecast, series: usize) -> Vec<&Band> {
    match forecast.bands() {
        bands if series > 1000 => Vec::from_iter(bands.first()),
        bands @ [narrowest, _, _, .., widest] => vec![widest, &bands[bands.len() / 2], narrowest],
        bands => bands.iter().rev().collect(),
    }
}

pub(crate) fn band_mark(band: &Band, pick: impl Fn(&[f64]) -> Vec<f64>) -> Mark {
    Mark::band(format!("{}% interval", band.level), Colour::Blue, pick(&band.low), pick(&band.high))
}

/// "Forecast of temperature", unless the series have different targets.
pub(crate) fn title(noun: &str, forecast: &Forecast) -> String {
    match forecast.layout().value_name() {
        "y" => noun.into(),
        target => format!("{noun} of {target}"),
    }
}

impl<'a> ForecastPlot<'a> {
    /// `rows` are what came before the forecast, such as [`Forecaster::series`](foretide::Forecaster::series). Where a
    /// series comes twice, its later values count.
    pub fn new(forecast: &'a Forecast, rows: impl IntoIterator<Item = &'a Series>) -> Self {
        let mut plot = Self { forecast, rows: HashMap::new(), chosen: (0..forecast.origins().len()).collect() };
        rows.into_iter().for_each(|series| plot.rows.entry(&series.key).or_default().push(series));
        plot
    }

    /// Keeps the series with these names, in this order. With no names, it keeps all.
    ///
    /// # Errors
    /// If a name is unknown.
    pub fn only(mut self, names: &[String]) -> Result<Self> {
        if !names.is_empty() {
            self.chosen = Key::find_all(self.forecast.origins().iter().map(|(key, _)| key), names)?;
        }
        Ok(self)
    }

    /// The chart of the series with this index among those kept.
    ///
    /// # Panics
    /// If there is none.
    pub fn chart(&self, index: usize) -> Chart {
        self.draw(index, 1, None, &[])
    }

    /// [`Self::chart`] with a dot on each of some steps of its past.
    pub fn chart_with_anomalies(&self, index: usize, steps: &[i64]) -> Chart {
        self.draw(index, 1, None, steps)
    }

    /// The first few charts for a terminal so many columns wide.
    pub fn text(&self, columns: usize) -> String {
        // Each character is two dots wide, and a dot for each step is all that can be told apart.
        let charts = (0..self.chosen.len().min(TERMINAL_CHARTS))
            .map(|index| self.draw(index, usize::MAX, Some(2 * columns), &[]));
        let text = Figure::new("", "", charts.collect()).text(columns);
        match self.chosen.len() {
            ..=TERMINAL_CHARTS => text,
            all => format!("{text}These are {}.\n\n", some_series("first", TERMINAL_CHARTS, all)),
        }
    }

    /// A chart that is one of so many `series`, or that has room for so many steps.
    fn draw(&self, index: usize, series: usize, room: Option<usize>, anomalies: &[i64]) -> Chart {
        let forecast = self.forecast;
        let horizon = self.forecast.horizon();
        let at = self.chosen[index];
        let (key, origin) = &forecast.origins()[at];
        let layout = forecast.layout();
        let rows = self.rows.get(key).map_or(&[][..], Vec::as_slice);
        let most = room.map_or(PAGE_VALUES / series, |room| room.saturating_sub(horizon)).max(horizon).max(24);
        let stored = rows.iter().map(|series| origin - series.start).max().unwrap_or(0).max(0);
        let past = (4 * horizon).max(FEWEST_PAST).min(most).min(stored as usize);
        let history = observed(rows, origin - past as i64..*origin);
        let pick = |values: &[f64]| values[at * horizon..][..horizon].to_vec();
        let values = pick(forecast.values());
        let bridge = history.last().filter(|last| !last.is_nan()).map(|&last| vec![last, values[0]]);
        let flagged = (origin - past as i64..).zip(&history);
        let flagged = flagged.map(|(step, &value)| if anomalies.contains(&step) { value } else { f64::NAN }).collect();
        over(key.to_string(), layout, key, origin - past as i64..origin + horizon as i64)
            .with(Mark::line("Observed", Colour::Ink, history))
            .with_all(bridge.map(|bridge| Mark::line("", Colour::Blue, bridge).starting_at(past - 1)))
            .with(Mark::line("Forecast", Colour::Blue, values).starting_at(past))
            .with_all(drawn_bands(forecast, series).into_iter().map(|band| band_mark(band, pick).starting_at(past)))
            .with_all((!anomalies.is_empty()).then(|| Mark::dots("Anomaly", Colour::Red, flagged)))
            .ruled([layout.position(key, origin - 1)])
    }

    fn subtitle(&self, shown: usize) -> String {
        let forecast = self.forecast;
        let calendar = &self.forecast.layout().calendar;
        let zone = calendar.zone().map_or(String::new(), |zone| format!(" · times in {}", zone.name()));
        let ahead = calendar.duration(forecast.horizon() as f64);
        let series = some_series("first", shown, self.chosen.len());
        format!("{ahead} ahead · model {} · {series}{zone}", forecast.model())
    }
}

impl Plot for ForecastPlot<'_> {
    fn figure(&self) -> Figure {
        let shown = self.chosen.len().min(Figure::MOST_CHARTS);
        let charts = (0..shown).map(|index| self.chart(index)).collect();
        Figure::new(title("Forecast", self.forecast), self.subtitle(shown), charts)
    }

    fn page(&self) -> Page {
        let names = self.chosen.iter().map(|&at| self.forecast.origins()[at].0.to_string());
        let count = self.chosen.len();
        let charts = gallery(names.collect(), |index| self.draw(index, count, None, &[]));
        Page::new(
            title("Forecast", self.forecast),
            self.subtitle(count) + " · drag across a chart to zoom",
            vec![charts],
        )
    }
}
