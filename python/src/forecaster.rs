//! A fitted model, which Python threads may share.

use std::path::PathBuf;
use std::sync::{PoisonError, RwLock, RwLockReadGuard};

use foretide::data::store::Repeats;
use foretide::{Explaining, Join, Observer, Panel, Request, Result, Settings};
use foretide_report::{ForecastPlot, explanation_page};
use pyo3::prelude::*;
use serde_json::json;

use crate::errors::OrRaise;
use crate::job::Job;
use crate::options::{self, Json};
use crate::plots::{Plot, drawn};
use crate::tables::{Arrow, Data, Source, arrow, optional};

#[pyclass(frozen, module = "foretide._native")]
pub(crate) struct Forecaster(Box<RwLock<foretide::Forecaster>>);

/// Reads new rows and future covariates, if there are any.
fn read(
    model: &foretide::Forecaster,
    [rows, future]: [Option<Source>; 2],
    observer: &dyn Observer,
) -> Result<Option<Panel>> {
    let rows = optional(rows.as_ref())?;
    let future = optional(future.as_ref())?;
    (rows.is_some() || future.is_some()).then(|| model.read(rows.as_ref(), future.as_ref(), observer)).transpose()
}

fn forecast(
    model: &foretide::Forecaster,
    panel: Option<Panel>,
    request: &Request,
    observer: &dyn Observer,
) -> Result<foretide::Forecast> {
    let forecast =
        panel.map_or_else(|| model.forecast_with(request), |panel| model.forecast_after_with(panel, request))?;
    forecast.notes().iter().for_each(|note| observer.report(note));
    Ok(forecast)
}

impl Forecaster {
    pub(crate) fn decode(bytes: &[u8]) -> Result<Self> {
        foretide::Forecaster::from_bytes(bytes).map(|model| Self(Box::new(model.into())))
    }

    fn model(&self) -> RwLockReadGuard<'_, foretide::Forecaster> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }
}

#[pymethods]
impl Forecaster {
    #[new]
    fn unpickle(py: Python<'_>, bytes: &[u8]) -> PyResult<Self> {
        py.detach(|| Self::decode(bytes)).or_raise(py)
    }

    fn __getnewargs__(&self, py: Python<'_>) -> PyResult<(Vec<u8>,)> {
        py.detach(|| Ok((self.model().to_bytes()?,))).or_raise(py)
    }

    #[staticmethod]
    fn fit(job: Job<'_>, data: Data, settings: Json<Settings>) -> PyResult<Self> {
        job.run(|observer| {
            settings.0.check()?;
            Ok(Self(Box::new(foretide::Forecaster::fit(data.panel(observer)?, &settings.0, observer)?.into())))
        })
    }

    fn forecast(
        &self,
        job: Job<'_>,
        rows: Option<Source>,
        future: Option<Source>,
        horizon: Json<Option<usize>>,
        request: Json<Request>,
    ) -> PyResult<Arrow> {
        job.run(|observer| {
            let model = self.model();
            let later = read(&model, [rows, future], observer)?;
            if later.is_none() {
                model.note_on_retired().iter().for_each(|note| observer.outcome(note));
            }
            let forecast = forecast(&model, later, &request.0, observer)?;
            arrow(&forecast.shortened(horizon.0.unwrap_or(model.horizon()))?.table()?)
        })
    }

    fn update(&self, job: Job<'_>, rows: Option<Source>, future: Option<Source>, all_new: bool) -> PyResult<String> {
        job.run(|observer| {
            let rows = optional(rows.as_ref())?;
            let future = optional(future.as_ref())?;
            let mut model = self.0.write().unwrap_or_else(PoisonError::into_inner);
            let repeats = if all_new { Repeats::New } else { Repeats::Unknown };
            let panel = model.read_as(repeats, rows.as_ref(), future.as_ref(), observer)?;
            let update = model.update(panel, observer)?;
            observer.outcome(&update.to_string());
            Ok(options::json(&update))
        })
    }

    fn anomalies(&self, job: Job<'_>, rows: Source, threshold: f64) -> PyResult<Arrow> {
        job.run(|observer| {
            let model = self.model();
            let panel = model.read(Some(&rows.table()?), None, observer)?;
            arrow(&model.anomalies(panel, threshold, observer)?.table()?)
        })
    }

    fn fitted(&self, job: Job<'_>) -> PyResult<Arrow> {
        job.run(|_| arrow(&self.model().fitted()?))
    }

    fn features(&self, job: Job<'_>, source: Source, join: Json<Join>) -> PyResult<Arrow> {
        job.run(|observer| {
            let events = source.table()?;
            let features = self.model().features(&events, &join.0, observer)?;
            arrow(&source.extended(features.table(), events.columns().len()))
        })
    }

    fn plot(
        &self,
        job: Job<'_>,
        future: Option<Source>,
        levels: Json<Vec<f64>>,
        series: Vec<String>,
    ) -> PyResult<Plot> {
        job.run(|observer| {
            let model = self.model();
            let forecast = forecast(
                &model,
                read(&model, [None, future], observer)?,
                &Request::levels(&drawn(levels.0)),
                observer,
            )?;
            Ok(Plot::of(&ForecastPlot::new(&forecast, model.series().chain(model.totals())).only(&series)?))
        })
    }

    /// The page, and the facts.
    fn explain(&self, job: Job<'_>, future: Option<Source>, series: Vec<String>) -> PyResult<(Plot, String)> {
        job.run(|observer| {
            let model = self.model();
            let facts =
                model.explain(&Explaining { series, future: read(&model, [None, future], observer)? }, observer)?;
            Ok((Plot::of_page(explanation_page(&facts)), options::json(&facts)))
        })
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        py.detach(|| self.model().save(path)).or_raise(py)
    }

    fn findings(&self, py: Python<'_>) -> String {
        py.detach(|| options::json(&Vec::from_iter(self.model().findings())))
    }

    fn facts(&self, py: Python<'_>) -> String {
        py.detach(|| {
            let model = self.model();
            let scoreboard = model.scoreboard().total().map(|total| {
                let foretide::Snapshot { scored, learning, frozen, seasonal_naive, .. } = total;
                json!({ "scored": scored, "learning": learning, "frozen": frozen, "seasonal_naive": seasonal_naive })
            });
            options::json(&json!({
                "horizon": model.horizon(),
                "seasons": model.seasons(),
                "series": model.series().len(),
                "retired": Vec::from_iter(model.retired().iter().map(ToString::to_string)),
                "summary": model.summary(),
                "weights": model.weights(),
                "scoreboard": scoreboard,
            }))
        })
    }
}
