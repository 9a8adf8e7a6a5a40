//! A learner's settings, as clients write them.

use std::collections::BTreeMap;

use foretide::Join;
use foretide_data::{DateOrder, Decimal, Reading, Span};
use foretide_events::{Method, Settings, Task};
use serde::Deserialize;
use serde_json::Value;
use utoipa::ToSchema;

use crate::names::{Names, names};
use crate::problem::{Problem, Result};

/// What a learner predicts, and from what. They mean what the options of `foretide learn` do.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"label": "clicked"})))]
pub(crate) struct LearnerSettings {
    /// The column to predict.
    label: String,
    /// `binary`, `classes` or `real`. By default the first batch shows it, so give it if that is short.
    #[schema(value_type = Option<String>)]
    task: Option<Task>,
    /// `auto` (the default), `fourier`, `plain`, `time-feature` or `pluralistic`.
    #[schema(value_type = Option<String>)]
    method: Option<Method>,
    /// The cycles to follow, such as `["1d", "1w"]`.
    #[schema(value_type = Option<Vec<String>>)]
    periods: Option<Vec<Span>>,
    /// The length of a block that is scored before any of it is learned, such as `1h`.
    #[schema(value_type = Option<String>)]
    update_every: Option<Span>,
    /// How far out of order an event may be. The default is `1d`.
    #[schema(value_type = Option<String>)]
    lateness: Option<Span>,
    /// The columns to learn from. By default, all in the first batch but the time and the label.
    features: Option<Names>,
    /// Columns not to learn from.
    ignore: Option<Names>,
    /// Columns whose numbers are names, besides those that end in "id".
    categorical: Option<Names>,
    /// The method's own settings, such as `{"bits": 18}`.
    set: Option<BTreeMap<String, Value>>,
    /// The seed of a network's first weights.
    seed: Option<u64>,
    /// The time column, or its parts.
    time: Option<Names>,
    /// The zone whose clock the cycles follow.
    tz: Option<String>,
    /// Further spellings of a missing value.
    missing: Option<Names>,
    /// `dmy`, `mdy` or `ymd`.
    #[schema(value_type = Option<String>)]
    date_order: Option<DateOrder>,
    /// `point` or `comma`.
    #[schema(value_type = Option<String>)]
    decimal: Option<Decimal>,
    /// A stream whose current forecasts become features of every event and candidate.
    forecasts: Option<ForecastSource>,
}

/// Which forecasts to join to events, as `foretide features` does.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ForecastSource {
    /// The stream's name.
    stream: String,
    /// The steps to join, where 1 is the one in which the event falls. The default is `[1]`.
    steps: Option<Vec<usize>>,
    /// Quantiles to join beside each forecast, such as 0.9.
    quantiles: Option<Vec<f64>>,
    /// Intervals whose bounds to join, in percent.
    levels: Option<Vec<f64>>,
    /// The events' columns that name a series, where they are not called as the stream's: `COLUMN` or `COLUMN=ID`.
    on: Option<Names>,
    /// Whether the stream's rows are readings, known as soon as their time has passed, and not totals of a period.
    instants: Option<bool>,
}

/// The stream whose forecasts a learner reads, and how.
#[derive(Clone)]
pub(crate) struct Feed {
    pub stream: String,
    pub join: Join,
}

impl LearnerSettings {
    pub(super) fn split(self) -> Result<(Settings, Option<Feed>)> {
        let Self { tz, date_order, decimal, .. } = self;
        let time = names(self.time);
        let missing = names(self.missing);
        let usual = Settings::new(self.label);
        let reading = Reading { time, tz, missing, date_order, decimal, ..Reading::default() };
        let feed = self.forecasts.map(|source| Feed {
            stream: source.stream,
            join: Join {
                steps: source.steps.unwrap_or(vec![1]),
                quantiles: source.quantiles.unwrap_or_default(),
                levels: source.levels.unwrap_or_default(),
                instants: source.instants.unwrap_or_default(),
                reading: Reading { id: names(source.on), ..reading.clone() },
                ..Join::default()
            },
        });
        let mut settings = Settings {
            task: self.task,
            method: self.method.unwrap_or(usual.method),
            periods: self.periods.unwrap_or_default(),
            update_every: self.update_every,
            lateness: self.lateness.unwrap_or(usual.lateness),
            features: names(self.features),
            ignore: names(self.ignore),
            categorical: names(self.categorical),
            seed: self.seed.unwrap_or(usual.seed),
            reading,
            ..usual
        };
        for (key, value) in self.set.unwrap_or_default() {
            settings.set(&key, &value.to_string()).map_err(|error| Problem::from(error).in_field("set"))?;
        }
        Ok((settings, feed))
    }
}
