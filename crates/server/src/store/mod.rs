//! The durable store: for each stream and learner, a snapshot and a log of the batches since, in one SQLite file.
//!
//! Every method that returns `Ok` has reached the disk. `docs/service.md` describes the format.

mod folder;
mod log;

use std::path::Path;

use axum::http::StatusCode;
use foretide::Error;
use rusqlite::{Connection, ErrorCode, params};
use tokio::sync::Mutex;
use xxhash_rust::xxh3::xxh3_64;

pub(crate) use log::{Logged, SetAside};

use crate::problem::{Problem, Result};
use folder::Folder;

/// The version of the tables and of all that their blobs hold.
pub(crate) const VERSION: i32 = 2;
/// Free pages go back to the file system this many at a time, since moving them takes room too.
const PAGES_RETURNED: usize = 256;
/// A snapshot is written in parts of this many bytes, so that others' batches can come between them.
const PART: usize = 1 << 20;

const ADD_PART: &str = "INSERT INTO snapshots (subject, generation, bytes) VALUES (?, ?, ?)";
const DROP_STALE_PARTS: &str =
    "DELETE FROM snapshots WHERE subject = ?1 AND generation != (SELECT generation FROM subjects WHERE id = ?1)";

pub(crate) struct Store {
    /// This lock is fair, unlike the standard one, so a long snapshot cannot starve the writers.
    connection: Mutex<Connection>,
    folder: Folder,
}

/// A stream or learner, as the store knows it.
#[derive(Clone)]
pub(crate) struct Entry {
    pub id: i64,
    pub name: String,
    /// The checksum of its first snapshot, by which a repeated request to create it is recognised.
    pub origin: i64,
}

pub(crate) fn checksum(snapshot: &[u8]) -> i64 {
    xxh3_64(snapshot).cast_signed()
}

impl From<rusqlite::Error> for Problem {
    fn from(cause: rusqlite::Error) -> Self {
        match cause.sqlite_error_code() {
            // A quota is reported as a failed write, and not as a full disk.
            Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => Self::new(
                StatusCode::INSUFFICIENT_STORAGE,
                format!("the store cannot be written ({cause}); free some space on its disk, and try again"),
            ),
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => {
                Self::unavailable("another program has locked the store; try again shortly")
            }
            Some(ErrorCode::ConstraintViolation) => Self::not_found("it was deleted meanwhile"),
            _ => Self::internal(format_args!("the store failed: {cause}")),
        }
    }
}

impl Store {
    /// Opens or starts the store in `folder`, unless another server has it.
    pub(crate) fn open(folder: &Path) -> foretide::Result<Self> {
        let folder = Folder::claim(folder)?;
        let connection =
            folder.connect().map_err(|problem| Error::from(problem).within(folder.database().display()))?;
        Ok(Self { connection: Mutex::new(connection), folder })
    }

