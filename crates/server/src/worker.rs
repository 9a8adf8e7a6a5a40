//! The one thread that changes a stream or learner: it logs batches, takes them, and now and then takes a snapshot.
//!
//! All the batches that are waiting are logged in one commit, and only then judged, each against the state that the
//! ones before it left. A refused batch is removed from the log. If a crash comes first, the replay refuses it again.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use foretide::Table;
use serde::{Deserialize, Serialize};
use tokio::sync::{OwnedSemaphorePermit, oneshot};

use crate::batch::{Batch, Receipt, Taken};
use crate::problem::{Problem, Result, contained};
use crate::store::Entry;
use crate::subject::{Handle, Resources, Subject, Tended};
use crate::threads::spawn_alone;

/// A snapshot is due when the log is larger than the last one, and than this.
const LOG_BYTES: usize = 4 << 20;
/// It is also due when a replay would take ten times as long as the last one did, and longer than this.
const REPLAY_TIME: Duration = Duration::from_secs(2);
/// About what the store spends on a batch besides its body.
const LOG_OVERHEAD: usize = 64;

pub(crate) enum Message {
    Batch(Delivery),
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

#[derive(Serialize, Deserialize)]
struct Snapshot<T, S> {
    taken: T,
    subject: S,
}

pub(crate) fn encode(taken: &Taken, subject: &impl Subject) -> Result<Vec<u8>> {
    rmp_serde::to_vec_named(&Snapshot { taken, subject }).map_err(Problem::internal)
}

/// The size of a log or a snapshot, and the time that it took.
#[derive(Default)]
struct Cost {
    bytes: usize,
    time: Duration,
}

struct Worker<S: Subject> {
    handle: Arc<Handle<S>>,
    taken: Taken,
    chores: S::Chores,
    log: Cost,
    snapshot: Cost,
}

/// Starts the worker of a stored subject, which begins by loading it.
pub(crate) fn start<S: Subject>(entry: Entry, resources: Arc<Resources>) -> Result<Arc<Handle<S>>> {
    let (inbox, messages) = channel();
    let handle = Arc::new(Handle::new(entry, resources, inbox));
    let worked = handle.clone();
    spawn_alone(S::KIND, move || {
        let (taken, chores, log, snapshot) = Default::default();
        Worker { handle: worked, taken, chores, log, snapshot }.run(&messages);
    })?;
    Ok(handle)
}

/// Whether a failure may have left the state half changed.
fn is_breakage<T>(outcome: &Result<T>) -> bool {
    outcome.as_ref().is_err_and(|problem| problem.status.is_server_error())
}

impl<S: Subject> Worker<S> {
    fn run(mut self, messages: &Receiver<Message>) {
        let _span = tracing::info_span!("work", kind = S::KIND, subject = self.handle.entry.name).entered();
        self.load();
        loop {
            let first = if self.tend() == Tended::Unfinished { None } else { messages.recv().ok() };
            let (mut deliveries, mut stop) = (Vec::new(), None);
            for message in first.into_iter().chain(messages.try_iter()) {
                match message {
                    Message::Batch(delivery) => deliveries.push(delivery),
                    Message::Wake => {}
                    Message::Stop(waiter) => stop = Some(waiter),
                }
            }
            self.receive(deliveries);
            if let Some(waiter) = stop {
                if waiter.is_some() && self.log.bytes > 0 {
                    self.save();
                }
                // The store must be let go of before the waiter hears, so that it can be closed.
                return drop(self);
            }
        }
    }

    fn tend(&mut self) -> Tended {
        let tended = contained(|| Ok(S::tend(&self.handle, &mut self.chores))).unwrap_or_else(|problem| {
            self.fail(&problem);
            Tended::Waiting
        });
        if tended == Tended::Finished {
            self.publish();
        }
        let is_long = self.log.bytes > self.snapshot.bytes.max(LOG_BYTES);
        if tended == Tended::Finished || is_long || self.log.time > (10 * self.snapshot.time).max(REPLAY_TIME) {
            self.save();
        }
        tended
    }

    fn receive(&mut self, deliveries: Vec<Delivery>) {
        let mut readable = Vec::new();
        for delivery in deliveries {
            let works = self.handle.read(|state| state.as_ref().map(drop).map_err(Clone::clone));
            match works.and_then(|()| contained(|| delivery.batch.table())) {
                Ok(table) if table.rows() > 0 => readable.push((delivery, table)),
                empty => _ = delivery.reply.send(empty.map(|_| Receipt::default())),
            }
        }
        if readable.is_empty() {
            return;
        }
        let outcomes = self.commit(&readable).unwrap_or_else(|problem| {
            tracing::error!(%problem, "cannot log a batch");
            readable.iter().map(|_| Err(problem.clone())).collect()
        });
        for ((delivery, _), outcome) in readable.into_iter().zip(outcomes) {
            // A client that has gone away will send the batch again.
            _ = delivery.reply.send(outcome);
        }
    }

