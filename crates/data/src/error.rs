//! The one error type of the whole product.

use std::io;
use std::path::Path;

use crate::Note;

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

/// A failure, displayed as one line that says what happened, where, and what to do. Its [`Note`] has those as fields.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{note}")]
pub struct Error {
    kind: ErrorKind,
    note: Box<Note>,
    io: Option<io::ErrorKind>,
}

impl Error {
    /// Makes an error of the given kind.
    pub fn new(kind: ErrorKind, note: impl Into<Note>) -> Self {
        Self { kind, note: Box::new(note.into()), io: None }
    }

    /// Describes a failure to `action` ("read", "write") the file at `path`.
    pub fn file(action: &str, path: &Path, cause: io::Error) -> Self {
        let mut error = Self::from(cause).within(format_args!("cannot {action} {}", path.display()));
        error.note.about.file = Some(path.display().to_string());
        error
    }

    /// For something that this build was made without.
    pub fn left_out(what: &str, feature: &str) -> Self {
        Self::settings(format!("this build lacks {what}; turn on the Cargo feature {feature} of foretide"))
    }

    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Its text, its subject, and the settings that it recommends.
    pub fn note(&self) -> &Note {
        &self.note
    }

    /// The operating system's reason, such as a missing file or a closed pipe, if it gave one.
    pub fn io_kind(&self) -> Option<io::ErrorKind> {
        self.io
    }

    /// Puts the place where the error arose in front of its message.
    #[must_use]
    pub fn within(self, place: impl std::fmt::Display) -> Self {
        Self { note: Box::new(self.note.within(place)), ..self }
    }

    /// Says which column it is about.
    #[must_use]
    pub fn in_column(self, name: &str) -> Self {
        Self { note: Box::new(self.note.in_column(name)), ..self }
    }

    /// Says which file it is about, unless the name is empty.
    #[must_use]
    pub fn in_file(mut self, name: &str) -> Self {
        if name.is_empty() {
            return self;
        }
        self.note.about.file = Some(name.to_owned());
        self.within(name)
    }

    /// Says which row it is about, in a file that may have no name.
    pub(crate) fn in_row(mut self, file: &str, row: usize) -> Self {
        self.note.about.file = (!file.is_empty()).then(|| file.to_owned());
        self.note.about.row = Some(row);
        self
    }

    /// Says which line it is about.
    pub(crate) fn on_line(mut self, line: usize) -> Self {
        self.note.about.row = Some(line);
        self.within(format_args!("line {line}"))
    }

    pub(crate) fn data(note: impl Into<Note>) -> Self {
        Self::new(ErrorKind::Data, note)
    }

    pub(crate) fn settings(note: impl Into<Note>) -> Self {
        Self::new(ErrorKind::Settings, note)
    }

    pub(crate) fn limit(note: impl Into<Note>) -> Self {
        Self::new(ErrorKind::Limit, note)
    }
}

impl From<io::Error> for Error {
    fn from(cause: io::Error) -> Self {
        // A reader that enforces a limit passes its refusal through those above it.
        cause
            .downcast()
            .unwrap_or_else(|cause| Self { io: Some(cause.kind()), ..Self::new(ErrorKind::Io, cause.to_string()) })
    }
}
