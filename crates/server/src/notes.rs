//! The library's notes, in the service's words.

use std::sync::{Mutex, PoisonError};

use foretide::{Note, Observer};

/// A note's text, with each setting as a client gives it.
pub(crate) fn worded(note: &Note) -> String {
    note.worded(|setting| match setting {
        "future" => "a POST to the stream's /future".into(),
        "all_new" => "an Idempotency-Key for each batch".into(),
        "event_time" => "the setting time".into(),
        _ => format!("the setting {setting}"),
    })
}

/// Keeps a job's notes for its client, logs their details, and leaves its pace to another observer.
pub(crate) struct Noting<'a> {
    pace: &'a dyn Observer,
    notes: Mutex<Vec<String>>,
}

impl<'a> Noting<'a> {
    pub(crate) fn new(pace: &'a dyn Observer) -> Self {
        Self { pace, notes: Mutex::default() }
    }

    pub(crate) fn into_notes(self) -> Vec<String> {
        self.notes.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Observer for Noting<'_> {
    fn report(&self, note: &Note) {
        self.notes.note(&worded(note));
    }

    fn detail(&self, note: &Note) {
        tracing::info!(note = worded(note));
    }

    fn progress(&self, task: &str, done: usize, total: usize) {
        self.pace.progress(task, done, total);
    }

    fn cancelled(&self) -> bool {
        self.pace.cancelled()
    }
}
