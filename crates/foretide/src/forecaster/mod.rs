//! A fitted model with the newest rows of its series: what users fit, save, update and forecast with.

mod predict;
mod update;

use std::collections::HashMap;
use std::path::Path;

use foretide_data::model_file::{self, Kind};
use foretide_data::{Key, Layout, Series, words};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub use update::Update;

use crate::ensemble::{Ensemble, Fitting, Parts};
use crate::history::History;
use crate::stream::Stream;
use crate::{Error, ErrorKind, Model, Observer, Panel, Result, Scoreboard, Settings};

/// A fitted model. It holds the newest rows of each series, and all that it needs to go on learning.
#[derive(Clone, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct Forecaster {
    settings: Settings,
    pub(crate) history: History,
    pub(crate) ensemble: Ensemble,
    stream: Stream,
    skill: Option<f64>,
    #[serde(skip)]
    numbers: HashMap<Key, usize>,
}

impl Serialize for Forecaster {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        Self::serialize(self, serializer)
    }
}

impl<'de> Deserialize<'de> for Forecaster {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        let model = Self::deserialize(deserializer)?;
        model.settings.model.require().map_err(serde::de::Error::custom)?;
        let is_whole = model.history.is_whole()
            && model.ensemble.is_whole(&model.history)
            && model.stream.is_whole(&model.ensemble);
        if is_whole { Ok(model.numbered()) } else { Err(serde::de::Error::custom("its parts do not agree")) }
    }
}

impl std::fmt::Debug for Forecaster {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Forecaster")
            .field("settings", &self.settings)
            .field("series", &self.series().len())
            .finish_non_exhaustive()
    }
}

impl Forecaster {
    /// Trains on all but the newest rows, makes its choices and calibrates its intervals on those, and then trains on
    /// them too.
    ///
    /// # Errors
    /// If a setting is wrong or cannot work on this data, if training diverges, or if the observer cancels.
    pub fn fit(mut panel: Panel, settings: &Settings, observer: &dyn Observer) -> Result<Self> {
        settings.check()?;
        let horizon = settings.horizon_on(&panel.layout.calendar);
        let given = panel.series.len();
        panel.series.retain(|series| series.values.iter().any(|value| !value.is_nan()));
        if panel.series.is_empty() {
            return Err(Error::new(ErrorKind::Data, "there is no value to forecast from"));
        } else if panel.series.len() < given {
            observer.note(&format!("left out {} series with no value", given - panel.series.len()));
        }
        // Inside the pool, handing work to other threads costs far less.
        rayon::scope(|_| {
            let seasons = panel.seasons();
            let history = History::new(panel, seasons, true);
            let parts = Parts::new(&history, horizon, history.tracks.len());
            let job = parts.job(&history, settings, observer);
            let mut fitting = Fitting::train(job)?;
            fitting.refresh(job, &parts.all)?;
            let (ensemble, skill) = fitting.finish(job)?;
            let mut model = Self::assemble(settings, history, ensemble, skill);
            model.remarks().iter().for_each(|remark| observer.note(remark));
            observer.outcome(&model.summary());
            let History { tracks, layout, .. } = &mut model.history;
            tracks.iter_mut().for_each(|track| track.trim(model.stream.keep, &layout.covariates));
            Ok(model)
        })
    }

    pub(crate) fn assemble(settings: &Settings, history: History, ensemble: Ensemble, skill: Option<f64>) -> Self {
        let settings = Settings { horizon: Some(ensemble.horizon), ..settings.clone() };
        let stream = Stream::new(&history, &ensemble);
        Self { settings, history, ensemble, stream, skill, numbers: HashMap::new() }.numbered()
    }

    fn numbered(mut self) -> Self {
        self.numbers = self.series().map(|series| series.key.clone()).zip(0..).collect();
        self
    }

