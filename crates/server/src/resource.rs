//! What streams and learners have in common: each is a state that only batches change, and the handle to one.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use axum::body::Bytes;
use foretide::{Observer, Table};
use foretide_codec::{Document, Stored};
use serde::Serialize;
use tokio::sync::{OwnedSemaphorePermit, RwLock, Semaphore, oneshot, watch};

use crate::batch::{Batch, Envelope, Receipt};
use crate::limits;
use crate::problem::{Problem, Result, contained};
use crate::store::{Entry, Store};
use crate::threads::Threads;

/// The longest that a question should hold up the thread that serves HTTP.
const QUICK: Duration = Duration::from_micros(200);

/// A stream or a learner. The same batches in the same order must leave it in the same state.
pub(crate) trait Resource: Stored + Send + Sync + 'static {
    /// Its noun, in messages and in the store.
    const KIND: &str;
    type Status: Clone + Serialize + Send + Sync;
    /// Background work in progress, which is never stored.
    type Chores: Default;

    /// Takes a batch that has rows. If that fails with 500 the state is loaded again; otherwise it must be unchanged.
    fn take(&mut self, rows: &Table, envelope: &Envelope, observer: &dyn Observer) -> Result<Receipt>;

    /// Whether rows that came twice would count twice, so that a retry must be recognised by its content.
    fn counts_repeats(&self) -> bool;

    /// Takes the settings of a PUT that asks for `wanted`, and says whether any changed. `is_original` if that is just
    /// what it was created as.
    fn adjust(&mut self, wanted: Self, is_original: bool) -> Result<bool>;

    /// The status of one that works, or of one that failed to load.
    fn status(name: &str, set_aside: usize, resource: std::result::Result<&Self, &Problem>) -> Self::Status;

    /// The bytes of its model file.
    fn export(&self) -> Result<Vec<u8>>;

    /// Turns its stored form of format 1 into the present one.
    fn migrate_format_1(stored: &mut Document<'_>) -> foretide_codec::Result<()>;

    /// Does a little of its background work.
    fn tend(_: &Handle<Self>, _: &mut Self::Chores) -> Tended {
        Tended::Waiting
    }
}

/// Where background work stands.
#[derive(PartialEq)]
pub(crate) enum Tended {
    /// There is nothing to do until a message comes.
    Waiting,
    Unfinished,
    /// It has changed the state in a way that is worth a snapshot.
    Finished,
}

/// What a [`Handle`] sends to its worker.
pub(crate) enum Message<S> {
    Batch(Delivery),
    /// Calls [`Resource::adjust`].
    Adjust {
        wanted: Box<S>,
        is_original: bool,
        reply: oneshot::Sender<Result<()>>,
    },
    /// Background work has something to show.
    Wake,
    /// Ends the worker. If someone waits for that, it takes a snapshot first, and then drops the sender.
    Stop(Option<oneshot::Sender<()>>),
}

pub(crate) struct Delivery {
    pub batch: Batch,
    pub reply: oneshot::Sender<Result<Receipt>>,
    /// Its place in the queue.
    pub _place: OwnedSemaphorePermit,
}

/// What all resources share.
pub(crate) struct Resources {
    pub store: Store,
    pub threads: Threads,
    pub runtime: tokio::runtime::Handle,
}

/// Answers by their questions, good until the state changes.
#[derive(Default)]
struct Cache {
    answers: HashMap<Box<[u8]>, Bytes>,
    bytes: usize,
}

/// A resource as requests reach it. Only its [worker](crate::worker) changes it.
pub(crate) struct Handle<S: Resource> {
    pub entry: Entry,
    pub resources: Arc<Resources>,
    pub inbox: Sender<Message<S>>,
    /// `None` until it is loaded.
    pub status: watch::Sender<Option<S::Status>>,
    state: Arc<RwLock<Result<S>>>,
    cache: Mutex<Cache>,
    batches: Arc<Semaphore>,
    questions: Semaphore,
    /// Whether the last brief question was [`QUICK`].
    is_quick: AtomicBool,
}

