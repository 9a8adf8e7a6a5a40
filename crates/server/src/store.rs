//! The durable store: for each stream and learner, a snapshot and a log of the batches since, in one SQLite file.
//!
//! Every method that returns `Ok` has reached the disk. `docs/service.md` describes the format.

use std::fs::{DirBuilder, File, TryLockError};
use std::path::Path;

use axum::http::StatusCode;
use foretide::{Error, ErrorKind};
use foretide_data::model_file;
use rusqlite::{Connection, ErrorCode, params};
use tokio::sync::Mutex;
use xxhash_rust::xxh3::xxh3_64;

use crate::batch::Batch;
use crate::problem::{Problem, Result};

/// The version of the tables and of all that their blobs hold.
const VERSION: i32 = 1;
/// `FTID`, which marks the file as Foretide's.
const APPLICATION: i32 = 0x4654_4944;
/// A snapshot is written in parts of this many bytes, so that others' batches can come between them.
const PART: usize = 1 << 20;

const TABLES: &str = "
    CREATE TABLE subjects (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        kind TEXT NOT NULL,
        name TEXT NOT NULL,
        origin INTEGER NOT NULL,
        generation INTEGER NOT NULL,
        checksum INTEGER NOT NULL,
        model_format INTEGER NOT NULL,
        UNIQUE (kind, name)
    ) STRICT;
    CREATE TABLE snapshots (
        part INTEGER PRIMARY KEY,
        subject INTEGER NOT NULL REFERENCES subjects ON DELETE CASCADE,
        generation INTEGER NOT NULL,
        bytes BLOB NOT NULL
    ) STRICT;
    CREATE INDEX snapshots_by_subject ON snapshots (subject, generation);
    CREATE TABLE log (
        position INTEGER PRIMARY KEY,
        subject INTEGER NOT NULL REFERENCES subjects ON DELETE CASCADE,
        envelope BLOB NOT NULL,
        body BLOB NOT NULL
    ) STRICT;
    CREATE INDEX log_by_subject ON log (subject);";

const ADD_PART: &str = "INSERT INTO snapshots (subject, generation, bytes) VALUES (?, ?, ?)";
const DROP_STALE_PARTS: &str =
    "DELETE FROM snapshots WHERE subject = ?1 AND generation != (SELECT generation FROM subjects WHERE id = ?1)";

pub(crate) struct Store {
    /// This lock is fair, unlike the standard one, so a long snapshot cannot starve the writers.
    connection: Mutex<Connection>,
    /// The folder is this process's while the file is open.
    _lock: File,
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
            Some(ErrorCode::ConstraintViolation) => Self::not_found("it was deleted meanwhile"),
            _ => Self::internal(format_args!("the store failed: {cause}")),
        }
    }
}

impl Store {
    /// Opens or starts the store in `folder`, unless another server has it.
    pub(crate) fn open(folder: &Path) -> foretide::Result<Self> {
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        let lock = builder.recursive(true).create(folder).and_then(|()| File::create(folder.join("lock")));
        let lock = lock.map_err(|cause| Error::file("write in", folder, cause))?;
        lock.try_lock().map_err(|cause| match cause {
            TryLockError::Error(cause) => Error::file("lock", folder, cause),
            TryLockError::WouldBlock => Error::new(
                ErrorKind::Io,
                format!("another server is using {}; stop it, or give another --state", folder.display()),
            ),
        })?;
        // SQLite would take a relative path that starts with `file:` for a URI.
        let path = Path::new(".").join(folder).join("foretide.db");
        let connection = Self::connect(&path).map_err(|problem| Error::from(problem).within(path.display()))?;
        Ok(Self { connection: Mutex::new(connection), _lock: lock })
    }

