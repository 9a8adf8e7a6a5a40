//! A fitted model with the newest rows of its series: what users fit, save, update and forecast with.

mod fitted;
mod future;
mod masked;
mod predict;
mod refit;
mod summary;
mod totals;
mod update;

use std::path::Path;

use foretide_data::store::Store;
use foretide_data::{Key, Layout, Series, model_file, words};
use rayon::prelude::*;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub(crate) use totals::Totals;
pub(crate) use update::Arriving;
pub use update::Update;

use crate::ensemble::{Ensemble, Fitting, Job, Parts};
use crate::forecast::check_size;
use crate::history::{Cleaning, History};
use crate::pretrained::{self, Pretrained, Weights};
use crate::stream::{Ledger, rows_kept};
use crate::validation::contenders;
use crate::{Error, ErrorKind, Finding, Model, Observer, Panel, Reading, Result, Scoreboard, Settings, Table};
use masked::Verdicts;

/// A fitted model. It holds the newest rows of each series, and all that it needs to go on learning.
#[derive(Clone)]
pub struct Forecaster {
    pub(crate) settings: Settings,
    pub(crate) history: History,
    pub(crate) ensemble: Ensemble,
    pub(crate) stream: Ledger,
    pub(crate) skill: Option<f64>,
    pub(crate) totals: Option<Box<Totals>>,
    /// How many more values it takes before it is fitted anew, if it ever is.
    pub(crate) until_refit: Option<usize>,
}

/// Serde carries it as the bytes of its file.
impl Serialize for Forecaster {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&self.to_bytes().map_err(serde::ser::Error::custom)?)
    }
}

impl<'de> Deserialize<'de> for Forecaster {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        Self::from_bytes(&serde_bytes::ByteBuf::deserialize(deserializer)?).map_err(serde::de::Error::custom)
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
    pub fn fit(panel: Panel, settings: &Settings, observer: &dyn Observer) -> Result<Self> {
        settings.check()?;
        Self::fit_with(panel, settings, Weights::wanted_by(settings, observer)?, observer)
    }

    fn fit_with(panel: Panel, settings: &Settings, weights: Option<Weights>, observer: &dyn Observer) -> Result<Self> {
        let horizon = settings.horizon_on(&panel.layout.calendar);
        let valued = panel.series.iter().filter(|series| series.last_value().is_some()).count();
        let blank = panel.series.iter().filter(|series| series.last_value().is_none() && series.periods.is_none());
        if valued == 0 {
            return Err(Error::new(ErrorKind::Data, "there is no value to forecast from"));
        } else if let count @ 1.. = blank.clone().count() {
            let names = words::list(blank.map(|series| series.key.to_string()));
            observer.tell(format!("left out {count} series with no value to forecast from: {names}"));
        }
        check_size(valued, horizon, 1)?;
        // Inside the pool, handing work to other threads costs far less.
        rayon::scope(|_| {
            let seasons = settings.seasons_of(&panel);
            let cleaning = Cleaning::for_panel(&panel, &seasons, settings.cleaning())?;
            let history = History::new(panel, seasons, cleaning.clone());
            let totals = Totals::fit(&history, settings, weights.clone(), observer)?;
            let parts = Parts::new(&history, horizon, history.tracks().len());
            let pretrained = weights.map(|it| Pretrained::new(it, &history, horizon, settings.lookback)).transpose()?;
            let job = Job { pretrained: pretrained.as_ref(), ..parts.job(&history, settings, observer) };
            let mut fitting = Fitting::train(job)?;
            fitting.refresh(job, &parts.all)?;
            let (ensemble, skill) = fitting.finish(job)?;
            let mut model = Self::assemble(settings, history, ensemble, skill);
            model.totals = totals.map(Box::new);
            model.plan_refit();
            Verdicts::of(&model.history).tell(&model.history, observer);
            model.remarks().into_iter().for_each(|remark| observer.tell(remark));
            observer.outcome(&model.summary());
            let keep = model.history.store.retained();
            let (tracks, layout) = model.history.store.entries_mut();
            tracks.par_iter_mut().for_each(|track| track.trim(keep, &cleaning, &layout.covariates));
            Ok(model)
        })
    }

