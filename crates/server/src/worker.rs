//! The one thread that changes a stream or learner: it logs batches, takes them, and now and then takes a snapshot.
//!
//! All the batches that are waiting are logged in one commit, and only then judged, each against the state that the
//! ones before it left. A refused batch is removed from the log. If a crash comes first, the replay refuses it again.
//! It cannot tell such a batch from an acknowledged one, so it sets aside all that it refuses.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use foretide::Table;

use crate::batch::{Batch, Receipt};
use crate::problem::{Problem, Result, contained};
use crate::resource::{Delivery, Handle, Message, Resource, Resources, Tended};
use crate::retries::Taken;
use crate::snapshot::{Snapshot, decode_snapshot, encode_snapshot};
use crate::store::{self, Entry, Logged};
use crate::threads::spawn_alone;

/// A snapshot is due when the log is larger than the last one, and than this.
const LOG_BYTES: usize = 4 << 20;
/// It is also due when a replay would take ten times as long as the last one did, and longer than this.
const REPLAY_TIME: Duration = Duration::from_secs(2);
/// About what the store spends on a batch besides its body.
const LOG_OVERHEAD: usize = 64;

/// The size of a log or a snapshot, and the time that it took.
#[derive(Default)]
struct Cost {
    bytes: usize,
    time: Duration,
}

struct Worker<S: Resource> {
    handle: Arc<Handle<S>>,
    taken: Taken,
    chores: S::Chores,
    log: Cost,
    snapshot: Cost,
    set_aside: usize,
}

/// Starts the worker of a stored resource, which begins by loading it.
pub(crate) fn start<S: Resource>(entry: Entry, resources: Arc<Resources>) -> Result<Arc<Handle<S>>> {
    let (inbox, messages) = channel();
    let handle = Arc::new(Handle::new(entry, resources, inbox));
    let worked = handle.clone();
    spawn_alone(S::KIND, move || {
        let (taken, chores, log, snapshot) = Default::default();
        Worker { handle: worked, taken, chores, log, snapshot, set_aside: 0 }.run(&messages);
    })?;
    Ok(handle)
}

/// Whether a failure may have left the state half changed.
fn is_breakage<T>(outcome: &Result<T>) -> bool {
    outcome.as_ref().is_err_and(|problem| problem.status.is_server_error())
}

impl<S: Resource> Worker<S> {
    fn run(mut self, messages: &Receiver<Message<S>>) {
        let _span = tracing::info_span!("work", kind = S::KIND, subject = self.handle.entry.name).entered();
        self.load();
        loop {
            let first = if self.tend() == Tended::Unfinished { None } else { messages.recv().ok() };
            let (mut deliveries, mut stop) = (Vec::new(), None);
            for message in first.into_iter().chain(messages.try_iter()) {
                match message {
                    Message::Batch(delivery) => deliveries.push(delivery),
                    Message::Adjust { wanted, is_original, reply } => _ = reply.send(self.adjust(*wanted, is_original)),
                    Message::Wake => {}
                    Message::Stop(waiter) => stop = Some(waiter),
                }
            }
            self.receive(deliveries);
            if let Some(waiter) = stop {
                if waiter.is_some() && self.log.bytes > 0 {
                    self.try_to_save();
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
            self.try_to_save();
        }
        tended
    }

    /// The log cannot hold a change of settings, so that stands only if a snapshot can be taken.
    fn adjust(&mut self, wanted: S, is_original: bool) -> Result<()> {
        let adjust = |state: &mut Result<S>| {
            let resource = state.as_mut().map_err(|problem| Problem::conflict(&problem.error))?;
            contained(|| resource.adjust(wanted, is_original))
        };
        let outcome = self.handle.change(adjust).and_then(|has_changed| if has_changed { self.save() } else { Ok(()) });
        if outcome.is_ok() {
            self.publish();
        } else if !outcome.as_ref().is_err_and(|problem| problem.status.is_client_error()) {
            self.load();
        }
        outcome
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
        let store = &handle.resources.store;
        let id = handle.entry.id;
        let positions = store.append(id, batches.iter().map(|(delivery, _)| &delivery.batch))?;
        let (mut outcomes, mut is_broken) = (Vec::new(), false);
        handle.change(|state| {
            for (Delivery { batch, .. }, table) in batches {
                let outcome = match state {
                    Ok(resource) => self.take(resource, batch, table),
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

    fn take(&mut self, resource: &mut S, batch: &Batch, table: &Table) -> Result<Receipt> {
        let began = Instant::now();
        let pace = self.handle.resources.threads.pace();
        let by_content = resource.counts_repeats();
        let receipt =
            self.taken.once(batch, by_content, || contained(|| resource.take(table, &batch.envelope, &pace)))?;
        self.log.bytes += batch.body.len() + 9 * table.rows() * batch.envelope.joined.len() + LOG_OVERHEAD;
        self.log.time += began.elapsed();
        Ok(Receipt { rows: table.rows(), ..receipt })
    }

    fn load(&mut self) {
        (self.chores, self.log) = Default::default();
        match contained(|| self.recover()) {
            Ok((resource, format)) => {
                self.handle.change(|state| *state = Ok(resource));
                if format < store::VERSION {
                    self.try_to_save();
                }
                self.publish();
            }
            Err(problem) => self.fail(&problem),
        }
    }

    /// The snapshot with the log replayed on it, and the format that the snapshot had.
    fn recover(&mut self) -> Result<(S, i32)> {
        let resources = self.handle.resources.clone();
        let id = self.handle.entry.id;
        let (bytes, format) = resources.store.snapshot(id)?;
        let Snapshot { taken, mut resource } = decode_snapshot(&bytes, format).map_err(Problem::internal)?;
        (self.taken, self.snapshot.bytes) = (taken, bytes.len());
        drop(bytes);
        for Logged { position, batch } in resources.store.log(id)? {
            let outcome = batch.and_then(|batch| self.take(&mut resource, &batch, &batch.table()?));
            if is_breakage(&outcome) {
                outcome?;
            } else if let Err(problem) = outcome {
                tracing::error!(%problem, "a logged batch cannot be replayed; /v1/set-aside has its rows");
                resources.store.set_aside(position, &problem.error)?;
            }
        }
        self.set_aside = resources.store.count_set_aside(id)?;
        Ok((resource, format))
    }

    /// Takes the resource out of service, and leaves what is stored of it as it is.
    fn fail(&mut self, cause: &Problem) {
        tracing::error!(%cause, "out of service");
        let advice = "restart the server, restore a backup, or delete it";
        let problem = Problem::internal(format_args!("the {} is out of service: {cause}; {advice}", S::KIND));
        self.handle.change(|state| *state = Err(problem));
        self.publish();
    }

    fn publish(&self) {
        let status = self.handle.read(|state| S::status(&self.handle.entry.name, self.set_aside, state.as_ref()));
        self.handle.status.send_replace(Some(status));
    }

    fn save(&mut self) -> Result<()> {
        let began = Instant::now();
        // After a failure too, so that the next attempt waits as long again.
        self.log = Cost::default();
        let encode = |state: &Result<S>| state.as_ref().ok().map(|resource| encode_snapshot(&self.taken, resource));
        let Some(bytes) = self.handle.read(encode) else { return Ok(()) };
        self.handle.resources.store.replace(self.handle.entry.id, &bytes)?;
        self.snapshot = Cost { bytes: bytes.len(), time: began.elapsed() };
        Ok(())
    }

    fn try_to_save(&mut self) {
        if let Err(problem) = self.save() {
            tracing::warn!(%problem, "cannot take a snapshot; the log still holds every row");
        }
    }
}
