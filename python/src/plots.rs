//! Pictures and explanations, ready to be shown or saved.

use std::path::PathBuf;

use foretide::data::write_atomically;
use foretide::{Error, ErrorKind, Folds, Settings};
use foretide_report::charts::{Figure, Page};
use foretide_report::{BacktestPlot, Format, LEVELS};
use pyo3::prelude::*;

use crate::job::Job;
use crate::options::Json;
use crate::tables::Data;

/// A page, with the still picture that goes with it unless it is an explanation.
#[pyclass(frozen, module = "foretide._native")]
pub(crate) struct Plot {
    figure: Option<Figure>,
    page: Page,
}

impl Plot {
    pub(crate) fn of(plot: &impl foretide_report::Plot) -> Self {
        Self { figure: Some(plot.figure()), page: plot.page() }
    }

    pub(crate) fn of_page(page: Page) -> Self {
        Self { figure: None, page }
    }

    fn bytes(&self, format: Format) -> foretide::Result<Vec<u8>> {
        match (format, &self.figure) {
            (Format::Html, _) => Ok(self.page.html().into()),
            (Format::Svg, Some(figure)) => Ok(figure.svg().into()),
            (Format::Png, Some(figure)) => Ok(figure.png()),
            (_, None) => Err(Error::new(ErrorKind::Settings, "an explanation is a page; end its name in .html")),
        }
    }
}

#[pymethods]
impl Plot {
    /// The content that a file of this name would have.
    fn content(&self, job: Job<'_>, name: PathBuf) -> PyResult<Vec<u8>> {
        job.run(|_| self.bytes(Format::of(&name)?))
    }

    fn save(&self, job: Job<'_>, path: PathBuf) -> PyResult<()> {
        job.run(|_| {
            let bytes = self.bytes(Format::of(&path)?)?;
            write_atomically(&path, |out| Ok(out.write_all(&bytes)?))
        })
    }
}

/// The levels asked for, or else the usual ones.
pub(crate) fn drawn(levels: Vec<f64>) -> Vec<f64> {
    if levels.is_empty() { LEVELS.into() } else { levels }
}

#[pyfunction]
pub(crate) fn plot_backtest(
    job: Job<'_>,
    data: Data,
    settings: Json<Settings>,
    folds: Json<Folds>,
    series: Vec<String>,
) -> PyResult<Plot> {
    job.run(|observer| {
        let Json(folds) = folds;
        let folds = Folds { levels: drawn(folds.levels), ..folds };
        let panel = folds.check(&settings.0).and_then(|()| data.panel(observer))?;
        let backtest = foretide::backtest(&panel, &settings.0, &folds, observer)?;
        Ok(Plot::of(&BacktestPlot::new(&backtest, &panel).only(&series)?))
    })
}