    fn connect(path: &Path) -> Result<Connection> {
        let connection = Connection::open(path)?;
        let number = |name| connection.pragma_query_value(None, name, |row| row.get::<_, i32>(0));
        match (number("application_id")?, number("user_version")?) {
            (APPLICATION, VERSION) => {}
            (APPLICATION, other) => {
                let message = format!("the state has format {other}, and this Foretide reads {VERSION}; upgrade it");
                return Err(Problem::internal(message));
            }
            (0, 0) if number("schema_version")? == 0 => connection.execute_batch(&format!(
                "BEGIN; PRAGMA auto_vacuum = INCREMENTAL; {TABLES}
                 PRAGMA application_id = {APPLICATION}; PRAGMA user_version = {VERSION}; COMMIT;"
            ))?,
            _ => return Err(Problem::internal("this is not a Foretide server's state; give another --state")),
        }
        connection.pragma_update_and_check(None, "journal_mode", "WAL", |_| Ok(()))?;
        connection.pragma_update_and_check(None, "journal_size_limit", 16 << 20, |_| Ok(()))?;
        connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON;")?;
        Ok(connection)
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
                "INSERT INTO subjects (kind, name, origin, generation, checksum, model_format)
                 VALUES (?1, ?2, ?3, 0, ?3, ?4)",
                params![kind, name, origin, model_file::VERSION],
            )?;
            let id = db.last_insert_rowid();
            snapshot.chunks(PART).try_for_each(|part| db.execute(ADD_PART, params![id, 0, part]).map(drop))?;
            Ok(Entry { id, name: name.to_owned(), origin })
        })
    }

    /// Removes a subject, and gives its space back to the file system.
    pub(crate) fn delete(&self, id: i64) -> Result<()> {
        self.transact(|db| {
            db.execute("DELETE FROM subjects WHERE id = ?", [id])?;
            Ok(db.pragma_query(None, "incremental_vacuum", |_| Ok(()))?)
        })
    }

    /// Logs all the batches or none, and returns their positions.
    pub(crate) fn append<'a>(&self, id: i64, batches: impl Iterator<Item = &'a Batch>) -> Result<Vec<i64>> {
        self.transact(|db| {
            let mut insert = db.prepare_cached("INSERT INTO log (subject, envelope, body) VALUES (?, ?, ?)")?;
            let log = |batch: &Batch| {
                let envelope = rmp_serde::to_vec_named(&batch.envelope).map_err(Problem::internal)?;
                Ok(insert.insert(params![id, envelope, &*batch.body])?)
            };
            batches.map(log).collect()
        })
    }

    /// Removes logged batches that were not taken.
    pub(crate) fn discard(&self, id: i64, positions: &[i64]) -> Result<()> {
        self.transact(|db| {
            let mut delete = db.prepare_cached("DELETE FROM log WHERE subject = ? AND position = ?")?;
            Ok(positions.iter().try_for_each(|position| delete.execute([id, *position]).map(drop))?)
        })
    }

    /// Replaces a subject's snapshot and its whole log. Until the last step, the old ones stand.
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
                "UPDATE subjects SET generation = ?, checksum = ?, model_format = ? WHERE id = ?",
                params![generation, checksum, model_file::VERSION, id],
            )?;
            db.execute(DROP_STALE_PARTS, [id])?;
            Ok(db.execute("DELETE FROM log WHERE subject = ?", [id]).map(drop)?)
        })
    }

    /// A subject's snapshot, and the batches to replay on it.
    pub(crate) fn read(&self, id: i64) -> Result<(Vec<u8>, Vec<Batch>)> {
        self.transact(|db| {
            let (generation, expected, format): (i64, i64, u32) =
                db.query_one("SELECT generation, checksum, model_format FROM subjects WHERE id = ?", [id], |row| {
                    row.try_into()
                })?;
            if format != model_file::VERSION {
                return Err(Problem::internal(format_args!("its model has format {format}; upgrade Foretide")));
            }
            let mut snapshot = Vec::new();
            let mut parts =
                db.prepare("SELECT bytes FROM snapshots WHERE subject = ? AND generation = ? ORDER BY part")?;
            for part in parts.query_map([id, generation], |row| row.get::<_, Vec<u8>>(0))? {
                snapshot.append(&mut part?);
            }
            if checksum(&snapshot) != expected {
                return Err(Problem::internal("its snapshot is damaged"));
            }
            let mut log = db.prepare("SELECT envelope, body FROM log WHERE subject = ? ORDER BY position")?;
            let batch = |row: rusqlite::Result<(Vec<u8>, Vec<u8>)>| {
                let (envelope, body) = row?;
                Ok(Batch { envelope: rmp_serde::from_slice(&envelope).map_err(Problem::internal)?, body: body.into() })
            };
            Ok((snapshot, log.query_map([id], |row| row.try_into())?.map(batch).collect::<Result<_>>()?))
        })
    }
}
