//! The forecasts that some events need, and where each goes in their table.

use foretide_data::setting::{ON, STEPS, TARGET};
use foretide_data::words::{count, list};
use foretide_data::{Key, Layout, Table, limits};
use indexmap::IndexSet;
use rayon::prelude::*;

use super::join::Statistic;
use super::{Features, Join};
use crate::events::MOST_FEATURES;
use crate::{Error, ErrorKind, Forecaster, Observer, Result};

/// What events with the same ids in the same step all get.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Request {
    /// The first step that its forecasts may not have seen.
    pub(super) cutoff: i64,
    group: u32,
}

/// One number of the newest forecast that was made before a series had a row at some step.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct PastForecast<'a> {
    /// The series.
    pub key: &'a Key,
    /// The first step that the forecast may not have seen.
    pub cutoff: i64,
    /// The step that was forecast.
    pub step: i64,
    /// An interval's level, and whether its upper bound is wanted. `None` for the forecast itself.
    pub bound: Option<(f64, bool)>,
}

pub(super) struct Demand<'a> {
    /// Ascending, and each once.
    pub(super) requests: Vec<Request>,
    /// The request of each event.
    asked: Vec<u32>,
    /// For each group of events, its series and the first column of each.
    members: Vec<Vec<(&'a Key, usize)>>,
    names: Vec<String>,
    /// How far after the cutoff each chosen step lies.
    offsets: Vec<usize>,
    statistics: Vec<Statistic>,
}

impl<'a> Demand<'a> {
    pub(super) fn new(
        events: &Table,
        layout: &Layout,
        keys: impl Iterator<Item = &'a Key>,
        join: &Join,
        horizon: usize,
        observer: &dyn Observer,
    ) -> Result<Self> {
        if events.rows() == 0 {
            return Err(events.error("there are no events, only a header"));
        }
        events.notes().iter().for_each(|note| observer.report(note));
        let steps = join.steps(horizon);
        let statistics = join.statistics()?;
        let matches = layout.match_events(events, &join.reading, join.instants)?;
        let mut members = vec![Vec::new(); matches.group_count()];
        let mut slots = IndexSet::new();
        for key in keys {
            let first = slots.insert_full(matches.distinction(key)).0 * steps.len() * statistics.len();
            matches.group_of(key).into_iter().for_each(|group| members[group as usize].push((key, first)));
        }
        let width = slots.len() * steps.len() * statistics.len();
        if width > MOST_FEATURES {
            let advice = format!("choose fewer with {STEPS} or {TARGET}, or match the series' ids with {ON}");
            let message = format!("{width} new columns is past the limit of {MOST_FEATURES}; {advice}");
            return Err(Error::new(ErrorKind::Limit, message));
        }
        if !matches.unmatched.is_empty() {
            let ids = list(&matches.unmatched);
            let series = slots.len();
            observer.tell(format!("the events lack {ids}, so each gets {series} series; {ON} names a column to match"));
        }
        let is_stranger = |group: &&u32| members[**group as usize].is_empty();
        if let strangers @ 1.. = matches.groups.iter().filter(is_stranger).count() {
            observer.tell(format!("no series has the id of {}", count(strangers, "event")));
        }
        let mut names = Vec::with_capacity(width);
        for slot in &slots {
            let series = if slot.is_empty() { "forecast".into() } else { slot.join("_") };
            for step in &steps {
                names.extend(statistics.iter().map(|statistic| format!("{series}_h{step}{}", statistic.suffix)));
            }
        }

        let request = |(step, &group): (&i64, &u32)| Request { cutoff: step.saturating_sub(join.lead as i64), group };
        let each = matches.steps.par_iter().zip(&matches.groups).map(request);
        let mut requests: Vec<Request> = each.clone().collect();
        requests.par_sort_unstable();
        requests.dedup();
        requests.shrink_to_fit();
        if requests.len() * width > limits::ROWS {
            let values = requests.len() * width;
            let limit = limits::ROWS;
            let message = format!("{values} forecasts is past the limit of {limit}; choose fewer with {STEPS}");
            return Err(Error::new(ErrorKind::Limit, message));
        }
        let asked = each.map(|request| requests.partition_point(|other| *other < request) as u32).collect();
        let offsets = steps.iter().map(|step| join.lead + step - 1).collect();
        Ok(Self { requests, asked, members, names, offsets, statistics })
    }

    /// An empty row for each request.
    pub(super) fn blank(&self) -> Vec<f64> {
        vec![f64::NAN; self.requests.len() * self.width()]
    }

    pub(super) fn width(&self) -> usize {
        self.names.len()
    }

    /// Fills the rows of `requests`, from a model that has seen nothing at or after any of their cutoffs.
    ///
    /// A series whose newest rows are missing gives its last forecast, as far as that reaches.
    pub(super) fn answer(&self, model: &Forecaster, requests: &[Request], rows: &mut [f64]) -> Result<()> {
        let mut tracks = IndexSet::new();
        let mut places = Vec::new();
        let horizon = model.horizon();
        for (row, request) in requests.iter().enumerate() {
            for &(key, column) in &self.members[request.group as usize] {
                let Some(track) = model.find(key) else { continue };
                let age = request.cutoff.abs_diff(model.history.tracks()[track].end()).min(horizon as u64) as usize;
                if age + self.offsets[0] < horizon {
                    places.push((row * self.width() + column, tracks.insert_full(track).0, age));
                }
            }
        }
        let levels: Vec<f64> = self.statistics.iter().filter_map(Statistic::level).collect();
        let medians = crate::Request { levels, point: crate::Point::Median, ..Default::default() };
        let forecast = model.predict(&model.history, &Vec::from_iter(tracks), &medians)?;
        let sources: Vec<&[f64]> = self.statistics.iter().map(|statistic| statistic.of(&forecast)).collect();
        for (first, origin, age) in places {
            let steps = self.offsets.iter().map(|offset| age + offset).take_while(|&step| step < horizon);
            let values = steps.flat_map(|step| sources.iter().map(move |source| source[origin * horizon + step]));
            rows[first..].iter_mut().zip(values).for_each(|(cell, value)| *cell = value);
        }
        Ok(())
    }

    /// Fills the rows of `requests` from forecasts that were kept.
    pub(super) fn recall(
        &self,
        recall: &dyn Fn(PastForecast<'_>) -> Option<f64>,
        requests: &[Request],
        rows: &mut [f64],
    ) {
        for (row, &Request { cutoff, group }) in requests.iter().enumerate() {
            for &(key, column) in &self.members[group as usize] {
                let steps = self.offsets.iter().map(|&offset| cutoff + offset as i64);
                let wanted =
                    steps.flat_map(|step| self.statistics.iter().map(move |statistic| (step, statistic.bound)));
                for (cell, (step, bound)) in rows[row * self.width() + column..].iter_mut().zip(wanted) {
                    *cell = recall(PastForecast { key, cutoff, step, bound }).unwrap_or(f64::NAN);
                }
            }
        }
    }

    pub(super) fn finish(self, events: &Table, values: Vec<f64>) -> Features {
        Features { events: events.clone(), names: self.names, rows: self.asked, values }
    }
}
