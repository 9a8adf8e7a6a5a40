//! The questions that a stream answers.

use foretide::{Finding, Forecast, Forecaster, Join, Origin, Point, Request, Snapshot, Table};
use foretide_data::words::{count, quote};
use foretide_data::{Run, Series};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::Stream;
use super::history::name;
use crate::batch::Joined;
use crate::limits;
use crate::problem::{Problem, Result};

/// Which forecasts are wanted.
#[derive(Default, Deserialize, IntoParams, ToSchema)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(crate) struct ForecastQuery {
    /// The series, in the order wanted; by default, all but the retired. Several id columns are joined by `/`.
    #[serde(default)]
    pub id: Vec<String>,
    /// Prediction intervals, in percent.
    #[serde(default)]
    pub level: Vec<f64>,
    /// Quantiles, each between 0 and 1.
    #[serde(default)]
    pub quantiles: Vec<f64>,
    /// `median`, `mean`, or `auto` (the default): the mean for intermittent demand, and otherwise the median.
    #[param(value_type = Option<String>)]
    #[schema(value_type = Option<String>)]
    pub point: Option<Point>,
    /// Whether to give the totals from the first step through each.
    pub cumulative: Option<bool>,
    /// How many sample paths to give of each series, in place of intervals and quantiles.
    pub paths: Option<usize>,
    /// `own` (the default) to forecast after each series' last row, `latest` after the newest of all, or a later time.
    #[param(value_type = Option<String>)]
    #[schema(value_type = Option<String>)]
    pub origin: Option<Origin>,
    /// Fewer steps than the stream's horizon.
    #[param(minimum = 1)]
    #[schema(minimum = 1)]
    pub horizon: Option<usize>,
}

/// Which rows are wanted.
#[derive(IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct RowsQuery {
    /// The series; by default, all.
    #[param(required = false)]
    pub id: Vec<String>,
    /// Only the newest so many: steps or forecasts of each series, or anomalies of all.
    pub last: Option<usize>,
}

/// Which series' names are wanted.
#[derive(IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct SeriesQuery {
    /// Only those that contain this text, whatever its letter case and accents. The nearest matches come first.
    pub search: Option<String>,
    /// At most this many.
    pub limit: Option<usize>,
}

/// Mean absolute errors of forecasts that were fixed before their rows arrived, in units of each series' usual change
/// over one season.
#[derive(Clone, Serialize, ToSchema)]
pub(crate) struct Scores {
    /// The time of the last row scored.
    pub time: String,
    /// How many forecast values were scored.
    pub scored: u64,
    /// The error of the forecasts as issued.
    pub learning: f64,
    /// The error had the model learned nothing since its fit.
    pub frozen: f64,
    /// The error of repeating the last season.
    pub seasonal_naive: f64,
}

impl Scores {
    pub(super) fn new(stretch: &Snapshot, model: &Forecaster) -> Self {
        let &Snapshot { step, scored, learning, frozen, seasonal_naive, .. } = stretch;
        Self { time: model.layout().calendar.label(step), scored, learning, frozen, seasonal_naive }
    }
}

/// Text as a search compares it.
fn folded(text: &str) -> String {
    deunicode::deunicode(text).to_lowercase()
}

impl Stream {
    /// The series that `ids` name, or all.
    pub(super) fn select(&self, ids: &[String]) -> Result<Vec<&Series>> {
        let history = self.history()?;
        let mut series = Vec::from_iter(history.series().iter().take_while(|_| ids.is_empty()));
        for id in ids {
            let before = series.len();
            series.extend(history.named(id));
            if series.len() == before {
                let message = format!("there is no series {}; the stream's /series lists them", quote(id));
                return Err(Problem::not_found(message).in_field("id"));
            }
            limits::check("series", series.len(), limits::SERIES, "ask for fewer at a time")?;
        }
        Ok(series)
    }

