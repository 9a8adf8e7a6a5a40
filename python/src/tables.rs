//! Tables from and to Python, through the Arrow C interface.

use std::path::PathBuf;

use arrow_pyarrow::{FromPyArrow, PyArrowType};
use foretide::data::Encoding;
use foretide::{Error, ErrorKind, Note, Observer, Panel, Reading, Result, Table};
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::errors::OrRaise;
use crate::options::Json;

/// A result on its way to becoming a `pyarrow.Table`.
pub(crate) type Arrow = PyArrowType<arrow_pyarrow::Table>;

pub(crate) fn arrow(table: &Table) -> Result<Arrow> {
    let batch = table.to_arrow()?;
    let schema = batch.schema();
    Ok(PyArrowType(arrow_pyarrow::Table::try_new(vec![batch], schema).expect("a batch has its own schema")))
}

/// A table that has not yet been read.
pub(crate) enum Source {
    File(PathBuf),
    Frame(arrow_pyarrow::Table),
}

impl FromPyObject<'_, '_> for Source {
    type Error = PyErr;

    fn extract(data: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        if data.is_instance_of::<PyString>() {
            return data.extract().map(Self::File);
        }
        let unreadable = |cause| Error::new(ErrorKind::Data, format!("cannot take the frame as Arrow data: {cause}"));
        arrow_pyarrow::Table::from_pyarrow_bound(&data).map(Self::Frame).map_err(unreadable).or_raise(data.py())
    }
}

/// Runs work that makes notes, and passes them on if it succeeds.
pub(crate) fn noting<T>(observer: &dyn Observer, work: impl FnOnce(&mut Vec<Note>) -> Result<T>) -> Result<T> {
    let mut notes = Vec::new();
    work(&mut notes).inspect(|_| notes.iter().for_each(|note| observer.report(note)))
}

pub(crate) fn optional(source: Option<&Source>) -> Result<Option<Table>> {
    source.map(Source::table).transpose()
}

impl Source {
    pub(crate) fn table(&self) -> Result<Table> {
        self.table_in(None)
    }

    fn table_in(&self, encoding: Option<Encoding>) -> Result<Table> {
        match self {
            Self::File(path) => Table::read_in(path, encoding),
            Self::Frame(frame) => Table::from_arrow(&frame.schema(), frame.record_batches()),
        }
    }

    /// A result made of this source's `own` columns and then new ones. Python still has a frame's own.
    pub(crate) fn extended(&self, result: Table, own: usize) -> Table {
        let Self::Frame(_) = self else { return result };
        result.arranged(&Vec::from_iter(result.columns().iter().skip(own).map(|column| column.name().to_owned())))
    }
}

/// A table of series, the future of its known covariates, and how to read them.
pub(crate) struct Data(Source, Option<Source>, Json<Reading>);

// A derived one would wrap the parts' exceptions in a `TypeError`.
impl FromPyObject<'_, '_> for Data {
    type Error = PyErr;

    fn extract(parts: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        parts.extract().map(|(source, future, reading)| Self(source, future, reading))
    }
}

impl Data {
    pub(crate) fn panel(&self, observer: &dyn Observer) -> Result<Panel> {
        let Self(source, future, reading) = self;
        noting(observer, |notes| match (source, future) {
            (Source::File(path), None) => Panel::read(path, None, &reading.0, notes),
            (Source::File(path), Some(Source::File(future))) => Panel::read(path, Some(future), &reading.0, notes),
            _ => {
                let encoding = reading.0.encoding.as_deref().map(str::parse).transpose()?;
                let future = future.as_ref().map(|future| future.table_in(encoding)).transpose()?;
                Panel::from_table(&source.table_in(encoding)?, future.as_ref(), &reading.0, notes)
            }
        })
    }
}
