//! Running the library without the GIL, while the calling thread passes on its notes and progress and hears Ctrl-C.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use foretide::{Error, ErrorKind, Note, Observer, Result};
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::errors::OrRaise;

const TICK: Duration = Duration::from_millis(50);

pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Threads for one job at a time, so that no job waits behind another. Rayon's global pool would hang after a fork.
struct Crew {
    pool: ThreadPool,
    threads: usize,
    process: u32,
}

/// It is locked only under the GIL, and so never across a fork.
static IDLE: Mutex<Option<Crew>> = Mutex::new(None);

impl Crew {
    /// With 0 `threads`, there is one for each core.
    fn hire(_: Python<'_>, threads: usize) -> Result<Self> {
        let process = std::process::id();
        match locked(&IDLE).take() {
            // Its threads stayed in the parent, and may have held its locks.
            Some(crew) if crew.process != process => std::mem::forget(crew),
            Some(crew) if crew.threads == threads => return Ok(crew),
            _ => {}
        }
        let pool = ThreadPoolBuilder::new().num_threads(threads).build();
        let pool = pool.map_err(|cause| Error::new(ErrorKind::Io, format!("cannot start threads: {cause}")))?;
        Ok(Self { pool, threads, process })
    }

    fn rest(self, _: Python<'_>) {
        *locked(&IDLE) = Some(self);
    }
}

/// What the working threads leave for the calling one.
#[derive(Default)]
struct Mailbox {
    /// The method of the Python job to call, and its text.
    messages: Mutex<Vec<(&'static str, String)>>,
    progress: Mutex<Progress>,
    cancelled: AtomicBool,
}

#[derive(Clone, Default)]
struct Progress {
    task: String,
    done: usize,
    total: usize,
    /// Whether the task has reported since the last tick. Several run at once, and the bar should keep to one.
    is_live: bool,
    is_stale: bool,
}

impl Observer for Mailbox {
    fn note(&self, note: &str) {
        locked(&self.messages).push(("note", note.to_owned()));
    }

    fn detail(&self, note: &Note) {
        self.outcome(note);
    }

    fn outcome(&self, outcome: &str) {
        locked(&self.messages).push(("outcome", outcome.to_owned()));
    }

    fn progress(&self, task: &str, done: usize, total: usize) {
        let Ok(mut shown) = self.progress.try_lock() else { return };
        if shown.task == task || shown.is_stale {
            task.clone_into(&mut shown.task);
            (shown.done, shown.total, shown.is_live, shown.is_stale) = (done, total, true, false);
        }
    }

    fn cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed)
    }
}

impl Mailbox {
    fn deliver(&self, job: &Bound<'_, PyAny>) -> PyResult<()> {
        let messages = std::mem::take(&mut *locked(&self.messages));
        messages.into_iter().try_for_each(|(method, text)| job.call_method1(method, (text,)).map(drop))
    }

    fn tick(&self, job: &Bound<'_, PyAny>) -> PyResult<()> {
        job.py().check_signals()?;
        self.deliver(job)?;
        let Progress { task, done, total, is_stale, .. } = {
            let mut shown = locked(&self.progress);
            shown.is_stale = !std::mem::take(&mut shown.is_live);
            shown.clone()
        };
        if is_stale { Ok(()) } else { job.call_method1("progress", (task, done, total)).map(drop) }
    }
}

/// A `foretide._job.Job`: the number of threads, and where notes and progress go.
#[derive(FromPyObject)]
pub(crate) struct Job<'py>(Bound<'py, PyAny>);

impl Job<'_> {
    /// An exception on the calling thread, such as `KeyboardInterrupt`, cancels the work and is then raised.
    pub(crate) fn run<T: Send>(&self, work: impl FnOnce(&dyn Observer) -> Result<T> + Send) -> PyResult<T> {
        let py = self.0.py();
        let job = self.0.as_unbound();
        let mailbox = &Mailbox::default();
        let crew = Crew::hire(py, self.0.getattr("threads")?.extract()?).or_raise(py)?;
        let mut raised = None;
        let done = py.detach(|| {
            crew.pool.in_place_scope(|scope| {
                let (sender, receiver) = channel();
                scope.spawn(move |_| drop(sender.send(work(mailbox))));
                loop {
                    match receiver.recv_timeout(TICK) {
                        Err(RecvTimeoutError::Timeout) if raised.is_none() => {
                            raised = Python::try_attach(|py| mailbox.tick(job.bind(py)).err()).flatten();
                            mailbox.cancelled.store(raised.is_some(), Ordering::Relaxed);
                        }
                        Err(RecvTimeoutError::Timeout) => {}
                        done => return done,
                    }
                }
            })
        });
        crew.rest(py);
        self.0.call_method0("finish")?;
        raised.map_or_else(|| mailbox.deliver(&self.0), Err)?;
        done.expect("the scope passes on a panic of the work").or_raise(py)
    }
}
