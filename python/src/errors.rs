//! The library's errors as the package's exceptions.

use foretide::{Error, ErrorKind};
use pyo3::prelude::*;
use serde_json::json;

use crate::options::json;

/// Turns a library result into a Python one.
pub(crate) trait OrRaise<T> {
    fn or_raise(self, py: Python<'_>) -> PyResult<T>;
}

impl<T> OrRaise<T> for foretide::Result<T> {
    fn or_raise(self, py: Python<'_>) -> PyResult<T> {
        self.or_else(|error| {
            let build = py.import("foretide._errors")?.getattr("exception")?;
            let fields =
                json(&json!({ "about": error.note().about, "settings": Vec::from_iter(error.note().settings()) }));
            Err(PyErr::from_value(build.call1((class(&error), error.to_string(), fields))?))
        })
    }
}

fn class(error: &Error) -> &'static str {
    match error.kind() {
        ErrorKind::Io if error.io_kind() == Some(std::io::ErrorKind::NotFound) => "MissingFileError",
        ErrorKind::Io => "FileError",
        ErrorKind::Data => "DataError",
        ErrorKind::Settings => "SettingsError",
        ErrorKind::Limit => "LimitError",
        ErrorKind::ModelFile => "ModelFileError",
        ErrorKind::Diverged => "DivergedError",
        // A job is cancelled only by an exception, which is raised in its place.
        ErrorKind::Cancelled => "ForetideError",
    }
}
