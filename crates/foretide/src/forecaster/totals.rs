//! A model's totals: a second model forecasts their sums, and the two forecasts are reconciled.

use std::borrow::Cow;
use std::ops::Range;

use foretide_data::{Panel, Series, words};

use super::Forecaster;
use crate::history::{History, Track};
use crate::observer::Hushed;
use crate::pretrained::Weights;
use crate::totals::{Gaps, Hierarchy, Rows, patience, reconcile};
use crate::{Error, ErrorKind, Forecast, Observer, Point, Request, Result, Settings};

#[derive(Clone)]
pub(crate) struct Totals {
    /// The model of the sums.
    pub(crate) model: Forecaster,
    hierarchy: Hierarchy,
    /// The step after the newest row of any series.
    newest: i64,
}

fn newest(history: &History) -> i64 {
    history.tracks().iter().map(Track::end).max().unwrap_or(0)
}

/// The first step at which every series still has the rows that its totals need.
fn oldest(history: &History, horizon: usize) -> i64 {
    let trimmed = history.tracks().iter().filter(|track| !track.is_whole());
    trimmed.map(|track| track.series.start + patience(horizon)).max().unwrap_or(i64::MIN)
}

fn sums(hierarchy: &Hierarchy, history: &History, steps: Range<i64>, horizon: usize) -> Result<Vec<Series>> {
    let rows = Vec::from_iter(history.tracks().iter().map(Rows::from));
    let first = steps.start.max(oldest(history, horizon)).min(steps.end);
    hierarchy.sums(&rows, history.layout(), first..steps.end, horizon, Gaps::Bridged)
}

fn hierarchy(settings: &Settings, history: &History) -> Result<Hierarchy> {
    Hierarchy::new(&settings.totals, history.layout(), history.tracks().iter().map(|track| &track.series.key))
}

impl Totals {
    /// `None` unless the settings ask for totals.
    pub(super) fn fit(
        history: &History,
        settings: &Settings,
        weights: Option<Weights>,
        observer: &dyn Observer,
    ) -> Result<Option<Self>> {
        if settings.totals.is_empty() {
            return Ok(None);
        }
        let hierarchy = hierarchy(settings, history)?;
        let newest = newest(history);
        let horizon = settings.horizon_on(&history.layout().calendar);
        let panel =
            Panel { layout: history.layout().clone(), series: sums(&hierarchy, history, i64::MIN..newest, horizon)? };
        let model = Forecaster::fit_with(
            panel,
            &Settings { totals: Vec::new(), ..settings.clone() },
            weights,
            &Hushed(observer),
        )?;
        Ok(Some(Self { model, hierarchy, newest }))
    }

    /// From a loaded model of the sums.
    pub(crate) fn restored(model: Forecaster, history: &History, settings: &Settings) -> Result<Self> {
        Ok(Self { model, hierarchy: hierarchy(settings, history)?, newest: newest(history) })
    }

    fn hierarchy_of(&self, history: &History, settings: &Settings) -> Result<Cow<'_, Hierarchy>> {
        let is_current = self.hierarchy.series == history.tracks().len();
        if is_current { Ok(Cow::Borrowed(&self.hierarchy)) } else { hierarchy(settings, history).map(Cow::Owned) }
    }

    /// Learns from the sums of the steps that all live series have passed, from the first that is new or has `changed`.
    fn catch_up(
        &mut self,
        history: &History,
        settings: &Settings,
        changed: i64,
        observer: &dyn Observer,
    ) -> Result<()> {
        if let Cow::Owned(grown) = self.hierarchy_of(history, settings)? {
            self.hierarchy = grown;
        }
        let horizon = self.model.horizon();
        let live = history.tracks().iter().map(Track::end).filter(|end| self.newest - end < patience(horizon));
        let learned = newest(&self.model.history);
        let steps = changed.min(learned)..live.min().unwrap_or(learned).max(learned);
        if !steps.is_empty() {
            let series = sums(&self.hierarchy, history, steps, horizon)?;
            self.model.learn(Panel { layout: history.layout().clone(), series }, false, &Hushed(observer))?;
        }
        Ok(())
    }
}

impl Forecaster {
    /// The rows that it keeps of each total.
    pub fn totals(&self) -> impl Iterator<Item = &Series> {
        self.totals.iter().flat_map(|totals| totals.model.series())
    }

    /// Call it before a row at `step` is taken. A step that opens may show that a silent series has ended.
    pub(super) fn sum_before(&mut self, step: i64, observer: &dyn Observer) -> Result<()> {
        if let Some(totals) = self.totals.as_mut().filter(|totals| step >= totals.newest) {
            totals.catch_up(&self.history, &self.settings, i64::MAX, observer)?;
            totals.newest = step + 1;
        }
        Ok(())
    }

