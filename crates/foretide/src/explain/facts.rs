//! What an explanation says. Values are in the series' own units, and lists over the horizon have one for each step.

use foretide_data::Series;
use serde::Serialize;

use crate::{Forecast, Snapshot};

/// What drives a model and its present forecast.
#[derive(Clone, Debug, Serialize)]
pub struct Explanation {
    /// The model's name.
    pub model: String,
    /// A few plain sentences about the model as a whole.
    pub summary: Vec<String>,
    /// The cycles that it found, shortest first.
    pub periods: Vec<Period>,
    /// How many series the model has.
    pub series_count: usize,
    /// Those that were explained.
    pub series: Vec<SeriesExplanation>,
    /// LAMEE's layers, or DeepTime's effective weights.
    pub maps: Vec<WeightMap>,
    /// The members' weights, and how learning has gone.
    pub learning: LearningRecord,
    /// The forecast of each of `series`, with its intervals.
    #[serde(skip)]
    pub forecast: Forecast,
    /// The rows that the model keeps of each of `series`.
    #[serde(skip)]
    pub rows: Vec<Series>,
}

/// The length of a cycle.
#[derive(Clone, Debug, Serialize)]
pub struct Period {
    /// In steps.
    pub steps: usize,
    /// In words, such as "24 h".
    pub label: String,
}

/// What drives the forecast of one series.
#[derive(Clone, Debug, Serialize)]
pub struct SeriesExplanation {
    /// The series' name.
    pub name: String,
    /// A few plain sentences about it.
    pub summary: Vec<String>,
    /// The time of each step.
    pub times: Vec<String>,
    /// The forecast.
    pub forecast: Vec<f64>,
    /// What the forecast would be if the past were flat at its recent mean, and every covariate at its usual value.
    pub baseline: Vec<f64>,
    /// What moves it from there, largest first. The baseline and their effects sum to the forecast.
    pub drivers: Vec<Driver>,
    /// For each past value, newest first: how far the forecast moves, in the mean over its steps, when it moves by 1.
    pub time_weights: Vec<f64>,
    /// The same, by the distance from the past value to the step that it moves. The first is for a distance of 1.
    pub lag_weights: Vec<f64>,
    /// Its `trend`, `seasons`, `events` and `covariates`, which sum to the forecast.
    pub components: Vec<Part>,
    /// The calendar events, shocks and shifts that were found in it.
    pub findings: Vec<crate::Finding>,
    /// For LAMEE: its `trend`, `frequency` and `temporal` parts, and any `corrections`. A network that reads covariates
    /// has `covariates` and `calendar and lags` after its own. They sum to the forecast.
    pub parts: Vec<Part>,
    /// For a mixture: each member's own forecast, and its weight for this series.
    pub members: Vec<Opinion>,
    /// For DeepTime: the curve that it fits to the lookback, unless covariates have left that flat.
    pub curve: Option<Curve>,
}

/// What kind of input a driver is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    /// A stretch of the series' own past.
    Past,
    /// The past of another series.
    Channel,
    /// A covariate: over the horizon if it is known, and otherwise in the past.
    Covariate,
}

/// One input's share of a forecast.
#[derive(Clone, Debug, Serialize)]
pub struct Driver {
    /// What kind of input it is.
    pub source: Source,
    /// A stretch of time, or the name of a series or of a column.
    pub name: String,
    /// The mean size of its effect.
    pub size: f64,
    /// What it adds at each step.
    pub effect: Vec<f64>,
}

/// One term of a sum.
#[derive(Clone, Debug, Serialize)]
pub struct Part {
    /// Its name.
    pub name: &'static str,
    /// What it adds at each step.
    pub values: Vec<f64>,
}

/// What one member of a mixture forecasts.
#[derive(Clone, Debug, Serialize)]
pub struct Opinion {
    /// The member's name.
    pub name: String,
    /// Its weight for this series, averaged over the horizon.
    pub weight: f32,
    /// Its forecast.
    pub forecast: Vec<f64>,
}

/// One function of time, fitted to the lookback and continued over the horizon.
#[derive(Clone, Debug, Serialize)]
pub struct Curve {
    /// Its values over the lookback, oldest first.
    pub fitted: Vec<f64>,
    /// Its values over the horizon.
    pub extrapolated: Vec<f64>,
}

/// What a matrix of weights connects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum MapKind {
    /// Times to times: |W₁| of one of LAMEE's temporal layers.
    Temporal,
    /// Periods to periods: |U₁| of one of its frequency layers.
    Frequency,
    /// Series to series: |W₂| or |U₂|.
    Channels,
    /// The lookback to the horizon, with signs: all that a trained DeepTime does.
    Effective,
}

/// A matrix of weights. Past 200 rows or columns, neighbours are averaged and take the name of the first.
#[derive(Clone, Debug, Serialize)]
pub struct WeightMap {
    /// What it connects.
    pub kind: MapKind,
    /// Which layer it is.
    pub title: String,
    /// The name of each row. Times are counted from the last one seen.
    pub outputs: Vec<String>,
    /// The name of each column.
    pub inputs: Vec<String>,
    /// Row after row.
    pub values: Vec<f32>,
}

/// How a model has fared since it was fitted.
#[derive(Clone, Debug, Serialize)]
pub struct LearningRecord {
    /// The members' names.
    pub members: Vec<String>,
    /// Their present weights over the whole panel.
    pub weights: Vec<f32>,
    /// The errors over all rows since the fit, once a forecast has been scored.
    pub total: Option<Snapshot>,
    /// The errors and weights over each stretch of those rows.
    pub stretches: Vec<Stretch>,
    /// The calendar of the stretches.
    #[serde(skip)]
    pub calendar: foretide_data::Calendar,
}

/// A snapshot with its time.
#[derive(Clone, Debug, Serialize)]
pub struct Stretch {
    /// When it ends.
    pub time: String,
    /// Where that lies on an axis.
    #[serde(skip)]
    pub position: f64,
    /// Its errors and weights.
    #[serde(flatten)]
    pub snapshot: Snapshot,
}