    pub(crate) fn forecast(&self, query: &ForecastQuery) -> Result<Forecast> {
        let levels = foretide::check_levels(&query.level).map_err(|error| Problem::from(error).in_field("level"))?;
        let request = Request {
            levels,
            quantiles: query.quantiles.clone(),
            point: query.point.unwrap_or_default(),
            cumulative: query.cumulative.unwrap_or_default(),
            paths: query.paths.unwrap_or_default(),
            origin: query.origin.clone().unwrap_or_default(),
        };
        let field = if request.paths > 0 { "paths" } else { "quantiles" };
        let request = request.checked().map_err(|error| Problem::from(error).in_field(field))?;
        let model = self.model()?;
        let history = self.history()?;
        let series = match query.id.is_empty() {
            true => Vec::from_iter(
                history.store.active(model.horizon()).into_iter().map(|number| &history.series()[number]),
            ),
            false => self.select(&query.id)?,
        };
        // A series whose every value has expired was left out of the fit.
        let numbers = Vec::from_iter(series.iter().filter_map(|series| model.find(&series.key)));
        let size = numbers.len() * model.horizon() * request.numbers_per_step();
        limits::check("values in one answer", size, limits::ANSWER_VALUES, "ask for some series by id")?;
        let forecast = model.forecast_series_with(&numbers, &request);
        let forecast = forecast.map_err(|error| Problem::conflict(Problem::from(error).error))?;
        forecast.notes().iter().for_each(|note| tracing::info!(note = crate::notes::worded(note)));
        let forecast = forecast.shortened(query.horizon.unwrap_or(model.horizon()));
        let forecast = forecast.map_err(|error| Problem::from(error).in_field("horizon"))?;
        // The columns keep their names when the proper model takes over from the one that stood in.
        Ok(forecast.named(self.plan.model.model.name()))
    }

    /// The forecasts that `join` gives each event, in the columns that the events do not bring themselves.
    pub(crate) fn features(&self, events: &Table, join: &Join, notes: &mut Vec<String>) -> Result<Joined> {
        let features = self.model()?.features_recalling(events, join, &|wanted| self.archive.recall(wanted), &())?;
        let wanted = Vec::from_iter(features.names().iter().zip(0..).filter(|(name, _)| events.column(name).is_none()));
        limits::check("joined values", wanted.len() * events.rows(), limits::ANSWER_VALUES, "send fewer at a time")?;
        let lacks = |event: &usize| features.of(*event).iter().all(|value| value.is_nan());
        if let lacking @ 1.. = (0..events.rows()).filter(lacks).count()
            && !wanted.is_empty()
        {
            let cause = "an unknown id, or a time beyond the horizon or before the forecasts that were kept";
            notes.push(format!("{} got no forecast, for {cause}", count(lacking, "event")));
        }
        let values = |column: usize| (0..events.rows()).map(|event| features.of(event)[column]).collect();
        Ok(wanted.into_iter().map(|(name, column)| (name.clone(), values(column))).collect())
    }

    pub(crate) fn rows(&self, query: &RowsQuery) -> Result<Table> {
        let layout = self.history()?.layout();
        let series = self.select(&query.id)?;
        let runs = Vec::from_iter(series.iter().map(|series| {
            let steps = series.values.len().min(query.last.unwrap_or(usize::MAX));
            Run { key: &series.key, first: series.end() - steps as i64, steps }
        }));
        let size = runs.iter().map(|run| run.steps).sum();
        limits::check("values in one answer", size, limits::ANSWER_VALUES, "narrow it with id or last")?;
        let values = series.iter().zip(&runs).flat_map(|(one, run)| &one.values[one.values.len() - run.steps..]);
        let mut table = layout.frame(&runs, false)?;
        table.push_numbers(layout.value_name(), values.copied().collect());
        Ok(table)
    }

    pub(crate) fn findings(&self) -> Result<Table> {
        Ok(Finding::table(&Vec::from_iter(self.model()?.findings().take(limits::ANSWER_VALUES))))
    }

    pub(crate) fn fitted(&self) -> Result<Table> {
        let model = self.model()?;
        // Each row takes a whole forecast to work out.
        let size = model.series().map(|series| series.values.len() * model.horizon()).sum();
        limits::check("values forecast for one answer", size, limits::ANSWER_VALUES, "export the model, and ask that")?;
        Ok(model.fitted()?)
    }

    pub(crate) fn series_names(&self, query: &SeriesQuery) -> Vec<String> {
        let Some(history) = &self.history else { return Vec::new() };
        let names = history.series().iter().map(|series| name(&series.key, history.layout()));
        let limit = query.limit.unwrap_or(usize::MAX);
        let Some(wanted) = query.search.as_deref().map(folded).filter(|wanted| !wanted.is_empty()) else {
            return names.take(limit).collect();
        };
        let mut matches = Vec::from_iter(names.filter(|name| folded(name).contains(&wanted)));
        matches.sort_by_key(String::len);
        matches.truncate(limit);
        matches
    }

    pub(crate) fn scoreboard(&self) -> Vec<Scores> {
        let Some(model) = &self.model else { return Vec::new() };
        model.scoreboard().snapshots().iter().map(|stretch| Scores::new(stretch, model)).collect()
    }
}
