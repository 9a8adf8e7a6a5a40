//! What a user asks for, and its checks.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::ops::RangeInclusive;

use foretide_data::{Calendar, Panel, holidays, limits};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::models::{Architecture, Schedule};
use crate::online::Rates;
use crate::pretrained::{self, Options};
use crate::totals::Hierarchy;
use crate::{Error, ErrorKind, Model, Result};

/// The longest lookback of any model.
pub(crate) const LONGEST_LOOKBACK: usize = 20_000;
/// The longest season is a year of quarter hours.
const LONGEST_SEASON: usize = 36_000;
const MOST_SEASONS: usize = 4;
const MOST_LEVELS: usize = 64;
const MOST_REGIONS: usize = 64;

/// Defines an enum whose variants users name in text, alike on the command line, in JSON and in model files.
macro_rules! named {
    ($(#[$meta:meta])* $name:ident, $noun:literal { $($(#[$doc:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        #[serde(try_from = "String", into = "&str")]
        pub enum $name { $($(#[$doc])* $variant,)* }

        impl $name {
            /// Every choice.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its name, as users write it.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $text),* }
            }
        }

        impl std::str::FromStr for $name {
            type Err = crate::Error;

            fn from_str(text: &str) -> crate::Result<Self> {
                let wanted = text.trim().to_lowercase().replace('_', "-");
                Self::ALL.iter().copied().find(|choice| choice.name() == wanted).ok_or_else(|| {
                    crate::settings::refusal(format!("there is no {} {text:?}; choose from {}", $noun, [$($text),*].join(", ")))
                })
            }
        }

        impl TryFrom<String> for $name {
            type Error = crate::Error;

            fn try_from(text: String) -> crate::Result<Self> {
                text.parse()
            }
        }

        impl From<$name> for &str {
            fn from(choice: $name) -> Self {
                choice.name()
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.name())
            }
        }
    };
}
pub(crate) use named;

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
    pub fn seasons_of(&self, panel: &Panel) -> Vec<usize> {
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
        text.parse::<Model>().is_ok_and(|model| model.name() == pretrained::NAME)
    }

    /// The keys that [`Self::set`] may hold with this model and learner.
    pub fn keys(&self) -> BTreeSet<String> {
        let mut keys = BTreeSet::new();
        if let Some(architecture) = Architecture::of(self.model) {
            keys.extend(architecture.keys());
            keys.extend(fields(&Schedule::default()).into_iter().map(|(key, _)| key));
        }
        if self.pretrained.is_some() || self.model == Model::Chronos2 {
            keys.extend(fields(&Options::default()).into_iter().map(|(key, _)| key));
        }
        if self.learner == Learner::Dsof {
            keys.extend(fields(&Rates::default()).into_iter().map(|(key, _)| key));
        } else if self.learner.takes_gradient_steps() {
            keys.insert("fast_rate".into());
        }
        keys
    }

    /// Checks all that can be checked without data. Fitting does so too.
    ///
    /// # Errors
    /// Names the first setting that is unknown or out of range.
    pub fn check(&self) -> Result<()> {
        self.model.require()?;
        within("the horizon", self.horizon.unwrap_or(1), 1..=limits::HORIZON)?;
        within("the lookback", self.lookback.unwrap_or(2), 2..=LONGEST_LOOKBACK)?;
        within("the effort", self.effort, 0.01..=100.0)?;
        within("the number of seasons", self.season.len(), 0..=MOST_SEASONS)?;
        self.season.iter().try_for_each(|&steps| within("a season", steps, 1..=LONGEST_SEASON))?;
        within("the number of regions with holidays", self.holidays.len(), 0..=MOST_REGIONS)?;
        within("the number of levels of totals", self.totals.len(), 0..=MOST_LEVELS)?;
        holidays::of(&self.holidays)?;
        if self.pretrained.is_some() && !self.model.takes_pretrained() {
            return Err(refusal(format!("a pretrained model can join auto, but not {}", self.model)));
        }
        self.adjust(Options::default())?;
        let keys = self.keys();
        let architecture = Architecture::of(self.model);
        if self.learner.takes_gradient_steps() && architecture.is_none() {
            let networks = Model::ALL.iter().filter(|model| model.is_network());
            let networks = networks.map(|model| model.name()).collect::<Vec<_>>().join(", ");
            let learner = self.learner;
            let model = self.model;
            return Err(refusal(format!(
                "the learner {learner} trains a network, not {model}; choose from {networks}"
            )));
        }
        if let Some(key) = self.set.keys().find(|key| !keys.contains(*key)) {
            let known = if keys.is_empty() { "none".to_owned() } else { Vec::from_iter(keys).join(", ") };
            return Err(refusal(format!("{} has no setting {key:?}; it has {known}", self.model)));
        }
        if let Some(architecture) = architecture {
            architecture.adjusted(self)?;
            self.adjust(Schedule::default())?.check()?;
        }
        self.adjust(Rates::default())?.check()
    }

    /// Checks that these series can have its totals.
    ///
    /// # Errors
    /// If a total names no id column, or a series is a total already.
    pub fn check_series(&self, panel: &Panel) -> Result<()> {
        let keys = panel.series.iter().map(|series| &series.key);
        if self.totals.is_empty() { Ok(()) } else { Hierarchy::new(&self.totals, &panel.layout, keys).map(drop) }
    }

    /// `defaults`, with each field that [`Self::set`] names replaced. The word `auto` leaves a field to be chosen.
    pub(crate) fn adjust<T: Serialize + DeserializeOwned>(&self, defaults: T) -> Result<T> {
        let mut fields = fields(&defaults);
        let mut adjusted = defaults;
        for (key, value) in &self.set {
            if let Some(field) = fields.get_mut(key) {
                *field = if value == "auto" { Value::Null } else { value.clone() };
                adjusted = T::deserialize(&fields)
                    .map_err(|cause| refusal(format!("the setting {key} cannot be {value}: {cause}")))?;
            }
        }
        Ok(adjusted)
    }
}

pub(crate) fn fields(settings: &impl Serialize) -> Map<String, Value> {
    match serde_json::to_value(settings) {
        Ok(Value::Object(fields)) => fields,
        _ => Map::new(),
    }
}

pub(crate) fn refusal(message: String) -> Error {
    Error::new(ErrorKind::Settings, message)
}

pub(crate) fn within<T: PartialOrd + Display>(name: &str, value: T, range: RangeInclusive<T>) -> Result<()> {
    if range.contains(&value) {
        return Ok(());
    }
    Err(refusal(format!("{name} must be from {} to {}, not {value}", range.start(), range.end())))
}
