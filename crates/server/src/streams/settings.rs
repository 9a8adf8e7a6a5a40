//! A stream's settings, as clients write them and as it keeps them.

use std::collections::BTreeMap;

use foretide::{Learner, Model, Monitor, Settings, USUAL_THRESHOLD};
use foretide_data::{Absent, DateOrder, Decimal, Duplicates, Reading};
use serde::Deserialize;
use serde_json::Value;
use utoipa::ToSchema;

use crate::limits;
use crate::names::{Names, names};
use crate::problem::{Problem, Result};

const RETAIN: usize = 100_000;
const FEWEST_RETAINED: usize = 64;
pub(super) const TRACKED: usize = 1000;

/// What a stream forecasts, and how its rows are read. All are optional, and mean what the command's options do.
#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"horizon": 24})))]
pub(crate) struct StreamSettings {
    /// Steps to forecast. By default it follows the calendar.
    #[schema(minimum = 1, maximum = 10_000)]
    horizon: Option<usize>,
    /// The model, such as `auto` (the default), `lamee` or `ridge`.
    #[schema(value_type = Option<String>)]
    model: Option<Model>,
    /// A pretrained member for `auto`. The one choice is `chronos-2`, which the server downloads if it must.
    pretrained: Option<String>,
    /// How it learns from new rows, such as `auto` (the default), `frozen` or `dsof`.
    #[schema(value_type = Option<String>)]
    learner: Option<Learner>,
    /// Past steps that the model reads.
    lookback: Option<usize>,
    /// Scales the work of fitting, from 0.01 to 100.
    effort: Option<f32>,
    /// The seed of all random choices.
    seed: Option<u64>,
    /// Whether to mask values far outside a series' range until they prove real. The default is true.
    mask: Option<bool>,
    /// The seasons, in steps. By default they follow the calendar and the data.
    season: Option<Seasons>,
    /// The regions whose public holidays may matter, such as `["US", "DE-BY"]`.
    holidays: Option<Names>,
    /// Sums to forecast too, so that all add up, such as `["all", "State", "State/Region"]`.
    totals: Option<Names>,
    /// The model's own settings, such as `{"layers": 3}`.
    set: Option<BTreeMap<String, Value>>,
    /// The newest steps of each series that are stored, and that refits learn from. The default is 100,000.
    #[schema(minimum = 64)]
    retain: Option<usize>,
    /// Whether to fit anew each time that half as many values have come as the last fit had. The default is true.
    refit: Option<bool>,
    /// The score past which a row is an anomaly. The default is 2.
    #[schema(minimum = 0.1, maximum = 1000)]
    threshold: Option<f64>,
    /// How many series have metrics of their own and their past forecasts kept: the first to come. The default is 1,000.
    #[schema(maximum = 10_000)]
    tracked: Option<usize>,
    /// The time column, or its parts.
    time: Option<Names>,
    /// The columns that tell series apart.
    id: Option<Names>,
    /// The columns to forecast.
    target: Option<Names>,
    /// Covariates whose future is known.
    known: Option<Names>,
    /// Covariates known only up to the present.
    past: Option<Names>,
    /// The step, such as `15min`, `1d` or `1mo`.
    freq: Option<String>,
    /// The zone whose clock the data follows, such as `Europe/Berlin`.
    tz: Option<String>,
    /// Further spellings of a missing value, such as `-999`.
    missing: Option<Names>,
    /// How to combine rows that share a step: `sum`, `mean` or `last`.
    #[schema(value_type = Option<String>)]
    duplicates: Option<Duplicates>,
    /// What a step without a row stands for: `zero` or `missing`.
    #[schema(value_type = Option<String>)]
    absent: Option<Absent>,
    /// The order in dates such as 01/02/2024: `dmy`, `mdy` or `ymd`.
    #[schema(value_type = Option<String>)]
    date_order: Option<DateOrder>,
    /// The decimal mark: `point` or `comma`.
    #[schema(value_type = Option<String>)]
    decimal: Option<Decimal>,
}

/// One season, or a list of them.
#[derive(Deserialize, ToSchema)]
#[serde(untagged, expecting = "expected a number of steps or a list of them")]
pub(crate) enum Seasons {
    One(usize),
    Many(Vec<usize>),
}

/// The settings, checked.
pub(crate) struct CheckedSettings {
    pub model: Settings,
    pub reading: Reading,
    pub retain: usize,
    pub refits: bool,
    pub threshold: f64,
    pub tracked: usize,
}

impl CheckedSettings {
    pub(crate) fn keeps_last(&self) -> bool {
        self.reading.duplicates == Some(Duplicates::Last)
    }
}

impl StreamSettings {
    pub(crate) fn checked(self) -> Result<CheckedSettings> {
        let usual = Settings::default();
        let model = Settings {
            horizon: self.horizon,
            model: self.model.unwrap_or(usual.model),
            learner: self.learner.unwrap_or(usual.learner),
            lookback: self.lookback,
            effort: self.effort.unwrap_or(usual.effort),
            seed: self.seed.unwrap_or(usual.seed),
            mask: self.mask.unwrap_or(usual.mask),
            season: match self.season {
                Some(Seasons::One(steps)) => vec![steps],
                Some(Seasons::Many(all)) => all,
                None => Vec::new(),
            },
            holidays: names(self.holidays),
            totals: names(self.totals),
            pretrained: self.pretrained,
            set: self.set.unwrap_or_default(),
        };
        let reading = Reading {
            time: names(self.time),
            id: names(self.id),
            totals: model.totals.clone(),
            target: names(self.target),
            known: names(self.known),
            past: names(self.past),
            freq: self.freq,
            tz: self.tz,
            missing: names(self.missing),
            duplicates: self.duplicates,
            date_order: self.date_order,
            decimal: self.decimal,
            absent: self.absent,
            encoding: None,
        };
        let retain = self.retain.unwrap_or(RETAIN).min(limits::CELLS);
        let threshold = self.threshold.unwrap_or(USUAL_THRESHOLD);
        let tracked = self.tracked.unwrap_or(TRACKED);
        let range = |field: &str, rule: String| Problem::invalid(format!("{field} must be {rule}")).in_field(field);
        if !(1..=limits::HORIZON).contains(&model.horizon.unwrap_or(1)) {
            return Err(range("horizon", format!("from 1 to {}", limits::HORIZON)));
        } else if !model.pretrained.as_deref().is_none_or(Settings::is_pretrained_name) {
            // A client must not make the server open a folder.
            return Err(range("pretrained", "chronos-2".into()));
        } else if retain < FEWEST_RETAINED {
            return Err(range("retain", format!("at least {FEWEST_RETAINED}")));
        } else if tracked > limits::TRACKED {
            return Err(range("tracked", format!("at most {}", limits::TRACKED)));
        }
        Monitor::check_threshold(threshold).map_err(|error| Problem::from(error).in_field("threshold"))?;
        model.check()?;
        reading.check()?;
        Ok(CheckedSettings { model, reading, retain, refits: self.refit.unwrap_or(true), threshold, tracked })
    }
}
