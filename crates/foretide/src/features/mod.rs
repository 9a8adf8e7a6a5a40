//! Forecasts as features of events: each event gets those that existed at its time.

mod demand;
mod join;
mod replay;

use std::sync::atomic::{AtomicUsize, Ordering};

use foretide_data::words::count;
use rayon::prelude::*;

pub use demand::PastForecast;
pub use join::Join;

use crate::checks::refusal;
use crate::observer::Hushed;
use crate::{ErrorKind, Forecaster, Observer, Panel, Result, Settings, Table};
use demand::{Demand, Request};
use replay::{Replay, fitting_steps};

/// Events with forecasts beside them. Events in the same step share their values, so it is smaller than its table.
#[derive(Clone, Debug)]
pub struct Features {
    events: Table,
    names: Vec<String>,
    /// For each event, its row of `values`.
    rows: Vec<u32>,
    values: Vec<f64>,
}

impl Features {
    /// The new columns: the series, the step and any bound, as in `temp_h1`, `temp_h1_q90` and `temp_h1_lo_80`.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// One event's value in each new column, with NaN where no forecast existed.
    ///
    /// # Panics
    /// If there is no such event.
    pub fn of(&self, event: usize) -> &[f64] {
        &self.values[self.rows[event] as usize * self.names.len()..][..self.names.len()]
    }

    /// The events' own columns and rows, in their order, and then the new columns.
    pub fn table(&self) -> Table {
        self.beside(self.events.clone(), 0)
    }

    /// The same table in parts, so that it can be written without being held.
    pub fn batches(&self) -> impl Iterator<Item = Table> {
        const ROWS: usize = 1 << 14;
        (0..self.rows.len()).step_by(ROWS).map(|first| self.beside(self.events.slice(first..first + ROWS), first))
    }

    fn beside(&self, mut events: Table, first: usize) -> Table {
        for (column, name) in self.names.iter().enumerate() {
            events.make_room(name);
            events.push_numbers(name, (first..first + events.rows()).map(|event| self.of(event)[column]).collect());
        }
        events
    }

    fn report(self, observer: &dyn Observer) -> Self {
        let events = self.rows.len();
        let empty = (0..events).filter(|&event| self.of(event).iter().all(|value| value.is_nan())).count();
        let added = format!("added {} to {}", count(self.names.len(), "column"), count(events, "event"));
        match empty {
            0 => observer.outcome(&added),
            _ => observer.tell(format!(
                "{added}; {empty} had no forecast at their time, which is too early or past the horizon"
            )),
        }
        self
    }
}