    /// Has the totals learn from the steps that are complete, and again from those that have changed from `step` on.
    pub(super) fn sum_from(&mut self, step: i64, observer: &dyn Observer) -> Result<()> {
        self.totals.iter_mut().try_for_each(|totals| totals.catch_up(&self.history, &self.settings, step, observer))
    }

    /// The series that count in the totals, and their one origin.
    fn live(&self, history: &History, request: &Request) -> Result<(Vec<usize>, i64)> {
        let all = history.tracks().iter().map(|track| &track.series);
        let origin = request.origin.step(history.layout(), all.clone())?.unwrap_or_else(|| newest(history));
        // Silence up to a later origin ends no series.
        let latest = all.clone().filter_map(Series::last_value).max().unwrap_or(origin);
        let lately = latest + 1 - patience(self.horizon());
        let (live, ended): (Vec<_>, Vec<_>) = (history.store.active(self.horizon()).into_iter())
            .partition(|&number| history.tracks()[number].series.last_value() >= Some(lately));
        let is_stray = all.clone().all(|series| series.present_in(lately..latest).next().is_none());
        match live[..] {
            [only] if is_stray && !ended.is_empty() => {
                let key = &history.tracks()[only].series.key;
                let time = history.layout().label(key, latest);
                let message = format!(
                    "{key} has a row at {time}, long after all others, so no total can be forecast; correct its time"
                );
                Err(Error::new(ErrorKind::Data, message))
            }
            _ => Ok((live, origin)),
        }
    }

    /// Forecasts all live series and their totals from one origin, and returns those that are `asked` for.
    pub(super) fn predict_coherent(&self, totals: &Totals, asked: Asked<'_>) -> Result<Forecast> {
        let Asked { history, changed, numbers, request, requires_future } = asked;
        let (live, origin) = self.live(history, request)?;
        let history = &*self.silent_until(history, &live, origin)?;
        let mut notes = if requires_future { self.require_future(history, &live)? } else { Vec::new() };
        let point = if request.point == Point::Auto { Point::Mean } else { request.point };
        let request = &Request { point, ..request.clone() };
        let mut forecast =
            self.reconciled(totals, Asked { history, numbers: &live, request, changed, requires_future }, origin)?;

        let coherent = forecast.origins.len();
        let ended = Vec::from_iter(numbers.iter().copied().filter(|number| live.binary_search(number).is_err()));
        forecast.append(self.predict(history, &ended, request)?);
        let mut places_of_ended = coherent..;
        let place = |number| live.binary_search(number).ok().or_else(|| places_of_ended.next());
        let mut places = Vec::from_iter(numbers.iter().filter_map(place));
        if numbers.len() - ended.len() >= live.len() {
            places.extend(live.len()..coherent);
        } else {
            notes.push("the totals come only with a forecast of all series".into());
        }
        if !ended.is_empty() {
            let names = words::list(ended.iter().map(|&number| history.tracks()[number].series.key.to_string()));
            notes.push(format!("the totals leave out {} series that ended earlier: {names}", ended.len()).into());
        }
        forecast.notes.extend(notes);
        Ok(forecast.select(&places))
    }

    /// The forecasts of the live series, which all end at the `origin`, and then of their totals.
    fn reconciled(&self, totals: &Totals, asked: Asked<'_>, origin: i64) -> Result<Forecast> {
        let Asked { history, changed, numbers: live, request, .. } = asked;
        let horizon = self.horizon();
        let whole = totals.hierarchy_of(history, &self.settings)?;
        let mut summed = totals.model.history.clone();
        for series in sums(&whole, history, changed.min(newest(&summed))..origin, horizon)? {
            summed.overlay(series);
        }
        let mut hierarchy = whole.among(live, |total| total.is_steady(history, live, origin, horizon));
        hierarchy.totals.retain(|total| summed.store.find(&total.key).is_some());
        let numbers = Vec::from_iter(hierarchy.totals.iter().filter_map(|total| summed.store.find(&total.key)));
        let summed = &*totals.model.silent_until(&summed, &numbers, origin)?;

        let mut forecast = self.predict_sized(history, live, request, true)?;
        let mut of_totals = totals.model.predict_sized(summed, &numbers, request, true)?;
        // They would only echo the series' notes.
        of_totals.notes.clear();
        forecast.append(of_totals);
        let mut tracks = Vec::from_iter(live.iter().map(|&number| &history.tracks()[number]));
        tracks.extend(numbers.iter().map(|&number| &summed.tracks()[number]));
        reconcile(&mut forecast, &hierarchy, &tracks, request.cumulative);
        Ok(forecast)
    }
}

/// A forecast that is wanted of a model with totals.
#[derive(Clone, Copy)]
pub(super) struct Asked<'a> {
    pub(super) history: &'a History,
    /// The first step at which the history may differ from the model's own.
    pub(super) changed: i64,
    /// If they are all the series, the totals follow them.
    pub(super) numbers: &'a [usize],
    pub(super) request: &'a Request,
    /// Whether the known covariates must have been given for the horizon.
    pub(super) requires_future: bool,
}