impl<S: Resource> Handle<S> {
    pub(crate) fn new(entry: Entry, resources: Arc<Resources>, inbox: Sender<Message<S>>) -> Self {
        Self {
            entry,
            resources,
            inbox,
            status: watch::Sender::new(None),
            state: Arc::new(RwLock::new(Err(Problem::unavailable("it is loading; try again shortly")))),
            cache: Mutex::default(),
            batches: Arc::new(Semaphore::new(limits::QUEUED_BATCHES)),
            questions: Semaphore::new(limits::QUEUED_QUESTIONS),
            is_quick: AtomicBool::new(false),
        }
    }

    /// The first status from now on that is `wanted`.
    pub(crate) async fn status_when(&self, wanted: impl Fn(&S::Status) -> bool) -> S::Status {
        let mut statuses = self.status.subscribe();
        let status = statuses.wait_for(|status| status.as_ref().is_some_and(&wanted)).await;
        status.ok().and_then(|status| status.clone()).expect("the sender is here, and the status was waited for")
    }

    pub(crate) async fn current_status(&self) -> S::Status {
        self.status_when(|_| true).await
    }

    /// Hands a batch to the worker, and returns once it is on disk and learned.
    pub(crate) async fn deliver(&self, batch: Batch) -> Result<Receipt> {
        let _place = self.batches.clone().try_acquire_owned().map_err(|_| Problem::busy("batches"))?;
        let (reply, receipt) = oneshot::channel();
        // A worker that has stopped drops the reply, which is reported below.
        _ = self.inbox.send(Message::Batch(Delivery { batch, reply, _place }));
        receipt.await.map_err(Self::closing)?
    }

    /// Has the worker [adjust](Resource::adjust) it, and returns once that is on disk.
    pub(crate) fn adjust(&self, wanted: S, is_original: bool) -> Result<()> {
        let (reply, outcome) = oneshot::channel();
        _ = self.inbox.send(Message::Adjust { wanted: wanted.into(), is_original, reply });
        outcome.blocking_recv().map_err(Self::closing)?
    }

    fn closing(_: oneshot::error::RecvError) -> Problem {
        Problem::unavailable(format!("the {} is closing; try again shortly", S::KIND))
    }

    /// Works out an answer from the state, off the thread that serves HTTP.
    pub(crate) async fn ask<T: Send + 'static>(
        &self,
        answer: impl FnOnce(&S) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let _place = self.questions.try_acquire().map_err(|_| Problem::busy("questions"))?;
        let state = self.state.clone().read_owned().await;
        self.resources.threads.answer(move || answer(state.as_ref().map_err(Clone::clone)?)).await
    }

    /// [`Self::ask`] for a question about a few series. While those prove quick, they are answered on the spot, since
    /// waking another thread would take longer than the work.
    pub(crate) async fn ask_briefly<T: Send + 'static>(
        self: &Arc<Self>,
        answer: impl FnOnce(&S) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let handle = self.clone();
        let timed = move |resource: &S| {
            let began = Instant::now();
            let outcome = answer(resource);
            handle.is_quick.store(began.elapsed() < QUICK, Ordering::Relaxed);
            outcome
        };
        if self.is_quick.load(Ordering::Relaxed)
            && let Ok(state) = self.state.try_read()
        {
            return contained(|| timed(state.as_ref().map_err(Clone::clone)?));
        }
        self.ask(timed).await
    }

    /// The answer that [`Self::remember`] was given, if the state has not changed since.
    pub(crate) fn recall(&self, question: &[u8]) -> Option<Bytes> {
        self.cache().answers.get(question).cloned()
    }

    /// Call it inside [`Self::ask`], where the state cannot change.
    pub(crate) fn remember(&self, question: &[u8], answer: &Bytes) {
        let mut cache = self.cache();
        let size = question.len() + answer.len();
        if cache.bytes + size <= limits::CACHED_BYTES {
            cache.bytes += size;
            cache.answers.insert(question.into(), answer.clone());
        }
    }

    fn cache(&self) -> MutexGuard<'_, Cache> {
        self.cache.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// For the worker: reads the state.
    pub(crate) fn read<T>(&self, read: impl FnOnce(&Result<S>) -> T) -> T {
        read(&self.state.blocking_read())
    }

    /// For the worker: changes the state. Remembered answers are served meanwhile, since nothing is acknowledged yet.
    pub(crate) fn change<T>(&self, change: impl FnOnce(&mut Result<S>) -> T) -> T {
        let mut state = self.state.blocking_write();
        let outcome = change(&mut state);
        let _stale = std::mem::take(&mut *self.cache());
        drop(state);
        outcome
    }
}