    /// What a user should know of the fit.
    fn remarks(&self) -> Vec<String> {
        let (tracks, model, mut remarks) = (&self.history.tracks, self.settings.model, Vec::new());
        let wild: usize = tracks.iter().map(|track| track.wild()).sum();
        if wild > 0 {
            remarks.push(format!("masked {} far outside all before", words::count(wild, "value")));
        }
        let first = &self.ensemble.members[0];
        let short =
            tracks.iter().enumerate().filter(|(number, track)| !first.applies(*number, track, track.end())).count();
        if short > 0 {
            remarks.push(format!("{short} series too short for {model} fall back on smoothing"));
        }
        if self.settings.lookback.is_some() && ![Model::Auto, Model::Ridge].contains(&model) && !model.is_network() {
            remarks.push(format!("{model} has no lookback to set"));
        }
        if model == Model::SeasonalNaive && self.history.season() == 1 {
            remarks.push(format!("the rows do not show a season twice, so {model} repeats the last value"));
        }
        if tracks.iter().all(|track| track.len() < self.horizon()) {
            remarks
                .push("the horizon is longer than every series, so its far steps are little more than a guess".into());
        }
        if !self.history.layout.covariates.is_empty() && self.ensemble.covariates().is_empty() {
            let cause = if model == Model::Auto || model.is_network() {
                "there are too few rows, or they never vary".into()
            } else if model == Model::Regression {
                "regression takes only known ones that vary".into()
            } else {
                format!("{model} takes none")
            };
            remarks.push(format!("the covariates are not used: {cause}"));
        }
        remarks
    }

    /// What was fitted, and how it compared with the seasonal naive forecast, in one line.
    pub fn summary(&self) -> String {
        let (model, members) = (self.settings.model, &self.ensemble.members);
        let mut summary = match members[0].network() {
            _ if model == Model::Auto => {
                let shares = self.ensemble.with_originals(&self.ensemble.mixture.shares(None)).overall();
                let mut chosen: Vec<_> = members.iter().zip(shares).filter(|(_, share)| *share >= 0.005).collect();
                chosen.sort_by(|a, b| b.1.total_cmp(&a.1));
                let chosen = chosen.iter().map(|(member, share)| format!("{} {:.0}%", member.name, 100.0 * share));
                format!("auto mixes {}", chosen.collect::<Vec<_>>().join(", "))
            }
            Some(network) => {
                let mixing = if network.group() > 1 { ", mixing the series" } else { "" };
                format!("{model} with a lookback of {}{mixing}", network.spec.shape.lookback)
            }
            None => model.to_string(),
        };
        if let Some(skill) = self.skill {
            let baseline = if self.history.season() > 1 { "seasonal naive" } else { "naive" };
            summary += &format!("; on held-back rows its error was {skill:.2} of the {baseline} forecast's");
        }
        summary
    }

    /// The settings that it was fitted with, the horizon filled in.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Steps in each forecast.
    pub fn horizon(&self) -> usize {
        self.ensemble.horizon
    }

    /// How its table was understood. [`Layout::panel`] reads new rows the same way.
    pub fn layout(&self) -> &Layout {
        &self.history.layout
    }

    /// The periods that were found, in steps, ascending.
    pub fn seasons(&self) -> &[usize] {
        &self.history.seasons
    }

    /// The rows that it keeps of each series. A series' place here is its number.
    pub fn series(&self) -> impl ExactSizeIterator<Item = &Series> {
        self.history.tracks.iter().map(|track| &track.series)
    }

    /// The number of the series with this key.
    pub fn find(&self, key: &Key) -> Option<usize> {
        self.numbers.get(key).copied()
    }

    /// Each member's name and present weight over the whole panel. A series' own errors shift its weights from these.
    pub fn weights(&self) -> Vec<(&str, f32)> {
        let names = self.ensemble.members.iter().map(|member| member.name.as_str());
        names.zip(self.ensemble.mixture.shares(None).overall()).collect()
    }

    /// How its forecasts have fared since the fit.
    pub fn scoreboard(&self) -> &Scoreboard {
        &self.stream.scoreboard
    }

    /// Writes one self-contained file, whole or not at all.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        // Without type parameters, the encoder is compiled once and not in every caller's crate.
        fn save(model: &Forecaster, path: &Path) -> Result<()> {
            model_file::save(Kind::Forecaster, model, path)
        }
        save(self, path.as_ref())
    }

    /// Reads a file that [`Self::save`] wrote. The model goes on exactly as if it had never been saved.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        fn load(path: &Path) -> Result<Forecaster> {
            model_file::load(Kind::Forecaster, path)
        }
        load(path.as_ref())
    }

    /// The bytes of its file.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        model_file::encode(Kind::Forecaster, self)
    }

    /// Reads the bytes of a file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        model_file::decode(Kind::Forecaster, bytes)
    }
}
