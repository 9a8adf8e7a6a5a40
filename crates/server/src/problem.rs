//! Failures, as clients are told of them.

use std::fmt;

use axum::http::StatusCode;
use foretide::{Error, ErrorKind};
use serde::Serialize;
use utoipa::ToSchema;

pub(crate) type Result<T> = std::result::Result<T, Problem>;

/// The library's advice names the command's options. Here they are settings and routes.
const RENAMED: [(&str, &str); 5] = [
    ("--event-time", "--time"),
    ("with --future", "in a POST to the stream's /future"),
    ("--date-order", "--date_order"),
    ("--period", "--periods"),
    ("--update-every", "--update_every"),
];

/// What went wrong, where, and what to do.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub(crate) struct Problem {
    #[serde(skip)]
    pub status: StatusCode,
    /// One line for a person.
    pub error: String,
    /// The setting, parameter or column at fault.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    /// The line of the body at fault, from 1. In JSON that is all on one line, the number of the object.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub row: Option<usize>,
}

impl Problem {
    pub(crate) fn new(status: StatusCode, error: impl Into<String>) -> Self {
        Self { status, error: error.into(), field: None, row: None }
    }

    pub(crate) fn invalid(error: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, error)
    }

    pub(crate) fn not_found(error: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, error)
    }

    /// The request is sound, but not in the present state of its stream or learner.
    pub(crate) fn conflict(error: impl Into<String>) -> Self {
        Self::new(StatusCode::CONFLICT, error)
    }

    pub(crate) fn too_large(error: impl Into<String>) -> Self {
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, error)
    }

    pub(crate) fn busy(what: &str) -> Self {
        Self::new(StatusCode::TOO_MANY_REQUESTS, format!("too many {what} are waiting; try again shortly"))
    }

    pub(crate) fn unavailable(error: impl Into<String>) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, error)
    }

    pub(crate) fn internal(error: impl fmt::Display) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, error.to_string())
    }

    #[must_use]
    pub(crate) fn in_field(self, field: impl Into<String>) -> Self {
        Self { field: Some(field.into()), ..self }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.error)
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let status = match error.kind() {
            ErrorKind::Limit => StatusCode::PAYLOAD_TOO_LARGE,
            ErrorKind::Diverged | ErrorKind::Cancelled => StatusCode::INTERNAL_SERVER_ERROR,
            _ => StatusCode::BAD_REQUEST,
        };
        let message = RENAMED.iter().fold(error.to_string(), |text, (option, name)| text.replace(option, name));
        // Every other piece between quotes is the client's own text.
        let piece = |(index, piece): (usize, &str)| piece.replace(" --", [" the setting ", " --"][index % 2]);
        let error = message.split('"').enumerate().map(piece).collect::<Vec<_>>().join("\"");
        let place = error.strip_prefix("line ").or_else(|| error.strip_prefix("row "));
        let row = place.and_then(|place| place.split_once(':')?.0.parse().ok());
        let field = error.split_once("column \"").and_then(|(_, rest)| Some(rest.split_once('"')?.0.to_owned()));
        Self { status, error, field, row }
    }
}

impl From<Problem> for Error {
    fn from(problem: Problem) -> Self {
        Self::new(ErrorKind::Io, problem.error)
    }
}

/// Runs `work`, and turns a panic into a failure of that work alone.
pub(crate) fn contained<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(Problem::internal("Foretide met a bug; please report it with the server's log")))
}
