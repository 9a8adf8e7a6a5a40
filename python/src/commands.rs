//! The calls that keep no state.

use std::ffi::OsString;
use std::path::PathBuf;

use foretide::data::model_file::{self, Kind};
use foretide::{Error, Folds, Grouping, Inspection, Join, Model, Panel, Protocol, Request, Score, Settings, Table};
use pyo3::prelude::*;

use crate::events::EventLearner;
use crate::forecaster::Forecaster;
use crate::job::Job;
use crate::options::{Json, json};
use crate::tables::{Arrow, Data, Source, arrow};

/// Runs the `foretide` command, and returns its exit status.
#[pyfunction]
pub(crate) fn main(py: Python<'_>, args: Vec<OsString>) -> u8 {
    py.detach(|| foretide_cli::run(args))
}

#[pyfunction]
pub(crate) fn our_name_for(guess: &str) -> Option<&'static str> {
    foretide_cli::our_name_for(guess)
}

#[pyfunction]
pub(crate) fn example(job: Job<'_>) -> PyResult<Arrow> {
    job.run(|_| arrow(&Table::example()))
}

#[pyfunction]
pub(crate) fn forecast(
    job: Job<'_>,
    data: Data,
    settings: Json<Settings>,
    models: Json<Vec<Model>>,
    request: Json<Request>,
) -> PyResult<Arrow> {
    job.run(|observer| {
        let request = settings.0.check_with(&models.0).and_then(|()| request.0.checked())?;
        let models = foretide::Forecaster::fit_each(
            request.origin.cut(data.panel(observer)?)?,
            &settings.0,
            &models.0,
            observer,
        )?;
        let forecasts = models.iter().map(|model| model.forecast_with(&request)).collect::<Result<Vec<_>, _>>()?;
        forecasts.iter().flat_map(|forecast| forecast.notes()).for_each(|note| observer.report(note));
        arrow(&forecasts[0].table_beside(&forecasts[1..])?)
    })
}

#[pyfunction]
pub(crate) fn backtest(
    job: Job<'_>,
    data: Data,
    settings: Json<Settings>,
    folds: Json<Folds>,
    scores: Json<Option<Grouping>>,
) -> PyResult<Arrow> {
    job.run(|observer| {
        folds.0.check(&settings.0)?;
        let panel = data.panel(observer)?;
        scores.0.unwrap_or_default().check(&panel.layout.calendar)?;
        let backtest = foretide::backtest(&panel, &settings.0, &folds.0, observer)?;
        if let Some(grouping) = scores.0 {
            return arrow(&Score::table(&backtest.scores(grouping)));
        }
        observer.outcome(&backtest.summary());
        arrow(&backtest.table()?)
    })
}

#[pyfunction]
pub(crate) fn evaluate(
    job: Job<'_>,
    source: Source,
    settings: Json<Settings>,
    protocol: Json<Protocol>,
    split: Option<&str>,
) -> PyResult<String> {
    job.run(|observer| {
        let split = settings.0.check().and_then(|()| split.map(str::parse).transpose())?;
        let panel = match &source {
            Source::File(path) => Panel::read_as_written(path)?,
            Source::Frame(_) => Panel::as_written(&source.table()?)?,
        };
        Ok(json(&foretide::evaluate(panel, &settings.0, protocol.0, split, observer)?))
    })
}

#[pyfunction]
pub(crate) fn features(
    job: Job<'_>,
    source: Source,
    data: Data,
    settings: Json<Settings>,
    join: Json<Join>,
) -> PyResult<Arrow> {
    job.run(|observer| {
        settings.0.check().and_then(|()| join.0.check(settings.0.horizon))?;
        let events = source.table()?;
        let features = foretide::features(&events, &data.panel(observer)?, &settings.0, &join.0, observer)?;
        arrow(&source.extended(features.table(), events.columns().len()))
    })
}

/// The report as text, its facts but for the series as JSON, and the table of series.
#[pyfunction]
pub(crate) fn inspect(job: Job<'_>, data: Data, settings: Json<Settings>) -> PyResult<(String, String, Arrow)> {
    job.run(|observer| {
        let report = Inspection::with(&data.panel(observer)?, &settings.0)?;
        let text = report.to_string();
        let series = arrow(&report.table())?;
        Ok((text, json(&Inspection { series: Vec::new(), ..report }), series))
    })
}

#[derive(IntoPyObject)]
pub(crate) enum Loaded {
    Forecaster(Forecaster),
    Events(EventLearner),
}

/// Reads a model file of either kind.
#[pyfunction]
pub(crate) fn load(job: Job<'_>, path: PathBuf) -> PyResult<Loaded> {
    job.run(|_| {
        let bytes = std::fs::read(&path).map_err(|cause| Error::file("read", &path, cause))?;
        let loaded = model_file::kind(&bytes).and_then(|kind| match kind {
            Kind::Forecaster => Forecaster::decode(&bytes).map(Loaded::Forecaster),
            Kind::Events => EventLearner::decode(&bytes).map(Loaded::Events),
        });
        loaded.map_err(|error| error.within(path.display()))
    })
}
