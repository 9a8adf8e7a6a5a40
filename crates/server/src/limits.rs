//! Bounds on what clients can make the server hold or do. `docs/service.md` states each.

use std::time::Duration;

use crate::problem::{Problem, Result};

/// Bytes in a batch of rows.
pub(crate) const BATCH_BYTES: usize = 32 << 20;
/// Bytes in an uploaded model file.
pub(crate) const MODEL_BYTES: usize = 512 << 20;
/// Bytes of all the bodies that are arriving or queued.
pub(crate) const QUEUED_BYTES: usize = 1 << 30;
/// Time for one body to arrive.
pub(crate) const UPLOAD_TIME: Duration = Duration::from_secs(300);
/// Open connections.
pub(crate) const CONNECTIONS: usize = 8192;
/// Batches that wait for one stream or learner.
pub(crate) const QUEUED_BATCHES: usize = 256;
/// Forecasts and predictions that wait for one stream or learner.
pub(crate) const QUEUED_QUESTIONS: usize = 1024;
/// Streams, and also learners.
pub(crate) const RESOURCES: usize = 256;
/// Characters in the name of a stream or learner.
pub(crate) const NAME: usize = 64;
/// Series in a stream that are not retired.
pub(crate) const SERIES: usize = 100_000;
/// Those and the retired ones.
pub(crate) const ALL_SERIES: usize = 1_000_000;
/// Steps in a forecast.
pub(crate) const HORIZON: usize = 10_000;
/// Series in a stream, times its horizon.
pub(crate) const FORECAST_STEPS: usize = 5_000_000;
/// Values and covariates that a stream retains, and that one batch adds, gaps included.
pub(crate) const CELLS: usize = 25_000_000;
/// Numbers in one answer.
pub(crate) const ANSWER_VALUES: usize = 10_000_000;
/// Series in a stream that have metrics of their own, and whose past forecasts are kept.
pub(crate) const TRACKED: usize = 10_000;
/// Past forecasts that are kept of one series, and their steps over all series of a stream.
pub(crate) const ISSUED_FORECASTS: usize = 1000;
pub(crate) const ISSUED_STEPS: usize = 1_000_000;
/// The newest anomalies that a stream remembers.
pub(crate) const ANOMALIES: usize = 10_000;
/// Bytes of forecasts that a stream remembers between two batches.
pub(crate) const CACHED_BYTES: usize = 32 << 20;
/// The latest batches of a stream or learner whose retries are recognised.
pub(crate) const RETRIES: usize = 100_000;

/// Refuses with 413 if `found` is past `limit`.
pub(crate) fn check(what: &str, found: usize, limit: usize, advice: &str) -> Result<()> {
    if found > limit {
        return Err(Problem::too_large(format!("{found} {what} is past the limit of {limit}; {advice}")));
    }
    Ok(())
}