/// Adds to each event the forecasts that existed at its time, made only from the rows that were complete by then.
///
/// The series' history is replayed: a model is fitted whenever the values have doubled, and takes the rows in between
/// as [`Forecaster::update`] would. The horizon counts from the event's own step. Events may come in any order. Those
/// before any forecast was possible, or beyond the reach of the last, get empty cells.
///
/// ```
/// use foretide::data::Format;
/// use foretide::{Join, Model, Panel, Reading, Settings, Table};
///
/// let csv = |text: &str| Table::from_bytes(text.as_bytes(), Format::Csv);
/// let sales = csv("date,sold\n2024-05-01,10\n2024-05-02,20\n2024-05-03,30\n")?;
/// let sales = Panel::from_table(&sales, None, &Reading::default(), &mut Vec::new())?;
/// let visits = csv("time,user\n2024-05-03 09:30,ada\n2024-05-01 18:00,bo\n")?;
///
/// let settings = Settings { horizon: Some(1), model: Model::Naive, ..Settings::default() };
/// let features = foretide::features(&visits, &sales, &settings, &Join::default(), &())?;
/// assert_eq!(features.names(), ["sold_h1"]);
/// assert_eq!(features.of(0), [20.0]);
/// assert!(features.of(1)[0].is_nan());
/// # Ok::<(), foretide::Error>(())
/// ```
///
/// # Errors
/// If a setting is wrong, an event's time is unreadable or not comparable with the series', or the observer cancels.
pub fn features(
    events: &Table,
    series: &Panel,
    settings: &Settings,
    join: &Join,
    observer: &dyn Observer,
) -> Result<Features> {
    settings.check()?;
    join.check(settings.horizon)?;
    let usual = || join.steps.iter().copied().fold(series.layout.calendar.default_horizon(), usize::max);
    let horizon = settings.horizon.unwrap_or_else(usual);
    let settings = Settings { horizon: Some(horizon + join.lead), ..settings.clone() };
    settings.check()?;
    let keys = series.series.iter().map(|series| &series.key);
    let demand = Demand::new(events, &series.layout, keys, join, horizon, observer)?;

    // Each fit serves the requests up to the next, and owes nothing to the others.
    let mut values = demand.blank();
    let mut requests = &demand.requests[..];
    let mut rows = &mut values[..];
    let mut terms = Vec::new();
    for fitted in fitting_steps(series).into_iter().rev() {
        let (own_requests, own_rows);
        (requests, own_requests) = requests.split_at(requests.partition_point(|request| request.cutoff < fitted));
        (rows, own_rows) = rows.split_at_mut(requests.len() * demand.width());
        terms.extend((!own_requests.is_empty()).then_some((fitted, own_requests, own_rows)));
    }
    let done = AtomicUsize::new(requests.len());
    let hushed = Hushed(observer);
    let serve = |(index, (fitted, requests, mut rows)): (usize, (i64, &[Request], &mut [f64]))| -> Result<()> {
        let mut replay = match Replay::fit(series, fitted, &settings, &hushed) {
            // The model needs more rows, so no forecast was possible yet.
            Err(error) if error.kind() == ErrorKind::Data => {
                if index == 0 {
                    observer.tell(error.note().clone().within("at the time of the last event"));
                }
                return Ok(());
            }
            replay => replay?,
        };
        for requests in requests.chunk_by(|a, b| a.cutoff == b.cutoff) {
            observer.advance("features", done.fetch_add(requests.len(), Ordering::Relaxed), demand.requests.len())?;
            let own_rows;
            (own_rows, rows) = rows.split_at_mut(requests.len() * demand.width());
            demand.answer(replay.at(requests[0].cutoff, &hushed)?, requests, own_rows)?;
        }
        Ok(())
    };
    // The longest terms come first, and each goes to the next thread that is free.
    terms.into_iter().enumerate().par_bridge().try_for_each(serve)?;
    Ok(demand.finish(events, values).report(observer))
}

impl Forecaster {
    /// Adds its present forecasts to events that come after its rows, in the columns that [`features`] gives.
    ///
    /// Its horizon must cover the lead and the steps. Earlier events get empty cells, since it has seen their future.
    ///
    /// # Errors
    /// As [`features`].
    pub fn features(&self, events: &Table, join: &Join, observer: &dyn Observer) -> Result<Features> {
        self.features_recalling(events, join, &|_| None, observer)
    }

    /// [`Self::features`] for a caller who has kept its past forecasts. Earlier events get what `recall` finds of those.
    pub fn features_recalling(
        &self,
        events: &Table,
        join: &Join,
        recall: &dyn Fn(PastForecast<'_>) -> Option<f64>,
        observer: &dyn Observer,
    ) -> Result<Features> {
        join.check(None)?;
        let needed = join.lead + join.steps.iter().max().unwrap_or(&1);
        if needed > self.horizon() {
            let has = count(self.horizon(), "step");
            return Err(refusal(format!(
                "the model forecasts {has}, but {needed} are needed; fit it with that horizon"
            )));
        }
        let keys = self.series().map(|series| &series.key);
        let demand = Demand::new(events, self.layout(), keys, join, self.horizon() - join.lead, observer)?;
        let end = self.series().map(|series| series.end()).max().unwrap_or(i64::MAX);
        let first = demand.requests.partition_point(|request| request.cutoff < end);
        if first > 0 {
            let last = self.layout().calendar.label(end - 1);
            observer.tell(format!("the model has rows up to {last}, which some events could not have known"));
        }
        let mut values = demand.blank();
        if self.forecasts_plain_medians() {
            demand.recall(recall, &demand.requests[..first], &mut values);
        }
        demand.answer(self, &demand.requests[first..], &mut values[first * demand.width()..])?;
        Ok(demand.finish(events, values).report(observer))
    }
}