    fn commit(&mut self, batches: &[(Delivery, Table)]) -> Result<Vec<Result<Receipt>>> {
        let handle = self.handle.clone();
        let (store, id) = (&handle.resources.store, handle.entry.id);
        let positions = store.append(id, batches.iter().map(|(delivery, _)| &delivery.batch))?;
        let (mut outcomes, mut is_broken) = (Vec::new(), false);
        handle.change(|state| {
            for (Delivery { batch, .. }, table) in batches {
                let outcome = match state {
                    Ok(subject) => self.take(subject, batch, table),
                    Err(problem) => Err(problem.clone()),
                };
                if is_breakage(&outcome) {
                    *state = Err(Problem::unavailable("it is recovering from a failed batch; try again shortly"));
                    is_broken = true;
                }
                outcomes.push(outcome);
            }
        });
        let is_untaken = |outcome: &Result<Receipt>| outcome.as_ref().map_or(true, |receipt| receipt.retry);
        let untaken = positions.into_iter().zip(&outcomes).filter(|(_, outcome)| is_untaken(outcome));
        let untaken: Vec<i64> = untaken.map(|(position, _)| position).collect();
        if !untaken.is_empty() {
            store
                .discard(id, &untaken)
                .unwrap_or_else(|problem| tracing::warn!(%problem, "refused batches stay logged"));
        }
        if is_broken {
            self.load();
        } else {
            self.publish();
        }
        Ok(outcomes)
    }

    fn take(&mut self, subject: &mut S, batch: &Batch, table: &Table) -> Result<Receipt> {
        let (began, pace) = (Instant::now(), self.handle.resources.threads.pace());
        let by_content = subject.counts_repeats();
        let receipt =
            self.taken.once(batch, by_content, || contained(|| subject.take(table, &batch.envelope, &pace)))?;
        self.log.bytes += batch.body.len() + 9 * table.rows() * batch.envelope.joined.len() + LOG_OVERHEAD;
        self.log.time += began.elapsed();
        Ok(Receipt { rows: table.rows(), ..receipt })
    }

    fn load(&mut self) {
        (self.chores, self.log) = Default::default();
        match contained(|| self.recover()) {
            Ok(subject) => {
                self.handle.change(|state| *state = Ok(subject));
                self.publish();
            }
            Err(problem) => self.fail(&problem),
        }
    }

    /// The snapshot, with the log replayed on it.
    fn recover(&mut self) -> Result<S> {
        let (bytes, log) = self.handle.resources.store.read(self.handle.entry.id)?;
        let Snapshot { taken, mut subject } = rmp_serde::from_slice(&bytes).map_err(Problem::internal)?;
        (self.taken, self.snapshot.bytes) = (taken, bytes.len());
        drop(bytes);
        for batch in log {
            let outcome = batch.table().and_then(|table| self.take(&mut subject, &batch, &table));
            if is_breakage(&outcome) {
                outcome?;
            } else if let Err(problem) = outcome {
                tracing::warn!(%problem, "the replay passes over a refused batch");
            }
        }
        Ok(subject)
    }

    /// Takes the subject out of service, and leaves what is stored of it as it is.
    fn fail(&mut self, cause: &Problem) {
        tracing::error!(%cause, "out of service");
        let advice = "restart the server, restore a backup, or delete it";
        let problem = Problem::internal(format_args!("the {} is out of service: {cause}; {advice}", S::KIND));
        self.handle.change(|state| *state = Err(problem));
        self.publish();
    }

    fn publish(&self) {
        let status = self.handle.read(|state| S::status(&self.handle.entry.name, state.as_ref()));
        self.handle.status.send_replace(Some(status));
    }

    fn save(&mut self) {
        let began = Instant::now();
        let storable = |state: &Result<S>| {
            state.as_ref().ok().filter(|subject| subject.is_storable()).map(|subject| encode(&self.taken, subject))
        };
        let Some(bytes) = self.handle.read(storable) else { return };
        let store = &self.handle.resources.store;
        match bytes.and_then(|bytes| store.replace(self.handle.entry.id, &bytes).map(|()| bytes.len())) {
            Ok(bytes) => self.snapshot = Cost { bytes, time: began.elapsed() },
            Err(problem) => tracing::warn!(%problem, "cannot take a snapshot; the log still holds every row"),
        }
        // After a failure too, so that the next attempt waits as long again.
        self.log = Cost::default();
    }
}
