//! The steps of [`foretide::cluster`], as objects that pickle, for Ray and Spark to carry.

use foretide::cluster::{self, Goal};
use foretide::data::Layout;
use foretide::{Error, ErrorKind, Observer, Panel, Result, Settings, Table};
use pyo3::prelude::*;

use crate::errors::OrRaise;
use crate::job::Job;
use crate::options::Json;
use crate::tables::{Arrow, Data, Source, arrow, noting, optional};

fn garbled(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::ModelFile, format!("the driver and a worker disagree ({cause}); install one Foretide on all"))
}

/// Defines a class that wraps the library's type of the same name and pickles it, with further methods.
macro_rules! carried {
    ($name:ident { $($methods:tt)* }) => {
        #[pyclass(frozen, module = "foretide._native")]
        pub(crate) struct $name(cluster::$name);

        #[pymethods]
        impl $name {
            #[new]
            fn unpickle(py: Python<'_>, bytes: &[u8]) -> PyResult<Self> {
                rmp_serde::from_slice(bytes).map(Self).map_err(garbled).or_raise(py)
            }

            fn __getnewargs__(&self, py: Python<'_>) -> PyResult<(Vec<u8>,)> {
                rmp_serde::to_vec_named(&self.0).map(|bytes| (bytes,)).map_err(garbled).or_raise(py)
            }

            $($methods)*
        }
    };
}

fn read(layout: &Layout, part: &Source, future: Option<&Source>, observer: &dyn Observer) -> Result<Panel> {
    let part = part.table()?;
    if part.rows() == 0 {
        return Ok(Panel { layout: layout.clone(), series: Vec::new() });
    }
    noting(observer, |notes| layout.part(&part, optional(future)?.as_ref(), notes))
}

#[pyfunction]
pub(crate) fn check_goal(py: Python<'_>, settings: Json<Settings>, goal: Json<Goal>) -> PyResult<()> {
    goal.0.check(&settings.0).or_raise(py)
}

/// A table whose one column, `ticket`, has each row's.
#[pyfunction]
pub(crate) fn tickets(job: Job<'_>, part: Source, ids: Vec<String>) -> PyResult<Arrow> {
    job.run(|_| {
        let mut table = Table::new();
        table.push_integers("ticket", cluster::tickets(&part.table()?, &ids)?);
        arrow(&table)
    })
}

carried!(Census {
    #[staticmethod]
    fn of(job: Job<'_>, part: Source, ids: Vec<String>, most_rows: usize) -> PyResult<Self> {
        job.run(|_| Ok(Self(cluster::Census::of(&cluster::tickets(&part.table()?, &ids)?, most_rows))))
    }

    fn __add__(&self, other: &Self) -> Self {
        Self(self.0.clone().merge(other.0.clone()))
    }

    #[getter]
    fn last_ticket(&self) -> i64 {
        self.0.last_ticket()
    }
});

carried!(Tally {
    fn __add__(&self, other: &Self) -> Self {
        Self(self.0.clone().merge(other.0.clone()))
    }
});

carried!(Plan {
    #[staticmethod]
    fn train(job: Job<'_>, sample: Data, census: &Census, settings: Json<Settings>, goal: Json<Goal>) -> PyResult<Self> {
        job.run(|observer| {
            let sample = sample.panel(observer)?;
            cluster::Plan::new(&sample, census.0.series(sample.series.len()), &settings.0, goal.0, observer).map(Self)
        })
    }

    fn tally(&self, job: Job<'_>, part: Source, future: Option<Source>) -> PyResult<Tally> {
        job.run(|observer| Ok(Tally(self.0.tally(&read(self.0.layout(), &part, future.as_ref(), observer)?))))
    }

    fn settle(&self, job: Job<'_>, tally: &Tally) -> PyResult<Global> {
        job.run(|_| Ok(Global(self.0.clone().settle(&tally.0))))
    }
});

carried!(Global {
    fn run(&self, job: Job<'_>, part: Source, future: Option<Source>) -> PyResult<Arrow> {
        job.run(|observer| arrow(&self.0.run(&read(self.0.layout(), &part, future.as_ref(), observer)?, observer)?))
    }
});