    /// Fits the default model on one series of consecutive values, in which NaN is a gap.
    ///
    /// ```
    /// let model = foretide::Forecaster::fit_values(&[1.0, 2.0, 3.0].repeat(20), 3)?;
    /// assert!((model.forecast(&[])?.values()[2] - 3.0).abs() < 0.1);
    /// # Ok::<(), foretide::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`Self::fit`].
    pub fn fit_values(values: &[f64], horizon: usize) -> Result<Self> {
        let mut table = Table::new();
        table.push_numbers("y", values.to_vec());
        let panel = Panel::from_table(&table, None, &Reading::default(), &mut Vec::new())?;
        Self::fit(panel, &Settings { horizon: Some(horizon), ..Settings::default() }, &())
    }

    /// Fits each of some models, or else that of the settings, for a forecast that is to follow at once. Each takes those
    /// of the settings' keys that it has.
    ///
    /// # Errors
    /// As [`Self::fit`], and before any training if a known covariate has no future rows at all.
    pub fn fit_each(panel: Panel, settings: &Settings, models: &[Model], observer: &dyn Observer) -> Result<Vec<Self>> {
        let (all, asked) = contenders(settings, models)?;
        let all = &all[..asked];
        if all.iter().any(|settings| settings.model.reads_covariates()) {
            future::require_some_future(&panel)?;
        }
        let panels = std::iter::repeat_n(panel, all.len());
        panels.zip(all).map(|(panel, settings)| Self::fit(panel, settings, observer)).collect()
    }

    pub(crate) fn assemble(settings: &Settings, mut history: History, ensemble: Ensemble, skill: Option<f64>) -> Self {
        // A folder means nothing on another machine.
        let pretrained = settings.pretrained.as_ref().map(|_| pretrained::NAME.to_owned());
        let settings = Settings { horizon: Some(ensemble.horizon), pretrained, ..settings.clone() };
        let stream = Ledger::new(&history, &ensemble);
        history.store.retain(rows_kept(&history, &ensemble));
        Self { settings, history, ensemble, stream, skill, totals: None, until_refit: None }
    }

    /// The settings that it was fitted with, the horizon filled in.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Steps in each forecast.
    pub fn horizon(&self) -> usize {
        self.ensemble.horizon
    }

    /// How its table was understood. [`Self::read`] reads new rows the same way.
    pub fn layout(&self) -> &Layout {
        self.history.layout()
    }

    /// The periods that were found, in steps, ascending.
    pub fn seasons(&self) -> &[usize] {
        &self.history.seasons
    }

    /// The calendar events, shocks and shifts that it has found, by series. Only `auto` looks for them unasked.
    pub fn findings(&self) -> impl Iterator<Item = Finding> {
        self.history.tracks().iter().flat_map(|track| self.history.findings_of(track))
    }

    /// The rows that it keeps of each series. A series' place here is its number.
    pub fn series(&self) -> impl ExactSizeIterator<Item = &Series> {
        self.history.tracks().iter().map(|track| &track.series)
    }

    /// The number of the series with this key.
    pub fn find(&self, key: &Key) -> Option<usize> {
        self.history.store.find(key)
    }

    /// A copy of its store of rows.
    pub fn store(&self) -> Store {
        self.history.store.raw()
    }

    /// A copy that can go on by itself, of a model that has been [following](Self::follow) a store.
    #[must_use]
    pub fn detached_from(&self, store: &Store) -> Self {
        let mut model = self.clone();
        model.history.store.learn_from(store);
        model
    }

    /// Each member's name and present weight over the whole panel. A series' own errors shift its weights from these.
    pub fn weights(&self) -> Vec<(&str, f32)> {
        self.ensemble.named_weights(&self.ensemble.mixture.shares(None))
    }

    /// How its forecasts have fared since the fit.
    pub fn scoreboard(&self) -> &Scoreboard {
        &self.stream.scoreboard
    }

    /// Writes one self-contained file, whole or not at all. It replaces no file but a model's.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        // Without type parameters, the encoder is compiled once and not in every caller's crate.
        fn save(model: &Forecaster, path: &Path) -> Result<()> {
            model_file::save(model, path)
        }
        save(self, path.as_ref())
    }

    /// Reads a file that any version's [`Self::save`] wrote. The model goes on exactly as if it had never been saved.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        fn load(path: &Path) -> Result<Forecaster> {
            model_file::load(path)
        }
        load(path.as_ref())
    }

    /// The bytes of its file.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        model_file::encode(self)
    }

    /// Reads the bytes of a file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        model_file::decode(bytes)
    }
}
