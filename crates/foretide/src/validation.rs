//! Checking settings against all that reads them: the models, the learners and the totals.

use std::collections::BTreeSet;

use foretide_data::{Panel, holidays, limits};

use crate::checks::{LONGEST_LOOKBACK, fields, refusal, within};
use crate::models::{Architecture, Schedule};
use crate::online::Rates;
use crate::pretrained::Options;
use crate::totals::Hierarchy;
use crate::{Learner, Model, Result, Settings};

/// The longest season is a year of quarter hours.
const LONGEST_SEASON: usize = 36_000;
const MOST_SEASONS: usize = 4;
const MOST_LEVELS: usize = 64;
const MOST_REGIONS: usize = 64;

impl Settings {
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
            architecture.adjusted(&self.set)?;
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

    /// [`Self::check`] for each of some models that share these settings.
    ///
    /// # Errors
    /// As that, or if a model is listed twice.
    pub fn check_with(&self, models: &[Model]) -> Result<()> {
        contenders(self, models).map(drop)
    }
}

/// The checked settings of the models asked for and then of the other baselines, and how many were asked for.
pub(crate) fn contenders(settings: &Settings, models: &[Model]) -> Result<(Vec<Settings>, usize)> {
    let mut all: Vec<Settings> = Vec::new();
    for &model in if models.is_empty() { std::slice::from_ref(&settings.model) } else { models } {
        if all.iter().any(|other| other.model == model) {
            return Err(refusal(format!("the model {model} is listed twice")));
        }
        all.push(Settings { model, ..settings.clone() });
    }
    if all.iter().any(|settings| settings.model.takes_pretrained()) {
        all.iter_mut()
            .filter(|settings| !settings.model.takes_pretrained())
            .for_each(|settings| settings.pretrained = None);
    }
    let known: Vec<_> = all.iter().map(Settings::keys).collect();
    let has_network = all.iter().any(|settings| settings.model.is_network());
    for (settings, keys) in all.iter_mut().zip(&known) {
        // A key that no model has stays, to be refused.
        settings.set.retain(|key, _| keys.contains(key) || !known.iter().any(|keys| keys.contains(key)));
        if has_network && settings.learner.takes_gradient_steps() && !settings.model.is_network() {
            (settings.learner, settings.set) = Default::default();
        }
        settings.check()?;
    }
    let asked = all.len();
    for model in [Model::SeasonalNaive, Model::Naive] {
        if all.iter().all(|other| other.model != model) {
            all.push(Settings { learner: Learner::Frozen, ..settings.for_model(model) });
        }
    }
    Ok((all, asked))
}
