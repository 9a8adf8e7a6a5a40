//! How long jobs report to their caller, and how the caller stops them.

use std::sync::{Mutex, PoisonError};

use crate::{Error, ErrorKind, Note, Result};

/// Receives notes and progress, perhaps from several threads. `()` ignores both.
pub trait Observer: Sync {
    /// Tells of a choice, repair or fallback, in one line.
    fn note(&self, _note: &str) {}

    /// The same with its fields, for a front end that words notes itself. By default its text goes to [`Self::note`].
    fn report(&self, note: &Note) {
        self.note(note);
    }

    /// One of so many like notes that only the first few were reported.
    fn detail(&self, _note: &Note) {}

    /// Tells how a job turned out, which calls for no action. By default that is one more note.
    fn outcome(&self, outcome: &str) {
        self.note(outcome);
    }

    /// Tells that `done` of `total` units of `task` are finished. It is called often, so it should be quick.
    fn progress(&self, _task: &str, _done: usize, _total: usize) {}

    /// Whether the job should stop. It then fails with [`ErrorKind::Cancelled`].
    fn cancelled(&self) -> bool {
        false
    }
}

impl Observer for () {}

/// Collects the notes.
impl Observer for Mutex<Vec<String>> {
    fn note(&self, note: &str) {
        self.lock().unwrap_or_else(PoisonError::into_inner).push(note.to_owned());
    }
}

/// Passes on progress but not notes, which would repeat.
pub(crate) struct Hushed<'a>(pub(crate) &'a dyn Observer);

impl Observer for Hushed<'_> {
    fn progress(&self, task: &str, done: usize, total: usize) {
        self.0.progress(task, done, total);
    }

    fn cancelled(&self) -> bool {
        self.0.cancelled()
    }
}

impl dyn Observer + '_ {
    /// [Reports](Observer::report) a note.
    pub fn tell(&self, note: impl Into<Note>) {
        self.report(&note.into());
    }

    pub(crate) fn advance(&self, task: &str, done: usize, total: usize) -> Result<()> {
        self.progress(task, done, total);
        if self.cancelled() { Err(Error::new(ErrorKind::Cancelled, "cancelled")) } else { Ok(()) }
    }
}