    fn transact<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        let mut connection = self.connection.blocking_lock();
        let transaction = connection.transaction()?;
        let outcome = work(&transaction)?;
        transaction.commit()?;
        Ok(outcome)
    }

    pub(crate) fn list(&self, kind: &str) -> Result<Vec<Entry>> {
        self.transact(|db| {
            let mut query = db.prepare("SELECT id, name, origin FROM subjects WHERE kind = ?")?;
            let entries =
                query.query_map([kind], |row| Ok(Entry { id: row.get(0)?, name: row.get(1)?, origin: row.get(2)? }))?;
            Ok(entries.collect::<rusqlite::Result<_>>()?)
        })
    }

    pub(crate) fn create(&self, kind: &str, name: &str, snapshot: &[u8]) -> Result<Entry> {
        let origin = checksum(snapshot);
        self.transact(|db| {
            db.execute(
                "INSERT INTO subjects (kind, name, origin, generation, checksum, format)
                 VALUES (?1, ?2, ?3, 0, ?3, ?4)",
                params![kind, name, origin, VERSION],
            )?;
            let id = db.last_insert_rowid();
            snapshot.chunks(PART).try_for_each(|part| db.execute(ADD_PART, params![id, 0, part]).map(drop))?;
            Ok(Entry { id, name: name.to_owned(), origin })
        })
    }

    /// Removes a resource even on a full disk, and gives its space back to the file system.
    pub(crate) fn delete(&self, id: i64) -> Result<()> {
        let delete = || self.transact(|db| Ok(db.execute("DELETE FROM subjects WHERE id = ?", [id]).map(drop)?));
        let is_full = |problem: &Problem| problem.status == StatusCode::INSUFFICIENT_STORAGE;
        self.folder.release_reserve();
        let outcome = delete().or_else(|problem| {
            if is_full(&problem) { self.checkpoint().and_then(|()| delete()).or(Err(problem)) } else { Err(problem) }
        });
        if let Err(problem) = outcome.clone().and_then(|()| self.shrink()) {
            tracing::warn!(%problem, "cannot give free space back; later rows will use it");
        }
        self.folder.fill_reserve();
        outcome
    }

    /// Moves the write-ahead log into the database, so that its room can be used again.
    fn checkpoint(&self) -> Result<()> {
        Ok(self.connection.blocking_lock().pragma(None, "wal_checkpoint", "PASSIVE", |_| Ok(()))?)
    }

    fn shrink(&self) -> Result<()> {
        let free =
            self.transact(|db| Ok(db.pragma_query_value(None, "freelist_count", |row| row.get::<_, u32>(0))?))?;
        for _ in (0..free).step_by(PAGES_RETURNED) {
            self.transact(|db| Ok(db.pragma(None, "incremental_vacuum", PAGES_RETURNED as u32, |_| Ok(()))?))?;
            // A database that has grown past its room can be written again only once it has shrunk.
            _ = self.checkpoint();
        }
        Ok(())
    }

    /// Replaces a resource's snapshot and its log, but for what is set aside. Until the last step, the old ones stand.
    pub(crate) fn replace(&self, id: i64, snapshot: &[u8]) -> Result<()> {
        let generation: i64 = self.transact(|db| {
            db.execute(DROP_STALE_PARTS, [id])?;
            Ok(db.query_one("SELECT generation + 1 FROM subjects WHERE id = ?", [id], |row| row.get(0))?)
        })?;
        let add = |part| self.transact(|db| Ok(db.execute(ADD_PART, params![id, generation, part]).map(drop)?));
        if let Err(problem) = snapshot.chunks(PART).try_for_each(add) {
            // On a full disk, the log can use the room that these parts took.
            self.transact(|db| Ok(db.execute(DROP_STALE_PARTS, [id])?))?;
            return Err(problem);
        }
        let checksum = checksum(snapshot);
        self.transact(|db| {
            db.execute(
                "UPDATE subjects SET generation = ?, checksum = ?, format = ? WHERE id = ?",
                params![generation, checksum, VERSION, id],
            )?;
            db.execute(DROP_STALE_PARTS, [id])?;
            Ok(db.execute("DELETE FROM log WHERE subject = ? AND fault IS NULL", [id]).map(drop)?)
        })
    }

    /// A resource's snapshot, and its format.
    pub(crate) fn snapshot(&self, id: i64) -> Result<(Vec<u8>, i32)> {
        self.transact(|db| {
            let query = "SELECT generation, checksum, format FROM subjects WHERE id = ?";
            let (generation, expected, format): (i64, i64, i32) = db.query_one(query, [id], |row| row.try_into())?;
            if format > VERSION {
                return Err(Problem::internal(format_args!("its snapshot has format {format}; upgrade Foretide")));
            }
            let mut snapshot = Vec::new();
            let mut parts =
                db.prepare("SELECT bytes FROM snapshots WHERE subject = ? AND generation = ? ORDER BY part")?;
            for part in parts.query_map([id, generation], |row| row.get::<_, Vec<u8>>(0))? {
                snapshot.append(&mut part?);
            }
            let is_intact = checksum(&snapshot) == expected;
            is_intact.then_some((snapshot, format)).ok_or_else(|| Problem::internal("its snapshot is damaged"))
        })
    }
}
