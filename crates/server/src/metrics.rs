//! Prometheus metrics. Their labels are routes, and the names of streams, learners and tracked series.

use std::sync::atomic::AtomicU64;
use std::time::Duration;

use cpu_time::ProcessTime;
use foretide::Judgement;
use prometheus_client::encoding::text;
use prometheus_client::metrics::counter::{ConstCounter, Counter};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use crate::learners::LearnerStatus;
use crate::problem::{Problem, Result};
use crate::streams::{SeriesMetrics, StreamState, StreamStatus};

pub(crate) const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

type Labels<const N: usize> = [(&'static str, String); N];

pub(crate) struct Metrics {
    requests: Family<Labels<3>, Counter>,
    durations: Family<Labels<2>, Histogram, fn() -> Histogram>,
}

/// Registers a gauge with a value for each of `resources` that has one.
fn gauge<T>(
    registry: &mut Registry,
    (kind, resources): (&'static str, &[(&String, &T)]),
    name: &str,
    help: &str,
    value: fn(&T) -> Option<f64>,
) {
    let family = Family::<Labels<1>, Gauge<f64, AtomicU64>>::default();
    for (label, value) in resources.iter().filter_map(|(label, status)| Some((label, value(status)?))) {
        family.get_or_create(&[(kind, label.to_string())]).set(value);
    }
    registry.register(format!("foretide_{kind}_{name}"), help, family);
}

/// The tracked series of each stream, by its name.
pub(crate) type Tracked = [(String, Vec<SeriesMetrics>)];

fn register_series(registry: &mut Registry, tracked: &Tracked) {
    let all = tracked.iter().flat_map(|(stream, all)| all.iter().map(move |series| (stream, series)));
    let all = all.map(|(stream, series)| ([("stream", stream.clone()), ("series", series.name.clone())], series));
    let all = Vec::from_iter(all);
    let anomalies = Family::<Labels<2>, Counter>::default();
    all.iter().for_each(|(labels, series)| _ = anomalies.get_or_create(labels).inc_by(series.anomalies));
    registry.register("foretide_series_anomalies", "Anomalies found", anomalies);
    let mut each = |name: &str, help: &str, value: fn(&Judgement) -> f64| {
        let family = Family::<Labels<2>, Gauge<f64, AtomicU64>>::default();
        for (labels, row) in all.iter().filter_map(|(labels, series)| Some((labels, series.latest?))) {
            family.get_or_create(labels).set(value(&row));
        }
        registry.register(format!("foretide_series_{name}"), help, family);
    };
    each("value", "The newest value", |row| row.value);
    each("forecast", "Its forecast", |row| row.expected.median);
    each("lower", "The lower bound of its 99% interval", |row| row.expected.low);
    each("upper", "The upper bound", |row| row.expected.high);
    each("score", "Its distance from the forecast, which is 1 at a bound", |row| row.score);
}

impl Metrics {
    pub(crate) fn new() -> Self {
        let durations: fn() -> Histogram = || Histogram::new(exponential_buckets(0.000_1, 4.0, 10));
        Self { requests: Family::default(), durations: Family::new_with_constructor(durations) }
    }

    pub(crate) fn record(&self, method: &str, route: &str, status: &str, duration: Duration) {
        let labels = [("method", method.to_owned()), ("route", route.to_owned())];
        self.durations.get_or_create(&labels).observe(duration.as_secs_f64());
        let [method, route] = labels;
        self.requests.get_or_create(&[method, route, ("status", status.to_owned())]).inc();
    }

    pub(crate) fn render(
        &self,
        streams: &[StreamStatus],
        tracked: &Tracked,
        learners: &[LearnerStatus],
    ) -> Result<String> {
        let registry = &mut Registry::default();
        registry.register("foretide_requests", "Requests answered", self.requests.clone());
        registry.register("foretide_request_duration_seconds", "Time to answer", self.durations.clone());
        let cpu = ConstCounter::new(ProcessTime::now().as_duration().as_secs_f64());
        registry.register("process_cpu_seconds", "CPU time used", cpu);

        register_series(registry, tracked);
        let anomalies = Family::<Labels<1>, Counter>::default();
        for stream in streams {
            anomalies.get_or_create(&[("stream", stream.name.clone())]).inc_by(stream.anomalies);
        }
        registry.register("foretide_stream_anomalies", "Anomalies found in all its series", anomalies);
        let streams = Vec::from_iter(streams.iter().map(|stream| (&stream.name, stream)));
        let mut each = |name, help, value| gauge::<StreamStatus>(registry, ("stream", &streams), name, help, value);
        each("observations", "Rows stored", |stream| Some(stream.observations as f64));
        each("series", "Series", |stream| Some(stream.series as f64));
        each("fitting", "Whether a fit is due or running", |stream| Some(stream.fitting.into()));
        each("fits", "Fits that have come due", |stream| Some(stream.fits as f64));
        each("fit_failed", "Whether the latest fit failed", |stream| Some(stream.error.is_some().into()));
        each("failed", "Whether it cannot forecast", |stream| Some((stream.state == StreamState::Failed).into()));
        each("error", "Scaled error since the fit", |stream| Some(stream.scores.as_ref()?.learning));
        each("frozen_error", "The same without learning", |stream| Some(stream.scores.as_ref()?.frozen));
        each("naive_error", "That of seasonal naive", |stream| Some(stream.scores.as_ref()?.seasonal_naive));

        let learners = Vec::from_iter(learners.iter().map(|learner| (&learner.name, learner)));
        let mut each = |name, help, value| gauge::<LearnerStatus>(registry, ("learner", &learners), name, help, value);
        each("events", "Events learned", |learner| Some(learner.events as f64));
        each("failed", "Whether it is out of service", |learner| Some(learner.error.is_some().into()));
        each("loss", "Log loss or RMSE over all events", |learner| Some(learner.scores.as_ref()?.loss));
        each("constant_loss", "That of the best constant", |learner| Some(learner.scores.as_ref()?.constant_loss));

        let mut page = String::new();
        text::encode(&mut page, registry).map_err(Problem::internal)?;
        Ok(page)
    }
}
