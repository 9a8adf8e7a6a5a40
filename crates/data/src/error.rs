//! The one error type of the whole product.

use std::io;
use std::path::Path;

/// A result whose error is Foretide's [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

/// What kind of thing went wrong. Front ends map it to an exit status, an HTTP status or an exception class.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// A file could not be read or written.
    Io,
    /// The data is unreadable, ambiguous or too short.
    Data,
    /// An option or setting is wrong.
    Settings,
    /// The input is past one of the stated [`limits`](crate::limits).
    Limit,
    /// A model file is cut off, altered or of an unknown version.
    ModelFile,
    /// Training produced values that are not finite.
    Diverged,
    /// The caller asked to stop.
    Cancelled,
}

/// A failure, displayed as one line that says what happened, where, and what to do.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
    io: Option<io::ErrorKind>,
}

impl Error {
    /// For something that this build was made without.
    pub fn left_out(what: &str, feature: &str) -> Self {
        Self::settings(format!("this build lacks {what}; turn on the Cargo feature {feature} of foretide"))
    }

    /// Makes an error of the given kind.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), io: None }
    }

    /// Describes a failure to `action` ("read", "write") the file at `path`.
    pub fn file(action: &str, path: &Path, cause: io::Error) -> Self {
        Self::from(cause).within(format_args!("cannot {action} {}", path.display()))
    }

    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The operating system's reason, such as a missing file or a closed pipe, if it gave one.
    pub fn io_kind(&self) -> Option<io::ErrorKind> {
        self.io
    }

    /// Puts the place where the error arose in front of its message.
    #[must_use]
    pub fn within(self, place: impl std::fmt::Display) -> Self {
        Self { message: format!("{place}: {}", self.message), ..self }
    }

    pub(crate) fn data(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Data, message)
    }

    pub(crate) fn settings(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Settings, message)
    }

    pub(crate) fn limit(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Limit, message)
    }
}

impl From<io::Error> for Error {
    fn from(cause: io::Error) -> Self {
        Self { kind: ErrorKind::Io, message: cause.to_string(), io: Some(cause.kind()) }
    }
}
