//! Judging rows, by a new model or a fitted one.

use foretide::{Anomalies, Result, Settings};
use foretide_report::AnomalyPlot;
use pyo3::prelude::*;

use crate::job::Job;
use crate::options::Json;
use crate::plots::Plot;
use crate::tables::{Arrow, Data, arrow};

#[pyfunction]
pub(crate) fn anomalies(job: Job<'_>, data: Data, settings: Json<Settings>, threshold: f64) -> PyResult<Arrow> {
    job.run(|observer| arrow(&judge(data, &settings.0, threshold, observer)?.table()?))
}

#[pyfunction]
pub(crate) fn plot_anomalies(
    job: Job<'_>,
    data: Data,
    settings: Json<Settings>,
    threshold: f64,
    series: Vec<String>,
) -> PyResult<Plot> {
    job.run(|observer| Ok(Plot::of(&AnomalyPlot::new(&judge(data, &settings.0, threshold, observer)?).only(&series)?)))
}

fn judge(data: Data, settings: &Settings, threshold: f64, observer: &dyn foretide::Observer) -> Result<Anomalies> {
    settings.check()?;
    foretide::anomalies(data.panel(observer)?, settings, threshold, observer)
}
