//! Judging a stream's rows as they come, and remembering the anomalies.

use std::collections::{HashSet, VecDeque};

use foretide::{Anomalies, Forecaster, Judged, Judgement, Monitor, Observer, Panel, Table};
use foretide_data::Key;

use super::history::name;
use super::{RowsQuery, Stream};
use crate::limits;
use crate::problem::Result;

pub(super) type Anomaly = (Key, Judgement);

#[derive(Default)]
pub(super) struct Alerts {
    pub monitor: Monitor,
    /// In the order in which they were found.
    pub recent: VecDeque<Anomaly>,
    pub total: u64,
}

/// What Prometheus is told of one series.
pub(crate) struct SeriesMetrics {
    pub name: String,
    pub latest: Option<Judgement>,
    pub anomalies: u64,
}

impl Alerts {
    /// Has the model follow some rows, and returns how many of the [recent](Self::recent) anomalies are among those.
    pub(super) fn follow(
        &mut self,
        model: &mut Forecaster,
        rows: Panel,
        threshold: f64,
        observer: &dyn Observer,
    ) -> foretide::Result<usize> {
        let mut found = Vec::new();
        for Judged { key, rows } in self.monitor.follow(model, rows, threshold, observer)? {
            found.extend(rows.into_iter().filter(|row| row.is_anomaly).map(|row| (key.clone(), row)));
        }
        found.sort_by_key(|(_, row)| row.step);
        let count = found.len();
        self.total += count as u64;
        self.recent.extend(found);
        self.recent.drain(..self.recent.len().saturating_sub(limits::ANOMALIES));
        Ok(count.min(limits::ANOMALIES))
    }
}

impl Stream {
    /// The newest anomalies of some series or of all, oldest first.
    pub(super) fn recent_anomalies(&self, query: &RowsQuery) -> Result<Vec<&Anomaly>> {
        let named = if query.id.is_empty() { Vec::new() } else { self.select(&query.id)? };
        let wanted = HashSet::<&Key>::from_iter(named.iter().map(|series| &series.key));
        let matching = self.alerts.recent.iter().rev().filter(|(key, _)| wanted.is_empty() || wanted.contains(key));
        let mut newest = Vec::from_iter(matching.take(query.last.unwrap_or(usize::MAX)));
        newest.reverse();
        Ok(newest)
    }

    pub(crate) fn anomalies(&self, query: &RowsQuery) -> Result<Table> {
        let history = self.history()?;
        let judged = |(key, row): &Anomaly| Judged { key: key.clone(), rows: vec![*row] };
        let rows = self.recent_anomalies(query)?.into_iter().map(judged).collect();
        Ok(Anomalies::new(history.layout().clone(), self.plan.model.model.name(), rows).table()?)
    }

    pub(crate) fn series_metrics(&self) -> Vec<SeriesMetrics> {
        let Ok(history) = self.history() else { return Vec::new() };
        let monitor = &self.alerts.monitor;
        let tracked = history.series().iter().take(self.plan.tracked).map(|series| &series.key);
        let metrics = |key: &Key| SeriesMetrics {
            name: name(key, history.layout()),
            latest: monitor.latest(key),
            anomalies: monitor.anomalies(key),
        };
        tracked.map(metrics).collect()
    }
}
