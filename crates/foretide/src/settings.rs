//! What a user asks for.

use std::collections::{BTreeMap, BTreeSet};

use foretide_data::{Calendar, Panel};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::checks::{adjust, named};
use crate::history::CleaningOptions;
use crate::{Model, Result};

named! {
    /// How a model learns from new rows. Whichever is chosen, forecasts start from the newest rows.
    Learner, "learner" {
        /// Keeps the fitted models, adds copies that go on learning, and weights them all by their recent errors.
        #[default]
        Auto = "auto",
        /// Changes no weight.
        Frozen = "frozen",
        /// A slow stream with experience replay, and a fast one with a temporal-difference loss.
        Dsof = "dsof",
        /// One gradient step on the newest complete window.
        Dgrad = "dgrad",
        /// Task-free continual learning: recent and hard windows, and a pull toward consolidated weights.
        Tfcl = "tfcl",
        /// Dark experience replay: a reservoir of old windows with their targets and old outputs.
        Derpp = "derpp",
    }
}

impl Learner {
    /// Whether it trains one network in place.
    pub(crate) fn takes_gradient_steps(self) -> bool {
        !matches!(self, Self::Auto | Self::Frozen)
    }
}

/// What to fit. Every field has a default that suits most data.
///
/// ```
/// use foretide::{Model, Settings};
///
/// let settings = Settings { horizon: Some(24), model: Model::Lamee, ..Settings::default() }.with("layers", 3);
/// assert!(settings.check().is_ok());
/// assert!(settings.with("layer", 3).check().is_err());
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Steps to forecast. By default it follows the calendar.
    pub horizon: Option<usize>,
    /// The model.
    pub model: Model,
    /// How it learns from new rows.
    pub learner: Learner,
    /// Past steps that the model reads. By default it follows the horizon, the seasons and the data's length.
    pub lookback: Option<usize>,
    /// Scales the work spent on fitting, from 0.01 to 100. More is slower and usually a little more accurate.
    pub effort: f32,
    /// The same data, settings, seed and number of threads give the same forecasts.
    pub seed: u64,
    /// Whether values far outside a series' range are masked until they prove real.
    pub mask: bool,
    /// The seasons, in steps. By default they follow the calendar and the data, and 1 means that there is none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub season: Vec<usize>,
    /// The regions whose public holidays may matter, as ISO 3166 codes such as `US` and `DE-BY`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub holidays: Vec<String>,
    /// Sums to forecast too, so that all add up: `all`, or the id columns that tell them apart, as in `State/Region`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub totals: Vec<String>,
    /// A pretrained member for `auto`: `chronos-2`, which is downloaded if need be, or a folder of its weights. Such a
    /// folder also serves the model `chronos-2`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pretrained: Option<String>,
    /// Settings particular to the model and learner; [`Settings::keys`] lists them.
    pub set: BTreeMap<String, Value>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            horizon: None,
            model: Model::default(),
            learner: Learner::default(),
            lookback: None,
            effort: 1.0,
            seed: 0,
            mask: true,
            season: Vec::new(),
            holidays: Vec::new(),
            totals: Vec::new(),
            pretrained: None,
            set: BTreeMap::new(),
        }
    }
}

impl Settings {
    /// Adds one of the model's own settings.
    #[must_use]
    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.set.insert(key.to_owned(), value.into());
        self
    }

    /// The steps that it forecasts on a calendar.
    pub fn horizon_on(&self, calendar: &Calendar) -> usize {
        self.horizon.unwrap_or_else(|| calendar.default_horizon())
    }

    /// The seasons that it takes a panel to have, ascending.
    pub(crate) fn seasons_of(&self, panel: &Panel) -> Vec<usize> {
        let given = BTreeSet::from_iter(self.season.iter().copied().filter(|&steps| steps > 1));
        if self.season.is_empty() { panel.seasons() } else { given.into_iter().collect() }
    }

    /// The settings of another model that reads the same rows for the same horizon.
    #[must_use]
    pub fn for_model(&self, model: Model) -> Self {
        let Self { horizon, mask, season, holidays, totals, .. } = self.clone();
        Self { horizon, mask, season, holidays, totals, model, ..Self::default() }
    }

    /// Whether a value of [`Self::pretrained`] names a model, and so no folder.
    pub fn is_pretrained_name(text: &str) -> bool {
        text.parse::<Model>().is_ok_and(|model| model == Model::Chronos2)
    }

    /// How its series are cleaned. A model that is asked for by name reads them undecomposed, unless holidays are given.
    pub(crate) fn cleaning(&self) -> CleaningOptions<'_> {
        let is_baseline = [Model::Naive, Model::SeasonalNaive].contains(&self.model);
        let decomposes = self.model == Model::Auto || (!self.holidays.is_empty() && !is_baseline);
        CleaningOptions { masks: self.mask, decomposes, holidays: &self.holidays }
    }

    /// `defaults`, with each field that [`Self::set`] names replaced.
    pub(crate) fn adjust<T: Serialize + DeserializeOwned>(&self, defaults: T) -> Result<T> {
        adjust(defaults, &self.set)
    }
}
