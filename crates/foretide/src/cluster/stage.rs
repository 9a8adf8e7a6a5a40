//! One fit of one model, which every part then takes up.

use crate::checks::refusal;
use crate::decomposition::Event;
use crate::ensemble::{Job, Parts, Shared};
use crate::history::{Cleaning, History, RowRanges};
use crate::models::Architecture;
use crate::pretrained::Pretrained;
use crate::ridge::Merged;
use crate::{Error, ErrorKind, Forecaster, Observer, Panel, Result, Settings};

#[derive(Clone)]
pub(super) struct Stage {
    /// It has seen no row from this moment on.
    pub(super) moment: i64,
    pub(super) terms: Terms,
    pub(super) shared: Shared,
}

/// What all parts must agree on, for their windows to be those of one panel.
#[derive(Clone)]
pub(super) struct Terms {
    pub(super) settings: Settings,
    pub(super) seasons: Vec<usize>,
    pub(super) shared_events: Option<Vec<Event>>,
    pub(super) series: usize,
}

impl Terms {
    /// Hands `work` the job of fitting these rows, and the part that covers them all. `None` if they have no value.
    fn job<T>(
        &self,
        mut rows: Panel,
        observer: &dyn Observer,
        work: impl FnOnce(Job<'_>, &RowRanges) -> T,
    ) -> Option<(History, T)> {
        rows.series.retain(|series| series.values.iter().any(|value| !value.is_nan()));
        let settings = &self.settings;
        let horizon = self.settings.horizon?;
        // The settings were checked with the sample.
        let cleaning =
            Cleaning::restored(&rows.layout, &self.seasons, settings.cleaning(), self.shared_events.clone()).ok()?;
        let history = (!rows.series.is_empty()).then(|| History::new(rows, self.seasons.clone(), cleaning))?;
        let parts = Parts::new(&history, horizon, self.series);
        let done = work(parts.job(&history, settings, observer), &parts.all);
        Some((history, done))
    }
}

fn inseparable(settings: &Settings) -> Error {
    refusal(format!("{} mixes series, which a cluster keeps apart; choose another model", settings.model))
}

/// The settings of a model that forecasts each series by itself.
pub(super) fn separable(mut settings: Settings) -> Result<Settings> {
    if settings.keys().contains("mix") && settings.set.get("mix").is_none_or(|mix| mix == "auto") {
        settings = settings.with("mix", false);
    }
    let architecture = Architecture::of(settings.model).map(|usual| usual.adjusted(&settings.set)).transpose()?;
    if architecture.is_some_and(|architecture| architecture.mixes()) {
        Err(inseparable(&settings))
    } else {
        Ok(settings)
    }
}

impl Stage {
    pub(super) fn train(
        sample: Panel,
        moment: i64,
        series: usize,
        settings: &Settings,
        observer: &dyn Observer,
    ) -> Result<Self> {
        let seasons = settings.seasons_of(&sample);
        let shared_events = Cleaning::for_panel(&sample, &seasons, settings.cleaning())?.shared_events();
        let terms = Terms { settings: settings.clone(), seasons, shared_events, series: series.max(1) };
        let blank = || Error::new(ErrorKind::Data, "there is no value to forecast from");
        let shared = terms.job(sample, observer, Shared::train).ok_or_else(blank)?.1?;
        if shared.mixes() { Err(inseparable(settings)) } else { Ok(Self { moment, terms, shared }) }
    }

    pub(super) fn tally(&self, rows: Panel) -> Vec<Merged> {
        self.terms.job(rows, &(), |job, all| self.shared.tally(job, all)).map_or_else(Vec::new, |(_, sums)| sums)
    }

    /// The model for these rows, if they have a value.
    pub(super) fn forecaster(&self, rows: Panel, observer: &dyn Observer) -> Result<Option<Forecaster>> {
        let finish = |job: Job<'_>, _: &RowRanges| {
            let pretrained = Pretrained::wanted_by(job.settings, job.history, job.horizon, observer)?;
            self.shared.finish(Job { pretrained: pretrained.as_ref(), ..job })
        };
        let Some((history, fitted)) = self.terms.job(rows, observer, finish) else {
            return Ok(None);
        };
        let (mut ensemble, skill) = fitted?;
        if history.tracks().len() < self.terms.series {
            // Series must not come to correct each other by the chance of sharing a part.
            ensemble.breadth = 0;
        }
        Ok(Some(Forecaster::assemble(&self.terms.settings, history, ensemble, skill)))
    }
}
