//! Options come from Python, and reports go back, as JSON.

use foretide::{Error, ErrorKind, Result};
use pyo3::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::errors::OrRaise;

/// An argument that Python passes as JSON text.
pub(crate) struct Json<T>(pub T);

impl<T: DeserializeOwned> FromPyObject<'_, '_> for Json<T> {
    type Error = PyErr;

    fn extract(text: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        parse(text.extract()?).map(Self).or_raise(text.py())
    }
}

fn parse<T: DeserializeOwned>(text: &str) -> Result<T> {
    let wrong = |message| Error::new(ErrorKind::Settings, message);
    // By way of a value, so that messages give no position in a text that the user never saw.
    let value: Value = text.parse().map_err(|_| wrong("an option is not a finite number".to_owned()))?;
    serde_path_to_error::deserialize(value).map_err(|cause| {
        let message = ["usize", "u64", "u32"].iter().fold(cause.to_string(), |message, integer| {
            message.replace(&format!("expected {integer}"), "expected a whole number that is not negative")
        });
        wrong(message.replace("expected f32", "expected a number").replace("expected f64", "expected a number"))
    })
}

pub(crate) fn json(report: &impl Serialize) -> String {
    serde_json::to_string(report).expect("reports have only text keys")
}
